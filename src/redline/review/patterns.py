"""Running the rules that have a pattern on both sides of a change."""

from collections import defaultdict
from functools import partial

from msgspec import Struct, structs

from redline import globs
from redline.crashes import record_crash
from redline.errors import AnalysisError
from redline.findings import Hit, Span
from redline.i18n import tr
from redline.parallel import map_on_cores
from redline.program.index import Index
from redline.progress import Progress
from redline.review.stages import Prepared, ReviewedFile
from redline.rules.found import Found
from redline.rules.matching import find_matches, hits_of, kept_by_program, spares_tests
from redline.rules.rule import Rule
from redline.rules.searching import StalledError


class _Search(Struct, frozen=True):
    """Some rules in one file of one side."""

    path: str
    text: str
    rules: list[Rule]
    old_path: str | None = None
    causes: dict[str, list[Span]] = {}
    """For a file that the change does not touch: by rule, the declarations elsewhere that may matter."""


class Patterns:
    def __init__(
        self, prepared: Prepared, files: list[ReviewedFile], base_index: Index, progress: Progress
    ) -> None:
        self._prepared = prepared
        self._files = files
        self._progress = progress
        self._base_index = base_index
        self._stalled: dict[str, str] = {}
        self.failures: dict[str, str] = {}

    def hits(self) -> tuple[dict[str, list[Hit]], dict[str, list[Hit]]]:
        """By the rule's id, the hits on the head side and those on the base side."""
        prepared = self._prepared
        edited = [file for file in self._files if file.change.hunks]
        searches = [
            _Search(file.path, file.text, self._rules_for(file), file.change.old_path) for file in edited
        ]
        searches += self._affected_files()
        on_head = self._run(searches, prepared.index, self.failures)

        # Code that moved out of a file leaves no hit there, so any file that lost lines is searched too.
        shortened = {file.path for file in edited if any(hunk.old_count for hunk in file.change.hunks)}
        places = {(rule_id, hit.path) for rule_id, hits in on_head.items() for hit in hits}
        old_searches = []
        for each in searches:
            rules = [rule for rule in each.rules if rule.id in on_head]
            rules = [rule for rule in rules if each.path in shortened or (rule.id, each.path) in places]
            if rules and each.old_path:
                old_searches.append(_Search(each.old_path, self._base_index.text(each.old_path), rules))
        # With nothing known about the base, every hit counts as new.
        return on_head, self._run(old_searches, self._base_index, {})

    def _rules_for(self, file: ReviewedFile) -> list[Rule]:
        rules, index = [rule for rule in file.rules if rule.has_pattern], self._prepared.index
        # A file that has moved into the tests may have had a match that now stands elsewhere.
        is_test = file.change.old_path in (None, file.path) and index.is_test(file.path)
        return [rule for rule in rules if not spares_tests(rule, file.path)] if is_test else rules

    def _run(self, searches: list[_Search], index: Index, failures: dict[str, str]) -> dict[str, list[Hit]]:
        outcomes = []
        for each in map_on_cores(partial(_search, self._stalled), searches, items_per_core=100):
            outcomes.append(each)
            self._progress("Matching rules", len(outcomes), len(searches))
        hits: dict[str, list[Hit]] = defaultdict(list)
        for search, (outcome, failure) in zip(searches, outcomes, strict=True):
            if failure:
                failures[search.path] = failure
            for rule in (rule for rule in search.rules if rule.id in outcome):
                if not rule.regex and index is self._prepared.index and index.is_template(search.path):
                    continue
                try:
                    found = kept_by_program(rule, index, search.path, outcome[rule.id])
                except Exception as error:
                    if not isinstance(error, AnalysisError):
                        record_crash(error)
                    failures[search.path] = tr(
                        "the `where` of `{rule}` stopped: {kind}: {error}",
                        rule=rule.id,
                        kind=type(error).__name__,
                        error=error,
                    )
                    continue
                for hit in hits_of(rule, search.path, search.text, found):
                    hits[rule.id].append(structs.replace(hit, causes=tuple(search.causes.get(rule.id, ()))))
        return hits

    def _affected_files(self) -> list[_Search]:
        """Untouched files in which a `where` may answer differently, since a declaration changed."""
        prepared, index = self._prepared, self._prepared.index
        rules = [rule for rule in prepared.rules.rules if any(each.where for each in rule.patterns)]
        modified = {file.path: file.change.old_path for file in self._files if file.change.hunks}
        pairs = [(path, old) for path, old in modified.items() if old and rules and index.facts(path)]
        if not pairs:
            return []
        from redline.program.differences import differences

        self._base_index.prefetch(old for _, old in pairs)
        changed = [each for path, old in pairs for each in differences(index, path, self._base_index, old)]
        if not changed:
            return []
        from redline.rules.where.query import is_affected

        causes: dict[str, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
        for difference in changed:
            languages = index.resolver.names(difference.path).languages
            affected = [rule for rule in rules if is_affected(rule, difference, languages)]
            for path in difference.possible_users(index) if affected else ():
                for rule in affected:
                    causes[path][rule.id].append(
                        Span(difference.path, difference.first_line, difference.line)
                    )

        old_paths = {file.path: file.old_path for file in prepared.change.files}
        asking = structs.replace(prepared.rules, rules=tuple(rules))
        searches = []
        for path, by_rule in causes.items():
            is_skipped = path in prepared.coverage and prepared.coverage[path].status != "reviewed"
            if path in modified or is_skipped or globs.matches(path, prepared.settings.exclude):
                continue
            text = index.text(path)
            applying = [
                rule for rule in asking.for_file(path, text, index.is_test(path)) if rule.id in by_rule
            ]
            searches.append(_Search(path, text, applying, old_paths.get(path, path), dict(by_rule)))
        return searches


def _search(stalled: dict[str, str], search: _Search) -> tuple[dict[str, list[Found]], str]:
    """The matches, and why a rule could not search the file. One that timed out is not tried again."""
    found: dict[str, list[Found]] = {}
    failure = next((stalled[rule.id] for rule in search.rules if rule.id in stalled), "")
    rules = [rule for rule in search.rules if rule.id not in stalled]
    while rules:
        try:
            found = find_matches(rules, search.path, search.text)
            break
        except StalledError as error:
            failure = stalled[error.rule_id] = tr(
                "`{rule}` was stopped at {path}: {reason}",
                rule=error.rule_id,
                path=search.path,
                reason=error.message,
            )
            rules = [rule for rule in rules if rule.id != error.rule_id]
        except AnalysisError as error:
            return {}, error.message
    return found, failure
