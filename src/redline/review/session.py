"""One review, from its request to its report. Every entry point goes through here.

With no model:         Session(request, environment).report()
With the operator's:   review(request, environment, models)
With the caller's:     Session(request, environment).step(answers), until no question is open; then report()
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from msgspec.structs import replace

from redline.errors import RedlineError
from redline.findings import Coverage, Finding, Report
from redline.git.policy import load_repository_settings
from redline.git.secret_values import secrets_of_change
from redline.i18n import language_named, tr, use_language
from redline.llm.choice import Models, window_from_environment
from redline.review.pipeline import finish, prepare
from redline.review.presentation import present
from redline.review.question_files import NONE_OPEN
from redline.review.request import Environment, LookUpRecord, ReviewRequest
from redline.review.stages import Judgement, Prepared
from redline.review.suppression import with_dismissals

if TYPE_CHECKING:
    from redline.review.model.delegation import QuestionSet
    from redline.review.model.question import Question

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def review(request: ReviewRequest, environment: Environment, models: Models | None = None) -> Report:
    session = Session(request, environment)
    session.ask(models)
    return session.report()


def _in_its_language(
    method: Callable[Concatenate["Session", Arguments], Result],
) -> Callable[Concatenate["Session", Arguments], Result]:
    @wraps(method)
    def run(session: "Session", /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with use_language(session.language):
            return method(session, *arguments, **keywords)

    return run


class Session:
    def __init__(self, request: ReviewRequest, environment: Environment) -> None:
        """Runs the checks, reads the imports and runs the tests."""
        settings = load_repository_settings(request.change.policy)
        self.language = language_named(settings.language)
        self.judgement: Judgement | None = None
        """None until a model has taken part."""
        with use_language(self.language):
            self.prepared = prepare(_with_skills(request, environment), environment, settings)
            self._add_other_results(request, environment)

    def _add_other_results(self, request: ReviewRequest, environment: Environment) -> None:
        if request.imports:
            from redline.review.imported import add_imported

            add_imported(self.prepared, request.imports, environment.checkout or Path.cwd())
        for scope in dict.fromkeys(request.test_scopes):
            from redline.review.test_runs import add_test_run

            add_test_run(self.prepared, scope)

    @property
    def needs_model(self) -> bool:
        """Whether the settings demand a model, or a rule applies that only a model can judge."""
        if self.prepared.settings.require_model:
            return True
        rules = (rule for file in self.prepared.files for rule in file.rules)
        return bool(self.prepared.unconfirmed) or any(rule.is_prose for rule in rules)

    @property
    def has_questions(self) -> bool:
        """Whether there is anything to ask a model about."""
        return bool(self.prepared.unconfirmed) or any(file.change.hunks for file in self.prepared.files)

    @_in_its_language
    def ask(self, models: Models | None, failed: Mapping[str, str] | None = None) -> None:
        """Has the operator's models judge, if there are any. A model's failure is never raised.

        `failed` has the files that an earlier attempt failed on, with the reason. They stay failed.
        """
        if models is None:
            return
        from redline.review.model.asking import ask_models
        from redline.review.model.model_review import ModelReview

        environment, failed = self.prepared.environment, failed or {}

        def audit(look_up: LookUpRecord) -> None:
            # If the log cannot be written, the call that would show the result is refused.
            with suppress(RedlineError):
                environment.audit(look_up)

        prepared = replace(
            self._for_a_model(audit),
            files=[file for file in self.prepared.files if file.path not in failed],
            unconfirmed=[match for match in self.prepared.unconfirmed if match.path not in failed],
        )
        model_review = ModelReview(prepared, models)
        ask_models(model_review, models, environment.recorder)
        self.judgement = model_review.judgement()
        self.judgement.failures |= failed

    @_in_its_language
    def step(self, answers: Mapping[str, Any], window: int | None = None) -> list["Question"]:
        """Takes all of the caller's answers so far, by question id, and returns the questions that are open.

        Answers bring the window of their questions with them; `window` is for the first step.
        """
        from redline.review.model.delegation import window_of
        from redline.review.model.model_review import ModelReview

        look_ups: list[LookUpRecord] = []
        window = window_of(answers) or window or window_from_environment()
        model_review = ModelReview(self._for_a_model(look_ups.append), None, window)
        questions = model_review.step(answers)
        self.judgement = model_review.judgement()
        # The look-ups of earlier rounds were made again on the way here, and are in the log already.
        new = {question.id for question in questions if question.id not in answers}
        for look_up in look_ups:
            if look_up.question in new:
                self.prepared.environment.audit(look_up)
        if answers and not self.has_questions:
            # Work that was committed meanwhile would otherwise pass as an empty, and so clean, change.
            self.judgement.failures["(answers)"] = tr("the code that they are about has left the change")
        return questions

    def export(self, questions: Sequence["Question"], *, whole: bool) -> "QuestionSet":
        """The questions as the caller gets them. With `whole`, each repeats the one that it follows."""
        from redline.llm.prompting import render_prompt
        from redline.review.model.delegation import QuestionSet, export_questions

        if not questions:
            return QuestionSet(NONE_OPEN, [])
        change = self.prepared.change
        files = "same_files" if change.origin == "working tree" else "other_files"
        version = render_prompt(__package__, files, title=self.prepared.secrets.mask(change.title))
        exported = export_questions(questions, whole)
        repository = render_prompt(__package__, "repository", version=version)
        return replace(exported, instructions=f"{exported.instructions}\n{repository}")

    def findings(self) -> list[Finding]:
        """With those that a comment, the baseline or a dismissal keeps out of the report."""
        judged = self.judgement.findings if self.judgement else []
        return present(self.prepared, [*self.prepared.findings, *judged])

    @_in_its_language
    def report(
        self,
        *,
        added: Iterable[Finding] = (),
        dismissed: Iterable[Finding] = (),
        failures: Mapping[str, str] | None = None,
        notes: Iterable[str] = (),
        select: Callable[[list[Finding]], list[Finding]] = list,
    ) -> Report:
        """The report as it stands, with what the entry point knows besides.

        `dismissed` are findings of an earlier report. `failures` says why a file or another part of the
        review went unchecked. `select` picks the findings to report, before they are scored.
        """
        prepared, judgement = self.prepared, self.judgement
        failed = {name: Coverage(name, "failed", reason) for name, reason in (failures or {}).items()}
        prepared = replace(
            prepared,
            change=with_dismissals(prepared.change, list(dismissed)),
            findings=select([*prepared.findings, *added]),
            coverage=prepared.coverage | failed,
            notes=[*prepared.notes, *notes],
        )
        return finish(prepared, judgement and replace(judgement, findings=select(judgement.findings)))

    def restarted(self, *, with_checks: bool = True) -> "Session":
        """A session before its model, which shares this one's checks or does without their findings."""
        session = copy(self)
        session.judgement = None
        if not with_checks:
            session.prepared = replace(self.prepared, findings=[], unconfirmed=[])
        return session

    def _for_a_model(self, audit: Callable[[LookUpRecord], None]) -> Prepared:
        """A model may read any file, so the secrets of the repository's settings are masked from here on."""
        change, cache_directory = self.prepared.change, self.prepared.environment.cache_directory
        self.prepared.secrets = secrets_of_change(change, cache_directory, with_settings=True)
        return replace(self.prepared, environment=replace(self.prepared.environment, audit=audit))


def _with_skills(request: ReviewRequest, environment: Environment) -> ReviewRequest:
    if not request.skills:
        return request
    from redline.review.skill_rules import rules_of_skill

    rules = {
        rule.id: rule for name in request.skills for rule in rules_of_skill(name, request.change, environment)
    }
    return replace(request, extra_rules=(*request.extra_rules, *rules.values()))
