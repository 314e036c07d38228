"""What a question shows besides the changed lines."""

import pytest

from redline.rules.rule import Rule
from tests.review_model.asking import LARGE, SMALL, Talk, edited
from tests.review_model.samples import module

FILLER = 40


def steps(template):
    """Enough lines to make a function long and its file large."""
    return "".join(template.replace("N", str(number)) for number in range(FILLER))


JAVA = {
    "src/main/java/shop/Stock.java": "package shop;\nclass Stock {\n  Item find(long id) {\n"
    + steps("    warm(N);\n")
    + "    return null; // callee\n  }\n  void unrelated() {}\n}\n",
    "src/main/java/shop/Unit.java": "package shop;\nenum Unit {\n  PIECE,\n  CRATE // member\n}\n",
    "src/main/java/shop/Cart.java": "package shop;\nclass Cart {\n  Stock stock;\n  int price(long id) {\n"
    + steps("    log(N);\n")
    + "    int sum = OLD;\n"
    + steps("    audit(N);\n")
    + "    return sum; // end\n  }\n}\n",
    "src/main/java/shop/Till.java": "package shop;\nclass Till {\n  Cart cart;\n  void ring() {\n"
    + steps("    far(N);\n")
    + "    int due = cart.price(1);\n"
    + steps("    far(N);\n")
    + "    show(100 / due); // result\n  }\n}\n",
}
PYTHON = {
    "shop/stock.py": "def find(id):\n" + steps("    warm(N)\n") + "    return None  # callee\n\n\n"
    "def unrelated():\n    pass\n",
    "shop/units.py": "class Unit(Enum):\n    PIECE = 1\n    CRATE = 2  # member\n",
    "shop/cart.py": "from shop import stock\nfrom shop.units import Unit\n\n\ndef price(id):\n"
    + steps("    log(N)\n")
    + "    sum = OLD\n"
    + steps("    audit(N)\n")
    + "    return sum  # end\n",
    "shop/till.py": "from shop.cart import price\n\n\ndef ring():\n"
    + steps("    far(N)\n")
    + "    due = price(1)\n"
    + steps("    far(N)\n")
    + "    show(100 / due)  # result\n",
}
_TILL = "import { price } from './cart'\nfunction ring() {\n"
_TILL += (
    steps("  far(N)\n")
    + "  const due = price(1)\n"
    + steps("  far(N)\n")
    + "  show(100 / due) // result\n}\n"
)
SCRIPT = {
    "src/stock.ts": "export function find(id: number) {\n"
    + steps("  warm(N)\n")
    + "  return null // callee\n}\n"
    "export function unrelated() {}\n",
    "src/units.ts": "export enum Unit {\n  PIECE,\n  CRATE, // member\n}\n",
    "src/cart.ts": "import * as stock from './stock'\nimport { Unit } from './units'\n"
    "export function price(id) {\n"
    + steps("  log(N)\n")
    + "  const sum = OLD\n"
    + steps("  audit(N)\n")
    + "  return sum // end\n}\n",
    "src/till.ts": _TILL,
}
VUE = {path: text for path, text in SCRIPT.items() if path != "src/till.ts"} | {
    "src/Till.vue": f'<template><a @click="ring" /></template>\n<script setup lang="ts">\n{_TILL}</script>\n'
}
GO = {
    "go.mod": "module shop\n",
    "stock/stock.go": "package stock\n\nfunc find(id int) *Item {\n"
    + steps("\twarm(N)\n")
    + "\treturn nil // callee\n}\n"
    "\nfunc unrelated() {}\n",
    "Unit/unit.go": "package Unit\n\nconst PIECE = 1 // member\n",
    "cart/cart.go": 'package cart\n\nimport (\n\t"shop/Unit"\n\t"shop/stock"\n)\n\nfunc price(id int) int {\n'
    + steps("\tlog(N)\n")
    + "\tsum := OLD\n"
    + steps("\taudit(N)\n")
    + "\treturn sum // end\n}\n",
    "cart/till.go": "package cart\n\nfunc ring() {\n"
    + steps("\tfar(N)\n")
    + "\tdue := price(1)\n"
    + steps("\tfar(N)\n")
    + "\tshow(100 / due) // result\n}\n",
}


@pytest.mark.parametrize("window", [LARGE, SMALL])
@pytest.mark.parametrize("before", [JAVA, PYTHON, SCRIPT, VUE, GO], ids=["java", "python", "ts", "vue", "go"])
def test_the_function_its_callers_and_what_it_uses_are_shown(before, window):
    text = Talk(before, edited(before, "OLD", "stock.find(id).price * Unit.PIECE"), window).text
    assert all(mark in text for mark in ("log(0)", " end", " callee", " member", " result"))
    assert "unrelated" not in text and "far(20)" not in text


def test_another_language_gets_the_other_uses_of_its_words():
    before = {
        "lib/cart.ex": "def total(cart) do\n  OLD\nend\n",
        "lib/tax.ex": "def rate_for_region(region) do\n  nil\nend\n",
        "lib/other.ex": "def unrelated do\nend\n",
    }
    text = Talk(before, edited(before, "OLD", "rate_for_region(cart.region) * 2")).text
    assert "def rate_for_region(region) do\n2   nil" in text and "unrelated" not in text


