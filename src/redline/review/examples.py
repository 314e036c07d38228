"""Testing a rule: its examples go through the same review as a real change."""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from redline.errors import RedlineError
from redline.findings import Finding
from redline.git.change import Change
from redline.git.snapshot import Snapshot
from redline.git.sources import compare, whole_files
from redline.llm.choice import Models
from redline.program.index import Index
from redline.review.request import ISOLATED, Environment, ReviewRequest
from redline.review.session import Session
from redline.rules.examples import Example, ExampleFile, Verdict
from redline.rules.matching import apply_edits, damage_in, find_matches, kept_by_program, without_overlaps
from redline.rules.reading import examples_in
from redline.rules.rule import Rule
from redline.rules.scope import extensions_in, named_languages, why_not
from redline.syntax.languages import SCRIPT_LANGUAGES, extension_of
from redline.syntax.patterns import PROGRAMMING_LANGUAGES, Pattern

Outcome = Literal["passed", "missing", "noisy", "broken fix", "not tested", "error"]

_RULE_STATUSES: dict[Literal["failed", "error", "not tested"], tuple[Outcome, ...]] = {
    "failed": ("missing", "noisy", "broken fix"),
    "error": ("error",),
    "not tested": ("not tested",),
}
_NO_MODEL = "only a model can judge it, and none is configured"
_JAVA_MEMBER = re.compile(r"^(?:@|private |protected |public |static )", re.MULTILINE)
_WHOLE_FILE = re.compile(
    r"^(?:package|import|func) |^(?:\w+ )*(?:class|interface|enum|record|type) \w", re.MULTILINE
)


class ExampleResult(Struct, frozen=True):
    kind: Verdict
    line: int
    """In the rule's file."""
    status: Outcome
    detail: str = ""


class RuleTest(Struct, frozen=True):
    id: str
    path: str
    status: Literal["passed", "failed", "not tested", "error"]
    reason: str
    examples: list[ExampleResult]


def run_examples(
    rule: Rule, text: str, environment: Environment = ISOLATED, models: Models | None = None
) -> RuleTest:
    """Runs the examples in `text`, the rule's file. Without `models`, what needs a model is not tested."""
    # A test asks the model anew.
    environment = replace(environment.for_loose_code(), cache_directory=None)
    results = [_run(rule, example, environment, models) for example in examples_in(text, rule.path)]
    for status, outcomes in _RULE_STATUSES.items():
        if worst := next((result for result in results if result.status in outcomes), None):
            return RuleTest(rule.id, rule.path, status, worst.detail, results)
    if not results:
        return RuleTest(rule.id, rule.path, "not tested", "it has no Bad or Good examples", [])
    return RuleTest(rule.id, rule.path, "passed", "", results)


def _run(rule: Rule, example: Example, environment: Environment, models: Models | None) -> ExampleResult:
    def result(status: Outcome, detail: str = "", line: int = example.line) -> ExampleResult:
        return ExampleResult(example.verdict, line, status, detail)

    if rule.is_prose and models is None:
        return result("not tested", _NO_MODEL)
    if example.files[0].path is None:
        rule, example = _placed(rule, example)
    files = {file.path or "": file for file in example.files if not file.is_before}
    try:
        request = ReviewRequest(
            change=_as_change(example), extra_rules=(rule,), only_extra_rules=True, no_model=models is None
        )
        session = Session(request, environment)
    except RedlineError as error:
        return result("error", str(error))
    session.ask(models if rule.needs_model else None)
    report, judgement = session.report(), session.judgement
    # Only a check or a `where` needs code that parses; other examples may trail off with `...`.
    failures = {
        entry.path: entry.reason
        for entry in report.coverage
        if entry.status == "failed" and (rule.needs_program or rule.regex)
    }
    for path, reason in (failures | (judgement.failures if judgement else {})).items():
        return result("error", f"{path}: {reason}")

    awaiting = [] if models else session.prepared.unconfirmed
    findings = [finding for finding in report.findings if finding.rule == rule.id]
    marks = [(path, line) for path, file in files.items() for line in file.expected_lines]
    places = {(finding.path, finding.line) for finding in [*findings, *awaiting]}
    if example.verdict == "bad":
        if not places:
            return result("missing", f"this Bad example was not flagged{_why_unflagged(rule, files)}")
        for path, line in marks:
            if (path, line) not in places:
                flagged = ", ".join(
                    str(_line_in_rule(found, files, example)) for found in findings + awaiting
                )
                detail = f"this marked line was not flagged, but line {flagged} was"
                return result("missing", detail, files[path].line + line - 1)
    for finding in findings:
        if example.verdict == "good" or (marks and (finding.path, finding.line) not in marks):
            what = "this line of a Good example" if example.verdict == "good" else "this unmarked line"
            return result(
                "noisy", f"{what} was flagged: {finding.message}", _line_in_rule(finding, files, example)
            )
    if rule.fix is not None and any(_fix_breaks(rule, session.prepared.index, path) for path in files):
        return result("broken fix", "what `fix` makes of this example does not parse")
    return result("not tested", f"the pattern matches, but {_NO_MODEL}") if awaiting else result("passed")


