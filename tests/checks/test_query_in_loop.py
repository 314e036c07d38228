import pytest

from tests.support.one_rule import places, review, scan

RULE = "query-in-loop"
DATA_ACCESS = """
@Mapper interface Members { Member find(Long id); }
interface Owners extends JpaRepository<Member, Long> {}
@FeignClient("stock") interface Stock { int left(Long id); }
@org.mapstruct.Mapper interface MemberMapper { Member copy(Long id); }
class Lists { static <A, B> List<B> convert(List<A> from, Function<A, B> change) {
    return from.stream().map(change).toList(); } }
"""


def java(body):
    code = f"""class Shop {{
    Members members; Owners owners; Stock stock; MemberMapper converter; JdbcTemplate jdbc; RestTemplate rest;
    Map<Long, Member> known;
    Object run(List<Long> ids, Optional<Long> maybe) {{
        {body}
    }}
    Member helper(Long id) {{ return members.find(id); }}
    @Cacheable("a") Member cached(Long id) {{ return members.find(id); }}
    Member remembered(Long id) {{ return known.computeIfAbsent(id, members::find); }}
    void recursive(Long id) {{ recursive(id); recursive(id); }}
}}"""
    return {"Data.java": DATA_ACCESS, "Shop.java": code}


@pytest.mark.parametrize(
    "body",
    [
        "for (Long id : ids) members.find(id);",
        "for (int i = 0; i < ids.size(); i++) owners.findById(ids.get(i));",
        "var each = ids.iterator(); while (each.hasNext()) stock.left(each.next());",
        "for (int i = ids.size() - 1; i >= 0; i--) members.find(ids.get(i));",
        "ids.forEach(this::helper);",
        "ids.sort(Comparator.comparing(id -> members.find(id).getName()));",
        "ids.stream().map(members::find).toList();",
        "ids.stream().filter(id -> { return helper(id) != null; }).count();",
        "ids.stream().collect(Collectors.toMap(id -> id, id -> members.find(id)));",
        "Lists.convert(ids, id -> members.find(id));",
        'for (Long id : ids) jdbc.queryForObject("select 1", Long.class, id);',
        'for (Long id : ids) { if (rest.getForObject("/a", String.class) != null) break; }',
    ],
)
def test_java_round_trips_for_each_element(body):
    assert places(scan(RULE, java(body))) == [("Shop.java", 5)]


@pytest.mark.parametrize(
    "body",
    [
        "for (Member member : owners.findAllById(ids)) print(member);",
        "for (Long id : ids) { if (id < 0) continue; members.find(id); break; }",
        "maybe.map(id -> members.find(id));",
        "ids.stream().findFirst().map(members::find);",
        "for (Long id : ids) { if (id > 0) { return members.find(id); } }",
        "for (List<Long> some : Lists.partition(ids, 500)) owners.findAllById(some);",
        "for (int i = 0; i < ids.size(); i += 500) owners.findAllById(ids.subList(i, i + 500));",
        "for (int attempt = 0; attempt < 3; attempt++) stock.left(1L);",
        "while (true) { if (owners.findAll(page).isEmpty()) break; }",
        "for (State state : State.values()) members.find(state.id);",
        "for (Long id : List.of(1L, 2L)) members.find(id);",
        "for (Long id : ids) { cached(id); remembered(id); recursive(id); converter.copy(id); "
        "known.get(id); }",
    ],
)
def test_java_loops_that_are_fine(body):
    assert scan(RULE, java(body)) == []


def test_a_query_put_into_a_helper_stands_there_with_the_untouched_loop_as_evidence():
    files = {
        "Data.java": DATA_ACCESS,
        "Names.java": "interface Names { String of(Long id); }",
        "NamesImpl.java": "class NamesImpl implements Names { Members members;\n"
        '  public String of(Long id) {\n    return "?";\n  }\n}',
        "Page.java": "class Page { Names names; void show(List<Long> ids) {\n  for (Long id : ids)\n"
        "    names.of(id);\n} }",
    }
    (finding,) = review(RULE, files, "NamesImpl.java", '"?"', "members.find(id).getName()")

    assert places([finding]) == [("NamesImpl.java", 3)]
    assert places(finding.evidence) == [("Page.java", 2), ("Page.java", 3), ("NamesImpl.java", 3)]


def test_an_old_loop_is_not_reported_when_its_method_is_edited():
    files = java("for (Long id : ids) members.find(id);")

    assert review(RULE, files, "Shop.java", "for (Long", "print(ids);\nfor (Long") == []


PYTHON = """import requests
from sqlalchemy.orm import Session
def load(db: Session, id):
    return db.get(Member, id)
def run(db: Session, ids, rows: dict):
    {}
"""
SCRIPT = """import axios from 'axios'
const http = axios.create()
const load = (id) => http.get(`/a/${id}`)
export async function run(ids) {
  %s
}"""


