"""State that is no longer reactive, misused computed values, and a `this` that is not the component."""

from collections.abc import Iterator

from redline.checks.vue.data import first_value
from redline.checks.vue.knowledge import known, words
from redline.checks.vue.names import props_holders
from redline.checks.vue.ref_values import ARITHMETIC, declaration_of, maker_of, place_of, reactive_variables
from redline.checks.vue.snapshots import is_in_handler, snapshots
from redline.checks.vue.view import View, function_of_this, is_top_level, path_of
from redline.findings import Hit
from redline.program import ir
from redline.program.script.scope import ScriptScope
from redline.program.script.vue_component import prop_types
from redline.program.script.vue_options import entries, is_closed
from redline.program.walking import (
    called_name,
    calls_in,
    dotted_name,
    receiver_of,
    returned_values,
)

_ASYNC_CALLERS = frozenset({"then", "catch", "finally", "setTimeout", "setInterval"})
_ARRAY_CALLERS = frozenset(
    {"forEach", "map", "filter", "find", "findIndex", "some", "every", "sort", "reduce"}
)


def lost_reactivity(view: View) -> Iterator[Hit]:
    component = view.component
    yield from _unseen_writes(view)
    yield from snapshots(view)
    if "reactive" in view.text:
        shown = {each.name for each in component.template.nodes(ir.Name)} if component.template else set()
        for each in component.file.facts.variables:
            is_state = (
                maker_of(each.value) == "reactive" and "const" not in each.modifiers and each.name in shown
            )
            for scope, write in view.writes.get(each.name, ()) if is_state else ():
                is_later = scope.function.name != "<module>" or scope.lambda_around(write)
                is_same = type(write.value) is ir.Call and each.name in map(
                    dotted_name, write.value.arguments[:1]
                )
                if (
                    type(write.target) is ir.Name
                    and not is_same
                    and is_later
                    and is_top_level(scope, write.target)
                ):
                    yield view.hit(write.line, each.name)
    for each in component.file.facts.variables if component.is_setup and "let " in view.text else ():
        if type(each.value) is ir.Constant and "const" not in each.modifiers and component.template:
            writes = [
                write
                for scope, write in view.writes.get(each.name, ())
                if write.end
                and type(write.target) is ir.Name
                and is_top_level(scope, write.target)
                and (scope.function.name != "<module>" or scope.lambda_around(write))
                and not maker_of(write.value)
            ]
            template = component.template
            if writes and any(
                name.name == each.name and not template.local(name) and not is_in_handler(template, name)
                for name in template.nodes(ir.Name)
            ):
                yield view.hit(writes[0].line, each.name, "plain")
    holders = props_holders(component)
    made = reactive_variables(view) if "watch(" in view.text else {}
    for scope, call in component.calls("watch"):
        is_deep = any("deep" in entries(each) for each in call.arguments)
        match call.arguments:
            case (ir.Lambda(body=(ir.Jump(value=ir.Name(name=name) as whole),)), *_) if not is_deep:
                declared = declaration_of(view, scope, whole) if name in made else None
                if declared and declared.value and place_of(declared.value) in made[name]:
                    yield view.hit(whole.line, name, "getter")
        sources = call.arguments[:1] if type(call.callee) is ir.Name else ()
        for source in (item for each in sources for item in getattr(each, "items", (each,))):
            if type(source) is ir.Member and _is_plain_value(view, scope, source, holders):
                yield view.hit(source.line, dotted_name(source) or source.name, "watched")


def _unseen_writes(view: View) -> Iterator[Hit]:
    """Vue 2 notices neither a new member nor an item that is set by its index."""
    template = view.component.template
    if view.version != 2 or template is None or "$forceUpdate" in view.text:
        return
    shown = {path_of(each) for each in template.nodes(ir.Member)}
    for scope, write in view.component.nodes(ir.Assign):
        target = write.target
        if not isinstance(target, ir.Member | ir.Subscript) or not write.end:
            continue
        path = path_of(target.owner) if (dotted_name(target.owner) or "").startswith("this.") else ""
        first = first_value(view, path) if path else None
        # Any other change of state renders the component again, and hides the fault.
        if first is None or any(
            path_of(each.target) in shown - {path_of(target)} for each in scope.nodes(ir.Assign)
        ):
            continue
        if type(target) is ir.Subscript and type(first) is ir.Items and path in shown:
            if not any(called_name(each) in words(known().mutators) for each in scope.nodes(ir.Call)):
                yield view.hit(write.line, path, "index")
        elif type(target) is ir.Member and type(first) is ir.Record and is_closed(first):
            is_new = target.name not in entries(first) and path not in view.writes and "$set" not in view.text
            if (
                is_new
                and path_of(target) in shown
                and all(each.end for _, each in view.writes[path_of(target)])
            ):
                yield view.hit(write.line, path_of(target), "added")


def _is_plain_value(view: View, scope: ScriptScope, source: ir.Member, holders: set[str]) -> bool:
    if dotted_name(source.owner) in holders:
        prop = view.component.props.get(source.name)
        types = prop_types(prop) if prop else set()
        return bool(types) and types <= {"String", "Number", "Boolean"}
    found = scope.type_of(source)
    return found is not None and found.name in ("string", "number", "boolean")


