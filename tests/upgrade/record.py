"""Makes the files in `0.1.0/`. Run it from the root of this checkout, with the Python of Redline 0.1.0:

    OLD/.venv/bin/python -m tests.upgrade.record

Everything is written by that release's own commands and server. The code under review is its rules' examples.
"""

import gzip
import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import chdir, closing, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import httpx2

import redline
from redline.cli.app import run
from redline.review.examples import _placed
from redline.rules.builtin import builtin_packs
from redline.rules.reading import examples_in
from tests.support.model_server import ModelServer
from tests.support.postgres import new_database, running_postgres
from tests.support.repository import Repo
from tests.support.services import free_port

DIRECTORY = Path(__file__).absolute().with_name("0.1.0")
HOUSE_RULE = "---\ndescription: No print\nglobs: '*.py'\nmatch: print($$$)\n---\nUse the log.\n"
TRUSTED = {
    ".mcp.json": '{"mcpServers": {"docs": {"command": "node", "args": ["tools/文档.js"],'
    ' "env": {"A": "1"}}}}',
    "tools/文档.js": "serve()\n",
    ".cursor/mcp.json": '{"mcpServers": {"wiki": {"url": "https://wiki.example.com/mcp"}}}',
    ".redline/config.toml": 'links = ["../pack"]\n',
    ".redline/workflows/notes.yaml": "name: notes\ntools:\n  tracker: {command: tracker}\n"
    "agents:\n  - {name: writer, instruction: Write notes.}\nrun: [writer]\n",
}
FAULTY = 'def add(item, items=[]):\n    """添加"""\n    items.append(item)\n    assert (item, "empty")\n'


def command(*arguments):
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()) as errors:
        status = run([str(each) for each in arguments])
    assert status in (0, 1, 3), errors.getvalue()
    return output.getvalue().strip()


