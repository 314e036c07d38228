"""`redline doctor`"""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import typer

from redline.cli.app import BAD_USAGE
from redline.cli.workspace import Workspace
from redline.config.home import find_home
from redline.config.operator import OperatorSettings, load_operator_settings
from redline.errors import RedlineError
from redline.git.directory import find_root
from redline.git.policy import language_of_reports
from redline.i18n import tr, trn, use_language
from redline.secrets import mask
from redline.text import printable

app = typer.Typer(add_completion=False)


class _Result(NamedTuple):
    state: Literal["ok", "note", "FAIL"]
    subject: str
    lines: list[str]


@app.command()
def doctor(
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Try this model alone.")] = None,
) -> None:
    """Check git, the settings, the rules and the sandbox, and put a real question to each model."""
    is_healthy = True
    for result in _examine(model):
        is_healthy = is_healthy and result.state != "FAIL"
        text = "\n      ".join(result.lines)
        print(printable(mask(f"{result.state:<6}{result.subject}: {text}")), flush=True)
    raise typer.Exit(0 if is_healthy else BAD_USAGE)


def _examine(model: str | None) -> Iterator[_Result]:
    home = find_home()
    git = _git()
    yield git
    operator = OperatorSettings()
    try:
        operator = load_operator_settings(home)
    except RedlineError as error:
        yield _Result("FAIL", "settings", [str(error), "The models and the sandbox were not tried."])
        has_settings = False
    else:
        absent = "" if home.settings_file.exists() else " does not exist; `redline init` writes one"
        yield _Result("ok", "settings", [f"{home.settings_file}{absent}"])
        has_settings = True
    if git.state == "ok":
        yield _attempt("rules", "FAIL", lambda: _rules(Workspace(find_root(Path.cwd()), home, operator)))
    if has_settings:
        yield _attempt("sandbox", "note", lambda: _sandbox(operator))
        yield from _models(Workspace(Path.cwd(), home, operator), model)


def _attempt(subject: str, on_error: Literal["note", "FAIL"], examine: Callable[[], list[str]]) -> _Result:
    try:
        return _Result("ok", subject, examine())
    except RedlineError as error:
        return _Result(on_error, subject, [str(error)])


def _git() -> _Result:
    if shutil.which("git") is None:
        return _Result("FAIL", "git", ["is not on PATH; install it"])
    ran = subprocess.run(["git", "--version"], capture_output=True, text=True)
    return _Result("FAIL" if ran.returncode else "ok", "git", [(ran.stdout or ran.stderr).strip()])


def _rules(workspace: Workspace) -> list[str]:
    from redline.rules.listing import clause_summary, list_rules

    snapshot = workspace.snapshot()
    with use_language(language_of_reports(snapshot)):
        rules = workspace.rules(snapshot)
        tally = tr(
            "{rules} in force, {own} from this repository, {judged} needing a model",
            rules=trn("{count} rule", "{count} rules", len(rules.rules)),
            own=sum(rule.pack is None for rule in rules.rules),
            judged=sum(rule.needs_model for rule in rules.rules),
        )
        clauses = clause_summary(list_rules(rules))
        hint = [tr("`redline rules list` shows each clause.")] if clauses else []
    return [tally, *clauses, *hint, *rules.notes]


def _sandbox(operator: OperatorSettings) -> list[str]:
    from redline.git.snapshot import Snapshot
    from redline.sandbox.runner import find_backend, run_in_sandbox

    execution = run_in_sandbox("echo confined", Snapshot.of({}), operator.sandbox, purpose="script")
    if "confined" not in execution.output:
        raise RedlineError(f"a command did not run in it: {execution.output}")
    return [f"{find_backend(operator.sandbox)} ran a command"]


def _models(workspace: Workspace, requested: str | None) -> Iterator[_Result]:
    from redline.llm.choice import choose_models
    from redline.llm.diagnosis import diagnose

    try:
        models = choose_models(workspace.operator, requested)
    except RedlineError as error:
        yield _Result("FAIL", "model", [str(error)])
        return
    if models is None:
        advice = "Set REDLINE_MODEL, such as `ollama:qwen2.5-coder:7b`, or add one to the settings."
        yield _Result("note", "model", ["none is configured, so only the checks run.", advice])
        return
    in_use = [models.review]
    if not models.is_forced:
        in_use += [
            models.verify or models.review,
            models.agent,
            *models.rules.values(),
            *models.named.values(),
        ]
    recorder = workspace.environment("doctor").recorder
    for model in dict.fromkeys(in_use):
        diagnosis = diagnose(model, recorder)
        yield _Result("ok" if diagnosis.is_working else "FAIL", f"model {model.label}", diagnosis.lines)
