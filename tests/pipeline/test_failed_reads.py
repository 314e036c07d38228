"""What cannot be read never counts as empty."""

import os
import shutil
from pathlib import Path

import pytest

from redline.text import MAX_FILE_BYTES
from tests.support.faults import FAULT, RULE_PATH, java
from tests.support.repository import Repo

VIEW = "server/src/main/java/shop/order/OrderVO.java"
PAGE = "web/src/views/OrderList.vue"


@pytest.fixture
def broken_contract(repo):
    """The example shop, whose last commit removes a field that a page reads."""
    shutil.copytree(Path(__file__).parents[2] / "examples/shop", repo.root, dirs_exist_ok=True)
    repo.commit({"docs/tour.gif": b"GIF89a" + bytes(99)})
    text = (repo.root / VIEW).read_text()
    repo.commit({VIEW: text.replace("    private String trackingNumber;\n", "")})
    return repo


def lose(repo, name):
    found = repo.git("rev-parse", name)
    (repo.root / ".git/objects" / found[:2] / found[2:]).unlink()


def failed(outcome):
    return {path: entry["reason"] for path, entry in outcome.coverage.items() if entry["status"] == "failed"}


def test_a_partial_clone_without_its_remote(broken_contract, review, tmp_path, monkeypatch):
    broken_contract.git("config", "uploadpack.allowFilter", "true")
    broken_contract.git(
        "clone", "-q", "--filter=blob:none", broken_contract.root.as_uri(), tmp_path / "clone"
    )
    monkeypatch.chdir(tmp_path / "clone")
    broken_contract.root.rename(tmp_path / "away")
    outcome = review("--commit", "HEAD")
    assert (outcome.status, list(failed(outcome))) == (3, [VIEW])
    assert "before the change" in failed(outcome)[VIEW] and "missing from this clone" in failed(outcome)[VIEW]
    (tmp_path / "away").rename(broken_contract.root)
    assert "api-field-removed" in [rule for rule, _, _ in review("--commit", "HEAD").found]


@pytest.mark.parametrize("path", [PAGE, "server/src/main/java/shop/order/OrderController.java"])
def test_an_untouched_file_that_the_checks_need(broken_contract, review, path):
    lose(broken_contract, f"HEAD:{path}")
    outcome = review("--commit", "HEAD")
    assert (outcome.status, list(failed(outcome))) == (3, [path])
    assert {rule["id"]: rule["status"] for rule in outcome.json["rules"]}["api-field-removed"] == "unchecked"


def test_a_changed_file_whose_facts_are_cached_and_whose_text_is_lost(broken_contract, review):
    assert review("--commit", "HEAD").status == 1
    lose(broken_contract, f"HEAD:{VIEW}")
    assert list(failed(review("--commit", "HEAD"))) == [VIEW]


