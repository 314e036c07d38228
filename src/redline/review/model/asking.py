"""Putting a review's questions to the operator's models, several at a time."""

from collections import Counter
from contextlib import ExitStack
from contextvars import copy_context
from queue import SimpleQueue
from threading import Thread

from redline.llm.choice import Model, Models
from redline.llm.client import Client
from redline.llm.errors import ModelError
from redline.llm.recording import Meter, Recorder
from redline.program.index import Index
from redline.review.model.model_review import ModelReview
from redline.review.model.question import Question


def ask_models(model_review: ModelReview, models: Models, recorder: Recorder | None = None) -> None:
    """Asks until no question is open. A model's failure is never raised: the judgement tells it.

    What follows from an answer is asked before the next topic, while the server still has its prefix.
    """
    meter = Meter(recorder, models.token_budget)
    model_review.usage = meter.usage
    progress = model_review.prepared.request.progress
    clients: dict[Model, Client] = {}
    running: dict[str, Model] = {}
    outcomes: SimpleQueue[tuple[str, object]] = SimpleQueue()
    done = 0
    with ExitStack() as stack:
        questions = model_review.step({})
        while questions:
            stage = "Asking the model" if any(each.kind == "review" for each in questions) else "Verifying"
            progress(stage, done, done + len(questions))
            busy = Counter(running.values())
            for question in _due(questions, models, model_review.prepared.index):
                model = question.model
                if model and question.id not in running and busy[model] < model.concurrency:
                    if model not in clients:
                        clients[model] = stack.enter_context(Client(model, meter))
                    busy[model] += 1
                    running[question.id] = model
                    # Unlike an executor's, these threads do not keep Ctrl-C waiting for a slow answer.
                    Thread(
                        target=copy_context().run,
                        args=(_ask, clients[model], question, outcomes),
                        daemon=True,
                    ).start()
            question_id, outcome = outcomes.get()
            if isinstance(outcome, BaseException) and not isinstance(outcome, ModelError):
                raise outcome
            del running[question_id]
            done += 1
            questions = model_review.step({question_id: outcome})
            if not questions:
                progress(stage, done, done)


def _due(questions: list[Question], models: Models, index: Index) -> list[Question]:
    """Asked side by side, a question about tests could take the budget before one about production code."""
    first = [each for each in questions if not all(map(index.is_test, each.paths))]
    return first if first and models.token_budget is not None else questions


def _ask(client: Client, question: Question, outcomes: SimpleQueue[tuple[str, object]]) -> None:
    purpose = "review" if question.kind == "review" else "verify"
    try:
        outcome = client.ask(question.messages, question.schema, question.read, purpose)
    except BaseException as error:
        # The thread that waits raises it again, unless it is the model's failure.
        outcome = error
    outcomes.put((question.id, outcome))
