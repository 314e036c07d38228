"""A rule's `zh:` block: reading it, and wording the rule with it."""

from msgspec.structs import replace

from redline.errors import did_you_mean
from redline.i18n import current_language
from redline.rules.fields import Fields
from redline.rules.rule import Rule, Translation

_KEYS = ("description", "message", "messages", "help")


def read_translation(fields: Fields) -> Translation:
    stated = fields.value("zh") or {}
    if not isinstance(stated, dict):
        raise fields.error("zh", f"`zh` must be a mapping with the keys {', '.join(_KEYS)}")
    for key in stated:
        if key not in _KEYS:
            hint = did_you_mean(str(key), _KEYS) or f" The keys are {', '.join(_KEYS)}."
            raise fields.error("zh", f"`zh` has no key `{key}`.{hint}")
    messages = stated.get("messages") or {}
    if not isinstance(messages, dict):
        raise fields.error("zh", "`messages` in `zh` must be a mapping of names to texts")
    # A rule with a `check` may also translate the messages that it takes from the built-in rules.
    known = fields.value("messages") or {}
    for name in () if any(key in fields for key in ("check", "layers", "forbid")) else messages:
        if name not in known:
            raise fields.error(
                "zh", f"`{name}` in `zh` is not among the `messages`.{did_you_mean(str(name), known)}"
            )

    def text(name: str, value: object) -> str:
        if not isinstance(value, str):
            raise fields.error("zh", f"`{name}` in `zh` must be text. Put it in quotes.")
        return value.strip()

    texts = {
        key: text(key, value) for key, value in stated.items() if key != "messages" and value is not None
    }
    return Translation(
        description=" ".join(texts.get("description", "").split()),
        message=texts.get("message", ""),
        messages={name: text(name, value) for name, value in messages.items()},
        help=texts.get("help", ""),
    )


def in_current_language(rule: Rule) -> Rule:
    if current_language() == "en":
        return rule
    zh = rule.zh
    return replace(
        rule,
        description=zh.description or rule.description,
        prose=zh.help or rule.prose,
        message=zh.message or rule.message,
        messages=rule.messages | zh.messages,
        builtin_messages=rule.builtin_messages | zh.builtin_messages,
        borrowed=tuple(map(in_current_language, rule.borrowed)),
    )
