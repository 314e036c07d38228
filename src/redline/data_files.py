"""Reading the TOML files that hold what the checks know about frameworks."""

from pathlib import Path
from typing import TypeVar

from msgspec import toml

Contents = TypeVar("Contents")


def read_beside(module_file: str, contents: type[Contents], *names: str) -> Contents:
    """The files of these names in a module's directory, as one."""
    return toml.decode(
        b"".join(Path(module_file).parent.joinpath(name).read_bytes() for name in names), type=contents
    )
