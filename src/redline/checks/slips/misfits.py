"""A value that does not fit its label, while one at hand does."""

import re
from collections.abc import Iterator
from itertools import pairwise
from posixpath import basename

from msgspec.structs import replace

from redline.analysis.naming import Named, Words, contains, is_role, named, siblings_of, words_of
from redline.checks.code import Code
from redline.checks.slips.arguments import swapped
from redline.checks.slips.keyed import repeated_keys
from redline.checks.slips.labelled import VARIABLES, Labelled, class_of, passed_values, value_named
from redline.findings import Hit
from redline.program import ir
from redline.program.index import Index
from redline.program.symbols import Property
from redline.program.walking import called_name, receiver_of, spelling, walk


def misfits(code: Code, stores: list[Labelled]) -> Iterator[Hit]:
    passed = list(passed_values(code))
    yield from _one_id_for_two(code, [*stores, *passed])
    yield from repeated_keys(code, stores)
    for each in (*stores, *passed):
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
        if each.how == "lookup" and words == ("id",) and (meant := _right_store(code, each, value)):
            yield code.hit(
                value.node.line,
                "store",
                value=spelling(value.node),
                label=spelling(getattr(each.group, "callee", None)),
                meant=meant,
            )
            continue
        if label[-1] == words[-1] == "id" and len(label) > 1:
            meant, message = _right_identifier(code, each, value), "identifier"
            meant = "" if meant and _is_habit(each, stores) else meant
        else:
            meant, message = _right_property(code, each, value, stores), ""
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
            hit = code.hit(
                value.node.line, message, label=each.label, value=spelling(value.node), meant=meant
            )
            yield replace(hit, is_minor_if_old=not message and not _is_among_namesakes(each, value, stores))


def _is_habit(labelled: Labelled, stores: list[Labelled]) -> bool:
    """A slip is not made alike for three different objects."""
    same = (each for each in stores if each.words == labelled.words)
    return len({each.group for each in same if spelling(each.value) == spelling(labelled.value)}) > 2


def _is_one_of_choices(code: Code, labelled: Labelled, stores: list[Labelled]) -> bool:
    """The other arm of its `if` gives the same property a value of yet another name."""
    branch = next((each for each, _ in code.scope.ancestors(labelled.value) if isinstance(each, ir.If)), None)
    if branch is None:
        return False
    other = list(walk(branch.otherwise if labelled.value in walk(branch.then) else branch.then))
    return any(
        each.words == labelled.words and each.group == labelled.group and each.value in other
        for each in stores
        if not ((given := named(each.value)) and given.words == each.words)
    )


def _is_among_namesakes(labelled: Labelled, value: Named, stores: list[Labelled]) -> bool:
    """Most other properties of the same object are copied under their own names, so this is no conversion."""
    others = [(each, named(each.value)) for each in stores if each.group == labelled.group]
    fits = [
        each.words[-len(beside.words) :] == beside.words
        for each, beside in others
        if beside and beside.source == value.source and each is not labelled
    ]
    return any(fits) and 2 * sum(fits) >= len(fits)


def _one_id_for_two(code: Code, labelled: list[Labelled]) -> Iterator[Hit]:
    """A parameter `id` that the stores of two different things each take for their own."""
    if not any(each.name == "id" for each in code.nodes(ir.Name)):
        return
    uses = [(each.value, _store_taking(code, each)) for each in labelled if spelling(each.value) == "id"]
    uses = sorted(((value, store) for value, store in uses if store), key=lambda each: each[0].start)
    for value, store in uses[1:]:
        (first, other), own = (uses[0][0], uses[0][1]), words_of(store)[-2]
        is_same = (
            isinstance(value, ir.Name)
            and isinstance(first, ir.Name)
            and code.scope.local(value) is code.scope.local(first)
        )
        if is_same and own != words_of(other)[-2] and _is_entity(code.program.index, own):
            yield code.hit(value.line, "shared", label=store, other=other)


def _store_taking(code: Code, labelled: Labelled) -> str:
    """The mapper, service or example to which a value goes as the id of one of its rows."""
    call = labelled.group
    if labelled.words != ("id",) and labelled.how != "lookup":
        return ""
    if isinstance(call, ir.Call):
        is_by_other = "by" in words_of(re.sub("By(Id|PrimaryKey)", "", called_name(call)))
        store = "" if is_by_other else spelling(receiver_of(call))
    else:
        store = str(call)
    return store if re.fullmatch(r"(?!.*[cC]ache)\w+(Mapper|Dao|Repository|Service|Example)", store) else ""


def is_read(code: Code, value: Named, words: Words) -> bool:
    """Whoever uses the namesake for something else has seen it, and chosen."""
    reads: list[ir.Expression] = [each for each in code.nodes(ir.Member) if not each.name.startswith("set")]
    targets: set[ir.Node | None] = {each.target for each in code.nodes(ir.Assign)}
    # To fill an object is not to read it.
    targets |= {
        receiver_of(each.value) for each in code.nodes(ir.Evaluate) if isinstance(each.value, ir.Call)
    }
    found = map(named, [each for each in (*reads, *code.nodes(ir.Name)) if each not in targets])
    return any(each and each.words == words and each.source == value.source for each in found)


