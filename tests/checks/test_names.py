"""The rules of the pack `names`, on the projects of names.md."""

import re
from pathlib import Path

import pytest

from redline.rules.builtin import PACKAGE_DIRECTORY

SECTIONS = (Path(__file__).parent / "names.md").read_text(encoding="utf-8").split("\n## ")[1:]
BUILD_FILES = {"package.json": "{}", "pom.xml": "<project/>", "pyproject.toml": "", "go.mod": "module shop\n"}


def names_findings(report):
    rules = {file.stem for file in PACKAGE_DIRECTORY.glob("packs/names/*.md")}
    return [each for each in report["findings"] if each["rule"] in rules]


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.partition("\n")[0])
def test_exactly_the_marked_lines_are_flagged(repo, redline, section):
    fences = re.findall(r"```\w+ (\S+)( after)?\n(.*?)```", section, re.DOTALL)
    files = {path: code for path, is_after, code in fences if not is_after}
    edits = {path: code for path, is_after, code in fences if is_after}
    marked = {
        (path, number, rule)
        for path, code in (edits or files).items()
        for number, line in enumerate(code.split("\n"), 1)
        for mark in re.findall(r" ! ([a-z][a-z -]*\w)", line)
        for rule in mark.split()
    }
    repo.commit(BUILD_FILES | files)
    if edits:
        repo.commit(edits)

    report = redline(*(("review", "--commit", "HEAD") if edits else ("scan",)), "--format", "json").json

    assert {(each["path"], each["line"], each["rule"]) for each in names_findings(report)} == marked


@pytest.mark.parametrize(
    ("removed", "user", "code"),
    [
        ("src/Card.vue", "src/page.ts", "import Card from './Card.vue'\nexport default Card\n"),
        ("src/logo.svg", "src/page.ts", "import logo from '@/logo.svg'\nexport default logo\n"),
        ("prices.py", "cart.py", "import prices\n"),
        ("prices/prices.go", "main.go", 'package main\nimport _ "shop/prices"\n'),
    ],
)
def test_a_deleted_file_is_blamed_for_its_importers(repo, redline, removed, user, code):
    repo.commit(BUILD_FILES | {removed: "package prices\n" if removed.endswith("go") else "1\n", user: code})
    (repo.root / removed).unlink()

    [finding] = names_findings(redline("review", "--format", "json").json)

    assert (finding["rule"], finding["path"], finding["severity"]) == (
        "unresolved-import",
        removed,
        "critical",
    )
    assert [step["path"] for step in finding["evidence"]] == [user]


def test_a_failure_of_ty_makes_the_review_incomplete(repo, redline, monkeypatch):
    monkeypatch.setattr("redline.analysis.ty._PYTHON", "1.0")
    repo.commit(BUILD_FILES | {"shop.py": "x = 1\n"})

    report = redline("scan", "--format", "json").json

    assert report["status"] == "incomplete"
    assert any("ty, the type checker, failed" in each["reason"] for each in report["coverage"])


def test_ty_ignores_the_settings_of_the_repository(repo, redline):
    settings = '[rules]\nunresolved-reference = "ignore"\n'
    inline = '# /// script\n# [tool.ty.rules]\n# unresolved-reference = "ignore"\n# ///\n'
    repo.commit(BUILD_FILES | {"ty.toml": settings, "@my 店.py": f"{inline}import os\nprint(totl)\n"})

    assert [each["line"] for each in names_findings(redline("scan", "--format", "json").json)] == [6]
