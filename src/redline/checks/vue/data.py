"""Members that a component's own data lacks, for good or until it has loaded."""

import re
from collections.abc import Iterator

from redline.checks.vue.knowledge import known, meant
from redline.checks.vue.view import View, path_of
from redline.findings import Hit
from redline.program import ir
from redline.program.script.scope import ScriptScope
from redline.program.script.vue_component import Component
from redline.program.script.vue_options import entries, is_closed, uncast
from redline.program.script.vue_types import properties_of
from redline.program.symbols import Literal
from redline.program.walking import called_name, dotted_name

_WRAPPERS = ("ref", "reactive", "shallowRef", "toRefs")
_NOTHING = ir.Constant(0, None)
_OF_ANY_OBJECT = frozenset({"toString", "hasOwnProperty", "valueOf", "constructor", "value", "length"})


def first_value(view: View, path: str) -> ir.Expression | None:
    """What a path such as `form.address` holds when the component is made; None if that is not known."""
    first, *rest = path.split(".")
    declared = view.component.names.get(first)
    value = (
        _unwrapped(view, declared.value)
        if declared and declared.kind in ("data", "binding", "setup")
        else None
    )
    for name in rest:
        if type(value) is not ir.Record or (name not in entries(value) and not is_closed(value)):
            return None
        value = _unwrapped(view, entries(value)[name].value) if name in entries(value) else _NOTHING
    return value


def first_record(view: View, path: str) -> ir.Record | None:
    return value if type(value := first_value(view, path)) is ir.Record else None


def _unwrapped(view: View, value: ir.Expression | None) -> ir.Expression | None:
    match value := value and uncast(value):
        case ir.Call(callee=ir.Name(name=name)) if name in _WRAPPERS:
            given = value.arguments[0] if value.arguments else _NOTHING
            return (
                first_value(view, given.name)
                if type(given) is ir.Name and name == "toRefs"
                else uncast(given)
            )
        case ir.Member(owner=ir.Name(name=whole)) if whole[0] == "<":
            # `const { form } = toRefs(data)`
            return first_value(view, f"{whole}.{value.name}")
    return value


def unloaded(view: View) -> Iterator[Hit]:
    template = view.component.template
    for member in template.nodes(ir.Member) if template else ():
        owner = member.owner
        if type(owner) is not ir.Member or member.access == "?" or not member.end or not owner.end:
            continue
        path = path_of(owner)
        first = first_value(view, path) if path else None
        if template and type(first) is ir.Constant and first.value is None:
            loads = _late_loads(view, path)
            if loads and _is_shown_before(view, template, member, loads):
                yield view.hit(member.line, path, member=member.name)


def _late_loads(view: View, path: str) -> list[tuple[ScriptScope, ir.Assign]]:
    """What fills the path; empty if something may do so before the first rendering."""
    names = path.split(".")
    loads = []
    for length in range(1, len(names) + 1):
        for scope, write in view.writes.get(".".join(names[:length]), ()):
            if _wait_before(scope, write):
                loads.append((scope, write))
            elif write.end and not _is_empty(write.value, names[length:]):
                return []
    is_merged = re.search(
        rf"assign\((?:this\.)?{re.escape(names[0])}\b|\$set\(this\.{re.escape(names[0])}\b", view.text
    )
    is_suspended = any(scope.function.name == "<module>" and not scope.lambda_around(w) for scope, w in loads)
    return [] if is_merged or is_suspended else loads


def _is_empty(value: ir.Expression, names: list[str]) -> bool:
    if type(value) is ir.Record and names and is_closed(value):
        return names[0] not in entries(value) or _is_empty(entries(value)[names[0]].value, names[1:])
    return type(value) is ir.Constant and value.value is None


def _wait_before(scope: ScriptScope, write: ir.Assign) -> ir.Node | None:
    """The `await` or the `then` that an assignment comes after."""
    inner = scope.lambda_around(write)
    for each in scope.nodes(ir.Operation):
        if each.operator == "await" and each.start < write.end and scope.lambda_around(each) is inner:
            return each
    calls = (each for each, child in scope.ancestors(write) if type(child) is ir.Lambda)
    return next((each for each in calls if type(each) is ir.Call and called_name(each) == "then"), None)


def _is_shown_before(
    view: View, template: ScriptScope, member: ir.Member, loads: list[tuple[ScriptScope, ir.Assign]]
) -> bool:
    start = member.owner
    while type(start) is ir.Member:
        if start.access == "?" and first_record(view, path_of(start.owner)) is None:
            return False
        start = start.owner
    if type(start) is ir.Name and template.local(start):
        return False
    tags = {tag.given: tag for tag in view.component.tags}
    for parent, child in template.ancestors(member):
        if type(parent) is ir.Lambda and (parent.parameters or parent.end):
            return False
        if isinstance(parent, ir.If | ir.Conditional) and child is not parent.test:
            return False
        if type(parent) is ir.ForEach and child is not parent.iterable:
            return False
        if (
            type(parent) is ir.Operation
            and parent.operator in ("&&", "||")
            and child is not parent.operands[0]
        ):
            return False
        tag = tags.get(parent) if type(parent) is ir.Record and type(child) is ir.Lambda else None
        if tag and (re.search(known().lazy_components, tag.name) or "lazy" in tag.attributes):
            flags = [
                path_of(each.value)
                for name, each in tag.attributes.items()
                if name in ("modelValue", "visible", "open", "show")
            ]
            if not any(_opens_early(view, flag, loads) for flag in flags):
                return False
        elif tag and (inner := view.components.child(view.component, tag)) and _may_hide_slots(inner):
            return False
    return True


