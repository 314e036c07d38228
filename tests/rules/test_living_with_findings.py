import json

import pytest
from msgspec.structs import replace

from redline.git.directory import working_snapshot
from redline.git.snapshot import Snapshot
from redline.git.sources import compare, whole_files
from redline.review.fixes import apply_fixes
from redline.review.ignores import find_ignores
from redline.review.suppression import precedents
from tests.support.reviews import session_of

SAY = {".redline/rules/no-say.md": "---\nseverity: critical\nmatch: say($A)\nfix: log($A)\n---\nLog it.\n"}


def lines(outcome):
    return [line for _, _, line in outcome.found]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("say(1)  # redline: ignore[no-say] a demo\nsay(2)\n", [2]),
        ("# redline: ignore[other, no-say]\nsay(1)\nsay(2)\n", [3]),
        ("# redline: ignore[no-say]\n# redline: ignore[other]\nsay(1)\n", []),
        ("# redline: ignore[no-say]\n\nsay(1)\n", [3]),
        ("say(1)  # redline: ignore[other]\n", [1]),
        ("say(1)  # redline: ignore\n", [1]),
        ("say('# redline: ignore[no-say]')\n", [1]),
        ('"""\n# redline: ignore[no-say]\n"""; say(1)\n', [3]),
    ],
)
def test_an_ignore_comment_lifts_its_rule_on_its_line_or_the_next(repo, redline, text, left):
    repo.write(SAY | {"a.py": text})
    assert lines(redline("scan", "a.py", "--format", "json")) == left


@pytest.mark.parametrize(
    ("path", "comment", "lookalike"),
    [
        ("A.java", "/* {} */", 'String s = "// {}";'),
        ("a.tsx", "// {}", "const s = `\n// {}\n`"),
        ("a.vue", "<template>\n<!-- {} -->\n</template>", "<template><a b='<!-- {} -->'/></template>"),
        ("a.xml", "<!-- {} -->", "<a><![CDATA[<!-- {} -->]]></a>"),
        ("a.yml", "a: b # {}", "a: 'b # {}'"),
        ("a.properties", "# {}", "a=b # {}"),
        ("a.sql", "select 1 -- {}", "select '-- {}'"),
        (".env", "A=b # {}", 'A="b # {}"'),
    ],
)
def test_only_a_real_comment_counts(path, comment, lookalike):
    (ignore,) = find_ignores(path, comment.format("redline: ignore[r] 有原因") + "\n")
    assert (ignore.rules, ignore.reason) == (("r",), "有原因")
    assert find_ignores(path, lookalike.format("redline: ignore[r]") + "\n") == []


@pytest.mark.parametrize("distrust", [False, True])
def test_added_ignores_are_listed_and_may_be_distrusted(distrust):
    old = "say(0)  # redline: ignore[no-say] old\n"
    base, head = (
        Snapshot.of(SAY | {"a.py": old}),
        SAY | {"a.py": old + "say(1)  # redline: ignore[no-say] new\n"},
    )
    change = compare(base, Snapshot.of(head), title="t")
    report = session_of(replace(change, origin="pull request") if distrust else change).report()
    assert [(ignore.line, ignore.reason) for ignore in report.suppressed.added_ignores] == [(2, "new")]
    assert (len(report.findings), report.suppressed.ignored) == ((1, 0) if distrust else (0, 1))


def test_a_baseline_hides_old_findings_wherever_they_move(repo, redline):
    repo.write(SAY | {"a.py": "say(1)\n", "b.py": "say(2)\n"})
    assert redline("baseline").status == 0
    repo.write({"a.py": "say(3)\n\nsay(1)\n"})

    outcome = redline("scan", "--format", "json")
    assert (outcome.found, outcome.json["suppressed"]["baselined"]) == ([("no-say", "a.py", 1)], 2)
    assert "3 findings" in redline("baseline", "a.py").stdout
    assert redline("scan").status == 0


