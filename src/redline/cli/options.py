"""The options that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import typer
from msgspec import Struct

from redline.config.models import MAX_CALLER_WINDOW, MIN_CONTEXT_WINDOW
from redline.errors import RedlineError
from redline.findings import FailOn

Format = Literal["text", "markdown", "json", "sarif", "html", "gitlab"]

_FORMAT_OF_SUFFIX: dict[str, Format] = {
    ".md": "markdown",
    ".json": "json",
    ".sarif": "sarif",
    ".html": "html",
}

PathsArgument = Annotated[
    list[Path] | None, typer.Argument(help="Files or directories; by default this one.")
]
FormatOption = Annotated[Literal["text", "json"], typer.Option("--format", help="The result's format.")]
ReportFormatOption = Annotated[
    Format | None,
    typer.Option(
        "--format",
        metavar="FORMAT",
        help="text, markdown, json, sarif, html or gitlab. By default text, or what --output's ending says.",
    ),
]
OutputOption = Annotated[Path | None, typer.Option("--output", "-o", help="Write the report to this file.")]
ModelOption = Annotated[
    str | None, typer.Option("--model", metavar="NAME", help="A model from the settings, or provider:name.")
]
NoModelOption = Annotated[bool, typer.Option("--no-model", help="Run the checks alone.")]
RuleOption = Annotated[
    list[str] | None, typer.Option("--rule", metavar="ID", help="Switch on a manual rule or an opt-in pack.")
]
LinkOption = Annotated[
    list[Path] | None,
    typer.Option("--link", help="Another repository of the same system, such as the front end."),
]
FailOnOption = Annotated[
    FailOn, typer.Option("--fail-on", help="The lowest severity that gives exit status 1.")
]
PlanOption = Annotated[
    bool, typer.Option("--plan", help="Show files, rules, calls and tokens; call no model.")
]
FixOption = Annotated[bool, typer.Option("--fix", help="Apply the rules' own rewrites to your files.")]
_CALLER = "A review by another model, such as an assistant's"
QuestionsOption = Annotated[
    Path | None,
    typer.Option("--questions", help="Write the open questions here.", rich_help_panel=_CALLER),
]
AnswersOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--answers",
        help="The answers so far; repeatable. With --questions the review goes on, and alone it ends.",
        rich_help_panel=_CALLER,
    ),
]
WindowOption = Annotated[
    int | None,
    typer.Option(
        "--context-window",
        min=MIN_CONTEXT_WINDOW,
        max=MAX_CALLER_WINDOW,
        metavar="TOKENS",
        help="The window of the model that answers.",
        rich_help_panel=_CALLER,
    ),
]
StatelessOption = Annotated[
    bool,
    typer.Option(
        "--stateless",
        help="Repeat the earlier text in each question, for a model that remembers nothing.",
        rich_help_panel=_CALLER,
    ),
]
ImportOption = Annotated[
    list[Path] | None,
    typer.Option("--import", metavar="FILE.sarif", help="Merge another tool's findings into the report."),
]
NotifyOption = Annotated[bool, typer.Option("--notify", help="Send a short summary to your chat robots.")]


class Exchange(Struct, frozen=True, kw_only=True):
    """The files through which another model gets questions and hands in answers."""

    questions: Path | None = None
    answers: list[Path] = []
    window: int | None = None
    is_stateless: bool = False

    def __post_init__(self) -> None:
        if self.questions is None and not self.answers and (self.window or self.is_stateless):
            raise RedlineError(f"{'--context-window' if self.window else '--stateless'} needs --questions")
        if self.questions and self.questions.resolve() in map(Path.resolve, self.answers):
            raise RedlineError(
                "--questions would overwrite these answers; name another file", str(self.questions)
            )

    @property
    def option(self) -> dict[str, object]:
        """For `at_most_one`: the two options count as one."""
        return {"--questions": self.questions} if self.questions else {"--answers": bool(self.answers)}


class Options(Struct, frozen=True, kw_only=True):
    """What `review` or `scan` was asked to do."""

    format: Format = "text"
    output: Path | None = None
    model: str | None = None
    no_model: bool = False
    rules: list[str] = []
    links: list[Path] = []
    fail_on: FailOn = "critical"
    plan: bool = False
    fix: bool = False
    exchange: Exchange = Exchange()
    skills: list[str] = []
    test_scopes: list[str] = []
    verbosity: int = 0
    imports: list[Path] = []
    notify: bool = False
    pull_request: str | None = None
    post: bool = False

    def __post_init__(self) -> None:
        at_most_one({"--model": self.model, "--no-model": self.no_model}, "contradict each other")
        at_most_one({"--plan": self.plan, **self.exchange.option, "--fix": self.fix}, "are different steps")
        at_most_one(
            {"--model": self.model, "--answers": bool(self.exchange.answers)}, "name different judges"
        )
        for name, is_wanted in (("--post", self.post), ("--notify", self.notify)):
            early_steps = {"--plan": self.plan, "--questions": self.exchange.questions}
            at_most_one({name: is_wanted, **early_steps}, f"do not go together, since {name} needs a report")
        if self.post and self.pull_request is None:
            raise RedlineError("--post needs --pr URL")
        if self.plan and self.format not in ("text", "json"):
            raise RedlineError("--plan takes --format text or json")


def at_most_one(options: Mapping[str, object], conflict: str) -> None:
    if len(given := [name for name, value in options.items() if value not in (None, False)]) > 1:
        raise RedlineError(f"{' and '.join(given)} {conflict}; pass one of them")


def format_of(output: Path | None, is_plan: bool) -> Format:
    """The format that a file's name promises."""
    promised = _FORMAT_OF_SUFFIX.get(output.suffix.lower(), "text") if output else "text"
    return "text" if is_plan and promised != "json" else promised
