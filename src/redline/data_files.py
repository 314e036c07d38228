"""Reading the TOML files that hold what Redline knows about languages, frameworks and secrets."""

from pathlib import Path
from typing import TypeVar

import rtoml
from msgspec import convert

Contents = TypeVar("Contents")


def read_beside(module_file: str, contents: type[Contents], *names: str) -> Contents:
    """The files of these names in a module's directory, as one."""
    text = "".join(Path(module_file).parent.joinpath(name).read_text("utf-8") for name in names)
    # Six times as fast as the standard library's parser, and a review reads some twenty of these.
    return convert(rtoml.loads(text), contents, str_keys=True)
