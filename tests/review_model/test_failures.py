"""Whatever goes wrong with a model, unchecked is never clean."""

import json
import signal
import subprocess
import sys
import threading
import time

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from redline.llm.client import Client
from redline.llm.errors import BadAnswerError
from redline.llm.reading import read_answer
from redline.review.model.answers import read_findings
from tests.review_model.samples import FAULTY_LINE, change, module, reviews
from tests.support.model_server import Fault, Reply, finding, in_turn, reviewer

ANSWER = json.dumps({"findings": [finding(FAULTY_LINE)]})
WRAPPINGS = [
    "{}",
    "\ufeff {}\n",
    "```json\n{}\n```",
    "Here is my review of `int[] a`:\n```\n{}\n```\nHope that helps!",
    '<think>Perhaps {{"findings": []}}? No.</think>\n{}',
    'I might say {{"findings": []}}.</think>{}',
]
claims = st.lists(st.builds(finding, st.text(), message=st.text()), min_size=1, max_size=3)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)


@seeded
@given(claims, st.sampled_from(WRAPPINGS), st.booleans(), st.sampled_from([None, 2]), st.booleans())
def test_harmless_differences_change_nothing(items, wrapping, is_bare, indent, only_ascii):
    value = items if is_bare else {"summary": "Done.", "findings": items}
    text = wrapping.format(json.dumps(value, indent=indent, ensure_ascii=only_ascii))
    assert [claim.quote for claim in read_answer(text, read_findings).findings] == [
        item["quote"] for item in items
    ]


@seeded
@given(claims, st.sampled_from(WRAPPINGS), st.data())
def test_no_part_of_an_answer_is_an_answer(items, wrapping, data):
    whole = json.dumps({"notes": [], "findings": items}, indent=1)
    part = whole[: data.draw(st.integers(0, len(whole) - 1))]
    with pytest.raises(BadAnswerError):
        read_answer(wrapping.format(part), read_findings)


@seeded
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
        lambda inner: (
            st.lists(inner) | st.dictionaries(st.sampled_from(["findings", *finding(""), "line"]), inner)
        ),
    )
)
@example(["line 3 is injectable", {"findings": []}])
def test_only_an_empty_list_of_findings_reads_as_clean(value):
    try:
        is_clean = not read_answer(json.dumps(value), read_findings).findings
    except BadAnswerError:
        is_clean = False
    assert is_clean == (value == [] or (isinstance(value, dict) and value.get("findings") == []))


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "Looks good to me, even String[] args.",
        '<think>So far {"findings": []}',
        '{"findings": [], "error": "overloaded"}',
        '{"findings": null}',
        '{"findings": ["Line 3 divides by zero"]}',
        '{"issues": []}',
        f'{{"findings": []}} or rather {ANSWER}',
        ANSWER[:-1] + ', "findings": []}',
        ANSWER[:-2],
        "[{" * 50_000,
        Reply('{"findings": []}', cut_off=True),
        Fault(500),
        Fault(401),
        Fault(0),
    ],
    ids=lambda answer: repr(answer)[:40],
)
def test_an_unusable_answer_makes_the_review_incomplete(repo, review, model_server, answer):
    change(repo)
    model_server.script = in_turn(answer)
    result = review()
    assert (result.status, result.coverage["cart.py"]["status"], result.json["scores"]) == (3, "failed", None)
    assert len(model_server.requests) <= 3
    model_server.script = reviewer(finding(FAULTY_LINE))
    assert review().found == [("bug", "cart.py", 3)]


def test_one_file_does_not_fail_those_packed_with_it(repo, review, model_server):
    change(repo)
    repo.write({f"m{number}.py": module(f"m{number}") for number in range(6)})
    honest = reviewer(finding(FAULTY_LINE))
    model_server.script = lambda request: "No." if "m3_0" in request.prompt else honest(request)
    result = review()
    assert [path for path, entry in result.coverage.items() if entry["status"] == "failed"] == ["m3.py"]
    assert (result.status, result.found) == (3, [("bug", "cart.py", 3)])


def test_a_dead_endpoint_is_not_tried_for_every_file(repo, review, model_server):
    repo.write({f"m{number}.py": module(f"m{number}", 20, 12) for number in range(30)})
    model_server.script = in_turn(Fault(503))
    result = review()
    assert {entry["status"] for entry in result.coverage.values()} == {"failed"}
    assert len(model_server.requests) <= 24


@pytest.mark.parametrize(
    "too_long",
    [
        Reply('{"findings": []}', input_tokens=2048),
        Fault(400, "the input length exceeds the context length"),
        Reply('{"findings": [', cut_off=True),
    ],
)
def test_what_the_server_cuts_is_asked_again_in_parts(repo, review, model_server, too_long):
    text = module("big", 1, 200)
    repo.write({"big.py": text})
    model_server.script = lambda request: too_long if len(request.prompt) > 8000 else []
    assert review().status == 0
    read = "".join(request.prompt for request in model_server.requests if len(request.prompt) <= 8000)
    assert len(read) > len(text) and all(line in read for line in text.split("\n"))
    assert any(len(request.prompt) > 8000 for request in model_server.requests)
    assert review().json["usage"]["calls"] == 0


