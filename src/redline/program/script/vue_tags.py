"""The tags of a Vue template, read back from its intermediate form."""

from __future__ import annotations

from collections.abc import Iterator

from redline.program import ir


class Tag:
    """A component, or an element with a bound attribute. Names are in camelCase, but for those of slots."""

    def __init__(self, name: str, given: ir.Record, parent: Tag | None, guards: tuple[ir.Node, ...]) -> None:
        self.name = name
        """PascalCase for a component, `<div>` for one word in lower case."""
        self.line = given.line
        self.given = given
        self.parent = parent
        self.guards = guards
        """The `v-if`s and `v-for`s around it or on it."""
        self.children: list[Tag] = []
        self.attributes: dict[str, Entry] = {}
        self.events: dict[str, Entry] = {}
        self.slots: dict[str, Entry] = {}
        self.is_open = False
        """It binds a whole object, or a name that is computed."""
        for pair in given.pairs:
            key = str(pair.key.value) if type(pair.key) is ir.Constant else "["
            table = self.events if key[:1] == "@" else self.slots if key[:1] == "#" else self.attributes
            if "[" in key or key == "@":
                self.is_open = True
            elif pair.key:
                table[key.lstrip("@#")] = Entry(pair.key.line, pair.value)

    def text(self, attribute: str) -> str | None:
        """The value of an attribute that is a constant string."""
        value = self.attributes[attribute].value if attribute in self.attributes else None
        return value.value if type(value) is ir.Constant and isinstance(value.value, str) else None

    def models(self) -> dict[str, Entry]:
        """What `v-model` and `.sync` bind. A plain `v-model` is `modelValue`."""
        found = {}
        for event, handler in self.events.items():
            match handler.value:
                case ir.Lambda(body=(ir.Evaluate(value=ir.Assign(target=target, end=0)),)):
                    found[event.removeprefix("update:")] = Entry(handler.line, target)
        return found

    def ancestors(self) -> Iterator[Tag]:
        tag = self.parent
        while tag:
            yield tag
            tag = tag.parent


class Entry:
    """The value under a name, with the line of the name."""

    __slots__ = ("line", "value")

    def __init__(self, line: int, value: ir.Expression) -> None:
        self.line = line
        self.value = value


def tags_in(block: ir.Block, parent: Tag | None = None, guards: tuple[ir.Node, ...] = ()) -> Iterator[Tag]:
    """Parents first."""
    for statement in block:
        if type(statement) is ir.If:
            yield from tags_in(statement.then + statement.otherwise, parent, (*guards, statement))
        elif type(statement) is ir.ForEach or type(statement) is ir.Nested:
            yield from tags_in(statement.body, parent, (*guards, statement))
        elif type(statement) is ir.Evaluate and type(call := statement.value) is ir.Call and not call.end:
            given = call.arguments[0]
            if type(call.callee) is ir.Name and type(given) is ir.Record:
                tag = Tag(call.callee.name, given, parent, guards)
                if parent:
                    parent.children.append(tag)
                yield tag
                for pair in given.pairs:
                    if type(pair.value) is ir.Lambda and str(getattr(pair.key, "value", ""))[:1] == "#":
                        yield from tags_in(pair.value.body, tag, guards)
