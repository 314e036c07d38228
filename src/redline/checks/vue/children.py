"""What a parent gives to a child or expects of it, against what the child declares."""

import re
from collections.abc import Iterator

from redline.checks.vue.knowledge import known, libraries, meant, words
from redline.checks.vue.names import is_top_level, props_holders
from redline.checks.vue.view import View
from redline.findings import Hit, Severity
from redline.program import ir
from redline.program.script.vue_component import Component, is_required, prop_types
from redline.program.script.vue_options import entries
from redline.program.script.vue_project import tag_name
from redline.program.script.vue_tags import Entry, Tag
from redline.program.script.vue_template import camel_case
from redline.program.walking import dotted_name, strings_of

_LITERAL_TYPES = {str: "String", int: "Number", float: "Number", bool: "Boolean"}


def props(view: View) -> Iterator[Hit]:
    for tag, child in view.children:
        declared, label = child.props, tag_name(child.path)
        given = _given(view, tag, child)
        old = view.before(child)
        absent = [name for name in declared if name not in given]
        unknown = [] if declared.is_open else [name for name in given if name not in declared]
        for name in unknown:
            line = given[name].line
            is_native = name in words(known().native_attributes) or re.match("v-|data[A-Z]|aria[A-Z]", name)
            is_model = name in ("modelValue", "value") and "modelValue" in tag.models()
            if old and name in old.props:
                yield view.hit(line, name, "removed", child=label, other=child)
            elif not is_native and (similar := meant(name, absent)):
                absent.remove(similar)
                yield view.hit(line, name, "misspelt", child=label, meant=similar, other=child)
            elif _passes_on(view, child):
                continue
            elif is_model or name in tag.models():
                value = dotted_name(given[name].value)
                has_it = (
                    child.mentions("inject") or sum(dotted_name(e.value) == value for e in given.values()) > 1
                )
                yield view.hit(
                    line, name, "model", child=label, other=child, severity="info" if has_it else None
                )
            elif not is_native:
                # With a prop left over on each side, one was probably renamed.
                is_renamed = any(
                    name.lower() in each.lower() or each.lower() in name.lower() for each in absent
                )
                yield view.hit(line, name, child=label, other=child, severity=None if is_renamed else "info")
        for name in absent if not tag.is_open else ():
            if is_required(declared[name]):
                is_new = old is not None and not (name in old.props and is_required(old.props[name]))
                severity: Severity | None = None if is_new or _relies_on(child, name) else "info"
                yield view.hit(
                    tag.line, name, "missing", child=label, other=child, at=declared[name], severity=severity
                )
        for name, entry in given.items():
            if name in declared and (actual := _wrong_type(entry.value, prop_types(declared[name]))):
                expected = tuple(sorted(prop_types(declared[name])))
                # A number in quotes mostly works.
                is_mild = {actual, *expected} <= {"String", "Number"}
                yield view.hit(
                    entry.line,
                    name,
                    "type",
                    child=label,
                    actual=actual,
                    expected=expected,
                    other=child,
                    severity="info" if is_mild or getattr(entry.value, "value", "") == "true" else None,
                )


def _model_names(view: View, child: Component) -> tuple[str, str]:
    """The prop and the event behind a plain `v-model`."""
    if view.version == 3 or (not view.version and "value" not in child.props):
        return "modelValue", "update:modelValue"
    given = [entries(part.options["model"].value) for part in child.parts if "model" in part.options]
    names = {key: "".join(strings_of(entry.value)) for each in given for key, entry in each.items()}
    return camel_case(names.get("prop", "value")), camel_case(names.get("event", "input"))


def _given(view: View, tag: Tag, child: Component) -> dict[str, Entry]:
    prop = _model_names(view, child)[0] if "modelValue" in tag.models() else "modelValue"
    return {prop if name == "modelValue" else name: entry for name, entry in tag.attributes.items()}


