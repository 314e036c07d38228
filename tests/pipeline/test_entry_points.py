"""Every entry point gives the same report for the same request."""

import json
import shutil
from contextlib import ExitStack
from dataclasses import dataclass

import msgspec
import pytest

from redline.agents.verification import Verifier
from redline.api import Redline
from redline.cli.workspace import open_workspace
from redline.evaluation.costs import Cost
from redline.evaluation.trials import Reviewer
from redline.llm.choice import choose_models
from redline.server.repositories import RegisteredRepository
from redline.tools.review_environment import environment_behind
from redline.tools.workspace import CommitWorkspace, ScratchWorkspace
from redline.workflows.files import named_file
from redline.workflows.loading import load_file
from redline.workflows.running import run_workflow
from tests.forges.stand_ins import GitHub
from tests.forges.test_webhooks import SECRET, deliver, delivery, outcome
from tests.mcp_server.clients import in_process, over_http
from tests.support import callers
from tests.support.editor import editor_on
from tests.support.gates import TOKEN, gate_on, result_of
from tests.support.model_server import ModelServer, finding
from tests.support.server import TeamServer

pytestmark = pytest.mark.slow

SETTINGS = '[tools]\nunreadable = ["vault/"]\n'
PRIVATE = "only_the_operator_may_read_this"
WINDOW = "40960"
BASE = {
    ".redline/rules/no-print.md": "---\nseverity: critical\nglobs: '*.py'\nmatch: print($$$)\n---\nLog it.\n",
    ".redline/rules/money.md": "---\nglobs: '**/*.py'\n---\nAmounts of money are never floats.\n",
    ".redline/skills/payments/SKILL.md": "---\ndescription: Pay\n---\nNever charge twice.\n",
    "vault/rates.py": f"def rate():\n    return {PRIVATE}\n",
    "tax.py": "def tax_table():\n    return [7, 19]\n",
    "pay.py": (
        "from bank import charge, log\nfrom vault.rates import rate\n\n\ndef pay(order):\n    return order\n"
    ),
}
FAULT, UNSOUND = "charge(order.total / order.count)", "log(order)"
CHANGE = {
    "pay.py": BASE["pay.py"].replace("return order", f"print(rate())\n    {FAULT}\n    {UNSOUND}"),
    "vault/rates.py": f'{BASE["vault/rates.py"]}print({PRIVATE})\ntoken = "{TOKEN}"\n',
    ".env": f"NAME={PRIVATE}\n",
    "package-lock.json": "{}\n",
}
UNREADABLE_SOURCE = {"broken.py": b"def broken():\n    return \x00\x81\x8d\n"}
WORKFLOW = """\
name: plain
steps:
  - {name: review, tool: review_change}
  - name: score
    tool: score_review
    arguments: {quality: "", security: "", performance: ""}
    output_key: score
run: [review, score]
"""


@dataclass(frozen=True)
class Request:
    has_model: bool = False
    no_model: bool = False
    skills: tuple = ()
    is_damaged: bool = False
    model_fails: bool = False

    @property
    def options(self):
        skills = [word for name in self.skills for word in ("--skill", name)]
        return ["--format", "json", *skills, *["--no-model"] * self.no_model]

    @property
    def is_plain(self):
        """Webhooks, workflows and agents have no way to name a skill or to leave out the model."""
        return not self.skills and not self.no_model


def answer(prompt, schema):
    """Looks something up, makes a true claim and an unsound one, and verifies only the first."""
    if "verdicts" in schema["properties"]:
        return {"verdicts": [{"number": 1, "valid": True}, {"number": 2, "valid": False}]}
    if "[7, 19]" not in prompt:
        targets = ("tax.py", "vault/rates.py", ".env")
        return {
            "findings": [],
            "look_ups": [{"kind": "lines", "target": f"{target}:1-2"} for target in targets],
        }
    rule = "payments" if "Never charge twice" in prompt else "bug"
    return {"findings": [finding(FAULT, rule, severity="critical"), finding(UNSOUND, "quality")]}


