import pytest

from redline.program import ir
from redline.program.java.frontend import read_java
from redline.program.java.mybatis import read_xml
from redline.program.python.frontend import read_python
from redline.program.reading import read_facts
from redline.program.walking import called_name, calls_in, walk


def show(node):
    """The intermediate form without its lines, short enough to compare."""
    match node:
        case tuple():
            return "[" + " ".join(map(show, node)) + "]"
        case ir.Constant():
            return repr(node.value)
        case ir.Name() | ir.TypeName(arguments=()):
            return node.name
        case ir.Member():
            return f"{show(node.owner)}.{node.name}"
        case ir.Evaluate():
            return show(node.value)
        case str() | bool():
            return str(node)
    values = [getattr(node, name) for name in node.__struct_fields__ if name not in ("line", "start", "end")]
    return f"{type(node).__name__}({' '.join(show(value) for value in values if value)})"


@pytest.mark.parametrize(
    ("code", "lowered"),
    [
        ("var a = b.c(1) + d + /* e */ f;", "Declare(a Operation(+ [Call(b.c [1]) d f]))"),
        ("i++; j -= 2;", "Assign(i Operation(+ [i 1]) x++) Assign(j Operation(- [j 2]) -=)"),
        (r"""f('\n', "\u4e2d\t\101", 0x1F, 010, 1_000L, -2.5f);""", r"Call(f ['\n' '中\tA' 31 8 1000 -2.5])"),
        (r"""f("\ud83d\ude00", "\ud83d");""", "Call(f ['😀' '\ufffd'])"),
        ('f("""\n    a \\\n    b\n      c\n    """);', r"Call(f ['a b\n  c\n'])"),
        ("f(A::new, a::b, A.class);", "Call(f [Operation(:: [A.<init>]) Operation(:: [a.b]) A.class])"),
        ("f(x -> x.y());", "Call(f [Lambda([Declare(x)] [Jump(return Call(x.y))])])"),
        ("int[] a = new int[]{1};", "Declare(a TypeName([] [int]) Cast(TypeName([] [int]) Items([1])))"),
        (
            "if (o instanceof A a) f(a);",
            "Declare(a A) If(Operation(instanceof [Assign(a Cast(A o)) A]) [Call(f [a])])",
        ),
        (
            "switch (k) { case 1, 2 -> a(); default -> { b(); } }",
            "Switch(k [Case([1 2] [Call(a) Jump(break)]) Case([Call(b) Jump(break)])])",
        ),
        (
            "switch (k) { case 1: a(); case 2: break; }",
            "Switch(k [Case([1] [Call(a)]) Case([2] [Jump(break)])])",
        ),
        (
            "x = switch (o) { case A a -> a; default -> { yield 0; } };",
            "Assign(x Call(Lambda([Switch(o [Case([Operation(?)] [Declare(a A o) Jump(return a)]) "
            "Case([Jump(return 0)])])] <block>)))",
        ),
        (
            "try (var r = open()) { a(); } catch (A | B e) { b(); } finally { c(); }",
            "Try([Call(a)] [Catch(Declare(e TypeName(| [A B])) "
            "[Call(b)])] [Call(c)] [Declare(r Call(open))])",
        ),
        (
            "for (int i = 0; ; i++) a();",
            "Declare(i int 0) While(True [Call(a)] [Assign(i Operation(+ [i 1]) x++)])",
        ),
        (
            "outer: for (A a : all) { continue outer; }",
            "Nested([ForEach(Declare(a A) all [Nested([Jump(continue continue outer)] continue outer)])] "
            "break outer)",
        ),
        ("new A(1) { void run() { b(); } };", "New(A [1] [Lambda([Call(b)] run)])"),
        ("synchronized (this) { a(); }", "Try([Call(a)] [Declare(<lock> this)])"),
    ],
)
def test_java_statements(code, lowered):
    facts = read_java(f"class T {{ void m() {{ {code} }} }}")

    assert not facts.damaged_lines
    assert show(facts.functions[0].body) == f"[{lowered}]"


