"""A single value that the words around it call by the name of another value at hand."""

from collections.abc import Iterator
from itertools import pairwise

from redline.analysis.naming import Named, Words, contains, named, siblings_of, words_of
from redline.checks.code import Code
from redline.checks.slips.arguments import parameters_of, swapped
from redline.findings import Hit
from redline.program import ir
from redline.program.facts import FIELDS
from redline.program.symbols import enclosing
from redline.program.walking import called_name, dotted_name, receiver_of, spelling, walk
from redline.regexes import lazy_regex

_ASSERTIONS = lazy_regex(
    r"(notNull|notEmpty|notBlank|hasText|hasLength|requireNonNull|checkNotNull|noNullElements)"
)
_DEMAND = lazy_regex(
    r"(?i)(?:the |param(?:eter)? )?\W?([a-z]\w*(?: [a-z]+){0,2}?)\W? ?"
    r"(?:must|can ?not|can't|should|is (?:required|null|empty|blank)|不能|不可)"
)
_OPPOSITES = dict(
    pair.split()
    for pair in (
        "start end",
        "begin end",
        "min max",
        "from to",
        "old new",
        "source target",
        "src dst",
        "left right",
        "width height",
    )
)
_LOOKUP = lazy_regex(r"(?:get|find|select|load|delete|remove|validate)(\w*?)(?:ById|ByPrimaryKey|Exists)?")
_ROLES = lazy_regex(
    r"parent|head|(?!user|order|member|customer)\w+[eo]r|target|source|from|to|old|new|current|root|child|biz|business"
)
_STORE_WORDS = ("mapper", "dao", "repository", "service", "api")


def misnamed(code: Code) -> Iterator[Hit]:
    yield from _wrong_field(code)
    yield from _against_constants(code)
    for branch in code.nodes(ir.If):
        if (
            len(branch.then) == 1
            and isinstance(failure := branch.then[0], ir.Jump)
            and failure.kind == "throw"
            and isinstance(branch.test, ir.Operation | ir.Call)
            and getattr(branch.test, "operator", "") != "&&"
        ):
            yield from _wrong_demand(code, branch.test, getattr(failure.value, "arguments", ()))
    calls: list[ir.Call | ir.New] = [*code.nodes(ir.Call), *code.nodes(ir.New)]
    for call in calls:
        if len(call.arguments) > 1:
            yield from _half_a_pair(code, call)
        if isinstance(call, ir.Call) and call.arguments:
            name = called_name(call)
            if _ASSERTIONS.fullmatch(name):
                yield from _wrong_demand(code, call.arguments[0], call.arguments[1:])
            elif name in ("getLogger", "getLog") and code.function.name == FIELDS:
                yield from _foreign_logger(code, call.arguments[0])
            elif name != "get" and not name.startswith(
                ("set", "put", "add", "eq", "contains", "like", "not")
            ):
                yield from _wrong_identifier(code, call)


def comparisons(code: Code) -> Iterator[tuple[ir.Expression, ir.Expression]]:
    for operation in code.nodes(ir.Operation):
        if operation.operator in ("==", "!=") and len(operation.operands) == 2:
            yield operation.operands[0], operation.operands[1]
    for call in code.nodes(ir.Call):
        if call.arguments and called_name(call) in ("equals", "equal", "notEqual"):
            *_, left, right = (receiver_of(call) or call, *call.arguments)
            yield left, right


def is_read(code: Code, value: Named, words: Words) -> bool:
    """Whoever uses the namesake for something else has seen it, and chosen."""
    reads: list[ir.Expression] = [each for each in code.nodes(ir.Member) if not each.name.startswith("set")]
    targets = {each.target for each in code.nodes(ir.Assign)}
    found = map(named, [each for each in (*reads, *code.nodes(ir.Name)) if each not in targets])
    return any(each and each.words == words and each.source == value.source for each in found)


def _wrong_demand(code: Code, test: ir.Expression, arguments: tuple[ir.Expression, ...]) -> Iterator[Hit]:
    """A check of one parameter whose message is about another."""
    text = next((each.value for each in arguments if isinstance(each, ir.Constant)), None)
    if not (demand := _DEMAND.match(text) if isinstance(text, str) else None):
        return
    parameters = {words_of(each.name): each.name for each in code.function.parameters}
    meant = parameters.get(words_of(demand[1]))
    mentions = [each for each in walk(test) if isinstance(each, ir.Name | ir.Member)]
    tested = {
        each.name for each in mentions if isinstance(each, ir.Name) and each.name in parameters.values()
    }
    if (
        meant
        and len(tested) == 1
        and not any(set(words_of(meant)) <= set(words_of(each.name)) for each in mentions)
    ):
        name = tested.pop()
        if not contains(words_of(str(text)), words_of(name)) and not any(
            isinstance(each, ir.Member) and spelling(each.owner) == name for each in mentions
        ):
            yield code.hit(test.line, "demand", value=name, meant=meant)


def _half_a_pair(code: Code, call: ir.Call | ir.New) -> Iterator[Hit]:
    """`between(start, start)`, with an `end` that is never read."""
    for first, second in pairwise(call.arguments):
        if (
            first.end - first.start == second.end - second.start
            and code.same(first, second)
            and (value := named(second))
        ):
            for one, other in (*_OPPOSITES.items(), *(each[::-1] for each in _OPPOSITES.items())):
                wanted = tuple(other if each == one else each for each in value.words)
                if (
                    wanted != value.words
                    and (meant := siblings_of(code.scope, value).get(wanted))
                    and not is_read(code, value, wanted)
                ):
                    yield code.hit(second.line, "pair", value=spelling(second), meant=meant)


