"""Which functions a change edits, so that a review's work follows the change and not the size of files."""

import re
from functools import cache

from redline.checks.program import Program
from redline.program.facts import MODULE_CODE, FileFacts
from redline.program.symbols import DeclaredFunction
from redline.program.walking import is_same_code
from redline.text import split_lines, squeezed


def edited_functions(program: Program, path: str, with_held: bool = False) -> list[DeclaredFunction]:
    """Those of a file under review that read differently, or use a field or an import that does.

    A new layout of the same code is no edit. In a scan all count as edited. `with_held` adds the lambdas
    that top-level objects hold, which are otherwise a part of the top level's code.
    """
    if program.is_generated_data(path):
        return []
    if program.other is None:
        return list(program.index.resolver.file(path).functions)
    known = program.shared(_edited_by_path)
    if (path, with_held) not in known:
        known[path, with_held] = _edited(program, program.other, path, with_held)
    return list(known[path, with_held])


def _edited_by_path(_: Program) -> dict[tuple[str, bool], list[DeclaredFunction]]:
    return {}


def _edited(program: Program, other: Program, path: str, with_held: bool) -> list[DeclaredFunction]:
    file = program.index.resolver.file(path)
    there, here = _meanings(other.index.resolver.file(path).facts), _meanings(file.facts)
    redefined = [name for name, meaning in here.items() if there.get(name, meaning) != meaning]
    others = _texts(other, path, with_held)
    other_texts = set(others.values())
    by_characters = cache(lambda: {_without_layout(text): each for each, text in others.items()})

    def is_edited(declared: DeclaredFunction, text: str) -> bool:
        if text in other_texts:
            return False
        alike = by_characters().get(_without_layout(text))
        return alike is None or not is_same_code(alike.function, declared.function)

    return [
        function
        for function, text in _texts(program, path, with_held).items()
        if is_edited(function, text) or any(_uses(text, name) for name in redefined)
    ]


def _without_layout(text: str) -> str:
    """Without what a formatter changes. Comments and brackets stay, since some checks read them."""
    return squeezed(text).replace('"', "'").replace(",", "").replace(";", "")


def namesakes(program: Program, function: DeclaredFunction) -> list[DeclaredFunction]:
    """A function of the other side as this side has it, with its overloads."""
    file = program.index.resolver.file(function.path)
    if function.outer:
        return [each for each in file.held_functions.values() if each.label == function.label]
    return file.labelled.get(function.label, [])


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


def _texts(program: Program, path: str, with_held: bool) -> dict[DeclaredFunction, str]:
    file = program.index.resolver.file(path)
    lines = split_lines(program.index.text(path)) if file.functions else []
    texts = {}
    for declared in [*file.functions, *(file.held_functions.values() if with_held else ())]:
        function = declared.function
        own = lines[function.start_line - 1 : function.end_line]
        for other in file.functions if declared.name == MODULE_CODE else ():
            # The top level spans the file, but has only what the functions leave.
            first, last = other.function.start_line, other.function.end_line - 1
            if other is not declared:
                own[first:last] = [""] * len(own[first:last])
        texts[declared] = "\n".join([function.owner or "", *filter(None, own)])
    return texts
