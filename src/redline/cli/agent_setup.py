"""What `ask`, `code` and `fix` share: their options, their model and their gate."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec import Struct
from msgspec.structs import replace

from redline.cli.output import say
from redline.cli.verbose import VerboseLog
from redline.cli.workspace import Workspace
from redline.errors import RedlineError

if TYPE_CHECKING:
    from redline.agents.coder import Coder
    from redline.agents.memory import Conversation
    from redline.agents.roles import Toolset
    from redline.llm.choice import Models
    from redline.tools.gate import Gate
    from redline.tools.workspace import Workspace as ToolWorkspace

PlanOption = Annotated[bool, typer.Option("--plan", help="Make a plan first, and follow it step by step.")]
ConversationOption = Annotated[
    str | None,
    typer.Option(
        "--conversation", "-c", metavar="NAME", help="Continue the conversation of this name, or start it."
    ),
]
MaxStepsOption = Annotated[
    int | None, typer.Option("--max-steps", min=1, help="How often the model may be asked.")
]


class Setup(Struct, frozen=True, kw_only=True):
    command: str
    workspace: Workspace
    models: "Models"
    log: VerboseLog

    def files(self) -> "ToolWorkspace":
        from redline.tools.workspace import DirectoryWorkspace

        links = self.workspace.links(self.workspace.snapshot()) if self.command != "ask" else None
        return DirectoryWorkspace(self.workspace.root, self.workspace.home.cache_directory, links=links)

    @contextmanager
    def toolset(self, files: "ToolWorkspace", conversation: str | None) -> Iterator["Toolset"]:
        from redline.agents.roles import open_toolset
        from redline.tools.builtin import builtin_tools
        from redline.tools.caller import local_caller
        from redline.tools.gate import Gate

        caller = local_caller(conversation or f"{self.command}-{secrets.token_hex(4)}")
        gate = Gate(builtin_tools(), files, caller, self.workspace.home, self.workspace.operator)
        with open_toolset(gate, self.models.agent) as toolset:
            for problem in toolset.problems:
                say(f"warning: {problem}")
            yield toolset

    @contextmanager
    def coder(
        self, *, scope: str | None, plans: bool, rules: list[str] | None, conversation: str | None = None
    ) -> Iterator["Coder"]:
        from redline.agents.coder import Coder
        from redline.agents.roles import coding_agent
        from redline.agents.verification import Verifier
        from redline.tools.review_environment import environment_behind
        from redline.tools.workspace import ScratchWorkspace

        scratch = ScratchWorkspace(self.files())
        with self.toolset(scratch, conversation) as toolset:
            gate = toolset.gate
            environment = environment_behind(gate, self.command, self.log.model_call)
            verifier = Verifier(
                gate, scratch, self.models, environment, scope=scope, rules=tuple(rules or ())
            )
            agent = coding_agent(self.command, toolset, plans)
            if scope is None:
                agent = replace(
                    agent, tools=tuple(tool.name for tool in gate.tools() if tool.name != "run_tests")
                )
            yield Coder(
                agent=agent,
                model=self.models.agent,
                gate=gate,
                scratch=scratch,
                verifier=verifier,
                observer=self.log,
            )


def set_up(
    command: str, workspace: Workspace, model: str | None, max_steps: int | None, verbosity: int
) -> Setup:
    from redline.llm.choice import choose_models

    models = choose_models(workspace.operator, model)
    if models is None:
        raise RedlineError(
            f"`redline {command}` needs a model: pass --model ollama:NAME, set REDLINE_MODEL, "
            "or run `redline init`"
        )
    if max_steps:
        limits = replace(workspace.operator.agent, max_steps=max_steps)
        workspace = replace(workspace, operator=replace(workspace.operator, agent=limits))
    return Setup(command=command, workspace=workspace, models=models, log=VerboseLog(verbosity))


def open_conversation(gate: "Gate", name: str | None) -> "Conversation":
    from redline.agents.memory import Conversation

    if name is None:
        return Conversation()
    return Conversation(name, gate.records.conversations_of(gate.caller.user))
