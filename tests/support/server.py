"""A real team server with two tenants. Import the fixture `server`, or set up a `TeamServer`."""

import os
import re
import shutil
import subprocess
import sys
import time
from unittest.mock import patch

import httpx2
import psutil
import pytest

from redline.config.home import Home
from redline.config.operator import load_operator_settings
from redline.server.accounts import Accounts
from redline.server.repositories import RegisteredRepository
from redline.server.services import Services
from redline.server.tenants import Tenants
from tests.support.repository import Repo

PEOPLE = {
    "admin": ("shop", "admin"),
    "ann": ("shop", "developer"),
    "bob": ("shop", "developer"),
    "vera": ("shop", "viewer"),
    "revoked": ("shop", "admin"),
    "eve": ("bank", "admin"),
}
REPOSITORIES = {"store": "shop", "ledger": "shop", "vault": "bank"}
SAFE_ORDERS = """\
import sqlite3

from flask import Flask, request

app = Flask(__name__)
connection = sqlite3.connect("orders.db")


@app.get("/orders")
def find_{name}_orders():
    customer = request.args["customer"]
    return connection.execute("SELECT * FROM orders WHERE customer = ?", (customer,)).fetchall()
"""
INJECTABLE_ORDERS = SAFE_ORDERS.replace('?", (customer,)', '" + customer')
NO_RATE_LIMIT = "requests_per_second = 100000\nburst = 100000\n"


def wait_for(condition, seconds=120):
    """Returns the first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return value


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Process:
    """`redline serve` or `redline worker`, with its output in a file."""

    def __init__(self, arguments, environment, log):
        self._log = log
        with log.open("wb") as output:
            command = [sys.executable, "-m", "redline", *arguments]
            self.process = subprocess.Popen(
                command, env=environment, stdout=output, stderr=output, cwd=log.parent
            )

    @property
    def output(self):
        return self._log.read_text()

    def wait_for(self, pattern):
        def found():
            assert self.process.poll() is None, self.output
            return re.search(pattern, self.output)

        return wait_for(found)

    @property
    def url(self):
        return self.wait_for(r"listening on (\S+)\n")[1]

    @property
    def worker_id(self):
        return self.wait_for(r"Worker (\S+) is ready")[1]

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()


class TeamServer:
    """`settings` continues the `[server]` table. Without `arguments`, no process is started."""

    def __init__(self, directory, settings="", environment=None, arguments=("serve", "--port", "0")):
        self.directory = directory
        self.home = directory / "home"
        self.home.mkdir(parents=True)
        rate = "" if "requests_per_second" in settings else NO_RATE_LIMIT
        (self.home / "config.toml").write_text(f"[server]\n{rate}{settings}")
        self.environment = isolated_environment(self.home) | (environment or {})
        self.processes, self.keys, self.sources, self._clients = [], {}, {}, []
        home = Home(self.home, self.home, self.home / "cache")
        with patch.dict(os.environ, self.environment, clear=True):
            self.services = Services(home, load_operator_settings(home))
            self._populate()
        self._arguments = arguments

    def __enter__(self):
        if self._arguments:
            try:
                self.url = self.start(*self._arguments).url
            except BaseException:
                self.__exit__()
                raise
        return self

    def __exit__(self, *_):
        for client in self._clients:
            client.close()
        for process in self.processes:
            process.process.kill()
            process.process.wait()
            print(process.output)
        self.services.store.close()

    def start(self, *arguments, shares_disk=True, environment=None):
        name = f"process-{len(self.processes)}"
        environment = self.environment | (environment or {})
        if not shares_disk:
            home = self.directory / name
            home.mkdir()
            shutil.copy(self.home / "config.toml", home)
            environment["REDLINE_HOME"] = str(home)
        self.processes.append(Process(arguments, environment, self.directory / f"{name}.log"))
        return self.processes[-1]

    def client(self, who, url=None):
        headers = {"Authorization": f"Bearer {self.keys[who]}"} if who else {}
        # Nothing here speaks TLS, and loading the certificates is most of what a client costs.
        self._clients.append(
            httpx2.Client(base_url=url or self.url, headers=headers, timeout=120, verify=False)
        )
        return self._clients[-1]

    def principal(self, who):
        return self.services.authentication.of_bearer(self.keys[who])

    def accounts(self, tenant="shop"):
        return Accounts(self.services.store.tenant(tenant))

    def add_user(self, name, role, tenant="shop"):
        self.accounts(tenant).add_user(name, role)
        self.keys[name] = self.accounts(tenant).add_key(name)

    def admin(self, *arguments):
        command = [sys.executable, "-m", "redline", "admin", *map(str, arguments)]
        result = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def job(self, who, path, **request):
        """Starts a job, and returns it once it has ended."""
        client = self.client(who)
        started = client.post(path, json=request)
        assert started.status_code == 202, started.text
        return self.ended(client, started.json()["id"])

    def ended(self, client, job_id):
        def look():
            job = client.get(f"/api/jobs/{job_id}", params={"wait": 10}).json()
            return job["finished"] and job

        return wait_for(look, 600)

    def review(self, who, **request):
        default = "vault" if self.principal(who).tenant == "bank" else "store"
        job = self.job(who, "/api/reviews", **{"repository": default} | request)
        assert job["status"] == "succeeded", job
        return self.client(who).get(f"/api/reviews/{job['id']}").json()

    def _populate(self):
        for tenant in ("shop", "bank"):
            Tenants(self.services.store).add(tenant)
        for name, (tenant, role) in PEOPLE.items():
            self.add_user(name, role, tenant)
        self.accounts().revoke_key(self.keys["revoked"])
        for name, tenant in REPOSITORIES.items():
            source = self.sources[name] = Repo(self.directory / name)
            source.commit({"app/orders.py": SAFE_ORDERS.format(name=name)}, "Find orders")
            source.commit({"app/orders.py": INJECTABLE_ORDERS.format(name=name)}, "Simplify the query")
            self.services.repositories.save(
                RegisteredRepository(tenant=tenant, name=name, source=str(source.root), default_branch="main")
            )


def isolated_environment(home):
    """What tests/conftest.py does for one test, for a process that outlives it."""
    own = ("REDLINE_", "OPENAI_", "ANTHROPIC_", "GIT_", "DBOS")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    for role in ("AUTHOR", "COMMITTER"):
        environment |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"}
    return environment | {
        "REDLINE_HOME": str(home),
        "REDLINE_CRASH_LOG": os.environ.get("REDLINE_CRASH_LOG", ""),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
    }


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with TeamServer(tmp_path_factory.mktemp("server")) as running:
        yield running
