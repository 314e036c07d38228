"""`benchmarks.interfaces` must not miss a command, a tool or a route that is added later."""

import typer

from benchmarks.interfaces import COMMANDS, NOT_LISTED, ROUTES, TOOLS
from redline.cli.app import app
from redline.cli.workspace import open_workspace
from redline.server.app import create_app
from redline.server.mcp.local import LocalAccess
from tests.support.server import TeamServer


def commands_of(group, prefix=""):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if not hasattr(command, "list_commands"):
            yield prefix + name
        elif not command.hidden:
            yield from commands_of(command, f"{prefix}{name} ")


def test_every_command_is_timed():
    names = set(commands_of(typer.main.get_command(app)))
    timed = {name for name in names if any(f"{line} ".startswith(f"{name} ") for line in COMMANDS)}
    assert names - timed == {"lsp", "mcp", "serve", "worker"} <= NOT_LISTED


def test_every_tool_is_timed(repo):
    tools = LocalAccess(open_workspace(), may_edit=True).gate(None).tools()
    assert {tool.name for tool in tools} - NOT_LISTED == TOOLS.keys()


def test_every_rest_route_is_timed(tmp_path):
    with TeamServer(tmp_path, arguments=()) as team:
        paths = create_app(team.services).openapi()["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert routes == {route for route in ROUTES if " /api/" in route}
