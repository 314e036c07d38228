"""From a model's answer to a finding."""

import json

import pytest

from tests.review_model.samples import AFTER, BEFORE, FAULTY_LINE, change, reviews
from tests.support.model_server import Fault, finding, reviewer

LOGGING_RULE = """\
---
description: Arithmetic
severity: info
---
## Must
- Guard every division against zero.
## Notes
- Name a variable after what it holds.
"""


def answering(*findings):
    return lambda request: {"valid": True} if request.is_verification else {"findings": list(findings)}


@pytest.mark.parametrize("provider", ["ollama", "openai", "anthropic"])
def test_a_verified_finding_fails_the_review(repo, review, model_server, monkeypatch, provider):
    for name, value in model_server.environment(provider).items():
        monkeypatch.setenv(name, value)
    change(repo)
    model_server.script = reviewer(finding(FAULTY_LINE, severity="critical", line=40, replacement="return 0"))
    result = review()
    assert (result.status, result.found) == (1, [("bug", "cart.py", 3)])
    assert result.json["findings"][0]["replacement"] == "    return 0"
    assert result.json["usage"]["calls"] == 2
    assert not any(request.tools for request in model_server.requests)


@pytest.mark.parametrize(
    "quote",
    [
        "return sum( items )/count",
        "3+    return sum(items) / count",
        "+    return sum(items) / count;",
        "`return sum(items) / count`",
        "```python\nreturn sum(items) / count\n```",
        "return sum(items) / count\n...\nreturn nothing_like_it",
        "/ count",
    ],
)
def test_a_loose_quote_finds_its_line(repo, review, model_server, quote):
    change(repo)
    model_server.script = answering(finding(quote, path="elsewhere.py", line="L9"))
    assert review().found == [("bug", "cart.py", 3)]


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        (finding("return sum(items) / size"), "quoted no code"),
        (finding("", line=3), "quoted no code"),
        (finding("s", line=3), "quoted no code"),
        (finding(FAULTY_LINE, rule="made-up"), "cited no real rule"),
        (finding("return items[0]", line=9), "does not affect"),
        (finding(FAULTY_LINE, replacement="return sum(items)/count"), "already there"),
        (finding(FAULTY_LINE, suggestion=f"`{FAULTY_LINE}`"), "already there"),
    ],
)
def test_an_unfounded_claim_is_dropped_and_counted(repo, review, model_server, claim, reason):
    change(repo)
    model_server.script = answering(claim)
    result = review()
    assert (result.status, result.found) == (0, [])
    assert reason in " ".join(result.json["notes"])


def test_equal_lines_are_told_apart(repo, review, model_server):
    text = "def a(x):\n    use(x.y)\n    x = x.next\n    use(x.y)\n"
    repo.write({"a.py": text, "pkg/b.py": text})
    claims = [finding("use(x.y)", path="b.py", line=line) for line in (30, 31, 31)]
    model_server.script = answering(*claims)
    assert review().found == [("bug", "pkg/b.py", 2), ("bug", "pkg/b.py", 4)]


@pytest.mark.parametrize(("quote", "removed_line"), [("if not items:", 7), ("return items[0]", None)])
def test_a_removed_guard_can_be_reported(repo, review, model_server, quote, removed_line):
    repo.commit({"cart.py": BEFORE})
    repo.write({"cart.py": BEFORE.replace("    if not items:\n        return None\n", "")})
    model_server.script = reviewer(finding(quote))
    [found] = review().json["findings"]
    assert (found["line"], found.get("removed_line")) == (7, removed_line)
    assert (
        "6 def first(items):\n7-    if not items:\n8-        return None\n7 "
        in reviews(model_server)[0].prompt
    )


def test_a_fix_for_part_of_a_line_becomes_a_whole_line(repo, review, model_server):
    change(repo)
    model_server.script = reviewer(finding("/ count", replacement="/ (count or 1)"))
    assert review().json["findings"][0]["replacement"] == "    return sum(items) / (count or 1)"


def test_a_finding_cites_its_clause_and_takes_its_severity(repo, review, model_server):
    change(repo, **{".redline/rules/maths.md": LOGGING_RULE})
    model_server.script = reviewer(finding(FAULTY_LINE, "maths#1"), finding(FAULTY_LINE, "maths#2"))
    first, second = review().json["findings"]
    assert (first["rule"], first["severity"], second["severity"]) == ("maths", "critical", "info")
    assert (first["clause"]["path"], first["clause"]["line"]) == (".redline/rules/maths.md", 6)
    assert "Guard every division" in first["clause"]["text"]


def test_a_team_rule_named_like_a_general_concern_leaves_that_concern_in(repo, review, model_server):
    change(repo, **{".redline/rules/security.md": "Never log a customer's address."})
    review()
    assert "[general-security] injection" in model_server.requests[0].prompt
    assert "[security] Never log" in model_server.requests[0].prompt


def test_the_settings_switch_a_general_concern_off(repo, review, model_server):
    change(repo, **{".redline/config.toml": '[severity]\nquality = "off"\nbug = "info"\n'})
    model_server.script = reviewer(finding(FAULTY_LINE, "quality"), finding(FAULTY_LINE))
    assert [(each["rule"], each["severity"]) for each in review().json["findings"]] == [("bug", "info")]


