"""An editor's side of the Language Server Protocol, in plain JSON."""

import json
import os
import threading
from contextlib import contextmanager
from itertools import count

from redline.config.home import find_home
from redline.lsp.server import Server

_TIMEOUT = 120
VERSIONED_EDITS = {"workspace": {"workspaceEdit": {"documentChanges": True}}}


class Editor:
    def __init__(self, reader, writer, folders, capabilities=VERSIONED_EDITS):
        self._reader, self._writer, self._ids = reader, writer, count(1)
        self._arrived, self._answers = threading.Condition(), {}
        self.published, self.messages, self.versions = {}, [], {}
        self.history = []
        """Every `publishDiagnostics`, in order."""
        threading.Thread(target=self._listen, daemon=True).start()
        folders = [{"uri": folder.as_uri(), "name": folder.name} for folder in folders]
        self.request("initialize", processId=None, capabilities=capabilities, workspaceFolders=folders)
        self.notify("initialized")

    def notify(self, method, **params):
        self._send({"method": method, "params": params})

    def request(self, method, **params):
        number = next(self._ids)
        self._send({"id": number, "method": method, **({"params": params} if params else {})})
        self.wait_until(lambda: number in self._answers)
        assert "error" not in self._answers[number], self._answers[number]
        return self._answers.pop(number)["result"]

    def wait_until(self, condition):
        with self._arrived:
            assert self._arrived.wait_for(condition, _TIMEOUT), (self.published, self.messages)

    def open(self, file, text=None):
        """`file` is a path or a URI. Returns its diagnostics."""
        uri, self.versions[_uri(file)] = _uri(file), next(self._ids)
        text = file.read_bytes().decode() if text is None else text
        document = {"uri": uri, "languageId": "", "version": self.versions[uri], "text": text}
        self.notify("textDocument/didOpen", textDocument=document)
        return self.reviewed(file)

    def type(self, file, text):
        """Does not wait for the review."""
        self.versions[_uri(file)] = version = next(self._ids)
        document = {"uri": _uri(file), "version": version}
        self.notify("textDocument/didChange", textDocument=document, contentChanges=[{"text": text}])

    def edit(self, file, text):
        self.type(file, text)
        return self.reviewed(file)

    def save(self, file, text):
        file.write_bytes(text.encode())
        self.notify("textDocument/didSave", textDocument={"uri": _uri(file)})

    def close(self, file):
        self.notify("textDocument/didClose", textDocument={"uri": _uri(file)})

    def reviewed(self, file):
        """The diagnostics of the file's newest version, when they have come."""
        uri = _uri(file)
        self.wait_until(lambda: self.published.get(uri, {}).get("version") == self.versions[uri])
        return self.published[uri]["diagnostics"]

    def diagnostics(self, file):
        return self.published.get(_uri(file), {}).get("diagnostics", [])

    def shows(self, file, expected):
        """Waits until the file has just these rules on these lines."""
        self.wait_until(lambda: found(self.diagnostics(file)) == expected)

    def actions(self, file, line):
        place = {"line": line - 1, "character": 0}
        return self.request(
            "textDocument/codeAction",
            textDocument={"uri": _uri(file)},
            range={"start": place, "end": place},
            context={"diagnostics": []},
        )

    def quit(self):
        self.request("shutdown")
        self._send({"method": "exit"})

    def _send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._writer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._writer.flush()

    def _listen(self):
        while header := self._reader.readline():
            length = int(header.removeprefix(b"Content-Length:"))
            while self._reader.readline().strip():
                pass
            message = json.loads(self._reader.read(length))
            with self._arrived:
                if message.get("method") == "textDocument/publishDiagnostics":
                    self.published[message["params"]["uri"]] = message["params"]
                    self.history.append(message["params"])
                elif message.get("method") == "window/showMessage":
                    self.messages.append(message["params"]["message"])
                else:
                    self._answers[message["id"]] = message
                self._arrived.notify_all()
        self._reader.close()


def found(diagnostics):
    """The rule and the line, from 1, of each."""
    return [(each.get("code"), each["range"]["start"]["line"] + 1) for each in diagnostics]


def _uri(file):
    return file if isinstance(file, str) else file.as_uri()


@contextmanager
def editor_on(*folders, capabilities=VERSIONED_EDITS):
    """With the server on a thread of this process."""
    (from_editor, to_server), (from_server, to_editor) = os.pipe(), os.pipe()
    with open(from_editor, "rb") as reader, open(to_editor, "wb") as writer:
        server = threading.Thread(target=Server(find_home()).serve, args=(reader, writer))
        server.start()
        try:
            with open(to_server, "wb") as requests:
                editor = Editor(os.fdopen(from_server, "rb"), requests, folders, capabilities)
                yield editor
                editor.quit()
                # This is how pygls tells of a handler that failed.
                assert not [each for each in editor.messages if each.startswith("Error in server")]
        finally:
            server.join()
