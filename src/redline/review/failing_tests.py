"""`review --test SCOPE`: the tests that the change breaks."""

import posixpath
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from redline.config.sandbox import SandboxSettings
from redline.findings import Coverage, Evidence, Finding
from redline.git.change import Change
from redline.git.secret_values import SecretsSeen
from redline.i18n import tr, translatable, translated
from redline.review.stages import Prepared
from redline.sandbox.results import Failure
from redline.sandbox.suites import SuiteResult, command_for, run_suite
from redline.text import split_lines

RULE_ID = "failing-test"

_MAX_FAILURES_FOR_MODEL = 5
_LOG_CHARACTERS = 2000
_WORD = re.compile(r"[\w@./+-]+")
# What follows a file's name in pytest's, Java's, Maven's and Python's own tracebacks.
_LINE_AFTER_FILE = re.compile(r'(?::\[?|", line )(\d{1,7})')


_SCOPES = (translatable("unit"), translatable("integration"), translatable("e2e"))


def add_failing_tests(
    prepared: Prepared,
    scope: str,
    sandbox: SandboxSettings,
    checkout: Path | None = None,
    watch: Callable[[], None] | None = None,
) -> None:
    """Adds a finding for each test that the change breaks, and shows the failures to the model.

    Tests that give no verdict make the review incomplete. Raises RedlineError for a scope that has no
    command, and when there is no sandbox. `watch` may raise to end the run.
    """
    change = prepared.change
    secrets_of = partial(SecretsSeen().learn, cache_directory=prepared.environment.cache_directory)
    command = command_for(scope, prepared.settings, change.policy, change.head)
    prepared.request.progress(f"Running the {scope} tests", 0, 1)
    head = run_suite(command, change.head, sandbox, checkout, watch, secrets_of)
    prepared.notes += [
        tr("The {scope} tests: {summary}.", scope=translated(scope), summary=head.summary),
        *head.execution.notes,
    ]
    if head.status == "passed":
        return
    prepared.request.progress(f"Running the {scope} tests on the base", 0, 1)
    base = run_suite(command, change.base, sandbox, checkout, watch, secrets_of)
    broken = [failure for failure in head.failures if _is_broken_by_change(failure, base, change)]
    stops_running = head.status == "error" and base.status != "error"
    if stops_running:
        broken.append(Failure(f"the {scope} suite", head.problem, head.execution.output[-_LOG_CHARACTERS:]))
    elif head.status == "error":
        _leave_unchecked(prepared, scope, head.problem)
    elif base.status == "error" and len(broken) < head.failed:
        _leave_unchecked(prepared, scope, tr("tests fail, and on the base {problem}", problem=base.problem))
    elif len(broken) < head.failed:
        others = [failure.name for failure in head.failures if failure not in broken]
        prepared.notes.append(
            tr(
                "{count} of them did not pass on the base either, such as {test}.",
                count=len(others),
                test=others[0],
            )
        )
    prepared.findings += [_finding(failure, base, change) for failure in broken]
    for failure in broken[:_MAX_FAILURES_FOR_MODEL]:
        log = failure.details[-_LOG_CHARACTERS:]
        prepared.context.append(f"With this change, {failure.name} fails: {failure.message}\n{log}")


def _leave_unchecked(prepared: Prepared, scope: str, reason: str) -> None:
    name = f"({scope} tests)"
    prepared.coverage[name] = Coverage(name, "failed", reason)


def _is_broken_by_change(failure: Failure, base: SuiteResult, change: Change) -> bool:
    # A file or package that did not even load on the base fails under its own name.
    for old in base.failures:
        members = (f"{old.name}::", f"{old.name} > ", f"{old.name}.")
        if failure.name == old.name or failure.name.startswith(members):
            return False
    if base.status == "passed" or failure.name in base.passed_names:
        return True
    if base.status == "failed" and (
        not base.passed_names or any(name.startswith(failure.name) for name in base.passed_names)
    ):
        return True
    # The base never ran it: either it is new, or the run stopped before it.
    return any(file.path == _test_file(failure, change) for file in change.files)


def _test_file(failure: Failure, change: Change) -> str | None:
    if not failure.file:
        return None
    as_class = failure.file.partition("$")[0].replace(".", "/")
    names = (failure.file, f"{as_class}.java", f"{as_class}.kt")
    return next(filter(None, (_find_file(name, change) for name in names)), None)


def _find_file(name: str, change: Change) -> str | None:
    """Runners print paths relative to their module, or bare file names."""
    name = posixpath.normpath(name)
    if name in change.head:
        return name
    candidates = [
        path for path in change.head.entries if path.endswith(f"/{name}") or name.endswith(f"/{path}")
    ]
    return candidates[0] if len(candidates) == 1 else None


def _frames(failure: Failure, change: Change) -> list[Evidence]:
    frames: dict[Evidence, None] = {}
    for word in _WORD.finditer(failure.details):
        number = _LINE_AFTER_FILE.match(failure.details, word.end())
        is_library = "site-packages/" in word[0] or "node_modules/" in word[0]
        path = _find_file(word[0], change) if number and not is_library else None
        if number and path and 0 < int(number[1]) <= _line_count(change, path):
            frames[Evidence(path, int(number[1]), tr("in the failure's trace"))] = None
    return list(frames)


def _finding(failure: Failure, base: SuiteResult, change: Change) -> Finding:
    frames = _frames(failure, change)
    place = _likeliest_cause(frames, _test_file(failure, change), change)
    values = {"test": failure.name, "problem": failure.message}
    if failure.name in base.passed_names:
        message = tr("{test} passes on the base and fails with this change: {problem}", **values)
    else:
        message = tr("{test} fails with this change: {problem}", **values)
    return Finding(
        rule=RULE_ID,
        severity="critical",
        category="bug",
        source="check",
        path=place.path,
        line=place.line,
        end_line=place.line,
        message=message,
        suggestion=tr("Fix the code, or update the test if the new behaviour is meant."),
        evidence=tuple(frames[:8]),
        subject=failure.name,
    )


def _likeliest_cause(frames: list[Evidence], test_file: str | None, change: Change) -> Evidence:
    """An added line in the trace, else the change's only edit, else where the test failed."""
    added = {file.path: file.added_lines() for file in change.files}
    if in_trace := [frame for frame in frames if frame.line in added.get(frame.path, ())]:
        return next((frame for frame in in_trace if frame.path != test_file), in_trace[0])
    edits = [
        Evidence(file.path, max(1, min(hunk.new_start, _line_count(change, file.path))), "")
        for file in change.files
        if file.status != "deleted"
        for hunk in file.hunks[:2]
    ]
    if len(edits) == 1:
        return edits[0]
    if frames:
        return next((frame for frame in frames if frame.path == test_file), frames[0])
    if test_file:
        return Evidence(test_file, 1, "")
    return edits[0] if edits else Evidence(next(iter(added), "."), 1, "")


def _line_count(change: Change, path: str) -> int:
    return len(split_lines(change.head.text(path) or ""))
