"""Running a named scope of a repository's tests."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal, get_args
from xml.etree.ElementTree import ParseError

from msgspec import Struct

from redline import globs
from redline.config.repository import SETTINGS_PATH, RepositorySettings
from redline.config.sandbox import SandboxSettings
from redline.errors import RedlineError, did_you_mean
from redline.git.snapshot import Snapshot
from redline.i18n import tr
from redline.sandbox.job import REPORT_DIRECTORY, Execution
from redline.sandbox.results import Failure, Tally, read_results
from redline.sandbox.runner import SecretsOf, run_in_sandbox

Scope = Literal["unit", "integration", "e2e"]

_USUAL_COMMANDS = {
    "pom.xml": "mvn --offline --batch-mode test",
    "build.gradle": "gradle --offline test",
    "build.gradle.kts": "gradle --offline test",
    "go.mod": "go test ./...",
    "pyproject.toml": "python3 -m pytest",
    "package.json": "npm test",
}
# Make the runners name each test, and go on after a file that does not import.
_REPORTING = {
    "PYTEST_ADDOPTS": (
        f"--junitxml={REPORT_DIRECTORY}/junit.xml -o junit_family=xunit1 --continue-on-collection-errors"
    ),
    "GOFLAGS": "-v",
}
_COMPILING_RUNNER = re.compile(r"\b(?:mvnw?|gradlew?|go|cargo|sbt|dotnet|make|tsc)\b")
_NOT_FOUND = 127
# These end with a failing status although nothing is wrong with the code.
_NO_TESTS = re.compile(
    r"^=* ?no tests ran in |^NO TESTS RAN$|^No tests? (?:files )?found"
    r'|Missing script: "?test|no test specified',
    re.MULTILINE,
)
_NO_RUNNER = re.compile(r"^\S*python[\d.]*: No module named \S+$", re.MULTILINE)


class SuiteResult(Struct, frozen=True, kw_only=True):
    status: Literal["passed", "failed", "error"]
    """`passed`: at least one test ran and none failed. `error`: no verdict, and `problem` says why."""
    command: str
    passed: int
    failed: int
    skipped: int
    failures: tuple[Failure, ...]
    passed_names: frozenset[str]
    """Empty where the runner only counts the tests that pass, as Jest does."""
    problem: str
    is_broken: bool
    """There is no verdict because the command failed, as when the code does not compile."""
    execution: Execution

    @property
    def summary(self) -> str:
        counts = tr(
            "{passed} passed, {failed} failed, {skipped} skipped",
            passed=self.passed,
            failed=self.failed,
            skipped=self.skipped,
        )
        return f"{self.problem} ({counts})" if self.problem else counts


def command_for(scope: str, settings: RepositorySettings, *projects: Snapshot) -> str:
    """Unless the settings name it, `unit` is the usual command of the first project that has a build tool."""
    if scope not in get_args(Scope):
        hint = did_you_mean(scope, get_args(Scope))
        raise RedlineError(f"there is no test scope `{scope}`; use unit, integration or e2e.{hint}")
    for name, command in settings.tests.items():
        if name == scope and command.strip():
            return command
    for project in projects if scope == "unit" else ():
        for marker, command in _USUAL_COMMANDS.items():
            if marker in project:
                return command
        if any(globs.matches(path, ("test_*.py", "*_test.py")) for path in project.entries):
            return _USUAL_COMMANDS["pyproject.toml"]
    raise RedlineError(
        f'the {scope} tests have no command; add `{scope} = "..."` under `[tests]`', SETTINGS_PATH
    )


def run_suite(
    command: str,
    snapshot: Snapshot,
    settings: SandboxSettings,
    checkout: Path | None = None,
    watch: Callable[[], None] | None = None,
    secrets_of: SecretsOf | None = None,
) -> SuiteResult:
    """Raises SandboxError when there is no sandbox to run it in."""
    execution = run_in_sandbox(
        command,
        snapshot,
        settings,
        purpose="build" if _COMPILING_RUNNER.search(command) else "test",
        checkout=checkout,
        environment=_REPORTING,
        watch=watch,
        secrets_of=secrets_of,
    )
    try:
        tally = read_results(execution.reports, execution.output, execution.secrets)
        problem = execution.problem or _run_problem(execution, tally)
    except (ParseError, LookupError, ValueError) as error:
        tally, problem = Tally(), tr("a test report is not valid XML: {error}", error=error)
    is_broken = not problem and not tally.failures and execution.exit_status != 0
    if is_broken:
        problem = tr(
            "the command ended with status {status} and named no failing test", status=execution.exit_status
        )
    return SuiteResult(
        status="error" if problem else "failed" if tally.failures else "passed",
        command=command,
        passed=tally.passed,
        failed=len(tally.failures),
        skipped=tally.skipped,
        failures=tuple(tally.failures.values()),
        passed_names=frozenset(tally.passed_names),
        problem=problem,
        is_broken=is_broken,
        execution=execution,
    )


def _run_problem(execution: Execution, tally: Tally) -> str:
    """What kept the tests from running, unless that was the code."""
    if tally.failures:
        return ""
    if execution.exit_status == _NOT_FOUND:
        complaint = execution.output.strip().rpartition("\n")[2][:200]
        return tr(
            "a program is not in the sandbox ({complaint}); add its directory to `mounts` under `[sandbox]`",
            complaint=complaint,
        )
    if tally.passed:
        return ""
    if execution.exit_status == 0:
        return tr("no test ran, or the runner wrote no JUnit XML report")
    if missing := _NO_RUNNER.search(execution.output):
        return tr(
            "the test runner is not installed ({complaint}); install it in the project's `.venv`",
            complaint=missing[0][:200],
        )
    return tr("the command found no tests") if _NO_TESTS.search(execution.output) else ""
