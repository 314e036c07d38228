"""Template syntax that means something else than it seems to, in this version of Vue."""

import re
from collections.abc import Iterator
from itertools import takewhile

from redline.checks.vue.data import first_record
from redline.checks.vue.knowledge import known, libraries, words
from redline.checks.vue.view import View
from redline.findings import Hit
from redline.program import ir
from redline.program.script.scope import ScriptScope
from redline.program.script.vue_options import entries
from redline.program.script.vue_tags import Tag
from redline.program.walking import calls_in, dotted_name, names_in
from redline.regexes import lazy_regex
from redline.syntax.markup import Element, Interpolation, parse_markup
from redline.syntax.vue import split_vue

_CUE_OF_3 = lazy_regex(r"""\sslot(?:-scope)?=|\.sync\b|\sv-(?:if|for)=(?:"[^"]*"|[^"<>])*\sv-(?:if|for)=""")
_CUE_OF_ALL = lazy_regex(
    r"""="[^"<>{]*+\{\{|<template v-show=| :v-"""
    r"""|v-slot="(?:append|prepend|footer|header)"|<router-link[^>]* to="http"""
)
_COMMENT = lazy_regex(r"(?s)<!--.*?-->")
_OPENING = lazy_regex(r"<[A-Za-z]")
_NO_END_TAG = (
    "area base br col embed hr img input link meta param source track wbr p li dd dt td th tr option"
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
    if view.component.template:
        is_suspect = (is_3 and _CUE_OF_3.search(view.text)) or _CUE_OF_ALL.search(view.text)
        if is_suspect or not view.is_scan or _is_unbalanced(view.text):
            markup = split_vue(view.text).template
            for element in _elements(parse_markup(markup)):
                end = element.extent.end
                is_open = end == element.extent.inner_start and markup[end - 2 : end] != "/>"
                if is_open and element.tag.lower() not in words(_NO_END_TAG):
                    yield view.hit(element.line, element.tag, "unclosed")
                yield from _faults(view, element, is_3)
        yield from _slips(view, view.component.template)
    for _, member in view.own_members if is_3 else ():
        if member.name in _REMOVED_IN_3 and not view.project.provides(member.name, view.path):
            yield view.hit(member.line, member.name, "removed")
    for tag in view.component.tags:
        yield from _unbound(view, tag)
        if is_3 and tag.name in ("ElDialog", "ElDrawer") and "visible" in tag.models():
            is_synced = "visible.sync" in view.text or "modelValue" in tag.attributes
            yield from () if is_synced else [view.hit(tag.attributes["visible"].line, "visible", "model")]
        for name in ("format", "valueFormat") if tag.name.startswith(("ElDate", "ElTime")) else ():
            wrong = {2: "YYYY|DD|", 3: "yyyy|-dd|"}.get(view.version or 0, "") + "HH:MM|-mm-"
            if found := re.search(wrong, tag.text(name) or ""):
                yield view.hit(tag.attributes[name].line, found[0].strip("-"), "date")
        for event, handler in tag.events.items():
            match handler.value:
                case ir.Lambda(body=(ir.Jump(value=ir.Name() | ir.Member() as value),)) if value:
                    name = (dotted_name(value) or "").removeprefix("this.")
                    declared = view.component.names.get(name)
                    if declared and (
                        declared.kind == "methods" or name in view.component.file.methods.get(None, ())
                    ):
                        yield view.hit(handler.line, name, "uncalled", event=event)


def _is_unbalanced(text: str) -> bool:
    markup = text[text.find("<template") : text.rfind("</template>") + 2]
    markup = _COMMENT.sub("", markup) if "<!--" in markup else markup
    return len(_OPENING.findall(markup)) > markup.count("</") + markup.count("/>")


def _unbound(view: View, tag: Tag) -> Iterator[Hit]:
    """An attribute whose text is code, and that lacks its colon."""
    for name, entry in tag.attributes.items():
        if type(entry.value) is not ir.Constant or entry.value.end or not (text := tag.text(name)):
            continue
        first, dot, _ = text.partition(".")
        if text == "false":
            if name in words(known().flags) and not view.components.child(view.component, tag):
                yield view.hit(entry.line, name, "false")
        elif name in words(known().bound_attributes) and text.isidentifier():
            if text in view.component.names and tag.name in libraries():
                yield view.hit(entry.line, name, "unbound", code=text)
        elif _is_code(view, name, text):
            yield view.hit(entry.line, name, "unbound", code=text)
        elif dot and name not in words(known().path_attributes) and re.fullmatch(r"[a-z]\w*(?:\.\w+)+", text):
            loops = {each.variable.name for each in tag.guards if type(each) is ir.ForEach}
            is_row = text.startswith("scope.row.")
            if (
                is_row
                or first in loops
                or (name in ("value", "src", "model") and first in view.component.names)
            ):
                yield view.hit(entry.line, name, "unbound", code=text)


def _is_code(view: View, attribute: str, text: str) -> bool:
    """A name in camel case that the component declares and has no other use for, or a path into its data."""
    if attribute in words(known().path_attributes):
        return False
    if attribute in words(known().flags):
        return text != attribute and text in view.component.names
    if re.fullmatch(r"[a-z]\w*(?:\.\w+)+", text):
        owner, _, name = text.rpartition(".")
        is_data = (
            attribute in words(known().bound_attributes) and text.partition(".")[0] in view.component.names
        )
        return is_data or name in entries(first_record(view, owner))
    if (
        not re.fullmatch(r"[a-z]+[A-Z]\w*", text)
        or text not in view.component.names
        or text in view.component.refs
    ):
        return False
    template = view.component.template
    is_shown = template and text in names_in(template.function.function.body)
    return not is_shown and f"'{text}'" not in view.text


def _slips(view: View, template: ScriptScope) -> Iterator[Hit]:
    for loop in template.nodes(ir.ForEach):
        second = loop.body[0] if loop.body else None
        counters = list(takewhile(lambda each: type(each) is ir.Declare, loop.body))
        match loop.body[len(counters) :]:
            case (ir.Evaluate(value=ir.Call(arguments=(ir.Record() as given,))), *_) if (
                given.line <= loop.line
            ):
                key = entries(given).get("key")
                own = {loop.variable.name, *names_in(counters)}
                if key and not own & names_in(key.value) and not calls_in(key.value):
                    yield view.hit(key.line, loop.variable.name, "same-key", is_minor=view.is_scan)
        if (
            loop.variable.name in ("index", "idx", "i")
            and type(second) is ir.Declare
            and second.value is None
        ):
            reads = (each for each in template.nodes(ir.Member) if dotted_name(each.owner) == second.name)
            if any(reads):
                yield view.hit(loop.line, second.name, "swapped")
    for shown in (
        each.value
        for each in template.nodes(ir.Evaluate)
        if each.value.end and not template.lambda_around(each)
    ):
        name = (dotted_name(shown) or "").removeprefix("this.")
        declared = view.component.names.get(name)
        if declared and (declared.kind == "methods" or name in view.component.file.methods.get(None, ())):
            yield view.hit(shown.line, name, "shown")
    tests: list[ir.If | ir.Conditional] = [*template.nodes(ir.If), *template.nodes(ir.Conditional)]
    for each in tests:
        if type(each.test) is ir.Assign:
            yield view.hit(each.test.line, dotted_name(each.test.target) or "=", "assigns")


def _elements(markup: list[Element | Interpolation]) -> Iterator[Element]:
    for each in markup:
        if isinstance(each, Element):
            yield each
            yield from _elements(each.children)


def _faults(view: View, element: Element, is_3: bool) -> Iterator[Hit]:
    given = {each.name: each for each in element.attributes}
    if element.tag == "router-link" and "to" in given and given["to"].code.startswith("http"):
        yield view.hit(given["to"].line, "to", "external")
    if "v-slot" in given and given["v-slot"].code in ("append", "prepend", "footer", "header"):
        yield view.hit(given["v-slot"].line, given["v-slot"].code, "slot-value")
    siblings = [
        {each.name for each in child.attributes} if isinstance(child, Element) else set()
        for child in element.children
    ]
    for child, before, own in zip(element.children, [set(), *siblings], siblings, strict=False):
        if own & {"v-else", "v-else-if"} and not before & {"v-if", "v-else-if"}:
            yield view.hit(child.line, "v-else", "orphan")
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
