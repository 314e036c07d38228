"""Running one built-in rule on files held in memory."""

import re
from functools import cache

from redline.git.snapshot import Snapshot
from redline.git.sources import compare, whole_files
from redline.rules.builtin import PACKAGE_DIRECTORY, read_builtin
from tests.support.reviews import session_of


def scan(rule, files):
    return _findings(rule, whole_files(Snapshot.of(files), title="Scan"))


def review(rule, files, path, old, new):
    """The findings when `old` becomes `new` in one of `files`."""
    assert old in files[path]
    changed = files | {path: files[path].replace(old, new)}
    return _findings(rule, compare(Snapshot.of(files), Snapshot.of(changed), title="Change"))


def review_of(rule, before, after):
    return _findings(rule, compare(Snapshot.of(before), Snapshot.of(after), title="Change"))


def review_of_marked(rule, files):
    """The findings when each `«old¦new»` in `files` changes from the one to the other."""
    before, after = (
        Snapshot.of({path: re.sub("«([^¦]*)¦([^»]*)»", side, text) for path, text in files.items()})
        for side in (r"\1", r"\2")
    )
    return _findings(rule, compare(before, after, title="Change"))


def places(findings):
    return [(finding.path, finding.line) for finding in findings]


@cache
def _built_in(rule):
    (file,) = PACKAGE_DIRECTORY.glob(f"packs/*/{rule}.md")
    return read_builtin(file)


def _findings(rule, change):
    report = session_of(change, no_model=True, extra_rules=(_built_in(rule),), only_extra_rules=True).report()
    assert report.status == "complete", report.coverage
    return [finding for finding in report.findings if finding.rule == rule]
