"""A single value that the words around it call by the name of another value at hand."""

from collections.abc import Iterator
from itertools import pairwise

from redline.analysis.naming import contains, named, siblings_of, words_of
from redline.checks.code import Code
from redline.checks.slips.arguments import parameters_of
from redline.checks.slips.cases import foreign_cases
from redline.checks.slips.guarded import guarded_siblings
from redline.checks.slips.misfits import is_read
from redline.findings import Hit
from redline.program import ir
from redline.program.facts import FIELDS
from redline.program.symbols import enclosing
from redline.program.walking import called_name, calls_in, receiver_of, spelling, walk
from redline.regexes import lazy_regex

_ASSERTIONS = lazy_regex(
    r"(notNull|notEmpty|notBlank|hasText|hasLength|requireNonNull|checkNotNull|noNullElements)"
)
_DEMAND = lazy_regex(
    r"(?i)(?:the |param(?:eter)? )?\W?([a-z]\w*(?: [a-z]+){0,2}?)\W? ?"
    r"(?:must|can ?not|can't|should|is (?:required|null|empty|blank)|不能|不可)"
)
_FAILED = lazy_regex(r"(?i)^!.*(success|\bisOk)|!= *[\w.]*success|success[\w.()]* *!=|\.isFail")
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


def misnamed(code: Code) -> Iterator[Hit]:
    yield from _wrong_field(code)
    yield from guarded_siblings(code)
    yield from foreign_cases(code)
    yield from _wrong_delegate(code)
    for branch in code.nodes(ir.If):
        yield from _wrong_result(code, branch)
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
    for position, (first, second) in enumerate(pairwise(call.arguments)):
        if first.end - first.start != second.end - second.start or not code.same(first, second):
            continue
        if not (value := named(second)):
            continue
        names = [words_of(each.name) for each in parameters_of(code, call)[1][position : position + 2]]
        changes = list(_OPPOSITES.items())
        if len(names) == 2:
            changes += zip(reversed(names[0]), reversed(names[1]), strict=False)
        changed = (
            tuple(other if each == one else each for each in value.words)
            for one, other in (*changes, *(each[::-1] for each in changes))
        )
        # A range may start and end at one place, but two things have two keys, whatever else is read.
        exact = names if value.words in names and value.words[-1] in ("id", "code") else []
        for wanted in (*exact, *changed):
            meant = siblings_of(code.scope, value).get(wanted) if wanted != value.words else None
            if meant and (wanted in exact or not is_read(code, value, wanted)):
                yield code.hit(second.line, "pair", value=spelling(second), meant=meant)


def _wrong_delegate(code: Code) -> Iterator[Hit]:
    """A copy of its neighbour that still hands the work to that neighbour's namesake."""
    name, owner, calls = code.function.name, code.declared.owner, code.nodes(ir.Call)
    if owner is None or len(code.function.body or ()) > 3 or name in map(called_name, calls):
        return
    for call in calls:
        models = code.resolver.own_methods_named(owner, called_name(call)) if receiver_of(call) else ()
        if any(
            spelling(one.callee) == spelling(call.callee)
            for each in models
            for one in calls_in(each.function.body)
        ):
            for target in code.scope.declared_targets(call)[:1]:
                own = (
                    code.resolver.methods_named(target.owner, name)
                    if target.owner not in (None, owner) and target.owner
                    else ()
                )
                shape = [each.type for each in target.function.parameters], target.function.returns
                if any(
                    ([one.type for one in each.function.parameters], each.function.returns) == shape
                    for each in own
                ):
                    yield code.hit(call.line, "delegate", method=name, value=called_name(call))


def _wrong_result(code: Code, branch: ir.If) -> Iterator[Hit]:
    """The outcome of a check is tested for failure, and another outcome is returned."""
    match branch.then:
        case (ir.Jump(kind="return", value=ir.Name() as returned),) if _FAILED.search(code.text(branch.test)):
            tested = [
                each for each in walk(branch.test) if isinstance(each, ir.Name) and code.scope.local(each)
            ]
        case _:
            return
    if len(tested) == 1 and tested[0].name != returned.name and (kind := code.scope.type_of(returned)):
        made = code.scope.only_value(tested[0])
        is_filled = isinstance(made, ir.Call) and returned.name in map(spelling, made.arguments)
        if kind == code.scope.type_of(tested[0]) and isinstance(made, ir.Call) and not is_filled:
            yield code.hit(returned.line, "result", tested=tested[0].name, value=returned.name)


def _foreign_logger(code: Code, argument: ir.Expression) -> Iterator[Hit]:
    owner = code.declared.owner
    if owner and isinstance(argument, ir.Member) and argument.name == "class":
        other = code.scope.resolve(ir.TypeName(spelling(argument.owner))).declared
        own = [each for outer in enclosing(owner) for each in code.resolver.lineage(outer)]
        is_holder = "log" in owner.name.lower()
        if other and other not in own and other.path != owner.path and not is_holder:
            yield code.hit(argument.line, "logger", value=other.name, meant=owner.name)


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
