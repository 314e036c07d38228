"""A field of a singleton bean that requests change without a lock."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from redline.checks.access.knowledge import KNOWLEDGE, annotation_like
from redline.checks.program import Program
from redline.findings import Evidence, Hit, Span
from redline.program import ir
from redline.program.facts import Annotation, Variable
from redline.program.resolver import Resolver
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import (
    annotation_named,
    called_name,
    calls_in,
    children,
    dotted_name,
    last_name,
    receiver_of,
    strings_of,
    walk,
)
from redline.rules.rule import Rule

_STATE = KNOWLEDGE.state
_OVERWRITTEN = "one request can read what another has just put there"
_MAX_CALLERS = 4
_MAX_CHANGES_SHOWN = 4


class _Change(Struct, frozen=True):
    method: DeclaredFunction
    line: int
    danger: str


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    resolver = program.index.resolver
    beans = set(
        program.index.mentioning_any(_STATE.singleton_annotations + _STATE.singleton_supertypes, ("java",))
    )
    for path in program.paths_in("java"):
        for bean in resolver.types_in(path) if path in beans and not resolver.index.is_test(path) else ():
            if _is_singleton(bean):
                yield from _shared_fields(resolver, bean)


def _is_singleton(bean: DeclaredType) -> bool:
    annotations = bean.declaration.annotations
    if annotation_named(annotations, *_STATE.not_shared_annotations) or not _is_singleton_scope(
        annotation_named(annotations, "Scope")
    ):
        return False
    is_servlet = any(
        last_name(each.name) in _STATE.singleton_supertypes for each in bean.declaration.supertypes
    )
    return is_servlet or annotation_named(annotations, *_STATE.singleton_annotations) is not None


def _is_singleton_scope(scope: Annotation | None) -> bool:
    named = scope.arguments.get("value") or scope.arguments.get("scopeName") if scope else None
    return named is None or "singleton" in "".join([dotted_name(named) or "", *strings_of(named)]).lower()


def _shared_fields(resolver: Resolver, bean: DeclaredType) -> Iterator[Hit]:
    fields = {field.name: field for field in bean.declaration.fields if _can_change(field)}
    changes: dict[str, list[_Change]] = {}
    for method in resolver.methods(bean) if fields else ():
        scope = resolver.scope(method)
        for node in () if _is_exclusive(method) else _unlocked(method.function.body or ()):
            target = (
                node.target
                if isinstance(node, ir.Assign)
                else receiver_of(node)
                if isinstance(node, ir.Call)
                else None
            )
            field = fields.get(
                _field_name(scope, target.owner if isinstance(target, ir.Subscript) else target)
            )
            danger = _danger(resolver, scope, field, node) if field else None
            if field and danger and _runs_for_requests(resolver, method, _MAX_CALLERS):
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


def _is_exclusive(method: DeclaredFunction) -> bool:
    """Whether only one thread at a time is in it."""
    function = method.function
    is_inherited = method.owner is not None and method.owner.declaration.supertypes
    return bool(
        "synchronized" in function.modifiers
        or re.fullmatch(_STATE.lifecycle_method, function.name)
        or (is_inherited and re.fullmatch(_STATE.lifecycle_override, function.name))
        or annotation_like(_STATE.lifecycle_annotation, function.annotations)
        or any(called_name(call) in _STATE.lock_methods for call in calls_in(function.body))
    )


def _unlocked(block: Sequence[ir.Node]) -> Iterator[ir.Node]:
    pending = list(reversed(block))
    while pending:
        node = pending.pop()
        if not (isinstance(node, ir.Try) and any(resource.name == ir.LOCK for resource in node.resources)):
            yield node
            pending += reversed(children(node))


def _field_name(scope: Scope, expression: ir.Node | None) -> str:
    match expression:
        case ir.Name() if scope.local(expression) is None:
            return expression.name
        case ir.Member(owner=ir.Name(name="this")):
            return expression.name
    return ""


def _danger(resolver: Resolver, scope: Scope, field: Variable, node: ir.Node) -> str | None:
    if isinstance(node, ir.Assign):
        read = [each for each in walk(node.value) if isinstance(each, ir.Name | ir.Member)]
        if any(_field_name(scope, each) == field.name for each in read):
            return "concurrent requests lose each other's updates"
        if "volatile" in field.modifiers and not _is_entry(scope.function):
            return None
        is_per_request = _depends_on_parameter(scope, node.value) or _is_scratch_space(scope, node.value)
        return _OVERWRITTEN if is_per_request else None
    method = called_name(node) if isinstance(node, ir.Call) else ""
    declared = last_name(field.type.name) if field.type else ""
    if declared in _STATE.unsafe_types:
        return (
            f"`{declared}` is not thread-safe"
            if re.fullmatch(_STATE.unsafe_types[declared], method)
            else None
        )
    if isinstance(node, ir.Call) and isinstance(field.value, ir.New) and _sets_from_request(scope, node):
        return _OVERWRITTEN
    collection = (
        _unsafe_collection(resolver, scope, field) if re.fullmatch(_STATE.changing_method, method) else None
    )
    return f"`{collection}` is not thread-safe" if collection else None


def _sets_from_request(scope: Scope, call: ir.Call) -> bool:
    """Whether it gives a property of one of the project's objects a value that differs between calls."""
    is_setter = len(call.arguments) == 1 and scope.accessed_property(call) is not None
    return is_setter and _depends_on_parameter(scope, call.arguments[0])


