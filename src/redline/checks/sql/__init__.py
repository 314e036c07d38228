"""SQL against its tables, its parameters and its earlier version. The option `fault` picks the kind."""

from collections.abc import Iterator
from importlib import import_module

from redline.checks.program import Program
from redline.checks.sql.reviewed import Reviewed
from redline.findings import Hit
from redline.rules.rule import Rule

_FINDERS = {
    "syntax": "syntax.syntax_errors",
    "unknown-column": "columns.unknown_columns",
    "accidental-alias": "columns.accidental_aliases",
    "keys": "keys.mismatched_keys",
    "declarations": "declarations.faulty_declarations",
    "entity": "entities.fields_without_columns",
    "wrong-parameter": "parameters.wrong_parameters",
    "test": "parameters.faulty_tests",
    "arguments": "arguments.miscounted_arguments",
    "unselected": "results.unselected_columns",
    "null-aggregate": "results.null_aggregates",
    "no-where": "conditions.unrestricted_writes",
    "condition-removed": "conditions.removed_conditions",
}
"""The other kinds need nothing but the statement."""


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    reviewed, kind = program.shared(Reviewed), str(rule.options.get("fault", ""))
    if not reviewed.has_work:
        return
    if kind in _FINDERS:
        module, _, name = _FINDERS[kind].partition(".")
        hits = getattr(import_module(f"{__name__}.{module}"), name)(reviewed)
    else:
        hits = reviewed.hits(kind)
    yield from map(reviewed.lowered_if_unused, program.concerned(hits))
