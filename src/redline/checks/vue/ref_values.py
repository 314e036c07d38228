"""Refs that are taken for their values, and values that are taken for refs."""

import re
from collections.abc import Iterator

from redline.checks.vue.data import first_value
from redline.checks.vue.knowledge import known, words
from redline.checks.vue.names import props_holders
from redline.checks.vue.view import View, is_top_level, path_of
from redline.findings import Hit
from redline.program import ir
from redline.program.facts import Variable
from redline.program.locals import Local
from redline.program.script.scope import ScriptScope
from redline.program.script.vue import REF_MAKERS
from redline.program.script.vue_component import prop_types
from redline.program.script.vue_options import entries
from redline.program.walking import (
    called_name,
    calls_in,
    dotted_name,
    names_in,
    returned_values,
    spelling,
    uncast,
    walk,
)

ARITHMETIC = frozenset({"+", "-", "*", "/", "%", "<", ">", "<=", ">=", "template", "...", "!"})
_OF_A_REF = frozenset({"value", "effect", "dep", "trigger"})
_UNWRAPPERS = frozenset({"value", "unref", "toValue", "isRef", "watch", "reactive", "toRef", "ref"})


def maker_of(value: ir.Expression | None) -> str:
    value = value and uncast(value)
    return value.callee.name if type(value) is ir.Call and type(value.callee) is ir.Name else ""


def place_of(value: ir.Expression) -> tuple[int, int]:
    """A top-level variable and its declaration have equal nodes, which the cache makes two."""
    return value.line, value.start


def reactive_variables(view: View) -> dict[str, dict[tuple[int, int], str]]:
    """By name and the place of their first value, the variables that hold a `ref` or a `reactive`."""
    found: dict[str, dict[tuple[int, int], str]] = {}
    unpacked = set()
    for scope, each in view.component.nodes(ir.Declare):
        maker = maker_of(each.value)
        if maker in ("toRefs", "storeToRefs") and each.name[:1] == "<":
            unpacked.add((scope, each.name))
        elif type(each.value) is ir.Member and (scope, dotted_name(each.value.owner)) in unpacked:
            maker = "toRef"
        if each.value and each.name[:1] != "<" and (maker in REF_MAKERS or maker == "reactive"):
            found.setdefault(each.name, {})[place_of(each.value)] = maker
    return found


def declaration_of(view: View, scope: ScriptScope, name: ir.Name) -> Local | None:
    found = scope.local(name) or view.component.modules.declarations(view.path).get(name.name)
    return found if isinstance(found, ir.Declare | Variable) else None


def refs_as_values(view: View) -> Iterator[Hit]:
    yield from _unwrapped_already(view)
    made = (
        reactive_variables(view)
        if re.search(r"[rR]efs?[(<]|computed[(<]|reactive[(<]|defineModel", view.text)
        else {}
    )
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
            declared = declaration_of(view, scope, name)
            first = declared.value if declared else None
            if first is None or place_of(first) not in made[name.name]:
                continue
            if made[name.name][place_of(first)] == "reactive":
                if member and _has_no_value(view, name.name, first):
                    yield view.hit(name.line, name.name, "reactive")
            elif is_template:
                if member and view.component.is_setup and _has_no_value(view, name.name, first):
                    yield view.hit(name.line, name.name, "template")
            elif not member and (use := _use_as_value(scope, name)) is not None:
                # `if (!formRef) return` guards against what hardly happens.
                is_idle = use == "condition" and (
                    name.name in view.component.refs or name.name.endswith("Ref")
                )
                is_idle = is_idle and getattr(scope.parents.get(name), "operator", "") == "!"
                if not is_idle or not view.is_scan:
                    yield view.hit(name.line, name.name, use, is_minor=is_idle)


def _unwrapped_already(view: View) -> Iterator[Hit]:
    """`.value` on a prop, on a member of a `reactive`, or on the route."""
    component = view.component
    holders = props_holders(component)
    for scope, member in component.nodes(ir.Member) if component.is_setup else ():
        owner = member.owner
        if member.name != "value" or not member.end or scope is component.template:
            continue
        start = owner.owner if type(owner) is ir.Member else owner
        if type(start) is not ir.Name or not is_top_level(scope, start) or start.name not in component.names:
            continue
        maker = maker_of(component.names[start.name].value)
        if type(owner) is not ir.Member:
            is_plain = maker in ("useRoute", "useRouter")
        elif start.name in holders and owner.name in component.props:
            types = prop_types(component.props[owner.name])
            is_plain = bool(types) and types.isdisjoint(("Object", "Function"))
        else:
            first = (
                first_value(view, path_of(owner)) if maker == "reactive" or owner.name == "value" else None
            )
            is_plain = type(first) is ir.Items or (
                type(first) is ir.Constant and first.value not in (None, "")
            )
        if is_plain:
            yield view.hit(member.line, spelling(owner), "plain")


