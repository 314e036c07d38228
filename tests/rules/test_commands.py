import io

import pytest

from tests.support.model_server import finding, in_turn, reviewer

RULE = ".redline/rules/no-say.md"
EXAMPLES = "## Bad\n```python\nsay(1)\n```\n## Good\n```python\nlog(1)\n```\n"


def statuses(outcome):
    return [(example["status"], example["line"]) for test in outcome.json for example in test["examples"]]


def test_list_tells_origin_enforcement_and_cost(repo, redline):
    repo.write({RULE: "---\nmatch: say($A)\nglobs: *.py\n---\nLog it.", "web/AGENTS.md": "Never use jQuery."})
    listed = {entry["id"]: entry for entry in redline("rules", "list", "--format", "json").json}

    facts = ("path", "source", "dialect", "enforced_by", "globs")
    assert [listed["no-say"][fact] for fact in facts] == [RULE, "repository", "redline", "syntax", ["*.py"]]
    assert listed["no-say"]["tokens"] == 0 < listed["web/AGENTS"]["tokens"]
    assert listed["hardcoded-secret"]["enforced_by"] == "check"
    for_path = redline("rules", "list", "web/a.ts").stdout
    assert "the path matches web/**" in for_path
    assert "no-say" not in for_path
    assert "outside its globs" in redline("rules", "show", "no-say", "--path", "web/a.ts").stdout
    assert "(line 1) Never use jQuery." in redline("rules", "show", "web/AGENTS.md").stdout


def test_list_warns_only_of_always_on_rules_that_crowd_the_window(repo, redline):
    demands = "".join(f"- Keep promise number {number} in every file.\n" for number in range(400))
    repo.write({"web/AGENTS.md": demands})
    assert redline("rules", "list").stderr == ""
    repo.write({"AGENTS.md": demands})
    assert "always-on rules take" in redline("rules", "list").stderr


def test_a_new_rule_passes_its_test_and_overwrites_nothing(repo, redline):
    assert redline("rules", "new", "mine").status == 0
    assert statuses(redline("rules", "test", "--format", "json")) == [("passed", 16), ("passed", 22)]
    assert redline("rules", "new", "mine").status == 2
    assert redline("rules", "new", "../mine").status == 2


@pytest.mark.parametrize(
    ("fields", "examples", "expected"),
    [
        ("match: other($A)", EXAMPLES, [("missing", 5), ("passed", 9)]),
        ("match: $F($A)", EXAMPLES, [("passed", 5), ("noisy", 10)]),
        ("match: say($A)", "## 反例\n```py\nsay(1)\nlog(2)  # redline: expect\n```", [("missing", 7)]),
        ("match: say($A)", "## Bad\n```py\nsay(1)\nsay(2)  # redline: expect\n```", [("noisy", 6)]),
        ("match: say($A)\nfix: log($A", "## Bad\n```js\nsay(1)\n```", [("broken fix", 6)]),
        ("match: say($A)\nglobs: src/web/*.ts", "## Bad\n```\nsay(1)\n```", [("passed", 6)]),
        ("match: say($A)\nglobs: *.java", "## Bad\n```py\nsay(1)\n```", [("missing", 6)]),
        ("match: {kind: field_declaration}", "## Bad\n```java\nprivate int a;\n```", [("passed", 5)]),
        (
            "match: say($A)\nglobs: web/",
            "## Bad\n```py a.py\n```\n```py web/b.py\nsay(1)\n```\n### Elsewhere\n```py c.py\nsay(1)\n```",
            [("passed", 6), ("missing", 12)],
        ),
        (
            "match: say($A)",
            "## Good\n```py a.py before\nsay(1)\n```\n```py a.py\nsay(1)\nlog(2)\n```",
            [("passed", 5)],
        ),
    ],
)
def test_examples_are_missing_noisy_or_pass(repo, redline, fields, examples, expected):
    repo.write({RULE: f"---\n{fields}\n---\n{examples}"})
    outcome = redline("rules", "test", "--format", "json")
    assert statuses(outcome) == expected
    assert outcome.status == any(status != "passed" for status, _ in expected)


def test_prose_is_not_tested_without_a_model(repo, redline):
    repo.write({RULE: f"Never say.\n{EXAMPLES}"})
    outcome = redline("rules", "test", "--format", "json")
    assert (outcome.status, outcome.json[0]["status"]) == (0, "not tested")


def test_prose_is_tested_against_the_model(repo, redline, model_server):
    repo.write({RULE: f"Never say.\n{EXAMPLES}"})
    assert statuses(redline("rules", "test", "--format", "json")) == [("missing", 3), ("passed", 7)]
    model_server.script = reviewer(finding("say(1)", rule="no-say"))
    assert redline("rules", "test").status == 0
    model_server.script = in_turn("no idea")
    assert redline("rules", "test").status == 3


