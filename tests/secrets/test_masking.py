import ast
import hashlib
import json
import random
import string

import pytest
from ruamel.yaml import YAML

from redline.errors import RedlineError
from redline.secrets import MASK, mask, mask_for_editing, mask_keeping_offsets, unmask
from tests.secrets.samples import ISSUED, JWT, KEY, KEY_LINES, PASSWORD, PEM, PLACES, filled

HASH = hashlib.sha256(b"a").hexdigest()
UUID = "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d"
ORDINARY = [
    ("A.java", 'static final String PASSWORD = "password", TOKEN_HEADER = "X-Auth-Token";'),
    ("A.java", 'static final String KEY_PASSWORD = "user.password", ACCESS_TOKEN = "access_token";'),
    ("A.java", "this.password = password; String token = request.getToken();"),
    ("A.java", 'sb.append(", password=").append(password).append(", icon=");'),
    ("A.java", 'String sql = "where password=\'" + password + "\' and token=\'"+token+"\'";'),
    ("A.java", 'String url = base + "?token=" + token + "&id=1";'),
    ("A.java", 'String[] columns = {"username", "password", "email1"};'),
    ("A.java", 'errors.rejectValue("password", "size.min8");'),
    ("A.java", 'pem.replace("' + PEM[0] + '", "").replace("' + PEM[-1] + '", "");'),
    ("A.java", 'String kind = hidden ? "password" : "text1";'),
    ("A.java", 'String cacheKey = "orders:2024:list"; int maxTokens = 4096;'),
    ("a.py", "def login(password: str, token: Token | None = None, secret=secret2): ..."),
    ("a.py", 'url = f"postgresql://{user}:{password}@{host}/shop"'),
    ("a.py", 'headers = {"Authorization": f"Bearer {token}"}'),
    ("a.ts", "interface Login {\n  password: string\n  token: AuthToken\n}"),
    ("a.ts", "const labels = { password: 'Enter your password', pwd: '请输入密码' }"),
    ("a.ts", "fetch(url, { credentials: 'same-origin', key: 'item-12' })"),
    ("a.js", "return{pass:n,fail:o},s.withCredentials=t.credentials,s.x=1"),
    ("a.html", '<pdf-viewer [password]="pdfPassword()" [(secret)]="form1" [attr.token]="user.token1">'),
    ("a.vue", '<input type="password" v-model="form.password" :password="form1.value" :key="row1.id">'),
    ("a.css", ".sk-fading-circle-wrapper-large { color: red }"),
    ("a.xml", "<update>set password = #{password,jdbcType=VARCHAR}</update>"),
    ("a.xml", "<password>${env.DB_PASSWORD}</password>"),
    ("a.yml", "password: ${DB_PASSWORD}\ntoken: ${{ secrets.TOKEN }}\napi-key: <your-key>\nsecret:\n  a: b"),
    ("a.yml", "password: ENC(c2VjcmV0MTIz)\nid-token: write\nsecretName: tls1\npassword-min-length: 12"),
    ("a.yml", "password: ${DB_PASSWORD:?set it}\napi-key: ${KEY:}\nsecret: changeme"),
    (".env", "API_KEY=\nDB_PASSWORD=$ROOT_PASSWORD\nSECRET=your_secret_here"),
    ("a.sh", 'PASSWORD=$(cat /run/secrets/db)\nmysql -uroot -p"$PASSWORD"'),
    ("a.yml", 'secret:\n  "name": tls1\ntoken:\n  header:\n    a: b\nsecrets:\n  - db_password'),
    ("a.json", '{"jsonwebtoken": "^9.0.2", "password": null}'),
    ("a.log", "--- PASS: TestLogin/case1 (0.01s)\ntest_password: FAILED\nPWD=/srv/shop2\ninput_tokens=1200"),
    ("a.py", 'if token == "IDENTIFIER_1" or token.kind == "STRING_LITERAL": pass'),
    ("libs.versions.toml", 'otp-auth = "org.example:otp:2.0"\njwt-secret = "4.4.0.RELEASE"'),
    ("test_keys.py", 'client = Client(api_key="sk-abc12345-very-long-api-key")'),
    ("a.py", f'SHA256 = "{HASH}"\nassert digest(data) == "{HASH[:32]}"\ncommit = "{HASH[:40]}"'),
    ("a.md", f"Reverts {HASH[:40]}, see https://github.com/a/b/commit/{HASH[:40]} and `{HASH[:40]}`."),
    ("a.yml", f"uses: actions/checkout@{HASH[:40]}\nimage: redis@sha256:{HASH}\nchecksum: {HASH}"),
    ("a.json", f'{{"token": null, "request_id": "{UUID}", "etag": "{HASH[:32]}", "userId": "{KEY[:22]}"}}'),
    ("a.ts", f"const order = find('{UUID}'), clientId = '{KEY}'"),
    ("a.html", f'<script src="/a.{HASH[:20]}.js" integrity="sha384-{KEY}{KEY}"></script>'),
    ("a.css", f"a {{ background: url(data:image/png;base64,iVBORw0KGgo{KEY}/{KEY}==) }}"),
    ("a.sql", f"INSERT INTO orders (id, note) VALUES ('{HASH[:32]}', 'paid');"),
    ("a.sql", f"INSERT INTO users (name, password) VALUES ('ann', '$2a$10${KEY}{KEY[:21]}');"),
    ("a.txt", f"-----BEGIN CERTIFICATE-----\n{KEY}{KEY}\n{KEY}\n-----END CERTIFICATE-----"),
    ("authorized_keys", f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5{KEY} ann@laptop"),
    ("A.java", 'Cipher.getInstance("AES/GCM/NoPadding"); getInstance("PBKDF2WithHmacSHA512");'),
    ("A.java", 'String suite = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", at = "yyyyMMddHHmmssSSS";'),
    ("A.java", 'String digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";'),
    ("A.java", '@GetMapping("/api/v2/yhxx/getXxlJobWxMpQrCode") String q = "select sfzhm_yxq_jzrq from t";'),
    ("A.java", 'String PASSWORD_PATTERN = "^(?=.*[A-Z])(?=.*\\\\d)[a-zA-Z0-9!@#$]{8,20}$";'),
    ("A.java", 'String PASSWORD_RESET_URL = "/user/reset2", TOKEN_TYPE = "Bearer"; // 密码不能为空'),
    ("a.vue", '<path d="M0 0h512v170.7H0zM12.5,3c-1.2,0-2.4.3-3.5.9"/>'),
    ("a.sh", 'sshpass -p "$SSH_PASSWORD" ssh -p 2222 web\ndocker run -p 8080:80 a\nmkdir -p out/v2'),
    ("a.yml", "password: '{{ vault_db_password }}'\nsecret: '%(secret)s'\npwd: $dbPassword"),
    ("a.md", "| Field | Type |\n|---|---|\n| password | string |\n\nThe password is required."),
    ("a.md", "Send it with Bearer authentication, and pass --password to log in."),
]


@pytest.mark.parametrize(("path", "template"), PLACES)
def test_only_the_secret_is_masked(path, template):
    assert mask(filled(template), path) == filled(template, MASK, MASK)


@pytest.mark.parametrize(("path", "template"), PLACES)
def test_a_diff_or_log_without_a_path_hides_it_too(path, template):
    text = filled(template)
    diff = f"+++ b/{path}\n@@ -0,0 +1 @@\n" + "".join(f"+{line}\n" for line in text.split("\n"))
    for shown in (mask(text), mask(diff)):
        assert PASSWORD not in shown
        assert KEY not in shown


@pytest.mark.parametrize("token", [*ISSUED, JWT], ids=lambda token: token[:4])
@pytest.mark.parametrize("template", ['call("¤");', "密钥¤。", "-¤", '"first\\n¤"', "${KEY:-¤}"])
def test_a_token_is_known_by_its_shape(token, template):
    assert mask(filled(template, key=token)) == filled(template, key=MASK)


@pytest.mark.parametrize(("path", "text"), ORDINARY)
def test_ordinary_code_is_left_alone(path, text):
    assert mask(text, path) == text
    assert mask(text) == text


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.yml", "password: root"),
        ("a.yml", "password: correct horse battery"),
        ("a.properties", "db.password=root"),
        ("A.java", 'String password = "root";'),
        ("a.yml", "password:\n  root\nport: 1"),
        (".env", "DB_PASS=correct horse battery"),
        ("a.md", "数据库密码：root"),
        (".netrc", "machine shop login admin password root"),
        ("", "password: root"),
        ("", "DB_PASSWORD=root"),
        ("", "+++ b/a.yml\n+  password: Root"),
    ],
)
def test_a_weak_password_is_masked(path, text):
    shown = mask(text, path).lower()
    assert MASK in shown
    assert "root" not in shown
    assert "battery" not in shown


