"""What a review would ask, without asking it."""

from msgspec import Struct

from redline.findings import Coverage
from redline.llm.choice import Models, review_window
from redline.llm.messages import Message
from redline.llm.tokens import estimate_messages
from redline.review.model.candidates import matched
from redline.review.model.memory import Memory, divide
from redline.review.model.questions import Addressee, Questionnaire
from redline.review.model.verdicts import narrow_question
from redline.review.stages import Prepared


class PlannedFile(Struct, frozen=True):
    path: str
    changed_lines: int
    rules: list[str]
    """Those that a model judges."""
    checks: list[str]


class PlannedCall(Struct, frozen=True):
    model: str | None
    paths: list[str]
    rules: list[str]
    tokens: int
    cost: float


class Plan(Struct, frozen=True, kw_only=True):
    title: str
    window: int
    files: list[PlannedFile]
    not_reviewed: list[Coverage]
    questions: list[PlannedCall]
    calls: int
    cached_calls: int
    input_tokens: int
    """An estimate on the high side. Verifying takes one more small call for each finding."""
    cost: float
    token_budget: int | None


def plan(prepared: Prepared, models: Models | None) -> Plan:
    models = models.offline() if models else None
    window = review_window(models)
    questionnaire = Questionnaire(prepared, models, window)
    memory = Memory(prepared.environment.cache_directory if models else None)
    assignments = questionnaire.assignments()
    division = divide(assignments, memory.remarks(assignments))
    calls = [
        _call(question.addressee, question.messages(), question.paths, question.briefing.rule_ids)
        for question in questionnaire.questions(division.pending)
    ]
    cached_calls = questionnaire.count(division.answered)
    judged: dict[str, list[str]] = {file.path: [] for file in prepared.files}
    for assignment in assignments:
        for path in {passage.path for passage in assignment.passages}:
            judged[path] += assignment.briefing.rule_ids
    for match in matched(questionnaire):
        finding = match.finding
        judged.setdefault(finding.path, []).append(finding.rule)
        narrow = narrow_question(prepared, match, questionnaire.addressee(match.demand.rule))
        if memory.verdict(narrow.key) is None:
            calls.append(_call(narrow.addressee, narrow.messages, [finding.path], [finding.rule]))
        else:
            cached_calls += 1
    files = [
        PlannedFile(
            path=file.path,
            changed_lines=sum(hunk.old_count + hunk.new_count for hunk in file.change.hunks),
            rules=list(dict.fromkeys(judged[file.path])),
            checks=[rule.id for rule in file.rules if not rule.is_prose],
        )
        for file in prepared.files
    ]
    return Plan(
        title=prepared.change.title,
        window=window,
        files=files,
        not_reviewed=[entry for entry in prepared.coverage.values() if entry.status != "reviewed"],
        questions=calls,
        calls=len(calls),
        cached_calls=cached_calls,
        input_tokens=sum(call.tokens for call in calls),
        cost=sum(call.cost for call in calls),
        token_budget=models.token_budget if models else None,
    )


def _call(addressee: Addressee, messages: list[Message], paths: list[str], rules: list[str]) -> PlannedCall:
    tokens = estimate_messages(messages)
    model = addressee.model
    return PlannedCall(
        model.label if model else None, paths, rules, tokens, model.cost(tokens, 0) if model else 0
    )
