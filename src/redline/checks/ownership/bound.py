"""A request body that is saved whole, with fields that its sender must not choose."""

import re
from collections.abc import Iterator

from redline.analysis.access.guards import READING_METHODS, Guards
from redline.analysis.access.knowledge import protection_words
from redline.analysis.access.parts import Part
from redline.analysis.access.protections import Protections
from redline.checks.ownership.endpoints import controllers_under_review, run_by
from redline.checks.program import Program
from redline.findings import Hit, Message, Note
from redline.program import ir
from redline.program.index import Index
from redline.program.routes import Route
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, DeclaredType, DeclaredVariable, ResolvedType
from redline.program.walking import (
    called_name,
    dotted_name,
    last_name,
    names_in,
    receiver_of,
    spelling,
    strings_of,
    without_positions,
)
from redline.text import snake_case

_WORDS = protection_words()
_Fields = dict[str, tuple[str, int]]
"""Each field's file and line."""


def hits(program: Program) -> Iterator[Hit]:
    index = program.index
    for route in (each for routes in program.shared(controllers_under_review) for each in routes):
        handler = route.function
        if handler is None or route.method in (*READING_METHODS, "DELETE") or _is_for_staff(index, route):
            continue
        for name, line, declared in _bodies(index, route):
            fields = _privileged(index, declared) if declared else None
            if fields == {} or not _is_self_service(index, route):
                continue
            if (saving := _Saving(index)).follow(handler, {name}) and saving.place:
                fields = fields or saving.model_fields
                chosen = [each for each in fields if saving.is_written(each) and not saving.is_handled(each)]
                if chosen:
                    yield Hit(
                        path=handler.path,
                        line=line or saving.first_line,
                        message=Message.of(route=route.label, fields=tuple(chosen[:3])),
                        evidence=(
                            Note(*fields[chosen[0]], Message.of("field", field=chosen[0])),
                            saving.place,
                        ),
                        key=route.label,
                        subject=route.label,
                    )


def _is_for_staff(index: Index, route: Route) -> bool:
    """Whoever has a permission for the endpoint may well set roles and balances."""
    guards = index.shared(Guards)
    guard = guards.of(route) or guards.of_class(route)
    if guard is None:
        return False
    line = index.text(guard.path).split("\n")[guard.line - 1]
    return re.search(_WORDS.rights_words, f"{guard.name} {line}") is not None


def _is_self_service(index: Index, route: Route) -> bool:
    assert route.function
    if "InitBinder" in index.text(route.path) or re.search("(?i)/admin/", route.path):
        return False
    words = snake_case(f"{route.url} {last_name(route.handler)}").replace("_", " ")
    is_named = re.search(_WORDS.self_service_words, f"{words} {route.path}")
    functions = list(run_by(index, route.function))
    protections = index.shared(Protections)
    if any(
        re.search(_WORDS.rights_words, each.name)
        for function in functions
        for each in protections.of_function(function)
        if each.kind == "authorization"
    ):
        return False
    return bool(is_named or re.search(_WORDS.caller_words, Part.of(index, route.function).text))


def _bodies(index: Index, route: Route) -> Iterator[tuple[str, int, ResolvedType | None]]:
    """The name, the line and the type of what holds the request's body. An untyped one has only a name."""
    assert route.function
    scope = index.resolver.scope(route.function)
    for each in route.parameters:
        if each.place in ("body", "model") and (resolved := scope.type_of_local(each.variable)):
            yield each.variable.name, each.variable.line, resolved
    if route.framework == "spring":
        return
    for call in scope.nodes(ir.Call):
        if re.fullmatch(_WORDS.binding_call, called_name(call)) and call.arguments:
            given = _whole(call.arguments[0])
            if isinstance(given, ir.Name) and (resolved := scope.type_of(given)):
                yield given.name, call.line, resolved
    for name in dict.fromkeys(
        each[0] for each in re.finditer(_WORDS.request_body, Part.of(index, route.function).text)
    ):
        yield name, 0, None


def _privileged(index: Index, resolved: ResolvedType) -> _Fields:
    """A class written for the request may name an owner on purpose, but an entity brings its own along."""
    declared = resolved.declared
    if declared is None:
        return {}
    marks = without_positions(declared.declaration.annotations)
    is_entity = re.search(rf"\b({_WORDS.entity_annotation})\b", marks) or re.search(
        "/(entity|model|domain)s?/", declared.path
    )
    pattern = (
        f"{_WORDS.privileged_field}|{_WORDS.owner_field.removeprefix('(?i)')}"
        if is_entity
        else _WORDS.privileged_field
    )
    return {
        field.name: (owner.path, field.line)
        for owner in index.resolver.lineage(declared)
        for field in owner.declaration.fields
        if re.fullmatch(pattern, field.name)
        and field.name.lower().replace("_", "") not in (f"{declared.name.lower()[-len(field.name) + 2 :]}id",)
        and not {"static", "final", "transient"} & set(field.modifiers)
        and not re.search(_WORDS.unbound_words, without_positions(field.annotations))
        and field.name not in marks
    }


