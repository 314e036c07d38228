"""Each kind of lead: where it asks, and where it keeps quiet."""

import re

import pytest

from redline.findings import Evidence, Hit, Lead, Message
from redline.rules.rule import Rule
from tests.review_model.asking import NOTHING, SMALL, Talk, edited, prepared_of
from tests.review_model.samples import module


def leads(before, old, new):
    return re.findall(r"(?m)^\d+\. (.*)", Talk(before, edited(before, old, new)).text)


def project(language, parameters="", body="", call="loadUser(id)"):
    """A function in one file and a call of it in another. `body` is in Java's syntax."""
    lines = [line for line in body.split("\n") if line]
    if language == "java":
        code = "".join(f"    {line}\n" for line in lines)
        return {
            "s/Users.java": f"package s;\nclass Users {{\n"
            f"  static User loadUser(long id{parameters}) {{\n{code}"
            "    return store.get(id);\n  }\n}\n",
            "s/Page.java": f"package s;\nclass Page {{\n  void draw(long id) {{\n"
            f"    show(Users.{call});\n  }}\n}}\n",
        }
    if language == "python":
        plain = (re.sub(r"if \((.*)\) \{ (.*) \}", r"if \1: \2", line).replace(";", "") for line in lines)
        code = "".join(f"    {line}\n" for line in plain).replace("null", "None").replace("&&", "and")
        return {
            "users.py": f"def loadUser(id{parameters}):\n{code}    return store.get(id)\n",
            "page.py": f"from users import loadUser\n\n\ndef draw(id):\n    show({call})\n",
        }
    code = "".join(f"  {line}\n" for line in lines)
    if language == "go":
        return {
            "s/users.go": f"package s\n\nfunc loadUser(id int{parameters}) *User {{\n"
            f"{code.replace('null', 'nil')}"
            "  return store.get(id)\n}\n",
            "s/page.go": f"package s\n\nfunc draw(id int) {{\n  show({call})\n}}\n",
        }
    page = f"import {{ loadUser }} from './users'\nfunction draw(id) {{\n  show({call})\n}}\n"
    users = {
        "src/users.ts": f"export function loadUser(id{parameters}) {{\n{code}  return store.get(id)\n}}\n"
    }
    return users | (
        {"src/page.ts": page} if language == "ts" else {"src/Page.vue": f"<script setup>\n{page}</script>\n"}
    )


def leads_between(before, after):
    return re.findall(r"(?m)^\d+\. (.*)", Talk(before, after).text)


every_language = pytest.mark.parametrize("language", ["java", "python", "ts", "vue", "go"])
PARAMETER = {"java": ", int depth", "go": ", depth int"}


@every_language
def test_a_new_parameter_under_an_unchanged_call(language):
    before, parameter = project(language), PARAMETER.get(language, ", depth")
    [lead] = leads_between(before, project(language, parameter, "warm(depth);"))
    assert "`loadUser` now takes `depth`" in lead and re.search(r"\((\w+/)?[pP]age\.\w+:\d\)", lead)
    assert not leads_between(before, project(language, parameter, "warm(depth);", "loadUser(id, 1)"))


@every_language
def test_a_new_parameter_that_nothing_reads(language):
    body, parameter = "warm(id);\ncount(id);\nlog(id);", PARAMETER.get(language, ", depth")
    [lead] = leads_between(project(language, "", body), project(language, parameter, body, "loadUser(id, 1)"))
    assert "`loadUser` never reads `depth`" in lead


@every_language
def test_a_new_null_result(language):
    [lead] = leads_between(project(language), project(language, body="if (id < 0) { return null; }"))
    assert re.search("can now return `(null|None|nil)`", lead)


