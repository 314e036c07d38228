"""The projects that the editor's folders and open files belong to."""

import time
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from redline.config.home import Home
from redline.crashes import record_crash
from redline.errors import RedlineError
from redline.lsp.buffers import Buffer
from redline.lsp.overlay import is_repository, repository_around
from redline.lsp.problems import Place, Problem
from redline.lsp.project import Project
from redline.progress import Progress
from redline.secrets import mask


class SupersededError(Exception):
    """A newer edit has made the running review useless."""


class Results(Struct):
    problems: list[Problem] = []
    errors: list[str] = []
    """For each project that could not be reviewed, why."""
    reading_seconds: float = 0


class Workspace:
    """Only one thread at a time may use it."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._projects: dict[Path, Project] = {}

    def review(
        self, folders: Sequence[Path], buffers: Sequence[Buffer], rereads: bool, progress: Progress
    ) -> Results:
        self._projects = {root: self._project(root) for root in _roots(folders, buffers)}
        for project in self._projects.values() if rereads else ():
            project.reread()
        results = Results()
        for root, project in self._projects.items():
            started = time.monotonic()
            try:
                try:
                    project.read(buffers)
                finally:
                    results.reading_seconds += time.monotonic() - started
                results.problems += project.review(buffers, progress)
            except SupersededError:
                raise
            except Exception as error:
                _add_failure(results, root, error)
        return results

    def _project(self, root: Path) -> Project:
        known = self._projects.get(root)
        return known if known and known.is_repository == is_repository(root) else Project(root, self._home)


def _roots(folders: Sequence[Path], buffers: Sequence[Buffer]) -> list[Path]:
    """A file outside the folders is somebody else's code, such as a library's, unless there are none."""
    roots = {root for folder in folders if (root := repository_around(folder))}
    for file in (buffer.file for buffer in buffers):
        around = [folder for folder in folders if folder in file.parents]
        if (around or not folders) and ".git" not in file.parts:
            roots.add(repository_around(file.parent) or min(around, default=file.parent))
    return sorted(roots)


def _add_failure(results: Results, root: Path, error: Exception) -> None:
    reason = str(error)
    if not isinstance(error, RedlineError | OSError):
        record_crash(error)
        reason = f"Redline failed unexpectedly ({error!r}). REDLINE_DEBUG=1 shows where."
    results.errors.append(mask(f"Redline cannot review {root.name}: {reason}"))
    if isinstance(error, RedlineError) and error.path:
        place = Place(root / error.path, error.line or 1)
        results.problems.append(Problem(place=place, severity="critical", message=mask(error.message)))
