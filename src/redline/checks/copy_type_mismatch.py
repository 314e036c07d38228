"""A property that has one type on one side of a copy and another on the other."""

import re
from collections.abc import Iterator

from redline.analysis.beans.copies import Copies, Copy
from redline.analysis.beans.knowledge import KNOWLEDGE
from redline.checks.edited_beans import copies_under_review
from redline.checks.program import Program
from redline.findings import Hit, Message, Note, Span
from redline.program.java.calls import boxed_name
from redline.program.resolver import Resolver
from redline.program.symbols import Property, ResolvedType
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    copies = program.index.shared(Copies)
    hits = [hit for copy in copies_under_review(program) for hit in _mismatches(program, copies, copy)]
    yield from {hit.key: hit for hit in reversed(list(program.concerned(hits)))}.values()


def _mismatches(program: Program, copies: Copies, copy: Copy) -> Iterator[Hit]:
    resolver = program.index.resolver
    for name, field in resolver.properties(copy.target).items():
        if name in copy.handled and name not in copy.renamed:
            continue
        value = copies.source_of(copy, name)
        if value is None or value.type is None or field.type is None or value.type == field.type:
            continue
        if copy.on_mismatch == "converted":
            is_wrong = _narrows(value.type, field.type)
        else:
            is_wrong = (
                field.is_writable and value.is_readable and _cannot_assign(resolver, value.type, field.type)
            )
        if is_wrong and not copies.is_set_beside(copy, name):
            is_minor = copy.on_mismatch == "converted" and _is_small(value, field, program.other is None)
            yield _hit(copy, value, field, is_minor)


def _narrows(source: ResolvedType, target: ResolvedType) -> bool:
    widths = KNOWLEDGE.number_widths
    if len(source.arguments) == len(target.arguments) == 1:
        return _narrows(source.arguments[0], target.arguments[0])
    given, wanted = boxed_name(source), boxed_name(target)
    return given in widths and wanted in widths[: widths.index(given)]


def _is_small(value: Property, field: Property, is_old: bool) -> bool:
    """Codes and counts fit a narrower whole number. Amounts outgrow it, and fractions are cut.

    An id that is too wide is so from the first row, so one in old code has proved to fit.
    """
    is_whole = value.type is not None and boxed_name(value.type) in ("Integer", "Long", "Short")
    may_grow = re.search(r"(?i)price|amount|money|balance|size|time$", field.name)
    return is_whole and not may_grow and (is_old or not re.search(r"^id$|Ids?$", field.name))


def _cannot_assign(resolver: Resolver, source: ResolvedType, target: ResolvedType) -> bool:
    """True only where that is sure: a library's type may have supertypes that the index does not know."""
    if source.is_variable or target.is_variable or "?" in (source.name, target.name):
        return False
    same = source if boxed_name(source) == boxed_name(target) and source.declared is target.declared else None
    if same := same or next((each for each in resolver.supertypes(source) if each.name == target.name), None):
        pairs = zip(same.arguments, target.arguments, strict=False)
        return any(_cannot_assign(resolver, inner, wanted) for inner, wanted in pairs)
    if target.declared is not None:
        return True
    is_source_known = source.declared is not None or boxed_name(source) in KNOWLEDGE.value_types
    return is_source_known and boxed_name(target) in KNOWLEDGE.value_types


def _hit(copy: Copy, value: Property, field: Property, is_minor: bool) -> Hit:
    given, wanted = (f"{each.owner.declaration.name}.{each.name}" for each in (value, field))
    return Hit(
        path=field.path,
        line=field.line,
        message=Message.of(
            copy.on_mismatch,
            target=wanted,
            target_type=str(field.type),
            source=given,
            source_type=str(value.type),
            tool=copy.tool,
        ),
        severity="info" if is_minor else None,
        evidence=(
            Note(value.path, value.line, Message.of("type", field=given, type=str(value.type))),
            Note(copy.path, copy.line, Message.of("copy", tool=copy.tool)),
            Note(field.path, field.line, Message.of("type", field=wanted, type=str(field.type))),
        ),
        key=f"{given} {value.type} {wanted} {field.type}",
        causes=(Span(value.path, value.line, value.line),),
        subject=field.name,
    )
