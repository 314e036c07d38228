"""Python's faults that ty does not report, or reports too freely."""

import re
from collections.abc import Iterator
from itertools import pairwise

from redline.analysis.ty import Diagnostic
from redline.checks.names.faults import Fault, duplicate
from redline.checks.names.python_calls import PLAIN_DECORATORS, call_faults
from redline.checks.program import Program
from redline.findings import Message
from redline.program import ir
from redline.program.declarations import DeclaredFile
from redline.program.facts import MODULE_CODE
from redline.program.scope import Scope, Scopes
from redline.program.walking import (
    called_name,
    last_name,
    names_in,
    spelling,
    walk,
    walk_here,
)
from redline.regexes import lazy_regex
from redline.text import split_lines

_BROAD = ("Exception", "BaseException")
_NO_CODE = lazy_regex(r"""("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|#.*)""")
_ENDING = lazy_regex(r"exit|abort|fail|die|error|raise|skip", re.IGNORECASE)


def catches(resolver: Scopes, path: str, line: int, *exceptions: str, broadly: bool = False) -> bool:
    """Whether a `try` around a line expects one of these, or with `broadly` any exception."""
    functions = [
        each
        for each in resolver.functions_in(path)
        if each.function.start_line <= line <= each.function.end_line
    ]
    tries = [each for function in functions for each in resolver.scope(function).nodes(ir.Try)]
    handlers = [
        each
        for around in tries
        if around.catches and around.line < line < around.catches[0].line
        for each in around.catches
    ]
    return any(_caught(each) & {*exceptions, *(_BROAD if broadly else ())} for each in handlers)


def _caught(handler: ir.Catch) -> set[str]:
    written = handler.variable.type
    return {last_name(each.name) for each in written.arguments or (written,)} if written else set(_BROAD)


def unbound(program: Program, found: Diagnostic, quoted: list[str]) -> Fault | None:
    """Most paths that ty suspects cannot be taken, since one test decides the binding and the use."""
    resolver = program.index.resolver
    function = resolver.function_at(found.path, found.line)
    names = resolver.scope(function).nodes(ir.Name) if function else []
    use = next((each for each in names if (each.name, each.line) == (quoted[0], found.line)), None)
    return _unbound(resolver.scope(function), use) if function and use else None


def _unbound(scope: Scope, use: ir.Name) -> Fault | None:
    name, path, file = use.name, scope.path, scope.resolver.file(scope.path)
    if re.search(rf"{name}['\"] (?:not )?in (?:locals|dir|vars|globals)\(", scope.resolver.index.text(path)):
        return None
    if catches(scope.resolver, path, use.line, "NameError", "UnboundLocalError"):
        return None
    inner = [
        each
        for each in file.inner_imports.get(name, ())
        if each.within and each.within[0] <= use.line <= each.within[1]
    ]
    if inner:
        fault = Fault(
            "unbound", path, use.line, name, Message.of("shadowed", name=name), None, (path, inner[0].line)
        )
        return None if file.imports[name].within else fault
    bindings: list[ir.Node] = [each for each in scope.nodes(ir.Declare) if each.name == name]
    bindings += [each for each in scope.nodes(ir.Assign) if spelling(each.target) == name]
    bindings = sorted((each for each in bindings if each.line < use.line), key=lambda each: each.line)
    if not bindings or not (reason := _reason(scope, use, bindings)):
        return None
    return Fault(
        "unbound", path, use.line, name, Message.of(reason, name=name), None, (path, bindings[0].line)
    )