def test_a_dismissal_survives_moved_lines_and_is_a_precedent(repo, redline):
    repo.write(SAY | {"a.py": "say(1)\nsay(2)\n"})
    identifier = redline("scan", "--format", "json").json["findings"][0]["id"]

    assert redline("dismiss", identifier[:6], "--why", "启动横幅").status == 0

    repo.write({"a.py": "import os\n\nsay(1)\nsay(2)\n"})
    assert lines(redline("scan", "--format", "json")) == [4]
    assert [(p.code, p.why) for p in precedents(working_snapshot(repo.root), "no-say")] == [
        ("say(1)", "启动横幅")
    ]
    assert redline("dismiss", "0" * 12, "--why", "x").status == 2


def test_dismissing_a_finding_of_uncommitted_work_needs_no_scan(repo, redline, home, monkeypatch):
    repo.commit(SAY)
    repo.write({"a.py": "say(1)\n"})
    [finding] = redline("review", "--format", "json").json["findings"]
    (home / "cache" / "reports.sqlite").unlink()
    monkeypatch.setattr("redline.git.sources.whole_files", lambda *_, **__: pytest.fail("it scanned"))

    assert redline("dismiss", finding["id"], "--why", "a banner").status == 0
    assert redline("review").status == 0


def accept(redline, how):
    if how == "baseline":
        assert redline("baseline").status == 0
    for found in redline("scan", "--format", "json").json["findings"]:
        assert redline("dismiss", found["id"], "--why", "Known.").status == 0


@pytest.mark.parametrize("how", ["baseline", "dismiss"])
def test_a_scan_notices_another_secret_on_an_accepted_line(repo, redline, how):
    old, new = (f"token = 'ghp_{letters * 3}'\n" for letters in ("a1B2c3D4e5F6", "z9Y8x7W6v5U4"))
    repo.write({"a.py": old, "vendor/c.py": old})
    accept(redline, how)
    assert "a1B2" not in "".join(file.read_text() for file in (repo.root / ".redline").iterdir())
    repo.write({"a.py": None, "b.py": f"import os\n{old}"})
    assert redline("scan").status == 0
    for name in ("b.py", "a.py"):
        repo.write({name: new})
        assert ("hardcoded-secret", name, 1) in redline("scan", "--format", "json").found


@pytest.mark.parametrize("how", ["baseline", "dismiss"])
def test_a_record_follows_a_renamed_file_but_not_a_copy(repo, redline, how):
    repo.write(SAY | {"a.py": "say(1)\n", "other.py": "say(2)\n"})
    accept(redline, how)
    repo.write({"copy.py": "say(1)\n"})
    assert redline("scan", "--format", "json").found == [("no-say", "copy.py", 1)]

    repo.write({"a.py": None, "copy.py": None, "订单/b.py": "say(1)\nsay(3)\n"})
    assert redline("baseline", "other.py").status == 0
    assert redline("scan", "--format", "json").found == [("no-say", "订单/b.py", 2)]

    repo.commit()
    repo.write({"copy.py": "say(1)\n"})
    assert redline("review", "--format", "json").found == [("no-say", "copy.py", 1)]
    assert len(redline("scan", "--format", "json").found) == 2


def test_a_new_baseline_forgets_the_old_name(repo, redline):
    repo.write(SAY | {"a.py": "say(1)\n", "gone.py": "say(2)\n"})
    redline("baseline")
    repo.write({"a.py": None, "gone.py": None, "b.py": "say(1)\n"})
    assert "2 findings" in redline("baseline", "b.py").stdout
    assert "1 finding " in redline("baseline").stdout


def test_a_change_cannot_dismiss_or_baseline_its_own_findings(repo, redline):
    repo.commit(SAY)
    repo.write({"a.py": "say(1)\n"})
    redline("dismiss", redline("review", "--format", "json").json["findings"][0]["id"], "--why", "mine")
    repo.write({"b.py": "say(2)\n"})
    redline("baseline")
    assert redline("review").status == 0
    repo.commit()
    assert lines(redline("review", "--commit", "HEAD", "--format", "json")) == [1, 1]


def test_a_conflicted_record_is_an_error_with_its_line(repo, redline):
    repo.write({"a.py": "", ".redline/baseline.json": "[\n<<<<<<< HEAD\n]"})
    outcome = redline("scan")
    assert outcome.status == 2
    assert "baseline.json:2" in outcome.stderr


