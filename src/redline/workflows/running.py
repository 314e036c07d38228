"""Running a workflow's groups, and carrying outputs from step to step."""

import secrets
import threading
from concurrent.futures import wait
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from redline.agents.events import Notice, Observer, unobserved
from redline.errors import RedlineError
from redline.llm.choice import Models
from redline.secrets import mask
from redline.tools.background import in_background
from redline.tools.diffs import diff_of
from redline.tools.gate import Gate
from redline.tools.workspace import ScratchWorkspace
from redline.workflows.bindings import edits_files
from redline.workflows.results import StepResult, WorkflowResult, total
from redline.workflows.step_prompt import Output
from redline.workflows.steps import Executor, StepOutcome, open_executor
from redline.workflows.templates import INPUT_KEY, as_text
from redline.workflows.workflow import AgentStep, Condition, Group, Step, ToolStep, Workflow

_MAX_PARALLEL_STEPS = 8


class _State(Struct, kw_only=True):
    """What has happened on one branch. A parallel group gives each member a branch of its own."""

    values: dict[str, Any]
    latest: dict[str, Output] = {}
    """The last output of each step, oldest first."""
    previous: list[Output] = []
    """Of the step just before, or of each member of the parallel group just before."""
    results: list[StepResult] = []
    notes: list[str] = []
    failure: str = ""
    exits_loop: bool = False

    def branch(self) -> "_State":
        return _State(values=dict(self.values), latest=dict(self.latest), previous=self.previous)

    def join(self, branches: list["_State"]) -> None:
        before = self.branch()
        ends: list[Output] = []
        for branch in branches:
            for output in branch.latest.values():
                if output is not before.latest.get(output.step):
                    self.add(output)
            if branch.previous is not before.previous:
                ends += branch.previous
            self.results += branch.results
            self.notes += branch.notes
        self.previous = ends or before.previous
        self.failure = "; ".join(branch.failure for branch in branches if branch.failure)
        self.exits_loop = any(branch.exits_loop for branch in branches)

    def seen_by(self, agent: AgentStep) -> list[Output]:
        if agent.sees == "all":
            return list(self.latest.values())
        return self.previous if agent.sees == "previous" else []

    def add(self, output: Output) -> None:
        self.latest.pop(output.step, None)
        self.latest[output.step] = output
        self.previous = [output]
        if output.key:
            self.values[output.key] = output.value

    def holds(self, condition: Condition) -> bool:
        return all(comparison.holds(self.values) for comparison in condition)


def run_workflow(
    workflow: Workflow, given: str, gate: Gate, models: Models | None, observer: Observer = unobserved
) -> WorkflowResult:
    """Runs a loaded workflow with the rights, and in the workspace, of the gate's caller.

    Edits go to a scratch copy; pass a gate on a ScratchWorkspace of your own to apply them afterwards.
    Raises WorkflowError for what can be seen before any step runs. After that, failures are in the result.
    """
    gate = gate.narrowed(conversation=gate.caller.conversation or f"{workflow.name}-{secrets.token_hex(4)}")
    if edits_files(workflow) and not isinstance(gate.workspace, ScratchWorkspace):
        gate = gate.narrowed(workspace=ScratchWorkspace(gate.workspace))
    state = _State(values={INPUT_KEY: mask(given)})
    with open_executor(workflow, gate, models, observer) as executor:
        _Runner(workflow, executor, observer).run(workflow.root, state, None)
    output = "\n\n".join(as_text(output.value) for output in state.previous)
    if workflow.output:
        try:
            output = workflow.output.fill(state.values).strip()
        except RedlineError as error:
            state.failure = state.failure or f"the output cannot be made: {error}"
    problems = [*filter(None, [state.failure]), *_left_unchecked(workflow, state)]
    return WorkflowResult(
        workflow=workflow.name,
        status="incomplete" if problems else "complete",
        output=mask(output),
        outputs={key: value for key, value in state.values.items() if key != INPUT_KEY},
        steps=state.results,
        problems=[mask(problem) for problem in problems],
        unmet=[
            str(expected)
            for expected in workflow.expect
            if not state.failure and expected.is_broken(state.values)
        ],
        notes=[mask(note) for note in dict.fromkeys(state.notes)],
        diff=diff_of(gate.workspace.change()) if isinstance(gate.workspace, ScratchWorkspace) else "",
        usage=total([*executor.usages, executor.review.usage]),
    )


