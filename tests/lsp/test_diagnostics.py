"""What the editor shows, and when."""

import gc
import shutil
import threading
from pathlib import Path

import pytest

from redline.git.directory import working_snapshot
from redline.git.snapshot import Snapshot
from redline.lsp import project, server
from redline.lsp.buffers import is_finished_edit
from redline.program.memory import Memory
from tests.lsp.conftest import NO_ALERT
from tests.support.editor import found
from tests.support.repository import Repo

SHOP = Path(__file__).parents[2] / "examples/shop"
VIEW = "src/main/java/shop/order/OrderVO.java"
FIELD = "    private String trackingNumber;\n"
OLD = "alert('old')\n"
NEW = f"{OLD}alert('new')\n"
ALERT = [("no-alert", 2)]


def test_an_unsaved_edit_is_reviewed_and_cleared(start, repo, page):
    editor = start(repo.root)
    assert editor.open(page) == []
    [shown] = editor.edit(page, NEW)
    assert (found([shown]), shown["severity"], shown["source"]) == (ALERT, 1, "redline")
    assert "Use `notify`." in shown["message"]
    assert editor.edit(page, OLD) == []
    assert found(editor.edit(page, NEW)) == ALERT
    editor.close(page)
    editor.shows(page, [])
    assert repo.git("status", "--porcelain") == ""


def test_a_removed_field_shows_on_the_edit_and_on_each_line_that_reads_it(start, repo):
    shutil.copytree(SHOP, repo.root, dirs_exist_ok=True)
    view, vue = repo.root / "server" / VIEW, repo.root / "web/src/views/OrderList.vue"
    other = vue.with_name("Other.vue")
    shutil.copy(vue, other)
    repo.commit()
    editor, source = start(repo.root), view.read_text()
    editor.open(vue)
    editor.open(view)
    [edit] = [each for each in editor.edit(view, source.replace(FIELD, "")) if each["code"].startswith("api")]
    for file in (vue, other):
        editor.shows(file, [("api-field-removed", 17)])
    [reader] = editor.diagnostics(vue)
    assert reader["relatedInformation"][0]["location"] == {"uri": view.as_uri(), "range": edit["range"]}
    read = {"location": {"uri": vue.as_uri(), "range": reader["range"]}, "message": "reads `trackingNumber`"}
    assert read in edit["relatedInformation"]
    assert editor.diagnostics(repo.root / "web/src/api/orders.ts") == []

    half_typed = vue.read_text().replace("<table>", '<table>\n    <p :title="orders.">')
    assert found(editor.edit(vue, half_typed)) == [("api-field-removed", 18)]
    editor.edit(view, source)
    editor.shows(vue, [])
    editor.shows(other, [])


def test_a_linked_repository_needs_trust_and_its_buffers_count(start, tmp_path, home):
    back, front = (Repo(shutil.copytree(SHOP / name, tmp_path / name)) for name in ("server", "web"))
    back.commit({".redline/config.toml": 'links = ["../web"]\n'})
    front.commit()
    view, vue = back.root / VIEW, front.root / "src/views/OrderList.vue"
    editor = start(back.root, front.root)
    editor.open(view, view.read_text().replace(FIELD, ""))
    [message] = editor.messages
    assert "redline trust" in message
    back.commit({".redline/config.toml": None})
    (home / "config.toml").write_text(f'[links]\n"{back.root}" = ["../web"]\n')
    editor.shows(vue, [("api-field-removed", 17)])
    editor.open(vue)
    assert editor.edit(vue, vue.read_text().replace("order.trackingNumber", "order.id")) == []
    editor.wait_until(lambda: "api-field-removed" not in dict(found(editor.diagnostics(view))))


JAVA = "class A {\n    void run(Thread worker) {\n%s    }\n}\n"


def test_half_typed_code_changes_nothing_but_the_lines(start, repo):
    repo.commit({"pom.xml": "<project/>\n", "A.java": JAVA % ""})
    file, editor, fault = repo.root / "A.java", start(repo.root), "        new Thread(worker).run();\n"
    editor.open(file)
    assert found(editor.edit(file, JAVA % fault)) == [("java-thread-run", 3)]
    statement = 'if (worker == null) { throw new Error("no"); }'
    for length in range(1, len(statement) + 1):
        shown = editor.edit(file, JAVA % f"        {statement[:length]}\n{fault}")
        assert found(shown) == [("java-thread-run", 4)], statement[:length]
    broken = JAVA % f"        if (worker ==) {{}}\n{fault}"
    editor.edit(file, broken)
    editor.save(file, broken)
    editor.wait_until(lambda: ("syntax-error", 3) in found(editor.diagnostics(file)))


