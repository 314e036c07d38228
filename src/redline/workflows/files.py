"""Finding workflow files, and reading either form."""

import re
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path, PurePosixPath
from typing import Literal

from msgspec import Struct

from redline.config.home import Home
from redline.errors import AnalysisError, RedlineError
from redline.git.snapshot import Snapshot
from redline.text import DEFAULT_ENCODINGS, read_text
from redline.workflows.document import read_documents
from redline.workflows.fields import Source
from redline.workflows.reading import read_workflow
from redline.workflows.spring import find_tables, read_table
from redline.workflows.workflow import Workflow, WorkflowError

WORKFLOW_DIRECTORY = ".redline/workflows"
SUFFIXES = (".yml", ".yaml")

_SPRING_SIGNS = (re.compile(r"\btables\b"), re.compile(r"(?m)^\s*+chat-?[mM]odel\s*+:"))
_OWN_SIGNS = (re.compile(r"(?m)^(?:agents|steps)\s*+:"), re.compile(r"\b(?:instruction|tool)\s*+:"))


class WorkflowFile(Struct, frozen=True, kw_only=True):
    path: str
    """In the repository for the origin `project`, and otherwise as it is shown."""
    text: str
    origin: Literal["project", "operator", "shipped"]
    directory: Path
    """Where its servers start."""

    @property
    def stem(self) -> str:
        return PurePosixPath(self.path).stem

    @property
    def is_named(self) -> bool:
        """It lies where `redline run NAME` looks."""
        return self.origin != "project" or self.path.startswith(f"{WORKFLOW_DIRECTORY}/")

    @property
    def holds_tables(self) -> bool:
        return all(sign.search(self.text) for sign in _SPRING_SIGNS)

    def read(self, environment: Mapping[str, str], table: str | None = None) -> list[Workflow]:
        """Its workflow, or one for each Spring table. With `table`, faults of the others do not count."""
        documents = read_documents(self.text, self.path)
        tables = find_tables(documents)
        source = Source(path=self.path, directory=self.directory, is_spring=bool(tables))
        workflows = []
        with source.collecting_errors():
            if not documents:
                raise source.error("the file is empty", 1)
            if len(documents) > 1 and not tables:
                message = "a workflow is one YAML document, and no `ai.agent.config.tables` is in these"
                raise source.error(message, documents[1].line)
            if not tables:
                workflows.append(read_workflow(documents[0], source))
        for name, node in tables.items():
            with source.collecting_errors():
                if table not in tables or table == name:
                    workflows.append(read_table(name, node, documents, source, environment))
        if source.problems:
            raise WorkflowError(source.problems)
        return workflows


def project_files(policy: Snapshot, root: Path) -> Iterator[WorkflowFile]:
    """The files in `.redline/workflows`, then any other that looks like a workflow."""
    readable = Snapshot(policy.entries, policy.encodings + DEFAULT_ENCODINGS)
    paths = [path for path in policy.entries if path.lower().endswith(SUFFIXES)]
    for path in sorted(paths, key=lambda path: (not path.startswith(WORKFLOW_DIRECTORY), path)):
        is_named = path.startswith(f"{WORKFLOW_DIRECTORY}/")
        try:
            text = readable.text(readable.resolve(path) or "")
        except AnalysisError as error:
            if is_named:
                raise RedlineError(error.message, path) from error
            continue
        file = WorkflowFile(path=path, text=text or "", origin="project", directory=root)
        if is_named or file.holds_tables or all(sign.search(file.text) for sign in _OWN_SIGNS):
            yield file


def known_files(policy: Snapshot, root: Path, home: Home) -> Iterator[WorkflowFile]:
    """The project's, the operator's and the shipped ones, in that order of precedence."""
    yield from project_files(policy, root)
    for path in sorted((home.config_directory / "workflows").glob("*")):
        if path.suffix.lower() in SUFFIXES:
            yield named_file(path, None)
    for shipped in sorted((files("redline.workflows") / "shipped").iterdir(), key=lambda file: file.name):
        yield WorkflowFile(
            path=shipped.name, text=shipped.read_text("utf-8"), origin="shipped", directory=root
        )


def named_file(path: Path, root: Path | None) -> WorkflowFile:
    """A file that the user named. Inside the repository at `root` it is the project's, link or not."""
    text = read_text(path)
    absolute = path.absolute()
    # A link of the repository may lead out of it, to something that the repository also supplied.
    places = [parent.resolve() / absolute.relative_to(parent) for parent in absolute.parents]
    for place in [path.resolve(), *places]:
        if root and place.is_relative_to(root) and ".." not in place.parts:
            return WorkflowFile(
                path=place.relative_to(root).as_posix(), text=text, origin="project", directory=root
            )
    return WorkflowFile(path=str(absolute), text=text, origin="operator", directory=absolute.parent)
