import pytest

from redline.git.snapshot import Snapshot
from redline.program import ir
from redline.program.conditions import Conditions
from redline.program.go.frontend import read_go
from redline.program.go.types import spelling
from redline.program.graph_builder import build_graph
from redline.program.index import Index
from redline.program.locals import Locals
from redline.program.walking import called_name, calls_in, walk, without_positions


def show(node):
    match node:
        case tuple():
            return "{" + "; ".join(map(show, node)) + "}"
        case ir.Constant():
            return repr(node.value)
        case ir.Name():
            return node.name
        case ir.TypeName():
            return spelling(node)
        case ir.Member():
            return f"{show(node.owner)}.{node.name}"
        case ir.Subscript():
            return f"{show(node.owner)}[{show(node.key)}]"
        case ir.Evaluate():
            return show(node.value)
        case ir.Operation():
            return f"{node.operator}({', '.join(map(show, node.operands))})"
        case ir.Call():
            types = "".join(f"<{show(each)}>" for each in node.type_arguments)
            return f"{show(node.callee)}{types}({', '.join(map(show, node.arguments))})"
        case ir.Declare():
            return f"let {node.name}" + (f" = {show(node.value)}" if node.value else "")
        case ir.Assign():
            return f"{show(node.target)} = {show(node.value)}"
        case ir.Pair():
            return f"{show(node.key)}: {show(node.value)}"
        case str() | bool():
            return str(node)
    values = [getattr(node, name) for name in node.__struct_fields__ if name not in ("line", "start", "end")]
    return f"{type(node).__name__}({' '.join(show(value) for value in values if value)})"


def function_of(code, results=""):
    facts = read_go(f"package a\nfunc f(p, q T) {results} {{ {code} }}\n")
    assert not facts.damaged_lines
    return facts.functions[-1]


@pytest.mark.parametrize(
    ("code", "lowered"),
    [
        (r'"a\x41\101\u00e9\xc3\xa9\n"', repr("aAAéé\n")),
        ("`a\\n`", repr("a\\n")),
        (r"'\xe9'", "'é'"),
        (
            "g(0x1F, 0o17, 017, 0b1_1, 1e3, 0x1p-2, 0xe, -4, 2i)",
            "g(31, 15, 15, 3, 1000.0, 0.25, 14, -4, imaginary(2))",
        ),
        (
            "g(nil, true, &p, *p, <-p, ^p, p...)",
            "g(None, True, address(p), dereference(p), receive(p), ^(p), ...(p))",
        ),
        ("p[1:]", "slice(p, 1, None)"),
        ("p.(*b.T)", "Cast(*b.T p True)"),
        ("string([]byte(p))", "Cast(string Cast([]byte p))"),
        ("(*T)(p)", "Cast(*T p)"),
        ("(*q)(p)", "dereference(q)(p)"),
        ("make(map[string]int, 4)", "make<map[string, int]>(4)"),
        ("new(T)", "address(New(T))"),
        ("new(p)", "address(new(p))"),
        ("new(g(1))", "address(new(g(1)))"),
        ("g[int](p)", "g<int>(p)"),
        ("handlers[p](q)", "handlers[p](q)"),
        ("handlers[p.kind](q, 1)", "handlers[p.kind](q, 1)"),
        ("*p.table[Key](q)", "dereference(p.table[Key](q))"),
        ("&T{p: q}", "address(Record({'p': q} T))"),
        ("map[T]T{p: q}", "Record({p: q} map[T, T])"),
        ("gin.H{p: q}", "Record({p: q} gin.H)"),
        ("[]*T{{A: 1}}", "Items({address(Record({'A': 1} T))} []*T)"),
        ("func(a ...int) (n int) { return }", "Lambda({let a} {let n = 0; Jump(return n)} a int)"),
    ],
)
def test_expressions(code, lowered):
    assert show(function_of(f"_ = {code}").body[0].value) == lowered


