"""Template refs, and what a parent reaches through them."""

import re
from collections.abc import Iterator

from redline.checks.vue.data import first_value
from redline.checks.vue.view import View, is_top_level, may_run, path_of
from redline.findings import Hit
from redline.program import ir
from redline.program.script.scope import ScriptScope
from redline.program.script.vue_component import Component
from redline.program.script.vue_project import tag_name
from redline.program.script.vue_tags import Tag
from redline.program.states import tests_before
from redline.program.walking import called_name, dotted_name, spelling, strings_of, walk

# Not those of a parent or a child.
_OWN_REFS = re.compile(r"(_*(this|that|self|vm|me|proxy|ctx|instance)_*\d?\.)?\$refs")


def refs(view: View) -> Iterator[Hit]:
    """A ref that no element fills, and a member that the child behind a ref does not offer."""
    component = view.component
    if component.template is None or ("ref" not in view.text and "Ref" not in view.text):
        return
    empty = _empty_refs(view)
    for scope, member in component.nodes(ir.Member):
        name, is_variable = _ref_name(member.owner)
        if not name or (is_variable and name not in empty and name not in component.refs):
            continue
        if name in component.refs and member.access != "?" and _is_before_mounting(scope, member):
            yield view.hit(member.line, name, "early")
        if tags := component.refs.get(name):
            if len(tags) == 1 and (flag := _just_shown(view, scope, member, tags[0])):
                yield view.hit(member.line, name, "unrendered", flag=flag)
            children = [view.components.child(component, tag) for tag in tags]
            is_list = any(type(each) is ir.ForEach for tag in tags for each in tag.guards)
            child = children[0]
            if child and not is_list and all(each and _lacks(view, each, member.name) for each in children):
                if type(parent := scope.parents.get(member)) is ir.Assign and parent.target is member:
                    continue
                has_it = child.is_setup and member.name in child.names
                yield view.hit(
                    member.line,
                    member.name,
                    "unexposed" if has_it else "no-member",
                    is_minor=view.is_scan and not has_it and _is_optional(view, scope, member),
                    child=tag_name(child.path),
                    other=child,
                    at=child.names[member.name] if has_it else None,
                )
        elif "" not in component.refs and _is_unset(view, scope, name):
            is_renamed = any(view.occurrences(each) == 1 for each in component.refs)
            yield view.hit(
                member.line, name, is_minor=member.access == "?" and view.is_scan and not is_renamed
            )
    for scope, member in (
        component.nodes(ir.Member) if "$refs." in view.text and "" not in component.refs else ()
    ):
        name, is_variable = _ref_name(member)
        is_whole = isinstance(scope.parents.get(member), ir.Call | ir.Declare | ir.New)
        if (
            name
            and is_whole
            and not is_variable
            and name not in component.refs
            and _is_unset(view, scope, name)
        ):
            yield view.hit(member.line, name)
    for _, call in component.calls("resetForm", "useTemplateRef"):
        for name in strings_of(next(iter(call.arguments), None)):
            is_ref = called_name(call) == "useTemplateRef" or _resets_by_ref(view, call)
            if is_ref and name not in component.refs and "" not in component.refs:
                yield view.hit(call.line, name, is_minor=not component.refs)


def _is_optional(view: View, scope: ScriptScope, member: ir.Member) -> bool:
    """A method that is called only if the child has it."""
    uses = [scope.parents.get(each) for each in scope.nodes(ir.Member) if each.name == member.name]
    is_called = any(type(each) is ir.Call and called_name(each) == member.name for each in uses)
    is_tested = any(type(each) is ir.If for each in uses)
    return (is_called and is_tested) or f".{member.name}?.(" in view.text.split("\n")[member.line - 1]


def _is_before_mounting(scope: ScriptScope, node: ir.Node) -> bool:
    is_early = scope.function.name in ("created", "beforeCreate", "beforeMount", "<module>")
    waits = (
        each for each in scope.nodes(ir.Operation) if each.operator == "await" and each.start < node.start
    )
    return is_early and not scope.lambda_around(node) and not any(waits)


