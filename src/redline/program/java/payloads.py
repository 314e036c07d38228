"""What a Java handler sends where its declared type does not say: `Object`, a `Map`, or a loose envelope."""

from dataclasses import dataclass, field, replace

from redline.program import ir
from redline.program.scope import Scope
from redline.program.shape_reader import ShapeReader
from redline.program.shapes import SCALAR_KINDS, UNKNOWN_SHAPE, Shape, kind_of
from redline.program.symbols import DeclaredFunction, DeclaredType, ResolvedType
from redline.program.walking import (
    called_name,
    calls_in,
    dotted_name,
    last_name,
    receiver_of,
    returned_values,
    walk,
)
from redline.regexes import lazy_regex

_FAILURE = lazy_regex(
    r"(fail|error|badRequest|notFound|internalServerError|unprocessable).*"
    r"|BAD_.+|NOT_.+|UNAUTHORIZED|FORBIDDEN|CONFLICT|INTERNAL_.+|UNPROCESSABLE_.+"
)


@dataclass
class _Contents:
    """What all the `return`s of a function put into its result."""

    payloads: dict[Shape, None] = field(default_factory=dict)
    entries: list[tuple[ir.Expression, Shape]] = field(default_factory=list)
    is_complete: bool = True
    """False when other code may add entries."""


class Payloads:
    def __init__(self, reader: ShapeReader) -> None:
        self._reader = reader
        self._resolver = reader.resolver
        self._of_helpers: dict[tuple[ResolvedType, DeclaredFunction], Shape | None] = {}

    def refined(self, declared: ResolvedType, function: DeclaredFunction) -> Shape:
        """The shape of `declared`, with its gaps filled from what the function returns."""
        shape, envelope = self._reader.shape(declared), declared.declared
        if not self.has_gap(declared):
            return shape
        contents = _Contents()
        for value in returned_values(function.function.body):
            self._gather(self._resolver.scope(function), value, envelope, contents)
        payload = next(iter(contents.payloads)) if len(contents.payloads) == 1 else UNKNOWN_SHAPE
        if envelope is None or shape.kind != "object":
            whole = self._dictionary(function, envelope, contents, payload)
            return shape if whole is UNKNOWN_SHAPE else whole
        if contents.entries and not contents.payloads:
            payload = self._dictionary(function, None, contents, payload)
        if envelope.declaration.type_parameters:
            return self._reader.shape(ResolvedType(declared.name, (self._reader.as_type(payload),), envelope))
        return _with_payload(shape, self._loose_members(declared)[0], payload)

    def has_gap(self, declared: ResolvedType) -> bool:
        shape = self._reader.shape(declared)
        if declared.declared is None or shape.kind != "object":
            return _is_vague(shape)
        parameters = declared.declared.declaration.type_parameters
        if parameters:
            is_given = declared.arguments and not _is_vague(self._reader.shape(declared.arguments[0]))
            return len(parameters) == 1 and not is_given
        return len(self._loose_members(declared)) == 1

    def _loose_members(self, declared: ResolvedType) -> list[str]:
        return [
            name for name, each in self._resolver.properties(declared).items() if _holds_anything(each.type)
        ]

    def _gather(
        self, scope: Scope, value: ir.Expression, envelope: DeclaredType | None, into: _Contents
    ) -> None:
        if isinstance(value, ir.Conditional):
            for arm in (value.then, value.otherwise):
                self._gather(scope, arm, envelope, into)
            return
        made = scope.only_value(value)
        chain = _chain(made)
        if isinstance(value, ir.Constant) or _is_failure(scope, chain, envelope):
            return
        is_dictionary = _makes_map(chain[-1])
        if not is_dictionary and not _wraps(scope, chain, envelope):
            resolved = scope.type_of(value)
            if envelope and resolved and resolved.declared is envelope:
                # A service has made the whole envelope, which is not its own payload.
                into.payloads[UNKNOWN_SHAPE], into.is_complete = None, False
            else:
                self._add_payload(scope, value, into)
            return
        for step in (*chain, *self._changes(scope, value, into)):
            arguments = step.arguments if isinstance(step, ir.Call | ir.New) else ()
            name = called_name(step) if isinstance(step, ir.Call) else ""
            if (name == "put" and len(arguments) == 2) or (is_dictionary and name == "of"):
                shapes = [self._reader.shape(scope.type_of(each)) for each in arguments[1::2]]
                into.entries += zip(arguments[::2], shapes, strict=False)
            elif name == "putAll" or (is_dictionary and not name and _copies(arguments)):
                into.is_complete = False
            elif not is_dictionary:
                for argument in arguments:
                    self._gather(scope, argument, envelope, into)

    def _changes(self, scope: Scope, value: ir.Expression, into: _Contents) -> list[ir.Call]:
        """The calls on a variable that holds the result. One that is handed to other code may get more."""
        if not isinstance(value, ir.Name):
            return []
        calls = calls_in(scope.function.function.body)
        returning = {id(call) for call in calls_in(list(returned_values(scope.function.function.body)))}
        for call in calls:
            if id(call) not in returning and value.name in map(dotted_name, call.arguments):
                into.is_complete = False
        own = [call for call in calls if dotted_name(receiver_of(call)) == value.name]
        return [call for call in own if called_name(call).startswith(("put", "set"))]

    def _add_payload(self, scope: Scope, value: ir.Expression, into: _Contents) -> None:
        resolved, made = scope.type_of(value), scope.only_value(value)
        if _is_message(resolved) or (resolved is None and not isinstance(made, ir.Call | ir.New)):
            return
        into.payloads[self._shape_of(scope, made, resolved)] = None

    def _shape_of(self, scope: Scope, made: ir.Expression, resolved: ResolvedType | None) -> Shape:
        if resolved and isinstance(made, ir.Call) and _is_vague(self._reader.shape(resolved)):
            targets = scope.targets(made)
            if len(targets) == 1:
                question = (resolved, targets[0])
                found = self._resolver.recursion.answer(
                    self._of_helpers, question, lambda each: self.refined(*each)
                )
                return found or self._reader.shape(resolved)
        return self._reader.shape(resolved)

    def _dictionary(
        self, function: DeclaredFunction, envelope: DeclaredType | None, contents: _Contents, payload: Shape
    ) -> Shape:
        """A map with the entries that the function puts, and the one in which its class keeps a payload."""
        entries = list(contents.entries)
        key = self._payload_key(envelope) if envelope else None
        if key is not None and contents.payloads:
            entries.append((ir.Constant(function.function.line, key), payload))
        elif contents.payloads:
            return UNKNOWN_SHAPE if entries else payload
        return self._reader.literal(function, entries) if contents.is_complete else UNKNOWN_SHAPE

    def _payload_key(self, envelope: DeclaredType) -> str | None:
        """The `data` of `put("data", payload)`, where a map's own method takes `Object payload`."""
        for method in self._resolver.methods(envelope):
            parameters = method.function.parameters
            anything = {each.name for each in parameters if each.type and each.type.name == "Object"}
            for call in calls_in(method.function.body):
                if (
                    called_name(call) == "put"
                    and call.arguments
                    and dotted_name(call.arguments[-1]) in anything
                ):
                    key = self._resolver.scope(method).constant(call.arguments[0])
                    if isinstance(key, str):
                        return key
        return None


