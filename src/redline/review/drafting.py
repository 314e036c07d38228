"""Having a model turn a clause of prose into a `match`, which has to pass the rule's examples."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from redline.cache import digest
from redline.errors import RedlineError
from redline.findings import Finding
from redline.git.snapshot import Snapshot
from redline.git.sources import whole_files
from redline.llm.client import Client
from redline.llm.messages import Message
from redline.llm.prompting import render_prompt
from redline.review.examples import run_examples
from redline.review.links import no_links
from redline.review.request import Environment, ReviewRequest
from redline.review.session import review
from redline.rules.dialects import OURS, RULES_DIRECTORY, RuleFile, rule_file_at
from redline.rules.examples import Example, ExampleFile, Verdict, render_examples
from redline.rules.loading import rule_document
from redline.rules.reading import examples_in, read_rule
from redline.rules.rule import Clause, Rule
from redline.rules.scope import named_languages
from redline.rules.validation import validate
from redline.rules.wording import is_demand
from redline.syntax.front_matter import read_front_matter
from redline.text import Document

ATTEMPTS = 3

_SCHEMA = {
    "type": "object",
    "properties": {"match": {"type": "string"}},
    "required": ["match"],
    "additionalProperties": False,
}


class Task(Struct, frozen=True):
    rule: Rule
    clause: Clause
    examples: list[Example]
    document: Document | None
    """The rule's file, if the `match` goes into it. None when the clause becomes a rule of its own."""
    has_examples_of_other_clauses: bool = False


class Draft(Struct, frozen=True):
    rule: Rule
    document: Document
    """The file to write at `rule.path`."""

    @property
    def shown(self) -> str:
        return _as_value(self.rule.match)


def choose_task(
    rule: Rule, policy: Snapshot, clause_number: int | None, bad: Sequence[str], good: Sequence[str]
) -> Task:
    """What to draft. `bad` and `good` are snippets that take the place of the rule's examples."""
    if not rule.is_prose:
        raise RedlineError(f"`{rule.id}` already has a `{'check' if rule.check else 'match'}`", rule.path)
    demands = [clause for clause in rule.clauses if is_demand(clause.text)]
    is_single = len(rule.clauses) == 1 or (len(demands) == 1 and len(rule.clauses) == 2)
    if clause_number is None and is_single:
        clause = (demands or rule.clauses)[0]
    elif clause_number is not None and 1 <= clause_number <= len(rule.clauses):
        clause = rule.clauses[clause_number - 1]
    else:
        how = f"Choose one with --clause N; `redline rules show {rule.id}` numbers them."
        raise RedlineError(f"`{rule.id}` has {len(rule.clauses)} clauses. {how}")

    document = rule_document(rule, policy)
    given = [_snippet("bad", code) for code in bad] + [_snippet("good", code) for code in good]
    examples = given or examples_in(document.text, rule.path)
    if {example.verdict for example in examples} != {"bad", "good"}:
        how = "Add `## Bad` and `## Good` sections, or pass --bad CODE and --good CODE."
        raise RedlineError(f"a draft is kept only if it passes a Bad and a Good example. {how}", rule.path)
    file = rule_file_at(rule.path)
    is_whole = len(rule.clauses) == 1 or clause_number is None
    if is_whole and not given and not rule.replaced_clauses and file and file.dialect is OURS:
        return Task(rule, clause, examples, document)
    return Task(rule, clause, examples, None, has_examples_of_other_clauses=not given and not is_whole)


def draft_match(task: Task, client: Client, on_rejection: Callable[[str], None]) -> Draft | None:
    """The first of the model's attempts that passes the examples, if any does."""
    fenced = [file.language for example in task.examples for file in example.files if file.language]
    prompt = render_prompt(
        __package__,
        "draft",
        language=next(iter(fenced + named_languages(task.rule)), "the language of the examples"),
        clause=_with_heading(task.clause),
        examples=render_examples(task.examples),
    )
    conversation = [Message("user", prompt)]
    for _ in range(ATTEMPTS):
        match = client.ask(conversation, _SCHEMA, _read_match, purpose="draft")
        if not match:
            on_rejection("The model finds that syntax alone cannot decide this clause.")
            return None
        try:
            return _tested(task, match)
        except RedlineError as error:
            on_rejection(f"Rejected {_as_value(match)}: {error.message}")
            conversation.append(Message("assistant", json.dumps({"match": match}, ensure_ascii=False)))
            conversation.append(
                Message("user", render_prompt(__package__, "draft_retry", problem=error.message))
            )
    return None


