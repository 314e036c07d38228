"""Agent tables as Spring teams write them, under `ai.agent.config.tables`."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import urlsplit

from msgspec.structs import replace

from redline.tools.mcp_client.declarations import Declaration
from redline.tools.mcp_client.variables import VARIABLE, value_of
from redline.workflows.document import MAX_CHARACTERS, Node
from redline.workflows.fields import Fields, Source, plain_key
from redline.workflows.reading import declare_server, read_root, read_steps
from redline.workflows.workflow import AgentStep, ModelDeclaration, Name, SkillSource, Step, Workflow

_TABLES = "ai.agent.config.tables"
_PROFILE_KEYS = ("spring.config.activate.onprofile", "spring.profiles")
_MODULE_KEYS = ("ai-api", "chat-model", "agents", "agent-workflows", "runner")
_MODEL_NAME = "chat-model"
_MAX_PROPERTY_DEPTH = 5
_MAX_TIMEOUT = 10**10


def find_tables(documents: list[Node]) -> dict[str, Node]:
    """The tables by their ids. A later document overrides an earlier one, as in Spring."""
    tables: dict[str, Node] = {}
    for document in _active(documents):
        for name, table in _tables_in(document, ""):
            tables[name] = _merged(tables[name], table) if name in tables else table
    return tables


def read_table(
    name: str, table: Node, documents: list[Node], source: Source, environment: Mapping[str, str]
) -> Workflow:
    """`environment` is empty until the file is trusted; placeholders then keep their defaults."""
    properties = {key: value for part in _active(documents) for key, value in _properties(part, "")}
    placeholders = _Placeholders(properties, environment, source)
    fields = Fields(placeholders.resolve(table), source, f"the table `{name}`", None)
    fields.needed("module")
    about, module = fields.section("agent"), fields.section("module", _MODULE_KEYS)
    chat = module.section("chat-model")
    servers, borrowed, skills = [], [], []
    for item in chat.items("tool-mcp-list"):
        with source.collecting_errors():
            kinds = Fields(item, source, "an item of `tool-mcp-list`", ("sse", "stdio", "local"))
            if kinds.node("local"):
                borrowed.append(kinds.section("local").name("name"))
            if kinds.node("sse"):
                servers.append(_sse_server(kinds.section("sse")))
            if kinds.node("stdio"):
                servers.append(_stdio_server(kinds.section("stdio")))
    for item in chat.items("tool-skills-list"):
        with source.collecting_errors():
            skill = Fields(item, source, "an item of `tool-skills-list`", ("type", "path"))
            is_resource = skill.choice("type", ("directory", "resource"), "directory") == "resource"
            path = skill.name("path")
            skills.append(SkillSource("resource" if is_resource else "directory", path.text, path.line))
    models = {_MODEL_NAME: _model(module.section("ai-api"), chat)} if module.node("ai-api") else {}
    tools = (*borrowed, *(Name(server.name, server.line or table.line) for server in servers))
    model = Name(_MODEL_NAME, chat.line) if models else None

    def with_tools(step: Step) -> Step:
        if not isinstance(step, AgentStep):
            return step
        return replace(step, model=step.model or model, tools=(*tools, *(step.tools or ())))

    steps = {name: with_tools(step) for name, step in read_steps(module).items()}
    return Workflow(
        name=name,
        aliases=tuple(
            filter(None, (fields.text("app-name"), about.text("agent-id"), about.text("agent-name")))
        ),
        description=about.text("agent-desc"),
        path=source.path,
        steps=steps,
        root=read_root(module, steps),
        models=models,
        servers=tuple(servers),
        borrowed_servers=tuple(borrowed),
        skills=tuple(skills),
        variables=tuple(placeholders.variables),
    )


def _model(api: Fields, chat: Fields) -> ModelDeclaration:
    path = api.text("completions-path") or "v1/chat/completions"
    base_url = api.name("base-url").text.rstrip("/")
    settings = {"model": f"openai:{chat.name('model').text}", "base_url": f"{base_url}/{path.lstrip('/')}"}
    return ModelDeclaration(line=api.line, settings=settings, api_key=api.text("api-key"))


def _sse_server(fields: Fields) -> Declaration:
    url, endpoint = fields.name("base-uri").text, fields.text("sse-endpoint")
    try:
        holds_endpoint = "sse" in urlsplit(url).path.split("/") or "?" in url
    except ValueError as error:
        raise fields.source.error(f"`base-uri` is no URL: {error}", fields.needed("base-uri").line) from error
    if endpoint or not holds_endpoint:
        url = f"{url.rstrip('/')}/{(endpoint or 'sse').lstrip('/')}"
    entry: dict[str, object] = {"transport": "sse", "url": url}
    if milliseconds := fields.number("request-timeout", _MAX_TIMEOUT):
        entry["timeout_ms"] = milliseconds
    return declare_server(fields.name("name").text, entry, fields.line, fields.source)


def _stdio_server(fields: Fields) -> Declaration:
    process = fields.section("server-parameters")
    entry: dict[str, object] = {
        "command": process.name("command").text,
        "args": [process.text_of(argument, "args") for argument in process.items("args")],
        "env": {name: node.value or "" for name, node in process.mapping("env").items()},
        "timeout_seconds": fields.number("request-timeout", _MAX_TIMEOUT),
    }
    return declare_server(fields.name("name").text, entry, fields.line, fields.source)


class _Placeholders:
    """`${name:default}`, from the environment or from another property of the file."""

    def __init__(self, properties: dict[str, str], environment: Mapping[str, str], source: Source) -> None:
        self.variables: dict[str, None] = {}
        self._properties = properties
        self._environment = environment
        self._source = source
        self._budget = 4 * MAX_CHARACTERS

    def resolve(self, node: Node) -> Node:
        if isinstance(node.value, dict):
            return replace(node, value={name: self.resolve(part) for name, part in node.value.items()})
        if isinstance(node.value, list):
            return replace(node, value=[self.resolve(part) for part in node.value])
        return replace(node, value=self._fill(node.value, node.line, 0)) if node.value else node

    def _fill(self, text: str, line: int, depth: int) -> str:
        self._budget -= len(text) + 100 * bool(depth)
        if depth > _MAX_PROPERTY_DEPTH or self._budget < 0:
            raise self._source.error("its `${...}` placeholders lead in a circle, or grow too large", line)

        def replacement(found: re.Match[str]) -> str:
            name, default = found.groups()
            self.variables[name] = None
            if (value := value_of(name, self._environment)) is not None:
                return value
            if (stated := self._properties.get(_plain_path(name))) is not None:
                return self._fill(stated, line, depth + 1)
            # Spring leaves it as it is, which a prompt about MyBatis relies on.
            return found[0] if default is None else default

        return VARIABLE.sub(replacement, text)


def _active(documents: list[Node]) -> list[Node]:
    """Those of the active profiles; or all, if the tables stand only in another profile's."""
    stated = [dict(_properties(document, "")) for document in documents]
    chosen = ",".join(properties.get("spring.profiles.active", "") for properties in stated)
    profiles = {"", *re.findall(r"[\w-]+", chosen or "default")}
    active = [
        document
        for document, properties in zip(documents, stated, strict=True)
        if all(profiles & set(re.split(r"[\s,|]+", properties.get(key, ""))) for key in _PROFILE_KEYS)
    ]
    return active if any(any(_tables_in(document, "")) for document in active) else documents


