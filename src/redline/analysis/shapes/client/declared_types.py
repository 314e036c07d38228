"""What TypeScript's types add: the kinds that the front end expects, and a way past gaps in the flow.

Where a value cannot be followed, one that is declared as `Order` is taken for the responses that are.
"""

from msgspec import Struct

from redline.analysis.shapes.client.context import Context
from redline.analysis.shapes.client.usage import Expectation, Gap, Typing, Usage
from redline.analysis.shapes.client.values import (
    BELOW,
    UNKNOWN,
    Atom,
    Frame,
    Input,
    Invocation,
    Payload,
    Place,
    Response,
    Values,
    as_inferred,
    join,
    only,
    union,
)
from redline.program.ir import TypeName
from redline.program.script.modules import SCRIPTS
from redline.program.shapes import ELEMENT
from redline.program.symbols import DeclaredType, ResolvedType

_ARRAYS = frozenset({"[]", "Array", "ReadonlyArray"})
_WRAPPERS = frozenset(
    {"Promise", "Observable", "Partial", "Readonly", "Required", "NonNullable", "Ref", "PropType", "Signal"}
)
_SCALARS = frozenset({"string", "number", "boolean"})
_ABSENT = frozenset({"null", "undefined", "void"})
# `Box<T> = Box<T[]>` has ever longer types.
_LONGEST_TYPE = 300
# A type is inferred for a response, for a list of them, and for props that hold such a list.
_INFERRED_LEVELS = 2

_Part = tuple[ResolvedType, Place | None]
"""With the line of its field, where it has one."""


class _Json(Struct):
    """What a type says of JSON."""

    kind: str = ""
    parts: dict[str, _Part] = {}
    names: list[DeclaredType] = []
    """The declarations, without type parameters, that it is or extends."""


def annotate(context: Context, values: Values, written: TypeName | None, line: int) -> Values:
    if written is None or not context.focus.infers_by_type:
        return values
    frame = context.heap.current
    place = Place(frame.path, line)
    frame.notes += [
        Typing(payload, written, place) for payload in only(Payload, values) if not payload.is_inferred
    ]
    is_gap = all(
        type(each) is Input or (type(each) is Atom and each is not Atom.UNFOLLOWED) for each in values
    )
    return join(values, inferred(context, written)) if is_gap else values


def annotate_call(context: Context, result: Values, call: Invocation) -> Values:
    """`get<Order>(url)` describes the JSON, or what an envelope has as `data`."""
    payloads = [Payload(each.request) for each in only(Response, result)] + only(Payload, result)
    if context.focus.infers_by_type:
        context.heap.current.notes += [
            Typing(payload, call.type_arguments[0], call.place, True) for payload in payloads
        ]
    return result


def inferred(context: Context, written: TypeName) -> Values:
    frame = context.heap.current
    frame.notes.append(Gap(written))
    return types_of(context).inferred(written, frame)


def types_of(context: Context) -> "DeclaredTypes":
    return context.root.once("types", lambda: DeclaredTypes(context))


