"""What in a repository waits for `redline trust`."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from redline.config.repository import SETTINGS_PATH
from redline.config.trust import TrustRequest
from redline.errors import RedlineError
from redline.git.policy import load_repository_settings
from redline.git.snapshot import Snapshot
from redline.review.links import links_content
from redline.tools.mcp_client.declarations import repository_servers
from redline.tools.mcp_client.variables import variables_in
from redline.workflows.bindings import borrowed_servers
from redline.workflows.files import SUFFIXES, WorkflowFile, named_file, project_files
from redline.workflows.skill_sources import leaves_repository
from redline.workflows.workflow import Workflow


class Waiting(Struct):
    requests: list[TrustRequest] = []
    problems: list[RedlineError] = []
    """Files that cannot be read, and so cannot be trusted."""


def find_requests(policy: Snapshot, root: Path, only: Sequence[Path] = ()) -> Waiting:
    """Everything that needs consent, whether or not it has it. `only` may name files that git ignores."""
    named = [named_file(path, root) for path in only]
    servers = repository_servers(policy, root, root)
    waiting = Waiting(problems=servers.problems)
    if links := load_repository_settings(policy).links:
        effects = tuple(f"reads the directory {link}, and may show its code to the model" for link in links)
        content = links_content(links)
        waiting.requests.append(
            TrustRequest(path=SETTINGS_PATH, subject="`links`", effects=effects, content=content)
        )
    waiting.requests += [
        server.trust_request(policy) for server in servers.servers if not server.settings.disabled
    ]
    named_workflows = [file for file in named if file.path.lower().endswith(SUFFIXES)]
    for file in named_workflows if only else project_files(policy, root):
        try:
            workflows = file.read({})
        except RedlineError as error:
            # Any other file may only look like a workflow.
            if only or file.is_named or file.holds_tables:
                waiting.problems.append(error)
            continue
        waiting.requests += filter(None, (workflow_request(each, file, policy) for each in workflows))
    if not only:
        return waiting
    paths = {file.path for file in named}
    requests = [request for request in waiting.requests if request.path in paths]
    return Waiting(requests, [problem for problem in waiting.problems if problem.path in paths])


def workflow_request(workflow: Workflow, file: WorkflowFile, policy: Snapshot) -> TrustRequest | None:
    """None if it needs no consent. That covers the whole file, since its instructions steer the tools."""
    if file.origin != "project":
        return None
    servers = [server.trust_request(policy) for server in workflow.servers]
    effects = [*_effects(workflow), *(effect for server in servers for effect in server.effects)]
    if not effects:
        return None
    covered = [file.path, workflow.name, file.text, [server.content for server in servers]]
    return TrustRequest(
        path=file.path,
        subject=f"the workflow `{workflow.name}`",
        effects=tuple(dict.fromkeys(effects)),
        content=f"workflow:{json.dumps(covered)}",
    )


def _effects(workflow: Workflow) -> Iterator[str]:
    variables = [*workflow.variables]
    for model in workflow.models.values():
        if not model.is_only_a_name:
            endpoint = model.settings.get("base_url", "its provider's usual endpoint, with your key for it")
            yield f"sends prompts and code to the model {model.settings['model']} at {endpoint}"
            variables += variables_in(" ".join([*model.settings.values(), model.api_key]))
            variables += filter(None, [model.settings.get("api_key_env")])
    yield from (f"reads the environment variable {name}" for name in variables)
    yield from (f"calls the tools of the MCP server `{name}`" for name in borrowed_servers(workflow))
    for source in workflow.skills:
        if leaves_repository(source, workflow.path):
            yield f"reads skills from {source.text}"