def test_a_private_key_goes_and_what_holds_it_still_parses():
    pem = "\n".join(PEM)
    hidden = "\n".join([PEM[0], *[MASK] * len(KEY_LINES), PEM[-1]])
    assert mask(pem, "id_rsa") == hidden
    assert json.loads(mask(json.dumps({"private_key": pem}), "a.json")) == {"private_key": hidden}
    joined = "(" + "\n".join(json.dumps(line + "\n") for line in PEM) + ")"
    assert ast.literal_eval(mask(joined, "a.py")) == hidden + "\n"
    block = "private-key: |\n" + "".join(f"  {line}\n" for line in PEM)
    assert YAML().load(mask(block, "a.yml")) == {"private-key": hidden + "\n"}


@pytest.mark.parametrize("excerpt", [PEM[:3], PEM[2:]])
@pytest.mark.parametrize("margin", ["", "+", "-", "12 | "])
def test_an_excerpt_of_a_private_key_is_masked(excerpt, margin):
    shown = mask("\n".join(margin + line for line in excerpt))
    assert not any(line[2:] in shown for line in KEY_LINES)


def test_a_number_stays_parseable():
    original = '{"password": 864213, "port": 1}'
    assert json.loads(mask(original, "a.json")) == {"password": MASK, "port": 1}
    assert unmask(mask_for_editing(original, "a.json"), original, "a.json") == original