@pytest.mark.parametrize(
    ("body", "is_reported"),
    [
        ("return [load(db, id) for id in ids]", True),
        ("for id in ids: requests.get(f'/a/{id}')", True),
        ("for id in ids: Member.query.filter_by(id=id).first()", True),
        ("return {id: db.query(Member).get(id) for id in ids}", True),
        ("for id in ids: context.session.get(Member, id)", True),
        ("for id in ids: context.session.get(id)", False),
        ("for member in ids: member.order_set.filter(paid=True)", True),
        ("return [row for row in db.query(Member)]", False),
        ("for id in ids: db.add(rows.get(id))", False),
        ("for _ in range(3): requests.get('/a')", False),
        ("for name, id in {'first': ids[0], 'last': ids[-1]}.items(): load(db, id)", False),
        ("for at in range(0, len(ids), 100): db.execute(ids[at:])", False),
    ],
)
def test_python(body, is_reported):
    assert places(scan(RULE, {"shop.py": PYTHON.format(body)})) == ([("shop.py", 6)] if is_reported else [])


@pytest.mark.parametrize(
    ("body", "is_reported"),
    [
        ("await Promise.all(ids.map(load))", True),
        ("for (const id of ids) await prisma.member.findUnique({ where: { id } })", True),
        ("for (const id of ids) await Member.findByPk(id)", True),
        ("ids.forEach(id => { button(id).onclick = () => load(id) })", False),
        ("for (const id of ids) cache.get(id)", False),
        ("for (const id of ids) try { const it = await load(id); if (it.ok) return it } catch {}", False),
        ("for (const id of ids) try { show(await load(id)) } catch {}", True),
    ],
)
def test_typescript(body, is_reported):
    assert places(scan(RULE, {"shop.ts": SCRIPT % body})) == ([("shop.ts", 5)] if is_reported else [])


@pytest.mark.parametrize(
    ("package", "call", "lines"),
    [("django", "save(update_fields=['paid'])", [4]), ("django", "save(path)", []), ("docx", "save()", [])],
)
def test_saving_each_django_model_is_a_query(package, call, lines):
    code = f"import {package}\ndef pay(orders, path):\n    for order in orders:\n        order.{call}\n"

    assert [finding.line for finding in scan(RULE, {"shop.py": code})] == lines


@pytest.mark.parametrize(
    ("helper", "is_reported"),
    [
        ("if (!id) return null; return fetch(`/members/${id}`)", True),
        ("return send(`${BASE}/members`, id)", True),
        ("useEffect(() => { send('/members/' + id) })", True),
        ("return fetch(id)", False),
        ("watch(id).on('change', () => send('/members'))", False),
        ("if (!prices) prices = await send('/prices'); return prices[id]", False),
        ("if (id in known) return known[id]; return send('/prices')", False),
    ],
)
def test_a_helper_counts_if_it_asks_an_api_each_time(helper, is_reported):
    code = (
        "function send(url) { return fetch(url) }\n"
        f"async function one(id) {{ {helper} }}\n"
        "async function all(ids) { for (const id of ids) await one(id) }\n"
    )

    assert places(scan(RULE, {"shop.ts": code})) == ([("shop.ts", 3)] if is_reported else [])


def chain(depth, last):
    steps = [f"  Object h{at}(Long id) {{ return h{at + 1}(id); }}" for at in range(depth)]
    lines = ["class Shop { Members members;", "  void run(List<Long> ids) { for (Long id : ids) h0(id); }"]
    lines += [*steps, f"  Object h{depth}(Long id) {{ return {last}; }}", "}"]
    return {"Data.java": DATA_ACCESS, "Shop.java": "\n".join(lines)}


@pytest.mark.parametrize("depth", [6, 60, 300])
def test_a_query_is_found_below_any_number_of_helpers(depth):
    assert places(scan(RULE, chain(depth, "members.find(id)"))) == [("Shop.java", 2)]
    changed = review(RULE, chain(depth, "null"), "Shop.java", "null", "members.find(id)")
    assert places(changed) == [("Shop.java", depth + 3)]


def test_a_query_is_found_in_helpers_that_call_each_other():
    assert places(scan(RULE, chain(3, "id > 0 ? h0(id) : members.find(id)"))) == [("Shop.java", 2)]


def orders(method):
    code = f"""@Mapper interface Items {{ Item find(Long id); void insert(Item a); void update(Item a);
        List<Item> all(); List<Item> findByIds(List<Long> ids); void deleteById(Long id); }}
    @Mapper interface Logs {{ void insert(Item a); void insertBatch(List<Item> a); }}
    class Shop {{ Items items; Logs logs; Members members; Executor pool;
        {method}
        void settle(Item a) {{ items.update(items.find(a.id)); }}
    }}"""
    return {"Data.java": DATA_ACCESS, "Shop.java": code}


