"""The protocol against a real Ollama. The model is too small to judge anything."""

import pytest
from msgspec.structs import replace

from redline.config.operator import OperatorSettings
from redline.llm.choice import choose_models
from redline.llm.client import Client
from redline.llm.errors import PromptTooLongError, ToolsRefusedError
from redline.llm.messages import Message, Tool
from redline.llm.recording import Recorder
from redline.review.model.asking import ask_models
from redline.review.model.model_review import ModelReview
from redline.review.request import Environment
from tests.review_model.asking import prepared_of
from tests.review_model.samples import AFTER, BEFORE, change
from tests.support.ollama import MODEL

pytestmark = pytest.mark.service

# The server holds the model to the schema, but whether it ever ends a string varies with the processor.
RAMBLED = "the answer was cut off"


@pytest.fixture
def small_ollama(ollama, home, monkeypatch):
    monkeypatch.delenv("REDLINE_MODEL")
    settings = f'model = "ollama:{MODEL}"\nbase_url = "{ollama}"\ncontext_window = 2048\ntemperature = 0\n'
    (home / "config.toml").write_text(f"[models.small]\n{settings}max_output_tokens = 160\n")


def test_a_change_is_reviewed(repo, review, small_ollama):
    change(repo)
    result = review()
    assert result.json["usage"]["input_tokens"] > 200 and result.json["usage"]["output_tokens"] > 0
    assert all(each["line"] <= 3 <= each["end_line"] for each in result.json["findings"])
    if result.json["status"] == "complete":
        assert result.coverage["cart.py"]["status"] == "reviewed"
        assert review().json["usage"]["calls"] == 0
    else:
        assert result.status == 3 and RAMBLED in result.coverage["cart.py"]["reason"]


def test_a_review_with_a_look_up(ollama):
    """So small a model never asks by itself, so its first answer is held to a schema that makes it."""
    models = choose_models(OperatorSettings())
    model = replace(models.review, context_window=2048, max_output_tokens=160)
    models = replace(models, review=model, verify=model)
    limits = {"limits.py": "def smallest_cart():\n    return 0\n"}
    audited, calls = [], []
    environment = Environment(settings=OperatorSettings(), audit=audited.append)
    prepared = prepared_of({"cart.py": BEFORE} | limits, {"cart.py": AFTER} | limits, environment=environment)
    model_review = ModelReview(prepared, models)
    [first] = model_review.step({})
    looking = {"findings": [], "look_ups": [{"kind": "definition", "target": "smallest_cart"}]}
    with Client(model) as client:
        [second] = model_review.step({first.id: client.ask(first.messages, {"const": looking}, first.read)})
    recorder = Recorder()
    recorder.record = calls.append
    ask_models(model_review, models, recorder)
    assert [(each.question, each.outcome) for each in audited] == [(second.id, "ok")]
    assert "def smallest_cart():" in calls[0].prompt and calls[0].output_tokens > 0
    assert not model_review.step({}) and all(
        RAMBLED in why for why in model_review.judgement().failures.values()
    )


def test_the_doctor_tries_the_model_and_lists_the_others(repo, redline, small_ollama):
    verdict = redline("doctor").stdout
    assert "ok    model small: answered in JSON" in verdict or f"the server works, but {RAMBLED}" in verdict
    wrong = redline("doctor", "--model", "ollama:smollm2-135")
    assert wrong.status == 2 and f"Did you mean `{MODEL}:latest`?" in wrong.stdout


def test_tools_are_refused_and_text_streams(ollama):
    model = replace(choose_models(OperatorSettings()).review, context_window=2048, max_output_tokens=12)
    question, pieces = [Message("user", "Count to five.")], []
    with Client(model) as client:
        with pytest.raises(ToolsRefusedError):
            client.chat(question, [Tool("read_file", "Reads a file.", {"type": "object"})])
        assert client.chat(question, on_text=pieces.append).text == "".join(pieces)
    assert len(pieces) > 1


def test_a_prompt_that_only_the_server_knows_to_be_too_long_is_not_cut(ollama):
    model = replace(choose_models(OperatorSettings()).review, context_window=2048, max_output_tokens=12)
    with Client(model) as client, pytest.raises(PromptTooLongError, match="HTTP 400"):
        client.chat([Message("user", "龘靐齉" * 400)])
