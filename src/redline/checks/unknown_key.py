"""Keys in code against the files that define them: settings, messages and permissions.

A rule's options give regular expressions for the `files` that define keys and for the `uses` of one.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from redline.analysis.keys import OPEN, keys_in, near_miss, relaxed
from redline.checks.code import LANGUAGES
from redline.checks.program import Program
from redline.checks.unused_helpers import lowered_if_unused
from redline.findings import Hit, Message, Span
from redline.program.index import Index
from redline.regexes import lazy_regex
from redline.rules.rule import Rule
from redline.secrets.private_files import is_private_file
from redline.text import line_at, split_lines

_COMMENT = re.compile(r"\s*(//|/?\*|#|<!--)")
_PLURAL = re.compile(r"_(zero|one|two|few|many|other|plural)$")


class _Catalogue:
    def __init__(self, index: Index, rule: Rule) -> None:
        self.index = index
        self.files = lazy_regex(rule.options["files"])
        self.uses = lazy_regex("|".join(rule.options["uses"]))
        self._cues: list[str] = rule.options["cues"]
        self._uses: dict[str, list[tuple[str, int]]] = {}
        self._forms: dict[str, set[str]] = {}
        self._is_relaxed = bool(rule.options.get("relaxed"))
        self._is_nested = bool(rule.options.get("nested"))
        """A file may be mounted below any prefix, and a key may be relative to any section."""

    def form(self, key: str) -> str:
        return (
            relaxed(key)
            if self._is_relaxed
            else _PLURAL.sub("", key.rpartition(":")[2])
            if self._is_nested
            else key
        )

    @cached_property
    def defined(self) -> dict[str, tuple[str, str]]:
        """By its form, each key as it is written, with its file."""
        paths = filter(self.files.search, self.index.snapshot.entries)
        return {self.form(key): (key, path) for path in paths for key in keys_in(self.index, path)}

    @cached_property
    def _endings(self) -> set[str]:
        return {ending for key in self.defined for ending in _endings(key)}

    def has(self, key: str) -> bool:
        form = self.form(key)
        if not self._is_nested:
            return form in self.defined
        sections = [form[:at] for at, each in enumerate(form) if each == "."]
        candidates = (form, *(f"{each}.{OPEN}" for each in sections))
        is_mounted = any(ending in self.defined for each in candidates for ending in _endings(each))
        return is_mounted or form in self._endings

    def has_near(self, key: str, path: str) -> bool:
        """An application reads the settings of its own module, and not those of the others."""
        if not (self._is_relaxed and (module := _module(path))):
            return self.has(key)
        if module not in self._forms:
            near = (each for each in self.index.snapshot.entries if each.startswith(module))
            own = filter(self.files.search, near)
            self._forms[module] = {self.form(each) for file in own for each in keys_in(self.index, file)}
        return self.form(key) in self._forms[module]

    def has_section(self, key: str) -> bool:
        """Whether the repository keeps the keys around this one, so that it would keep this one too."""
        section = self.form(key).rpartition(".")[0]
        return self._is_nested and bool(section) and self.has(section)

    def uses_in(self, path: str) -> list[tuple[str, int]]:
        if path not in self._uses:
            self._uses[path] = list(self._uses_of(self.index.text(path)))
        return self._uses[path]

    def _uses_of(self, text: str) -> Iterator[tuple[str, int]]:
        for use in self.uses.finditer(text) if any(cue in text for cue in self._cues) else ():
            if not _COMMENT.match(text, text.rfind("\n", 0, use.start()) + 1):
                yield ".".join(filter(None, use.groups())), line_at(text, use.start())

    def is_used(self, key: str) -> bool:
        """By the server's code."""
        paths = self.index.mentioning(*re.findall(r"\w+", key), languages=("java",))
        return any(
            re.search(rf"{re.escape(key)}(?![\w.-])", self.index.text(path))
            for path in paths
            if not self.files.search(path)
        )


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    catalogue = _catalogue(program.index, rule)
    base = program.base
    if program.other and not base:
        # Both kinds of fault below are new by their making.
        return
    before = _catalogue(base.index, rule) if base else None
    for path in program.paths_in(*LANGUAGES):
        uses = catalogue.uses_in(path)
        old = (
            {key for key, _ in before.uses_in(program.path_on_other_side(path))} if before and uses else set()
        )
        for key, line in uses:
            if key not in old and not catalogue.has(key) and not program.index.is_test(path):
                for hit in _unknown(catalogue, key, path, line, rule):
                    yield lowered_if_unused(program, hit)
    if base and before:
        yield from _removed(base, before, catalogue)