@pytest.mark.parametrize(
    ("code", "lowered"),
    [
        ("a, p := g()", "let <results 1> = g(); let a = result(<results 1>, 0); p = result(<results 1>, 1)"),
        ("p, q = q, p", "let <value 1> = q; let <value 2> = p; p = <value 1>; q = <value 2>"),
        ("p, p.next = q, 1", "let <value 1> = q; p.next = 1; p = <value 1>"),
        ("_, ok := p[g()]", "let <value 1> = g(); let _ = p[<value 1>]; let ok = in(<value 1>, p)"),
        ("a, ok := p.(T)", "let a = Cast(T p); let ok = instanceof(p, T)"),
        ("var a string; var b *T; var c T", "let a = ''; let b = None; let c = New(T)"),
        ("const (\na = 1 << iota\n_\nb\n)", "let a = <<(1, 0); let _ = <<(1, 1); let b = <<(1, 2)"),
        ("p &^= 1; p++; *q = 2", "p = &^(p, 1); p = +(p, 1); dereference(q) = 2"),
        ("p <- 1; defer g(); go h()", "send(p, 1); defer(g()); go(h())"),
        ("if a := g(); a { panic(a) }", "Nested({let a = g(); If(a {Jump(throw a)})})"),
        ("panic := g; panic(1); nil := 2; g(nil)", "let panic = g; panic(1); let nil = 2; g(nil)"),
        ("for _, a := range p {}", "ForEach(let a p)"),
        ("for range 3 {}", "ForEach(let _ keys(3))"),
        (
            "for k, a := range p {}",
            "Nested({let <value 1> = p; ForEach(let a <value 1> {let k = keys(<value 1>)[?()]})})",
        ),
        ("for q = range p {}", "ForEach(let <item 1> keys(p) {q = <item 1>})"),
        (
            "switch p { case 1, 2: g(); fallthrough; default: }",
            "Switch(p {Case({1; 2} {g()}); Case({Jump(break)})})",
        ),
        ("switch { default: h(); case p, q: g() }", "If(||(p, q) {g()} {h()})"),
        (
            "switch a := p.(type) { case *T: g(a); case nil, int: }",
            "p; If(instanceof(p, *T) {let a = Cast(*T p); g(a)} "
            "{If(||(==(p, None), instanceof(p, int)) {let a = p})})",
        ),
        (
            "select { case q = <-p: case p <- 1: return }",
            "Switch(select(True) {Case({?()} {q = receive(p); Jump(break)}); "
            "Case({send(p, 1); Jump(return)})})",
        ),
        ("return p, nil", "Jump(return Items({p; None}))"),
    ],
)
def test_statements(code, lowered):
    assert show(function_of(code).body) == f"{{{lowered}}}"


@pytest.mark.parametrize(
    "code",
    [
        "goto end; no(); end: yes()",
        "again: yes(); if p { goto again }; return; no()",
        "outer: for { for { break outer }; no() }; yes()",
        "outer: for i := 0; p; yes() { for { continue outer }; no() }",
        "for { switch { case p: break; no(); default: return }; yes() }; no()",
        "for { switch p.(type) { case T: for { break }; yes() } }; no()",
        "for { select { case <-p: break }; yes() }; no()",
        "select { case <-p: yes(); return; case <-q: return }; no()",
        "select { case <-p: return; default: }; yes(); select {}; no()",
        "switch { case true: fallthrough; case false: yes() }; panic(1); no()",
    ],
)
def test_jumps_reach_what_they_should(code):
    body = function_of(code).body
    conditions = Conditions(build_graph(body))
    assert {called_name(call) for call in calls_in(body) if conditions.is_reachable(call)} == {"yes"}


