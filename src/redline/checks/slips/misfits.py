"""A value that does not fit its label, while one at hand does."""

import re
from collections.abc import Iterator
from posixpath import basename

from redline.analysis.naming import Named, Words, contains, named, siblings_of, words_of
from redline.checks.code import Code
from redline.checks.slips.arguments import swapped
from redline.checks.slips.labelled import VARIABLES, Labelled, class_of, passed_values, value_named
from redline.findings import Hit
from redline.program import ir
from redline.program.index import Index
from redline.program.symbols import Property
from redline.program.walking import called_name, receiver_of, spelling
from redline.regexes import lazy_regex

_ROLES = lazy_regex(
    r"parent|head|(?!user|order|member|customer)\w+[eo]r|target|source|from|to|old|new|current|root|child|biz"
    r"|business|reply|next|previous|sub"
)
"""Anything may play these, so `ownerId` does not say what it is the id of."""


def misfits(code: Code, stores: list[Labelled]) -> Iterator[Hit]:
    for each in (*stores, *passed_values(code)):
        if each.label.isupper() or not each.words:
            continue
        if subject := _subject_of(each.value):
            yield from _foreign_constant(code, each, subject)
        value = value_named(code, each.value)
        if value is None or value.name.isupper() or (each.holder and spelling(each.holder) == value.source):
            continue
        label, words = _singular(each.words), _singular(value.words)
        if label == words:
            continue
        if label[-1] == words[-1] == "id" and len(label) > 1:
            meant, message = _right_identifier(code, each, value), "identifier"
        else:
            meant, message = _right_property(code, each, value), ""
        if (
            not meant
            and each.holder
            and code.scope.semantics.has_static_types
            and (meant := _right_label(code, each, value, stores))
        ):
            message = "label"
        if not meant and each.how == "parameter" and (meant := _right_method(code, each, value)):
            message = "method"
        if meant and not (isinstance(each.group, ir.Call | ir.New) and swapped(code, each.group)):
            yield code.hit(
                value.node.line, message, label=each.label, value=spelling(value.node), meant=meant
            )


def is_read(code: Code, value: Named, words: Words) -> bool:
    """Whoever uses the namesake for something else has seen it, and chosen."""
    reads: list[ir.Expression] = [each for each in code.nodes(ir.Member) if not each.name.startswith("set")]
    targets = {each.target for each in code.nodes(ir.Assign)}
    found = map(named, [each for each in (*reads, *code.nodes(ir.Name)) if each not in targets])
    return any(each and each.words == words and each.source == value.source for each in found)


def _right_identifier(code: Code, labelled: Labelled, value: Named) -> str:
    """For the id of one thing where that of another is asked for."""
    label, about = _singular(labelled.words), _about(code, value.owner)
    thing = _singular(value.words)[:-1] or about
    if (
        not thing
        or any(map(label[-2].startswith, thing))
        or _ROLES.fullmatch(label[-2])
        or _ROLES.fullmatch(thing[-1])
    ):
        return ""
    # The method's own name may ask for what it is given.
    if (
        labelled.how == "parameter"
        and contains(words_of(spelling(getattr(labelled.group, "callee", None))), thing[-2:])
        and len(thing) > 1
        and value.words != ("id",)
    ):
        return ""
    # Where no store tells a thing from a role, only a call's own words are evidence enough.
    is_java = code.scope.semantics.has_overloads
    if not is_java and (
        labelled.how in ("store", "comparison") or (value.words != ("id",) and is_read(code, value, label))
    ):
        return ""
    is_plural = value.words[-1] == "ids"
    fitting = [
        name
        for words, name in siblings_of(code.scope, value).items()
        if (_fits(_singular(words), about, label) or (words == ("id",) and about[-1:] == label[-2:-1]))
        and (words[-1] == "ids") == is_plural
    ]
    if not fitting and labelled.how != "comparison":
        fitting = [
            f"{name}.id"
            for name, local in code.scope.locals.by_name.items()
            if local.line < value.node.line and words_of(name)[-1:] == label[-2:-1]
            if (kind := code.scope.type_of_local(local)) and kind.declared
            if contains(words_of(kind.simple_name), label[:-1]) and "id" in code.resolver.properties(kind)
        ]
        # Only a stored row has an id of its own; that of a request is the id of what it asks about.
        row = words_of(re.sub("(DO|PO|Entity)$", "", getattr(class_of(code, value.owner), "simple_name", "")))
        if value.words != ("id",) or not fitting or row not in code.program.index.shared(_stored):
            return ""
    is_known = value.words == ("id",) or (fitting and _is_entity(code.program.index, thing[-1]))
    return fitting[0] if fitting and is_known and _is_entity(code.program.index, label[-2]) else ""


