"""What a back end is asked to run, and what comes of it."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from redline.errors import RedlineError
from redline.secrets import KnownSecrets

Limit = Literal["time", "memory", "processes", "output", "disk"]

REPORT_DIRECTORY = "/tmp/.reports"
READY = b"ready\n"

# The copy arrives as a tar on standard input and the test reports leave as one on standard output, so
# nothing in the sandbox can write to the machine's disk. The command's own output goes to standard error.
# A report is any new XML file with a test suite in it, except where a build copies its fixtures.
DRIVER = f"""
tar -xf - || exit
cat >/dev/null
mkdir {REPORT_DIRECTORY} || exit
echo ready
( "$@" ) </dev/null >&2
status=$?
find . {REPORT_DIRECTORY} \\( -name node_modules -o -name '*classes' -o -name resources \\) -prune \
    -o -type f -name '*.xml' -mmin -1500 -exec grep -l '<testsuite' {{}} + 2>/dev/null |
    tar -cf - -T - 2>/dev/null
exit $status
"""


class SandboxError(RedlineError):
    """The command never ran: there is no sandbox, or it could not be set up."""


class Job(Struct, frozen=True, kw_only=True):
    arguments: tuple[str, ...]
    directory: Path
    """Where the copy lies inside the sandbox."""
    mounts: dict[Path, Path]
    """For each path inside, the machine's path that it shows read-only."""
    environment: dict[str, str]
    memory_mb: int


class Execution(Struct, frozen=True, kw_only=True):
    exit_status: int | None
    """None when a limit ended the command."""
    output: str
    """Standard output and standard error as they came, with secrets masked."""
    seconds: float
    limit: Limit | None = None
    problem: str = ""
    """A sentence about the limit that was hit."""
    reports: tuple[bytes, ...] = ()
    """The JUnit XML files that the command wrote."""
    notes: tuple[str, ...] = ()
    """What the copy lacks, besides private files."""
    secrets: KnownSecrets
    """What the command could print. `reports` are not masked yet."""
