import pytest

from redline.checks.affected import affected_files, affected_functions, altered_declarations
from redline.checks.program import Program
from redline.checks.vue.view import views
from redline.git.snapshot import Snapshot
from redline.program.index import Index
from redline.review.authorship import Authorship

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


def affected(program, **options):
    found = affected_functions(program, "javascript", "java", **options)
    return [each.name for each in found if each.name != "<module>"]


def test_a_new_parameter_affects_the_callers_on_both_sides():
    base, head = sides(PRICES.replace("price(item)", "price(shop, item)"))
    assert affected(head) == affected(base) == ["price", "total"]
    assert altered_declarations(head)["price"][0].line == 1


@pytest.mark.parametrize(
    ("now", "edited"),
    [
        ("return item\n    .cost", []),
        ("return\n    item.cost;", ["price"]),
        ("// @ts-ignore\n  return item.cost;", ["price"]),
    ],
)
def test_a_new_layout_is_no_edit_unless_it_changes_the_code(now, edited):
    base, head = sides(PRICES.replace("return item.cost;", now))
    assert affected(head) == affected(base) == edited


def test_an_edited_body_affects_no_other_function():
    base, head = sides(PRICES.replace("return 1", "return 2"))
    assert affected(head) == affected(base) == ["tax"]


def test_a_renamed_function_affects_the_users_of_its_old_name():
    _, head = sides(PRICES.replace("tax", "levy"))
    assert affected(head, with_misfits=True) == ["levy", "duty"]
    assert affected(head) == ["levy"]
    assert [span.path for span in altered_declarations(head)["tax"]] == ["prices.js"]


JAVA = {
    "Order.java": "class Order {\n int id() { return 1; }\n private void check() {}\n}",
    "User.java": "class User {\n int id() { return 2; }\n void check() {}\n}",
    "Shop.java": "class Shop {\n Order last;\n Order last() { return last; }\n}",
    "Page.java": """class Page {
        Object order(Shop shop) { return shop.last().id(); }
        Object user(User user) { user.check(); return user.id(); }
        Object other() { return valid(); }
    }""",
}


def java_sides(old, new, path="Order.java"):
    after = {name: text for name, text in JAVA.items() if name != "Order.java"}
    before, after = Snapshot.of(JAVA), Snapshot.of(after | {path: JAVA["Order.java"].replace(old, new)})
    base = Program(Index(before), ["Order.java"], before)
    return base, Program(Index(after), [path], before, base, {path: "Order.java"})


def test_a_member_that_is_declared_anew_affects_only_what_resolves_to_it():
    base, head = java_sides("int id", "Integer id")
    assert affected(head) == affected(base) == ["id", "order"]
    assert affected(head, with_misfits=True) == ["id", "order", "user", "id"]


def test_a_private_method_has_no_users_elsewhere():
    _, head = java_sides("check()", "check(int limit)")
    assert affected(head, with_misfits=True) == ["check"]


def test_a_renamed_class_alters_none_of_its_members():
    _, head = java_sides("Order", "Sale", "Sale.java")
    assert list(altered_declarations(head)) == ["Order"]


def test_a_common_member_in_a_file_with_a_common_name_has_only_its_importers_as_users():
    api = "export interface Kind { name: string }\nexport function load(): Kind { return read(); }"
    files = {f"src/pages/page{n}.ts": "export const show = (row) => row.type + row.name" for n in range(50)}
    files["src/pages/far.ts"] = "import { load } from '@/api/item/type'\nshow(load().name)"
    files["src/api/item/near.ts"] = "import { load } from './type'\nshow(load().name)"
    path = "src/api/item/type/index.ts"
    before, after = (Snapshot.of(files | {path: text}) for text in (api, api.replace("name", "title")))
    head = Program(Index(after), [path], before, Program(Index(before), [path], before))

    found = affected_files(head, "typescript", with_misfits=True)

    assert found == [path, "src/api/item/near.ts", "src/pages/far.ts"]


def script_sides(files, path, old, new):
    before, after = Snapshot.of(files), Snapshot.of(files | {path: files[path].replace(old, new)})
    return Program(Index(after), [path], before, Program(Index(before), [path], before))


