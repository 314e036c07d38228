"""Generated secrets of many alphabets, in many places."""

import base64
import json
import random
import uuid

import pytest

from redline.secrets import MASK, KnownSecrets, mask, mask_keeping_offsets, recurring_values
from redline.syntax.languages import language_of
from redline.syntax.parsing import parse
from tests.secrets.places import ANYWHERE, IN_PROSE, IN_URLS, NAMED, NEAR
from tests.secrets.samples import (
    ALPHABETS,
    HEX_ALPHABETS,
    KEY,
    PASSWORD,
    PEM,
    PLACES,
    URL_SAFE_ALPHABETS,
    chosen_password,
    filled,
    generated,
    shows,
)


def keys(choose, alphabets=ALPHABETS):
    return [generated(choose, alphabet) for alphabet in alphabets.values()]


def hexadecimal(choose):
    return [generated(choose, alphabet, shortest=32) for alphabet in HEX_ALPHABETS.values()]


def for_anywhere(choose):
    return [*keys(choose), *hexadecimal(choose), chosen_password(choose)]


def for_near(choose):
    return [*for_anywhere(choose), str(uuid.UUID(int=choose.getrandbits(128))), "Summer2031"]


def for_named(choose):
    return [*for_near(choose), "sunshine", "hunter2", "864213"]


def for_prose(choose):
    return [*keys(choose), chosen_password(choose)]


def for_urls(choose):
    return [*keys(choose, URL_SAFE_ALPHABETS), *hexadecimal(choose)]


KINDS = [
    (NAMED, for_named),
    (NEAR, for_near),
    (IN_URLS, for_urls),
    (ANYWHERE, for_anywhere),
    (IN_PROSE, for_prose),
]


@pytest.mark.parametrize(
    ("path", "template", "values"), [(*place, values) for places, values in KINDS for place in places]
)
def test_no_value_shows(path, template, values):
    for value in values(random.Random(template)):
        text = filled(template, value) + "\n"
        shown = mask(text, path)
        assert not shows(value, shown), shown
        assert shown.count("\n") == text.count("\n")
        assert not shows(value, mask_keeping_offsets(text, path))


@pytest.mark.parametrize(("path", "template"), NAMED + NEAR + ANYWHERE)
def test_what_stands_around_a_password_stays(path, template):
    shown = mask(filled(template), path)
    assert shown.replace("admin/", "") == filled(template, MASK).replace("admin/", "")


@pytest.mark.parametrize(
    "template", ["admin / §", "admin:§@10.0.0.1", 'USERS = {"root": "§"}', "redis://§@cache"]
)
def test_what_follows_an_administrator_is_a_password(template):
    assert mask(filled(template, "Summer2031"), "a.txt") == filled(template, MASK)


def test_every_generated_django_key_is_masked():
    choose = random.Random(1)
    for _ in range(500):
        key = "".join(choose.choices(ALPHABETS["django"], k=50))
        assert mask(f"SECRET_KEY = '{key}'", "settings.py") == f"SECRET_KEY = '{MASK}'"
        assert mask(f"SECRET_KEY=django-insecure-{key}", ".env") == f"SECRET_KEY={MASK}"


@pytest.mark.parametrize(
    "value", ["Wi$(nter9", "a%(b7Lake", "Lake{{2031", "x7${Qz!p", "$Summertime", "$ummer"]
)
@pytest.mark.parametrize(("path", "template"), [("a.py", 'PASSWORD = "§"'), ("a.yml", "password: §")])
def test_a_value_that_only_resembles_a_reference_is_masked(path, template, value):
    assert mask(filled(template, value), path) == filled(template, MASK)


