"""What one caller can reach: a local checkout, or their part of the team server."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from mcp.server import ServerRequestContext

from redline.errors import RedlineError, did_you_mean
from redline.tools.builtin import builtin_tools
from redline.tools.change_reviews import ReviewHost, change_review_tools
from redline.tools.delegated_reviews import delegated_review_tools
from redline.tools.gate import Gate
from redline.tools.jobs import Jobs, Work, job_tools
from redline.tools.tool import RefusalError, Tool

Request = ServerRequestContext[Any, Any]

_MAX_NAMES_SHOWN = 50


class Call(Work, Protocol):
    def publish(self) -> str:
        """Lets it go on after its request has been answered. Returns the job id."""


class Access(ABC):
    """Every method may block."""

    @abstractmethod
    def repositories(self) -> list[str] | None:
        """The names that the caller may choose from; None where there is one checkout and no choice."""

    @abstractmethod
    def gate(self, repository: str | None) -> Gate:
        """With the served tools. Where there is a choice, None gives a gate with no files behind it."""

    @abstractmethod
    def host(self, repository: str | None) -> ReviewHost: ...

    @abstractmethod
    def start(self, repository: str | None, tool: str, arguments: Mapping[str, Any], veto: str = "") -> Call:
        """Begins a call through the gate."""

    @abstractmethod
    def take_turn(self) -> None:
        """Holds a request that calls no tool to the caller's rate."""

    @abstractmethod
    def explain(self, error: RedlineError) -> str:
        """As much of it as the caller may know."""

    def choose(self, named: object, *, is_needed: bool = True) -> str | None:
        """The repository that a request is about. One that is not granted counts as absent."""
        names = self.repositories()
        if names is None:
            return None
        if isinstance(named, str) and named in names:
            return named
        if named in (None, "") and (len(names) == 1 or not is_needed):
            return names[0] if len(names) == 1 else None
        if not names:
            raise RefusalError("you have been granted no repository")
        choice = ", ".join(names[:_MAX_NAMES_SHOWN]) + (", ..." if len(names) > _MAX_NAMES_SHOWN else "")
        hint = did_you_mean(str(named or ""), names)
        raise RefusalError(f"`repository` must be the name of one of yours: {choice}.{hint}")


AccessOf = Callable[[Request], Access]


def served_tools(host: ReviewHost, jobs: Jobs) -> list[Tool]:
    """Those that MCP adds to the built-in ones."""
    tools = [*change_review_tools(host), *delegated_review_tools(host)]
    # A right to edit alone gives no right at all on a workspace that is read-only.
    return [*tools, *job_tools(jobs, [tool for tool in (*builtin_tools(), *tools) if tool.effect != "edit"])]
