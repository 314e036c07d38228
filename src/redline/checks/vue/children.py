"""What a parent gives to a child or expects of it, against what the child declares."""

import re
from collections.abc import Iterator
from functools import cache, partial

from redline.analysis.naming import words_of
from redline.checks.vue.knowledge import known, libraries, library_words, meant, words
from redline.checks.vue.names import props_holders
from redline.checks.vue.view import View, is_top_level, users
from redline.findings import Hit
from redline.program import ir
from redline.program.paths import is_inside
from redline.program.script.vue_component import Component, is_required, prop_types
from redline.program.script.vue_options import entries
from redline.program.script.vue_project import NATIVE_TAG, tag_name
from redline.program.script.vue_tags import Entry, Tag
from redline.program.script.vue_template import camel_case
from redline.program.walking import dotted_name, strings_of

_LITERAL_TYPES = {str: "String", int: "Number", float: "Number", bool: "Boolean"}
_DIRECTIVES = ("v-model", "v-show", "v-else-if", "v-html", "v-text", "v-loading", "v-bind")
_CLOSING = re.compile("(?i)clos|cancel|hid|dismiss")
_ROOT = re.compile(r"<template>\s*(?:<!--.*?-->\s*)*+(<[\w-]+)", re.DOTALL)


def _defaults(view: View) -> Iterator[Hit]:
    """Those that Vue itself complains of."""
    for name, prop in view.component.props.items():
        default, expected = entries(prop.value).get("default"), prop_types(prop)
        if default is None or prop.path != view.path:
            continue
        if actual := _wrong_type(default.value, expected):
            yield view.hit(default.line, name, "default", actual=actual, expected=tuple(sorted(expected)))
        elif view.version == 2 and isinstance(default.value, ir.Items | ir.Record):
            yield view.hit(default.line, name, "shared-default")


def props(view: View) -> Iterator[Hit]:
    yield from _defaults(view)
    for tag, child in view.children:
        declared, given, old = child.props, _given(view, tag, child), view.before(child)
        hit = partial(view.hit, child=tag_name(child.path), other=child)
        absent = [name for name in declared if name not in given]
        for name, entry in given.items():
            is_native = name in words(known().native_attributes) or re.match("v-|data[A-Z]|aria[A-Z]", name)
            is_model = name in tag.models() or (
                name == _model_names(view, child)[0] and "modelValue" in tag.models()
            )
            if name in declared:
                expected = prop_types(declared[name])
                if name not in ("class", "style") and (actual := _wrong_type(entry.value, expected)):
                    yield hit(
                        entry.line,
                        name,
                        "type",
                        actual=actual,
                        expected=tuple(sorted(expected)),
                    )
            elif declared.is_open:
                continue
            elif old and name in old.props:
                # The same rename is why another prop is missing.
                absent = [each for each in absent if each in old.props]
                yield hit(entry.line, name, "removed")
            elif not is_native and (similar := meant(name, absent)):
                absent.remove(similar)
                yield hit(entry.line, name, "misspelt", meant=similar)
            elif (is_native and not is_model) or _passes_on(view, child, name):
                continue
            elif is_model:
                twins = [
                    each for each in given.values() if dotted_name(each.value) == dotted_name(entry.value)
                ]
                yield hit(
                    entry.line,
                    name,
                    "model",
                    is_minor=child.mentions("inject", f"update:{name}") or len(twins) > 1,
                )
            else:
                # With a prop left over on each side, one was probably meant for the other.
                is_twin = any(name.lower() in each.lower() or each.lower() in name.lower() for each in absent)
                is_bound = type(entry.value) is not ir.Constant
                yield hit(
                    entry.line, name, is_minor=not (is_bound and (is_twin or (absent and not view.is_scan)))
                )
        for name in absent if not tag.is_open else ():
            if is_required(declared[name]):
                is_minor = view.is_scan and not _relies_on(child, name)
                yield hit(tag.line, name, "missing", at=declared[name], is_minor=is_minor)
            elif prop_types(declared[name]) and _has_no_default(child, name) and _relies_on(child, name):
                yield hit(tag.line, name, "needed", at=declared[name])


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