def test_java_declarations():
    facts = read_java("""package shop.orders;
import java.util.*;
import static shop.Limits.MAX;
@Table(name = "orders", indexes = {@Index("a")})
public class Order<T extends Item> extends Base<List<? extends T>> implements Priced {
    static { load(); }
    @Id private Long id, other[];
    Order(String... notes) { super(notes); }
    record Line(int count) { Line { check(count); } }
    enum State { OPEN(1), PAID(2) { int code() { return 0; } }; int code() { return 1; } }
}""")
    order, line, state = facts.types

    assert facts.package == "shop.orders"
    assert [(each.module, each.name, each.is_static) for each in facts.imports] == [
        ("java.util", "*", False),
        ("shop.Limits", "MAX", True),
    ]
    assert (order.start_line, order.line, order.end_line, order.type_parameters) == (4, 5, 11, ("T",))
    assert show(order.supertypes) == "[TypeName(Base [TypeName(List [T])]) Priced]"
    assert show(order.annotations[0].arguments["indexes"]) == "Items([Call(Index [Keyword(value 'a')])])"
    assert [(each.name, show(each.type)) for each in order.fields] == [
        ("id", "Long"),
        ("other", "TypeName([] [Long])"),
    ]
    assert (line.name, line.kind, line.fields[0].modifiers) == ("Order.Line", "record", ("component",))
    assert [each.name for each in state.fields] == ["OPEN", "PAID"]
    assert [(each.owner, each.name, len(each.parameters)) for each in facts.functions] == [
        ("Order", "<static>", 0),
        ("Order", "<init>", 1),
        ("Order.Line", "<init>", 1),
        ("Order.State", "code", 0),
    ]


def test_each_call_of_a_chain_has_its_own_line():
    body = read_java("class A { void f() {\n a\n .b()\n .c(); } }").functions[0].body

    assert {called_name(call): call.line for call in calls_in(body)} == {"b": 3, "c": 4}


@pytest.mark.parametrize(
    ("code", "lowered"),
    [
        (
            r"""f(f"a{b!r:>3}{{c}}" 'd', r'\n', '\x41')""",
            r"Call(f [Operation(template ['a' b '{c}' 'd']) '\\n' 'A'])",
        ),
        ("f(*a, k=1, **b)", "Call(f [Operation(... [a])] [Keyword(k 1) Keyword(** b)])"),
        (
            "a, b = c",
            "Declare(<unpacked 1> c) Assign(a Subscript(<unpacked 1> 0)) Assign(b Subscript(<unpacked 1> 1))",
        ),
        (
            "x = a[1:] if a not in b else None",
            "Assign(x Conditional(Operation(! [Operation(in [a b])]) Operation(slice [a 1]) None))",
        ),
        (
            "f(x for x in a if x)",
            "Call(f [Call(a.map [Lambda([Declare(x)] [If(x [Jump(return x)])] <comprehension> "
            "[generator])])])",
        ),
        ("if (n := f()) is not None: pass", "If(Operation(!= [Assign(n Call(f)) None] True))"),
        ("with a() as b, c: d()", "Try([Call(d)] [Declare(b Call(a)) Declare(c)])"),
        (
            "try: a()\nexcept (A, B) as e: raise",
            "Try([Call(a)] [Catch(Declare(e TypeName(| [A B])) [Jump(throw)])])",
        ),
        (
            "match k:\n case 'a' | 'b': f()\n case [x]: g()\n case _: h()",
            "Switch(k [Case(['a' 'b'] [Call(f) Jump(break)]) Case([Operation(?)] "
            "[If(Operation(! [Operation(!= [k None])]) [Jump(throw)]) "
            "Assign(x Subscript(k 0)) Call(g) Jump(break)]) "
            "Case([Call(h) Jump(break)])])",
        ),
        ("x: Optional['list[A]'] = 1", "Declare(x TypeName(| [TypeName(list [A]) None]) 1)"),
        ("assert a, b", "If(Operation(! [a]) [Jump(throw b)])"),
    ],
)
def test_python_statements(code, lowered):
    facts = read_python(code + "\n")

    assert not facts.damaged_lines
    assert show(facts.functions[0].body) == f"[{lowered}]"


def test_python_declarations():
    facts = read_python("""import os.path as p
from ..db import Session as S
class Orders(Base, metaclass=M):
    limit: int = 10
    def __init__(self, session: S):
        self.session = session
    @app.get("/a", tags=[])
    async def find(self, user: Annotated[User, Depends(current)], *rest, n=1) -> A | None:
        @wraps(f)
        def inner(x=2): ...
""")
    find = facts.functions[-1]

    assert [(each.module, each.name, each.alias) for each in facts.imports] == [
        ("os.path", "", "p"),
        ("..db", "Session", "S"),
    ]
    assert [(each.name, show(each.type)) for each in facts.types[0].fields] == [
        ("limit", "int"),
        ("session", "S"),
    ]
    assert (find.owner, find.start_line, find.line, find.modifiers) == ("Orders", 7, 8, ("async",))
    assert (find.annotations[0].name, list(find.annotations[0].arguments)) == ("app.get", ["value", "tags"])
    assert [each.name for each in find.parameters] == ["self", "user", "rest", "n"]
    assert (show(find.parameters[1].type), find.parameters[1].annotations[0].name) == ("User", "Depends")
    assert show(find.returns) == "TypeName(| [A None])"
    assert show(find.body).startswith("[Declare(inner Call(Call(wraps [f]) [Lambda([Declare(x 2)]")


