"""MCP over stdio, for one person and their checkout."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import anyio
import msgspec
from mcp.server.stdio import stdio_server

from redline.config.home import Home
from redline.config.operator import OperatorSettings
from redline.errors import RedlineError
from redline.findings import Report
from redline.git.change import Change
from redline.git.snapshot import Snapshot
from redline.secrets import mask
from redline.server.mcp.access import Access, Call, served_tools
from redline.server.mcp.protocol import build_server
from redline.server.mcp.threads import ThreadCall, ThreadJobs
from redline.tools.builtin import builtin_tools
from redline.tools.caller import local_caller
from redline.tools.change_reviews import LATEST, MAX_RECENT_REPORTS, KeptReport, ReviewHost
from redline.tools.context import ToolContext
from redline.tools.gate import Gate
from redline.tools.redaction import as_text
from redline.tools.workspace import DirectoryWorkspace


class Checkout(Protocol):
    """The project as the other commands see it, so that they know the findings of a review made here."""

    @property
    def root(self) -> Path: ...
    @property
    def home(self) -> Home: ...
    @property
    def operator(self) -> OperatorSettings: ...
    def remember(self, report: Report) -> None: ...
    def last_report(self) -> Report | None: ...


class _LocalReviews:
    def __init__(self, checkout: Checkout) -> None:
        self.repository = str(checkout.root)
        self._checkout = checkout
        self._recent: list[KeptReport] = []

    def pull_request(self, context: ToolContext, reference: str) -> Change:
        from redline.tools.pull_requests import address_in_checkout, fetched_change

        return fetched_change(context, address_in_checkout(context, reference))

    def keep(self, context: ToolContext, report: Report, change: Change) -> str:
        self._checkout.remember(report)
        report_id = context.records.results_of(context.caller.user).keep(as_text(report))
        self._recent = [KeptReport(report_id, report.title), *self._recent][:MAX_RECENT_REPORTS]
        return report_id

    def report(self, context: ToolContext, report_id: str) -> Report | None:
        if report_id == LATEST:
            return self._checkout.last_report()
        kept = context.records.results_of(context.caller.user).read(report_id)
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(kept or "", type=Report)
        return None

    def recent_reports(self, context: ToolContext) -> list[KeptReport]:
        last = self._checkout.last_report()
        return [KeptReport(LATEST, last.title), *self._recent] if last else self._recent


class _NoProject(DirectoryWorkspace):
    """Some clients start their servers in the user's home, all of which is not theirs to read."""

    def snapshot(self) -> Snapshot:
        raise RedlineError(f"the server was started in {self.root}, which is no project; give it --repo")

    def policy(self) -> Snapshot:
        return Snapshot({})


class LocalAccess(Access):
    def __init__(self, checkout: Checkout, *, may_edit: bool, is_project: bool = True) -> None:
        self.jobs = ThreadJobs()
        self._host = _LocalReviews(checkout)
        kind = DirectoryWorkspace if is_project else _NoProject
        workspace = kind(checkout.root, checkout.home.cache_directory, is_writable=may_edit)
        caller = local_caller(f"mcp-{secrets.token_hex(4)}")
        tools = [*builtin_tools(), *served_tools(self._host, self.jobs)]
        self._gate = Gate(tools, workspace, caller, checkout.home, checkout.operator)

    def repositories(self) -> None:
        return None

    def gate(self, repository: str | None) -> Gate:
        return self._gate

    def host(self, repository: str | None) -> ReviewHost:
        return self._host

    def take_turn(self) -> None:
        """One's own machine sets no rate."""

    def explain(self, error: RedlineError) -> str:
        return mask(str(error))

    def start(self, repository: str | None, tool: str, arguments: Mapping[str, Any], veto: str = "") -> Call:
        return ThreadCall(tool, partial(self._gate.call, tool, arguments, veto=veto), self.jobs.add)


def serve_stdio(access: LocalAccess) -> None:
    """Until the client closes standard input. Meanwhile the SDK diverts stray output to standard error."""
    server = build_server(lambda request: access, "checkout")

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    try:
        anyio.run(serve)
    finally:
        access.jobs.cancel_all()
