"""Making sentences of what a check yields, from the texts in the rule's file."""

import re
from collections.abc import Iterable, Mapping

from redline.errors import closest
from redline.findings import Evidence, Hit, Message
from redline.i18n import joined, listed, translated
from redline.rules.rule import Rule

ENCLOSING = "enclosing"
PLACEHOLDER = re.compile(r"\${1,3}([A-Z_][A-Z_0-9]*)|\$\{((?:[A-Z_][A-Z_0-9]*|enclosing|match)\.\w+)\}")
"""`$NAME`, or `${NAME.type}` for what the program says about a metavariable."""


def message_of(rule: Rule, hit: Hit) -> str:
    message = hit.message
    if rule.message and message.name not in rule.messages:
        # A team's one `message` stands for all those of the check.
        message = Message("", message.values)
    return text_of(rule, message) or rule.description or rule.id


def placeholders_in(rule: Rule) -> list[re.Match[str]]:
    texts = (rule.message, *rule.messages.values(), rule.report.subject, rule.report.key)
    texts += (rule.zh.message, *rule.zh.messages.values())
    return [each for text in texts for each in PLACEHOLDER.finditer(text)]


def evidence_of(rule: Rule, hit: Hit) -> tuple[Evidence, ...]:
    return tuple(
        Evidence(step.path, step.line, text_of(rule, step.message), step.code) for step in hit.evidence
    )


def hint(word: str, known: Iterable[str]) -> Message | str:
    """The value of `$HINT`, which follows a message about a misspelt name; empty when nothing is close."""
    name = closest(word, known)
    return Message.shared(" Did you mean `$NAME`?", name=name) if name else ""


def advice_of(rule: Rule, hit: Hit) -> str:
    if hit.suggestion and (text := text_of(rule, hit.suggestion)):
        return text
    first, *others = map(str.strip, re.split(r"\n\s*\n", rule.prose.strip())[0].split("\n"))
    return joined([first, *(f" {line}" for line in others)])


def text_of(rule: Rule, message: Message) -> str:
    """One pass over the template, so that nothing in a value is expanded."""
    template = translated(message.text) if message.text else _template(rule, message.name)
    if message.is_lower_case:
        template = template.lower()
    values = dict(message.values)
    parts, end = [""], 0
    for placeholder in PLACEHOLDER.finditer(template):
        parts[-1] += template[end : placeholder.start()]
        end = placeholder.end()
        value = values.get(placeholder[1] or placeholder[2], placeholder[0])
        if isinstance(value, Message):
            parts += [text_of(rule, value), ""]
        else:
            parts[-1] += value if isinstance(value, str) else listed(f"`{each}`" for each in value)
    parts[-1] += template[end:]
    return joined(parts)


def filled(template: str, values: Mapping[str, str]) -> str:
    """For a key or a subject, which is the same in every language."""
    return PLACEHOLDER.sub(lambda each: values.get(each[1] or each[2], each[0]), template)


def _template(rule: Rule, name: str) -> str:
    if not name:
        return rule.message or rule.builtin_messages.get("", "")
    if (text := rule.messages.get(name) or rule.builtin_messages.get(name)) is None:
        raise LookupError(f"{rule.path} has no message `{name}`")
    return text
