"""The back end and the front end at one moment."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from redline.analysis.shapes.client.files import ClientFiles
from redline.analysis.shapes.client.interceptors import converts_keys
from redline.analysis.shapes.matching import Matcher
from redline.program.backend import Backend
from redline.program.index import Index
from redline.program.script.modules import SCRIPTS
from redline.program.walking import is_same_code
from redline.syntax.languages import language_of
from redline.text import split_lines

_WORD = re.compile(r"[\w$]+")


class Side:
    def __init__(self, backend: Backend, paths: Sequence[str] = ()) -> None:
        self.backend = backend
        self.index = backend.index
        self.paths = paths
        """The files under review."""
        self.files = self.index.shared(ClientFiles)
        self.matcher = Matcher(backend, self.files)

    @cached_property
    def client_paths(self) -> set[str]:
        """The front end's files under review; for an Angular template, its component too."""
        paths = {
            path for path in self.paths if language_of(path) in SCRIPTS and self.files.is_client_code(path)
        }
        for template in (path for path in self.paths if language_of(path) == "html"):
            if components := self.files.components_of(template):
                paths.update([template, *components])
        return paths

    @cached_property
    def converts_keys(self) -> bool:
        return converts_keys(self.files)

    def new_words(self, path: str, other: Index | None) -> set[str]:
        before = other.text(path) if other is not None and path in other.snapshot else ""
        return set(Counter(_WORD.findall(self.index.text(path))) - Counter(_WORD.findall(before)))

    def edits_since(self, other: Index | None) -> dict[str, set[int]]:
        """The lines of the front end that differ, in each file whose code does; all without another side."""
        edits = {}
        for path in sorted(self.client_paths):
            lines = list(pairwise(["", *split_lines(self.index.text(path)), ""]))
            is_known = other is not None and path in other.snapshot
            before = list(pairwise(["", *split_lines(other.text(path)), ""])) if other and is_known else []
            # A line counts with the one before it, so that a removal marks the line that follows.
            added = Counter(lines) - Counter(before)
            if not (other and is_known and added and _has_same_code(self.index, other, path)):
                edits[path] = {number for number, pair in enumerate(lines, 1) if pair in added}
        return edits


def _has_same_code(index: Index, other: Index, path: str) -> bool:
    """As after an edit of comments, texts between tags or styles."""
    facts = index.facts(path)
    return facts is not None and is_same_code(facts, other.facts(path))