def essence(report):
    """A title names the way in, usage depends on the cache, and the summary names who judged."""
    report = json.loads(msgspec.json.encode(report))
    report["summary"] = report["summary"].replace("the caller's model", "openai:scripted")
    # The JSON report leaves out the description of a rule that passed.
    report["rules"] = [each["id"] if each["status"] == "passed" else each for each in report["rules"]]
    return {key: value for key, value in report.items() if key not in ("title", "usage")}


class World:
    """One change: a branch of a checkout, a pull request, and a registered repository."""

    def __init__(self, request, repo, home, redline, host, model):
        self.request, self.repo, self.home, self.redline = request, repo, home, redline
        self.host, self.model, self.shown = host, model, []

    def gate(self):
        return gate_on(CommitWorkspace(self.repo.root, "HEAD", self.home / "cache", base="main"), SETTINGS)

    def answer(self, question):
        self.shown.append(question["system"] + question["prompt"])
        return answer(self.shown[-1], question["schema"])

    def local_reports(self):
        request, skills, operator = self.request, list(self.request.skills), open_workspace().operator
        yield "command", self.redline("review", "--base", "main", *request.options).json
        yield "command, one commit", self.redline("review", "--commit", "HEAD", *request.options).json
        yield "command, pull request", self.redline("review", "--pr", self.host.url, *request.options).json
        yield "Python", Redline().review(base="main", skills=skills, use_model=not request.no_model)
        with in_process() as assistant:
            for subject in ({"base": "main"}, {"pull_request": self.host.url}):
                result = assistant.finished(
                    "generate_review", **subject, skills=skills, no_model=request.no_model
                )
                yield (
                    f"MCP, {subject}",
                    json.loads(assistant.text(f"redline://reports/{result['report_id']}")),
                )
        models = None if request.no_model else choose_models(operator)
        gate = self.gate()
        change, environment = gate.workspace.change(), environment_behind(gate, "test")
        if not request.skills and (models or request.no_model):
            verifier = Verifier(gate, ScratchWorkspace(gate.workspace), models, environment, scope=None)
            yield "an agent's verification", verifier.review(change, "always" if models else "never").report
            reviewer = Reviewer(environment=environment, models=models)
            trials = reviewer.trials(reviewer.session(change), Cost())
            yield "eval", trials["both_verified" if models else "checks"].report

    def shown_in_an_editor(self):
        """The same change as uncommitted work, with one file not yet saved."""
        self.repo.git("reset", "-q", "main")
        self.repo.git("restore", "pay.py")
        with editor_on(self.repo.root) as editor:
            editor.open(self.repo.root / "pay.py", CHANGE["pay.py"])
        return editor.published.values()

    def workflow_result(self):
        (self.home / "plain.yaml").write_text(WORKFLOW)
        gate = self.gate()
        workflow = load_file(named_file(self.home / "plain.yaml", self.repo.root), gate)
        return run_workflow(workflow, "", gate, choose_models(gate.settings), lambda event: None).outputs[
            "score"
        ]

    def server_reports(self, server):
        request, skills = self.request, list(self.request.skills)
        subject = {"repository": "orders", "base": "main", "head": "work", "skills": skills}
        yield "REST", server.review("ann", **subject, use_model=not request.no_model)["report"]
        with over_http(server.url, server.keys["ann"]) as ann:
            result = ann.finished("generate_review", **subject, no_model=request.no_model)
            yield "team MCP", json.loads(ann.text(f"redline://reports/{result['report_id']}"))
            if request.has_model and not request.model_fails:
                result, _ = callers.over_mcp(ann, self.answer, **subject, stateless=True)
                yield "team MCP, answered", json.loads(ann.text(f"redline://reports/{result['report_id']}"))
        if request.is_plain:
            response = deliver(server, self.host, *delivery(self.host), "/webhooks/shop/orders")
            assert outcome(server, response) == "published"
            yield (
                "webhook",
                server.services.reviews.get(server.principal("ann"), response.json()["job"]).report,
            )

    def answered_reports(self):
        arguments = ("review", "--base", "main", "--stateless", *self.request.options)
        yield "files", callers.through_files(self.redline, self.home, self.answer, *arguments)[0].json
        with in_process() as assistant:
            subject = {"base": "main", "skills": list(self.request.skills), "stateless": True}
            result, _ = callers.over_mcp(assistant, self.answer, **subject)
            yield "MCP, answered", json.loads(assistant.text(f"redline://reports/{result['report_id']}"))


