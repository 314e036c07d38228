"""Running patterns and checks on both sides of a change."""

from collections.abc import Callable, Iterator

from msgspec import Struct, structs

from redline.checks.program import Program, load_check
from redline.crashes import record_crash
from redline.errors import AnalysisError, RedlineError, UnreadableError
from redline.findings import SEVERITIES, Coverage, Evidence, Finding, Hit, Lead
from redline.git.change import FileChange
from redline.program.index import Index
from redline.review.novelty import Novelty
from redline.review.patterns import Patterns
from redline.review.placement import Place, Placement
from redline.review.stages import Prepared
from redline.review.triage import of_base
from redline.rules.messages import evidence_of, message_of, text_of
from redline.rules.rule import Rule

SECRETS_CHECK = "secrets"

_MAX_EVIDENCE = 20
# More damage than this in changed code means that it was not really analysed.
_TOLERATED_DAMAGED_LINES = 2


class Scope(Struct, frozen=True):
    """Which files get more than their coverage entry shows."""

    for_secrets: list[FileChange]
    for_program: list[FileChange]
    """Also generated and deleted files, whose change can break code elsewhere."""
    base_index: Index
    is_needed: Callable[[Index, str], bool]
    """Whether a file that is not under review, and cannot be read, makes the review incomplete."""


class _RuleHits(Struct, frozen=True):
    rule: Rule
    on_head: list[Hit]
    on_base: list[Hit]


def run_checks(prepared: Prepared, scope: Scope) -> None:
    """Fills in the findings, the unconfirmed matches and the failures of `prepared`."""
    change = prepared.change
    novelty = Novelty(change)
    placement = Placement(change)
    program = _program(prepared, scope.for_program, prepared.index, scope.base_index)
    secrets = _program(
        prepared, scope.for_secrets, prepared.index.of(change.head), prepared.index.of(change.base)
    )
    prepared.index.prefetch(program.paths)
    patterns = Patterns(prepared, scope.base_index)
    matched = [_RuleHits(*each) for each in patterns.hits()]
    for path, reason in patterns.failures.items():
        _fail(prepared, path, reason)
    for hits in (*matched, *_check_hits(prepared, scope, program, secrets)):
        findings = list(_new_findings(prepared, hits, novelty, placement))
        (prepared.unconfirmed if hits.rule.confirm else prepared.findings).extend(_merged(findings))
    _record_failures(prepared, scope, program)
    for path, reason in (secrets.index.failures | secrets.failures).items():
        if path in secrets.paths:
            _fail(prepared, path, reason)
    _record_damage(prepared)


def _new_findings(
    prepared: Prepared, hits: _RuleHits, novelty: Novelty, placement: Placement
) -> Iterator[Finding]:
    try:
        for hit in novelty.new_hits(hits.on_head, hits.on_base) if hits.on_base else hits.on_head:
            place = placement.place_of(hit)
            if not _is_reportable(prepared, hits.rule, hit, place):
                continue
            finding = _finding(prepared, hits.rule, hit, place)
            if hit.question:
                question = text_of(hits.rule, hit.question)
                lead = Lead(place.path, place.line, question, finding.evidence, finding.category)
                prepared.leads.append(structs.replace(lead, removed_line=place.removed_line))
            else:
                yield finding
    except UnreadableError as error:
        # Facts may come from the cache, or from one side, while the text is not to be had.
        _fail(prepared, error.path or hits.rule.id, error.message)


def _fail(prepared: Prepared, path: str, reason: str) -> None:
    if path not in prepared.coverage or prepared.coverage[path].status != "failed":
        prepared.coverage[path] = Coverage(path, "failed", reason)


def _check_hits(prepared: Prepared, scope: Scope, program: Program, secrets: Program) -> Iterator[_RuleHits]:
    progress = prepared.request.progress
    applying = {rule.id for file in prepared.files for rule in file.rules}
    for file in scope.for_program:
        if prepared.coverage[file.path].status == "skipped":
            applying.update(rule.id for rule in prepared.rules.for_file(file.path, ""))
    rules = [rule for rule in prepared.rules.rules if rule.check and not rule.has_pattern]
    for done, rule in enumerate(rules):
        progress("Running checks", done + 1, len(rules))
        side = secrets if rule.check == SECRETS_CHECK else program
        if side is secrets or rule.id in applying:
            hits = _run_check(prepared, rule, side, side)
            old_hits = []
            if hits and side.base and side.base.paths:
                old_hits = _run_check(prepared, rule, side.base, side)
            yield _RuleHits(rule, hits, old_hits)


