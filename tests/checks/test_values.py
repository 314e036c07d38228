"""The rules on values, over the marked files of values.md and over changes."""

import re
from pathlib import Path

import pytest

from redline.git.snapshot import Snapshot
from redline.git.sources import compare, whole_files
from redline.rules.builtin import builtin_packs
from tests.support.one_rule import places, review, scan
from tests.support.reviews import session_of

CASES = re.findall(r"## (.+)\n\n```(\w+)\n((?s:.*?))```", Path(__file__).with_name("values.md").read_text())


@pytest.mark.parametrize(("suffix", "code"), [case[1:] for case in CASES], ids=[case[0] for case in CASES])
def test_exactly_the_marked_lines_are_flagged(suffix, code):
    rules = tuple(rule for pack in builtin_packs() for rule in pack.rules if rule.check == "values")
    plain = re.sub(r" +(//|#) ! .*", "", code)
    change = whole_files(Snapshot.of({f"shop.{suffix}": plain}), title="Scan")

    report = session_of(change, no_model=True, extra_rules=rules, only_extra_rules=True).report()

    lines = code.splitlines()
    marked = {(line, mark[1]) for line in lines if (mark := re.search(r" ! ([\w-]+)$", line))}
    assert report.status == "complete"
    assert {(lines[each.line - 1], each.rule) for each in report.findings} == marked


def test_a_new_null_result_is_reported_at_the_edit_with_the_caller_that_it_breaks():
    files = {
        "Skus.java": """class Skus {
            Sku find(List<Sku> all, long id) {
                for (Sku sku : all) { if (sku.getId() == id) return sku; }
                throw new Missing();
            }
        }""",
        "Cart.java": "class Cart { int stock(Skus skus, long id) { return skus.find(all, id).getStock(); } }",
    }

    (finding,) = review("null-dereference", files, "Skus.java", "throw new Missing();", "return null;")

    assert places([finding]) == [("Skus.java", 4)]
    assert ("Cart.java", 1) in places(finding.evidence)


@pytest.mark.parametrize(
    ("replacement", "count"), [("", 1), ("Assert.notNull(user);", 0), ("require(user);", 0)]
)
def test_a_lookup_that_loses_its_test(replacement, count):
    test = "if (user != null)"
    files = {
        "Users.java": f"""import java.util.Map;
        class Users {{
            String mail(Map<Long, User> users, Order order) {{
                User user = users.get(order.getUserId());
                {test}
                return user.getMail();
                return "";
            }}
        }}"""
    }

    assert len(review("null-dereference", files, "Users.java", test, replacement)) == count


@pytest.mark.parametrize("enabled", [("removed-validation", "null-dereference"), ("null-dereference",)])
def test_a_removed_refusal_gives_one_finding(enabled):
    guard = "if (mail == null) throw new Missing();"
    files = {
        "Users.java": f"""class Users {{
            String domain(@Nullable String mail) {{
                {guard}
                return mail.trim();
            }}
        }}"""
    }

    change = compare(
        Snapshot.of(files),
        Snapshot.of({"Users.java": files["Users.java"].replace(guard, "")}),
        title="Change",
    )
    rules = tuple(rule for pack in builtin_packs() for rule in pack.rules if rule.id in enabled)

    report = session_of(change, no_model=True, extra_rules=rules, only_extra_rules=True).report()

    assert [each.rule for each in report.findings] == [enabled[0]]


@pytest.mark.parametrize(("start", "count"), [("", 1), ("// #ifdef H5\n", 0), ("/*! Chart 2.9 */\n", 0)])
def test_scripts_that_are_not_run_as_written(start, count):
    code = f"{start}function back() {{\n  return history.back()\n  uni.navigateBack()\n}}\n"

    assert len(scan("unreachable-code", {"back.js": code})) == count


@pytest.mark.parametrize(("template", "count"), [("面板密码：%s", 0), ("面板地址", 1)])
def test_a_masked_template_is_unknown(template, count):
    code = f'package main\nimport "fmt"\nfunc show(p string) {{ fmt.Printf("{template}\\n", p) }}\n'

    assert len(scan("format-arguments", {"main.go": code})) == count


@pytest.mark.parametrize(("value", "count"), [("note", 1), ("order.getNote()", 1), ("order.toString()", 0)])
def test_a_removed_test_of_a_parameter_or_a_property_counts(value, count):
    files = {
        "Orders.java": f"""@Data class Order {{ String note; }}
        class Orders {{ boolean has(Order order, String note) {{
            return {value} != null && {value}.length() > 3;
        }} }}"""
    }

    assert len(review("null-dereference", files, "Orders.java", f"{value} != null && ", "")) == count
