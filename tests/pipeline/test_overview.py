"""What a change touches, at the top of its report."""

import json

import pytest

from redline.git.snapshot import Snapshot
from redline.git.sources import compare
from redline.report.overview import overview_lines
from tests.review_model.asking import edited
from tests.support.gates import TOKEN
from tests.support.model_server import model_server  # noqa: F401
from tests.support.reviews import review as review_of

JAVA = "server/src/main/java/shop/"
SETTINGS = "server/src/main/resources/application.yml"
SHOP = {
    JAVA + "OrderController.java": """package shop;
import org.springframework.web.bind.annotation.*;
@RestController @RequestMapping("/order")
public class OrderController {
    private OrderService orders;
    @GetMapping("/detail")
    public Order detail(@RequestParam Long id) { return orders.find(id); }
    @PostMapping("/close")
    public void close() { orders.close(); }
}
""",
    JAVA + "OrderService.java": """package shop;
public class OrderService {
    @Value("${order.timeout}") int timeout;
    private OrderMapper mapper;
    public Order find(Long id) { return mapper.byId(id); }
    public void close() { timeout = 1; }
}
""",
    JAVA + "OrderMapper.java": "package shop;\npublic interface OrderMapper { Order byId(Long id); }\n",
    JAVA + "Order.java": "package shop;\npublic class Order { public Long id; public String note; }\n",
    "server/src/main/resources/OrderMapper.xml": """<mapper namespace="shop.OrderMapper">
<select id="byId" resultType="shop.Order">select id, note from orders where id = #{id}</select>
</mapper>
""",
    "db/V1__orders.sql": "create table orders (id bigint, note text);\n",
    SETTINGS: "order:\n  timeout: 30\n  label: new\n",
    "web/package.json": "{}\n",
    "web/src/api/order.js": """import axios from 'axios'
export function detail(id) { return axios.get('/order/detail', { params: { id } }) }
export function close() { return axios.post('/order/close') }
""",
    "web/src/views/Detail.vue": """<template><Badge /></template>
<script>
import { detail } from '../api/order'
import Badge from './Badge.vue'
export default {
  components: { Badge },
  created() { detail(1).then(response => { document.title = response.data.note }) },
}
</script>
""",
    "web/src/views/Badge.vue": "<template><b>new</b></template>\n",
}
UNTESTED = "No test changed."


def overview(after, before=SHOP):
    return review_of(compare(Snapshot.of(before), Snapshot.of(after), title="a change")).overview


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            "public String note;",
            "public int total;",
            [
                "Response fields removed: `note`. Sent by `GET /order/detail`. Pages: `views/Detail.vue`.",
                "Response fields added: `total`. Sent by `GET /order/detail`.",
                UNTESTED,
            ],
        ),
        (
            '"/detail"',
            '"/one"',
            [
                "Routes removed: `GET /order/detail`. Pages: `views/Detail.vue`.",
                "Routes added: `GET /order/one`.",
                UNTESTED,
            ],
        ),
        (
            "@RequestParam Long id",
            "@RequestParam Long id, @RequestParam Long shop",
            ["Routes that require more: `GET /order/detail`. Pages: `views/Detail.vue`.", UNTESTED],
        ),
        (
            "id = #{id}",
            "id = #{id} limit 1",
            [
                "Routes that run changed code: `GET /order/detail`. Pages: `views/Detail.vue`.",
                "Tables in changed SQL: `orders`.",
                "Functions changed: `OrderMapper.byId`. Used by `OrderService.find`.",
            ],
        ),
        (
            "timeout: 30\n  label: new",
            "timeout: 60 # longer\n  size: 2",
            [
                "Settings removed: `order.label`.",
                "Settings changed: `order.timeout`. Used by `shop/OrderService.java`.",
                "Settings added: `order.size`.",
            ],
        ),
        ("timeout: 30", "timeout: 30 # seconds", []),
        ("timeout = 1;", "/* at once */ timeout = 1;", [UNTESTED]),
        ("<b>new", "<b>old", ["Components changed: `views/Badge.vue`. Pages: `views/Detail.vue`.", UNTESTED]),
    ],
)
def test_it_names_what_is_touched_and_what_depends_on_it(old, new, expected):
    assert overview_lines(overview(edited(SHOP, old, new))) == expected


def test_a_migration_names_the_statements_that_still_use_a_dropped_column():
    script = "alter table orders drop column note;\nalter table orders add total int;\ncreate table a(b int)"
    added = {"db/V2__total.sql": script, "server/src/test/java/OrderTest.java": "class OrderTest {}\n"}
    assert overview_lines(overview(SHOP | added)) == [
        "Columns removed: `orders.note`. Used by `OrderMapper.byId`.",
        "Tables added: `a`.",
        "Columns added: `orders.total`.",
        "1 test file changed.",
    ]


