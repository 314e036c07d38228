"""The prompts that a person picks in an assistant: review, explain, and one for each skill."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from mcp import types

from redline.errors import RedlineError, did_you_mean
from redline.llm.prompting import render_prompt
from redline.report.markdown import code_block
from redline.secrets import mask
from redline.server.mcp.access import Access
from redline.server.mcp.hidden_tools import granted, hidden_tool, page_at, through_gate
from redline.server.mcp.resource_kinds import Entry, skills_in
from redline.server.mcp.resources import uri_of
from redline.tools.access import VisibleFiles
from redline.tools.context import ToolContext
from redline.tools.files import numbered
from redline.tools.redaction import as_text
from redline.tools.tool import Parameters, Result, Tool

if TYPE_CHECKING:
    from redline.skills.skill import Skill

PROMPTS = "redline.server.mcp"

_SKILL_RIGHT = ("load_skill",)
_MAX_SKILL_FILES = 50
# It stands between a repository and a skill, and is in no skill's prompt name.
_SEPARATOR = "."


class _Asked(Parameters, frozen=True, kw_only=True):
    repository: str | None = None


class _Review(_Asked, frozen=True, kw_only=True):
    base: str = ""
    commit: str = ""
    pull_request: str = ""
    focus: str = ""


class _Explain(_Asked, frozen=True, kw_only=True):
    subject: str


class _SkillTask(_Asked, frozen=True, kw_only=True):
    skill: str
    task: str = ""


class _Text(Result, kw_only=True):
    text: str


class _SkillList(Result, kw_only=True):
    skills: list[Entry]


class _Prompt(NamedTuple):
    description: str
    arguments: list[types.PromptArgument]
    tool: Tool


def list_prompts(access: Access, cursor: str | None) -> types.ListPromptsResult:
    page = page_at(access, cursor)
    if access.repositories() == []:
        return types.ListPromptsResult(prompts=[])
    usable = granted(access, [_SKILL_LIST, *(prompt.tool for prompt in _FIXED.values())])
    choice = [_argument("repository", "Its registered name.", required=True)] if page.is_one_of_many else []
    prompts = [
        types.Prompt(name=name, description=prompt.description, arguments=[*prompt.arguments, *choice])
        for name, prompt in _FIXED.items()
        if not cursor and prompt.tool.name in usable
    ]
    if _SKILL_LIST.name not in usable:
        return types.ListPromptsResult(prompts=prompts)
    prefix = f"{page.repository}{_SEPARATOR}" if page.is_one_of_many else ""
    task = _argument("task", "What to do with the skill.")
    prompts += [
        types.Prompt(name=prefix + skill.name, description=skill.description, arguments=[task])
        for skill in through_gate(access, page.repository, _SKILL_LIST, {}, _SkillList).skills
    ]
    return types.ListPromptsResult(prompts=prompts, next_cursor=page.next_cursor)


def get_prompt(access: Access, name: str, arguments: Mapping[str, str]) -> types.GetPromptResult:
    given = {key: value for key, value in arguments.items() if value.strip()}
    if name in _FIXED:
        tool = _FIXED[name].tool
    else:
        tool = _SKILL
        named_repository, _, given["skill"] = name.rpartition(_SEPARATOR)
        if named_repository:
            given["repository"] = named_repository
    repository = access.choose(given.get("repository"))
    text = through_gate(access, repository, tool, given | {"repository": repository}, _Text).text
    message = types.PromptMessage(role="user", content=types.TextContent(text=text))
    return types.GetPromptResult(messages=[message])


def _review(context: ToolContext, asked: _Review) -> _Text:
    names = ("repository", "base", "commit", "pull_request")
    arguments = {name: value for name in names if (value := getattr(asked, name))}
    text = render_prompt(PROMPTS, "review", arguments=as_text(arguments))
    return _Text(text=f"{text}\n\n{asked.focus}".strip())


def _explain(context: ToolContext, asked: _Explain) -> _Text:
    where = f" in the repository `{asked.repository}`" if asked.repository else ""
    text = render_prompt(PROMPTS, "explain", subject=asked.subject, where=where)
    files = VisibleFiles(context)
    if asked.subject.strip() not in files.snapshot:
        return _Text(text=text)
    path = files.existing(asked.subject)
    lines = files.lines(path)
    shown = numbered(lines, 1, len(lines), context.settings.tools.max_text_characters)
    listing = code_block("\n".join(shown))
    file = render_prompt(PROMPTS, "file", shown=len(shown), total=len(lines), listing=listing)
    return _Text(text=f"{text}\n\n{file}")


def _skills_by_prompt(context: ToolContext) -> dict[str, "Skill"]:
    """Clients make a command of a prompt's name, so it is one word."""
    skills: dict[str, Skill] = {}
    for skill in skills_in(context):
        name = re.sub(r"[^\w-]+", "-", skill.name)
        while name in _FIXED or name in skills:
            name += "-skill"
        skills[name] = skill
    return skills


def _list_skills(context: ToolContext, asked: _Asked) -> _SkillList:
    skills = _skills_by_prompt(context)
    return _SkillList(skills=[Entry(name, skill.description) for name, skill in skills.items()])


def _skill(context: ToolContext, asked: _SkillTask) -> _Text:

    skills = _skills_by_prompt(context)
    if (skill := skills.get(asked.skill)) is None:
        hint = did_you_mean(asked.skill, [*_FIXED, *skills])
        raise RedlineError(f"there is no prompt `{asked.skill}`.{hint}")
    body = mask(skill.body, skill.path).replace("$ARGUMENTS", asked.task)
    parts = [render_prompt(PROMPTS, "skill", name=skill.name, body=body)]
    if paths := skill.resource_paths()[:_MAX_SKILL_FILES]:
        uris = [f"- {uri_of('skills', f'{skill.name}/{path}', asked.repository)}" for path in paths]
        parts.append(render_prompt(PROMPTS, "skill_files", listing="\n".join(uris)))
    if asked.task:
        parts.append(render_prompt(PROMPTS, "skill_task", task=asked.task))
    return _Text(text="\n\n".join(parts))


def _argument(name: str, description: str, *, required: bool = False) -> types.PromptArgument:
    return types.PromptArgument(name=name, description=description, required=required)


_SKILL_LIST = hidden_tool("prompts/list", _SKILL_RIGHT, _Asked, _SkillList, _list_skills)
_SKILL = hidden_tool("prompts/skill", _SKILL_RIGHT, _SkillTask, _Text, _skill)
_FIXED = {
    "review": _Prompt(
        "Review a change against the team's rules; by default the current one.",
        [
            _argument("base", "Review what was added since this branch."),
            _argument("commit", "Review one commit."),
            _argument("pull_request", "Review the pull request of this number."),
            _argument("focus", "What to look at most closely."),
        ],
        hidden_tool("prompts/review", ("prepare_review", "generate_review"), _Review, _Text, _review),
    ),
    "explain": _Prompt(
        "Explain a file, a symbol, a rule or a finding, from the code itself.",
        [_argument("subject", "A path, a name, a rule's id or a question.", required=True)],
        hidden_tool("prompts/explain", ("read_file",), _Explain, _Text, _explain),
    ),
}
