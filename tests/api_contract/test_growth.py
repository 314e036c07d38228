"""However far a response travels its reader is found, and a review reads only what lies on the way."""

import random

import pytest

from redline.analysis.shapes.client import analysis
from redline.analysis.shapes.client.files import ClientFiles
from redline.analysis.shapes.client.focus import Focus
from redline.analysis.shapes.client.serialisers import is_serialiser
from redline.analysis.shapes.client.values import Code
from redline.analysis.shapes.impact import dependents
from redline.analysis.touched_routes import touched_routes
from redline.git.sources import whole_files
from redline.program import ir
from redline.program.backend import Backend
from redline.program.backend_changes import changed_routes
from redline.program.index import Index
from redline.syntax.bundles import is_bundle
from tests.support.contracts import (
    JAVA,
    ORDER,
    SPRING,
    edited,
    report_on,
    review,
    review_edit,
    scan,
    snapshot,
)

REMOVAL = (ORDER, "private String orderSn;", "")

# Each makes `load` of the one before it, which gives an order.
HOPS = [
    "export const load = (id) => before(id)",
    "export async function load(id) { const { order } = { order: await before(id) }; return order }",
    "export const load = (id) => before(id).then((order) => [{ ...order }].filter(Boolean)[0])",
    "export const load = (id) => new Promise((resolve) => before(id).then(resolve))",
    "class Service { get(id) { return before(id) } }\nexport const load = (id) => new Service().get(id)",
    "const state = reactive({ held: null })\n"
    "onMounted(async () => { state.held = await before(1) })\nexport const load = () => state.held",
    "const use = defineStore('s', { state: () => ({ all: [] }),\n"
    "  actions: { async fill() { this.all.push(await before(1)) } } })\n"
    "export const load = () => use().all[0]",
    "export async function load(id) { let a, b, c = await before(id)\n"
    "  while (more()) { a = b; b = c }\n  return a }",
]
WRAPPERS = [
    "export const get = (url) => inner(url)",
    "export async function get(url, options = {}) { const call = { url }; return await inner(call.url) }",
]


def grown(seed, wrappers, hops, components):
    chooser = random.Random(seed)
    files = {"w0.js": "export const get = (url) => fetch(url).then((reply) => reply.json())"}
    for number in range(1, wrappers + 1):
        files[f"w{number}.js"] = (
            f"import {{ get as inner }} from './w{number - 1}'\n{chooser.choice(WRAPPERS)}"
        )
    files["h0.js"] = (
        f"import {{ get }} from './w{wrappers}'\nexport const load = (id) => get(`/api/orders/${{id}}`)"
    )
    for number in range(1, hops + 1):
        files[f"h{number}.js"] = f"import {{ load as before }} from './h{number - 1}'\n{chooser.choice(HOPS)}"
    script = f"import {{ load }} from './h{hops}'\nconst order = await load(1)"
    for number in range(components):
        uses = f'<C{number + 1} :order="order" />' * chooser.choice((1, 2))
        script += f"\nimport C{number + 1} from './C{number + 1}.vue'"
        files[f"C{number}.vue"] = f"<script setup>\n{script}\n</script><template>{uses}</template>"
        script = "defineProps(['order'])"
    files["Last.vue" if not components else f"C{components}.vue"] = (
        f"<template>{{{{ order.orderSn }}}}</template>\n<script setup>\n{script}\n</script>"
    )
    return SPRING | {f"web/{path}": code for path, code in files.items()}


def check(files, severities=("critical",)):
    reader = list(files)[-1]

    (removal,) = review_edit(files, *REMOVAL)
    (misspelling,) = review_edit(files, reader, "orderSn", "orderSN")

    assert removal.rule == "api-field-removed"
    assert (removal.evidence[-1].path, removal.evidence[-1].line) == (reader, 1)
    assert (misspelling.rule, misspelling.path, misspelling.line) == ("api-field-never-sent", reader, 1)
    assert removal.severity in severities and misspelling.severity in severities


@pytest.mark.parametrize("seed", range(8))
def test_a_reader_is_found_behind_a_grown_front_end(seed):
    check(grown(seed, *random.Random(seed).choices(range(9), k=3)))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_no_distance_is_too_far(seed):
    # Components that each show the next one twice have too many instances to keep apart.
    check(grown(seed, wrappers=40, hops=60, components=30), severities=("critical", "warning"))


