"""The rules for a path, and reviews of a snippet."""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct

from redline.findings import SEVERITIES, Category, Finding, Scores, Severity
from redline.secrets import mask
from redline.tools.access import VisibleFiles
from redline.tools.context import ToolContext
from redline.tools.tool import Page, PageParameters, Parameters, Result, tool

if TYPE_CHECKING:
    from redline.rules.rule import Rule

_BUILT_IN = "built-in"


class RuleScope(PageParameters, frozen=True, kw_only=True):
    path: str = "."


class RuleInForce(Struct, frozen=True):
    id: str
    severity: Severity
    description: str
    guidance: str
    source: Annotated[str, Meta(description="The team's rule file, or `built-in`.")]


class Rules(Page, kw_only=True):
    rules: list[RuleInForce]
    notes: list[str] = []


class Snippet(Parameters, frozen=True, kw_only=True):
    code: Annotated[str, Meta(min_length=1)]
    language: Annotated[str, Meta(max_length=40)]


class SnippetInContext(Snippet, frozen=True, kw_only=True):
    context: Annotated[str, Meta(max_length=10_000)] = ""


class SnippetReport(Result, kw_only=True):
    status: Literal["complete", "incomplete"]
    summary: str
    total: int
    findings: list[Finding]
    scores: Scores | None
    notes: list[str]


@tool("read", paged="rules")
def get_rules(context: ToolContext, wanted: RuleScope) -> Rules:
    """List the rules that code at `path` must follow, the team's own first. The file need not exist yet."""
    from redline.rules.scope import is_about

    files = VisibleFiles(context)
    path = files.locate(wanted.path)
    in_force = context.workspace.rules()
    is_directory = path == "." or any(other.startswith(f"{path}/") for other in files.snapshot.entries)
    paths = files.below(path) if is_directory else [path]

    def applies(rule: "Rule", file: str) -> bool:
        # The code is yet to be written, so it may come to contain whatever a rule looks for.
        return is_about(rule, file, " ".join(rule.contains)) and not in_force.is_off(rule.id, file)

    rules = [
        RuleInForce(
            id=rule.id,
            severity=in_force.severity_set_for(rule.id, path) or rule.severity,
            description=rule.description,
            guidance=mask(rule.prose.partition("\n\n")[0] if rule.is_builtin else rule.prose, rule.path),
            source=_BUILT_IN if rule.is_builtin else rule.path,
        )
        for rule in in_force.rules
        if path == "." or any(applies(rule, one) for one in paths)
    ]
    rules.sort(key=lambda rule: (rule.source == _BUILT_IN, SEVERITIES.index(rule.severity)))
    return Rules(rules=rules, notes=list(in_force.notes))


@tool("read")
def code_review(context: ToolContext, snippet: SnippetInContext) -> SnippetReport:
    """Review a piece of code against all rules. `context` says what it is for."""
    return _review(context, snippet, "code_review", None, snippet.context)


@tool("read")
def security_scan(context: ToolContext, snippet: Snippet) -> SnippetReport:
    """Find injections, secrets and other security faults in a piece of code."""
    return _review(context, snippet, "security_scan", "security")


@tool("read")
def performance_hint(context: ToolContext, snippet: Snippet) -> SnippetReport:
    """Find N+1 queries and other performance faults in a piece of code."""
    return _review(context, snippet, "performance_hint", "performance")


def _review(
    context: ToolContext, snippet: Snippet, made_for: str, category: Category | None, purpose: str = ""
) -> SnippetReport:
    from redline.llm.choice import choose_models
    from redline.review.request import ReviewRequest
    from redline.review.session import Session
    from redline.tools.review_environment import environment_behind
    from redline.tools.snippets import complete

    program = complete(snippet.code, snippet.language)
    models = choose_models(context.settings)
    request = ReviewRequest(
        change=program.as_change(context.workspace.policy(), purpose),
        # The caller is an assistant or an agent, which the note below tells to apply the prose rules itself.
        no_model=models is None and not context.workspace.repository_settings().require_model,
        use_baseline=False,
        progress=context.progress,
    )
    session = Session(request, environment_behind(context, made_for).for_loose_code())
    session.ask(models)
    report = session.report(select=lambda findings: program.own(findings, category))
    rules = [rule for file in session.prepared.files for rule in file.rules]
    seen = {file.path for file in session.prepared.files}
    left_out = [
        entry.reason for entry in report.coverage if entry.status == "failed" or entry.path not in seen
    ]
    notes = [*report.notes, *left_out]
    if not models and not any(rule.globs or rule.languages for rule in rules):
        notes.append("No check knows this language, so without a model it was checked for secrets alone.")
    if not models and any(rule.is_prose for rule in rules):
        notes.append("No model judged the team's prose rules. get_rules has them, for you to apply.")
    return SnippetReport(
        status="incomplete" if left_out else report.status,
        summary=report.summary,
        total=len(report.findings),
        findings=[program.shown(finding) for finding in report.findings],
        scores=None if left_out else report.scores,
        notes=notes,
    )
