"""The CPU time of every command, MCP tool and REST route, on a small and on a large repository.

    python -m benchmarks.interfaces CHECKOUTS [--repositories NAME...] [--only PART...]

CHECKOUTS has clones of mall, for the unit, and of the Java repositories. Tests need bubblewrap. The model is
scripted, and its time is not counted. Each part starts with empty caches and goes through its list twice, so
a first run pays for what no earlier entry has read. Child processes count, at a resolution of 10 ms.
"""

import argparse
import io
import json
import os
import shlex
import tempfile
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout, suppress
from pathlib import Path
from string import Template
from typing import Any
from unittest.mock import patch

import psutil

from benchmarks.bench import Bench
from benchmarks.running import REDLINE, git, measure, scratch_clone
from redline.server.repositories import RegisteredRepository
from tests.mcp_server.clients import SKILL, over_http, over_stdio
from tests.support.model_server import ModelServer, Reply, reviewer
from tests.support.repository import Repo
from tests.support.server import INJECTABLE_ORDERS, TeamServer

# In this order. `$name` is a value of `prepare`, or one that an earlier entry has returned.
COMMANDS = [
    "review --no-model --fail-on never --format json",
    "review --no-model --fail-on never --format html",
    "review --no-model --fail-on never --test unit",
    "review --plan",
    "review --fail-on never",
    "scan $directory --fail-on never",
    "ask 'Who uses $name?'",
    "code 'Add a note'",
    "fix $finding --checks-only",
    *("run --list", "run full-review", "eval --no-model --limit 10", "doctor", "trust", "audit", "usage"),
    *("skills list", "skills show release", "rules list", "rules show quiet", "rules test --no-model"),
    *("rules draft quiet --yes", "rules new fresh", "rules add $pack --name extra", "rules update"),
    *("rules remove extra", "dismiss $finding --why test", "baseline $directory", "init"),
    *("admin tenant add t", "admin tenant set t --daily-tokens 9", "admin tenant list"),
    *("admin role add r --tools search", "admin role set r --tools outline", "admin role list"),
    *("admin role remove r", "admin user add u", "admin user set u --role viewer", "admin user list"),
    *("admin key add u", "admin key list", "admin key revoke $key", "admin user disable u"),
    *("admin user enable u", "admin repository add r .", "admin repository set r --token-env T"),
    *("admin repository list", "admin repository remove r", "admin tenant remove t --yes"),
]
_SNIPPET = {"code": INJECTABLE_ORDERS, "language": "python"}
TOOLS: dict[str, dict[str, Any]] = {
    "list_files": {},
    "read_file": {"path": "$file"},
    "search": {"pattern": r"class \w+Controller"},
    "outline": {"path": "$file"},
    "find_definition": {"name": "$name"},
    "find_references": {"name": "$name"},
    **{name: {} for name in ("list_endpoints", "get_changed_files", "get_diff")},
    "get_rules": {"path": "$directory"},
    **dict.fromkeys(("code_review", "security_scan", "performance_hint"), _SNIPPET),
    "generate_review": {"no_model": True},
    "get_report": {"report_id": "$report_id"},
    "prepare_review": {},
    "submit_review": {"review_id": "$review_id"},
    "run_tests": {},
    "write_file": {"path": "note.txt", "content": "one"},
    "edit_file": {"path": "note.txt", "old_text": "one", "new_text": "two"},
}
_FEEDBACK = "/api/reviews/{review_id}/findings/{finding_id}/feedback"
ROUTES: dict[str, dict[str, Any] | None] = {
    "POST /api/reviews": {"repository": "measured"},
    "POST /api/tests": {"repository": "measured"},
    "POST /api/workflows/run": {"repository": "measured", "name": "full-review"},
    "POST /api/agent/run": {"repository": "measured", "sessionId": "s", "userMessage": "Who uses $name?"},
    f"POST {_FEEDBACK}": {"verdict": "useful"},
    **dict.fromkeys(f"GET /api/{each}" for each in ("reviews", "findings", "rules", "workflows", "jobs")),
    **dict.fromkeys(f"GET /api/{each}" for each in ("me", "repositories", "usage", "audit")),
    **dict.fromkeys(("GET /api/reviews/{review_id}", "GET /api/reviews/{review_id}/report")),
    **dict.fromkeys(("GET /api/jobs/{job_id}", "POST /api/jobs/{job_id}/cancel", f"DELETE {_FEEDBACK}")),
    **dict.fromkeys(("GET /api/agent/sessions", "GET /api/agent/sessions/{session_id}")),
    **dict.fromkeys(("DELETE /api/agent/sessions/{session_id}", "GET /metrics")),
    **dict.fromkeys(f"GET /ui/{each}" for each in ("reviews", "reviews/{review_id}", "rules", "usage")),
}
NOT_LISTED = {
    *("mcp", "serve", "worker"),  # Their start is the first row of their part.
    "lsp",  # `benchmarks.speed --only editor` times it.
    *("get_job", "cancel_job", "read_result"),  # They hand over what another call has made.
}

