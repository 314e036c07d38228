"""Carrying out one agent or one tool call. Both go through the caller's gate."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from redline.agents.events import Observer, ToolFinished
from redline.agents.loop import Agent, run_agent
from redline.errors import RedlineError, did_you_mean
from redline.findings import Usage
from redline.llm.choice import Models
from redline.tools.builtin import builtin_tools
from redline.tools.gate import Gate, ToolCall
from redline.tools.mcp_client.attachment import SEPARATOR, Attached, attach
from redline.tools.moving import MOVING_TOOLS
from redline.tools.skills import SKILL_TOOLS, skill_tools, skills_prompt
from redline.workflows import bindings
from redline.workflows.bindings import exit_loop
from redline.workflows.review_tools import REVIEW_TOOLS, current_review
from redline.workflows.shared_review import SharedReview
from redline.workflows.skill_sources import skills_of_agents
from redline.workflows.step_prompt import Output, step_prompt
from redline.workflows.templates import fill_arguments
from redline.workflows.workflow import AgentStep, Group, Step, ToolStep, Workflow, WorkflowError

# The rest of the window is for the tools' definitions and results.
_SHARE_OF_WINDOW_WITH_TOOLS = 0.5
_SHARE_OF_WINDOW_WITHOUT = 0.9
# A tool step's result is read by the next step, not by a model, so it need not be small.
_MAX_ITEMS = 10_000
_MAX_CHARACTERS = 4_000_000


class StepOutcome(Struct, frozen=True, kw_only=True):
    value: Any = None
    problem: str = ""
    note: str = ""
    calls: tuple[ToolCall, ...] = ()
    exits_loop: bool = False


class Executor:
    def __init__(
        self, workflow: Workflow, gate: Gate, models: Models | None, attached: Attached, observer: Observer
    ) -> None:
        self.usages: list[Usage] = []
        self._workflow = workflow
        self._models = models
        self._attached = attached
        self._observer = observer
        self._skills = skills_of_agents(workflow, gate)
        self._gate = gate.narrowed(adding=[*MOVING_TOOLS, *REVIEW_TOOLS, *attached.tools])
        self.review = SharedReview(self._gate, models, workflow.name, observer)

    def call_tool(self, step: ToolStep, values: Mapping[str, Any]) -> StepOutcome:
        _require_servers(step, self._workflow, self._attached)
        gate = self._gate.with_sizes(max_items=_MAX_ITEMS, max_text_characters=_MAX_CHARACTERS)
        call = gate.call(step.tool.text, fill_arguments(step.arguments, values))
        self._observer(ToolFinished(call))
        problem = "" if call.outcome == "ok" else call.text
        return StepOutcome(value=call.result, problem=problem, calls=(call,))

    def ask_agent(
        self, step: AgentStep, values: Mapping[str, Any], earlier: Sequence[Output], is_in_loop: bool
    ) -> StepOutcome:
        model = bindings.model_of(step, self._workflow, self._models, self._gate)
        skills = self._skills[step.name]
        # The person who wrote a skill's name into the workflow has picked it.
        picked = [name.text for name in step.skills or ()] + [source.text for source in self._workflow.skills]
        started = [skill.name for name in picked if (skill := skills.find(name))]
        extra = [*skill_tools(skills, started), *([exit_loop] if is_in_loop else [])]
        names = (*self._tool_names(step), *SKILL_TOOLS, exit_loop.name)
        gate = self._gate.narrowed(names, adding=extra)
        has_tools = any(tool.name not in (exit_loop.name, "read_result") for tool in gate.tools())
        share = _SHARE_OF_WINDOW_WITH_TOOLS if has_tools else _SHARE_OF_WINDOW_WITHOUT
        prompt = step_prompt(step, values, earlier, int(model.prompt_tokens * share))
        listing = skills_prompt(skills, model.prompt_tokens // 2, started)
        agent = Agent(
            name=step.name,
            instruction=f"{prompt.instruction}\n\n{listing}".strip(),
            plans=step.plans,
            final_tools=(exit_loop.name,),
        )
        limits = gate.settings.agent
        limits = replace(limits, max_steps=min(step.max_steps or limits.max_steps, limits.max_steps))
        result = run_agent(agent, prompt.task, gate, model, limits=limits, observer=self._observer)
        self.usages.append(result.usage)
        exits_loop = any(call.tool == exit_loop.name and call.outcome == "ok" for call in result.calls)
        shortened = f"`{step.name}` saw only the start of an output that is too long for its model's window."
        is_silent = not result.answer and not result.calls
        return StepOutcome(
            value=result.answer,
            problem=result.problem or ("the model's answer was empty" if is_silent else ""),
            note=shortened if prompt.is_shortened else "",
            calls=result.calls,
            exits_loop=exits_loop,
        )

    def _tool_names(self, step: AgentStep) -> list[str]:
        _require_servers(step, self._workflow, self._attached)
        if step.tools is not None:
            return [name for mention in step.tools for name in bindings.tools_named(mention, self._attached)]
        servers = [server.name for server in self._workflow.servers if not server.settings.disabled]
        outside = [tool.name for server in servers for tool in self._attached.by_server[server]]
        return [*(tool.name for tool in builtin_tools() if tool.effect == "read"), *outside]


def _require_servers(step: Step, workflow: Workflow, attached: Attached) -> None:
    if isinstance(step, Group):
        return
    mentions = [step.tool] if isinstance(step, ToolStep) else step.tools
    names = (
        [server.name for server in workflow.servers] if mentions is None else [name.text for name in mentions]
    )
    for server, failure in attached.failures.items():
        if any(server in (name, name.partition(SEPARATOR)[0]) for name in names):
            raise failure


@contextmanager
def open_executor(
    workflow: Workflow, gate: Gate, models: Models | None, observer: Observer
) -> Iterator[Executor]:
    """Checks what only the environment and the running servers can tell, before any step starts."""
    problems: list[RedlineError] = []
    needed = workflow.needed_steps()
    for step in needed:
        if isinstance(step, AgentStep):
            try:
                bindings.model_of(step, workflow, models, gate)
            except RedlineError as error:
                raise WorkflowError([error]) from error
    with attach(bindings.find_servers(workflow, gate), gate.workspace.root) as attached:
        offered = [tool.name for tool in attached.tools]
        for mention in workflow.tool_mentions():
            server, separator, _ = mention.text.partition(SEPARATOR)
            if separator and server in attached.by_server and not bindings.tools_named(mention, attached):
                message = f"the server has no tool `{mention.text}`.{did_you_mean(mention.text, offered)}"
                problems.append(RedlineError(message, workflow.path, mention.line))
        problems += bindings.tool_step_problems(workflow, attached)
        if problems:
            raise WorkflowError(problems)
        for step in needed:
            _require_servers(step, workflow, attached)
        executor = Executor(workflow, gate, models, attached, observer)
        token = current_review.set(executor.review)
        try:
            yield executor
        finally:
            current_review.reset(token)
