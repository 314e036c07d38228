import pytest

from tests.forges.hooks import hooked, team  # noqa: F401
from tests.forges.project import Project
from tests.forges.real_gitea import GiteaPullRequest
from tests.forges.stand_ins import Gitee, GitHub, GitLab
from tests.support.gitea import gitea  # noqa: F401
from tests.support.model_server import model_server  # noqa: F401
from tests.support.repository import Repo

_STAND_INS = {"github": GitHub, "gitlab": GitLab, "gitee": Gitee}


@pytest.fixture
def host(request, tmp_path):
    """The forge that the test is parametrised with, by default GitHub."""
    kind = getattr(request, "param", "github")
    if kind == "gitea":
        yield GiteaPullRequest(request.getfixturevalue("gitea"))
        return
    with _STAND_INS[kind](tmp_path / "forge") as stand_in:
        yield stand_in


@pytest.fixture
def project(host, home, tmp_path, monkeypatch, redline):
    """The command runs in an empty directory, with the forge named by the environment alone."""
    monkeypatch.setenv("REDLINE_FORGE", host.kind)
    monkeypatch.setenv("REDLINE_FORGE_URL", host.root)
    monkeypatch.setenv("REDLINE_FORGE_TOKEN", host.token)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    return Project(Repo(tmp_path / "work"), host, redline)


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that the forge's client would have waited."""
    asked = []
    clock = type("Clock", (), {"sleep": staticmethod(asked.append), "time": staticmethod(lambda: 1000)})
    monkeypatch.setattr("redline.forges.client.time", clock)
    return asked
