"""What the model is told that a change is for."""

import subprocess

import pytest

from redline.git import sources
from redline.git.author_text import author_text
from redline.git.repository import Repository

FIRST = "Round prices half up\n\nBankers' rounding surprised the accountants."
SECOND = "修复订单金额的舍入，并且在退款的时候使用同一个函数，以免两处的结果不一致"
BOTH = f"{FIRST}\n\n{SECOND}"


@pytest.fixture
def branch(repo):
    """`work` has two real commits, a fixup, and a merge of `main`."""
    repo.commit({"a.py": "a = 1\n"}, "Start")
    repo.git("switch", "-qc", "work")
    repo.commit({"a.py": "a = 2\n"}, f"{FIRST}\n\nSigned-off-by: Test <test@example.com>")
    repo.git("switch", "-q", "main")
    repo.commit({"other.py": "b = 1\n"}, "Someone else's work")
    repo.git("switch", "-q", "work")
    repo.git("merge", "-q", "main", "-m", "Catch up")
    repo.commit({"a.py": "a = 3\n"}, SECOND)
    repo.commit({"a.py": "a = 4\n"}, "fixup! Round prices half up")
    return Repository(repo.root)


def test_a_range_has_its_own_commits_in_order(branch):
    assert sources.range_change(branch, "main").description == BOTH


def test_a_merge_has_its_title_and_the_commits_that_it_brings_in(repo, branch):
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "work", "-m", "Merge pull request #7 from shop/work\n\nMend rounding")
    assert sources.commit_change(branch, "HEAD").description == f"Mend rounding\n\n{BOTH}"
    assert sources.commit_change(branch, "work~1").description == SECOND


def test_a_squashed_branch_loses_what_git_lists_around_its_messages(repo, branch):
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--squash", "work")
    repo.git("commit", "-q", "--no-edit")
    said = sources.commit_change(branch, "HEAD").description.split("\n\n")
    assert [line.strip() for line in said] == [SECOND, "Catch up", *FIRST.split("\n\n")]


@pytest.mark.parametrize(("line_end", "encoding"), [("\n", "utf_8"), ("\r\n", "utf_8"), ("\r\n", "utf_16")])
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (("format-patch", "--stdout", "main"), BOTH),
        (("log", "-p", "--reverse", "--no-merges", "main.."), BOTH),
        (("diff", "main"), ""),
    ],
)
def test_a_patch_has_the_messages_above_its_diffs(repo, branch, command, expected, line_end, encoding):
    patch = (repo.git(*command) + "\n").replace("\n", line_end).encode(encoding)
    repo.git("switch", "-q", "main")
    assert sources.patch_change(branch, patch, "a.patch").description == expected


@pytest.mark.parametrize("declared", ["GBK", "UTF-8"])
def test_a_message_in_gbk_is_read_whether_or_not_git_was_told(repo, declared):
    parent = repo.commit({"a.py": "a = 1\n"})
    person = "T <t@example.com> 1 +0000"
    header = f"tree {repo.git('write-tree')}\nparent {parent}\nauthor {person}\ncommitter {person}\n"
    header += "encoding GBK\n" if declared == "GBK" else ""
    write = ["git", "hash-object", "-w", "-t", "commit", "--stdin"]
    commit = subprocess.check_output(write, input=f"{header}\n{SECOND}\n".encode("gbk")).decode().strip()
    assert sources.commit_change(Repository(repo.root), commit).description == SECOND
    assert sources.range_change(Repository(repo.root), parent, commit).description == SECOND


def test_many_commits_give_their_subjects(repo):
    base = repo.commit({"a.py": "a = 1\n"})
    for number in range(11):
        repo.commit(message=f"Step {number}\n\nA long body.")
    description = sources.range_change(Repository(repo.root), base).description
    assert description.split("\n\n") == [f"Step {number}" for number in range(11)]


def test_a_description_loses_its_template_and_what_bots_added():
    description = (
        "Cap refunds\r\n\r\n<!--\r\nThank you for contributing!\r\n-->\r\n## Why\r\n\r\n### Cause\r\n"
        "A refund could exceed the payment. <!-- Link the issue. -->\r\n![screen](https://example.com/a.png)\r\n"
        "## Screenshots\r\n\r\n## Checklist\r\n- [x] Breaking change\r\n- [ ] Docs updated\r\n"
        "<!-- This is an auto-generated comment: release notes -->\r\n## Summary\r\nAll is well.\r\n"
        "<!-- end of auto-generated comment: release notes -->\r\n## Notes\r\n"
    )
    squashed = "* Cap refunds\n\n* Merge branch 'main' into work\n\n# Conflicts:\n#\ta.py\n\n---------\n"
    assert author_text([description, squashed, "Co-authored-by: T <t@example.com>"]) == (
        "Cap refunds\n\n## Why\n\n### Cause\nA refund could exceed the payment.\n\n"
        "## Checklist\n- [x] Breaking change"
    )


@pytest.mark.parametrize(
    "message",
    [
        "Merge the two carts into one",
        "Merge branch offices by region",
        "Merge items into orders",
        "Escape `<!--` in titles\n\nIt began a comment.",
        "Sort-by: is now case-insensitive",
        "Date: show it in the user's zone",
        "Apply suggestions to the search box",
    ],
)
def test_words_that_only_look_like_noise_stay(message):
    assert author_text([message]) == message