def _right_identifier(code: Code, labelled: Labelled, value: Named) -> str:
    """For the id of one thing where that of another is asked for."""
    label, about = _singular(labelled.words), _about(code, value.owner)
    thing = _singular(value.words)[:-1] or about
    # A row that links to a user is none, though its class may be called `RoleUser`.
    is_link = len(label) == 2 and words_of(value.source) != label[:1] and label in _fields(code, value.owner)
    if value.words == ("id",) and is_link:
        thing = tuple(each for each in thing if each != label[0])
    if not thing or any(map(label[-2].startswith, thing)) or is_role(label[-2]) or is_role(thing[-1]):
        return ""
    # The method's own name may ask for what it is given.
    if (
        labelled.how == "parameter"
        and contains(words_of(spelling(getattr(labelled.group, "callee", None))), thing[-2:])
        and len(thing) > 1
        and value.words != ("id",)
    ):
        return ""
    # Who reads the namesake in the same test has told the two apart.
    for around, _ in code.scope.ancestors(value.node):
        if (
            isinstance(around, ir.If)
            and value.node in walk(around.test)
            and labelled.how == "parameter"
            and labelled.label in map(spelling, walk(around.test))
        ):
            return ""
    # Where no store tells a thing from a role, only a call's own words are evidence enough.
    is_java = code.scope.semantics.has_overloads
    if not is_java and (
        labelled.how in ("store", "comparison") or (value.words != ("id",) and is_read(code, value, label))
    ):
        return ""
    # A `RouteProduct` with a `routeId` and no `productId` links to its product under another name.
    if value.words != ("id",) and thing[-1] not in about:
        fields = _fields(code, value.owner)
        links = (pair for pair in pairwise(about) if pair[1] == label[-2] and (pair[0], "id") in fields)
        if label not in fields and any(links):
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


def _right_store(code: Code, labelled: Labelled, value: Named) -> str:
    """For a row's own id that is given to the mapper of other rows: the mapper of its own."""
    owner, row = code.declared.owner, class_of(code, value.owner)
    if not (
        owner
        and row
        and isinstance(labelled.group, ir.Call)
        and called_name(labelled.group).startswith(("delete", "remove"))
    ):
        return ""
    used = spelling(receiver_of(labelled.group))
    stored = re.sub("(DO|PO|Entity)$", "", row.simple_name) + "Mapper"
    fields = {each.type.name: each.name for each in owner.declaration.fields if each.type}
    return fields[stored] if used.endswith("Mapper") and fields.get(stored, used) != used else ""


def _right_property(code: Code, labelled: Labelled, value: Named, stores: list[Labelled]) -> str:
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
    if _fits(words, about, label) or (is_role(label[0]) and label[-1] == words[-1]):
        return ""
    # The neighbours show what the labels put in front, as `receiver` in `setReceiverCity(address.getCity())`.
    for each in stores:
        beside = named(each.value) if each.group == labelled.group and each is not labelled else None
        if beside and beside.source == value.source and each.words[-len(beside.words) :] == beside.words:
            about = (*each.words[: -len(beside.words)], *about)
    fitting = (own for own, each in fields.items() if each.type == given.type and _fits(own, about, label))
    return next((fields[own].name for own in fitting if not is_read(code, value, own)), "")


def _right_label(code: Code, labelled: Labelled, value: Named, stores: list[Labelled]) -> str:
    """The property of the label's own object that the value is named after, if nothing gives it a value."""
    is_column = isinstance(labelled.holder, ir.Name) and labelled.holder.name[:1].isupper()
    words = value.words
    if labelled.how != "store" or (value.owner and not is_column) or labelled.words == ("id",):
        return ""
    # A column that has its namesake already is not meant a second time.
    is_taken = labelled.label.startswith("get") and any(
        each.words == labelled.words and each.group == labelled.group and each is not labelled
        for each in stores
    )
    # `res` is short for `resourceName`.
    is_akin = set(words) <= set(labelled.words) or words[0].startswith("".join(labelled.words))
    if not is_taken and (len(words) < 2 or is_akin):
        return ""
    fields = _fields(code, labelled.holder)
    used, meant = fields.get(labelled.words), fields.get(words)
    if not (used and meant) or any(each.words == words for each in stores if each.group != VARIABLES):
        return ""
    fits = is_column or used.type == meant.type
    return meant.name if fits and not _is_one_of_choices(code, labelled, stores) else ""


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
    used = {code.function.name, *map(called_name, code.nodes(ir.Call))}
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
    if type(value) is ir.Name or type(value) is ir.Member:
        return words_of(value.name) if value.name.isupper() or value.name.endswith("Enum") else ()
    member = receiver_of(value) if type(value) is ir.Call else None
    if type(member) is ir.Member and type(member.owner) is ir.Name and member.name.isupper():
        return (*words_of(member.owner.name.removesuffix("Enum")), "enum")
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
