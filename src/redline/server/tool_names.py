"""The names that a role can grant as tools."""

from collections.abc import Iterable

from redline.config.home import Home
from redline.config.operator import OperatorSettings
from redline.errors import RedlineError, did_you_mean
from redline.tools.change_reviews import CHANGE_REVIEW_TOOLS
from redline.tools.delegated_reviews import DELEGATED_REVIEW_TOOLS
from redline.tools.jobs import JOB_TOOLS
from redline.tools.kept_results import read_result
from redline.tools.mcp_client.attachment import SEPARATOR, tool_prefix
from redline.tools.mcp_client.declarations import operator_servers
from redline.tools.skills import SKILL_TOOLS
from redline.workflows.bindings import exit_loop, own_tools

_WILDCARDS = frozenset("*?[")


def check_tool_names(names: Iterable[str], home: Home, settings: OperatorSettings) -> None:
    """A pattern may be meant for tools to come, and only a running MCP server knows its tools."""
    served = (*CHANGE_REVIEW_TOOLS, *DELEGATED_REVIEW_TOOLS, *JOB_TOOLS)
    known = [*own_tools(), *served, *SKILL_TOOLS, read_result.name, exit_loop.name]
    prefixes = tuple(tool_prefix(server.name) for server in operator_servers(home, settings).servers)
    for name in names:
        if name in known or _WILDCARDS.intersection(name) or name.startswith(prefixes):
            continue
        server, separator, tool = name.partition(SEPARATOR)
        if separator:
            hint = did_you_mean(name, [prefix + tool for prefix in prefixes])
            advice = f"For one that only a workflow declares, write a pattern such as `{name}*`."
            raise RedlineError(f"your settings have no MCP server `{server}`.{hint} {advice}")
        hint = did_you_mean(name, [*known, *(f"{prefix}*" for prefix in prefixes)])
        listing = f" There are {', '.join(sorted(known))}."
        raise RedlineError(f"there is no tool `{name}`.{hint or listing}")
