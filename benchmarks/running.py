"""Running a program in a scratch checkout, and measuring it."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

REDLINE = Path(sys.executable).with_name("redline")
_INCOMPLETE = 3


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    """User and system seconds, child processes included."""
    megabytes: float
    """The peak of the largest process."""
    output: str = ""
    failure: str = ""
    """Why there is no output. Only a run with a time limit may fail."""

    def __str__(self) -> str:
        return f"{self.wall:.2f} s wall, {self.cpu:.2f} s CPU, {self.megabytes:.0f} MB"


def measure(
    command: list[str | Path],
    directory: Path,
    settings: dict[str, str],
    limit: float | None = None,
    accepted: tuple[int, ...] = (0,),
) -> Cost:
    """Without a `limit` in wall seconds, a failure stops the benchmark, since a failure is quick."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("REDLINE_")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=directory, env=environment | settings, stdout=output, stderr=errors, process_group=0
        )
        timer = threading.Timer(limit or threading.TIMEOUT_MAX, os.killpg, (process.pid, signal.SIGKILL))
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        finally:
            timer.cancel()
        wall = time.perf_counter() - started
        process.returncode = code = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        printed, failure = output.read(), ""
        if limit and wall >= limit:
            failure = f"stopped after {limit:g} s"
        elif code not in accepted and not (limit and code == _INCOMPLETE and printed):
            failure = f"ended with {code}: {errors.read()[-2000:].strip()}"
        if failure and not limit:
            sys.exit(f"{' '.join(map(str, command[:3]))} {failure}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, printed, failure)


def redline(
    directory: Path,
    home: Path | None,
    *arguments: str,
    limit: float | None = None,
    settings: dict[str, str] | None = None,
) -> Cost:
    """Without a `home`, nothing is cached."""
    with tempfile.TemporaryDirectory() as empty:
        command = [REDLINE, *arguments, "--format", "json", "--fail-on", "never"]
        return measure(command, directory, {"REDLINE_HOME": str(home or empty), **(settings or {})}, limit)


def typical(costs: list[Cost]) -> Cost:
    return Cost(
        median(cost.wall for cost in costs),
        median(cost.cpu for cost in costs),
        max(cost.megabytes for cost in costs),
        costs[-1].output,
    )


def git(checkout: Path, *arguments: str | Path) -> str:
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    command = ["git", "-C", checkout, *identity, "-c", "core.quotePath=false", *arguments]
    return subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="replace")


def scratch_clone(checkout: Path, parent: Path, revision: str = "HEAD") -> Path:
    clone = Path(tempfile.mkdtemp(dir=parent))
    commit = git(checkout, "rev-parse", revision).strip()
    git(parent, "clone", "--shared", "--no-checkout", checkout.resolve(), clone)
    git(clone, "checkout", "-B", "base", commit)
    return clone


def show(label: str, value: float, limit: float, unit: str = "x", is_void: bool = False) -> None:
    """`is_void` says that a run behind the value did not do all of its work."""
    verdict = "met" if value <= limit and not is_void else "MISSED"
    print(f"  {label}: {value:.4g}{unit}, at most {limit:.4g}{unit}: {verdict}", flush=True)
