"""What is not worth a comment, or not worth stopping a merge, beside its twin that is."""

import base64
import json
import re
from pathlib import Path

import pytest

from redline.git.snapshot import Snapshot
from redline.review.authorship import Authorship
from tests.secrets.samples import ISSUED, KEY, PASSWORD
from tests.support.one_rule import places, review, review_of, scan

UMD = "(function (f) { if (typeof define === 'function' && define.amd) define(f) })(function () {})"
APACHE = "/* Copyright 2020 Shop. Apache License, Version 2.0: http://www.apache.org/licenses/LICENSE-2.0 */"


def severities(rule, files):
    return [each.severity for each in scan(rule, files)]


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        (
            "app/lib/marks/marks.js",
            "/**\n * author: Li\n * https://github.com/li/marks\n */",
            "vendored code",
        ),
        ("web/static/js/slider.js", "// Slider 1.4.2\n// MIT licence\nvar a", "vendored code"),
        ("src/utils/chart.js", "/*! Chart v2.9 */", "vendored code"),
        ("src/assets/js/zoom.js", UMD, "vendored code"),
        ("public/editor-5.1.0/skin.js", "var a", "vendored code"),
        ("wx/miniprogram_npm/ui/index.js", "var a", "vendored code"),
        ("src/flow/index.umd.js", "var a", "generated code"),
        ("docs/assets/guide.html.794a9c30.js", "var a", "generated code"),
        ("out/a.js", "var a\n//# sourceMappingURL=a.js.map", "generated code"),
        ("src/lib/api.js", APACHE, None),
        ("web/static/js/cart.js", APACHE, None),
        ("web/static/js/cart.js", "/*! Cart. @author Li */", None),
        ("src/lib/api.js", "/* @author Li, https://github.com/acme/shop */", None),
        ("lib/router.js", "/*! shop 4.1.0, MIT licence */", None),
        ("src/widget.js", UMD, None),
        ("src/lib/api.js", "const a = 1\n/* Copyright 1.2.3 */", None),
    ],
)
def test_a_copied_library_is_known_by_its_text(path, text, reason):
    snapshot = Snapshot.of({"package.json": '{"repository": "github:acme/shop"}', path: text})
    assert Authorship(snapshot).not_handwritten(path, text) == reason


def test_attributes_bring_a_copied_library_back():
    snapshot = Snapshot.of({".gitattributes": "static/** -linguist-vendored"})
    assert Authorship(snapshot).not_handwritten("static/zoom.js", UMD) is None


@pytest.mark.parametrize(
    ("path", "importer", "severity"),
    [
        ("scripts/load.py", "", "info"),
        ("sql/tools/load.py", "", "info"),
        ("examples/load.py", "", "info"),
        ("shop/mocks/load.py", "", "info"),
        ("scripts/load.py", "from scripts.load import load", "warning"),
        ("shop/tools/load.py", "", "warning"),
        ("src/samples/load.py", "", "warning"),
    ],
)
def test_a_leak_matters_in_production(path, importer, severity):
    code = "def load(name):\n    file = open(name)\n    return file.read()\n"
    assert severities("python-unclosed-resource", {path: code, "shop/app.py": importer}) == [severity]


@pytest.mark.parametrize(
    ("path", "code", "severity"),
    [
        ("scripts/a.mjs", "run().catch((e) => {\n  paint(e)\n})", "warning"),
        ("scripts/a.mjs", "paint(run)", "critical"),
        ("src/a.mjs", "run().catch((e) => {\n  paint(e)\n})", "critical"),
        ("src/a.mjs", "if (window.paint) paint(run)", None),
        ("src/a.mjs", "if ('paint' in window) paint(run)", None),
    ],
)
def test_an_undefined_name_stops_a_merge_where_the_harm_is_certain(path, code, severity):
    files = {"package.json": "{}", path: f"import run from 'run'\n{code}\n"}
    assert severities("undefined-name", files) == [severity] * bool(severity)


