"""From a name or a file to a workflow that is checked and allowed."""

import os
import re
from collections.abc import Iterator

from msgspec import Struct

from redline.config.trust import is_trusted
from redline.errors import RedlineError, did_you_mean
from redline.llm.prompting import render_prompt
from redline.secrets import mask
from redline.skills.discovery import find_skills
from redline.skills.skill import Skill
from redline.tools.gate import Gate
from redline.workflows.bindings import find_servers, model_name_problems, tool_step_problems
from redline.workflows.consent import workflow_request
from redline.workflows.files import WorkflowFile, known_files
from redline.workflows.skill_sources import skills_of_agents
from redline.workflows.structure import structural_problems
from redline.workflows.templates import Template
from redline.workflows.workflow import AgentStep, Group, Name, Workflow, WorkflowError

_TOOLS_OF_A_SKILL = (
    *("list_files", "read_file", "search", "outline", "find_definition", "find_references"),
    *("get_changed_files", "get_diff", "get_rules", "run_tests"),
)


class KnownWorkflow(Struct, frozen=True):
    name: str
    description: str
    path: str
    origin: str


class KnownWorkflows(Struct, frozen=True):
    workflows: list[KnownWorkflow]
    problems: list[str]
    """Why a file was left out."""


def load_named(name: str, gate: Gate, table: str | None = None) -> Workflow:
    """A workflow, a Spring table or a skill. It opens no path, so a remote caller may choose the name."""
    workspace = gate.workspace
    files = list(known_files(workspace.policy(), workspace.root, gate.home))
    for file in files:
        if file.is_named and file.stem == name:
            return load_file(file, gate, table)
    names = [file.stem for file in files if file.is_named]
    problems: list[RedlineError] = []
    for file, workflow in _readable_workflows(files, problems):
        if name in (workflow.name, *workflow.aliases):
            return load_file(file, gate, workflow.name)
        names.append(workflow.name)
    skills = find_skills(workspace.policy(), gate.home, workspace.checkout)
    if skills.mentions(name):
        return _as_workflow(skills.named(name))
    for file in files:
        # A broken file that has the name in it is the likeliest to be meant; loading it says what is wrong.
        is_broken = any(problem.path == file.path for problem in problems)
        if is_broken and re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", file.text):
            return load_file(file, gate, name)
    known = [*names, *(skill.name for skill in skills)]
    hint = did_you_mean(name, known) or " `redline run --list` shows them all."
    raise RedlineError(f"there is no workflow or skill `{name}`.{hint}")


def load_file(file: WorkflowFile, gate: Gate, table: str | None = None) -> Workflow:
    """Raises WorkflowError with every fault, or RedlineError if the file waits for consent."""
    workflow = _choose(file.read({}, table), table)
    request = workflow_request(workflow, file, gate.workspace.policy())
    is_allowed = request is None or is_trusted(gate.home, gate.workspace.root, request.content)
    if is_allowed and workflow.variables:
        workflow = _choose(file.read(os.environ, workflow.name), workflow.name)
    problems = [
        *structural_problems(workflow),
        *model_name_problems(workflow, gate),
        *tool_step_problems(workflow, None),
    ]
    for check in (find_servers, skills_of_agents) if is_allowed else (find_servers,):
        try:
            check(workflow, gate)
        except WorkflowError as error:
            problems += error.problems
    if problems:
        raise WorkflowError(problems)
    if request and not is_allowed:
        command = "redline trust" if file.path in gate.workspace.policy() else f"redline trust {file.path}"
        message = (
            f"{request.subject} {request.effects[0]}. Run `{command}` to see all it does, and to allow it."
        )
        raise RedlineError(message, file.path)
    return workflow


def list_workflows(gate: Gate) -> KnownWorkflows:
    """Those that a name can start. The first to have a name hides the others."""
    workspace = gate.workspace
    files = list(known_files(workspace.policy(), workspace.root, gate.home))
    problems: list[RedlineError] = []
    by_name: dict[str, KnownWorkflow] = {}
    for file, workflow in _readable_workflows(files, problems):
        known = KnownWorkflow(workflow.name, mask(workflow.description), file.path, file.origin)
        by_name.setdefault(workflow.name, known)
    return KnownWorkflows(list(by_name.values()), [mask(str(problem)) for problem in problems])


def _readable_workflows(
    files: list[WorkflowFile], problems: list[RedlineError]
) -> Iterator[tuple[WorkflowFile, Workflow]]:
    """Those that a name can start. The faults of the others are added to `problems`."""
    for file in files:
        if file.is_named or file.holds_tables:
            try:
                workflows = file.read({})
            except RedlineError as error:
                problems.append(error)
                continue
            yield from ((file, workflow) for workflow in workflows)


def _choose(workflows: list[Workflow], table: str | None) -> Workflow:
    chosen = [workflow for workflow in workflows if table in (None, workflow.name, *workflow.aliases)]
    if len(chosen) != 1:
        names = ", ".join(workflow.name for workflow in workflows)
        raise RedlineError(f"choose one of its tables with --table: {names}", workflows[0].path)
    return chosen[0]


def _as_workflow(skill: Skill) -> Workflow:
    """One agent that follows the skill, which a person has picked."""
    instruction = render_prompt(
        "redline.workflows", "skill", name=skill.name, body=skill.body or skill.description
    )
    agent = AgentStep(
        name=skill.name,
        line=1,
        instruction=Template((instruction,)),
        tools=tuple(Name(name, 1) for name in _TOOLS_OF_A_SKILL),
        skills=(Name(skill.name, 1),),
    )
    return Workflow(
        name=skill.name,
        description=skill.description,
        path=skill.path,
        steps={agent.name: agent},
        root=Group(name="", line=1, type="sequential", members=(Name(agent.name, 1),)),
    )
