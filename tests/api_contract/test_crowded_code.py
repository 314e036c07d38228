"""Ordinary code that is past one of the analysis's bounds loses no reader, and gains no critical finding."""

import pytest

from tests.support.contracts import JAVA, ORDER, SPRING, edited, places, review, review_edit

REMOVAL = (ORDER, "private String orderSn;", "")
GET = "const get = (url) => fetch(url).then((reply) => reply.json())\n"


def with_reports(count):
    """Other routes, whose responses keep a field of the name that orders lose."""
    routes = "".join(
        f'@GetMapping("/api/r{number}/one") Report r{number}() {{ }}\n' for number in range(count)
    )
    return SPRING | {
        JAVA + "Reports.java": f"package shop;\n@RestController class Reports {{ {routes} }}",
        JAVA + "Report.java": "package shop;\npublic record Report(String orderSn) {}",
    }


def readers(finding):
    return [(each.path, each.line) for each in finding.evidence if each.note.startswith("reads")]


@pytest.mark.parametrize("count", [2, 12])
def test_each_of_many_parallel_calls_keeps_its_position(count):
    names = ", ".join(f"r{number}" for number in range(count))
    calls = ", ".join(f"get('/api/r{number}/one')" for number in range(count))
    code = f"{GET}const [{names}, order] = await Promise.all([{calls}, get('/api/orders/1')])\n"
    files = with_reports(count) | {"web/a.js": code + "show(r0.orderSn)\nshow(order.orderSn)"}

    (finding,) = review_edit(files, *REMOVAL)

    assert (finding.severity, readers(finding)) == ("critical", [("web/a.js", 4)])


@pytest.mark.parametrize("count", [2, 30])
def test_each_of_many_clients_from_one_factory_keeps_its_url(count):
    clients = "".join(f"export const r{number} = client('/api/r{number}/one')\n" for number in range(count))
    api = (
        f"{GET}class Client {{ constructor(url) {{ this.url = url }} load() {{ return get(this.url) }} }}\n"
        f"const client = (url) => new Client(url)\n{clients}export const order = client('/api/orders/1')"
    )
    page = f"import {{ order, r{count - 1} as last }} from './api'\n"
    page += "show((await last.load()).orderSn)\nshow((await order.load()).orderSn)"

    (finding,) = review_edit(with_reports(count) | {"web/api.js": api, "web/a.js": page}, *REMOVAL)

    assert (finding.severity, readers(finding)) == ("critical", [("web/a.js", 3)])


@pytest.mark.parametrize("count", [2, 20, 70])
def test_each_of_many_computed_urls_is_requested(count):
    urls = "".join(f"r{number}: `${{base}}/r{number}/one`,\n" for number in range(count))
    code = f"{GET}const base = '/api'\nconst urls = {{ {urls}order: `${{base}}/orders/1` }}\n"
    code += "export const load = async (kind) => show((await get(`${urls[kind]}?full=1`)).orderSn)"

    (finding,) = review_edit(with_reports(count) | {"web/a.js": code}, *REMOVAL)

    assert readers(finding) == [("web/a.js", 4 + count)]


def test_a_url_with_many_optional_parameters_is_requested():
    options = "".join(
        f"if (query.p{number}) url += `&p{number}=${{query.p{number}}}`\n" for number in range(9)
    )
    code = f"{GET}export async function load(id, query) {{ let url = `/api/orders/${{id}}?full=1`\n{options}"
    code += "show((await get(`${origin}${url}`)).orderSn) }"

    (finding,) = review_edit(SPRING | {"web/a.js": code}, *REMOVAL)

    assert readers(finding) == [("web/a.js", 12)]


@pytest.mark.parametrize("depth", [1, 3, 6])
def test_a_response_that_is_stored_deep_in_shared_state_leads_to_its_readers(depth):
    held = "{ inner: " * depth + "await get('/api/orders/1')" + " }" * depth
    files = SPRING | {
        "web/state.js": "export const state = reactive({ page: null })",
        "web/load.js": f"import {{ state }} from './state'\n{GET}state.page = {held}",
        "web/a.js": f"import {{ state }} from './state'\nshow(state.page{'.inner' * depth}.orderSn)",
    }

    (finding,) = review_edit(files, *REMOVAL)

    assert readers(finding) == [("web/a.js", 2)]


def test_a_longer_name_or_a_url_is_no_use_of_an_api_function():
    api = "export function page() { return fetch('/api/orders/page') }\n"
    api += "export function pageSize() { return 10 }"
    files = SPRING | {"web/api.js": api, "web/a.js": "import { pageSize } from './api'\nshow(pageSize())"}

    (finding,) = review_edit(files, JAVA + "OrderController.java", '"/page"', '"/search/page"')

    assert (finding.rule, finding.severity) == ("api-route-removed", "warning")


@pytest.mark.parametrize("host", ["192.168.0.5", "172.20.0.5"])
def test_a_private_address_is_the_projects_own_server(host):
    files = SPRING | {"web/a.js": f"{GET}show((await get('http://{host}:8080/api/orders/1')).orderSn)"}

    findings = review(files, edited(files, "web/a.js", "orderSn", "orderSN"))

    assert places(findings) == [("api-field-never-sent", "critical", "web/a.js", 2)]