@pytest.mark.parametrize(
    "code",
    [
        "a := 1; if a := 2; p { } else { _ = a }; use(a)",
        "a := 2; { a, b := 1, 3; use(a) }",
        "a := 1; a, b := 2, 3; use(a)",
        "a := 1; switch p { case 1: a := 2; case 2: use(a) }",
        "for a := 1; p; use(a) { a := 2 }",
        "a := 1; select { case a := <-p: case <-q: use(a) }",
        "a := 1; g(func() { a := 2 }); g(func() { use(a) })",
    ],
)
def test_a_name_means_the_declaration_of_its_block(code):
    function = function_of(code)
    (use,) = [call for call in calls_in(function.body) if called_name(call) == "use"]
    assert Locals(function, False).of(use.arguments[0]).value.value == 1


def test_nodes_have_the_bytes_of_their_source():
    text = 'package a\nfunc f() {\n\t名 := g("é").h(&T{A: 1})\n\tdefer 名.x[k](1)\n}\n'
    spelt = {text.encode()[node.start : node.end].decode() for node in walk(read_go(text).functions[0].body)}
    assert spelt >= {
        '名 := g("é").h(&T{A: 1})',
        'g("é")',
        'g("é").h',
        "T{A: 1}",
        "defer 名.x[k](1)",
        "名.x[k](1)",
    }


def test_a_function_is_the_same_wherever_it_stands():
    code = "func f() { a, b := g(); switch { case a: break } }\n"
    first, moved = (
        read_go(f"package a\n{before}{code}").functions[-1] for before in ("", "var x, y = h()\n")
    )
    assert without_positions(first) == without_positions(moved)


def test_declarations():
    facts = read_go("""package shop
import ( db "database/sql"; . "fmt"; "github.com/go-chi/chi/v5"; "gopkg.in/yaml.v3" )
type Order[T any] struct { *base.Model; ID, Total int `json:"id,omitempty" binding:"min=1"` }
type Store interface { io.Closer; Find(id int) (*Order, error) }
var ( limit = 10 )
func (o *Order[U]) Sum(rates ...float64) int {
    type row struct{ A int }
    return len([]row{})
}
""")
    assert [each.alias for each in facts.imports] == ["db", ".", "chi", "yaml"]
    assert [(each.name, each.kind, *map(show, each.supertypes)) for each in facts.types] == [
        ("Order", "class", "base.Model"),
        ("Store", "interface", "io.Closer"),
        ("Order.Sum.row", "class"),
    ]
    model, _, total = facts.types[0].fields
    assert (model.name, show(model.type), model.modifiers) == ("Model", "*base.Model", ("embedded",))
    assert [(tag.name, tag.arguments["value"].value) for tag in total.annotations] == [
        ("json", "id,omitempty"),
        ("binding", "min=1"),
    ]
    module, find, total_of = facts.functions
    assert show(module.body) == "{limit = 10}"
    assert (find.owner, find.body, show(find.returns)) == ("Store", None, "()[*Order, error]")
    assert [each.modifiers for each in total_of.parameters] == [("receiver",), ("variadic",)]
    assert (total_of.owner, total_of.type_parameters, total_of.end_line) == ("Order", ("U",), 9)


def test_long_chains_are_read_and_deep_nesting_is_refused():
    assert len(calls_in(function_of("p" + ".g()" * 3000).body)) > 3000
    assert len(calls_in(function_of("if p { g() }" + " else if q { g() }" * 2999).body)) == 3000
    index = Index(Snapshot.of({"a.go": "package a\nvar a = T" + "{" * 500 + "}" * 500}))
    assert index.facts("a.go") is None and "nested deeper" in index.failures["a.go"]


@pytest.mark.parametrize(
    "code", ["goto nowhere", "a, b := 1, 2, 3", "x := ", "var a", "for a, b, c := range {}", "g(,"]
)
def test_broken_code_keeps_its_neighbours(code):
    facts = read_go(f"package a\nfunc good() {{ run() }}\nfunc bad() {{ {code} }}\n")
    for function in facts.functions:
        Conditions(build_graph(function.body or ()))
    assert show(facts.functions[0].body) == "{run()}"