@pytest.mark.parametrize(
    ("body", "subjects"),
    [
        ("for (Item a : all) { members.find(a.buyer);\n members.find(a.seller); }", ["members.find"]),
        ("for (Item a : all) { items.find(a.id);\n for (Long b : a.ids) members.find(b); }", ["items.find"]),
        ("for (Item a : all) { members.find(a.buyer); items.insert(a); }", ["members.find"]),
        ("for (Item a : all) if (a.buyer != null) members.find(a.buyer);", ["members.find"]),
        ("for (Item a : items.all()) if (a.kind == GIFT) members.find(a.buyer);", ["members.find"]),
        ("for (Item a : all) logs.insert(a);", ["logs.insert"]),
        ("for (Item a : all) if (a.kind == GIFT) members.find(a.buyer);", []),
        ("for (Item a : all) items.insert(a);", []),
        ("for (Item a : all) items.update(a);", []),
        ("for (Item a : all) settle(a);", []),
        ("for (Item a : all) if (items.find(a.id) == null) items.insert(a);", []),
        ("for (Item a : all) try { logs.insert(a); } catch (Exception e) { failed.add(a); }", []),
        ("for (Item a : all) try { members.find(a.id); break; } catch (Exception e) { log(e); }", []),
        ("for (Item a : all) pool.execute(() -> members.find(a.id));", []),
        ("for (Item a : all) if (!seen.containsKey(a.id)) seen.put(a.id, members.find(a.id));", []),
        ("for (Item a : all) seen.computeIfAbsent(a.id, members::find);", []),
        ("all.stream().limit(3).forEach(a -> members.find(a.id));", []),
    ],
)
def test_a_loop_is_reported_once_and_only_if_it_could_be_batched(body, subjects):
    found = scan(RULE, orders(f"void run(List<Item> all) {{ {body} }}"))

    assert [each.subject for each in found] == subjects


@pytest.mark.parametrize(
    "method",
    [
        "void deleteAll(List<Long> ids) { for (Long id : ids) members.find(id); }",
        "void drop(List<Long> ids) { for (Item a : items.findByIds(ids)) logs.insert(a); }",
        "@PostConstruct void start() { load(); } private void load() { for (Item a : items.all()) "
        "members.find(a.id); }",
    ],
)
def test_ticked_ids_and_set_up_code_are_left_alone(method):
    assert scan(RULE, orders(method)) == []


def test_a_loop_that_gains_a_query_is_reported_at_that_one_and_not_when_it_loses_one():
    one, two = "members.find(a.id);", "members.find(a.id);\nitems.find(a.id);"
    files = [
        orders(f"void run(List<Item> all) {{ for (Item a : all) {{\n{each} }} }}") for each in (one, two)
    ]

    assert [each.subject for each in review(RULE, files[0], "Shop.java", one, two)] == ["items.find"]
    assert review(RULE, files[1], "Shop.java", one, "") == []


def test_a_request_put_into_a_function_that_an_object_holds():
    files = {
        "api.ts": "export const Api = {\n  name: async (id) => id,\n}",
        "page.ts": "import { Api } from './api'\n"
        "async function f(ids) { for (const id of ids) await Api.name(id) }",
    }

    assert places(review(RULE, files, "api.ts", "=> id", "=> fetch(`/names/${id}`)")) == [("api.ts", 2)]


@pytest.mark.parametrize(
    ("call", "lines"),
    [('QueryRow("select name from a where id = ?", id)', [5]), ('Exec("update a", id)', [])],
)
def test_go(call, lines):
    code = (
        'package shop\nimport "database/sql"\nfunc names(db *sql.DB, ids []int) {\nfor _, id := range ids {\n'
    )

    assert [each.line for each in scan(RULE, {"shop.go": f"{code}db.{call}\n}}\n}}"})] == lines


@pytest.mark.parametrize(("statement", "count"), [("SQL", 1), ("each", 0)])
def test_the_statements_of_a_script_are_no_round_trips_to_batch(statement, count):
    code = f"""import java.sql.*;
    class Shop {{ void run(Connection db, List<Line> lines) {{ for (Line each : lines) {{
        PreparedStatement prepared = db.prepareStatement({statement}); prepared.executeUpdate(); }} }} }}"""

    assert len(scan(RULE, {"Shop.java": code})) == count


@pytest.mark.parametrize("helpers", [1, 8])
def test_a_whole_table_is_known_however_far_it_is_handed_down(helpers):
    hops = "".join(f"void h{n}(List<Member> all) {{ h{n + 1}(all); h{n}(all); }}" for n in range(helpers))
    code = f"""class Shop {{ Members members; Owners owners;
        void run() {{ h0(owners.findAll()); }} {hops}
        void h{helpers}(List<Member> all) {{ for (Member each : all) members.find(each.getId()); }} }}"""

    assert [each.severity for each in scan(RULE, {"Data.java": DATA_ACCESS, "Shop.java": code})] == [
        "warning"
    ]
