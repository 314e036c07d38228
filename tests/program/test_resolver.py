import pytest

from redline.git.snapshot import Snapshot
from redline.program.index import Index
from redline.program.navigation import definitions, outline, references
from redline.program.walking import calls_in

SHOP = {
    "shop/Base.java": "package shop; public class Base<K> { protected K id; public K getId() { "
    "return id; } }",
    "shop/Order.java": """package shop; import java.util.*;
        @Data @Builder public class Order extends Base<Long> {
            static final String TABLE = Names.PREFIX + "order" + 1;
            private List<Line> lines; private boolean isPaid; private Map<String, Line> byName;
            public record Line(String name, int count) {}
        }""",
    "shop/Names.java": 'package shop; public interface Names { String PREFIX = "t_"; '
    'String LOOP = LOOP + "x"; }',
    "shop/Store.java": """package shop; import java.util.*;
        public interface Store<T> { Optional<T> find(long id); void save(T value); }""",
    "shop/OrderStore.java": """package shop; import java.util.*;
        public class OrderStore implements Store<Order> {
            public Optional<Order> find(long id) { return null; }
            public Optional<Order> find(String name) { return null; }
            public void save(Order value) {}
        }""",
    "util/Lists.java": """package util; import java.util.*; import java.util.function.Function;
        public class Lists {
            public static <A, B> List<B> convert(Collection<A> from, Function<A, B> change) { return null; }
            public static <T> T make(Class<T> type) { return null; }
        }""",
}


def index_of(files):
    return Index(Snapshot.of(files))


def probe(code):
    """The scope of a method that holds `code`, and what it passes to `probe`."""
    user = f"""package app; import shop.*; import java.util.*; import java.util.stream.*; import java.io.File;
        import static util.Lists.*;
        @Slf4j class User {{ Store<Order> store; OrderStore orders; String shadowed;
            void run(Order order, List<Order> all) {{ {code} }} }}"""
    resolver = index_of(SHOP | {"app/User.java": user}).resolver
    (function,) = resolver.functions_in("app/User.java")
    call = next(
        each for each in calls_in(function.function.body) if getattr(each.callee, "name", "") == "probe"
    )
    return resolver.scope(function), call.arguments[0]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("probe(order.getId());", "Long"),
        ("probe(order.getLines().get(0).name());", "String"),
        ("probe(order.isPaid());", "boolean"),
        ("probe(store.find(1).orElseThrow());", "Order"),
        ("var made = Order.builder().lines(null).build(); probe(made);", "Order"),
        ("for (var line : order.getLines()) probe(line);", "Line"),
        ("all.stream().map(Order::getLines).forEach(each -> probe(each));", "List<Line>"),
        ("order.getByName().forEach((name, line) -> probe(line));", "Line"),
        ("probe(all.stream().map(each -> each.getId()).collect(Collectors.toList()));", "List<Long>"),
        (
            "probe(all.stream().collect(Collectors.toMap(each -> each.getId(), each -> each)));",
            "Map<Long, Order>",
        ),
        ("probe(convert(all, each -> each.getLines()));", "List<List<Line>>"),
        ("probe(make(Order.Line.class));", "Line"),
        ("if (all.isEmpty()) { int shadowed = 1; } probe(shadowed);", "String"),
        ("Object any = null; if (any instanceof Order known) probe(known);", "Order"),
        ("probe(log);", "Logger"),
        ("long far = 40; probe(1 << far);", "int"),
        ("Short small = 1; probe(small + small);", "int"),
        ("probe('a' + 1);", "int"),
        ("probe(unknown.call());", "None"),
    ],
)
def test_static_types(code, expected):
    scope, expression = probe(code)

    assert str(scope.type_of(expression)) == expected


def test_a_library_type_gets_its_package_from_the_imports():
    names = []
    for written in ("File", "String", "ArrayList<>"):
        scope, expression = probe(f"probe(new {written}());")
        names.append(scope.type_of(expression).name)

    assert names == ["java.io.File", "java.lang.String", "java.util.ArrayList"]


@pytest.mark.parametrize(
    ("code", "line"),
    [("probe(store.find(1));", 3), ('probe(orders.find("a"));', 4), ("probe(store.save(order));", 5)],
)
def test_a_call_reaches_the_right_overload_of_the_implementation(code, line):
    scope, call = probe(code)
    (target,) = scope.targets(call)

    assert (target.path, target.function.line) == ("shop/OrderStore.java", line)
    assert [site.caller.label for site in scope.resolver.callers(target)] == ["User.run"]


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("probe(Order.TABLE);", "t_order1"),
        ('String a = "x"; probe(1 + 2 + a);', "3x"),
        ('String a = "x"; a = input(); probe(a);', None),
        ("probe(Names.LOOP);", None),
        ("probe(shadowed);", None),
    ],
)
def test_constants(code, value):
    scope, expression = probe(code)

    assert scope.constant(expression) == value


