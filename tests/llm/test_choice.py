import base64
import random

import pytest

from redline.config.operator import OperatorSettings
from redline.config.parsing import parse_settings
from redline.errors import RedlineError
from redline.llm.choice import choose_models
from redline.llm.tokens import estimate_tokens, was_cut

NAMED = '[models.local]\nmodel = "ollama:qwen2.5-coder:7b"\n'
GATEWAY = {"REDLINE_MODEL": "openai:a", "REDLINE_BASE_URL": "http://gateway.invalid/v1"}


def choose(toml="", requested=None, **environment):
    return choose_models(parse_settings(toml, "config.toml", OperatorSettings), requested, environment)


def test_no_model_is_no_error():
    assert choose(REDLINE_MODEL=" ", OPENAI_API_KEY="k") is None


def test_the_option_beats_the_environment_which_beats_the_settings():
    assert choose(NAMED).review.name == "qwen2.5-coder:7b"
    assert choose(NAMED, **GATEWAY).review.name == "a"
    assert choose(NAMED, "local", **GATEWAY).review.base_url == "http://localhost:11434"


def test_a_key_goes_only_to_its_own_endpoint():
    keys = {"OPENAI_API_KEY": "vendor", "REDLINE_API_KEY": "gateway"}
    assert choose(requested="openai:b", OPENAI_API_KEY="vendor").review.api_key == "vendor"
    assert choose(**GATEWAY, OPENAI_API_KEY="vendor").review.api_key is None
    assert choose(requested="openai:b", **GATEWAY, **keys).review.api_key == "gateway"
    assert choose(requested="anthropic:b", **GATEWAY, **keys).review.api_key is None
    assert choose(NAMED, "local", **GATEWAY, **keys).review.api_key is None


@pytest.mark.parametrize(
    ("toml", "environment", "message"),
    [
        ("", {"REDLINE_MODEL": "qwen2.5-coder:7b"}, "is not written `ollama:NAME`"),
        ("", {"REDLINE_MODEL": "olama:qwen"}, "Did you mean `ollama:qwen`"),
        ("", {"REDLINE_MODEL": "ollama:"}, "must be written"),
        ("", GATEWAY | {"REDLINE_BASE_URL": "localhost:11434"}, "REDLINE_BASE_URL: the base URL must look"),
        ("", GATEWAY | {"REDLINE_BASE_URL": "http://host:port"}, "REDLINE_BASE_URL"),
        ("", GATEWAY | {"REDLINE_BASE_URL": "http://me:pw@host"}, "must not hold a user name"),
        ("", GATEWAY | {"REDLINE_CONTEXT_WINDOW": "8k"}, "whole number"),
        (NAMED + '[routing]\nverify = "locl"', {}, "`routing.verify`.*Did you mean `local`"),
        (NAMED + NAMED.replace("local", "other"), {}, "which model reviews"),
        (NAMED + "context_window = 8192\nmax_output_tokens = 8000", {}, "no room for a prompt"),
        ("", GATEWAY | {"REDLINE_EFFORT": "off"}, "one of none, low, medium, high, max"),
        (NAMED + "extra_body = { stream = false }", {}, "cannot set `stream`"),
        (NAMED + "extra_body = { options = { num_ctx = 4096 } }", {}, "use `context_window`"),
        (NAMED + "concurrency = 0", {}, "config.toml:3"),
        (NAMED + 'api_key_env = "pasted-key"', {}, "not its value"),
    ],
)
def test_a_mistake_is_named(toml, environment, message):
    with pytest.raises(RedlineError, match=message):
        choose(toml, **environment)


def test_dense_text_is_not_undercounted():
    data = random.Random(1).randbytes(3000)
    assert estimate_tokens("禁止在循环中查询数据库" * 100) >= 1100
    assert estimate_tokens(base64.b64encode(data).decode()) >= 4000 * 0.65
    assert estimate_tokens(data.hex()) >= 6000 * 0.6


@pytest.mark.parametrize(
    ("reported", "is_cut"), [(4096, True), (2050, True), (2200, True), (3900, False), (0, False), (30, False)]
)
def test_a_low_count_means_a_cut_only_when_nothing_else_explains_it(reported, is_cut):
    assert was_cut(5900, reported) == is_cut
