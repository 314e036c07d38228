"""What the words before a value say about it."""

from functools import lru_cache
from typing import Literal

from redline.secrets.knowledge import regex, words
from redline.secrets.names import loose_role_of
from redline.secrets.source import Source
from redline.secrets.values import Role, split_words

Surroundings = Role | Literal["public", "hashes", "neutral"]
"""A credential is spoken of; the value is named as an id or a hash; hashes are spoken of; or nothing is."""

_REACH = 100
_REACH_IN_PROSE = 50
_LOOK_BACK = 600
_ONLY_VALUES = r"""(?:[^A-Za-z"'\x80-\U0010ffff]|"[^"]*+"|'[^']*+'|<value>|```\w*|(?<=- )[\w+/=.-]+$)*+"""
_OPENS_VALUE = r"""(?:[(\[{,=:+>|\\：]|\"\"\"|'''|`|>-|\|-|<<\S+)\s*$"""
# Read backwards from the value, so that it is tried once.
_NAME_BACKWARDS = r"""(?x)
    (?P<link> (?:["'`]\\?[rbN]?)? (?: \s*[\[(]?\s*(?:[:=]+|>=)\s*\]?(?:["']\\?)? | \( | > | [ @/_-] | \$ ) )
    (?P<name> [\w.-]+ )"""
_PUBLIC_DATA = r"""(?x)
    (?: data:(?:image|font|audio|video|application/(?:x-)?(?:font|pdf|wasm|octet))[^,]{0,60},[\w+/]*
      | \$\d\d\$[\w./]* | \$argon2\S* | ENC[(\[]\S* ) $"""
_PUBLIC_BLOCK = r"-----BEGIN [A-Z ]*(?:CERTIFICATE|PUBLIC KEY|SIGNATURE|PARAMETERS)"
_FILLERS = frozenset({"data", "value", "hex", "base", "b", "str", "string", "pem", "list", "default"})


def surroundings_of(source: Source, start: int) -> Surroundings:
    block = source.text.rfind("-----", max(0, start - 8000), start)
    if block > 0 and regex(_PUBLIC_BLOCK).search(source.line_before(block, 60)):
        return "public"
    return _said_by(_lead(source, start)[-_REACH:])


def _lead(source: Source, start: int) -> str:
    """The line up to `start`, or the one that opens the list or the value that this line continues."""
    above, _, line = source.text[max(0, start - _LOOK_BACK) : start].rpartition("\n")
    if not above or not regex(_ONLY_VALUES).fullmatch(line.rstrip("\"'")):
        return line
    for earlier in reversed(above.split("\n")):
        is_key = regex(r"""["']:\s*[\[{]?\s*$""").search(earlier)
        if is_key or not regex(_ONLY_VALUES).fullmatch(earlier):
            return (
                earlier.rstrip() + line.lstrip(" \t-") if regex(_OPENS_VALUE).search(earlier[-40:]) else line
            )
    return line


@lru_cache(maxsize=4096)
def _said_by(lead: str) -> Surroundings:
    known = words()
    if regex(_PUBLIC_DATA).search(lead):
        return "public"
    if regex(r"[?&]appid=$").search(lead):
        return "key"
    if regex(r"/(?:web)?hooks?/(?:[\w-]+/){0,2}$").search(lead):
        return "token"
    if named := regex(_NAME_BACKWARDS).match(lead[::-1]):
        name, link = named["name"][::-1], named["link"]
        parts = [part for part in split_words(name) if not part.isdigit() and part not in _FILLERS]
        is_secret_id = parts[-2:-1] in (["secret"], ["session"]) and parts[-1] == "id"
        is_verb = "(" in link and parts[-1:] != ["id"] and parts[:1] != ["set"]
        if parts and not is_secret_id and not is_verb:
            is_public_key = parts[-1] == "key" and parts[-2:-1] in (["public"], ["pub"], ["site"])
            if parts[-1] in known.id_words or parts[-1] in known.hash_words or is_public_key:
                return "public"
        # In `token: a, model: b`, the second value has a name of its own.
        if parts and regex(r"[:=]").search(link) and (separator := regex(r"[,;&{?][^,;&{?]*$").search(lead)):
            lead = lead[separator.start() :]
    return _role_near(lead) or ("neutral" if known.hash_words.isdisjoint(split_words(lead)) else "hashes")


def _role_near(lead: str) -> Role | None:
    known = words()
    if any(label in lead for label in known.password_labels):
        return "password"
    roles: set[Role | None] = {"secret"} if any(label in lead for label in known.key_labels) else set()
    for found in regex(r"[A-Za-z][\w-]*(?: [Kk]ey\b)?").finditer(lead):
        is_linked = regex(r"""["']?\s*[:=(]""").match(lead, found.end()) is not None
        # In prose these have other meanings, and a word's reach is shorter.
        if found[0].lower() in known.password_uses and regex(r"""["']?\s*[:=]""").match(lead, found.end()):
            continue
        if is_linked or (
            found[0].lower() not in known.ambiguous_words and len(lead) - found.end() <= _REACH_IN_PROSE
        ):
            roles.add(_role_of_word(found[0]))
    return next((role for role in ("password", "secret", "token", "key") if role in roles), None)


@lru_cache(maxsize=4096)
def _role_of_word(name: str) -> Role | None:
    known, parts = words(), split_words(name)
    if role := loose_role_of(name):
        return role
    if not known.password_uses.isdisjoint(parts[-1:]):
        return "password"
    if not known.key_uses.isdisjoint(parts):
        return "secret"
    return "key" if name.lower().rpartition(" ")[2] == "key" else None
