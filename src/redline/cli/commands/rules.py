"""`redline rules`"""

import os
import re
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import replace

from redline.cli import pack_commands
from redline.cli.app import INCOMPLETE
from redline.cli.options import FormatOption, ModelOption, NoModelOption, RuleOption
from redline.cli.output import print_json, print_masked, progress_bar, say, user_agrees
from redline.cli.workspace import Workspace, open_workspace
from redline.errors import RedlineError, did_you_mean
from redline.git.policy import language_of_reports
from redline.git.snapshot import Snapshot
from redline.git.writing import place_in, write_file
from redline.i18n import use_language
from redline.rules.dialects import RULES_DIRECTORY
from redline.rules.loading import rule_document
from redline.rules.rule import Rule
from redline.rules.ruleset import RuleSet
from redline.text import counted

if TYPE_CHECKING:
    from redline.rules.listing import Target

app = typer.Typer(add_completion=False, no_args_is_help=True, help="List, test, write and share rules.")
app.add_typer(pack_commands.app)

PathOption = Annotated[Path | None, typer.Option("--path", help="Tell what applies to this file, and why.")]
RuleArgument = Annotated[str, typer.Argument(metavar="RULE", help="A rule's id or file.")]

_MAX_HITS_SHOWN = 20


@app.command("list")
def list_command(
    file: Annotated[Path | None, typer.Argument(metavar="[PATH]", help="The same as --path.")] = None,
    path: PathOption = None,
    everything: Annotated[bool, typer.Option("--all", help="With a path, also what does not apply.")] = False,
    rule: RuleOption = None,
    format: FormatOption = "text",
) -> None:
    """Show where each rule comes from, what enforces it and what it costs."""
    from redline.cli.rule_text import clause_table, rule_table
    from redline.llm.choice import choose_models, review_window
    from redline.rules.listing import crowding_warning, list_rules

    workspace = open_workspace()
    snapshot = workspace.snapshot()
    target = _target(workspace, snapshot, file or path)
    with use_language(language_of_reports(snapshot)):
        entries = list_rules(_load(workspace, snapshot, rule or ()), target)
        entries = [entry for entry in entries if everything or entry.applies is not False]
        if format == "json":
            print_json(entries)
        else:
            print_masked(*rule_table(entries, target is not None), *clause_table(entries))
        if warning := crowding_warning(entries, review_window(choose_models(workspace.operator))):
            say(warning)


@app.command()
def show(name: RuleArgument, path: PathOption = None, format: FormatOption = "text") -> None:
    """Show one rule, with its clauses and examples."""
    from redline.cli.rule_text import rule_details
    from redline.rules.examples import render_examples
    from redline.rules.listing import list_rules
    from redline.rules.reading import examples_in

    workspace = open_workspace()
    snapshot = workspace.snapshot()
    rules = _load(workspace, snapshot)
    rule = _one_rule(workspace, rules, name)
    entry = next(
        entry for entry in list_rules(rules, _target(workspace, snapshot, path)) if entry.id == rule.id
    )
    if format == "json":
        from msgspec.structs import asdict

        print_json(asdict(entry) | {"prose": rule.prose, "clauses": rule.clauses})
    else:
        print_masked(*rule_details(entry, rule))
        if examples := examples_in(rule_document(rule, snapshot).text, rule.path):
            print_masked("", render_examples(examples))


@app.command()
def test(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[RULE]...", help="Ids, files or packs; by default the team's."),
    ] = None,
    builtin: Annotated[bool, typer.Option("--builtin", help="Test the built-in rules too.")] = False,
    model: ModelOption = None,
    no_model: NoModelOption = False,
    format: FormatOption = "text",
) -> None:
    """Run the rules' Bad and Good examples. Exit status 1 when one is missing or noisy."""
    from redline.cli.rule_text import test_results
    from redline.llm.choice import choose_models
    from redline.review.examples import run_examples

    workspace = open_workspace()
    snapshot = workspace.snapshot()
    rules = _load(workspace, snapshot)
    chosen = {rule.id: rule for name in names or () for rule in _rules_named(workspace, rules, name)}
    for rule in (*rules.rules, *rules.dormant):
        is_wanted = builtin if rule.is_builtin else not names
        if is_wanted:
            chosen[rule.id] = rule
    needs_model = not no_model and any(rule.needs_model for rule in chosen.values())
    models = choose_models(workspace.operator, model) if needs_model else None
    environment = workspace.environment("rules test")
    tests = []
    with progress_bar() as progress:
        for done, rule in enumerate(chosen.values()):
            progress("Testing rules", done, len(chosen))
            whole = replace(rule, clauses=rule.clauses + rule.replaced_clauses + rule.enforced_clauses)
            tests.append(run_examples(whole, rule_document(rule, snapshot).text, environment, models))
    if format == "json":
        print_json(tests)
    elif tests:
        print_masked(*test_results(tests))
    else:
        say("This repository has no rules of its own. Start one with `redline rules new`, or pass --builtin.")
    statuses = {test.status for test in tests}
    raise typer.Exit(INCOMPLETE if "error" in statuses else int("failed" in statuses))


