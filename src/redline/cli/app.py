"""The entry point. It imports only the command that was asked for."""

import errno
import gc
import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from redline import __version__
from redline.crashes import record_crash
from redline.errors import RedlineError, did_you_mean

BAD_USAGE = 2
INCOMPLETE = 3
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS)
# Front ends refuse deep nesting themselves; this leaves room for walking what they accept.
_RECURSION_LIMIT = 10_000
_HUGE_FRAME = 2**18


class _CommandModules(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(file.stem for file in (Path(__file__).parent / "commands").glob("[a-z]*.py"))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        names = self.list_commands(ctx)
        if cmd_name not in names:
            raise RedlineError(f"there is no command `{cmd_name}`.{did_you_mean(cmd_name, names)}")
        command = typer.main.get_command(import_module(f"redline.cli.commands.{cmd_name}").app)
        command.name = cmd_name
        return command


app = typer.Typer(cls=_CommandModules, add_completion=False, no_args_is_help=True)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"redline {__version__}")
        raise typer.Exit


@app.callback()
def redline(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Review code against your team's rules, with a local model or with none."""


def run(arguments: list[str]) -> int:
    """Runs a command line and returns its exit status."""
    from redline.cli.output import say

    sys.setrecursionlimit(_RECURSION_LIMIT)
    try:
        typer.main.get_command(app).main(arguments, prog_name="redline")
    except SystemExit as end:
        return end.code if isinstance(end.code, int) else int(end.code is not None)
    except RedlineError as error:
        say(f"error: {error}")
        return BAD_USAGE
    except Exception as error:
        # Status 1 would read as "findings", and 0 as "clean".
        if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
            say(f"error: {error}")
        else:
            record_crash(error)
            say(f"error: Redline failed unexpectedly ({error!r}). REDLINE_DEBUG=1 shows where.")
        return INCOMPLETE
    return 0


def _import_decoder_alone() -> None:
    """Beautiful Soup decodes text for us. The rest of it would take a sixth of a short review to import."""
    package = find_spec("bs4")
    stand_ins = {"bs4": package and module_from_spec(package), "charset_normalizer": None}
    if stand_ins.keys().isdisjoint(sys.modules):
        sys.modules.update(stand_ins)  # type: ignore[arg-type]
        import_module("bs4.dammit")
        for name in stand_ins:
            del sys.modules[name]


def _run_with_room(arguments: list[str]) -> int:
    """CPython keeps frames in small blocks, and maps and unmaps one at each call across a block's end.

    That can be a third of a deep analysis. A huge frame gets one large block, with room for all above it.
    """

    def call() -> int:
        return run(arguments)

    call.__code__ = call.__code__.replace(co_stacksize=_HUGE_FRAME)
    return call()


def main() -> None:
    # Analyses make millions of objects and few cycles; frequent collection would double their time.
    gc.set_threshold(200_000, 20, 20)
    if sys.argv[1:2] in (["review"], ["scan"]):
        # These keep nearly all that they make until they end, so a collection would free nothing.
        gc.set_threshold(3_000_000)
        # Other commands may load a user's Python tools, which may need all of the library.
        _import_decoder_alone()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    status = _run_with_room(sys.argv[1:])
    # Otherwise Python frees every object of the analysis one by one as it ends.
    gc.freeze()
    sys.exit(status)