def _left_unchecked(workflow: Workflow, state: _State) -> list[str]:
    """A review that is incomplete, or tests with no verdict, must not pass for a clean run."""
    return [
        f"`{output.step}` is incomplete: {output.value.get('problem') or output.value.get('summary')}"
        for output in state.latest.values()
        if not workflow.steps[output.step].optional and isinstance(output.value, dict)
        if output.value.get("status") in ("incomplete", "error")
    ]


class _Runner:
    def __init__(self, workflow: Workflow, executor: Executor, observer: Observer) -> None:
        self._steps = workflow.steps
        self._executor = executor
        self._observer = observer

    def run(self, step: Step, state: _State, loop_round: int | None) -> None:
        """`loop_round` is None outside any loop."""
        if not state.holds(step.when) or (step.unless and state.holds(step.unless)):
            state.results.append(StepResult(name=step.name, status="skipped", round=loop_round or 1))
            return
        if not isinstance(step, Group):
            self._execute(step, state, loop_round)
        elif step.type == "parallel":
            self._run_together(step, state, loop_round)
        elif step.type == "loop":
            self._repeat(step, state)
        else:
            self._run_in_order(step, state, loop_round)
        if state.failure and step.optional:
            state.notes.append(f"The optional step `{step.name}` was left out: {state.failure}")
            state.failure = ""

    def _run_in_order(self, group: Group, state: _State, loop_round: int | None) -> None:
        for member in group.members:
            step = self._steps[member.text]
            if not state.exits_loop and (step.always or not state.failure):
                earlier_failure, state.failure = state.failure, ""
                self.run(step, state, loop_round)
                state.failure = earlier_failure or state.failure

    def _repeat(self, loop: Group, state: _State) -> None:
        for loop_round in range(1, loop.max_iterations + 1):
            self._run_in_order(loop, state, loop_round)
            if state.failure or state.exits_loop or (loop.until and state.holds(loop.until)):
                break
        else:
            state.notes.append(f"The loop `{loop.name}` ended at its limit of {loop.max_iterations}.")
        state.exits_loop = False

    def _run_together(self, group: Group, state: _State, loop_round: int | None) -> None:
        branches = [state.branch() for _ in group.members]
        turns = threading.Semaphore(_MAX_PARALLEL_STEPS)
        running = []
        for member, branch in zip(group.members, branches, strict=True):
            turns.acquire()
            running.append(in_background(partial(self.run, self._steps[member.text], branch, loop_round)))
            running[-1].add_done_callback(lambda _: turns.release())
        wait(running)
        for outcome in running:
            outcome.result()
        state.join(branches)

    def _execute(self, step: AgentStep | ToolStep, state: _State, loop_round: int | None) -> None:
        self._observer(Notice(f"step {step.name}"))
        try:
            if isinstance(step, ToolStep):
                outcome = self._executor.call_tool(step, state.values)
            else:
                earlier = state.seen_by(step)
                outcome = self._executor.ask_agent(step, state.values, earlier, loop_round is not None)
        except RedlineError as error:
            outcome = StepOutcome(problem=mask(str(error)))
        result = StepResult(
            name=step.name, status="ok", round=loop_round or 1, output=outcome.value, calls=outcome.calls
        )
        state.notes += filter(None, [outcome.note])
        if outcome.problem:
            state.results.append(replace(result, status="failed", problem=outcome.problem))
            state.failure = f"`{step.name}` failed: {outcome.problem}"
            return
        state.results.append(result)
        state.exits_loop = outcome.exits_loop
        # An agent that only ends the loop has nothing new to say, and what it wrote before stands.
        if outcome.value or not outcome.exits_loop:
            state.add(Output(step.name, step.output_key, outcome.value))
        elif step.output_key:
            state.values.setdefault(step.output_key, "")
            if written := [output for output in state.latest.values() if output.key == step.output_key]:
                state.previous = written[-1:]