def _foreign_logger(code: Code, argument: ir.Expression) -> Iterator[Hit]:
    owner = code.declared.owner
    if owner and isinstance(argument, ir.Member) and argument.name == "class":
        other = code.scope.resolve(ir.TypeName(spelling(argument.owner))).declared
        own = [each for outer in enclosing(owner) for each in code.resolver.lineage(outer)]
        is_holder = "log" in owner.name.lower()
        if other and other not in own and other.path != owner.path and not is_holder:
            yield code.hit(argument.line, "logger", value=other.name, meant=owner.name)


def _wrong_identifier(code: Code, call: ir.Call) -> Iterator[Hit]:
    """The id of one thing where the call asks for that of another, which is at hand too."""
    for position, argument in enumerate(call.arguments):
        if (value := named(argument)) is None or value.words[-1] != "id" or len(value.in_full) < 2:
            continue
        wanted = _asked_for(code, call, position)
        if len(wanted) < 2 or wanted[-1] != "id" or wanted[-2] in value.in_full:
            continue
        kind = code.scope.type_of(value.owner)
        given = [each.words for each in map(named, call.arguments) if each]
        for words, meant in siblings_of(code.scope, value).items():
            is_wanted = len(words) > 1 and wanted[-len(words) :] == words and words not in given
            if (
                is_wanted
                and not (kind and wanted[-2] in words_of(kind.simple_name))
                and _is_about_one_thing(code, call, value, meant)
                and not swapped(code, call)
            ):
                method = called_name(call)
                yield code.hit(
                    argument.line, "identifier", value=spelling(argument), method=method, meant=meant
                )


def _asked_for(code: Code, call: ir.Call, position: int) -> Words:
    """`user id` for a parameter `userId`, for `getUser(id)` and for `userMapper.selectById(id)`."""
    parameters = parameters_of(code, call)[1]
    words = words_of(parameters[position].name) if position < len(parameters) else ("id",)
    lookup = _LOOKUP.fullmatch(called_name(call))
    if words != ("id",) or len(call.arguments) > 1 or lookup is None:
        return words
    store = words_of(spelling(receiver_of(call))) if "By" in lookup[0] else ()
    thing = words_of(lookup[1]) if parameters else ()
    return (*(thing or (store[:-1] if store and store[-1] in _STORE_WORDS else ())), "id")


def _is_about_one_thing(code: Code, call: ir.Call, value: Named, meant: str) -> bool:
    """`ownerId` and `parentId` name a role, which anything may play."""
    if value.words == ("id",):
        # A tree's nodes refer to each other, so the owner may be the very thing that is asked for.
        callee = words_of(
            f"{spelling(call.callee)} {code.function.owner if receiver_of(call) is None else ''}"
        )
        return value.in_full[-2] not in callee and not _ROLES.fullmatch(words_of(meant)[-2])
    thing = value.words[-2]
    return not _ROLES.fullmatch(thing) and not is_read(code, value, words_of(meant))


def _wrong_field(code: Code) -> Iterator[Hit]:
    """An accessor of one field that only reads or writes another."""
    name, owner = code.function.name, code.declared.owner
    if (
        owner is None
        or not code.scope.semantics.has_static_types
        or not name.lower().startswith(("get", "set", "is"))
    ):
        return
    match code.function.body, code.function.parameters[code.scope.semantics.receiver_is_parameter :]:
        case ((ir.Jump(kind="return", value=ir.Name() | ir.Member() as field),), ()) | (
            (ir.Evaluate(value=ir.Assign(target=field, value=ir.Name())), *_),
            (_,),
        ) if len(code.function.body or ()) < 3:
            fields = {words_of(each.name): each for each in owner.declaration.fields}
            used, meant = fields.get(words_of(spelling(field))), fields.get(words_of(name))
            is_touched = meant and any(meant.name == each.name for each in code.nodes(ir.Member))
            if used and meant and used is not meant and used.type == meant.type and not is_touched:
                yield code.hit(field.line, "accessor", method=name, value=used.name, meant=meant.name)


def _against_constants(code: Code) -> Iterator[Hit]:
    """A property that is compared with a constant which is named after another property."""
    for sides in comparisons(code):
        for constant, other in (sides, sides[::-1]):
            subject = _subject_of(constant)
            value = named(other) if subject else None
            if (
                value
                and value.owner
                and not value.name.isupper()
                and value.words[-1] not in (*subject, *words_of(dotted_name(constant) or ""))
            ):
                is_enum = isinstance(constant, ir.Call)
                fitting = (
                    name
                    for words, name in siblings_of(code.scope, value).items()
                    if len(words) > 1 and contains(subject, words) and (is_enum or words[0] == value.words[0])
                )
                if meant := next(fitting, None):
                    yield code.hit(
                        other.line, "constant", value=spelling(other), label=spelling(constant), meant=meant
                    )


def _subject_of(value: ir.Expression) -> Words:
    """What a constant is about: its own name, or that of the enum whose member gives the value."""
    match value:
        case ir.Call(callee=ir.Member(owner=ir.Member(owner=ir.Name(name=enum), name=name))) if (
            name.isupper()
        ):
            return words_of(enum)
        case ir.Name(name=name) | ir.Member(name=name) if name.isupper():
            return words_of(name)
    return ()
