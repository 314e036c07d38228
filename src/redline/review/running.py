"""Running patterns and checks on both sides of a change, on several cores if it is large."""

import gc
from collections.abc import Callable, Iterator
from functools import partial
from itertools import filterfalse

from msgspec import Struct

from redline.checks.program import Program, load_check, runs_whole
from redline.crashes import record_crash
from redline.errors import AnalysisError, RedlineError
from redline.findings import Hit
from redline.git.change import FileChange
from redline.i18n import tr
from redline.parallel import beside, map_on_cores, workers_for
from redline.program.index import Index
from redline.program.unmasking import is_masked_name
from redline.progress import Progress, no_progress
from redline.review.patterns import Patterns
from redline.review.stages import Prepared
from redline.rules.rule import Rule

SECRETS_CHECK = "secrets"
_FLOW_CHECK = "data-flow"

# In files. For fewer, a second process repeats too much of the first one's work.
_LARGE_CHANGE = 50
_FILES_PER_CORE = 100
# More shares even out the load, but each repeats what its checks do once for a program.
_SHARES_PER_CORE = 3
# A worker that has read more starts its next task afresh, or it would come to hold the whole repository.
_FILES_KEPT = 800

_Task = tuple[Program, list[Rule]]


class Scope(Struct, frozen=True):
    """Which files get more than their coverage entry shows."""

    for_secrets: list[FileChange]
    for_program: list[FileChange]
    """Also generated and deleted files, whose change can break code elsewhere."""
    base_index: Index
    is_needed: Callable[[Index, str], bool]
    """Whether a file that is not under review, and cannot be read, makes the review incomplete."""


class Outcome(Struct):
    """All that a run leaves behind, in a form that can leave its process."""

    on_head: dict[str, list[Hit]] = {}
    on_base: dict[str, list[Hit]] = {}
    """Both by the rule's id."""
    stopped: dict[str, str] = {}
    """For each file on which a pattern or a check did not finish, why."""
    unread: dict[str, str] = {}
    """For each file that a check needed and could not read or follow, why."""
    unread_before: dict[str, str] = {}
    """The same on the base side."""
    damaged_lines: dict[str, tuple[tuple[int, int], ...]] = {}
    templates: set[str] = set()

    def add(self, other: "Outcome") -> None:
        for rule_id, hits in other.on_head.items():
            # A fault that involves two shares is found in both.
            known = set(own := self.on_head.setdefault(rule_id, []))
            own += [hit for hit in hits if hit not in known] if known else hits
        self.on_base |= other.on_base
        self.stopped = other.stopped | self.stopped
        self.unread |= other.unread
        self.unread_before |= other.unread_before
        self.damaged_lines |= other.damaged_lines
        self.templates |= other.templates


