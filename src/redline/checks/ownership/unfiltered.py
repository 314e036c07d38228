"""A query of all rows, beside one of the same table that is limited to the caller's own."""

import re
from collections.abc import Iterator

from redline.analysis.access.knowledge import protection_words
from redline.analysis.access.parts import Part
from redline.checks.bodies import bodies_in
from redline.checks.program import Program
from redline.findings import Hit, Message, Note
from redline.program import ir
from redline.program.files import LANGUAGES
from redline.program.walking import called_name, calls_in, chain_of, dotted_name, last_name, receiver_of, walk

_WORDS = protection_words()
# The fault is nearly always a total beside a page of rows.
_CUE = re.compile(r"ount(?<=[cC]ount)(?:Documents|All)?\(")
_NAMING_CALLS = ("select", "select_from", "query", "Model")
_NO_FILTERS = re.compile(r"(?i)ctx|context|session|db|func|self|this|total|count|\w*wrappers?")


def hits(program: Program) -> Iterator[Hit]:
    index = program.index
    for path in program.paths_in(*LANGUAGES):
        text = index.text(path)
        if _CUE.search(text) and not index.is_test(path) and re.search(_WORDS.caller_words, text):
            for body in bodies_in(index, path, _CUE):
                for part in Part.of(index, body.declared).with_inner():
                    yield from (hit for hit in _in(part) if not _has_lost_filter(program, part))


def _has_lost_filter(program: Program, part: Part) -> bool:
    """`removed-authorization` reports that."""
    if program.base is None:
        return False
    from redline.checks.removed.moves import Moves

    moves = program.shared(Moves)
    pairs = ((old, new) for new, old in moves.comparison.pairs.items() if new.function is part.function)
    return any(each.form == "filter" for old, new in pairs for each in moves.lost(old, new))


def _in(part: Part) -> Iterator[Hit]:
    inner = {receiver_of(call) for call in part.calls}
    queries = [(call, table) for call in part.calls if call not in inner and (table := _table(call))]
    own = {table: call for call, table in queries if _is_limited_to_caller(part, call)}
    for call, table in queries:
        if table in own and _takes_all(part, call):
            first = (chain_of(call)[0] or [call])[0]
            yield Hit(
                path=part.path,
                line=first.line,
                message=Message.of(table=table),
                evidence=(Note(part.path, own[table].line, Message.of("limited")),),
                key=f"{part.name} {table}",
            )


def _table(call: ir.Call) -> str | None:
    """`Item` for `select(Item)` and `Item.objects`, `item` for `prisma.item`, or a mapper's name."""
    chain, start = chain_of(call)
    for link in [*chain, *([start] if isinstance(start, ir.Call) else [])]:
        if called_name(link) in _NAMING_CALLS and link.arguments:
            named = (getattr(each, "type", None) or each for each in walk(link.arguments[0]))
            if table := next(
                (
                    each.name
                    for each in named
                    if isinstance(each, ir.Name | ir.TypeName) and each.name[:1].isupper()
                ),
                None,
            ):
                return table
    name = (dotted_name(start) or "").removeprefix("this.").removeprefix("self.")
    is_store = re.fullmatch(_WORDS.store_name, last_name(name)) or re.match(
        r"[A-Z]\w*[a-z]\b|prisma\.\w", name
    )
    return name.removesuffix(".objects").removesuffix(".query") if is_store and chain else None


def _is_limited_to_caller(part: Part, call: ir.Call) -> bool:
    values = (part.scope.only_value(each) for each in walk(call) if isinstance(each, ir.Name))
    text = " ".join(map(part.source, (call, *values)))
    return re.search(_WORDS.caller_words, text) is not None


def _takes_all(part: Part, call: ir.Call) -> bool:
    """It has no condition, gets none later, and does not run for some callers only."""
    scope, calls = part.scope, calls_in(call)
    if not any(re.fullmatch(_WORDS.counting_call, called_name(each)) for each in calls):
        return False
    given = (
        node for each in calls for node in walk([*each.arguments, *(word.value for word in each.keywords)])
    )
    for node in given:
        if isinstance(node, ir.Name) and not node.name[:1].isupper() and not _NO_FILTERS.fullmatch(node.name):
            return False
        if isinstance(node, ir.Name) and scope.local(node) and "wrapper" in node.name.lower():
            return False
        if isinstance(node, ir.Constant) and node.value is not None:
            return False
    holder = scope.parents.get(call)
    name = (
        holder.name
        if isinstance(holder, ir.Declare)
        else dotted_name(holder.target)
        if isinstance(holder, ir.Assign)
        else None
    )
    if name and any(
        dotted_name(receiver_of(each)) == name and re.match("(?i)where|filter", called_name(each))
        for each in part.calls
    ):
        return False
    if any(isinstance(each, ir.If | ir.Conditional | ir.Switch) for each, _ in scope.ancestors(call)):
        return False
    exits = (each for each in part.nodes if isinstance(each, ir.If) and each.end <= call.start)
    return not any(
        isinstance(last, ir.Jump) and re.search(_WORDS.caller_words, part.source(each.test))
        for each in exits
        for last in each.then[-1:]
    )
