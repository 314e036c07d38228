"""Template syntax that means something else than it seems to, in this version of Vue."""

import re
from collections.abc import Iterator

from redline.checks.vue.view import View
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import dotted_name
from redline.syntax.markup import Element, Interpolation, parse_markup
from redline.syntax.vue import split_vue

_CUE_OF_3 = re.compile(r"""\sslot(?:-scope)?=|\.sync\b|\sv-(?:if|for)=(?:"[^"]*"|[^"<>])*\sv-(?:if|for)=""")
_CUE_OF_ALL = re.compile(
    r"""=\s*"[^"<>]*\{\{|<template(?:\s+v-show=|>\s*<[^>]+>.*<template>)|\s(?:v-bind)?:v-"""
)
_REMOVED_IN_3 = (
    "$set",
    "$delete",
    "$on",
    "$off",
    "$once",
    "$listeners",
    "$children",
    "$scopedSlots",
    "$destroy",
)


def template_syntax(view: View) -> Iterator[Hit]:
    is_3 = view.version == 3 and "@vue/compat" not in view.project.manifest
    if view.component.template and ((is_3 and _CUE_OF_3.search(view.text)) or _CUE_OF_ALL.search(view.text)):
        for element in _elements(parse_markup(split_vue(view.text).template)):
            yield from _faults(view, element, is_3)
    for _, member in view.own_members if is_3 else ():
        if member.name in _REMOVED_IN_3 and not view.project.provides(member.name, view.path):
            yield view.hit(member.line, member.name, "removed")
    for tag in view.component.tags:
        for event, handler in tag.events.items():
            match handler.value:
                case ir.Lambda(body=(ir.Jump(value=ir.Name() | ir.Member() as value),)) if value:
                    name = (dotted_name(value) or "").removeprefix("this.")
                    declared = view.component.names.get(name)
                    if declared and (
                        declared.kind == "methods" or name in view.component.file.methods.get(None, ())
                    ):
                        yield view.hit(handler.line, name, "uncalled", event=event)


def _elements(markup: list[Element | Interpolation]) -> Iterator[Element]:
    for each in markup:
        if isinstance(each, Element):
            yield each
            yield from _elements(each.children)


def _faults(view: View, element: Element, is_3: bool) -> Iterator[Hit]:
    given = {each.name: each for each in element.attributes}
    for name, attribute in given.items():
        if is_3 and (name == "slot-scope" or (name == "slot" and element.tag == "template")):
            yield view.hit(attribute.line, name, "removed")
        elif is_3 and name.endswith(".sync"):
            yield view.hit(attribute.line, ".sync", "removed")
        elif name == "v-show" and element.tag == "template":
            yield view.hit(attribute.line, name, "on-template")
        elif re.match(r":v-(?:on|if|show|for|model|html|text|loading)\b", name):
            yield view.hit(attribute.line, name, "bound-directive")
        elif name[0].isalpha() and name[:2] != "v-":
            inside = re.search(r"\{\{\s*([\w$]+)", attribute.code)
            if inside and inside[1] in view.component.names:
                yield view.hit(attribute.line, name, "interpolated")
    if is_3 and "v-if" in given and "v-for" in given:
        variables = re.findall(r"[\w$]+", re.split(r"\s(?:in|of)\s", given["v-for"].code)[0])
        for name in variables:
            is_read = re.search(rf"""(?<![\w$.'"]){re.escape(name)}(?![\w$])""", given["v-if"].code)
            if is_read and name not in view.component.names:
                yield view.hit(given["v-if"].line, name)
