"""Running the git program."""

import os
import subprocess
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from redline.errors import RedlineError, UnreadableError
from redline.i18n import tr
from redline.text import MAX_FILE_BYTES

_COMMAND = ("git", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
# Without optional locks git never rewrites the user's index.
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
# A git hook sets these for its own repository; in any other they would point git astray.
_HOOK_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"}
_NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


class GitError(RedlineError):
    pass


def run_git(
    directory: Path,
    *arguments: str,
    stdin: bytes = b"",
    environment: Mapping[str, str] | None = None,
    accepted: tuple[int, ...] = (0,),
    timeout: float | None = None,
) -> bytes:
    return _run(directory, arguments, stdin, environment or {}, accepted, timeout).stdout


def run_git_with_warnings(directory: Path, *arguments: str) -> tuple[bytes, bytes]:
    """Also what git wrote to standard error, where it names the files that it passed over."""
    result = _run(directory, arguments, b"", {}, (0,), None)
    return result.stdout, result.stderr


def _run(
    directory: Path,
    arguments: tuple[str, ...],
    stdin: bytes,
    environment: Mapping[str, str],
    accepted: tuple[int, ...],
    timeout: float | None,
) -> subprocess.CompletedProcess[bytes]:
    try:
        result = subprocess.run(
            [*_COMMAND, "-C", directory, *arguments],
            input=stdin,
            capture_output=True,
            env=_environment(environment),
            timeout=timeout,
        )
    except FileNotFoundError as error:
        raise RedlineError("git is not installed, or not on PATH") from error
    except subprocess.TimeoutExpired as error:
        raise GitError(f"git did not finish within {timeout} seconds") from error
    if result.returncode not in accepted:
        message = result.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise GitError(message or f"git ended with status {result.returncode}")
    return result


def display_path(name: bytes) -> str:
    """A file name as text. Bytes that are not UTF-8 are shown as `\\xNN`."""
    return name.decode(errors="backslashreplace")


def _environment(extra: Mapping[str, str]) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    return {**inherited, **_ENVIRONMENT, **extra}


class BlobReader:
    """Reads blobs through one `git cat-file` process, which is far faster than a process for each."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._environment: Mapping[str, str] = {}
        self._lock = threading.Lock()
        weakref.finalize(self, _stop, self._processes)

    def read(self, blob_id: str) -> bytes:
        """The blob, cut one byte past the size limit."""
        with self._lock:
            process = self._process()
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write(blob_id.encode() + b"\n")
                process.stdin.flush()
            header = process.stdout.readline().split()
            if len(header) != 3:
                if not header:
                    # Git ends when a partial clone's remote fails, and each further try could take minutes.
                    self._environment = _NO_FETCHING
                    _stop(self._processes)
                raise UnreadableError(tr("its content ({id}) is missing from this clone", id=blob_id[:10]))
            size = int(header[2])
            if size > MAX_FILE_BYTES:
                start = process.stdout.read(MAX_FILE_BYTES + 1)
                _stop(self._processes)
                return start
            data = process.stdout.read(size + 1)
            if len(data) != size + 1:
                _stop(self._processes)
                raise UnreadableError(tr("git stopped while reading its content ({id})", id=blob_id[:10]))
            return data[:size]

    @contextmanager
    def open(self, blob_id: str) -> Iterator[IO[bytes]]:
        """A blob of any size, through a process of its own. Read it to its end."""
        with subprocess.Popen(
            [*_COMMAND, "-C", self._directory, "cat-file", "blob", blob_id],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=_environment(self._environment),
        ) as process:
            assert process.stdout
            yield process.stdout
        if process.returncode:
            raise UnreadableError(tr("git stopped while reading its content ({id})", id=blob_id[:10]))

    def _process(self) -> subprocess.Popen[bytes]:
        # A forked worker needs a process of its own.
        if os.getpid() not in self._processes:
            self._processes[os.getpid()] = subprocess.Popen(
                [*_COMMAND, "-C", self._directory, "cat-file", "--batch"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=_environment(self._environment),
            )
        return self._processes[os.getpid()]


def _stop(processes: dict[int, subprocess.Popen[bytes]]) -> None:
    if process := processes.pop(os.getpid(), None):
        with suppress(BrokenPipeError), process:
            process.kill()