def test_a_budget_goes_to_production_code_first(repo, review, model_server, configure, monkeypatch):
    ask = Client.ask

    def ask_late_about_production_code(client, messages, *arguments):
        time.sleep(0.3 if "File shop.py" in messages[-1].content else 0)
        return ask(client, messages, *arguments)

    monkeypatch.setattr(Client, "ask", ask_late_about_production_code)
    configure("token_budget = 6000", small="")
    repo.write({"a/tests/test_shop.py": module("check", 30, 12), "shop.py": module("shop", 12, 12)})
    result = review()
    assert (result.status, result.coverage["shop.py"]["status"]) == (3, "reviewed")
    assert "budget of 6,000" in result.coverage["a/tests/test_shop.py"]["reason"]
    assert result.json["usage"]["input_tokens"] <= 6000


def test_a_second_run_asks_only_about_what_changed(repo, review, model_server):
    files = {f"m{number:03}.py": module(f"m{number:03}") for number in range(100)}
    repo.write(files)
    model_server.script = reviewer(finding("value = value * 2 + len('m050 2')"))
    first = review()
    assert first.found == [("bug", "m050.py", 20)] and len(reviews(model_server)) > 3
    again = review()
    assert again.json["findings"] == first.json["findings"]
    assert again.json["usage"]["calls"] == 0 < again.json["usage"]["cached_calls"]

    model_server.requests.clear()
    repo.write({"m050.py": files["m050.py"].replace("(value):\n", "(value):\n    value += 7\n", 1)})
    assert review().found == [("bug", "m050.py", 21)]
    [request] = reviews(model_server)
    assert "value += 7" in request.prompt and "m000_0" not in request.prompt


def test_an_edit_that_shifts_lines_renews_at_most_two_questions(repo, review, model_server):
    twins = "\n\ndef last(x):\n    use(x.y)\n    use(x.y)\n"
    text = module("big", 80, 12) + twins
    repo.write({"big.py": text})
    line = text.count("\n")
    model_server.script = reviewer(finding("use(x.y)", path="big.py", line=line - 1))
    assert review().found == [("bug", "big.py", line - 1)] and len(reviews(model_server)) > 2
    model_server.requests.clear()
    repo.write({"big.py": text.replace("(value):\n", "(value):\n" + "    value += 7\n" * 60, 1)})
    assert review().found == [("bug", "big.py", line + 59)]
    assert 1 <= len(model_server.requests) <= 2


def test_a_changed_callee_renews_the_answer_that_saw_it(repo, review, model_server):
    stock = "def find(id):\n    return ITEMS[id]\n"
    cart = "import stock\n\n\ndef price(id):\n    return stock.find(id).price\n"
    for version in (stock, stock.replace("[id]", ".get(id)")):
        repo.commit({"stock.py": version, "cart.py": "import stock\n"})
        repo.write({"cart.py": cart})
        assert review().json["usage"]["calls"] == 1


def test_other_rules_or_settings_are_asked_afresh(repo, review, model_server, configure):
    change(repo)
    configure(small="")
    review()
    configure(small="temperature = 0.5")
    review()
    repo.write({".redline/rules/new.md": "---\nglobs: '*.py'\n---\nBe brief."})
    review()
    assert sum(FAULTY_LINE in request.prompt for request in model_server.requests) == 3


def test_an_interrupted_run_resumes(repo, review, model_server, configure):
    configure(small="concurrency = 1")
    repo.write({f"m{number}.py": module(f"m{number}", 12, 12) for number in range(6)})
    model_server.script = in_turn([], [], Fault(401))
    assert review().status == 3
    answered = "".join(request.prompt for request in model_server.requests[:2])
    model_server.requests.clear()
    model_server.script = reviewer()
    assert review().status == 0
    resumed = "".join(request.prompt for request in model_server.requests)
    names = [f"def m{number}_{function}(" for number in range(6) for function in range(12)]
    assert all((name in answered) != (name in resumed) for name in names)


def test_no_code_is_sent_when_the_key_is_missing(repo, review, model_server, configure):
    configure(small='api_key_env = "REDLINE_UNSET_KEY"')
    change(repo)
    result = review()
    assert result.status == 3 and "set REDLINE_UNSET_KEY" in result.coverage["cart.py"]["reason"]
    assert not model_server.requests


def test_ctrl_c_does_not_wait_for_the_model(repo, model_server):
    change(repo)
    asked = threading.Event()
    model_server.script = lambda request: asked.set() or Reply(ANSWER, delay=3600)
    command = [sys.executable, "-m", "redline", "review"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert asked.wait(120)
            process.send_signal(signal.SIGINT)
            stdout, stderr = process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode not in (0, 1) and not stdout and "Traceback" not in stderr
