import re
from pathlib import Path

import pytest

from tests.support.one_rule import places, review, scan

SECTIONS = (Path(__file__).parent / "concurrency_code.md").read_text(encoding="utf-8").split("\n## ")[1:]


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.partition("\n")[0])
def test_exactly_the_marked_lines_are_flagged(section):
    files = dict(re.findall(r"```\w+ (\S+)\n(.*?)```", section, re.DOTALL))
    marked = [
        (path, number)
        for path, code in files.items()
        for number, line in enumerate(code.split("\n"), 1)
        if line.endswith(" !")
    ]

    assert set(places(scan(section.partition("\n")[0].partition(":")[0], files))) == set(marked)


def test_a_function_that_becomes_async_is_blamed_for_the_caller_that_it_breaks():
    files = {
        "src/rights.ts": "export function mayEdit(id) {\n  return id === owner\n}\n",
        "src/edit.ts": "import { mayEdit } from './rights'\n"
        "export function edit(id) {\n  if (mayEdit(id)) save(id)\n}\n",
    }

    (finding,) = review("promise-as-value", files, "src/rights.ts", "function", "async function")

    assert (finding.path, finding.line) == ("src/rights.ts", 1)
    assert ("src/edit.ts", 3) in places(finding.evidence)


def test_a_new_early_return_is_blamed_for_the_lock_that_it_keeps():
    files = {
        "stock.go": "package shop\nfunc (s *Stock) Take() {\n\ts.mu.Lock()\n\ts.count--\n\ts.mu.Unlock()\n}\n"
    }

    found = review("lock-not-released", files, "stock.go", "\ts.count--", "\tif s.count == 0 { return }")

    assert places(found) == [("stock.go", 4)]


def test_an_old_fault_in_an_edited_function_is_not_new():
    files = {
        "Rates.java": "class Rates {\n  double of(int a, int b) {\n    log(1);\n    return a / b;\n  }\n}\n"
    }

    assert places(scan("whole-division-as-fraction", files)) == [("Rates.java", 4)]
    assert review("whole-division-as-fraction", files, "Rates.java", "log(1)", "log(2)") == []


def test_a_removed_await_gives_one_finding(repo, redline):
    code = (
        "async function deleteOrder() {}\nexport async function drop() {\n"
        "  await deleteOrder()\n  getList()\n}\n"
    )
    repo.commit({"src/orders.ts": code})
    repo.commit({"src/orders.ts": code.replace("await ", "")})

    report = redline("review", "--commit", "HEAD", "--format", "json").json

    assert [each["rule"] for each in report["findings"] if each["line"] == 3] == ["js-unawaited-promise"]


def test_a_field_that_is_injected_into_a_class_made_by_new_is_blamed():
    files = {
        "Listener.java": "class Listener {\n  private Orders orders = find();\n}\n",
        "Client.java": "class Client {\n  void start() { registry.subscribe(new Listener()); }\n}\n",
    }

    old, new = "private Orders orders = find()", "@Resource private Orders orders"
    (finding,) = review("spring-not-injected", files, "Listener.java", old, new)

    assert places([finding, *finding.evidence]) == [("Listener.java", 2), ("Client.java", 2)]
