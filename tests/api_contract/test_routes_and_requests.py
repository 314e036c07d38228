"""Which route a call reaches, and what it has to send."""

import pytest

from tests.support.contracts import CONTROLLER, JAVA, ORDER, SPRING, edited, places, review, review_edit, scan

API = "web/src/api.js"
PAGE = "web/src/Page.vue"
NEW_ORDER = JAVA + "NewOrder.java"


def calling(code):
    return SPRING | {API: f"import axios from 'axios'\n{code}\n"}


def test_a_removed_route_is_not_mistaken_for_its_neighbour_with_a_variable():
    files = edited(
        calling("axios.get('/api/orders/page')"), CONTROLLER, "@PathVariable Long", "@PathVariable String"
    )
    lines = files[CONTROLLER].split("\n")

    (finding,) = review(files, files | {CONTROLLER: "\n".join(lines[:6] + lines[8:])})

    assert places([finding]) == [("api-route-removed", "critical", CONTROLLER, 7)]
    assert "GET /api/orders/page is gone" in finding.message


def test_a_deleted_controller_is_blamed():
    files = calling("axios.get('/api/orders')")

    assert places(review(files, files | {CONTROLLER: None})) == [
        ("api-route-removed", "critical", CONTROLLER, 5)
    ]


def test_a_route_may_move_to_another_controller_or_rename_its_variable():
    files = calling("axios.get(`/api/orders/${id}`).then(response => response.data.note)")
    moved = files[CONTROLLER].replace("OrderController", "Orders").replace("{id}", "{key:[0-9]+}")

    assert review(files, files | {CONTROLLER: None, JAVA + "Orders.java": moved}) == []


def test_a_route_that_moves_with_its_caller_is_silent():
    files = calling("axios.get('/api/orders/page')")

    assert review(files, edited(edited(files, CONTROLLER, "/page", "/paged"), API, "/page", "/paged")) == []


def test_a_new_version_prefix_is_a_move_even_where_the_base_url_is_unknown():
    files = calling("axios.get(`${process.env.API}/orders`)")

    assert places(review_edit(files, CONTROLLER, "/api/", "/api/v2/")) == [
        ("api-route-removed", "critical", CONTROLLER, 3)
    ]


def test_a_constant_or_a_context_path_that_moves_a_route_is_blamed():
    paths, settings = JAVA + "Paths.java", "server/src/main/resources/application.yml"
    files = edited(calling("axios.get('/shop/api/orders')"), CONTROLLER, '"/api/orders"', "Paths.ORDERS")
    files[paths] = 'package shop;\nclass Paths {\nstatic final String ORDERS = "/api" + "/orders";\n}'
    files[settings] = "server:\n  servlet:\n    context-path: /shop\n"

    assert places(review_edit(files, paths, "/orders", "/sales")) == [
        ("api-route-removed", "critical", paths, 3)
    ]
    assert places(review_edit(files, settings, "/shop", "/store")) == [
        ("api-route-removed", "critical", settings, 3)
    ]


def test_a_page_that_is_told_its_context_path_follows_it():
    settings = "server/src/main/resources/application.yml"
    files = SPRING | {
        settings: "server:\n  servlet:\n    context-path: /shop\n",
        "server/src/main/resources/static/orders.js": "$.get(base_url + '/api/orders', function () {})\n",
    }

    assert review_edit(files, settings, "/shop", "/store") == []
    assert review_edit(files, CONTROLLER, '"/api/orders"', '"/api/sales"') != []


def test_the_route_of_a_function_that_nothing_uses_gives_a_warning():
    files = calling("export const all = () => axios.get('/api/orders')\nexport const other = () => 1")
    files[PAGE] = "<script setup>\nimport { other } from './api'\n</script>"

    (finding,) = review_edit(files, CONTROLLER, "@GetMapping\n", '@GetMapping("/all")\n')

    assert (finding.rule, finding.severity) == ("api-route-removed", "warning")


@pytest.mark.parametrize(("old", "new"), [("/page", "/pages"), (".get", ".put"), ("/page", "/find/all")])
def test_a_call_that_is_changed_to_reach_nothing_is_critical(old, new):
    findings = review_edit(calling("export const load = () => axios.get('/api/orders/page')"), API, old, new)

    assert places(findings) == [("api-route-unknown", "critical", API, 2)]


def test_a_path_that_a_library_may_serve_is_left_alone():
    assert scan(calling("axios.post('/api/login'); axios.get('/actuator/health'); fetch('/logo.svg')")) == []


def test_of_two_applications_with_a_route_the_front_end_s_own_counts():
    portal = {path.replace("server/", "portal/"): text for path, text in SPRING.items()}
    portal = edited(portal, CONTROLLER.replace("server/", "portal/"), "/page", "/mine")
    files = portal | calling(
        "axios.get('/api/orders/page'); axios.get('/api/orders/1').then(r => r.data.note)"
    )

    assert review_edit(files, ORDER.replace("server/", "portal/"), "String note", "String remark") == []
    assert [each.path for each in review_edit(files, ORDER, "String note", "String remark")] == [ORDER]
    assert [each.rule for each in review_edit(files, CONTROLLER, '"/{id}"', '"/one/{id}"')] == [
        "api-route-removed"
    ]


