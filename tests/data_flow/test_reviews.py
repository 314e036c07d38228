"""Flows as the command reports them for a change, and the work that this takes."""

import pytest

from redline.analysis.taint.engine import Engine
from redline.analysis.taint.operations import OPERATIONS
from redline.analysis.taint.project import label_of
from redline.analysis.taint.review import Review
from redline.analysis.taint.taints import ANY
from tests.data_flow.programs import run

SHOP = {
    "OrderController.java": """@RestController
class OrderController {
    OrderService orders;
    @GetMapping("/orders")
    List<Order> list(@Valid Search search) {
        return orders.sorted(search.getSort());
    }
}
""",
    "Search.java": "@Data\nclass Search {\n    String sort;\n}\n",
    "OrderService.java": "interface OrderService {\n    List<Order> sorted(String column);\n}\n",
    "Orders.java": """class Orders implements OrderService {
    OrderMapper mapper;
    public List<Order> sorted(String column) {
        Columns.require(column);
        return mapper.sorted(column);
    }
}
""",
    "Columns.java": """class Columns {
    static void require(String column) {
        if (!column.matches(Patterns.WORD)) throw new IllegalArgumentException();
    }
}
""",
    "Patterns.java": 'class Patterns {\n    static final String WORD = "[a-z]+";\n}\n',
    "OrderMapper.java": """interface OrderMapper {
    List<Order> sorted(@Param("column") String column);
}
""",
    "OrderMapper.xml": """<mapper namespace="OrderMapper">
  <select id="sorted">
    select * from orders order by ${column}
  </select>
</mapper>
""",
    **{f"Other{number}.java": f"class Other{number} {{ void run() {{}} }}\n" for number in range(8)},
}
RULE = "mybatis-string-substitution"


def edited(files, path, old, new):
    assert old in files[path]
    return files | {path: files[path].replace(old, new)}


UNGUARDED = edited(SHOP, "Orders.java", "        Columns.require(column);\n", "")


def review(repo, redline, before, after):
    repo.commit(before)
    repo.write(after)
    return [each for each in redline("review", "--format", "json").json["findings"] if each["rule"] == RULE]


@pytest.mark.parametrize(
    ("before", "after", "path"),
    [
        (SHOP, UNGUARDED, "Orders.java"),
        (
            SHOP,
            edited(SHOP, "Columns.java", "!column.matches(Patterns.WORD)", "column == null"),
            "Columns.java",
        ),
        (SHOP, edited(SHOP, "Patterns.java", "[a-z]+", "[^;]+"), "Patterns.java"),
        (edited(UNGUARDED, "OrderMapper.xml", "${", "#{"), UNGUARDED, "OrderMapper.xml"),
        (
            edited(UNGUARDED, "OrderController.java", "search.getSort()", '"id"'),
            UNGUARDED,
            "OrderController.java",
        ),
        (
            edited(UNGUARDED, "Search.java", "String", '@Pattern(regexp = "[a-z]+") String'),
            UNGUARDED,
            "Search.java",
        ),
        (
            edited(UNGUARDED, "OrderMapper.java", "List", "@SqlInjectionSafe List"),
            UNGUARDED,
            "OrderMapper.java",
        ),
    ],
)
def test_the_file_that_opens_a_flow_is_blamed(repo, redline, before, after, path):
    [finding] = review(repo, redline, before, after)
    assert (finding["path"], finding["severity"]) == (path, "critical")
    steps = list(dict.fromkeys(step["path"] for step in finding["evidence"]))
    assert steps == ["OrderController.java", "Orders.java", "OrderMapper.xml"]


def test_an_old_flow_is_not_reported_when_its_lines_move(repo, redline):
    assert (
        review(repo, redline, UNGUARDED, edited(UNGUARDED, "Orders.java", "    public", "\n\n    public"))
        == []
    )


def test_a_new_route_to_an_old_sink_is_new(repo, redline):
    route = "    @GetMapping Object more(String by) { return orders.sorted(by); }\n    @GetMapping("
    [finding] = review(
        repo, redline, UNGUARDED, edited(UNGUARDED, "OrderController.java", "    @GetMapping(", route)
    )
    assert (finding["path"], finding["line"]) == ("OrderController.java", 4)