@pytest.fixture
def world(request, repo, home, redline, tmp_path, monkeypatch):
    wanted = request.param
    (home / "config.toml").write_text(SETTINGS)
    with ExitStack() as stack:
        host, model = stack.enter_context(GitHub(tmp_path / "forge")), stack.enter_context(ModelServer())
        host.is_public = True
        repo.commit(BASE)
        host.push_target(repo)
        repo.git("switch", "-qc", "work")
        repo.commit(CHANGE | (UNREADABLE_SOURCE if wanted.is_damaged else {}), "Take payments")
        repo.git("push", "-q", host.bare, "work")
        host.push(repo)
        model.script = lambda asked: "Fine." if wanted.model_fails else answer(asked.prompt, asked.schema)
        variables = {
            "REDLINE_FORGE": "github",
            "REDLINE_FORGE_URL": host.root,
            "REDLINE_FORGE_TOKEN": host.token,
        }
        if wanted.has_model:
            variables |= model.environment() | {"REDLINE_CONTEXT_WINDOW": WINDOW}
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        world = World(wanted, repo, home, redline, host, model)
        world.server = stack.enter_context(TeamServer(tmp_path / "server", SETTINGS, variables))
        source = f"{host.root}/{host.project}.git"
        world.server.services.repositories.save(
            RegisteredRepository(
                tenant="shop", name="orders", source=source, default_branch="main", webhook_secret=SECRET
            )
        )
        yield world


CHECKED = {("no-print", "pay.py"), ("hardcoded-secret", "vault/rates.py")}


@pytest.mark.parametrize(
    ("world", "failed", "judged"),
    [
        pytest.param(Request(no_model=True), [], None, id="checks alone"),
        pytest.param(Request(), ["pay.py"], None, id="a prose rule lacks a model"),
        pytest.param(
            Request(has_model=True, is_damaged=True), ["broken.py"], "bug", id="a model and a damaged file"
        ),
        pytest.param(Request(has_model=True, skills=("payments",)), [], "payments", id="a skill"),
        pytest.param(Request(has_model=True, model_fails=True), ["pay.py"], None, id="the model fails"),
    ],
    indirect=["world"],
)
def test_the_same_request_gives_the_same_report(world, failed, judged):
    reports = {}
    for name, report in world.local_reports():
        reports[name] = essence(report)
        # Or only the first would ask the model.
        shutil.rmtree(world.home / "cache")
    reports |= {name: essence(report) for name, report in world.server_reports(world.server)}
    if judged:
        reports |= {name: essence(report) for name, report in world.answered_reports()}

    expected = reports["command"]
    assert {(each["rule"], each["path"]) for each in expected["findings"]} == CHECKED | (
        {(judged, "pay.py")} if judged else set()
    ) | ({("syntax-error", "broken.py")} if world.request.is_damaged else set())
    assert not any(each["advisory"] for each in expected["findings"])
    assert [entry["path"] for entry in expected["coverage"] if entry["status"] == "failed"] == failed
    assert expected["status"] == ("incomplete" if failed else "complete")
    for name, report in reports.items():
        assert report == expected, name
    if world.request.is_plain:
        scored = world.workflow_result()
        assert all(scored[key] == expected[key] for key in ("status", "summary", "scores", "findings"))
    if world.request.no_model:
        files = reports["editor"] = list(world.shown_in_an_editor())
        assert {(file["uri"], each["data"]["id"]) for file in files for each in file["diagnostics"]} == {
            ((world.repo.root / each["path"]).as_uri(), each["id"]) for each in expected["findings"]
        }

    shown = "".join([*(each.prompt for each in world.model.requests), *world.shown, json.dumps(reports)])
    assert PRIVATE not in shown and TOKEN not in shown


def test_require_model_holds_for_a_snippet_too(repo):
    def status():
        return result_of(gate_on(repo.root), "code_review", code="total = 1", language="python")["status"]

    assert status() == "complete"
    repo.write({".redline/config.toml": "require_model = true\n"})
    assert status() == "incomplete"
