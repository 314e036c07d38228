"""Which functions a change edits, so that a review's work follows the change and not the size of files."""

import re

from redline.checks.program import Program
from redline.program.facts import FileFacts
from redline.program.symbols import DeclaredFunction
from redline.text import split_lines


def edited_functions(program: Program, path: str) -> list[DeclaredFunction]:
    """Those of a file under review that read differently, or use a field or an import that does.

    Without a base side all count as edited, which only makes a check look further.
    """
    file = program.index.resolver.file(path)
    if program.base is None:
        return file.functions
    before, now = _meanings(program.base.index.resolver.file(path).facts), _meanings(file.facts)
    redefined = [name for name, meaning in now.items() if before.get(name, meaning) != meaning]
    old_texts = set(_texts(program.base, path))
    return [
        function
        for function, text in zip(file.functions, _texts(program, path), strict=True)
        if text not in old_texts or any(_uses(text, name) for name in redefined)
    ]


def namesakes(program: Program, function: DeclaredFunction) -> list[DeclaredFunction]:
    """A function of the other side as this side has it, with its overloads."""
    return program.index.resolver.file(function.path).labelled.get(function.label, [])


def _uses(text: str, name: str) -> bool:
    """Annotations are known by their simple names, so it does not matter where they are imported from."""
    return name in text and re.search(rf"(?<![@\w]){re.escape(name)}(?!\w)", text) is not None


def _meanings(facts: FileFacts) -> dict[str, object]:
    meanings: dict[str, object] = {each.alias: each.module for each in facts.imports}
    for owner in facts.types:
        meanings[owner.name] = (owner.supertypes, [each.name for each in owner.annotations])
        meanings |= {
            each.name: (each.type, [mark.name for mark in each.annotations]) for each in owner.fields
        }
    return meanings


def _texts(program: Program, path: str) -> list[str]:
    functions = [each.function for each in program.index.resolver.functions_in(path)]
    lines = split_lines(program.index.text(path)) if functions else []
    return ["\n".join([each.owner or "", *lines[each.start_line - 1 : each.end_line]]) for each in functions]