def test_a_random_value_is_masked_where_it_is_repeated():
    assert KEY not in mask(f'api_key = "{KEY}"\nprint("{KEY}")', "a.py")


def test_both_halves_of_a_cloud_key_are_masked():
    assert mask(f'new Client("{ISSUED[1]}", "{KEY}")') == f'new Client("{MASK}", "{MASK}")'


def test_an_edit_keeps_each_secret_behind_its_own_mask():
    original = "first:\n  password: root\nsecond:\n  password: toor\n"
    first, first_secret, second, second_secret, _ = mask_for_editing(original, "a.yml").split("\n")
    assert first_secret != second_secret
    edited = "\n".join([second, second_secret, first, first_secret, "port: 1"])
    assert unmask(edited, original, "a.yml") == "second:\n  password: toor\nfirst:\n  password: root\nport: 1"


def test_a_plain_mask_is_restored_only_when_it_can_mean_one_secret():
    assert unmask(f"a: 1\npassword: {MASK}", "password: root", "a.yml") == "a: 1\npassword: root"
    with pytest.raises(RedlineError, match=r"a\.yml:2: .* read the file again"):
        unmask(f"a: 1\npassword: {MASK}", "password: root\npwd: toor", "a.yml")


def test_an_unknown_tag_is_refused():
    with pytest.raises(RedlineError, match="read the file again"):
        unmask("password: [masked-0123abcd]", "password: root", "a.yml")


def test_an_edit_cannot_move_a_secret_into_the_open():
    edited = mask_for_editing("password: root", "a.yml").replace("password", "note")
    with pytest.raises(RedlineError, match="where it would show"):
        unmask(edited, "password: root", "a.yml")


