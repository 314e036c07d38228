"""What each condition answers. In the code, `// hit` or `# hit` marks the lines that must be reported."""

import re
import textwrap

import pytest

from redline.errors import RedlineError
from redline.git.snapshot import Snapshot
from redline.git.sources import compare, whole_files
from tests.support.reviews import session_of

RULE = ".redline/rules/r.md"

SHOP = {
    "src/com/shop/mapper/BaseDao.java": "package com.shop.mapper; public interface BaseDao { Long count(); }",
    "src/com/shop/mapper/OrderMapper.java": """package com.shop.mapper;
        @Mapper public interface OrderMapper extends BaseDao { void delete(long id); }""",
    "src/com/shop/Orders.java": """package com.shop;
        import com.shop.mapper.OrderMapper;
        @Service public class Orders {
            public static final int LIMIT = 2 * 50;
            private OrderMapper mapper;
            @Deprecated public synchronized void purge(long id) { remove(id); }
            void remove(long id) { mapper.delete(id); }
            public String find(long id) { if (id < 0) return null; return "x"; }
            public Long total() { return 1L; }
        }""",
}


def rule_file(fields):
    return f"---\n{textwrap.dedent(fields).strip()}\n---\nMend it.\n"


def findings(load, fields, files, before=None):
    rule = next(rule for rule in load({RULE: rule_file(fields)}).rules if rule.id == "r")
    head = Snapshot.of(files)
    change = compare(Snapshot.of(before), head, title="t") if before else whole_files(head, title="t")
    report = session_of(change, no_model=True, extra_rules=(rule,), only_extra_rules=True).report()
    assert report.status == "complete", report.coverage
    return report.findings


def assert_hits(load, fields, path, code, others=None):
    code = textwrap.dedent(code)
    wanted = [number for number, line in enumerate(code.split("\n"), 1) if re.search("(//|#) hit", line)]
    found = findings(load, fields, {**(others or {}), path: code})
    assert wanted and [each.line for each in found if each.path == path] == wanted


def in_controller(body):
    return f"""package com.shop.web;
        import com.shop.*; import com.shop.mapper.OrderMapper; import org.lib.Client; import java.util.List;
        import org.springframework.web.bind.annotation.RestController;
        @RestController class Web {{
            OrderMapper mapper; Orders orders; Client client;
            void handle(long id, List<Long> ids, String name, @Nullable String note) {{
                {body}
            }}
            void use(Object value) {{}}
        }}"""


