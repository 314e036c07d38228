"""`redline ask`"""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from redline.cli import agent_setup
from redline.cli.app import INCOMPLETE
from redline.cli.options import FormatOption, ModelOption
from redline.cli.output import print_json, say
from redline.cli.verbose import VerboseOption
from redline.cli.workspace import Workspace, open_workspace
from redline.errors import RedlineError
from redline.text import printable

if TYPE_CHECKING:
    from redline.agents.events import Event
    from redline.agents.memory import Conversation
    from redline.tools.gate import ToolCall

app = typer.Typer(add_completion=False)


@app.command()
def ask(
    question: Annotated[list[str] | None, typer.Argument(help="Without one, a chat opens.")] = None,
    conversation: agent_setup.ConversationOption = None,
    clear: Annotated[bool, typer.Option("--clear", help="Forget that conversation, and end.")] = False,
    plan: agent_setup.PlanOption = False,
    model: ModelOption = None,
    max_steps: agent_setup.MaxStepsOption = None,
    format: FormatOption = "text",
    verbose: VerboseOption = 0,
) -> None:
    """Ask about the code. The agent only reads, and cites its sources."""
    workspace = open_workspace()
    if clear:
        _clear(workspace, conversation, question)
        return
    if not question and format == "json":
        raise RedlineError("--format json needs a question")
    setup = agent_setup.set_up("ask", workspace, model, max_steps, verbose)

    from msgspec.structs import asdict

    from redline.agents.citations import find_sources
    from redline.agents.loop import run_agent
    from redline.agents.roles import asking_agent

    with setup.toolset(setup.files(), conversation) as toolset:
        gate, agent = toolset.gate, asking_agent(toolset, plan)
        if withheld := [tool.name for tool in gate.tools() if tool.is_outside and tool.effect != "read"]:
            say(
                f"note: `ask` leaves out the tools that are not marked read-only: {', '.join(withheld)}. "
                "Set `read_only` for a server whose tools change nothing."
            )
        memory = agent_setup.open_conversation(gate, conversation)

        def answer(text: str) -> bool:
            stream = format == "text" and (not question or (sys.stdout.isatty() and not verbose))
            printer = _Printer(setup.log)
            result = run_agent(
                agent, text, gate, setup.models.agent, conversation=memory, observer=printer, stream=stream
            )
            sources = find_sources(result.answer, result.calls, gate.workspace.snapshot())
            printer.end_line()
            if format == "json":
                print_json({"conversation": gate.caller.conversation} | asdict(result) | asdict(sources))
            elif result.answer and not stream:
                print(printable(result.answer))
            if format == "text" and sources.citations:
                print(printable(f"\nSources: {', '.join(map(str, sources.citations))}"), flush=True)
            if sources.unfounded:
                say(f"warning: the answer cites places that do not exist: {', '.join(sources.unfounded)}")
            if question and not (conversation or result.problem) and not _has_looked(result.calls):
                say("warning: the model looked nothing up, so its answer does not rest on the code")
            if result.problem:
                say(f"error: the agent did not finish: {result.problem}")
            return not result.problem

        is_complete = answer(" ".join(question)) if question else _chat(answer, memory)
    raise typer.Exit(0 if is_complete else INCOMPLETE)


def _has_looked(calls: Sequence["ToolCall"]) -> bool:
    return any(call.outcome == "ok" for call in calls)


def _chat(answer: Callable[[str], bool], memory: "Conversation") -> bool:
    """Tells whether the last question was answered."""
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401  (gives `input` editing and history)
        say("Ask about this repository. /clear forgets the conversation; /exit or Ctrl-D ends it.")
    is_complete = True
    while True:
        try:
            line = input("> " if sys.stdin.isatty() else "").strip()
        except EOFError:
            return is_complete
        if line in ("/exit", "/quit"):
            return is_complete
        try:
            if line == "/clear":
                memory.clear()
                say("Forgotten.")
            elif line:
                is_complete = answer(line)
        except (KeyboardInterrupt, RedlineError) as error:
            is_complete = False
            say(f"error: {error}" if isinstance(error, RedlineError) else "\nInterrupted.")


def _clear(workspace: Workspace, name: str | None, question: list[str] | None) -> None:
    from redline.errors import did_you_mean
    from redline.store.database import open_store
    from redline.tools.caller import local_caller

    if name is None or question:
        raise RedlineError("--clear takes --conversation NAME, and no question")
    caller = local_caller()
    saved = (
        open_store(workspace.home, workspace.operator.records)
        .tenant(caller.tenant)
        .conversations_of(caller.user)
    )
    if not saved.clear(name):
        raise RedlineError(f"you have no conversation `{name}`.{did_you_mean(name, saved.names())}")
    say(f"Forgot the conversation `{name}`.")


class _Printer:
    """Prints a streamed answer, and leaves every other event to the log."""

    def __init__(self, log: Callable[["Event"], None]) -> None:
        self._log = log
        self._is_mid_line = False

    def __call__(self, event: "Event") -> None:
        from redline.agents.events import Text, ToolStarted

        if isinstance(event, Text):
            print(printable(event.text), end="", flush=True)
            self._is_mid_line = not event.text.endswith("\n")
        elif isinstance(event, ToolStarted):
            self.end_line()
        self._log(event)

    def end_line(self) -> None:
        if self._is_mid_line:
            print(flush=True)
        self._is_mid_line = False
