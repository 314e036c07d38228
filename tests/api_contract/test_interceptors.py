"""What a front end does to every request and response."""

import pytest

from tests.support.contracts import CONTROLLER, ORDER, SPRING, edited, places, review, review_edit, scan

PAGE = "web/page.js"
MODELS = "backend/main.py"
FASTAPI = {
    MODELS: """\
        from fastapi import FastAPI
        from pydantic import BaseModel
        app = FastAPI()
        class NewOrder(BaseModel):
            product_id: int
        class Order(BaseModel):
            id: int
            order_sn: str
        @app.post("/orders")
        def create(order: NewOrder) -> Order: ...
        """
}
CONVERTERS = [
    "import convert from 'camelcase-keys'\n"
    "const http = axios.create({ transformResponse: [(text) => convert(JSON.parse(text))] })",
    "import apply from 'axios-case-converter'\nconst http = apply(axios.create())",
    """const http = axios.create()
    const camelize = (value) => typeof value !== 'object' ? value
      : Object.fromEntries(Object.entries(value).map(([key, each]) => [rename(key), camelize(each)]))
    http.interceptors.response.use((reply) => { reply.data = camelize(reply.data); return reply })""",
]
ANGULAR = {
    "web/orders.ts": """\
        import { HttpClient } from '@angular/common/http'
        export class Orders {
          constructor(private http: HttpClient) {}
          show() { this.http.get('/api/orders/page').subscribe((page) => page.list[0].orderSn) }
        }
        """,
    "web/hook.ts": """\
        export const hook: HttpInterceptorFn = (request, next) =>
          next(request.clone({ setParams: { tenant: 'a' } })).pipe(map((e) => e.clone({ body: e.body.data })))
        """,
}


def page(code):
    return {PAGE: f"import axios from 'axios'\n{code}\n"}


def rules(findings):
    return [finding.rule for finding in findings]


@pytest.mark.parametrize("converter", CONVERTERS)
def test_keys_are_compared_as_the_front_end_converts_them(converter):
    call = "const { data } = await http.post('/orders', { productId: 1, unitPrice: 2 })"
    files = FASTAPI | page(f"{converter}\n{call}\nshow(data.id, data.orderSn)")

    assert scan(files) == []
    assert rules(review_edit(files, MODELS, "order_sn: str", "")) == ["api-field-removed"]
    assert review_edit(files, MODELS, "product_id", "unit_price") == []
    assert rules(review_edit(files, MODELS, "product_id", "sku_id")) == ["api-request-incomplete"]


def test_without_a_converter_the_other_convention_is_a_mistake():
    files = FASTAPI | page("show((await axios.post('/orders', form)).data.orderSn)")

    assert rules(scan(files)) == ["api-field-never-sent"]


@pytest.mark.parametrize(
    "files",
    [
        ANGULAR,
        page(
            "axios.interceptors.response.use((reply) => { reply.data = reply.data.data; return reply })\n"
            "show((await axios.get('/api/orders/page')).data.list[0].orderSn)"
        ),
    ],
)
def test_an_interceptor_may_put_the_payload_in_place_of_the_body(files):
    assert scan(SPRING | files) == []
    assert rules(review_edit(SPRING | files, ORDER, "private String orderSn;", "")) == ["api-field-removed"]


@pytest.mark.parametrize(
    "files", [ANGULAR, page("axios.create({ params: { tenant } }).get('/api/orders/page')")]
)
def test_a_parameter_of_every_request_is_sent(files):
    def requiring(name):
        return review_edit(
            SPRING | files, CONTROLLER, "int number", f"int number, @RequestParam String {name}"
        )

    assert requiring("tenant") == []
    assert rules(requiring("region")) == ["api-request-incomplete"]


def test_a_url_from_a_file_of_constants():
    urls = "web/urls.ts"
    files = SPRING | {urls: "export enum Urls {\n  All = '/api/orders',\n}\n"}
    files |= page("import { Urls } from './urls'\nshow((await axios.get(Urls.All)).data[0].orderSn)")

    assert rules(review_edit(files, ORDER, "private String orderSn;", "")) == ["api-field-removed"]
    assert places(review_edit(files, urls, "orders", "order")) == [("api-route-unknown", "critical", urls, 2)]


