"""The first values of a component's data, and templates that reach into them before they have loaded."""

import re
from collections.abc import Iterator

from redline.checks.vue.knowledge import known
from redline.checks.vue.view import View, path_of
from redline.findings import Hit
from redline.program import ir
from redline.program.script.scope import ScriptScope
from redline.program.script.vue_component import Component
from redline.program.script.vue_options import entries, is_closed
from redline.program.states import tested_before
from redline.program.walking import called_name, uncast, walk_here

_WRAPPERS = ("ref", "reactive", "shallowRef", "toRefs")
_NOTHING = ir.Constant(0, None)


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
            if type(given) is ir.Name and name == "toRefs":
                state = view.component.names.get(given.name)
                is_earlier = state and state.value and state.value.end and state.value.end < value.start
                return first_value(view, given.name) if is_earlier else None
            return uncast(given)
        case ir.Member(owner=ir.Name(name=whole)) if whole[:1] == "<":
            # `const { form } = toRefs(data)`
            return first_value(view, f"{whole}.{value.name}")
    return value


def unloaded(view: View) -> Iterator[Hit]:
    template = view.component.template
    if template and "row." in view.text:
        yield from _unguarded(view, template)
    if template is None:
        return
    for member, shown in (
        *((each, each) for each in template.nodes(ir.Member)),
        *_computed_reads(view, template),
    ):
        owner = member.owner
        if not isinstance(owner, ir.Member | ir.Subscript) or member.access == "?" or not member.end:
            continue
        is_item = type(owner) is ir.Subscript
        path = path_of(owner.owner if is_item else owner)
        first = first_value(view, path) if path else None
        is_empty = type(first) is ir.Items and not first.items if is_item else _is_empty(first, [])
        if is_empty:
            loads = _late_loads(view, path)
            if loads and _is_shown_before(view, template, shown, loads):
                yield view.hit(member.line, f"{path}[…]" if is_item else path, member=member.name)


def _computed_reads(view: View, template: ScriptScope) -> Iterator[tuple[ir.Member, ir.Member]]:
    """What a computed value reads before any test, with each place where the template shows that value."""
    for shown in template.nodes(ir.Member) if "computed" in view.text else ():
        declared = view.component.names.get(path_of(shown))
        getter = declared.value if declared else None
        if type(getter) is ir.Call and called_name(getter) == "computed" and getter.arguments:
            getter = getter.arguments[0]
        elif declared and declared.kind != "computed":
            continue
        nodes = (
            list(walk_here(getter.body[:1]))
            if type(getter) is ir.Lambda and declared and declared.path == view.path
            else []
        )
        if not any(map(_is_branch, nodes)):
            yield from ((each, shown) for each in nodes if type(each) is ir.Member)


def _is_branch(node: ir.Node) -> bool:
    is_choice = getattr(node, "operator", "") in ("&&", "||", "??") or getattr(node, "access", "") == "?"
    return is_choice or isinstance(node, ir.If | ir.Conditional | ir.Try)


def _unguarded(view: View, template: ScriptScope) -> Iterator[Hit]:
    """A part of a row that the template tests in one place, and reads from with no test in another."""
    reads = [each for each in template.nodes(ir.Member) if type(each.owner) is ir.Member and each.end]
    optional = {path_of(each.owner) for each in reads if each.access == "?"}
    optional |= {path_of(each.test) for each in template.nodes(ir.If)}
    for read in reads:
        path = path_of(read.owner)
        if read.access or path not in optional or not re.match(r"(\w+\.)?row\.", path):
            continue
        tests = tested_before(template, read)
        if not tests:
            yield view.hit(read.line, path, "tested", member=read.name)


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
    is_merged = view.is_set_by_name(path) or re.search(
        rf"\b{re.escape(names[-1])}(?:\.value)?\.(?:push|unshift|splice)\(", view.text
    )
    is_suspended = any(scope.function.name == "<module>" and not scope.lambda_around(w) for scope, w in loads)
    return [] if is_merged or is_suspended else loads


def _is_empty(value: ir.Expression | None, names: list[str]) -> bool:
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
    while isinstance(start, ir.Member | ir.Subscript):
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


def idle_state(view: View) -> Iterator[Hit]:
    """A spinner that nothing stops, and a table or a pager whose data nothing fills."""
    component = view.component
    loads_data = "await " in view.text or ".then(" in view.text
    for tag in component.tags if len(component.parts) == 1 else ():
        for attribute in tag.attributes.keys() & {"v-loading", "loading", "data", "dataSource", "total"}:
            entry = tag.attributes[attribute]
            path = path_of(entry.value)
            first = first_value(view, path) if path and "." not in path else None
            writes = [each for _, each in view.writes.get(path, ())]
            if "loading" in attribute and type(first) is ir.Constant:
                values = [getattr(each.value, "value", None) for each in writes]
                is_stuck = all(each is True for each in values) and (values or first.value is True)
                if is_stuck and not _is_handed_on(view, path):
                    yield view.hit(writes[-1].line if writes else first.line, path)
            elif not writes and _is_blank(first) and loads_data and not _is_handed_on(view, path):
                yield view.hit(entry.line, path, "never-filled")


def _is_blank(value: ir.Expression | None) -> bool:
    return (type(value) is ir.Items and not value.items) or (type(value) is ir.Constant and value.value == 0)


def _is_handed_on(view: View, path: str) -> bool:
    """The script does more with it than assign to it, or sets members by name."""
    if view.is_set_by_name(path) or (view.component.is_setup and path in view.component.exposed):
        return True
    targets = {each.target for _, each in view.writes.get(path, ())}
    for scope in view.component.scopes:
        names: list[ir.Name | ir.Member] = [*scope.nodes(ir.Name), *scope.nodes(ir.Member)]
        for node in names if scope is not view.component.template else ():
            if node.name == path and node not in targets and scope.parents.get(node) not in targets:
                return True
    return False
