"""The first start, and `redline admin`."""

import socket
from datetime import timedelta
from pathlib import Path

import httpx2
import pytest
from ruamel.yaml import YAML

from redline.cli import server_setup
from redline.config.home import find_home
from redline.config.operator import OperatorSettings
from redline.secrets import mask
from redline.server import accounts
from redline.server.errors import UnauthenticatedError
from redline.server.mcp.team import TeamAccess
from redline.server.running import add_first_admin
from redline.server.services import Services
from redline.store.records import CallRecord, now
from tests.support.server import Process, isolated_environment


@pytest.fixture
def services(home):
    return Services(find_home(), OperatorSettings())


@pytest.fixture
def admin(redline):
    def run(*arguments):
        outcome = redline("admin", *arguments)
        assert outcome.status == 0, outcome.stderr
        return outcome

    return run


def test_the_first_start_needs_nothing_and_prints_a_key_once(home, tmp_path, repo, admin, services):
    process = Process(["serve", "--port", "0"], isolated_environment(home), tmp_path / "log")
    try:
        assert process.url.startswith("http://127.0.0.1:")
        key = process.wait_for(r"(?m)^rdl_\w+$")[0]
        client = httpx2.Client(base_url=process.url, headers={"Authorization": f"Bearer {key}"}, timeout=90)
        assert client.get("/api/me").json()["role"] == "admin"
        assert "redline admin repository add" in client.post("/api/reviews", json={}).text
        repo.commit({"a.py": "x = 1\n"})
        admin("repository", "add", "only", ".")
        job = client.post("/api/reviews", json={}).json()
        assert client.get(f"/api/jobs/{job['id']}?wait=60").json()["result"]["status"] == "complete"
        asked = client.post("/api/agent/run", json={"sessionId": "s", "userMessage": "Hello"})
        assert asked.status_code == 409 and "REDLINE_MODEL" in asked.text
    finally:
        assert process.stop() == 0, process.output
    assert add_first_admin(services) is None
    secret = key.rpartition("_")[2].encode()
    assert not [file for file in home.rglob("*") if file.is_file() and secret in file.read_bytes()]
    assert secret.decode() not in mask(f"curl --oauth2-bearer {key}")


def test_a_container_logs_no_key_and_its_admin_can_make_one(home, tmp_path, admin):
    root = Path(__file__).parents[2]
    command = YAML().load(root / "compose.yaml")["services"]["server"]["command"]
    assert "--no-first-key" in (root / "Dockerfile").read_text()
    arguments = [*command, "--host", "127.0.0.1", "--port", "0"]
    process = Process(arguments, isolated_environment(home), tmp_path / "log")
    try:
        url = process.url
        headers = {"Authorization": f"Bearer {admin('key', 'add', 'admin').stdout.strip()}"}
        assert httpx2.get(f"{url}/api/me", headers=headers, timeout=90).json()["role"] == "admin"
    finally:
        process.stop()
    assert "redline admin key add admin" in process.output
    assert "rdl_" not in process.output


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_without_the_extra_it_says_how_to_install_it(redline, monkeypatch, command):
    monkeypatch.setattr(server_setup, "find_spec", lambda name: name != "dbos")
    outcome = redline(command)
    assert outcome.status == 2 and "pip install '.[server]'" in outcome.stderr


def test_a_taken_port_is_explained_before_a_key_is_made(home, tmp_path, services):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        arguments = ["serve", "--port", str(taken.getsockname()[1])]
        process = Process(arguments, isolated_environment(home), tmp_path / "log")
        assert process.process.wait(120) == 2
    assert "Address already in use" in process.output
    assert add_first_admin(services)


