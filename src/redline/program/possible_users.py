"""Which files may use a declaration, told from their words without parsing them."""

import posixpath
import re
from collections.abc import Collection

from redline.program.index import Index
from redline.syntax.languages import SCRIPT_LANGUAGES, is_test_path, language_of
from redline.text import kebab_case

_FEW_USERS = 40
_PROJECT_FILES = ("package.json", "tsconfig.json", "go.mod")


def possible_users(index: Index, path: str, owner: str, word: str) -> list[str]:
    """Of the declaration in `path` that `word` names. `owner` is its type, and empty at the top level."""
    names = index.resolver.names(path)
    wanted = [*dict.fromkeys((*names.languages, "xml"))]
    paths = index.mentioning(word, languages=wanted)
    if index.is_test(path):
        paths = list(filter(is_test_path, paths))
    if not owner and path.endswith(".vue"):
        tag = kebab_case(import_word(path))
        showing = index.mentioning(tag, among=paths)
        if tag.isalnum():
            showing = [each for each in showing if re.search(rf"(?i)<{tag}\b", index.text(each))]
        return sorted({path, *_may_import(index, path, paths), *showing})
    if len(paths) <= _FEW_USERS:
        return paths
    if not owner:
        return names.files_seeing(path, paths)
    # Of the many files with a word such as `getId`, those that name the type, or a file that does.
    near = index.mentioning(owner if owner != "default" else import_word(path), languages=wanted)
    if language_of(path) in SCRIPT_LANGUAGES and owner != "default":
        near = _without_namesakes(index, path, owner, near)
    among = set(paths)
    importing = {user for each in {path, *near} for user in _may_import(index, each, among)}
    found = importing | among.intersection(near)
    return sorted(found.union(_chaining(index, owner, word, near, among - found)))


def _chaining(index: Index, owner: str, word: str, naming: list[str], among: Collection[str]) -> list[str]:
    """Those with such as `trip.getCart().getOrder().getId()`, which name no type on the way."""
    name = re.escape(owner)
    # Java writes the type before a member's name, and the other languages after it.
    typed = re.compile(rf"\b{name} ++(\w++)|\b(\w++)\??(?:\([^()\n]*+\))?(?:: | -> | ++\*?)(?={name}\b)")
    lines = (line for each in naming if among for line in index.text(each).split("\n") if owner in line)
    members = {found[1] or found[2] for line in lines for found in typed.finditer(line)}
    members |= {f"get{each[:1].upper()}{each[1:]}" for each in members}
    link = re.compile(rf"\.(\w++)(?:\([^()]*+\))?[!?]?\s*+\.\s*+{re.escape(word)}\b")
    languages = {language_of(each) or "" for each in among}
    candidates = index.mentioning_any(members, sorted(languages), among=among) if members else []
    return [each for each in candidates if not members.isdisjoint(link.findall(index.text(each)))]


def _without_namesakes(index: Index, path: str, owner: str, naming: list[str]) -> list[str]:
    """Not the scripts that declare another type of this name, or load such a file in place of `path`."""
    others = set(index.declaring(owner, tuple(SCRIPT_LANGUAGES))) - {path}
    others = {
        each for each in others if re.search(rf"(?m)^export \w+ {re.escape(owner)}\b", index.text(each))
    }
    loaded = index.resolver.scripts.spelt_in
    return [
        each
        for each in naming
        if not others or each == path or path in loaded(each) or others.isdisjoint({each, *loaded(each)})
    ]


def _may_import(index: Index, path: str, among: Collection[str]) -> list[str]:
    """A common name such as `type` counts only with that of the directory above it, or from within that."""
    word, languages = import_word(path), index.resolver.names(path).languages
    found = index.mentioning(word, languages=[*languages, "xml"], among=among)
    if language_of(path) in SCRIPT_LANGUAGES and word.isalpha() and word.islower():
        # Such a word is mostly a variable's. Only a file beside or above can export it under that name.
        modules = index.resolver.scripts
        gathering = filter(None, (modules.resolve(each, path) for each in (".", "..")))
        homes = {path, *(each for each in gathering if path in modules.spelt_in(each))}
        return [each for each in found if each == path or not homes.isdisjoint(modules.spelt_in(each))]
    parent = path[: path.rfind(f"/{word}") + 1]
    is_root = parent.endswith("src/") or any(parent + each in index.snapshot for each in _PROJECT_FILES)
    is_root |= language_of(path) == "python" and f"{parent}__init__.py" not in index.snapshot
    if len(found) <= _FEW_USERS or not parent or is_root or language_of(path) == "java":
        return found
    above = parent.split("/")[-2]
    written = above if language_of(path) == "python" else f"{above}/{word}"
    spelling = {
        each
        for each in index.mentioning(above, languages=languages, among=found)
        if written in index.text(each)
    }
    return [each for each in found if each in spelling or each.startswith(parent)]


def import_word(path: str) -> str:
    """The word by which other files name it."""
    directory, name = posixpath.split(posixpath.splitext(path)[0])
    return posixpath.basename(directory) if name in ("index", "__init__") or path.endswith(".go") else name
