"""The code that a change can have broken: what it edits, and what uses a declaration that it alters.

Both sides of a change get the same answer, so a fault that was there before is seen on both.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from redline.checks.bodies import bodies_in
from redline.checks.edits import edited_functions
from redline.checks.program import Program
from redline.findings import Span
from redline.program.files import LANGUAGES
from redline.program.index import Index
from redline.program.outline import Declaration, named_declarations
from redline.program.symbols import DeclaredFunction
from redline.text import split_lines

_FEW_USERS = 40


def altered_declarations(program: Program) -> dict[str, list[Span]]:
    """By name, what the change removes or declares differently, with its places on this side.

    Give these as a hit's `causes` and the name as its `subject`, and the finding stands on the edit.
    """
    if program.other is None:
        return {}
    base, altered = program.base or program, _altered(program)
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


def affected_files(program: Program, *languages: str) -> list[str]:
    """The files under review, and those that mention an altered declaration."""
    return list(dict.fromkeys([*program.paths_in(*languages), *_users(program, languages)]))


def affected_functions(program: Program, *languages: str) -> Iterator[DeclaredFunction]:
    """The edited functions, and those anywhere that mention an altered declaration. In a scan, all."""
    users = _users(program, languages)
    program.index.prefetch(users)
    reviewed = set(program.paths)
    for path in affected_files(program, *languages):
        found = edited_functions(program, path) if path in reviewed and program.index.facts(path) else []
        if names := users.get(path):
            cue = re.compile("|".join(map(re.escape, names)))
            found = [*found, *(body.declared for body in bodies_in(program.index, path, cue))]
        yield from dict.fromkeys(found)


def _altered(program: Program) -> list[tuple[str, Declaration]]:
    """As the base side has them."""
    if program.other is None:
        return []
    base, head = (program.base, program) if program.base else (program, program.other)
    kept = {(path, each.text) for path, each in head.shared(_declarations)}
    return [(path, each) for path, each in base.shared(_declarations) if (path, each.text) not in kept]


def _users(program: Program, languages: tuple[str, ...]) -> dict[str, list[str]]:
    """The words for altered declarations that each file mentions."""
    known = (program.base or program).shared(_found_users)
    if languages not in known:
        users = defaultdict(list)
        for path, each in _altered(program):
            for word in each.words or (each.name,):
                for user in _mentioning((program.base or program).index, path, each, word, languages):
                    users[user].append(word)
        known[languages] = dict(sorted(users.items()))
    return {path: words for path, words in known[languages].items() if path in program.index.snapshot}


def _found_users(_: Program) -> dict[tuple[str, ...], dict[str, list[str]]]:
    return {}


def _mentioning(
    index: Index, path: str, declared: Declaration, word: str, languages: tuple[str, ...]
) -> list[str]:
    names = index.resolver.names(path)
    wanted = [each for each in languages or LANGUAGES if each in (*names.languages, "xml")]
    paths = index.mentioning(word, languages=wanted) if wanted else []
    if len(paths) <= _FEW_USERS:
        return paths
    if not declared.owner:
        return names.files_seeing(path, paths)
    # Of the many files with a word such as `getId`, those that name the type, or a file that does.
    near = index.mentioning(
        declared.owner if declared.owner != "default" else import_word(path), languages=wanted
    )
    handles = {import_word(each) for each in (path, *near)}
    return sorted({*index.mentioning_any(handles, wanted, among=paths), *set(near).intersection(paths)})


def import_word(path: str) -> str:
    """The word by which other files name it."""
    directory, name = posixpath.split(posixpath.splitext(path)[0])
    return posixpath.basename(directory) if name in ("index", "__init__") or path.endswith(".go") else name


def _declarations(program: Program) -> list[tuple[str, Declaration]]:
    files = ((path, program.index.facts(path)) for path in program.paths)
    return [(path, each) for path, facts in files if facts for each in named_declarations(facts, path)]