def test_a_draft_is_retried_until_it_passes_and_then_needs_no_model(repo, redline, model_server):
    repo.write({RULE: f"---\nglobs: *.py\n---\n不要用 say。\n{EXAMPLES}".replace("\n", "\r\n").encode("gbk")})
    repo.write({"a.py": "say('hi')\n"})
    model_server.script = in_turn({"match": "say("}, {"match": "$F($A)"}, {"match": "say($$$)"})

    outcome = redline("rules", "draft", "no-say", "--yes")

    assert "a.py:1: say('hi')" in outcome.stdout
    assert "noisy" in model_server.requests[2].prompt
    assert (
        (repo.root / RULE)
        .read_bytes()
        .startswith("---\r\nglobs: *.py\r\nmatch: say($$$)\r\n---\r\n不".encode("gbk"))
    )
    assert redline("scan", "--format", "json").found == [("no-say", "a.py", 1)]


@pytest.mark.parametrize(
    ("examples", "answer", "source"),
    [
        (
            "## Bad\n```python\nfor x in y: say(x)\n```\n## Good\n```python\nsay(1)\n```",
            {"match": "say($A)", "where": '{"match": {"in_loop": true}}', "regex": ""},
            {"a.py": "say(1)\nfor x in [1]: say(x)\n"},
        ),
        (
            "## Bad\n```sql\nDROP TABLE a;\n```\n## Good\n```sql\n-- drop table a\n```",
            {"match": "", "regex": r"(?i)\bdrop\s+table"},
            {"a.sql": "select 1;\ndrop table b;\n"},
        ),
        (
            "## Bad\n```xml\n<a>${b}</a>\n```\n## Good\n```xml\n<a>#{b}</a>\n```",
            {"match": "${$X}"},
            {"a.xml": "<a>\n${c}</a>"},
        ),
        (
            "## Bad\n```ts core/a.ts\nimport '../web/b'\n```\n```ts web/b.ts\nexport {}\n```\n"
            "## Good\n```ts core/a.ts\nexport {}\n```",
            {"layers": '["web", "core"]'},
            {"core/c.ts": "\nimport '../web/d'", "web/d.ts": "export {}"},
        ),
    ],
)
def test_a_draft_may_use_where_a_regex_markup_or_layers(
    repo, redline, model_server, examples, answer, source
):
    repo.write({RULE: f"Never do that.\n{examples}\n"} | source)
    model_server.script = in_turn(answer)
    drafted = redline("rules", "draft", "no-say", "--yes")
    assert drafted.status == 0, drafted.stderr
    assert redline("scan", "--no-model", "--format", "json").found == [("no-say", next(iter(source)), 2)]


@pytest.mark.parametrize(
    ("match", "answer", "status"), [("other()", "y\n", 1), ("say($A)", "n\n", 0), ("say($A)", "", 0)]
)
def test_nothing_is_written_without_a_passing_draft_and_consent(
    repo, redline, model_server, monkeypatch, match, answer, status
):
    repo.write({RULE: f"Never say.\n{EXAMPLES}"})
    model_server.script = in_turn({"match": match})
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    assert redline("rules", "draft", "no-say").status == status
    assert (repo.root / RULE).read_text() == f"Never say.\n{EXAMPLES}"


def test_one_clause_of_many_becomes_its_own_rule_and_leaves_the_prompt(repo, redline, model_server):
    repo.write({"web/AGENTS.md": "## Must\n- Never say\n- Keep it short\n"})
    model_server.script = in_turn({"match": '{"any": [{"pattern": "say($A)"}]}'})
    assert "--clause" in redline("rules", "draft", "web/AGENTS").stderr

    drafted = redline(
        "rules", "draft", "web/AGENTS", "--clause", 1, "--bad", "say(1)", "--good", "log(1)", "-y"
    )

    assert drafted.status == 0, drafted.stderr
    repo.commit()
    repo.write(dict.fromkeys(["web/a.py", "b.py"], "say = print\nsay(1)\n"))
    model_server.script = reviewer()
    model_server.requests.clear()
    findings = redline("review", "--format", "json").json["findings"]
    (found,) = [each for each in findings if each["rule"] != "undefined-name"]
    assert (found["path"], found["source"], found["severity"]) == ("web/a.py", "check", "critical")
    prompts = " ".join(request.messages[0][1] for request in model_server.requests)
    assert "Keep it short" in prompts
    assert "Never say" not in prompts


def test_a_draft_keeps_the_clauses_that_built_in_rules_enforce(repo, redline, model_server):
    text = f"- Never say.\n- No System.out.\n{EXAMPLES}"
    repo.write({RULE: text})
    model_server.script = in_turn({"match": "say($A)"})
    assert redline("rules", "draft", "no-say", "-y").status == 0
    assert (repo.root / RULE).read_text() == text