def test_the_users_of_a_namesake_are_not_affected():
    page = "import {{ User }} from '{}'\nexport const show = (user: User) => user.name\n"
    files = {f"{kind}/user.ts": "export interface User { name: string }" for kind in ("shop", "staff")}
    files |= {f"pages/staff{number}.ts": page.format("../staff/user") for number in range(50)}
    files |= {"shop/index.ts": "export * from './user'"}
    files |= {"pages/direct.ts": page.format("../shop/user"), "pages/gathered.ts": page.format("../shop")}

    head = script_sides(files, "shop/user.ts", "string", "number")

    assert affected_files(head, "typescript") == ["shop/user.ts", "pages/direct.ts", "pages/gathered.ts"]


def test_a_component_named_by_a_common_word_affects_only_those_that_load_or_show_it():
    files = {
        "status/index.vue": "<script setup>\nfunction reload(all) {}\ndefineExpose({ reload })\n</script>",
        "loads.vue": "<script setup>\nimport List from './status/index.vue'\nlist.value.reload()\n</script>",
        "shows.vue": '<template><status ref="list" @click="$refs.list.reload()" /></template>',
        "other.vue": "<script setup>\nconst status = reload()\n</script>",
    }

    head = script_sides(files, "status/index.vue", "(all)", "(page, all)")

    assert sorted(affected_files(head, "vue")) == ["loads.vue", "shows.vue", "status/index.vue"]


def test_generated_data_has_no_edited_function_but_generated_code_has():
    for value, expected in (("{ a: 1 }", 0), ("load({ a: 1 })", 1)):
        head = script_sides({"table.ts": f"export const table = {value}"}, "table.ts", "1", "2")
        head.generated = frozenset(head.paths)

        assert len(list(affected_functions(head, "typescript"))) == expected


def test_a_large_bundle_is_found_only_by_what_it_gives_to_other_scripts():
    functions = "".join(f"function {a}{b}(e){{return total(e)}}\n" for a in "abcefgh" for b in "ABCDEFGH")
    bundle = f"{functions}window.Chart=aA;\n" + "aB(1);\n" * 30_000
    index = Index(Snapshot.of({"all.js": bundle, "small.js": functions}))

    assert index.mentioning("total") == ["small.js"]
    assert index.mentioning("Chart") == ["all.js"]
    assert Authorship(index.snapshot).not_handwritten("all.js", bundle) == "minified code"


@pytest.mark.parametrize(
    ("prop", "expected"),
    [("isBusy: Boolean", ["Busy.vue"]), ("isBusy: { required: true }", ["Busy.vue", "Plain.vue"])],
)
def test_a_new_prop_concerns_the_users_that_give_it_or_must(prop, expected):
    page = "<script setup>\nimport Box from './Box.vue'\n</script><template><Box {}/></template>"
    files = {
        "Box.vue": "<script setup>\ndefineProps({ title: String })\n</script><template><p /></template>",
        "Busy.vue": page.format('is-busy="yes" '),
        "Plain.vue": page.format(""),
    }

    head = script_sides(files, "Box.vue", "title: String", f"title: String, {prop}")

    assert [each.path for each in views(head)] == ["Box.vue", *expected]


@pytest.mark.parametrize("namesakes", [0, 50])
def test_a_common_member_is_affected_at_the_end_of_a_chain_that_names_no_type(namesakes):
    files = {f"N{n}.java": f"class N{n} {{ int id() {{ return 0; }} }}" for n in range(namesakes)} | {
        "Order.java": "class Order { int id() { return 1; } }",
        "Cart.java": "import lombok.Data;\n@Data class Cart { private Order order; }",
        "Trip.java": "class Trip { Cart cart() { return null; } }",
        "Page.java": "class Page { Object show(Trip trip) { return trip.cart().getOrder().id(); } }",
    }
    before = Snapshot.of(files)
    after = Snapshot.of(files | {"Order.java": "class Order { Long id() { return null; } }"})
    base = Program(Index(before), ["Order.java"], before)

    assert affected(Program(Index(after), ["Order.java"], before, base)) == ["id", "show"]