def _depends_on_parameter(scope: Scope, value: ir.Expression) -> bool:
    """A value that is the same for every caller, such as a lazily made client, harms nobody."""
    seen: set[int] = set()
    pending = [value]
    while pending:
        for node in walk(pending.pop()):
            local = scope.local(node) if isinstance(node, ir.Name) else None
            if isinstance(local, Variable):
                return True
            if local is not None and id(local) not in seen:
                seen.add(id(local))
                pending += filter(None, [*scope.values_of(local), scope.locals.iterables.get(id(local))])
    return False


def _is_scratch_space(scope: Scope, value: ir.Expression) -> bool:
    """Whether each call replaces a field, unlike one that makes it when it is missing or reloads it."""
    if not isinstance(scope.only_value(value), ir.Call | ir.New) or re.fullmatch(
        _STATE.configuring_method, scope.function.name
    ):
        return False
    tests = [node.test for node in walk(scope.function.function.body) if isinstance(node, ir.If)]
    fields = (
        {each.name for each in scope.function.owner.declaration.fields} if scope.function.owner else set()
    )
    return not any(_field_name(scope, node) in fields for node in walk(tests))


def _unsafe_collection(resolver: Resolver, scope: Scope, field: Variable) -> str | None:
    values = [field.value]
    for method in (
        resolver.methods(scope.function.owner) if field.value is None and scope.function.owner else ()
    ):
        assignments = [node for node in walk(method.function.body) if isinstance(node, ir.Assign)]
        values += [
            each.value for each in assignments if last_name(dotted_name(each.target) or "") == field.name
        ]
    for value in values:
        if isinstance(value, ir.New) and last_name(value.type.name) in _STATE.unsafe_collections:
            return last_name(value.type.name)
        if isinstance(value, ir.Call) and re.fullmatch(_STATE.unsafe_factory, called_name(value)):
            return called_name(value).removeprefix("new")
    return None


def _is_entry(method: DeclaredFunction) -> bool:
    return bool(
        annotation_like(_STATE.entry_annotation, method.function.annotations)
        or re.fullmatch(_STATE.entry_method, method.name)
    )


def _runs_for_requests(resolver: Resolver, method: DeclaredFunction, depth: int) -> bool:
    if _is_entry(method):
        return True
    sites = (
        [site for site in resolver.callers(method) if not resolver.index.is_test(site.caller.path)]
        if depth
        else []
    )
    if not sites:
        # With no caller in sight, a bean's public method is there for anyone to call.
        is_public = depth == _MAX_CALLERS and "private" not in method.function.modifiers
        return is_public and not re.fullmatch(_STATE.configuring_method, method.name)
    callers = {
        site.caller: None
        for site in sites
        if not _is_exclusive(site.caller)
        and any(node.line == site.call.line for node in _unlocked(site.caller.function.body or ()))
    }
    # A private helper is as open as the methods of its class that use it.
    return any(
        _runs_for_requests(resolver, each, depth - 1) or _is_open_sibling(resolver, method, each)
        for each in callers
    )


def _is_open_sibling(resolver: Resolver, helper: DeclaredFunction, caller: DeclaredFunction) -> bool:
    is_open = "private" not in caller.function.modifiers and not re.fullmatch(
        _STATE.configuring_method, caller.name
    )
    return caller.owner is helper.owner and is_open and not resolver.callers(caller)


def _hit(bean: DeclaredType, field: Variable, changes: list[_Change]) -> Hit:
    first = changes[0]
    declaration = bean.declaration
    return Hit(
        path=bean.path,
        line=first.line,
        message=f"All requests share `{field.name}` of the singleton `{bean.name}`, and "
        f"`{first.method.name}` changes it without a lock: {first.danger}.",
        evidence=(
            Evidence(bean.path, declaration.line, f"there is one `{bean.name}` for all threads"),
            Evidence(bean.path, field.line, f"`{field.name}` is its field"),
            *[
                Evidence(bean.path, each.line, f"`{each.method.name}` changes it")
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
