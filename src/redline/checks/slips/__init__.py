"""Slips of the hand, seen within one function. A rule's option `kind` names a module here."""

from collections.abc import Iterable
from importlib import import_module

from redline.checks.program import Program
from redline.findings import Hit
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterable[Hit]:
    hits: Iterable[Hit] = import_module(f"{__name__}.{rule.options['kind']}").find(program)
    return hits
