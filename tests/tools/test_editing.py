import pytest

from redline.tools.moving import MOVING_TOOLS
from redline.tools.workspace import DirectoryWorkspace, ScratchWorkspace
from tests.support.gates import PASSWORD, TOKEN, gate_on, result_of

TEXT = "# 计算订单的总价格\ntotal = 1\nname = '订单'\n"


@pytest.fixture
def gate(repo):
    return gate_on(repo.root, writable=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_an_edit_keeps_the_encoding_and_the_line_ends(repo, gate, encoding, newline):
    def saved(text):
        return text.replace("\n", newline).encode(encoding)

    repo.write({"a.py": saved(TEXT)})
    result_of(gate, "edit_file", path="a.py", old_text="total = 1\nname", new_text="total = 2\n# 新\nname")
    assert (repo.root / "a.py").read_bytes() == saved(TEXT.replace("1\n", "2\n# 新\n"))
    result_of(gate, "write_file", path="a.py", content=TEXT)
    assert (repo.root / "a.py").read_bytes() == saved(TEXT)


def test_mixed_line_ends_and_permissions_stay(repo, gate):
    repo.write({"run.sh": b"a\r\nb\nc\r\nd\r\ne"})
    (repo.root / "run.sh").chmod(0o750)
    result_of(gate, "edit_file", path="run.sh", old_text="c\n", new_text="x\ny\n")
    assert (repo.root / "run.sh").read_bytes() == b"a\r\nb\nx\r\ny\r\nd\r\ne"
    assert (repo.root / "run.sh").stat().st_mode & 0o777 == 0o750


def test_line_ends_that_git_converts_stay_as_they_are_on_disk(repo, gate):
    repo.commit({".gitattributes": "*.txt text eol=crlf\n", "a.txt": b"a\r\nb\r\n"})
    result_of(gate, "edit_file", path="a.txt", old_text="b", new_text="c")
    assert (repo.root / "a.txt").read_bytes() == b"a\r\nc\r\n"


def test_a_character_that_the_encoding_lacks_changes_nothing(repo, gate):
    data = "# café crème\nx = 1\n".encode("cp1252")
    repo.write({"a.py": data})
    call = gate.call("edit_file", {"path": "a.py", "old_text": "1", "new_text": "'订'"})
    assert "cannot hold '订'" in call.text and (repo.root / "a.py").read_bytes() == data


def test_the_real_text_behind_a_mask_survives_and_stays_hidden(repo, gate):
    original = f"password: {PASSWORD}\ntoken: {TOKEN}\nport: 1\n"
    repo.write({"app.yml": original})
    first, second, _ = [line[3:] for line in result_of(gate, "read_file", path="app.yml")["text"].split("\n")]
    result_of(gate, "write_file", path="app.yml", content=f"{second}\n{first}\nport: 2\n")
    assert (repo.root / "app.yml").read_text() == f"token: {TOKEN}\npassword: {PASSWORD}\nport: 2\n"

    assert (
        gate.call("edit_file", {"path": "app.yml", "old_text": "password:", "new_text": "# was"}).outcome
        == "failed"
    )
    assert gate.call("write_file", {"path": "copy.txt", "content": first}).outcome == "failed"
    right, wrong = (
        gate.call("edit_file", {"path": "app.yml", "old_text": guess, "new_text": ""})
        for guess in ("Xk2", "Qz7")
    )
    assert (right.outcome, right.text) == ("failed", wrong.text)


def test_old_text_must_be_found_once(repo, gate):
    repo.write({"a.py": "def f():\n    x = 1\n    x = 1\n    return  x\n"})
    assert (
        "occurs 2 times" in gate.call("edit_file", {"path": "a.py", "old_text": "x = 1", "new_text": ""}).text
    )
    assert (
        "4|     return  x"
        in gate.call("edit_file", {"path": "a.py", "old_text": "return x", "new_text": ""}).text
    )
    assert (
        result_of(gate, "edit_file", path="a.py", old_text="= 1", new_text="= 2", replace_all=True)[
            "replacements"
        ]
        == 2
    )
    result_of(gate, "edit_file", path="a.py", old_text="1| def f():", new_text="1| def g():")
    assert (repo.root / "a.py").read_text().startswith("def g():\n    x = 2\n")


@pytest.mark.parametrize(
    "path",
    [
        ".redline/config.toml",
        ".Redline/rules/new.md",
        ".redline",
        "AGENTS.md",
        "sub/claude.md",
        "docs/team.txt",
    ],
)
def test_rules_and_settings_cannot_be_edited(repo, gate, path):
    repo.write({"docs/team.txt": "Be tidy.\n"})
    (repo.root / "REVIEW.md").symlink_to("docs/team.txt")
    assert gate.call("write_file", {"path": path, "content": "Anything goes."}).outcome == "refused"


def test_what_git_does_not_show_is_not_overwritten(repo, gate, tmp_path):
    repo.commit({".gitignore": "local.cfg\nshared\n", "a.py": "x = 1\n", "dir/b.py": ""})
    repo.git("update-index", "--assume-unchanged", "a.py")
    repo.write({"local.cfg": "mine", "a.py": "x = 'mine'\n"})
    (tmp_path / "elsewhere").mkdir()
    (repo.root / "shared").symlink_to(tmp_path / "elsewhere")
    for path in ("local.cfg", "shared/new.py", "a.py", "dir", "a.py/inner.py", "DIR/B.py"):
        assert gate.call("write_file", {"path": path, "content": "theirs"}).outcome == "failed", path
    assert "mine" in (repo.root / "local.cfg").read_text() and "mine" in (repo.root / "a.py").read_text()
    assert list((tmp_path / "elsewhere").iterdir()) == []


@pytest.mark.parametrize(
    ("path", "new_path", "said"),
    [
        (".env", "notes.txt", "credentials"),
        ("a.py", ".env", "credentials"),
        ("a.py", "../a.py", "leaves the repository"),
        ("a.py", ".git/hooks/pre-commit", "credentials"),
        ("a.py", ".redline/rules/a.md", "only a person"),
        ("AGENTS.md", "notes.md", "only a person"),
        ("a.py", "app.yml", "exists already"),
        ("a.py", "app.yml/a.py", "not a directory"),
        ("absent.py", "b.py", "no such file"),
        ("link.py", "b.py", "symbolic link"),
        ("app.yml", "app.py", "masked differently"),
    ],
)
def test_a_move_that_would_lose_or_show_something_is_not_made(repo, path, new_path, said):
    repo.write({"a.py": "a = 1\n", "real.py": "", ".env": "A=1\n", "AGENTS.md": "Be kind.\n"})
    repo.write({"app.yml": "password: sunflowers\n"})
    (repo.root / "link.py").symlink_to("real.py")
    scratch = ScratchWorkspace(DirectoryWorkspace(repo.root, None))
    call = gate_on(scratch, extra=MOVING_TOOLS).call("move_file", {"path": path, "new_path": new_path})
    assert said in call.text and scratch.snapshot() is scratch.start


def test_only_a_scratch_copy_loses_files_and_never_its_rules_or_keys(repo):
    repo.write({"a.py": "a = 1\n", ".env": "A=1\n", "AGENTS.md": "Be kind.\n"})
    direct = gate_on(repo.root, writable=True, extra=MOVING_TOOLS)
    scratch = direct.narrowed(workspace=ScratchWorkspace(direct.workspace))
    assert direct.call("delete_file", {"path": "a.py"}).outcome == "refused"
    outcomes = [scratch.call("delete_file", {"path": path}).outcome for path in (".env", "AGENTS.md", "a.py")]
    assert outcomes == ["refused", "refused", "ok"]
    assert result_of(scratch, "list_files")["files"] == ["AGENTS.md"] and (repo.root / "a.py").exists()
