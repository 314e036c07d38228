import subprocess
import sys

import pytest

from redline.analysis.sql.ddl import edits_in_sql
from tests.support.one_rule import places, review, scan

DDL = """-- create table gone (id int);
CREATE TABLE IF NOT EXISTS shop.`orders` (
  `id` bigint NOT NULL COMMENT 'it\\'s; the key, (really',
  member_id bigint,
  status int,
  total decimal(10, 2),
  note text,
  `key` varchar(20),
  deleted int,
  PRIMARY KEY (`id`),
  KEY by_member (member_id)
);
create table "members" ("id" int, "name" text, "status" int);
INSERT INTO jobs VALUES ('create table orders (bogus int)');
"""
MAPPER = """package shop;
@Data class Order { Long id; Long memberId; Integer status; BigDecimal total; String note; Date paidAt; }
interface OrderMapper { List<Order> run(Order order); }
"""
IF_STATUS = '<if test="status != null">'
IF_NOTE = '<if test="note != null">'


def mapper(sql, before=""):
    xml = f'<mapper namespace="shop.OrderMapper">{before}\n<select id="run">\n{sql}\n</select></mapper>'
    return {"db/schema.sql": DDL, "shop/OrderMapper.java": MAPPER, "OrderMapper.xml": xml}


# A line that starts with `!` is the one to be reported.
STATEMENTS = {
    "sql-unknown-column": [
        "select o.id,\n!o.name from orders o join members m on m.id = o.member_id",
        "select o.id from orders o\n!where x.status = 1",
        "select o.id from orders o join members m on m.id = o.member_id\n!where status = 1",
        "update orders set\n!totl = 1 where id = 1",
        "insert into orders (id,\n!by_member) values (1, 2)",
        f"select id from orders <where>\n!{IF_STATUS}and state = 1</if></where> ${{scope}}",
        '<choose><when test="id != null">select id from orders</when>\n'
        "!<otherwise>select bogus from orders</otherwise></choose>",
        'select `key`, total t from orders where note = "x" order by t',
        "select id from orders o where exists (select 1 from members where name = note and o.total > 0)",
        "select n, t.m from (select count(*) n, max(id) m from orders) t",
        "with big as (select id as no from orders) select no from big",
        "select anything from orders_${year} union select id from orders order by anything",
        "select id from orders join members using (id) where rownum &lt; 2",
        "insert into orders (id) values (1) on conflict (id) do update set total = excluded.total",
        "insert into orders (id) select id from members on duplicate key update total = values(total)",
        "delete o from orders o join members m on m.id = o.member_id where m.name = ''",
        "select timestampdiff(day, note, now()), @rank := 1 from orders",
    ],
    "sql-accidental-alias": [
        "select id, status, total,\n!note\nanything from orders",
        "select member_id id, status, total, note from orders",
        "select note id, status, total, note from orders",
        "select id from (select note id, status, total, deleted from orders) t",
        "select id, note from (select status, total, deleted,\n!note\nid from orders) t",
    ],
    "sql-syntax-error": [
        "select id,\n!total,\nfrom orders",
        "select o.id,\n!o.total\no.note from orders o",
        "update orders set\n!status = #{status}\nnote = #{note} where id = 1",
        "update orders set\n!status = #{status} and note = #{note} where id = 1",
        f"update orders <set>\n!{IF_STATUS}status = #{{status}}</if>\n{IF_NOTE}note = 1</if></set> "
        "where id = 1",
        f"select id from orders <where>{IF_STATUS}status = 1</if>\n!{IF_NOTE}note = 1</if></where>",
        f"select id from orders\n!where {IF_STATUS}status = 1</if>",
        f"select id from orders\n!{IF_STATUS}and status = 1</if>",
        'select id from orders where id in\n!<foreach collection="ids" item="i" open="(" '
        'close=")">#{i}</foreach>',
        "insert into orders (\n!id\nnote) values (1, 2)",
        "select id from orders\n!where (id = 1",
        "!select id，note from orders",
        'select id from orders where <if test="id == null">id > 0</if><if test="id != null">id = 1</if>',
        'select id from orders where id in (<foreach collection="ids" item="i" index="n">'
        '<if test="n > 0">,</if>#{i}</foreach>)',
        "select id from orders where note like '%' #{note} '%' and now() - interval #{id} day > note",
        "select extract(year from note), id from orders where id between 1 and 2 order by id, note "
        "limit 1, 2",
        '<foreach collection="all" item="o" separator=";">update orders set note = #{o.a} where id '
        "= 1</foreach>",
        "select o.note at time zone m.name from orders o, members m some vendor words",
        "select id -- first, (\nfrom orders /* and , */",
    ],
    "sql-insert-count": [
        "insert into orders (id,\n!status, note) values (#{id}, #{note})",
        f'insert into orders (id\n!{IF_NOTE}, note</if>) values (1 <if test="note != null and note '
        "!= ''\">, 2</if>)",
        "!insert into orders (id, note) select id from members",
        'insert into orders (id, note) values <foreach collection="all" item="o" open="(" separator="),(" '
        'close=")">#{o.id}, #{o.note}</foreach>',
        'insert into orders (id, note, total) values (<foreach collection="l" item="v" '
        'separator=",">#{v}</foreach>)',
    ],
    "sql-wrong-parameter": [
        "insert into orders (id, status, total) values (#{id},\n!#{total},\n#{status})",
        f"update orders <set>\n!{IF_STATUS}status = #{{total}},</if></set> where id = #{{id}}",
        "select id from orders where status = #{status}\n!and member_id = #{status}",
        "select id from orders where member_id = #{id}",
        "select id from orders where id = #{id} or member_id = #{id}",
    ],
    "sql-argument-count": [
        "select id from orders\n!where note like '%#{note}%'",
        "select id from orders\n!-- where note = #{note}",
    ],
    "mybatis-faulty-test": [
        "select id from orders\n!<if test=\"paidAt != null and paidAt != ''\">where 1 = 1</if>",
        "select id from orders\n!<if test=\"note == 'Y'\">where 1 = 1</if>",
        "select id from orders <if test=\"status != '' or status == 0\">limit 1</if>",
        'select id from orders\n!<if test="status = 1">where 1 = 1</if>',
        "select id from orders <if test=\"memberId != '' and note == 'Y'.toString() or status >= "
        '1">limit 1</if>',
    ],
    "sql-idle-condition": [
        "select id from orders where note = 'a'\n!or note = 'a'",
        "select id from orders where note = 'a' or note = 'b' or note = 'A'",
        "select id from orders where note = ${one} or note = ${other}",
        'select id from orders where <foreach collection="l" item="v" separator="or">note = \'${v}\''
        "</foreach>",
    ],
    "sql-null-comparison": ["select id from orders\n!where note != null"],
    "sql-write-without-where": [
        "!update orders set note = (select name from members where id = 1)",
        f"delete from orders\n!where 1 = 1 {IF_NOTE}and note = #{{note}}</if>",
        "delete from orders ${ew.customSqlSegment}",
    ],
    "sql-or-without-brackets": [
        f"select id from orders where id > 0 {IF_NOTE}and note = 1</if>{IF_STATUS}and status = 1</if>"
        'and (deleted = 0 <if test="total != null">or total = 1</if>)',
        f"select * from (select id from orders where id > 0 {IF_NOTE}and note = 1</if>{IF_STATUS}and "
        'status = 1</if>\n!<if test="total != null">or total = 1</if>) t',
        f"select id from orders where id > 0 {IF_NOTE}and note = 1</if>{IF_STATUS}and status = 1</if>\n"
        '!<if test="total != null">or total = 1</if>',
        "select id from orders where deleted = 0 and note like #{note}\n!or `key` like #{note}",
        "select id from orders where id = 1 and status = 2 or status = 3 and id = 4",
        "select id from orders where id = 1 or status = 2 and total = 3",
    ],
}


