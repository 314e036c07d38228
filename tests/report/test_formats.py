import json

import pytest
from markdown_it import MarkdownIt
from msgspec import structs

from redline.findings import Citation, Coverage, Evidence, Finding, Report, RuleOutcome, Scores
from redline.report import gitlab, html, markdown, sarif, text
from redline.report.diff import Diff
from redline.report.json import render as render_json
from redline.review.scores import score

FLOW = Finding(
    id="1a2b3c4d5e6f",
    rule="sql-injection",
    severity="critical",
    category="security",
    source="check",
    path="订单/Web.java",
    line=12,
    end_line=12,
    message="`sort` reaches SQL",
    suggestion="Use an allow-list.",
    cwe=(89,),
    evidence=(
        Evidence("订单/Web.java", 12, "request data"),
        Evidence("Mapper.xml", 7, "spliced", " ${sort}"),
    ),
    code='\tlist("订单", sort);',
    replacement='\tlist("订单", known(sort));',
    clause=Citation("Never splice SQL", "AGENTS.md", 4),
    is_flow=True,
)
REPORT = Report(
    status="complete",
    summary="1 finding",
    findings=[FLOW],
    coverage=[Coverage("订单/Web.java", "reviewed"), Coverage("yarn.lock", "skipped", "lock file")],
    scores=Scores(7, 50, "low"),
    rules=[RuleOutcome("no-print", "Log through the logger", "warning", "quality", (), "passed")],
)
INCOMPLETE = Report(status="incomplete", summary="", coverage=[Coverage("A.java", "failed", "timed out")])


def test_text_reads_like_a_compiler_and_counts_wide_characters():
    assert text.render(REPORT).split("\n") == [
        "critical[sql-injection]: `sort` reaches SQL",
        "  --> 订单/Web.java:12",
        "   |",
        '12 |     list("订单", sort);',
        "   |     ^^^^^^^^^^^^^^^^^^^",
        "   1. request data",
        "      订单/Web.java:12",
        "   2. spliced",
        "      Mapper.xml:7",
        "      | ${sort}",
        '   = rule: "Never splice SQL" (AGENTS.md:4)',
        "   = help: Use an allow-list.",
        "   = fix:",
        '   +     list("订单", known(sort));',
        "   = id 1a2b3c4d5e6f, CWE-89",
        "",
        "skipped (lock file): yarn.lock",
        "1 finding",
        "Risk 50/100, performance concern low.",
        "",
    ]


def with_text(value):
    finding = structs.replace(
        FLOW, message=value, suggestion=value, code=value, path=value, replacement=value
    )
    return structs.replace(REPORT, findings=[finding], notes=[value])


def test_text_from_the_code_cannot_steer_the_terminal():
    rendered = text.render(with_text("a\x1b[2J\r\n::error::b"))
    assert "\x1b" not in rendered and "\r" not in rendered and "\n::" not in rendered


@pytest.mark.parametrize(
    "value",
    [
        "![x](http://h/x.png) <img src=x>",
        "```\n<b>x</b>",
        "`a` `<b>x</b>",
        "\\`<b>`",
        "``<b>x</b>`",
        "x\n\n# Title",
    ],
)
def test_text_from_the_code_stays_text_in_markdown(value):
    page = MarkdownIt("commonmark").render(markdown.render(with_text(value)))
    assert not any(tag in page for tag in ("<img", "<a ", "<b>", "<h1>Title"))


def test_markdown_mentions_nobody_and_starts_no_quick_action():
    assert markdown.escape("/merge @all #12") == "\\/merge @\u200ball #\u200b12"


def test_markdown_has_its_sections_in_order():
    headings = [line for line in markdown.render(REPORT).split("\n") if line.startswith("## ")]
    assert headings == [
        "## Critical (1)",
        "## Suggestions",
        "## Not checked",
        "## Scores",
        "## Rules that passed",
    ]


def test_the_teams_rules_are_named_and_the_built_in_ones_that_passed_are_counted():
    builtin = [
        RuleOutcome(name, f"About {name}", "warning", "bug", (), status, builtin=True)
        for name, status in [("rule-a", "passed"), ("rule-b", "passed"), ("rule-c", "unchecked")]
    ]
    report = structs.replace(REPORT, rules=[*REPORT.rules, *builtin])
    for written in (markdown.render(report), html.render(report, Diff()), sarif.render(report)):
        assert "no-print" in written and "rule-c" in written and "rule-a" not in written
    assert "- 2 built-in rules passed." in markdown.render(report)
    assert "2 built-in rules passed." in html.render(report, Diff())

    written = render_json(report)
    assert '    {"id": "rule-a", "status": "passed"},' in written.split("\n")
    assert [
        (rule["id"], rule["status"], rule.get("description")) for rule in json.loads(written)["rules"]
    ] == [
        ("no-print", "passed", "Log through the logger"),
        ("rule-a", "passed", None),
        ("rule-b", "passed", None),
        ("rule-c", "unchecked", "About rule-c"),
    ]


def test_a_flow_stands_at_its_sink_in_sarif():
    [run] = json.loads(sarif.render(REPORT))["runs"]
    [result] = run["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "Mapper.xml"
    assert "external/cwe/cwe-89" in run["tool"]["driver"]["rules"][result["ruleIndex"]]["properties"]["tags"]
    source = result["codeFlows"][0]["threadFlows"][0]["locations"][0]["location"]["physicalLocation"]
    assert source["artifactLocation"]["uri"] == "%E8%AE%A2%E5%8D%95/Web.java"


def test_no_format_shows_an_incomplete_review_as_clean():
    [run] = json.loads(sarif.render(INCOMPLETE))["runs"]
    assert (run["properties"]["status"], [each["level"] for each in run["results"]]) == (
        "incomplete",
        ["error"],
    )
    assert [issue["severity"] for issue in json.loads(gitlab.render(INCOMPLETE))] == ["blocker"]
    assert "timed out" in text.render(INCOMPLETE) and "timed out" in markdown.render(INCOMPLETE)


def test_scores_follow_the_documented_formulas():
    slow = structs.replace(FLOW, severity="warning", category="performance")
    assert score([]) == Scores(10, 0, "low")
    assert score([FLOW, slow]) == Scores(6, 55, "medium")
    assert score([FLOW] * 9 + [slow] * 3) == Scores(1, 100, "high")


def test_exit_status_counts_the_level_but_not_advisory_findings():
    warning = structs.replace(REPORT, findings=[structs.replace(FLOW, severity="warning")])
    advisory = structs.replace(REPORT, findings=[structs.replace(FLOW, advisory=True)])
    assert [warning.exit_status(level) for level in ("critical", "warning", "info", "never")] == [0, 1, 1, 0]
    assert (advisory.exit_status("info"), INCOMPLETE.exit_status("never")) == (0, 3)