def _passes_on(view: View, child: Component) -> bool:
    """What it does not declare may reach another component."""
    if child.template is None or child.mentions("attrs", "Attrs", "$listeners", "$vnode", "Model("):
        return True
    return view.version != 2 and any(_is_root(child, tag) for tag in child.tags if tag.name[0] != "<")


def _is_root(component: Component, tag: Tag) -> bool:
    """Plain elements leave no trace in the tags, so the text tells whether one stands around it."""
    first = re.search(r"<template\b[^>]*>\s*(?:<!--.*?-->\s*)*<([\w-]+)", component.text, re.DOTALL)
    return tag.parent is None and (first is None or not first[1].isalnum() or first[1] not in _PLAIN_ROOTS)


_PLAIN_ROOTS = frozenset({"div", "span", "section", "p", "ul", "li", "a", "i", "main", "header", "footer"})


def _relies_on(child: Component, prop: str) -> bool:
    """It reads a member of the prop, and nowhere tests for it."""
    name = re.escape(prop)
    is_tested = re.search(
        rf"""(?:!|if\s*\(|if=")(?:\w+\.)?{name}\b(?!\.)|\b{name}\s*(?:\?|&&|\|\|)""", child.text
    )
    return not is_tested and re.search(rf"(?:props\.|this\.|[\s\"{{(]){name}\.\w", child.text) is not None


def _wrong_type(value: ir.Expression, accepted: set[str]) -> str | None:
    if type(value) is ir.Constant:
        is_flag = value.value == "" and "Boolean" in accepted
        actual = None if is_flag else _LITERAL_TYPES.get(type(value.value))
    else:
        actual = "Array" if type(value) is ir.Items else "Object" if type(value) is ir.Record else None
    is_fine = actual in accepted or (actual == "Array" and "Object" in accepted)
    return actual if accepted and not is_fine else None


def events(view: View) -> Iterator[Hit]:
    for tag, child in view.children:
        if not tag.events or child.emitted.is_open:
            continue
        label, old = tag_name(child.path), view.before(child)
        emitted = {camel_case(name): name for name in child.emitted}
        model_event = _model_names(view, child)[1]
        heard = {model_event if name == "update:modelValue" else name: e for name, e in tag.events.items()}
        unheard = [name for name in emitted if name not in heard]
        for name, entry in heard.items():
            if name.endswith(".native") or name.startswith(("hook:", "vue:", "vnode")):
                continue
            if name in emitted:
                written = emitted[name]
                is_exact = re.search(rf"(?:@|v-on:){re.escape(written)}(?![\w-])", view.text)
                if view.version == 2 and not is_exact and ":" not in name and name != model_event:
                    yield view.hit(entry.line, written, "case", child=label, other=child)
                continue
            if f"on{name[:1].upper()}{name[1:]}" in child.props:
                continue
            former = [each for each in old.emitted if camel_case(each) == name] if old else []
            similar = meant(name, unheard)
            is_native = name in words(known().native_events)
            is_model = name == model_event or name.startswith("update:")
            if former:
                yield view.hit(entry.line, former[0], "removed", child=label, other=child)
            elif similar:
                place = child.emitted[emitted[similar]]
                yield view.hit(
                    entry.line, name, "misspelt", child=label, meant=similar, other=child, at=place
                )
            elif name == model_event and _model_names(view, child)[0] not in child.props:
                continue
            elif (is_native and view.version != 2) or _passes_on(view, child):
                if view.version == 2 or name not in map(camel_case, child.declared_events):
                    continue
                yield view.hit(entry.line, name, child=label, other=child, severity="info")
            elif is_native and not is_model and not unheard:
                yield view.hit(entry.line, name, "native", child=label, other=child)
            elif others := [each for each in unheard if is_model == (each == "input" or ":" in each)]:
                place = child.emitted[emitted[others[0]]]
                yield view.hit(
                    entry.line, name, "others", child=label, others=tuple(others), other=child, at=place
                )
            elif not is_model:
                yield view.hit(entry.line, name, child=label, other=child, severity="info")
    yield from _undeclared_events(view)