@pytest.mark.parametrize(("rule", "sql"), [(rule, sql) for rule, all in STATEMENTS.items() for sql in all])
def test_a_mappers_statement_is_reported_on_its_marked_line_or_not_at_all(rule, sql):
    marked = [number for number, line in enumerate(sql.split("\n"), 3) if line.startswith("!")]
    files = mapper(("\n" + sql).replace("\n!", "\n")[1:])

    assert places(scan(rule, files)) == [("OrderMapper.xml", line) for line in marked]


TWO = "select id from orders where id = ? and status = ?"
JAVA = "class A {{ JdbcTemplate db; Connection c; void f(long id, Object[] all) {{ {} }} }}"
CALLS = [
    ("A.java", JAVA.format(f'db.queryForObject("{TWO}", Long.class, id);'), True),
    ("A.java", JAVA.format(f'db.queryForList("{TWO}", Long.class, id, 1);'), False),
    ("A.java", JAVA.format(f'db.query("{TWO}", new Object[] {{id}}, mapper);'), True),
    ("A.java", JAVA.format(f'db.query("{TWO}", mapper, all);'), False),
    ("A.java", JAVA.format(f'var s = c.prepareStatement("{TWO}"); s.setLong(1, id); s.setInt(1, 2);'), True),
    ("A.java", JAVA.format(f'var s = c.prepareStatement("{TWO}"); s.setLong(1, id); s.setInt(2, 2);'), False),
    ("A.java", JAVA.format(f'var s = c.prepareStatement("{TWO}"); fill(s);'), False),
    ("a.py", f'SQL = "{TWO}"\ndef f(db, id):\n    db.execute(SQL, (id,))', True),
    ("a.py", f'def f(db, rest):\n    db.execute("{TWO}", (*rest,))', False),
    ("a.py", f'def f(db):\n    all = [1]\n    all.append(2)\n    db.execute("{TWO}", all)', False),
    ("a.ts", f"export function f(db) {{ db.prepare(`{TWO}`).get(1) }}", True),
    ("a.ts", f"export function f(db, more) {{ db.query(`{TWO} ${{more}}`, [1, 2, 3]) }}", False),
    ("a.go", f'package a\nfunc f(db *sql.DB, all []any) {{ db.Query("{TWO}", all...) }}', False),
    ("a.go", f'package a\nfunc f(db *sql.DB) {{ db.QueryRow("{TWO}", 1, 2).Scan(&a, &b) }}', True),
    ("a.go", f'package a\nfunc f() {{ rows, _ := db.Query("{TWO}", 1, 2); rows.Scan(&a, &b) }}', True),
    ("a.go", f'package a\nfunc f() {{ rows, _ := db.Query("{TWO}", 1, 2); rows.Scan(&a) }}', False),
    ("A.java", 'interface A { @Query("from O o where o.id = :id") O f(@Param("no") long id); }', True),
    ("A.java", """interface A { @Query("from O where id = :id and t = ':x'") O f(long id); }""", False),
]


