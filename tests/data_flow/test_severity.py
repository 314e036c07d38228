"""How grave a finding is, where a library file has a say in that."""

import pytest

from tests.data_flow.programs import run


@pytest.mark.parametrize(
    ("function", "parameter", "severity"),
    [
        ("store", "password", None),
        ("sign_in", "password", None),
        ("md5_of", "text", None),
        ("fingerprint", "content", "info"),
        ("bucket_of", "salted_with_secret_key", "info"),
        ("make_signature", "secret", "info"),
    ],
)
def test_a_weak_hash_is_an_info_unless_it_may_guard_a_secret(function, parameter, severity):
    code = f"import hashlib\ndef {function}({parameter}):\n    return hashlib.md5({parameter}).hexdigest()\n"
    assert [hit.severity for hit in run({"a.py": code})[0]["weak-hash"]] == [severity]


@pytest.mark.parametrize(("method", "severity"), [("delete", "critical"), ("exists", "warning")])
def test_deleting_a_file_is_graver_than_testing_for_it(method, severity):
    code = f'@RestController class A {{ @GetMapping("/") void a(String p) {{ new File(p).{method}(); }} }}'
    assert [hit.severity for hit in run({"A.java": code})[0]["path"]] == [severity]


def severities(files, kind):
    return [hit.severity for hit in run(files)[0].get(kind, ())]


ADMIN = "@PreAuthorize(\"@ss.hasPermission('report:query')\")"


@pytest.mark.parametrize(
    ("guard", "statement", "severity"),
    [
        (ADMIN, "form.sql", "warning"),
        ("@PreAuthorize(\"@ss.hasPermission('system:user:list')\")", "form.sql", "warning"),
        (ADMIN, '"select * from t where " + form.sql', None),
        (ADMIN, "form.order", None),
        ("", "form.sql", None),
        ('@PreAuthorize("isAuthenticated()")', "form.sql", None),
        ("@PreAuthorize(\"hasAnyRole('USER', 'ADMIN')\")", "form.sql", None),
    ],
)
def test_an_administrators_console_is_not_critical(guard, statement, severity):
    code = f"""
    class Form {{ String sql; String order; }}
    @RestController class A {{
        JdbcTemplate jdbc;
        {guard} @PostMapping("/") void a(@RequestBody Form form) {{ run({statement}); }}
        void run(String sql) {{ jdbc.execute(sql); }}
    }}"""
    assert severities({"A.java": code}, "sql") == [severity]


@pytest.mark.parametrize(
    ("middleware", "others", "path", "severity"),
    [
        ("r.Use(JwtAuth())", "Rename Compress Chmod", "p", "info"),
        ("r.Use(JwtAuth())", "Rename Compress Chmod", 'filepath.Join(p, "a")', "info"),
        ("r.Use(JwtAuth())", "Rename Compress Chmod", "filepath.Join(root, p)", None),
        ("r.Use(JwtAuth())", "Rename Compress Chmod", "root + p", None),
        ("r.Use(JwtAuth())", "Upload Rename", "p", None),
        ('r = r.Group("a").Use(middleware.JwtAuth())', "Rename Compress Chmod", "p", "info"),
        ("other.Use(JwtAuth())", "Rename Compress Chmod", "p", None),
        ("r.Use(Logger())", "Rename Compress Chmod", "p", None),
    ],
)
def test_a_file_manager_for_the_whole_host_crosses_no_boundary(middleware, others, path, severity):
    siblings = "\n".join(f"func {name}(c *gin.Context) {{}}" for name in others.split())
    code = f"""package main
import ("os"; "path/filepath"; "github.com/gin-gonic/gin")
var root = os.TempDir()
func routes(r *gin.Engine) {{
    {middleware}
    r.GET("/files/read", Read)
}}
func Read(c *gin.Context) {{
    p := c.Query("path")
    os.ReadFile({path})
}}
{siblings}
"""
    assert severities({"go.mod": "module a", "main.go": code}, "path") == [severity]


@pytest.mark.parametrize(
    ("signs", "found"),
    [("; | & $ ` < > \\n", []), ("; | & $", ["warning"]), ("; $", [None]), ("a b c d", [None])],
)
def test_a_chain_of_refused_signs_counts_as_one_test(signs, found):
    chain = " || ".join(f'strings.Contains(each, "{sign}")' for sign in signs.split())
    go = f"""package main
import ("os/exec"; "strings"; "github.com/gin-gonic/gin")
func isIllegal(values ...string) bool {{
    if values == nil {{
        return false
    }}
    for _, each := range values {{
        if {chain} {{
            return true
        }}
    }}
    return false
}}
func Ping(c *gin.Context) {{
    host, count := c.Query("host"), c.Query("count")
    if isIllegal(host, count) {{
        return
    }}
    exec.Command("sh", "-c", "ping " + host)
}}
"""
    assert severities({"go.mod": "module a", "main.go": go}, "command") == found
    chain = " or ".join(f'"{sign}" in host' for sign in signs.split())
    python = f"""import os
from flask import request
def ping():
    host = request.args["host"]
    if {chain}:
        return
    os.system("ping " + host)
"""
    assert severities({"a.py": python}, "command") == found


def test_a_type_of_the_project_that_ends_in_entity_is_no_text():
    code = """
    class RichEntity<T> { T body; RichEntity(T body) { this.body = body; } }
    @RestController class A {
        @GetMapping("/") RichEntity<String> a(String name) { return new RichEntity<>(name); }
    }"""
    assert severities({"A.java": code}, "xss") == []


