import pytest

from redline.git.snapshot import Snapshot
from redline.program import ir
from redline.program.index import Index
from redline.program.script.vue_project import Components
from redline.program.walking import called_name, walk

STORE_TS = """
export class Order { total(): number { return 1 } lines: Line[] = [] }
export class Line { price() { return 1 } }
export interface Page<T> { list: T[] }
export type MaybeOrder = Order | null
export interface Store { find(id: number): Promise<Order | undefined> }
export class Base { save() {} }
export async function load() { return new Order() }
export const Api = { get: async () => new Order(), nested: { put() {} } }
export function useOrders() { const refresh = () => new Order(); return { refresh } }
export function wrap<T>(value: T): Page<T> { return { list: [value] } }
export default function first(): Order { return new Order() }
"""
IMPORTS_TS = """
import anyName, { Order, Page, MaybeOrder, Store, Base, load, Api, useOrders, wrap } from './store'
import * as all from './store'
import { fetchOrder } from './index'
import { ref, computed } from 'vue'
import { useCallback, useState } from 'react'
import mysql, { Pool } from 'mysql'
"""
STORE_PY = """
from contextlib import contextmanager
from typing import Iterator, Optional, TypeVar, Generic
T = TypeVar("T")
class Order:
    def total(self): ...
    def __enter__(self) -> "Line": ...
    @classmethod
    def make(cls): return cls()
    @property
    def line(self): return Line()
class Line:
    def price(self): ...
class Box(Generic[T]):
    def __init__(self, item: T): self.item = item
    def get(self) -> T: ...
class Lazy:
    def __init__(self): self.order = None
    def start(self): self.order = Order()
async def load() -> Optional[Order]: ...
@contextmanager
def opened() -> Iterator[Order]: ...
_client = None
def connect():
    global _client
    _client = Order()
def client(): return _client
"""


def index_of(files):
    return Index(Snapshot.of(files))


def last_call(index, path):
    """The call that ends last in the file, with its scope."""
    sites = [site for each in index.resolver.functions_in(path) for site in index.calls.sites_in(each)]
    site = max(sites, key=lambda site: site.call.end)
    return index.resolver.scope(site.caller), site.call


def named_call(files, path, name):
    index = index_of(files)
    for function in index.resolver.functions_in(path):
        for node in walk(function.function.body):
            if isinstance(node, ir.Call) and called_name(node) == name:
                scope = index.resolver.scope(function)
                return [each.label for each in scope.targets(node)] or scope.library_name(node)
    raise AssertionError(name)


def script(code, name):
    files = {"store.ts": STORE_TS, "index.ts": "export { load as fetchOrder } from './store'"}
    return named_call(files | {"main.ts": IMPORTS_TS + code}, "main.ts", name)


def python(code, name):
    files = {"store.py": STORE_PY, "main.py": f"import requests, pathlib\nfrom store import *\n{code}"}
    return named_call(files, "main.py", name)


@pytest.mark.parametrize(
    "code",
    [
        "async function f() { (await load()).total() }",
        "load().then(order => order.total())",
        "async function f(store: Store) { (await store.find(1))?.total() }",
        "function f(order: MaybeOrder) { order!.total() }",
        "function f(page: Page<Order>) { page.list[0].total() }",
        "function f({ list }: Page<Order>) { for (const order of list) order.total() }",
        "function f(given: { order?: Partial<Order> }) { given.order.total() }",
        "wrap(new Order()).list.filter(each => each).map(each => each).forEach(each => each.total())",
        "function f(byId: Map<number, Order>) { for (const [, order] of byId) order.total() }",
        "function f(byId: Record<string, Order>) { Object.values(byId).some(each => each.total()) }",
        "class A { order = new Order(); f() { this.order.total() } }",
        "class A { constructor(private order: Order) {} f() { this.order.total() } }",
        "class A { constructor() { this.order = new Order() } f() { this.order.total() } }",
        "class A { get order() { return new Order() } f() { this.order.total() } }",
        "class A extends Order { f() { super.total() } }",
        "async function f() { (await Api.get()).total() }",
        "const { refresh } = useOrders(); refresh().total()",
        "anyName().total()",
        "all.default().total()",
        "fetchOrder().then(each => each.total())",
        "const order = ref<Order>(); order.value.total()",
        "const order = computed(() => anyName()); function f() { order.value.total() }",
        "function f() { const [order] = useState(anyName()); order.total() }",
        "function f() { const early = () => late.total(); const late = new Order() }",
        "function f(order: ReturnType<typeof anyName>) { order.total() }",
        "async function f() { const { load } = await import('./store'); (await load()).total() }",
        "function each(step: (order: Order) => void) {}\neach(order => order.total())",
    ],
)
def test_a_script_s_call_reaches_the_method_of_its_receiver_s_type(code):
    assert script(code, "total") == ["Order.total"]


@pytest.mark.parametrize("position", [0, -2])
def test_a_tuple_s_first_item_is_known_from_either_end(position):
    code = f"def f(pair: tuple[Order, Line]): pair[{position}].total()"
    assert python(code, "total") == ["Order.total"]