def _reason(scope: Scope, use: ir.Name, bindings: list[ir.Node]) -> str:
    around_use = dict(scope.ancestors(use))
    shared = set.intersection(*({node for node, _ in scope.ancestors(each)} for each in bindings))
    for holder, child in scope.ancestors(bindings[0]):
        # What stands between the use and the statement that it shares with the binding.
        between = [each for each in around_use if each not in shared]
        is_tested = any(_is_conditional(each, around_use[each]) for each in between)
        if holder not in shared or is_tested or any(isinstance(each, ir.Lambda) for each in between):
            continue
        if isinstance(holder, ir.Try) and child in holder.body:
            if any(isinstance(each, ir.Try) and each.catches for each in between):
                return ""
            # A handler may set a flag that keeps the use from running.
            flags = {spelling(each.target) for each in walk_here(holder.catches) if type(each) is ir.Assign}
            asked = [each.test for each in scope.nodes(ir.If) if holder.line < each.line < use.line]
            if reason := _after_failure(holder, child, bindings[0].line, around_use.get(holder)):
                return "" if reason == "swallowed" and flags & _variables(scope, asked) else reason
        if holder in around_use:
            break
    tops = {
        next((each for each, _ in reversed(list(scope.ancestors(one))) if each not in around_use), one)
        for one in bindings
    }
    top = tops.pop()
    if (
        tops
        or not isinstance(top, ir.If | ir.ForEach)
        or scope.lambda_around(use) is not scope.lambda_around(top)
    ):
        return ""
    outside = dict(scope.ancestors(top))
    inside = [
        each for each, child in around_use.items() if each not in outside and _is_conditional(each, child)
    ]
    if any(not isinstance(each, ir.If | ir.ForEach) for each in inside):
        return ""
    # A test of what the statement tests or sets may rule the path out, before the statement or after it.
    branches = [each for each in walk_here(top) if type(each) is ir.If]
    related = _variables(
        scope, [each.test for each in branches] + ([top.iterable] if type(top) is ir.ForEach else [])
    )
    related |= {spelling(each.target) for each in walk_here(top) if type(each) is ir.Assign} - {use.name}
    others = [
        each.test
        for each in scope.nodes(ir.If)
        if each.line < use.line
        and each not in branches
        and (each in outside or _leaves(each.then) or _leaves(each.otherwise))
    ]
    others += [each.test for each in inside if type(each) is ir.If]
    others += [each.iterable for each in inside if type(each) is ir.ForEach]
    others += [scope.only_value(each) for each in walk(others) if type(each) is ir.Name]
    related |= _variables(
        scope,
        [
            scope.only_value(each)
            for branch in branches
            for each in walk(branch.test)
            if type(each) is ir.Name
        ],
    )
    if related & _variables(scope, others):
        return ""
    if isinstance(top, ir.If):
        return "branch" if _may_skip((top,), bindings, []) else ""
    is_search = all(
        type(scope.parents.get(scope.parents.get(each, each))) in (ir.If, ir.Try) for each in bindings
    )
    is_refused = any(type(each) is ir.Jump and each.kind == "throw" for each in walk_here(top))
    return (
        "loop"
        if is_search and not is_refused and not top.otherwise and _may_skip(top.body, bindings, [])
        else ""
    )


def _variables(scope: Scope, tests: list[ir.Expression]) -> set[str]:
    values = (each for each in walk(tests) if isinstance(each, ir.Name | ir.Member))
    parts = {
        (each.callee if type(each) is ir.Call else getattr(each, "owner", None))
        for each in walk(tests)
        if not (type(each) is ir.Member and type(scope.parents.get(each)) is ir.Call)
    }
    return {spelling(each) for each in values if each not in parts}


def _leaves(block: ir.Block) -> bool:
    last = block[-1] if block else None
    called = spelling(last.value.callee) if type(last) is ir.Evaluate and type(last.value) is ir.Call else ""
    return type(last) is ir.Jump or (_ENDING.search(called) is not None and "log" not in called.lower())