def _unknown(catalogue: _Catalogue, key: str, path: str, line: int, rule: Rule) -> Iterator[Hit]:
    written = dict(catalogue.defined.values())
    meant = near_miss(key, written)
    if not meant and (other := _under_other_name(key, written, rule.options.get("synonyms", ()))):
        # The server may use both names, and the seed data lack one.
        is_second = catalogue.is_used(other if path.endswith(".java") else key)
        meant = "" if is_second else other
    # A setting with a default, whose near namesake other code reads, is a second setting.
    is_optional = rule.options.get("relaxed") and _has_default(catalogue.index, path, line, key)
    if meant and not (is_optional and catalogue.is_used(meant)):
        message = (
            Message.of(key=key)
            if is_private_file(written[meant])
            else Message.of("misspelt", key=key, meant=meant)
        )
        yield Hit(path=path, line=line, message=message, subject=key)
    elif catalogue.has_section(key) and OPEN not in catalogue.defined:
        yield Hit(path=path, line=line, message=Message.of(key=key), subject=key)


def _under_other_name(key: str, known: Collection[str], synonyms: Sequence[str]) -> str:
    """A permission that exists in another module, or with another word for the same action."""
    module, _, rest = key.partition(":")
    resource, _, action = rest.rpartition(":")
    words = next((each.split() for each in synonyms if action in each.split()), [])
    found = [each for word in words if (each := f"{module}:{resource}:{word}") in known]
    if synonyms and resource and not any(each.startswith(f"{module}:{resource}:") for each in known):
        found = [each for each in known if each.partition(":")[2] == rest]
        return found[0] if len(found) == 1 and any(each.startswith(f"{module}:") for each in known) else ""
    return next(iter(found), "")


def _removed(base: Program, before: _Catalogue, now: _Catalogue) -> Iterator[Hit]:
    for path in filter(now.files.search, base.paths):
        kept = set(keys_in(now.index, path))
        for key in dict.fromkeys(keys_in(base.index, path)):
            if key in kept or now.has_near(key, path):
                continue
            last = re.findall(r"\w+", key)[-1:]
            for user in now.index.mentioning(*last, languages=LANGUAGES) if last else ():
                for used, line in now.uses_in(user) if not now.index.is_test(user) else ():
                    is_it = now.form(key) in _endings(now.form(used))
                    if (
                        is_it
                        and before.has(used)
                        and not now.has_near(used, user if _module(user) == _module(path) else "")
                        and not _has_default(now.index, user, line, used)
                    ):
                        removed = None if is_private_file(path) else _line_of(base.index, path, key)
                        yield Hit(
                            path=user,
                            line=line,
                            message=Message.of("removed", key=used),
                            subject=used,
                            removed=removed,
                        )


def _has_default(index: Index, path: str, line: int, key: str) -> bool:
    text = split_lines(index.text(path))[line - 1]
    return re.search(rf"""{re.escape(key)}(:|",\s*"|\s*(\|\||\?\?))""", text) is not None


def _line_of(index: Index, path: str, key: str) -> Span:
    """Each part of the key is looked for from the one before it on."""
    text, position = index.text(path), 0
    for part in key.split("."):
        found = re.compile(rf"(?<![\w-]){re.escape(part)}(?![\w-])").search(text, position)
        position = found.start() if found else position
    return Span(path, line_at(text, position), line_at(text, position))


def _module(path: str) -> str:
    return "".join(path.rpartition("src/main/")[:2])


def _endings(key: str) -> list[str]:
    parts = key.split(".")
    return [".".join(parts[at:]) for at in range(len(parts))]


def _catalogue(index: Index, rule: Rule) -> _Catalogue:
    known = index.shared(_catalogues)
    if rule.id not in known:
        known[rule.id] = _Catalogue(index, rule)
    return known[rule.id]


def _catalogues(index: Index) -> dict[str, _Catalogue]:
    return {}