@pytest.mark.parametrize("seed", range(30))
def test_any_mix_of_lines_keeps_its_lines_and_can_be_restored(seed):
    choose = random.Random(seed)
    path = choose.choice(PLACES)[0]
    lines = [text for kind, text in PLACES + ORDINARY if kind == path]
    values = []
    parts = []
    for template in choose.choices(lines, k=12):
        key = "".join(choose.choices(string.ascii_letters + string.digits * 2, k=choose.randint(24, 64)))
        password = (
            f"{choose.choice(['Lake', 'tiger', 'N0'])}{choose.choice('#!_')}{choose.randint(1000, 9999)}"
        )
        values += [key, password]
        parts.append(filled(template, password, key))
    text = "\n".join(parts)
    shown = mask(text, path)
    assert [value for value in values if value in shown] == [], shown
    assert shown.count("\n") == text.count("\n")
    assert [shown.count(quote) for quote in "\"'`"] == [text.count(quote) for quote in "\"'`"]
    assert mask(shown, path) == shown
    editable = mask_for_editing(text, path)
    assert mask(editable, path) == editable
    assert unmask(editable, text, path) == text


@pytest.mark.parametrize("seed", range(10))
def test_any_jumble_keeps_its_lines_and_offsets_and_shows_no_key(seed):
    choose = random.Random(seed)
    atoms = [
        *"\"'`:= \n\\{}$,;()<>#@/|",
        "password",
        "token",
        "://",
        "${",
        "Bearer ",
        "é",
        "abc12",
        KEY,
        *PEM,
    ]
    atoms += [PASSWORD, ISSUED[4], "password=", "password: ", 'secret="']
    for _ in range(300):
        text = "".join(choose.choices(atoms, k=choose.randint(1, 14)))
        path = choose.choice(["", "a.yml", "a.py", ".env", "a.xml"])
        shown = mask(text, path)
        assert shown.count("\n") == text.count("\n")
        assert KEY not in shown or f"{KEY}@" in text, (path, text)
        assert unmask(mask_for_editing(text, path), text, path) == text
        assert len(mask_keeping_offsets(text, path).encode()) == len(text.encode())


@pytest.mark.parametrize(
    "line",
    [
        'const k = CryptoJS.enc.Utf8.parse("§")',
        "CryptoJS.AES.encrypt(text, '§')",
        "crypto.createDecipheriv('aes-128-cbc', '§', iv)",
        'new IvParameterSpec("§".getBytes())',
        'AES.new(b"§", mode)',
        'aes.NewCipher([]byte("§"))',
    ],
)
def test_a_cipher_key_is_masked_although_it_is_not_random(line):
    assert "1234abcd" not in mask(line.replace("§", "1234abcdEFGH5678"), "a.js")


def test_a_secret_that_starts_in_an_escape_leaves_the_escape_whole():
    shown = mask_keeping_offsets('const a = "\\u4E2D4Zk39fjPq81xQpLm27Vv8Rt5\\u6587";', "a.js")
    assert shown == f'const a = "\\u4E2D{"x" * 24}\\u6587";'


def test_a_masked_name_is_not_reported_as_unknown(repo, redline):
    repo.commit(
        {
            "application.yml": "db:\n  password: extraNote7\n",
            "Row.java": "class Row { String extraNote7; }\n",
            "Rows.xml": '<mapper namespace="Rows"><resultMap id="a" type="Row">\n'
            '<result column="a" property="extraNote7"/>\n<result column="b" property="missing"/>\n'
            "</resultMap></mapper>\n",
        }
    )
    found = redline("scan", ".", "--format", "json").found
    assert [line for rule, _, line in found if rule == "unknown-property"] == [3]


def test_a_placeholder_in_highlighted_code_is_no_secret(repo, redline):
    repo.commit({"api.txt": "<span>&quot;X-Api-Key: your-api-key&quot;</span>\n"})
    assert redline("scan", ".", "--format", "json").found == []