def test_a_finding_goes_with_its_line_while_the_file_does_not_parse(start, repo, page):
    editor = start(repo.root)
    assert found(editor.open(page, NEW)) == ALERT
    assert editor.edit(page, f"if (\n{OLD}") == []


@pytest.mark.parametrize(
    ("old", "new", "is_finished"),
    [
        ("a = or\n", "a = ord\n", False),
        ("f(or)\n", "f(ord)\n", False),
        ("f(ord)\n", "f(or)\n", False),
        ("a = f\n", "a = f()\n", False),
        ("try {}\n", "try {\n  \n}\n", False),
        ("a = f(b\n", "a = f(b)\n", True),
        ("a = b\n", "a = b;\n", True),
        ("a = b\n", "a = b\n\n", True),
        ("a\nb\nc\n", "a\nc\n", True),
        ("a\nc\n", "a\nb\nc\n", True),
    ],
)
def test_which_edits_are_finished(old, new, is_finished):
    assert is_finished_edit(old, new) == is_finished


def test_an_unfinished_name_waits_for_the_next_key(start, repo, page, monkeypatch):
    monkeypatch.setattr(server, "SECONDS_AFTER_UNFINISHED_EDIT", 3600)
    editor = start(repo.root)
    editor.open(page)
    before = len(editor.history)
    for word in ("a", "al", "ale"):
        editor.type(page, OLD + word)
        editor.actions(page, 1)
    editor.edit(page, f"{OLD}alert(1)")
    assert [found(each["diagnostics"]) for each in editor.history[before:]] == [ALERT]


def test_a_slow_review_blocks_no_request_and_its_result_is_dropped(start, repo, page, monkeypatch):
    editor, reached, released = start(repo.root), threading.Event(), threading.Event()
    editor.open(page)
    problems_of = project.problems_of

    def slowly(*arguments):
        reached.set()
        released.wait(60)
        return problems_of(*arguments)

    monkeypatch.setattr(project, "problems_of", slowly)
    editor.type(page, NEW)
    assert reached.wait(60)
    editor.type(page, f"{OLD}notify('new')\n")
    assert editor.actions(page, 2) == []
    released.set()
    editor.reviewed(page)
    assert not any(each["diagnostics"] for each in editor.history)


@pytest.mark.parametrize(("encoding", "end"), [(None, 15), ("utf-8", 21), ("utf-32", 14)])
def test_columns_are_in_the_editors_units(start, repo, page, encoding, end):
    editor = start(repo.root, capabilities={"general": {"positionEncodings": [encoding]}} if encoding else {})
    [shown] = editor.open(page, "f('\f\u2028')\r\n\talert('订单😀'); \r\n")
    assert shown["range"] == {"start": {"line": 1, "character": 1}, "end": {"line": 1, "character": end}}


def test_the_old_lines_of_a_gbk_file_are_not_new(start, repo, page):
    old = "alert('旧的订单')\r\n"
    repo.commit({"page.js": old.encode("gbk")})
    editor = start(repo.root)
    assert editor.open(page, old) == []
    assert found(editor.edit(page, f"{old}alert('新的订单')\r\n")) == ALERT
    assert editor.edit(page, old) == []


def test_a_new_file_is_reviewed_under_the_editors_spelling_of_its_path(start, repo, page, tmp_path):
    (tmp_path / "link").symlink_to(repo.root)
    uri = f"{tmp_path.as_uri()}/link/%e8%ae%a2%e5%8d%95%20new/%5bid%5d%23100%25.js"
    assert found(start(tmp_path / "link").open(uri, "alert(1)\n")) == [("no-alert", 1)]


def test_what_is_no_part_of_the_change_is_left_alone(start, repo, page, tmp_path):
    repo.commit({".gitignore": "out/\n"})
    other = Repo(tmp_path / "library")
    other.commit({".redline/rules/no-alert.md": NO_ALERT})
    editor = start(repo.root)
    editor.notify(
        "textDocument/didOpen",
        textDocument={"uri": "untitled:1", "languageId": "", "version": 1, "text": NEW},
    )
    editor.type("untitled:1", OLD)
    for file in (repo.root / "out/a.js", repo.root / ".git/a.js", other.root / "a.js"):
        assert editor.open(file, NEW) == []
    assert editor.messages == []


