"""The graphs and the solvers. Python itself is the witness: whatever it runs must be a path of the graph."""

import random
from itertools import pairwise

import pytest

from redline.git.snapshot import Snapshot
from redline.program import ir, states
from redline.program.conditions import can_return_without, repeating_steps, returning_steps
from redline.program.control_flow import Release
from redline.program.graph_builder import build_graph
from redline.program.index import Index
from redline.program.solver import Analysis, solve
from redline.program.summaries import Summaries
from redline.program.walking import called_name, calls_in, spelling, walk


def scope_of(path, text, name="f"):
    resolver = Index(Snapshot.of({path: text})).resolver
    return resolver.scope(next(each for each in resolver.functions_in(path) if each.name == name))


def java(body):
    return scope_of("A.java", f"class A {{ Object f() {{ {body} }} }}")


def script(body):
    return scope_of("a.ts", f"async function f() {{ {body} }}")


def python(body):
    return scope_of("a.py", "def f():\n " + body.replace("\n", "\n "))


class LastCalls(Analysis):
    """Which calls may have been the last one."""

    follows_uncaught = True

    def transfer(self, step, state):
        return frozenset([called_name(step)]) if isinstance(step, ir.Call) else state

    def raised(self, step, before, after):
        return after

    def join(self, known, other):
        return known if other <= known else known | other


def orders(scope):
    graph = scope.graph()
    solution = solve(graph, LastCalls(), frozenset(["start"]))
    pairs = {(last, called_name(s)) for s, state in solution.steps() if type(s) is ir.Call for last in state}
    return pairs | {(last, "end") for last in solution.at(graph.returned) or ()}


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        (java("if (a() && !b()) c(); else d();"), "start a, a b, a d, b c, b d, c end, d end"),
        (java("x(a() ? b() : c());"), "start a, a b, a c, b x, c x, x end"),
        (java("do { a(); } while (b());"), "start a, a b, b a, b end"),
        (java("while (true) { if (a()) break; } b();"), "start a, a a, a b, b end"),
        (
            java("switch (k) { case 1: a(); case 2: b(); break; default: c(); }"),
            "start a, start b, start c, a b, b end, c end",
        ),
        (java("x(switch (k) { case 1 -> a(); default -> b(); });"), "start a, start b, a x, b x, x end"),
        (java("try { return a(); } finally { b(); }"), "start a, a b, b end"),
        (script("x(a() ?? b())"), "start a, a b, a x, b x, x end"),
        (
            script("top: while (a()) { while (b()) { if (c()) continue top; break top } } d()"),
            "start a, a b, a d, b c, b a, c a, c d, d end",
        ),
        (
            python("for x in y:\n if a(): break\nelse: b()\nc()"),
            "start a, start b, a a, a b, a c, b c, c end",
        ),
        (python("try: a()\nexcept: b()\nelse: c()"), "start a, start b, a b, a c, b end, c end"),
        (
            python("with suppress(E): return d[k]\nb()"),
            "start suppress, start b, suppress end, suppress b, b end",
        ),
    ],
)
def test_calls_follow_each_other_as_the_language_says(scope, expected):
    assert orders(scope) == {tuple(pair.split()) for pair in expected.split(", ")}


def random_block(chance, names, depth, in_loop):
    def call():
        names.append(f"c{len(names)}")
        return f"{names[-1]}()"

    def inner(is_loop=in_loop):
        return [f" {line}" for line in random_block(chance, names, depth - 1, is_loop)]

    lines = []
    for _ in range(chance.randint(1, 3)):
        match chance.choice(["call", "jump", *(["if", "while", "try", "try"] if depth else [])]):
            case "call":
                lines.append(
                    chance.choice(["{} or {}", "{} and {}", "{} if x else {}"]).format(call(), call())
                )
            case "jump":
                jump = chance.choice(["return", "raise E", *(["break", "continue"] if in_loop else [])])
                lines.append(f"if {call()}: {jump}")
            case "if":
                lines += [f"if not ({call()} or {call()}):", *inner(), "else:", *inner()]
            case "while":
                lines += [f"while {call()}:", *inner(True), "else:", *inner()]
            case "try":
                lines += ["try:", *inner(), "except E:", *inner(), "else:", *inner(), "finally:", *inner()]
    return lines


@pytest.mark.parametrize("seed", range(25))
def test_whatever_python_runs_is_a_path_of_the_graph(seed):
    chance, names, trace = random.Random(seed), [], []
    text = "def f():\n " + "\n ".join(random_block(chance, names, 3, False))
    allowed = orders(scope_of("a.py", text))

    def named(name):
        def call():
            trace.append(name)
            if chance.random() < 0.1:
                raise chance.choice([KeyError, IndexError])
            return chance.random() < 0.4

        return call

    variables = {"E": KeyError, "x": seed % 2, **{name: named(name) for name in names}}
    exec(text, variables)
    for _ in range(40):
        trace[:] = ["start"]
        try:
            variables["f"]()
            trace.append("end")
        except LookupError:
            pass
        assert set(pairwise(trace)) <= allowed


def test_nested_finally_blocks_do_not_multiply_the_graph():
    body = "a();"
    for _ in range(30):
        body = f"try {{ if (x) return b(); }} finally {{ {body} }}"
    assert len(java(body).graph().blocks) < 10_000
    assert ("b", "a") in orders(java(body))


def test_a_resource_is_released_on_every_way_out():
    graph = java("try (R r = open()) { if (x) return a(); b(); } return c();").graph()
    assert not can_return_without(graph, lambda step: isinstance(step, Release))


