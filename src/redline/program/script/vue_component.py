"""What a Vue component declares: its names, props, events, slots, refs and exposed members.

A table that rests on something unresolved is open, and nothing may be concluded from a name that it lacks.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TypeVar, cast

from msgspec import Struct

from redline.program import ir
from redline.program.facts import MODULE_CODE, TEMPLATE_CODE, Variable
from redline.program.scope import Scopes
from redline.program.script.modules import Binding
from redline.program.script.names import ScriptNames
from redline.program.script.scope import ScriptScope
from redline.program.script.vue import component_name
from redline.program.script.vue_options import defined_options, entries, options_of
from redline.program.script.vue_tags import Entry, Tag, tags_in
from redline.program.script.vue_template import camel_case, pascal_case
from redline.program.script.vue_types import properties_of
from redline.program.walking import called_name, dotted_name, returned_values, strings_of, uncast
from redline.regexes import lazy_regex

Node = TypeVar("Node", bound=ir.Node)

_SETUP = lazy_regex(r"<script\b[^>]*\ssetup\b")
_UNREAD = lazy_regex(r"<script\b[^>]*\ssrc=|<template\s+(?:functional|src=|lang=.(?!html))")
_MAPPERS = lazy_regex(r"map(?:Writable)?(?:State|Getters|Actions|Mutations|Fields)")
_SAME_KEYS = ("toRefs", "reactive", "freeze")
_EVENT_SIGNATURE = lazy_regex(r"""\(\s*\w+\s*:\s*((?:\|?\s*['"][^'"\n]+['"]\s*)+)[,)]""")
_SLOT = lazy_regex(r"(?:\$scopedS|\$?\bs)lots\??\.(\w+)|\bslots = useSlots\(\)")
_ALL_SLOTS = lazy_regex(r"\$slots|\$scopedSlots|useSlots|[(,] ?slots\b|\bslots[\[,)]|\bin slots\b")
_QUOTED = lazy_regex(r"""['"]([^'"]+)['"]""")
_NAME_OPTIONS = ("props", "inject", "data", "computed", "methods", "setup")
_PLUGIN_OPTIONS = frozenset({"asyncData", "apollo", "subscriptions", "firestore", "asyncComputed", "meteor"})


class Declared(Struct, frozen=True):
    kind: str
    """The option that declares it, `binding` for a name of `<script setup>`, or `type` for a typed prop."""
    path: str
    line: int
    value: ir.Expression | None = None


class Table(dict[str, Declared]):
    is_open = False

    def include(self, other: Table) -> Table:
        self.update(other)
        self.is_open |= other.is_open
        return self

    def opened(self, is_open: object = True) -> Table:
        self.is_open |= bool(is_open)
        return self


class Component:
    """Also a mixin, or a script that is neither and has no `options`."""

    def __init__(
        self,
        resolver: Scopes,
        path: str,
        find: Callable[[ir.Expression, str], Component | None],
        options: ir.Record | None = None,
    ) -> None:
        self.resolver = resolver
        self.path = path
        self.file = resolver.file(path)
        self.text = resolver.index.text(path)
        self.modules = cast(ScriptNames, resolver.names(path)).modules
        self.is_setup = path.endswith(".vue") and _SETUP.search(self.text) is not None
        self._find = find
        self._owner = self.file.types.get(component_name(self.file.facts) or "")
        self.record = options or self._own_options()
        self.options = entries(self.record)

    @cached_property
    def scopes(self) -> list[ScriptScope]:
        """Those of all the file's code."""
        functions = [*self.file.functions, *([self.file.initialiser(self._owner)] if self._owner else [])]
        return [cast(ScriptScope, self.resolver.scope(each)) for each in functions if each.function.body]

    @cached_property
    def template(self) -> ScriptScope | None:
        found = (each for each in self.scopes if each.function.name == TEMPLATE_CODE)
        return None if self._is_unread else next(found, None)

    @cached_property
    def tags(self) -> list[Tag]:
        return list(tags_in(self.template.function.function.body or ())) if self.template else []

    def nodes(self, kind: type[Node]) -> Iterator[tuple[ScriptScope, Node]]:
        return ((scope, node) for scope in self.scopes for node in scope.nodes(kind))

    def calls(self, *names: str) -> list[tuple[ScriptScope, ir.Call]]:
        return [each for name in names for each in self._calls.get(name, ())]

    @cached_property
    def parts(self) -> list[Component]:
        """Its mixins and what it extends, at any depth, and then itself."""
        found = [self]
        for each in found:
            found += [mixin for mixin in each._mixins if mixin and mixin not in found]
        return found[::-1]

    def mentions(self, *words: str) -> bool:
        return any(word in part.text for part in self.parts for word in words)

    @cached_property
    def names(self) -> Table:
        """What its template, and `this`, can read."""
        found = Table()
        for option in _NAME_OPTIONS:
            found.include(self.props if option == "props" else self.table(option))
        if self.is_setup:
            for each in self.file.facts.imports:
                found[each.alias] = Declared("binding", self.path, each.line)
            for name, declared in self.modules.declarations(self.path).items():
                value = declared.value if isinstance(declared, Variable) else None
                found[name] = Declared("binding", self.path, declared.line, value)
        return found.opened(any(_PLUGIN_OPTIONS.intersection(part.options) for part in self.parts))

    @cached_property
    def props(self) -> Table:
        found = self.table("props").include(self._macro("defineProps", "props"))
        for name, line in self._models.items():
            found[name] = Declared("model", self.path, line)
        named = Table({camel_case(name): declared for name, declared in found.items()})
        return named.opened(found.is_open)

    @cached_property
    def declared_events(self) -> Table:
        found = self.table("emits").include(self._macro("defineEmits", "emits"))
        for name, line in self._models.items():
            found[f"update:{name}"] = Declared("model", self.path, line)
        return found

    @cached_property
    def emitters(self) -> set[str]:
        """The names under which it has the function that emits."""
        made = [each for each in self.file.facts.variables if type(each.value) is ir.Call]
        own = {each.name for each in made if called_name(cast(ir.Call, each.value)) == "defineEmits"}
        return own | ({"$emit"} if self.is_setup else {"$emit", "emit"})

    @cached_property
    def emitted(self) -> Table:
        """The events that it emits, as they are spelt there."""
        found = Table().opened(self._is_partial or self.mentions("@Emit", "Sync(", "Model("))
        found.update({name: each for name, each in self.declared_events.items() if each.kind == "model"})
        for part in self.parts:
            calls = [each for each in part.calls(*part.emitters) if _is_own_emitter(each[1].callee)]
            for scope, call in calls:
                first = call.arguments[0] if call.arguments else None
                for each in (first.then, first.otherwise) if type(first) is ir.Conditional else (first,):
                    if isinstance(
                        name := each.value if type(each) is ir.Constant else scope.constant(each), str
                    ):
                        found.setdefault(name, Declared("emit", part.path, call.line, call.callee))
                    else:
                        found.opened()
            # The function is handed to other code.
            called = {call.callee for _, call in calls}
            if part.mentions(*part.emitters - {"$emit"}) or "getCurrentInstance" in part.text:
                names = (each for _, each in part.nodes(ir.Name) if each.name in part.emitters)
                found.opened(any(each not in called for each in names) or "useVModel" in part.text)
            setup = part.options["setup"].value if "setup" in part.options else None
            found.opened(type(setup) is ir.Lambda and len(setup.parameters) > 1 and not calls)
        return found

    @cached_property
    def slots(self) -> Table:
        text = "\n".join(part.text for part in self.parts if "lots" in part.text)
        is_indirect = _ALL_SLOTS.search(_SLOT.sub("", text))
        found = Table().opened(is_indirect or self.template is None or self._is_partial)
        found.update({name: Declared("slot", self.path, 1) for name in _SLOT.findall(text) if name})
        for tag in self.tags:
            if tag.name == "<slot>":
                name = tag.text("name") if "name" in tag.attributes else "default"
                found[name or ""] = Declared("slot", self.path, tag.line)
                found.opened(name is None)
        return found

    @cached_property
    def refs(self) -> dict[str, list[Tag]]:
        """The tags by their `ref`. Those with a computed one are under the empty name."""
        found: dict[str, list[Tag]] = {}
        for tag in self.tags:
            if "ref" in tag.attributes:
                found.setdefault(tag.text("ref") or "", []).append(tag)
        return found

    @cached_property
    def exposed(self) -> Table:
        """What a parent can reach through a ref."""
        if self.is_setup:
            return self._macro("defineExpose", "expose").opened(
                self._is_partial or self.options.get("methods")
            )
        return Table().include(self.names).include(self.assigned).opened(self.mentions("expose"))

    @cached_property
    def assigned(self) -> Table:
        """The members that its code sets, which need no declaration unless the template shows them."""
        found = Table()
        for part in self.parts:
            for _, each in part.nodes(ir.Assign):
                if type(each.target) is ir.Member and type(each.target.owner) is ir.Name and each.end:
                    found.setdefault(each.target.name, Declared("assigned", part.path, each.line))
        return found.opened(self.mentions("assign(this,", "assign(this.$data", "defineProperty(this"))

    @cached_property
    def registered(self) -> Table:
        """The components that it registers, in PascalCase."""
        own = self.table("components")
        return Table({pascal_case(name): each for name, each in own.items()}).opened(own.is_open)

    def table(self, option: str) -> Table:
        """The keys of an option, with those of its mixins."""
        found = Table().opened(self._is_partial)
        for part in self.parts:
            found.include(part.own_table(option))
        return found

    def own_table(self, option: str) -> Table:
        found = Table()
        # A class component may have an option twice: as members, and in its decorator.
        for pair in self.record.pairs if self.record and option in self.options else ():
            if strings_of(pair.key) == [option]:
                found.include(self._keys(pair.value, option, self.path, {}))
        return found

    @cached_property
    def _calls(self) -> dict[str, list[tuple[ScriptScope, ir.Call]]]:
        found: dict[str, list[tuple[ScriptScope, ir.Call]]] = {}
        for scope, call in self.nodes(ir.Call):
            if call.end:
                found.setdefault(called_name(call), []).append((scope, call))
        return found

    @cached_property
    def _is_unread(self) -> bool:
        return self.path.endswith(".vue") and _UNREAD.search(self.text) is not None

    @cached_property
    def _is_partial(self) -> bool:
        """Some of its definition is out of sight."""
        return any(
            part._is_unread
            or bool(part.file.facts.damaged_lines)
            or None in part._mixins
            or (part.record is None and not part.is_setup and "<script" in part.text)
            or (part.record is None and not part.path.endswith(".vue"))
            or (part.record is not None and any(pair.key is None for pair in part.record.pairs))
            for part in self.parts
        )

    @cached_property
    def _mixins(self) -> list[Component | None]:
        given = [self.options[name].value for name in ("mixins", "extends") if name in self.options]
        values = [each for value in given for each in (value.items if type(value) is ir.Items else [value])]
        return [self._find(value, self.path) for value in values]

    @cached_property
    def _models(self) -> dict[str, int]:
        calls = self.calls("defineModel") if "defineModel" in self.text else []
        named = [(strings_of(next(iter(call.arguments), None)), call.line) for _, call in calls]
        return {camel_case(names[0]) if names else "modelValue": line for names, line in named}

    def _own_options(self) -> ir.Record | None:
        if self._owner and self.path.endswith(".vue"):
            return options_of(self._owner.declaration, self.file.facts)
        if self.is_setup:
            values = [call.arguments[0] for _, call in self.calls("defineOptions") if call.arguments]
        else:
            found = self.modules.export(self.path, "default")
            is_own = isinstance(found, Binding) and found.path == self.path
            declared = self.modules.declaration(found) if is_own and isinstance(found, Binding) else None
            value = declared.value if isinstance(declared, Variable) else None
            plain = value if self.path.endswith(".vue") else None
            values = [each for each in (value and defined_options(uncast(value)), plain) if each]
        return next((each for each in values if type(each) is ir.Record), None)

    def _macro(self, name: str, kind: str) -> Table:
        found = Table()
        for scope, call in self.calls(name) if self.is_setup else ():
            if scope.function.name != MODULE_CODE:
                continue
            if call.arguments:
                found.include(self._keys(call.arguments[0], kind, self.path, {}))
            for written in () if call.arguments else call.type_arguments:
                typed = properties_of(scope, scope.resolve(written))
                for key, (is_optional, type_name) in (typed or {}).items():
                    options: list[tuple[str, ir.Expression]] = [
                        ("type", ir.Name(0, type_name)),
                        ("required", ir.Constant(0, not is_optional)),
                    ]
                    value = ir.Record(0, tuple([ir.Pair(ir.Constant(0, key), each) for key, each in options]))
                    found[key] = Declared(kind, self.path, self._line_of(key, call.line), value)
                signatures = _EVENT_SIGNATURE.findall(self.text) if kind == "emits" else []
                for event in (each for listed in signatures for each in _QUOTED.findall(listed)):
                    found[event] = Declared(kind, self.path, self._line_of(event, call.line))
                found.opened(typed is None or (kind == "emits" and not found))
        return found

    def _line_of(self, name: str, otherwise: int) -> int:
        """Where a type declares a name, since types keep no lines."""
        declaration = re.compile(
            rf"""^\s*{re.escape(name)}\??:|: ['"]{re.escape(name)}['"][,)]""", re.MULTILINE
        )
        found = declaration.search(self.text, max(self.text.find("<script"), 0))
        return self.text.count("\n", 0, found.end()) + 1 if found else otherwise

    def _keys(
        self, value: ir.Expression, kind: str, path: str, local: dict[str, ir.Expression | None]
    ) -> Table:
        """The names in a list or an object, or in the object that a function returns."""
        found = Table()
        match value := uncast(value):
            case ir.Record():
                for pair in value.pairs:
                    if type(pair.key) is ir.Constant:
                        found[str(pair.key.value)] = Declared(kind, path, pair.key.line, pair.value)
                    else:
                        found.include(self._keys(pair.value, kind, path, local)).opened(pair.key)
            case ir.Items():
                for item in value.items:
                    found.update({name: Declared(kind, path, item.line) for name in strings_of(item)})
                    found.opened(type(item) is not ir.Constant)
            case ir.Lambda():
                inner = local | {each.name: each.value for each in value.body if type(each) is ir.Declare}
                for result in returned_values(value.body):
                    if type(result) is not ir.Lambda:
                        found.include(self._keys(result, kind, path, inner))
            case ir.Call(arguments=(*_, last)) if _MAPPERS.fullmatch(called_name(value)):
                return self._keys(last, "store", path, local)
            case ir.Call(arguments=(only,)) if called_name(value) in _SAME_KEYS:
                return self._keys(only, kind, path, local)
            case ir.Name(name=name) if name in local and (held := local[name]):
                return self._keys(held, kind, path, local | {name: None})
            case ir.Name(name=name) if name not in local and (other := self.value_of(name, path)):
                return self._keys(other[1].value, kind, other[0], {**dict.fromkeys(local), name: None})
            case _:
                found.opened()
        return found

    def value_of(self, name: str, path: str) -> tuple[str, Entry] | None:
        """The file and the first value of a top-level variable, through imports."""
        found = self.modules.lookup(name, path)
        declared = self.modules.declaration(found) if isinstance(found, Binding) else None
        if isinstance(found, Binding) and isinstance(declared, Variable) and declared.value:
            return found.path, Entry(declared.line, declared.value)
        return None


def _is_own_emitter(callee: ir.Expression) -> bool:
    """Not that of a socket, a bus or another component."""
    if type(callee) is not ir.Member:
        return True
    owner = dotted_name(callee.owner) or "."
    if callee.name == "emit":
        return owner in ("ctx", "context", "instance")
    return "." not in owner and "bus" not in owner.lower()


def is_required(prop: Declared) -> bool:
    """Leaving it out gives `undefined`, which the component does not expect."""
    options = entries(prop.value)
    is_marked = "required" in options and getattr(options["required"].value, "value", None) is True
    is_marked |= type(prop.value) is ir.Member and prop.value.name == "isRequired"
    return is_marked and "default" not in options and "Boolean" not in prop_types(prop)


def prop_types(prop: Declared) -> set[str]:
    """The constructors that it accepts; empty if that is not known."""
    options = entries(prop.value)
    written = options["type"].value if "type" in options else prop.value
    written = written and uncast(written)
    names = {dotted_name(each) for each in (written.items if type(written) is ir.Items else [written])}
    known = names & {"String", "Number", "Boolean", "Array", "Object", "Function"}
    return cast(set[str], known) if known == names else set()
