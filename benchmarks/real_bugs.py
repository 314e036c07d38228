"""How many real bugs the checks find, with no model.

    python -m benchmarks.real_bugs TABLE CLONES [--only ID...] [--rows]

Each row of TABLE names a fix and the faulty lines in its parent. CLONES holds a clone of each repository,
under its name without the owner. The faulty file is scanned whole at the parent, with the rest of the
repository in place, so the fix's diff cannot give the fault away. A hit is a warning or worse within a line
of the fault that is gone after the fix.

The two tables in benchmarks/data are model-labelled. Rules were written with studied-bugs.tsv in view.
Whoever writes rules leaves held-out-bugs.tsv unread, and scores it without --rows or --only: a rule written
for a known row says nothing about other code.
"""

import argparse
import csv
import json
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.running import git, redline

SCAN_SECONDS = 900
COLUMNS = ("bugs", "hits", "findings", "unreviewed")
Finding = dict[str, Any]


@dataclass(frozen=True)
class Bug:
    id: str
    repository: str
    fix: str
    path: str
    start: int
    end: int
    language: str
    what: str

    def is_near(self, finding: Finding) -> bool:
        return bool(finding["line"] <= self.end + 1 and finding["end_line"] >= self.start - 1)


@dataclass(frozen=True)
class Scan:
    findings: list[Finding]
    """The file's warnings and critical findings."""
    reviewed: bool


def read_table(table: Path) -> list[Bug]:
    with table.open(encoding="utf-8-sig", newline="") as lines:
        return [
            Bug(
                id=row["id"],
                repository=row["repo"].rpartition("/")[2],
                fix=row["fix_commit"],
                path=row["file"],
                start=int(row["start_line"]),
                end=int(row["end_line"]),
                language=row["language"],
                what=row["what"],
            )
            for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        ]


class Checkout:
    """One repository's scratch work tree and cache, shared by its rows."""

    def __init__(self, clone: Path, scratch: Path) -> None:
        self.tree = scratch / "tree"
        self.home = scratch / "home"
        git(scratch, "clone", "--shared", "--no-checkout", clone.resolve(), self.tree)
        (scratch / "empty").touch()
        self.empty_blob = git(self.tree, "hash-object", "-w", scratch / "empty").strip()

    def switch(self, revision: str) -> None:
        """Files that the clone lacks, such as large binaries, are checked out empty."""
        for line in git(self.tree, "rev-list", "--objects", "--no-walk", "--missing=print", revision).split(
            "\n"
        ):
            if line.startswith("?"):
                git(self.tree, "update-ref", f"refs/replace/{line[1:]}", self.empty_blob)
        git(self.tree, "checkout", "--force", "--detach", revision)

    def scan(self, revision: str, path: str) -> Scan:
        self.switch(revision)
        cost = redline(self.tree, self.home, "scan", path, "--no-model", limit=SCAN_SECONDS)
        if cost.failure:
            return Scan([], reviewed=False)
        report = json.loads(cost.output)
        return Scan(
            [found for found in report["findings"] if found["path"] == path and found["severity"] != "info"],
            any(entry["path"] == path and entry["status"] == "reviewed" for entry in report["coverage"]),
        )


def is_gone(finding: Finding, before: Scan, after: Scan) -> bool:
    """An id changes when its line is edited, so the rule must also report less than it did."""

    def fewer(*keys: str) -> bool:
        old, new = (
            sum(all(other[key] == finding[key] for key in keys) for other in scan.findings)
            for scan in (before, after)
        )
        return new < old

    return after.reviewed and fewer("rule") and fewer("rule", "code")


def score(bug: Bug, checkout: Checkout) -> tuple[Scan, list[Finding]]:
    """The scan at the fix's parent, and its findings that are hits."""
    before = checkout.scan(f"{bug.fix}^", bug.path)
    near = [finding for finding in before.findings if bug.is_near(finding)]
    if not near:
        return before, []
    after = checkout.scan(bug.fix, bug.path)
    return before, [finding for finding in near if is_gone(finding, before, after)]


def print_totals(totals: dict[str, Counter[str]]) -> None:
    print(f"{'':12}" + "".join(f"{column:>12}" for column in COLUMNS))
    for language, counts in [*sorted(totals.items()), ("all", sum(totals.values(), Counter[str]()))]:
        print(f"{language:12}" + "".join(f"{counts[column]:>12}" for column in COLUMNS))
    print("Findings are warnings or worse in the faulty files. An unreviewed file failed or was skipped.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--only", nargs="+", default=[], metavar="ID", help="score these rows alone")
    parser.add_argument("--rows", action="store_true", help="print each row and its result")
    arguments = parser.parse_args()
    bugs = [bug for bug in read_table(arguments.table) if not arguments.only or bug.id in arguments.only]
    if unknown := set(arguments.only) - {bug.id for bug in bugs}:
        parser.error(f"the table has no row {', '.join(sorted(unknown))}")
    repositories = sorted({bug.repository for bug in bugs})
    if absent := [name for name in repositories if not (arguments.clones / name).is_dir()]:
        parser.error(f"{arguments.clones} has no clone of {', '.join(absent)}")

    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for repository in repositories:
        with tempfile.TemporaryDirectory() as scratch:
            checkout = Checkout(arguments.clones / repository, Path(scratch))
            for bug in (bug for bug in bugs if bug.repository == repository):
                scan, hits = score(bug, checkout)
                totals[bug.language].update(
                    bugs=1,
                    hits=int(bool(hits)),
                    findings=len(scan.findings),
                    unreviewed=int(not scan.reviewed),
                )
                if arguments.rows:
                    rules = ", ".join(sorted({hit["rule"] for hit in hits}))
                    result = f"hit by {rules}" if hits else "missed" if scan.reviewed else "unreviewed"
                    print(f"{bug.id} {result}: {bug.path}:{bug.start}: {bug.what}", flush=True)
    print_totals(totals)


if __name__ == "__main__":
    main()
