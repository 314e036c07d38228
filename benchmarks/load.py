"""How fast one `redline serve` answers while 50 callers have it review a real repository.

python -m benchmarks.load REPOSITORY [--seconds 60] [--callers 50] [--postgres]

The server has its default settings and no model. All callers start at once. Each asks for the review of
another of the latest commits, follows its job once a second, reads the report and asks for the next. Every
other caller instead holds its request open with `?wait`, which is not timed. Meanwhile `/healthz` is asked
five times a second, and the list of reviews once. Memory is the proportional set size, on Linux.
"""

import argparse
import io
import os
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, redirect_stdout, suppress
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import psutil

from redline.server.mirrors import default_branch_of
from redline.server.repositories import RegisteredRepository
from tests.support.postgres import new_database, running_postgres
from tests.support.server import TeamServer

_NAME = "measured"


class Load:
    def __init__(self, team: TeamServer, commits: Iterator[str], seconds: float) -> None:
        self.latencies: dict[str, list[float]] = defaultdict(list)
        self.endings: list[str] = []
        self.server_megabytes = self.total_megabytes = self.server_seconds = 0.0
        self._team = team
        self._commits = commits
        self._deadline = time.monotonic() + seconds

    def call(self, client: Any, holds_open: bool) -> None:
        while self._is_running():
            wanted = {"repository": _NAME, "commit": next(self._commits)}
            job = self._timed("Start a review", client, "POST", "/api/reviews", json=wanted).json()
            while not job["finished"] and self._is_running():
                time.sleep(1)
                if holds_open:
                    job = client.get(f"/api/jobs/{job['id']}?wait=10").raise_for_status().json()
                else:
                    job = self._timed("Follow a job", client, "GET", f"/api/jobs/{job['id']}").json()
            if job["finished"] and self._is_running():
                self.endings.append(job["status"])
            if job["status"] == "succeeded":
                self._timed("Read a report", client, "GET", f"/api/reviews/{job['id']}/report")

    def probe(self, client: Any, path: str, pause: float) -> None:
        while self._is_running():
            self._timed(f"`{path}`", client, "GET", path)
            time.sleep(pause)

    def watch_server(self) -> None:
        server = psutil.Process(self._team.processes[0].process.pid)
        spent = sum(server.cpu_times()[:2])
        while self._is_running():
            sizes = []
            for process in (server, *server.children(recursive=True)):
                with suppress(psutil.Error):
                    sizes.append(process.memory_full_info().pss / 2**20)
            self.server_megabytes = max(self.server_megabytes, sizes[0])
            self.total_megabytes = max(self.total_megabytes, sum(sizes))
            time.sleep(0.5)
        self.server_seconds = sum(server.cpu_times()[:2]) - spent

    def _is_running(self) -> bool:
        return time.monotonic() < self._deadline

    def _timed(self, kind: str, client: Any, method: str, path: str, **request: Any) -> Any:
        began = time.perf_counter()
        response = client.request(method, path, **request).raise_for_status()
        self.latencies[kind].append(time.perf_counter() - began)
        return response


def measure(team: TeamServer, source: Path, callers: int, seconds: float) -> Load:
    unnamed = RegisteredRepository(tenant="shop", name=_NAME, source=str(source), default_branch="")
    branch = default_branch_of(unnamed, 60)
    team.services.repositories.save(
        RegisteredRepository(tenant="shop", name=_NAME, source=str(source), default_branch=branch)
    )
    listing = ["git", "-C", str(source), "rev-list", "--min-parents=1", "--no-merges", "-1000", branch]
    commits = cycle(subprocess.run(listing, capture_output=True, text=True, check=True).stdout.split())
    for number in range(callers):
        team.add_user(f"caller{number}", "developer")
    clients = [team.client(f"caller{number}") for number in range(callers)]
    # The first review makes the mirror.
    team.review("ann", repository=_NAME, commit=next(commits))
    load = Load(team, commits, seconds)
    with ThreadPoolExecutor(callers + 3) as threads:
        work = [
            threads.submit(load.watch_server),
            threads.submit(load.probe, team.client(None), "/healthz", 0.2),
            threads.submit(load.probe, team.client("admin"), "/ui/reviews", 1),
            *(threads.submit(load.call, client, number % 2 == 1) for number, client in enumerate(clients)),
        ]
    for each in work:
        each.result()
    return load


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repository", type=Path, help="a clone with its whole history")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--callers", type=int, default=50)
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} before the run\n", flush=True)
    with ExitStack() as stack:
        # The server's log is printed as it stops.
        stack.enter_context(redirect_stdout(io.StringIO()))
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        environment = {}
        if options.postgres:
            environment["REDLINE_DATABASE_URL"] = new_database(stack.enter_context(running_postgres()))
        team = stack.enter_context(TeamServer(directory, "requests_per_second = 2\n", environment))
        load = measure(team, options.repository.resolve(), options.callers, options.seconds)
    print("| Request | Count | Median s | 95th percentile s | Slowest s |\n|---|---|---|---|---|")
    everything = [each for latencies in load.latencies.values() for each in latencies]
    for kind, latencies in [*sorted(load.latencies.items()), ("All", everything)]:
        slow = quantiles(latencies, n=20, method="inclusive")[-1] if len(latencies) > 1 else latencies[0]
        print(f"| {kind} | {len(latencies)} | {median(latencies):.3f} | {slow:.3f} | {max(latencies):.3f} |")
    print(f"\nReviews that ended in {options.seconds:g} s: {dict(Counter(load.endings))}")
    print(f"Peak MB: {load.server_megabytes:.0f} the server, {load.total_megabytes:.0f} with its children")
    print(f"CPU seconds of the server itself: {load.server_seconds:.1f}")


if __name__ == "__main__":
    main()