def _has_no_value(view: View, name: str, made: ir.Expression) -> bool:
    """What it wraps is a literal without a member `value`."""
    call = uncast(made)
    given = uncast(call.arguments[0]) if type(call) is ir.Call and call.arguments else None
    if type(given) is ir.Record:
        is_plain = (
            bool(given.pairs) and all(pair.key for pair in given.pairs) and "value" not in entries(given)
        )
        return is_plain and not re.search(rf"\b{re.escape(name)}\.value\s*=[^=]", view.text)
    if given is None and maker_of(made) == "ref" and not getattr(call, "type_arguments", ()):
        # It is filled later, with what could have a `value` only if the file knew of one.
        others = rf"\bvalue\s*[:,]|\b{re.escape(name)}(?:\.value\??|\?)\.value\b"
        return name not in view.component.refs and not re.search(others, view.text)
    if type(given) is ir.Lambda:
        results = list(returned_values(given.body))
        return bool(results) and all(
            getattr(each, "operator", "") in (*ARITHMETIC, "==", "!=") for each in results
        )
    is_literal = type(given) is ir.Items or (type(given) is ir.Constant and given.value is not None)
    return is_literal and (maker_of(made) != "reactive" or name not in view.writes)


def _use_as_value(scope: ScriptScope, node: ir.Expression) -> str | None:
    match parent := scope.parents.get(node):
        case ir.Member():
            # `input?.value` on a ref is merely needless.
            return None if parent.name in _OF_A_REF or parent.name[:1] == "_" else "member"
        case ir.Subscript():
            return None if getattr(parent.key, "value", "") == "value" else "member"
        case ir.If() | ir.While() | ir.Conditional() if parent.test is node:
            return None if _guards_itself(parent, node) else "condition"
        case ir.Cast() if parent.type.name in ("unknown", "any"):
            return _use_as_value(scope, parent) if type(scope.parents.get(parent)) is ir.Cast else None
        case ir.Cast():
            return "" if scope.resolve(parent.type).declared and "Ref" not in parent.type.name else None
        case ir.Switch() | ir.ForEach():
            return ""
        case ir.Assign() if parent.target is node:
            is_ref = maker_of(parent.value) or type(parent.value) is ir.Name
            return None if is_ref or _is_constant(scope, node) else "assigned"
        case ir.Operation(operator="!" | "&&" | "||" | "??"):
            if parent.operator != "!" and parent.operands[-1] is node:
                return "condition" if _use_as_value(scope, parent) == "condition" else None
            around = (each for each, _ in scope.ancestors(node) if not isinstance(each, ir.Expression))
            return None if _guards_itself(next(around, parent), node) else "condition"
        case ir.Operation(operator="==" | "!="):
            others = [each for each in parent.operands if each is not node]
            return "" if all(isinstance(each, ir.Constant | ir.Member) for each in others) else None
        case ir.Operation() if parent.operator in ARITHMETIC:
            return ""
        case ir.Record():
            if any(pair.key is None and pair.value is node for pair in parent.pairs):
                return ""
            call = scope.parents.get(parent)
            return "argument" if type(call) is ir.Call and _sends(scope, call, parent) else None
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


def _is_request(call: ir.Call) -> bool:
    return (
        re.fullmatch(known().sends_requests, (dotted_name(call.callee) or "").partition(".")[0]) is not None
    )


def _sends(scope: ScriptScope, call: ir.Call, argument: ir.Expression) -> bool:
    """It is a request, or a function of the project that does little but send this argument."""
    if argument not in call.arguments or re.match("use[A-Z]", called_name(call)):
        return False
    if _is_request(call) and type(call.callee) is ir.Member:
        return True
    position = call.arguments.index(argument)
    for function in (each.function for each in scope.declared_targets(call)):
        body = function.body or ()
        sent = names_in([each for each in calls_in(body) if _is_request(each)])
        is_plain = len(body) <= 2 and not names_in(body) & _UNWRAPPERS
        if is_plain and any(each.name in sent for each in function.parameters[position : position + 1]):
            return True
    return False


def _wants_value(scope: ScriptScope, call: ir.Call, argument: ir.Expression) -> bool:
    name = called_name(call)
    if dotted_name(call.callee) in words(known().takes_values) or name in ("includes", "indexOf"):
        return True
    if name in _UNWRAPPERS:
        return False
    if _sends(scope, call, argument):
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
