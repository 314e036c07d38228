"""Applying an agent's edit to the user's file, without losing what the file has gained meanwhile."""

import os
import re
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path

from redline.errors import RedlineError
from redline.git.snapshot import Snapshot, disk_entry
from redline.git.writing import place_in
from redline.text import Document, decode

_LINE_WITH_END = re.compile(r"[^\n]*\n|[^\n]+")


def bytes_for_disk(root: Path, path: str, data: bytes, seen: Snapshot) -> bytes:
    """What to write for `data`. Raises RedlineError unless the file is still as it was `seen`."""
    # A snapshot does not know the links that git ignores.
    file = place_in(root, path)
    if path not in seen:
        if any(parent.is_file() for parent in file.parents):
            raise RedlineError("cannot be made, since a file stands where its directory would", path)
        if os.path.lexists(file):
            raise RedlineError("exists already: it was made meanwhile, or git ignores it", path)
        return data
    entry = disk_entry(file)
    if entry and entry.content_id == seen.entries[path].content_id:
        return data
    # Git may check a file out with other line ends than it has stored.
    current = entry.load(entry.content_id) if entry else b""
    document, edited = decode(current, seen.encodings), decode(data, seen.encodings)
    if not (entry and document and edited) or document.text != seen.text(path):
        raise RedlineError("has changed meanwhile", path)
    return encoded_like(current, document, edited.text)


def remove(root: Path, path: str) -> None:
    """Deletes a file and, as git does, the directories that this leaves empty."""
    try:
        (root / path).unlink()
    except OSError as error:
        raise RedlineError(f"cannot be deleted: {error.strerror}", path) from error
    with suppress(OSError):
        for directory in Path(path).parents[:-1]:
            (root / directory).rmdir()


def encoded_like(old_data: bytes, document: Document, text: str) -> bytes:
    """`text`, saved the way that `document` was saved as `old_data`."""
    if document.encode(document.text) == old_data:
        return document.encode(text)
    # The file mixes kinds of line ends, so each line that stays keeps its own.
    saved = _LINE_WITH_END.findall(old_data.decode(document.encoding).removeprefix("\ufeff"))
    old_lines, lines = _LINE_WITH_END.findall(document.text), _LINE_WITH_END.findall(text)
    result = [line.replace("\n", document.newline) for line in lines]
    for old_start, start, size in SequenceMatcher(None, old_lines, lines).get_matching_blocks():
        result[start : start + size] = saved[old_start : old_start + size]
    return Document("", document.encoding, "\n", document.has_byte_order_mark).encode("".join(result))
