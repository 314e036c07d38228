"""The JSON files that Redline keeps in a repository, for the team to commit."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from redline.cache import digest
from redline.config.home import find_home
from redline.errors import RedlineError
from redline.git.snapshot import Snapshot, disk_entry
from redline.git.writing import place_in, write_file

Record = TypeVar("Record", bound=msgspec.Struct)


def read_records(policy: Snapshot, path: str, shape: type[Record]) -> list[Record]:
    if path not in policy:
        return []
    try:
        text = Snapshot(policy.entries).text(policy.resolve(path) or "")
    except RedlineError as error:
        raise RedlineError(error.message, path) from error
    if text is None:
        raise RedlineError("is not a text file inside the repository", path)
    try:
        return msgspec.convert(json.loads(text) if text.strip() else [], list[shape])  # type: ignore[valid-type]
    except json.JSONDecodeError as error:
        hint = " Resolve its merge conflict." if "<<<<<<<" in text else ""
        raise RedlineError(f"not valid JSON: {error.msg}.{hint}", path, error.lineno) from error
    except (msgspec.ValidationError, RecursionError) as error:
        raise RedlineError(f"not a list of records as Redline writes them: {error}", path) from error


@contextmanager
def records_to_edit(root: Path, path: str, shape: type[Record]) -> Iterator[list[Record]]:
    """The records as they are on disk now. No other command edits them until the block ends."""
    from filelock import FileLock

    # In the cache, so that no lock file lies in the repository.
    locks = find_home().cache_directory / "locks"
    with ExitStack() as stack:
        # A cache that cannot be written must not stop the command.
        with suppress(OSError):
            locks.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            stack.enter_context(FileLock(locks / digest(str(root.resolve()))))
        yield read_records(Snapshot({}).updated({path: disk_entry(place_in(root, path))}), path, shape)


def write_records(root: Path, path: str, records: list[Record]) -> None:
    """One record a line, so that diffs are short and merges easy."""
    lines = [b"  " + msgspec.json.format(msgspec.json.encode(record), indent=0) for record in records]
    write_file(root, path, b"[\n" + b",\n".join(lines) + b"\n]\n" if lines else b"[]\n")
