"""The two ends of a session: `prepare` runs the checks, and `finish` makes the report."""

from msgspec import structs

from redline.checks.program import check_names
from redline.config.repository import RepositorySettings
from redline.errors import AnalysisError
from redline.findings import Coverage, Report, Stage, Usage
from redline.git.change import Change, FileChange
from redline.git.private_paths import PrivatePaths
from redline.git.secret_values import secrets_of_change
from redline.git.snapshot import Entry, Snapshot
from redline.git.titles import worded_title
from redline.i18n import current_language, listed, tr, translated
from redline.program.index import Index
from redline.review.authorship import GENERATED, foreign_paths
from redline.review.checking import run_checks
from redline.review.coverage import cover, for_secrets_only, rule_outcomes
from redline.review.grading import one_for_each_cause
from redline.review.overview import overview_of
from redline.review.presentation import present
from redline.review.question_files import question_files
from redline.review.request import Environment, ReviewRequest
from redline.review.running import SECRETS_CHECK, Scope
from redline.review.scores import score
from redline.review.stages import Judgement, Prepared, ReviewedFile
from redline.review.summary import summarise
from redline.review.suppression import suppress
from redline.review.triage import DELETED, Triage, Verdict
from redline.rules.builtin import with_builtin_defaults
from redline.rules.loading import is_policy_path, load_rules
from redline.rules.ruleset import RuleSet
from redline.rules.translation import in_current_language


def prepare(request: ReviewRequest, environment: Environment, settings: RepositorySettings) -> Prepared:
    change = request.change
    configured = environment.links(change.policy)
    links = {**request.links, **configured.snapshots}
    rules = _rules_in_force(request, settings, environment)
    # Not the head's links: a new `.env -> src` would hide the whole change.
    private = PrivatePaths(change.policy, environment.unreadable)
    linked = _linked_entries(links)
    left_out = _unindexed_paths(change, links, private, environment.unreadable)
    untouched = left_out - {path for file in change.files for path in (file.path, file.old_path)}
    secrets = secrets_of_change(change, environment.cache_directory)
    head = _whole_program(change.head, linked, untouched)
    index = Index(head, environment.cache_directory, secrets, environment.memory)
    triage = Triage(change, settings, private, index, _whole_program(change.base, linked, untouched))
    verdicts = {file.path: triage.verdict(file) for file in change.files}
    reviewed = [file for file in change.files if verdicts[file.path].treatment == "review"]
    left_out -= {file.path for file in reviewed}
    left_out |= question_files(change)
    if left_out != untouched:
        index = index.without(left_out)
    prepared = Prepared(
        change=change,
        request=request,
        environment=environment,
        links=links,
        settings=settings,
        rules=rules,
        index=index,
        secrets=secrets,
        files=[_reviewed_file(change, file, rules, index) for file in reviewed],
        coverage={path: _coverage(path, verdict, rules) for path, verdict in verdicts.items()}
        | {path: Coverage(path, "failed", reason) for path, reason in rules.unreadable.items()},
        notes=[*rules.notes, *_policy_notes(change), *configured.notes],
    )
    scope = Scope(
        for_secrets=[file for file in change.files if verdicts[file.path].is_searched_for_secrets],
        for_program=[file for file in change.files if _can_break_others(change, verdicts[file.path])],
        base_index=index.of(_whole_program(change.base, linked, left_out)),
        is_needed=triage.is_needed,
    )
    run_checks(prepared, scope)
    return prepared


def finish(prepared: Prepared, judgement: Judgement | None = None) -> Report:
    """The report. Without a judgement, what only a model can decide stays unchecked."""
    notes = [*prepared.notes, *(judgement.notes if judgement else ())]
    mask = prepared.secrets.mask
    covered = cover(prepared, judgement)
    coverage = covered.files
    found = present(prepared, [*prepared.findings, *(judgement.findings if judgement else ())])
    findings, suppressed = suppress(prepared, found)
    findings = one_for_each_cause(prepared, findings)
    is_complete = all(entry.status != "failed" for entry in coverage.values())
    has_subject = findings or any(entry.status == "reviewed" for entry in coverage.values())
    report = Report(
        status="complete" if is_complete else "incomplete",
        summary="",
        title=worded_title(prepared.change.title),
        overview=overview_of(prepared, judgement.description if judgement else ""),
        findings=findings,
        coverage=[
            structs.replace(entry, reason=mask(translated(entry.reason))) for entry in coverage.values()
        ],
        scores=score(findings) if is_complete and has_subject else None,
        usage=judgement.usage if judgement else Usage(),
        rules=rule_outcomes(prepared, findings, covered),
        suppressed=suppressed,
        notes=[mask(translated(note)) for note in dict.fromkeys(notes)],
        language=current_language(),
    )
    report.summary = summarise(report, prepared, judgement, covered)
    return report


