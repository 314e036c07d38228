"""Faults with Spring's proxies, transactions, injection, mappings, caches and Reactor."""

from collections.abc import Iterator

from redline.checks.inspection import inspect
from redline.checks.program import Program
from redline.findings import Hit
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    return inspect(program, rule, __name__)
