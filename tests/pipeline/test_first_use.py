"""The slips of somebody who is new to Redline."""

import json

import pytest

from tests.support.faults import FAULT, java
from tests.support.model_server import model_server  # noqa: F401

GUIDE = {"CLAUDE.md": "# Shop\n\n- Never catch Exception.\n"}


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["HEAD~1"], "`--commit REV`"),
        (["src"], "`redline scan src`"),
        (["fix.patch"], "`--patch fix.patch`"),
        (["https://forge.example/shop/pulls/1"], "`--pr URL`"),
        (["--base", "mian"], "Did you mean `main`?"),
        (["--base", "master"], "Did you mean `main`?"),
    ],
)
def test_a_change_that_is_named_the_wrong_way(shop, redline, arguments, advice):
    outcome = redline("review", *arguments)
    assert outcome.status == 2 and advice in outcome.stderr


def test_a_repository_with_nothing_in_it(repo, redline):
    assert "has no commits yet" in redline("review", "--commit", "HEAD").stderr
    assert "there is no file" in redline("scan").stdout


def test_a_clean_tree_points_to_committed_work(shop, redline):
    outcome = redline("review")
    assert outcome.status == 0 and "--commit HEAD" in outcome.stderr


def test_a_report_has_the_format_of_its_name_unless_one_is_given(shop, redline, tmp_path):
    def written(name, *arguments):
        assert redline("review", "--output", tmp_path / name, *arguments).status == 0
        return (tmp_path / name).read_text()

    assert json.loads(written("r.json"))["status"] == "complete"
    assert json.loads(written("r.SARIF"))["version"] == "2.1.0"
    assert written("r.md").startswith("# Review")
    assert written("r.html").lower().startswith("<!doctype html>")
    assert written("r.log").startswith("Nothing to review")
    assert json.loads(written("quality.json", "--format", "gitlab")) == []
    assert written("plan.md", "--plan").startswith("Plan for")


def test_one_cause_of_failure_is_told_once(repo, redline):
    repo.commit({".redline/rules/errors.md": "Never catch Exception.\n"})
    repo.write({f"{number:02}.py": "x = 1\n" for number in range(12)})

    outcome = redline("review")

    [failure] = [line for line in outcome.stdout.splitlines() if line.startswith("failed")]
    assert failure.endswith("09.py and 2 more: no model judged the rule errors")
    assert outcome.status == 3


def test_a_model_that_never_answered_is_not_said_to_have_judged(shop, review, model_server):  # noqa: F811
    model_server.script = lambda request: "I cannot help with that."
    shop.write({"src/Orders.java": java("first();", "third();")})

    summary = review().json["summary"]

    assert "finished no file" in summary and "Judged by" not in summary


def test_a_rule_that_was_saved_under_another_ending_is_named(shop, review):
    shop.write(
        {".redline/rules/logging.md.txt": "Use the logger.\n", ".redline/rules/diagram.png": b"\0" * 9}
    )
    [note] = review().json["notes"]
    assert "logging.md.txt" in note and "`.md`" in note


def test_a_rule_of_one_sentence_is_not_its_own_advice(repo, review):
    rule = f"---\nglobs: '*.java'\nmatch: {FAULT}\n---\nUse the logger.\n"
    repo.write({".redline/rules/own.md": rule, "Orders.java": java(FAULT)})
    [finding] = [each for each in review().json["findings"] if each["rule"] == "own"]
    assert (finding["message"], finding["suggestion"]) == ("Use the logger.", "")


def test_a_rule_is_shown_with_its_examples(repo, redline):
    shown = redline("rules", "show", "java-week-year").stdout
    assert "## Bad\n\n```java" in shown and "## Good\n\n```java" in shown


@pytest.mark.parametrize(
    "guide",
    ["AGENTS.md", "CLAUDE.md", ".cursorrules", ".github/copilot-instructions.md", ".claude/rules/a.md"],
)
def test_a_guide_for_another_assistant_needs_no_model(repo, review, guide):
    repo.commit({guide: "- Never catch Exception.\n"})
    repo.write({"cart.py": "x = 1\n"})
    outcome = review()
    assert (outcome.status, outcome.coverage["cart.py"]["status"]) == (0, "reviewed")
    assert outcome.json["summary"].endswith(f"Only the checks ran, with no model; not judged: {guide}.")
    assert [rule["status"] for rule in outcome.json["rules"]].count("unchecked") == 1


def test_a_guide_that_is_asked_for_by_name_needs_a_model(repo, review):
    repo.commit(GUIDE)
    repo.write({"cart.py": "x = 1\n"})
    assert review("--rule", "CLAUDE").status == 3


@pytest.mark.parametrize("guides", [GUIDE, {}])
def test_the_settings_may_require_a_model(repo, review, guides):
    repo.commit(guides | {".redline/config.toml": "require_model = true\n"})
    assert review().status == 0
    repo.commit({"cart.py": "x = 1\n", ".redline/config.toml": "require_model = false\n"})
    outcome = review("--commit", "HEAD")
    assert outcome.status == 3 and "require_model" in outcome.coverage["cart.py"]["reason"]
    assert review("--commit", "HEAD", "--no-model").status == 0


def test_the_evidence_shows_a_fault_far_into_its_line(shop, redline):
    columns = ", ".join(f"column_{number}" for number in range(90))
    query = f'    db.execute("SELECT {columns} FROM orders WHERE name = " + customer)\n'
    shop.write(
        {"app.py": f"from flask import request\ndef find(db):\n    customer = request.args['c']\n{query}"}
    )

    assert 'WHERE name = " + customer)' in redline("review").stdout
