"""Valid code parses, for the front ends and for patterns. Each line in constructs/ is a file; ⏎ breaks it."""

from pathlib import Path

import pytest

from redline.program.reading import read_facts
from redline.rules.matching import damage_in, find_matches, hits_of
from redline.rules.messages import message_of
from redline.rules.rule import Rule
from redline.syntax.languages import extension_of
from redline.syntax.parsing import damaged_lines, parse

SOURCES = {
    "java": ["java"],
    "python": ["python"],
    "go": ["go"],
    "javascript": ["javascript", "jsx"],
    "typescript": ["typescript"],
    "tsx": ["tsx", "jsx"],
}
PROBES = {"java": 'class Z { int z = probe("a&b"); }', "go": 'func z() { probe("a&b") }'}


def constructs(language):
    files = [Path(__file__).parent / "constructs" / f"{name}.txt" for name in SOURCES[language]]
    return [line.replace("⏎", "\n") + "\n" for file in files for line in file.read_text("utf-8").splitlines()]


def nodes(root):
    yield root
    for child in root.children:
        yield from nodes(child)


def hits(match, path, text, **fields):
    rule = Rule(id="r", path="r.md", match=match, **fields)
    return hits_of(rule, path, text, find_matches([rule], path, text).get("r", []))


@pytest.mark.parametrize("language", SOURCES)
def test_every_construct_is_read(language):
    assert [code for code in constructs(language) if read_facts(code, language).damaged_lines] == []


@pytest.mark.parametrize("language", SOURCES)
def test_nodes_keep_their_text_and_lines(language):
    for code in constructs(language):
        source = code.encode()
        for node in nodes(parse(language, code)):
            assert node.text == source[node.start_byte : node.end_byte], code
            if node.is_named:
                assert node.start_point.row == source.count(b"\n", 0, node.start_byte), code


@pytest.mark.parametrize("language", SOURCES)
def test_patterns_match_after_every_construct(language):
    path = f"a.{extension_of(language)}"
    for code in constructs(language):
        text = code + PROBES.get(language, 'probe("a&b")') + "\n"
        found = hits('probe("a&b")', path, text)
        assert [hit.line for hit in found] == [text.count("\n")], code
        assert damage_in(path, text) == 0, code


@pytest.mark.parametrize(
    ("path", "code", "match", "captured"),
    [
        ("A.java", "class A { A(int s) { int t = s; super(f(t)); } }", "f($X)", "t"),
        ("A.java", "class A { int x = switch (o) { case 甲 _, 乙 _ -> f(丙); }; }", "f($X)", "丙"),
        (
            "A.java",
            "class A { boolean x = o instanceof Api.Text(var s); }",
            "$A instanceof $X(var s)",
            "Api.Text",
        ),
        ("a.jsx", 'x = <a href="?a=1&b=2" />', {"kind": "string", "pattern": "$X"}, '"?a=1&b=2"'),
        ("a.tsx", 'x = <a href="?a=1&b=2">{c && d}</a>', "$X && d", "c"),
        ("a.tsx", "x = <a>Q&A {c && d!}</a>", "$X!", "c && d"),
        ("a.jsx", 'x = <a class="b" for="c">{f(d)}</a>', "f($X)", "d"),
        ("a.ts", "x = sql<Row[]>`a`", "$X`a`", "sql"),
        ("a.py", "lazy import pickle\n", "import $X", "pickle"),
        ("a.py", "def f():\n    a = (b +\nc)\n    g(a)\n", "g($X)", "a"),
        ("a.go", "package a\nfunc f() { p := new(limit(1)) }\n", "limit($X)", "1"),
        ("a.vue", '<p>中文</p>\n<script lang="ts">export type * from "a"; f(甲)</script>', "f($X)", "甲"),
    ],
)
def test_patterns_match_inside_constructs(path, code, match, captured):
    assert [message_of(Rule(id="r", path="r.md"), hit) for hit in hits(match, path, code, message="$X")] == [
        captured
    ]


def test_a_fix_never_drops_syntax_that_its_pattern_did_not_see():
    code = "a = sql<Row[]>`a`\nb = sql`a`\n"
    found = hits("sql`a`", "a.ts", code, fix="safe`a`")
    assert [hit.replacement for hit in found] == [None, "b = safe`a`"]


@pytest.mark.parametrize(
    ("language", "code", "call"),
    [
        ("typescript", "ok && db!.query(a)", "db!.query(a)"),
        ("typescript", 'x = "a" + load<T>(b)', "load<T>(b)"),
        ("typescript", "x = !load<T>(b)", "load<T>(b)"),
        ("typescript", "x = sql<Row>`a`", "sql<Row>`a`"),
        ("typescript", 'x = load<typeof import("a")>("a")', 'load<typeof import("a")>("a")'),
        ("typescript", 'export type * from "a"; x = a < run(b) > `c`', "run(b)"),
        ("go", "package a\nvar x = handlers[name](a)", "handlers[name](a)"),
    ],
)
def test_a_call_is_read_as_a_call(language, code, call):
    calls = [node.text.decode() for node in nodes(parse(language, code)) if node.type == "call_expression"]
    assert calls == [call]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("java", "import module java.base;\nclass A { int f( { } }\n"),
        ("python", "lazy import a\nb = = 1\n"),
        ("go", "package a\nvar p = new(limit(),,)\n"),
        ("tsx", "x = <a>Q&A</a>;\ny = a &* b;\n"),
        ("javascript", 'import defer * as a from "a";\nconst = 1;\n'),
    ],
)
def test_a_true_error_remains_and_is_placed(language, code):
    assert set(damaged_lines(parse(language, code))) == {(2, 2)}
