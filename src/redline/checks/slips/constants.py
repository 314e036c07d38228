"""Two constants with one value, where each was meant to have its own."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from redline.analysis.naming import words_of
from redline.checks.program import Program
from redline.findings import Hit, Message, Note
from redline.program import ir
from redline.program.facts import Variable

_LONGEST_ENUM = 40
_ROLES = frozenset({"default", "key", "name", "legacy", "old", "prefix", "value"})


def repeated_constants(program: Program) -> Iterator[Hit]:
    for path in program.paths_in("java", "typescript", "python", "go"):
        facts = program.index.facts(path)
        for row in (facts.variables, *(each.fields for each in facts.types)) if facts else ():
            for first, second in (*_same_codes(row), *_copied_texts(row)) if len(row) > 1 else ():
                if not second.annotations and not first.annotations and not program.index.is_test(path):
                    message = Message.of("constant", name=second.name, other=first.name)
                    note = Note(path, first.line, Message.of("first"))
                    # In a long list of error codes, a twin that is far away may be meant.
                    is_listed = (
                        isinstance(second.value, ir.New)
                        and second.line > first.line + 1
                        and (len(row) > _LONGEST_ENUM or "constant" not in second.modifiers)
                    )
                    yield Hit(
                        path=path,
                        line=second.line,
                        message=message,
                        evidence=(note,),
                        severity="info" if is_listed else None,
                        # A second name for one text is often an alias.
                        is_minor_if_old=isinstance(second.value, ir.Constant),
                    )


def _same_codes(row: Sequence[Variable]) -> Iterator[tuple[Variable, Variable]]:
    """Members of an enum, or error codes, whose first argument tells nearly all of them apart."""
    firsts: dict[tuple[str, int], Variable] = {}
    twins = []
    for each in row:
        match each.value:
            case ir.New(type=kind, arguments=(ir.Constant(value=int(code)), _, *_)) if type(code) is int:
                if (first := firsts.setdefault((kind.name, code), each)) is not each:
                    twins.append((first, each))
    # Statuses of HTTP and factors are shared on purpose, and are not counted up.
    codes = {code for _, code in firsts}
    is_counted = any(code + 1 in codes for code in codes) and not all(200 <= code < 600 for code in codes)
    return iter(twins if is_counted and len(twins) <= max(1, len(firsts) // 20) else ())


def _copied_texts(row: Sequence[Variable]) -> Iterator[tuple[Variable, Variable]]:
    """Neighbours with one text, which spells the name of only one of them."""
    for first, second in pairwise(row):
        match first.value, second.value:
            case ir.Constant(value=str(text)), ir.Constant(value=str(other)) if (
                text == other and first.name.isupper()
            ):
                own, theirs, spelt = (set(words_of(each)) for each in (second.name, first.name, text))
                if (
                    own & theirs
                    and theirs - own
                    and theirs - own <= spelt
                    and own - theirs
                    and not (own - theirs) & (spelt | _ROLES)
                ):
                    yield first, second