def test_a_goto_may_lead_back():
    call = ir.Call(1, ir.Name(1, "a"))
    again = ir.If(2, ir.Name(2, "x"), (ir.Jump(2, "goto", label="top"),))
    graph = build_graph((ir.Nested(1, (ir.Evaluate(1, call),), "top"), again))
    assert dict(solve(graph, LastCalls(), frozenset(["start"])).steps())[call] == {"start", "a"}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if (!ok(x)) return null; use(x);", {("ok", True)}),
        ("if (bad(x) || odd(x)) throw e; use(x);", {("bad", False), ("odd", False)}),
        ("return ok(x) && use(x);", {("ok", True)}),
        ("if (ok(x)) log(); use(x);", set()),
        ("if (!ok(x)) return null; x = other; use(x);", set()),
        ("if (ok(x)) while (y) { use(x); x = x.next; }", set()),
    ],
)
def test_the_conditions_that_a_call_lies_behind(body, expected):
    scope = java(body)
    use = next(call for call in calls_in(scope.function.function.body) if called_name(call) == "use")
    tests = [each for each in scope.conditions().before(use) if isinstance(each.test, ir.Call)]
    assert {(called_name(each.test), each.outcome) for each in tests} == expected


@pytest.mark.parametrize("seed", range(5))
def test_summaries_reach_their_fixpoint_through_any_depth_and_circle(seed):
    chance, size = random.Random(seed), 3000
    callees = {n: [n + 1, *chance.sample(range(max(n - 5, 0), n + 1), n % 2)] for n in range(size)}
    summaries = Summaries(lambda n: max(map(summaries.get, callees[n])) if n < size else 7, 0, max)
    assert {summaries.get(n) for n in range(size)} == {7}


def test_a_failure_leaves_no_unfinished_summary():
    summaries = Summaries(lambda n: summaries.get(n - 1) if n else 1 // 0, 0, max)
    with pytest.raises(ZeroDivisionError):
        summaries.get(5)
    assert 5 not in summaries


def test_the_call_graph_has_no_depth_limit():
    chain = "".join(f"def f{n}():\n f{n + 1}()\n" for n in range(600)) + "def f600():\n f0()\n"
    index = Index(Snapshot.of({"a.py": chain}))
    first, *_, last = index.resolver.functions_in("a.py")[1:]
    assert [len(each.edges()) for each in index.calls.below([first]) if each.function is last] == [600]
    assert [len(each.edges()) for each in index.calls.above([first]) if each.function is last] == [1]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("A.java", "// 订单\nimport a.B;\nclass A { void f() { if ((a.b(c) == d.e) && x) g(); } }"),
        ("a.py", "# 订单\ndef f():\n if (a.b(c) == d.e) and x: g()"),
        ("a.ts", "// 订单\nfunction f() { if ((a.b(c) == d.e) && x) g() }"),
        ("a.vue", "<template>订单</template><script>\nif ((a.b(c) == d.e) && x) g()</script>"),
        ("b.vue", '<script setup>"订单"</script><template>订单<i v-if="a.b(c) == d.e" /></template>'),
    ],
)
def test_nodes_know_their_bytes(path, text):
    facts = Index(Snapshot.of({path: text})).facts(path)
    nodes = [node for function in facts.functions for node in walk(function.body)]
    spelt = {text.encode()[node.start : node.end].decode() for node in nodes}
    assert {"a", "a.b", "a.b(c)", "c", "d.e", "a.b(c) == d.e"} <= spelt


def test_the_form_keeps_how_things_are_spelt():
    body = script("a?.b; c!.d; e?.[0]; g?.(); h === i; j == undefined").function.function.body
    member, asserted, element, call, strict, loose = (statement.value for statement in body)
    assert [each.access for each in (member, asserted, element, call)] == ["?", "!", "?", "?"]
    assert (strict.is_strict, loose.is_strict, loose.operands[1].kind) == (True, False, "undefined")
    arguments = calls_in(java("x('a', \"a\", 1L, 1f);").function.function.body)[0].arguments
    assert [each.kind for each in arguments] == ["char", "", "long", "float"]


def names_called(steps):
    return [called_name(step) for step in steps if isinstance(step, ir.Call)]


def test_only_steps_that_lead_to_another_turn_repeat():
    scope = java(
        "for (A a : all()) { if (bad()) { last(); break; } if (odd()) { skip(); continue; } "
        "for (B b : inner()) { once(); break; } if (done()) return found(); } after();"
    )
    loop = scope.function.function.body[0]

    assert names_called(repeating_steps(scope.graph(), loop)) == [
        "bad",
        "odd",
        "skip",
        "inner",
        "once",
        "done",
    ]


def test_a_step_before_a_throw_does_not_lead_to_a_return():
    scope = python("if bad():\n raise Error(why())\nreturn good()")

    assert names_called(returning_steps(scope.graph())) == ["bad", "good"]


def test_a_lambda_lies_behind_the_tests_before_it_and_behind_those_in_a_flag():
    scope = script("const ok = a() && !b(); if (ok) items.forEach(() => { if (c() === true) use() })")
    (use,) = [call for call in calls_in(scope.function.function.body) if called_name(call) == "use"]

    known = {(spelling(each.test), each.outcome) for each in states.tests_before(scope, use)}

    assert known == {("ok", True), ("a()", True), ("b()", False), ("c()", True)}
