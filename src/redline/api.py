"""Redline from Python: a review, an agent or a workflow. docs/workflows.md describes this module."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from redline.agents.events import Observer, unobserved
from redline.agents.loop import Agent, AgentResult, run_agent
from redline.agents.memory import Conversation
from redline.agents.roles import asking_agent, open_toolset
from redline.config.home import find_home
from redline.config.operator import load_operator_settings
from redline.errors import RedlineError
from redline.findings import Finding, Report
from redline.git import sources
from redline.git.directory import find_root
from redline.git.snapshot import Snapshot
from redline.llm.choice import choose_models
from redline.review.request import ReviewRequest
from redline.review.session import review
from redline.tools.builtin import builtin_tools
from redline.tools.caller import EVERY_TOOL, local_caller, reviewing_caller
from redline.tools.gate import Gate, ToolCall
from redline.tools.review_environment import review_environment
from redline.tools.workspace import DirectoryWorkspace
from redline.workflows.files import named_file
from redline.workflows.loading import load_file, load_named
from redline.workflows.results import WorkflowResult
from redline.workflows.running import run_workflow

__all__ = [
    "Agent",
    "AgentResult",
    "Finding",
    "Redline",
    "RedlineError",
    "Report",
    "ToolCall",
    "WorkflowResult",
]


class Redline:
    """One project, under the operator's settings. It never writes to the project's files."""

    def __init__(
        self, directory: str | Path = ".", *, model: str | None = None, tools: Iterable[str] = EVERY_TOOL
    ) -> None:
        """`model` is as for `--model`. `tools` names those that agents, workflows and `call` may use."""
        if not Path(directory).is_dir():
            raise RedlineError("no such directory", str(directory))
        self.root = find_root(Path(directory))
        home = find_home()
        settings = load_operator_settings(home)
        self._models = choose_models(settings, model)
        self._files = DirectoryWorkspace(self.root, home.cache_directory)
        self._gate = Gate(builtin_tools(), self._files, local_caller(tools=tools), home, settings)

    def review(
        self,
        *,
        base: str | None = None,
        head: str = "HEAD",
        commit: str | None = None,
        rules: Sequence[str] = (),
        skills: Sequence[str] = (),
        tests: Sequence[str] = (),
        use_model: bool = True,
    ) -> Report:
        """Reviews uncommitted work, what `head` adds to `base`, or one `commit`."""
        if (base and commit) or (head != "HEAD" and not base):
            raise RedlineError("give `commit`, or `base` with or without `head`, or neither")
        repository = self._files.repository()
        if base:
            change = sources.range_change(repository, base, head)
        else:
            change = sources.commit_change(repository, commit) if commit else self._files.change()
        request = ReviewRequest(
            change=change,
            selected_rules=tuple(rules),
            skills=tuple(skills),
            test_scopes=tuple(tests),
            no_model=not use_model,
        )
        return self._review(request)

    def review_files(
        self, files: Mapping[str, str], *, rules: Sequence[str] = (), use_model: bool = True
    ) -> Report:
        """Reviews texts, given by path, under this project's rules."""
        change = sources.whole_files(Snapshot.of(files), title="files", policy=self._files.policy())
        return self._review(ReviewRequest(change=change, selected_rules=tuple(rules), no_model=not use_model))

    def ask(
        self,
        question: str,
        *,
        agent: Agent | None = None,
        conversation: str | None = None,
        observer: Observer = unobserved,
    ) -> AgentResult:
        """Runs the read-only agent of `redline ask`, or one of your own."""
        if self._models is None:
            raise RedlineError("an agent needs a model: pass `model`, or set REDLINE_MODEL")
        model = self._models.agent
        saved = self._gate.records.conversations_of(self._gate.caller.user)
        memory = Conversation(conversation, saved) if conversation else None
        with open_toolset(self._gate, model) as toolset:
            for problem in toolset.problems:
                warnings.warn(str(problem), stacklevel=2)
            agent = agent or asking_agent(toolset)
            return run_agent(agent, question, toolset.gate, model, conversation=memory, observer=observer)

    def run(
        self, workflow: str | Path, given: str = "", *, observer: Observer = unobserved
    ) -> WorkflowResult:
        """Runs a workflow or skill by its name, or a workflow file by its Path."""
        gate = self._gate
        if isinstance(workflow, Path):
            loaded = load_file(named_file(workflow, self.root), gate)
        else:
            loaded = load_named(workflow, gate)
        return run_workflow(loaded, given, gate, self._models, observer)

    def call(self, tool: str, **arguments: object) -> ToolCall:
        """Calls one built-in tool, through the gate."""
        return self._gate.call(tool, arguments)

    def _review(self, request: ReviewRequest) -> Report:
        gate = self._gate
        caller = reviewing_caller(self.root)
        environment = review_environment(gate.home, gate.settings, caller, "review", checkout=self.root)
        return review(request, environment, None if request.no_model else self._models)
