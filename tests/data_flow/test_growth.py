"""However a program grows around a flow, the flow is found."""

import pytest

from tests.data_flow.programs import assert_marked, run

SINK = "db.execute(s); // !sql\n"


def handler(body, members=""):
    return {
        "Page.java": "@RestController class Page { Statement db; Runner runner;\n"
        f'@GetMapping("/a") void get(@RequestParam String p) {{\n{body}\n}}\n{members}\n}}\n'
    }


def implementations(count):
    harmless = "".join(
        f"class R{n} implements Runner {{ public void run(String s) {{}} }}\n" for n in range(count)
    )
    harmful = f"class Z implements Runner {{ Statement db; public void run(String s) {{\n{SINK}}} }}\n"
    return handler("runner.run(p);") | {
        "Runner.java": f"interface Runner {{ void run(String s); }}\n{harmless}{harmful}"
    }


def constant_calls(count):
    calls = "".join(f'run("c{n}");\n' for n in range(count))
    return handler(f"{calls}run(p);", f"void run(String s) {{\n{SINK}}}")


def deep_field(count):
    helpers = "".join(f"void h{n}(String s) {{ s.trim(); }}\n" for n in range(count))
    calls = "".join(f"h{n}(p);\n" for n in range(count))
    return handler(
        f"{calls}Box b = new Box(); b.next = new Box(); b.next.next = new Box();"
        "b.next.next.text = p; use(b);",
        f"{helpers}static class Box {{ Box next; String text; }}\n"
        f"void use(Box b) {{ String s = b.next.next.text;\n{SINK}}}",
    )


def hops_in_a_loop(count):
    declared = "".join(f'String v{n} = "";' for n in range(count))
    hops = "".join(f"v{n} = v{n + 1};" for n in range(count - 1))
    return handler(f"{declared} while (more()) {{ {hops} v{count - 1} = p; }} String s = v0;\n{SINK}")


def chain(count):
    links = "".join(f"void f{n}(String s) {{ f{n + 1}(s); }}\n" for n in range(count))
    return handler("f0(p);", f"{links}void f{count}(String s) {{\n{SINK}}}")


def long_method(count):
    return handler("run(p);", "void run(String s) { int n = 0;\n" + "n = n + size(1);\n" * count + SINK + "}")


@pytest.mark.parametrize(
    ("grow", "count"),
    [
        (implementations, 60),
        (constant_calls, 100),
        (deep_field, 120),
        (hops_in_a_loop, 20),
        (chain, 250),
        pytest.param(long_method, 20_000, marks=pytest.mark.slow),
    ],
)
def test_a_flow_is_found_in_a_program_of_any_size(grow, count):
    assert_marked(grow(count))


def test_a_helper_with_many_callers_keeps_its_precision():
    helper = "class Form { HttpServletRequest r; String get(String n) { return r.getParameter(n); } }"
    page = (
        'class P{0} {{ Statement db; void f(Form form) {{ String p = form.get("n{0}");\n'
        "db.execute(pick(p, false)); db.execute(pick(p, true)); }}\n"
        'String pick(String s, boolean isRaw) {{ return isRaw ? s : "fixed"; }} }}'
    )
    hits, _ = run({"Form.java": helper} | {f"P{n}.java": page.format(n) for n in range(150)})
    assert [hit.severity for hit in hits["sql"]] == [None] * 150


def test_a_sweeping_change_is_blamed_for_the_check_that_it_loosens_and_for_no_old_flow(repo, redline):
    def files(check, number):
        methods = "".join(f"int m{n}() {{ return {number}; }}\n" for n in range(220))
        return {
            "Many.java": f"class Many {{ {methods} static boolean isSafe(String s) {{ return {check}; }} }}"
        }

    body = "db.execute(p);\nif (Many.isSafe(p)) db.execute(p + 1);"
    repo.commit(
        {"Page.java": "import java.sql.*;\n" + handler(body)["Page.java"]} | files('s.matches("[a-z]+")', 1)
    )
    repo.write(files("s != null", 2))
    findings = redline("review", "--format", "json").json["findings"]
    sinks = [each["evidence"][-1]["line"] for each in findings if each["rule"] == "sql-injection"]
    assert sinks == [5]
