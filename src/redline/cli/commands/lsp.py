"""`redline lsp`"""

import os
import sys
from typing import Annotated

import typer

from redline.config.home import find_home

app = typer.Typer(add_completion=False)


@app.command()
def lsp(
    stdio: Annotated[bool, typer.Option("--stdio", help="Changes nothing; some editors pass it.")] = False,
) -> None:
    """Show findings in an editor as you type: a language server over standard input and output."""
    from redline.lsp.server import Server

    # Whatever else this process or a child prints would break the protocol, so it goes to standard error.
    protocol = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    raise typer.Exit(0 if Server(find_home()).serve(sys.stdin.buffer, protocol) else 1)
