"""Endpoints that let a caller reach more than their own data. The option `fault` names the kind."""

from collections.abc import Iterator
from importlib import import_module

from redline.checks.program import Program
from redline.findings import Hit
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    yield from import_module(f"{__name__}.{rule.options['fault']}").hits(program)
