"""How the `rules` commands look in a terminal."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from redline.cli.output import table_lines
from redline.i18n import either, listed, tr, translatable, translated
from redline.review.examples import RuleTest
from redline.rules.listing import Listed, ListedClause, clause_summary
from redline.rules.rule import Rule
from redline.text import counted, shortened

_MAX_SCOPE_WIDTH = 48
_MAX_CLAUSE_WIDTH = 60
_SUBJECTS = {
    "background": translatable("overview or command"),
    "inventory": translatable("list of parts"),
    "setup": translatable("local set-up"),
    "git": translatable("git workflow"),
    "assistant": translatable("assistant's manner"),
}


def rule_table(entries: list[Listed], is_for_a_path: bool) -> Iterator[str]:
    heading = [tr("RULE"), tr("SEVERITY"), tr("ENFORCED BY"), tr("TOKENS"), tr("FROM")]
    heading.append(tr("WHY") if is_for_a_path else tr("APPLIES TO"))
    rows = []
    for entry in entries:
        origin = tr("built-in: {pack}", pack=entry.pack) if entry.source == "built-in" else entry.path
        scope = shortened(_scope(entry), _MAX_SCOPE_WIDTH)
        if entry.asked_for_by and not is_for_a_path:
            scope = tr("where {clause} asks for it", clause=entry.asked_for_by)
        if entry.why and entry.applies:
            scope = entry.why
        elif entry.why:
            scope = tr("no: {why}", why=entry.why) if is_for_a_path else tr("off: {why}", why=entry.why)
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
        yield from table_lines([tr("CLAUSE"), tr("ENFORCED BY"), tr("TEXT")], rows)
        yield ""
        yield from clause_summary(entries)


def _status(clause: ListedClause) -> str:
    if clause.set_aside_as:
        return tr("set aside: {subject}", subject=translated(_SUBJECTS[clause.set_aside_as]))
    others = {"check": [], "pattern": [tr("pattern")]}.get(clause.enforced_by, [tr("model")])
    enforcers = listed([*clause.checks, *others])
    if not clause.suggested:
        return enforcers
    return tr("{enforcers} (see {rules})", enforcers=enforcers, rules=listed(clause.suggested))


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
    enforcer = {"syntax": tr("syntax"), "check": tr("check"), "model": tr("model")}[entry.enforced_by]
    return tr("{enforcer}, then model", enforcer=enforcer) if entry.confirm else enforcer


def _scope(entry: Listed) -> str:
    scope = listed(entry.globs or entry.languages) or tr("every file")
    if entry.contains:
        scope = tr("{files} containing {texts}", files=scope, texts=either(entry.contains))
    return tr("{files} where its description fits", files=scope) if entry.trigger == "description" else scope
