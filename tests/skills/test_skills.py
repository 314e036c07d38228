import json
import shutil
from pathlib import Path

import pytest

from redline.errors import RedlineError
from redline.skills.discovery import find_skills
from redline.tools.skills import skill_tools
from tests.support.gates import gate_on
from tests.support.model_server import Reply, finding, in_turn, reviewer
from tests.support.services import require_program

EXAMPLE = Path(__file__).parents[2] / "examples/skills/team-standards"


def skill(name, description="Does things", body="Do it well.", extra=""):
    return f"---\nname: {name}\ndescription: {description}\n{extra}---\n{body}\n"


def listed(redline):
    return {entry["name"]: entry for entry in redline("skills", "list", "--format", "json").json}


def test_every_place_is_read_and_the_project_wins(repo, redline, home):
    places = [
        ".redline/skills",
        ".agents/skills",
        ".claude/skills",
        ".atomcode/skills",
        ".redline/packs/p/skills",
    ]
    repo.write({f"{place}/s{number}/SKILL.md": skill(f"s{number}") for number, place in enumerate(places)})
    repo.write({".gitignore": ".claude/\n"})
    for directory in (
        Path.home() / ".claude/skills/s0",
        Path.home() / ".agents/skills/mine",
        home / "skills/own",
    ):
        directory.mkdir(parents=True)
        (directory / "SKILL.md").write_text(skill(directory.name))

    assert {name: entry["origin"] for name, entry in listed(redline).items()} == {
        **dict.fromkeys(["s0", "s1", "s2", "s3"], "project"),
        "s4": "pack",
        "mine": "home",
        "own": "home",
    }


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("---\nname: a\ndescription: Use when: it fits\nauthor: x\n---\nBody", "Use when: it fits"),
        ("---\nname: a\ndescription: >\n  Two\n  lines\n---\nBody", "Two lines"),
        ("---\r\nname: a\r\ndescription: 代码审查规范\r\n---\r\n正文".encode("gbk"), "代码审查规范"),
        ("\ufeff---\nname: a\ndescription: 'Quoted'\n---\n", "Quoted"),
        ("# Title\n\nFirst line.\n", "First line."),
    ],
)
def test_skills_as_people_write_them(repo, redline, text, description):
    repo.write({".claude/skills/a/SKILL.md": text})
    assert listed(redline)["a"]["description"] == description


@pytest.mark.parametrize(
    "written", ["Read Bash(git add:*)", "Read, Bash(git add:*)", "[Read, 'Bash(git add:*)']"]
)
def test_allowed_tools_in_each_form(repo, redline, written):
    repo.write({".claude/skills/a/SKILL.md": skill("a", extra=f"allowed-tools: {written}\n")})
    assert listed(redline)["a"]["allowed_tools"] == ["Read", "Bash(git add:*)"]


def test_a_broken_skill_is_reported_and_spares_the_others(repo, redline):
    repo.write({".claude/skills/a/SKILL.md": "---\nname: a\n", ".claude/skills/b/SKILL.md": skill("b")})
    outcome = redline("skills", "list", "--format", "json")
    assert [entry["name"] for entry in outcome.json] == ["b"]
    assert outcome.stderr.count(".claude/skills/a/SKILL.md:1: the front matter is never closed") == 1
    assert "never closed" in redline("skills", "show", "a").stderr


def test_a_copy_that_kept_its_originals_name_goes_by_its_directory(repo, redline):
    repo.write(
        {".claude/skills/a/SKILL.md": skill("b", "Copy"), ".claude/skills/b/SKILL.md": skill("b", "First")}
    )
    assert {name: entry["description"] for name, entry in listed(redline).items()} == {
        "a": "Copy",
        "b": "First",
    }