def _may_skip(block: ir.Block, bindings: list[ir.Node], failed: list[ir.Expression]) -> bool:
    """Whether a way through the block binds nothing. `failed` are the tests of the arms before it."""
    if _leaves(block) and getattr(block[-1], "kind", "") != "break":
        return False
    for each in block:
        if type(each) is ir.If:
            # `elif not a` after `if a` stands for `else`.
            is_last = any(_is_opposite(each.test, other) for other in failed)
            is_skipped = not is_last and _may_skip(each.otherwise, bindings, [*failed, each.test])
            if not is_skipped and not _may_skip(each.then, bindings, []):
                return False
        elif not (
            type(each) is ir.Try and any(_may_skip(catch.body, bindings, []) for catch in each.catches)
        ) and any(node in bindings for node in walk_here(each)):
            return False
    return True


def _is_opposite(test: ir.Expression, other: ir.Expression) -> bool:
    """The same values under another operator."""
    leaves = [
        [spelling(each) for each in walk(one) if type(each) is not ir.Operation] for one in (test, other)
    ]
    return leaves[0] == leaves[1]


def _is_conditional(node: ir.Node, child: ir.Node) -> bool:
    if isinstance(node, ir.Operation):
        return node.operator in ("&&", "||") and child is not node.operands[0]
    if isinstance(node, ir.ForEach):
        return child is not node.iterable
    return isinstance(node, ir.Switch) or (
        isinstance(node, ir.If | ir.While | ir.Conditional) and child is not node.test
    )


def _after_failure(attempt: ir.Try, binding: ir.Node, line: int, place: ir.Node | None) -> str:
    """`place` is the part of the `try` that holds the use; None if the use follows it."""
    ahead = attempt.body[: attempt.body.index(binding) + 1]
    calls = [each for each in walk_here(ahead) if isinstance(each, ir.Call) and each.line <= line]
    if not any(
        called_name(each) not in ("time", "now", "len", "str", "debug", "info", "print") for each in calls
    ):
        return ""
    if place is None:
        return "swallowed" if any(map(_goes_on, attempt.catches)) else ""
    if isinstance(place, ir.Catch):
        # A narrow handler is mostly meant for a later statement.
        return (
            "handler"
            if _caught(place) & set(_BROAD)
            or (binding is attempt.body[-1] and not isinstance(binding, ir.ForEach))
            else ""
        )
    return "handler" if place in attempt.final else ""


def _goes_on(handler: ir.Catch) -> bool:
    return not any(_leaves((each,)) for each in walk_here(handler.body) if isinstance(each, ir.Statement))


def _unbound_in_finally(scope: Scope) -> Iterator[Fault]:
    """ty assumes that a `try` has run to its end before `finally`."""
    for attempt in scope.nodes(ir.Try) if scope.function.name != MODULE_CODE else ():
        names = {each.name: each for each in reversed(list(walk(attempt.final))) if isinstance(each, ir.Name)}
        assigned = {each.target for each in walk(attempt.final) if isinstance(each, ir.Assign)}
        for use in (each for each in names.values() if each not in assigned):
            if (
                isinstance(local := scope.local(use), ir.Declare)
                and attempt.line < local.line < attempt.final[0].line
            ):
                yield from filter(None, [_unbound(scope, use)])


