"""The code that a change can have broken: what it edits, and what uses a declaration that it alters.

Both sides of a change get the same answer, so a fault that was there before is seen on both.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from redline.checks.bodies import bodies_in
from redline.checks.edits import edited_functions
from redline.checks.program import Program
from redline.findings import Span
from redline.program import ir
from redline.program.index import Index
from redline.program.outline import Declaration, named_declarations
from redline.program.possible_users import possible_users
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name, names_in
from redline.syntax.languages import language_of
from redline.text import split_lines


def altered_declarations(program: Program) -> dict[str, list[Span]]:
    """By name, what the change removes or declares differently, with its places on this side.

    Give these as a hit's `causes` and the name as its `subject`, and the finding stands on the edit.
    """
    if program.other is None:
        return {}
    base = program.base or program
    altered = [(each.path, each.declared) for each in _search(program).altered]
    places: dict[str, list[Span]] = {each.name: [] for _, each in altered}
    homes = {(path, each.name) for path, each in altered}
    # A namesake in another file is the less likely cause.
    for path, each in sorted(
        program.shared(_declarations), key=lambda one: (one[0], one[1].name) not in homes
    ):
        if each.name in places:
            places[each.name].append(Span(path, each.line, each.end_line))
    for path, each in altered:
        # A removed declaration has no lines on this side, so any edit of its file may be the guilty one.
        if (here := path if program is base else base.path_on_other_side(path)) in program.index.snapshot:
            places[each.name].append(Span(here, 1, len(split_lines(program.index.text(here))) or 1))
    return places


def affected_files(program: Program, *languages: str, with_misfits: bool = False) -> list[str]:
    """The files under review, and those outside tests that may use something that is declared anew.

    `with_misfits` adds all that may no longer fit: tests, and the users of what is removed.
    """
    users = _users(program, languages, with_misfits)
    return list(dict.fromkeys([*program.paths_in(*languages), *users]))


def affected_functions(
    program: Program, *languages: str, with_misfits: bool = False
) -> Iterator[DeclaredFunction]:
    """The edited functions, and the users anywhere, as in `affected_files`. In a scan, all."""
    users, reviewed = _users(program, languages, with_misfits), set(program.paths)
    program.index.prefetch(users)
    for path in affected_files(program, *languages, with_misfits=with_misfits):
        found = edited_functions(program, path) if path in reviewed and program.index.facts(path) else []
        if path in users and with_misfits:
            found += _mentioning_functions(program.index, path, users[path])
        elif path in users:
            labels = _search(program).labels_in(path, users[path])
            found += [each for each in program.index.resolver.functions_in(path) if each.label in labels]
        yield from dict.fromkeys(found)


class _Altered(Struct, frozen=True):
    path: str
    declared: Declaration
    """Both as the base side has them."""
    new_path: str | None
    """Where it is declared anew; None if it is removed."""


_Words = dict[str, list[_Altered]]
"""The altered declarations that each word may mean."""


class _Search:
    """One for both sides. It has the head side, where the users are resolved."""

    def __init__(self, head: Program) -> None:
        assert head.base
        self._head, self._base = head, head.base
        self.altered = list(self._find_altered())
        self._users: dict[tuple[tuple[str, ...], bool], dict[str, _Words]] = {}
        self._mentions: dict[tuple[str, str, str], list[str]] = {}
        self._labels: dict[str, set[str]] = {}

    def users(self, languages: tuple[str, ...], with_misfits: bool) -> dict[str, _Words]:
        if (languages, with_misfits) not in self._users:
            users: dict[str, _Words] = defaultdict(lambda: defaultdict(list))
            for each in self.altered:
                seeing = self._base.index.resolver.names(each.path).languages
                if (with_misfits or each.new_path) and not {*seeing, "xml"}.isdisjoint(languages or seeing):
                    for word in each.declared.words or (each.declared.name,):
                        for path in self._mentioning(each, word):
                            users[path][word].append(each)
            self._users[languages, with_misfits] = {
                path: users[path]
                for path in sorted(users)
                if (not languages or language_of(path) in languages)
                and (with_misfits or not self._head.index.is_test(path))
            }
        return self._users[languages, with_misfits]

    def labels_in(self, path: str, words: _Words) -> set[str]:
        """Those of the functions of a file in which one of the words does mean what is declared anew."""
        if path not in self._labels:
            index = self._head.index
            scopes = map(index.resolver.scope, _mentioning_functions(index, path, words))
            self._labels[path] = {scope.function.label for scope in scopes if _uses(scope, words)}
        return self._labels[path]

    def _find_altered(self) -> Iterator[_Altered]:
        now = self._head.shared(_declarations)
        kept, names = {(path, each.text) for path, each in now}, {(path, each.name) for path, each in now}
        members = {(path, _unowned(each)) for path, each in now if each.owner}
        for path, each in self._base.shared(_declarations):
            # The users of a member need not name its file or its type, so those may be renamed.
            new_path = self._base.path_on_other_side(path)
            is_owner_gone = each.owner not in ("", "default") and (new_path, each.owner) not in names
            if is_owner_gone and (new_path, _unowned(each)) in members:
                continue
            if (new_path if each.owner else path, each.text) not in kept:
                yield _Altered(path, each, new_path if (new_path, each.name) in names else None)

    def _mentioning(self, altered: _Altered, word: str) -> list[str]:
        path, owner = altered.path, altered.declared.owner
        if altered.declared.is_private:
            return [path]
        if (path, owner, word) not in self._mentions:
            self._mentions[path, owner, word] = possible_users(self._base.index, path, owner, word)
        return self._mentions[path, owner, word]


def _search(program: Program) -> _Search:
    assert program.other
    return (program if program.base else program.other).shared(_Search)


def _users(program: Program, languages: tuple[str, ...], with_misfits: bool) -> dict[str, _Words]:
    users = _search(program).users(languages, with_misfits) if program.other else {}
    return {path: words for path, words in users.items() if path in program.index.snapshot}


def _unowned(declared: Declaration) -> str:
    return declared.text.replace(f"'{declared.owner}'", "", 1)


def _mentioning_functions(index: Index, path: str, words: _Words) -> list[DeclaredFunction]:
    cue = re.compile("|".join(rf"{word}(?<!\w{word})(?!\w)" for word in map(re.escape, words)))
    return [body.declared for body in bodies_in(index, path, cue)]


def _uses(scope: Scope, words: _Words) -> bool:
    """An analysis learns nothing from a member that does not resolve, so that is no use."""
    if any(not each.declared.owner for meant in words.values() for each in meant) and _spells(scope, words):
        return True
    for call in scope.nodes(ir.Call):
        homes = {each.new_path for each in words.get(called_name(call), ())}
        if homes and any(target.path in homes for target in scope.declared_targets(call)):
            return True
    for member in scope.nodes(ir.Member):
        if homes := {each.new_path for each in words.get(member.name, ())}:
            owner = scope.type_of(member.owner)
            family = [owner, *scope.resolver.supertypes(owner)] if owner else []
            if any(each.declared and each.declared.path in homes for each in family):
                return True
    return any(name.name in words and not scope.local(name) for name in scope.nodes(ir.Name))


def _spells(scope: Scope, words: _Words) -> bool:
    function = scope.function.function
    names = names_in(function.body, function.returns, *(each.type for each in function.parameters))
    return any(not each.declared.owner for name in names for each in words.get(name, ()))


def _declarations(program: Program) -> list[tuple[str, Declaration]]:
    files = ((path, program.index.facts(path)) for path in program.paths)
    return [(path, each) for path, facts in files if facts for each in named_declarations(facts, path)]