@pytest.mark.parametrize(("folder", "severity"), [("examples", "info"), ("shop", None)])
def test_what_an_example_gives_a_library_is_an_info(folder, severity):
    user = "from flask import request\nfrom store import read\ndef show():\n    read(request.args['name'])\n"
    files = {f"{folder}/show.py": user, "store.py": "def read(name):\n    open(name)\n"}
    assert severities(files, "path") == [severity]


@pytest.mark.parametrize(
    ("routes", "severity"),
    [
        ('g := r.Group("/a", middleware.RequireAdmin); g.GET("/b", Fetch)', "warning"),
        ('r.GET("/b", CasbinHandler(), Fetch)', "warning"),
        ('g := r.Group("/admin"); g.GET("/b", Fetch)', None),
        ('r.Use(JwtAuth()); r.GET("/b", Fetch)', None),
        ('r.GET("/b", RequireAdmin, Fetch)\nr.GET("/c", Fetch)', None),
    ],
)
def test_middleware_may_demand_a_permission(routes, severity):
    code = f"""package main
import ("net/http"; "github.com/gin-gonic/gin")
func routes(r *gin.Engine) {{
{routes.replace("; ", chr(10))}
}}
func Fetch(c *gin.Context) {{ http.Get(c.Query("url")) }}
"""
    assert severities({"go.mod": "module a", "main.go": code}, "ssrf") == [severity]


@pytest.mark.parametrize(("user", "severity"), [("current_superuser", "warning"), ("current_user", None)])
def test_a_dependency_may_demand_a_permission(user, severity):
    code = f"""import requests
from fastapi import Depends, FastAPI
app = FastAPI()
@app.get("/", dependencies=[Depends({user})])
def fetch(url: str):
    requests.get(url)
"""
    assert severities({"a.py": code}, "ssrf") == [severity]


@pytest.mark.parametrize(
    ("sink", "kind", "expected"), [("os.system", "command", ["warning"]), ("open", "path", [])]
)
def test_a_signed_claim_may_still_be_text_that_a_user_chose(sink, kind, expected):
    code = (
        "import os, jwt\nfrom flask import request\ndef a(key):\n"
        f"    {sink}(jwt.decode(request.args['t'], key, algorithms=['HS256'])['name'])\n"
    )
    assert severities({"a.py": code}, kind) == expected


@pytest.mark.parametrize(("converted", "severity"), [("hex(digest(text))", "warning"), ("text.trim()", None)])
def test_what_a_helper_hands_back_only_when_it_fails_is_a_warning(converted, severity):
    code = f"""@RestController class A {{
        @GetMapping("/") void a(String name) {{ new FileInputStream("/data/" + key(name)); }}
        byte[] digest(String text) {{ return MessageDigest.getInstance("SHA-256").digest(text.getBytes()); }}
        String hex(byte[] bytes) {{ return new BigInteger(bytes).toString(16); }}
        String key(String text) {{
            try {{ return {converted}; }}
            catch (Exception e) {{ return text; }}
        }}
    }}"""
    assert severities({"A.java": code}, "path") == [severity]


@pytest.mark.parametrize(
    ("test", "count"),
    [
        ("order == 'asc' or order == 'desc'", 0),
        ("order != null and (order == 'asc' || 'desc'.equals(order))", 0),
        ("order != null and order != ''", 1),
        ("order == 'asc' or name == 'a'", 1),
        ("(order == 'asc' or order == 'desc') and name != null or name == null", 1),
        ("name != null and (name == 'a' or name == 'b')", 1),
    ],
)
def test_a_mappers_own_test_may_list_what_is_spliced(test, count):
    files = {
        "A.java": """interface Rows { Row all(@Param("order") String order, @Param("name") String name); }
@RestController class A { Rows rows; @GetMapping("/") void a(String order) { rows.all(order, "a"); } }""",
        "Rows.xml": f"""<mapper namespace="Rows"><select id="all">select * from t order by id
<if test="{test}">${{order}}</if></select></mapper>""",
    }
    assert len(severities(files, "mybatis")) == count


@pytest.mark.parametrize(
    ("code", "kind", "count"),
    [
        ("Handlebars.compile(req.query.a)({})", "template", 1),
        ("const page = Handlebars.compile('a'); page({ name: req.query.a })", "template", 0),
        ("const page = Handlebars.compile('a'); page(req.query.a)", "template", 0),
        ("document.body.innerHTML = req.query.a", "xss", 1),
        ("new JSDOM('').window.document.body.innerHTML = req.query.a", "xss", 0),
        ("fs.readFileSync((await decode({ token: req.query.a, secret })).path)", "path", 0),
    ],
)
def test_data_that_only_seems_to_reach_a_scripts_sink(code, kind, count):
    text = (
        "import Handlebars from 'handlebars'\nimport fs from 'fs'\nimport { decode } from 'next-auth/jwt'\n"
        f"export default async function handler(req, res) {{ {code} }}\n"
    )
    assert len(severities({"pages/api/a.js": text}, kind)) == count


@pytest.mark.parametrize(("text", "count"), [("request.GET.urlencode()", 0), ("request.GET['a']", 1)])
def test_an_encoded_query_holds_no_markup(text, count):
    code = f"from django.utils.safestring import mark_safe\ndef link(request):\n    mark_safe('?' + {text})\n"
    assert len(severities({"views.py": code}, "xss")) == count
