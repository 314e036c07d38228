"""Quick fixes."""

import re

import pytest

from tests.support.editor import found
from tests.support.gates import TOKEN

RULE = "hardcoded-secret"


def applied(text, action):
    """As an editor that counts in UTF-16 does it."""
    [document] = action["edit"]["documentChanges"]
    lines = [line.encode("utf-16-le") for line in re.split(r"(?<=\n)", text)]
    data = b"".join(lines)
    for edit in reversed(document["edits"]):
        start, end = (
            sum(map(len, lines[: place["line"]])) + 2 * place["character"]
            for place in (edit["range"]["start"], edit["range"]["end"])
        )
        data = data[:start] + edit["newText"].encode("utf-16-le") + data[end:]
    return data.decode("utf-16-le")


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_fix_rewrites_just_its_matches(start, repo, page, mark):
    text = f"{mark}f('订单😀'); alert('😀'); alert(g(1,\r\n  2))\r\nalert('next')\r\n"
    editor = start(repo.root)
    editor.open(page, text)
    fix, _ = editor.actions(page, 1)
    assert (fix["title"], fix["kind"], fix["isPreferred"]) == ("Apply the fix of no-alert", "quickfix", True)
    assert fix["edit"]["documentChanges"][0]["textDocument"]["version"] == editor.versions[page.as_uri()]
    assert applied(text, fix) == text.replace("alert", "notify", 2)


def test_nothing_is_offered_for_another_text(start, repo, page):
    editor = start(repo.root)
    editor.open(page, "alert(1)\n")
    assert found(editor.edit(page, "if (alert(1)\n")) == [("no-alert", 1)]
    assert editor.actions(page, 1) == []


def test_an_editor_without_versioned_edits_gets_plain_ones(start, repo, page):
    editor = start(repo.root, capabilities={})
    editor.open(page, "alert(1)\n")
    assert editor.actions(page, 1)[0]["edit"]["changes"][page.as_uri()][0]["newText"] == "notify(1)"


@pytest.mark.parametrize(
    ("name", "text", "comment"),
    [
        ("a.py", "def f():\r\n    return 'FAULT'\r\n", "    # redline: ignore[fault]\r\n"),
        ("A.java", 'class A {\n\tString a = "FAULT";\n}\n', "\t// redline: ignore[fault]\n"),
        ("a.vue", "<script>\nf('FAULT')\n</script>\n", "// redline: ignore[fault]\n"),
        ("a.vue", "<template>\n<p>FAULT</p>\n</template>\n", "<!-- redline: ignore[fault] -->\n"),
        ("a.tsx", "const a = <p>\n<b>FAULT</b>\n</p>\n", "{/* redline: ignore[fault] */}\n"),
        ("a.xml", "<a>\n<b>FAULT</b>\n</a>\n", "<!-- redline: ignore[fault] -->\n"),
        ("a.vue", '<template><p\n id="FAULT">a</p>\n</template>\n', None),
        ("a.py", 'a = """\nFAULT\n"""\n', None),
        ("a.json", '{\n"a": "FAULT"\n}\n', None),
    ],
)
def test_ignoring_adds_a_comment_that_works_there(start, repo, name, text, comment):
    editor, file, text = start(repo.root), repo.root / name, text.replace("FAULT", TOKEN)
    assert (RULE, 2) in found(editor.open(file, text))
    actions = [each for each in editor.actions(file, 2) if each["title"] == f"Ignore {RULE} on this line"]
    ignored, comment = (
        [applied(text, action) for action in actions],
        comment and comment.replace("fault", RULE),
    )
    assert ignored == ([text.replace("\n", f"\n{comment}", 1)] if comment else [])
    for each in ignored:
        assert RULE not in dict(found(editor.edit(file, each)))