@pytest.mark.parametrize(("path", "code", "is_wrong"), CALLS)
def test_placeholders_are_counted_against_arguments(path, code, is_wrong):
    assert len(scan("sql-argument-count", {path: code})) == is_wrong


@pytest.mark.parametrize(
    ("path", "code", "line"),
    [
        (
            "A.java",
            'interface A {\n@Select("select id " +\n"from orders " +\n"where bogus = 1") int f(); }',
            4,
        ),
        (
            "A.java",
            'interface A {\n@Query(nativeQuery = true, value = """\nselect id,\nbogus from '
            'orders""")\nint f(); }',
            4,
        ),
        ("a.py", 'def f(db):\n    db.execute("""\n        select id,\n        bogus from orders""")', 4),
        (
            "a.go",
            "package a\nconst q = `select id,\nbogus from orders`\nfunc f(db *sql.DB) { db.Query(q) }",
            3,
        ),
        ("a.ts", "db.exec(`CREATE TABLE jobs (id int)`)\ndb.prepare(`select id,\nbogus from jobs`)", 3),
    ],
)
def test_sql_in_code_keeps_its_lines(path, code, line):
    assert places(scan("sql-unknown-column", {"db/schema.sql": DDL, path: code})) == [(path, line)]


@pytest.mark.parametrize(
    ("call", "count"),
    [
        ("m.update(null, new LambdaUpdateWrapper<Order>().set(Order::getNote, id));", 1),
        ("m.delete(Wrappers.<Order>lambdaQuery().eq(id != null, Order::getId, id));", 1),
        ("lambdaUpdate().set(Order::getNote, id).update();", 1),
        ("m.delete(Wrappers.<Order>lambdaQuery().eq(Order::getId, id));", 0),
        ('var w = new UpdateWrapper<Order>(); w.set("a", 1).eq("id", id); m.update(null, w);', 0),
        ("var w = new UpdateWrapper<Order>(); limit(w); m.update(null, w);", 0),
    ],
)
def test_a_wrapper_needs_a_condition(call, count):
    assert (
        len(scan("sql-write-without-where", {"A.java": f"class A {{ void f(Long id) {{ {call} }} }}"}))
        == count
    )