def computed_values(view: View) -> Iterator[Hit]:
    component = view.component
    getters = [(name, each.value) for name, each in component.own_table("computed").items()]
    for _, declared in component.nodes(ir.Declare) if "computed" in view.text else ():
        if maker_of(declared.value) == "computed" and type(declared.value) is ir.Call:
            getters += [(declared.name, each) for each in declared.value.arguments[:1]]
    read_only = set()
    for name, value in getters:
        if type(value) is ir.Lambda and name not in component.own_table("setters"):
            read_only.add(name)
        getter = entries(value)["get"].value if "get" in entries(value) else value
        if type(getter) is not ir.Lambda:
            continue
        if "async" in getter.modifiers:
            yield view.hit(getter.line, name, "async")
        elif getter.body and not any(returned_values(getter.body)):
            yield view.hit(getter.line, name)
        for call in calls_in(getter.body):
            source = (
                path_of(receiver_of(call))
                if called_name(call) in ("reverse", "pop", "shift", "splice")
                else ""
            )
            if (
                source
                and (held := component.names.get(source))
                and held.kind != "methods"
                and dotted_name(receiver_of(call)) != source
            ):
                yield view.hit(call.line, name, "changes", source=source)
    own = {member for _, member in view.own_members} if read_only else set()
    for name in read_only:
        for scope, write in view.writes.get(name, ()):
            if not write.end and not _is_entered(view, write.target):
                continue
            holder = write.target.owner if type(write.target) is ir.Member else None
            is_top = type(holder) is ir.Name and holder.name == name and is_top_level(scope, holder)
            if write.target in own or (
                is_top
                and maker_of(component.names[name].value if name in component.names else None) == "computed"
            ):
                yield view.hit(write.line, name, "assigned")
    for scope, call in component.nodes(ir.Call) if component.is_setup and read_only else ():
        if type(call.callee) is ir.Member and call.end and path_of(call.callee) in read_only:
            found = scope.type_of(call.callee)
            if found and found.name in ("string", "number", "boolean", "[]"):
                yield view.hit(call.line, path_of(call.callee), "called")
    for scope, member in view.own_members:
        declared_as = component.names.get(member.name)
        if declared_as is None or declared_as.kind not in ("computed", "methods", "data"):
            continue
        parent = scope.parents.get(member)
        is_called = type(parent) is ir.Call and parent.callee is member and parent.end
        function = declared_as.value
        if is_called and (
            isinstance(function, ir.Items | ir.Record)
            or getattr(function, "value", None) in (True, False, "")
        ):
            yield view.hit(member.line, member.name, "data")
        if type(function) is not ir.Lambda:
            continue
        if declared_as.kind == "methods" and _is_tested(parent, member):
            yield view.hit(member.line, member.name, "uncalled")
        results = list(returned_values(function.body)) if is_called and declared_as.kind == "computed" else []
        if results and all(
            isinstance(each, ir.Constant | ir.Items | ir.Record)
            or getattr(each, "operator", "") in (*ARITHMETIC, "==", "!=")
            for each in results
        ):
            yield view.hit(member.line, member.name, "called")


def _is_entered(view: View, target: ir.Expression) -> bool:
    """A `v-model` on a library's input that the user can change."""
    tags = [tag for tag in view.component.tags if any(each.value is target for each in tag.models().values())]
    return any(
        tag.attributes.keys().isdisjoint(("disabled", "readonly")) and tag not in dict(view.children)
        for tag in tags
    )


def _is_tested(parent: ir.Node | None, node: ir.Node) -> bool:
    if isinstance(parent, ir.If | ir.Conditional):
        return parent.test is node and not any(
            called_name(call) == getattr(node, "name", "") for call in calls_in(parent)
        )
    return type(parent) is ir.Operation and parent.operator == "!"


def wrong_this(view: View) -> Iterator[Hit]:
    component = view.component
    if "this" not in view.text or not (component.record or component.is_setup):
        return
    for scope in component.scopes if view.path.endswith(".vue") else ():
        function = scope.function.function
        is_outside = scope.function.owner is None and (function.name == "<module>" or component.is_setup)
        is_unbound = "arrow" in function.modifiers or (
            function.name == "setup" and "option" in function.modifiers
        )
        for member in scope.nodes(ir.Member) if scope is not component.template else ():
            this = member.owner
            if type(this) is not ir.Name or this.name != "this":
                continue
            holder = function_of_this(scope, this)
            if holder is None and is_unbound:
                yield view.hit(
                    member.line,
                    function.name.removeprefix("watch "),
                    "setup" if function.name == "setup" else "",
                )
            elif (
                holder is None
                and is_outside
                and component.is_setup
                and (function.name == "<module>" or member.name[:1] == "$" or member.name in component.names)
            ):
                yield view.hit(member.line, member.name, "setup")
            elif holder:
                call = scope.parents.get(holder)
                if type(call) is not ir.Call or call.callee is holder:
                    continue
                caller = called_name(call)
                if caller in _ASYNC_CALLERS or (caller in _ARRAY_CALLERS and call.arguments[-1] is holder):
                    yield view.hit(member.line, member.name, "callback", caller=caller)