def test_a_review_does_not_read_unrelated_files():
    hits, program = run(UNGUARDED, ["Orders.java"])
    assert len(hits["mybatis"]) == 1
    assert not [path for path in program.index._facts if path.startswith("Other")]


@pytest.mark.parametrize(
    ("argument", "severities"),
    [
        ("search.getSort()", [None]),
        ('search.getSort() == null ? "id" : "name desc"', []),
        ('"a" + search.getSort().length()', []),
        ('settings.find("order")', ["warning"]),
    ],
)
def test_a_splice_is_judged_by_what_can_reach_it(argument, severities):
    hits, _ = run(edited(UNGUARDED, "OrderController.java", "search.getSort()", argument))
    assert [hit.severity for hit in hits.get("mybatis", [])] == severities


@pytest.mark.parametrize(("parameter", "count"), [("String column", 1), ("int column", 0)])
def test_a_splice_without_callers_is_judged_by_its_type(parameter, count):
    files = {path: SHOP[path] for path in ("OrderMapper.java", "OrderMapper.xml")}
    hits, _ = run(edited(files, "OrderMapper.java", "String column", parameter))
    assert len(hits.get("mybatis", [])) == count


@pytest.mark.parametrize(
    ("statement", "lines"),
    [
        ("example.createCriteria().andNameLike(text); example.setOrderByClause(settings.find());", []),
        ("example.setOrderByClause(text);", [6]),
        ("example.createCriteria().and(text);", [4]),
    ],
)
def test_generated_criteria_are_silent_unless_request_data_reaches_them(statement, lines):
    hits, _ = run(
        {
            "Shop.java": f"""@RestController class Shop {{ Mapper mapper;
                @GetMapping void list(String text) {{ Example example = new Example(); {statement}
                mapper.selectByExample(example); }} }}""",
            "Mapper.java": "interface Mapper { void selectByExample(Example example); }",
            "Example.java": """@Data class Example { String orderByClause; List<Criteria> oredCriteria;
                Example() { oredCriteria = new ArrayList<>(); }
                Criteria createCriteria() { Criteria made = new Criteria();
                  oredCriteria.add(made); return made; }
                static class Criteria { List<Criterion> criteria = new ArrayList<>();
                  void andNameLike(String value) { criteria.add(new Criterion("name like", value)); }
                  void and(String condition) { criteria.add(new Criterion(condition, null)); } }
                record Criterion(String condition, Object value) {} }""",
            "Mapper.xml": """<mapper namespace="Mapper"><select id="selectByExample">
                <foreach collection="oredCriteria" item="criteria">
                <foreach collection="criteria.criteria" item="criterion">
                ${criterion.condition} #{criterion.value}
                </foreach></foreach>
                order by ${orderByClause}</select></mapper>""",
        }
    )
    assert [hit.line for hit in hits.get("mybatis", [])] == lines


def test_test_code_raises_nothing():
    assert run({f"src/test/java/{path}": text for path, text in UNGUARDED.items()})[0] == {}


def flask_view(body, rest=""):
    return {"views.py": f"import os\n\ndef view(request):\n p = request.args['p']\n{body}\n{rest}"}


@pytest.mark.parametrize(
    "files",
    [
        flask_view(
            "".join(f"{' ' * depth}for a{depth} in p:\n" for depth in range(1, 60))
            + " " * 60
            + "os.system(p)"
        ),
        flask_view(
            " os.system(f0(p, 1))",
            "".join(
                f"def f{n}(a, b):\n return f{n + 1}(a, 2 * b) + f{n + 1}(a, 2 * b + 1)\n" for n in range(60)
            )
            + "def f60(a, b):\n return f0(a, b) if unknown() else a",
        ),
        flask_view(" def again(a):\n  return again(a + a) if unknown() else a\n os.system(again(p))"),
        flask_view(
            " a = [p]\n a.append(a)\n b = {'a': a}\n b['b'] = b\n os.system(str(same(b)))",
            "def same(a):\n return a",
        ),
    ],
    ids=["nested loops", "exponential recursion", "recursive closure", "cyclic objects"],
)
def test_tangled_code_is_followed_to_its_end(files):
    hits, program = run(files)
    assert len(hits["command"]) == 1
    assert program.failures == {}


