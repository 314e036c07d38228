"""`redline worker`"""

from typing import Annotated

import typer

from redline.cli.server_setup import open_services

app = typer.Typer(add_completion=False)


@app.command()
def worker(job_process: Annotated[bool, typer.Option("--job-process", hidden=True)] = False) -> None:
    """Run the team server's reviews, tests and workflows."""
    if job_process:
        from redline.server.jobs.child import run_assignments

        run_assignments()
        return
    services = open_services("worker")

    from redline.server import running

    running.work(services)
