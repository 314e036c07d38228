"""Refs that are taken for their values, and state that is no longer reactive."""

import re
from collections.abc import Iterator

from redline.checks.vue.data import first_value
from redline.checks.vue.knowledge import known, words
from redline.checks.vue.names import props_holders
from redline.checks.vue.view import View, function_of_this, is_top_level, path_of
from redline.findings import Hit
from redline.program import ir
from redline.program.facts import Variable
from redline.program.locals import Local
from redline.program.script.scope import ScriptScope
from redline.program.script.vue import REF_MAKERS
from redline.program.script.vue_component import prop_types
from redline.program.script.vue_options import entries, is_closed, uncast
from redline.program.walking import (
    called_name,
    calls_in,
    dotted_name,
    names_in,
    receiver_of,
    returned_values,
    walk,
)

_ARITHMETIC = frozenset({"+", "-", "*", "/", "%", "<", ">", "<=", ">=", "template", "...", "!"})
_OF_A_REF = frozenset({"value", "effect", "dep", "trigger"})
_UNWRAPPERS = frozenset({"value", "unref", "toValue", "isRef", "watch", "reactive", "toRef", "ref"})
_ASYNC_CALLERS = frozenset({"then", "catch", "finally", "setTimeout", "setInterval"})
_ARRAY_CALLERS = frozenset(
    {"forEach", "map", "filter", "find", "findIndex", "some", "every", "sort", "reduce"}
)


def _maker(value: ir.Expression | None) -> str:
    value = value and uncast(value)
    return value.callee.name if type(value) is ir.Call and type(value.callee) is ir.Name else ""


def _made(view: View) -> dict[str, dict[ir.Expression, str]]:
    """By name and first value, the variables that hold a `ref` or a `reactive`."""
    found: dict[str, dict[ir.Expression, str]] = {}
    unpacked = set()
    for scope, each in view.component.nodes(ir.Declare):
        maker = _maker(each.value)
        if maker in ("toRefs", "storeToRefs") and each.name[0] == "<":
            unpacked.add((scope, each.name))
        elif type(each.value) is ir.Member and (scope, dotted_name(each.value.owner)) in unpacked:
            maker = "toRef"
        if each.value and each.name[0] != "<" and (maker in REF_MAKERS or maker == "reactive"):
            found.setdefault(each.name, {})[each.value] = maker
    return found


def _declaration(view: View, scope: ScriptScope, name: ir.Name) -> Local | None:
    found = scope.local(name) or view.component.modules.declarations(view.path).get(name.name)
    return found if isinstance(found, ir.Declare | Variable) else None


def refs_as_values(view: View) -> Iterator[Hit]:
    made = _made(view) if re.search(r"[rR]efs?[(<]|computed[(<]|reactive[(<]|defineModel", view.text) else {}
    for scope in view.component.scopes if made else ():
        unwrapped = {each.owner: each for each in scope.nodes(ir.Member) if each.name == "value"}
        is_template = scope is view.component.template
        for name in scope.nodes(ir.Name):
            if name.name not in made:
                continue
            is_reactive = "reactive" in made[name.name].values()
            member = unwrapped.get(name)
            if not (member and is_reactive) and (member not in unwrapped if is_template else member):
                continue
            declared = _declaration(view, scope, name)
            first = declared.value if declared else None
            if first is None or first not in made[name.name]:
                continue
            if made[name.name][first] == "reactive":
                if member and _has_no_value(view, name.name, first):
                    yield view.hit(name.line, name.name, "reactive")
            elif is_template:
                if member and view.component.is_setup and _has_no_value(view, name.name, first):
                    yield view.hit(name.line, name.name, "template")
            elif not member and (use := _use_as_value(scope, name)) is not None:
                # `if (!formRef) return` guards against what hardly happens.
                is_idle = use == "condition" and name.name in view.component.refs
                yield view.hit(name.line, name.name, use, is_minor=is_idle)


def _has_no_value(view: View, name: str, made: ir.Expression) -> bool:
    """What it wraps is a literal without a member `value`."""
    call = uncast(made)
    given = uncast(call.arguments[0]) if type(call) is ir.Call and call.arguments else None
    if type(given) is ir.Record:
        is_plain = (
            bool(given.pairs) and all(pair.key for pair in given.pairs) and "value" not in entries(given)
        )
        return is_plain and not re.search(rf"\b{re.escape(name)}\.value\s*=[^=]", view.text)
    is_literal = type(given) is ir.Items or (type(given) is ir.Constant and given.value is not None)
    return is_literal and (_maker(made) != "reactive" or name not in view.writes)


def _use_as_value(scope: ScriptScope, node: ir.Expression) -> str | None:
    match parent := scope.parents.get(node):
        case ir.Member():
            # `input?.value` on a ref is merely needless.
            return None if parent.name in _OF_A_REF or parent.name[0] == "_" else "member"
        case ir.Subscript():
            return None if getattr(parent.key, "value", "") == "value" else "member"
        case ir.If() | ir.While() | ir.Conditional() if parent.test is node:
            return None if _guards_itself(parent, node) else "condition"
        case ir.Switch() | ir.ForEach():
            return ""
        case ir.Assign() if parent.target is node:
            is_ref = _maker(parent.value) or type(parent.value) is ir.Name
            return None if is_ref or _is_constant(scope, node) else "assigned"
        case ir.Operation(operator="!" | "&&" | "||" | "??"):
            if parent.operator != "!" and parent.operands[-1] is node:
                return "condition" if _use_as_value(scope, parent) == "condition" else None
            around = (each for each, _ in scope.ancestors(node) if not isinstance(each, ir.Expression))
            return None if _guards_itself(next(around, parent), node) else "condition"
        case ir.Operation(operator="==" | "!="):
            others = [each for each in parent.operands if each is not node]
            return "" if all(isinstance(each, ir.Constant | ir.Member) for each in others) else None
        case ir.Operation() if parent.operator in _ARITHMETIC:
            return ""
        case ir.Record():
            if any(pair.key is None and pair.value is node for pair in parent.pairs):
                return ""
            call = scope.parents.get(parent)
            return "argument" if type(call) is ir.Call and _sends(scope, call) else None
        case ir.Call() if parent.callee is node:
            return ""
        case ir.Call() if _wants_value(scope, parent, node):
            return "argument"
    return None


