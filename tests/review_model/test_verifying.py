"""Where a claim may stand, and what its verifier sees and decides."""

import pytest
from jsonschema import validate

from redline.llm.errors import ModelError, PromptTooLongError
from tests.review_model.asking import LARGE, NOTHING, SMALL, Talk, edited
from tests.review_model.samples import module
from tests.support.model_server import finding

SHOP = {
    "users.py": "def load_user(id):\n    return store[id]\n\n\ndef count(id):\n    return len(id)\n",
    "page.py": "from users import load_user\n\n\ndef draw(id):\n    return load_user(id).name\n",
    "jobs/mail.py": module("mail", 20) + "\n\ndef send(registry):\n    return registry.loader(1).address\n",
}
NEW_LINE = "return store.get(id)"
NULL = "An unknown id now gives None, and the page reads its name."
STALE = "A deleted user stays in the store for ever, so memory grows with each request."


def talk(window=LARGE):
    return Talk(SHOP, edited(SHOP, "return store[id]", NEW_LINE), window)


def verdicts(*valid, **fields):
    return {"verdicts": [{"number": number, "valid": each} | fields for number, each in enumerate(valid, 1)]}


@pytest.mark.parametrize(
    ("claim", "evidence"),
    [
        (finding("return load_user(id).name", path="page.py"), ("page.py", 5)),
        (finding("load_user(id).name", cause="store.get(id)"), ("page.py", 5)),
        (finding("registry.loader(1).address", path="mail.py", cause=NEW_LINE), ("jobs/mail.py", 162)),
        (finding("def load_user(id):"), ("users.py", 1)),
    ],
)
def test_a_claim_about_unchanged_code_is_reported_on_the_line_that_causes_it(claim, evidence):
    asking = talk().answer({"findings": [claim | {"replacement": "pass"}]})
    assert claim["quote"] in asking.question.messages[-1].content
    [found] = asking.answer(verdicts(True)).model_review.judgement().findings
    assert (found.path, found.line, found.replacement, found.advisory) == ("users.py", 2, None, False)
    assert [(step.path, step.line) for step in found.evidence] == [evidence]


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        (finding("return len(id)"), "the change does not affect"),
        (finding("registry.loader(1).address"), "quoted no code"),
        (finding("return load_user(id).email", path="page.py", cause=NEW_LINE), "quoted no code"),
    ],
)
def test_a_claim_that_nothing_ties_to_the_change_is_dropped(claim, reason):
    asking = talk().answer({"findings": [claim]})
    assert not asking.open and reason in asking.model_review.judgement().notes[0]


@pytest.mark.parametrize(
    "claim",
    [
        finding("return store.get(ID)", path="users.py", line=2),
        finding("2-    return store[id]\n2+    return store.get(id)"),
        finding(NEW_LINE, replacement=NEW_LINE, suggestion="Check for None in `draw`."),
        finding(NEW_LINE, "correctness"),
    ],
)
def test_a_true_claim_is_not_lost_to_its_form(claim):
    assert talk().answer({"findings": [claim]}).found == [("users.py", 2)]


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        (NULL, STALE, 2),
        (NULL, "An unknown id gives None now, and the page then reads its name.", 1),
        ("用户不存在时返回空值，页面读取名称会崩溃。", "已删除的用户一直留在缓存里，内存不断增长。", 2),
    ],
)
def test_two_defects_on_one_line_stay_two(first, second, count):
    claims = [finding(NEW_LINE, message=first), finding(NEW_LINE, message=second)]
    assert len(talk().answer({"findings": claims}).answer(verdicts(True, True)).found) == count


def test_a_check_on_the_line_does_not_hide_another_defect():
    rule = {".redline/rules/get.md": "---\nmatch: store.get($A)\ncategory: bug\n---\nGive `get` a default.\n"}
    asking = Talk(SHOP | rule, edited(SHOP, "return store[id]", NEW_LINE) | rule)
    again = "The call of `get` has no default, so give it one before it returns."
    asking.answer({"findings": [finding(NEW_LINE, message=STALE), finding(NEW_LINE, message=again)]})
    assert "Already reported at users.py:2" in asking.text and again not in asking.text
    assert asking.answer(verdicts(True)).found == [("users.py", 2)]