class _Saving:
    """Follows an object, and copies of the whole of it, to where it is written."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._seen: set[DeclaredFunction] = set()
        self._names: set[str] = set()
        self.place: Note | None = None
        self.first_line = 0
        self.model_fields: _Fields = {}
        self._written: set[str] | None = None

    def is_written(self, field: str) -> bool:
        """A mapper's statement saves only the properties that it names."""
        return self._written is None or field in self._written

    def is_handled(self, field: str) -> bool:
        """Code on the way sets, tests or leaves out the field."""
        plain = field.lower().replace("_", "")
        return not self._names.isdisjoint(
            {plain, f"set{plain}", f"set{plain.removeprefix('is')}", f"is{plain}"}
        )

    def follow(self, function: DeclaredFunction, holders: set[str]) -> bool:
        self._seen.add(function)
        scope = self._index.resolver.scope(function)
        self._note_names(scope)
        calls: list[ir.Call | ir.New] = [*scope.nodes(ir.Call), *scope.nodes(ir.New)]
        for call in sorted(calls, key=lambda each: each.end):
            given = [*call.arguments, *(each.value for each in getattr(call, "keywords", ()))]
            positions = [at for at, each in enumerate(given) if _holds(scope, each, holders)]
            name = called_name(call) if isinstance(call, ir.Call) else call.type.name
            receiver = receiver_of(call) if isinstance(call, ir.Call) else None
            if not positions and not (name == "save" and _holds(scope, receiver, holders)):
                continue
            self.first_line = self.first_line or call.line
            self.model_fields = self.model_fields or self._fields_of_model(scope, call, receiver)
            if re.fullmatch(_WORDS.copying_call, name) or (
                name[:1].isupper() and not scope.semantics.has_static_types
            ):
                holders |= _filled(scope, call, receiver)
            elif targets := [
                each for each in scope.targets(call) if each.function.body and not each.is_library
            ]:
                if any(
                    self._follow_into(each, call, positions) for each in targets if each not in self._seen
                ):
                    return True
            elif re.fullmatch(_WORDS.saving_call, name) or (
                name == "add" and re.search("session|db", spelling(receiver))
            ):
                self.place = Note(function.path, call.line, Message.of("saved"))
                self._written = self._read_by_statement(scope, call)
                return self._writes_all(scope, call)
        return False

    def _follow_into(self, target: DeclaredFunction, call: ir.Call | ir.New, positions: list[int]) -> bool:
        parameters = [each.name for each in target.function.parameters]
        if target.owner and self._index.resolver.scope(target).semantics.receiver_is_parameter:
            parameters = parameters[1:]
        names = [*parameters[: len(call.arguments)], *(each.name for each in getattr(call, "keywords", ()))]
        return self.follow(target, {names[at] for at in positions if at < len(names)})

    def _read_by_statement(self, scope: Scope, call: ir.Call | ir.New) -> set[str] | None:
        targets = scope.declared_targets(call)
        statements = [each.statement for one in targets for each in self._index.resolver.statements_of(one)]
        if not statements or any(each.inclusions for each in statements):
            return None
        return {last_name(each.expression) for statement in statements for each in statement.placeholders}

    def _writes_all(self, scope: Scope, call: ir.Call | ir.New) -> bool:
        """Not a method that is named for some columns, such as `updatePassword`."""
        name = called_name(call) if isinstance(call, ir.Call) else ""
        return not scope.declared_targets(call) or re.fullmatch(_WORDS.whole_saving_call, name) is not None

    def _note_names(self, scope: Scope) -> None:
        names = names_in(scope.function.function.body)
        names |= {text for each in scope.nodes(ir.Constant) for text in strings_of(each)}
        compared = [each for each in scope.nodes(ir.Call) if "equal" in called_name(each).lower()]
        names |= {name.removeprefix("get") for name in names_in(compared)}
        names |= {word.name for each in scope.nodes(ir.Call) for word in each.keywords}
        self._names |= {each.lower().replace("_", "") for each in names}

    def _fields_of_model(
        self, scope: Scope, call: ir.Call | ir.New, receiver: ir.Expression | None
    ) -> _Fields:
        """For an untyped body, those of the class or the schema that takes it."""
        name = call.type.name if isinstance(call, ir.New) else dotted_name(receiver or call.callee) or ""
        meaning = scope.meaning(name.partition(".")[0]) if name[:1].isupper() else None
        if isinstance(meaning, DeclaredType):
            return _privileged(self._index, meaning.as_type())
        if not isinstance(meaning, DeclaredVariable):
            return {}
        schemas = self._index.resolver.functions_in(meaning.path)
        records = (
            each for function in schemas for each in self._index.resolver.scope(function).nodes(ir.Record)
        )
        keys = (
            (text, pair.value.line)
            for each in records
            for pair in each.pairs
            for text in strings_of(pair.key)
        )
        return {
            text: (meaning.path, line) for text, line in keys if re.fullmatch(_WORDS.privileged_field, text)
        }


def _whole(value: ir.Expression | None) -> ir.Expression | None:
    """`a` for `&a`, `...a`, `a.dict()` and `await a`."""
    match value:
        case (
            ir.Operation(operator="address" | "..." | "**" | "await", operands=(inner,))
            | ir.Cast(value=inner)
        ):
            return _whole(inner)
        case ir.Call(callee=ir.Member(owner=inner, name=name)) if re.fullmatch(_WORDS.dumping_call, name):
            return _whole(inner)
    return value


def _holds(scope: Scope, value: ir.Expression | None, holders: set[str]) -> bool:
    value = _whole(value)
    if isinstance(value, ir.Record):
        parts = (
            each.value
            for each in value.pairs
            if each.key is None or strings_of(each.key) in (["data"], ["$set"])
        )
        return any(_holds(scope, each, holders) for each in parts)
    if (
        isinstance(value, ir.Name)
        and (only := scope.only_value(value)) is not value
        and _holds(scope, only, holders)
    ):
        return True
    return value is not None and spelling(value) in holders


def _filled(scope: Scope, call: ir.Call | ir.New, receiver: ir.Expression | None) -> set[str]:
    """What holds the copy: the call's result, its other argument or its receiver."""
    found = [call, *map(_whole, call.arguments), receiver]
    match scope.parents.get(call):
        case ir.Declare(name=name) | ir.Assign(target=ir.Name(name=name)):
            return {name}
    return {spelling(each) for each in found if isinstance(each, ir.Name | ir.Call)}