def _as_change(example: Example) -> Change:
    after = {file.path or "": file.text for file in example.files if not file.is_before}
    before = {file.path or "": file.text for file in example.files if file.is_before}
    if not before:
        return whole_files(Snapshot.of(after), title="example")
    return compare(Snapshot.of(after | before), Snapshot.of(after), title="example")


def _placed(rule: Rule, example: Example) -> tuple[Rule, Example]:
    """Gives a snippet a path, and the rule a scope that holds it if it is in the rule's language."""
    file = example.files[0]
    named = named_languages(rule)
    language = file.language or next(iter(named), None) or _language_of_snippet(rule, file.text)
    if language == "html" and "vue" in named and "html" not in named:
        language = "vue"
    if language in SCRIPT_LANGUAGES and language not in named:
        language = next((name for name in named if name in SCRIPT_LANGUAGES - {"vue"}), language)
    path = _path_for(language)
    if language is None and (extensions := extensions_in(rule.globs)):
        path = f"src/Example.{min(extensions)}"
    if not named or language in named:
        rule = replace(rule, globs=(path,))
    placed = replace(file, path=path, text=_completed(file.text, path, language))
    return rule, replace(example, files=[placed])


def _path_for(language: str | None) -> str:
    return f"src/Example.{extension_of(language) if language else 'txt'}"


def _language_of_snippet(rule: Rule, snippet: str) -> str | None:
    """The first in which both the rule's pattern and the snippet are code."""
    if rule.match is None:
        return None
    pattern = Pattern(rule.match)
    possible = [name for name in PROGRAMMING_LANGUAGES if not pattern.problem_in(name)]
    return min(possible, key=lambda name: damage_in(_path_for(name), snippet), default=None)


def _completed(snippet: str, path: str, language: str | None) -> str:
    """Statements or members inside what they need around them, on the same lines."""
    if language not in ("java", "go") or _WHOLE_FILE.search(snippet):
        return snippet
    if language == "go":
        options = [f"func example() {{ {snippet}}}\n"]
    else:
        options = [f"class Example {{ void example() {{ {snippet}}} }}\n", f"class Example {{ {snippet}}}\n"]
    if _JAVA_MEMBER.search(snippet):
        options.reverse()
    return next((option for option in options if not damage_in(path, option)), snippet)


def _why_unflagged(rule: Rule, files: dict[str, ExampleFile]) -> str:
    reasons = [why_not(rule, path, file.text) for path, file in files.items()]
    return f": {reasons[0]}" if reasons and all(reasons) else ""


def _line_in_rule(finding: Finding, files: dict[str, ExampleFile], example: Example) -> int:
    return files[finding.path].line + finding.line - 1 if finding.path in files else example.line


def _fix_breaks(rule: Rule, index: Index, path: str) -> bool:
    text = index.text(path)
    found = kept_by_program(rule, index, path, find_matches([rule], path, text).get(rule.id, []))
    edits = without_overlaps(each.edit for each in found if each.edit)
    return damage_in(path, apply_edits(text, edits)) > damage_in(path, text)