def test_duplicates_merge_with_each_other_and_with_a_check(repo, review, model_server):
    rule = "---\nmatch: launch($A)\ncategory: security\n---\nNever launch.\n"
    change(repo, **{".redline/rules/no-launch.md": rule})
    repo.write({"cart.py": AFTER + "launch(text)\n"})
    claims = [finding(FAULTY_LINE), finding("/ count"), finding(FAULTY_LINE, "quality")]
    model_server.script = reviewer(*claims, finding("launch(text)", "security"))
    assert sorted(review().found) == [("bug", "cart.py", 3), ("no-launch", "cart.py", 10)]


def test_a_refuted_finding_is_dropped(repo, review, model_server):
    change(repo)
    model_server.script = reviewer(finding(FAULTY_LINE), valid=False)
    assert review().found == []
    assert model_server.requests[1].claims == [f"[bug] cart.py:3 `{FAULTY_LINE}`: This is wrong."]


@pytest.mark.parametrize(
    "verdict", [Fault(500), {"reason": "unsure"}, {"valid": "perhaps"}, {"findings": []}]
)
def test_a_failed_verification_keeps_the_finding_and_fails_the_file(repo, review, model_server, verdict):
    change(repo)
    model_server.script = lambda request: verdict if request.is_verification else [finding(FAULTY_LINE)]
    result = review()
    assert (result.status, result.json["findings"][0]["advisory"]) == (3, True)


@pytest.mark.parametrize(
    ("routing", "model", "calls"), [("verify_findings = false", "", 1), ("", "advisory = true", 2)]
)
def test_unverified_and_advisory_findings_do_not_block(
    repo, review, model_server, configure, routing, model, calls
):
    configure(routing, small=model)
    change(repo)
    model_server.script = reviewer(finding(FAULTY_LINE, severity="critical"))
    result = review()
    assert (result.status, len(result.found), len(model_server.requests)) == (0, 1, calls)


def test_the_verifier_sees_where_an_import_is_used(repo, review, model_server):
    text = BEFORE + "\n\ndef home():\n    return Path.home()\n"
    repo.commit({"cart.py": text})
    repo.write({"cart.py": "from pathlib import Path\n\n\n" + text})
    model_server.script = reviewer(finding("from pathlib import Path", "quality", message="Unused."))
    review()
    assert "return Path.home()" in model_server.requests[-1].prompt


def test_the_verifier_sees_dismissals_of_the_rule(repo, redline, review, model_server):
    change(repo)
    model_server.script = reviewer(finding(FAULTY_LINE))
    [found] = review().json["findings"]
    assert redline("dismiss", found["id"], "--why", "A cart is never empty.").status == 0
    repo.write({"other.py": f"def mean(items, count):\n    {FAULTY_LINE}\n"})
    review()
    assert "A cart is never empty." in model_server.requests[-1].prompt


@pytest.mark.parametrize(("verdict", "status", "count"), [(True, 1, 1), (False, 0, 0), (None, 3, 0)])
def test_a_confirm_rule_has_its_matches_judged(repo, review, model_server, verdict, status, count):
    rule = "---\nmatch: $A / $B\nconfirm: true\nseverity: critical\n---\nThe divisor may be zero.\n"
    change(repo, **{".redline/rules/division.md": rule})
    model_server.script = reviewer(valid=verdict)
    result = review()
    assert (result.status, result.found) == (status, [("division", "cart.py", 3)] * count)
    assert any("[division] The divisor may be zero." in request.prompt for request in model_server.requests)


def test_roles_and_rules_go_to_their_models(repo, review, model_server, configure):
    configure('review = "small"\nverify = "judge"\nrules.routed = "large"', small="", large="", judge="")
    rules = {"hard": "---\nmodel: large\n---\nBe hard.", "routed": "Be routed."}
    rules["forged"] = "---\nmodel: openai:other\n---\nBe forged."
    change(repo, **{f".redline/rules/{name}.md": text for name, text in rules.items()})
    model_server.script = reviewer(finding(FAULTY_LINE))
    assert "`openai:other`" in json.dumps(review().json["notes"])
    asked = {request.body["model"]: request.prompt for request in model_server.requests}
    assert set(asked) == {"small", "large", "judge"} and "Claim 1" in asked["judge"]
    assert "Be forged." in asked["small"] and "Be hard." not in asked["small"]
    assert "Be hard." in asked["large"] and "Be routed." in asked["large"]
    model_server.requests.clear()
    review("--model", "small")
    assert {request.body["model"] for request in model_server.requests} == {"small"}


def test_findings_come_in_chinese(repo, review, model_server):
    change(repo, **{".redline/config.toml": 'language = "zh"'})
    model_server.script = reviewer(finding(FAULTY_LINE, message="可能除以零。"))
    assert review().json["findings"][0]["message"] == "可能除以零。"
    assert "简体中文" in model_server.requests[0].prompt


@pytest.mark.parametrize("label", ["[Bug]", " bug. ", "ｂｕｇ"])
def test_a_rule_is_known_however_it_is_typed(repo, review, model_server, label):
    change(repo)
    model_server.script = reviewer(finding(FAULTY_LINE, label))
    assert review().found == [("bug", "cart.py", 3)]