@app.command()
def new(name: Annotated[str, typer.Argument(metavar="ID", help="The rule's id, such as no-stdout.")]) -> None:
    """Write a rule to start from."""
    name = name.removesuffix(".md")
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", name):
        raise RedlineError(f"`{name}` cannot be a rule's id. Use letters, digits and `-`.")
    root = open_workspace().root
    path = f"{RULES_DIRECTORY}/{name}.md"
    if place_in(root, path).exists():
        raise RedlineError("already exists", path)
    write_file(root, path, (files("redline.rules") / "templates" / "rule.md").read_bytes())
    print(f"Wrote {path}. Make it your own, then run `redline rules test {name.rpartition('/')[2]}`.")


@app.command()
def draft(
    name: RuleArgument,
    clause: Annotated[int | None, typer.Option(metavar="N", help="The clause, as `show` numbers it.")] = None,
    bad: Annotated[list[str] | None, typer.Option(metavar="CODE", help="Code that must be flagged.")] = None,
    good: Annotated[list[str] | None, typer.Option(metavar="CODE", help="Code that must not be.")] = None,
    model: ModelOption = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Write the draft without asking.")] = False,
) -> None:
    """Have the model turn a clause of prose into an exact rule, which needs no model."""
    from redline.llm.choice import choose_models
    from redline.llm.client import Client
    from redline.llm.errors import ModelError
    from redline.review.drafting import choose_task, draft_match, hits_of

    workspace = open_workspace()
    snapshot = workspace.snapshot()
    rule = _one_rule(workspace, _load(workspace, snapshot), name)
    task = choose_task(rule, snapshot, clause, bad or (), good or ())
    models = choose_models(workspace.operator, model)
    if models is None:
        raise RedlineError("drafting needs a model. Name one with --model or REDLINE_MODEL.")
    environment = workspace.environment("rules draft")
    try:
        with Client(models.for_rule(rule.id, rule.model), environment.recorder) as client:
            drafted = draft_match(task, client, say)
    except ModelError as error:
        say(f"error: {error}")
        raise typer.Exit(INCOMPLETE) from error
    if drafted is None:
        say("No draft passed the examples, so nothing was written.")
        raise typer.Exit(1)

    hits = hits_of(drafted, snapshot, environment)
    places = [f"  {hit.path}:{hit.line}: {hit.code.strip()}".partition("\n")[0] for hit in hits]
    print_masked(drafted.shown, "It passes the rule's examples.")
    print_masked(f"It has {counted(len(hits), 'hit')} in this repository.", *places[:_MAX_HITS_SHOWN])
    if len(places) > _MAX_HITS_SHOWN:
        print(f"  and {len(places) - _MAX_HITS_SHOWN} more")
    if not (yes or user_agrees(f"Write it to {drafted.rule.path}?")):
        say("Nothing was written. --yes writes without asking.")
        return
    write_file(workspace.root, drafted.rule.path, drafted.document.encode(drafted.document.text))
    print_masked(f"Wrote {drafted.rule.path}.")


def _load(workspace: Workspace, snapshot: Snapshot, selected: Iterable[str] = ()) -> RuleSet:
    rules = workspace.rules(snapshot, tuple(selected))
    for note in rules.notes:
        say(note)
    return rules


def _rules_named(workspace: Workspace, rules: RuleSet, name: str) -> list[Rule]:
    known = (*rules.rules, *rules.dormant)
    path = Path(os.path.relpath(Path(name).resolve(), workspace.root)).as_posix()
    named = [rule for rule in known if rule.id == name]
    named = named or [rule for rule in known if rule.pack == name or rule.path in (name, path)]
    if not named:
        hint = did_you_mean(name, {rule.id for rule in known} | {rule.pack or "" for rule in known})
        if Path(name).is_file():
            hint = f" `redline rules list {name}` shows the rules that apply to that file."
        raise RedlineError(f"there is no rule or pack `{name}`.{hint}")
    return named


def _one_rule(workspace: Workspace, rules: RuleSet, name: str) -> Rule:
    named = _rules_named(workspace, rules, name)
    if len(named) > 1:
        raise RedlineError(f"`{name}` holds several rules: {', '.join(rule.id for rule in named)}")
    return named[0]


def _target(workspace: Workspace, snapshot: Snapshot, file: Path | None) -> "Target | None":
    from redline.rules.listing import Target

    if file is None:
        return None
    place = file.resolve()
    if not place.is_relative_to(workspace.root) or place.is_dir():
        raise RedlineError(f"is not a file's path inside {workspace.root}", str(file))
    path = place.relative_to(workspace.root).as_posix()
    return Target(path, snapshot.text(path) or "")