def test_mybatis_placeholders_are_traced_to_the_parameter():
    facts = read_xml("""<?xml version="1.0" encoding="GBK"?>
<!DOCTYPE mapper PUBLIC "-//mybatis.org//DTD Mapper 3.0//EN" "mybatis-3-mapper.dtd">
<mapper namespace="shop.OrderMapper">
  <sql id="order">order by ${alias}.${sort}</sql>
  <select id="find" resultType="Order">
    <bind name="like" value="'%' + query.name.trim() + '%'"/>
    <!-- ${commented}
    --> select 名称 from t where a <![CDATA[ < #{a,jdbcType=INTEGER} ]]>
    <if test="ids != null and ids.size() > 0">and name like #{like}
      <foreach collection="ids" item="each" index="at">#{each.id} ${at}</foreach></if>
    <include refid="order"><property name="alias" value="t"/></include>
  </select>
</mapper>""")
    (statement,) = facts.statements

    assert (statement.line, statement.end_line) == (5, 12)
    assert [(each.expression, each.line, each.is_spliced) for each in statement.placeholders] == [
        ("a", 8, False),
        ("query.name", 9, False),
        ("ids[].id", 10, False),
        ("ids[key]", 10, True),
        ("sort", 4, True),
    ]
    assert {each.expression for each in statement.conditions} == {"ids", "query.name"}


def test_broken_xml_keeps_the_statements_before_the_damage():
    facts = read_xml(
        '<mapper namespace="a">\n<select id="good">#{a}</select>\n<select id="bad">a < b</select>\n</mapper>'
    )

    assert facts.statements[0].placeholders[0].expression == "a"
    assert facts.damaged_lines == ((3, 4),)


def test_python_type_parameters_are_names():
    facts = read_facts("class Box[T: int = bool, *Ts]: pass\ndef first[U = str, **P](): pass\n", "python")
    assert facts.types[0].type_parameters == ("T", "Ts")
    assert facts.functions[-1].type_parameters == ("U", "P")


def test_python_handlers_without_brackets_catch_each_type():
    statement = read_facts("try: a()\nexcept A, B: pass\n", "python").functions[0].body[0]
    caught = statement.catches[0].variable
    assert (caught.name, [each.name for each in caught.type.arguments]) == ("", ["A", "B"])


@pytest.mark.parametrize("language", ["javascript", "typescript"])
@pytest.mark.parametrize("code", ["using a = f(), b = g();", "await using a = f(), b = g();"])
def test_using_declares_resources(language, code):
    body = read_facts(f"async function run() {{ {code} }}", language).functions[0].body
    assert [(each.keyword, each.name) for each in body] == [("using", "a"), ("using", "b")]


def test_java_keeps_throws_marks_on_locals_and_existing_resources():
    code = (
        "class A { void f() throws IOException, B.C { @Cleanup final var a = g(); try (a; var b = g()) {} } }"
    )
    function = read_java(code).functions[0]
    declared, attempt = function.body

    assert [each.name for each in function.throws] == ["IOException", "B.C"]
    assert (declared.keyword, [each.name for each in declared.annotations]) == ("final", ["Cleanup"])
    assert [(each.name, type(each.value)) for each in attempt.resources] == [("", ir.Name), ("b", ir.Call)]


def test_python_keeps_kinds_of_parameters_causes_class_code_and_where_imports_stand():
    facts = read_python(
        "if TYPE_CHECKING:\n  import a\nelse:\n  import b\n"
        "class C:\n  x = 1\n  register(x)\n"
        "def f(p, /, q, *rest, r):\n  import c\n  raise E from q\n"
    )
    module, function = facts.functions

    assert [(each.is_for_types, each.within) for each in facts.imports] == [
        (True, None),
        (False, None),
        (False, (8, 10)),
    ]
    assert [each.modifiers for each in function.parameters] == [
        ("positional-only",),
        (),
        ("variadic",),
        ("keyword-only",),
    ]
    assert function.body[0].cause.name == "q"
    assert "register" in map(called_name, calls_in(module.body))


def test_scripts_keep_imports_of_types_and_calls_after_extends():
    code = "import type { A } from 'a'\nimport { type B, C } from 'b'\nclass D extends mixin(C) {}"
    facts = read_facts(code, "typescript")

    assert [each.is_for_types for each in facts.imports] == [True, True, False]
    assert [each.name for each in facts.types[0].supertypes] == ["C", "ReturnType"]
    assert [called_name(each) for each in calls_in(facts.functions[0].body)] == ["mixin"]


def test_a_row_of_dashes_that_lost_its_comment_sign_stays_small():
    facts = read_facts("-" * 30 + "x\n", "javascript")
    assert sum(1 for each in facts.functions for _ in walk(each.body)) < 200