def form(fields):
    return calling("export const create = order => axios.post('/api/orders', order)") | {
        PAGE: f"""\
            <script setup>
            import {{ create }} from './api'
            const form = ref({{ productId: null }})
            const address = 'a word that is no field'
            </script>
            <template><form @submit="create(form)">{fields}</form></template>
            """
    }


def test_a_newly_required_field_has_to_be_in_the_form():
    demand = (NEW_ORDER, "private String address", "@NotBlank private String address")

    (finding,) = review_edit(form(""), *demand)

    assert places([finding]) == [("api-request-incomplete", "critical", NEW_ORDER, 5)]
    assert [step.path for step in finding.evidence[-2:]] == [API, PAGE]
    assert review_edit(form('<input v-model="form.address">'), *demand) == []


@pytest.mark.parametrize(
    "declaration",
    ['@NotBlank private String address = "none"', "@NotBlank(groups = Edit.class) private String address"],
)
def test_a_default_or_another_group_requires_nothing(declaration):
    assert review_edit(form(""), NEW_ORDER, "private String address", declaration) == []


def test_a_demand_counts_from_when_it_is_enforced():
    files = edited(
        edited(form(""), NEW_ORDER, "private String", "@NotNull private String"), CONTROLLER, "@Valid ", ""
    )

    assert places(review_edit(files, CONTROLLER, "@RequestBody", "@Valid @RequestBody")) == [
        ("api-request-incomplete", "critical", CONTROLLER, 12)
    ]


def test_a_form_that_stops_sending_a_required_field_is_blamed():
    assert places(review_edit(form(""), PAGE, "productId", "product")) == [
        ("api-request-incomplete", "critical", PAGE, 3)
    ]


@pytest.mark.parametrize(
    ("call", "is_sent"),
    [
        ("axios.get('/api/orders/page')", False),
        ("axios.get('/api/orders/page?size=' + size)", False),
        ("axios.get('/api/orders/page', { params: { size } })", False),
        ("axios.get('/api/orders/page', { params: fromElsewhere() })", False),
        ("axios.get(`/api/orders/page?size=1&number=${n}`)", True),
        ("axios.get('/api/orders/page', { params: { ...{ number: 1 } } })", True),
        ("fetch('/api/orders/page?' + new URLSearchParams({ number }))", True),
        (
            "const url = new URL('/api/orders/page', origin); url.searchParams.set('number', 1); fetch(url)",
            True,
        ),
        (
            "axios.interceptors.request.use(c => { c.params = { number: 1 }; return c })\n"
            "axios('/api/orders/page')",
            True,
        ),
    ],
)
def test_a_newly_required_parameter(call, is_sent):
    findings = review_edit(calling(call), CONTROLLER, '(defaultValue = "1")', "")

    assert places(findings) == ([] if is_sent else [("api-request-incomplete", "critical", CONTROLLER, 8)])


def test_an_old_fault_is_not_reported_again():
    files = calling("axios.get('/api/orders/1').then(r => r.data.notes)\naxios.put('/api/orders/page')")

    assert sorted(each.rule for each in scan(files)) == ["api-field-never-sent", "api-route-unknown"]
    assert review_edit(files, API, "import axios", "// A comment.\nimport axios") == []


def test_recursive_and_half_written_front_ends_end():
    code = """
        const walk = node => { show(node.note); node.children.forEach(walk); return walk({ ...node, node }) }
        class A extends B {}; class B extends A { constructor() { super(); new A() } }
        let url = '/api'; while (more) url += url + '/x'; fetch(url)
        axios.get('/api/orders/1').then(r => walk(r.data))
        function broken( {
    """

    assert [each.subject for each in review_edit(calling(code), ORDER, "private String note;", "")] == [
        "note"
    ]


def test_a_linked_front_end_is_the_evidence(repo, redline, tmp_path):
    repo.commit(SPRING)
    repo.write(edited(SPRING, ORDER, "private String note;", ""))
    web = tmp_path / "web"
    web.mkdir()
    (web / "page.js").write_bytes(
        "// 订单\r\nfetch('/api/orders/1').then(r => r.json()).then(o => o.note)".encode("gbk")
    )

    outcome = redline("review", "--link", web, "--format", "json")

    assert outcome.status == 1
    (finding,) = [each for each in outcome.json["findings"] if each["rule"] == "api-field-removed"]
    assert (finding["evidence"][-1]["path"], finding["evidence"][-1]["line"]) == ("../web/page.js", 2)


@pytest.mark.parametrize(
    ("demand", "count"), [("(groups = Add.class)", 1), ("(groups = Edit.class)", 0), ("", 0)]
)
def test_only_the_demands_of_the_validated_group_hold(demand, count):
    files = edited(SPRING, CONTROLLER, "@Valid", "@Validated(Add.class)")
    files["web/page.js"] = "import axios from 'axios'\naxios.post('/api/orders', { productId: 1 })\n"
    address = "private String address"

    findings = review_edit(files, JAVA + "NewOrder.java", address, f"@NotBlank{demand} {address}")

    assert len(findings) == count