def test_each_handler_of_a_long_module_is_followed():
    route = "app.get('/', (req, res) => { ask('select ' + req.query.a, (rows) => res.json(rows)); });\n"
    helper = "function ask(sql, done) { db.query(sql, done); }\n"
    hits, program = run({"app.js": helper + route * 200})
    assert len({hit.evidence[0].line for hit in hits["sql"]}) == 200
    assert program.failures == {}


def test_data_from_a_source_several_services_down_is_followed_up():
    hits, _ = run(
        {
            "A.java": """@RestController class A { B b; JdbcTemplate jdbc;
                @GetMapping void run() { jdbc.execute(b.read().text); } }""",
            "B.java": "class B { C c; Note read() { return c.read(); } }",
            "C.java": """class C { HttpServletRequest request;
                Note read() { Note note = new Note(); note.text = request.getHeader("a"); return note; } }""",
            "Note.java": "class Note { String text; }",
        }
    )
    [hit] = hits["sql"]
    assert list(dict.fromkeys(step.path for step in hit.evidence)) == ["C.java", "B.java", "A.java"]


@pytest.mark.crashes
def test_a_fault_of_the_analysis_costs_one_file(monkeypatch):
    monkeypatch.setitem(OPERATIONS, "zip", lambda frame, call: 1 / 0)
    hits, program = run(flask_view(" os.system(p)") | {"pairs.py": flask_view(" zip(p, p)")["views.py"]})
    assert [hit.path for hit in hits["command"]] == ["views.py"]
    assert "ZeroDivisionError" in program.failures["pairs.py"]


OLD_FAULTS = {
    "Pages.java": """@RestController class Pages {
    JdbcTemplate jdbc;
    String last;
    @PostMapping void keep(String text) { last = text; }
    @GetMapping void old(String text) { jdbc.execute(text); Tools.run(); }
    @GetMapping void edited(String text) {
        int marker;
    }
}
""",
    "Tools.java": """class Tools {
    static HttpServletRequest request;
    static void run() { Runtime.getRuntime().exec(request.getHeader("a")); }
    static void md5() { MessageDigest.getInstance("MD5"); }
    static void hash(String name) { MessageDigest.getInstance(name); }
    static void configured() { MessageDigest.getInstance(Settings.HASH); }
}
""",
    "Settings.java": 'class Settings {\n    static final String HASH = "SHA-256";\n}\n',
    **{path: text for path, text in SHOP.items() if path.startswith("Other")},
}


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("Pages.java", "int marker;", "Tools.run(); Tools.md5();", []),
        ("Pages.java", "Tools.run();", "Tools.run(); int marker;", []),
        ("Pages.java", "int marker;", "jdbc.execute(last);", [("sql-injection", "Pages.java", 7)]),
        ("Pages.java", "int marker;", 'Tools.hash("MD5");', [("weak-hash", "Pages.java", 7)]),
        ("Settings.java", "SHA-256", "MD5", [("weak-hash", "Settings.java", 2)]),
    ],
)
def test_a_review_reports_only_what_the_edit_opens(repo, redline, path, old, new, expected):
    repo.commit(OLD_FAULTS)
    repo.write(edited(OLD_FAULTS, path, old, new))
    findings = redline("review", "--format", "json").json["findings"]
    flows = [each for each in findings if each["category"] == "security"]
    assert [(each["rule"], each["path"], each["line"]) for each in flows] == expected


@pytest.fixture
def solved(monkeypatch):
    labels = set()
    solve = Engine.solve
    monkeypatch.setattr(
        Engine,
        "solve",
        lambda engine, question: labels.add(label_of(question.routine)) or solve(engine, question),
    )
    return labels


