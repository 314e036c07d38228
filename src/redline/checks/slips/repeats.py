"""The same code twice where two different things were meant."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from redline.analysis.naming import named
from redline.checks.code import Code, edited_code
from redline.checks.program import Program
from redline.checks.slips.constants import repeated_constants
from redline.findings import Hit, Message, Note
from redline.program import ir
from redline.program.walking import called_name, chain_of, receiver_of, spelling, walk
from redline.text import split_lines

_POINTLESS = frozenset({"==", "!=", "<", ">", "<=", ">=", "-", "/", "%", "^", "&", "|", "&&", "||", "??"})
_COMPARING = frozenset(
    {"equals", "equal", "equalsIgnoreCase", "notEqual", "compareTo", "compare", "localeCompare"}
    | {"isBefore", "isAfter", "isEqual", "containsAll", "max", "min", "copyProperties"}
    | {"Equal", "DeepEqual", "EqualFold", "Before", "After"}
)
_FEW_OPERANDS = 4
_MERGING = ("setData", "setState", "setOption", "setOptions", "setFieldsValue")
_ADVANCING = (
    "next",
    "read",
    "pop",
    "poll",
    "take",
    "shift",
    "random",
    "now",
    "remove",
    "scan",
    "rand",
    "recv",
)


def find(program: Program) -> Iterator[Hit]:
    yield from repeated_constants(program)
    for code in program.shared(edited_code):
        yield from _operands(code)
        yield from _branches(code)
        yield from _self_assignments(code)
        for block in code.blocks:
            yield from _set_twice(code, block)
            yield from _missing_else(code, block)


def _repeated(code: Code, nodes: Sequence[ir.Expression]) -> ir.Expression | None:
    """The first that repeats an earlier one, and gives the same value."""
    by_length: dict[int, list[ir.Expression]] = {}
    for node in nodes:
        earlier = by_length.setdefault(node.end - node.start, [])
        if any(code.same(each, node) for each in earlier) and _is_steady(node):
            return node
        earlier.append(node)
    return None


def _is_steady(node: ir.Node) -> bool:
    return not any(
        isinstance(each, ir.Assign)
        or (isinstance(each, ir.Operation) and each.operator in ("await", "receive", "yield"))
        or (isinstance(each, ir.Call) and called_name(each).lower().startswith(_ADVANCING))
        for each in walk(node)
    )


def _operands(code: Code) -> Iterator[Hit]:
    for operation in code.nodes(ir.Operation):
        sign = operation.operator
        if sign in _POINTLESS and operation.end:
            twice = _repeated(
                code, operation.operands if sign in ("&&", "||", "??", "|", "&") else operation.operands[:2]
            )
            # `x != x` is the test for NaN, `x & x` cuts to 32 bits, and `1024 / 1024` a unit.
            is_idiom = sign in ("==", "!=", "&") and twice and code.text(twice).lstrip("+").isidentifier()
            if twice and not is_idiom and not isinstance(twice, ir.Constant):
                is_idle = not code.scope.semantics.has_static_types and _is_idle(operation, twice)
                yield replace(code.hit(twice.line, "operands", operator=sign), is_minor_if_old=is_idle)
    for call in code.nodes(ir.Call):
        if (
            call.arguments
            and (name := called_name(call)) in _COMPARING
            and _repeated(code, (receiver_of(call) or call, *call.arguments)[-2:])
        ):
            yield code.hit(call.line, "operands", operator=name)


def _is_idle(operation: ir.Operation, twice: ir.Expression) -> bool:
    """A flag or an entry of a long list that stands twice, or a formula that spells out its constants."""
    if operation.operator not in ("&&", "||"):
        return isinstance(twice, ir.Name) and twice.name.isupper()
    value = twice.operands[0] if isinstance(twice, ir.Operation) and twice.operator == "!" else twice
    is_flag = isinstance(value, ir.Name) or (isinstance(value, ir.Member) and value.name == "value")
    return is_flag or len(operation.operands) > _FEW_OPERANDS


def _branches(code: Code) -> Iterator[Hit]:
    # In old code, the one result has evidently served both cases.
    for choice in code.nodes(ir.Conditional):
        # The alternatives of a pattern, which all capture its one subject, are a choice too.
        is_written = choice.then.start != choice.otherwise.start
        if (
            is_written
            and code.same(choice.then, choice.otherwise)
            and not isinstance(code.scope.parents.get(choice), ir.Conditional)
        ):
            yield replace(code.hit(choice.line, "branches"), is_minor_if_old=True)
    rungs = {each.otherwise[0] for each in code.nodes(ir.If) if len(each.otherwise) == 1}
    for branch in code.nodes(ir.If):
        then, otherwise = branch.then, branch.otherwise
        # The last rung of a ladder often spells out a case that the default covers too.
        if (
            branch not in rungs
            and then
            and len(then) == len(otherwise)
            and all(map(code.same, then, otherwise))
        ):
            hit = replace(code.hit(branch.line, "branches"), end_line=otherwise[0].line, is_minor_if_old=True)
            yield replace(hit, severity="info") if _is_explained(code, branch) else hit


def _is_explained(code: Code, branch: ir.If) -> bool:
    """A comment at the start of a branch tells the cases apart for the reader."""
    lines = split_lines(code.program.index.text(code.path))
    above = (lines[block[0].line - 2].lstrip() for block in (branch.then, branch.otherwise))
    return any(line.startswith(("#", "//")) for line in above)


def _self_assignments(code: Code) -> Iterator[Hit]:
    parameters = {each.name for each in code.function.parameters}
    for assign in code.nodes(ir.Assign):
        target, value = assign.target, assign.value
        if type(value) not in (ir.Name, ir.Member) or spelling(target) != spelling(value):
            continue
        # A pattern captures the subject that stands before it.
        if value.start < target.start:
            continue
        # In Java `this.name = name` needs a variable `name`, or else both are the field.
        is_field = (
            code.scope.semantics.has_implicit_this
            and isinstance(value, ir.Name)
            and not code.scope.local(value)
        )
        is_plain = code.scope.semantics.has_static_types or spelling(value) in parameters
        if is_field or (
            code.same(target, value) and (is_plain or spelling(value).removeprefix("self.") in parameters)
        ):
            yield code.hit(assign.line, "self", name=spelling(value))
    for call in code.nodes(ir.Call):
        if (
            len(call.arguments) == 1
            and called_name(call).startswith("set")
            and (read := named(call.arguments[0]))
        ):
            receiver = receiver_of(call)
            if (
                read.name == "g" + called_name(call)[1:]
                and read.owner
                and receiver
                and (code.same(read.owner, chain_of(call)[1]) or code.same(read.owner, receiver))
            ):
                hit = code.hit(call.line, "self", name=spelling(read.node))
                yield replace(hit, is_minor_if_old=_is_only_source(code, read.owner, read.name))


def _is_only_source(code: Code, owner: ir.Expression, getter: str) -> bool:
    """The object comes filled, and no other variable has such a value, so no copy has gone wrong."""
    scope, name = code.scope, getter[3:4].lower() + getter[4:]
    own = scope.local(owner) if isinstance(owner, ir.Name) else None
    if own is None or isinstance(scope.only_value(owner), ir.New) or name in scope.locals.by_name:
        return False
    kinds = (scope.type_of_local(each) for each in scope.locals.by_name.values() if each is not own)
    return not any(each and each.declared and name in code.resolver.properties(each) for each in kinds)


def _set_twice(code: Code, block: ir.Block) -> Iterator[Hit]:
    """In a row of statements that only set things."""
    seen: dict[tuple[str, str], tuple[int, ir.Expression]] = {}
    for statement in block:
        stores = (
            _stores(code, statement.value)
            if isinstance(statement, ir.Evaluate | ir.Declare | ir.Jump)
            else []
        )
        if not stores or not isinstance(statement, ir.Evaluate):
            seen = {}
        for holder, name, line, value in stores:
            if (
                (first := seen.get((holder, name)))
                and not _may_read(value, holder)
                and not code.same(first[1], value)
            ):
                if not isinstance(first[1], ir.Constant) or isinstance(value, ir.Constant):
                    note = Note(code.path, first[0], Message.of("first"))
                    yield replace(code.hit(line, "twice", name=name), evidence=(note,))
            elif first and code.same(first[1], value) and _is_steady(value):
                yield replace(code.hit(line, "again", name=name), severity="info")
            if seen and _may_read(value, holder):
                seen = {}
            seen[holder, name] = (line, value)


def _missing_else(code: Code, block: ir.Block) -> Iterator[Hit]:
    """A branch that only stores a value, which the next statement replaces."""
    for branch, following in pairwise(block):
        match branch, following:
            case ir.If(then=(ir.Evaluate(value=first),), otherwise=()), ir.Evaluate(value=second):
                target, other = _target(first), _target(second)
                if (
                    target
                    and other
                    and "…" not in spelling(target)
                    and code.same(target, other)
                    and not code.same(first, second)
                    and not _is_merged(code, first, second)
                ):
                    read = second.value if isinstance(second, ir.Assign) else getattr(second, "arguments", ())
                    if not _may_read(read, re.split(r"\W", spelling(target))[0]):
                        yield replace(
                            code.hit(first.line, "else", name=spelling(target)), end_line=second.line
                        )


def _is_merged(code: Code, first: ir.Expression, second: ir.Expression) -> bool:
    """The setter keeps the keys that it is not given, and the first call has one of its own."""
    match first, second:
        case ir.Call(arguments=(ir.Record() as one,)) as call, ir.Call(arguments=(ir.Record() as other,)):
            keys = [{code.scope.constant(pair.key) for pair in each.pairs} for each in (one, other)]
            return called_name(call) in _MERGING and not keys[0] <= keys[1]
    return False


def _target(value: ir.Expression) -> ir.Expression | None:
    match value:
        case ir.Assign(operator="", target=target) | ir.Call(callee=ir.Member() as target, arguments=(_,)):
            return (
                target if isinstance(value, ir.Assign) or re.match("set[A-Z]", called_name(value)) else None
            )
    return None


def _stores(code: Code, value: ir.Expression | None) -> list[tuple[str, str, int, ir.Expression]]:
    """The object, the property or key, the line and the value of each store that an expression makes."""
    if isinstance(value, ir.Assign):
        target = None if value.operator else named(value.target)
        is_store = target and not isinstance(value.target, ir.Name) and _is_steady(value)
        return (
            [(spelling(target.owner), spelling(value.target), value.line, value.value)]
            if target and is_store
            else []
        )
    if not isinstance(value, ir.Call) or not code.scope.semantics.has_static_types:
        return []
    chain, start = chain_of(value)
    holder, found = spelling(start), []
    if isinstance(start, ir.New) or holder[:1].isupper():
        holder = f"{holder} {start.start}"
    is_builder = bool(chain) and called_name(chain[0]) == "builder"
    for call in chain[is_builder:]:
        name, arguments = called_name(call), call.arguments
        if len(arguments) == 1 and (is_builder or name.startswith("set")) and name != "set":
            found.append((holder, name, call.line, arguments[0]))
        elif len(arguments) == 2 and name in (
            "put",
            "setProperty",
            "setAttribute",
            "addAttribute",
            "setHeader",
        ):
            # A project's own `put` may well keep several values for one key.
            if code.scope.declared_targets(call):
                return []
            if isinstance(arguments[0], ir.Constant) or spelling(arguments[0]).rpartition(".")[2].isupper():
                found.append((holder, f"{name}({spelling(arguments[0])})", call.line, arguments[1]))
        elif name != "build":
            return []
    # Only a builder that Lombok writes is known to replace a value.
    is_repeating = len({each[1] for each in found}) < len(found)
    return (
        found
        if not is_builder or (is_repeating and all(map(code.scope.accessed_property, chain[1:-1])))
        else []
    )


def _may_read(value: ir.Node | ir.Block, holder: str) -> bool:
    root = holder.partition(".")[0]
    return any(isinstance(each, ir.Name) and each.name in (root, "this", "self") for each in walk(value))
