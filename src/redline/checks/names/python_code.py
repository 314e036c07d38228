"""Python's faults that ty does not report."""

import re
from collections.abc import Iterator
from itertools import pairwise

from redline.checks.names.faults import Fault, duplicate
from redline.checks.names.python_calls import PLAIN_DECORATORS, call_faults
from redline.checks.program import Program
from redline.findings import Message
from redline.program import ir
from redline.program.declarations import DeclaredFile
from redline.program.scope import Scopes
from redline.program.walking import (
    last_name,
    names_in,
    spelling,
)
from redline.regexes import lazy_regex
from redline.text import split_lines

BROAD = ("Exception", "BaseException")
_NO_CODE = lazy_regex(r"""("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|#.*)""")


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
    return any(caught(each) & {*exceptions, *(BROAD if broadly else ())} for each in handlers)


def caught(handler: ir.Catch) -> set[str]:
    written = handler.variable.type
    return {last_name(each.name) for each in written.arguments or (written,)} if written else set(BROAD)


def code_faults(program: Program, path: str) -> Iterator[Fault]:
    resolver, text = program.index.resolver, program.index.text(path)
    file, lines = resolver.file(path), split_lines(text)
    yield from _duplicate_functions(file, lines)
    yield from _imported_for_types(program, file, lines)
    for scope in map(resolver.scope, file.functions):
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
