import pytest

from tests.support.one_rule import places, review, scan

HELPERS = """
class Lease implements AutoCloseable { public void close() { give(this); } void use() {} void start() {} }
class Idle implements AutoCloseable { public void close() {} }
class Io {
    static InputStream open(String name) { return new BufferedInputStream(new FileInputStream(name)); }
    static InputStream reopen(String name) { InputStream in = open(name); return in; }
    static InputStream kept(String name) { InputStream in = open(name); all.add(in); return in; }
    static int peek(InputStream in) { return first(in); }
    static int first(InputStream in) { return in.read(); }
    static void finish(InputStream in) { in.close(); }
}"""
OPEN = "InputStream in = new FileInputStream(p);"


def said(rule, files):
    return [finding.message.partition("` ")[2] for finding in scan(rule, files)]


NEVER = ["opens is never closed."]
SOME = ["opens is closed on some paths only."]
THROWN = ["opens stays open if an exception is thrown."]
USED = ["opened is used after it is closed."]
RETURNED = ["opened is closed by the time that the caller gets it."]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Lease lease = new Lease(); lease.use();", NEVER),
        ("try (Lease lease = new Lease()) { lease.use(); }", []),
        ("Lease lease = new Lease(); lease.start();", []),
        ("new Idle();", []),
        ("InputStream in = Io.reopen(p); in.read();", NEVER),
        ("InputStream in = Io.kept(p); in.read();", []),
        (f"{OPEN} Io.peek(in);", NEVER),
        (f"{OPEN} Io.finish(in);", []),
        (f"{OPEN} if (quick) return null; try {{ in.read(); }} finally {{ in.close(); }}", SOME),
        (f"{OPEN} try {{ in.read(); in.close(); }} catch (IOException e) {{ log(e); }}", THROWN),
        (f"{OPEN} in.close();", []),
        (f"{OPEN} try (in) {{ in.read(); }}", []),
        (f"@Cleanup {OPEN} in.read();", []),
        (f"{OPEN} try {{ in.read(); }} finally {{ if (owned) in.close(); }}", []),
        (f"{OPEN} try (in) {{ in.read(); }} in.read();", USED),
        (f"{OPEN} try {{ if (quick) in.close(); in.read(); }} finally {{ in.close(); }}", []),
        ("try (InputStream in = new FileInputStream(p)) { return in; }", RETURNED),
        (
            "InputStream in = null; try { in = new FileInputStream(p); return in.read(); } "
            "finally { try { if (in != null) in.close(); } catch (IOException e) {} }",
            [],
        ),
        (
            "InputStream in = null; try { for (String p : all) { in = new FileInputStream(p); in.read(); } } "
            "finally { in.close(); }",
            SOME,
        ),
        (
            "InputStream in = null; if (p.size() > 1) in = new FileInputStream(p); "
            "try { run(); } finally { if (p.size() > 1) in.close(); }",
            [],
        ),
    ],
)
def test_java(body, expected):
    files = {"Io.java": HELPERS, "Shop.java": f"class Shop {{ Object run() {{ {body} return null; }} }}"}

    assert said("java-unclosed-resource", files) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("f = open(p)\nif not f.read():\n return\nf.close()", SOME),
        ("f = open(p)\nf.read()\nf.close()", []),
        ("with open(p) as f:\n f.read()\nf.read()", USED),
        ("with open(p) as f:\n f.read()\nprint(f.name, f.closed)", []),
        ("with open(p) as f:\n f.read()\nf = other()\nf.read()", []),
        ("with open(p) as f:\n return f", RETURNED),
        ("f = open_log(p)\nf.write(p)", NEVER),
        ("global log\nlog = open(p)", []),
        ("f = open(p)\natexit.register(lambda: f.close())", []),
    ],
)
def test_python(body, expected):
    code = "def open_log(p):\n return open(p, 'a')\ndef run(p):\n " + body.replace("\n", "\n ")

    assert said("python-unclosed-resource", {"shop.py": code}) == expected


@pytest.mark.parametrize("name", ["shop.ts", "Shop.vue"])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("const c = await pool.connect(); if (!id) throw new Error(); await c.query(id); c.release()", SOME),
        ("const c = await pool.connect(); c.release(); await c.query(id)", USED),
        ("await using c = await pool.connect(); await c.query(id)", []),
        ("let c; try { c = await pool.connect(); await c.query(id) } finally { c?.release() }", []),
    ],
)
def test_scripts(name, body, expected):
    code = f"async function run(id) {{ {body} }}"
    code = f'<script lang="ts">\n{code}\n</script>' if name.endswith(".vue") else code

    assert said("js-unclosed-resource", {name: code}) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("defer f.Close()", []),
        ("defer func() { _ = f.Close() }()", []),
        ("if _, err = f.Stat(); err != nil { return nil, err }\ndefer f.Close()", SOME),
        ("f.Close()\nf.Sync()", USED),
        ("defer f.Close()\nreturn f, nil", RETURNED),
        ("return f, nil", []),
        ("f.Sync()", NEVER),
    ],
)
def test_go(body, expected):
    code = (
        'package shop\nimport "os"\nfunc load(p string) (*os.File, error) {\nf, err := os.Open(p)\n'
        f"if os.IsNotExist(err) {{ return nil, nil }}\nif err != nil {{ return nil, err }}\n"
        f"{body}\nreturn nil, nil\n}}"
    )

    assert said("go-unclosed-resource", {"shop.go": code}) == expected


def test_a_new_early_return_is_blamed_for_the_leak():
    files = {"shop.py": "def run(p):\n f = open(p)\n f.read()\n f.close()\n"}

    found = review("python-unclosed-resource", files, "shop.py", " f.read()", " if p:\n  return")

    assert places(found) == [("shop.py", 4)]


def test_a_review_knows_the_projects_own_closeables():
    files = {"Io.java": HELPERS, "Shop.java": "class Shop { void run() {\n todo();\n} }"}

    found = review("java-unclosed-resource", files, "Shop.java", "todo()", "new Lease().use()")

    assert places(found) == [("Shop.java", 2)]


@pytest.mark.parametrize(
    ("opener", "replacement", "expected"),
    [
        ("vendor.session()", "", [("Shop.java", 4)]),
        ("vendor.session()", "pool.add(held);", []),
        ("vendor.session()", "Streams.closeQuietly(held);", []),
        ("new StringWriter()", "", []),
    ],
)
def test_a_close_that_a_change_takes_away_shows_a_resource_of_any_type(opener, replacement, expected):
    files = {
        "Shop.java": f"class Shop {{ void f() {{\n var held = {opener};\n held.use();\n held.close();\n}} }}"
    }

    found = review("java-unclosed-resource", files, "Shop.java", "held.close();", replacement)

    assert places(found) == expected
