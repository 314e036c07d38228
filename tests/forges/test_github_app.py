"""Signing in as a GitHub App."""

import time
from datetime import UTC, datetime

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from redline.server.repositories import RegisteredRepository
from tests.forges.hooks import SECRET, deliver, delivery, outcome
from tests.forges.project import Project
from tests.forges.stand_in import RefusedError
from tests.forges.stand_ins import GitHub
from tests.support.repository import Repo
from tests.support.server import TeamServer


class GitHubWithApp(GitHub):
    """It takes only the installation tokens that it has given out."""

    bot = "redline[bot]"

    def __init__(self, directory, key):
        super().__init__(directory)
        self.key, self.tokens, self.lifetime, self.is_installed = key, [], 3600, True
        self.token = None

    def _route(self, request):
        path = request.path.removeprefix(self.api)
        if path == "/user":
            raise RefusedError(403, "Resource not accessible by integration")
        if not path.startswith("/app") and not path.endswith("/installation"):
            return super()._route(request)
        try:
            signature = request.headers["authorization"].removeprefix("Bearer ")
            claims = jwt.decode(signature, self.key.public_key(), ["RS256"], issuer="4711")
        except jwt.InvalidTokenError:
            raise RefusedError(401, "A JSON web token could not be decoded") from None
        assert claims["exp"] <= time.time() + 600
        if path == "/app":
            return {"slug": "redline"}
        if path == "/repos/shop/orders/installation" and self.is_installed:
            return {"id": 9}
        if path != "/app/installations/9/access_tokens" or request.json != {"repositories": ["orders"]}:
            raise RefusedError(404, "Not Found")
        self.token = f"installation-{len(self.tokens)}"
        self.tokens.append(self.token)
        expires = datetime.fromtimestamp(time.time() + self.lifetime, UTC)
        return {"token": self.token, "expires_at": expires.strftime("%Y-%m-%dT%H:%M:%SZ")}


def pem(key):
    return key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()


@pytest.fixture(scope="module")
def key():
    return rsa.generate_private_key(65537, 2048)


@pytest.fixture
def host(tmp_path, key):
    with GitHubWithApp(tmp_path / "forge", key) as stand_in:
        yield stand_in


def settings(host, given_key):
    names = {"": "github", "_URL": host.root, "_APP_ID": "4711", "_APP_KEY": given_key}
    return {f"REDLINE_FORGE{name}": value for name, value in names.items()}


@pytest.fixture
def project(host, key, home, tmp_path, monkeypatch, redline):
    for name, value in settings(host, pem(key)).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("redline.forges.github_app._grants", {})
    monkeypatch.chdir(tmp_path)
    project = Project(Repo(tmp_path / "work"), host, redline)
    project.open("print('a')")
    return project


@pytest.mark.slow
def test_its_token_fetches_and_posts_and_is_renewed_when_refused_or_old(project, host, monkeypatch):
    assert [project.post().status for _ in range(2)] == [1, 1]
    assert (len(host.inline()), len(host.summaries()), len(host.tokens)) == (1, 1, 1)
    host.token = "revoked"
    assert (project.post().status, len(host.tokens)) == (1, 2)
    monkeypatch.setattr("redline.forges.github_app._RENEWAL_SECONDS", 3700)
    host.lifetime = 7200
    assert (project.post().status, len(host.tokens)) == (1, 3)


@pytest.mark.slow
def test_the_key_may_be_a_file_or_one_line(project, key, tmp_path, monkeypatch):
    (tmp_path / "app.pem").write_bytes(pem(key).replace("\n", "\r\n").encode("utf-8-sig"))
    for given in (str(tmp_path / "app.pem"), pem(key).replace("\n", "\\n")):
        monkeypatch.setattr("redline.forges.github_app._grants", {})
        monkeypatch.setenv("REDLINE_FORGE_APP_KEY", given)
        assert project.review().status == 1


def test_each_slip_is_named_without_the_key(project, host, key, monkeypatch):
    line = pem(key).split("\n")[3]
    host.is_installed = False
    for name, value, said in (
        ("ACCOUNT", "", "is not installed on shop/orders"),
        ("APP_ID", "12", "does not accept the GitHub App"),
        ("APP_KEY", pem(key)[:900], "must hold the app's private key"),
        ("APP_KEY", line, "must hold the app's private key"),
        ("TOKEN", "abc", "not both"),
        ("APP_KEY", "", "both its id and its private key"),
    ):
        monkeypatch.setenv(f"REDLINE_FORGE_{name}", value)
        result = project.review()
        assert said in result.stderr and line not in result.stdout + result.stderr
    assert not any(line in f"{each.headers}{each.data}" for each in host.requests)


@pytest.mark.slow
def test_a_server_needs_no_other_credential_and_says_once_that_it_has_no_model(project, host, key, tmp_path):
    environment = settings(host, pem(key)) | {"REDLINE_FORGE_WEBHOOK_SECRET": SECRET}
    with TeamServer(tmp_path / "server", environment=environment) as server:
        source = f"{host.root}/{host.project}.git"
        registered = RegisteredRepository(tenant="shop", name="orders", source=source, default_branch="main")
        server.services.repositories.save(registered)

        def send(*arguments, path="/webhooks/shop", **details):
            return deliver(server, host, *delivery(host, *arguments, **details), path)

        assert send(secret="wrong").status_code == 401
        assert "ignored" in send(project="bank/vault").json()
        assert "ignored" in send(path="/webhooks/bank").json()
        assert outcome(server, send()) == "published"
        for text in ("/redline ask Why?", "/redline ask Why not?"):
            outcome(server, send("maintainer", text, note=host.say("maintainer", text)))
        assert ["has no model" in each.body for each in host.answers()] == [True]
        assert server.services.mirrors.open(registered).resolve("main") == host.git("rev-parse", "main")