def _passes_on(view: View, child: Component, name: str, seen: tuple[Component, ...] = ()) -> bool:
    """Whether an attribute or an `@event` that the child does not declare may reach something that does."""
    if child.template is None or child in seen or child.mentions("$vnode", "Model(", "getCurrentInstance"):
        return True
    receivers = []
    # In Vue 2, `$attrs` holds no listeners.
    if child.mentions("$listeners", *(() if view.version == 2 and name[0] == "@" else ("attrs", "Attrs"))):
        receivers = [tag for tag in child.tags if tag.is_open]
        if not receivers or name.lstrip("@").lower() in child.text.lower():
            return True
    # Plain elements leave no trace in the tags, so the text tells whether the root is one.
    root = _ROOT.search(child.text)
    if view.version != 2 and not (root and NATIVE_TAG.fullmatch(f"{root[1]}>")):
        receivers += [tag for tag in child.tags if tag.parent is None]
    for tag in receivers:
        if inner := view.components.child(child, tag):
            table = inner.emitted if name[0] == "@" else inner.props
            is_taken = table.is_open or name.lstrip("@") in map(camel_case, table)
            if is_taken or _passes_on(view, inner, name, (*seen, child)):
                return True
        elif NATIVE_TAG.fullmatch(tag.name):
            if name.lstrip("@") in words(known().native_events):
                return True
        elif tag.name not in libraries() or name.startswith("@update:") or name in library_words():
            return True
    return False


def _has_no_default(child: Component, prop: str) -> bool:
    is_set = "default" in entries(child.props[prop].value) or child.mentions(
        "withDefaults", "} = defineProps"
    )
    return not is_set and "Boolean" not in prop_types(child.props[prop])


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
        if tag.events and not child.emitted.is_open:
            yield from _listeners(view, tag, child)
    unheard = list(_unheard_events(view))
    yield from unheard
    lines = {each.line for each in unheard}
    yield from (each for each in _undeclared_events(view) if each.line not in lines)


def _listeners(view: View, tag: Tag, child: Component) -> Iterator[Hit]:
    hit, old = partial(view.hit, child=tag_name(child.path), other=child), view.before(child)
    emitted = {camel_case(name): name for name in child.emitted}
    model_prop, model_event = _model_names(view, child)
    heard = {model_event if name == "update:modelValue" else name: e for name, e in tag.events.items()}
    unheard = [name for name in emitted if name not in heard]
    for name, entry in heard.items():
        if name.endswith(".native") or name.startswith(("hook:", "vue:", "vnode")):
            continue
        is_model = name == model_event or name.startswith("update:")
        is_native = name in words(known().native_events)
        if written := emitted.get(name):
            if (
                view.version == 2
                and not is_model
                and not re.search(rf"[@:]{re.escape(written)}(?![\w-])", view.text)
            ):
                yield hit(entry.line, written, "case")
        elif former := [each for each in (old.emitted if old else ()) if camel_case(each) == name]:
            yield hit(entry.line, former[0], "removed")
        elif f"on{name[:1].upper()}{name[1:]}" in child.props or _is_emitted_for(view, child):
            continue
        elif similar := meant(name, unheard):
            yield hit(entry.line, name, "misspelt", meant=similar, at=child.emitted[emitted[similar]])
        elif (
            (
                is_model
                and (model_prop if name == model_event else name.removeprefix("update:")) not in child.props
            )
            or (is_native and view.version != 2)
            or _passes_on(view, child, f"@{name}")
        ):
            continue
        elif is_native and not is_model and not unheard:
            yield hit(entry.line, name, "native")
        elif others := [each for each in unheard if is_model == (each == "input" or ":" in each)]:
            is_left_over = all(_is_left_over(name, each) for each in others)
            at = child.emitted[emitted[others[0]]]
            yield hit(
                entry.line,
                name,
                "others",
                others=tuple(others),
                at=at,
                is_minor=view.is_scan and is_left_over,
            )
        elif not is_model:
            yield hit(entry.line, name, is_minor=view.is_scan)


def _is_left_over(heard: str, emitted: str) -> bool:
    """That a dialog closes is not what a listener for `ok` waits for."""
    return bool(_CLOSING.search(emitted)) and not _CLOSING.search(heard)


def _is_emitted_for(view: View, child: Component) -> bool:
    """A component inside it emits in its name."""
    folder = child.path.rpartition("/")[0]
    paths = (path for path in view.project.scripts("$parent", languages=("vue",)) if is_inside(path, folder))
    return any("$parent.$emit" in view.program.index.text(path) for path in paths)