def test_one_statement_drops_or_renames_several_tables():
    edits = edits_in_sql(
        "/*\nDROP TABLE old;\n*/\nDROP TABLE IF EXISTS a, s.b;\nRENAME TABLE c TO d, e TO f;"
    )

    assert [(each.table, each.new_name) for each in edits] == [("a", ""), ("b", ""), ("c", "d"), ("e", "f")]


def test_only_the_ddl_of_a_dump_counts():
    orders, members = edits_in_sql(DDL)

    assert list(orders.columns) == ["id", "member_id", "status", "total", "note", "key", "deleted"]
    assert (members.table, members.line) == ("members", 13)


@pytest.mark.parametrize(
    ("path", "before", "edit"),
    [
        ("db/migration/V2__note.sql", "-- next", "alter table orders change note remark text;"),
        ("db/migration/V2__note.sql", "-- next", "ALTER TABLE orders DROP COLUMN IF EXISTS note;"),
        ("db/migration/V2__note.sql", "-- next", "alter table orders rename to purchases;"),
        ("db/changelog/2.xml", "<!-- next -->", '<dropColumn tableName="orders" columnName="note"/>'),
    ],
)
def test_a_migration_is_blamed_for_the_statements_that_it_breaks(path, before, edit):
    text = f"<databaseChangeLog><changeSet>\n{before}\n</changeSet></databaseChangeLog>"
    files = mapper("select note from orders") | {path: text if path.endswith("xml") else f"\n{before}\n"}

    (finding,) = review("sql-unknown-column", files, path, before, edit)

    assert (finding.path, finding.line, finding.severity) == (path, 2, "critical")
    assert ("OrderMapper.xml", 3) in places(finding.evidence)


def test_a_column_renamed_in_one_of_several_dumps_is_reported_there():
    entity = '@TableName("orders") class Order { String note; } interface Orders extends BaseMapper<Order> {}'
    files = mapper("select note from orders") | {"db/postgres.sql": DDL, "Order.java": entity}

    for rule in ("sql-unknown-column", "entity-field-without-column"):
        assert places(review(rule, files, "db/schema.sql", "note text", "remark text")) == [
            ("db/schema.sql", 7)
        ]


def test_migrations_apply_in_the_order_of_their_versions_and_undoing_ones_never():
    files = mapper("select a,\nb from t") | {
        "m/V1__t.sql": "create table t (a int, b int);",
        "m/V2__t.sql": "alter table t drop a, drop b;",
        "m/V10__t.sql": "alter table t add a int;\n-- +goose Down\nalter table t drop a;",
        "m/U2__t.sql": "alter table t add b int;",
    }

    assert places(scan("sql-unknown-column", files)) == [("OrderMapper.xml", 4)]


def test_a_fragment_of_another_file_is_reported_where_it_is_written():
    include = '<include refid="shop.Shared.columns"><property name="t" value="o"/></include>'
    shared = '<mapper namespace="shop.Shared">\n<sql id="columns">${t}.id, ${t}.bogus</sql></mapper>'
    files = mapper(f"select {include} from orders o") | {"Shared.xml": shared}

    assert places(scan("sql-unknown-column", files)) == [("Shared.xml", 2)]


def test_a_misspelt_column_of_a_result_map_is_reported():
    files = mapper(
        "select * from orders", '<resultMap id="m"><result column="memer_id" property="id"/></resultMap>'
    )
    files["OrderMapper.xml"] = files["OrderMapper.xml"].replace('id="run"', 'id="run" resultMap="m"')

    assert places(scan("sql-column-not-selected", files)) == [("OrderMapper.xml", 1)]


