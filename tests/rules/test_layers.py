"""`layers` and `forbid`."""

import pytest

from redline.errors import RedlineError
from redline.git.snapshot import Snapshot
from redline.git.sources import compare, whole_files
from tests.support.reviews import review

JAVA = {
    "src/shop/web/Page.java": "package shop.web;\npublic class Page { public static final int SIZE = 1; }",
    "src/shop/web/Auth.java": "package shop.web;\npublic @interface Auth {}",
    "src/shop/core/OrderMapper.java": "package shop.core;\npublic interface OrderMapper {}",
}
SCRIPTS = {
    "package.json": "{}",
    "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}',
    "src/web/page.ts": "export const page = 1",
    "src/web/Home.vue": "<template><p /></template>",
    "src/shared/index.ts": "export * from '../web/page'\nexport const other = 2",
}
PYTHON = {
    "app/__init__.py": "",
    "app/web/__init__.py": "",
    "app/web/page.py": "def show(): pass",
    "app/shared.py": "from app.web.page import show\nother = 1",
}
GO = {
    "go.mod": "module example.com/shop\n",
    "web/page.go": "package web\nfunc Show() {}",
    "util/web.go": "package util",
}


def rule(fields):
    return {".redline/rules/own.md": f"---\n{fields}\n---\nKeep the layers.\n"}


def lines(report):
    return [each.line for each in report.findings if each.rule == "own"]


def scan(fields, files):
    return review(whole_files(Snapshot.of(files | rule(fields)), title="scan"))


@pytest.mark.parametrize(
    ("files", "path", "text", "expected"),
    [
        (JAVA, "src/shop/core/A.java", "package shop.core;\nimport shop.web.Page;\nclass A { Page p; }", [2]),
        (
            JAVA,
            "src/shop/core/A.java",
            "package shop.core;\nimport shop.web.*;\nclass A {\n@Auth void f() {\nint a = Page.SIZE; } }",
            [4, 5],
        ),
        (
            JAVA,
            "src/shop/core/A.java",
            "package shop.core;\nimport static shop.web.Page.SIZE;\nclass A {}",
            [2],
        ),
        (
            JAVA,
            "src/shop/core/A.java",
            "package shop.core;\nclass A {\njava.util.List<shop.web.Page> p; }",
            [3],
        ),
        (
            JAVA,
            "src/shop/core/A.java",
            "package shop.core;\nclass A { int f() {\nreturn shop.web.Page.SIZE; } }",
            [3],
        ),
        (JAVA, "Elsewhere.java", "package shop.core;\nimport shop.web.Page;\nclass Elsewhere {}", [2]),
        (
            JAVA,
            "src/shop/core/A.java",
            "package shop.core;\nimport org.springframework.web.Page;\n// shop.web.Page\n"
            'class A { Page p; String s = "shop.web.Page"; }',
            [],
        ),
        (
            JAVA,
            "src/shop/core/A.java",
            "package shop.core;\nimport shop.web.*;\nclass A { class Page {} Page p; }",
            [],
        ),
        (JAVA, "src/shop/web/A.java", "package shop.web;\nimport shop.core.OrderMapper;\nclass A {}", []),
        (
            JAVA,
            "src/test/java/shop/core/ATest.java",
            "package shop.core;\nimport shop.web.Page;\nclass ATest {}",
            [],
        ),
        (
            SCRIPTS,
            "src/core/a.ts",
            "import { page } from '@/web/page'\nimport Home from '../web/Home.vue'",
            [1, 2],
        ),
        (SCRIPTS, "src/core/a.ts", "import { other } from '@/shared'\nimport { page } from '@/shared'", [2]),
        (SCRIPTS, "src/core/a.ts", "import * as all from '../shared'\nall.other\nf(all.page)", [3]),
        (SCRIPTS, "src/core/a.ts", "export { page } from '../web/page'", [1]),
        (
            SCRIPTS,
            "src/core/a.js",
            "const a = () => import('@/web/Home.vue')\nf(require('../web/page'))",
            [1, 2],
        ),
        (
            SCRIPTS,
            "src/core/A.vue",
            "<template><p /></template>\n<script setup>\nimport '@/web/page'\nimport 'web'\n</script>",
            [3],
        ),
        (PYTHON, "app/core/a.py", "import web\nfrom ..web import page", [2]),
        (PYTHON, "app/core/a.py", "from app.shared import other\nfrom app.shared import show", [2]),
        (PYTHON, "app/core/a.py", "def f():\n    import app.web.page as p", [2]),
        (
            GO,
            "core/a.go",
            'package core\nimport (\n"example.com/shop/util"\nw "example.com/shop/web"\n)\n'
            "func f() { w.Show() }",
            [4],
        ),
    ],
)
def test_a_layer_may_not_use_one_above_it(files, path, text, expected):
    assert lines(scan("layers: [web, core]", files | {path: text})) == expected


