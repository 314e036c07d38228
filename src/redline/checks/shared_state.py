"""A field of a singleton bean that requests change without a lock."""

import re
from collections.abc import Iterator

from msgspec import Struct

from redline.analysis.access.knowledge import KNOWLEDGE
from redline.analysis.access.threads import is_configuring, is_entry, is_singleton, runs_concurrently
from redline.analysis.fields import field_name
from redline.analysis.origins import parameters_behind
from redline.checks.program import Program
from redline.findings import Hit, Message, Note, Span
from redline.program import ir
from redline.program.facts import Variable
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import (
    annotation_named,
    called_name,
    last_name,
    receiver_of,
    walk,
)
from redline.rules.rule import Rule

_STATE = KNOWLEDGE.state
_OVERWRITTEN = Message.of("overwritten")
_MAX_CHANGES_SHOWN = 4


class _Change(Struct, frozen=True):
    method: DeclaredFunction
    line: int
    danger: Message


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    resolver = program.index.resolver
    beans = set(
        program.index.mentioning_any(_STATE.singleton_annotations + _STATE.singleton_supertypes, ("java",))
    )
    for path in program.paths_in("java"):
        for bean in resolver.types_in(path) if path in beans and not resolver.index.is_test(path) else ():
            if is_singleton(bean):
                yield from _shared_fields(program.index, bean)


def _shared_fields(index: Index, bean: DeclaredType) -> Iterator[Hit]:
    fields = {field.name: field for field in bean.declaration.fields if _can_change(field)}
    changes: dict[str, list[_Change]] = {}
    for method in index.resolver.methods(bean) if fields else ():
        scope = index.resolver.scope(method)
        for node in walk(method.function.body):
            if not isinstance(node, ir.Assign | ir.Call):
                continue
            target = node.target if isinstance(node, ir.Assign) else receiver_of(node)
            target = target.owner if isinstance(target, ir.Subscript) else target
            if getattr(target, "name", "") not in fields or not (
                field := fields.get(field_name(scope, target))
            ):
                continue
            danger = _danger(scope, field, node)
            if danger and runs_concurrently(index, method, node):
                changes.setdefault(field.name, []).append(_Change(method, node.line, danger))
    for name, found in changes.items():
        yield _hit(bean, fields[name], found)


def _can_change(field: Variable) -> bool:
    if annotation_named(field.annotations, "Autowired", "Resource", "Inject") or field.type is None:
        return False
    name = last_name(field.type.name)
    return (
        "final" not in field.modifiers
        or name in _STATE.unsafe_types
        or (isinstance(field.value, ir.New) and not name.startswith(_STATE.safe_type_prefixes))
        or name.endswith(("Map", "List", "Set", "Collection", "Queue", "Deque"))
    )


def _danger(scope: Scope, field: Variable, node: ir.Node) -> Message | None:
    if isinstance(node, ir.Assign):
        read = [each for each in walk(node.value) if isinstance(each, ir.Name | ir.Member)]
        if any(field_name(scope, each) == field.name for each in read):
            return Message.of("lost")
        if "volatile" in field.modifiers and not is_entry(scope.function):
            return None
        is_per_request = _depends_on_parameter(scope, node.value) or _is_scratch_space(scope, node.value)
        return _OVERWRITTEN if is_per_request else None
    method = called_name(node) if isinstance(node, ir.Call) else ""
    declared = last_name(field.type.name) if field.type else ""
    if declared in _STATE.unsafe_types:
        is_changing = re.fullmatch(_STATE.unsafe_types[declared], method)
        return Message.of("unsafe", type=declared) if is_changing else None
    if isinstance(node, ir.Call) and isinstance(field.value, ir.New) and _sets_from_request(scope, node):
        return _OVERWRITTEN
    collection = _unsafe_collection(scope, field) if re.fullmatch(_STATE.changing_method, method) else None
    return Message.of("unsafe", type=collection) if collection else None


def _sets_from_request(scope: Scope, call: ir.Call) -> bool:
    """Whether it gives a property of one of the project's objects a value that differs between calls."""
    is_setter = len(call.arguments) == 1 and scope.accessed_property(call) is not None
    return is_setter and _depends_on_parameter(scope, call.arguments[0])


def _depends_on_parameter(scope: Scope, value: ir.Expression) -> bool:
    """A value that is the same for every caller, such as a lazily made client, harms nobody."""
    return any(parameters_behind(scope, value))


def _is_scratch_space(scope: Scope, value: ir.Expression) -> bool:
    """Whether each call replaces a field, unlike one that makes it when it is missing or reloads it."""
    if not isinstance(scope.only_value(value), ir.Call | ir.New) or is_configuring(scope.function):
        return False
    tests = [node.test for node in walk(scope.function.function.body) if isinstance(node, ir.If)]
    fields = (
        {each.name for each in scope.function.owner.declaration.fields} if scope.function.owner else set()
    )
    return not any(field_name(scope, node) in fields for node in walk(tests))


def _unsafe_collection(scope: Scope, field: Variable) -> str | None:
    assigned = scope.resolver.file(scope.path).assignments
    places = [*assigned(scope.function.owner).get(field.name, ()), *assigned(None).get(field.name, ())]
    values = [field.value] if field.value else [assignment.value for _, assignment in places]
    for value in values:
        if isinstance(value, ir.New) and last_name(value.type.name) in _STATE.unsafe_collections:
            return last_name(value.type.name)
        if isinstance(value, ir.Call) and re.fullmatch(_STATE.unsafe_factory, called_name(value)):
            return called_name(value).removeprefix("new")
    return None


def _hit(bean: DeclaredType, field: Variable, changes: list[_Change]) -> Hit:
    first = changes[0]
    declaration = bean.declaration
    return Hit(
        path=bean.path,
        line=first.line,
        message=Message.of(field=field.name, bean=bean.name, method=first.method.name, danger=first.danger),
        evidence=(
            Note(bean.path, declaration.line, Message.of("singleton", bean=bean.name)),
            Note(bean.path, field.line, Message.of("field", field=field.name)),
            *[
                Note(bean.path, each.line, Message.of("change", method=each.method.name))
                for each in changes[:_MAX_CHANGES_SHOWN]
            ],
        ),
        key=f"{declaration.name}.{field.name}",
        causes=(
            Span(bean.path, first.method.function.start_line, first.method.function.end_line),
            Span(bean.path, declaration.start_line, declaration.line),
        ),
        subject=field.name,
    )
