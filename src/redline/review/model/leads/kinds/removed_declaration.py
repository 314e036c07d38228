"""A function, type, field, variable or import is gone, and code still names it."""

import re
from collections.abc import Iterator

from redline.findings import Lead
from redline.program.facts import FileFacts
from redline.program.walking import last_name
from redline.review.model.leads.comparison import Edit
from redline.review.model.listing import Place
from redline.review.model.words import code_of, is_distinctive, is_import, whole_word

RANK = 1

_MAX_FILES = 12


def find(edit: Edit) -> Iterator[Lead]:
    present = {name for name, _, _ in _declared(edit.facts)} | {each.alias for each in edit.facts.imports}
    imports = [(each.alias, "", each.line) for each in edit.old_facts.imports if not each.is_exported]
    for name, owner, line in dict.fromkeys([*_declared(edit.old_facts), *imports]):
        row = edit.listing.removed_row(line) if name not in present and name.isidentifier() else None
        is_imported = (name, owner, line) in imports
        if row and (users := _users(edit, name, owner, is_imported)):
            what = "import" if is_imported else "declaration"
            yield edit.lead(
                row, f"The {what} of `{name}` is gone, but it is still named. Does that work?", users
            )


def _declared(facts: FileFacts) -> list[tuple[str, str, int]]:
    """Each name with its owner and its line."""
    found = [(each.name, each.owner or "", each.line) for each in facts.functions]
    found += [(last_name(each.name), "", each.line) for each in facts.types]
    found += [(each.name, "", each.line) for each in facts.variables]
    return found + [(field.name, each.name, field.line) for each in facts.types for field in each.fields]


def _users(edit: Edit, name: str, owner: str, is_imported: bool) -> list[Place]:
    """None where another declaration may have taken its place."""
    sources, names = edit.sources, edit.names
    own = [place for place in sources.mentions(name, [edit.path]) if _is_stale(edit, place, name, owner)]
    if is_imported:
        is_provided = any(each.name == "*" for each in edit.facts.imports)
        return [] if is_provided or names.declarations(name, None, edit.listing) else own
    # A supertype or an annotation may provide a member.
    if any(each.name == owner and (each.supertypes or each.annotations) for each in edit.facts.types) and (
        any(each.name == name for each in edit.old_facts.functions)
    ):
        return []
    paths = sources.containing([name], edit.path)
    if len(paths) > _MAX_FILES or any(names.declared_in(path, name) for path in paths):
        return []
    if not is_distinctive(name):
        return own
    others = names.uses(name, edit.path, last_name(owner))
    return [*own, *(place for place in others if place.path != edit.path and not _binds(place, name))]


def _is_stale(edit: Edit, place: Place, name: str, owner: str) -> bool:
    """A bare use, or one on the object itself, in a file where nothing else binds the name."""
    code = code_of(place.row.text)
    befores = [code[: found.start()] for found in whole_word(name).finditer(code)]
    is_own = any(each.endswith(("this.", "self.")) if each.endswith(".") else not owner for each in befores)
    return is_own and not is_import(code) and edit.names.is_use(name, place) and not _binds(place, name)


def _binds(place: Place, name: str) -> bool:
    """Whether its file assigns the name, or has it as a parameter or a key."""
    binding = re.compile(rf"(?<![\w$.]){re.escape(name)}\??\s*(?::|=(?!=))|\bas {re.escape(name)}\b")
    facts = place.listing.facts
    functions = facts.functions if facts else ()
    is_parameter = any(each.name == name for function in functions for each in function.parameters)
    return is_parameter or binding.search(place.listing.text) is not None
