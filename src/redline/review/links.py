"""Other repositories of the same system, such as the front end."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from redline.config.home import Home
from redline.config.operator import OperatorSettings
from redline.config.repository import SETTINGS_PATH
from redline.config.trust import is_trusted
from redline.errors import RedlineError
from redline.git.directory import working_snapshot
from redline.git.policy import load_repository_settings
from redline.git.snapshot import Snapshot
from redline.i18n import tr


class Links(Struct, frozen=True):
    snapshots: dict[str, Snapshot] = {}
    """By the prefix that their paths get."""
    notes: tuple[str, ...] = ()
    """Which were left out."""


LinkSource = Callable[[Snapshot], Links]
"""Gives the linked repositories, from the snapshot whose settings are in force."""


def no_links(policy: Snapshot) -> Links:
    return Links()


def unread_links(policy: Snapshot) -> Links:
    """For a pull request that is named by URL. The directories around the user's may be of another system."""
    note = tr("The repositories that `links` names were not read; pass them with --link.")
    return Links(notes=(note,) if load_repository_settings(policy).links else ())


def checkout_links(root: Path, home: Home, operator: OperatorSettings) -> LinkSource:
    """The directories that the repository's or the operator's settings link to `root`, read afresh."""

    def load(policy: Snapshot) -> Links:
        links = list(load_repository_settings(policy).links)
        if links and not is_trusted(home, root, links_content(links)):
            message = "`links` names directories outside the repository. Run `redline trust` to allow them."
            raise RedlineError(message, SETTINGS_PATH)
        for directory, configured in operator.links.items():
            if Path(directory).expanduser().resolve() == root:
                links += configured
        return Links(linked_directories(root, [root / Path(link).expanduser() for link in links]))

    return load


def linked_directories(root: Path, places: Sequence[Path]) -> dict[str, Snapshot]:
    """Each by its path from `root`."""
    snapshots = {}
    for place in places:
        if not place.is_dir():
            raise RedlineError("the linked repository is not a directory", str(place))
        if (prefix := Path(os.path.relpath(place.resolve(), root)).as_posix()) != ".":
            snapshots[prefix] = working_snapshot(place.resolve())
            if not snapshots[prefix].entries:
                raise RedlineError("the linked repository is empty; check it out first", str(place))
    return snapshots


def links_content(links: Sequence[str]) -> str:
    """What `redline trust` gives consent to."""
    return "links:" + "\n".join(links)
