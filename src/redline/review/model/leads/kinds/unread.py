"""A new parameter, setting, field or function that nothing reads or calls."""

import re
from collections.abc import Iterator

from redline.findings import Lead
from redline.program.facts import Function, Variable
from redline.program.symbols import DeclaredFunction
from redline.review.model.leads.comparison import Edit, code_rows, knowledge, quoted
from redline.review.model.listing import Place, Row
from redline.review.model.names import is_plain_code
from redline.review.model.words import is_distinctive, names_of, parts_of, whole_word
from redline.syntax.languages import language_of

RANK = 4

_SETTING = re.compile(r"\s*(?:[\w-]+\.)*([A-Za-z][\w-]*)\s*[:=]\s*[^\s{\[]")
_SETTINGS_FILE = re.compile(
    r"(?:^|/)(?:application|bootstrap|config|settings)[^/]*\.(?:ya?ml|properties|toml)$"
)
_MAX_FILES = 8
_MAX_NAMES = 30


def find(edit: Edit) -> Iterator[Lead]:
    for function in edit.sources.index.resolver.functions_in(edit.path):
        if unused := _unused_parameters(edit, function):
            question = (
                f"`{function.called_as}` never reads {quoted(name for name, _ in unused)}. Was it meant to?"
            )
            yield edit.lead(unused[0][1], question)
    new = [(name, row) for name, row in _declared(edit) if row.mark == "+" and is_distinctive(name)]
    if unread := [(name, row) for name, row in new[:_MAX_NAMES] if not _is_read(edit, name, row)]:
        names = quoted(name for name, _ in unread)
        yield edit.lead(unread[0][1], f"A search finds no code that reads {names}. Is the change unfinished?")


def _unused_parameters(edit: Edit, declared: DeclaredFunction) -> list[tuple[str, Row]]:
    """Not those that a supertype or a framework prescribes."""
    function, listing = declared.function, edit.listing
    rows = code_rows(listing.between(function.line, function.end_line))
    new = [each for each in function.parameters if listing.row_at(each.line).mark == "+"]
    if not new or function.body is None or function.annotations or len(rows) < len(function.parameters) + 3:
        return []
    old = names_of(row.text for row in listing.block_of(rows[0]).rows if row.mark == "-")
    text = "\n".join(row.text for row in rows)
    unused = [
        (each.name, listing.row_at(each.line))
        for each in new
        if each.name not in old and len(each.name) > 3 and each.name[0] != "_" and each.name != "self"
        if not each.modifiers or each.modifiers == ("optional",)
        if len(whole_word(each.name).findall(text)) == 1
    ]
    if not unused or edit.sources.index.resolver.overridden(declared):
        return []
    # A handler is given its parameters, whether it needs them or not.
    is_called = any(f"{declared.called_as}(" in place.row.text for place in edit.names.callers(declared))
    return unused if is_called else []


def _declared(edit: Edit) -> Iterator[tuple[str, Row]]:
    """Not the fields of a record, which are read by serialising it."""
    facts, listing = edit.facts, edit.listing
    old = names_of(row.text for run in edit.runs for row in run.removed)
    fields = [
        field
        for each in facts.types
        if not set(parts_of(each.name)).isdisjoint(knowledge("words")["settings"])
        or any(function.owner == each.name and function.body for function in facts.functions)
        for field in each.fields
    ]
    free = [each for each in facts.functions if not each.annotations and each.owner is None]
    declared: list[Variable | Function] = [*fields, *(each for each in facts.variables if each.value), *free]
    for each in fields if listing.is_new else declared:
        # What a module exports may be meant for code that is yet to come.
        if each.name not in old and not each.name.startswith("__") and "export" not in each.modifiers:
            yield each.name, listing.row_at(each.line)
    if _SETTINGS_FILE.search(edit.path) and not listing.is_new and language_of(edit.path):
        settings = ((_SETTING.match(row.text), row) for run in edit.runs for row in run.added)
        yield from ((found[1], row) for found, row in settings if found and found[1] not in old)


def _is_read(edit: Edit, name: str, declaration: Row) -> bool:
    parts = parts_of(name)
    capitalised = "".join(part.capitalize() for part in parts)
    spellings = [name, f"get{capitalised}", f"is{capitalised}", "_".join(parts), "-".join(parts)]
    for spelling in dict.fromkeys([*spellings, parts[0] + capitalised[len(parts[0]) :]]):
        paths = edit.sources.containing([spelling], edit.path)
        if len(paths) > _MAX_FILES:
            return True
        production = [path for path in paths if not edit.sources.is_peripheral(path)]
        for place in edit.sources.mentions(spelling, production):
            if place != Place(edit.listing, declaration) and is_plain_code(place) and _reads(place, spelling):
                return True
    return False


def _reads(place: Place, name: str) -> bool:
    """Not an assignment to it, even one that hands on a value of the same name."""
    return not re.match(rf"\s*(?:[\w$]+\.)*_?{re.escape(name)}\??\s*(?::|=(?![=>]))", place.row.text)
