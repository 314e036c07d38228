"""A manifest's dependencies changed, under the code that uses them or without its lock file."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatch

from redline import lock_files
from redline.findings import Lead
from redline.program.paths import is_inside
from redline.review.model.leads.comparison import Edit, knowledge, quoted
from redline.review.model.listing import Place, Row

RANK = 2

_MAX_FILES = 20


def find(edit: Edit) -> Iterator[Lead]:
    name = posixpath.basename(edit.path)
    manifest = next((each for each in knowledge("manifests") if fnmatch(name, each["name"])), None)
    if manifest is None or edit.listing.is_new:
        return
    old, new = (_dependencies(edit, manifest["dependency"], mark) for mark in "-+")
    changed = {
        name: entry for name, entry in (old | new).items() if _version(old, name) != _version(new, name)
    }
    if changed and (lock := _untouched_lock(edit, lock_files.BY_MANIFEST.get(name, ()))):
        question = f"{quoted(changed)} changed here, but {lock} did not. Does a locked install still work?"
        yield edit.lead(next(iter(changed.values()))[1], question)
    gone, come = [name for name in old if name not in new], [name for name in new if name not in old]
    for name in gone:
        if users := edit.untouched(_importers(edit, name)):
            yield edit.lead(
                old[name][1], f"`{name}` is no longer a dependency, but is still imported.", users
            )
    if gone and come:
        question = (
            f"{quoted(come)} may stand in for {quoted(gone)}. Where does it behave otherwise, and which "
            "unchanged code, scripts or instructions rely on the old one? Look them up."
        )
        yield edit.lead(new[come[0]][1], question)
    for name in old.keys() & new.keys():
        if _major(old[name][0]) != _major(new[name][0]):
            question = f"`{name}` gets another major version. Does unchanged code use what that breaks?"
            yield edit.lead(new[name][1], question, edit.untouched(_importers(edit, name)))


def _dependencies(edit: Edit, pattern: str, mark: str) -> dict[str, tuple[str, Row]]:
    matches = ((re.match(pattern, row.text), row) for row in edit.listing.changed if row.mark == mark)
    return {found["name"]: (found["version"], row) for found, row in matches if found}


def _version(dependencies: dict[str, tuple[str, Row]], name: str) -> str | None:
    return dependencies[name][0] if name in dependencies else None


def _major(version: str) -> list[str]:
    return re.findall(r"\d+", version)[:1]


def _untouched_lock(edit: Edit, names: tuple[str, ...]) -> str | None:
    """The nearest at or above the manifest, since a workspace has one for all its packages."""
    change = edit.sources.prepared.change
    parts = edit.path.split("/")[:-1]
    for depth in range(len(parts), -1, -1):
        if locks := [path for name in names if (path := "/".join([*parts[:depth], name])) in change.head]:
            return None if any(file.path in locks for file in change.files) else locks[0]
    return None


def _importers(edit: Edit, dependency: str) -> Iterator[Place]:
    spellings = {dependency, dependency.replace("-", "_")}
    directory = posixpath.dirname(edit.path)
    paths = {path for each in spellings for path in edit.sources.containing([each], edit.path)}
    for path in edit.sources.nearest([each for each in paths if is_inside(each, directory)], edit.path)[
        :_MAX_FILES
    ]:
        facts = edit.sources.index.facts(path)
        for imported in facts.imports if facts else ():
            is_from_it = any(re.match(rf"{re.escape(each)}(?:$|[./])", imported.module) for each in spellings)
            if is_from_it and (place := edit.sources.place(path, imported.line)):
                yield place
                break