def _program(prepared: Prepared, files: list[FileChange], index: Index, base_index: Index) -> Program:
    policy = prepared.change.policy
    base = Program(base_index, [file.old_path for file in files if file.old_path], policy)
    paths = [file.path for file in files if file.status != "deleted"]
    renamed = {file.path: file.old_path for file in files if file.old_path and file.old_path != file.path}
    return Program(index, paths, policy, None if prepared.change.is_scan else base, renamed)


def _run_check(prepared: Prepared, rule: Rule, side: Program, head: Program) -> list[Hit]:
    assert rule.check
    hits: list[Hit] = []
    try:
        hits.extend(load_check(rule.check)(side, rule))
    except Exception as error:
        if not isinstance(error, RedlineError):
            record_crash(error)
        elif not isinstance(error, AnalysisError):
            raise
        # One check's fault must not cost the others their findings, nor pass as clean.
        for path in head.paths or prepared.coverage:
            _fail(prepared, path, f"the check of `{rule.id}` stopped: {type(error).__name__}: {error}")
    return hits


def _record_failures(prepared: Prepared, scope: Scope, program: Program) -> None:
    """What the checks could not read or finish, on either side and wherever it lies."""
    reviewed = {file.path for file in prepared.files}
    new_paths = {file.old_path: file.path for file in prepared.change.files}
    on_head = program.index.failures | program.failures
    failures = [(program.index, path, path, reason) for path, reason in on_head.items()]
    for old_path, reason in scope.base_index.failures.items():
        if (path := new_paths.get(old_path, old_path)) not in on_head:
            failures.append((scope.base_index, old_path, path, of_base(reason)))
    for index, indexed_path, path, reason in failures:
        if (path in reviewed and index is program.index) or scope.is_needed(index, indexed_path):
            prepared.unread_context.append(path)
            is_listed = path in prepared.coverage
            _fail(
                prepared, path, reason if is_listed else f"not under review, but the checks need it: {reason}"
            )
        elif path not in prepared.coverage:
            prepared.notes.append(f"{path} is not under review, but could not be followed into: {reason}")


def _record_damage(prepared: Prepared) -> None:
    for file in prepared.files:
        facts = prepared.index.facts(file.path)
        if facts is None or not facts.damaged_lines or prepared.coverage[file.path].status != "reviewed":
            continue
        damaged = {line for first, last in facts.damaged_lines for line in range(first, last + 1)}
        reason = f"syntax error near line {min(damaged)}; the code there could not be analysed"
        changed = file.change.added_lines()
        if len(damaged & changed) > min(_TOLERATED_DAMAGED_LINES, len(changed) // 4):
            _fail(prepared, file.path, reason)
        else:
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
    side = prepared.change.head if path in prepared.change.head else prepared.change.base
    text = (side.text(path) or "") if rule.contains else ""
    alone = structs.replace(prepared.rules, rules=(rule,))
    return bool(alone.for_file(path, text, prepared.index.is_test(path)))


def _finding(prepared: Prepared, rule: Rule, hit: Hit, place: Place) -> Finding:
    is_at_home = place == Place(hit.path, hit.line)
    evidence = evidence_of(rule, hit)
    message = message_of(rule, hit)
    advice = text_of(rule, hit.suggestion) or rule.prose.strip().partition("\n\n")[0].replace("\n", " ")
    is_shown = any(step.path == hit.path and step.line == hit.line for step in evidence)
    if not is_at_home and not is_shown and not (hit.removed and hit.removed.path == hit.path):
        evidence += (Evidence(hit.path, hit.line, "the fault shows here"),)
    return Finding(
        rule=rule.id,
        severity=prepared.rules.severity_set_for(rule.id, place.path) or hit.severity or rule.severity,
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
        is_flow=hit.is_flow,
        removed_line=place.removed_line,
        subject=hit.subject,
    )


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