def test_an_interceptor_that_rewrites_the_url_does_so_once():
    hook = "axios.interceptors.request.use((it) => { it.url = '/api/orders' + it.url + '?' + query(it) })\n"
    files = SPRING | page(hook + "show((await axios.get('/page')).data.data.list[0].orderSn)")

    assert scan(files) == []
    assert rules(review_edit(files, ORDER, "private String orderSn;", "")) == ["api-field-removed"]


def test_jsx_with_a_class_attribute_and_an_optional_flag():
    code = "const { data } = await axios.get('/api/orders/1')\n"
    code += 'show(<i class="a">{data.visible !== false && data.orderNo}</i>)'

    assert [finding.subject for finding in scan(SPRING | page(code))] == ["orderNo"]


def test_a_reader_that_converts_takes_a_string_for_a_number():
    files = SPRING | page("show(Number((await axios.get('/api/orders/1')).data.total).toFixed(2))")

    assert review_edit(files, ORDER, "BigDecimal total", "String total") == []


def test_a_new_call_of_an_action_that_its_resource_lacks_is_a_warning():
    files = SPRING | page("axios.get('/api/orders')\n// more")

    def adding(url):
        return places(review(files, edited(files, PAGE, "// more", f"axios.post(`{url}`)")))

    assert adding("/api/orders/${id}/cancel") == [("api-route-unknown", "warning", PAGE, 3)]
    assert adding("/api/logout") == []


@pytest.mark.parametrize(
    "files",
    [
        page(
            "export class Filter { copy() { return new Filter() }\n with() { return new Filter() }\n"
            " load() { axios.get('/api/orders/1').then((reply) => reply.data.orderNo) } }"
        ),
        {
            "web/Tree.vue": """\
                <template><v-list><Tree :node="node" @a="b" /><Tree :node="node" @a="b" /></v-list></template>
                <script setup>
                import axios from 'axios'
                const node = (await axios.get('/api/orders/1')).data
                show(node.orderNo)
                </script>
                """
        },
    ],
)
def test_what_makes_more_of_itself_is_examined_a_few_times(files, runs):
    assert rules(scan(SPRING | files)) == ["api-field-never-sent"]
    assert len(runs) < 500


def test_callbacks_that_recur_take_few_steps(runs):
    code = """export function poll(key, value) {
      value.forEach((each) => poll(key, each))
      setTimeout(() => poll(key, value))
      setInterval(() => poll(key, value))
      axios.get('/api/orders/1').then((reply) => reply.data.orderNo)
    }"""

    assert rules(scan(SPRING | page(code))) == ["api-field-never-sent"]
    assert len(runs) < 500


def test_a_payload_that_is_only_unwrapped_may_become_anything():
    opening = "axios.interceptors.response.use((reply) => reply.data.data)\n"
    unused = SPRING | page(opening + "await axios.get('/api/orders/page')")
    used = SPRING | page(opening + "show((await axios.get('/api/orders/page')).total)")

    for payload in ("Result<Long>", "Result<Void>"):
        assert review_edit(unused, CONTROLLER, "Result<PageOf<OrderVO>>", payload) == []
        assert rules(review_edit(used, CONTROLLER, "Result<PageOf<OrderVO>>", payload)) == [
            "api-field-retyped"
        ]


def test_an_envelope_that_a_service_has_filled_is_unwrapped():
    files = {
        "Result.java": "@Data class Result<T> { Integer code; String msg; T data; }",
        "Users.java": "interface Users { Result<Object> me(); }",
        "Api.java": "@RestController class Api { Users users; "
        '@GetMapping("/me") Result me() { return users.me(); } }',
    } | page(
        """const http = axios.create()
        http.interceptors.response.use((reply) => {
          if (reply.data.code === undefined) return reply.data
          switch (reply.data.code) { case 0: return reply.data.data; default: throw new Error() }
        })
        const me = () => http({ url: '/me', method: 'get' })
        export async function load() { const found = await me(); show(found.name) }"""
    )

    assert scan(files) == []


def test_what_handles_errors_too_may_read_their_response():
    def reading(name):
        return SPRING | page(
            f"const {{ data }} = await axios.get('/api/orders/page')\nshow(data.data, data.{name})"
        )

    assert scan(reading("response")) == []
    assert rules(scan(reading("receipt"))) == ["api-field-never-sent"]