def _undeclared_events(view: View) -> Iterator[Hit]:
    component = view.component
    declared = {camel_case(name) for name in component.declared_events}
    if not declared or component.declared_events.is_open:
        return
    unused = declared - set(map(camel_case, component.emitted))
    for name, each in component.emitted.items():
        if camel_case(name) not in declared and each.path == view.path:
            if similar := meant(camel_case(name), unused):
                yield view.hit(each.line, name, "emits-misspelt", meant=similar)
            else:
                yield view.hit(each.line, name, "undeclared", severity="info")


def slots(view: View) -> Iterator[Hit]:
    children = dict(view.children)
    for tag in view.component.tags:
        child = children.get(tag)
        filled = {name: entry.line for name, entry in tag.slots.items() if name != "default"}
        if view.version == 2:
            filled |= {name: each.line for each in tag.children if (name := each.text("slot"))}
        for name, line in filled.items():
            label = tag_name(child.path) if child else tag.name
            if child and not child.slots.is_open and name not in child.slots and name != "default":
                # A slot on an element belongs to a component between the two, if the IR left that out.
                if name in tag.slots or meant(name, child.slots):
                    yield view.hit(line, name, child=label, other=child)
            elif not child or child.slots.is_open:
                listed = [each[1:] for each in words(libraries().get(tag.name, "")) if each[0] == "#"]
                if name not in listed and (similar := meant(name, ["default", *listed])):
                    yield view.hit(line, name, "misspelt", child=label, meant=similar)


def library_attributes(view: View) -> Iterator[Hit]:
    native = words(known().native_attributes)
    for tag in view.component.tags:
        listed = words(libraries().get(tag.name, ""))
        given = {**tag.attributes, **{f"@{name}": entry for name, entry in tag.events.items()}}
        for name in given.keys() - listed - native:
            bare = name.removesuffix(".native")
            if name[0] == "@" and bare[1:] not in words(known().native_events):
                candidates = (
                    listed | {"@click", "@change", "@input", "@submit"}
                    if listed or tag.name[0] == "<"
                    else ()
                )
            else:
                candidates = listed if name[0] != "@" else ()
            similar = _slip(bare, frozenset(candidates)) if candidates else None
            if (
                similar
                and similar not in given
                and name.lower() not in native
                and not view.components.child(view.component, tag)
            ):
                yield view.hit(given[name].line, name, tag=tag.name.strip("<>"), meant=similar)


def _slip(name: str, candidates: frozenset[str]) -> str | None:
    same_kind = (each for each in candidates if each[0] != "#" and (each[0] == "@") == (name[0] == "@"))
    return None if name in candidates else meant(name, same_kind)


def mutated_props(view: View) -> Iterator[Hit]:
    """Only the prop itself: changing a member of an object that the parent gave is common, and works."""
    component = view.component
    if not component.props:
        return
    holders = props_holders(component)
    own = {member for _, member in view.own_members}
    for scope, assignment in component.nodes(ir.Assign):
        target = assignment.target
        if not isinstance(target, ir.Name | ir.Member) or target.name not in component.props:
            continue
        if component.names[target.name].kind not in ("props", "binding"):
            continue
        if type(target) is ir.Name:
            is_prop = scope is component.template and component.names[target.name].kind == "props"
            is_prop = is_prop and scope.local(target) is None
        elif type(target) is ir.Member and type(owner := target.owner) is ir.Name and owner.name in holders:
            is_prop = is_top_level(scope, owner)
        else:
            is_prop = target in own
        if is_prop:
            # In Vue 2 the write takes effect, until the parent next renders.
            yield view.hit(assignment.line, target.name, "vue2" if view.version == 2 else "")
