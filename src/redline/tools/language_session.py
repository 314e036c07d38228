"""One process of a language server, on a temporary copy of the files, spoken to in JSON-RPC."""

import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

from redline.errors import AnalysisError, RedlineError
from redline.git.snapshot import Snapshot
from redline.secrets.private_files import is_private_file

Message = dict[str, Any]

_LANGUAGE_IDS = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".jsx": "javascriptreact",
    ".tsx": "typescriptreact",
    ".kt": "kotlin",
    ".rs": "rust",
}
_INHERITED_VARIABLES = (
    *("PATH", "HOME", "TMPDIR", "LANG", "XDG_CACHE_HOME"),
    *("USERPROFILE", "SYSTEMROOT", "PATHEXT", "TEMP", "APPDATA", "LOCALAPPDATA"),
    *("JAVA_HOME", "VIRTUAL_ENV", "GOROOT", "GOPATH", "GOMODCACHE", "GOCACHE"),
)
# A `go.mod` must not make the server download and run a toolchain.
_OFFLINE = {"GOTOOLCHAIN": "local", "GOPROXY": "off"}
_SERVER_IS_BUSY = (-32801, -32802)
_SECONDS_TO_EXIT = 2


class LanguageServerError(RedlineError):
    pass


class Session:
    def __init__(self, command: list[str], snapshot: Snapshot, timeout_seconds: float) -> None:
        # The path is settled first, so that a file of the repository is never taken for the server.
        program = shutil.which(os.path.expanduser(command[0])) if command else None
        if program is None:
            raise LanguageServerError(
                f"the language server `{' '.join(command)}` is not installed, or not on PATH"
            )
        self._name = Path(program).name
        self._timeout_seconds = timeout_seconds
        self._last_id = 0
        self._opened: set[str] = set()
        self._incoming: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._outgoing: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        inherited = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
        with ExitStack() as resources:
            scratch = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="redline-symbols-")))
            self.root = scratch.resolve() / "repository"
            _write_copy(snapshot, self.root)
            self._log = resources.enter_context(tempfile.TemporaryFile())
            try:
                self._process = subprocess.Popen(
                    [os.path.abspath(program), *command[1:]],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self._log,
                    cwd=scratch,
                    env={**inherited, **_OFFLINE},
                    start_new_session=True,
                )
            except OSError as error:
                raise LanguageServerError(
                    f"the language server {program} cannot start: {error.strerror}"
                ) from error
            self._resources = resources.pop_all()
        # Threads do the reading and writing, so that a server that hangs cannot outlast the time-out.
        threading.Thread(
            target=_read_messages, args=(self._process.stdout, self._incoming), daemon=True
        ).start()
        threading.Thread(
            target=_write_messages, args=(self._process.stdin, self._outgoing), daemon=True
        ).start()

    def initialize(self, options: Mapping[str, Any] | None) -> None:
        parameters = {
            "processId": os.getpid(),
            "rootUri": self.root.as_uri(),
            "workspaceFolders": [{"uri": self.root.as_uri(), "name": self.root.name}],
            "capabilities": {"workspace": {"workspaceFolders": True}, "textDocument": {"definition": {}}},
            "initializationOptions": options or {},
        }
        self.request("initialize", parameters)
        self._outgoing.put({"method": "initialized", "params": {}})

    def open(self, path: str, text: str) -> str:
        file = self.root / path
        if path not in self._opened:
            self._opened.add(path)
            language = _LANGUAGE_IDS.get(file.suffix, file.suffix.removeprefix("."))
            document = {"uri": file.as_uri(), "languageId": language, "version": 1, "text": text}
            self._outgoing.put({"method": "textDocument/didOpen", "params": {"textDocument": document}})
        return file.as_uri()

    def request(self, method: str, parameters: Message) -> Any:
        deadline = time.monotonic() + self._timeout_seconds
        while True:
            self._last_id += 1
            self._outgoing.put({"id": self._last_id, "method": method, "params": parameters})
            answer = self._await_answer(method, deadline)
            error = answer.get("error")
            if not error:
                return answer.get("result")
            if error.get("code") not in _SERVER_IS_BUSY or time.monotonic() > deadline:
                raise LanguageServerError(f"{self._name} refused {method}: {error.get('message')}")
            time.sleep(0.2)

    def close(self) -> None:
        self._outgoing.put({"id": 0, "method": "shutdown"})
        self._outgoing.put({"method": "exit"})
        self._outgoing.put(None)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_EXIT)
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        self._resources.close()

    def _await_answer(self, method: str, deadline: float) -> Message:
        while (remaining := deadline - time.monotonic()) > 0:
            try:
                message = self._incoming.get(timeout=remaining)
            except queue.Empty:
                break
            if message is None:
                self._log.seek(0)
                complaint = self._log.read().decode(errors="replace").strip()[-500:]
                raise LanguageServerError(f"{self._name} stopped during {method}. {complaint}".strip())
            if "method" not in message and message.get("id") == self._last_id:
                return message
            if "method" in message and "id" in message:
                # Some servers wait for the answers to their own requests before they go on.
                is_configuration = message["method"] == "workspace/configuration"
                result = [None] * len(message["params"]["items"]) if is_configuration else None
                self._outgoing.put({"id": message["id"], "result": result})
        raise LanguageServerError(
            f"{self._name} did not answer {method} within {self._timeout_seconds:g} seconds"
        )


def _write_copy(snapshot: Snapshot, root: Path) -> None:
    """Text files only, as UTF-8 and never executable: that is all a language server needs."""
    root.mkdir()
    for path in snapshot.entries:
        if is_private_file(path) or ".." in path.split("/") or path.startswith("/"):
            continue
        # A file too large to review is too large to navigate.
        with suppress(AnalysisError):
            if (text := snapshot.text(path)) is not None:
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_bytes(text.encode())


def _read_messages(stream: IO[bytes], incoming: queue.SimpleQueue[Message | None]) -> None:
    """Ends with None, when the server stops or writes something that is not the protocol."""
    with stream, suppress(ValueError):
        length = 0
        while header := stream.readline():
            if header.lower().startswith(b"content-length:"):
                length = int(header.partition(b":")[2])
            elif length and not header.strip():
                incoming.put(json.loads(stream.read(length)))
                length = 0
    incoming.put(None)


def _write_messages(stream: IO[bytes], outgoing: queue.SimpleQueue[Message | None]) -> None:
    with suppress(BrokenPipeError), stream:
        while (message := outgoing.get()) is not None:
            body = json.dumps({"jsonrpc": "2.0", **message}).encode()
            stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
            stream.flush()
