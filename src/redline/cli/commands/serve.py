"""`redline serve`"""

from typing import Annotated

import typer

from redline.cli.server_setup import open_services

app = typer.Typer(add_completion=False)


@app.command()
def serve(
    port: Annotated[
        int | None, typer.Option(min=0, max=65_535, help="By default 8080; 0 for any free port.")
    ] = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on; by default 127.0.0.1.")] = None,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where callers on other machines reach the server.")
    ] = None,
    worker: Annotated[bool, typer.Option(help="Run jobs in this process too.")] = True,
    first_key: Annotated[
        bool, typer.Option(help="Print an admin key at the first start. Turn it off where output is logged.")
    ] = True,
) -> None:
    """Run the team server: REST, MCP, pages and webhooks."""
    services = open_services("serve", port=port, host=host, public_url=public_url)

    from redline.server import running

    running.serve(services, worker, first_key)
