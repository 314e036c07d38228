"""What a name and a value look like."""

from functools import lru_cache
from typing import Literal

from redline.secrets.knowledge import regex, words
from redline.secrets.secret import Certainty

Role = Literal["password", "secret", "token", "key"]
"""What a name promises. A bare `key` promises least."""

_WORD = r"[vV]\d(?!\d)|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+"
_REFERENCE = r"""(?x)
    \$\{ | \#\{ | \{\{ | \{% | <% | \$\( | %\( | \[masked
    | ^ (?: \$[A-Za-z_]+ | \$[A-Z_][A-Z_\d]* | \$\d | \$\w+[.:][\w.:]+ | %\w+% | @[\w.-]+@ | __\w+__
          | :[A-Za-z_]+ | <.*> | \[.*\] | \{.*\} | \(.*\) | %[-\d.]*[a-z] | \\[nrt]
          | 0x[\da-fA-F]{40} | (?:\w+-)?(?:HMAC-)?SHA-?\d+ ) $
    | ^ (?: ENC[(\[] | \{cipher\} | vault: | op:// | arn: | env: | file: | classpath\*?: | [a-z]+://
          | \.{0,2}/[a-z._-]+/ | ~/ | [A-Z]:\\ | \^[\[(\\.] | \(\?
          | \$2[abxy]?\$ | \$argon | \{bcrypt\} | pbkdf2 | sha\d+[-:] )
    | \.(?:pem|key|crt|p12|pfx|jks|json|txt|ya?ml|properties|html|png|svg|js|ts|vue)$ | \.\.\. | …
"""
_PHRASE = r"[_./#@:-]{0,2}[A-Za-z]+(?:[_./:-]{1,2}[A-Za-z]+)*+[_./:=-]?"
_NUMBERED_PHRASE = r"/?[A-Za-z]+\d{0,3}(?:[_./:-][A-Za-z]+\d{0,3})++"
_VERSION = r"[~^<>=v]*\d+\.[\dx*]+(?:\.[\dx*]+)?(?:-[\w.]+)?"
# What follows the caption in `label("Password:"),input(a,"text")` only looks quoted.
_CODE_BETWEEN_STRINGS = r"[)\]},;+].*[(\[{,+=:?]"
_ENCODED = r"[\w+/=.~:|-]+"


def split_words(name: str) -> list[str]:
    return [word.lower() for word in regex(_WORD).findall(name)]


@lru_cache(maxsize=4096)
def role_of(name: str) -> Role | None:
    """What a variable or setting with this name holds; None if that is no secret."""
    known = words()
    parts = split_words(name.replace("ase64", "ase"))
    while parts and (parts[-1] in known.suffixes or parts[-1].isdigit() or parts[-1] in ("v2", "v3")):
        parts.pop()
    if not parts:
        return None
    noun = parts[-1]
    qualifier = parts[-2] if len(parts) > 1 else ""
    # The outer parts of `mail.message.password` say where the setting is, and not what it is.
    own_words = split_words(name.rpartition(".")[2])
    is_marked = own_words[:1] in (["err"], ["error"], ["msg"], ["label"]) or name.startswith(
        ("label.", "error.")
    )
    if is_marked or (qualifier in known.harmless_qualifiers and len(own_words) > 1):
        return None
    if noun in known.password_nouns or noun.endswith(("password", "passwd")):
        return "password"
    if noun in known.secret_nouns or noun.endswith("secret") or (qualifier, noun) == ("secret", "key"):
        return "secret"
    if noun in known.token_nouns or noun.endswith(("token", "apikey")):
        return "token"
    if noun in ("keys", "tokens") or (qualifier, noun) == ("secret", "id"):
        return "key"
    if noun != "key":
        return None
    return "token" if qualifier in known.key_qualifiers else "key"


def is_reference(value: str) -> bool:
    """Whether the value only says where the secret is, or is its hash or ciphertext."""
    return regex(_REFERENCE).search(value) is not None


def is_placeholder(value: str) -> bool:
    lowered = value.lower()
    if lowered.startswith(("your-", "your_")) or any(part in lowered for part in words().placeholder_parts):
        return True
    if regex(r"[@#$%!&]").search(value):
        return False
    is_addressed = value.isalpha() and split_words(value)[:1] == ["your"]
    return is_addressed or not words().placeholder_words.isdisjoint(regex(r"[a-z\d]+").findall(lowered))


