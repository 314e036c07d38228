"""The repository's settings, from `.redline/config.toml`."""

import re
from typing import Literal

from msgspec.structs import force_setattr

from redline.config.parsing import Section
from redline.text import DEFAULT_ENCODINGS

SETTINGS_PATH = ".redline/config.toml"

Setting = Literal["critical", "warning", "info", "off"]


class Override(Section, frozen=True, kw_only=True):
    """Switches rules off or changes their severity, everywhere or for some paths."""

    rules: tuple[str, ...]
    paths: tuple[str, ...] = ()
    severity: Setting

    def __post_init__(self) -> None:
        force_setattr(self, "paths", _usable_globs(self.paths))


class RepositorySettings(Section, frozen=True, kw_only=True):
    language: str = "en"
    """Of reports and comments. Redline itself writes English and Chinese, and a model any language."""
    packs: tuple[str, ...] = ()
    """Opt-in packs and manual rules to switch on."""
    exclude: tuple[str, ...] = ()
    encodings: tuple[str, ...] = DEFAULT_ENCODINGS
    require_model: bool = False
    """A review without a model is incomplete, unless the user asked for one without."""
    severity: dict[str, Setting] = {}
    """By rule, pack or `*`."""
    overrides: tuple[Override, ...] = ()
    links: tuple[str, ...] = ()
    """Other repositories of the same system. They lie outside this one, so they wait for `redline trust`."""
    tests: dict[Literal["unit", "integration", "e2e"], str] = {}
    """The command of each test scope. It runs in the sandbox only."""

    def __post_init__(self) -> None:
        force_setattr(self, "exclude", _usable_globs(self.exclude))
        if not self.encodings:
            raise ValueError("`encodings` is empty")
        for encoding in self.encodings:
            try:
                "".encode(encoding)
            except LookupError as error:
                raise ValueError(f"`encodings` names `{encoding}`, which is no encoding") from error


def _usable_globs(patterns: tuple[str, ...]) -> tuple[str, ...]:
    """With Windows separators turned into slashes. An empty glob would select every file."""
    if not all(pattern.strip() for pattern in patterns):
        raise ValueError("a list of paths holds an empty one")
    return tuple(re.sub(r"\\(?![][(){}])", "/", pattern.strip()) for pattern in patterns)
