"""`match` in templates and XML, and `regex` in any text, with rule files as people type them."""

import pytest

from redline.errors import RedlineError
from redline.git.snapshot import Snapshot
from redline.git.sources import compare, whole_files
from redline.syntax import text_patterns
from tests.support.reviews import review

VUE = """<template>
  <div title="中文😀" v-html="notice.body">
    <!-- <p v-html="old" /> -->
    <ElButton type="danger" @click.stop="remove(row.id); reload()">{{ a == b }}</ElButton>
    <li v-for="(row, index) in rows.filter(r => r.id == 1)" v-bind:key="index" v-if="row.on">
      <img :src='row.url' alt="a == b"> v-html="text"
    </li>
    <li v-for="row of rows" v-html="clean(row.text)" />
  </div>
</template>
<script setup lang="ts">
const html = '<p v-html="x">' // v-html="y"
if (a == c) remove(1)
</script>
<style>/* a !important */ p { color: red !important }</style>
"""
MAPPER = """<?xml version="1.0" encoding="UTF-8"?>
<mapper namespace="shop.OrderMapper">
  <!-- ${old} select * -->
  <select id="find" resultType='map'>
    SELECT * FROM orders -- ${note}
    <if test="name != null and n &lt; 3">where name like '%${name}%'</if>
    <![CDATA[ and a < #{ limit } order by ${ sort } ]]>
  </select>
  <delete id="clear">delete from 订单</delete>
  <delete id="drop">delete from t <where>id = #{id}</where></delete>
</mapper>
"""
POM = """<project><dependencies>
<dependency><groupId>a</groupId><artifactId>b</artifactId><version>1</version></dependency>
<dependency>
  <version>1.2</version><artifactId> fastjson </artifactId>
</dependency></dependencies><source>${java.version}</source></project>
"""
FILES = {"A.vue": VUE, "M.xml": MAPPER, "pom.xml": POM}


def rule(fields):
    return {".redline/rules/own.md": f"---\n{fields}\n---\nDo not.\n"}


def scan(fields, files):
    return review(whole_files(Snapshot.of(files | rule(fields)), title="scan"))


def found(fields, files):
    return [each for each in scan(fields, files).findings if each.rule == "own"]


@pytest.mark.parametrize(
    ("path", "match", "expected"),
    [
        ("A.vue", 'v-html="$X"', {2: "notice.body", 8: "clean(row.text)"}),
        ("A.vue", "v-html=$X", {2: "notice.body", 8: "clean(row.text)"}),
        ("A.vue", "v-html", {2: "$X", 8: "$X"}),
        ("A.vue", 'v-html="clean($X)"', {8: "row.text"}),
        ("A.vue", '<$X v-html="$_" />', {2: "div", 8: "li"}),
        ("A.vue", '<el-button type="$X">', {4: "danger"}),
        ("A.vue", "<el-button>$X</el-button>", {4: "{{ a == b }}"}),
        ("A.vue", '@click="$X"', {4: "remove(row.id); reload()"}),
        ("A.vue", '@click.prevent="$X"', {}),
        ("A.vue", 'v-for="($_, $X) in $LIST" :key="$X"', {5: "index"}),
        ("A.vue", 'v-if="$X" v-for="$Y"', {5: "row.on"}),
        ("A.vue", ':$X="row.url"', {6: "src"}),
        ("A.vue", "{{ $X == $Y }}", {4: "a"}),
        ("A.vue", "{{ $X }}", {4: "a == b"}),
        ("A.vue", "$X == $Y", {4: "a", 5: "r.id", 13: "a"}),
        ("A.vue", "remove($X)", {4: "row.id", 13: "1"}),
        ("A.vue", '\n  pattern: v-for="$X"\n  not: {pattern: ":key"}', {8: "row of rows"}),
        ("A.vue", "\n  pattern: <$X>\n  inside: {pattern: v-for}", {6: "img"}),
        ("A.vue", "\n  pattern: <style>\n  not: {pattern: <style scoped>}", {15: "$X"}),
        ("A.vue", 'v-html="$X"\nconstraints: {X: {not: {pattern: clean($$$)}}}', {2: "notice.body"}),
        ("A.vue", 'v-html="$X"\nwhere: {X: {target: clean}}', {8: "clean(row.text)"}),
        ("A.vue", "$X == $Y\nwhere: {Y: {literal: true}}", {5: "r.id"}),
        ("M.xml", "${$X}", {6: "name", 7: "sort"}),
        ("M.xml", '"#{$X}"', {7: "limit", 10: "id"}),
        ("M.xml", "#{$X}", {7: "limit", 10: "id"}),
        ("M.xml", "like '%${$X}%'", {6: "name"}),
        ("M.xml", '<select id="$X" resultType="map">$$$</select>', {4: "find"}),
        ("M.xml", '<select id="$X">SELECT * FROM $$$</select>', {4: "find"}),
        ("M.xml", 'resultType="$X"', {4: "map"}),
        ("M.xml", '<if test="$X != null and n < 3">', {6: "name"}),
        ("M.xml", '\n  pattern: <delete id="$X">\n  not: {has: {pattern: <where>}}', {9: "clear"}),
        ("M.xml", "\n  pattern: ${$X}\n  inside: {pattern: <select>}", {6: "name", 7: "sort"}),
        ("M.xml", "\n  pattern: ${$X}\n  inside: {pattern: <select>, stopBy: neighbor}", {7: "sort"}),
        ("M.xml", "${$X}\nconstraints: {X: {not: {regex: ^sort$}}}", {6: "name"}),
        (
            "pom.xml",
            "<dependency><artifactId>fastjson</artifactId><version>$X</version></dependency>",
            {3: "1.2"},
        ),
        ("pom.xml", "<source>${$X}</source>", {5: "java.version"}),
    ],
)
def test_markup_patterns(path, match, expected):
    findings = found(f"globs: '*.{path[-3:]}'\nmessage: is $X\nmatch: {match}", {path: FILES[path]})
    assert {each.line: each.message.removeprefix("is ") for each in findings} == expected


