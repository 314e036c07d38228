"""Handlers whose declared type does not say what they send."""

import pytest

from tests.support.contracts import CONTROLLER, JAVA, ORDER, SPRING, places, review, review_edit, scan

CLASSES = {
    "AjaxResult": """class AjaxResult extends HashMap<String, Object> {
        static final String DATA = "data";
        AjaxResult(int code, Object payload) { super.put("code", code); super.put(DATA, payload); }
        static AjaxResult success(Object payload) { return new AjaxResult(200, payload); }
        public AjaxResult put(String key, Object value) { super.put(key, value); return this; }
    }""",
    "Reply": """@Data class Reply {
        private int code;
        private Object data;
        static Reply ok(Object data) { return null; }
        static Reply fail(Problem problem) { return null; }
    }""",
    "Problem": "record Problem(String reason) {}",
    "Table": "@Data class Table { private long total; private List<?> rows; }",
    "Base": """class Base {
        AjaxResult success(Object payload) { return AjaxResult.success(payload); }
        Table table(List<?> rows) { return null; }
    }""",
    "Orders": """@Service class Orders {
        OrderVO one(long id) { return null; }
        List<OrderVO> all(int limit) { return null; }
        Map<String, Object> summary() {
            Map<String, Object> summary = new HashMap<>();
            summary.put("latest", one(1));
            summary.put("count", 1);
            return summary;
        }
        Object report() { return checked(); }
        Object checked() { return cached(); }
        Object cached() { return loaded(); }
        Object loaded() { return summary(); }
    }""",
}
HANDLERS = [
    ("AjaxResult", "return success(orders.one(1));", "data"),
    ("AjaxResult", 'return AjaxResult.success(null).put("order", orders.one(1));', "order"),
    ("AjaxResult", 'AjaxResult it = success(null); it.put("order", orders.one(1)); return it;', "order"),
    ("Reply", 'return bad ? Reply.fail(new Problem("x")) : Reply.ok(orders.one(1));', "data"),
    ("Reply", "Reply it = new Reply(); it.setData(orders.one(1)); return it;", "data"),
    ("Table", "return table(orders.all(9));", "rows[0]"),
    ("Map<String, Object>", "return orders.summary();", "latest"),
    ("Object", "return orders.report();", "latest"),
    ("Result<Map<String, Object>>", 'return new Result<>(0, "", orders.summary());', "data.latest"),
    (
        "ResponseEntity<?>",
        'if (bad) return ResponseEntity.badRequest().body(Map.of("error", 1));'
        "return ResponseEntity.ok(orders.all(9));",
        "at(0)",
    ),
]


def system(returns, body, expression):
    classes = {f"{JAVA}{name}.java": f"package shop;\n{code}\n" for name, code in CLASSES.items()}
    controller = f"""package shop;
        @RestController class OrderController extends Base {{
            private Orders orders;
            @GetMapping("/api/orders") {returns} show(boolean bad) {{ {body} }}
        }}"""
    page = f"const body = await (await fetch('/api/orders')).json()\nshow(body.{expression})\n"
    return SPRING | classes | {CONTROLLER: controller, "web/page.js": page}


@pytest.mark.parametrize(("returns", "body", "place"), HANDLERS)
def test_the_payload_is_what_the_handler_puts_in(returns, body, place):
    files = system(returns, body, f"{place}.orderSn")

    removal = review_edit(files, ORDER, "private String orderSn;", "")

    assert places(removal) == [("api-field-removed", "critical", ORDER, 5)]
    assert scan(files) == []
    assert review_edit(files, ORDER, "private String note;", "") == []


def test_a_key_that_a_service_stops_putting_is_removed():
    files = system("Map<String, Object>", "return orders.summary();", "count")
    service, put = JAVA + "Orders.java", 'summary.put("count", 1);'

    assert places(review_edit(files, service, put, "")) == [("api-field-removed", "critical", service, 8)]
    assert review_edit(files, service, put, "addCount(summary);") == []


def test_a_new_advice_wraps_every_response():
    files = system("OrderVO", "return orders.one(1);", "orderSn")
    advice = """package shop;
        class Wrapping implements ResponseBodyAdvice<Object> {
            public Object beforeBodyWrite(Object body) { return new Result<>(0, "", body); }
        }"""

    (finding,) = review(files, files | {JAVA + "Wrapping.java": advice})

    assert (finding.rule, finding.subject) == ("api-field-removed", "orderSn")
