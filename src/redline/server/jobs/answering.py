"""Answering a member's question in a pull request.

An answer's marker names the comment that it answers. That is all the state there is, so a job may be
repeated by any worker.
"""

import logging

from msgspec.structs import replace

from redline.agents.citations import Sources, find_sources
from redline.agents.loop import AgentResult, run_agent
from redline.agents.roles import Toolset, asking_agent
from redline.cache import digest
from redline.errors import RedlineError
from redline.forges.answers import answer_text
from redline.forges.conversation import Conversation, read_conversation
from redline.forges.fetching import Fetched, fetch, holds
from redline.forges.forge import Comment, Forge, Person
from redline.forges.inline import LineLinks
from redline.forges.markers import AnswerMarker, marked, without_marker
from redline.forges.posting import Poster
from redline.forges.questions import Question, is_ours, open_questions
from redline.i18n import language_named, tr, use_language
from redline.llm.choice import Model, choose_models
from redline.llm.prompting import render_prompt
from redline.review.links import no_links
from redline.review.model.rendering import clipped, escape_control_tokens, fenced
from redline.server.jobs.context import JobContext
from redline.server.jobs.locks import exclusively, posting_lock
from redline.server.mirrors import tenant_cache
from redline.server.queue.tracking import JobEndedError
from redline.store.database import StoreError
from redline.tools.caller import Caller
from redline.tools.workspace import CommitWorkspace, Workspace

# None of these writes, runs a program of the repository, or reaches another service.
_TOOLS = (
    *("read_file", "list_files", "search", "outline", "list_endpoints", "find_definition", "find_references"),
    *("get_changed_files", "get_diff", "get_rules", "read_result"),
)
_LONGEST_QUESTION = 4000
_EARLIER_COMMENTS = 8
_SHARE_FOR_EARLIER_COMMENTS = 0.2
# Ends an exchange with a bot that is not known as one.
_MOST_ANSWERS = 100

_log = logging.getLogger(__name__)


def answer_questions(context: JobContext, forge: Forge, writer: Person, comment_id: int | None) -> str:
    """Returns the outcome, for the job's result."""
    with exclusively(context, f"answering {digest(forge.address.url, writer.login, str(comment_id))}"):
        with posting_lock(context, forge.address):
            conversation = read_conversation(forge)
        questions = open_questions(forge, conversation, writer, comment_id)
        if not questions:
            return "no answer was needed"
        if not forge.is_member(questions[0].comment.author):
            return "only members are answered"
        if len(conversation.answers) >= _MOST_ANSWERS:
            return f"this pull request has had its {_MOST_ANSWERS} answers"
        context.begin("Fetching the pull request")
        answerer = _Answerer(context, forge, conversation)
        with use_language(language_named(answerer.workspace.repository_settings().language)):
            posted = [answerer.answer(question) for question in questions]
        return "answered" if any(posted) else "no answer was needed"