def hits_of(draft: Draft, snapshot: Snapshot, environment: Environment) -> list[Finding]:
    """What the drafted rule would report in a scan."""
    scan = whole_files(snapshot, title="draft")
    request = ReviewRequest(change=scan, extra_rules=(draft.rule,), only_extra_rules=True, no_model=True)
    # A pattern needs no other repository, so it does not wait for their trust.
    return review(request, replace(environment, links=no_links)).findings


def _read_match(answer: Any) -> Any:
    if not isinstance(answer, dict) or not isinstance(answer.get("match"), str | dict | list):
        raise ValueError("the answer has no `match`")
    match = answer["match"]
    if isinstance(match, str) and re.match(r'\s*\{\s*"', match):
        return json.loads(match)
    return match.strip().strip("`") if isinstance(match, str) else match


def _tested(task: Task, match: Any) -> Draft:
    """Tests the very file that would be written. Raises RedlineError with what is wrong."""
    examples = task.examples
    if task.has_examples_of_other_clauses:
        bad = [example for example in examples if example.verdict == "bad"]
        own = [example for example in bad if _problem(_draft(task, match, [example])) is None]
        examples = (own or bad) + [example for example in examples if example.verdict == "good"]
    draft = _draft(task, match, examples)
    if problem := _problem(draft):
        raise RedlineError(problem)
    return draft


def _problem(draft: Draft) -> str | None:
    test = run_examples(draft.rule, draft.document.text)
    failure = next((example for example in test.examples if example.status != "passed"), None)
    if failure is None:
        return None
    line = draft.document.text.split("\n")[failure.line - 1 :]
    shown = line[1] if line[0].lstrip().startswith(("```", "~~~")) else line[0]
    return f"{failure.status}: {failure.detail} ({shown.strip()})"


def _draft(task: Task, match: Any, examples: list[Example]) -> Draft:
    if task.document:
        path = task.rule.path
        document = replace(task.document, text=_with_match(task.document.text, path, match))
    else:
        name = re.sub(r"\W+", "-", task.rule.id).strip("-").lower()
        path = f"{RULES_DIRECTORY}/{name}-{digest(task.clause.text)[:6]}.md"
        document = Document(_own_rule(task, match, examples))
    file = rule_file_at(path) or RuleFile(path, OURS, "", task.rule.id)
    rule = read_rule(document.text, file).rule
    fenced = tuple(file.language for example in examples for file in example.files if file.language)
    validate(replace(rule, languages=rule.languages or fenced), document.text, ())
    return Draft(rule, document)


def _with_match(text: str, path: str, match: Any) -> str:
    body_line = read_front_matter(text, path).body_line
    if body_line == 1:
        return f"---\nmatch: {_as_value(match)}\n---\n{text}"
    lines = text.split("\n")
    lines.insert(body_line - 2, f"match: {_as_value(match)}")
    return "\n".join(lines)


def _own_rule(task: Task, match: Any, examples: list[Example]) -> str:
    rule = task.rule
    fields = {
        "replaces": rule.id,
        "trigger": "manual" if rule.trigger == "manual" else None,
        "globs": rule.globs,
        "contains": rule.contains,
        "language": rule.languages,
        "severity": task.clause.severity or rule.severity,
        "category": rule.category,
        "cwe": rule.cwe,
        "match": match,
    }
    front_matter = "".join(f"{key}: {_as_value(value)}\n" for key, value in fields.items() if value)
    return f"---\n{front_matter}---\n{task.clause.text}\n\n{render_examples(examples)}\n"


def _as_value(value: Any) -> str:
    """A front matter value: plain where that reads back the same, else JSON, which is YAML too."""
    if isinstance(value, str) and re.fullmatch(r"[\w$][^\n#:]*", value):
        return value
    return json.dumps(value, ensure_ascii=False)


def _with_heading(clause: Clause) -> str:
    return f"{clause.heading}: {clause.text}" if clause.heading else clause.text


def _snippet(verdict: Verdict, code: str) -> Example:
    return Example(verdict, 1, [ExampleFile(None, None, code.strip("\n") + "\n", 1)])