@pytest.mark.parametrize(
    "content",
    [b"\x81 \xff" * 9, b"\0" * 99, b"// x\n" * (MAX_FILE_BYTES // 4)],
    ids=["odd", "binary", "huge"],
)
def test_an_untouched_source_that_is_no_text_until_it_is_excluded(repo, review, content):
    web = '@RestController\nclass Web {\n@GetMapping("/") void a(String b) { Odd.run(b); } }'
    repo.commit({"Odd.java": content})
    repo.write({"Web.java": web})
    assert list(failed(review())) == ["Odd.java"]
    repo.write({".redline/config.toml": 'exclude = ["Odd.java"]'})
    assert review().status == 0


def test_files_that_no_check_needs(broken_contract, review):
    huge = "<row/>\n" * (MAX_FILE_BYTES // 6)
    broken_contract.commit({"server/data.xml": huge, "web/src/a.spec.ts": "lost()", "docs/old.txt": "lost"})
    text = (broken_contract.root / VIEW).read_text()
    broken_contract.commit({VIEW: text + "\n", "docs/old.txt": None, "docs/tour.gif": b"GIF87a" + bytes(99)})
    for name in ("HEAD~:docs/tour.gif", "HEAD:docs/tour.gif", "HEAD~:docs/old.txt", "HEAD:web/src/a.spec.ts"):
        lose(broken_contract, name)
    assert failed(review("--commit", "HEAD")) == {}


def test_a_deleted_source_file_that_cannot_be_read(shop, review):
    shop.commit({"src/Orders.java": None})
    lose(shop, "HEAD~:src/Orders.java")
    assert list(failed(review("--commit", "HEAD"))) == ["src/Orders.java"]


def test_a_file_whose_earlier_version_is_lost_is_still_searched(shop, review):
    shop.commit({"src/Orders.java": java(FAULT)})
    lose(shop, "HEAD~:src/Orders.java")
    outcome = review("--commit", "HEAD")
    assert (outcome.status, outcome.found) == (3, [("no-print", "src/Orders.java", 3)])


@pytest.mark.parametrize(
    ("path", "content", "status"),
    [
        (RULE_PATH, "Name things well.", 2),
        (".redline/config.toml", "packs = []", 2),
        (".redline/baseline.json", "[ ]", 2),
        (".cursorrules", "Name things well.", 3),
        (".gitattributes", "*.java -linguist-generated", 3),
    ],
)
def test_rules_and_settings_that_cannot_be_read(shop, review, path, content, status):
    shop.commit({path: content})
    shop.commit({"src/Orders.java": java(FAULT)})
    lose(shop, f"HEAD:{path}")
    outcome = review("--commit", "HEAD")
    assert outcome.status == status and path in outcome.stdout + outcome.stderr


@pytest.mark.parametrize("kind", ["submodule", "link"])
def test_rules_that_lie_outside_the_repository(repo, review, tmp_path, kind):
    if kind == "submodule":
        Repo(repo.root / ".redline/rules").commit({"names.md": "Name things well."})
    else:
        (repo.root / ".redline").mkdir()
        (repo.root / ".redline/rules").symlink_to(tmp_path)
    repo.commit()
    repo.commit({"Orders.java": java()})
    assert kind in failed(review("--commit", "HEAD"))[".redline/rules"]


def test_a_head_that_cannot_be_read_is_no_empty_repository(shop, review, tmp_path):
    (tmp_path / "new.patch").write_text("--- /dev/null\n+++ b/A.java\n@@ -0,0 +1 @@\n+class A {}\n")
    lose(shop, "HEAD")
    assert review("--patch", tmp_path / "new.patch").status == 2
    (shop.root / ".git/refs/heads/main").write_text("")
    assert review("--patch", tmp_path / "new.patch").status == 2


def test_a_linked_repository_that_was_never_checked_out(shop, review, tmp_path):
    (tmp_path / "web").mkdir()
    outcome = review("--link", tmp_path / "web")
    assert outcome.status == 2 and "is empty" in outcome.stderr


def test_aliases_that_cannot_be_read(broken_contract, review):
    (broken_contract.root / "web/tsconfig.json").write_text('{"compilerOptions": <<<<<<<')
    (broken_contract.root / PAGE).write_text(
        (broken_contract.root / PAGE).read_text().replace("trackingNumber", "sn")
    )
    assert "is not valid JSON" in failed(review())["web/tsconfig.json"]


def test_a_directory_that_git_cannot_list(shop, review, monkeypatch):
    # Permissions do not stop root, but a path that is too long stops everyone.
    for _ in range(22):
        os.mkdir("d" * 200)
        monkeypatch.chdir("d" * 200)
    Path("Orders.java").write_text(java(FAULT))
    monkeypatch.chdir(shop.root)
    outcome = review()
    assert outcome.status == 3 and ["cannot be read" in reason for reason in failed(outcome).values()] == [
        True
    ]


TABLES = "CREATE TABLE orders (\n  id int,\n  note text -- 备注\n);\n"
ROW = "INSERT INTO jobs VALUES (1, '" + "任务" * 200 + "');\n"
QUERY = '<mapper namespace="a.Orders">\n<select id="a">select id, note, remark from orders</select></mapper>'


@pytest.mark.parametrize(
    "dump",
    [
        (ROW * 8000 + TABLES).encode(),
        (ROW * 11000 + TABLES).replace("\n", "\r\n").encode("utf_16"),
        ("COPY jobs FROM stdin;\n" + ("1\t" + "x" * 999 + "\n") * 9000 + "\\.\n" + TABLES).encode(),
        b"INSERT INTO files VALUES (_binary '\x81 \xff');\n" + TABLES.encode(),
    ],
    ids=["large", "large-utf-16", "large-copy", "blobs"],
)
@pytest.mark.parametrize("is_committed", [True, False])
def test_a_dump_defines_its_tables_whatever_its_rows(repo, review, dump, is_committed):
    repo.commit({"db/shop.sql": dump, "a/Orders.java": "package a;\ninterface Orders { Object a(); }"})
    (repo.commit if is_committed else repo.write)({"Orders.xml": QUERY})
    outcome = review("--commit", "HEAD") if is_committed else review()
    assert (outcome.found, failed(outcome)) == ([("sql-unknown-column", "Orders.xml", 2)], {})


def test_a_dump_that_cannot_be_read(repo, review):
    repo.commit({"db/shop.sql": TABLES, "a/Orders.java": "package a;\ninterface Orders { Object a(); }"})
    repo.commit({"Orders.xml": QUERY})
    lose(repo, "HEAD:db/shop.sql")
    outcome = review("--commit", "HEAD")
    assert (outcome.status, list(failed(outcome))) == (3, ["db/shop.sql"])
