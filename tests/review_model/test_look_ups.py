"""An answer that asks to see more."""

import json

import pytest
from jsonschema import validate

from redline.config.operator import OperatorSettings
from redline.config.tools import ToolSettings
from redline.review.model.delegation import export_questions
from redline.review.request import Environment
from tests.review_model.asking import NOTHING, SMALL, Talk, edited
from tests.review_model.samples import FAULTY_LINE, change, module
from tests.support.model_server import finding, in_turn, reviewer

TOKEN = "ghp_" + "aB2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8s"
SHOP = {
    "cart.py": "def total():\n    return OLD\n\n\n" + module("cart", 40),
    "pay/Gateway.java": "package pay;\ninterface Gateway {\n  void charge(int cents);\n}\n",
    "pay/Bank.java": "package pay;\nclass Bank implements Gateway {\n  public void charge(int cents) {\n"
    "    wire(cents);\n  }\n}\n",
    "pay/Till.java": "package pay;\nclass Till {\n  Gateway gateway;\n  void ring() {\n"
    "    gateway.charge(5);\n  }\n}\n",
    "web/form.ts": "export const LIMITS = {\n  items: 20,\n}\n",
    "lib/tax.rb": "def rate_of(region)\n  nil\nend\n",
    "deploy/Dockerfile": "ENV MAX_RETRY_COUNT=3\n",
    "keys.py": f'KEY = "{TOKEN}"\n',
    ".env": "PLAIN=from-the-env-file\n",
    "notes/salaries.txt": "from-the-unreadable-file\n",
}


def talk(window=65_536, **options):
    return Talk(SHOP, edited(SHOP, "OLD", "1 / 0"), window, **options)


@pytest.mark.parametrize(
    ("kind", "target", "shown"),
    [
        ("definition", "Bank.charge", "4     wire(cents);"),
        ("definition", "`pay.Bank#charge(int)`", "wire(cents);"),
        ("definition", "LIMITS", "items: 20"),
        ("definition", "web/form.ts:LIMITS", "items: 20"),
        ("definition", "rate_of", "this is a search"),
        ("definition", "total", "Shown before: cart.py:1"),
        ("callers", "/Till.java:5", "gateway.charge(5);"),
        ("callers", "Bank.charge", "gateway.charge(5);"),
        ("implementations", "Gateway.charge", "wire(cents);"),
        ("implementations", "Gateway", "class Bank implements Gateway"),
        ("lines", "cart.py:200-202", "\n201     value = value * 3 + len('cart 24')\n"),
        ("lines", "Till.java", "gateway.charge(5);"),
        ("lines", "cart.py:9000-9001", "The file has 322 lines."),
        ("before", "cart.py:1-2", "(before the change)\n1 def total():\n2     return OLD"),
        ("search", "RETRY_COUNT", "File deploy/Dockerfile\n1 ENV MAX_RETRY_COUNT=3"),
        ("search", "nowhere|items:", "items: 20"),
        ("search", "pay/Till.java:charge", "gateway.charge(5);"),
        ("search", "value * 2", "More than 20 lines match."),
        ("search", "(a+)+$", "Nothing found."),
        ("shell", "ls", "The kinds are definition"),
    ],
)
def test_each_kind_shows_what_was_asked_for(kind, target, shown):
    assert shown in talk().look_up(kind, target)


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        *(
            ("lines", path)
            for path in (".env", "./pay/../.env", "notes/salaries.txt", "../outside", "keys.py")
        ),
        ("before", ".env"),
        ("before", "notes/salaries.txt"),
        ("search", "from-the"),
        ("search", ".env:PLAIN"),
        ("search", "KEY ="),
        ("definition", "KEY"),
    ],
)
def test_a_look_up_shows_no_secret_and_no_private_file_and_is_audited(kind, target):
    log = []
    settings = OperatorSettings(tools=ToolSettings(unreadable=("notes/**",)))
    asking = talk(environment=Environment(settings=settings, audit=log.append))
    text = asking.look_up(kind, target)
    assert TOKEN not in text and "-file" not in text
    [record] = log
    assert (record.question, record.kind, record.arguments) == (asking.question.id, kind, {"target": target})
    assert record.text in text


