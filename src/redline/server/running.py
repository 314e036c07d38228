"""Starting and stopping the `serve` and `worker` processes."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from redline import __version__
from redline.config.server import LOOPBACK_HOSTS
from redline.errors import RedlineError
from redline.llm.choice import choose_models
from redline.server.accounts import Accounts
from redline.server.errors import ConflictError
from redline.server.jobs.processes import STOP_SIGNALS
from redline.server.logs import start_logging
from redline.server.services import Services
from redline.server.tenants import Tenants

_SECONDS_FOR_OPEN_REQUESTS = 5

_log = logging.getLogger(__name__)


def serve(services: Services, has_worker: bool, shows_first_key: bool) -> None:
    import uvicorn

    from redline.server.app import create_app

    settings = services.settings.server
    _start(services)
    listener = _listen(settings.host, settings.port)
    config = uvicorn.Config(
        create_app(services),
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_FOR_OPEN_REQUESTS,
    )
    server = uvicorn.Server(config)
    # Uvicorn raises the signal again once it has stopped, which would end the process before its worker.
    for number in STOP_SIGNALS:
        signal.signal(number, server.handle_exit)
    with _working(services) if has_worker else nullcontext():
        accounts = add_first_admin(services)
        if accounts and shows_first_key:
            key = accounts.add_key("admin", label="the first key")
            print(f"The first admin key, which is shown only this once:\n{key}", flush=True)
        elif accounts:
            _log.info("The user `admin` has no key yet; `redline admin key add admin` makes one")
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        _log.info("Redline %s is listening on http://%s:%d", __version__, host, listener.getsockname()[1])
        if settings.host not in LOOPBACK_HOSTS and not (settings.public_url or settings.allowed_hosts):
            _log.warning("requests to any other host name are refused until --public-url gives it")
        server.run([listener])


def work(services: Services) -> None:
    _start(services)
    stopping = threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stopping.set())
    with _working(services):
        # On Windows no signal interrupts a wait.
        while not stopping.wait(1):
            pass


def add_first_admin(services: Services) -> Accounts | None:
    """The accounts that now have `admin`, for the one process that finds the database without any user."""
    tenants = Tenants(services.store).at_least_one()
    everyone = [Accounts(services.store.tenant(tenant.name)) for tenant in tenants]
    if any(accounts.users() for accounts in everyone):
        return None
    accounts = everyone[0]
    try:
        accounts.add_user("admin", "admin")
    except ConflictError:
        return None
    return accounts


def _start(services: Services) -> None:
    start_logging()
    # Bad model settings should stop the start, and not fail every job.
    choose_models(services.settings)
    services.jobs.connect()


@contextmanager
def _working(services: Services) -> Iterator[None]:
    from redline.server.jobs.worker import Worker

    worker = Worker(services)
    with worker.working():
        _log.info("Worker %s is ready for jobs", worker.id)
        yield
    # Python would wait for the threads of unfinished jobs, which other workers are now taking over.
    sys.stdout.flush()
    os._exit(0)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        reason = str(error.strerror).partition(" (while attempting")[0]
        raise RedlineError(
            f"cannot listen on {host}, port {port}: {reason}. See --host and --port."
        ) from error
    # Connections inherit this. Without it, each response waits for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