@pytest.mark.parametrize(
    "fields",
    [
        "forbid:\n  *Controller: *Mapper",
        "forbid: ['*Controller -> *Mapper']",
        "forbid:\n  - from: shop.core.*Controller\n    to: [shop.web, '*Mapper']",
        "layers:\n  web: '*Controller'\n  data: src/shop/core/*Mapper.java\nforbid: {web: data}",
    ],
)
def test_a_use_in_the_same_package(fields):
    source = {
        "src/shop/core/OrderController.java": "package shop.core;\nclass OrderController {\nOrderMapper m; }"
    }
    (finding,) = [each for each in scan(fields, JAVA | source).findings if each.rule == "own"]
    assert finding.line == 3 and "`OrderMapper` (src/shop/core/OrderMapper.java)" in finding.message


@pytest.mark.parametrize(
    ("library", "path", "text", "expected"),
    [
        ("axios", "core/a.ts", "import a from 'axios-retry'\nimport b from 'axios'\nb.get('/')", [2]),
        ("javax.servlet.*", "core/A.java", "class A {\njavax.servlet.http.Cookie c; }", [2]),
        ("javax.servlet", "core/A.java", "import javax.servlet.http.*;\nclass A { Cookie c; }", [1]),
        ("django.db", "core/a.py", "from django import http\nfrom django import db", [2]),
        ("net/http", "core/a.go", 'package core\nimport "net/url"\nimport "net/http"', [3]),
    ],
)
def test_a_forbidden_library(library, path, text, expected):
    assert lines(scan(f"forbid:\n  core: [library:{library}]", {path: text})) == expected


@pytest.mark.parametrize(
    "fields",
    ["layers: [@/web, @/core]", "forbid:\n  @/core: [@/web]\n  src/shared: *Home", "forbid: @/core -> @/web"],
)
def test_aliases_need_no_quotes(fields):
    assert lines(scan(fields, SCRIPTS | {"src/core/a.ts": "import '../web/page'"})) == [1]


def test_a_change_is_blamed_only_for_new_dependencies():
    path = "src/shop/core/A.java"
    before = JAVA | rule("layers: [shop.web, shop.core]")
    before[path] = "package shop.core;\nclass A {\nshop.web.Page p; }"
    after = {
        path: "package shop.core;\nimport shop.web.Auth;\nimport shop.web.Page;\nclass A {\nPage p, q; }"
    }
    assert lines(review(compare(Snapshot.of(before), Snapshot.of(before | after), title="t"))) == [2]


def test_a_file_that_moves_into_a_layer_brings_its_dependencies():
    text = "import { page } from '@/web/page'\nexport const a = page + 1\n"
    common = SCRIPTS | rule("layers: [src/web, src/core]") | {"src/core/b.ts": "export {}"}
    before, after = (Snapshot.of(common | {path: text}) for path in ("src/shared/a.ts", "src/core/a.ts"))
    assert lines(review(compare(before, after, title="t"))) == [1]


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ("layers: [shop.web, shop.cor]", "`shop.cor` matches no source file. Did you mean `shop.core`?"),
        ("forbid: {web: axios}", "write `library:axios`"),
        ("layers: [web]", "forbids nothing"),
        ("layers: {web: , core: core}", "must be a package or a directory"),
        ("forbid: web", "write each as"),
        ("layers: [web, core]\nlanguage: ruby", "does not read ruby"),
    ],
)
def test_a_mistake_is_an_error(load, fields, why):
    with pytest.raises(RedlineError) as raised:
        load(JAVA | rule(fields))
    assert why in raised.value.message
