"""Java and MyBatis code that does no harm, beside its twin that does."""

import pytest

from tests.support.one_rule import review, scan

APPLICATION = {"App.java": "@SpringBootApplication class App {}"}
BOOK = "@Data class Book { Long id; String title; Long shelfId; Integer listPrice; Integer salePrice; }"
DDL = "create table book (id int, title text, shelf_id int);"
ENDPOINT = '@RestController class Api { Shop shop; @GetMapping("/a") void all() { shop.load(); } }'


def severities(rule, files):
    return [each.severity for each in scan(rule, files)]


def shop(sql, before="", parameters=""):
    arguments = ", ".join("null" for _ in range(parameters.count("@")))
    return {
        "schema.sql": DDL,
        "Book.java": BOOK,
        "Books.java": f"interface Books {{ int run({parameters}); }}",
        "Shop.java": f"class Shop {{ Books books; public void load() {{ books.run({arguments}); }} }}",
        "Books.xml": f'<mapper namespace="Books">{before}\n<select id="run">{sql}</select></mapper>',
    }


@pytest.mark.parametrize(
    ("source", "count"),
    [
        ("select count(*) n from book union all select count(*) n from book where id = 1", 0),
        ("select count(*) n from book group by title", 1),
        ("select id n from book", 1),
    ],
)
def test_a_sum_of_counts_is_never_null(source, count):
    assert len(scan("sql-null-aggregate", shop(f"select sum(n) from ({source}) t"))) == count


@pytest.mark.parametrize(
    ("others", "severity"),
    [(APPLICATION, "info"), (APPLICATION | {"Api.java": ENDPOINT}, "warning"), ({}, "warning")],
)
def test_a_statement_whose_caller_nothing_calls(others, severity):
    assert severities("sql-unknown-column", shop("select isbn from book") | others) == [severity]


def test_a_nested_query_is_in_use():
    nested = '<resultMap id="m" type="Book"><association property="title" select="run"/></resultMap>'
    files = shop("select isbn from book", nested) | {"Shop.java": ""}

    assert severities("sql-unknown-column", files) == ["warning"]


def test_a_result_map_counts_once_it_is_used_or_changed():
    files = shop("select 1", '<resultMap id="row" type="Book"><result property="isbn"/></resultMap>')
    used = files | {"Books.xml": files["Books.xml"].replace('id="run"', 'id="run" resultMap="row"')}

    assert severities("unknown-property", files) == ["info"]
    assert severities("unknown-property", used) == ["critical"]
    assert review("unknown-property", files, "Books.xml", "isbn", "author")[0].severity == "critical"


@pytest.mark.parametrize(("name", "severity"), [("shelfId", "warning"), ("editor", "info")])
def test_an_unread_parameter_matters_if_it_has_a_column(name, severity):
    files = shop(
        "select title from book where id = #{id}", "", f'@Param("id") Long id, @Param("{name}") Long b'
    )

    assert severities("sql-wrong-parameter", files) == [severity]


@pytest.mark.parametrize(
    ("others", "severity"),
    [
        (APPLICATION, "info"),
        (APPLICATION | {"B.java": "class B { int f() { return Dice.roll(); } }"}, "warning"),
        ({}, "warning"),
    ],
)
def test_a_static_helper_that_nothing_calls(others, severity):
    dice = "class Dice { public static int roll() { return (int) Math.random() * 6; } }"

    assert severities("operator-precedence", {"Dice.java": dice} | others) == [severity]


@pytest.mark.parametrize(
    ("mark", "count"), [("@Transactional", 0), ("@Transactional(readOnly = true)", 1), ("", 1)]
)
def test_a_self_call_inside_the_transaction_of_another_bean(mark, count):
    files = {
        "Stock.java": "@Service class Stock { public void sell() { take(); }\n"
        "@Transactional public void take() {} }",
        "Till.java": f"@Service class Till {{ Stock stock; {mark} void pay() {{ stock.sell(); }} }}",
    }

    assert len(scan("spring-self-call", files)) == count


@pytest.mark.parametrize(("store", "count"), [("loanMapper", 0), ("userMapper", 1)])
def test_a_list_whose_rows_were_counted(store, count):
    code = f"""class A {{ void f() {{
        long open = {store}.selectCount(); if (open == 0) return;
        List<Loan> loans = loanMapper.selectList();
        bookMapper.selectBatchIds(convertSet(loans, Loan::getBookId)); }} }}"""

    assert len(scan("sql-faulty-wrapper", {"A.java": code})) == count


@pytest.mark.parametrize(("values", "count"), [("#{name}", 0), ("#{name}, #{roleId}", 1)])
def test_a_field_that_the_statement_does_not_save(values, count):
    files = {
        "User.java": "@Data class User { String name; Long roleId; }",
        "Users.java": f'interface Users {{ @Insert("insert into u values ({values})") int insert(User u); }}',
        "Api.java": '@RestController class Api { Users users; @PostMapping("/register")\n'
        "void register(@RequestBody User user) { users.insert(user); } }",
    }

    assert len(scan("mass-assignment", files)) == count


@pytest.mark.parametrize(("rest", "count"), [("else book.setSalePrice(cost);", 0), ("", 1)])
def test_a_property_that_is_chosen_from_several_values(rest, count):
    code = f"""class A {{ void f(Book book, Integer listPrice, Integer cost, boolean isNew) {{
        if (isNew) book.setSalePrice(listPrice);\n{rest} }} }}"""

    assert len(scan("mismatched-name", {"Book.java": BOOK, "A.java": code})) == count


@pytest.mark.parametrize(("names", "count"), [("abc", 0), ("a", 1)])
def test_an_id_that_goes_under_one_name_throughout(names, count):
    calls = "\n".join(f"{each}.setShelfId(book.getId());" for each in names)
    code = f"@Data class A {{ Long shelfId; void f(Book book, A a, A b, A c) {{ {calls} }} }}"

    assert len(scan("mismatched-name", {"Book.java": BOOK, "A.java": code})) == count


@pytest.mark.parametrize(("other", "severity"), [("Book", "warning"), ("String", "info")])
def test_a_property_that_is_set_to_itself(other, severity):
    code = f"class A {{ void f(Book book, {other} given) {{ book.setTitle(book.getTitle()); }} }}"

    assert severities("repeated-code", {"Book.java": BOOK, "A.java": code}) == [severity]
