"""Inquiries about changes in memory, which a test answers itself."""

from redline.git.snapshot import Snapshot
from redline.git.sources import compare
from redline.llm.choice import prompt_limit
from redline.llm.tokens import estimate_messages
from redline.review.model.model_review import ModelReview
from redline.review.request import ISOLATED
from tests.support.reviews import session_of

LARGE, SMALL = 65_536, 8192
NOTHING = {"findings": []}


def prepared_of(before, after, description="", environment=ISOLATED, **request):
    compared = compare(Snapshot.of(before), Snapshot.of(after), title="a change", description=description)
    return session_of(compared, environment, **request).prepared


def edited(files, old, new):
    assert any(old in text for text in files.values())
    return {path: text.replace(old, new) for path, text in files.items()}


class Talk:
    """Every question that it meets has to fit the window."""

    def __init__(self, before, after, window=LARGE, prepared=None, **options):
        self.window = window
        self.model_review = ModelReview(prepared or prepared_of(before, after, **options), None, window)
        self._step({})

    @property
    def question(self):
        [question] = self.open
        return question

    @property
    def text(self):
        """What the one open question adds to those before it."""
        return self.question.new_text or self.question.messages[-1].content

    @property
    def found(self):
        return [(each.path, each.line) for each in self.model_review.judgement().findings]

    def answer(self, answer):
        self._step({self.open[0].id: answer})
        return self

    def look_up(self, kind, target):
        return self.answer(NOTHING | {"look_ups": [{"kind": kind, "target": target}]}).text

    def _step(self, answers):
        self.open = self.model_review.step(answers)
        assert all(estimate_messages(each.messages) <= prompt_limit(self.window) for each in self.open)
