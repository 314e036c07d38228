"""A real team server, and the webhooks of the stand-ins."""

import base64
import hashlib
import hmac
import json
import time
from urllib.parse import quote, urlencode

import pytest

from redline.server.repositories import RegisteredRepository
from tests.forges.project import Project, code
from tests.forges.stand_ins import Gitee, GitHub, GitLab
from tests.support.model_server import ModelServer
from tests.support.repository import Repo
from tests.support.server import TeamServer, wait_for

SECRET = "-".join(["hook", "secret"])


def register(server, host, name):
    source = f"{host.root}/{host.project}.git"
    server.services.repositories.save(
        RegisteredRepository(
            tenant="shop", name=name, source=source, default_branch="main", webhook_secret=SECRET
        )
    )


def settle(server):
    admin = server.principal("admin")
    wait_for(lambda: all(job.is_finished for job in server.services.jobs.find(admin, limit=500)))
    return server.services.jobs.find(admin, limit=500)


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    directory = tmp_path_factory.mktemp("team")
    hosts = [kind(directory / kind.kind) for kind in (GitHub, GitLab, Gitee)]
    tables = "".join(
        f'[forges.{h.kind}]\nkind = "{h.kind}"\nurl = "{h.root}"\ntoken_env = "TOKEN"\n' for h in hosts
    )
    with ModelServer() as model, hosts[0], hosts[1], hosts[2]:
        environment = {"TOKEN": hosts[0].token} | model.environment()
        with TeamServer(directory / "server", tables, environment) as server:
            server.model, server.hosts = model, {host.kind: host for host in hosts}
            for host in hosts:
                register(server, host, host.kind)
            yield server


@pytest.fixture
def hooked(request, team, home, tmp_path):
    host = team.hosts[getattr(request, "param", "github")]
    for kept in (host.notes, host.statuses, host.faults):
        kept.clear()
    project = Project(Repo(tmp_path / "work"), host, None)
    project.start({"name.txt": request.node.name})
    project.push({"pay.py": code("print('a')")})
    return project


def delivery(host, writer=None, text="", secret=SECRET, project=None, note=None):
    """The body and headers of a push, or of `writer`'s comment."""
    name = project or host.project
    if host.kind == "gitlab":
        details = {"note": text} if writer else {"action": "open", "iid": 7, "last_commit": {"id": host.head}}
        details |= {"id": note.id, "type": "DiffNote" if note.parent else None} if note else {}
        payload = {"object_kind": "note" if writer else "merge_request", "object_attributes": details}
        user = {"username": writer, "id": 1 if writer == "maintainer" else 2}
        payload |= {"project": {"path_with_namespace": name}, "merge_request": {"iid": 7}, "user": user}
        return json.dumps(payload).encode(), {"X-Gitlab-Token": secret}
    payload = {"repository": {"full_name": name}, "pull_request": {"number": 7, "head": {"sha": host.head}}}
    payload |= {"comment": {"body": text, "user": {"login": writer}}} if writer else {}
    if note:
        payload["comment"] |= {"id": note.id, "in_reply_to_id": note.parent}
    if host.kind == "github":
        body = urlencode(
            {"payload": json.dumps(payload | {"action": "created" if writer else "opened"})}
        ).encode()
        signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        event = "pull_request_review_comment" if writer else "pull_request"
        return body, {"X-GitHub-Event": event, "X-Hub-Signature-256": f"sha256={signature}"}
    payload |= {"action": "comment" if writer else "open", "noteable_type": "PullRequest"}
    event = "Note Hook" if writer else "Merge Request Hook"
    return json.dumps(payload).encode(), {"X-Gitee-Event": event} | gitee_signature(secret, time.time())


def gitee_signature(secret, seconds):
    stamp = str(int(seconds * 1000))
    signature = hmac.new(secret.encode(), f"{stamp}\n{secret}".encode(), hashlib.sha256).digest()
    return {"X-Gitee-Timestamp": stamp, "X-Gitee-Token": quote(base64.b64encode(signature), safe="")}


def deliver(team, host, body, headers, path=None):
    return team.client(None).post(path or f"/webhooks/shop/{host.kind}", content=body, headers=headers)


def outcome(team, response):
    assert response.status_code == 202, response.text
    job = team.services.jobs.wait(team.principal("admin"), response.json()["job"], 120)
    return job.result["outcome"] if job.status == "succeeded" else job.error