def test_what_a_compiler_would_refuse_is_critical_only_when_it_is_new():
    files = {"pom.xml": "<project/>", "A.java": "class A { int total() { return 1; } }"}
    broken = files | {"A.java": "class A { int total() { return sum; } }"}

    assert [each.severity for each in review_of("undefined-name", files, broken)] == ["critical"]
    assert severities("undefined-name", broken) == ["warning"]


@pytest.mark.parametrize(("called", "severity"), [("orders.byCode(code);", "critical"), ("", "info")])
def test_an_old_statement_that_nothing_calls_stops_no_merge(called, severity):
    files = {
        "Orders.java": """interface Orders {
            @Select("select * from orders where code = #{number}") Order byCode(@Param("code") String code);
        }""",
        "Shop.java": f"class Shop {{ Orders orders; void show(String code) {{ {called} }} }}",
    }
    assert severities("mapper-parameter-mismatch", files) == [severity]


def token(expiry):
    parts = ({"alg": "HS256"}, {"sub": "li", "exp": expiry})
    encoded = [base64.urlsafe_b64encode(json.dumps(each).encode()).decode().rstrip("=") for each in parts]
    return ".".join([*encoded, KEY])


@pytest.mark.parametrize(
    ("path", "text", "severity"),
    [
        ("web/locales/fi.json", '{"signing-secret-removed": "poistettukokonaan"}', None),
        (
            "Login.vue",
            '<template><Login :password="form.password1" :api-key="keys.v2Key" /></template>',
            None,
        ),
        ("pyproject.toml", f'[tool.pytest.env]\nSECRET_KEY = "{KEY}"', "info"),
        ("pyproject.toml", f'[tool.pytest.env]\n[tool.shop]\nSECRET_KEY = "{KEY}"', "critical"),
        ("a.yml", f"# A dummy, for the build\napi-key: {KEY}", "info"),
        ("a.yml", "api-key: sk-" + "3f9a1c7e5b2d8046" + "a7c3e91f5d2b60xx", "info"),
        ("tests/pages/news.html", f"<p>{ISSUED[0]}</p>", "info"),
        ("parser/testdata/news.htm", f"<p>{ISSUED[0]}</p>", "info"),
        ("web/news.html", f"<p>{ISSUED[0]}</p>", "critical"),
        ("a.yml", "password: insecure-Tiger7", "warning"),
        ("docker-compose.dev.yml", f"DB_PASSWORD: {PASSWORD}", "info"),
        (".github/workflows/ci.yml", f"DB_PASSWORD: {PASSWORD}", "info"),
        ("docker-compose.yml", f"DB_PASSWORD: {PASSWORD}", "warning"),
        ("application-dev.yml", f"password: {PASSWORD}", "warning"),
        ("a.json", f'{{"value": "Bearer {token(1_500_000_000)}"}}', "info"),
        ("a.json", f'{{"value": "Bearer {token(9_000_000_000)}"}}', "critical"),
    ],
)
def test_secrets_that_open_nothing(path, text, severity):
    assert severities("hardcoded-secret", {path: text}) == [severity] * bool(severity)


def test_a_scan_warns_once_of_a_repeated_secret():
    files = dict.fromkeys(("a/tests/keys.txt", "db/mysql.sql", "db/oracle.sql"), f"-- {ISSUED[0]}")

    first, *others = scan("hardcoded-secret", files)

    assert (first.path, first.severity) == ("db/mysql.sql", "critical")
    assert sorted(places(first.evidence)) == places(others)
    assert [each.severity for each in others] == ["info", "info"]
    assert {each.severity for each in review_of("hardcoded-secret", {}, files)} == {"critical"}


def java(body, members=""):
    return {"Shop.java": f"import java.util.*;\nclass Shop {{ {members}\n void run() {{\n{body}\n}} }}"}


BAG = "static class Bag { void put(String kind, int id) { ids.add(id); } }"
PARSED = "Date day = null;\ntry { day = parse(text); } catch (ParseException e) { e.printStackTrace(); }"
MAYBE = "Optional<Order> found = orders.findById(1); List<Order> rest = remaining(found);"


