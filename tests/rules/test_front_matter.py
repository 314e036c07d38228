import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from redline.errors import RedlineError
from redline.rules.builtin import PACKAGE_DIRECTORY, read_builtin
from redline.rules.dialects import OURS, RuleFile
from redline.rules.reading import read_rule
from redline.rules.scope import split_globs
from redline.syntax.front_matter import read_front_matter

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("key: *.ts, *.tsx", "*.ts, *.tsx"),
        ("key: Use this: not that", "Use this: not that"),
        ("key: Use #{} and not ${}", "Use #{} and not ${}"),
        ("key: warning # for now", "warning"),
        ('key: log("a # b")', 'log("a # b")'),
        ('key: "a".equals($B)', '"a".equals($B)'),
        ("key: @Autowired", "@Autowired"),
        ("key: “quoted”", "quoted"),
        ("key: one\n  two", "one two"),
        ("key: >\n  one\n  two", "one two\n"),
        ("key: |\n  # kept\n  two", "# kept\ntwo\n"),
        ("key:\n- **/*.java\n- *.kt", ["**/*.java", "*.kt"]),
        (
            "key:\n  pattern: @Test\n  inside: {kind: block}",
            {"pattern": "@Test", "inside": {"kind": "block"}},
        ),
        ('key: [\n"a",\n"b"\n]', ["a", "b"]),
        ("key: TRUE", True),
        ("key:", None),
    ],
)
def test_values_are_read_as_meant(written, value):
    assert read_front_matter(f"---\n{written}\n---\nBody", "r.md").fields == {"key": value}


def test_blank_lines_may_come_first():
    read = read_front_matter("\n\n\n--- \nkey: a\n---\nBody\n", "r.md")
    assert (read.lines, read.body, read.body_line) == ({"key": 5}, "Body\n", 7)


def test_horizontal_rules_are_no_front_matter():
    text = "---\nKeep it simple.\n---\nMore"
    assert read_front_matter(text, "r.md").body == text


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("---\nkey: a\nBody", 1, "never closed"),
        ("---\nkey: a\nkey: b\n---\n", 3, "twice"),
        ("---\nkey: a\nseverity warning\n---\n", 3, "name: value"),
        ("---\nkey: a\nseverity：info\n---\n", 3, "plain `:`"),
        ("---\nkey:\n\t- a\n---\n", 3, "spaces"),
        ("---\nkey: a\n  severity: info\n---\n", 3, "indented"),
        ("---\nkey:\n    a: 1\n  b: 2\n---\n", 4, "not valid YAML"),
        ("---\nkey: " + "[" * 5000 + "\n---\n", 2, "nested"),
        ("---\nkey:\n  a: &a [*a]\n---\n", 2, "nested"),
    ],
)
def test_what_cannot_be_read_names_its_line(text, line, cause):
    with pytest.raises(RedlineError, match=cause) as raised:
        read_front_matter(text, "r.md")
    assert raised.value.line == line


words = st.text("abcXYZ规则😀*:{}$/.", min_size=1, max_size=8).map("w{}w".format)
values = st.lists(words, min_size=1, max_size=4).map(" ".join)
spellings = st.sampled_from([str, lambda value: json.dumps(value, ensure_ascii=False), "'{}'".format])


@seeded
@given(st.dictionaries(st.text("abcdef", min_size=1, max_size=6), values, min_size=1), spellings, st.text())
def test_fields_and_body_survive_every_spelling(fields, spell, body):
    text = "---\n" + "".join(f"{key}: {spell(value)}\n" for key, value in fields.items()) + f"---\n{body}"
    read = read_front_matter(text, "r.md")
    assert (read.fields, read.body, read.body_line) == (fields, body, len(fields) + 3)


@seeded
@given(st.text("ab:- \n\t[]{}\"'*&!|>#,?%", max_size=40))
def test_any_front_matter_is_read_or_refused_with_a_line(noise):
    text = f"---\nkey:{noise}\n---\nBody"
    try:
        assert read_front_matter(text, "r.md").body.endswith("Body")
    except RedlineError as error:
        assert 1 <= error.line <= text.count("\n")


globs = st.builds(
    "{}{}".format,
    st.sampled_from(["", "**/", "src/**/", "文档/", "!test/", "my docs/", "app/(shop)/"]),
    st.sampled_from(["*.ts", "*.{ts,tsx}", "{a,b{c,d}}.py", "Makefile", "[Mm]ain.*", "*.@(c|h)"]),
)


@seeded
@given(
    st.lists(globs, min_size=1, max_size=6),
    st.sampled_from([",", ", ", " ,  ", "，", "; "]),
    st.sampled_from(["{}", '"{}"', "'{}'"]),
    st.sampled_from(["{}", "[{}]", "{},"]),
)
def test_glob_lists_split_into_their_globs(listed, separator, quoted, wrapped):
    assert split_globs(wrapped.format(separator.join(map(quoted.format, listed)))) == listed


def test_globs_as_typed_elsewhere():
    assert split_globs(r"**.cs, src\main\*.java, *.{ts, tsx}") == ["**/*.cs", "src/main/*.java", "*.{ts,tsx}"]
    assert split_globs("*.ts *.vue") == ["*.ts", "*.vue"]


def test_built_in_rules_read_the_same_when_a_team_copies_them():
    files = sorted(PACKAGE_DIRECTORY.glob("packs/*/*.md"))
    assert files
    for file in files:
        text = file.read_text("utf-8")
        assert read_front_matter(text, file.name, is_builtin=True) == read_front_matter(text, file.name)
        own = read_builtin(file)
        copy = read_rule(text, RuleFile(own.path, OURS, "", file.stem)).rule
        # Only a rule that the model judges is split into clauses for a purpose.
        clauses = copy.clauses if copy.is_prose else own.clauses
        assert own == replace(copy, pack=own.pack, is_builtin=True, clauses=clauses)