def test_a_search_cannot_test_a_guess_at_a_secret():
    assert "Nothing found." in talk().look_up("search", TOKEN[4:14])


def test_a_file_that_was_private_has_no_earlier_version():
    text = "".join(f"line {number}\n" for number in range(20))
    asking = Talk({".env": text}, {"notes.txt": text + "more\n"})
    assert "No such file can be read." in asking.look_up("before", "notes.txt")


def test_a_follow_up_begins_with_the_earlier_messages_and_exports_only_what_is_new():
    asking = talk()
    first = asking.question
    answer = {"findings": [finding("return 1 / 0")], "look_ups": [{"kind": "search", "target": "wire"}]}
    validate(answer, first.schema)
    second = asking.answer(answer).question
    assert second.messages[:2] == first.messages and second.schema == first.schema
    assert json.loads(second.messages[2].content)["look_ups"] == answer["look_ups"]
    [new], [whole] = (export_questions([second], whole).questions for whole in (False, True))
    assert (new.follows, new.system) == (first.id, "") and "1 / 0" not in new.prompt
    assert whole.follows is None and "1 / 0" in whole.prompt and new.prompt in whole.prompt
    assert asking.answer(NOTHING).question.kind == "verify" and asking.found == [("cart.py", 2)]


@pytest.mark.parametrize(("window", "rounds"), [(65_536, 2), (SMALL, 1), (2048, 1)])
def test_rounds_are_bounded(window, rounds):
    asking = talk(window)
    for number in range(rounds):
        assert f"cart {number + 20}" in asking.look_up("search", f"3 + len('cart {number + 20}')")
    assert not asking.answer(NOTHING | {"look_ups": [{"kind": "search", "target": "wire"}]}).open


def test_a_small_model_is_not_asked_again_when_its_look_ups_show_nothing_new():
    answer = {"findings": [finding("return 1 / 0")], "look_ups": [{"kind": "definition", "target": "total"}]}
    assert [talk(window).answer(answer).question.kind for window in (SMALL, 65_536)] == ["verify", "review"]


def test_tokens_are_bounded_and_shared_fairly():
    wanted = [{"kind": "lines", "target": "cart.py"}, {"kind": "definition", "target": "LIMITS"}]
    text = talk().answer(NOTHING | {"look_ups": wanted}).text
    assert len(text) < 5000 and "The rest did not fit." in text and "items: 20" in text


def test_an_answer_that_only_looked_up_leaves_its_files_unjudged():
    wanted = {"look_ups": [{"kind": "search", "target": "wire"}]}
    assert "asked for look-ups" in talk().answer(wanted).model_review.judgement().failures["cart.py"]
    judgement = talk().answer(wanted | {"findings": [finding("return 1 / 0")]}).model_review.judgement()
    assert not judgement.failures and [each.advisory for each in judgement.findings] == [True]


def test_a_cached_answer_rests_on_what_was_looked_up(repo, review, model_server):
    change(repo, **{"limits.txt": "at least one item\n"})
    looking = NOTHING | {"look_ups": [{"kind": "lines", "target": "limits.txt"}]}
    answer = reviewer(finding(FAULTY_LINE))
    model_server.script = lambda request: answer(request) if len(request.messages) > 2 else looking
    assert review().json["usage"]["calls"] == 2
    assert review().json["usage"]["calls"] == 0
    repo.git("rm", "--cached", "-q", "limits.txt")
    repo.write({"limits.txt": "perhaps no item\n"})
    repo.git("add", "limits.txt")
    repo.git("commit", "-qm", "Allow an empty cart", "limits.txt")
    model_server.requests.clear()
    review()
    [request] = model_server.requests
    assert "perhaps no item" in request.messages[-1][1]


def test_a_failed_follow_up_keeps_the_findings_and_fails_the_file(repo, review, model_server):
    change(repo, **{"limits.txt": "at least one item\n"})
    first = {"findings": [finding(FAULTY_LINE)], "look_ups": [{"kind": "lines", "target": "limits.txt"}]}
    finder = in_turn(first, "Sorry.")
    model_server.script = lambda request: {"valid": True} if request.is_verification else finder(request)
    result = review()
    assert (result.status, result.found) == (3, [("bug", "cart.py", 3)])
