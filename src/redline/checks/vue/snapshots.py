"""Constants of `<script setup>` that copy a reactive value once, and that the template shows."""

import re
from collections.abc import Iterator

from redline.checks.vue.data import first_value
from redline.checks.vue.names import props_holders
from redline.checks.vue.ref_values import maker_of
from redline.checks.vue.view import View, path_of, users
from redline.findings import Hit
from redline.program import ir
from redline.program.script.modules import Binding
from redline.program.script.scope import ScriptScope
from redline.program.walking import walk_here


def snapshots(view: View) -> Iterator[Hit]:
    component, template = view.component, view.component.template
    if not component.is_setup or template is None:
        return
    shown = {
        each.name
        for each in template.nodes(ir.Name)
        if not is_in_handler(template, each) and not template.local(each)
    }
    for each in component.file.facts.variables:
        if (
            each.name not in shown
            or each.name in view.writes
            or not isinstance(each.value, ir.Member | ir.Operation)
        ):
            continue
        nodes = list(walk_here(each.value))
        if any(isinstance(node, ir.Call) or getattr(node, "operator", "") == "await" for node in nodes):
            continue
        for read in (node for node in nodes if type(node) is ir.Member and type(node.owner) is ir.Name):
            if (is_sure := _changes(view, read)) is not None:
                yield view.hit(each.line, each.name, "snapshot", is_minor=view.is_scan and not is_sure)
                break


def is_in_handler(template: ScriptScope, node: ir.Node) -> bool:
    around = (each for each, _ in template.ancestors(node) if type(each) is ir.Lambda)
    return any(each.end or [given.name for given in each.parameters] == ["$event"] for each in around)


def _changes(view: View, read: ir.Member) -> bool | None:
    """Whether something in sight changes the value while the component lives. None if nothing can."""
    component, holder = view.component, getattr(read.owner, "name", "")
    source = getattr(component.names.get(holder), "value", None)
    if type(source) is ir.Name:
        # What `const { a } = state` takes apart.
        holder, source = source.name, getattr(component.names.get(source.name), "value", None)
    maker = maker_of(source)
    if holder in props_holders(component):
        return None if holder[0] == "<" or read.name not in component.props else _is_bound(view, read.name)
    if maker == "reactive" or (maker == "ref" and read.name == "value"):
        path = holder if maker == "ref" else f"{holder}.{read.name}"
        is_scalar = type(first_value(view, path)) is ir.Constant
        return True if is_scalar and path in view.writes else None
    store = component.modules.lookup(maker, view.path) if maker.startswith("use") else None
    text = view.program.index.text(store.path) if isinstance(store, Binding) else ""
    name = re.escape(read.name)
    if "defineStore" not in text or not re.search(
        rf"(?:\.{name}|\b{name}\.value) *(?:[-+]?= |\+\+|--)", text
    ):
        return None
    is_used = any(path_of(call.callee).startswith(f"{holder}.") for _, call in component.nodes(ir.Call))
    return is_used or f"{holder}.{read.name}" in view.writes


def _is_bound(view: View, prop: str) -> bool:
    """A parent passes state that it changes, and does not make the component anew for that."""
    for path in users(view.program, view.path) if view.is_scan else ():
        parent = View(view.program, path)
        for tag, child in parent.children:
            is_kept = child is view.component and not tag.guards and "key" not in tag.attributes
            if is_kept and prop in tag.attributes and path_of(tag.attributes[prop].value) in parent.writes:
                return True
    return False