@pytest.mark.parametrize("window", [LARGE, SMALL])
def test_one_fresh_question_with_the_finder_s_context_verifies_all_claims(window):
    asking = talk(window)
    first = asking.question
    asking.look_up("search", "registry.loader")
    last = asking.question.id
    asking.answer(
        {
            "notes": ["My own thoughts."],
            "findings": [finding(NEW_LINE, message=each) for each in (NULL, STALE)],
        }
    )
    system, user = asking.question.messages
    code = first.messages[1].content.partition("\n</data")[0]
    assert system == first.messages[0] and user.content.startswith(code) and "registry.loader" in user.content
    assert asking.question.follows == last and code not in asking.text and "My own" not in user.content
    answer = verdicts(True, False, severity="critical")
    if window == SMALL:
        answer = {"verdicts": {f"claim_{each.pop('number')}": each for each in answer["verdicts"]}}
    validate(answer, asking.question.schema)
    judgement = asking.answer(answer).model_review.judgement()
    assert [(each.message, each.severity) for each in judgement.findings] == [(NULL, "critical")]
    assert not asking.open and "1 did not survive" in judgement.notes[0]


def test_the_verifier_looks_up_and_corrects_a_claim():
    asking = talk().answer({"findings": [finding(NEW_LINE, message=each) for each in (NULL, STALE)]})
    asking.answer(verdicts(False) | {"look_ups": [{"kind": "definition", "target": "send"}]})
    assert asking.question.kind == "verify" and "registry.loader" in asking.text
    asking.answer({"verdicts": [{"number": 2, "valid": True, "message": "Corrected."}]})
    assert [each.message for each in asking.model_review.judgement().findings] == ["Corrected."]


def test_a_rejection_that_waits_for_a_look_up_drops_nothing():
    asking = talk().answer({"findings": [finding(NEW_LINE)]})
    asking.answer(verdicts(False) | {"look_ups": [{"kind": "definition", "target": "send"}]})
    assert asking.found == [("users.py", 2)]
    judgement = asking.answer(ModelError("the server went away")).model_review.judgement()
    assert judgement.findings[0].advisory and "went away" in judgement.failures["users.py"]


def test_what_the_verifier_finds_is_verified_once_in_turn():
    asking = talk().answer({"findings": [finding(NEW_LINE, message=NULL)]})
    asking.answer(verdicts(True) | {"findings": [finding(NEW_LINE, message=each) for each in (NULL, STALE)]})
    assert [each.advisory for each in asking.model_review.judgement().findings] == [False, True]
    assert f"Claim 1 [bug] users.py:2: {STALE}" in asking.text and "Claim 2" not in asking.text
    asking.answer(
        verdicts(True) | {"findings": [finding(NEW_LINE, message="A third one, which comes late.")]}
    )
    assert (
        not asking.open
        and [each.advisory for each in asking.model_review.judgement().findings] == [False] * 2
    )


def test_an_answer_that_skips_a_claim_is_asked_for_again():
    asking = talk().answer({"findings": [finding(NEW_LINE, message=each) for each in (NULL, STALE)]})
    assert "claim 2" in asking.answer(verdicts(True)).question.problem
    assert "not verified" in asking.model_review.judgement().failures["users.py"]
    assert not asking.answer(verdicts(True, True)).open and not asking.model_review.judgement().failures


@pytest.mark.parametrize("window", [2048, SMALL, LARGE])
def test_no_claim_is_lost_to_a_full_window(window):
    lines = [f"    value = value * {number} + len('big 0')" for number in range(200)]
    asking = Talk({}, {"big.py": module("big", 1, 200)}, window)
    while asking.open:
        text = (
            asking.question.messages[-1].content
            if len(asking.open) == 1
            else asking.open[0].messages[-1].content
        )
        if asking.open[0].kind == "review":
            asking.answer({"findings": [finding(line) for line in lines if f"{line}\n" in text]})
        else:
            asking.answer(verdicts(*[True] * text.count("\nClaim ")))
    findings = asking.model_review.judgement().findings
    assert [each.line for each in findings if not each.advisory] == list(range(2, 202))


def test_a_verifying_question_that_the_server_finds_too_long_is_asked_with_less():
    asking = talk().answer({"findings": [finding(NEW_LINE)]})
    assert asking.answer(PromptTooLongError("too long")).question.follows is None
    assert NEW_LINE in asking.text and not asking.answer(verdicts(True)).model_review.judgement().failures


def test_a_new_inquiry_resumes_from_the_answers_alone():
    asking, answers = talk(), {}
    looking = NOTHING | {"look_ups": [{"kind": "callers", "target": "send"}]}
    for answer in (looking, {"findings": [finding(NEW_LINE)]}):
        answers[asking.question.id] = answer
        asking.answer(answer)
    assert [each.id for each in talk().model_review.step(answers)] == [asking.question.id]
