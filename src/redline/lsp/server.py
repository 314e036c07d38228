"""The protocol: when to review, and what to tell the editor.

Messages are handled on the event loop, and reviews run one at a time on another thread.
"""

import asyncio
import gc
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from redline import __version__
from redline.config.home import Home
from redline.crashes import record_crash
from redline.lsp.actions import actions_for
from redline.lsp.buffers import Buffer, is_finished_edit
from redline.lsp.diagnostics import Diagnostics
from redline.lsp.problems import Problem
from redline.lsp.workspace import Results, SupersededError, Workspace

SECONDS_AFTER_EDIT = 0.05
SECONDS_AFTER_UNFINISHED_EDIT = 1.0
# Not every editor watches files, and none tells of a commit.
SECONDS_BETWEEN_READINGS = 2.0
IDLE_SECONDS_PER_READING_SECOND = 40


class Server:
    def __init__(self, home: Home) -> None:
        # In applying a partial change, pygls takes a form feed or U+2028 for the end of a line.
        self._lsp = LanguageServer("redline", __version__, types.TextDocumentSyncKind.Full)
        self._workspace = Workspace(home)
        self._worker = ThreadPoolExecutor(1)
        self._buffers: dict[Path, Buffer] = {}
        self._root: str | None = None
        self._generation = 0
        """Counts the events that outdate a running review."""
        self._rereads = False
        self._is_due = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._reviewing: asyncio.Task[None] | None = None
        self._is_shut_down = False
        self._shown: dict[str, list[tuple[Problem, types.Diagnostic]]] = {}
        self._sent: dict[str, types.PublishDiagnosticsParams] = {}
        self._errors: list[str] = []
        self._register()

    def serve(self, reader: BinaryIO, writer: BinaryIO) -> bool:
        """Until the editor ends it. Returns whether it asked for a shutdown first."""
        try:
            self._lsp.start_io(reader, writer)
        finally:
            self._generation += 1
            self._worker.shutdown()
        return self._is_shut_down

    def _register(self) -> None:
        feature = self._lsp.feature

        @feature(types.INITIALIZE)
        def initialize(params: types.InitializeParams) -> None:
            self._root = None if params.workspace_folders else self._lsp.workspace.root_uri

        @feature(types.INITIALIZED)
        def initialized(params: types.InitializedParams) -> None:
            self._review_soon(rereads=True)

        @feature(types.TEXT_DOCUMENT_DID_OPEN)
        def did_open(params: types.DidOpenTextDocumentParams) -> None:
            self._update(params.text_document.uri)
            if sent := self._sent.get(params.text_document.uri):
                # An editor may have dropped the file's diagnostics when it closed it.
                sent.version = -1
            self._review_soon(rereads=True)

        @feature(types.TEXT_DOCUMENT_DID_CHANGE)
        def did_change(params: types.DidChangeTextDocumentParams) -> None:
            file = _path_of(params.text_document.uri)
            old = self._buffers.get(file) if file else None
            if new := self._update(params.text_document.uri):
                is_finished = old is None or is_finished_edit(old.source, new.source)
                self._review_soon(SECONDS_AFTER_EDIT if is_finished else SECONDS_AFTER_UNFINISHED_EDIT)

        @feature(types.TEXT_DOCUMENT_DID_CLOSE)
        def did_close(params: types.DidCloseTextDocumentParams) -> None:
            uri = params.text_document.uri
            self._buffers = {file: buffer for file, buffer in self._buffers.items() if buffer.uri != uri}
            self._review_soon(rereads=True)

        @feature(types.TEXT_DOCUMENT_DID_SAVE)
        def did_save(params: types.DidSaveTextDocumentParams) -> None:
            self._review_soon(rereads=True)

        @feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
        def did_change_folders(params: types.DidChangeWorkspaceFoldersParams) -> None:
            self._review_soon(rereads=True)

        @feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
        def code_action(params: types.CodeActionParams) -> list[types.CodeAction]:
            return self._actions(params)

        @feature(types.SHUTDOWN)
        def shutdown(params: None) -> None:
            self._is_shut_down = True
            self._generation += 1
            if self._reviewing:
                self._reviewing.cancel()

    def _update(self, uri: str) -> Buffer | None:
        """None for a buffer that is no file, and so has no place in a repository."""
        if (file := _path_of(uri)) is None:
            return None
        document = self._lsp.workspace.get_text_document(uri)
        self._buffers[file] = Buffer(uri, file, document.version, document.source)
        return self._buffers[file]

    def _review_soon(self, delay: float = 0, *, rereads: bool = False) -> None:
        self._generation += 1
        self._rereads |= rereads
        self._is_due.clear()
        self._start_after(delay, rereads=False)
        self._reviewing = self._reviewing or asyncio.create_task(self._keep_reviewing())

    def _start_after(self, delay: float, *, rereads: bool) -> None:
        def start() -> None:
            self._rereads |= rereads
            self._is_due.set()

        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(delay, start)

    async def _keep_reviewing(self) -> None:
        idle_seconds = SECONDS_BETWEEN_READINGS
        while await self._is_due.wait():
            self._is_due.clear()
            generation, rereads, self._rereads = self._generation, self._rereads, False
            try:
                results = await self._review(rereads)
                if rereads:
                    idle_seconds = results.reading_seconds * IDLE_SECONDS_PER_READING_SECOND
                if generation == self._generation:
                    self._publish(results)
            except SupersededError:
                pass
            except Exception as error:
                record_crash(error)
                self._show_errors([f"Redline failed unexpectedly ({type(error).__name__})."])
            # A review's objects form cycles, and the command has Python collect those only rarely.
            self._worker.submit(gc.collect, 1)
            if generation == self._generation:
                self._start_after(max(idle_seconds, SECONDS_BETWEEN_READINGS), rereads=True)

    def _review(self, rereads: bool) -> "asyncio.Future[Results]":
        generation = self._generation

        def progress(stage: str, done: int, total: int) -> None:
            if generation != self._generation:
                raise SupersededError

        uris = [self._root, *(folder.uri for folder in self._lsp.workspace.folders.values())]
        folders = [folder for uri in uris if uri and (folder := _path_of(uri))]
        return asyncio.get_running_loop().run_in_executor(
            self._worker, self._workspace.review, folders, list(self._buffers.values()), rereads, progress
        )

    def _publish(self, results: Results) -> None:
        self._show_errors(results.errors)
        diagnostics = Diagnostics(self._buffers, self._lsp.workspace.position_codec)
        versions = {buffer.uri: buffer.version for buffer in self._buffers.values()}
        self._shown = {uri: [] for uri in versions}
        for problem in results.problems:
            if diagnostic := diagnostics.of(problem):
                self._shown.setdefault(diagnostics.uri(problem.place.file), []).append((problem, diagnostic))
        # These come first, since one file may have two spellings.
        for uri in self._sent.keys() - self._shown.keys():
            self._lsp.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
            del self._sent[uri]
        for uri, shown in self._shown.items():
            params = types.PublishDiagnosticsParams(uri, [each for _, each in shown], versions.get(uri))
            if params != self._sent.get(uri):
                self._sent[uri] = params
                self._lsp.text_document_publish_diagnostics(params)

    def _show_errors(self, errors: list[str]) -> None:
        """Each once, for as long as it lasts."""
        for error in errors:
            if error not in self._errors:
                self._lsp.window_show_message(types.ShowMessageParams(types.MessageType.Error, error))
        self._errors = errors

    def _actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        file = _path_of(params.text_document.uri)
        buffer = self._buffers.get(file) if file else None
        kinds = params.context.only
        if buffer is None or (kinds and types.CodeActionKind.QuickFix not in kinds):
            return []
        workspace = self._lsp.client_capabilities.workspace
        edits = workspace.workspace_edit if workspace else None
        has_versions = bool(edits and (edits.document_changes or edits.resource_operations))
        codec = self._lsp.workspace.position_codec
        return [
            action
            for problem, diagnostic in self._shown.get(buffer.uri, ())
            if params.range.start.line <= diagnostic.range.start.line <= params.range.end.line
            for action in actions_for(problem, diagnostic, buffer, codec, has_versions)
        ]


def _path_of(uri: str) -> Path | None:
    path = to_fs_path(uri)
    return Path(os.path.realpath(path)) if path else None