@pytest.mark.parametrize("value", ["春眠觉晓处闻啼鸟", "Зима2031год", "contraseñaDeAnn7", "this is my horse"])
def test_a_password_need_not_be_ascii_or_one_word(value):
    text = f'password = "{value}"; x = 1'
    assert mask(text, "a.py") == f'password = "{MASK}"; x = 1'
    assert mask_keeping_offsets(text, "a.py") == f'password = "{"x" * len(value.encode())}"; x = 1'


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", 'PASSWORD = (\n    "Winter#2031"\n    "sunshine"\n)'),
        ("a.ts", "const password = 'Winter#2031' +\n  'sunshine'"),
        ("a.properties", "db.password=Winter#2031\\\n    sunshine"),
        ("a.yml", "password: >\n  Winter#2031 sunshine\nport: 1"),
        ("a.txt", "password: Winter<2031'sunshine"),
        ("A.java", "char[] password = {'s', 'u', 'n', 's', 'h', 'i', 'n', 'e'};"),
    ],
)
def test_a_value_is_masked_to_its_end(path, text):
    shown = mask(text, path)
    assert "Winter" not in shown
    assert "sunshine" not in "".join(filter(str.isalpha, shown))


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def test_base64_is_masked_with_its_last_line_and_with_what_it_holds():
    config = encoded(json.dumps({"auths": {"r": {"auth": encoded(f"ann:{PASSWORD}")}}}))
    secret = f"kind: Secret\ndata:\n  .dockerconfigjson: {config}\n  other: {encoded('abc')}\n"
    assert mask(secret, "a.yml") == f"kind: Secret\ndata:\n  .dockerconfigjson: {MASK}\n  other: {MASK}\n"
    assert KnownSecrets(recurring_values(secret)).mask(f"got {PASSWORD}") == f"got {MASK}"
    wrapped = base64.encodebytes(random.Random(1).randbytes(120)).decode()
    assert mask(wrapped, "a.txt") == f"{MASK}\n" * 3


def test_base64_within_base64_is_read_only_so_deep():
    text = f"password: {PASSWORD}"
    for _ in range(30):
        text = encoded(text)
    assert mask(text, "a.txt") == MASK


def test_a_public_name_does_not_vouch_for_the_base64_of_a_key():
    certificate = encoded(f"-----BEGIN CERTIFICATE-----\n{KEY * 2}\n-----END CERTIFICATE-----\n")
    config = "client-certificate-data: {}\nca: {}\n"
    assert mask(config.format(certificate, encoded("\n".join(PEM))), "a.yml") == config.format(
        certificate, MASK
    )


@pytest.mark.parametrize(
    ("value", "output"),
    [
        ("Summer2031", "E  assert 'Summer2031' == ''"),
        ("Lake&Tiger<7", "<failure>Lake&amp;Tiger&lt;7</failure> and ?p=Lake%26Tiger%3C7"),
        ("correcthorsebattery", "expected: <correcthorsebattery>\ncorrecthorsebattery\n"),
        (KEY, f"assert '{KEY[:7]}...{KEY[-8:]}' == 'other'"),
    ],
)
def test_a_known_value_is_masked_as_output_spells_it(value, output):
    known = KnownSecrets(recurring_values(f'password = "{value}"'))
    assert shows(value, mask(output), 4)
    assert not shows(value, known.mask(output), 4)


def test_a_common_word_or_code_is_not_hidden_by_calling_it_a_password():
    text = 'password = "postgres"\npwd = "run_command2024"\nimage = "postgres"\nrun_command2024(x)\n'
    assert mask(text, "a.py").split("\n")[2:] == text.split("\n")[2:]


@pytest.mark.parametrize(
    ("path", "text", "code"),
    [
        ("a.py", 'password = f"Wint3r#2031{eval(x)}"', "{eval(x)}"),
        ("a.ts", "const token = `" + KEY + "${eval(x)}`", "${eval(x)}"),
        ("a.xml", "<select>where password = 'Wint3r#2031${name}'</select>", "${name}"),
        ("a.js", 'label("Password:"),x1.el("code")', "),x1.el("),
        ("a.js", 'e("label",null,"Password:"),m?x().createElement("code",null)', "),m?x().createElement("),
    ],
)
def test_code_within_or_between_strings_stays(path, text, code):
    assert code in mask(text, path)
    assert code in mask_keeping_offsets(text, path)


def nodes(node):
    yield node.type, node.start_byte, node.end_byte
    # An escape within a string is masked with it.
    if "string" not in node.type:
        for child in node.children:
            yield from nodes(child)


PROGRAMS = [
    *(
        (path, text)
        for path, text in PLACES + NAMED + NEAR + ANYWHERE
        if language_of(path) in ("java", "python")
    ),
    *((path, text) for path, text in PLACES + NAMED + NEAR if path.endswith((".ts", ".js", ".go"))),
    ("A.java", "class A { int password = 864213; byte[] aesKey = {0x1F, 2, -3, 4, 5, 6, 7, 0x7a}; }"),
    ("A.java", 'class A { /* password=§*/ String s = "\\n¤\\u0041\\\\"; }'),
]


@pytest.mark.parametrize(("path", "template"), PROGRAMS)
def test_masking_for_a_parser_keeps_the_tree(path, template):
    text = filled(template, "冬Wint3r#2031x")
    shown = mask_keeping_offsets(text, path)
    before, after = (parse(language_of(path), each) for each in (text, shown))
    assert list(nodes(after)) == list(nodes(before))
    assert KEY not in shown
