"""What a change takes away from code that stays. The option `what` names the kind."""

from collections.abc import Iterable

from redline.checks.program import Program
from redline.findings import Hit
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterable[Hit]:
    if program.base is None:
        return ()
    from redline.checks.removed import addresses, awaits, losses

    if rule.options["what"] == "await":
        return awaits.hits(program)
    hits = program.shared(losses.hits).get(rule.options["what"], [])
    return [*hits, *addresses.hits(program)] if rule.options["what"] == "authorization" else hits
