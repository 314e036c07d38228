"""What an agent is told: its instruction with the keys filled in, the input, and earlier outputs."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from redline.llm.prompting import render_prompt
from redline.llm.tokens import estimate_tokens
from redline.workflows.templates import INPUT_KEY, as_text
from redline.workflows.workflow import AgentStep

_SHORTEST_OUTPUT = 200


class Output(Struct, frozen=True):
    step: str
    key: str
    value: Any


class StepPrompt(Struct, frozen=True):
    instruction: str
    task: str
    is_shortened: bool = False

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.instruction) + estimate_tokens(self.task)


def step_prompt(
    agent: AgentStep, values: Mapping[str, Any], earlier: Sequence[Output], tokens: int
) -> StepPrompt:
    """The longest outputs are cut until all fits into `tokens`. The user's input never is."""
    named = {reference.key for reference in agent.instruction.references}
    unnamed = [output for output in earlier if output.key not in named and as_text(output.value)]
    given = as_text(values[INPUT_KEY])

    def compose(most: int) -> StepPrompt:
        cuts = []

        def shorten(text: str) -> str:
            if len(text) <= most or text == given:
                return text
            cuts.append(len(text) - most)
            return render_prompt("redline.workflows", "shortened", start=text[:most], count=cuts[-1])

        parts = [
            render_prompt(
                "redline.workflows", "earlier_output", name=output.step, output=shorten(as_text(output.value))
            )
            for output in unnamed
        ]
        request = given if given.strip() else render_prompt("redline.workflows", "no_input")
        instruction = agent.instruction.fill(values, shorten).strip()
        return StepPrompt(instruction, "\n\n".join([*parts, request]), bool(cuts))

    # No token has more than a few characters.
    most = tokens * 8
    while (prompt := compose(most)).tokens > tokens and most > _SHORTEST_OUTPUT:
        most = most * 4 // 5
    return prompt