JAVA = {
    "a glob over qualified names": (
        "$X.$M($$$)",
        'X: {type: "com.shop.mapper.*"}',
        "mapper.delete(id); // hit\n orders.purge(id);\n any().delete(id);\n (this.mapper).count(); // hit",
    ),
    "a supertype": ("$X.$M($$$)", "X: {type: BaseDao}", "mapper.delete(id); // hit\n orders.purge(id);"),
    "an unquoted glob": ("$X.$M($$$)", "X: {type: [*Dao, !Web]}", "mapper.count(); // hit\n orders.total();"),
    "an unknown type under not": (
        "use($X)",
        "X: {not: {type: Orders}}",
        "use(orders);\n use(unknown());\n use(name); // hit\n use(client); // hit",
    ),
    "a library's unknown supertypes": (
        "use($X)",
        "not: {X: {type: Closeable}}",
        "use(client);\n use(orders); // hit",
    ),
    "the standard library": (
        "use($X)",
        "X: {not: {type: [Number, Closeable]}}",
        "use(orders.total());\n use(new java.io.FileReader(name));\n use(name); // hit",
    ),
    "an unknown beside a true": (
        "use($X)",
        "any: [{X: {type: String}}, {X: {in_loop: true}}]",
        "use(unknown());\n while (id > 0) use(unknown()); // hit",
    ),
    "the annotation of an object's class": (
        "use($X)",
        "X: {annotated: Mapper}",
        "use(mapper); // hit\n use(orders);",
    ),
    "the annotation of a parameter": (
        "use($X)",
        "X: {not: {annotated: '@Nullable'}}",
        "use(name); // hit\n use(note);",
    ),
    "a method's name": (
        "$X.$M($$$)",
        "M: {annotated: Deprecated, modifiers: synchronized, owner: {annotated: Service}, own: false}",
        "orders.purge(id); // hit\n orders.total();\n client.purge(id);",
    ),
    "a method reference": (
        "$X::$M",
        "M: {annotated: Deprecated}",
        "ids.forEach(orders::purge); // hit\n use(orders::total);",
    ),
    "a qualified target": (
        "$X.$M($$$)",
        "match: {target: [com.shop.mapper.BaseDao.count, org.lib.Client.send]}",
        "mapper.count(); // hit\n client.send(); // hit\n orders.count();\n unknown().send();",
    ),
    "a target through a variable": (
        "use($X)",
        "X: {target: {name: find}}",
        "String found = orders.find(id);\n use(found); // hit\n use(name);",
    ),
    "a written type": (
        "[new $T($$$), $T $V = null]",
        "T: {type: [BaseDao, java.util.List]}",
        "OrderMapper m = null; // hit\n List<Long> l = null; // hit\n new Orders();\n Orders o = null;",
    ),
    "a declared variable": (
        "$T $V = $E",
        "V: {type: Long}",
        "var n = orders.total(); // hit\n var s = name;",
    ),
    "a constant": ("use($X)", "X: {value: [100, x]}", "use(Orders.LIMIT); // hit\n use(99);\n use(id);"),
    "no constant": (
        "use($X)",
        "X: {constant: false}",
        'use("a" + Orders.LIMIT);\n use("a" + name); // hit\n use(Client.LIMIT);',
    ),
    "null": (
        "$X.length()",
        "X: {nullable: true}",
        """orders.find(id).length(); // hit
        name.length();
        note.length(); // hit
        String found = orders.find(id);
        if (isText(found)) found.length();
        if (found == null) found.length(); // hit
        if (note == null) return;
        note.length();""",
    ),
    "not null": (
        "use($X)",
        "X: {nullable: false}",
        "use(id); // hit\n use(name);\n use(new Orders()); // hit",
    ),
    "loops": (
        "orders.total()",
        "match: {in_loop: true}",
        """for (long each : range(orders.total()))
            orders.total(); // hit
        ids.forEach(each -> orders.total()); // hit
        ids.stream().map(each -> orders.total()); // hit
        unknown().map(each -> orders.total());
        client.later(() -> orders.total());""",
    ),
    "an unused result": (
        "orders.total()",
        "match: {unused: true}",
        "orders.total(); // hit\n use(orders.total());",
    ),
    "a guard": (
        "orders.purge($ID)",
        "not: {match: {guarded_by: [mayDelete($ID), $ID != 0]}}",
        """orders.purge(id); // hit
        if (mayDelete(id)) orders.purge(id);
        if (mayDelete(other)) orders.purge(id); // hit
        if (mayDelete(id) || name == null) orders.purge(id); // hit
        if (id == 0) return;
        ids.forEach(each -> orders.purge(id));
        id = 3;
        orders.purge(id); // hit""",
    ),
    "a negated guard": (
        "$L.get(0)",
        "match: {guarded_by: '!$L.isEmpty()'}",
        "use(ids.isEmpty() ? 0 : ids.get(0)); // hit\n if (ids.isEmpty()) ids.get(0);",
    ),
    "what a call reaches": (
        "$X.$M($$$)",
        "match: {reaches: {name: delete, owner: BaseDao}}",
        "orders.purge(id); // hit\n orders.total();\n mapper.delete(id); // hit\n client.delete(id);",
    ),
    "the enclosing class and function": (
        "use($X)",
        "enclosing: {annotated: org.springframework.*.RestController, name: handle, has: $X.close()}",
        "use(client); // hit\n use(orders);\n client.close();",
    ),
    "wide characters": (
        "use($X)",
        "X: {type: String}",
        'use("订单😀".length()); use(name); // hit\n use(id);',
    ),
    "a secret on the line": (
        "use($X)",
        "X: {type: Orders}",
        'String password = "Zx81kQp0vTn4wEr7"; use(orders); // hit',
    ),
}


