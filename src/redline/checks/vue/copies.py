"""Parts of a template that were copied and not adapted."""

import re
from collections import Counter
from collections.abc import Iterator

from redline.checks.vue.knowledge import known, words
from redline.checks.vue.names import has_else
from redline.checks.vue.view import View, path_of
from redline.findings import Hit
from redline.program import ir
from redline.program.script.vue_tags import Tag
from redline.program.walking import strings_of, walk
from redline.regexes import lazy_regex

_USUAL_ACTIONS = "query list add create edit update remove delete export import"
_PERMISSION = lazy_regex("(?i)v-(has)?-?(perm|auth)")


def copied(view: View) -> Iterator[Hit]:
    yield from _siblings(view)
    yield from _permissions(view)
    yield from _other_field(view)


def _other_field(view: View) -> Iterator[Hit]:
    """`v-if="row.startTime"` on an element that shows nothing but `row.endTime`."""
    template = view.component.template
    for branch in template.nodes(ir.If) if template else ():
        owner, _, tested = path_of(branch.test).rpartition(".")
        ending = re.search("[A-Z][a-z]+$", tested)
        if owner and ending and not re.match("(is|has|show|can|enable|need|use|allow)[A-Z]", tested):
            members = (each for each in walk(branch.then) if type(each) is ir.Member)
            shown = {each.name for each in members if path_of(each.owner) == owner}
            if len(shown) == 1 and tested not in shown and (name := shown.pop()).endswith(ending[0]):
                yield view.hit(branch.line, name, "tested", tested=tested)


def _siblings(view: View) -> Iterator[Hit]:
    first: dict[tuple[object, ...], Tag] = {}
    for tag in view.component.tags:
        if tag.name not in words(known().labelled) or tag.parent is None or has_else(tag):
            continue
        place, label = (tag.parent, tag.name, tag.guards), _label(view, tag)
        field = tag.text("prop") if not tag.slots and "formatter" not in tag.attributes else None
        if label and first.setdefault((*place, "label", label), tag) is not tag:
            yield view.hit(tag.line, label, "label")
        elif field and label and (other := first.setdefault((*place, "prop", field), tag)) is not tag:
            yield view.hit(tag.line, field, "field", label=label, first=_label(view, other))


def _label(view: View, tag: Tag) -> str:
    """The facts keep no plain text, so a choice's is read from its line, where no secret can stand."""
    if "Radio" not in tag.name:
        return tag.text("label") or ""
    found = re.findall(r">([^\W\d_]{1,12})</el-radio", view.text.split("\n")[tag.line - 1])
    return found[0] if len(found) == 1 else ""


def _permissions(view: View) -> Iterator[Hit]:
    """A page's button that asks for the permission of a page which it has nothing to do with."""
    asked = [
        (entry.line, *name.rpartition(":")[::2])
        for tag in view.component.tags
        for attribute, entry in tag.attributes.items()
        if _PERMISSION.match(attribute) and isinstance(entry.value, ir.Items | ir.Constant)
        for name in strings_of(entry.value)
    ]
    counts = Counter(resource for _, resource, _ in asked)
    if len(counts) < 2:
        return
    named = re.sub(r"[\w-]+:[\w-]+:[\w-]+|[-_]", "", f"{view.path} {view.text}").lower()
    folder = re.sub("[-_/]", "", view.path).lower()
    own = [each for each, _ in counts.most_common() if each and _noun(each) in folder][:1]
    for line, resource, action in asked if own else ():
        is_foreign = resource not in own and _noun(resource) not in named.replace(_noun(own[0]), "")
        if (
            is_foreign
            and action in words(_USUAL_ACTIONS)
            and (own[0], action) not in [each[1:] for each in asked]
        ):
            # A page may lead to the parts of what it lists, as from `order` to `order-item`.
            is_part = resource.startswith(own[0])
            yield view.hit(line, f"{resource}:{action}", "permission", is_minor=is_part, own=own[0])


def _noun(resource: str) -> str:
    return re.sub("[-_]", "", resource.rpartition(":")[2]).lower()
