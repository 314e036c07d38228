"""Making findings and failures of what patterns and checks found."""

from collections.abc import Iterator

from msgspec import structs

from redline.errors import UnreadableError
from redline.findings import SEVERITIES, Citation, Coverage, Evidence, Finding, Hit, Lead
from redline.i18n import tr, translated
from redline.review.grading import severity_of
from redline.review.novelty import Novelty
from redline.review.placement import Place, Placement
from redline.review.running import SECRETS_CHECK, Outcome, Runner, Scope
from redline.review.stages import Prepared
from redline.review.triage import of_base
from redline.rules.messages import advice_of, evidence_of, message_of, text_of
from redline.rules.rule import Rule
from redline.rules.ruleset import TiedClause

_MAX_EVIDENCE = 20
# More damage than this in changed code means that it was not really analysed.
_TOLERATED_DAMAGED_LINES = 2


def run_checks(prepared: Prepared, scope: Scope) -> None:
    """Fills in the findings, the unconfirmed matches and the failures of `prepared`."""
    runner = Runner(prepared, scope)
    prepared.program, outcome = runner.program, runner.run()
    for path, reason in outcome.stopped.items():
        _fail(prepared, path, reason)
    novelty, placement = Novelty(prepared.change), Placement(prepared.change)
    waiting = {rule for rule, hits in outcome.on_head.items() if any(hit.covered_by for hit in hits)}
    for rule in sorted(prepared.rules.rules, key=lambda rule: (not rule.has_pattern, rule.id in waiting)):
        if rule.id in outcome.on_head:
            findings = list(_new_findings(prepared, rule, outcome, novelty, placement))
            (prepared.unconfirmed if rule.confirm else prepared.findings).extend(_merged(findings))
    _drop_covered(prepared)
    _record_failures(prepared, scope, outcome)
    _record_damage(prepared, outcome)
    _record_templates(prepared, scope, outcome.templates)


def _drop_covered(prepared: Prepared) -> None:
    """A rule's option `covered_by` names those that say more about the same fault on the same line."""
    covering = {rule.id: rule.options.get("covered_by", ()) for rule in prepared.rules.rules}
    found = {(each.rule, each.path, each.line) for each in prepared.findings}
    prepared.findings[:] = [
        each
        for each in prepared.findings
        if not any((other, each.path, each.line) in found for other in covering.get(each.rule, ()))
    ]


def _new_findings(
    prepared: Prepared, rule: Rule, outcome: Outcome, novelty: Novelty, placement: Placement
) -> Iterator[Finding]:
    on_head, on_base = outcome.on_head[rule.id], outcome.on_base.get(rule.id)
    try:
        for hit in novelty.new_hits(on_head, on_base) if on_base else on_head:
            place = placement.place_of(hit)
            if not _is_reportable(prepared, rule, hit, place):
                continue
            if hit.covered_by and any(
                each.rule == hit.covered_by and each.path == place.path for each in prepared.findings
            ):
                continue
            finding = _finding(prepared, rule, hit, place)
            if hit.question:
                question = text_of(rule, hit.question)
                lead = Lead(place.path, place.line, question, finding.evidence, finding.category)
                prepared.leads.append(structs.replace(lead, removed_line=place.removed_line))
            else:
                if (place.path, place.line) != (hit.path, hit.line):
                    places = prepared.fault_places.setdefault((rule.id, place.path, place.line), set())
                    places.add((hit.path, hit.line))
                yield finding
    except UnreadableError as error:
        # Facts may come from the cache, or from one side, while the text is not to be had.
        _fail(prepared, error.path or rule.id, error.message)


def _fail(prepared: Prepared, path: str, reason: str) -> None:
    if path not in prepared.coverage or prepared.coverage[path].status != "failed":
        prepared.coverage[path] = Coverage(path, "failed", reason)


def _record_failures(prepared: Prepared, scope: Scope, outcome: Outcome) -> None:
    """What the checks could not read or finish, on either side and wherever it lies."""
    on_head = prepared.index.failures | outcome.unread
    reviewed = {file.path for file in prepared.files}
    new_paths = {file.old_path: file.path for file in prepared.change.files}
    failures = [(prepared.index, path, path, reason) for path, reason in sorted(on_head.items())]
    for old_path, reason in (scope.base_index.failures | outcome.unread_before).items():
        if (path := new_paths.get(old_path, old_path)) not in on_head:
            failures.append((scope.base_index, old_path, path, of_base(reason)))
    for index, indexed_path, path, reason in failures:
        if (path in reviewed and index is prepared.index) or scope.is_needed(index, indexed_path):
            prepared.unread_context.append(path)
            is_listed = path in prepared.coverage
            _fail(
                prepared,
                path,
                reason
                if is_listed
                else tr("not under review, but the checks need it: {reason}", reason=translated(reason)),
            )
        elif path not in prepared.coverage:
            prepared.notes.append(
                tr(
                    "{path} is not under review, but could not be followed into: {reason}",
                    path=path,
                    reason=translated(reason),
                )
            )