def _undeclared_events(view: View) -> Iterator[Hit]:
    component = view.component
    declared = {camel_case(name) for name in component.declared_events}
    if not declared or component.declared_events.is_open:
        return
    unused = declared - set(map(camel_case, component.emitted))
    for name, each in component.emitted.items():
        if camel_case(name) not in declared and each.path == view.path:
            is_other = len(unused) == 1 and not view.is_scan and not component.emitted.is_open
            if similar := meant(camel_case(name), unused) or (min(unused) if is_other else None):
                yield view.hit(each.line, name, "emits-misspelt", meant=similar)
            else:
                is_heard = view.is_scan or view.project.scripts(name, languages=("vue",)) != [view.path]
                yield view.hit(each.line, name, "undeclared", is_minor=is_heard)


def _unheard_events(view: View) -> Iterator[Hit]:
    """An event that no parent listens for, while they wait for a like one. A review reports the parents."""
    component = view.component
    own = {camel_case(name): each for name, each in component.emitted.items() if each.kind == "emit"}
    declared = set(map(camel_case, component.declared_events))
    if not view.is_scan or component.emitted.is_open or not own or declared == own.keys():
        return
    heard: set[str] = set()
    for path in users(view.program, view.path):
        parent = view.components.of(path)
        for tag in (each for each in parent.tags if view.components.child(parent, each) is component):
            model = _model_names(view, component)[1]
            heard.update(model if name == "update:modelValue" else name for name in tag.events)
    idle = {name for name in heard - own.keys() - words(known().native_events) if "." not in name}
    unheard = own.keys() - heard - declared
    for name in unheard:
        is_only = len(unheard) == len(idle) == 1
        near = [
            each for each in idle if is_only or each in declared or words_of(each)[:2] == words_of(name)[:2]
        ]
        right = meant(name, idle) or min(near, default=None)
        if right and own[name].path == view.path:
            is_minor = _is_left_over(right, name) and not meant(name, idle)
            yield view.hit(own[name].line, name, "unheard", meant=right, is_minor=is_minor)


def slots(view: View) -> Iterator[Hit]:
    children = dict(view.children)
    for tag in view.component.tags:
        filled = {name: entry.line for name, entry in tag.slots.items()}
        if view.version == 2:
            filled |= {name: each.line for each in tag.children if (name := each.text("slot"))}
        filled.pop("default", None)
        for name, line in filled.items():
            if (child := children.get(tag)) and not child.slots.is_open:
                if name not in child.slots:
                    yield view.hit(line, name, child=tag_name(child.path), other=child)
                continue
            listed = [each[1:] for each in words(libraries().get(tag.name, "")) if each[0] == "#"]
            if name not in listed and (similar := meant(name, ["default", *listed])):
                yield view.hit(line, name, "misspelt", child=tag.name, meant=similar)


def library_attributes(view: View) -> Iterator[Hit]:
    for tag in view.component.tags:
        given = tag.attributes | {f"@{name}": entry for name, entry in tag.events.items()}
        for name in (each for each in tag.attributes if each[:2] == "v-" and each not in _DIRECTIVES):
            if (similar := meant(name, _DIRECTIVES)) and not view.project.scripts(name[2:], "directive"):
                yield view.hit(tag.attributes[name].line, name, tag=tag.name.strip("<>"), meant=similar)
        for name, entry in given.items() if tag.name in libraries() or tag.name[0] == "<" else ():
            similar = _meant_attribute(tag.name, name)
            if similar and similar not in given and not view.components.child(view.component, tag):
                yield view.hit(entry.line, name, tag=tag.name.strip("<>"), meant=similar)


@cache
def _meant_attribute(tag: str, name: str) -> str | None:
    listed, name = words(libraries().get(tag, "")), name.removesuffix(".native")
    if name[:1] == "@":
        usual = [f"@{each}" for each in words(known().native_events)]
        candidates = [*usual, *(each for each in listed if each[0] == "@")]
    else:
        usual = list(words(known().native_attributes))
        candidates = [each for each in listed if each[0] not in "@#"]
    return None if name in listed or name.lower() in usual else meant(name, candidates)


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