def _right_property(code: Code, labelled: Labelled, value: Named) -> str:
    """The namesake of the label in the value's own object, if nothing reads it."""
    label, words, owner = labelled.words, value.words, class_of(code, value.owner)
    is_direct = labelled.how == "store" or (labelled.how == "parameter" and len(label) > 1)
    if (
        not (owner and is_direct and code.scope.semantics.has_static_types)
        or labelled.group == VARIABLES
        or set(label) <= set(value.in_full)
    ):
        return ""
    fields = _fields(code, value.owner)
    given, about = fields.get(words), _about(code, value.owner)
    # A total price may well be the price that is refunded; an id or a name says nothing so particular.
    if given is None or (set(words) <= set(label) and words not in (("name",), ("code",), ("type",))):
        return ""
    if _fits(words, about, label) or (_ROLES.fullmatch(label[0]) and label[0] != words[0]):
        return ""
    fitting = (own for own, each in fields.items() if each.type == given.type and _fits(own, about, label))
    return next((fields[own].name for own in fitting if not is_read(code, value, own)), "")


def _right_label(code: Code, labelled: Labelled, value: Named, stores: list[Labelled]) -> str:
    """The property of the label's own object that the value is named after, if nothing gives it a value."""
    is_column = isinstance(labelled.holder, ir.Name) and labelled.holder.name[:1].isupper()
    words = value.words
    if labelled.how != "store" or (value.owner and not is_column) or labelled.words == ("id",):
        return ""
    if len(words) < 2 or set(words) <= set(labelled.words):
        return ""
    fields = _fields(code, labelled.holder)
    used, meant = fields.get(labelled.words), fields.get(words)
    if not (used and meant) or any(each.words == words for each in stores if each.group != VARIABLES):
        return ""
    return meant.name if is_column or used.type == meant.type else ""


def _right_method(code: Code, labelled: Labelled, value: Named) -> str:
    """`updateShowStatus`, where `updateFactoryStatus` is given a `showStatus`."""
    call, label, words = labelled.group, " ".join(labelled.words), " ".join(value.words)
    if not isinstance(call, ir.Call) or set(value.words) & set(labelled.words) in (
        set(value.words),
        set(labelled.words),
    ):
        return ""
    called, owner = " ".join(words_of(called_name(call))), class_of(code, receiver_of(call))
    if not (owner and owner.declared and called.endswith(f" {label}")) or label.endswith(" id"):
        return ""
    wanted = tuple((called.removesuffix(label) + words).split())
    used = set(map(called_name, code.nodes(ir.Call)))
    return next(
        (
            each.name
            for each in code.resolver.methods(owner.declared)
            if words_of(each.name) == wanted and each.name not in used
        ),
        "",
    )


def _foreign_constant(code: Code, labelled: Labelled, subject: Words) -> Iterator[Hit]:
    """A constant that is named after another property than the one that it is stored in or compared with."""
    label = labelled.words
    if labelled.holder is None or label[-1] in (*subject, *words_of(spelling(labelled.value))):
        return
    fields, is_enum = _fields(code, labelled.holder), subject[-1] == "enum"
    used = fields.get(label)
    for words, each in fields.items() if used else ():
        is_namesake = len(words) > 1 and contains(subject, words) and (is_enum or words[0] == label[0])
        if used and each.type == used.type and (is_namesake or subject[-2:] == (*words, "enum")):
            shown = spelling(labelled.value)
            yield code.hit(labelled.value.line, "constant", value=used.name, label=shown, meant=each.name)


def _subject_of(value: ir.Expression) -> Words:
    """What a constant is about: its own name, or that of its enum."""
    match value:
        case ir.Call(callee=ir.Member(owner=ir.Member(owner=ir.Name(name=enum), name=name))) if (
            name.isupper()
        ):
            return (*words_of(enum.removesuffix("Enum")), "enum")
        case ir.Name(name=name) | ir.Member(name=name) if name.isupper() or name.endswith("Enum"):
            return words_of(name)
    return ()


def _fields(code: Code, holder: ir.Expression | None) -> dict[Words, Property]:
    kind = class_of(code, holder)
    properties = code.resolver.properties(kind).values() if kind else ()
    return {words_of(each.name): each for each in properties if each.field}


def _singular(words: Words) -> Words:
    words = words[:-1] if words[-2:] in (("id", "list"), ("id", "set")) else words
    return (*words[:-1], "id") if words[-1:] == ("ids",) else words


def _about(code: Code, owner: ir.Expression | None) -> Words:
    """What the names of a variable and of its class say that it is."""
    name, kind = named(owner) if owner else None, class_of(code, owner)
    kinds = code.resolver.lineage(kind.declared) if kind and kind.declared else []
    return (
        *(word for each in kinds for word in words_of(each.name) if word != "base"),
        *(name.words if name else ()),
    )


def _fits(words: Words, about: Words, label: Words) -> bool:
    """`userId` fits the label `userId`, and so does the `id` of a user."""
    return bool(words) and label[-len(words) :] == words and set(label[: -len(words)]) <= set(about)


def _is_entity(index: Index, word: str) -> bool:
    """Whether the project stores such things. Where its files do not tell, any word may be one."""
    stores = index.shared(_stored)
    return not stores or any(word in each for each in stores)


def _stored(index: Index) -> set[Words]:
    names = "\n".join(map(basename, index.paths_in("java")))
    return set(map(words_of, re.findall(r"(?m)^(\w+)(?:Mapper|Repository|Dao|DAO)\.", names)))
