"""Changing files. An edit keeps a file's encoding, its line ends and the real text behind its masks."""

import posixpath
import re
from difflib import get_close_matches
from pathlib import PurePosixPath
from typing import Annotated

from msgspec import Meta

from redline.errors import RedlineError
from redline.git.snapshot import Snapshot
from redline.secrets import mask_for_editing, unmask
from redline.text import MAX_FILE_BYTES, TOO_LARGE, Document, decode, line_at, split_lines
from redline.tools.access import VisibleFiles
from redline.tools.context import ToolContext
from redline.tools.disk import encoded_like
from redline.tools.files import numbered
from redline.tools.tool import Parameters, RefusalError, Result, tool

_LINES_AROUND_AN_EDIT = 2
_SHOWN_OF_AN_EDIT = 1000
_MAX_NAME_BYTES = 255
_LINE_NUMBER = re.compile(r"^\d+\| ?", re.MULTILINE)


class Replacement(Parameters, frozen=True, kw_only=True):
    path: str
    old_text: Annotated[str, Meta(min_length=1)]
    new_text: str
    replace_all: bool = False


class Edited(Result, kw_only=True):
    path: str
    replacements: int
    text: Annotated[str, Meta(description="The lines around the first replacement, as they are now.")]


class Content(Parameters, frozen=True, kw_only=True):
    path: str
    content: str


class Written(Result, kw_only=True):
    path: str
    created: bool
    lines: int


@tool("edit")
def edit_file(context: ToolContext, edit: Replacement) -> Edited:
    """Replace `old_text`, which must occur exactly once in the file, with `new_text`."""
    with context.workspace.edit_lock:
        files = VisibleFiles(context)
        path = files.existing(editable(files, edit.path))
        shown = files.text(path) or ""
        old_text, new_text = edit.old_text.replace("\r\n", "\n"), edit.new_text.replace("\r\n", "\n")
        if old_text not in shown and _LINE_NUMBER.match(old_text):
            # The lines were copied from read_file with their numbers.
            old_text, new_text = _LINE_NUMBER.sub("", old_text), _LINE_NUMBER.sub("", new_text)
        count = shown.count(old_text) if old_text else 0
        if count == 0:
            raise RedlineError(f"old_text is not in the file.{_closest_line(old_text, shown)}", path)
        if count > 1 and not edit.replace_all:
            raise RedlineError(f"old_text occurs {count} times; quote more, or pass replace_all=true", path)
        if old_text == new_text:
            raise RedlineError("new_text is the same as old_text", path)
        if len(shown) + count * (len(new_text) - len(old_text)) > MAX_FILE_BYTES:
            raise RedlineError(f"would be {TOO_LARGE}", path)
        text = _save(context, files.snapshot, path, shown.replace(old_text, new_text))
    line = line_at(shown, shown.index(old_text))
    first, last = max(1, line - _LINES_AROUND_AN_EDIT), line + new_text.count("\n") + _LINES_AROUND_AN_EDIT
    around = numbered(
        split_lines(mask_for_editing(text, path, files.secrets)), first, last, _SHOWN_OF_AN_EDIT
    )
    return Edited(path=path, replacements=count, text="\n".join(around))


@tool("edit")
def write_file(context: ToolContext, wanted: Content) -> Written:
    """Create a file, or replace all of one."""
    with context.workspace.edit_lock:
        files = VisibleFiles(context)
        path = editable(files, wanted.path)
        is_new = path not in files.snapshot
        if is_new:
            check_new_path(files.snapshot, path)
        else:
            files.existing(path)
        text = _save(context, files.snapshot, path, wanted.content.replace("\r\n", "\n"))
    return Written(path=path, created=is_new, lines=len(split_lines(text)))


def editable(files: VisibleFiles, named: str) -> str:
    from redline.rules.loading import is_policy_path

    def holds_policy(path: str) -> bool:
        # Some file systems ignore case.
        stem, extension = posixpath.splitext(posixpath.basename(path))
        spellings = (
            path,
            path.lower(),
            posixpath.join(posixpath.dirname(path), stem.upper() + extension.lower()),
        )
        return any(
            is_policy_path(spelling) or is_policy_path(f"{spelling}/config.toml") for spelling in spellings
        )

    path = files.locate(named)
    links = [link for link, entry in files.snapshot.entries.items() if entry.kind == "symlink"]
    aliases = [
        link + path.removeprefix(target)
        for link in links
        if (target := files.snapshot.resolve(link)) and PurePosixPath(path).is_relative_to(target)
    ]
    if any(holds_policy(name) for name in (path, *aliases)):
        raise RefusalError("holds the team's rules or settings, which only a person changes", path)
    return path


def check_new_path(snapshot: Snapshot, path: str) -> None:
    parts = path.split("/")
    if not path.isprintable() or any(len(part.encode()) > _MAX_NAME_BYTES for part in parts):
        raise RedlineError("is not a usable file name", path)
    lowered = path.lower()
    for other in snapshot.entries:
        if path == "." or other.lower().startswith(f"{lowered}/"):
            raise RedlineError("is a directory", path)
        if lowered.startswith(f"{other.lower()}/"):
            raise RedlineError(f"cannot be made, since {other} is not a directory", path)
        if other.lower() == lowered:
            raise RedlineError(f"differs from {other} only in case", path)


def _save(context: ToolContext, snapshot: Snapshot, path: str, edited: str) -> str:
    """Writes the masked text `edited`, and returns the real one."""
    document = snapshot.document(path) or Document("")
    text = unmask(edited, document.text, path, context.workspace.known_secrets())
    try:
        data = encoded_like(snapshot.read(path) if path in snapshot else b"", document, text)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise RedlineError(
            f"is saved as {document.encoding}, which cannot hold {character!r}", path
        ) from error
    if len(data) > MAX_FILE_BYTES:
        raise RedlineError(f"would be {TOO_LARGE}", path)
    # Read in another encoding, the file could show a secret that is masked now.
    read_back = decode(data, snapshot.encodings)
    if document.text and text and (read_back is None or read_back.text != text):
        raise RedlineError(f"is saved as {document.encoding}, and would not read back as written", path)
    context.workspace.write(path, data, snapshot)
    return text


def _closest_line(old_text: str, shown: str) -> str:
    lines = split_lines(shown)
    stripped = [line.strip()[:_SHOWN_OF_AN_EDIT] for line in lines]
    wanted = old_text.strip().partition("\n")[0][:_SHOWN_OF_AN_EDIT]
    closest = get_close_matches(wanted, set(stripped), n=1)
    if not closest:
        return " Read the file again."
    first = stripped.index(closest[0]) + 1
    around = numbered(lines, first, first + old_text.count("\n"), _SHOWN_OF_AN_EDIT)
    return " It must match exactly, spaces included. The closest lines are:\n" + "\n".join(around)
