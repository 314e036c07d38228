"""The data files of this package, read when they are first needed."""

import re
from functools import cache
from typing import Any, Literal

from ahocorasick_rs import BytesAhoCorasick, Implementation
from msgspec import Struct, convert

from redline.data_files import read_beside
from redline.i18n import translatable

# An escape such as `\n` ends a word too. The second look-behind keeps `a-a-a-...` from starting at each dash.
_WORD_START = r"(?:(?<!\w)(?<![\w-]-)|(?<=\\[nrt]))"

# Cues that code looks for; the data files have the others.
PRIVATE_KEY = translatable("private key")
INSERTIONS = ("insert ", "replace into ")
COPY = ") from stdin;"
KUBERNETES_SECRET = "kind: secret"


class Format(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    pattern: str
    hints: tuple[str, ...] = ()
    phrases: tuple[str, ...] = ()
    lines: int = 1
    anchored: bool = True
    reported: bool = True
    evidence: Literal["issued", "random", "password"] = "issued"


class Command(Struct, frozen=True, forbid_unknown_fields=True):
    programs: tuple[str, ...]
    options: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    position: int = 0
    user_ends_at: str = ""


class Places(Struct, frozen=True, forbid_unknown_fields=True):
    format: tuple[Format, ...]
    command: tuple[Command, ...]


class Words(Struct, frozen=True, forbid_unknown_fields=True):
    stems: frozenset[str]
    password_nouns: frozenset[str]
    secret_nouns: frozenset[str]
    token_nouns: frozenset[str]
    key_qualifiers: frozenset[str]
    suffixes: frozenset[str]
    harmless_qualifiers: frozenset[str]
    pair_calls: frozenset[str]
    placeholder_parts: frozenset[str]
    placeholder_words: frozenset[str]
    keywords: frozenset[str]
    label_words: frozenset[str]
    factory_passwords: frozenset[str]
    signing_words: frozenset[str]
    further_stems: frozenset[str]
    short_nouns: frozenset[str]
    further_password_nouns: frozenset[str]
    further_secret_nouns: frozenset[str]
    further_key_qualifiers: frozenset[str]
    further_token_nouns: frozenset[str]
    password_labels: frozenset[str]
    key_labels: frozenset[str]
    aspects: frozenset[str]
    login_calls: frozenset[str]
    password_uses: frozenset[str]
    key_uses: frozenset[str]
    ambiguous_words: frozenset[str]
    hash_words: frozenset[str]
    id_words: frozenset[str]
    message_words: frozenset[str]
    message_parts: frozenset[str]
    boasts: frozenset[str]


@cache
def formats() -> tuple[Format, ...]:
    return convert(_read("formats.toml")["format"], tuple[Format, ...])


@cache
def places() -> Places:
    return convert(_read("places.toml"), Places)


@cache
def words() -> Words:
    return convert({name: listed.split() for name, listed in _read("words.toml").items()}, Words)


@cache
def labels() -> frozenset[str]:
    return words().password_labels | words().key_labels


@cache
def name_cues() -> frozenset[str]:
    """A short noun is part of too many words, so it counts only with what follows a name."""
    links = ("=", " =", ":", '"', "'", "(", ">", "_", "\\")
    ends = {noun + link for noun in words().short_nouns for link in links}
    return words().stems | words().further_stems | ends


@cache
def mention_cues() -> frozenset[str]:
    return name_cues() | labels() | words().password_uses | words().key_uses


@cache
def call_cues() -> frozenset[str]:
    return frozenset(f"{name}(" for name in words().login_calls)


@cache
def command_cues() -> dict[str, str]:
    """Each program by its name with what may follow that in a line or a list."""
    ends = (" ", '"', "'", ",", "\n", ".exe")
    return {name + end: name for command in places().command for name in command.programs for end in ends}


@cache
def cue_finder() -> tuple[list[str], BytesAhoCorasick]:
    """The cues, in lower case, and what finds them all in one pass."""
    cues = {PRIVATE_KEY, COPY, KUBERNETES_SECRET, *INSERTIONS, *mention_cues(), *call_cues(), *command_cues()}
    cues.update(cue.lower() for known in formats() + places().format for cue in known.hints + known.phrases)
    listed = sorted(cue for cue in cues if cue.isascii())
    return listed, BytesAhoCorasick([cue.encode() for cue in listed], implementation=Implementation.DFA)


@cache
def format_regex(pattern: str, anchored: bool) -> re.Pattern[str]:
    flags = re.ASCII | (re.VERBOSE if pattern.startswith("(?x)") else 0)
    body = pattern.removeprefix("(?x)")
    return re.compile(f"{_WORD_START}(?:{body})" if anchored else body, flags)


@cache
def regex(pattern: str) -> re.Pattern[str]:
    """Compiled at first use, since most texts need few of the patterns and start-up time counts."""
    return re.compile(pattern, re.ASCII)


def _read(name: str) -> dict[str, Any]:
    return read_beside(__file__, dict[str, Any], name)
