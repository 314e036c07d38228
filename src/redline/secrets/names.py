"""The names in a text that speak of a credential."""

from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from redline.secrets.knowledge import labels, name_cues, regex, words
from redline.secrets.source import Source, Syntax
from redline.secrets.values import Role, role_of, split_words

_AFTER_NAME = r"""[ \t]{0,40}+[:=>?|"'`\\\]]|\(\s{0,80}+["'`]|\s{1,80}+value| [^\s(){}]|\[\]|</"""
_REST_OF_NAME = rf"[\w.-]{{0,30}}+(?={_AFTER_NAME})"
_REST_OF_ANY_NAME = rf"[\w.-]{{0,60}}+(?={_AFTER_NAME}|[ \t]{{1,80}}+[^\s(){{}}]|\*|\[\d|,|<)"
_RANDOM_VALUE_FOLLOWS = r"\W{1,40}+[\w+/]{24}"
_NO_LITERAL = r"""[^\n"'`\d]{0,200}+\n(?!\s{0,80}+(?:[rb]?["'`]|\d|\(byte))"""
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_.-"
_MAX_NAME = 80


class Name(Struct, frozen=True):
    text: str
    start: int
    end: int
    role: Role
    before: str
    """Its line up to it."""
    syntax: Syntax
    is_plain: bool
    """Its last word names the credential. Any other name may as well be about one."""


def find_names(source: Source, every_one: bool = False) -> Iterator[Name]:
    """Unless `every_one` is wanted, not those in a program's lines that hold no text or number."""
    lowered, stems = source.lowered, words().stems
    rest_of_name, rest_of_any_name = regex(_REST_OF_NAME).match, regex(_REST_OF_ANY_NAME).match
    skips_code, has_no_literal = source.is_program and not every_one, regex(_NO_LITERAL).match
    has_stem: dict[int, bool] = {}
    for cue in name_cues().intersection(source.cues):
        length = len(cue) if cue.isalpha() else len(cue.rstrip("=:\"'(>_\\ "))
        for offset in source.cues[cue]:
            if cue in stems and (found := rest_of_name(lowered, offset + length)):
                has_stem[found.end()] = True
            elif found := rest_of_any_name(lowered, offset + length):
                has_stem.setdefault(found.end(), False)
    for end in sorted(has_stem):
        window = lowered[max(0, end - _MAX_NAME) : end]
        start = end - (len(window) - len(window.rstrip(_NAME_CHARACTERS)))
        if start and lowered[start - 1] == "\\":
            start += 1
        text = source.text[start:end]
        plain_role, role = _roles(text)
        if plain_role == "key" and not regex(_RANDOM_VALUE_FOLLOWS).match(source.text, end):
            plain_role = None
        if role := plain_role or role:
            before = source.line_before(start)
            if skips_code and has_no_literal(lowered, end) and not regex(r"""["'`/#*<]""").search(before):
                continue
            is_plain = has_stem[end] and plain_role is not None
            yield Name(text, start, end, role, before, source.syntax_at(start), is_plain)


def find_labels(source: Source) -> Iterator[Name]:
    """Names such as 密码, which need no space around them."""
    for label in sorted(labels().intersection(source.cues)):
        role: Role = "password" if label in words().password_labels else "secret"
        for start in source.cues[label]:
            before, syntax = source.line_before(start), source.syntax_at(start)
            yield Name(label, start, start + len(label), role, before, syntax, is_plain=False)


@lru_cache(maxsize=16384)
def _roles(name: str) -> tuple[Role | None, Role | None]:
    name = name.removesuffix(".equals")
    return role_of(name), loose_role_of(name)


def loose_role_of(name: str) -> Role | None:
    """What a name may hold, whichever of its words says so. A bare `key` counts only in a constant's name."""
    known = words()
    parts = split_words(name.replace("assWord", "assword"))
    if parts[:1] in (["is"], ["has"], ["err"], ["error"], ["msg"], ["label"]):
        return None
    for position in reversed(range(len(parts))):
        qualifier = parts[position - 1] if position else ""
        if role := _noun_role(parts[position], qualifier):
            if role == "key" and not (name.isupper() and position):
                return None
            return None if qualifier in known.harmless_qualifiers else role
        if parts[position] in known.aspects:
            return None
    return None


@lru_cache(maxsize=4096)
def _noun_role(word: str, qualifier: str) -> Role | None:
    """What one word of a name or a sentence promises, after the word before it."""
    known = words()
    if word in known.further_password_nouns or word.endswith("pwd"):
        return "password"
    if word in known.further_secret_nouns:
        return "secret"
    if word in known.further_token_nouns:
        return "token"
    if word.endswith(("key", "keys")) or word == "tokens":
        qualifier = word.rpartition("key")[0] or qualifier
        if qualifier in known.key_qualifiers or qualifier in known.further_key_qualifiers:
            return "secret" if qualifier == "secret" else "token"
    if regex(r"(?:db|admin|root|user|smtp|mail|ftp|ssh|redis|mysql|pg)pass").fullmatch(word):
        return "password"
    role = role_of(f"{qualifier}.{word}") if word not in known.suffixes and word.isalpha() else None
    return role if word not in ("v2", "v3") else None