def test_a_list_may_mix_markup_and_code():
    findings = found('match:\n  - <img :src="$X">\n  - remove($X)', FILES | {"a.ts": "remove(1)"})
    assert {(each.path, each.line) for each in findings} == {
        ("A.vue", 4),
        ("A.vue", 6),
        ("A.vue", 13),
        ("a.ts", 1),
    }


def test_the_language_of_an_unknown_extension_can_be_named():
    assert len(found("globs: '*.mapper'\nlanguage: xml\nmatch: ${$X}", {"a.mapper": MAPPER})) == 2


def test_a_regex_that_is_one_class_is_no_list():
    files = {"a.txt": "a-z\n中"}
    assert [each.line for each in found("regex: [\\u4e00-\\u9fa5]", files)] == [2]


def test_a_group_shows_no_part_of_a_secret():
    files = {"a.yml": "password: r00t9\ntoken:\n  password: Xk39dLq7Zp2Wm\n"}
    findings = found("regex: (?<PART>password. \\w{4})\nmessage: $PART", files)
    assert [each.message for each in findings] == ["password: [masked]"] * 2


def test_markup_needs_no_globs():
    assert {each.path for each in found("match: ${$X}", FILES)} == {"M.xml", "pom.xml"}
    assert {each.path for each in found('match: v-html="$X"', FILES)} == {"A.vue"}


@pytest.mark.parametrize(
    ("path", "fields", "old", "new"),
    [
        ("A.vue", 'match: v-html="notice.$X"\nfix: v-text="notice.$X"', 'v-html="notice', 'v-text="notice'),
        ("A.vue", "match: a == $B\nfix: a === $B", "{{ a == b }}", "{{ a === b }}"),
        (
            "A.vue",
            'match: <img :src="$S" $$$REST>\nfix: <img v-lazy="$S" $$$REST>',
            ":src='row.url'",
            'v-lazy="row.url"',
        ),
        (
            "M.xml",
            "match: like '%${$X}%'\nfix: like concat('%', #{$X}, '%')",
            "'%${name}%'",
            "concat('%', #{name}, '%')",
        ),
        ("M.xml", "match: ${$X}\nfix: #{$X}", "${ sort }", "#{sort}"),
        (
            "M.xml",
            "regex: delete from (?<table>[^<\\s]+)<\nfix: truncate $table<",
            "delete from 订单",
            "truncate 订单",
        ),
    ],
)
def test_fixes_are_applied(repo, redline, path, fields, old, new):
    repo.write({path: FILES[path]} | rule(fields))
    redline("review", "--fix")
    fixed = (repo.root / path).read_text(encoding="utf-8")
    line = next(at for at, text in enumerate(FILES[path].split("\n")) if old in text)
    assert fixed.split("\n")[line] == FILES[path].split("\n")[line].replace(old, new)


def test_a_fix_drops_no_attribute_that_the_pattern_did_not_name():
    (finding,) = found('match: <img :src="$S">\nfix: <img v-lazy="$S">', {"A.vue": VUE})
    assert finding.replacement is None


@pytest.mark.parametrize(
    ("path", "text", "lines"),
    [
        ("a.sql", "-- drop a\nDROP b; /* drop c\ndrop d */\nselect '-- x', drop e", [2, 4]),
        ("a.properties", "# drop a\n! drop b\nx=1 # drop c", [3]),
        ("a.yml", "# drop a\nx: 1 # drop b\ny: '# drop c'", [3]),
        ("a.toml", "# drop a\nx = '# drop b' # drop c", [2]),
        ("Dockerfile", "# drop a\nRUN drop b", [2]),
        ("a.scss", "// drop a\na { b: url(//x) drop c }", [2]),
        ("A.java", '/** drop a */\nclass A { String s = "中 // drop b"; // drop c\n}', [2]),
        ("a.py", "# drop a\nx = '# drop b'", [2]),
        ("a.xml", "<!-- drop a -->\n<a>drop b</a>", [2]),
        (
            "a.vue",
            "<template><!-- drop a -->\ndrop b</template>"
            "<script>// drop c\n</script><style>/* drop d */</style>",
            [2],
        ),
        ("notes.txt", "# drop a\n-- drop b", [1, 2]),
    ],
)
def test_a_regex_skips_the_comments_of_a_known_syntax(path, text, lines):
    findings = found(f"globs: {path}\nregex: (?i)drop\\s+(?<name>\\w)\nmessage: drops $NAME", {path: text})
    assert [each.line for each in findings] == lines
    assert all(each.message[-1] in "abce" for each in findings)