class Runner:
    def __init__(self, prepared: Prepared, scope: Scope) -> None:
        self._prepared = prepared
        self._scope = scope
        self.program = self._program_of(scope.for_program, prepared.index, scope.base_index)

    def run(self) -> Outcome:
        prepared, program = self._prepared, self.program
        program.index.prefetch(program.paths)
        rules = list(self._applying_checks())
        outcome = Outcome()
        for each in self._scan(rules) if prepared.change.is_scan else self._review(rules):
            outcome.add(each)
        outcome.add(self._run_secrets())
        return outcome

    def _review(self, rules: list[Rule]) -> list[Outcome]:
        """In a large change, data flow takes as long as all other checks, and so runs beside them."""
        program, progress = self.program, self._prepared.request.progress
        flows = [rule for rule in rules if rule.check == _FLOW_CHECK]
        if len(program.paths) < _LARGE_CHANGE or not flows or not program.base:
            return [self._run_share(program, rules, progress)]
        program.base.index.prefetch(program.base.paths)
        # Through an index of its own, since a file that no search may come to is no failure yet.
        program.index.of(program.index.snapshot).prefetch_words(program.paths)
        others = [rule for rule in rules if rule.check != _FLOW_CHECK]
        with beside(partial(self._run_checks, program, flows, no_progress)) as flow_outcome:
            return [self._run_share(program, others, progress), flow_outcome()]

    def _scan(self, rules: list[Rule]) -> Iterator[Outcome]:
        program, progress = self.program, self._prepared.request.progress
        workers = workers_for(len(program.paths), _FILES_PER_CORE)
        # On one core, or in a server, shares still bound the memory of a large scan.
        if workers == 1 and len(program.paths) <= _FILES_KEPT:
            yield self._run_share(program, rules, progress)
            return
        program.index.prefetch_words(program.paths)
        tasks = self._tasks(rules, workers * _SHARES_PER_CORE)
        for done, each in enumerate(map_on_cores(self._run_task, tasks, items_per_core=1), 1):
            yield each
            progress("Running checks", done, len(tasks))

    def _tasks(self, rules: list[Rule], shares: int) -> list[_Task]:
        """Those that cannot be split come first, so that the shares fill the time beside them."""
        whole: dict[str | None, list[Rule]] = {}
        split: list[Rule] = []
        for rule in rules:
            (whole.setdefault(rule.check, []) if runs_whole(rule.check or "") else split).append(rule)
        tasks = [(self.program, each) for each in whole.values()]
        return tasks + [(share, split) for share in self.program.shares(shares)]

    def _run_task(self, task: _Task) -> Outcome:
        program, rules = task
        if program.index.forget(above=_FILES_KEPT):
            gc.collect()
        run = self._run_checks if program is self.program else self._run_share
        outcome = run(program, rules, no_progress)
        program.forget()
        program.whole.forget()
        return outcome

    def _applying_checks(self) -> Iterator[Rule]:
        prepared = self._prepared
        applying = {rule.id for file in prepared.files for rule in file.rules}
        for file in self._scope.for_program:
            if prepared.coverage[file.path].status == "skipped":
                applying.update(rule.id for rule in prepared.rules.for_file(file.path, ""))
        for rule in prepared.rules.rules:
            if rule.id in applying and rule.check not in (None, SECRETS_CHECK) and not rule.has_pattern:
                yield rule

    def _run_share(self, program: Program, rules: list[Rule], progress: Progress) -> Outcome:
        paths = set(program.paths)
        files = [file for file in self._prepared.files if file.path in paths]
        patterns = Patterns(self._prepared, files, self._scope.base_index, progress)
        outcome = Outcome(stopped=patterns.failures)
        outcome.on_head, outcome.on_base = patterns.hits()
        for file in files:
            if (facts := program.index.facts(file.path)) and facts.damaged_lines:
                outcome.damaged_lines[file.path] = facts.damaged_lines
            elif program.index.is_template(file.path):
                outcome.templates.add(file.path)
        outcome.add(self._run_checks(program, rules, progress))
        return outcome

    def _run_secrets(self) -> Outcome:
        change, index = self._prepared.change, self._prepared.index
        program = self._program_of(self._scope.for_secrets, index.of(change.head), index.of(change.base))
        rules = [rule for rule in self._prepared.rules.rules if rule.check == SECRETS_CHECK]
        outcome = self._run_checks(program, [rule for rule in rules if not rule.has_pattern], no_progress)
        unread = {path: reason for path, reason in outcome.unread.items() if path in program.paths}
        return Outcome(outcome.on_head, outcome.on_base, unread | outcome.stopped)

    def _run_checks(self, program: Program, rules: list[Rule], progress: Progress) -> Outcome:
        outcome = Outcome()
        for done, rule in enumerate(rules, 1):
            progress("Running checks", done, len(rules))
            if hits := self._hits(rule, program, program, outcome):
                outcome.on_head[rule.id] = hits
                if program.base and program.base.paths:
                    outcome.on_base[rule.id] = self._hits(rule, program.base, program, outcome)
        outcome.unread = program.index.failures | program.failures
        outcome.unread_before = dict(program.base.index.failures) if program.base else {}
        return outcome

    def _hits(self, rule: Rule, side: Program, head: Program, outcome: Outcome) -> list[Hit]:
        assert rule.check
        hits: list[Hit] = []
        try:
            found = load_check(rule.check)(side, rule)
            hits.extend(found if rule.check == SECRETS_CHECK else filterfalse(_judges_a_mask, found))
        except Exception as error:
            if not isinstance(error, RedlineError):
                record_crash(error)
            elif not isinstance(error, AnalysisError):
                raise
            # One check's fault must not cost the others their findings, nor pass as clean.
            reason = tr(
                "the check of `{rule}` stopped: {kind}: {error}",
                rule=rule.id,
                kind=type(error).__name__,
                error=error,
            )
            stopped = dict.fromkeys(head.whole.paths or self._prepared.coverage, reason)
            outcome.stopped = stopped | outcome.stopped
        return hits

    def _program_of(self, files: list[FileChange], index: Index, base_index: Index) -> Program:
        change = self._prepared.change
        base = Program(base_index, [file.old_path for file in files if file.old_path], change.policy)
        paths = [file.path for file in files if file.status != "deleted"]
        renamed = {file.path: file.old_path for file in files if file.old_path and file.old_path != file.path}
        head = Program(index, paths, change.policy, None if change.is_scan else base, renamed)
        coverage = self._prepared.coverage
        head.generated = base.generated = frozenset(
            path for path in paths if coverage[path].status == "skipped"
        )
        return head


def _judges_a_mask(hit: Hit) -> bool:
    """A name that was taken for a secret is unknown to the checks, so they can find no fault in it."""
    return not hit.is_flow and any(
        isinstance(each, str) and is_masked_name(each) for _, each in hit.message.values
    )
