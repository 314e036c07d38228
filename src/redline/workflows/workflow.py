"""A workflow, whichever form its file has."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypedDict

from msgspec import Struct

from redline.errors import RedlineError
from redline.tools.mcp_client.declarations import Declaration
from redline.workflows.templates import ABSENT, Reference, Template, as_text, look_up, references_in

GroupType = Literal["sequential", "parallel", "loop"]
Visibility = Literal["previous", "all", "none"]

DEFAULT_ITERATIONS = 3


class WorkflowError(RedlineError):
    """Everything that is wrong with a file, each fault with its line."""

    def __init__(self, problems: Sequence[RedlineError]) -> None:
        ordered = sorted(problems, key=lambda problem: problem.line or 0)
        self.problems = list({str(problem): problem for problem in ordered}.values())
        first, *others = self.problems
        super().__init__("\n".join([first.message, *map(str, others)]), first.path, first.line)


class Name(Struct, frozen=True):
    """A mention of something that is declared elsewhere."""

    text: str
    line: int


class Comparison(Struct, frozen=True):
    reference: Reference
    value: str

    def holds(self, outputs: Mapping[str, Any]) -> bool:
        found = look_up(self.reference.path, outputs)
        return found is not ABSENT and as_text(found).strip().casefold() == self.value.casefold()

    def is_broken(self, outputs: Mapping[str, Any]) -> bool:
        """An optional key that nobody wrote breaks nothing."""
        return not self.holds(outputs) and (self.reference.key in outputs or not self.reference.is_optional)

    def __str__(self) -> str:
        return f"`{self.reference.path}` should be `{self.value}`"


Condition = tuple[Comparison, ...]
"""All must hold."""


class _Step(Struct, frozen=True, kw_only=True):
    name: str
    line: int
    description: str = ""
    optional: bool = False
    """Its failure is noted, and the rest goes on."""
    always: bool = False
    """It runs even after an earlier step of its group has failed."""
    when: Condition = ()
    unless: Condition = ()

    @property
    def may_be_left_out(self) -> bool:
        return self.optional or bool(self.when or self.unless)


class StepOptions(TypedDict):
    """What every kind of step takes."""

    name: str
    line: int
    description: str
    optional: bool
    always: bool
    when: Condition
    unless: Condition


class AgentStep(_Step, frozen=True, kw_only=True):
    instruction: Template
    output_key: str = ""
    model: Name | None = None
    tools: tuple[Name, ...] | None = None
    """When None, the tools that only read, and those of the workflow's own servers."""
    skills: tuple[Name, ...] | None = None
    """When None, the workflow's."""
    sees: Visibility = "previous"
    """Whose outputs it is given besides those that its instruction names."""
    plans: bool = False
    max_steps: int | None = None


class ToolStep(_Step, frozen=True, kw_only=True):
    tool: Name
    arguments: dict[str, Any] = {}
    """JSON values, with a Template for each text."""
    argument_lines: dict[str, int] = {}
    output_key: str = ""


class Group(_Step, frozen=True, kw_only=True):
    type: GroupType
    members: tuple[Name, ...]
    max_iterations: int = DEFAULT_ITERATIONS
    until: Condition = ()


Step = AgentStep | ToolStep | Group


class ModelDeclaration(Struct, frozen=True, kw_only=True):
    line: int
    settings: dict[str, Any]
    """As in a `[models.NAME]` table, with `${VARIABLE}` still in it. `model` may be an operator's name."""
    api_key: str = ""

    @property
    def is_only_a_name(self) -> bool:
        """It picks one of the operator's models, and so names no endpoint of its own."""
        return (
            list(self.settings) == ["model"]
            and not self.api_key
            and not {":", "$"} & set(self.settings["model"])
        )


class SkillSource(Struct, frozen=True):
    kind: Literal["name", "directory", "resource"]
    text: str
    line: int


class Workflow(Struct, frozen=True, kw_only=True):
    name: str
    description: str
    path: str
    steps: dict[str, Step]
    root: Group
    aliases: tuple[str, ...] = ()
    """The other names that a Spring table gives itself."""
    models: dict[str, ModelDeclaration] = {}
    servers: tuple[Declaration, ...] = ()
    borrowed_servers: tuple[Name, ...] = ()
    """Servers that the operator has declared, by name."""
    skills: tuple[SkillSource, ...] = ()
    output: Template | None = None
    """When None, the last step's output."""
    expect: Condition = ()
    variables: tuple[str, ...] = ()
    """The environment variables that it reads outside its models and servers."""

    def needed_steps(self) -> list[Step]:
        """The steps whose failure would end the run."""
        needed: dict[str, Step] = {}
        pending: list[Step] = [self.root]
        while pending:
            step = pending.pop()
            if not step.optional and step.name not in needed:
                needed[step.name] = step
                members = step.members if isinstance(step, Group) else ()
                pending += [self.steps[member.text] for member in reversed(members)]
        return list(needed.values())

    def tool_mentions(self) -> Iterator[Name]:
        for step in self.steps.values():
            if isinstance(step, ToolStep):
                yield step.tool
            elif isinstance(step, AgentStep):
                yield from step.tools or ()


def references_of(step: Step) -> list[Reference]:
    """What a step reads before it starts."""
    conditions = [comparison.reference for comparison in (*step.when, *step.unless)]
    if isinstance(step, AgentStep):
        return conditions + step.instruction.references
    return conditions + list(references_in(step.arguments)) if isinstance(step, ToolStep) else conditions
