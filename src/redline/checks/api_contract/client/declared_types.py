"""What TypeScript's types add: the kinds that the front end expects, and a way past gaps in the flow.

Where a value cannot be followed, one that is declared as `Order` is taken for the responses that are.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from redline.checks.api_contract.client.usage import Expectation, Typing
from redline.checks.api_contract.client.values import (
    ELEMENT,
    Atom,
    Frame,
    Invocation,
    Place,
    Response,
    Values,
    Wire,
    only,
    union,
)
from redline.program.facts import TypeDeclaration
from redline.program.ir import TypeName
from redline.program.script.modules import SCRIPTS, Binding

if TYPE_CHECKING:
    from redline.checks.api_contract.client.interpreter import Interpreter

_ARRAYS = frozenset({"[]", "Array", "ReadonlyArray"})
_WRAPPERS = frozenset(
    {"Promise", "Observable", "Partial", "Readonly", "Required", "NonNullable", "Ref", "PropType", "Signal"}
)
_SCALARS = frozenset({"string", "number", "boolean"})
_ABSENT = frozenset({"null", "undefined", "void"})
_MAX_DEPTH = 6


class _Type(Struct, frozen=True):
    """A type as written somewhere, with the meaning of the type parameters there."""

    name: TypeName
    place: Place
    parameters: tuple[tuple[str, _Type], ...] = ()

    def part(self, name: TypeName, line: int | None = None) -> _Type:
        return _Type(name, Place(self.place.path, line or self.place.line), self.parameters)


class _Meaning(Struct):
    kind: str = ""
    element: _Type | None = None
    fields: dict[str, _Type] = {}
    names: list[Binding] = []
    """The declarations, without type parameters, that it is or extends."""


class DeclaredTypes:
    def __init__(self, run: Interpreter) -> None:
        self._run = run
        self.wires: dict[Binding, dict[Wire, None]] = {}
        """The parts of responses that have each named type."""
        self._declarations: dict[tuple[str, str], tuple[Binding, TypeDeclaration] | None] = {}
        self._meanings: dict[_Type, _Meaning] = {}

    def annotate(self, values: Values, name: TypeName | None, frame: Frame, line: int) -> Values:
        if name is None:
            return values
        for wire in only(Wire, values):
            if not wire.is_inferred:
                self._run.usage.typings[Typing(wire, name, Place(frame.path, line))] = None
        if all(isinstance(value, Atom) for value in values):
            return union((values, self.inferred(name, frame)))
        return values

    def annotate_call(self, result: Values, call: Invocation) -> Values:
        """`get<Order>(url)` describes the JSON, or what an envelope has as `data`."""
        name = call.type_arguments[0]
        wires = [Wire(each.request) for each in only(Response, result)] + only(Wire, result)
        if not wires:
            return result
        meaning = self._meaning(_Type(name, call.place))
        described = meaning.fields.get("200") or _Type(name, call.place)
        if "data" not in self._meaning(described).fields:
            wires += [Wire(wire.request, ("data",)) for wire in wires if not wire.keys]
        for wire in wires:
            self._run.usage.typings[Typing(wire, described.name, described.place)] = None
        return result

    def inferred(self, name: TypeName, frame: Frame) -> Values:
        self._run.usage.gaps.add((name, frame.path))
        return self._inferred(_Type(name, Place(frame.path, 1)), frame, 2) if self.wires else ()

    def reopen_gaps(self) -> None:
        """Makes each task due that had a gap which what `learn` found can fill."""
        scratch = Frame("")
        for task in self._run.agenda.tasks:
            gaps = (_Type(name, Place(path, 1)) for name, path in task.usage.gaps)
            task.is_due |= any(self._inferred(gap, scratch, 2) for gap in gaps)

    def learn(self) -> None:
        """Spreads the types that were seen on responses over the parts of those."""
        seen: set[tuple[Wire, _Type]] = set()
        pending = [(typing.wire, _Type(typing.type, typing.place)) for typing in self._run.usage.typings]
        while pending:
            wire, declared = pending.pop()
            if (wire, declared) in seen or len(wire.keys) > _MAX_DEPTH:
                continue
            seen.add((wire, declared))
            meaning = self._meaning(declared)
            if meaning.kind:
                self._run.usage.expect(wire, Expectation(meaning.kind, declared.place, is_declared=True))
            for name in meaning.names:
                self.wires.setdefault(name, {})[Wire(wire.request, wire.keys, is_inferred=True)] = None
            parts = {ELEMENT: meaning.element} if meaning.element else meaning.fields
            for key, part in parts.items():
                if key == ELEMENT or key not in wire.keys[1:]:
                    pending.append((Wire(wire.request, (*wire.keys, key)), part))

    def _inferred(self, declared: _Type, frame: Frame, depth: int) -> Values:
        meaning = self._meaning(declared)
        if meaning.names and meaning.names[0] in self.wires:
            return tuple(self.wires[meaning.names[0]])
        parts = {ELEMENT: meaning.element} if meaning.element else meaning.fields
        found = {key: self._inferred(part, frame, depth - 1) for key, part in parts.items()} if depth else {}
        if not any(found.values()):
            return ()
        holder = frame.object(declared)
        self._run.heap.merge((holder,), (Atom.UNKNOWN,))
        return union(self._run.heap.put(holder, key, values) for key, values in found.items() if values)

    def _meaning(self, declared: _Type, depth: int = 0) -> _Meaning:
        if declared not in self._meanings:
            self._meanings[declared] = _Meaning()
            if depth < 3 * _MAX_DEPTH:
                self._meanings[declared] = self._work_out(declared, depth + 1)
        return self._meanings[declared]

    def _work_out(self, declared: _Type, depth: int) -> _Meaning:
        name, arguments = declared.name.name, declared.name.arguments
        if substitute := dict(declared.parameters).get(name):
            return self._meaning(substitute, depth)
        if name in _SCALARS or name.startswith('"'):
            return _Meaning(name if name in _SCALARS else "string")
        if name in _ARRAYS and arguments:
            return _Meaning("array", element=declared.part(arguments[0]))
        if name == "{}":
            fields = {each.name.removesuffix("?"): declared.part(each.arguments[0]) for each in arguments}
            return _Meaning("object", fields=fields)
        if name in ("|", "&") or (name in _WRAPPERS and arguments):
            members = [declared.part(each) for each in arguments if each.name not in _ABSENT]
            return _combined([self._meaning(member, depth) for member in members])
        found = self._declaration(name, declared.place.path)
        if found is None or found[1].kind == "enum":
            return _Meaning()
        binding, declaration = found
        given = tuple(zip(declaration.type_parameters, map(declared.part, arguments), strict=False))
        inside = _Type(declared.name, Place(binding.path, declaration.line), given)
        fields = {
            field.name: inside.part(field.type, field.line) for field in declaration.fields if field.type
        }
        own = _Meaning("object" if fields else "", None, fields, [] if given else [binding])
        return _combined([own, *(self._meaning(inside.part(each), depth) for each in declaration.supertypes)])

    def _declaration(self, name: str, path: str) -> tuple[Binding, TypeDeclaration] | None:
        if (name, path) not in self._declarations:
            self._declarations[name, path] = self._find(name, path)
        return self._declarations[name, path]

    def _find(self, name: str, path: str) -> tuple[Binding, TypeDeclaration] | None:
        scripts = self._run.scripts
        first, _, rest = name.partition(".")
        binding = scripts.lookup(name, path) or scripts.lookup(first, path)
        if isinstance(binding, Binding) and not binding.name:
            binding = scripts.export(binding.path, rest)
        if binding is None and first.isidentifier() and first[0].isupper():
            # An ambient declaration needs no import.
            files = self._run.index.declaring(name.rpartition(".")[2], SCRIPTS)
            binding = next((Binding(file, name) for file in files if file.endswith(".d.ts")), None)
        if not isinstance(binding, Binding):
            return None
        types = self._run.modules.facts(binding.path).types
        named = [each for each in types if each.name == binding.name]
        named = named or [each for each in types if each.name.endswith(f".{binding.name}")]
        return (Binding(binding.path, named[0].name), named[0]) if named else None


def _combined(meanings: list[_Meaning]) -> _Meaning:
    kinds = {meaning.kind for meaning in meanings if meaning.kind}
    return _Meaning(
        kinds.pop() if len(kinds) == 1 else "",
        next((meaning.element for meaning in meanings if meaning.element), None),
        {name: field for meaning in reversed(meanings) for name, field in meaning.fields.items()},
        [name for meaning in meanings for name in meaning.names],
    )
