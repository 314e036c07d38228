"""The rules that a team keeps in its repository, in any dialect."""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from redline.cache import Cache, code_version, digest
from redline.errors import RedlineError, UnreadableError
from redline.git.snapshot import Snapshot
from redline.i18n import tr
from redline.rules.builtin import defined_checks, with_builtin_defaults, with_clauses_sorted
from redline.rules.dialects import INSTALLED, RuleFile
from redline.rules.reading import Reading, read_rule
from redline.rules.rule import BACKGROUND, Rule
from redline.rules.validation import validate
from redline.secrets import mask
from redline.text import DEFAULT_ENCODINGS


class _Found(Struct, frozen=True):
    file: RuleFile
    rule: Rule


class TeamRules:
    """Reads the rule files of a snapshot. `notes` names what had to be left out."""

    def __init__(self, policy: Snapshot, known_checks: Collection[str], cache: Cache) -> None:
        # The encodings of the code may be narrowed; rule files are read as any editor saves them.
        self._policy = Snapshot(policy.entries, tuple(dict.fromkeys(policy.encodings + DEFAULT_ENCODINGS)))
        self._known_checks = {*known_checks, *defined_checks(cache)}
        self._cache = cache
        self.notes: list[str] = []
        self.unreadable: dict[str, str] = {}

    def read(self, files: list[RuleFile], builtin_ids: Collection[str]) -> list[Rule]:
        found: list[_Found] = []
        imported: list[_Found] = []
        for file in files:
            if file.name.lower().rpartition("/")[2] == "readme":
                continue
            reading = self._reading(file)
            if reading is None or not reading.is_for_review:
                continue
            if reading.holds_rule:
                found.append(_Found(file, reading.rule))
            elif file.dialect.is_ours:
                self.notes.append(
                    tr("Skipped the rule file {path}: it has no text, `match` or `check`", path=file.path)
                )
            imported.extend(self._imported(file, reading))
        # A guide that is all background takes no id from a namesake.
        found = sorted(found + imported, key=lambda entry: _is_all_background(entry.rule))
        return _with_unique_ids(_without_duplicates(found), builtin_ids)

    def _reading(self, file: RuleFile) -> Reading | None:
        try:
            return self._read(file)
        except RedlineError as error:
            located = RedlineError(error.message, file.path, error.line)
            if file.dialect.is_ours:
                raise located from error
            if isinstance(error, UnreadableError):
                self.unreadable[file.path] = tr("holds rules, but {reason}", reason=error.message)
            else:
                self.notes.append(tr("Skipped the rule file {problem}", problem=located))
            return None

    def _read(self, file: RuleFile) -> Reading:
        real_path = self._policy.resolve(file.path)
        if real_path is None or real_path not in self._policy:
            raise RedlineError("it is a link to no file inside the repository")
        version = code_version("packs", "rules", "syntax", "secrets")
        content_id = self._policy.entries[real_path].content_id
        key = digest(version, repr(file), real_path, content_id, *self._policy.encodings)
        if cached := self._cache.get(key):
            reading = msgspec.msgpack.decode(cached, type=Reading)
            if reading.rule.check is None or reading.rule.check in self._known_checks:
                return reading
        text = self._policy.text(real_path)
        if text is None:
            raise RedlineError("it is not text. Save it as UTF-8.")
        masked = mask(text, real_path)
        reading = read_rule(masked, file)
        rule = reading.rule
        if masked != text and not rule.is_prose:
            # A pattern may spell out the very key that it bans. It has to stay whole, so it is not cached.
            exact = read_rule(text, file).rule
            rule = replace(rule, match=exact.match, where=exact.where, fix=exact.fix, options=exact.options)
            rule = replace(rule, regex=exact.regex)
        rule = with_builtin_defaults(rule, self._cache)
        if rule.is_prose:
            rule = with_clauses_sorted(rule, self._cache)
        validate(rule, text, self._known_checks)
        pack = file.name.partition("/")[0] if file.dialect is INSTALLED else None
        reading = replace(reading, rule=replace(rule, path=real_path, pack=pack))
        if masked == text or rule.is_prose:
            self._cache.put(key, msgspec.msgpack.encode(reading))
        return reading

    def _imported(self, file: RuleFile, importer: Reading) -> Iterator[_Found]:
        """Each imported file as a rule of its own, with the scope of the file that imports it."""
        seen = {importer.rule.path}
        level = [importer]
        while level:
            paths = [path for reading in level for path in self._import_paths(reading) if path not in seen]
            seen.update(paths)
            level = []
            for path in dict.fromkeys(paths):
                source = replace(
                    file, path=path, name=posixpath.splitext(path)[0].removeprefix(file.directory)
                )
                if reading := self._reading(source):
                    level.append(reading)
                if reading and reading.holds_rule:
                    scope = importer.rule
                    rule = replace(
                        reading.rule, trigger=scope.trigger, globs=scope.globs, contains=scope.contains
                    )
                    yield _Found(source, rule)

    def _import_paths(self, reading: Reading) -> Iterator[str]:
        for wanted in reading.imports:
            path = self._policy.resolve(posixpath.join(posixpath.dirname(reading.rule.path), wanted.target))
            if path is not None and path in self._policy:
                yield path
            else:
                place = f"{reading.rule.path}:{wanted.line}"
                self.notes.append(
                    tr(
                        "{place}: skipped the import of {target}: no such file in the repository",
                        place=place,
                        target=wanted.target,
                    )
                )


def _is_all_background(rule: Rule) -> bool:
    return (
        rule.is_prose and not rule.clauses and all(each.set_aside_as == BACKGROUND for each in rule.set_aside)
    )


def _without_duplicates(found: list[_Found]) -> list[_Found]:
    """Teams link or copy one text for each of their assistants. It is one rule."""
    kept = []
    seen: set[object] = set()
    for entry in found:
        rule = entry.rule
        scope = (rule.trigger, rule.globs, rule.contains)
        identities = {(rule.path, scope), (rule.prose or rule.description, scope)}
        is_own_file = entry.file.dialect.is_ours and entry.file.path == rule.path
        if is_own_file or seen.isdisjoint(identities):
            kept.append(entry)
        seen.update(identities)
    return kept


def _with_unique_ids(found: list[_Found], builtin_ids: Collection[str]) -> list[Rule]:
    """An id is the file's name, with as much of its path as it takes to tell it from the others."""
    namesakes = Counter((entry.file.dialect, entry.file.directory, entry.rule.id) for entry in found)
    rules: dict[str, Rule] = {}
    for entry in found:
        file, rule = entry.file, entry.rule
        is_alone = namesakes[file.dialect, file.directory, rule.id] == 1
        name = file.directory + (rule.id if is_alone else file.name.replace("/rules/", "/", 1))
        if file.dialect is INSTALLED and name in rules and rules[name].pack is None:
            # The team's own version of an installed rule wins.
            continue
        # A Cursor file that happens to be called `sql-injection` must not switch off that check.
        reserved = () if file.dialect.is_ours else builtin_ids
        options = (name, f"{rule.pack or rule.dialect}/{name}", file.path, f"{file.path}#{len(rules)}")
        unique = next(option for option in options if option not in rules and option not in reserved)
        rules[unique] = replace(rule, id=unique)
    return list(rules.values())
