"""Scripts and components that only look wrong, each beside its twin that is."""

import pytest

from redline.git.snapshot import Snapshot
from redline.review.authorship import Authorship
from tests.checks.test_noise import APACHE, UMD, severities
from tests.support.one_rule import scan

APP = {"package.json": '{"dependencies": {"vue": "^2.7.0"}}', "src/App.vue": "<template><p /></template>"}
WARNING, INFO = ["warning"], ["info"]


def component(template, options="", imports=""):
    return (
        f"<template>{template}</template>\n<script>\n{imports}\nexport default {{ {options} }}\n</script>\n"
    )


@pytest.mark.parametrize(
    ("tag", "own", "expected"),
    [
        ("a-select", "XSelect", []),
        ("n-avatar", "Avatar", []),
        ("van-picker", "VarPicker", []),
        ("x-selcet", "XSelect", WARNING),
        ("usr-card", "UserCard", WARNING),
    ],
)
def test_a_prefix_names_a_library(tag, own, expected):
    page = component(f"<{tag} />", f"components: {{ {own} }}", f"import {own} from './{own}.vue'")
    files = APP | {"src/Page.vue": page, f"src/{own}.vue": component("<p />")}
    assert severities("vue-unknown-component", files) == expected


@pytest.mark.parametrize("rule", ["misused-result", "unknown-member"])
def test_a_prop_may_be_named_like_an_option(rule):
    def files(name):
        load = f"load() {{ const self = this; const rows = self.{name}(); rows.then(show) }}"
        body = "{ return { a: 1 } }"
        options = f"props: ['data'], data() {body}, methods: {{ first() {body}, {load} }}"
        return APP | {"src/Grid.vue": component("<p />", options)}

    assert severities(rule, files("data")) == []
    assert severities(rule, files("first")) != []


@pytest.mark.parametrize(
    ("settings", "target", "is_found"),
    [
        ("vitest.config.ts", "editor", False),
        ("vite.config.ts", "editor-stub", False),
        ("vite.config.ts", "editor", True),
    ],
)
def test_an_alias_for_tests_does_not_stand_for_the_library(settings, target, is_found):
    files = {
        "package.json": "{}",
        settings: f"export default {{ resolve: {{ alias: {{ editor: resolve('src/{target}.ts') }} }} }}",
        f"src/{target}.ts": "export class Panel { open() {} }",
        "src/main.ts": "import { Panel } from 'editor'\nconst panel = new Panel()\npanel.reveal()\n",
    }
    assert bool(severities("unknown-member", files)) == is_found


@pytest.mark.parametrize(("step", "expected"), [("buffer.append(1)", []), ("other.append(1)", WARNING)])
def test_a_list_grows_with_its_holder(step, expected):
    loop = f"while (bytes.length < size) {{ {step} }}"
    code = f"function fill(buffer, other, size) {{ const bytes = buffer.bytes; {loop} }}"
    assert severities("constant-condition", {"src/fill.js": code}) == expected


@pytest.mark.parametrize(("kind", "expected"), [("Boolean", []), ("Function", WARNING)])
def test_a_flag_is_no_function(kind, expected):
    setup = "setup(props) { props.showTip; draw() }"
    code = f"defineComponent({{ props: {{ showTip: {{ type: {kind} }} }}, {setup} }})"
    assert severities("unused-result", {"src/tip.ts": code}) == expected


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ({}, WARNING),
        ({"server/Row.java": "class Row { String postCode; }"}, []),
        ({f"src/{name}.ts": "export interface Other { postCode: string }" for name in "ab"}, INFO),
    ],
)
def test_the_slip_may_be_in_the_type(others, expected):
    page = (
        '<template><el-table :data="rows"><el-table-column prop="postCode" /></el-table></template>\n'
        '<script setup lang="ts">\nimport { ref } from "vue"\nimport { Row } from "./row"\n'
        "const rows = ref<Row[]>([])\n</script>"
    )
    files = {"package.json": '{"dependencies": {"vue": "^3.4.0"}}', "src/Page.vue": page}
    files["src/row.ts"] = "export interface Row { postcode: string }"
    assert severities("vue-unknown-member", files | others) == expected


@pytest.mark.parametrize(("use", "is_minor"), [("", True), ("find()", False)])
def test_an_import_that_nothing_uses_is_minor(use, is_minor):
    files = APP | {
        "src/api.js": "export const list = 1",
        "src/a.js": f"import {{ find }} from './api'\n{use}",
    }
    assert [each == "info" for each in severities("unresolved-import", files)] == [is_minor]


@pytest.mark.parametrize(("user", "expected"), [("<p />", INFO), ("<price-tag />", WARNING)])
def test_a_component_that_nothing_names_is_minor(user, expected):
    files = {"src/components/PriceTag.vue": component("<p>{{ price }}</p>"), "src/Page.vue": component(user)}
    assert severities("vue-undefined-name", APP | files) == expected


@pytest.mark.parametrize(("other", "expected"), [("a", INFO), ("b", WARNING)])
def test_a_choice_between_equal_values_is_minor(other, expected):
    page = component(f"""<p :title="locked ? 'a' : '{other}'" />""")
    assert severities("vue-undefined-name", APP | {"src/Page.vue": page}) == expected


@pytest.mark.parametrize(("user", "expected"), [("MainLayout", INFO), ("Orders", WARNING)])
def test_a_listener_of_the_root_layout_is_minor(user, expected):
    files = {
        "src/Bar.vue": component("<p />", "mounted() { window.addEventListener('scroll', this.move) }"),
        f"src/{user}.vue": component("<Bar />", "components: { Bar }", "import Bar from './Bar.vue'"),
    }
    assert severities("js-left-running", APP | files) == expected


@pytest.mark.parametrize(
    ("heard", "emitted", "expected"),
    [("ok", "close", INFO), ("ok", "saved", WARNING), ("dismiss", "close", WARNING)],
)
def test_a_listener_that_is_left_over_is_minor(heard, emitted, expected):
    page = component(f'<Box @{heard}="load" />', "components: { Box }", "import Box from './Box.vue'")
    box = component("<p />", f"methods: {{ end() {{ this.$emit('{emitted}') }} }}")
    found = scan("vue-event-mismatch", APP | {"src/Page.vue": page, "src/Box.vue": box})
    assert {each.severity for each in found} == set(expected)


@pytest.mark.parametrize(
    ("files", "text", "reason"),
    [(APP, APACHE + UMD, "vendored code"), (APP, UMD, None), ({}, APACHE + UMD, None)],
)
def test_an_application_does_not_wrap_its_own_code(files, text, reason):
    path = "src/utils/hash.js"
    assert Authorship(Snapshot.of(files | {path: text})).not_handwritten(path, text) == reason
