"""Reviews a repository's last commits one by one, and checks that each report lists every changed file.

python benchmarks/history.py CHECKOUT [--commits 200]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path


def git(checkout: Path, *arguments: str) -> str:
    return subprocess.run(
        ["git", "-C", checkout, *arguments], capture_output=True, check=True
    ).stdout.decode()


def changed_paths(checkout: Path, commit: str) -> set[str]:
    """The changed files as git sees them, without the old names of renamed ones."""
    options = ("--format=", "--name-only", "-z", "--find-renames", "--diff-merges=first-parent")
    return set(git(checkout, "show", *options, commit).split("\0")) - {""}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--commits", type=int, default=200)
    arguments = parser.parse_args()
    totals: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as home:
        for commit in git(arguments.checkout, "rev-list", f"-{arguments.commits}", "HEAD").split():
            result = subprocess.run(
                [
                    sys.executable,
                    "-m",
                    "redline",
                    "review",
                    "--no-model",
                    "--format=json",
                    "--commit",
                    commit,
                ],
                cwd=arguments.checkout,
                env={**os.environ, "REDLINE_HOME": home, "REDLINE_DEBUG": "1"},
                capture_output=True,
                text=True,
            )
            totals["commits"] += 1
            if not result.stdout or "Traceback" in result.stderr:
                totals["crashes"] += 1
                print(commit[:10], "crashed:", result.stderr.strip()[-600:])
                continue
            report = json.loads(result.stdout)
            missing = changed_paths(arguments.checkout, commit) - {
                entry["path"] for entry in report["coverage"]
            }
            totals.update(entry["status"] for entry in report["coverage"])
            totals.update(findings=len(report["findings"]), missing=len(missing))
            for entry in report["coverage"]:
                if entry["status"] == "failed":
                    print(commit[:10], "failed:", entry["path"], entry["reason"])
            for finding in report["findings"]:
                print(
                    commit[:10], finding["severity"], finding["rule"], f"{finding['path']}:{finding['line']}"
                )
            for path in sorted(missing):
                print(commit[:10], "missing:", path)
    names = ("commits", "crashes", "missing", "reviewed", "skipped", "failed", "findings")
    print(", ".join(f"{name} {totals[name]}" for name in names))
    return 1 if totals["crashes"] or totals["missing"] else 0


if __name__ == "__main__":
    sys.exit(main())