def test_a_vue_project_lacks_the_files_of_one_whose_name_starts_like_its_own():
    files = {f"{root}/package.json": "{}" for root in ("web", "web-admin")}
    files |= {
        "web/src/Cart.vue": "<template><p/></template>",
        "web-admin/src/Users.vue": "<template><p/></template>",
    }
    project = Components(index_of(files).resolver).project("web/src/Cart.vue")
    assert list(project.files) == ["Cart"]


@pytest.mark.parametrize(
    ("code", "name", "expected"),
    [
        ("Api.nested.put()", "put", ["Api.put"]),
        ("const held = load; function f() { held() }", "held", ["load"]),
        ("function f() { const held = useCallback(load, []); held() }", "held", ["load"]),
        ("class S implements Store { find() {} }\nfunction f(s: Store) { s.find(1) }", "find", ["S.find"]),
        (
            "class B extends Base { save() {} }\nconst f = (b: Base) => b.save()",
            "save",
            ["Base.save", "B.save"],
        ),
        ("class B extends Base { save() { super.save() } }", "save", ["Base.save"]),
        ("class B extends Base { save() {} }\nnew Base().save()", "save", ["Base.save"]),
        ("function f(pool: Pool) { pool.query('') }", "query", "mysql.Pool.query"),
        (
            "mysql.createPool().getConnection((e, link) => link.query(''))",
            "query",
            "mysql.createPool().getConnection(#1).query",
        ),
        ("function f(text: string) { text.trim().split(',').join('') }", "join", "Array.join"),
        ("function f(order) { order.total() }", "total", None),
        ("function f(load) { load() }", "load", None),
        ("type A = B; type B = A; function f(a: A) { a.total() }", "total", None),
    ],
)
def test_what_a_script_calls(code, name, expected):
    assert script(code, name) == expected


def test_a_template_s_ref_is_its_component_and_automatic_imports_are_followed():
    files = {
        "package.json": '{"devDependencies": {"unplugin-auto-import": "1"}}',
        "vite.config.ts": "import Auto from 'unplugin-auto-import'\nAuto({imports: [{'@/hooks': ['useA']}]})",
        "src/hooks.ts": "export const useA = () => ({ warn() {} })",
        "src/Form.vue": "<script setup>const open = () => {}; defineExpose({ open })</script>",
        "src/Page.vue": """<template><Form ref="form" /></template>
            <script setup>import Form from './Form.vue'
            const form = ref(); const show = () => { form.value.open(); useA().warn() }</script>""",
    }

    assert named_call(files, "src/Page.vue", "open") == ["open"]
    assert named_call(files, "src/Page.vue", "warn") == ["warn"]


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("async def f(): (await load()).total()", "total"),
        ("def f(lazy: Lazy): lazy.order.total()", "total"),
        ("def f():\n  with opened() as order: order.total()", "total"),
        ("def f():\n  with Order() as line: line.price()", "price"),
        ("Order.make().line.price()", "price"),
        ("Box(Order()).get().total()", "total"),
        ("def f(box: Box[Order]): box.item.total()", "total"),
        ("def f(a: dict[str, list[Order]]):\n  for k, v in a.items(): v[0].total()", "total"),
        ("def f(a: list[Order]): [each.total() for each in sorted(a) if each]", "total"),
        ("def f(a: list[Order]): [each.line for each in a][0].price()", "price"),
        ("def f(a: list[list[Order]]): [c for b in a for c in b][0].total()", "total"),
        ("def f():\n  order, line = Order(), Line()\n  line.price()", "price"),
        ("def f(kind: type[Order]): kind().total()", "total"),
        ("client().total()", "total"),
        ("class A(Order):\n  def f(self): super().total()", "total"),
    ],
)
def test_a_python_call_reaches_the_method_of_its_receiver_s_type(code, name):
    assert python(code, name) == [{"total": "Order.total", "price": "Line.price"}[name]]


@pytest.mark.parametrize(
    ("code", "name", "expected"),
    [
        (
            "class A(Order):\n  def total(self): ...\ndef f(o: Order): o.total()",
            "total",
            ["Order.total", "A.total"],
        ),
        ("def f():\n  with requests.Session() as s: s.get('')", "get", "requests.Session.get"),
        ("requests.get('').json()", "json", "requests.get().json"),
        ("(pathlib.Path('a') / 'b').parent.unlink()", "unlink", "pathlib.Path.unlink"),
        ("def f(order): order.total()", "total", None),
    ],
)
def test_what_python_calls(code, name, expected):
    assert python(code, name) == expected


def test_java_calls_go_to_overriders_that_the_receiver_can_be():
    code = """class A { void run() {} }
    class B extends A { void run() {} }
    class C extends A { void other(A a, C c) { a.run(); } }
    class D extends A { void twice() { run(); } }"""
    index = index_of({"A.java": code})
    _, overrider, other, twice = index.resolver.functions_in("A.java")

    assert [edge.callee.label for edge in index.calls.outgoing(other)] == ["A.run", "B.run"]
    assert [edge.callee.label for edge in index.calls.outgoing(twice)] == ["A.run"]
    assert [site.caller for site in index.resolver.callers(overrider)] == [other]