def test_a_key_ends_when_it_expires_is_revoked_or_its_user_is_disabled(admin, services, monkeypatch):
    admin("user", "add", "ann")
    brief, revoked, lasting = (
        admin("key", "add", "ann", "--expires", when).stdout.strip() for when in ("1h", "90d", "never")
    )
    authentication = services.authentication
    cookies = {key: authentication.sign_in(f" {key}\n") for key in (brief, revoked, lasting)}
    admin("key", "revoke", revoked)
    monkeypatch.setattr(accounts, "now", lambda: now() + timedelta(hours=2))

    def assert_refused(key, reason):
        with pytest.raises(UnauthenticatedError, match=reason):
            authentication.of_bearer(key)
        with pytest.raises(UnauthenticatedError, match=reason):
            authentication.of_cookie(cookies[key])

    assert_refused(brief, "expired")
    assert_refused(revoked, "revoked")
    assert [key["state"] for key in admin("key", "list", "--format", "json").json] == [
        "expired",
        "revoked",
        "valid",
    ]
    admin("user", "disable", "ann")
    assert_refused(lasting, "disabled")
    admin("user", "enable", "ann")
    assert authentication.of_cookie(cookies[lasting]).user == "ann"
    authentication.sign_out(cookies[lasting])
    with pytest.raises(UnauthenticatedError):
        authentication.of_cookie(cookies[lasting])
    with pytest.raises(UnauthenticatedError, match="not valid"):
        authentication.of_bearer(lasting[:-64] + "0" * 64)


def test_roles_and_repositories(admin, services, repo):
    repo.commit({"a.py": ""})
    repo.git("branch", "stable")
    admin("repository", "add", "web", repo.root)
    arguments = ("--branch", "stable", "--link", "web", "--new-webhook-secret")
    secret = admin("repo", "add", "api", f"file://{repo.root}", *arguments).stdout.strip()
    assert services.repositories.find("default", "api").webhook_secret == secret
    listing = admin("repository", "list").stdout
    assert "stable" in listing and secret not in listing
    admin(
        "role", "add", "reader", "--tools", "read_file, find_*", "--tools", "search", "--repositories", "a*"
    )
    admin("user", "add", "ci", "--role", "reader")
    key = admin("key", "add", "ci").stdout.strip()
    principal = services.authentication.of_bearer(key)
    assert (principal.tools, principal.permissions) == (("read_file", "find_*", "search"), ())
    assert services.repositories.choose(principal, None).name == "api"
    admin("role", "set", "reader", "--tools", "")
    principal = services.authentication.of_bearer(key)
    assert (principal.tools, principal.repositories) == ((), ("a*",))
    admin("repository", "set", "api", "--link", "")
    admin("repository", "remove", "web")
    assert [one["name"] for one in admin("repository", "list", "--format", "json").json] == ["api"]


@pytest.mark.parametrize("lack", ["filter", "object"])
def test_a_clone_that_lacks_objects_is_refused(redline, admin, services, repo, tmp_path, lack):
    repo.commit({"a.py": "first\n"})
    repo.commit({"a.py": "second\n"})
    admin("repository", "add", "whole", repo.root)
    clone = tmp_path / "clone"
    if lack == "filter":
        repo.git("config", "uploadpack.allowFilter", "true")
        repo.git("clone", "--filter=blob:none", "--no-checkout", f"file://{repo.root}", str(clone))
    else:
        repo.git("clone", str(repo.root), str(clone))
        blob = repo.git("rev-parse", "HEAD~1:a.py").strip()
        (clone / ".git/objects" / blob[:2] / blob[2:]).unlink()
    for arguments in (("add", "part", str(clone)), ("set", "whole", "--source", str(clone))):
        outcome = redline("admin", "repository", *arguments)
        assert outcome.status == 2 and "Register a full clone" in outcome.stderr
    assert [one.source for one in services.repositories.of_tenant("default")] == [str(repo.root)]