def save(name, value):
    text = json.dumps(value, ensure_ascii=False, indent=1)
    (DIRECTORY / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def bad_examples():
    for pack in builtin_packs():
        for rule in pack.rules:
            text = (Path(redline.__file__).parent / rule.path).read_text()
            for number, example in enumerate(examples_in(text, rule.path)):
                if example.verdict == "bad" and not rule.needs_model:
                    placed = example if example.files[0].path else _placed(rule, example)[1]
                    yield f"{rule.id}-{number}", pack, placed.files


def record_findings(scratch):
    cases = {}
    for name, pack, files in bad_examples():
        repo = Repo(scratch / name)
        settings = {".redline/config.toml": f'packs = ["{pack.name}"]\n'} if pack.opt_in else {}
        head = settings | {file.path: file.text for file in files if not file.is_before}
        before = {file.path: file.text for file in files if file.is_before}
        base = head | before if before else settings
        repo.commit(base)
        repo.write(head)
        with chdir(repo.root):
            found = json.loads(command("review", "--format", "json"))["findings"]
            scanned = json.loads(command("scan", "--format", "json"))["findings"]
            command("baseline")
            baseline = Path(".redline/baseline.json")
            accepted = baseline.read_text() if baseline.exists() else "[]"
            baseline.unlink(missing_ok=True)
            for finding in found:
                command("review")
                command("dismiss", finding["id"], "--why", "这是有意的")
            if found:
                cases[name] = {
                    "base": base,
                    "head": head,
                    "review": {each["id"]: each["rule"] for each in found},
                    "dismissals": Path(".redline/dismissals.json").read_text(),
                    "scan": {each["id"]: each["rule"] for each in scanned},
                    "baseline": accepted,
                }
    save("findings", cases)


def record_project(scratch):
    pack, repo = Repo(scratch / "pack"), Repo(scratch / "project")
    commit = pack.commit({"rules/no-print.md": HOUSE_RULE})
    pack.git("bundle", "create", str(DIRECTORY / "pack.bundle"), "HEAD", "main")
    repo.commit(TRUSTED)
    with chdir(repo.root):
        command("rules", "add", "https://git.example.com/team/house-rules.git@main")
        assert "Allowed 4 items" in (answer := command("trust", "--yes")), answer
    repo.commit()
    files = {path: (repo.root / path).read_text() for path in repo.git("ls-files", "-z").split("\0") if path}
    [place] = Path(os.environ["REDLINE_HOME"], "trust").iterdir()
    trust = {"root": str(repo.root), "directory": place.name, "records": sorted(os.listdir(place))}
    save("project", {"files": files, "commit": commit, "trust": trust})


@contextmanager
def serving(key, *options):
    url = f"http://127.0.0.1:{(port := free_port())}"
    server = subprocess.Popen([sys.executable, "-m", "redline", "serve", "--port", str(port), *options])
    try:
        transport = httpx2.HTTPTransport(retries=9)
        headers = {"Authorization": f"Bearer {key}"}
        with httpx2.Client(base_url=url, headers=headers, timeout=120, transport=transport) as client:
            yield client
    finally:
        server.terminate()
        server.wait()


def record_server(scratch, name, url):
    os.environ["REDLINE_DATABASE_URL"] = url
    source = Repo(scratch / f"source-{name}")
    source.commit({"README.md": "Shop\n"})
    source.commit({"订单/cart.py": FAULTY}, "添加购物车")
    command("admin", "tenant", "add", "shop", "--daily-tokens", "500000")
    command("admin", "role", "add", "reader", "--tools", "search", "--repositories", "st*")
    command("admin", "repository", "add", "store", source.root, "--new-webhook-secret")
    keys = {}
    for user, role in {"ann": "admin", "bob": "developer", "ci": "reader", "left": "developer"}.items():
        command("admin", "user", "add", user, "--role", role)
        keys[user] = command("admin", "key", "add", user)
    command("admin", "key", "revoke", keys["left"])

    with serving(keys["ann"]) as client:
        for number, wanted in enumerate(({}, {"commit": "HEAD"}, {"head": "nowhere"})):
            job = client.post("/api/reviews", json=wanted | {"use_model": False}).json()
            job = client.get(f"/api/jobs/{job['id']}?wait=60").json()
            if job["status"] == "succeeded":
                finding = client.get("/api/findings", params={"review": job["id"]}).json()[0]["finding"]
                path = f"/api/reviews/{job['id']}/findings/{finding['id']}/feedback"
                opinion = {"verdict": ("useful", "dismissed")[number], "reason": "已确认"}
                client.post(path, json=opinion).raise_for_status()
        client.post("/api/agent/run", json={"sessionId": "订单", "userMessage": "Hello"}).raise_for_status()
    with serving(keys["ann"], "--no-worker") as client:
        patch = "--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+def f(a=[]): a.append(1)\n"
        queued = client.post("/api/reviews", json={"patch": patch, "use_model": False}).json()["id"]
        paths = ["me", "repositories", "reviews", "findings", "jobs", "audit", "agent/sessions"]
        paths += [
            "agent/sessions/订单",
            *(f"reviews/{each['id']}" for each in client.get("/api/reviews").json()),
        ]
        answers = {path: client.get(f"/api/{path}").raise_for_status().json() for path in paths}
        answers["usage?by=tool"] = {"totals": client.get("/api/usage?by=tool").json()["totals"]}
    listings = {
        kind: json.loads(command("admin", kind, "list", "--format", "json"))
        for kind in ("tenant", "user", "role", "key", "repository")
    }
    save(name, {"sql": dump(url), "keys": keys, "queued": queued, "answers": answers, "listings": listings})


def dump(url):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            return "\n".join(connection.iterdump())
    text = subprocess.run(["pg_dump", "--inserts", "--no-owner", url], capture_output=True, check=True).stdout
    # These are commands for psql, and no SQL.
    return "\n".join(line for line in text.decode().split("\n") if not line.startswith("\\"))


def main():
    scratch = Path(tempfile.gettempdir(), "redline-0.1.0")
    scratch.mkdir()
    try:
        os.environ["REDLINE_HOME"] = str(scratch / "home")
        (scratch / "home").mkdir()
        (scratch / "home/config.toml").write_text("[server]\nrequests_per_second = 100\n")
        os.environ["GIT_CONFIG_GLOBAL"] = str(scratch / "gitconfig")
        (scratch / "gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.com\n"
            f'[url "{scratch}/pack"]\ninsteadOf = https://git.example.com/team/house-rules.git\n'
        )
        record_project(scratch)
        with ModelServer(lambda request: "你好") as model, running_postgres() as postgres:
            os.environ.update(model.environment())
            record_server(scratch, "sqlite", f"sqlite:///{scratch}/records.sqlite")
            record_server(scratch, "postgresql", new_database(postgres))
            for name in (*model.environment(), "REDLINE_DATABASE_URL"):
                del os.environ[name]
        record_findings(scratch)
    finally:
        shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
