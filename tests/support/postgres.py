"""A real PostgreSQL on loopback. Import both fixtures; `postgres_url` is a new, empty database."""

import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psycopg
import pytest

from tests.support.services import free_port, missing


class Postgres(NamedTuple):
    url: str
    directory: Path
    """It holds `log` and `data`."""
    crash: Callable[[], None]
    """Ends it without a checkpoint, and starts it again."""


@contextmanager
def running_postgres():
    with own_postgres() as server:
        yield server.url


@contextmanager
def own_postgres(settings=""):
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    programs = Path(found or missing("PostgreSQL is not installed")).resolve().parent
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.getuid() == 0 else None
    port = free_port()
    with tempfile.TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{directory}/data", *arguments]
            result = subprocess.run(command, user=user, cwd=directory, capture_output=True, text=True)
            assert result.returncode == 0, result.stdout + result.stderr

        run("initdb", "--username=redline", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        start = (
            "--wait",
            "--log",
            f"{directory}/log",
            "-o",
            f"-h 127.0.0.1 -p {port} -k {directory} -F {settings}",
        )
        run("pg_ctl", "start", *start)
        try:
            crash = partial(run, "pg_ctl", "restart", "--mode=immediate", *start)
            yield Postgres(f"postgresql://redline@127.0.0.1:{port}", Path(directory), crash)
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")


def new_database(server_url):
    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(f"{server_url}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server_url}/{name}"


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres() as url:
        yield url


@pytest.fixture
def postgres_url(postgres_server):
    return new_database(postgres_server)