def _may_hide_slots(child: Component) -> bool:
    slots = [tag for tag in child.tags if tag.name == "<slot>"]
    tags = [each for slot in slots for each in (slot, *slot.ancestors())]
    return not slots or any(tag.guards or re.search(known().lazy_components, tag.name) for tag in tags)


def _opens_early(view: View, flag: str, loads: list[tuple[ScriptScope, ir.Assign]]) -> bool:
    """A function shows the dialog and then waits for the data."""
    for scope, write in view.writes.get(flag, ()):
        if getattr(write.value, "value", None) is True:
            for home, load in loads:
                is_between = (
                    scope.lambda_around(write) is scope.lambda_around(load) and write.start > load.start
                )
                if home is scope and not is_between and not _wait_before(scope, write):
                    return True
    return False


def unknown_members(view: View) -> Iterator[Hit]:
    """A member that an object of this file lacks, or a near miss of one of a project's type."""
    component = view.component
    if component.template is None:
        return
    keys = {name for _, record in component.nodes(ir.Record) if record.end for name in entries(record)}
    keys |= {
        each.target.name
        for _, each in component.nodes(ir.Assign)
        if type(each.target) is ir.Member and each.end
    }
    for scope, member in component.nodes(ir.Member):
        name = member.name
        if name in _OF_ANY_OBJECT or name[0] in "$_" or not member.end or dotted_name(member.owner) == "this":
            continue
        path = path_of(member.owner)
        initial = first_record(view, path) if path else None
        if initial and initial.pairs and is_closed(initial) and name not in entries(initial):
            yield from _not_in_data(view, scope, member, path, initial)
        elif not initial and scope is component.template and name not in keys:
            yield from _not_in_type(view, scope, member)


def _not_in_data(
    view: View, scope: ScriptScope, member: ir.Member, path: str, initial: ir.Record
) -> Iterator[Hit]:
    name, fields = member.name, entries(initial)
    start: ir.Node = member
    while type(start) is ir.Member:
        start = start.owner
    if (
        type(start) is ir.Name
        and start.name != "this"
        and scope.function.name != "<module>"
        and scope.local(start)
    ):
        return
    uses = len(re.findall(rf"(?<![\w$-]){re.escape(name)}(?![\w$-])", view.text))
    writes = view.writes.get(f"{path}.{name}", [])
    similar = meant(name, fields)
    if (
        similar
        and similar.rstrip("s") != name.rstrip("s")
        and uses <= 2
        and not _is_used(view, path, similar, name)
    ):
        yield view.hit(member.line, name, "misspelt", owner=path, meant=similar)
    elif writes and all(each.end for _, each in writes) and uses == len(writes):
        # Only ever set: `page` where the query has `pageNo`.
        stem = re.match("[a-z]*", name)
        twins = [
            each for each in fields if stem and each.startswith(stem[0]) and f"{path}.{each}" in view.writes
        ]
        same = [
            each
            for each in twins
            if all(
                repr(getattr(w.value, "value", 0)) == repr(getattr(fields[each].value, "value", 1))
                for _, w in writes
            )
        ]
        if same and isinstance(getattr(writes[0][1].value, "value", None), int):
            yield view.hit(member.line, name, "misspelt", owner=path, meant=same[0])
    elif not writes and _never_changes(view, path):
        yield view.hit(member.line, name, owner=path)


def _is_used(view: View, path: str, right: str, name: str) -> bool:
    """The slip is in the first value, where it does no harm."""
    return len(re.findall(rf"\b{re.escape(right)}\b", view.text)) == 1 and bool(view.project.scripts(name))


def _never_changes(view: View, path: str) -> bool:
    """Nothing replaces the object or a part around it, or gets hold of it."""
    names = path.split(".")
    prefixes = {".".join(names[:length]) for length in range(1, len(names) + 1)}
    if len(view.component.parts) > 1 or "$data" in view.text:
        return False
    for scope in view.component.scopes:
        nodes: list[ir.Name | ir.Member] = [*scope.nodes(ir.Name), *scope.nodes(ir.Member)]
        for node in nodes:
            if node.name in (*names, "value") and node.end and path_of(node) in prefixes:
                parent = scope.parents.get(node)
                if type(parent) is not ir.Member and not (
                    scope is view.component.template
                    and "model" in entries(parent)
                    and entries(parent)["model"].value is node
                ):
                    return False
    return (
        view.component.names[names[0]].kind != "binding"
        or type(view.component.names[names[0]].value) is not ir.Member
    )


def _not_in_type(view: View, scope: ScriptScope, member: ir.Member) -> Iterator[Hit]:
    options = scope.members.options(scope.inferred_type(member.owner))
    fields: set[str] = set()
    for option in options:
        if isinstance(option.origin, Literal) and type(record := option.origin.node) is ir.Record:
            if not is_closed(record):
                return
            fields |= entries(record).keys()
        elif option.origin is None and (typed := properties_of(scope, option)):
            fields |= typed.keys()
        else:
            return
    similar = meant(member.name, fields) if member.name not in fields else None
    if similar and similar.rstrip("s") != member.name.rstrip("s"):
        yield view.hit(
            member.line, member.name, "misspelt", owner=path_of(member.owner) or "…", meant=similar
        )
