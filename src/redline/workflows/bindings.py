"""The models, tools and servers that a workflow's names stand for."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase

import msgspec

from redline.config.mcp import McpServerSettings
from redline.config.models import ModelSettings
from redline.errors import RedlineError, did_you_mean
from redline.llm.choice import Model, Models, choose_models, resolve_model, window_from_environment
from redline.tools.builtin import builtin_tools
from redline.tools.caller import is_among
from redline.tools.gate import Gate
from redline.tools.mcp_client.attachment import SEPARATOR, Attached, allowed_servers
from redline.tools.mcp_client.declarations import Declaration, operator_servers
from redline.tools.mcp_client.local import has_entry_point
from redline.tools.mcp_client.variables import expand
from redline.tools.moving import MOVING_TOOLS
from redline.tools.tool import Tool
from redline.workflows.review_tools import REVIEW_TOOLS, Nothing
from redline.workflows.workflow import AgentStep, ModelDeclaration, Name, ToolStep, Workflow, WorkflowError

exit_loop = Tool(
    name="exit_loop",
    description="End the loop that you are part of. Call it only when your instruction says to.",
    effect="read",
    parameters=Nothing,
    handler=lambda context, wanted: "The loop ends.",
    # It touches nothing, so a loop ends in the same way for every caller.
    needs_grant=False,
)


def own_tools() -> dict[str, Tool]:
    """Every tool that needs no server, by name."""
    return {tool.name: tool for tool in [*builtin_tools(), *MOVING_TOOLS, *REVIEW_TOOLS]}


def edits_files(workflow: Workflow) -> bool:
    """Whether it needs a workspace that can be written to."""
    patterns = [mention.text for mention in workflow.tool_mentions()]
    return any(tool.effect == "edit" and is_among(name, patterns) for name, tool in own_tools().items())


def borrowed_servers(workflow: Workflow) -> dict[str, int]:
    """The servers that it uses but does not declare, each with a line that names it."""
    known = [*own_tools(), exit_loop.name]
    declared = {server.name for server in workflow.servers}
    borrowed = {name.text: name.line for name in workflow.borrowed_servers}
    for mention in workflow.tool_mentions():
        server = mention.text.partition(SEPARATOR)[0]
        is_own_tool = any(fnmatchcase(name, mention.text) for name in known)
        if not is_own_tool and declared.isdisjoint((server, mention.text)):
            borrowed.setdefault(server, mention.line)
    return borrowed


def find_servers(workflow: Workflow, gate: Gate) -> list[Declaration]:
    servers = [server for server in workflow.servers if not server.settings.disabled]
    problems = []
    borrowed = borrowed_servers(workflow)
    allowed = allowed_servers(gate.workspace, gate.home, gate.settings)
    # A Spring bean's name stands for whatever the operator says, never for something in the repository.
    beans = {name.text for name in workflow.borrowed_servers}
    operators = operator_servers(gate.home, gate.settings).servers
    available = {
        server.name: server for server in allowed.servers if server.name not in beans or server in operators
    }
    for name, line in borrowed.items():
        if name in available:
            servers.append(available[name])
        elif name in beans and has_entry_point(name):
            settings = McpServerSettings(local=name)
            directory = gate.home.config_directory
            servers.append(Declaration(name=name, settings=settings, path=workflow.path, directory=directory))
        elif name in beans:
            advice = f'add `[mcp."{name}"]` with `local = "module:function"` to {gate.home.settings_file}'
            problems.append(
                RedlineError(
                    f"the local tool `{name}` is not mapped to Python; {advice}", workflow.path, line
                )
            )
        else:
            reasons = [f" {problem}." for problem in allowed.problems if f"`{name}`" in problem.message]
            hint = "".join(reasons) or did_you_mean(
                name, [*own_tools(), *available, *(server.name for server in servers)]
            )
            problems.append(
                RedlineError(f"there is no tool or MCP server `{name}`.{hint}", workflow.path, line)
            )
    if problems:
        raise WorkflowError(problems)
    return servers


def tools_named(mention: Name, attached: Attached) -> list[str]:
    """A tool's name, a pattern with `*`, or a server's name for all its tools."""
    if mention.text in attached.by_server:
        return [tool.name for tool in attached.by_server[mention.text]]
    names = [*own_tools(), *(tool.name for tool in attached.tools)]
    return [name for name in names if fnmatchcase(name, mention.text)]


def tool_step_problems(workflow: Workflow, attached: Attached | None) -> Iterator[RedlineError]:
    """Until the servers are `attached`, their tools are passed over."""
    tools = own_tools() | {tool.name: tool for tool in (attached.tools if attached else ())}
    for step in workflow.steps.values():
        if not isinstance(step, ToolStep):
            continue
        if step.tool.text not in tools:
            if SEPARATOR not in step.tool.text and step.tool.text not in borrowed_servers(workflow):
                yield RedlineError(
                    f"`{step.tool.text}` is not the name of one tool", workflow.path, step.tool.line
                )
            continue
        schema = tools[step.tool.text].input_schema
        known = schema.get("properties", {})
        for name in step.arguments if schema.get("additionalProperties") is False else ():
            if name not in known:
                message = f"`{step.tool.text}` has no argument `{name}`.{did_you_mean(name, known)}"
                yield RedlineError(message, workflow.path, step.argument_lines[name])
        for name in schema.get("required", ()):
            if name not in step.arguments:
                yield RedlineError(
                    f"`{step.tool.text}` needs the argument `{name}`", workflow.path, step.tool.line
                )


def model_name_problems(workflow: Workflow, gate: Gate) -> Iterator[RedlineError]:
    operators = gate.settings.models
    named = [
        Name(model.settings["model"], model.line)
        for model in workflow.models.values()
        if model.is_only_a_name
    ]
    for step in workflow.steps.values():
        if isinstance(step, AgentStep) and step.model and step.model.text not in workflow.models:
            named.append(step.model)
    for name in named:
        if name.text not in operators:
            hint = did_you_mean(name.text, [*workflow.models, *operators]) or " Declare it under `models`."
            yield RedlineError(f"there is no model `{name.text}`.{hint}", workflow.path, name.line)


def model_of(agent: AgentStep, workflow: Workflow, models: Models | None, gate: Gate) -> Model:
    """`--model` wins; then the agent's own, the workflow's `default` or only one, and the operator's."""
    if models and models.is_forced:
        return models.agent
    usual = next(iter(workflow.models)) if len(workflow.models) == 1 else "default"
    label = agent.model.text if agent.model else usual
    if declaration := workflow.models.get(label):
        try:
            return _declared_model(label, declaration, gate)
        except (RedlineError, ValueError) as error:
            raise RedlineError(f"the model `{label}`: {error}", workflow.path, declaration.line) from error
    if agent.model:
        return resolve_model(label, gate.settings.models[label])
    if models is None:
        message = f"the agent `{agent.name}` needs a model. Name one with --model or REDLINE_MODEL."
        raise RedlineError(message, workflow.path, agent.line)
    return models.agent


def _declared_model(label: str, declaration: ModelDeclaration, gate: Gate) -> Model:
    table: dict[str, object] = {key: expand(value, os.environ) for key, value in declaration.settings.items()}
    if list(table) == ["model"] and not declaration.api_key:
        chosen = choose_models(gate.settings, str(table["model"]))
        assert chosen
        return chosen.agent
    table.setdefault("context_window", window_from_environment())
    settings = msgspec.convert(table, ModelSettings, strict=False)
    return resolve_model(label, settings, api_key=expand(declaration.api_key, os.environ))