def test_state_and_keys_bring_their_other_readers():
    methods = "".join(f"  other{number}() {{\n    run({number})\n  }}\n" for number in range(90))
    before = {
        "src/job.ts": "export class Job {\n  stop() {\n    OLD\n  }\n"
        + methods
        + "  poll() {\n    if (this.state === 1) go()\n  }\n}\n",
        "src/panel.ts": "bus.on('job-stopped', (id) => close(id))\n",
    }
    text = Talk(before, edited(before, "OLD", "this.state = 2; bus.emit('job-stopped')")).text
    assert "if (this.state === 1) go()" in text and "close(id)" in text and "run(45)" not in text


def test_sibling_implementations_are_shown():
    def store(name, body):
        method = f"  public void save(String key) {{\n    {body}\n  }}\n"
        return f"package s;\nclass {name} implements Store {{\n{method}}}\n"

    before = {
        "a/Store.java": "package s;\ninterface Store {\n  void save(String key);\n}\n",
        "b/Disk.java": store("Disk", "OLD();"),
        "c/Cloud.java": store("Cloud", "evict(key);"),
    }
    assert "evict(key);" in Talk(before, edited(before, "OLD", "write")).text


@pytest.mark.parametrize(
    ("old", "new", "needed"),
    [(':size="1"', ':size="2"', "  size: Number,"), ("emit('done')", "emit('closed')", '    @done="reload"')],
)
def test_a_component_and_its_tag_bring_each_other(old, new, needed):
    script = "const props = defineProps({\n  size: Number,\n})\nfunction close() {\n  emit('done')\n}\n"
    tag = '  <user-form\n    :size="1"\n    @done="reload"\n  />\n'
    before = {
        "src/UserForm.vue": f"<script setup>\n{script}</script>\n",
        "src/List.vue": f"<template>\n{tag}</template>\n"
        "<script setup>\nimport UserForm from './UserForm.vue'\n</script>\n",
    }
    assert needed in Talk(before, edited(before, old, new)).text


def test_a_mapper_call_brings_its_sql():
    before = {
        "src/main/java/s/OrderMapper.java": "package s;\ninterface OrderMapper {\n  int close(long id);\n}\n",
        "src/main/java/s/Orders.java": "package s;\nclass Orders {\n  OrderMapper mapper;\n"
        "  void end() {\n    OLD;\n  }\n}\n",
        "src/main/resources/OrderMapper.xml": '<mapper namespace="s.OrderMapper">\n<update id="close">\n'
        "update orders set open = 0\n</update>\n</mapper>\n",
    }
    assert "update orders set open = 0" in Talk(before, edited(before, "OLD", "mapper.close(1)")).text


def test_a_function_of_a_thousand_lines_gives_the_part_that_was_edited():
    cases = "".join(f"    if kind == {number}:\n" + f"        step({number})\n" * 19 for number in range(50))
    before = {"big.py": f"def handle(kind):\n{cases}"}
    text = Talk(before, {"big.py": before["big.py"].replace("step(30)", "halt(30)", 1)}).text
    assert "def handle(kind):" in text and text.count("step(30)") == 19 and "step(10)" not in text


def test_a_larger_window_adds_no_padding():
    after = edited(PYTHON, "OLD", "stock.find(id)")
    assert Talk(PYTHON, after, 32_768).text == Talk(PYTHON, after, 1_000_000).text


def test_a_change_that_does_not_fit_is_grouped_by_its_calls():
    def calling(name, callee):
        return module(name, 1, 120) + f"\n\ndef use_{name}():\n    return {callee}_0(1)\n"

    files = {"a.py": calling("alpha", "zeta"), "b.py": calling("beta", "ypsilon")}
    files |= {"y.py": module("ypsilon", 1, 120), "z.py": module("zeta", 1, 120)}
    assert [each.paths for each in Talk({}, files, SMALL).open] == [["a.py", "z.py"], ["b.py", "y.py"]]
    assert len(Talk({}, files, LARGE).open) == 1


def test_files_under_different_rules_still_meet_in_one_question():
    rule = {".redline/rules/sql.md": "---\nglobs: '*.sql'\n---\nName every column."}
    talk = Talk(rule, rule | {"a.py": "x = 1\n", "b.sql": "select * from t;\n"})
    assert "[sql] holds only for b.sql" in talk.text
    claims = [{"quote": quote, "rule": "sql", "message": "No."} for quote in ("x = 1", "select * from t")]
    assert talk.answer({"findings": claims}).found == [("b.sql", 1)]


@pytest.mark.parametrize(
    ("prose", "needed"),
    [("Never import the web layer.", "import shop.web"), ("每个服务都要有测试。", "tests/test_orders.py")],
)
def test_a_rule_about_the_file_or_the_repository_gets_what_it_needs(prose, needed):
    before = {"shop/orders.py": "import shop.web\n\n\n" + module("orders", 40), "tests/test_orders.py": "\n"}
    after = edited(before, "len('orders 30')", "7")
    assert needed not in Talk(before, after).text
    assert needed in Talk(before, after, extra_rules=(Rule(id="team", path="t.md", prose=prose),)).text


@pytest.mark.parametrize("hidden", ["stock.py", ".ssh/stock.py"])
def test_an_excluded_or_private_file_is_no_context(hidden):
    before = {
        hidden: "def find_in_stock(id):\n    return None\n",
        "cart.py": "from stock import find_in_stock\n\n\ndef price(id):\n    return OLD\n",
        ".redline/config.toml": 'exclude = ["/stock.py"]',
    }
    assert "return None" not in Talk(before, edited(before, "OLD", "find_in_stock(id)")).text