def _rules_in_force(
    request: ReviewRequest, settings: RepositorySettings, environment: Environment
) -> RuleSet:
    extra = tuple(map(with_builtin_defaults, request.extra_rules))
    if request.only_extra_rules:
        return RuleSet(rules=tuple(map(in_current_language, extra)))
    policy, cache_directory = request.change.policy, environment.cache_directory
    rules = load_rules(
        policy,
        settings,
        check_names(),
        request.selected_rules,
        cache_directory,
        extra,
        lists_dormant=False,
        is_scan=request.change.is_scan,
    )
    return structs.replace(rules, rules=tuple(map(in_current_language, rules.rules)))


def _linked_entries(links: dict[str, Snapshot]) -> dict[str, Entry]:
    return {
        f"{prefix}/{path}": entry
        for prefix, linked in links.items()
        for path, entry in linked.entries.items()
    }


def _unindexed_paths(
    change: Change, links: dict[str, Snapshot], private: PrivatePaths, unreadable: tuple[str, ...]
) -> set[str]:
    """Other people's code, and files that evidence and a model's context must not quote."""
    paths = {*change.head.entries, *change.base.entries, *_linked_entries(links)}
    left_out = foreign_paths(paths)
    if unreadable:
        left_out.update(path for path in paths if path in private)
        for prefix, side in links.items():
            theirs = PrivatePaths(side, unreadable)
            left_out.update(f"{prefix}/{path}" for path in side.entries if path in theirs)
    return left_out


def _whole_program(side: Snapshot, linked: dict[str, Entry], left_out: set[str]) -> Snapshot:
    """What the index sees: this repository and the linked ones."""
    others = {path: entry for path, entry in linked.items() if path not in side}
    return side.updated(others).hiding(left_out)


def _reviewed_file(change: Change, file: FileChange, rules: RuleSet, index: Index) -> ReviewedFile:
    text = change.head.text(file.path) or ""
    try:
        old_text = change.base.text(file.old_path or "") or ""
    except AnalysisError:
        # The diff has counted every line as added, and triage has said whether that fails the file.
        old_text = ""
    return ReviewedFile(
        file, text, old_text, tuple(rules.for_file(file.path, text, index.is_test(file.path)))
    )


def _coverage(path: str, verdict: Verdict, rules: RuleSet) -> Coverage:
    if verdict.treatment == "failed" or verdict.failure:
        return Coverage(path, "failed", verdict.failure or verdict.reason)
    has_check = any(rule.check == SECRETS_CHECK and not rules.is_off(rule.id, path) for rule in rules.rules)
    ran: tuple[Stage, ...] = ("secrets",) if has_check and verdict.is_searched_for_secrets else ()
    if verdict.treatment == "secrets":
        return Coverage(path, "skipped", for_secrets_only(verdict.reason), ran)
    return Coverage(path, "reviewed" if verdict.treatment == "review" else "skipped", verdict.reason, ran)


def _can_break_others(change: Change, verdict: Verdict) -> bool:
    return verdict.treatment == "review" or (not change.is_scan and verdict.reason in (GENERATED, DELETED))


def _policy_notes(change: Change) -> list[str]:
    edited = [
        file.path
        for file in change.files
        if is_policy_path(file.path) or is_policy_path(file.old_path or file.path)
        if _content_id(change.policy, file.path) != _content_id(change.head, file.path)
    ]
    if not edited:
        return []
    return [
        tr(
            "This change edits rules or settings ({files}). It was held to those of its base.",
            files=listed(edited),
        )
    ]


def _content_id(snapshot: Snapshot, path: str) -> str | None:
    return snapshot.entries[path].content_id if path in snapshot else None
