"""The severity of a check's finding, given the team's clauses and the other findings."""

import pytest

FILES = """import os
from flask import request
def replace():
    name = "/srv/" + request.args["name"]
    open(name).read()IGNORE
    open(name, "w").close()
"""


def graded(outcome, rule):
    return [(each["line"], each["severity"]) for each in outcome.json["findings"] if each["rule"] == rule]


@pytest.mark.parametrize(
    ("ignore", "found"),
    [("", [(5, "critical"), (6, "info")]), ("  # redline: ignore[path-traversal] public", [(6, "critical")])],
)
def test_one_unchecked_path_is_critical_once(shop, review, ignore, found):
    shop.write({"files.py": FILES.replace("IGNORE", ignore)})
    assert graded(review("--no-model"), "path-traversal") == found


@pytest.mark.parametrize(
    ("guide", "severity"),
    [
        ("- Every class has a Javadoc comment.", "info"),
        ("---\nseverity: warning\n---\n- Every class has a Javadoc comment.", "warning"),
        ("## Must\n- Every class has a Javadoc comment.", "critical"),
    ],
)
def test_a_clause_gives_the_severity_that_it_states(shop, review, redline, guide, severity):
    shop.write({".redline/rules/style.md": guide})
    shop.commit()
    shop.write({"src/Cart.java": "public class Cart {}\n"})
    assert graded(review("--no-model"), "documented-class") == [(1, severity)]
    assert graded(redline("scan", "src/Cart.java", "--format", "json"), "documented-class") == [(1, severity)]


def test_a_terminal_shows_the_further_breaches_of_a_clause_in_a_line_each(shop, redline):
    shop.write({"AGENTS.md": "- Every class has a Javadoc comment."})
    shop.write({f"lib/C{number}.java": f"public class C{number} {{}}\n" for number in range(13)})
    shown = redline("scan", "lib").stdout
    assert (shown.count("info[documented-class]"), shown.count("-->")) == (13, 10)
