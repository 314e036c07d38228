import subprocess
import sys

import pytest

from redline.errors import RedlineError
from redline.git.snapshot import Snapshot, memory_entry
from redline.git.sources import whole_files
from tests.support.reviews import session_of

PROSE = "Never swallow an exception.\n"
SETTINGS = ".redline/config.toml"


def rule(front_matter, body=PROSE):
    return f"---\n{front_matter}\n---\n{body}"


def applying(rules, path, text=""):
    return [rule.id for rule in rules.for_file(path, text) if not rule.is_builtin]


def with_links(files, links):
    return Snapshot.of(files).updated({path: memory_entry(to, "symlink") for path, to in links.items()})


EVERYWHERE = ["A.java", "a.ts", "web/src/a.ts", "web/A.java"]
SCRIPTS = ["a.ts", "web/src/a.ts"]


@pytest.mark.parametrize(
    ("path", "text", "trigger", "scope"),
    [
        (".redline/rules/x/r.md", PROSE, "always", EVERYWHERE),
        (".redline/rules/r.md", rule("description: Errors"), "always", EVERYWHERE),
        (".redline/rules/r.md", rule("language: ts"), "always", SCRIPTS),
        (".atomcode/rules/规范.md", rule("trigger: conditional\nglobs: *.ts"), "glob", SCRIPTS),
        (".atomcode/rules/r.md", rule("trigger: alwaysApply"), "always", EVERYWHERE),
        (".atomcode/rules/r.md", rule("trigger: manual\nglobs: *.ts"), "manual", []),
        (".cursor/rules/r.mdc", rule("globs: *.{ts,tsx}, *.vue\nalwaysApply: false"), "glob", SCRIPTS),
        (".cursor/rules/r.mdc", rule("globs: *.ts\nalwaysApply: true"), "always", EVERYWHERE),
        (".cursor/rules/r.mdc", rule("description: Errors\nglobs:"), "description", EVERYWHERE),
        (".cursor/rules/r.mdc", rule("description:\nglobs:\nalwaysApply: false"), "manual", []),
        ("web/.cursor/rules/r.mdc", rule("globs: [src/*.ts]"), "glob", ["web/src/a.ts"]),
        (".cursorrules", PROSE, "always", EVERYWHERE),
        (".claude/rules/r.md", rule("paths:\n  - **/*.ts"), "glob", SCRIPTS),
        (".claude/CLAUDE.md", PROSE, "always", EVERYWHERE),
        ("web/REVIEW.md", PROSE, "glob", ["web/src/a.ts", "web/A.java"]),
        (".github/instructions/r.instructions.md", rule("applyTo: '**.ts, x.go'"), "glob", SCRIPTS),
        (".github/instructions/r.instructions.md", PROSE, "manual", []),
        (".github/copilot-instructions.md", PROSE, "always", EVERYWHERE),
        (".windsurf/rules/r.md", rule("trigger: glob\nglobs: *.ts"), "glob", SCRIPTS),
        (".devin/rules/r.md", rule("trigger: model_decision\ndescription: x"), "description", EVERYWHERE),
        ("web/src/AGENTS.md", PROSE, "glob", ["web/src/a.ts"]),
        (".atomcode.md", PROSE, "always", EVERYWHERE),
    ],
)
def test_each_dialect_has_its_scope(load, team, path, text, trigger, scope):
    (loaded,) = team({path: text}).values()
    assert (loaded.path, loaded.trigger) == (path, trigger)
    assert [file for file in EVERYWHERE if applying(load({path: text}), file)] == scope


def test_a_review_reads_no_opt_in_rule_that_nothing_can_switch_on():
    def dormant(files):
        rules = session_of(whole_files(Snapshot.of(files), title="scan")).prepared.rules
        return {rule.id: rule.description for rule in rules.dormant}

    assert dormant({"a.ts": ""})["no-any"] == ""
    assert dormant({"AGENTS.md": "- Keep it short."})["no-any"] == "Do not use the type any"


def test_a_directory_may_have_glob_characters_in_its_name(load):
    rules = load({"app/[id]/AGENTS.md": PROSE})
    assert (applying(rules, "app/[id]/a.ts"), applying(rules, "app/i/a.ts")) == (["app/[id]/AGENTS"], [])


