"""Neighbouring code of one shape in which a name was changed everywhere but once."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from msgspec.structs import replace

from redline.analysis.naming import Words, contains, named, siblings_of, words_of
from redline.checks.code import Code, edited_code
from redline.checks.program import Program
from redline.checks.slips.labels import mislabelled
from redline.findings import Hit, Message, Note
from redline.program import ir
from redline.program.walking import children, receiver_of, spelling, walk
from redline.regexes import lazy_regex

Nodes = Sequence[ir.Node]
Leaves = list[tuple[ir.Node, ir.Node]]
_PRESENCE = lazy_regex(
    r"(?is)[\w.?]+(\(\))?|!?[\w.]*(null|empty|blank|hasText|hasLength)\(.*\)"
    r"|.*(!=|is not)=? *(null|nil|None|undefined|\"\"|'')|null *!=.*"
    r"|!.*\.isEmpty\(\)"
)
_SPLITTING = ({"/", "%"}, {"//", "%"}, {">>", "&"}, {">>>", "&"})
_SMALL_BRANCH = 30
"""In nodes."""
_LONGEST_COPY = 4
"""In statements side by side, each of any size."""


def find(program: Program) -> Iterator[Hit]:
    return (hit for code in program.shared(edited_code) for hit in code.shared(unfinished))


def unfinished(code: Code) -> list[Hit]:
    hits = {hit.line: hit for leaves in _copies(code) for hit in _unrenamed(code, leaves)}
    hits |= {hit.line: hit for leaves in _copied_functions(code) for hit in _unrenamed(code, leaves, sides=1)}
    taken = {hit.line for hit in code.shared(mislabelled)} if hits else set()
    return [hit for line, hit in hits.items() if line not in taken]


def _copies(code: Code) -> Iterator[Leaves]:
    """The names of two neighbours of one shape, side by side."""
    neighbours: list[tuple[Nodes, Nodes]] = []
    for block in code.blocks:
        for size in range(1, min(_LONGEST_COPY, len(block) // 2) + 1):
            starts = range(len(block) - 2 * size + 1)
            neighbours += [
                (block[at : at + size], block[at + size : at + 2 * size])
                for at in starts
                if type(block[at]) is type(block[at + size])
            ]
    for branch in code.nodes(ir.If):
        match branch.otherwise:
            case (ir.If() as following,):
                neighbours.append(((branch.test, *branch.then), (following.test, *following.then)))
            case (_, *_):
                neighbours.append((branch.then, branch.otherwise))
    rows: list[Sequence[Nodes]] = [
        [(*case.labels, *case.body) for case in each.cases] for each in code.nodes(ir.Switch)
    ]
    rows += [
        [(part,) for part in each.operands]
        for each in code.nodes(ir.Operation)
        if each.operator in ("&&", "||")
    ]
    rows += [[(pair.key, pair.value) for pair in each.pairs if pair.key] for each in code.nodes(ir.Record)]
    for call in code.nodes(ir.Call):
        if len(call.arguments) > 1 and isinstance(before := receiver_of(call), ir.Call):
            neighbours.append((before.arguments, call.arguments))
    for row in rows:
        neighbours += pairwise(row)
    for first, second in neighbours:
        leaves: Leaves = []
        if _align(first, second, leaves) and len(leaves) > 2:
            yield leaves


def _copied_functions(code: Code) -> Iterator[Leaves]:
    """The names of the functions before and after this one, beside its own."""
    function = code.function
    functions = code.resolver.file(code.path).functions_of(code.declared.owner)
    at = functions.index(code.declared) if code.declared in functions else len(functions) + 1
    for other in (each.function for each in functions[max(0, at - 1) : at + 2] if each is not code.declared):
        leaves: Leaves = [(ir.Name(other.line, other.name), ir.Name(function.line, function.name))]
        if other.name != function.name and _align(other.body or (), function.body or (), leaves):
            yield leaves


def _align(first: Nodes, second: Nodes, leaves: Leaves) -> bool:
    if len(first) != len(second):
        return False
    for position, one in enumerate(first):
        kind, other = type(one), second[position]
        if kind is not type(other) or (kind is ir.Operation and _splits_number(one, other)):
            return False
        if kind is ir.Name or kind is ir.Constant:
            leaves.append((one, other))
            continue
        if kind is ir.Member or kind is ir.Declare:
            leaves.append((one, other))
        if not _align(children(one), children(other), leaves):
            return False
    return True


def _splits_number(one: ir.Node, other: ir.Node) -> bool:
    """A quotient and a remainder are meant to read the same variable."""
    return {getattr(each, "operator", "") for each in (one, other)} in _SPLITTING


def _name(leaf: ir.Node) -> str:
    name = leaf.value if type(leaf) is ir.Constant else getattr(leaf, "name", "")
    return name if isinstance(name, str) and name.isidentifier() else ""


def _unrenamed(code: Code, leaves: Leaves, sides: int = 2) -> Iterator[Hit]:
    kept: list[tuple[ir.Node, ir.Node, Words, Words]] = []
    changed = kept.copy()
    for one, other in dict.fromkeys(leaves):
        old, new = words_of(_name(one)), words_of(_name(other))
        if old and new:
            (kept if old == new else changed).append((one, other, old, new))
    if not kept or not changed:
        return
    renamings = Counter(_difference(old, new) for _, _, old, new in changed)
    for (old, new), count in renamings.items():
        # A copy has one main renaming, and its names take part in no other.
        if 2 * count < len(changed) or sum(bool({old, new} & set(each)) for each in renamings) > 1:
            continue
        # Either of the two may be the copy.
        for side, stale, fresh in ((1, old, new), (0, new, old))[:sides]:
            left = [each for each in kept if contains(each[2], stale) and not contains(each[2], fresh)]
            if len(left) != 1 or any(contains(each[2], fresh) for each in kept):
                continue
            leaf, model = (left[0][1], left[0][0]) if side else (left[0][0], left[0][1])
            wanted = tuple(
                f" {' '.join(left[0][2])} ".replace(f" {' '.join(stale)} ", f" {' '.join(fresh)} ").split()
            )
            renamed = [
                each[1] if side else each[0] for each in changed if _difference(*each[2:]) == (old, new)
            ]
            if _is_read_twice(code, model):
                continue
            if (meant := _replacement(code, leaf, wanted, renamed)) and _is_convincing(code, leaf, renamed):
                hit = code.hit(leaf.line, name=_name(leaf), meant=meant)
                # With one name renamed and another changed, the two may only look alike.
                note = Note(code.path, model.line, Message.of("model"))
                hit = replace(hit, evidence=(note,), is_minor_if_old=count == 1 < len(changed))
                yield replace(hit, severity="info") if _may_be_shared(code, leaf, renamed) else hit


def _is_read_twice(code: Code, model: ir.Node) -> bool:
    """In `width * size / width`, one of the two is the same for every copy."""
    around = list(takewhile(_is_formula, (each for each, _ in code.scope.ancestors(model))))
    return sum(spelling(each) == spelling(model) for each in walk(around[-1:])) > 1


def _is_formula(node: ir.Node) -> bool:
    return isinstance(node, ir.Call) or getattr(node, "operator", "") in ("*", "/", "//")


def _may_be_shared(code: Code, leaf: ir.Node, renamed: list[ir.Node]) -> bool:
    """Both blocks may mean one constant or enum member, unless they differ in another of its kind."""
    holder = _holder_of_constant(code, leaf)
    return holder is not None and all(_holder_of_constant(code, each) != holder for each in renamed)


def _holder_of_constant(code: Code, leaf: ir.Node) -> str | None:
    """Empty for a constant that stands alone, and None for what is no constant."""
    if not isinstance(leaf, ir.Member):
        return "" if isinstance(leaf, ir.Name) and leaf.name.isupper() else None
    holder = spelling(leaf.owner)
    is_called = getattr(code.scope.parents.get(leaf), "callee", None) is leaf
    # In Go a capital only marks what is exported.
    is_of_type = holder.rpartition(".")[2][:1].isupper() and not code.scope.semantics.has_pointers
    return holder if leaf.name.isupper() or (is_of_type and not is_called) else None


def _difference(old: Words, new: Words) -> tuple[Words, Words]:
    """`start` and `end` for `startTime` and `endTime`."""
    while len(old) > 1 < len(new) and old[0] == new[0]:
        old, new = old[1:], new[1:]
    while len(old) > 1 < len(new) and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
    return old, new


def _replacement(code: Code, leaf: ir.Node, wanted: Words, renamed: list[ir.Node]) -> str:
    """The name that the renaming would have given, if it exists and could stand there."""
    parent = code.scope.parents.get(leaf)
    if not isinstance(leaf, ir.Name | ir.Member) or (leaf.name.isupper() and len(renamed) < 3):
        return ""
    is_called = isinstance(parent, ir.Call) and parent.callee is leaf
    value = named(parent if isinstance(parent, ir.Call) and is_called and not parent.arguments else leaf)
    if value is None or (
        is_called and (isinstance(leaf, ir.Name) or (value.node is leaf and not leaf.name.startswith("set")))
    ):
        return ""
    for each in renamed:
        is_alike = (
            isinstance(each, ir.Member)
            and isinstance(leaf, ir.Member)
            and spelling(each.owner) == spelling(leaf.owner)
        )
        if is_alike and words_of(_name(each)) == wanted:
            return _name(each)
    return siblings_of(code.scope, value).get(wanted, "")


def _is_convincing(code: Code, leaf: ir.Node, renamed: list[ir.Node]) -> bool:
    """One renaming proves little, and a test may well be about another thing than what it guards."""
    holder = code.scope.parents.get(leaf)
    if (code.scope.parents.get(holder) if isinstance(holder, ir.Subscript) else holder) in renamed:
        return False
    for parent, child in code.scope.ancestors(leaf):
        if isinstance(parent, ir.If | ir.Conditional) and (inside := set(walk(parent))) & set(renamed):
            is_tested = not set(walk(parent.test)).isdisjoint(renamed)
            if is_tested != (child is parent.test):
                is_alone = len(renamed) > 1 or (
                    len(inside) < _SMALL_BRANCH
                    and len(words_of(_name(leaf))) == len(words_of(_name(renamed[0])))
                )
                return is_alone and _PRESENCE.fullmatch(code.text(parent.test)) is not None
            break
        if renamed == [_target(parent)]:
            return len(words_of(_name(leaf))) > 1
        if leaf is _target(parent) and isinstance(parent, ir.Call):
            return len(renamed) > 1 or len(words_of(_name(leaf))) > 1
    return len(renamed) > 1


def _target(node: ir.Node) -> ir.Node | None:
    """What a declaration, an assignment or a setter gives a value."""
    match node:
        case ir.Assign(target=target):
            return target
        case ir.Call(callee=ir.Member(name=name) as setter, arguments=(_,)) if name.startswith("set"):
            return setter
    return node if isinstance(node, ir.Declare) else None