@pytest.mark.parametrize("case", JAVA)
def test_java(load, case):
    match, where, body = JAVA[case]
    fields = f"language: java\nmatch: {match}\nwhere:\n  {where}"
    assert_hits(load, fields, "src/com/shop/web/Web.java", in_controller(body), SHOP)


def test_declarations_and_code_outside_bodies(load):
    code = """
        @Controller @interface Page {}
        @Page class Base { @Secured void show() {} }
        class Home extends Base { // hit
            @Override void show() {} // hit
            void other() {}
            @Secured void flag(String flag) {} // hit
            @Secured Long id; // hit
            static final String NAME = "n"; Object copy = use(NAME); // hit
        }
        class Plain {}
    """
    fields = """
        language: java
        match:
          any:
            - {kind: class_declaration}
            - {kind: method_declaration}
            - {kind: field_declaration}
            - {pattern: use($X)}
        where:
          enclosing: {name: [Home, Plain]}
          any:
            - match: {annotated: [Controller, Secured]}
            - X: {value: n}
    """
    assert_hits(load, fields, "Home.java", code)


API = {"web/api.ts": "export class Api { async load() {} name() {} }\nexport async function save() {}"}
SCRIPT = """
    import { Api, save as store } from './api'
    import axios from 'axios'
    export function run(api: Api, other) {
      api!.load() // hit
      api.name()
      other.load()
      store() // hit
      axios.get('/订单'); axios.post('/a') // hit
    }
"""
CALLS = "match: $F($$$)\nwhere:\n  F: {any: [{modifiers: async}, {name: axios.post}]}"


def test_typescript(load):
    assert_hits(load, CALLS, "web/run.ts", SCRIPT, API)


def test_vue(load):
    code = f'<template><p>订单 {{{{ a }}}}</p></template>\n<script lang="ts">{SCRIPT}</script>'
    assert_hits(load, CALLS, "web/Run.vue", code, API)


def test_python(load):
    code = """
        import requests as http
        from shop.store import Store
        @app.get("/订单")
        def handle(store: Store, other):
            store.save()  # hit
            other.save()
            [http.get(each) for each in other]  # hit
            http.get(other)
        def helper(store: Store):
            store.save()
    """
    fields = """
        match: $X.$M($$$)
        where:
          enclosing: {annotated: app.get}
          any: [{X: {type: shop.store.Base}}, {M: {name: requests.get, in_loop: true}}]
    """
    store = "class Base: ...\nclass Store(Base):\n    def save(self): ..."
    assert_hits(load, fields, "shop/web.py", code, {"shop/store.py": store, "shop/__init__.py": ""})


def test_endpoints(load):
    code = """
        from flask import Flask
        app = Flask(__name__)
        @app.route("/orders")
        def orders():
            print(1)  # hit
        def helper():
            print(2)
    """
    assert_hits(load, "match: print($$$)\nwhere: {enclosing: {endpoint: true}}", "web.py", code)


def test_a_model_confirms_only_the_matches_that_meet_the_conditions(load):
    fields = "match: use($X)\nwhere: {X: {type: Orders}}\nconfirm: true"
    rule = next(rule for rule in load({RULE: rule_file(fields)}).rules if rule.id == "r")
    change = whole_files(Snapshot.of(SHOP | {WEB: in_controller("use(name);\n use(orders);")}), title="t")
    prepared = session_of(change, extra_rules=(rule,), only_extra_rules=True).prepared
    assert ([each.line for each in prepared.unconfirmed], prepared.findings) == ([8], [])


