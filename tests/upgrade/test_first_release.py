"""What users stored with Redline 0.1.0 is all there. `record.py` had that release write these files."""

import gzip
import io
import json
import sqlite3
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import httpx2
import psycopg
import pytest

from redline.git.snapshot import Snapshot
from redline.git.sources import compare, whole_files
from redline.review.request import ISOLATED, ReviewRequest
from redline.review.session import review
from tests.support.postgres import postgres_server, postgres_url  # noqa: F401
from tests.support.repository import Repo
from tests.support.server import NO_RATE_LIMIT, Process, isolated_environment

DIRECTORY = Path(__file__).with_name("0.1.0")


def recorded(name):
    return json.loads(gzip.decompress((DIRECTORY / f"{name}.json.gz").read_bytes()))


CASES = recorded("findings")


def lost(earlier, now, place=""):
    """The places where `now` lacks or has changed something. It may have new fields."""
    if isinstance(earlier, dict) and isinstance(now, dict):
        parts = [(name, value, now.get(name, ...)) for name, value in earlier.items()]
    elif isinstance(earlier, list) and isinstance(now, list) and len(earlier) == len(now):
        parts = list(zip(range(len(now)), earlier, now, strict=True))
    else:
        return [] if earlier == now else [(place, earlier, now)]
    return [each for name, old, new in parts for each in lost(old, new, f"{place}/{name}")]


def reported(case, kind, records):
    base, head = (Snapshot.of(case[side] | records) for side in ("base", "head"))
    change = whole_files(head, title=kind) if kind == "scan" else compare(base, head, title=kind)
    return review(ReviewRequest(change=change, no_model=True), ISOLATED)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_the_baseline_and_the_dismissals_still_hold_their_findings(name):
    case = CASES[name]
    for kind, file in (("review", "dismissals"), ("scan", "baseline")):
        found = {each.id: each.rule for each in reported(case, kind, {}).findings}
        assert case[kind].items() <= found.items(), kind
        report = reported(case, kind, {f".redline/{file}.json": case[file]})
        assert {each.id for each in report.findings} == found.keys() - case[kind].keys(), kind


def test_the_pack_lock_and_the_trust_records_hold(redline, repo, home, tmp_path, monkeypatch):
    project = recorded("project")
    monkeypatch.setattr("sys.stdin", io.StringIO())
    repo.commit(project["files"])
    repo.git("clone", "--branch=main", str(DIRECTORY / "pack.bundle"), str(tmp_path / "pack"))
    assert redline("trust").stdout.count("(waiting)") == 4
    # The records lie in a directory that is named for the repository's path, which is another one here.
    trust = project["trust"]
    assert trust["directory"] == sha256(trust["root"].encode()).hexdigest()
    directory = home / "trust" / sha256(bytes(repo.root.resolve())).hexdigest()
    directory.mkdir(parents=True)
    for record in trust["records"]:
        (directory / record).touch()
    assert redline("trust").stdout.count("(allowed)") == 4

    repo.write({"a.py": "print(1)\n"})
    assert redline("review", "--format", "json").found == [("no-print", "a.py", 1)]
    settings = tmp_path / "gitconfig"
    settings.write_text(
        f'[url "{tmp_path}/pack"]\ninsteadOf = https://git.example.com/team/house-rules.git\n'
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    newer = Repo(tmp_path / "pack").commit({"rules/more.md": "Keep it short.\n"})
    # Without --force, so the lock's record of the installed files must have been understood.
    assert redline("rules", "update").status == 0
    lock = (repo.root / ".redline/packs.lock").read_text()
    assert project["commit"] in project["files"][".redline/packs.lock"] and newer in lock


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgresql", marks=pytest.mark.service)])
def test_the_database_opens_whole_and_its_queued_job_runs(kind, request, redline, repo, home, monkeypatch):
    old = recorded(kind)
    assert "'0002'" in old["sql"]
    if kind == "sqlite":
        url = f"sqlite:///{home}/old.sqlite"
        with closing(sqlite3.connect(home / "old.sqlite")) as connection:
            connection.executescript(old["sql"])
    else:
        url = request.getfixturevalue("postgres_url")
        with psycopg.connect(url) as connection:
            connection.execute(old["sql"])
    monkeypatch.setenv("REDLINE_DATABASE_URL", url)
    listings = {name: redline("admin", name, "list", "--format", "json").json for name in old["listings"]}
    assert lost(old["listings"], listings) == []

    (home / "config.toml").write_text(f"[server]\n{NO_RATE_LIMIT}")
    environment = isolated_environment(home) | {"REDLINE_DATABASE_URL": url}
    processes = [Process(("serve", "--port", "0", "--no-worker"), environment, home / "server.log")]

    def get(path, who="ann"):
        headers = {"Authorization": f"Bearer {old['keys'][who]}"}
        return httpx2.get(f"{processes[0].url}/{path}", headers=headers, timeout=120)

    try:
        assert lost(old["answers"], {path: get(f"api/{path}").json() for path in old["answers"]}) == []
        assert [get("api/me", who).status_code for who in ("bob", "ci", "left")] == [200, 200, 401]
        for path in ("jobs", "reviews", *(f"reviews/{each['id']}" for each in old["answers"]["reviews"])):
            assert ("nowhere" if path == "jobs" else "添加购物车") in get(f"ui/{path}").text
        [rate, *_] = get("api/rules").json()
        assert (rate["hit_rate"], rate["findings"]) == (1, 1)

        repo.commit({"README.md": "Shop\n"})
        assert redline("admin", "repository", "set", "store", "--source", str(repo.root)).status == 0
        processes.append(Process(("worker",), environment, home / "worker.log"))
        assert get(f"api/jobs/{old['queued']}?wait=60").json()["status"] == "succeeded"
        assert get(f"api/reviews/{old['queued']}").json()["report"]["findings"][0]["path"] == "new.py"
    finally:
        for process in processes:
            process.stop()
