"""The agents that come with Redline."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from redline.agents.loop import Agent
from redline.errors import RedlineError
from redline.llm.choice import Model
from redline.llm.prompting import render_prompt
from redline.skills.discovery import find_skills
from redline.tools.gate import Gate
from redline.tools.mcp_client.attachment import attach_servers
from redline.tools.moving import MOVING_TOOLS
from redline.tools.skills import skill_tools, skills_prompt


class Toolset(Struct, frozen=True):
    gate: Gate
    skills: str
    """The names and descriptions of the skills, for a prompt."""
    problems: list[RedlineError]
    """Skills and MCP servers that were left out."""


@contextmanager
def open_toolset(gate: Gate, model: Model) -> Iterator[Toolset]:
    """Adds the tools that only agents have, and the operator's and the workspace's skills and servers."""
    workspace = gate.workspace
    skills = find_skills(workspace.policy(), gate.home, workspace.checkout)
    with attach_servers(workspace, gate.home, gate.settings) as attached:
        wider = gate.narrowed(adding=[*MOVING_TOOLS, *skill_tools(skills), *attached.tools])
        listing = skills_prompt(skills, model.prompt_tokens // 2)
        yield Toolset(wider, listing, [*skills.problems, *attached.problems])


def asking_agent(toolset: Toolset, plans: bool = False) -> Agent:
    """It gets only the tools that change and run nothing."""
    reading = tuple(tool.name for tool in toolset.gate.tools() if tool.effect == "read")
    instruction = render_prompt("redline.agents", "ask", skills=toolset.skills).strip()
    return Agent(name="ask", instruction=instruction, tools=reading, plans=plans, looks_first=True)


def coding_agent(name: str, toolset: Toolset, plans: bool = False) -> Agent:
    instruction = render_prompt("redline.agents", "code", skills=toolset.skills).strip()
    return Agent(name=name, instruction=instruction, plans=plans, looks_first=True)