def test_a_helper_with_many_callers_keeps_their_responses_apart():
    pages = {
        f"web/page{number}.js": "import { keep } from './keep'\n"
        f"const kept = keep({{ value: await (await fetch('/api/orders/{way}')).json() }})\nshow(kept.{read})"
        for number, (way, read) in enumerate([("1", "orderSn"), ("page", "data.total")] * 40)
    }
    files = SPRING | pages | {"web/keep.js": "export const keep = (box) => ({ ...box.value })"}

    assert scan(files) == []
    assert [each.path for each in scan(edited(files, "web/page78.js", "orderSn", "sn"))] == ["web/page78.js"]


def test_a_costly_function_is_shared_by_its_callers_and_loses_no_reader(runs):
    steps = "\n".join(f"step({{ position: {number} }})" for number in range(700))
    files = SPRING | {
        "web/form.js": "const step = (each) => each\n"
        f"export function form(box) {{\n{steps}\nreturn box.order.orderSn }}",
    }
    for number in range(4):
        order = "await (await fetch('/api/orders/1')).json()"
        files[f"web/page{number}.js"] = f"import {{ form }} from './form'\nform({{ order: {order} }})"

    (finding,) = review_edit(files, *REMOVAL)

    assert (finding.rule, finding.evidence[-1].path) == ("api-field-removed", "web/form.js")
    assert len(runs) < 2 * 700


def crowded(count):
    """Each of many pages puts another response into one ref, which a header reads."""
    files = {
        "web/store.js": "export const current = ref(null)",
        "web/header.js": "import { current } from './store'\nshow(current.value.owner.nmae)",
    }
    for n in range(count):
        files[f"{JAVA}Kind{n}.java"] = (
            f"package shop;\n@RestController class Kind{n} {{\n"
            f"record Owner{n}(String name) {{}}\nrecord View{n}(long id, Owner{n} owner) {{}}\n"
            f'@GetMapping("/api/kind{n}/one") View{n} one() {{ return null; }} }}'
        )
        files[f"web/page{n:02}.js"] = (
            f"import {{ current }} from './store'\n"
            f"current.value = await (await fetch('/api/kind{n}/one')).json()"
        )
    return files


@pytest.mark.parametrize("count", [3, 30])
def test_a_scan_judges_a_place_by_all_the_responses_that_reach_it(count):
    files, last = crowded(count), count - 1

    assert [(each.path, each.subject) for each in scan(files)] == [("web/header.js", "nmae")]
    assert scan(edited(files, f"{JAVA}Kind{last}.java", "String name", "String name, String nmae")) == []
    assert (
        scan(edited(files, f"web/page{last:02}.js", ".json()", ".json()\ncurrent.value.owner.nmae = 1")) == []
    )


def test_what_rests_on_merged_objects_is_a_warning():
    stores = "\n".join(f"held.value = {{ position: {number} }}" for number in range(20))
    code = "const order = await (await fetch('/api/orders/1')).json()\n"
    code += f"const held = ref({{ order }})\n{stores}\n"

    (finding,) = review_edit(SPRING | {"web/page.js": code + "show(held.value.order.orderSn)"}, *REMOVAL)

    assert (finding.rule, finding.severity) == ("api-field-removed", "warning")


def test_a_review_runs_only_what_lies_between_the_route_and_its_readers(runs):
    api = "export const one = () => axios.get('/api/orders/1')\n"
    api += "export const users = () => axios.get('/api/users')"
    files = SPRING | {
        "web/api.js": f"import axios from 'axios'\n{api}",
        "web/order.js": "import { one } from './api'\n// A note.\nshow((await one()).data.orderSn)",
        "web/users.js": "import { users } from './api'\nshow((await users()).data.orderSn)",
    }

    assert review_edit(files, ORDER, "private BigDecimal total;", "") == []
    assert review_edit(files, "web/order.js", "A note.", "Another.") == []
    assert runs == []
    assert len(review_edit(files, *REMOVAL)) == 1
    assert "web/order.js" in runs and "web/users.js" not in runs