def _chain(value: ir.Expression) -> list[ir.Expression]:
    """`a.b().c()`, then `a.b()`."""
    links = [value]
    while isinstance(link := links[-1], ir.Call) and isinstance(inner := receiver_of(link), ir.Call | ir.New):
        links.append(inner)
    return links


def _starting_type(link: ir.Expression) -> str:
    """The class that is constructed, or on which a method is called."""
    if isinstance(link, ir.New):
        return last_name(link.type.name)
    return last_name(dotted_name(receiver_of(link)) or "") if isinstance(link, ir.Call) else ""


def _makes_map(link: ir.Expression) -> bool:
    if isinstance(link, ir.Call):
        return called_name(link) == "of" and _starting_type(link) in ("Map", "ImmutableMap")
    return kind_of("java", _starting_type(link)) == "map"


def _copies(arguments: tuple[ir.Expression, ...]) -> bool:
    return any(not isinstance(each, ir.Constant) for each in arguments)


def _wraps(scope: Scope, chain: list[ir.Expression], envelope: DeclaredType | None) -> bool:
    """Whether it makes the envelope or a `ResponseEntity`. A service that returns one is not a factory."""
    first = chain[-1]
    if _starting_type(first) in ("ResponseEntity", envelope.name if envelope else None):
        return True
    is_own_method = isinstance(first, ir.Call) and dotted_name(receiver_of(first)) in (None, "this", "super")
    is_static = _starting_type(first)[:1].isupper()
    made = scope.type_of(first) if is_own_method or is_static else None
    return made is not None and envelope is not None and made.declared is envelope


def _is_failure(scope: Scope, chain: list[ir.Expression], envelope: DeclaredType | None) -> bool:
    """An error's body is not the one that pages read."""
    names = [called_name(link) for link in chain if isinstance(link, ir.Call)]
    statuses = [dotted_name(node) or "" for node in walk(chain[0]) if isinstance(node, ir.Member)]
    names += [last_name(status) for status in statuses if status.startswith("HttpStatus.")]
    return any(map(_FAILURE.fullmatch, names)) and _wraps(scope, chain, envelope)


def _holds_anything(resolved: ResolvedType | None) -> bool:
    if resolved is not None and kind_of("java", resolved.simple_name) == "array":
        return not resolved.arguments or _holds_anything(resolved.arguments[0])
    return resolved is not None and resolved.simple_name in ("Object", "?")


def _with_payload(envelope: Shape, name: str, payload: Shape) -> Shape:
    members = [
        replace(each, make_shape=lambda: payload)
        if each.declared_name == name and each.shape.kind in ("unknown", payload.kind)
        else each
        for each in envelope.members
    ]
    return replace(envelope, make_members=members.copy)


def _is_vague(shape: Shape) -> bool:
    return shape.kind in ("unknown", "map")


def _is_message(resolved: ResolvedType | None) -> bool:
    """A text, code or status that goes beside the payload."""
    if resolved is None:
        return False
    is_enum = resolved.declared is not None and resolved.declared.declaration.kind == "enum"
    return (
        is_enum
        or resolved.simple_name == "HttpStatus"
        or kind_of("java", resolved.simple_name) in SCALAR_KINDS
    )