@every_language
@pytest.mark.parametrize(
    ("old", "new", "question"),
    [
        ("if (!store.ready) { return null; }", "", "This guard is gone"),
        (
            "if (!store.ready) { return null; }\nwarm(id);",
            "warm(id);\nif (!store.ready) { return null; }",
            None,
        ),
        (
            "if (isOwner(id) && store.ready) { warm(id); }",
            "if (isOwner(id)) { warm(id); }",
            "lost `store.ready`",
        ),
        ("semaphore.acquire();", "", "This was a lock"),
        ("mutex.lock();", "", None),
        ("stream.close();", "", "This was a clean-up"),
        ("stream.close();", "other.close();", None),
        ("", "mutex.lock();", "Nothing in this file calls `unlock`"),
    ],
)
def test_a_guard_a_lock_or_a_clean_up_that_is_missing(language, old, new, question):
    found = leads_between(project(language, body=old), project(language, body=new))
    assert any(question in lead for lead in found) if question else not found


@every_language
def test_a_removed_function_that_is_still_called(language):
    before = project(language)
    home, _ = before
    renamed = before | {home: before[home].replace("loadUser", "readAccount")}
    assert any("declaration of `loadUser` is gone" in lead for lead in leads_between(before, renamed))
    assert not leads(before, "loadUser", "readAccount")


def test_a_deleted_file_that_is_still_used_gets_a_question():
    before = project("python")
    talk = Talk(before, {"page.py": before["page.py"]})
    assert "File users.py (deleted)\n1-def loadUser(id):" in talk.text
    talk.answer({"findings": [{"quote": "def loadUser(id):", "rule": "bug", "message": "Still imported."}]})
    assert talk.found == [("users.py", 1)]


@every_language
def test_a_copy_that_lacks_the_correction(language):
    twice = "warm(pageSize * pageNumber, id);\n" + "log(id);\n" * 10 + "warm(pageSize * pageNumber, id);"
    corrected = twice.replace("pageNumber", "(pageNumber - 1)", 1)
    [lead] = leads_between(project(language, body=twice), project(language, body=corrected))
    assert "same code stands elsewhere" in lead
    assert not leads(project(language, body=twice), "pageNumber", "(pageNumber - 1)")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "a.py",
            "def pay(kind):\n    if kind == 1:\n        card()@\n    elif kind == 2:\n        cash()@\n"
            "    else:\n        gift()\n",
        ),
        (
            "a.go",
            "package a\nfunc pay(k int) {\n\tswitch k {\n\tcase 1:\n\t\tcard()@\n\tcase 2:\n"
            "\t\tcash()@\n\tcase 3:\n\t\tgift()\n\t}\n}\n",
        ),
        (
            "A.java",
            "class A {\n void pay(int k) {\n  if (k == 1) {\n   card()@;\n  } else if (k == 2) {\n"
            "   cash()@;\n  } else {\n   gift();\n  }\n }\n}\n",
        ),
        (
            "a.ts",
            "function pay(k) {\n switch (k) {\n  case 1:\n   card()@\n  case 2:\n   cash()@\n  case 3:\n"
            "   gift()\n }\n}\n",
        ),
    ],
)
def test_a_branch_that_lacks_what_its_siblings_got(path, text):
    [lead] = leads_between({path: text.replace("@", "")}, {path: text.replace("@", ".sendReceipt()")})
    assert "Other branches now use `sendReceipt`" in lead


@pytest.mark.parametrize(
    "before",
    [
        {
            "limits.py": "MAX_ROWS = 100\n",
            "page.py": "from limits import MAX_ROWS\n\nslots = [0] * MAX_ROWS\n",
        },
        {
            "limits.ts": "export const MAX_ROWS = 100\n",
            "page.ts": "import { MAX_ROWS } from './limits'\nuse(MAX_ROWS)\n",
        },
        {
            "a/limits.go": "package a\n\nconst MAX_ROWS = 100\n",
            "a/page.go": "package a\n\nvar slots [MAX_ROWS]int\n",
        },
        {
            "A.java": "class A {\n  static final int MAX_ROWS = 100;\n}\n",
            "B.java": "class B {\n  int n = A.MAX_ROWS;\n}\n",
        },
        {"app.yml": "maxRows: 100\n", "B.java": 'class B {\n  @Value("${maxRows}") int n;\n}\n'},
    ],
)
def test_a_changed_value_under_its_readers(before):
    [lead] = leads(before, "100", "0")
    assert "was `100`" in lead


