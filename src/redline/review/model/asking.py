"""Putting an inquiry's questions to the operator's models."""

from redline.llm.choice import Models
from redline.llm.recording import Recorder
from redline.review.model.inquiry import Inquiry
from redline.review.model.judging import judge


def ask_models(inquiry: Inquiry, models: Models, recorder: Recorder | None = None) -> None:
    """Asks until no question is open. A model's failure is never raised: the judgement tells it."""
    inquiry.judged = judge(inquiry.prepared, models, recorder)
