import re
from pathlib import Path

import pytest

from redline.analysis.taint import loading
from redline.analysis.taint.operations import OPERATIONS
from redline.git.snapshot import Snapshot
from tests.data_flow.programs import assert_marked

TEAM = """language = "java"

[[source]]
calls = ["Inbox.next"]

[[sink]]
kind = "sql"
calls = ["com.acme.Legacy.run", "Reports.query"]
arguments = [1]

[[sanitiser]]
kinds = ["sql"]
calls = ["Quoting.quote"]

[[validator]]
calls = ["Checks.isColumn"]
"""
PROGRAM = """import com.acme.Legacy;
class Job { Inbox inbox; Legacy legacy; Reports reports;
  void run() { String text = inbox.next();
    legacy.run(text, "a");
    legacy.run("a", text); // !sql
    reports.query("a", text); // !sql
    legacy.run("a", Quoting.quote(text));
    Runtime.getRuntime().exec(Quoting.quote(text)); // !command
    if (Checks.isColumn(text)) legacy.run("a", text);
  } }
class Quoting { static String quote(String text) { return text; } }
class Reports { void query(String name, String sql) { remote(name, sql); } }
"""


@pytest.mark.parametrize("saved", [TEAM, "\ufeff" + TEAM.replace("\n", "\r\n")], ids=["plain", "Windows"])
def test_a_team_describes_libraries_and_its_own_code(saved):
    assert_marked({".redline/flow/acme.toml": saved, "Job.java": PROGRAM})


def test_a_team_adds_a_kind_and_a_rule_for_it(repo, redline):
    repo.write(
        {
            ".redline/flow/pay.toml": """[kinds.payee]
                phrase = "a payee"
                [[sink]]
                kind = "payee"
                calls = ["bank.pay"]""",
            ".redline/rules/payee.md": "---\ncheck: data-flow\noptions: {kind: payee}\n---\nLook it up.",
            "views.py": "import bank\ndef view(request):\n    bank.pay(request.POST['to'])\n",
        }
    )
    assert redline("scan", "--format", "json").found == [("payee", "views.py", 3)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('kind = "sql"', 'kind = "sqll"', ":7: unknown kind `sqll`. Did you mean `sql`?"),
        ("arguments", "argument", ":9: unknown setting"),
        ("[1]", "[-1]", ":9: `-1` does not name an argument"),
        ("Inbox.next", "Inbox.next()", ":4: `Inbox.next()` is not a pattern"),
        ("Inbox.next", "Inbox.{next", ":4: `Inbox.{next` is not a pattern"),
        ("arguments = [1]", 'when = { 0 = "(" }', ":9: `(` is not a regular expression"),
        (
            "arguments = [1]",
            'arguments = [1]\n[kinds.x]\nminor_from = "(x"',
            ":11: `(x` is not a regular expression",
        ),
        ('calls = ["Checks.isColumn"]', "", ":15: a validator needs `calls`"),
        ('"java"', "java", ":1: not valid TOML"),
    ],
)
def test_a_mistake_is_named_with_its_line(repo, redline, old, new, message):
    repo.write({".redline/flow/acme.toml": TEAM.replace(old, new), "Job.java": PROGRAM})
    outcome = redline("scan")
    assert outcome.status == 2
    assert f".redline/flow/acme.toml{message}" in " ".join(outcome.stderr.split())


def test_a_change_cannot_declare_its_own_sanitiser(repo, redline):
    repo.commit({"README.md": "Shop\n"})
    view = "import os\ndef view(request):\n    os.system(tidy(request.GET['a']))\n"
    repo.commit({"views.py": view, ".redline/flow/own.toml": '[[sanitiser]]\ncalls = ["tidy"]\n'})
    assert ("command-injection", "views.py", 3) in redline(
        "review", "--base", "HEAD~1", "--format", "json"
    ).found


def test_the_built_in_files_and_the_manuals_examples_pass_the_checks_on_a_teams():
    files = {path.name: path.read_text() for path in (Path(loading.__file__).parent / "libraries").iterdir()}
    manual = (Path(__file__).parents[2] / "docs/data-flow.md").read_text()
    files |= {f"{n}.toml": text for n, text in enumerate(re.findall(r"(?s)```toml\n(.*?)```", manual))}
    policy = Snapshot.of({loading.TEAM_DIRECTORY + name: text for name, text in files.items()})
    assert len(loading.team_files(policy, OPERATIONS)) == len(files) > 5