def test_a_changed_default_under_its_callers():
    [lead] = leads(project("python", ", depth=1"), "depth=1", "depth=2")
    assert "has another default for `depth`" in lead


def test_a_key_that_is_renamed_in_one_place():
    before = {
        "a.ts": "emit('order-paid', id)\n",
        "B.vue": "<script setup>\non('order-paid', close)\n</script>\n",
    }
    [lead] = leads(before, "emit('order-paid'", "emit('order-settled'")
    assert "`order-paid` became `order-settled`" in lead and "B.vue:2" in lead
    assert not leads(before, "order-paid", "order-settled")


@pytest.mark.parametrize(
    "before",
    [
        {
            "State.java": "enum State {\n  OPEN,\n  PAID,@\n  SENT\n}\n",
            "Page.java": "class Page {\n int of(State s) {\n  switch (s) {\n   case OPEN: return 1;\n"
            "   case PAID: return 2;\n"
            "   case SENT: return 3;\n  }\n }\n}\n",
        },
        {
            "state.py": "class State(Enum):\n  OPEN = 1\n  PAID = 2@\n  SENT = 3\n",
            "page.py": "LABELS = {State.OPEN: 1, State.PAID: 2, State.SENT: 3}\n",
        },
        {
            "state.ts": "export enum State {\n  OPEN,\n  PAID,@\n  SENT,\n}\n",
            "Page.vue": "<script setup>\nconst all = [State.OPEN, State.PAID, State.SENT]\n</script>\n",
        },
        {
            "a/state.go": "package a\n\nconst (\n  OPEN = iota\n  PAID@\n  SENT\n)\n",
            "a/page.go": "package a\n\nvar all = []int{OPEN, PAID, SENT}\n",
        },
    ],
)
def test_a_new_member_that_a_parallel_list_lacks(before):
    member = "\n  LOST = 4" if "state.py" in before else "\n  LOST" if "a/state.go" in before else "\n  LOST,"
    [lead] = leads_between(edited(before, "@", ""), edited(before, "@", member))
    assert "but not `LOST`" in lead
    page = list(before)[1]
    assert not leads_between(
        edited(before, "@", ""), edited(before, "@", member) | {page: before[page].replace("SENT", "LOST")}
    )


def test_a_new_name_that_is_handled_like_another_in_all_places_but_one():
    def user(number, mark):
        return f"export function check{number}(error) {{\n  stopOn(error, Kind.SpendLimit){mark}\n}}\n"

    before = {f"src/user{number}.ts": user(number, "@" if number else "") for number in range(4)}
    [lead] = leads_between(edited(before, "@", ""), edited(before, "@", "\n  stopOn(error, Kind.QuotaSpent)"))
    assert "`QuotaSpent` is treated like `SpendLimit`" in lead and "user0.ts:2" in lead


@pytest.mark.parametrize(
    ("path", "text", "added"),
    [
        ("config.py", "class Settings:\n    port: int = 1\n@", "    retry_limit: int = 3\n"),
        ("options.ts", "export interface Options {\n  port: number\n@}\n", "  retryLimit: number\n"),
        ("a/config.go", "package a\n\ntype Config struct {\n\tPort int\n@}\n", "\tRetryLimit int\n"),
        ("ShopProperties.java", "class ShopProperties {\n  int port;\n@}\n", "  int retryLimit;\n"),
        ("application.yml", "shop:\n  port: 1\n@", "  retry-limit: 3\n"),
    ],
)
def test_a_new_setting_that_nothing_reads(path, text, added):
    before, after = {path: text.replace("@", "")}, {path: text.replace("@", added)}
    [lead] = leads_between(before, after)
    assert re.search("no code that reads `retry.?limit`", lead, re.IGNORECASE)
    reader = {"Use.java": "class Use {\n  int n = shop.getRetryLimit();\n}\n"}
    assert not leads_between(before | reader, after | reader)