def fix(repo, before_writing=lambda: None):
    session = session_of(whole_files(working_snapshot(repo.root), title="t"))
    findings = session.report().findings
    before_writing()
    return apply_fixes(repo.root, session.prepared, findings)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_a_fix_changes_nothing_but_its_matches(repo, encoding):
    text = "{0}('订单已保存'); {0}(2)\r\n# 中文注释\n{0}(\r\n3)\r\nsay(4)  # redline: ignore[no-say]\n{0}(5)"
    repo.write(SAY | {"a.py": text.format("say").encode(encoding)})
    (repo.root / "a.py").chmod(0o755)

    assert len(fix(repo).fixed) == 3

    assert (repo.root / "a.py").read_bytes() == text.format("log").replace("(\r\n3", "(3").encode(encoding)
    assert (repo.root / "a.py").stat().st_mode & 0o777 == 0o755


def test_two_rules_fix_one_line_and_keep_its_secret(repo):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    other = {".redline/rules/b.md": "---\nmatch: old($A)\nfix: new($A)\n---\n"}
    repo.write(SAY | other | {"a.py": f"say('{key}'); old(1)\n"})
    fix(repo)
    assert (repo.root / "a.py").read_text() == f"log('{key}'); new(1)\n"


def test_a_file_that_changed_or_became_a_link_is_left_alone(repo, tmp_path):
    repo.write(SAY | {"a.py": "say(1)\n", "b.py": "say(1)\n"})
    outside = tmp_path / "outside.py"

    def meddle():
        repo.write({"a.py": "say(1)\nmore()\n"})
        (repo.root / "b.py").rename(outside)
        (repo.root / "b.py").symlink_to(outside)

    assert set(fix(repo, meddle).skipped) == {"a.py", "b.py"}
    assert ((repo.root / "a.py").read_text(), outside.read_text()) == ("say(1)\nmore()\n", "say(1)\n")


def test_a_rewrite_that_would_not_parse_is_not_written(repo):
    repo.write({".redline/rules/r.md": "---\nmatch: say($A)\nfix: log($A\n---\n", "a.js": "say(1);\n"})
    assert "would not parse" in fix(repo).skipped["a.js"]
    assert (repo.root / "a.js").read_text() == "say(1);\n"


@pytest.mark.parametrize(
    ("before", "after", "left"),
    [
        ("a()\nsay(1)\n", "say(1)\na()\nsay(1)\n", [1]),
        ("a()\nsay(1)\nb()\nc()\n", "a()\nb()\nc()\nsay(1)\n", []),
        (f"token = 'ghp_{'a1B2c3D4e5F6' * 3}'\n", f"token = 'ghp_{'z9Y8x7W6v5U4' * 3}'\n", [1]),
    ],
    ids=["a copy above", "moved", "another secret"],
)
def test_a_baseline_hides_no_new_finding_that_looks_like_an_old_one(repo, redline, before, after, left):
    repo.write(SAY | {"a.py": before})
    assert "1 finding " in redline("baseline").stdout
    repo.commit()
    repo.write({"a.py": after})
    assert lines(redline("review", "--format", "json")) == left


@pytest.mark.parametrize("way", ["none", "ignored", "baselined", "dismissed"])
def test_a_flow_that_is_accepted_at_its_sink_does_not_return_with_a_new_caller(repo, redline, way):
    comment = "  # redline: ignore[command-injection] for operators" if way == "ignored" else ""
    route = '@app.get("/{0}")\ndef {0}():\n    run(request.args["{0}"])\n'
    routes = 'from flask import Flask, request\nfrom shell import run\napp = Flask("a")\n' + route.format("a")
    repo.commit({"shell.py": f"import os\ndef run(line):\n    os.system(line){comment}\n", "api.py": routes})
    if way == "baselined":
        redline("baseline")
    elif way == "dismissed":
        (finding,) = json.loads(redline("scan", "--format", "json").stdout)["findings"]
        redline("dismiss", finding["id"], "--why", "For operators.")
    repo.commit({"notes.txt": way})
    repo.write({"api.py": routes + route.format("b")})

    report = json.loads(redline("review", "--format", "json").stdout)

    assert len(report["findings"]) == (way == "none")
    assert report["suppressed"].get(way, 1) == 1
