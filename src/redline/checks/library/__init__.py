"""What Java's libraries demand of their callers. A rule's `kind` names a module here."""

from collections.abc import Iterator

from redline.checks.inspection import inspect
from redline.checks.program import Program
from redline.findings import Hit
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    return inspect(program, rule, __name__)