def test_a_small_model_answers_a_lead_without_quoting():
    talk = Talk(project("python"), project("python", body="if (id < 0) { return null; }"), SMALL)
    assert next(iter(talk.question.schema["properties"])) == "leads"
    talk.answer(NOTHING | {"leads": {"lead_1": {"reason": "`draw` shows None.", "valid": True}}})
    talk.answer({"verdicts": [{"number": 1, "valid": True}]})
    [found] = talk.model_review.judgement().findings
    assert (found.path, found.line, found.message, found.advisory) == (
        "users.py",
        2,
        "`draw` shows None.",
        False,
    )
    assert [(step.path, step.line) for step in found.evidence] == [("page.py", 5)]


def test_what_a_check_only_suspects_is_a_lead_and_no_finding(monkeypatch):
    def check(program, rule):
        return [
            Hit(path=path, line=1, question=Message.shared("Can `limit` be zero?")) for path in program.paths
        ]

    monkeypatch.setattr("redline.review.running.load_check", lambda name: check)
    rule = Rule(id="division", path="division.md", check="division")
    prepared = prepared_of({}, {"a.py": "x = 1 / limit\n"}, extra_rules=(rule,))
    assert not prepared.findings and "1. a.py:1: Can `limit` be zero?" in Talk({}, {}, prepared=prepared).text


def test_every_lead_of_a_check_is_asked_however_full_the_window_is():
    before = {"old.py": "def far():\n    suspect()\n"}
    prepared = prepared_of(before, before | {"big.py": module("big", 1, 600)})
    prepared.leads = [Lead("big.py", line, f"Is step {line} safe? " * 5) for line in range(2, 60)]
    prepared.leads.append(Lead("old.py", 2, "Is this reached?", (Evidence("big.py", 1, ""),)))
    sent = "".join(each.messages[-1].content for each in Talk({}, {}, 4096, prepared).open)
    assert all(lead.question.strip() in sent for lead in prepared.leads) and "suspect()" in sent


PACKAGE = (
    '{\n  "version": "1.0.0",\n  "dependencies": {\n    "moment": "^2.29.0",\n    "vue": "^3.4.0"\n  }\n}\n'
)
WEB = {
    "web/package.json": PACKAGE,
    "web/src/day.ts": "import moment from 'moment'\nexport const day = moment()\n",
}


def test_a_dependency_that_is_replaced_under_its_users():
    asked = " ".join(leads(WEB, '"moment": "^2.29.0"', '"dayjs": "^1.11.0"'))
    assert "`moment` is no longer a dependency, but is still imported. (src/day.ts:1)" in asked
    assert "`dayjs` may stand in for `moment`" in asked


def test_only_a_new_major_version_is_a_lead():
    assert "another major version" in leads(WEB, "^2.29.0", "^3.0.0")[0]
    assert leads(WEB, "^2.29.0", "^2.30.0") == leads(WEB, "1.0.0", "2.0.0") == []


def test_a_lock_file_that_is_left_behind():
    before = WEB | {"pnpm-lock.yaml": "moment: 2.29.0\n"}
    assert "pnpm-lock.yaml did not" in leads(before, "^2.29.0", "^2.30.0")[0]
    after = {path: text.replace("2.29.0", "2.30.0") for path, text in before.items()}
    assert leads_between(before, after) == []


def test_a_question_names_the_pitfalls_of_its_languages_only():
    before = project("go")
    text = Talk(before, edited(before, "store.get", "cache.get")).text
    assert "- Go: " in text
    assert "- Java: " not in text