def test_folders_come_and_go(start, repo, page, tmp_path):
    other = Repo(tmp_path / "other")
    other.write({".redline/rules/theirs.md": NO_ALERT, "a.js": OLD})
    repo.write({"page.js": NEW})
    editor = start(repo.root)
    editor.shows(page, ALERT)
    folder = [{"uri": other.root.as_uri(), "name": "other"}]
    editor.notify("workspace/didChangeWorkspaceFolders", event={"added": folder, "removed": []})
    editor.shows(other.root / "a.js", [("theirs", 1)])
    editor.notify("workspace/didChangeWorkspaceFolders", event={"added": [], "removed": folder})
    editor.shows(other.root / "a.js", [])
    assert found(editor.diagnostics(page)) == ALERT


@pytest.mark.parametrize("has_folder", [True, False])
def test_without_git_the_open_files_are_scanned(start, repo, page, has_folder):
    repo.write({"closed.js": OLD})
    shutil.rmtree(repo.root / ".git")
    editor = start(*[repo.root] * has_folder)
    assert found(editor.open(page)) == [("no-alert", 1)]
    assert found(editor.edit(page, NEW)) == [("no-alert", 1), *ALERT]
    assert list(editor.published) == [page.as_uri()]
    Repo(repo.root).commit()
    editor.shows(page, ALERT)


def test_without_git_installed_packages_are_not_read(repo):
    repo.write({"package.json": "{}", "a.js": "", "node_modules/b/index.js": ""})
    shutil.rmtree(repo.root / ".git")
    snapshot = working_snapshot(repo.root, [repo.root / "a.js"], ["node_modules"])
    assert sorted(snapshot.entries) == ["a.js", "package.json"]


def test_a_broken_rule_is_told_once_and_only_when_saved(start, repo, page):
    rule, broken = repo.root / ".redline/rules/no-alert.md", NO_ALERT.replace("critical", "fatal")
    editor = start(repo.root)
    editor.open(page, NEW)
    editor.open(rule, broken)
    assert (editor.messages, found(editor.diagnostics(page))) == ([], ALERT)
    editor.save(rule, broken)
    editor.shows(rule, [(None, 2)])
    assert editor.edit(page, NEW * 2) == editor.edit(page, NEW) == []
    [message] = editor.messages
    assert ".redline/rules/no-alert.md:2" in message and "fatal" in message
    editor.edit(rule, NO_ALERT)
    editor.save(rule, NO_ALERT)
    editor.shows(page, ALERT)
    editor.shows(rule, [])


def test_a_commit_and_a_checkout_outside_the_editor(start, repo, page):
    repo.git("branch", "before")
    repo.write({"page.js": NEW})
    editor = start(repo.root)
    assert found(editor.open(page)) == ALERT
    repo.commit()
    editor.shows(page, [])
    repo.git("switch", "-q", "before")
    repo.write({"new.js": OLD})
    editor.shows(repo.root / "new.js", [("no-alert", 1)])
    # The editor has not reloaded the file, and what it holds is no edit.
    assert editor.diagnostics(page) == []


def test_the_baseline_dismissals_and_language_hold(start, repo, page, redline):
    repo.write({"page.js": NEW})
    assert redline("baseline").status == 0
    repo.write({"page.js": f"{NEW}alert(3)\nalert(4)\n", ".redline/config.toml": 'language = "中文"\n'})
    editor = start(repo.root)
    third, _ = editor.open(page)
    assert found([third]) == [("no-alert", 3)]
    assert redline("dismiss", third["data"]["id"], "--why", "It is wanted").status == 0
    editor.shows(page, [("no-alert", 4)])
    assert editor.actions(page, 4)[0]["title"] == "应用 no-alert 的修复"


def test_a_file_that_cannot_be_checked_says_so(start, repo, page):
    repo.write({"page.js": b"\x00\x81\x8d\x00\x00\x00"})
    editor = start(repo.root)
    editor.shows(page, [(None, 1)])
    assert editor.diagnostics(page)[0]["message"].startswith("Not fully checked: ")


def test_replaced_versions_are_forgotten(start, repo, page):
    def remembered():
        gc.collect()
        objects = gc.get_objects()
        memories = [each for each in objects if type(each) is Memory and each.unsaved]
        snapshots = [each for each in objects if type(each) is Snapshot and "page.js" in each]
        return (
            max(len(each.facts) + len(each.words) for each in memories),
            max(len(each.searched) + len(each._documents) for each in snapshots),
        )

    editor = start(repo.root)
    editor.open(page, NEW)
    editor.edit(page, f"{OLD}alert(0)\n")
    before = remembered()
    for number in range(1, 6):
        editor.edit(page, f"{OLD}alert({number})\n")
    assert remembered() == before