def looks_random(value: str) -> bool:
    """Whether a generator made the value, rather than a person out of words."""
    if len(value) < 12 or len(set(value)) < 7 or not regex(_ENCODED).fullmatch(value):
        return False
    if regex(r"[\da-fA-F-]{16,}").fullmatch(value):
        return not value.replace("-", "").isdigit()
    # Words are long runs of letters; random text changes between cases and digits every few characters.
    parts = regex(_WORD).findall(value[:200])
    in_words = sum(len(part) for part in parts if len(part) > 2 and _is_pronounceable(part))
    has_digit = any(part.isdigit() for part in parts)
    share = in_words / max(1, sum(map(len, parts)))
    return len(parts) >= 4 and share < (0.62 if has_digit else 0.4)


def judge(value: str, role: Role, is_setting: bool, signs: bool = False) -> Certainty | None:
    """How surely a literal under a secret's name is a secret. `signs`: it is used to sign or encrypt."""
    value = value.removeprefix("{noop}")
    lowered = value.lower()
    if len(value) < 3 or lowered in words().keywords or is_reference(value):
        return None
    if not regex(r"[A-Za-z\d]").search(value) or regex(_VERSION).fullmatch(value):
        return None
    if looks_random(value):
        if role == "key":
            return "possible" if len(value) >= 24 and "-" not in value else None
        return "possible" if is_placeholder(value) else "random"
    if role == "key":
        return None
    if is_placeholder(value):
        return "possible" if regex(r"[1-9]").search(value) and " " not in value else None
    if lowered in words().factory_passwords:
        return "possible" if is_setting or not _names_a_field(value) else None
    if " " in value or not value.isascii() or "\\u" in value:
        return _judge_sentence(value, role, is_setting, signs)
    if regex(_PHRASE).fullmatch(value):
        return _judge_phrase(value, role, is_setting, signs)
    is_identifier = regex(_NUMBERED_PHRASE).fullmatch(value) and (value[0].islower() or value.isupper())
    if not is_setting and is_identifier and _names_a_field(value):
        return "possible" if role != "token" or len(value) >= 16 else None
    if role == "token":
        if len(value) < 8 or regex(r"[(){}\[\]<>,;\\%]").search(value):
            return None
        return "chosen" if len(value) >= 16 else "possible"
    is_weak = len(value) < 6 or len(set(value)) < 3
    return "possible" if is_weak or regex(_CODE_BETWEEN_STRINGS).fullmatch(value) else "chosen"


def _judge_sentence(value: str, role: Role, is_setting: bool, signs: bool) -> Certainty | None:
    if role == "token" or "\\u" in value:
        return None
    if not value.isascii():
        return "possible" if " " not in value and regex(r"[A-Za-z\d]{3}").search(value) else None
    is_label = not words().label_words.isdisjoint(split_words(value))
    is_padded = value != value.strip()
    if is_padded or (is_label and not (role == "secret" and (is_setting or (signs and value.islower())))):
        return None
    is_cryptic = regex(r"[A-Za-z]\d[A-Za-z]|\w[@#$!]\w").search(value)
    return "chosen" if is_cryptic or (signs and value.islower()) else "possible"


def _judge_phrase(value: str, role: Role, is_setting: bool, signs: bool) -> Certainty | None:
    """Words without digits: the name of a field or a header as often as a secret."""
    parts = split_words(value)
    if regex(r"[A-Z]+(?:_[A-Z]+)+").fullmatch(value) or not value[0].isalpha() or not value[-1].isalpha():
        return None
    if role == "secret" and signs and len(value) >= 10 and (is_setting or "." not in value):
        return "chosen" if is_setting or len(parts) > 2 or not _names_a_field(value) else "possible"
    if not is_setting and _names_a_field(value):
        return None
    if role == "token":
        return "possible" if is_setting and len(value) >= 8 else None
    is_long = len(value) >= (10 if is_setting else 12) and "." not in value and "/" not in value
    return "chosen" if role == "password" and is_long else "possible"


def _names_a_field(value: str) -> bool:
    return not words().label_words.isdisjoint(split_words(value))


def _is_pronounceable(part: str) -> bool:
    return part.isalpha() and regex(r"(?i)^[^aeiouy]+$|[^aeiouy]{5}").search(part) is None