@pytest.mark.parametrize(
    ("rule", "files", "severity"),
    [
        ("repeated-code", java('Bag bag = bag(); bag.put("a", x); bag.put("a", y);', BAG), None),
        (
            "repeated-code",
            java('Map<String, Long> bag = bag(); bag.put("a", x); bag.put("a", y);'),
            "warning",
        ),
        ("repeated-code", java("if (isNew) {\nsend(a);\n} else {\nsend(a);\n}"), "info"),
        ("unused-value", java("List<Long> ids = new ArrayList<>(); ids.add(id);"), "info"),
        ("java-swallowed-exception", java(f"{PARSED} if (day != null) use(day);"), "info"),
        (
            "java-swallowed-exception",
            java("try { save(); } catch (IOException e) { e.printStackTrace(); }"),
            "warning",
        ),
        ("java-unchecked-optional", java(f"{MAYBE} if (rest.isEmpty()) use(found.get());"), None),
        ("java-unchecked-optional", java(f"{MAYBE} if (isNew) use(found.get());"), "warning"),
        ("js-swallowed-exception", {"a.ts": "try { await update(a) } catch {\n// do nothing\n}"}, "info"),
        ("js-swallowed-exception", {"a.ts": "try { await update(a) } catch {\n}"}, "warning"),
        ("python-unclosed-resource", {"a.py": "def load(name):\n    return open(name).read()\n"}, "info"),
        (
            "python-unclosed-resource",
            {"a.py": "def save(name):\n    open(name, 'w').write('a')\n"},
            "warning",
        ),
        ("duplicate-definition", {"setup.py": "def f():\n    return 1\ndef f():\n    return 1\n"}, "info"),
        ("duplicate-definition", {"setup.py": "def f():\n    return 1\ndef f():\n    return 2\n"}, "warning"),
        ("null-dereference", {"a.ts": "function f() { for (const a of props?.rules) use(a) }"}, None),
        ("null-dereference", {"a.ts": "function f() { for (const a of form?.rules) use(a) }"}, "warning"),
    ],
)
def test_harmless_twins(rule, files, severity):
    assert severities(rule, files) == [severity] * bool(severity)


def test_a_list_that_a_change_stops_using_is_a_warning():
    files = java("List<Long> ids = new ArrayList<>(); ids.add(id);\nsave(ids);")
    assert [each.severity for each in review("unused-value", files, "Shop.java", "save(ids);", "")] == [
        "warning"
    ]


@pytest.mark.parametrize(("source", "count"), [("useContext(Field)", 0), ("fields.current()", 1)])
def test_a_late_test_of_a_context_is_idle(source, count):
    code = f"function f() {{\n const field = {source}\n use(field.id)\n if (!field) throw new Error('a')\n}}"
    assert len(scan("null-dereference", {"a.ts": code})) == count


@pytest.mark.parametrize(("last", "count"), [("sys.exit(1)", 0), ("print('going on')", 1)])
def test_a_guard_that_exits(last, count):
    code = f"""import os, sys
def main():
    key = os.getenv('KEY')
    if not key:
        print('no key')
        {last}
    return len(key)
"""
    assert len(scan("null-dereference", {"a.py": code})) == count


@pytest.mark.parametrize(("guard", "count"), [("if (order.getKind() == 2)", 0), ("", 1)])
def test_a_helper_that_seldom_asks_is_no_query_for_each_row(guard, count):
    code = f"""@Mapper interface OrderMapper {{ List<Order> selectList(); Order selectById(Long id); }}
    class Shop {{
        OrderMapper orderMapper;
        void show() {{ for (Order order : orderMapper.selectList()) print(parent(order)); }}
        Order parent(Order order) {{
            {guard} return orderMapper.selectById(order.getParentId());
            return order;
        }}
    }}"""
    assert len(scan("query-in-loop", {"Shop.java": code})) == count