def test_a_method_for_another_array_overrides_nothing():
    code = """class A<T> { void f(int[] a) {} void g(T[] a) {} }
        class B extends A<String> { void f(String[] a) {} void g(String[] a) {} }"""
    resolver = index_of({"A.java": code}).resolver

    assert [len(resolver.overridden(each)) for each in resolver.functions_in("A.java")[2:]] == [0, 1]


def test_a_module_of_node_has_one_name():
    resolver = index_of({"a.ts": "import { exec } from 'node:child_process'\nexec('ls')"}).resolver
    (code,) = resolver.functions_in("a.ts")
    (call,) = calls_in(code.function.body)

    assert resolver.scope(code).qualified_name(call.callee) == "child_process.exec"


def test_properties_are_inherited_with_their_generics():
    resolver = index_of(SHOP).resolver
    properties = resolver.properties(resolver.find_type("shop.Order").as_type())

    assert {name: (str(each.type), each.is_writable) for name, each in properties.items()} == {
        "id": ("Long", False),
        "lines": ("List<Line>", True),
        "isPaid": ("boolean", True),
        "byName": ("Map<String, Line>", True),
    }


def test_of_two_modules_with_one_class_the_nearer_is_meant():
    files = {
        f"{module}/src/shop/Order.java": "package shop; class Order {}" for module in ("admin", "portal")
    }
    resolver = index_of(files | {"portal/src/shop/Use.java": "package shop; class Use {}"}).resolver

    assert (
        resolver.resolve_type("Order", "portal/src/shop/Use.java").declared.path
        == "portal/src/shop/Order.java"
    )


def test_classes_that_extend_each_other_end():
    resolver = index_of(
        {"A.java": "class A<T> extends B<A<T>> { int a; } class B<T> extends A<B<T>> { int b; }"}
    ).resolver
    first = resolver.find_type("A")

    assert set(resolver.properties(first.as_type())) == {"a", "b"}
    assert [each.name for each in resolver.subtypes(first)] == ["B"]


def test_mapper_methods_and_their_statements():
    resolver = index_of(
        {
            "shop/Mapper.java": '''package shop; interface Mapper {
                String TABLE = "orders";
                int find(String sort);
                @Select({"select * from " + TABLE,
                         "where id = ${id}"})
                int one(String id);
                @Select("""
                    select *
                    from ${table}
                    """)
                int block(String table);
            }''',
            "Mapper.xml": '<mapper namespace="shop.Mapper"><select id="find">'
            '<include refid="Common.sorted"><property name="by" value="${sort}"/></include></select>'
            "</mapper>",
            "Common.xml": '<mapper namespace="Common">\n<sql id="sorted">order by ${by}</sql></mapper>',
        }
    ).resolver
    methods = resolver.functions_in("shop/Mapper.java")
    statements = [resolver.statements_of(method)[0] for method in methods]
    reads = [
        (each.expression, each.path, each.line)
        for found in statements
        for each in found.statement.placeholders
    ]

    assert reads == [("sort", "Common.xml", 2), ("id", None, 5), ("table", None, 9)]
    assert [resolver.mapper_methods(each)[0] for each in statements] == methods


def test_python_imports_and_calls():
    resolver = index_of(
        {
            "backend/app/__init__.py": "",
            "backend/app/json.py": "def loads(): ...",
            "backend/app/store/__init__.py": "from .orders import *",
            "backend/app/store/orders.py": "class Orders:\n    def find(self): ...\nshared = Orders()",
            "backend/app/api.py": "import json\nimport os.path as p\nfrom app import store\n"
            "from .store.orders import Orders as O\n"
            "def run(given: O | None):\n    store.shared.find(); given.find(); json.loads(); p.join()",
        }
    ).resolver
    function = resolver.functions_in("backend/app/api.py")[1]
    scope, calls = resolver.scope(function), calls_in(function.function.body)

    assert [[each.label for each in scope.targets(call)] for call in calls] == [
        ["Orders.find"],
        ["Orders.find"],
        [],
        [],
    ]
    assert scope.qualified_name(calls[-1].callee) == "os.path.join"


def test_navigation():
    index = index_of(
        SHOP
        | {
            "app/Use.java": """package app; import shop.*;
                class Use { OrderStore orders; Other other;
                    void a() { orders.save(null); } // save
                    void b() { other.save("save"); } }
                class Other { void save(String text) {} }""",
            "main.go": 'package main\nfunc save() {}\nfunc main() {\n  save()\n  print("save")\n}',
        }
    )

    assert [(each.path, each.line) for each in definitions(index, "shop.OrderStore#save")] == [
        ("shop/OrderStore.java", 5)
    ]
    assert [each.name for each in references(index, "save")] == ["Use.a", "Use.b", "main"]
    assert [each.name for each in references(index, "OrderStore.save")] == ["Use.a"]
    assert [each.name for each in outline(index, "main.go")] == ["save", "main"]