def test_a_cached_review_equals_a_cold_one(repo, redline):
    files = grown(1, 2, 3, 2)
    repo.commit(files)
    repo.write(edited(files, *REMOVAL))

    cold, cached = (redline("review", "--format", "json").json["findings"] for _ in range(2))
    repo.write(
        edited(files, "web/h0.js", "/api/orders/", "/api/users/") | {ORDER: edited(files, *REMOVAL)[ORDER]}
    )
    moved = redline("review", "--format", "json").json["findings"]

    assert "api-field-removed" in [finding["rule"] for finding in cold]
    assert cached == cold
    assert "api-field-removed" not in [finding["rule"] for finding in moved]


def test_what_a_change_touches_and_what_depends_on_it():
    files = grown(0, 1, 1, 1)
    base = Index(snapshot(files))
    head = base.of(snapshot(edited(files, ORDER, "String orderSn", "String serial")))

    changes = {each.before.label: each for each in touched_routes(base, head, [ORDER])}
    detail = changes["GET /api/orders/{id}"].before
    found = dependents(base, [detail])[detail]

    assert sorted(changes) == ["GET /api/orders", "GET /api/orders/page", "GET /api/orders/{id}"]
    page = changes["GET /api/orders/page"]
    assert (page.added, page.removed) == (("data.list[].serial",), ("data.list[].orderSn",))
    assert [(place.path, place.line) for place in found.calls] == [("web/h0.js", 2)]
    assert "web/C1.vue" in found.pages
    assert [(each.place.path, each.field.owner, each.field.name) for each in found.reads] == [
        ("web/C1.vue", "OrderVO", "orderSn")
    ]


READER = {"web/page.js": "show((await (await fetch('/api/orders/1')).json()).orderSN)"}


@pytest.mark.parametrize(
    "form", ["function {}(e){{return e}}", ",{}=function(e){{return e}}", ",{}=(e,t)=>e"]
)
def test_a_bundle_is_not_parsed_however_its_functions_are_nested(form, monkeypatch):
    functions = "".join(form.format(first + second) for first in "abcefgh" for second in "ABCDEFGH")
    bundle = f"!function(){{var z=0{functions};Vue.prototype.show=z;get('/api/orders/1')}}()"
    parsed, read = [], Index._read
    monkeypatch.setattr(Index, "_read", lambda index, *given: parsed.append(given[0]) or read(index, *given))
    files = SPRING | READER | {"web/combo/all.js": bundle}

    (finding,) = review(edited(files, "web/page.js", "orderSN", "orderSn"), files)

    assert (finding.rule, finding.path) == ("api-field-never-sent", "web/page.js")
    assert READER["web/page.js"] in parsed and bundle not in parsed


def test_a_file_that_runs_away_is_named_and_costs_no_other_its_findings(monkeypatch):
    monkeypatch.setattr(analysis, "_MOST_RUNS", 50)
    steps = "\n".join(f"step({{ position: {number} }})" for number in range(500))
    files = SPRING | READER | {"web/maze.js": f"const step = (each) => each\n{steps}\nfetch('/api/orders/2')"}

    report = report_on(whole_files(snapshot(files), title="scan"))

    assert [(each.rule, each.path) for each in report.findings] == [("api-field-never-sent", "web/page.js")]
    assert report.status == "incomplete"
    assert [each.path for each in report.coverage if "too tangled" in each.reason] == ["web/maze.js"]


def moving(files, before, after):
    sides = [
        edited(files, ORDER, "package shop;", f"package shop; import {each};") for each in (before, after)
    ]
    return changed_routes(*(Backend(Index(snapshot(each))) for each in sides), [ORDER])


def test_a_library_that_moves_a_class_changes_only_routes_that_send_its_fields(monkeypatch):
    paged = edited(SPRING, ORDER, "String note", "Page<String> notes")
    marked = edited(SPRING, ORDER, "class OrderVO", "class OrderVO implements Marker")

    assert moving(
        paged,
        "org.springframework.data.domain.Page",
        "com.baomidou.mybatisplus.extension.plugins.pagination.Page",
    )
    monkeypatch.setattr(Backend, "response", lambda *_: pytest.fail("compared a route"))
    assert moving(marked, "com.before.Marker", "org.after.Marker") == {}