def test_a_content_trigger_reads_the_file(load):
    rules = load({".redline/rules/ai.md": rule("contains: org.springframework.ai")})
    assert applying(rules, "A.java", "import org.springframework.ai.Model;") == ["ai"]
    assert applying(rules, "A.java", "import java.util.List;") == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_every_way_of_saving_gives_the_same_rule(team, encoding, newline):
    text = rule("description: 异常处理\nglobs: *.java\npriority: low", "## 强制\n- 禁止吞掉异常\n")
    saved = text.replace("\n", newline).encode(encoding)
    assert team({".redline/rules/异常.md": saved}) == team({".redline/rules/异常.md": text})


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("CLAUDE.md", "# Shop\n## Commands\n```sh\nmake\n```\n"),
        (".redline/rules/empty.md", ""),
        (".redline/rules/README.md", "Put your rules here."),
        (".cursor/rules/r.mdc", rule("description: Go\nalwaysApply: true", "# Title\n")),
        (".github/instructions/r.instructions.md", rule("applyTo: '**'\nexcludeAgent: code-review")),
        ("node_modules/left-pad/AGENTS.md", PROSE),
    ],
)
def test_a_file_without_a_rule_for_us_is_no_rule(team, path, text):
    assert team({path: text}) == {}


def test_a_rule_of_ours_that_was_saved_empty_is_named(load):
    [note] = load({".redline/rules/no-say.md": "", ".cursor/rules/r.mdc": ""}).notes
    assert ".redline/rules/no-say.md" in note


def test_twins_are_one_rule(team):
    files = {"AGENTS.md": PROSE, ".cursorrules": PROSE, "docs/rules/r.md": "Keep it short."}
    links = {"CLAUDE.md": "AGENTS.md", ".claude/rules": "../docs/rules", ".windsurf/rules": "../docs/rules"}
    assert [rule.path for rule in team(with_links(files, links)).values()] == [
        ".cursorrules",
        "docs/rules/r.md",
    ]


def test_imports_are_followed_to_any_depth(load):
    files = {f"docs/{n}.md": f"@{(n + 1) % 9}.md\n\nNever name a variable v{n}.\n" for n in range(9)}
    assert len(applying(load(files | {"CLAUDE.md": "@docs/0.md\n\nUse tabs.\n"}), "a.ts")) == 10


def test_imports_take_the_scope_of_their_importer_and_stay_inside(load):
    files = {
        "web/CLAUDE.md": "@../docs/style.md\n@../../secret.md\n@/etc/x.md\n@out.md\nNever use `@code.md`",
        "docs/style.md": "@../web/CLAUDE.md\n\nUse tabs.\n",
        "web/code.md": PROSE,
    }
    rules = load(with_links(files, {"web/out.md": "/etc/hostname"}))
    assert applying(rules, "web/a.ts") == ["web/CLAUDE", "web/style"]
    assert applying(rules, "a.ts") == []
    assert [note.partition(": ")[0] for note in rules.notes] == [
        f"web/CLAUDE.md:{line}" for line in (2, 3, 4)
    ]


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("severty: info", "Did you mean `severity`"),
        ("severity: warnign", "Did you mean `warning`"),
        ("check: secret", "Did you mean `secrets`"),
        ("match: System.out.println(", "not a piece of java code"),
        ("match: run(...)", r"Write `\$\$\$`"),
        ("match: {patern: x}", "Did you mean `pattern`"),
        ("match: {kind: nonsense}", "nonsense"),
        ("match: x\nglobs: *.xml", "is not xml markup"),
        ("fix: b($B)\nmatch: a($A)", "not in `match`"),
        ("fix: b()", "needs a `match`"),
        ("confirm: true", "needs a `match`"),
        ("globs: *.{ts,tsx", "closing `}`"),
        ("globs: '{1..9999}'", "globs"),
        ("language: jaav", "Did you mean `java`"),
        ("cwe: injection", "numbers"),
    ],
)
def test_a_broken_rule_of_ours_stops_the_run_at_its_line(load, field, message):
    with pytest.raises(RedlineError, match=message) as raised:
        load({".redline/rules/r.md": rule(f"description: x\n{field}")})
    assert (raised.value.path, raised.value.line) == (".redline/rules/r.md", 3)


def test_a_broken_foreign_file_is_named_and_skipped(load):
    files = {".cursor/rules/a.mdc": "---\nglobs: x\nText", ".cursorrules": b"\0" * 99, "AGENTS.md": PROSE}
    rules = load(files)
    assert applying(rules, "a.ts") == ["AGENTS"]
    assert ".cursor/rules/a.mdc:1" in rules.notes[0]
    assert ".cursorrules" in rules.notes[1]


def test_priority_orders_rules_and_sets_their_severity(team):
    priorities = ["low", "critical", "medium", "high"]
    loaded = team({f".redline/rules/{name}.md": rule(f"priority: {name}") for name in priorities})
    assert [(name, rule.severity) for name, rule in loaded.items()] == [
        ("critical", "critical"),
        ("high", "warning"),
        ("medium", "warning"),
        ("low", "info"),
    ]


