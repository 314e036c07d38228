"""Values of a TypeScript project that are passed, stored, compared or read against their written types."""

import re
from collections.abc import Iterator

from redline.checks.names.faults import Fault
from redline.checks.names.script_types import ScriptTypes, is_exact, options_of
from redline.findings import Message
from redline.program import ir
from redline.program.script.scope import ScriptScope
from redline.program.states import deciding_tests
from redline.program.symbols import DeclaredFunction, Literal, ResolvedType
from redline.program.types import NULLS, alternatives
from redline.program.walking import called_name, is_spread, spelling, strings_of, walk

_SCALARS = ("string", "number", "boolean")


def wrong_arguments(
    types: ScriptTypes, scope: ScriptScope, call: ir.Call, callee: DeclaredFunction
) -> Iterator[Fault]:
    home, name = types.scope_of(callee.outer or callee), called_name(call)
    for given, parameter in zip(call.arguments, callee.function.parameters, strict=False):
        if is_spread(given) or "variadic" in parameter.modifiers:
            break
        if parameter.type and _is_known(types, scope, given) and is_exact(home, parameter.type):
            wanted = home.members.options(home.resolve(parameter.type))
            if misfit := _misfit(types, scope, given, wanted):
                message = Message.of(name=name, wanted=misfit[0], given=misfit[1])
                yield Fault(
                    "type", scope.path, given.line, name, message, None, (callee.path, callee.function.line)
                )


def wrong_values(types: ScriptTypes, scope: ScriptScope) -> Iterator[Fault]:
    for store in (each for each in scope.nodes(ir.Assign) if each.end and not each.operator):
        is_known = types.is_written(scope, store.target) and _is_known(types, scope, store.value)
        if is_known and (misfit := _misfit(types, scope, store.value, options_of(scope, store.target))):
            name = spelling(store.target)
            message = Message.of("stored", name=name, wanted=misfit[0], given=misfit[1])
            yield Fault("type", scope.path, store.line, name, message)
    pairs = [each.operands for each in scope.nodes(ir.Operation) if each.operator in ("==", "!=")]
    pairs += [
        (each.subject, label)
        for each in scope.nodes(ir.Switch)
        for case in each.cases
        for label in case.labels
    ]
    for value, *others in pairs:
        text = others[0].value if type(others[0]) is ir.Constant else None
        if isinstance(text, str) and text and types.is_written(scope, value):
            allowed = _literals(scope, scope.inferred_type(value))
            if allowed and text not in allowed and not is_retyped(scope, value):
                message = Message.of("never", name=spelling(value), text=text)
                yield Fault("type", scope.path, others[0].line, text, message)
    yield from _optional_reads(types, scope)


def _is_known(types: ScriptTypes, scope: ScriptScope, value: ir.Expression) -> bool:
    return type(value) is ir.Constant or types.is_written(scope, value)


def _misfit(
    types: ScriptTypes, scope: ScriptScope, given: ir.Expression, wanted: list[ResolvedType]
) -> tuple[str, str] | None:
    """The two types, if they are of different kinds or a word stands for a number. `'1'` serves for `1`."""
    actual = options_of(scope, given)
    if len(wanted) != 1 or len(actual) != 1 or is_retyped(scope, given):
        return None
    kinds = {_kind(types, scope, wanted[0]), _kind(types, scope, actual[0])}
    is_word = type(given) is ir.Constant and any(text[:1].isalpha() for text in strings_of(given))
    if (is_word and wanted[0].name in ("number", "boolean")) or (len(kinds) == 2 and "" not in kinds):
        return _shown(wanted[0]), _shown(actual[0])
    return None


def _kind(types: ScriptTypes, scope: ScriptScope, found: ResolvedType) -> str:
    if found.name in (*_SCALARS, "[]"):
        return "list" if found.name == "[]" else "scalar"
    return "object" if types.known(scope, found) else ""


def _shown(found: ResolvedType) -> str:
    if found.name == "[]":
        return f"{_shown(found.arguments[0])}[]"
    return found.declared.name if found.declared else found.name.replace("{}", "{…}")


def is_retyped(scope: ScriptScope, value: ir.Expression) -> bool:
    """The function asks what the value is, so it allows for more than the written type."""
    asked = [
        each.operands[0] for each in scope.nodes(ir.Operation) if each.operator in ("typeof", "instanceof")
    ]
    asked += [
        given for each in scope.nodes(ir.Call) if called_name(each)[:2] == "is" for given in each.arguments
    ]
    return spelling(value) in map(spelling, asked)


def _literals(scope: ScriptScope, found: ResolvedType | None) -> set[str]:
    """The texts of a type such as `'on' | 'off'`; empty for any other."""
    declared = found.declared if found else None
    if declared and declared.declaration.kind == "alias" and declared.declaration.supertypes:
        found = scope.resolver.resolve_type(declared.declaration.supertypes[0], declared.path, declared)
    names = [each.name for each in alternatives(found) if each.name not in NULLS] if found else []
    return (
        {each[1:-1] for each in names} if len(names) > 1 and all(each[0] == '"' for each in names) else set()
    )


def _optional_reads(types: ScriptTypes, scope: ScriptScope) -> Iterator[Fault]:
    """A field that is marked `?`, and whose members the function reads with no word of that."""
    text, seen = scope.resolver.index.text(scope.path), set()
    for read in scope.nodes(ir.Member):
        field = read.owner
        if (
            read.access
            or not read.end
            or type(field) is not ir.Member
            or field.name in seen
            or field.name == "value"
        ):
            continue
        owners = options_of(scope, field.owner) if types.is_written(scope, field.owner) else []
        holder = (
            owners[0].declared if len(owners) == 1 and not isinstance(owners[0].origin, Literal) else None
        )
        found = scope.resolver.field_named(holder, field.name) if holder else None
        if (
            not holder
            or not found
            or "optional" not in found.variable.modifiers
            or holder.declaration.kind == "class"
        ):
            continue
        name = re.escape(field.name)
        is_set = re.search(rf"\.{name} (?:\?\?|\|\|)?= |\b{name}: |\.{name}!|Required<", text)
        if is_set or _may_be_tested(scope, field):
            continue
        seen.add(field.name)
        # In old code it counts where the same file allows for the field's absence.
        path = re.escape(".".join(spelling(field).split(".")[-2:]))
        is_doubted = re.search(rf'\b{path}(?:\?\.| &&| \? |\) *[{{r])|if="[\w.]*{path}\b', text) is not None
        message, place = Message.of("optional-field", name=spelling(field)), (found.path, found.variable.line)
        yield Fault(
            "type", scope.path, read.line, field.name, message, None, place, is_minor_if_old=not is_doubted
        )


def _may_be_tested(scope: ScriptScope, field: ir.Member) -> bool:
    """By its name, by a function that is given its owner, or by a filter before a loop."""
    asked = (each for each in deciding_tests(scope, field) if isinstance(each, ir.Expression))
    tests = list(walk([scope.only_value(each) for each in asked]))
    tests += [
        each
        for call in scope.nodes(ir.Call)
        if called_name(call) == "filter"
        for each in walk(call.arguments)
    ]
    if any(type(each) is ir.Member and each.name == field.name and each is not field for each in tests):
        return True
    owner = spelling(field.owner)
    return any(type(each) is ir.Name and each.name == owner.partition(".")[0] for each in tests)