class _Answerer:
    def __init__(self, context: JobContext, forge: Forge, conversation: Conversation) -> None:
        self._context, self._forge = context, forge
        cache = tenant_cache(context.services.home, context.principal.tenant)
        fetched = fetch(forge, forge.pull_request(), cache)
        self._pull = fetched.pull
        commit = _reviewed_commit(fetched, conversation)
        # Whoever can read the answer need not have the right to read a linked repository.
        self.workspace: Workspace = CommitWorkspace(
            fetched.repository.root, commit, cache, base=fetched.target, links=no_links
        )
        models = choose_models(context.services.settings)
        self._model = models.agent if models else None

    def answer(self, question: Question) -> bool:
        """Whether this job posted it."""
        forge, comment = self._forge, question.comment
        answer, sources = self._compose(question)
        mask = self.workspace.known_secrets().mask
        text = answer_text(
            mask(answer),
            login=comment.author.login,
            quoted="" if forge.replies_in_place(comment) else mask(question.text),
            places=[(each.path, each.line or 1) for each in sources.citations],
            unfounded=[mask(each) for each in sources.unfounded],
            links=LineLinks(forge, self.workspace.head, self.workspace.snapshot()),
        )
        marker = AnswerMarker(to=comment.key, model="yes" if self._model else "no")
        with posting_lock(self._context, forge.address):
            self._context.check(at_once=True)
            now = read_conversation(forge)
            has_said_so = not self._model and any(each.model == "no" for each in now.answers.values())
            is_deleted = all(each.key != comment.key for each in now.comments)
            if now.has_answered(comment) or has_said_so or is_deleted:
                return False
            Poster(forge, self._pull).answer(comment, marked(marker, text))
        return True

    def _compose(self, question: Question) -> tuple[str, Sources]:
        none = Sources([], [])
        if self._model is None:
            return tr("This Redline server has no model, so it cannot answer questions."), none
        if not question.text:
            return tr("Write the question after the command: `/redline ask QUESTION`."), none
        if len(question.text) > _LONGEST_QUESTION:
            most = _LONGEST_QUESTION
            return tr("The question is longer than {most:,} characters. Please shorten it.", most=most), none
        try:
            result = self._run_agent(question, self._model)
        except (JobEndedError, StoreError):
            raise
        except RedlineError as error:
            return self._failure(error.message), none
        if result.status == "model_failed" or (result.status == "answered" and not result.answer):
            return self._failure(result.problem or "the answer was empty"), none
        sources = find_sources(result.answer, result.calls, self.workspace.snapshot())
        if result.status == "answered":
            return result.answer, sources
        limit = tr("I reached a limit before I had finished. Please ask a narrower question.")
        return f"{limit}\n\n{result.answer}", sources

    def _failure(self, problem: str) -> str:
        """The cause may name the operator's servers, so it is not posted."""
        _log.warning("a question on %s was not answered: %s", self._forge.address.url, problem)
        return tr(
            "I could not answer: the model failed, or today's budget is used up. The server's log says which."
        )

    def _run_agent(self, question: Question, model: Model) -> AgentResult:
        context = self._context
        context.begin("Answering")
        user = f"{self._forge.address.site.name}:{question.comment.author.login}"
        caller = Caller(tenant=context.principal.tenant, user=user, tools=_TOOLS, conversation=context.id)
        gate = context.services.gate_on(self.workspace, caller, interrupt=context.check, is_paid=True)
        # A language server may run the build files of a stranger's branch.
        gate.settings = replace(gate.settings, tools=replace(gate.settings.tools, language_servers={}))
        return run_agent(asking_agent(Toolset(gate, "", [])), self._task(question, model), gate, model)

    def _task(self, question: Question, model: Model) -> str:
        mask = self.workspace.known_secrets().mask
        # The first says what the discussion is about.
        shown = [*question.earlier[:1], *question.earlier[1:][-_EARLIER_COMMENTS:]]
        room = int(model.prompt_tokens * _SHARE_FOR_EARLIER_COMMENTS) // max(len(shown), 1)

        def said(comment: Comment, text: str) -> str:
            speaker = "Redline" if is_ours(self._forge, comment) else comment.author.login
            return fenced(escape_control_tokens(f"{speaker} {comment.place}".strip() + f": {text}"))

        comments = "\n".join(said(each, clipped(mask(without_marker(each.body)), room)) for each in shown)
        return render_prompt(
            "redline.agents",
            "pull_request",
            earlier=render_prompt("redline.agents", "discussion", comments=comments) if shown else "",
            question=said(question.comment, mask(question.text)),
        )


def _reviewed_commit(fetched: Fetched, conversation: Conversation) -> str:
    """That of the summary, which people are looking at, unless a forced push has taken it away."""
    reviewed = conversation.summary.marker.head if conversation.summary else ""
    return reviewed if reviewed.isalnum() and holds(fetched.repository, reviewed) else fetched.pull.head
