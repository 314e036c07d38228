import pytest

from redline.rules.matching import find_matches, hits_of
from redline.rules.messages import message_of
from redline.rules.rule import Rule
from redline.rules.searching import search
from redline.syntax.patterns import Pattern

JAVA = """class A {
  @Autowired private Mapper mapper;
  Object f(String a) {
    String s = "中文😀"; System.out.println(s);
    run(() -> System.out.println(a));
    // System.out.println(a);
    try { log("System.out.println(a)"); } catch (Exception e) {}
    if (a == null) return null;
  }
}
"""


def hits(match, path, text, **fields):
    rule = Rule(id="r", path="r.md", match=match, **fields)
    return hits_of(rule, path, text, find_matches([rule], path, text).get("r", []))


@pytest.mark.parametrize(
    ("match", "lines"),
    [
        ("System.out.println($$$)", [4, 5]),
        ("System.out.println($$$);", [4]),
        ("System.out", [4, 5]),
        ("return null", [8]),
        ("return null;", [8]),
        ("if ($A == null)", [8]),
        ("@Autowired", [2]),
        ("@Autowired private $T $N", [2]),
        ("catch (Exception $E) {}", [7]),
        ({"rule": ["log($A)", "run($A)"]}, [5, 7]),
        ({"pattern": "$F($A)", "constraints": {"F": {"regex": "^(log|warn)$"}}}, [7]),
        ({"pattern": "$F($A)", "constraints": {"F": {"regex": "^xlog|run"}}}, [5]),
        ({"pattern": "$F($A)", "constraints": {"F": {"regex": "^logs?"}}}, [7]),
        ({"pattern": "System.out.println($A)", "not": {"inside": {"pattern": "absent($$$)"}}}, [4, 5]),
        ({"rule": {"matches": "empty"}, "utils": {"empty": {"pattern": "catch ($T $E) {}"}}}, [7]),
    ],
)
def test_java_patterns_as_people_type_them(match, lines):
    assert [hit.line for hit in hits(match, "A.java", JAVA)] == lines


@pytest.mark.parametrize(
    ("match", "path", "text", "lines"),
    [
        ("fmt.Println($A)", "a.go", "package a\nfunc f() { fmt.Println(1) }", [2]),
        ("except:", "a.py", "try:\n  a()\nexcept:\n  pass\n", [3]),
        ("alert($A);", "a.ts", "alert(1)\nalert(2);\nf(alert(3))", [1, 2]),
        ("alert($A)", "a.vue", "<template>alert(1)</template>\n<script lang='ts'>\nalert(2)</script>", [3]),
        ("dbg!($A)", "a.rs", "fn f() { dbg!(1); }", [1]),
        ("alert($A)", "a.md", "alert(1)", []),
        ("alert($A)", "a.xml", "<a>alert(1)</a>", []),
        ("def $F(): pass", "A.java", "class A { /* def pass */ }", []),
    ],
)
def test_each_file_is_searched_in_its_own_language(match, path, text, lines):
    assert [hit.line for hit in hits(match, path, text)] == lines


def test_a_data_language_is_searched_when_named():
    assert [hit.line for hit in hits("debug: true", "a.yml", "a: 1\ndebug: true\n", globs=("*.yml",))] == [2]


@pytest.mark.parametrize(
    ("match", "fix", "line", "fixed"),
    [
        ("say($$$A)", "log($$$A)", 's = "中😀"; say(s,  "文"); say();', 's = "中😀"; log(s,  "文"); log();'),
        ("say($A)", "log($A);", "say(1);", "log(1);"),
        ("say($A);", "log($A)", "say(1);", "log(1);"),
        ("say($A)", "log($A)", 'say("$A");', 'log("$A");'),
        ("say($A);", "a($A);\nb($A);", "  say(1);", "  a(1);\n  b(1);"),
        ("say($A)", "", "  say(1);", ""),
    ],
)
def test_a_fix_gives_whole_corrected_lines(match, fix, line, fixed):
    (hit,) = hits(match, "A.java", f"class A {{ void f() {{\n{line}\n}} }}", fix=fix)
    assert (hit.line, hit.end_line, hit.replacement) == (2, 2, fixed)


def test_a_message_names_what_matched():
    (hit,) = hits("$A.get($$$REST)", "a.js", "$REST.get(1, 2)", message="$A may lack $$$REST, says $NOBODY")
    assert message_of(Rule(id="r", path="r.md"), hit) == "$REST may lack 1, 2, says $NOBODY"


def test_deep_nesting_does_not_crash_the_search():
    match = {"pattern": "f($A)", "has": {"pattern": "leaf", "stopBy": "end"}}
    text = "f(" + "[" * 3000 + "leaf" + "]" * 3000 + ")"
    ((_, matches),) = search([Rule(id="r", path="r.md", match=match)], "a.js", text)
    assert len(matches) == 1


def test_a_line_with_thousands_of_matches_is_one_hit_with_all_rewritten():
    page = "<template>\n<p>订单😀</p>\n</template><script>f([{}])</script>\n"
    [hit] = hits("say($A)", "a.vue", page.format("say('单'), " * 20_000), fix="log($A)")
    assert (hit.line, hit.end_line) == (3, 3)
    assert hit.replacement == page.format("log('单'), " * 20_000).split("\n")[2]


@pytest.mark.parametrize(
    ("regex", "is_parsed_for_other_text"),
    [
        (r"^a\.(trim|strip)\(\)$", False),
        (r"[.]\s*tr[a-z]m\b", False),
        (r"^(zz)?a\.t[^\s\d]im", False),
        (r"(?i)TRIM", True),
        (r"[[:alpha:]]rim", True),
        (r"(\w+)+rim", True),
        (r"^a[^;]*rim", False),
        (r"a[^;]*r[^;]*m", True),
        (r"x[^;]*y|rim", True),
        (r"(x[^;]*y)?rim", True),
    ],
)
def test_a_plain_regex_spares_other_files_a_parse_and_loses_no_match(regex, is_parsed_for_other_text):
    match = {"kind": "call_expression", "regex": regex}
    assert [hit.line for hit in hits(match, "a.js", "let b =\n a.trim();")] == [2]
    assert Pattern(match).needs.are_met_by("a.size()") == is_parsed_for_other_text


@pytest.mark.parametrize(
    "code",
    ["new A()", "if (a) new A()", "f(); new A()", "switch (a) { case 1: new A() }", "// throw\nnew A()"],
)
def test_only_a_new_that_may_start_a_statement_has_its_file_parsed(code):
    match = {"kind": "new_expression", "inside": {"kind": "expression_statement"}}
    assert len(hits(match, "a.js", code)) == 1
    assert not Pattern(match).needs.are_met_by("a = new A(new B(), new C()); throw new D()")


@pytest.mark.parametrize(
    "block",
    [
        "{ return }",
        "{ log('}'); return }",
        "{ /* } */ return }",
        "{ if (a) { b() } return }",
        "/**/ { return }",
    ],
)
def test_only_a_finally_that_may_jump_has_its_file_parsed(block):
    match = {"kind": "return_statement", "inside": {"kind": "finally_clause", "stopBy": "end"}}
    assert len(hits(match, "a.js", f"function f() {{ try {{ a() }} finally {block} }}")) == 1
    assert not Pattern(match).needs.are_met_by("try { return a() } finally { busy.value = false }")


def test_a_regex_matches_across_a_run_of_any_length():
    match = {"kind": "call_expression", "regex": r"^f\([^;]*end"}
    assert len(hits(match, "a.js", f"f({'a, ' * 1000}end)")) == 1
