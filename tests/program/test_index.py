import pytest

from redline.git.snapshot import Snapshot, memory_entry
from redline.program import index as index_module
from redline.program.index import Index
from redline.program.unmasking import with_code_restored
from redline.program.walking import walk
from redline.syntax.parsing import MAX_NESTING

ORDER = "package shop;\nclass Order extends Base { int total; }\n"


def test_files_are_found_by_their_words_without_parsing(monkeypatch):
    monkeypatch.setattr(index_module, "read_facts", None)
    files = {"Order.java": ORDER, "use.py": "total = Order()", "a.xml": "<a>${total}</a>", "b.txt": "total"}
    index = Index(Snapshot.of(files))

    assert index.mentioning("total") == ["Order.java", "a.xml", "use.py"]
    assert index.mentioning("total", "Order", languages=("python",)) == ["use.py"]
    assert index.mentioning("total", among=["a.xml"]) == ["a.xml"]
    assert index.mentioning("tot") == []
    assert index.mentioning_any(["shop", "missing"]) == ["Order.java"]
    assert index.declaring("Order") == index.extending("Base") == ["Order.java"]
    assert index.extending("Order") == []


def test_a_class_literal_declares_nothing():
    index = Index(Snapshot.of({"Shop.java": "class Shop { @Returns(Order.class) @Cached void run() {} }"}))

    assert index.declaring("Cached") == []
    assert index.mentioning("Cached", "Order") == ["Shop.java"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_file_means_the_same_however_it_was_saved(encoding):
    text = '// 订单的总价\nclass 订单 {\n  String 名称 = "价格";\n}\n'
    saved = Index(Snapshot.of({"A.java": text.replace("\n", "\r\n").encode(encoding)}))

    assert repr(saved.facts("A.java")) == repr(Index(Snapshot.of({"A.java": text})).facts("A.java"))
    assert saved.mentioning("名称") == saved.declaring("订单") == ["A.java"]


def test_cached_facts_are_reused_until_the_content_changes(tmp_path, monkeypatch):
    snapshot = Snapshot.of({"Order.java": ORDER})
    facts = Index(snapshot, tmp_path).facts("Order.java")
    changed = snapshot.updated({"Order.java": memory_entry(ORDER.replace("total", "sum"))})
    assert Index(changed, tmp_path).facts("Order.java").types[0].fields[0].name == "sum"

    monkeypatch.setattr(index_module, "read_facts", None)
    assert repr(Index(snapshot, tmp_path).facts("Order.java")) == repr(facts)


def test_no_secret_reaches_the_cache(tmp_path):
    key = "AKIA" + "Q7ZR4M2XW9LP3TNV"
    index = Index(
        Snapshot.of({"A.java": f'class A {{ String id = "{key}"; String greeting = "hello"; }}'}), tmp_path
    )
    index.facts("A.java")
    index.mentioning("id")

    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert b"hello" in stored
    assert key.encode() not in stored


def test_many_files_give_the_same_facts_on_all_cores():
    files = {
        f"C{number}.java": f"class C{number} {{ int f() {{ return {number}; }} }}" for number in range(100)
    }
    together = Index(Snapshot.of(files))
    together.prefetch(files)

    assert repr(list(map(together.facts, files))) == repr(list(map(Index(Snapshot.of(files)).facts, files)))


def java(statement):
    return f"class A {{ void f() {{ {statement} }} }}"


LONG = 3000
LONG_FORMS = {
    "sum.java": java("x = " + " + ".join(["a"] * LONG) + " + last;"),
    "mixed.java": java("x = " + " + ".join(["a - b"] * LONG) + " + last;"),
    "calls.java": java("builder" + ".add(1)" * LONG + ".add(last);"),
    "ladder.java": java("if (a) b(); else " * LONG + "last();"),
    "choices.java": java("x = " + "a ? b : " * LONG + "last;"),
    "sum.py": "x = " + " + ".join(["a"] * LONG) + " + last",
    "calls.py": "builder" + ".add(1)" * LONG + ".add(last)",
    "ladder.py": "if a: b()\n" + "elif a: b()\n" * LONG + "else: last()\n",
}


@pytest.mark.parametrize("path", LONG_FORMS)
def test_long_chains_are_kept_whole_and_survive_the_cache(path, tmp_path):
    snapshot = Snapshot.of({path: LONG_FORMS[path]})
    Index(snapshot, tmp_path).facts(path)
    index = Index(snapshot, tmp_path)
    function = index.resolver.functions_in(path)[0]
    nodes = list(walk(function.function.body))

    assert "last" in {getattr(node, "name", None) for node in nodes}
    assert index.resolver.scope(function).type_of(nodes[1]) is None


DEEP = MAX_NESTING * 3
DEEP_FORMS = {
    "parentheses.java": java("x = " + "(" * DEEP + "1" + ")" * DEEP + ";"),
    "blocks.java": java("{" * DEEP + "}" * DEEP),
    "classes.java": "class A {" * DEEP + "}" * DEEP,
    "types.java": java("L<" * DEEP + "A" + ">" * DEEP + " x;"),
    "lambdas.java": java("x = " + "a -> " * DEEP + "1;"),
    "lists.py": "x = " + "[" * DEEP + "]" * DEEP,
    "mapper.xml": '<mapper namespace="a">' + "<if>" * DEEP + "</if>" * DEEP + "</mapper>",
}


@pytest.mark.parametrize("path", DEEP_FORMS)
def test_nesting_past_the_limit_is_a_recorded_failure(path):
    index = Index(Snapshot.of({path: DEEP_FORMS[path]}))

    assert index.facts(path) is None
    assert "nested deeper than the limit" in index.failures[path]


def test_fragments_that_include_each_other_without_end_are_refused():
    fragments = "".join(
        f'<sql id="f{n}"><include refid="f{n + 1}"/><include refid="f{n + 1}"/></sql>' for n in range(40)
    )
    index = Index(Snapshot.of({"m.xml": f'<mapper namespace="a">{fragments}</mapper>'}))

    assert index.facts("m.xml") is None
    assert "includes more than the limit" in index.failures["m.xml"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("A.java", "class A {\n void good() { a(); }\n void bad() { b(1, ; }\n}"),
        ("a.py", "def good():\n    a()\ndef bad(:\n    b(1\n"),
        ("a.go", "package a\nfunc good() {}\nfunc bad( {\n"),
    ],
)
def test_half_written_code_gives_what_parses(path, text):
    facts = Index(Snapshot.of({path: text})).facts(path)

    assert "good" in [function.name for function in facts.functions]
    assert facts.damaged_lines[0][0] == 3


@pytest.mark.parametrize(
    ("covered", "expected"),
    [
        ('"hunter2"), run(void y', 'f("xxxxxxx"), run(void y, "a(b);c")'),
        ("a(b);c", 'f("hunter2"), run(void y, "xxxxxx")'),
    ],
)
def test_a_mask_that_covers_code_keeps_covering_only_its_strings(covered, expected):
    text = 'f("hunter2"), run(void y, "a(b);c")'

    assert with_code_restored(text, text.replace(covered, "x" * len(covered)), "javascript") == expected