def test_go(load):
    code = """
        package shop
        import web "net/http"
        type Store struct{}
        func (s *Store) Save() error { return nil }
        func handle(s *Store, r *web.Request, other Thing) {
            s.Save() // hit
            _ = s.Save()
            other.Save()
            for { web.Get("订单") } // hit
            r.ParseForm() // hit
        }
    """
    fields = """
        language: go
        match: $X.$M($$$)
        where:
          match: {unused: true}
          any: [{X: {type: [Store, http.Request]}}, {M: {name: net/http.Get, in_loop: true}}]
    """
    assert_hits(load, fields, "shop/shop.go", code, {"go.mod": "module example.com/shop\n"})


def test_a_message_shows_what_the_program_knows_and_the_way_of_reaches(load):
    fields = """
        match: $X.purge($$$)
        where: {match: {reaches: delete}}
        message: ${enclosing.label} deletes through `$X`, a `${X.type}`.
    """
    (finding,) = findings(load, fields, SHOP | {"src/Web.java": in_controller("orders.purge(id);")})
    assert finding.message == "Web.handle deletes through `orders`, a `Orders`."
    assert [step.note for step in finding.evidence] == [
        "calls `Orders.purge`",
        "calls `Orders.remove`",
        "calls `delete`",
    ]


def test_reaches_has_no_depth_limit_and_survives_recursion(load):
    chain = "".join(f"def f{number}():\n    f0(); f{number + 1}()\n" for number in range(300))
    code = f"import os\n{chain}def f300(): os.system('x')\ndef g(): g()\nstart(f0())  # hit\nstart(g())"
    assert_hits(load, "match: start($X)\nwhere: {X: {reaches: os.system}}", "a.py", code)


def edited(files, path, old, new):
    assert old in files[path]
    return files | {path: files[path].replace(old, new)}


WEB, ORDERS = "src/com/shop/web/Web.java", "src/com/shop/Orders.java"
DEPRECATED = "match: $X.$M($$$)\nwhere: {M: {annotated: Deprecated}}"


def test_only_what_a_change_introduces_is_reported(load):
    before = SHOP | {WEB: in_controller("orders.purge(1);\n\n\n use(1);")}
    (finding,) = findings(load, DEPRECATED, edited(before, WEB, "use(1)", "orders.purge(2)"), before)
    assert finding.code.strip() == "orders.purge(2);"


@pytest.mark.parametrize(
    ("fields", "old", "new"),
    [
        (DEPRECATED, "public Long total", "@Deprecated public Long total"),
        ("match: use($X)\nwhere: {X: {type: String}}", "public Long total", "public String total"),
        ("match: $X.total()\nwhere: {X: {not: {annotated: Service}}}", "@Service ", ""),
        ("match: $X.total()\nwhere: {X: {type: Job}}", "class Orders", "class Orders implements Job"),
        ("match: use($X)\nwhere: {X: {value: 200}}", "2 * 50", "4 * 50"),
    ],
)
def test_a_changed_declaration_is_blamed_for_a_match_in_an_untouched_file(load, fields, old, new):
    before = SHOP | {WEB: in_controller("orders.purge(1);\n use(orders.total()); use(Orders.LIMIT);")}
    before["src/com/shop/Job.java"] = "package com.shop; interface Job {}"
    (finding,) = findings(load, fields, edited(before, ORDERS, old, new), before)
    assert finding.path == ORDERS and new.strip() in finding.code
    assert [(step.path, step.line) for step in finding.evidence] == [(WEB, 8)]


def test_a_rule_whose_pattern_does_not_match_asks_nothing(load, monkeypatch):
    monkeypatch.setattr("redline.rules.where.query.kept", None)
    assert findings(load, "match: absent($X)\nwhere: {X: {type: String}}", SHOP) == []


