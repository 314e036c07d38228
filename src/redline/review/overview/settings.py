"""The settings that a change defines differently, or starts to read. Their values are never shown."""

import re
from functools import cache
from itertools import pairwise

from msgspec import Struct

from redline.analysis.keys import written_keys
from redline.data_files import read_beside
from redline.findings import Alteration, Touched
from redline.program.index import Index
from redline.review.overview.edits import Edits
from redline.syntax.languages import language_of
from redline.text import line_at

_COMMENT = re.compile(r"(?m)(?:^|\s)#.*")


class _Knowledge(Struct):
    files: str
    reads: list[str]


@cache
def _knowledge() -> _Knowledge:
    return read_beside(__file__, _Knowledge, "settings.toml")


def touched_settings(edits: Edits) -> tuple[Touched, ...]:
    base, head = edits.base.index, edits.head.index
    found: dict[tuple[str, Alteration], tuple[str, int]] = {}
    for file in edits.files:
        if not re.search(_knowledge().files, file.path):
            continue
        before, now = _defined(edits, base, file.old_path or ""), _defined(edits, head, file.path)
        for key, (line, values) in (before | now).items():
            if key not in now:
                found.setdefault((key, "removed"), (file.old_path or file.path, line))
            elif key not in before or before[key][1] != values:
                found.setdefault((key, "changed" if key in before else "added"), (file.path, line))
    read_before, read_now = _read(base, edits.code_paths), _read(head, edits.code_paths)
    for key, place in read_now.items():
        if key not in read_before and not _readers(edits, base, key):
            found.setdefault((key, "added"), place)
    return tuple(
        Touched(key, change, *place, callers=() if change == "added" else _readers(edits, head, key))
        for (key, change), place in found.items()
        # One that leaves a file for another is still there.
        if change != "removed" or (key, "added") not in found
    )


def _defined(edits: Edits, index: Index, path: str) -> dict[str, tuple[int, list[str]]]:
    """The keys that have values, each with its first line."""
    text = index.text(path) if path in index.snapshot else ""
    # A line of a long secret can look like a key.
    visible = {key for key, _ in written_keys(edits.secrets.mask(text, path), path)}
    keys = list(written_keys(text, path))
    defined: dict[str, tuple[int, list[str]]] = {}
    line = 1
    starts = [0, *(written.start() for _, written in keys), len(text)]
    for (key, written), (previous, start), end in zip(keys, pairwise(starts), starts[2:], strict=False):
        line += text.count("\n", previous, start)
        value = _COMMENT.sub("", text[written.end() : end]).split()
        if value and key in visible and not text[max(0, start - 3) : start].rstrip().endswith("\\"):
            defined.setdefault(key, (line, []))[1].extend(value)
    return defined


def _read(index: Index, paths: list[str]) -> dict[str, tuple[str, int]]:
    texts = {path: index.text(path) for path in paths if path in index.snapshot}
    return {
        found[1]: (path, line_at(text, found.start()))
        for path, text in texts.items()
        for pattern in _knowledge().reads
        for found in re.finditer(pattern, text)
    }


def _readers(edits: Edits, index: Index, key: str) -> tuple[str, ...]:
    """The source files that spell the whole key."""
    if key.isalpha() and not key.isupper():
        return ()
    paths = [
        path for path in index.mentioning(key) if language_of(path) != "yaml" and not index.is_test(path)
    ]
    spelt = re.compile(rf"{re.escape(key)}(?![\w.-])")
    return tuple(path for path in paths if spelt.search(index.text(path))) if edits.may_read(paths) else ()