def _plain_path(path: str) -> str:
    return ".".join(map(plain_key, path.split(".")))


def _properties(node: Node, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(node.value, str):
        yield path, node.value
    elif isinstance(node.value, list):
        yield path, ",".join(item.value for item in node.value if isinstance(item.value, str))
    elif node.value:
        for key, child in node.value.items():
            yield from _properties(child, f"{path}.{_plain_path(key)}".removeprefix("."))


def _tables_in(node: Node, path: str) -> Iterator[tuple[str, Node]]:
    """Any run of the keys on the way may be written as one, with dots."""
    for key, child in node.value.items() if isinstance(node.value, dict) else ():
        below = f"{path}.{key}".removeprefix(".")
        if below.startswith(f"{_TABLES}."):
            name, *deeper = below.removeprefix(f"{_TABLES}.").split(".")
            for part in reversed(deeper[-_MAX_PROPERTY_DEPTH:]):
                child = Node({part: child}, child.line)
            yield name, child
        elif f"{_TABLES}.".startswith(f"{below}."):
            yield from _tables_in(child, below)


def _merged(earlier: Node, later: Node) -> Node:
    if not (isinstance(earlier.value, dict) and isinstance(later.value, dict)):
        return later
    spellings = {plain_key(key): key for key in earlier.value}
    merged = dict(earlier.value)
    for key, node in later.value.items():
        key = spellings.get(plain_key(key), key)
        merged[key] = _merged(merged[key], node) if key in merged else node
    return replace(earlier, value=merged)
