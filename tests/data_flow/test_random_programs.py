"""A flow is planted in a random program, which then grows. It must be found at every size."""

import random

import pytest

from redline.analysis.taint import engine
from tests.data_flow.programs import run


class Java:
    file = "App.java"
    sink = "db.execute(s); // sink"
    hops = (
        "NEXT(s);",
        'String t = "<" + s.trim(); NEXT(t);',
        "if (s == null) return; NEXT(s);",
        "Box b = new Box(); b.inner = new Box(); b.inner.text = s; NEXT(b.inner.text);",
        "List<String> l = new ArrayList<>(); l.add(s); for (String e : l) NEXT(e);",
        'String a = "", b = ""; while (more()) { a = b; b = s; } NEXT(a);',
        "NEXT(same(s));",
        'NEXT("a"); NEXT("b"); NEXT(s);',
        "try { other(s); } finally { NEXT(s); }",
        "Optional.of(s).ifPresent(e -> NEXT(e));",
        "stepN.run(s);",
        "give(s, e -> NEXT(e));",
    )

    def function(self, name, body):
        return f"void {name}(String s) {{ {body}\n}}\n"

    def interface(self, number, count, target):
        harmless = "".join(
            f"class Other{number}x{n} implements Step{number} {{ public void run(String s) {{}} }}\n"
            for n in range(count)
        )
        return (
            f"Step{number} step{number}; interface Step{number} {{ void run(String s); }}\n{harmless}"
            f"class Real{number} implements Step{number} {{ public void run(String s) {{ {target}(s); }} }}\n"
        )

    def program(self, members):
        return (
            "@RestController class App { Statement db; static class Box { Box inner; String text; }\n"
            '@GetMapping("/a") void get(@RequestParam String p) { f0(p); }\n'
            f"String same(String s) {{ return s; }} void other(String s) {{ s.trim(); }}\n"
            f"void give(String s, Consumer<String> use) {{ use.accept(s); }}\n{members}}}\n"
        )


class Python:
    file = "app.py"
    sink = "os.system(s) # sink"
    hops = (
        "NEXT(s)",
        "t = f'<{s.strip()}'\n    NEXT(t)",
        "if s is None: return\n    NEXT(s)",
        "b = {'inner': {'text': s}}\n    NEXT(b['inner']['text'])",
        "l = []\n    l.append(s)\n    for e in l: NEXT(e)",
        "a = b = ''\n    while more(): a, b = b, s\n    NEXT(a)",
        "NEXT(same(s))",
        "NEXT('a')\n    NEXT(s=s)",
        "[NEXT(e) for e in s.split()]",
        "def inner(e): NEXT(e)\n    inner(s)",
    )

    def function(self, name, body):
        return f"def {name}(s):\n    {body}\n"

    def program(self, members):
        return (
            "import os\nfrom flask import request\ndef same(s): return s\n"
            f"@app.route('/a')\ndef get(): f0(request.args['p'])\n{members}"
        )


class TypeScript:
    file = "app.ts"
    sink = "exec(s); // sink"
    hops = (
        "NEXT(s);",
        "const t = `<${s.trim()}`; NEXT(t);",
        "if (!s) return; NEXT(s);",
        "const b = { inner: { text: s } }; const { inner } = b; NEXT(inner.text);",
        "const l = []; l.push(s); l.forEach((e) => NEXT(e));",
        "let a = '', b = ''; while (more()) { a = b; b = s; } NEXT(a);",
        "NEXT(await same(s));",
        "NEXT('a'); NEXT(s ?? 'b');",
        "Promise.resolve(s).then((e) => NEXT(e));",
        "give(s, NEXT);",
    )

    def function(self, name, body):
        return f"async function {name}(s: string) {{ {body}\n}}\n"

    def program(self, members):
        return (
            "import { exec } from 'child_process';\nasync function same(s: string) { return s; }\n"
            "function give(s, use) { use(s); }\n"
            f"app.get('/a', (req, res) => f0(req.query.p));\n{members}"
        )


def planted(language, seed, length):
    chance, members = random.Random(seed), ""
    for number in range(length):
        hop, target = chance.choice(language.hops), f"f{number + 1}"
        if "stepN" in hop:
            members += language.interface(number, chance.choice([1, 8, 40]), target)
        members += language.function(
            f"f{number}", hop.replace("NEXT", target).replace("stepN", f"step{number}")
        )
    return language.program(members + language.function(f"f{length}", language.sink))


def assert_found(language, text):
    hits, program = run({language.file: text})
    lines = {hit.line for each in hits.values() for hit in each}
    assert not program.failures
    assert lines == {text.partition(" sink")[0].count("\n") + 1}, text


LANGUAGES = pytest.mark.parametrize("language", [Java(), Python(), TypeScript()], ids=lambda each: each.file)


@LANGUAGES
@pytest.mark.parametrize("length", [2, 12, 60, pytest.param(700, marks=pytest.mark.slow)])
def test_a_planted_flow_is_found(language, length):
    for seed in range(3):
        assert_found(language, planted(language, seed, length))


@LANGUAGES
@pytest.mark.parametrize("work", [0, 200])
def test_it_is_found_when_the_work_has_run_out(language, work, monkeypatch):
    monkeypatch.setattr(engine, "_WORK_FOR_A_SEARCH", work - 1)
    monkeypatch.setattr(engine, "_LEAST_WORK_FOR_A_SEARCH", work - 1)
    for seed in range(4):
        assert_found(language, planted(language, seed, 25))
