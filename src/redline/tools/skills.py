"""Skills for an agent, in three steps: names in the prompt, the body when picked, its files on demand."""

import posixpath
from collections.abc import Collection
from functools import partial
from typing import Annotated

from msgspec import Meta, Struct

from redline.errors import RedlineError, did_you_mean
from redline.git.directory import paths_below
from redline.llm.prompting import render_prompt
from redline.sandbox.runner import run_in_sandbox
from redline.skills.discovery import Skills
from redline.skills.skill import Skill
from redline.tools.access import VisibleFiles
from redline.tools.context import ToolContext
from redline.tools.tool import Page, PageParameters, Parameters, RefusalError, Result, Tool, tool

SKILL_TOOLS = ("list_skills", "load_skill", "read_skill_file", "run_skill_script")

_INTERPRETERS = {
    ".py": "python3",
    ".sh": "bash",
    ".js": "node",
    ".mjs": "node",
    ".cjs": "node",
    ".rb": "ruby",
}
_SKILL_DIRECTORY_IN_COPY = ".redline-skill"
_SHORT_DESCRIPTION_CHARACTERS = 160


class Keywords(PageParameters, frozen=True, kw_only=True):
    query: Annotated[str, Meta(description="Words to look for in names and descriptions.")] = ""


class SkillName(Parameters, frozen=True, kw_only=True):
    name: str


class SkillFile(SkillName, frozen=True, kw_only=True):
    path: Annotated[str, Meta(description="From the skill's directory, such as references/api.md.")]


class SkillScript(SkillFile, frozen=True, kw_only=True):
    arguments: Annotated[list[Annotated[str, Meta(max_length=10_000)]], Meta(max_length=100)] = []


class Listed(Struct):
    name: str
    description: str


class Listing(Page, kw_only=True):
    skills: list[Listed]


class Instructions(Result, kw_only=True):
    instructions: str
    files: list[str]


class FileText(Result, kw_only=True):
    text: str


class ScriptRun(Result, kw_only=True):
    exit_status: int | None
    problem: str
    output: str


def skills_prompt(skills: Skills, room: int, started: Collection[str] = ()) -> str:
    """The names and descriptions of the skills that a model may pick, in about `room` characters."""
    offered = _offered(skills, started)
    if not offered:
        return ""
    lines = [f"- {skill.name}: {skill.description}" for skill in offered]
    if sum(map(len, lines)) > room:
        lines = [f"- {skill.name}: {skill.description[:_SHORT_DESCRIPTION_CHARACTERS]}" for skill in offered]
    shown: list[str] = []
    for line in lines:
        room -= len(line)
        if room < 0:
            shown.append(render_prompt("redline.tools", "more_skills", count=len(lines) - len(shown)))
            break
        shown.append(line)
    return render_prompt("redline.tools", "skills", listing="\n".join(shown))


def skill_tools(skills: Skills, started: Collection[str] = ()) -> list[Tool]:
    """The tools for these skills, if there are any. `started` names those that a person has picked."""
    offered = _offered(skills, started)

    def pick(name: str) -> Skill:
        skill = skills.find(name)
        if skill is None:
            hint = did_you_mean(name, [skill.name for skill in offered])
            raise RedlineError(f"there is no skill `{name}`.{hint}")
        if skill not in offered:
            raise RefusalError(f"only a person can start the skill `{skill.name}`")
        return skill

    @tool("read", paged="skills")
    def list_skills(context: ToolContext, wanted: Keywords) -> Listing:
        """Find skills by keyword."""
        words = wanted.query.lower().split()

        def matches(skill: Skill) -> int:
            return sum(word in f"{skill.name} {skill.description}".lower() for word in words)

        found = sorted((skill for skill in offered if matches(skill) or not words), key=matches, reverse=True)
        return Listing(skills=[Listed(skill.name, skill.description) for skill in found])

    @tool("read")
    def load_skill(context: ToolContext, wanted: SkillName) -> Instructions:
        """Get a skill's instructions and the names of its files."""
        skill = pick(wanted.name)
        return Instructions(instructions=skill.body, files=skill.resource_paths())

    @tool("read")
    def read_skill_file(context: ToolContext, wanted: SkillFile) -> FileText:
        """Read a reference or another file of a skill."""
        return FileText(text=pick(wanted.name).read(wanted.path))

    @tool("execute", logs=("output",))
    def run_skill_script(context: ToolContext, wanted: SkillScript) -> ScriptRun:
        """Run a skill's script in the sandbox, on a throwaway copy of the repository."""
        return _run_script(pick(wanted.name), wanted, context)

    return [list_skills, load_skill, read_skill_file, run_skill_script] if offered else []


def _offered(skills: Skills, started: Collection[str]) -> list[Skill]:
    return [skill for skill in skills if not skill.is_manual or skill.name in started]


def _run_script(skill: Skill, wanted: SkillScript, context: ToolContext) -> ScriptRun:
    files = skill.files()
    script = files.resolve(wanted.path)
    if script is None or script not in files:
        raise RedlineError(f"the skill `{skill.name}` has no file `{wanted.path}`")
    program = f"./{_SKILL_DIRECTORY_IN_COPY}/{script}"
    if interpreter := _INTERPRETERS.get(posixpath.splitext(script)[1]):
        command = [interpreter, program]
    elif script.startswith("scripts/") and files.entries[script].is_executable:
        command = [program]
    else:
        raise RefusalError(
            f"`{script}` is no script: those end in {', '.join(_INTERPRETERS)}, or are executable"
        )
    repository = VisibleFiles(context).public()
    # The repository must not slip its own modules in beside the script.
    copy = repository.updated(dict.fromkeys(paths_below(repository, _SKILL_DIRECTORY_IN_COPY)))
    execution = run_in_sandbox(
        [*command, *wanted.arguments],
        copy.updated({f"{_SKILL_DIRECTORY_IN_COPY}/{path}": entry for path, entry in files.entries.items()}),
        context.settings.sandbox,
        purpose="script",
        checkout=context.workspace.checkout,
        environment={"SKILL_DIR": _SKILL_DIRECTORY_IN_COPY, "PYTHONPATH": _SKILL_DIRECTORY_IN_COPY},
        watch=partial(context.progress, f"Running {script}", 0, 1),
        secrets_of=context.workspace.known_secrets,
    )
    return ScriptRun(exit_status=execution.exit_status, problem=execution.problem, output=execution.output)