def copied(source, target):
    return {
        "Order.java": f"import lombok.Data;\n@Data class Order {{ {source} }}",
        "OrderVO.java": f"import lombok.Data;\n@Data class OrderVO {{\n{target}\n}}",
        "Shop.java": """import cn.hutool.core.bean.BeanUtil;
        class Shop { OrderVO show(Order order) { return BeanUtil.toBean(order, OrderVO.class); } }""",
    }


@pytest.mark.parametrize(("name", "severity"), [("userId", "info"), ("amount", "warning")])
def test_an_old_id_has_proved_to_fit(name, severity):
    files = copied(f"private Long {name};", f"private Integer {name};")
    assert severities("copy-type-mismatch", files) == [severity]


@pytest.mark.parametrize(("count", "severity"), [(1, "warning"), (3, "info")])
def test_many_empty_fields_in_an_old_class_were_not_forgotten(count, severity):
    fields = "\n".join(f"private String {name};" for name in ("code", *("note", "city", "phone")[:count]))
    assert severities("unfilled-field", copied("private String code;", fields)) == [severity] * count


@pytest.mark.parametrize(("called", "severity"), [("orders.remove(id);", "warning"), ("", "info")])
def test_an_old_write_without_a_condition_that_nothing_calls(called, severity):
    files = {
        "Orders.java": 'interface Orders { @Delete("delete from orders") void remove(Long id); }',
        "Shop.java": f"class Shop {{ Orders orders; void cancel(Long id) {{ {called} }} }}",
    }
    assert severities("sql-write-without-where", files) == [severity]


@pytest.mark.parametrize("path", ["app/uni_modules/uni-forms/forms.vue", ".mvn/wrapper/Downloader.java"])
def test_what_a_tool_installs_is_vendored(path):
    assert Authorship(Snapshot.of({})).not_handwritten(path, "") == "vendored code"


_, *SECTIONS = Path(__file__).with_name("twins.md").read_text(encoding="utf-8").split("\n## ")
TWINS = dict(each.split("\n", 1) for each in SECTIONS)


@pytest.mark.parametrize("title", TWINS)
def test_the_harmless_twin_is_milder(title):
    text = TWINS[title].replace("SOME_KEY", KEY).replace("SOME_PASSWORD", PASSWORD)
    text = text.replace("LONG_LINE", "a(1);" * 300)
    found = []
    for side in (r"\1", r"\2"):
        files = re.findall(r"(?ms)^```(\S+)\n(.*?)^```", re.sub("«([^¦]*)¦([^»]*)»", side, text))
        found += severities(title.partition(",")[0], dict(files)) or ["none"]
    assert ", ".join(found) == title.rpartition(": ")[2]


def test_breaking_a_defence_stays_critical():
    code = """@RestController class A {
        @GetMapping("/") void show(String name) { validatePath(name); new FileInputStream("/data/" + name); }
        void validatePath(String name) { if (name.contains("..")) throw new IllegalArgumentException(); }
    }"""
    found = review("path-traversal", {"A.java": code}, "A.java", 'name.contains("..")', "name.isEmpty()")
    assert [each.severity for each in found] == ["critical"]


def test_a_new_search_needs_no_second_sign():
    code = "export function name(id) {\n const user = users.find((each) => each.id === id)\n return id\n}"
    found = review("null-dereference", {"a.js": code}, "a.js", "return id", "return user.name")
    assert [each.severity for each in found] == ["warning"]


def test_newly_identical_branches_are_a_warning():
    code = "def price(order):\n    return order.gross if order.is_taxed else order.net\n"
    found = review("repeated-code", {"a.py": code}, "a.py", "gross", "net")
    assert [each.severity for each in found] == ["warning"]


@pytest.mark.parametrize(("comment", "severity"), [("", "warning"), ("// Sent as it is\n", "info")])
def test_a_comment_tells_newly_identical_branches_apart(comment, severity):
    files = java(f"if (isNew) {{\n{comment}send(b);\n}} else {{\nsend(a);\n}}")
    found = review("repeated-code", files, next(iter(files)), "send(b)", "send(a)")
    assert [each.severity for each in found] == [severity]