class DeclaredTypes:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._resolver = context.resolver
        self.payloads: dict[DeclaredType, dict[Payload, None]] = {}
        """The parts of responses that have each named type."""
        self._json: dict[ResolvedType, _Json] = {}

    def inferred(self, written: TypeName, frame: Frame) -> Values:
        if not self.payloads:
            return ()
        return self._inferred(self._resolver.resolve_type(written, frame.path), frame, _INFERRED_LEVELS)

    def learn(self, usage: Usage) -> None:
        """Spreads the types that were seen on responses over the parts of those."""
        pending = [each for typing in usage.typings for each in self._described(typing)]
        seen = {(payload, resolved) for payload, resolved, _ in pending}
        for payload, resolved, place in pending:
            json = self._of(resolved)
            if json.kind:
                usage.expect(Expectation(payload, json.kind, place, is_declared=True))
            for name in json.names:
                self.payloads.setdefault(name, {}).update(
                    dict.fromkeys(only(Payload, as_inferred((payload,))))
                )
            for key, (part, at) in json.parts.items():
                child = self._context.focus.child(payload, key)
                if child.keys[-1] != BELOW and (child, part) not in seen:
                    seen.add((child, part))
                    pending.append((child, part, at or place))

    def _described(self, typing: Typing) -> list[tuple[Payload, ResolvedType, Place]]:
        payload, resolved = typing.payload, self._resolver.resolve_type(typing.type, typing.place.path)
        if not typing.is_argument:
            return [(payload, resolved, typing.place)]
        resolved, place = self._of(resolved).parts.get("200", (resolved, None))
        is_in_envelope = not payload.keys and "data" not in self._of(resolved).parts
        payloads = [payload, Payload(payload.request, ("data",))] if is_in_envelope else [payload]
        return [(each, resolved, place or typing.place) for each in payloads]

    def _inferred(self, resolved: ResolvedType, frame: Frame, depth: int) -> Values:
        json, heap = self._of(resolved), self._context.heap
        if json.names and json.names[0] in self.payloads:
            return tuple(self.payloads[json.names[0]])
        parts = json.parts.items() if depth else ()
        found = {key: self._inferred(part, frame, depth - 1) for key, (part, _) in parts}
        if not any(found.values()):
            return ()
        holder = frame.object(resolved)
        heap.merge((holder,), UNKNOWN)
        return union([heap.put(holder, key, values) for key, values in found.items() if values])

    def _of(self, resolved: ResolvedType) -> _Json:
        if resolved not in self._json:
            self._json[resolved] = _Json()
            if len(str(resolved)) <= _LONGEST_TYPE or resolved.name in ("{}", "|"):
                self._json[resolved] = self._describe(resolved)
        return self._json[resolved]

    def _describe(self, resolved: ResolvedType) -> _Json:
        name, arguments = resolved.simple_name, resolved.arguments
        if name in _SCALARS or resolved.name.startswith('"'):
            return _Json(name if name in _SCALARS else "string")
        if name in _ARRAYS and arguments:
            return _Json("array", {ELEMENT: (arguments[0], None)})
        if name == "{}":
            return _Json(
                "object",
                {each.simple_name.removesuffix("?"): (each.arguments[0], None) for each in arguments},
            )
        if name in ("|", "&") or (name in _WRAPPERS and arguments):
            return _combined([self._of(each) for each in arguments if each.name not in _ABSENT])
        declared = resolved.declared or self._ambient(resolved.name)
        if declared is None or declared.declaration.kind == "enum":
            return _Json()
        declaration = declared.declaration
        given = dict(zip(declaration.type_parameters, arguments, strict=False))

        def resolve(written: TypeName) -> ResolvedType:
            return self._resolver.resolve_type(written, declared.path, declared, given)

        fields = [field for field in declaration.fields if field.type]
        parts: dict[str, _Part] = {
            field.name: (resolve(field.type), Place(declared.path, field.line))
            for field in fields
            if field.type
        }
        own = _Json("object" if parts else "", parts, [] if given else [declared])
        return _combined([own, *(self._of(resolve(each)) for each in declaration.supertypes)])

    def _ambient(self, name: str) -> DeclaredType | None:
        """A declaration file's types need no import."""
        files = self._context.index.declaring(name.rpartition(".")[2], SCRIPTS) if name[:1].isupper() else []
        types = [each for file in files if file.endswith(".d.ts") for each in self._resolver.types_in(file)]
        return next((each for each in types if f".{each.declaration.name}".endswith(f".{name}")), None)


def _combined(members: list[_Json]) -> _Json:
    kinds = {each.kind for each in members if each.kind}
    return _Json(
        kinds.pop() if len(kinds) == 1 else "",
        {name: part for each in reversed(members) for name, part in each.parts.items()},
        [name for each in members for name in each.names],
    )
