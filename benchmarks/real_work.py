"""The parts of `benchmarks.speed` that need no other tool: real commits, whole scans and hard cases."""

import json
import math
import time
from collections import Counter
from pathlib import Path
from statistics import median

from msgspec.json import decode
from tree_sitter import Parser

from benchmarks.bench import Bench
from benchmarks.running import Cost, git, redline, scratch_clone, show
from benchmarks.scaling import commit_base
from redline.findings import Report
from redline.program.reading import LANGUAGES
from redline.syntax.languages import language_of
from redline.syntax.parsing import grammar
from redline.syntax.vue import split_vue

REPOSITORIES = ["dolphinscheduler", "ruoyi-vue-pro", "yudao-ui-admin-vue3", "cline", "browser-use", "gofr"]
SLOW_COMMITS = (
    *(("gemini-cli", "571851b107"), ("gemini-cli", "2ad220a820")),
    *(("ragflow", "cf96d6430d"), ("ragflow", "591ea7a969")),
)
FF4J_COMMIT = "7c34409d32"
FF4J_PARSERS = ("XmlParser", "YamlParser", "PropertiesParser")
_SLOWEST_SHOWN = 3
_MOST_BLOCKED = 3
_METHOD = """    public int step{number}(int value) {{
        int result = value + {addend};
        if (result > {number}) {{
            result -= 1;
        }}
        for (int round = 0; round < value; round++) {{
            result += round;
        }}
        return result;
    }}
"""


def last_commits(bench: Bench) -> None:
    """Oldest first, so the cache knows only what came before."""
    history = "--first-parent" if bench.is_first_parent else "--no-merges"
    blocked = reviewed = 0
    for repository in bench.repositories:
        checkout, home, unit = bench.checkouts / repository, bench.directory(), bench.unit()
        commits = git(checkout, "rev-list", history, "--reverse", f"-{bench.commits}", "HEAD").split()
        print(f"The last {len(commits)} commits of {repository}", flush=True)
        costs = {commit[:10]: _review(bench, checkout, home, commit) for commit in commits}
        incomplete = [commit for commit, cost in costs.items() if _show_gaps(commit, cost)]
        for commit in sorted(costs, key=lambda commit: -costs[commit].cpu)[:_SLOWEST_SHOWN]:
            print(f"  {commit}: {costs[commit]}")
        units = sorted(cost.cpu / unit for cost in costs.values())
        has_failed = any(cost.failure for cost in costs.values())
        show("median", median(units), 2, " units")
        show("95th percentile", units[math.ceil(0.95 * len(units)) - 1], 8, " units")
        show("worst", units[-1], 20, " units", has_failed)
        show("memory", max(cost.megabytes for cost in costs.values()), 500, " MB", has_failed)
        show("incomplete", len(incomplete), 0, "")
        stopped = [commit for commit, cost in costs.items() if _show_blocking(commit, cost)]
        show("blocked", 100 * len(stopped) / len(commits), _MOST_BLOCKED, " in 100", has_failed)
        blocked, reviewed = blocked + len(stopped), reviewed + len(commits)
    print(f"All repositories: {blocked} of {reviewed} commits are blocked")


def scans_against_parsing(bench: Bench) -> None:
    for repository in bench.repositories:
        checkout = bench.checkouts / repository
        files, parsing = _parse_time(checkout)
        cost = redline(checkout, None, "scan", limit=bench.limit)
        print(f"A cold scan of {repository}\n  tree-sitter: {parsing:.2f} s CPU for {files} files")
        print(f"  Redline: {cost}, {cost.cpu / cost.wall:.1f} cores busy")
        _show_gaps("the scan", cost)
        show("CPU time, of the parse's", cost.cpu / parsing, 10, is_void=bool(cost.failure))
        show("wall time, of the parse's on one core", cost.wall / parsing, 10, is_void=bool(cost.failure))
        show("memory", cost.megabytes, 1000, " MB", bool(cost.failure))


def hard_cases(bench: Bench) -> None:
    """Small pieces of work with long chains of callers, or with large and tangled functions."""
    unit = bench.unit()
    for repository, commit in SLOW_COMMITS:
        _show_cold(f"{repository} {commit}", _review(bench, bench.checkouts / repository, None, commit), unit)
    clone = scratch_clone(bench.checkouts / "ff4j", bench.scratch, FF4J_COMMIT)
    paths = git(clone, "ls-files", *(f"*/{name}.java" for name in FF4J_PARSERS)).split()
    assert len(paths) == len(FF4J_PARSERS)
    _show_cold("Three parsers of ff4j", redline(clone, None, "scan", *paths, limit=bench.limit), unit)


def every_function_edited(bench: Bench) -> None:
    unit, costs = bench.unit(), []
    for lines in (12_500, 50_000):
        root = bench.directory()
        commit_base(root, _long_class(lines, 1), _long_class(lines, 2))
        costs.append(redline(root, None, "review", "--no-model", limit=bench.limit))
        _show_cold(f"Every function of {lines:,} lines of Java edited", costs[-1], unit)
    short, long = costs
    show("CPU time for four times the lines", long.cpu / short.cpu, 4, is_void=bool(long.failure))


def _review(bench: Bench, checkout: Path, home: Path | None, commit: str) -> Cost:
    return redline(checkout, home, "review", "--no-model", "--commit", commit, limit=bench.limit)


def _show_cold(label: str, cost: Cost, unit: float) -> None:
    print(f"{label}, cold: {cost}")
    show("CPU time", cost.cpu / unit, 30, " units", _show_gaps("the run", cost))


def _show_blocking(commit: str, cost: Cost) -> bool:
    """Prints the findings that stop a commit by default, and says whether there are any."""
    blocking = [] if cost.failure else decode(cost.output, type=Report).blocking("critical")
    for rule, count in Counter(each.rule for each in blocking).items():
        first = next(each for each in blocking if each.rule == rule)
        print(f"  {commit} is blocked by {count} of {rule}: {first.path}:{first.line}", flush=True)
    return bool(blocking)


def _show_gaps(label: str, cost: Cost) -> bool:
    """Prints why a run was incomplete, and says whether it was."""
    if cost.failure:
        gaps = [cost.failure]
    else:
        failed = [entry for entry in json.loads(cost.output)["coverage"] if entry["status"] == "failed"]
        gaps = [f"{entry['path']}: {entry['reason']}" for entry in failed]
    for gap in gaps:
        print(f"  {label} is incomplete: {gap}", flush=True)
    return bool(gaps)


def _long_class(lines: int, addend: int) -> dict[str, str]:
    methods = (_METHOD.format(number=number, addend=addend) for number in range(lines // _METHOD.count("\n")))
    return {
        "src/main/java/shop/Steps.java": f"package shop;\n\npublic class Steps {{\n{''.join(methods)}}}\n"
    }


def _parse_time(checkout: Path) -> tuple[int, float]:
    """The source files, and the bare parser's CPU seconds for them. Of a Vue file, script and template."""
    files, seconds = 0, 0.0
    for path in git(checkout, "ls-files", "-z").split("\0"):
        language, file = language_of(path) or "", checkout / path
        if language not in LANGUAGES or language == "xml" or file.is_symlink() or not file.is_file():
            continue
        files += 1
        sources = {language: file.read_bytes()}
        if language == "vue":
            parts = split_vue(sources[language].decode(errors="replace"))
            sources = {parts.script_language: parts.script.encode(), "html": parts.template.encode()}
        for name, source in sources.items():
            parser, code = Parser(grammar(name)), source.strip()
            started = time.process_time()
            parser.parse(code)
            seconds += time.process_time() - started
    return files, seconds
