"""Writing into a repository, whose content may be hostile."""

import os
from pathlib import Path

from redline.errors import RedlineError


def place_in(root: Path, path: str) -> Path:
    """Where `path` lies on disk. Raises RedlineError if the way there leads through a symbolic link."""
    place = root.resolve() / path
    if Path(os.path.realpath(place)) != place or not place.is_relative_to(root.resolve()):
        raise RedlineError("is reached through a symbolic link, so Redline does not write it", path)
    return place


def write_file(root: Path, path: str, data: bytes, mode: int = 0o666) -> None:
    """Replaces the file all at once, keeping its permissions. `mode` is for a new one."""
    place = place_in(root, path)
    draft = place.with_name(f".redline-{os.urandom(6).hex()}")
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(mode, exist_ok=False)
        try:
            if place.exists():
                draft.chmod(place.stat().st_mode)
            draft.write_bytes(data)
            draft.replace(place)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RedlineError(f"cannot be written: {error.strerror}", path) from error
