"""Scripts and Vue files as facts, and what their imports refer to."""

import pytest

from redline.git.snapshot import Snapshot
from redline.program import ir
from redline.program.index import Index
from redline.program.script.modules import Binding, External
from redline.program.walking import dotted_name, walk


def facts_of(path, text):
    return Index(Snapshot.of({path: text})).facts(path)


def members(facts, function):
    (body,) = [each.body for each in facts.functions if each.name == function]
    return {(dotted_name(node), node.line) for node in walk(body) if isinstance(node, ir.Member)}


def test_types_classes_and_decorators():
    facts = facts_of(
        "a.ts",
        "export interface Order extends Base<1> { note?: string; items: { sku: string }[] }\n"
        "@Injectable() class Orders { constructor(private http: Client) {}\n@Get() async all() {} }",
    )

    order, orders = facts.types
    assert [(field.name, field.modifiers) for field in order.fields] == [
        ("note", ("optional",)),
        ("items", ()),
    ]
    assert order.fields[1].type.arguments[0].arguments[0].name == "sku"
    assert (orders.annotations[0].name, orders.fields[0].name) == ("Injectable", "http")
    assert [(each.name, each.line) for each in facts.functions] == [("<init>", 2), ("all", 3)]


def test_a_template_keeps_its_lines_and_spells_out_refs():
    facts = facts_of(
        "a.vue",
        "<script setup>\nconst page = ref()\n</script>\n<template>\n<p v-for='row in page.rows'\n"
        ':a="row.a < 1 &amp;&amp;\nrow.b" v-html="row.c"/><!-- {{ row.d }} -->\n</template>',
    )

    expected = {("page.value.rows", 5), ("row.a", 6), ("row.b", 7), ("row.c", 7), ("<p>.innerHTML", 7)}
    assert members(facts, "<template>") == expected | {("page.value", 5)}
    assert facts.damaged_lines == ()


def test_the_template_of_options_is_a_method():
    facts = facts_of("a.vue", "<template>{{ total | money }}</template><script>export default {}</script>")

    assert members(facts, "<template>") == {("this.total", 1), ("this.money", 1)}


@pytest.mark.parametrize(
    "code",
    [
        "a" + ".b()" * 5000,
        "1" + " + x - y" * 5000,
        "if (a) b\n" + "else if (c) d\n" * 5000,
        "type T = 1" + " | 2" * 5000,
    ],
    ids=["calls", "operators", "branches", "union"],
)
def test_long_chains_are_read(code):
    assert facts_of("a.ts", code).damaged_lines == ()


@pytest.mark.parametrize(
    ("path", "code"),
    [("a.js", "x = " + "[" * 3000 + "]" * 3000), ("a.vue", "<template>" + "<b>" * 3000 + "</template>")],
    ids=["script", "template"],
)
def test_deep_nesting_is_refused(path, code):
    index = Index(Snapshot.of({path: code}))

    assert index.facts(path) is None
    assert "nested" in index.failures[path]


def test_damaged_code_gives_what_parses():
    facts = facts_of("a.vue", "<template>\n{{ a + }}\n{{ b.c }}</template>")

    assert facts.damaged_lines == ((2, 2),)
    assert ("b.c", 3) in members(facts, "<template>")


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("import { it } from '#shared/barrel'", Binding("web/lib/one.ts", "one")),
        ("import it from '@/Card.vue'", Binding("web/src/Card.vue", "default")),
        ("import { one as it } from '../lib/one.js'", Binding("web/lib/one.ts", "one")),
        ("import { one as it } from 'bundled/one'", Binding("web/lib/one.ts", "one")),
        ("const it = require('./old')", Binding("web/src/old.js", "old")),
        ("import it from 'axios'", External("axios", "default")),
        ("import { it } from './loop'", None),
    ],
)
def test_imports_are_resolved(statement, expected):
    files = {
        "web/package.json": "{}",
        "web/tsconfig.json": '{ // Aliases\n"compilerOptions": {"paths": {"#shared/*": ["./lib/*"],},},}',
        "web/vite.config.ts": "export default { resolve: { alias: { bundled: resolve(__dirname, 'lib') } } }",
        "web/lib/barrel/index.ts": "export * from './more'",
        "web/lib/barrel/more.ts": "export { one as it } from '../one'",
        "web/lib/one.ts": "export const one = 1",
        "web/src/Card.vue": "<template/>",
        "web/src/old.js": "function old() {}\nmodule.exports = old",
        "web/src/loop.ts": "export * from './loop2'",
        "web/src/loop2.ts": "export * from './loop'",
        "web/src/main.ts": statement,
    }

    assert Index(Snapshot.of(files)).resolver.scripts.lookup("it", "web/src/main.ts") == expected