def _record_damage(prepared: Prepared, outcome: Outcome) -> None:
    for file in prepared.files:
        stretches = outcome.damaged_lines.get(file.path)
        if not stretches or prepared.coverage[file.path].status != "reviewed":
            continue
        damaged = {line for first, last in stretches for line in range(first, last + 1)}
        reason = tr("syntax error near line {line}; the code there could not be analysed", line=min(damaged))
        changed = file.change.added_lines()
        if len(damaged & changed) > min(_TOLERATED_DAMAGED_LINES, len(changed) // 4):
            _fail(prepared, file.path, reason)
        else:
            prepared.coverage[file.path] = structs.replace(prepared.coverage[file.path], reason=reason)


def _record_templates(prepared: Prepared, scope: Scope, templates: set[str]) -> None:
    """A template is text, so only the rules that read text stay with it."""
    for position, file in enumerate(prepared.files):
        if file.path not in templates or prepared.coverage[file.path].status != "reviewed":
            continue
        from redline.syntax.code_templates import is_in_template_folder

        before = scope.base_index.facts(file.change.old_path) if file.change.old_path else None
        if before and not before.damaged_lines and not is_in_template_folder(file.path):
            _fail(prepared, file.path, tr("was source code, and now has the syntax of a template"))
            continue
        rules = tuple(rule for rule in file.rules if rule.regex or rule.is_prose)
        prepared.files[position] = structs.replace(file, rules=rules)
        reason = tr("a code generator's template, read as text")
        prepared.coverage[file.path] = structs.replace(prepared.coverage[file.path], reason=reason)


def _is_reportable(prepared: Prepared, rule: Rule, hit: Hit, place: Place) -> bool:
    if any(prepared.rules.is_off(rule.id, path) for path in {place.path, hit.path}):
        return False
    involved = {place.path, hit.path, *(step.path for step in hit.evidence)}
    if rule.has_pattern:
        return True
    if not any(_is_in_scope(prepared, rule, path) for path in {place.path, hit.path}):
        return False
    # A fault that lies wholly in generated code is nobody's to mend.
    skipped = [
        path for path in involved if path in prepared.coverage and prepared.coverage[path].status == "skipped"
    ]
    return rule.check == SECRETS_CHECK or len(skipped) < len(involved)


def _is_in_scope(prepared: Prepared, rule: Rule, path: str) -> bool:
    text = _text_for_scope(prepared, rule, path)
    return prepared.rules.applies(rule, path, text, prepared.index.is_test(path))


def _text_for_scope(prepared: Prepared, rule: Rule, path: str) -> str:
    """The file is read only if the rule, or a clause that asks for it, has `contains`."""
    scopes = (rule, *(demand.source for demand in prepared.rules.demands.get(rule.id, ())))
    side = prepared.change.head if path in prepared.change.head else prepared.change.base
    return (side.text(path) or "") if any(each.contains for each in scopes) else ""


def _finding(prepared: Prepared, rule: Rule, hit: Hit, place: Place) -> Finding:
    is_at_home = place == Place(hit.path, hit.line)
    evidence = evidence_of(rule, hit)
    message = message_of(rule, hit)
    advice = advice_of(rule, hit)
    is_shown = any(step.path == hit.path and step.line == hit.line for step in evidence)
    if not is_at_home and not is_shown and not (hit.removed and hit.removed.path == hit.path):
        evidence += (Evidence(hit.path, hit.line, tr("the fault shows here")),)
    demand = _demand_for(prepared, rule, hit.path) or _demand_for(prepared, rule, place.path)
    return Finding(
        rule=rule.id,
        severity=prepared.rules.severity_set_for(rule.id, place.path)
        or severity_of(prepared, rule, hit, demand),
        category=rule.category,
        source="check",
        path=place.path,
        line=place.line,
        end_line=(hit.end_line or hit.line) if is_at_home else place.line,
        message=message,
        suggestion="" if advice == message else advice,
        cwe=rule.cwe,
        evidence=evidence,
        replacement=hit.replacement if is_at_home else None,
        clause=Citation(demand.clause.text, demand.source.path, demand.clause.line) if demand else None,
        is_flow=hit.is_flow,
        removed_line=place.removed_line,
        subject=hit.subject,
    )


def _demand_for(prepared: Prepared, rule: Rule, path: str) -> TiedClause | None:
    if rule.id not in prepared.rules.demands:
        return None
    return prepared.rules.demand_for(rule.id, path, _text_for_scope(prepared, rule, path))


def _merged(findings: list[Finding]) -> list[Finding]:
    """One finding for each line and subject: the gravest, with the victims of the others as evidence."""
    merged: dict[tuple[str, int, str], Finding] = {}
    for finding in sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)):
        key = (finding.path, finding.line, "" if finding.is_flow else finding.subject)
        first = merged.setdefault(key, finding)
        if first is not finding and not first.is_flow:
            evidence = tuple(dict.fromkeys(first.evidence + finding.evidence))[:_MAX_EVIDENCE]
            merged[key] = structs.replace(first, evidence=evidence)
    return list(merged.values())
