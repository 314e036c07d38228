"""`-v` and `-vv`: what a command's model and tools are doing, on standard error."""

import threading
from typing import TYPE_CHECKING, Annotated

import typer

from redline.cli.output import say

if TYPE_CHECKING:
    from redline.agents.events import Event
    from redline.llm.recording import ModelCall

VerboseOption = Annotated[
    int,
    typer.Option(
        "--verbose",
        "-v",
        count=True,
        show_default=False,
        metavar="",
        help="Show each model and tool call; -vv adds the masked prompts and answers.",
    ),
]

_SHOWN_OF_A_PROBLEM = 200


class VerboseLog:
    """An observer for agents. `model_call` alone serves a review."""

    def __init__(self, verbosity: int) -> None:
        self._verbosity = verbosity
        self._lock = threading.Lock()

    def __call__(self, event: "Event") -> None:
        from redline.agents.events import ModelAnswered, Notice, Planned, Round, ToolFinished
        from redline.tools.redaction import summarise_arguments

        match event:
            case Round(agent, number):
                self._log(1, f"{agent}: round {number}")
            case Planned(steps):
                self._log(0, "\n".join(["Plan:", *(f"  {n}. {step}" for n, step in enumerate(steps, 1))]))
            case Notice(text):
                self._log(1, f"  {text}")
            case ModelAnswered(call):
                self.model_call(call)
            case ToolFinished(call):
                problem = "" if call.outcome == "ok" else f": {call.text[:_SHOWN_OF_A_PROBLEM]}"
                figures = f"{call.tokens} tokens, {call.duration_ms} ms"
                arguments = summarise_arguments(call.arguments)
                self._log(1, f"  tool {call.tool} {arguments}: {call.outcome} ({figures}){problem}")

    def model_call(self, call: "ModelCall") -> None:
        figures = f"{call.input_tokens} tokens in, {call.output_tokens} out, {call.seconds:.1f} s"
        line = f"  model {call.model} ({call.purpose}): {call.error or 'ok'} ({figures})"
        texts = f"\n--- prompt\n{call.prompt}\n--- answer\n{call.answer}\n---"
        self._log(1, line + texts if self._verbosity > 1 else line)

    def _log(self, level: int, message: str) -> None:
        if self._verbosity >= level:
            with self._lock:
                say(message)