_ORDERS = "app/orders.py"
_PROJECT_FILES = {
    ".redline/config.toml": "[tests]\nunit = \"echo 'Ran 1 test in 0.0s'\"\n",
    ".redline/skills/release/SKILL.md": SKILL,
    ".redline/rules/quiet.md": "---\nlanguage: java\n---\nNever call `shout`.\n\n"
    "## Bad\n\n```java\nshout(x);\n```\n\n## Good\n\n```java\nlog(x);\n```\n",
}
Timings = Iterator[tuple[str, float]]
Values = dict[str, str]


def prepare(bench: Bench, repository: str) -> tuple[Path, Values]:
    """A clone whose last commit, and whose working tree, each edit a controller and add an injection."""
    clone = scratch_clone(bench.checkouts / repository, bench.scratch)
    paths = git(clone, "ls-files", "*/main/*Controller.java").split()
    file = sorted(paths, key=lambda path: (clone / path).stat().st_size)[-1]
    for name, text in {**_PROJECT_FILES, "app/sales.py": INJECTABLE_ORDERS.format(name="sold")}.items():
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        (clone / name).write_text(text)
    git(clone, "add", ".redline")
    # Without history, since the server cannot fetch from a partial clone.
    first = git(clone, "commit-tree", git(clone, "write-tree").strip(), "-m", "Add rules").strip()
    for reference in git(clone, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/tags").split():
        git(clone, "update-ref", "-d", reference)
    git(clone, "update-ref", "refs/heads/base", first)
    before, last, after = (clone / file).read_bytes().rpartition(b"return ")
    (clone / file).write_bytes(before + b"long startedAt = System.nanoTime(); " + last + after)
    git(clone, "add", ".")
    git(clone, "commit", "-m", "Add sales")
    pack = Repo(bench.directory() / "pack")
    pack.commit({"rules/extra.md": "Amounts of money are never floats.\n"})
    values = {"file": file, "directory": os.path.dirname(file), "name": Path(file).stem, "pack": pack.root}
    return clone, {name: str(value) for name, value in values.items()}


def rounds(clone: Path, values: Values) -> Iterator[None]:
    for _ in range(2):
        git(clone, "reset", "--hard")
        git(clone, "clean", "-fd")
        file = clone / values["file"]
        file.write_bytes(file.read_bytes().replace(b"long startedAt", b"long begunAt"))
        (clone / _ORDERS).write_text(INJECTABLE_ORDERS.format(name="open"))
        yield


def scripted(request: Any) -> Any:
    """Finds nothing as a reviewer. As an agent it makes one call, and is then done."""
    if request.schema:
        return {"match": "shout($X)"} if "match" in request.schema["properties"] else reviewer()(request)
    if request.tool_results or "search" not in request.tools:
        return "Done."
    if "edit_file" not in request.tools:
        return Reply(tool_calls=[("search", {"pattern": "Controller"})])
    if _ORDERS not in request.prompt:
        return Reply(tool_calls=[("write_file", {"path": "note.txt", "content": "A note.\n"})])
    edit = {"path": _ORDERS, "old_text": '" + customer', "new_text": '?", (customer,)'}
    return Reply(tool_calls=[("edit_file", edit)])


def commands(clone: Path, values: Values, scratch: Path, model: Values) -> Timings:
    settings = {"REDLINE_HOME": str(scratch), **model}
    for _ in rounds(clone, values):
        for line in COMMANDS:
            words = [_filled(word, values) for word in shlex.split(line)]
            cost = measure([REDLINE, *words], clone, settings, accepted=(0, 1) if "run" in words else (0,))
            if "json" in words:
                findings = json.loads(cost.output)["findings"]
                values["finding"] = next(each["id"] for each in findings if each["path"] == _ORDERS)
            elif line.startswith("admin key add"):
                values["key"] = cost.output.strip()
            yield f"redline {line}", cost.cpu


def local_tools(clone: Path, values: Values, scratch: Path, model: Values) -> Timings:
    with (
        patch.dict(os.environ, REDLINE_HOME=str(scratch), **model),
        over_stdio("--repo", clone, "--allow-edits", log=None) as assistant,
    ):
        [server] = (each for each in psutil.Process().children() if "mcp" in each.cmdline())
        yield "redline mcp", _spent(server)
        for _ in rounds(clone, values):
            yield from _calls("stdio", assistant, server, values, {})


def team_server(clone: Path, values: Values, scratch: Path, model: Values) -> Timings:
    with TeamServer(scratch, environment=model) as team:
        server, client = psutil.Process(team.processes[0].process.pid), team.client("admin")
        yield "redline serve", _spent(server)
        team.services.repositories.save(
            RegisteredRepository(tenant="shop", name="measured", source=str(clone), default_branch="base")
        )
        values["session_id"] = "s"
        for _ in range(2):
            for route, body in ROUTES.items():
                method, path = route.format(**values).split()
                before = _spent(server)
                answer = client.request(method, f"{path}?repository=measured", json=_filled(body, values))
                if answer.raise_for_status().status_code == 202:
                    job = team.ended(client, answer.json()["id"])
                    assert job["status"] == "succeeded", job
                yield route, _spent(server) - before
                if route == "POST /api/reviews":
                    [found, *_] = client.get(f"/api/findings?review={job['id']}").json()
                    values |= {
                        "job_id": job["id"],
                        "review_id": job["id"],
                        "finding_id": found["finding"]["id"],
                    }
            with over_http(team.url, team.keys["admin"]) as assistant:
                yield from _calls("/mcp", assistant, server, dict(values), {"repository": "measured"})


def _calls(where: str, assistant: Any, server: psutil.Process, values: Values, more: Values) -> Timings:
    offered = assistant.tools()
    for name in filter(offered.__contains__, TOOLS):
        before = _spent(server)
        result = assistant.finished(name, **_filled(TOOLS[name], values), **more)
        values |= {key: result[key] for key in ("report_id", "review_id") if key in result}
        yield f"{where} {name}", _spent(server) - before
    for kind in ("resources", "prompts"):
        before = _spent(server)
        assistant.listed(kind)
        yield f"{where} {kind}/list", _spent(server) - before


def _spent(server: psutil.Process) -> float:
    seconds = 0.0
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def _filled(value: Any, values: Values) -> Any:
    if isinstance(value, dict):
        return {key: _filled(part, values) for key, part in value.items()}
    return Template(value).safe_substitute(values) if isinstance(value, str) else value


PARTS: dict[str, Callable[[Path, Values, Path, Values], Timings]] = {
    "commands": commands,
    "mcp": local_tools,
    "server": team_server,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--repositories", nargs="+", default=["spring-petclinic", "ruoyi-vue-pro"])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ModelServer(scripted) as model:
        bench = Bench(options.checkouts.resolve(), Path(scratch), options.repositories, 0, 0, None, None)
        unit = bench.unit()
        for repository in options.repositories:
            clone, values = prepare(bench, repository)
            for part in options.only:
                seconds: dict[str, list[float]] = {}
                # The server's log is printed as it stops.
                with redirect_stdout(io.StringIO()):
                    for name, cpu in PARTS[part](
                        clone, values, bench.directory(), model.environment("ollama")
                    ):
                        seconds.setdefault(name, []).append(cpu)
                print(f"\n| {repository} | First s | Again s | Again, units |\n|---|---|---|---|")
                for name, runs in sorted(seconds.items(), key=lambda item: -item[1][-1]):
                    print(
                        f"| `{name}` | {runs[0]:.2f} | {runs[-1]:.2f} | {runs[-1] / unit:.1f} |", flush=True
                    )


if __name__ == "__main__":
    main()
