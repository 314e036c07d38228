"""The overview's share of a warm review's CPU time, on the last commits of a checkout that touch code.

python -m benchmarks.overview CHECKOUT [--commits 10] [--link OTHER]
"""

import argparse
import json
import os
import subprocess
import sys
import time
from statistics import median
from typing import Any

_CODE = ("*.java", "*.go", "*.ts", "*.vue", "*.py")


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _review_once(arguments: list[str]) -> None:
    """In a process of its own, since start-up is part of a review."""
    from redline.cli.app import run
    from redline.report.overview import overview_lines
    from redline.review import pipeline
    from redline.review.overview import overview_of

    measured: dict[str, Any] = {}

    def timed(*given: Any) -> Any:
        start = _cpu_seconds()
        overview = overview_of(*given)
        measured.update(overview=_cpu_seconds() - start, lines=overview_lines(overview))
        return overview

    vars(pipeline)["overview_of"] = timed
    run(["review", "--no-model", *arguments])
    print(json.dumps(measured | {"review": _cpu_seconds()}))


def main() -> None:
    if sys.argv[1:2] == ["--once"]:
        _review_once(sys.argv[2:])
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout")
    parser.add_argument("--commits", default="10")
    parser.add_argument("--link")
    options = parser.parse_args()
    log = ["git", "log", "--no-merges", "--format=%h", "-n", options.commits, "--", *_CODE]
    shares = []
    for commit in subprocess.check_output(log, cwd=options.checkout, text=True).split():
        command = [sys.executable, "-P", __file__, "--once", "--commit", commit]
        command += ["--link", os.path.abspath(options.link)] if options.link else []
        for _ in ("cold", "warm"):
            output = subprocess.check_output(command, cwd=options.checkout, text=True)
        measured = json.loads(output.splitlines()[-1])
        shares.append(measured["overview"] / measured["review"])
        print(
            f"{commit}: {shares[-1]:.0%} of {measured['review']:.2f} s",
            *measured["lines"],
            sep="\n  ",
            flush=True,
        )
    print(f"{len(shares)} commits: median {median(shares):.0%}, most {max(shares):.0%}")


if __name__ == "__main__":
    main()