def _is_constant(scope: ScriptScope, name: ir.Expression) -> bool:
    """Assigning to a `const` has a rule of its own."""
    if type(name) is not ir.Name:
        return False
    if local := scope.local(name):
        return type(local) is ir.Declare and local.keyword == "const"
    return "const" in scope.resolver.file(scope.path).variables()[name.name].variable.modifiers


def _guards_itself(statement: ir.Node, name: ir.Expression) -> bool:
    """`a && a.value` has a needless test, and no fault."""
    test = statement.test if isinstance(statement, ir.If | ir.While | ir.Conditional) else statement
    return any(dotted_name(each) == f"{dotted_name(name)}.value" for each in walk(test))


def _sends(scope: ScriptScope, call: ir.Call) -> bool:
    """It is a request, or a function of the project that does little but make one."""

    def is_request(each: ir.Call) -> bool:
        return (
            re.fullmatch(known().sends_requests, (dotted_name(each.callee) or "").partition(".")[0])
            is not None
        )

    if is_request(call) and type(call.callee) is ir.Member:
        return True
    if re.match(known().takes_refs, called_name(call)) and called_name(call).startswith("use"):
        return False
    bodies = [each.function.body or () for each in scope.declared_targets(call)]
    return any(
        len(b) <= 2 and any(map(is_request, calls_in(b))) and not names_in(b) & _UNWRAPPERS for b in bodies
    )


def _wants_value(scope: ScriptScope, call: ir.Call, argument: ir.Expression) -> bool:
    name = called_name(call)
    if dotted_name(call.callee) in words(known().takes_values) or name in ("includes", "indexOf"):
        return True
    if name in _UNWRAPPERS:
        return False
    if _sends(scope, call):
        return True
    position = call.arguments.index(argument)
    for target in scope.declared_targets(call):
        if position >= len(target.function.parameters):
            continue
        parameter, inner = target.function.parameters[position], scope.resolver.scope(target)
        if parameter.type and parameter.type.name in ("string", "number", "boolean", "[]"):
            return True
        if not names_in(target.function.body) & _UNWRAPPERS and not re.match(known().takes_refs, name):
            reads = (each for each in inner.nodes(ir.Member) if dotted_name(each.owner) == parameter.name)
            return any(reads)
    return False


def lost_reactivity(view: View) -> Iterator[Hit]:
    component = view.component
    yield from _unseen_writes(view)
    if "reactive" in view.text:
        shown = {each.name for each in component.template.nodes(ir.Name)} if component.template else set()
        for each in component.file.facts.variables:
            is_state = (
                _maker(each.value) == "reactive" and "const" not in each.modifiers and each.name in shown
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
    holders = props_holders(component)
    made = _made(view) if "watch(" in view.text else {}
    for scope, call in component.calls("watch"):
        is_deep = any("deep" in entries(each) for each in call.arguments)
        match call.arguments:
            case (ir.Lambda(body=(ir.Jump(value=ir.Name(name=name) as whole),)), *_) if not is_deep:
                declared = _declaration(view, scope, whole) if name in made else None
                if declared and declared.value in made[name]:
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
        if _maker(declared.value) == "computed" and type(declared.value) is ir.Call:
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
                and _maker(component.names[name].value if name in component.names else None) == "computed"
            ):
                yield view.hit(write.line, name, "assigned")
    for scope, member in view.own_members:
        declared_as = component.names.get(member.name)
        if declared_as is None or declared_as.kind not in ("computed", "methods"):
            continue
        parent = scope.parents.get(member)
        is_called = type(parent) is ir.Call and parent.callee is member and parent.end
        function = declared_as.value
        if type(function) is not ir.Lambda:
            continue
        if declared_as.kind == "methods" and _is_tested(parent, member):
            yield view.hit(member.line, member.name, "uncalled")
        results = list(returned_values(function.body)) if is_called and declared_as.kind == "computed" else []
        if results and all(
            isinstance(each, ir.Constant | ir.Items | ir.Record)
            or getattr(each, "operator", "") in (*_ARITHMETIC, "==", "!=")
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
                and (function.name == "<module>" or member.name[0] == "$" or member.name in component.names)
            ):
                yield view.hit(member.line, member.name, "setup")
            elif holder and (member.name in component.names or member.name[0] == "$"):
                call = scope.parents.get(holder)
                if type(call) is not ir.Call or call.callee is holder:
                    continue
                caller = called_name(call)
                if caller in _ASYNC_CALLERS or (caller in _ARRAY_CALLERS and call.arguments[-1] is holder):
                    yield view.hit(member.line, member.name, "callback", caller=caller)
