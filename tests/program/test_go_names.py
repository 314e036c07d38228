import pytest

from redline.git.snapshot import Snapshot
from redline.program.index import Index
from redline.program.navigation import definitions, references
from redline.program.walking import called_name, calls_in

SHOP = {
    "go.mod": "module example.com/shop/v2 // the shop\n\nreplace other.org/money => ./third/money\n",
    "third/money/money.go": "package money\nfunc Round(a int) float64 { return 0 }\n",
    "tools/go.mod": 'module "example.com/tools"\n',
    "tools/text-go/text.go": 'package words\nconst Prefix = "t_"\nfunc Upper(a string) string { return a }\n',
    "store/types.go": """package store
import ("database/sql"; "io"; "sync"; "example.com/tools/text-go")
const Table = words.Prefix + "order"
type (
    Order struct { Base; Lines []*Line; ByName map[string]Line; Meta struct{ Tags []string } }
    Line struct{ Count int }
    Lines []Line
    Same = Order
)
type Base struct{ ID int64 }
type Finder interface { Find(id int) (*Order, error) }
type Store interface { Finder; io.Closer; Save(o *Order) error }
type SQL struct { *sql.DB }
type Box[T any] struct{ Value T }
type Locked struct{ sync.Mutex }
var Default, failure = Open()
var Events = make(chan Line)
""",
    "store/sql.go": """package store
func Open() (*SQL, error) { return nil, nil }
func (s *SQL) Find(id int) (*Order, error) { return nil, nil }
func (s *SQL) Save(o *Same) error { return nil }
func (b Base) Key() string { return "" }
func (b *Box[U]) Get() U { return b.Value }
func (l *Locked) Find(id int) (*Order, error) { return nil, nil }
func First[T any](all []T) T { return all[0] }
func Zero[T any]() (zero T) { return }
func All() func(func(string, Line) bool) { return nil }
""",
    "store/open_linux.go": "package store\nfunc Platform() {}\n",
    "store/open_windows.go": "package store\nfunc Platform() {}\n",
    "store/sql_test.go": "package store_test\nfunc Open() {}\n",
    "cache/cache.go": """package cache
import s "example.com/shop/v2/store"
type reader struct{}
func (reader) Find(key int) (*s.Order, error) { return nil, nil }
type Cache struct { reader }
func (c *Cache) Save(o *s.Order) error { return nil }
type Other struct{}
func (Other) Find(name string) (*s.Order, error) { return nil, nil }
""",
    "sql/sql.go": "package sql\nfunc Open() {}\n",
}
CALLER = """package main
import (
    "database/sql"; "net/http"; "github.com/gin-gonic/gin"; "example.com/shop/v2/store"; . "other.org/money"
)
func run(o *store.Order, all store.Store, finder store.Finder, c *gin.Context, r *http.Request) {
    %s
}
"""


