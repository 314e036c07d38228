"""The cheap pass over a file: by which words code in it may start a finding."""

import re
from collections.abc import Iterator, Set

from redline.analysis.taint import formats
from redline.analysis.taint.library import called_names
from redline.analysis.taint.names import meaning
from redline.analysis.taint.patterns import expand
from redline.analysis.taint.project import Project, query

WORD = re.compile(r"[\w$]+")


def may_start(project: Project, path: str, words: Set[str]) -> bool:
    """Whether code in a file that has these words may read a source, misuse a library or handle a request."""
    alone, pairs = _cues(project, path)
    return not words.isdisjoint(alone) or any(first in words and second in words for first, second in pairs)


@query
def _cues(project: Project, path: str) -> tuple[list[str], list[tuple[str, str]]]:
    """Words that tell by themselves, and words that tell together."""
    library = project.library
    in_file = set(WORD.findall(project.index.text(path)))
    cues = {(word, word) for word in in_file & library.handler_words}
    for entry in library.beginnings:
        mentioned = [word for word in entry.mentions if word in in_file and not _is_own(project, path, word)]
        if entry.mentions and not mentioned:
            continue
        cues.update(_calls(project, path, entry, mentioned))
        if isinstance(entry, formats.Source) and entry.named:
            cues.update((word, word) for word in in_file if entry in library.entries_named(word))
        elif isinstance(entry, formats.Source) and entry.origin == "request":
            # It may hand the request, or a handler, to code that does not know it for one.
            cues.update((word, word) for word in mentioned if _is_request(project, word))
            cues.update((word, name) for word in mentioned for name in library.callback_names)
    kept = sorted(cue for cue in cues if in_file.issuperset(cue))
    return [first for first, second in kept if first == second], [cue for cue in kept if cue[0] != cue[1]]


def _calls(
    project: Project, path: str, entry: formats.Source | formats.Misuse, mentioned: list[str]
) -> Iterator[tuple[str, str]]:
    """A member of a global, such as `window.name`, only tells beside that global."""
    dotted = [name.split(".") for pattern in entry.calls for name in expand(pattern)]
    owners = [parts[0] if len(parts) == 2 and parts[0].islower() else "" for parts in dotted]
    imported = {each.module for each in project.resolver.file(path).facts.imports}
    has_other_mention = not entry.mentions or not set(owners).issuperset(mentioned)
    for owner, name in zip(owners, called_names(entry), strict=True):
        if owner in entry.mentions and owner not in imported:
            yield owner, name
        elif has_other_mention or owner in imported:
            yield name, name


def _is_request(project: Project, word: str) -> bool:
    library = project.library
    return library.is_request(library.named(word)) or library.is_request(library.hinted(None, word))


def _is_own(project: Project, path: str, word: str) -> bool:
    """Whether the file imports something of the project under a request's name, such as its HTTP client."""
    is_imported = any(each.alias == word for each in project.resolver.file(path).facts.imports)
    if not (is_imported and word.islower() and _is_request(project, word)):
        return False
    return not meaning(project, f"{path}\0", word).is_library