@pytest.mark.parametrize(
    "fields",
    [r'regex: "\bTODO\b"', r"regex: '\bTODO\b'", r"regex: [A-Z]{4}\b", "regex:\n  - FIXME\n  - TODO"],
)
def test_a_regex_in_comments_however_it_is_quoted(fields):
    files = {"a.py": "x = 1\n# TODO y\n"}
    assert [each.line for each in found(f"globs: '*.py'\nin_comments: true\n{fields}", files)] == [2]


def test_a_regex_without_globs_does_not_find_its_own_rule():
    assert [each.path for each in found("regex: forbidden", {"a.txt": "forbidden"})] == ["a.txt"]


def test_only_new_matches_of_a_regex_are_reported():
    before = rule("globs: '*.sql'\nregex: ^\\s*drop") | {"a.sql": "drop a;\n"}
    change = compare(
        Snapshot.of(before), Snapshot.of(before | {"a.sql": "drop a;\n\n-- x\ndrop b;\n"}), title="t"
    )
    assert [each.line for each in review(change).findings] == [4]


def test_a_regex_that_runs_away_is_stopped_once_and_costs_no_other_finding(monkeypatch):
    monkeypatch.setattr(text_patterns, "SECONDS_FOR_A_FILE", 0.05)
    files = {f"{number}.txt": "a" * 60 + "!" for number in range(3)}
    files[".redline/rules/other.md"] = "---\nglobs: '*.txt'\nregex: '!'\n---\nBe calm."
    report = scan("globs: '*.txt'\nregex: ^(a|aa)+$", files)
    assert report.status == "incomplete" and len(report.findings) == 3
    assert {each.reason[:26] for each in report.coverage if each.status == "failed"} == {
        "`own` was stopped at 0.txt"
    }
    assert [each.status for each in report.rules if each.id == "own"] == ["unchecked"]


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ("globs: '*.sql'\nmatch: select * from $T", "Use `regex`"),
        ("globs: '*.ftl'\nmatch: a($B)", "cannot search `.ftl` files"),
        ("globs: '*.xml'\nmatch: System.exit($A)", "is not xml markup"),
        ("globs: '*.xml'\nmatch: {kind: element}", "`kind` does not work on markup"),
        ("globs: '*.java'\nmatch: v-html=\"$X\"", "Vue directive"),
        (
            "globs: '*.vue'\nmatch: {pattern: 'v-html=\"$X\"', follows: {pattern: <a>}}",
            "`follows` does not work",
        ),
        ("globs: '*.vue'\nmatch: 'def $F(): pass'", "not a piece of"),
        ("globs: '*.xml'\nmatch: ${$X}\nwhere: {X: {type: String}}", "no types or calls for xml"),
        ("globs: '*.jsp'\nmatch: a($X)\nwhere: {X: {type: String}}", "no types or calls for `.jsp`"),
        ("globs: '*.xml'\nlanguage: java\nmatch: a($X)", "`language: java` leaves out"),
        ("globs: '*.py'\ncheck: reference-comparison", "does not read python"),
        ("language: go\ncheck: exposed-entity", "does not read go"),
        ("language: ruby\ncheck: data-flow", "does not read ruby"),
        ("regex: (a", "not a regular expression"),
        ("regex: a*", "matches the empty text"),
        ("regex: ((a{999}){999}){999}", "repetitions"),
        ("regex: (a)\nfix: $1", "Name the group"),
        ("regex: a\nmatch: a", "not both"),
        ("regex: a\nwhere: {match: {in_loop: true}}", "needs a `match`"),
    ],
)
def test_a_rule_that_cannot_apply_is_an_error(load, fields, why):
    with pytest.raises(RedlineError, match=r"own\.md:\d") as raised:
        load(rule(fields))
    assert why in raised.value.message


@pytest.mark.parametrize(
    "fields", ["match: System.exit($A)", "match: 'def $F(): pass'", "check: exposed-entity"]
)
def test_a_rule_that_read_no_file_has_not_passed(fields):
    files = {
        "db/a.sql": "select 1;",
        "db/b.txt": "x",
        "db/c.go": "package c" if "exit" not in fields else None,
    }
    report = scan(f"globs: db/\n{fields}", {path: text for path, text in files.items() if text})
    assert "own" not in [each.id for each in report.rules]