def test_a_column_of_a_nested_map_must_stay_selected():
    nested = (
        '<resultMap id="m"><association property="buyer" columnPrefix="buyer_" resultMap="b"/></resultMap>'
    )
    files = mapper("select o.*, m.name buyer_name from orders o, members m", nested)
    files["OrderMapper.xml"] = files["OrderMapper.xml"].replace('id="run"', 'id="run" resultMap="m"')
    files["shop/OrderMapper.java"] = (
        MAPPER.replace("Long id;", "Buyer buyer;") + "@Data class Buyer { String name; }"
    )

    (finding,) = review("sql-column-not-selected", files, "OrderMapper.xml", ", m.name buyer_name", "")

    assert "`Buyer.name`" in finding.message


def test_a_column_that_a_page_shows_must_stay_selected():
    files = mapper("select id, note from orders") | {
        "shop/Orders.java": "package shop;\n@RestController class Orders { OrderMapper m;\n"
        '@GetMapping("/orders") List<Order> all() { return m.run(null); } }',
        "web/page.js": "import axios from 'axios'\nexport async function show() {\n"
        "  const { data } = await axios.get('/orders')\n  return data[0].note\n}",
    }

    (finding,) = review("sql-column-not-selected", files, "OrderMapper.xml", "id, note", "id")

    assert finding.severity == "warning"
    assert ("web/page.js", 4) in places(finding.evidence)


@pytest.mark.parametrize(
    ("condition", "count"),
    [("", 1), ("and status = 1", 0), ("and id in (select id from orders where deleted = 0)", 0)],
)
def test_a_condition_that_only_moves_is_not_removed(condition, count):
    files = mapper("select id from orders where total > 0 and deleted = 0")

    assert (
        len(review("sql-condition-removed", files, "OrderMapper.xml", "and deleted = 0", condition)) == count
    )


def test_the_checks_do_not_import_the_parser_by_themselves():
    code = "import sys, redline.checks.sql.conditions; print('sqlglot' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


WRAPPERS = {
    "db/schema.sql": "create table wallet (id bigint, user_type int, balance int);\n",
    "src/Wallet.java": '@TableName("wallet")\nclass Wallet { Long id; Integer userType; Integer balance; }\n',
    "src/WalletMapper.java": """import java.util.List;
interface WalletMapper extends BaseMapper<Wallet> {
    default List<Wallet> ofType(int type) {
        return selectList(new QueryWrapper<Wallet>().eq(type > 0, "user_type", type));
    }
    default List<Wallet> among(List<Long> ids) {
        if (ids.isEmpty()) return List.of();
        return selectBatchIds(ids);
    }
    default int spend(Long id, int price) {
        return update(null, new LambdaUpdateWrapper<Wallet>().setSql("balance = balance - " + price)
            .eq(Wallet::getId, id).ge(Wallet::getBalance, price));
    }
}
""",
}


@pytest.mark.parametrize(
    ("rule", "old", "new", "named"),
    [
        ("sql-unknown-column", '"user_type"', '"userType"', "userType"),
        ("sql-unknown-column", '"balance = ', '"credit = ', "credit"),
        ("sql-condition-removed", ".ge(Wallet::getBalance, price)", "", "balance"),
        ("sql-faulty-wrapper", "if (ids.isEmpty()) return List.of();", "", "ids"),
    ],
)
def test_an_edit_that_breaks_a_wrapper_is_found(rule, old, new, named):
    assert scan(rule, WRAPPERS) == []

    (finding,) = review(rule, WRAPPERS, "src/WalletMapper.java", old, new)

    assert f"`{named}`" in finding.message


def test_a_statement_in_code_is_found_at_any_position_and_length():
    columns = ", ".join(f"column_number_{number}" for number in range(300))
    go = f'package a\nfunc f() {{ sqlx.GetContext(ctx, db, &order, "{TWO}", 1) }}'
    python = f'def f(db):\n    db.execute("select {columns} from orders where id = ?", (1, 2))'

    assert places(scan("sql-argument-count", {"a.go": go, "a.py": python})) == [("a.go", 2), ("a.py", 2)]
