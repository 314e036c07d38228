"""Every entry point finds the same linked repositories and skills."""

import pytest

from redline.api import Redline
from tests.forges.stand_ins import GitHub
from tests.mcp_server.clients import in_process

ROUTES = """\
from fastapi import FastAPI

app = FastAPI()

@app.get("/api/orders")
def orders():
    return []
"""
PAGE = "fetch('/api/orders').then(r => r.json())\n"
SKILL = "---\ndescription: Paying\n---\nNever charge twice.\n"


@pytest.fixture
def web(repo, home, tmp_path):
    """A front end that the operator links to the repository, whose route the change renames."""
    (tmp_path / "web").mkdir()
    (tmp_path / "web" / "README.md").write_text("# Web\n")
    (home / "config.toml").write_text(f'[links]\n"{repo.root}" = ["../web"]\n')
    repo.commit({"app.py": ROUTES})
    repo.write({"app.py": ROUTES.replace("/api/orders", "/api/purchases")})
    return tmp_path / "web"


def evidence(findings):
    return {step["path"] for finding in findings for step in finding["evidence"]}


def test_the_python_api_reads_a_linked_repository_afresh_for_each_review(web, review):
    project = Redline()
    assert not project.review().findings
    (web / "page.js").write_text(PAGE)
    assert "../web/page.js" in evidence(review().json["findings"])
    assert [each.id for each in project.review().findings] == [
        each["id"] for each in review().json["findings"]
    ]


def test_a_pull_request_has_the_checkouts_links_only_by_its_number(repo, web, review, tmp_path, monkeypatch):
    (web / "page.js").write_text(PAGE)
    with GitHub(tmp_path / "forge") as host:
        for name, value in {"": "github", "_URL": host.root, "_TOKEN": host.token}.items():
            monkeypatch.setenv(f"REDLINE_FORGE{name}", value)
        host.push_target(repo)
        repo.commit()
        host.push(repo)
        repo.git("remote", "add", "origin", f"{host.root}/{host.project}.git")
        with in_process() as assistant:
            assert "../web/page.js" in evidence(
                assistant.finished("generate_review", pull_request=7)["findings"]
            )
            assert not assistant.finished("generate_review", pull_request=host.url)["findings"]
        assert not review("--pr", host.url).found
        assert "../web/page.js" in evidence(review("--pr", host.url, "--link", web).json["findings"])


def test_dismiss_finds_by_a_scan_what_only_a_linked_repository_shows(web, home, redline):
    (web / "page.js").write_text(PAGE + "fetch('/api/purchases', {method: 'DELETE'})\n")
    [finding, *_] = redline("scan", "--format", "json").json["findings"]
    (home / "cache" / "reports.sqlite").unlink()
    assert redline("dismiss", finding["id"], "--why", "Served elsewhere").status == 0


def test_a_skill_that_git_ignores_holds_for_ones_own_work_and_a_commit_cannot_bring_one(
    repo, redline, tmp_path
):
    repo.commit({".gitignore": ".claude/\n"})
    repo.commit({".agents/skills/brought/SKILL.md": SKILL, "pay.py": "charge()\n"})
    repo.write({".claude/skills/mine/SKILL.md": SKILL, "pay.py": "charge(2)\n"})
    assert redline("review", "--skill", "mine", "--questions", tmp_path / "asked.json").status == 0
    assert "Never charge twice" in (tmp_path / "asked.json").read_text()
    assert "no skill `brought`" in redline("review", "--commit", "HEAD", "--skill", "brought").stderr


def test_naming_a_skill_takes_the_right_to_load_it(repo, home):
    repo.commit({".agents/skills/paying/SKILL.md": SKILL})
    (home / "config.toml").write_text('[tools]\ndisabled = ["load_skill"]\n')
    with in_process() as assistant:
        assert "needs `load_skill`" in assistant.error("prepare_review", skills=["paying"])