def scope_of(code, files=SHOP):
    index = Index(Snapshot.of(files | {"main.go": CALLER % code}))
    (function,) = index.resolver.functions_in("main.go")
    (probe,) = [call for call in calls_in(function.function.body) if called_name(call) == "probe"]
    return index.resolver.scope(function), probe.arguments[0]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("probe(o.Lines[0].Count)", "int"),
        ("probe(o.ID + 1)", "int64"),
        ("probe(o.Base.Key())", "string"),
        ("probe(o.Meta.Tags[1:][0])", "string"),
        ("a, err := all.Find(1); probe(a)", "store.Order"),
        ("a, err := all.Find(1); probe(err)", "error"),
        ("for k, line := range o.ByName { probe(k) }", "string"),
        ("for _, line := range (store.Lines{}) { probe(line) }", "store.Line"),
        ("for line := range store.Events { probe(line) }", "store.Line"),
        ("for _, line := range store.All() { probe(line) }", "store.Line"),
        ("for i := range o.ID { probe(i) }", "int64"),
        ("line, ok := <-store.Events; probe(line)", "store.Line"),
        ("probe(store.First(o.Lines))", "store.Line"),
        ("probe(store.Zero[store.Line]())", "store.Line"),
        ("probe(new(store.Box[store.Line]).Get())", "store.Line"),
        ("probe(store.Lines(nil)[0])", "store.Line"),
        ("probe(store.Same{})", "store.Order"),
        ("probe(append(o.Lines, nil)[0])", "store.Line"),
        ("switch v := any(o).(type) { case *store.Line: probe(v) }", "store.Line"),
        ("f := func() *store.Line { return nil }; probe(f())", "store.Line"),
        ("type row struct{ A bool }; var a []row; probe(a[0].A)", "bool"),
        ("probe(Round(1))", "float64"),
        ('rows, _ := store.Default.Query(""); probe(rows)', "database/sql.Rows"),
        ('db, _ := sql.Open("", ""); tx, _ := db.Begin(); probe(tx)', "database/sql.Tx"),
        ('probe(c.Request.URL.Query()["a"][0])', "string"),
        ("var a struct{ *store.Order }; probe(a.Key())", "string"),
        ("store := o; probe(store.ID)", "int64"),
        ("probe(unknown.New())", None),
    ],
)
def test_types(code, expected):
    scope, value = scope_of(code)
    found = scope.type_of(value)
    assert (found and found.name) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("probe(store.Open())", ["Open"]),
        ("probe(sql.Open())", []),
        ("probe(store.Platform())", ["Platform", "Platform"]),
        ("probe(o.Key())", ["Base.Key"]),
        ("key := o.Key; probe(key())", ["Base.Key"]),
        ("probe(store.Base.Key(o.Base))", ["Base.Key"]),
        ("probe(finder.Find(1))", ["Locked.Find", "SQL.Find", "reader.Find"]),
        ("probe(all.Find(1))", ["SQL.Find", "reader.Find"]),
        ("probe(all.Save(o))", ["Cache.Save", "SQL.Save"]),
    ],
)
def test_targets(code, expected):
    scope, call = scope_of(code)
    assert sorted(each.label for each in scope.targets(call)) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('probe(store.Table + "s")', "t_orders"),
        ('a := "b"; probe(a)', "b"),
        ('a := "b"; scan(&a); probe(a)', None),
    ],
)
def test_constants(code, expected):
    scope, value = scope_of(code)
    assert scope.constant(value) == expected


def test_callers_come_through_interfaces_and_files_that_never_name_the_type():
    crowd = {f"other/f{n}.go": "package other\n// Find Save\n" for n in range(40)}
    scope, _ = scope_of("probe(finder.Find(1)); store.Default.Save(nil)", SHOP | crowd)
    resolver = scope.resolver
    functions = {
        each.label: each for path in SHOP if path.endswith(".go") for each in resolver.functions_in(path)
    }
    called = [name for name, each in functions.items() if each.owner and resolver.callers(each)]
    assert called == ["Finder.Find", "SQL.Find", "SQL.Save", "Locked.Find", "reader.Find"]


def test_implementations_are_found_without_parsing_the_users_of_a_name(monkeypatch):
    from redline.program.go import frontend

    users = {f"use/f{n}.go": f"package use\nfunc f{n}() {{ a.Find(1) }}\n" for n in range(20)}
    read, texts = frontend.read_go, []
    monkeypatch.setattr(frontend, "read_go", lambda text: texts.append(text) or read(text))
    scope, call = scope_of("probe(finder.Find(1))", SHOP | users)
    assert len(scope.targets(call)) == 3
    assert not set(texts) & set(users.values())


def test_a_type_parameter_has_the_methods_of_its_constraint():
    generic = """package store
        type Pool[F Finder] struct{ all []F }
        func (p Pool[G]) first() { p.all[0].Find(1) }
        func each[S ~[]Base](all S) { for _, one := range all { one.Key() } }
    """
    index = Index(Snapshot.of(SHOP | {"store/generic.go": generic}))
    first, each = map(index.calls.outgoing, index.resolver.functions_in("store/generic.go"))
    assert (len(first), [edge.callee.label for edge in each]) == (3, ["Base.Key"])


def test_a_checkout_without_go_mod_resolves_its_own_packages_only():
    files = {path: text for path, text in SHOP.items() if path.startswith(("store/", "sql/"))}
    main = 'package main\nimport ("github.com/a/shop/store"; "database/sql")\n'
    main += "func f() { store.Open(); sql.Open() }\n"
    index = Index(Snapshot.of(files | {"main.go": main}))
    edges = index.calls.outgoing(index.resolver.functions_in("main.go")[0])
    assert [edge.callee.path for edge in edges] == ["store/sql.go"]


def test_navigation_tells_namesakes_apart():
    index = scope_of("probe(1)\nfinder.Find(1)\no.Key()\nc.Key()")[0].resolver.index
    assert [each.path for each in definitions(index, "SQL.Find")] == ["store/sql.go"]
    assert [each.line for each in references(index, "SQL.Find")] == [7]
    assert references(index, "Other.Find") == []
    assert [each.line for each in references(index, "Base.Key")] == [8]
