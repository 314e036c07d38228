"""Typed values out of a mapping of a workflow file, with errors that name the line."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from redline.errors import RedlineError, did_you_mean
from redline.workflows.document import Node
from redline.workflows.templates import KEY, Reference, Template, read_template
from redline.workflows.workflow import Comparison, Condition, Name

Choice = TypeVar("Choice", bound=str)

_SYNONYMS = {"subagents": "steps", "agentworkflows": "groups", "runner": "run"}
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Source(Struct, kw_only=True):
    """The file being read, and the faults found in it so far."""

    path: str
    directory: Path
    """Where its servers start."""
    is_spring: bool = False
    problems: list[RedlineError] = []

    def error(self, message: str, line: int) -> RedlineError:
        return RedlineError(message, self.path, line)

    @contextmanager
    def collecting_errors(self) -> Iterator[None]:
        """Notes a fault and carries on, so that one run reports them all."""
        try:
            yield
        except RedlineError as error:
            self.problems.append(error)


def plain_key(key: str) -> str:
    """`output_key`, `output-key` and `outputKey` are one key."""
    plain = re.sub(r"[-_]", "", key).lower()
    return _SYNONYMS.get(plain, plain)


class Fields:
    def __init__(self, node: Node, source: Source, what: str, known: Collection[str] | None) -> None:
        """With `known` None, any other key is passed over."""
        if not isinstance(node.value, dict):
            raise source.error(f"{what} must be a mapping, with lines such as `name: value`", node.line)
        self.line = node.line
        self.source = source
        self._what = what
        self._nodes: dict[str, Node] = {}
        for key, value in node.value.items():
            if plain_key(key) in self._nodes:
                source.problems.append(source.error(f"`{key}` is given twice, in two spellings", value.line))
            elif known is not None and plain_key(key) not in map(plain_key, known):
                hint = did_you_mean(key, known) or f" It takes {', '.join(known)}."
                source.problems.append(source.error(f"{what} has no key `{key}`.{hint}", value.line))
            self._nodes[plain_key(key)] = value

    def node(self, key: str) -> Node | None:
        node = self._nodes.get(plain_key(key))
        return node if node and node.value is not None else None

    def needed(self, key: str) -> Node:
        node = self.node(key)
        if node is None or (isinstance(node.value, str) and not node.value.strip()):
            raise self.source.error(f"{self._what} needs `{key}`", self.line)
        return node

    def section(self, key: str, known: Collection[str] | None = None) -> "Fields":
        return Fields(self.node(key) or Node({}, self.line), self.source, f"`{key}`", known)

    def text(self, key: str) -> str:
        node = self.node(key)
        return self.text_of(node, key) if node else ""

    def text_of(self, node: Node, key: str) -> str:
        if not isinstance(node.value, str):
            raise self.source.error(
                f"`{key}` must be text. Quote one that starts with `{{` or `[`.", node.line
            )
        return node.value.strip()

    def name(self, key: str) -> Name:
        node = self.needed(key)
        return Name(self.text_of(node, key), node.line)

    def output_key(self) -> str:
        key = self.text("output_key")
        if key and not KEY.fullmatch(key) and not self.source.is_spring:
            message = f"the output key `{key}` must be letters, digits and `_`, or no `{{key}}` could read it"
            raise self.source.error(message, self.needed("output_key").line)
        return key

    def flag(self, key: str) -> bool:
        truth = _TRUTH.get(self.text(key).lower() or "false")
        if truth is None:
            raise self.source.error(f"`{key}` must be true or false", self.needed(key).line)
        return truth

    def number(self, key: str, most: int) -> int | None:
        written = self.text(key)
        if not written or (self.source.is_spring and written.startswith("${")):
            return None
        if not re.fullmatch("[0-9]{1,12}", written) or not 1 <= int(written) <= most:
            raise self.source.error(f"`{key}` must be a whole number from 1 to {most}", self.needed(key).line)
        return int(written)

    def choice(self, key: str, choices: tuple[Choice, ...], default: Choice | None = None) -> Choice:
        if default and self.node(key) is None:
            return default
        written = self.name(key)
        for choice in choices:
            if choice == written.text.lower():
                return choice
        raise self.source.error(f"`{key}` cannot be `{written.text}`; use {', '.join(choices)}", written.line)

    def items(self, key: str) -> list[Node]:
        """A lone item needs no list around it."""
        node = self.node(key)
        if node is None:
            return []
        if not isinstance(node.value, list):
            return [node]
        return [item for item in node.value if item.value is not None]

    def names(self, key: str) -> tuple[Name, ...]:
        listed = [Name(self.text_of(item, key), item.line) for item in self.items(key)]
        words = [Name(word.strip(), name.line) for name in listed for word in re.split("[,，]", name.text)]
        return tuple(word for word in words if word.text)

    def mapping(self, key: str) -> Mapping[str, Node]:
        node = self.node(key)
        if node and not isinstance(node.value, dict):
            raise self.source.error(f"`{key}` must be a mapping of names to values", node.line)
        return node.value if node and isinstance(node.value, dict) else {}

    def declarations(self, key: str) -> list[Node]:
        """A list of mappings that each have a `name`, or a mapping from the names."""
        node = self.node(key)
        if node is None or not isinstance(node.value, dict):
            return self.items(key)
        return [
            Node({"name": Node(name, item.line), **item.value}, item.line)
            if isinstance(item.value, dict)
            else item
            for name, item in node.value.items()
        ]

    def template(self, key: str) -> Template:
        node = self.needed(key)
        self.text_of(node, key)
        return read_template(str(node.value), node.line_of, has_fields=not self.source.is_spring)

    def arguments(self, key: str) -> dict[str, Any]:
        return {name: self._argument(node) for name, node in self.mapping(key).items()}

    def condition(self, key: str) -> Condition:
        return tuple(
            Comparison(
                Reference(path.removesuffix("?"), node.line, path.endswith("?")), self.text_of(node, path)
            )
            for path, node in self.mapping(key).items()
        )

    def _argument(self, node: Node) -> Any:
        if isinstance(node.value, list):
            return [self._argument(item) for item in node.value]
        if isinstance(node.value, dict):
            if [item.value for item in node.value.values()] == [None]:
                placeholder = f"{{{next(iter(node.value))}}}"
                raise self.source.error(
                    f'YAML reads {placeholder} as a mapping; write "{placeholder}"', node.line
                )
            return {name: self._argument(item) for name, item in node.value.items()}
        value = node.as_json()
        return read_template(value, node.line_of) if isinstance(value, str) else value
