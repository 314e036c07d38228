import base64
import json

import pytest

from redline.secrets import mask
from tests.secrets.samples import ISSUED, JWT, KEY, PASSWORD, PEM, PLACES, filled
from tests.support.one_rule import scan


def secrets_in(outcome):
    return [(path, line) for rule, path, line in outcome.found if rule == "hardcoded-secret"]


def test_every_place_is_reported_and_no_value_is_shown(repo, redline):
    files = {f"{number}/{path}": filled(text) + "\n" for number, (path, text) in enumerate(PLACES)}
    files |= {"id_rsa": "\n".join(PEM), "token.txt": JWT}
    repo.write(files)

    outcome = redline("scan", "--format", "json")

    assert sorted(path for path, _ in secrets_in(outcome)) == sorted(files)
    assert not any(value in outcome.stdout for value in (PASSWORD, KEY, JWT, PEM[1]))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("application-dev.yml", "password: root\nsecret-key: minioadmin\napi-key: sk-" + "x" * 32),
        (".env.example", f"DB_PASSWORD={PASSWORD}"),
        ("README.md", "AK" + "IAIOSFODNN7EXAMPLE\n" + f"password: {PASSWORD}"),
        ("src/test/java/LoginTest.java", f'class LoginTest {{ String password = "{PASSWORD}"; }}'),
        ("gradle/libs.versions.toml", '[libraries]\notp-auth = "org.example:otp:2.0"'),
        ("tests/test_keys.py", 'api_key = "sk-abc12345-very-long-api-key"'),
        ("a.py", f'client = Weather("{KEY}")  # masked, but only a guess'),
        ("a.py", r"""NO_PASSWORD = r"[{<\[]|[\w.]+\(|[A-Za-z]+\.[a-z]|\d+[~-]\d+$" """),
        ("messages_de.properties", "password=Kennwort1"),
        ("ui.min.js", 'e("label",null,"Password:"),m?x().createElement("code",null)'),
        ("package-lock.json", f'{{"token": "1.2.3", "integrity": "sha512-{KEY}"}}'),
        ("page.html", f'<img src="https://cdn.internal/a.png?e=1700000000&token={KEY}">'),
    ],
)
def test_what_is_no_leak_is_not_reported(repo, redline, path, text):
    repo.write({path: text})
    assert secrets_in(redline("scan", "--format", "json")) == []


@pytest.mark.parametrize("path", ["README.md", "src/test/resources/keys.txt", "yarn.lock", "vendor/a.min.js"])
def test_an_issued_key_is_reported_anywhere(repo, redline, path):
    repo.commit()
    repo.write({path: f"\n// {ISSUED[0]}\n"})
    assert secrets_in(redline("review", "--format", "json")) == [(path, 2)]


def test_a_changed_secret_is_new_and_a_moved_one_is_not(repo, redline):
    repo.commit({"a.yml": f"db:\n  password: {PASSWORD}\nmail:\n  password: {PASSWORD}1\n"})
    repo.write({"a.yml": f"mail:\n  password: {PASSWORD}2\nport: 1\ndatabase:\n    password: '{PASSWORD}'\n"})
    assert secrets_in(redline("review", "--format", "json")) == [("a.yml", 2)]


@pytest.mark.parametrize(
    ("path", "text", "is_reported"),
    [
        ("a.py", 'def f():\n    """Connects.\n\n    >>> f("mysql://shop:§@db.corp.net/a")\n    """\n', False),
        ("a.py", '# Licence\nr"""Takes amqp://shop:§@broker."""\n', False),
        ("A.java", "/**\n * Takes redis://shop:§@cache:6379\n */\nclass A {}\n", False),
        ("a.ts", "// postgres://user:§@db.corp.net/a\n", False),
        ("a.go", "package a // postgres://shop:§@db.example.com/a\n", False),
        ("a.yml", "# 例如 mysql://shop:§@db/a\n", False),
        ("a.yml", "# url: mysql://shop:§@db.corp.net/a\n", True),
        ("a.ts", '// const url = "postgres://shop:§@example.corp.net/a"\n', True),
        ("a.py", '"""A module."""\nURL = "mysql://user:§@localhost/a"\n', True),
        ("a.py", 'CONFIG = """\nurl = mysql://shop:§@db/a\n"""\n', True),
        ("a.sh", "migrate --url=mysql://user:§@localhost/a\n", True),
        ("a.py", '"""Takes mysql://shop:¤@db/a."""\n', True),
    ],
)
def test_a_password_in_an_example_url_is_only_masked(repo, redline, path, text, is_reported):
    text = text.replace("§", "Tiger^5abc").replace("¤", KEY)
    repo.write({path: text})
    assert bool(secrets_in(redline("scan", "--format", "json"))) == is_reported
    assert "[masked]@" in mask(text, path)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("settings.py", f'PASSWORD_ADMIN = "{PASSWORD}"'),
        ("settings.py", f'API_KEY_OPENWEATHER = "{KEY}"'),
        ("settings.py", "SECRET_KEY = 'k2$(x7)q%(zv9&w3j#8m!p0r5t^u1y*6b4n@h-dfg+c=ls_eia'"),
        ("a.yml", f"oss:\n  sk: {KEY}"),
        ("beans.xml", f'<property name="password"><value>{PASSWORD}</value></property>'),
        ("db.properties", f"db.password {PASSWORD}"),
        ("deploy.sh", f"sshpass -p '{PASSWORD}' ssh web"),
        (
            "a.yml",
            f"data:\n  .dockerconfigjson: {encoded(json.dumps({'auths': {'r': {'password': PASSWORD}}}))}",
        ),
        ("cluster.yml", "client-key-data: " + encoded("\n".join(PEM))),
    ],
)
def test_a_sure_secret_in_an_awkward_place_is_reported(repo, redline, path, text):
    repo.write({path: text + "\n"})
    assert secrets_in(redline("scan", "--format", "json")) == [(path, text.count("\n") + 1)]


@pytest.mark.parametrize(
    ("path", "text", "severity"),
    [
        ("application.yml", f"password: {PASSWORD}", "critical"),
        ("src/main/java/com/example/demo/A.java", f'class A {{ String apiKey = "{KEY}"; }}', "critical"),
        ("application-dev.yml", f"key: {ISSUED[0]}", "critical"),
        ("application.yml", f"key: {ISSUED[0]} # 示例", "info"),
        ("examples/a.py", f'api_key = "{KEY}"', "warning"),
        ("application-prod.yml", "password: 123456", "warning"),
        ("application-dev.yml", "password: 123456", "info"),
        ("application.yml", "url: jdbc:h2:mem:shop\nusername: sa\npassword: Tiger^5abc", "info"),
        (".env", f"VITE_MAP_KEY={KEY}", "info"),
        ("A.java", """class A { String PASSWORD = "$t('password')"; }""", None),
        ("a.ts", 'store.setSecret("shopRefreshToken", token)', None),
    ],
)
def test_only_what_may_open_something_real_is_critical(path, text, severity):
    assert [each.severity for each in scan("hardcoded-secret", {path: text})] == [severity] * bool(severity)