def _just_shown(view: View, scope: ScriptScope, member: ir.Member, tag: Tag) -> str:
    """The flag of a dialog or a `v-if` around the tag, which the function has set with no wait since."""
    flags = [path_of(each.test) for each in tag.guards if type(each) is ir.If and not each.otherwise]
    for around in (each for each in tag.ancestors() if re.search("Dialog|Drawer", each.name)):
        flags += [path_of(each.value) for each in around.models().values()]
    if any(
        type(each) is ir.Try and each.catches and not each.catches[0].body
        for each, _ in scope.ancestors(member)
    ):
        return ""
    inner = scope.lambda_around(member)
    waits = [each.start for each in scope.nodes(ir.Operation) if each.operator == "await"]
    for flag in filter(None, flags):
        for home, write in view.writes.get(flag, ()):
            is_before = home is scope and scope.lambda_around(write) is inner and 0 < write.end < member.start
            if is_before and getattr(write.value, "value", None) is True and member.access != "?":
                is_tested = any(
                    spelling(member.owner) in map(spelling, walk(each.test))
                    for each in tests_before(scope, member)
                )
                is_hidden = getattr(first_value(view, flag), "value", None) is False
                if is_hidden and not is_tested and not any(write.end < each < member.start for each in waits):
                    return flag
    return ""


def _is_unset(view: View, scope: ScriptScope, name: str) -> bool:
    """The code that reads the ref may run, and no render function sets it."""
    code = view.text[view.text.find("<script") : view.text.rfind("</script")]
    return may_run(view, scope) and not re.search(rf"""ref\s*[=:]\s*\W{re.escape(name)}\W""", code)


def _resets_by_ref(view: View, call: ir.Call) -> bool:
    """A helper for all components, that resets the form with this `ref`."""
    is_global = (dotted_name(call.callee) or "").startswith(("this.", "proxy."))
    is_global = is_global and "resetForm" not in view.component.names
    texts = map(
        view.program.index.text, view.project.scripts("resetForm", "resetFields") if is_global else ()
    )
    return any("$refs[" in text for text in texts) and not _is_reset_by_hand(view, call)


def _is_reset_by_hand(view: View, call: ir.Call) -> bool:
    """The page has no form that the call could have been meant for."""
    forms = {name for name, tags in view.component.refs.items() if tags[0].name.endswith("Form")}
    named = {
        name
        for _, each in view.component.calls("resetForm")
        for a in each.arguments
        for name in strings_of(a)
    }
    return not forms - named


def _ref_name(value: ir.Expression) -> tuple[str, bool]:
    """The name in `$refs.name`, `$refs['name']`, or, as a variable, in `name.value` and `unref(name)`."""
    match value:
        case ir.Member(owner=holder) if _is_own_refs(holder):
            return value.name, False
        case ir.Subscript(owner=holder, key=ir.Constant(value=str(name))) if _is_own_refs(holder):
            return name, False
        case ir.Member(owner=ir.Name(name=name), name="value"):
            return name, True
        case ir.Call(callee=ir.Name(name="unref"), arguments=(ir.Name(name=name),)):
            return name, True
    return "", False


def _is_own_refs(value: ir.Expression) -> bool:
    return getattr(value, "name", "") == "$refs" and _OWN_REFS.fullmatch(spelling(value)) is not None


def _empty_refs(view: View) -> set[str]:
    """The variables of `<script setup>` that start empty, and that nothing but a template could fill."""
    found = set()
    for each in view.component.file.facts.variables if view.component.is_setup else ():
        match each.value:
            case ir.Call(callee=ir.Name(name="ref"), arguments=() | (ir.Constant(value=None),)):
                if each.name not in view.writes and each.name not in view.component.refs:
                    found.add(each.name)
    for scope, name in view.component.nodes(ir.Name) if found else ():
        if name.name in found:
            parent = scope.parents.get(name)
            is_read = isinstance(parent, ir.Member | ir.Call) and _ref_name(parent)[0]
            if not (is_read or getattr(parent, "operator", "") == "!") or not is_top_level(scope, name):
                found.discard(name.name)
    return found


def _lacks(view: View, child: Component, name: str) -> bool:
    if name in child.exposed or child.exposed.is_open or name[:1] in "$_":
        return False
    return child.is_setup or not view.project.provides(name, view.path)
