import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from redline.git.snapshot import Snapshot
from redline.git.sources import compare, whole_files
from redline.review.request import ISOLATED, ReviewRequest
from redline.review.session import Session
from redline.rules.builtin import builtin_packs

SECTIONS = Path(__file__).with_name("vue_cases.md").read_text("utf-8").split("\n# ")[1:]
CASES = dict(section.split("\n", 1) for section in SECTIONS)


@pytest.fixture(scope="module")
def rules():
    return tuple(rule for pack in builtin_packs() for rule in pack.rules if rule.check in ("vue", "react"))


@pytest.mark.parametrize("title", CASES)
def test_exactly_the_marked_lines_get_warnings(title, rules, tmp_path):
    blocks = re.findall(r"```\w+ (\S+)( before)?\n(.*?)```", CASES[title], re.DOTALL)
    after = {path: text for path, is_before, text in blocks if not is_before}
    before = {path: text for path, is_before, text in blocks if is_before}
    head = Snapshot.of(after)
    change = compare(Snapshot.of(after | before), head, title="") if before else whole_files(head, title="")
    request = ReviewRequest(change=change, extra_rules=rules, only_extra_rules=True, no_model=True)

    environment = replace(ISOLATED, cache_directory=tmp_path)

    report = Session(request, environment).report()

    # Facts from the cache share no nodes with each other.
    assert Session(request, environment).report().findings == report.findings
    assert report.status == "complete"
    warnings = [each for each in report.findings if each.severity == "warning"]
    assert sorted((each.path, each.line, each.rule.partition("-")[2]) for each in warnings) == sorted(
        (path, number, rule)
        for path, text in after.items()
        for number, line in enumerate(text.splitlines(), 1)
        for rule in re.findall(r"expect ([\w-]+)", line)
    )
