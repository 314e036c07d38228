from redline.checks.affected import affected_functions, altered_declarations
from redline.checks.program import Program
from redline.git.snapshot import Snapshot
from redline.program.index import Index

PRICES = "export function price(item) {\n  return item.cost;\n}\nexport function tax() {\n  return 1;\n}\n"
CART = (
    "import { price, tax } from './prices';\n"
    "export function total(item) {\n  return price(item);\n}\n"
    "export function duty() {\n  return tax();\n}\n"
)


def sides(prices):
    before = Snapshot.of({"prices.js": PRICES, "cart.js": CART})
    after = Snapshot.of({"prices.js": prices, "cart.js": CART})
    base = Program(Index(before), ["prices.js"], before)
    return base, Program(Index(after), ["prices.js"], before, base)


def affected(program):
    return [each.name for each in affected_functions(program, "javascript") if each.name != "<module>"]


def test_a_new_parameter_affects_the_callers_on_both_sides():
    base, head = sides(PRICES.replace("price(item)", "price(shop, item)"))
    assert affected(head) == affected(base) == ["price", "total"]
    assert altered_declarations(head)["price"][0].line == 1


def test_an_edited_body_affects_no_other_function():
    base, head = sides(PRICES.replace("return 1", "return 2"))
    assert affected(head) == affected(base) == ["tax"]


def test_a_renamed_function_affects_the_users_of_its_old_name():
    _, head = sides(PRICES.replace("tax", "levy"))
    assert affected(head) == ["levy", "duty"]
    assert [span.path for span in altered_declarations(head)["tax"]] == ["prices.js"]