@pytest.mark.parametrize(
    ("fields", "line", "expected"),
    [
        ("where:\n  X:\n    name: a\n    typ: String", 6, "no condition `typ`. Did you mean `type`"),
        ("where:\n  X: {type: A}\n  Y: {type: A}", 5, "`Y` is not a metavariable"),
        ("where:\n  REST: {type: A}", 4, "stands for one node"),
        ("where:\n  type: A", 4, "Say what it is about"),
        ("where:\n  X: String", 4, "must be a mapping"),
        ("where:\n  X: {not: {in_loop: maybe}}", 4, "`true` or `false`"),
        ("where:\n  X: {kind: clas}", 4, "Did you mean `class`"),
        ("where:\n  X: {type: []}", 4, "empty list"),
        ("where:\n  X: {name: {regex: '('}}", 4, "not a regular expression"),
        ("where:\n  X: {same_type: Z}", 4, "`$Z`, which is not a metavariable"),
        ("where:\n  X:\n    guarded_by: 'a(('", 5, "is not a piece of"),
        ("where:\n  X: {type: '${options.types}'}", 3, "not among the `options`"),
        ("where:", 3, "is empty"),
        ("where: {X: {type: A}}\nlanguage: kotlin", 3, "no types or calls for kotlin"),
        ("where: {X: {type: A}}\nmessage: ${X.colour}", 4, "is not known"),
        ("report: {at: Y}", 3, "`$Y` is not in `match`"),
        ("report: {line: X}", 3, "no key `line`"),
    ],
)
def test_a_mistake_is_an_error_with_its_line(load, fields, line, expected):
    with pytest.raises(RedlineError) as caught:
        load({RULE: rule_file(f"match: use($X, $$$REST)\n{fields}")})
    assert (caught.value.path, caught.value.line) == (RULE, line)
    assert expected in caught.value.message


def test_a_check_that_became_a_pattern_takes_a_teams_options(load):
    code = "class A { void f(Money a, Money b, Long c, Long d) {\n use(a == b);\n use(c == d); } }"
    fields = "check: reference-comparison\noptions: {types: [Money]}"
    (finding,) = findings(load, fields, {"A.java": code})
    assert (finding.line, finding.message) == (
        2,
        "`==` compares the identity of two `Money` objects, not their values.",
    )
    (finding,) = findings(load, "check: reference-comparison\nmessage: No $OPERATOR here.", {"A.java": code})
    assert (finding.line, finding.message) == (3, "No == here.")


def test_a_check_that_became_several_patterns_runs_in_each_language(load):
    found = findings(load, "check: unthrown-exception", {"a.py": "ValueError('a')", "b.ts": "new Error('b')"})
    assert [each.message for each in found] == [
        "`ValueError` is created but never raised.",
        "`Error` is created but never thrown.",
    ]


def test_a_teams_rule_gets_the_messages_of_its_check_and_can_reword_one(load):
    pom = """<project><dependencies><dependency><groupId>g</groupId><artifactId>lib</artifactId>
        <version>1-SNAPSHOT</version></dependency></dependencies></project>"""
    fields = "check: snapshot-dependency\nglobs: pom.xml"
    (built_in,) = findings(load, fields, {"pom.xml": pom})
    (own,) = findings(load, f"{fields}\nmessage: $NAME 是快照版本", {"pom.xml": pom})
    assert built_in.message == "`lib` is at 1-SNAPSHOT, which can change at any time."
    assert (own.message, own.id) == ("lib 是快照版本", built_in.id)


def test_options_of_the_wrong_shape_are_an_error(load):
    with pytest.raises(RedlineError, match="must map types to their methods") as caught:
        load({RULE: rule_file("check: discarded-result\noptions: {methods: [trim]}")})
    assert caught.value.line == 3


def test_fix_rewrites_only_the_matches_that_meet_the_conditions(repo, redline):
    fields = "language: java\nmatch: $A == $B\nwhere: {A: {type: Long}}\nfix: $A.equals($B)"
    repo.write({RULE: rule_file(fields), ".redline/config.toml": '[severity]\njava = "off"\n'})
    repo.commit()
    repo.write({"A.java": "class A { boolean f(Long a, Long b, int c) { return a == b && c == 1; } }\n"})
    assert 'Where:          {"A":{"type":"Long"}}' in redline("rules", "show", "r").stdout
    redline("review", "--no-model", "--fix")
    assert "return a.equals(b) && c == 1;" in (repo.root / "A.java").read_text()
