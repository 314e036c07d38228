"""Measures Redline's time and memory, and prints the ratios that it is held to.

    python -m benchmarks.speed CHECKOUTS [--only PART...] [--semgrep PROGRAM] [--pr-agent PROGRAM]

CHECKOUTS is a directory of clones, named as on GitHub. Nothing in it is changed. Each part needs mall, and:

    unit      nothing else
    history   the repositories of --repositories; it also counts the commits that a review blocks
    parse     the same
    slow      gemini-cli, ragflow, ff4j
    edit      nothing else
    editor    ruoyi-vue-pro
    scaling   nothing else
    small     Semgrep, opengrep-rules, ruoyi-vue-pro
    scan      Semgrep, opengrep-rules, BenchmarkJava
    large     PR-Agent, ruoyi-vue-pro, full-stack-fastapi-template
"""

import argparse
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import tiktoken

from benchmarks import real_work
from benchmarks.bench import Bench, edit_one_function, five_file_change, warm_review
from benchmarks.editor import edits_in_an_editor
from benchmarks.peers import NOTHING_FOUND, PrAgent, Semgrep
from benchmarks.running import git, redline, scratch_clone, show, typical
from benchmarks.scaling import compare_sizes
from tests.support.model_server import ModelServer

WINDOW = 8192
RUNS = 3
LARGE_CHANGES = {
    "mall": "87053201",
    "ruoyi-vue-pro": "30bfe293f6",
    "full-stack-fastapi-template": "8c2532a5",
}


def small_changes(bench: Bench) -> None:
    assert bench.semgrep
    mall, mall_paths = five_file_change(bench, "mall")
    large, large_paths = five_file_change(bench, "ruoyi-vue-pro")
    home = bench.directory()
    cold = redline(large, home, "review", "--no-model")
    redline(mall, home, "review", "--no-model")
    # In turns, because a shared machine's speed drifts.
    peer_runs, mall_runs, large_runs = [], [], []
    for _ in range(RUNS):
        peer_runs.append(bench.semgrep.scan(mall, *mall_paths))
        for _ in range(RUNS):
            mall_runs.append(warm_review(mall, mall_paths, home))
            large_runs.append(warm_review(large, large_paths, home))
    peer, on_mall, warm = map(typical, (peer_runs, mall_runs, large_runs))
    print(f"Five files of mall\n  Semgrep: {peer}\n  Redline, warm: {on_mall}")
    show("warm, of Semgrep's wall time", on_mall.wall / peer.wall, 1 / 35)
    print(f"Five files of ruoyi-vue-pro\n  Redline, cold: {cold}\n  Redline, warm: {warm}")
    show("warm, of the wall time on mall", warm.wall / on_mall.wall, 2)
    show("cold, of Semgrep's wall time on five files", cold.wall / peer.wall, 1)
    show("memory", max(cold.megabytes, warm.megabytes), 1000, " MB")


def scans(bench: Bench) -> None:
    assert bench.semgrep
    for repository, path in (("mall", "."), ("BenchmarkJava", "src")):
        checkout = bench.checkouts / repository
        before = [redline(checkout, None, "scan", path) for _ in range(2)]
        peer = bench.semgrep.scan(checkout, path)
        ours = typical([*before, *(redline(checkout, None, "scan", path) for _ in range(2))])
        print(f"A cold scan of {repository}\n  Semgrep: {peer}\n  Redline: {ours}")
        show("of Semgrep's CPU time", ours.cpu / peer.cpu, 1 / 25)


def without_skipped_files(bench: Bench, repository: str, commit: str) -> tuple[Path, list[str]]:
    """A branch with the commit's change to the files that Redline reviews, so both tools get the same."""
    clone = scratch_clone(bench.checkouts / repository, bench.scratch, f"{commit}^")
    report = json.loads(redline(clone, None, "review", "--no-model", "--commit", commit).output)
    skipped = [entry["path"] for entry in report["coverage"] if entry["status"] == "skipped"]
    if skipped:
        git(clone, "restore", "--source", commit, "--staged", "--worktree", "--", *skipped)
        git(clone, "commit", "--message", "Skipped files")
    git(clone, "checkout", "-b", "change")
    git(clone, "read-tree", "--reset", "-u", commit)
    git(clone, "commit", "--message", "The change")
    return clone, [entry["path"] for entry in report["coverage"] if entry["status"] == "reviewed"]