@pytest.mark.parametrize(
    ("new", "expected"), [("long marker;", {"Pages.edited"}), ("int   marker ; // kept", set())]
)
def test_a_review_solves_only_code_that_changed(repo, redline, solved, new, expected):
    repo.commit(OLD_FAULTS)
    repo.write(edited(OLD_FAULTS, "Pages.java", "int marker;", new))
    redline("review")
    assert solved == expected


def test_a_new_helper_is_followed_from_the_call_that_came_with_it(repo, redline):
    helper = "    static void show(String text) { Runtime.getRuntime().exec(text); }\n    static void md5"
    after = edited(OLD_FAULTS, "Tools.java", "    static void md5", helper)
    repo.commit(OLD_FAULTS)
    repo.write(edited(after, "Pages.java", "int marker;", "Tools.show(text);"))
    findings = redline("review", "--format", "json").json["findings"]
    assert [each["rule"] for each in findings if each["category"] == "security"] == ["command-injection"]


@pytest.mark.parametrize(("export", "is_read"), [("export ", True), ("", False)])
def test_only_an_exported_variable_has_readers_in_other_files(repo, redline, solved, export, is_read):
    files = {
        "limits.js": f"import pick from 'pick'\n{export}const table = pick('a')\n"
        "export function own() { return table }\n",
        "other.js": "import * as limits from './limits'\nexport function other(row) { return row.table }\n",
        **{f"unrelated{number}.js": "export const one = 1\n" for number in range(8)},
    }
    repo.commit(files)
    repo.write(edited(files, "limits.js", "'a'", "'b'"))
    redline("review")
    assert "own" in solved
    assert ("other" in solved) == is_read


def test_a_static_under_an_unknown_key_has_no_label():
    assert label_of(ANY) == ""


@pytest.mark.parametrize(
    ("logged", "rule"), [("password", "secret-in-log"), ("order.card_number", "personal-data-in-log")]
)
def test_an_edit_that_logs_a_parameter_known_by_its_name_is_reported_once(repo, redline, logged, rule):
    code = (
        "def charge(order, password):\n    logger.info('Charging %s', {})\n\n\n"
        "def pay(order, password):\n    charge(order, password)\n"
    )
    repo.commit({"pay.py": code.format("order.id")})
    repo.write({"pay.py": code.format(logged)})
    assert redline("review", "--format", "json").found == [(rule, "pay.py", 2)]


def test_an_edit_that_makes_a_secret_of_a_callers_random_number_is_reported(repo, redline):
    files = {
        "Codes.java": "class Codes {\n  Sms sms;\n  void send() { sms.send(new Random().nextInt()); }\n}\n",
        "Sms.java": "class Sms {\n    void send(int number) {\n        int marker;\n    }\n}\n",
        **{path: text for path, text in SHOP.items() if path.startswith("Other")},
    }
    repo.commit(files)
    repo.write(edited(files, "Sms.java", "int marker;", 'String smsCode = "" + number; keep(smsCode);'))
    assert "weak-random" in [rule for rule, _, _ in redline("review", "--format", "json").found]


def test_a_function_that_stops_answering_one_way_and_hands_out_request_data(repo, redline):
    before = (
        "from flask import request\n\n\ndef fill(box):\n    return False\n\n\n"
        "def show():\n    box = {}\n    if fill(box):\n        eval(box['code'])\n"
    )
    repo.commit({"box.py": before} | {f"other{number}.py": "one = 1\n" for number in range(8)})
    repo.write({"box.py": before.replace("return False", "box['code'] = request.args['a']\n    return True")})
    result = redline("review", "--format", "json")
    assert result.json["status"] == "complete"
    assert "code-injection" in [rule for rule, _, _ in result.found]


@pytest.mark.crashes
def test_a_fault_in_comparing_one_edit_leaves_the_findings_of_the_others(repo, redline, monkeypatch):
    compare = Review._compare
    monkeypatch.setattr(
        Review,
        "_compare",
        lambda review, look: 1 / 0 if "Tools" in look.question.routine else compare(review, look),
    )
    repo.commit(OLD_FAULTS)
    after = edited(OLD_FAULTS, "Tools.java", "md5() {", "md5() { int marker;")
    repo.write(edited(after, "Pages.java", "int marker;", "jdbc.execute(text);"))
    result = redline("review", "--format", "json")
    assert [each["path"] for each in result.json["coverage"] if each["status"] == "failed"] == ["Tools.java"]
    assert ("sql-injection", "Pages.java", 7) in result.found


