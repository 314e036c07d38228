"""Whether a value that stands where a credential goes is masked. It is, unless it is plainly none."""

from redline.secrets.knowledge import labels, regex, words
from redline.secrets.looks import is_term, is_wordy, look_of
from redline.secrets.names import loose_role_of
from redline.secrets.randomness import PROBABLY, SURELY, is_random
from redline.secrets.secret import Piece
from redline.secrets.source import Source
from redline.secrets.values import Role, is_placeholder, is_reference, judge, role_of, split_words

_SUBSTITUTION = r"""(?x)
    \$?\{\{ -?[ ]* [A-Za-z_.$"'(] [^{}]{0,200}+ \}\} | [$\#]\{ [A-Za-z_\d!] [^{}]{0,200}+ \}
  | \$\( [a-zA-Z_<] [^()]{0,200}+ \) | %\( [a-z_]{2,40}+ \)[sd]
  | <% [^%]{0,200}+ %> | \{% [^%]{0,200}+ %\} | \[masked(?:-\w{8})?\]"""
_OPENING = r"\$\{|#\{|\{\{|\{%|<%|\$\(|%\("
_HASH_OR_CIPHERTEXT = (
    r"ENC[(\[]|\{(?:cipher|bcrypt)\}|\$(?:2[abxy]?|argon2\w*|apr1|[156y])\$|pbkdf2|sha\d+[-:]|arn:|[a-z]+://"
)
_COORDINATE = r"[a-z][\w-]*(?:\.[\w-]+)+:[a-z][\w.-]*(?::[\w.+-]+)*|[a-z][\w-]*:[a-z][\w.-]*:\d+\.[\w.+-]+"
_VERSION = (
    r"[~^<>=v]*\d+(?:\.\d+){1,3}(?:[.-](?i:release|final|snapshot|jre|ga|(?:alpha|beta|rc|m|sp)\.?\d*))*"
)
_EXPANDS_VARIABLES = (
    r"(?i)(?:\.(?:(?:ba|z)?sh|ps1|php|pl|kts?|groovy|gradle|dart|md)|dockerfile|makefile|jenkinsfile)$"
)
_IN_USE = frozenset({"my", "super", "secret", "prod", "production", "live", "admin", "internal"})


def is_ordinary(value: str, role: Role, is_setting: bool) -> bool:
    """A library, a version, or words that name or describe a token."""
    if regex(_COORDINATE).fullmatch(value) or regex(_VERSION).fullmatch(value):
        return not any(is_random(part) for part in value.split(":"))
    if role in ("password", "secret") or is_setting or not is_wordy(value):
        return False
    parts = split_words(value)
    if regex(r"[A-Z]+(?:_[A-Z\d]+)+").fullmatch(value):
        return True
    return not value.isupper() and _IN_USE.isdisjoint(parts) and not words().label_words.isdisjoint(parts)


def is_hidden(source: Source, piece: Piece, role: Role, is_setting: bool = True, value: str = "") -> bool:
    """`value` is all of it, where `piece` is only its start."""
    value = value or source.text[piece.start : piece.end]
    expands = value.startswith("$") and source.text[piece.start - 1 : piece.start] != "'"
    expands = expands and regex(_EXPANDS_VARIABLES).search(source.path) is not None
    return is_credential(value, role, is_setting, expands) and (
        piece.needs_quotes or not source.is_code(piece.start, piece.end)
    )


def is_credential(value: str, role: Role, is_setting: bool, expands_variables: bool = False) -> bool:
    """`expands_variables`: where it stands, `$word` is a variable."""
    if is_ordinary(value, role, is_setting):
        return False
    if judge(value, role, is_setting):
        return True
    if len(value) < 4 or value.lower() in words().keywords:
        return False
    if is_reference(value):
        return _only_resembles_reference(value, expands_variables)
    if look_of(value) in ("random", "irregular"):
        return True
    if role == "key":
        return look_of(value) is not None and not is_wordy(value)
    if is_placeholder(value):
        return False
    if role == "token":
        return look_of(value) == "strong" or (" " not in value and is_random(value, 2 * SURELY))
    return _is_no_caption(value, is_setting)


def is_credential_under(name: str, value: str) -> bool:
    """For a value that has no text around it, but a key."""
    role = (role_of(name) or loose_role_of(name)) if name and "\n" not in value else None
    return role is not None and is_credential(value, role, is_setting=False)


def _only_resembles_reference(value: str, expands_variables: bool) -> bool:
    if regex(_HASH_OR_CIPHERTEXT).match(value):
        return False
    if regex(r"\$\w+").fullmatch(value):
        name = value[1:]
        is_variable = expands_variables or name.isupper() or "_" in name
        is_telling = not words().label_words.isdisjoint(split_words(name))
        return is_random(name) or not (is_variable or is_telling or len(name) < 4)
    rest = regex(_SUBSTITUTION).sub("", value)
    if rest != value:
        return look_of(rest) is not None
    rest = regex(_OPENING).sub("!", value)
    if rest != value and not regex(_OPENING).match(value):
        return " " not in value and (look_of(rest) is not None or regex(r"\w!\w").search(rest) is not None)
    return look_of(value) in ("random", "strong") or (value[0] not in "./~" and look_of(rest) == "strong")


def _is_no_caption(value: str, is_setting: bool) -> bool:
    """For words under the name of a password."""
    known, parts = words(), split_words(value)
    if value != value.strip() or "\\u" in value or is_term(value):
        return False
    if any(part in value for part in labels() | known.message_parts):
        return False
    if regex(r"\w[(\[].*[)\]]|^[@{]|[|/]").search(value) and not is_setting:
        return False
    if not known.message_words.isdisjoint(parts) or regex(r"[A-Z]+(?:_[A-Z]+)+").fullmatch(value):
        return False
    if not any(character.isalnum() for character in value):
        return len(set(value)) > 5
    if any(is_random(word, PROBABLY) for word in value.split()[:20]):
        return True
    names_credential = any(stem in value.lower() for stem in known.stems)
    if " " in value:
        return is_setting or not names_credential or not known.boasts.isdisjoint(parts)
    return not names_credential or ("." not in value and not known.boasts.isdisjoint(parts))
