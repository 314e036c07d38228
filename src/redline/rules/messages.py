"""Making sentences of what a check yields, from the texts in the rule's file."""

import re
from collections.abc import Iterable

from redline.errors import closest
from redline.findings import Evidence, Hit, Message, Note
from redline.rules.rule import Rule

ENCLOSING = "enclosing"
PLACEHOLDER = re.compile(r"\${1,3}([A-Z_][A-Z_0-9]*)|\$\{((?:[A-Z_][A-Z_0-9]*|enclosing|match)\.\w+)\}")
"""`$NAME`, or `${NAME.type}` for what the program says about a metavariable."""


def message_of(rule: Rule, hit: Hit) -> str:
    message = hit.message
    if isinstance(message, Message) and rule.message and message.name not in rule.messages:
        # A team's one `message` stands for all those of the check.
        message = Message("", message.values)
    return text_of(rule, message) or rule.description or rule.id


def placeholders_in(rule: Rule) -> list[re.Match[str]]:
    texts = (rule.message, *rule.messages.values(), rule.report.subject, rule.report.key)
    return [each for text in texts for each in PLACEHOLDER.finditer(text)]


def evidence_of(rule: Rule, hit: Hit) -> tuple[Evidence, ...]:
    return tuple(
        Evidence(step.path, step.line, text_of(rule, step.message), step.code)
        if isinstance(step, Note)
        else step
        for step in hit.evidence
    )


def hint(word: str, known: Iterable[str]) -> Message | str:
    """The value of `$HINT`, which follows a message about a misspelt name; empty when nothing is close."""
    name = closest(word, known)
    return Message.shared(" Did you mean `$NAME`?", name=name) if name else ""


def text_of(rule: Rule, message: Message | str) -> str:
    """One pass over the template, so that nothing in a value is expanded."""
    if isinstance(message, str):
        return message
    values = dict(message.values)

    def shown(placeholder: re.Match[str]) -> str:
        value = values.get(placeholder[1] or placeholder[2], placeholder[0])
        return ", ".join(f"`{each}`" for each in value) if isinstance(value, tuple) else text_of(rule, value)

    return PLACEHOLDER.sub(shown, message.text or _template(rule, message.name))


def _template(rule: Rule, name: str) -> str:
    if not name:
        return rule.message or rule.builtin_messages.get("", "")
    if (text := rule.messages.get(name) or rule.builtin_messages.get(name)) is None:
        raise LookupError(f"{rule.path} has no message `{name}`")
    return text