FILLER = {f"unrelated{number}.py": "def one(): return 1\n" for number in range(8)}
RUNNERS = FILLER | {
    "job.py": """import os
from flask import request
from lxml import etree
MODE = "safe"
class Echo:
    def run(self, text): print(len(text))
class Shell:
    def run(self, text): os.system(text)
class Job:
    def __init__(self, runner: Echo):
        self.runner = runner
        self.parser = etree.XMLParser(resolve_entities=False)
    def start(self): self.runner.run(request.args["a"])
    def parse(self): etree.fromstring(request.args["b"], self.parser)
def switched():
    if MODE == "open": os.system(request.args["c"])
"""
}


@pytest.mark.parametrize(
    ("old", "new", "kinds"),
    [
        ("self.runner = runner", "self.runner = Shell()", ["command"]),
        ("resolve_entities=False", "resolve_entities=True", ["xxe"]),
        ('"safe"', '"open"', ["command"]),
    ],
)
def test_a_first_value_opens_a_flow_in_its_readers(old, new, kinds):
    assert list(run(edited(RUNNERS, "job.py", old, new), ["job.py"], RUNNERS)[0]) == kinds


def test_a_fallback_of_the_same_class_leaves_a_fields_readers_alone(solved):
    after = edited(RUNNERS, "job.py", "= runner\n", "= runner if runner else Echo()\n")
    assert not run(after, ["job.py"], RUNNERS)[0]
    assert "Job.__init__" in solved
    assert "Job.start" not in solved


def test_a_new_version_is_followed_only_where_it_goes(solved):
    before = FILLER | {
        "a.py": 'VERSION = "1.0"\ndef show(text): print(text)\ndef other(text): print(text)\n'
        "def start(name):\n    show(VERSION)\n    other(name)\n"
    }
    run(edited(before, "a.py", "1.0", "1.1"), ["a.py"], before)
    assert "start" in solved
    assert "other" not in solved


def test_callers_are_not_asked_about_an_input_that_is_a_secret_by_its_name(solved):
    before = FILLER | {"a.py": "def keep(token):\n    pass\ndef caller(row):\n    keep(row.text)\n"}
    run(edited(before, "a.py", "pass", "csrf = token"), ["a.py"], before)
    assert solved == {"keep"}


def test_renaming_what_a_lambda_captures_leaves_the_callers_alone(solved):
    before = {f"unrelated{number}.js": "export const one = 1\n" for number in range(8)} | {
        "a.js": "export function make(text) {\n  const kept = text\n  return { run: () => kept }\n}\n"
        "export function caller(row) { return make(row.text) }\n"
    }
    run(edited(before, "a.js", "kept", "held"), ["a.js"], before)
    assert "make" in solved
    assert "caller" not in solved


def test_a_row_that_is_inserted_is_no_element_of_the_mapper(solved):
    before = {path: text for path, text in SHOP.items() if path.startswith("Other")} | {
        "NoteMapper.java": "interface NoteMapper extends BaseMapper<Note> {}\n",
        "Notes.java": "class Notes {\n  NoteMapper mapper;\n  void save(Note note) {\n    int marker;\n  }\n"
        "  void caller(Note note) { save(note); }\n}\n",
    }
    run(edited(before, "Notes.java", "int marker;", "mapper.insert(note);"), ["Notes.java"], before)
    assert "Notes.save" in solved
    assert "Notes.caller" not in solved


def test_a_scan_of_a_helper_is_not_blamed_for_its_callers_faults():
    files = FILLER | {
        "text.py": "def tidy(text):\n    return text.strip()\n",
        "views.py": "import hashlib, os\nfrom flask import request\nfrom text import tidy\n"
        "def store(password):\n    hashlib.md5(password)\n    os.system(tidy(request.args['a']))\n",
    }
    assert list(run(files, ["text.py"])[0]) == ["command"]
