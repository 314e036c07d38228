"""How the `rules` commands look in a terminal."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from redline.cli.output import table_lines
from redline.review.examples import RuleTest
from redline.rules.listing import Listed, ListedClause, clause_summary
from redline.rules.rule import Rule
from redline.text import counted, shortened

_MAX_SCOPE_WIDTH = 48
_MAX_CLAUSE_WIDTH = 60
_SUBJECTS = {
    "background": "overview or command",
    "inventory": "list of parts",
    "setup": "local set-up",
    "git": "git workflow",
    "assistant": "assistant's manner",
}


def rule_table(entries: list[Listed], is_for_a_path: bool) -> Iterator[str]:
    heading = ["RULE", "SEVERITY", "ENFORCED BY", "TOKENS", "FROM", "WHY" if is_for_a_path else "APPLIES TO"]
    rows = []
    for entry in entries:
        origin = f"built-in: {entry.pack}" if entry.source == "built-in" else entry.path
        scope = shortened(_scope(entry), _MAX_SCOPE_WIDTH)
        if entry.asked_for_by and not is_for_a_path:
            scope = f"where {entry.asked_for_by} asks for it"
        if entry.why:
            scope = entry.why if entry.applies else f"{'no' if is_for_a_path else 'off'}: {entry.why}"
        rows.append([entry.id, entry.severity, _enforcer(entry), f"{entry.tokens:,}", origin, scope])
    return table_lines(heading, rows)


def clause_table(entries: list[Listed]) -> Iterator[str]:
    rows = [
        [
            f"{entry.path}:{clause.line}",
            _status(clause),
            shortened(" ".join(clause.text.split()), _MAX_CLAUSE_WIDTH),
        ]
        for entry in entries
        for clause in entry.prose_clauses
    ]
    if rows:
        yield ""
        yield from table_lines(["CLAUSE", "ENFORCED BY", "TEXT"], rows)
        yield ""
        yield from clause_summary(entries)


def _status(clause: ListedClause) -> str:
    if clause.set_aside_as:
        return f"set aside: {_SUBJECTS[clause.set_aside_as]}"
    enforcers = [*clause.checks, *([] if clause.enforced_by == "check" else [clause.enforced_by.split()[-1]])]
    return ", ".join(enforcers) + (f" (see {', '.join(clause.suggested)})" if clause.suggested else "")


def rule_details(entry: Listed, rule: Rule) -> Iterator[str]:
    match = rule.match if isinstance(rule.match, str | None) else msgspec.json.encode(rule.match).decode()
    verdict = {None: "Off", True: "Applies", False: "Does not apply"}[entry.applies]
    facts = {
        "From": f"{entry.path} ({entry.source}, {entry.dialect} format)",
        "Scope": f"{_scope(entry)} (trigger: {entry.trigger})",
        "Severity": f"{entry.severity} (priority {entry.priority})",
        "Category": ", ".join([entry.category, *(f"CWE-{number}" for number in entry.cwe)]),
        "Enforced by": _enforcer(entry),
        "Cost": counted(entry.tokens, "token"),
        "Check": rule.check,
        "Match": match,
        "Regex": "  or  ".join(rule.regex),
        "Where": rule.where and msgspec.json.encode(rule.where).decode(),
        "Options": rule.options and msgspec.json.encode(rule.options).decode(),
        "Fix": rule.fix,
        "Message": rule.message,
        "Model": rule.model,
        verdict: entry.why,
    }
    yield f"{entry.id}: {entry.description}\n"
    yield from (f"{name + ':':<16}{value}" for name, value in facts.items() if value)
    if messages := {name: text for name, text in (rule.builtin_messages | rule.messages).items() if name}:
        yield "Messages:"
        yield from (f"  {name}: {text}" for name, text in messages.items())
    if not rule.is_prose:
        yield f"\n{rule.prose}"
        return
    heading = None
    for number, clause in enumerate(rule.clauses, 1):
        if clause.heading != heading:
            heading = clause.heading
            yield f"\n{heading}".rstrip(" ")
        place = ", ".join(filter(None, [f"line {clause.line}", clause.severity]))
        yield f"{number:>4}. ({place}) " + clause.text.replace("\n", "\n      ")
    if any(clause.enforced_by != "model" or clause.suggested for clause in entry.prose_clauses):
        yield from clause_table([entry])


def test_results(tests: list[RuleTest]) -> Iterator[str]:
    for test in tests:
        detail = counted(len(test.examples), "example") if test.status == "passed" else test.reason
        yield f"{test.status:<11} {test.id}" + ("" if test.status in ("failed", "error") else f" ({detail})")
        for example in test.examples:
            if example.status not in ("passed", "not tested"):
                yield f"  {test.path}:{example.line}: {example.status}: {example.detail}"
    tally = Counter(test.status for test in tests)
    yield f"\n{counted(len(tests), 'rule')}: " + ", ".join(f"{count} {name}" for name, count in tally.items())


def _enforcer(entry: Listed) -> str:
    return f"{entry.enforced_by}, then model" if entry.confirm else entry.enforced_by


def _scope(entry: Listed) -> str:
    parts = [", ".join(entry.globs or entry.languages) or "every file"]
    if entry.contains:
        parts.append(f"containing {' or '.join(entry.contains)}")
    if entry.trigger == "description":
        parts.append("where its description fits")
    return " ".join(parts)