def code_faults(program: Program, path: str) -> Iterator[Fault]:
    resolver, text = program.index.resolver, program.index.text(path)
    file, lines = resolver.file(path), split_lines(text)
    yield from _duplicate_functions(file, lines)
    yield from _imported_for_types(program, file, lines)
    for scope in map(resolver.scope, file.functions):
        yield from _unbound_in_finally(scope)
        for record in scope.nodes(ir.Record):
            seen: dict[object, ir.Pair] = {}
            for pair in record.pairs:
                if (
                    isinstance(key := pair.key, ir.Constant)
                    and (first := seen.setdefault((key.value, key.kind), pair)) is not pair
                ):
                    is_same = spelling(first.value) == spelling(pair.value) != "…"
                    if first.key:
                        yield duplicate(
                            path, "key", str(key.value), key.line, first.key.line, "info" if is_same else None
                        )
        yield from call_faults(scope)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _duplicate_functions(file: DeclaredFile, lines: list[str]) -> Iterator[Fault]:
    for namesakes in file.labelled.values():
        for first, second in pairwise(each.function for each in namesakes):
            between = [each for each in lines[first.end_line : second.start_line - 1] if each.strip()]
            depth = _indent(lines[first.line - 1])
            is_branch = any(_indent(each) < depth and each.lstrip()[0] != "#" for each in between)
            is_used = any(
                _indent(each) == depth and re.search(rf"\b{first.name}\b", each) for each in between
            )
            is_registered = any(
                last_name(each.name) not in PLAIN_DECORATORS
                for each in (*first.annotations, *second.annotations)
            )
            if not (is_branch or is_used or is_registered) and first.name != "_":
                is_same = lines[first.line - 1 : first.end_line] == lines[second.line - 1 : second.end_line]
                yield duplicate(
                    file.path, "function", second.name, second.line, first.line, "info" if is_same else None
                )


def _imported_for_types(program: Program, file: DeclaredFile, lines: list[str]) -> Iterator[Fault]:
    facts, resolver = file.facts, program.index.resolver
    absent = {each.alias: each for each in facts.imports if each.is_for_types and not each.within}
    for name in (
        *(each.alias for each in facts.imports if not each.is_for_types and not each.within),
        *file.variables(),
        *file.types,
        *file.labelled,
    ):
        absent.pop(name, None)
    if not absent:
        return
    uses: list[tuple[str, int]] = []
    for scope in map(resolver.scope, file.functions):
        uses += [
            (each.name, each.line)
            for each in scope.nodes(ir.Name)
            if each.name in absent and not scope.local(each)
        ]
    if not any(
        line.startswith("from __future__") and "annotations" in line for line in lines
    ) and not _defers_annotations(program):
        typed = [each for function in facts.functions for each in function.parameters]
        typed += [each for owner in facts.types for each in owner.fields if "instance" not in each.modifiers]
        places = [(each.type, range(each.line, each.line + 1)) for each in (*typed, *facts.variables)]
        for function in facts.functions:
            last = max((function.line, *(each.line for each in function.parameters)))
            places.append((function.returns, range(last, last + 2)))
        for written, numbers in places:
            for name in names_in(None, written) & absent.keys():
                annotation = re.compile(rf"(?::|->)[^=]*(?<![\w.]){name}\b")
                uses += [
                    (name, n)
                    for n in numbers
                    if n <= len(lines)
                    and annotation.search(_NO_CODE.sub("", lines[n - 1]))
                    and (n == numbers[0] or "->" in lines[n - 1])
                ]
    for name, line in sorted(uses, key=lambda each: each[1]):
        is_written = name in _NO_CODE.sub("", lines[line - 1])
        inner = [each.within for each in file.inner_imports.get(name, ()) if each.line < line]
        is_written = is_written and not any(each and line <= each[1] for each in inner)
        if is_written and not _is_for_types(lines, line) and (imported := absent.pop(name, None)):
            yield Fault(
                "undefined",
                file.path,
                line,
                name,
                Message.of("for-types", name=name),
                None,
                (file.path, imported.line),
            )


def _is_for_types(lines: list[str], number: int) -> bool:
    depth = _indent(lines[number - 1]) + 1
    for line in reversed(lines[:number]):
        if line.strip() and _indent(line) < depth:
            depth = _indent(line)
            if "TYPE_CHECKING" in line or line.lstrip().startswith("type "):
                return True
    return False


def _defers_annotations(program: Program) -> bool:
    """Python does so from 3.14."""
    settings = (each for each in program.index.paths_in("toml") if each.endswith("pyproject.toml"))
    return any(
        re.search(r"""python *= *["'][>=~^ ]*3\.(1[4-9]|[2-9]\d)""", program.index.text(each))
        for each in settings
    )