@pytest.mark.parametrize(
    ("path", "start", "step", "end"),
    [
        ("a.ts", "class A { go(): A {} }\nconst v0 = new A()\n", "const v{1} = v{0}.go()\n", "v2000.go()"),
        (
            "a.py",
            "class A:\n  def go(self): ...\ndef f0(): return A()\n",
            "def f{1}(): return f{0}()\n",
            "f2000().go()",
        ),
        ("A.java", "class A { A go() { var v0 = new A();\n", "var v{1} = v{0}.go();\n", "v2000.go(); } }"),
    ],
)
def test_a_type_is_known_at_the_end_of_a_chain_of_any_length(path, start, step, end):
    code = start + "".join(step.format(number, number + 1) for number in range(2000)) + end
    scope, call = last_call(index_of({path: code}), path)

    assert [each.label for each in scope.targets(call)] == ["A.go"]


def callers_of(files, path, label):
    index = index_of(files)
    file = index.resolver.file(path)
    function = next(each for each in (*file.functions, *file.held_functions.values()) if each.label == label)
    found = sorted({site.caller.path for site in index.resolver.callers(function)})
    return found, [each for each in files if each.startswith("noise") and each in index._facts]


def test_callers_of_a_common_name_are_found_without_reading_its_other_users():
    files = {f"noise{n}.java": f"class N{n} {{ void f(Map m) {{ m.get(1); }} }}" for n in range(60)} | {
        "Orders.java": "class Orders { int get() { return 1; } }",
        "Home.java": "class Home { Orders service() { return null; } void each(Consumer<Orders> c) {} }",
        "Bean.java": "@Data class Bean { private Orders all; }",
        "Repository.java": "class Repository extends Base<Orders> {}",
        "Base.java": "class Base<T> { T load() { return null; } }",
        "A.java": "class A extends Home { void f() { service().get(); } }",
        "B.java": "class B { void f(Bean bean) { bean.getAll().get(); } }",
        "C.java": "class C { void f(Home home) { home.each(one -> one.get()); } }",
        "D.java": "class D { void f(Repository all) { all.load().get(); } }",
    }

    assert callers_of(files, "Orders.java", "Orders.get") == (["A.java", "B.java", "C.java", "D.java"], [])


SCRIPTS = {f"noise{n}.ts": "new Map().get(1)" for n in range(60)} | {
    "orders.ts": """export class Orders { get() {} }
        export const Api = { get() {} }
        export function get() {}
        export default function main() {}""",
    "shared.ts": "import { Orders } from './orders'\nexport const make = () => new Orders()",
    "outer.ts": "import { make } from './shared'\nexport const service = make()",
    "barrel.ts": "export * from './orders'\nexport { get as read } from './orders'",
    "held.ts": "import { get } from './barrel'\nexport const handlers = { one: get }",
    "a.ts": "import { service } from './outer'\nservice.get()",
    "b.ts": "import { Api as Other } from './barrel'\nconst { get: fetchIt } = Other\nfetchIt()",
    "c.ts": "import { read } from './barrel'\nread()",
    "d.ts": "import start from './orders'\nstart()",
    "e.ts": "import { handlers } from './held'\nhandlers[kind]()",
}


@pytest.mark.parametrize(
    ("label", "expected"),
    [("Orders.get", ["a.ts"]), ("Api.get", ["b.ts"]), ("get", ["c.ts", "e.ts"]), ("main", ["d.ts"])],
)
def test_callers_are_found_under_any_name(label, expected):
    assert callers_of(SCRIPTS, "orders.ts", label) == (expected, [])


def test_callers_are_found_through_wrappers_and_tables():
    files = {
        "a.tsx": "import { memo } from 'react'\nexport const Row = memo(() => null)",
        "b.tsx": "import { Row } from './a'\nconst Page = () => <Row />",
        "a.py": "def home(): ...\nPLACES = {'home': home}",
        "b.py": "from a import PLACES\ndef f():\n  for name, find in PLACES.items(): find()",
    }
    index = index_of(files)
    (edge,) = index.calls.outgoing(index.resolver.functions_in("b.tsx")[0])

    assert (edge.callee.label, index.calls.incoming(edge.callee)) == ("Row", [edge])
    assert callers_of(files, "a.py", "home")[0] == ["b.py"]


def test_an_inherited_method_is_resolved_without_reading_its_other_heirs():
    files = {f"noise{n}.java": f"class N{n} extends Base {{ void f() {{ run(); }} }}" for n in range(5)}
    index = index_of(files | {"Base.java": "class Base { void run() {} }"})

    assert [
        edge.callee.label for edge in index.calls.outgoing(index.resolver.functions_in("noise0.java")[0])
    ] == ["Base.run"]
    assert sorted(index._facts) == ["Base.java", "noise0.java"]


def test_a_constructor_is_called_through_a_subclass_that_inherits_it():
    files = {
        "a.py": "class A:\n  def __init__(self): ...",
        "b.py": "from a import A as Base\nclass B(Base): ...",
        "c.py": "from b import B\nB()",
    }

    assert callers_of(files, "a.py", "A.__init__")[0] == ["c.py"]