def test_a_role_takes_every_served_tool_patterns_and_the_tools_of_configured_servers(
    redline, admin, services, home
):
    (home / "config.toml").write_text('[mcp."my.tracker"]\ncommand = "tracker"\n')
    admin("user", "add", "ann")
    ann = services.authentication.of_bearer(admin("key", "add", "ann").stdout.strip())
    served = [tool.name for tool in TeamAccess(services, ann).gate(None).tools()]
    others = ["load_skill", "move_file", "verify_fixes", "future_*", "my_tracker__get_issue"]
    admin("role", "set", "developer", "--tools", ",".join(served + others))
    for slip, meant in {"my_traker__get": "my_tracker__get", "my.tracker": "my_tracker__*"}.items():
        outcome = redline("admin", "role", "set", "developer", "--tools", slip)
        assert outcome.status == 2 and f"Did you mean `{meant}`" in outcome.stderr
    assert services.authentication.renewed(ann).tools == (*served, *others)


@pytest.mark.parametrize("command", ["audit", "usage"])
def test_the_records_of_a_mistyped_tenant_are_not_just_empty(redline, admin, command):
    admin("tenant", "add", "shop")
    assert "warning" not in redline(command, "--tenant", "shop").stderr
    assert "Did you mean `shop`" in redline(command, "--tenant", "shpo").stderr


def test_a_source_with_a_detached_head_gives_its_only_branch_or_a_choice(redline, admin, repo):
    repo.commit()
    repo.git("checkout", "-q", "--detach")
    assert "default branch main" in admin("repository", "add", "a", ".").stderr
    repo.git("branch", "fix/main")
    assert "choose a --branch: fix/main, main" in redline("admin", "repository", "add", "b", ".").stderr


def test_removing_a_tenant_removes_its_rows_and_no_others(admin, services):
    for tenant in ("shop", "bank"):
        admin("tenant", "add", tenant, "--daily-tokens", "7")
        admin("user", "add", "ann", "--tenant", tenant)
        services.store.tenant(tenant).calls.add(CallRecord(user="ann", kind="tool", outcome="ok"))
    admin("tenant", "remove", "shop", "--yes")
    assert admin("tenant", "list", "--format", "json").json == [{"name": "bank", "daily_tokens": 7}]
    admin("tenant", "add", "shop")
    for tenant, count in {"shop": 0, "bank": 1}.items():
        assert len(admin("user", "list", "--tenant", tenant, "--format", "json").json) == count
        assert services.store.tenant(tenant).calls.count() == count


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("tenant add ../up", "lower-case"),
        ("tenant add local", "command line"),
        ("tenant remove default", "--yes"),
        ("user add ann", "exists already"),
        ("user add bob --role boss", "there are admin, developer"),
        ("user add bob --tenant defaul", "Did you mean `default`"),
        ("key add anne", "Did you mean `ann`"),
        ("key add ann --expires 2001-01-01", "not in the future"),
        ("key add ann --expires soon", "is not like"),
        ("key revoke 0", "no such key"),
        ("role add boss --permissions all", "none of the permissions"),
        ("role add boss --tools search,raed_file", "no tool `raed_file`. Did you mean `read_file`"),
        ("role set viewer --tools generate-review", "Did you mean `generate_review`"),
        ("role set viewer --tools all", "There are cancel_job, code_review"),
        ("role remove developer", "held by ann"),
        ("repository add a/b .", "name is up to"),
        ("repository add a missing", "neither a directory"),
        ("repository add a ext::true", "neither a directory"),
        ("repository add a ..", "cannot be read as a git repository"),
        ("repository add a . --branch dev", "no branch `dev`"),
        ("repository add a . --link b", "no other registered"),
        ("repository add a . --forge github", "go together"),
        ("repository add a https://ann:open-sesame@127.0.0.1/a.git", "--token-env"),
    ],
)
def test_mistakes_are_explained(redline, admin, repo, command, complaint):
    repo.commit()
    admin("user", "add", "ann")
    outcome = redline("admin", *command.split())
    assert outcome.status == 2 and complaint in outcome.stderr and "sesame" not in outcome.stderr
