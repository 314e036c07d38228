"""Having a model turn a clause of prose into an exact rule, which has to pass the rule's examples."""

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
from redline.rules.builtin import with_builtin_defaults
from redline.rules.dialects import OURS, RULES_DIRECTORY, RuleFile, rule_file_at
from redline.rules.examples import Example, ExampleFile, Verdict, render_examples
from redline.rules.loading import rule_document
from redline.rules.reading import examples_in, read_rule
from redline.rules.rule import ARCHITECTURE_CHECK, Clause, Rule
from redline.rules.scope import named_languages
from redline.rules.validation import validate, validate_layers
from redline.rules.wording import is_demand
from redline.syntax.front_matter import read_front_matter
from redline.text import Document

ATTEMPTS = 3

_KEYS = ("match", "where", "regex", "layers", "forbid")
_TAUGHT_CONDITIONS = (
    *("type", "name", "annotated", "modifiers", "kind", "owner", "target", "reaches", "in_project"),
    *("endpoint", "literal", "constant", "value", "nullable", "in_loop", "unused", "in_test"),
)
_SCHEMA = {
    "type": "object",
    "properties": {key: {"type": "string"} for key in _KEYS},
    "required": list(_KEYS),
    "additionalProperties": False,
}

Matcher = dict[str, Any]
"""The fields of a rule that make it exact."""


class Task(Struct, frozen=True):
    rule: Rule
    clause: Clause
    examples: list[Example]
    document: Document | None
    """The rule's file, if the draft goes into it. None when the clause becomes a rule of its own."""
    repository: Snapshot
    has_examples_of_other_clauses: bool = False


class Draft(Struct, frozen=True):
    rule: Rule
    document: Document
    """The file to write at `rule.path`."""
    shown: str
    """The fields that the model wrote."""


def choose_task(
    rule: Rule, policy: Snapshot, clause_number: int | None, bad: Sequence[str], good: Sequence[str]
) -> Task:
    """What to draft. `bad` and `good` are snippets that take the place of the rule's examples."""
    if not rule.is_prose:
        key = "check" if rule.check else "regex" if rule.regex else "match"
        raise RedlineError(f"`{rule.id}` already has a `{key}`", rule.path)
    if not rule.clauses:
        # A team may prefer a pattern of its own to the built-in rule.
        rule = replace(rule, clauses=rule.enforced_clauses, enforced_clauses=())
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
    if (
        is_whole
        and not given
        and not (rule.replaced_clauses or rule.enforced_clauses)
        and file
        and file.dialect is OURS
    ):
        return Task(rule, clause, examples, document, policy)
    return Task(
        rule, clause, examples, None, policy, has_examples_of_other_clauses=not given and not is_whole
    )


def draft_match(task: Task, client: Client, on_rejection: Callable[[str], None]) -> Draft | None:
    """The first of the model's attempts that passes the examples, if any does."""
    fenced = [file.language for example in task.examples for file in example.files if file.language]
    prompt = render_prompt(
        __package__,
        "draft",
        language=next(iter(fenced + named_languages(task.rule)), "the language of the examples"),
        conditions=", ".join(f"`{name}`" for name in _TAUGHT_CONDITIONS),
        clause=_with_heading(task.clause),
        examples=render_examples(task.examples),
    )
    conversation = [Message("user", prompt)]
    for _ in range(ATTEMPTS):
        matcher = client.ask(conversation, _SCHEMA, _read_matcher, purpose="draft")
        if not matcher:
            on_rejection("The model finds that no pattern can decide this clause.")
            return None
        try:
            return _tested(task, matcher)
        except RedlineError as error:
            on_rejection(f"Rejected {_as_fields(matcher)}: {error.message}")
            conversation.append(Message("assistant", json.dumps(matcher, ensure_ascii=False)))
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


def _read_matcher(answer: Any) -> Matcher:
    if not isinstance(answer, dict) or answer.keys().isdisjoint(_KEYS):
        raise ValueError("the answer has no `match`")
    matcher = {}
    for key in _KEYS:
        value = answer.get(key)
        if isinstance(value, str) and key != "regex":
            is_json = re.match(r'\s*[{\[]\s*["{\[\]}]', value) and not re.match(
                r"\s*(\{\{|\[\]|\{\}.)", value
            )
            value = json.loads(value) if is_json else value.strip().strip("`")
        if value:
            matcher[key] = value
    return matcher


def _as_fields(fields: dict[str, Any]) -> str:
    return "\n".join(f"{key}: {_as_value(value)}" for key, value in fields.items() if value)


def _tested(task: Task, matcher: Matcher) -> Draft:
    """Tests the very file that would be written. Raises RedlineError with what is wrong."""
    examples = task.examples
    if task.has_examples_of_other_clauses:
        bad = [example for example in examples if example.verdict == "bad"]
        own = [example for example in bad if _problem(_draft(task, matcher, [example])) is None]
        examples = (own or bad) + [example for example in examples if example.verdict == "good"]
    draft = _draft(task, matcher, examples)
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


def _draft(task: Task, matcher: Matcher, examples: list[Example]) -> Draft:
    if task.document:
        path = task.rule.path
        document = replace(task.document, text=_with_matcher(task.document.text, path, matcher))
    else:
        name = re.sub(r"\W+", "-", task.rule.id).strip("-").lower()
        path = f"{RULES_DIRECTORY}/{name}-{digest(task.clause.text)[:6]}.md"
        document = Document(_own_rule(task, matcher, examples))
    file = rule_file_at(path) or RuleFile(path, OURS, "", task.rule.id)
    rule = with_builtin_defaults(read_rule(document.text, file).rule)
    fenced = tuple(file.language for example in examples for file in example.files if file.language)
    languages = rule.languages or (() if named_languages(rule) or rule.regex else fenced)
    validate(replace(rule, languages=languages), document.text, (ARCHITECTURE_CHECK,))
    if rule.check:
        validate_layers(rule, document.text, task.repository)
    return Draft(rule, document, _as_fields(matcher))


def _with_matcher(text: str, path: str, matcher: Matcher) -> str:
    body_line = read_front_matter(text, path).body_line
    if body_line == 1:
        return f"---\n{_as_fields(matcher)}\n---\n{text}"
    lines = text.split("\n")
    lines.insert(body_line - 2, _as_fields(matcher))
    return "\n".join(lines)


def _own_rule(task: Task, matcher: Matcher, examples: list[Example]) -> str:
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
    }
    return f"---\n{_as_fields(fields | matcher)}\n---\n{task.clause.text}\n\n{render_examples(examples)}\n"


def _as_value(value: Any) -> str:
    """A front matter value: plain where that reads back the same, else JSON, which is YAML too."""
    if isinstance(value, str) and re.fullmatch(r"[\w$][^\n#:]*", value):
        return value
    return json.dumps(value, ensure_ascii=False)


def _with_heading(clause: Clause) -> str:
    return f"{clause.heading}: {clause.text}" if clause.heading else clause.text


def _snippet(verdict: Verdict, code: str) -> Example:
    return Example(verdict, 1, [ExampleFile(None, None, code.strip("\n") + "\n", 1)])
