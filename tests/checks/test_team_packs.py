"""The opt-in packs flag what breaks a convention, in any usual style, and nothing else."""

import re
from pathlib import Path

import pytest

from redline.rules.builtin import PACKAGE_DIRECTORY

SECTIONS = [
    section
    for name in ("team_code.md", "slips_code.md", "java_code.md")
    for section in (Path(__file__).parent / name).read_text(encoding="utf-8").split("\n## ")[1:]
]


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.partition("\n")[0])
def test_exactly_the_marked_lines_are_flagged(repo, redline, section):
    files = dict(re.findall(r"```\w+ (\S+)\n(.*?)```", section, re.DOTALL))
    marked = {
        (path, number, rule)
        for path, code in files.items()
        for number, line in enumerate(code.split("\n"), 1)
        for mark in re.findall(r" ! ([a-z][a-z0-9 -]*\w)", line)
        for rule in mark.split()
    }
    repo.commit(files)
    pack = section.partition(":")[0]

    report = redline("scan", "--format", "json", "--rule", pack).json

    assert report["status"] == "complete"
    # The examples are fragments, in which other packs rightly miss names.
    rules = {file.stem for file in (PACKAGE_DIRECTORY / "packs" / pack).glob("*.md")} | {
        each[2] for each in marked
    }
    found = {(each["path"], each["line"], each["rule"]) for each in report["findings"]}
    assert {each for each in found if each[2] in rules} == marked