def test_an_edited_page_does_not_run_the_other_users_of_its_calls_or_of_a_namesake(runs):
    hook = "import { find } from '../api'\nexport async function useTable() {\n"
    hook += "show((await find({ id: 1 })).orderSn)\nreturn find({ id: 2 }) }"
    files = SPRING | {
        "web/api.js": "export function find(query) {\n"
        "return fetch(`/api/orders/${query.id}`).then((r) => r.json()) }"
    }
    for name in ("edited", "other"):
        files[f"web/{name}/table.js"] = hook
        files[f"web/{name}/page.js"] = "import { useTable } from './table'\nshow(await useTable())"

    (finding,) = review_edit(files, "web/edited/table.js", "orderSn", "orderSN")

    assert finding.rule == "api-field-never-sent"
    assert "web/edited/page.js" in runs and not any(path.startswith("web/other/") for path in runs)


def test_an_edit_of_one_model_reads_only_the_users_of_that_and_of_its_heirs():
    view = "from fastapi import FastAPI\nfrom models import {0}\napp = FastAPI()\n"
    view += "@app.get('/{0}')\ndef one() -> {0}: ...\n"
    models = "from pydantic import BaseModel\nclass Order(BaseModel):\n    note: str\n"
    models += "class Gift(Order):\n    to: str\nclass User(BaseModel):\n    name: str\n"
    files = {"models.py": models} | {
        f"{name.lower()}s.py": view.format(name) for name in ("Order", "Gift", "User")
    }
    old, new = (
        Backend(Index(snapshot(each))) for each in (files, edited(files, "models.py", "note", "text"))
    )

    assert sorted(each.url for each in changed_routes(old, new, ["models.py"])) == ["/Gift", "/Order"]
    assert "users.py" not in old.index._facts


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("!function(){function a(b){return b}" + "a(1);" * 400 + "}()", True),
        ("if (typeof define === 'function' && define.amd) define(make)\n" + "draw(shape)\n" * 20_000, True),
        ("if (typeof define === 'function' && define.amd) define(make)\n" + "draw(shape)\n" * 200, False),
        ("draw(shape)\n" * 20_000, False),
    ],
    ids=["one line", "large library", "small library", "large script"],
)
def test_a_library_is_told_by_its_long_lines_or_by_its_size_and_wrapper(text, expected):
    assert is_bundle("web/charts.js", text) == expected


def test_wrappers_made_in_a_loop_send_only_the_method_that_they_are_called_by():
    script = """\
        import axios from 'axios'
        const io = {}
        ;['get', 'delete', 'post', 'put', 'patch'].forEach((method) => {
          io[method] = (url) => axios.request({ url, method })
        })
        export async function show(id) {
          const order = (await io.get(`/api/orders/${id}`)).data
          return order.orderSn
        }
        """
    files = SPRING | {"web/package.json": "{}", "web/src/orders.js": script}
    anything = Focus(lambda _: None, lambda _: False, lambda *_: False)
    client = analysis.ClientAnalysis(ClientFiles(Index(snapshot(files))), anything)
    client.follow(["web/src/orders.js"])

    assert [each.method for each in client.usage.requests] == ["GET"]
    found = review_edit(files, ORDER, "private String orderSn;", "")
    assert [each.rule for each in found] == ["api-field-removed"]


@pytest.mark.parametrize("given", ["order", "{ order, page: 1 }"])
def test_a_function_that_writes_out_any_object_still_reads_the_responses_in_it(given):
    script = f"""\
        import axios from 'axios'
        function written(all) {{
          const pieces = []
          const add = (value) => {{ pieces.push(value.orderSn); for (const key in value) add(value[key]) }}
          add(all)
          return pieces.join('&')
        }}
        export async function show(id) {{
          const order = (await axios.get(`/api/orders/${{id}}`)).data
          return written({given})
        }}
        """
    files = SPRING | {"web/package.json": "{}", "web/src/orders.js": script}
    functions = Index(snapshot(files)).resolver.functions_in("web/src/orders.js")
    codes = [Code(name=each.name, function=each, parameters=(ir.Declare(1, "all"),)) for each in functions]

    assert [each.name for each in codes if is_serialiser(each)] == ["written"]
    found = review_edit(files, ORDER, "private String orderSn;", "")
    assert [each.rule for each in found] == ["api-field-removed"]
