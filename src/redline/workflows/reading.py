"""Redline's own form of workflow file."""

from pathlib import PurePath
from typing import get_args

from redline.config.mcp import McpServerSettings
from redline.config.models import ModelSettings
from redline.tools.mcp_client.declarations import Declaration, server_settings
from redline.workflows.document import Node
from redline.workflows.fields import Fields, Source
from redline.workflows.workflow import (
    DEFAULT_ITERATIONS,
    AgentStep,
    Group,
    GroupType,
    ModelDeclaration,
    Name,
    SkillSource,
    Step,
    StepOptions,
    ToolStep,
    Visibility,
    Workflow,
)

MAX_ITERATIONS = 1000

_DECLARING_KEYS = ("models", "tools", "skills", "agents", "steps", "groups")
_FILE_KEYS = ("name", "description", *_DECLARING_KEYS, "run", "output", "expect")
_STEP_KEYS = ("name", "description", "optional", "always", "when", "unless")
_AGENT_KEYS = (
    *_STEP_KEYS,
    "instruction",
    "output_key",
    "model",
    "tools",
    "skills",
    "sees",
    "plan",
    "max_steps",
)
_TOOL_STEP_KEYS = (*_STEP_KEYS, "tool", "arguments", "output_key")
_GROUP_KEYS = (*_STEP_KEYS, "type", "steps", "max_iterations", "until")
_MODEL_SETTINGS = tuple(name for name in ModelSettings.__struct_fields__ if name != "extra_body")
_MODEL_KEYS = (*_MODEL_SETTINGS, "api_key")
_SERVER_KEYS = (*McpServerSettings.__struct_fields__, "type", "timeout_ms")


def read_workflow(document: Node, source: Source) -> Workflow:
    """Faults go to `source.problems`; the workflow is whole only if there are none."""
    fields = Fields(document, source, "a workflow", _FILE_KEYS)
    models, servers, skills = {}, [], []
    for name, node in fields.mapping("models").items():
        with source.collecting_errors():
            models[name] = _model(node, source)
    for name, node in fields.mapping("tools").items():
        with source.collecting_errors():
            servers.append(_server(name, node, source))
    for node in fields.items("skills"):
        with source.collecting_errors():
            skills.append(_skill(node, source))
    steps = read_steps(fields)
    return Workflow(
        name=fields.text("name") or PurePath(source.path).stem,
        description=fields.text("description"),
        path=source.path,
        steps=steps,
        root=read_root(fields, steps),
        models=models,
        servers=tuple(servers),
        skills=tuple(skills),
        output=fields.template("output") if fields.text("output") else None,
        expect=fields.condition("expect"),
    )


def read_steps(fields: Fields) -> dict[str, Step]:
    source = fields.source
    steps: dict[str, Step] = {}
    for key, read in (("agents", _agent), ("steps", _tool_step), ("groups", _group)):
        for node in fields.declarations(key):
            with source.collecting_errors():
                step = read(node, source)
                if steps.setdefault(step.name, step) is not step:
                    message = f"the name `{step.name}` is already used on line {steps[step.name].line}"
                    raise source.error(message, step.line)
    return steps


def read_root(fields: Fields, steps: dict[str, Step]) -> Group:
    """What `run` names, in order; without it, the one step that no group holds."""
    node = fields.node("run")
    names: tuple[Name, ...]
    if node and isinstance(node.value, dict):
        names = (fields.section("run").name("agent-name"),)
    else:
        names = fields.names("run")
    if not names:
        held = {name.text for step in steps.values() if isinstance(step, Group) for name in step.members}
        free = [step for step in steps.values() if step.name not in held]
        names = tuple(Name(step.name, step.line) for step in free)
        if len(names) != 1 and not fields.source.problems:
            key = "runner.agent-name" if fields.source.is_spring else "run"
            message = (
                f"`{key}` must say which step to start with" if steps else "the workflow has no `agents`"
            )
            raise fields.source.error(message, fields.line)
    return Group(name="", line=node.line if node else fields.line, type="sequential", members=names)


def _options(fields: Fields) -> StepOptions:
    return StepOptions(
        name=fields.name("name").text,
        line=fields.line,
        description=fields.text("description"),
        optional=fields.flag("optional"),
        always=fields.flag("always"),
        when=fields.condition("when"),
        unless=fields.condition("unless"),
    )


def _agent(node: Node, source: Source) -> Step:
    fields = Fields(node, source, "an agent", _AGENT_KEYS)
    return AgentStep(
        **_options(fields),
        instruction=fields.template("instruction"),
        output_key=fields.output_key(),
        model=fields.name("model") if fields.text("model") else None,
        tools=fields.names("tools") if fields.node("tools") else None,
        skills=fields.names("skills") if fields.node("skills") else None,
        sees=fields.choice("sees", get_args(Visibility), "all" if source.is_spring else "previous"),
        plans=fields.flag("plan"),
        max_steps=fields.number("max_steps", 1000),
    )


def _tool_step(node: Node, source: Source) -> Step:
    fields = Fields(node, source, "a tool step", _TOOL_STEP_KEYS)
    return ToolStep(
        **_options(fields),
        tool=fields.name("tool"),
        arguments=fields.arguments("arguments"),
        argument_lines={name: node.line for name, node in fields.mapping("arguments").items()},
        output_key=fields.output_key(),
    )


def _group(node: Node, source: Source) -> Step:
    fields = Fields(node, source, "a group", _GROUP_KEYS)
    group = Group(
        **_options(fields),
        type=fields.choice("type", get_args(GroupType)),
        members=fields.names("steps"),
        max_iterations=fields.number("max_iterations", MAX_ITERATIONS) or DEFAULT_ITERATIONS,
        until=fields.condition("until"),
    )
    if not group.members:
        key = "sub-agents" if source.is_spring else "steps"
        raise source.error(f"the group `{group.name}` needs `{key}`", fields.line)
    # Spring's tables carry `max-iterations` on groups of every type.
    if group.type != "loop" and (group.until or (fields.node("max_iterations") and not source.is_spring)):
        raise source.error("only a loop takes `max_iterations` and `until`", fields.line)
    return group


def _model(node: Node, source: Source) -> ModelDeclaration:
    if isinstance(node.value, str):
        return ModelDeclaration(line=node.line, settings={"model": node.value})
    fields = Fields(node, source, "a model", _MODEL_KEYS)
    fields.needed("model")
    settings = {key: fields.text(key) for key in _MODEL_SETTINGS if fields.text(key)}
    return ModelDeclaration(line=node.line, settings=settings, api_key=fields.text("api_key"))


def _server(name: str, node: Node, source: Source) -> Declaration:
    fields = Fields(node, source, "a server", _SERVER_KEYS)
    entry = {key: value.as_json() for key in _SERVER_KEYS if (value := fields.node(key))}
    return declare_server(name, entry, node.line, source)


def declare_server(name: str, entry: dict[str, object], line: int, source: Source) -> Declaration:
    try:
        settings = server_settings(entry)
    except ValueError as error:
        raise source.error(f"the MCP server `{name}`: {error}", line) from error
    return Declaration(name=name, settings=settings, path=source.path, line=line, directory=source.directory)


def _skill(node: Node, source: Source) -> SkillSource:
    if isinstance(node.value, str):
        return SkillSource("name", node.value, node.line)
    return SkillSource("directory", Fields(node, source, "a skill", ("path",)).name("path").text, node.line)
