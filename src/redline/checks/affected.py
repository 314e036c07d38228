"""The code that a change can have broken: what it edits, and what uses a declaration that it alters.

Both sides of a change get the same answer, so a fault that was there before is seen on both.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from redline.checks.bodies import bodies_in
from redline.checks.edits import edited_functions
from redline.checks.program import Program
from redline.findings import Span
from redline.program.outline import Declaration, named_declarations
from redline.program.symbols import DeclaredFunction
from redline.text import split_lines


def altered_declarations(program: Program) -> dict[str, list[Span]]:
    """By name, what the change removes or declares differently, with its places on this side.

    Give these as a hit's `causes` and the name as its `subject`, and the finding stands on the edit.
    """
    if program.other is None:
        return {}
    base, head = (program.base, program) if program.base else (program, program.other)
    before, now = base.shared(_declarations), head.shared(_declarations)
    kept = {(path, each.text) for path, each in now}
    altered = [(path, each) for path, each in before if (path, each.text) not in kept]
    places: dict[str, list[Span]] = {each.name: [] for _, each in altered}
    for path, each in program.shared(_declarations):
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


def _users(program: Program, languages: tuple[str, ...]) -> dict[str, list[str]]:
    """The altered names that each file mentions."""
    users = defaultdict(list)
    for name in program.shared(altered_declarations):
        for path in program.index.mentioning(name, languages=languages):
            users[path].append(name)
    return dict(sorted(users.items()))


def _declarations(program: Program) -> list[tuple[str, Declaration]]:
    files = ((path, program.index.facts(path)) for path in program.paths)
    return [(path, each) for path, facts in files if facts for each in named_declarations(facts)]