def test_a_controller_that_moves_keeps_its_routes():
    moved = {path.replace("shop/OrderC", "shop/web/OrderC"): text for path, text in SHOP.items()}
    assert overview(moved).routes == ()


def test_long_lists_are_counted_and_a_cut_search_says_so():
    before = {
        f"use{n}.py": f"from rates import rate\n\ndef use{n}():\n    return rate()\n" for n in range(30)
    }
    before["rates.py"] = "def rate():\n    return 1\n"
    more = "".join(f"def new{n}():\n    return os.getenv('RATE_{n}')\n" for n in range(5))
    found = overview(before | {"rates.py": f"import os\ndef rate():\n    return 2\n{more}"}, before)
    assert overview_lines(found) == [
        "Functions changed: `rate`.",
        "Settings added: `RATE_0`, `RATE_1`, `RATE_2` and 2 more.",
        "Functions added: `new0`, `new1`, `new2` and 2 more.",
        "No test changed. More may depend on this.",
    ]


def test_it_shows_no_secret_and_no_private_file(repo, home, review):
    (home / "config.toml").write_text('[tools]\nunreadable = ["vault/"]\n')
    vault = "from app import rate\n\ndef classified():\n    return rate()\n"
    app = "from flask import Flask\napp = Flask(__name__)\n\ndef rate():\n    return 1\n"
    repo.commit({"app.py": app, "vault/jobs.py": vault, "config.yml": "db:\n  password: hunter-one\n"})
    hook = f'@app.route("/hook/{TOKEN}")\ndef hook():\n    return ""\n'
    repo.write({"app.py": app.replace("1", "2") + hook, "vault/jobs.py": vault + "    pass\n"})
    repo.write({"config.yml": "db:\n  password: hunter-two\n", ".env": "CLASSIFIED=1\n"})
    shown = json.dumps(review().json["overview"])
    assert all(word in shown for word in ("db.password", "/hook/", "rate"))
    assert not any(word in shown.lower() for word in (TOKEN.lower(), "hunter", "classified", "vault", ".env"))


@pytest.mark.parametrize("kind", ["text", "markdown", "html", "sarif"])
def test_every_format_has_it_and_the_models_words_stay_text(repo, redline, model_server, kind):  # noqa: F811
    words = "Doubles the rate.\n::error::<img src=x> @all"
    model_server.script = lambda request: {"findings": [], "summary": words}
    repo.commit({"rates.py": "def rate():\n    return 1\n"})
    repo.write({"rates.py": "def rate():\n    return 2\n"})
    shown = redline("review", "--format", kind).stdout
    assert shown.index("Doubles the rate.") < shown.index("Functions changed")
    assert len(model_server.requests) == 1 and "summary" in model_server.requests[0].schema["properties"]
    assert "\n::error" not in shown
    assert kind in ("text", "sarif") or "<img" not in shown
    assert kind != "markdown" or "@all" not in shown


def test_a_test_that_is_excluded_from_review_still_counts(repo, review):
    repo.commit({".redline/config.toml": 'exclude = ["tests/"]\n'})
    repo.write({"tests/test_rates.py": "def test_it():\n    pass\n"})
    report = review().json
    assert (report["coverage"][0]["status"], report["overview"]["tests"]) == (
        "skipped",
        ["tests/test_rates.py"],
    )


def test_a_url_of_two_routes_is_told_apart_by_its_method():
    twin = '@PostMapping("/detail") public void save() { }\n    @PostMapping("/close")'
    before = edited(SHOP, '@PostMapping("/close")', twin)
    assert overview(edited(before, "save() { }", "save() { orders.close(); }"), before).routes[0].pages == ()
    assert overview(edited(before, "find(id)", "find(1L)"), before).routes[0].pages == (
        "web/src/views/Detail.vue",
    )


def test_a_scan_has_none(repo, redline):
    repo.commit({"rates.py": "def rate():\n    return 1\n"})
    assert redline("scan", "--format", "json").json["overview"] is None


@pytest.mark.parametrize(("users", "is_partial"), [(5, False), (80, True)])
def test_a_search_through_a_widely_used_holder_stays_within_its_allowance(users, is_partial):
    before = {f"use{n}.py": f"from api import run\n\ndef use{n}():\n    return run()\n" for n in range(users)}
    before |= {"rates.py": "def rate():\n    return 1\n", "api.py": "from rates import rate\nrun = rate\n"}
    found = overview(before | {"rates.py": "def rate():\n    return 2\n"}, before)
    assert (found.is_partial, len(found.functions[0].callers)) == (is_partial, 0 if is_partial else users)
