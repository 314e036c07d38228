"""The packs of rules that come with Redline."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import rtoml
from msgspec import Struct
from msgspec.structs import replace

from redline.cache import Cache, code_version, digest
from redline.rules.dialects import OURS, RuleFile
from redline.rules.rule import Rule
from redline.rules.scope import named_languages
from redline.syntax.languages import SCRIPT_LANGUAGES
from redline.text import read_text

if TYPE_CHECKING:
    from redline.rules.ties.tying import Wordings

PACKAGE_DIRECTORY = Path(__file__).parent.parent
_wordings: list["Wordings"] = []
"""Compiled once in a process, for all the files that it reads."""
_stored: dict[str, list["Pack"]] = {}
"""What has been read from the cache, by key."""
_READING_SETTINGS = ("names", "unknown-key")


class Pack(Struct, frozen=True):
    """A directory of rules, and what its `pack.toml` says."""

    name: str
    description: str = ""
    opt_in: bool = False
    rules: tuple[Rule, ...] = ()


def builtin_packs(cache: Cache | None = None, reads_opt_in: bool = True) -> list[Pack]:
    """Without `reads_opt_in`, a rule of an opt-in pack has only its id, and its file is not read."""
    packs = _packs(cache, is_opt_in=False)
    if reads_opt_in:
        read = {pack.name: pack for pack in _packs(cache, is_opt_in=True) if pack.opt_in}
        packs = [read.get(pack.name, pack) for pack in packs]
    return packs


def _packs(cache: Cache | None, is_opt_in: bool) -> list[Pack]:
    """All packs, with the rules of either the opt-in or the other ones read."""
    key = digest(f"built-in packs {is_opt_in}", code_version("packs", "rules", "syntax"))
    if cache and key in _stored:
        return _stored[key]
    if cache and (cached := cache.get(key)):
        return _stored.setdefault(key, msgspec.msgpack.decode(cached, type=list[Pack]))
    directories = sorted({file.parent for file in PACKAGE_DIRECTORY.glob("packs/*/*.md")})
    packs = [_read_pack(directory, is_opt_in) for directory in directories]
    if cache:
        cache.put(key, msgspec.msgpack.encode(packs))
    return packs


def defined_checks(cache: Cache | None = None) -> dict[str, list[Rule]]:
    """The checks that are patterns of built-in rules, and no Python."""
    defined: dict[str, list[Rule]] = {}
    for rule in (rule for pack in builtin_packs(cache) for rule in pack.rules):
        if rule.defines_check:
            defined.setdefault(rule.defines_check, []).append(rule)
    return defined


def with_builtin_defaults(rule: Rule, cache: Cache | None = None) -> Rule:
    """A team's rule that names a check, with the patterns or the messages that built-in rules have for it."""
    if rule.check is None or rule.is_builtin or rule.borrowed or rule.builtin_messages:
        return rule
    if defining := defined_checks(cache).get(rule.check):
        lent = [read_builtin(PACKAGE_DIRECTORY / each.path, rule.options) for each in defining]
        return replace(rule, borrowed=tuple(lent))
    peers = [each for pack in builtin_packs(cache) for each in pack.rules if each.check == rule.check]
    # The one that the rule resembles most comes last, and wins.
    peers.sort(
        key=lambda peer: (
            peer.id == rule.id,
            peer.options == rule.options,
            not set(peer.languages).isdisjoint(rule.languages),
        )
    )
    messages = {name: text for peer in peers for name, text in {"": peer.message, **peer.messages}.items()}
    chinese = {
        name: text for peer in peers for name, text in {"": peer.zh.message, **peer.zh.messages}.items()
    }
    rule = replace(rule, builtin_messages=messages, zh=replace(rule.zh, builtin_messages=chinese))
    return replace(rule, check_languages=_languages_of(peers))


def _languages_of(peers: list[Rule]) -> tuple[str, ...]:
    """Those in which built-in rules use a check. The search for secrets reads any file."""
    from redline.program.files import LANGUAGES

    if any(peer.check == "secrets" for peer in peers):
        return ()
    languages = {language for peer in peers for language in named_languages(peer) or LANGUAGES}
    if any(peer.check in _READING_SETTINGS for peer in peers):
        languages |= {"yaml", "properties", "json", "toml"}
    return tuple(sorted(languages | (SCRIPT_LANGUAGES if languages & SCRIPT_LANGUAGES else set())))


def with_clauses_sorted(rule: Rule, cache: Cache | None = None) -> Rule:
    """A prose rule with each clause tied to the rules that check it, or set aside as not about code."""
    from redline.rules.ties.subjects import without_other_subjects
    from redline.rules.ties.tying import Wordings

    if not _wordings:
        packs = builtin_packs(cache)
        opt_in = {each.id for pack in packs if pack.opt_in for each in pack.rules}
        _wordings.append(Wordings((each for pack in packs for each in pack.rules), opt_in))
    tied = _wordings[0].tied(rule)
    # What a team writes for Redline itself is meant for a review.
    return tied if rule.dialect == OURS.name else without_other_subjects(tied)


def with_limit(rule: Rule, limit: int, cache: Cache) -> Rule:
    """The built-in rule with another number for its option `max`."""
    key = digest(f"{rule.path} {limit}", code_version("packs", "rules", "syntax"))
    if cached := cache.get(key):
        return msgspec.msgpack.decode(cached, type=Rule)
    limited = read_builtin(PACKAGE_DIRECTORY / rule.path, {"max": limit})
    cache.put(key, msgspec.msgpack.encode(limited))
    return limited


def builtin_text(path: str) -> str:
    """The file of a built-in rule, by the rule's `path`."""
    return read_text(PACKAGE_DIRECTORY / path, ("utf_8",))


def read_builtin(file: Path, options: dict[str, Any] | None = None) -> Rule:
    from redline.rules.reading import read_rule

    pack = file.parent.name
    path = f"packs/{pack}/{file.name}"
    # The examples come last, and are most of the Markdown to be parsed.
    text = builtin_text(path).partition("\n## Bad\n")[0]
    rule = read_rule(text, RuleFile(path, OURS, "", file.stem), options, is_builtin=True).rule
    return replace(rule, pack=pack, is_builtin=True)


@functools.cache
def _read_pack(directory: Path, is_opt_in: bool) -> Pack:
    manifest = directory / "pack.toml"
    stated = rtoml.loads(read_text(manifest)) if manifest.exists() else {}
    pack, files = Pack(directory.name, **stated), sorted(directory.glob("*.md"))
    if pack.opt_in == is_opt_in:
        return replace(pack, rules=tuple(map(read_builtin, files)))
    unread = (Rule(id=file.stem, path="", pack=pack.name, is_builtin=True) for file in files if pack.opt_in)
    return replace(pack, rules=tuple(unread))