def prompt_tokens(server: ModelServer) -> int:
    encoding = tiktoken.get_encoding("o200k_base")
    return sum(len(encoding.encode_ordinary(request.prompt)) for request in server.requests)


def large_changes(bench: Bench) -> None:
    assert bench.pr_agent
    os.environ["TIKTOKEN_CACHE_DIR"] = str(bench.pr_agent.encodings)
    for repository, commit in LARGE_CHANGES.items():
        clone, paths = without_skipped_files(bench, repository, commit)
        print(f"{len(paths)} files of {repository} {commit}, with an instant model")
        with ModelServer(lambda _: NOTHING_FOUND) as peers_server, ModelServer() as server:
            settings = server.environment() | {"REDLINE_CONTEXT_WINDOW": str(WINDOW)}
            peer_runs, our_runs = [], []
            for _ in range(RUNS):
                peer_runs.append(bench.pr_agent.review(clone, peers_server, WINDOW))
                home = bench.directory()
                server.requests.clear()
                our_runs.append(redline(clone, home, "review", "--base", "base", settings=settings))
            peer, peer_tokens = typical(peer_runs), prompt_tokens(peers_server)
            ours, tokens = typical(our_runs), prompt_tokens(server)
            print(f"  PR-Agent: {peer}, {len(peers_server.requests)} calls, {peer_tokens:,} tokens")
            print(f"  Redline, cold: {ours}, {len(server.requests)} calls, {tokens:,} tokens")
            show("of PR-Agent's CPU time", ours.cpu / peer.cpu, 1 / 2)
            show("of PR-Agent's tokens", tokens / peer_tokens, 1)

            sources = [clone / path for path in paths if path.endswith((".java", ".tsx"))]
            assert any(file.exists() and edit_one_function(file) for file in sources)
            git(clone, "commit", "--all", "--message", "One function")
            server.requests.clear()
            redline(clone, home, "review", "--base", "base", settings=settings)
            show("new questions after a one-function edit", len(server.requests), 2, "")


PARTS: dict[str, Callable[[Bench], object]] = {
    "unit": Bench.unit,
    "history": real_work.last_commits,
    "parse": real_work.scans_against_parsing,
    "slow": real_work.hard_cases,
    "edit": real_work.every_function_edited,
    "editor": edits_in_an_editor,
    "small": small_changes,
    "scan": scans,
    "large": large_changes,
    "scaling": lambda bench: compare_sizes(bench.checkouts / "mall", bench.scratch),
}
PEERS = {"small": "semgrep", "scan": "semgrep", "large": "pr_agent"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--repositories", nargs="+", default=real_work.REPOSITORIES, metavar="NAME")
    parser.add_argument("--commits", type=int, default=100, help="of each repository")
    parser.add_argument("--first-parent", action="store_true", help="history as it was merged")
    parser.add_argument("--limit", type=float, default=300, help="wall seconds for one review or scan")
    parser.add_argument("--semgrep", type=Path)
    parser.add_argument("--pr-agent", type=Path)
    arguments = parser.parse_args()
    for part in arguments.only:
        if part in PEERS and not getattr(arguments, PEERS[part]):
            parser.error(f"the part `{part}` needs --{PEERS[part].replace('_', '-')}")
    checkouts = arguments.checkouts.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            checkouts,
            Path(scratch),
            arguments.repositories,
            arguments.commits,
            arguments.limit,
            arguments.semgrep and Semgrep(arguments.semgrep.absolute(), checkouts / "opengrep-rules"),
            arguments.pr_agent and PrAgent(arguments.pr_agent.absolute()),
            arguments.first_parent,
        )
        for part in arguments.only:
            PARTS[part](bench)


if __name__ == "__main__":
    main()