def test_only_our_format_overrides_a_builtin(load):
    def paths(files):
        return {rule.id: rule.path for rule in load(files).rules if "hardcoded-secret" in rule.id}

    ours, foreign = ".redline/rules/hardcoded-secret.md", ".claude/rules/hardcoded-secret.md"
    assert paths({ours: PROSE}) == {"hardcoded-secret": ours}
    assert paths({foreign: PROSE}) == {
        "claude/hardcoded-secret": foreign,
        "hardcoded-secret": "packs/security/hardcoded-secret.md",
    }


def test_namesakes_get_their_folders(team):
    assert list(team({".redline/rules/go/names.md": PROSE, ".redline/rules/ts/names.md": PROSE})) == [
        "go/names",
        "ts/names",
    ]


def test_manual_rules_and_opt_in_packs_wait_to_be_named(load):
    files = {".redline/rules/audit.md": rule("trigger: manual")}
    assert applying(load(files), "a.py") == []
    assert applying(load(files, ["audit"]), "a.py") == ["audit"]
    assert applying(load(files | {SETTINGS: 'packs = ["audit"]'}), "a.py") == ["audit"]
    assert "spring-team" not in {rule.pack for rule in load({}).rules}
    assert "spring-team" in {rule.pack for rule in load({}, ["spring-team"]).rules}
    with pytest.raises(RedlineError, match="Did you mean `audit`"):
        load(files, ["audti"])


def test_settings_change_severity_by_path(load):
    settings = """[severity]
hardcoded-secret = "warning"
security = "info"
[[overrides]]
rules = ["security"]
paths = ["legacy/"]
severity = "off"
"""
    rules = load({SETTINGS: settings})
    assert rules.severity_set_for("hardcoded-secret", "a.py") == "warning"
    assert "hardcoded-secret" not in [rule.id for rule in rules.for_file("legacy/a.py", "")]
    with pytest.raises(RedlineError, match=r"config\.toml:2: .*Did you mean `hardcoded-secret`"):
        load({SETTINGS: settings.replace("-secret", "-secrt")})


def test_a_key_in_a_rule_reaches_no_cache_and_still_matches(team, rule_cache):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    loaded = team({"AGENTS.md": f"Never use {key}", ".redline/rules/r.md": rule(f'match: login("{key}")')})
    assert key not in repr(loaded["AGENTS"])
    assert key in loaded["r"].match
    assert key.encode() not in (rule_cache / "rules.sqlite").read_bytes()


def test_a_warm_load_needs_no_yaml_parser(tmp_path):
    files = {".redline/rules/r.md": rule("match: |\n  a()")}
    program = f"""
import pathlib, sys
from redline.git.sources import whole_files
from tests.support.reviews import session_of
from redline.rules.loading import RepositorySettings, Snapshot, load_rules
load_rules(Snapshot.of({files!r}), RepositorySettings(), (), (), pathlib.Path({str(tmp_path)!r}))
print("ruamel.yaml" in sys.modules, "markdown_it" in sys.modules)
"""
    cold, warm = (subprocess.check_output([sys.executable, "-c", program], text=True) for _ in range(2))
    assert (cold, warm) == ("True True\n", "False False\n")


def test_paths_in_settings_may_be_typed_as_on_windows(load):
    rules = load({SETTINGS: "[[overrides]]\nrules = ['*']\npaths = ['old\\code\\**']\nseverity = 'off'"})
    assert (bool(rules.for_file("old/code/a.py", "")), bool(rules.for_file("old/a.py", ""))) == (False, True)


@pytest.mark.parametrize("line", ["encodings = ['base64']", "encodings = []", "exclude = ['']"])
def test_unusable_settings_are_refused(load, line):
    with pytest.raises(RedlineError, match=r"config\.toml"):
        load({SETTINGS: line})


@pytest.mark.parametrize(
    "text",
    [
        "```markdown\n---\nglobs: *.ts\n---\nBe brief.\n```\n",
        "<!-- from a blog -->\n---\nglobs: *.ts\n---\nBe brief.\n",
        "\n—\nglobs: *.ts\n—\nBe brief.\n",
        "\n---\nglobs：*.ts\n---\nBe brief.\n",
    ],
)
def test_fields_that_are_no_front_matter_are_refused(team, text):
    with pytest.raises(RedlineError, match="`globs` stands outside the front matter") as raised:
        team({".redline/rules/r.md": text})
    assert raised.value.line == 3


@pytest.mark.parametrize(
    "text", ["# Title\n" + rule("match: a()"), "\nseverity: info\nmatch: a()\n---\nText"]
)
def test_fields_outside_the_front_matter_are_not_taken_for_prose(load, text):
    with pytest.raises(RedlineError, match="outside the front matter"):
        load({".redline/rules/r.md": text})


def test_rule_files_in_an_excluded_directory_are_not_read(team):
    assert (
        team({SETTINGS: 'exclude = ["fixtures/"]', "fixtures/a/.redline/rules/r.md": rule("nonsense: 1")})
        == {}
    )