def test_links_are_followed_only_inside_the_repository(repo, redline, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/SKILL.md").write_text(skill("outside"))
    repo.write(
        {"docs/inside/SKILL.md": skill("inside"), "docs/inside/.env": "A=1", ".claude/skills/.keep": ""}
    )
    (repo.root / ".claude/skills/inside").symlink_to("../../docs/inside")
    (repo.root / ".claude/skills/outside").symlink_to(tmp_path / "outside")
    (repo.root / "docs/inside/leak.md").symlink_to(tmp_path / "outside/SKILL.md")

    assert list(listed(redline)) == ["inside"]
    for path in ("leak.md", ".env", "../../.claude/skills/.keep"):
        assert "has no file" in redline("skills", "show", "inside", path).stderr


def test_skills_load_in_three_steps(repo, redline, model_server):
    repo.write(
        {
            ".claude/skills/used/SKILL.md": skill("used", "USED-DESCRIPTION", "USED-BODY"),
            ".claude/skills/used/references/more.md": "USED-REFERENCE",
            ".claude/skills/unused/SKILL.md": skill("unused", "UNUSED-DESCRIPTION", "IDLE-BODY"),
            ".claude/skills/unused/references/idle.md": "IDLE-REFERENCE",
            ".claude/skills/a/SKILL.md": skill("a", "MANUAL", "MANUAL", "disable-model-invocation: true\n"),
            ".claude/skills/b/SKILL.md": skill("b", "MANUAL", "MANUAL", "trigger: manual\n"),
        }
    )
    model_server.script = in_turn(
        Reply(tool_calls=[("load_skill", {"name": "used"}), ("load_skill", {"name": "a"})]),
        Reply(tool_calls=[("read_skill_file", {"name": "used", "path": "references/more.md"})]),
        "Done.",
    )
    assert redline("ask", "Help").status == 0

    first, second, third = (json.dumps(request.body) for request in model_server.requests)
    assert "used: USED-DESCRIPTION" in first and "unused: UNUSED-DESCRIPTION" in first
    assert "USED-BODY" not in first and "USED-BODY" in second
    assert "USED-REFERENCE" not in second and "USED-REFERENCE" in third
    assert "only a person can start" in third
    assert not any(word in third for word in ("IDLE", "idle.md", "MANUAL"))


def test_more_skills_than_the_window_holds_can_be_searched(repo, redline, model_server):
    repo.write(
        {f".claude/skills/s{n}/SKILL.md": skill(f"s{n}", f"topic{n} " + "word " * 60) for n in range(100)}
    )
    model_server.script = in_turn(Reply(tool_calls=[("list_skills", {"query": "topic99"})]), "Done.")
    assert redline("ask", "Help").status == 0
    first, second = model_server.requests
    assert "topic99" not in first.prompt and "`list_skills` finds them" in first.prompt
    assert '"s99"' in second.tool_results[0]


def test_a_person_can_run_a_manual_skill_whose_body_stays_text(repo, redline, model_server):
    body = "Fill {name} in. !`touch made.txt`"
    repo.write(
        {
            ".claude/skills/a/SKILL.md": skill(
                "a", body=body, extra="trigger: manual\nallowed-tools: write_file\n"
            )
        }
    )
    model_server.script = in_turn("Filled.")
    outcome = redline("run", "a", "the", "form")
    assert (outcome.status, outcome.stdout) == (0, "Filled.\n")
    [request] = model_server.requests
    assert body in request.prompt and request.messages[-1] == ("user", "the form")
    assert "read_file" in request.tools and "write_file" not in request.tools
    assert not (repo.root / "made.txt").exists()


@pytest.mark.service
def test_scripts_run_in_the_sandbox_on_a_copy(repo, redline, model_server):
    require_program("bwrap")
    shutil.copytree(EXAMPLE, repo.root / ".redline/skills/team-standards")
    probe = 'echo "$1"; touch made.txt; cat .env'
    repo.write({"db/V1__a.sql": "", "db/V1__b.sql": "", ".env": "A=1"})
    repo.write({".redline/skills/team-standards/scripts/probe.sh": probe})

    def script(path, *arguments):
        return "run_skill_script", {"name": "team-standards", "path": path, "arguments": arguments}

    calls = [
        script("scripts/check_migrations.py"),
        script("scripts/probe.sh", "$(id); x"),
        script("SKILL.md"),
    ]
    model_server.script = in_turn(Reply(tool_calls=calls), "Done.")
    check, probed, other = redline("run", "team-standards", "--format", "json").json["steps"][0]["calls"]

    assert check["result"]["exit_status"] == 1
    assert check["result"]["output"] == "same version: db/V1__a.sql, db/V1__b.sql\n"
    assert probed["result"]["output"] == "$(id); x\ncat: .env: No such file or directory\n"
    assert other["outcome"] == "refused" and not (repo.root / "made.txt").exists()


def test_a_review_holds_the_change_to_the_skills_clauses(repo, redline, model_server):
    shutil.copytree(EXAMPLE, repo.root / ".redline/skills/team-standards")
    repo.commit()
    repo.write({"src/Order.java": "class Order {\n    double totalPrice;\n}\n"})

    assert redline("review", "--format", "json").status == 0
    assert "BigDecimal" not in model_server.requests[-1].prompt

    model_server.script = reviewer(
        finding("double totalPrice;", rule="team-standards", message="Money is a double")
    )
    outcome = redline("review", "--skill", "team-standards", "--format", "json")
    assert outcome.found == [("decimal-money", "src/Order.java", 2)]
    clause = outcome.json["findings"][0]["clause"]
    assert (clause["path"], clause["line"]) == (".redline/skills/team-standards/SKILL.md", 12)
    assert any("Every foreign key has an index" in request.prompt for request in model_server.requests)
    assert "Did you mean `team-standards`" in redline("review", "--skill", "team-standard").stderr


@pytest.mark.service
def test_a_script_ends_when_its_call_is_cancelled(repo):
    require_program("bwrap")
    repo.write({".claude/skills/a/SKILL.md": skill("a"), ".claude/skills/a/scripts/wait.sh": "sleep 20"})
    gate = gate_on(repo.root)
    gate = gate.narrowed(adding=skill_tools(find_skills(gate.workspace.policy(), gate.home)))

    def cancel(stage, done, total):
        raise RedlineError("the call was cancelled")

    call = gate.call("run_skill_script", {"name": "a", "path": "scripts/wait.sh"}, cancel)
    assert (call.outcome, call.text) == ("failed", "the call was cancelled")
