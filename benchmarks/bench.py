"""What the parts of `benchmarks.speed` share: their settings, and the unit of CPU time."""

import re
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.peers import PrAgent, Semgrep
from benchmarks.running import Cost, git, redline, scratch_clone, typical

FIVE_FILES = {
    "mall": (
        *("OmsOrderController", "UmsAdminController"),
        *("OmsOrderServiceImpl", "PmsProductServiceImpl", "UmsAdminServiceImpl"),
    ),
    "ruoyi-vue-pro": (
        *("TradeOrderController", "UserController"),
        *("TradeOrderQueryServiceImpl", "ProductSpuServiceImpl", "AdminUserServiceImpl"),
    ),
}
_UNIT_RUNS = 7
_FUNCTION_START = re.compile(rb"(?m)^ *(?:public [^\n;=]*\)[^\n;]*\{|function \w+\(.*\) \{)(\r?\n)( +)")


@dataclass(frozen=True)
class Bench:
    checkouts: Path
    scratch: Path
    repositories: list[str]
    commits: int
    limit: float
    """Wall seconds for one review or scan."""
    semgrep: Semgrep | None
    pr_agent: PrAgent | None
    is_first_parent: bool = False
    """Whether history is the main line, with each merge as one change, or all commits but merges."""

    def directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def unit(self) -> float:
        """The CPU seconds of a warm review of five files of mall, now: a shared machine's speed drifts."""
        cost = typical([warm_review(*self._warm_mall) for _ in range(_UNIT_RUNS)])
        print(f"The unit: {cost}", flush=True)
        return cost.cpu

    @cached_property
    def _warm_mall(self) -> tuple[Path, list[str], Path]:
        (clone, paths), home = five_file_change(self, "mall"), self.directory()
        warm_review(clone, paths, home)
        return clone, paths, home


def edit_one_function(file: Path) -> bool:
    """Puts a statement at the start of the file's middle method."""
    source = file.read_bytes()
    starts = list(_FUNCTION_START.finditer(source))
    if starts:
        start = starts[len(starts) // 2]
        statement = b"long startedAt = System.nanoTime();" if file.suffix == ".java" else b"const started = 1"
        file.write_bytes(source[: start.end()] + statement + start[1] + start[2] + source[start.end() :])
    return bool(starts)


def five_file_change(bench: Bench, repository: str) -> tuple[Path, list[str]]:
    clone = scratch_clone(bench.checkouts / repository, bench.scratch)
    paths = [git(clone, "ls-files", f"*/{name}.java").split("\n")[0] for name in FIVE_FILES[repository]]
    assert all(edit_one_function(clone / path) for path in paths)
    return clone, paths


def warm_review(clone: Path, paths: list[str], home: Path) -> Cost:
    """The cache knows the repository, but not the change: each run has the five files edited anew."""
    for path in paths:
        source = (clone / path).read_bytes()
        (clone / path).write_bytes(source.replace(b"long startedAt", b"long startedAt0"))
    return redline(clone, home, "review", "--no-model")
