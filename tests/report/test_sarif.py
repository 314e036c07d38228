"""SARIF as GitHub's code scanning takes and shows it."""

import json

from redline.findings import Report
from redline.report import sarif
from tests.support.faults import FAULT, RULE, RULE_PATH, TOKEN, java


def run_of(outcome):
    [run] = outcome.json["runs"]
    return run, {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}


def test_a_failed_file_is_a_result_in_a_run_that_github_accepts(repo, redline):
    repo.commit({RULE_PATH: RULE})
    repo.write({"Orders.java": java(FAULT), "订单/Broken.java": "class { void ( { int ) ] \n" * 9})
    outcome = redline("review", "--format", "sarif")
    run, rules = run_of(outcome)
    assert outcome.status == 3
    assert [each["executionSuccessful"] for each in run["invocations"]] == [True]
    assert "error" in [each["level"] for each in run["invocations"][0]["toolExecutionNotifications"]]
    failure, finding = run["results"]
    assert (failure["ruleId"], failure["level"], finding["ruleId"]) == (
        "review-incomplete",
        "error",
        "no-print",
    )
    assert list(rules)[failure["ruleIndex"]] == "review-incomplete"
    assert "syntax error" in failure["message"]["text"]
    place = failure["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == (
        "%E8%AE%A2%E5%8D%95/Broken.java",
        1,
    )


def test_an_incomplete_review_that_names_no_file_is_not_successful():
    [run] = json.loads(sarif.render(Report(status="incomplete", summary="")))["runs"]
    assert run["invocations"][0]["executionSuccessful"] is False


def test_every_rule_has_a_full_description_and_help_within_githubs_limits(repo, redline):
    prose = f"# Logging\n\nUse SLF4J,\nnot {TOKEN}. {'It is faster. ' * 100}\n\nSee `Log`.\n"
    many = f"cwe: {list(range(1, 30))}\nseverity:"
    repo.commit({RULE_PATH: RULE.replace("Use SLF4J.\n", prose).replace("severity:", many)})
    repo.write({"Orders.java": java(FAULT)})
    outcome = redline("review", "--format", "sarif")
    _, rules = run_of(outcome)
    assert TOKEN not in outcome.stdout
    for rule in rules.values():
        assert 0 < len(rule["fullDescription"]["text"]) <= 1024
        assert rule["help"]["text"] and len(rule["properties"]["tags"]) <= 20
    assert rules["no-print"]["fullDescription"]["text"].startswith("Use SLF4J, not [masked")
    assert rules["no-print"]["help"]["markdown"].endswith("See `Log`.")
