"""Made-up secrets, put together from parts so that no scanner takes them for real ones."""

import base64
import random
import string

_RANDOM = random.Random(7)


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(_RANDOM.choices(alphabet, k=length))


HEX = "0123456789abcdef"
PASSWORD = "Wint" + "er#2031x"
KEY = noise(32)
ISSUED = [
    "AK" + "IA" + noise(16, string.ascii_uppercase + "234567"),
    "LT" + "AI5t" + noise(18),
    "AK" + "ID" + noise(32),
    "AI" + "za" + noise(35),
    "sk" + "-" + noise(32, HEX),
    "sk" + "-" + noise(48, string.ascii_lowercase),
    "sk" + "-proj-" + noise(60),
    "sk" + "-ant-api03-" + noise(90),
    "hf" + "_" + noise(34, string.ascii_letters),
    "gh" + "p_" + noise(36),
    "github" + "_pat_" + noise(22) + "_" + noise(59),
    "gl" + "pat-" + noise(20),
    "xo" + "xb-" + noise(12, string.digits) + "-" + noise(24),
    "sk" + "_live_" + noise(24),
    "SG" + "." + noise(22) + "." + noise(43),
    "np" + "m_" + noise(36),
    "SE" + "C" + noise(64, HEX),
    "da" + "pi" + noise(32, HEX),
    noise(9, string.digits) + ":A" + "A" + noise(33),
]
JWT = ".".join(
    base64.urlsafe_b64encode(part).decode().rstrip("=")
    for part in (b'{"alg":"HS256"}', b'{"sub":"admin","exp":1}', _RANDOM.randbytes(32))
)
KEY_LINES = [base64.b64encode(_RANDOM.randbytes(size)).decode() for size in (48, 48, 48, 7)]
PEM = ["-----BEGIN RSA " + "PRIVATE KEY-----", *KEY_LINES, "-----END RSA " + "PRIVATE KEY-----"]

# In each, `§` is a password and `¤` a random key.
PLACES = [
    ("A.java", 'private static final String DB_PASSWORD = "§";'),
    ("A.java", 'String apiKey =\n    "¤";'),
    ("A.java", 'source.setPassword("§");'),
    ("A.java", 'Api.builder()\n    .apiKey("¤").build();'),
    ("A.java", 'properties.put("password", "§");'),
    ("A.java", 'if (password.equals("§")) {}'),
    ("A.java", '@Value("${shop.jwt.secret:¤}") String secret;'),
    ("A.java", 'DriverManager.getConnection(url, "shop", "§");'),
    ("A.java", 'String url = "jdbc:mysql://db/shop?user=shop&password=§&useSSL=true";'),
    ("A.java", 'String url = "jdbc:sqlserver://db;user=sa;password=§;";'),
    ("A.java", 'String url = "jdbc:oracle:thin:shop/§@db:1521/shop";'),
    ("A.java", 'String body = "{\\"password\\": \\"§\\"}";'),
    ("A.java", 'headers.set("Authorization", "Bearer ¤");'),
    ("A.java", "// password=§"),
    ("A.java", 'if ("§".equals(user.getPassword())) {}'),
    ("A.java", 'new SecretKeySpec("¤".getBytes(), "AES");'),
    ("a.js", "jwt.sign(claims, '§')"),
    ("a.py", "requests.get(url, auth=('shop', '§'))"),
    ("a.py", 'API_TOKEN = (\n    "¤"\n)'),
    (".env", "MAPS_KEY=¤"),
    ("a.py", "SECRET_KEY: str = '¤'"),
    ("a.py", 'connect(user="shop", password="§")'),
    ("a.py", 'token = os.getenv("API_TOKEN", "¤")'),
    ("a.py", 'app.config["SECRET_KEY"] = b"¤"'),
    ("a.py", 'if password == "§": pass'),
    ("a.py", 'URL = "redis://:§@cache:6379/0"'),
    ("a.ts", "const secret = process.env.JWT_SECRET || '¤'"),
    ("a.ts", "const options = { clientSecret: `¤`, port: 1 }"),
    ("a.go", 'dbPassword := "§"'),
    ("a.go", 'var jwtKey = []byte("¤")'),
    ("a.go", 'sql.Open("mysql", "shop:§@tcp(db:3306)/shop")'),
    ("a.c", '#define API_KEY "¤"'),
    ("a.php", "$config = ['password' => '§'];"),
    ("a.rs", 'const API_KEY: &str = "¤";'),
    ("a.sql", "CREATE USER shop IDENTIFIED BY '§';"),
    ("a.sql", "CREATE ROLE shop WITH PASSWORD '§';"),
    ("a.yml", "db:\n  password: § # the live one"),
    ("a.yml", "db:\n  password: '§'"),
    ("a.yml", "db:\n  password: ${DB_PASS:§}"),
    ("a.yml", "ai:\n  api-key: ${KEY:¤}"),
    ("a.yml", "db: {user: shop, password: §}"),
    ("a.yml", "db:\n  password: &shared §"),
    ("a.yml", "token: >-\n  ¤\nport: 1"),
    ("a.yml", "env:\n  - name: DB_PASSWORD\n    value: §"),
    ("a.yml", "environment:\n  - MYSQL_ROOT_PASSWORD=§"),
    ("a.properties", "spring.datasource.password = §"),
    (".env", "export STRIPE_SECRET_KEY=¤"),
    (".env.production", 'DB_PASSWORD="§"'),
    ("a.json", '{"db": {"password": "§", "port": 1}}'),
    ("a.toml", '[db]\npassword = "§"'),
    ("a.xml", "<server><password>§</password></server>"),
    ("a.xml", '<property name="password" value="§"/>'),
    ("a.xml", '<entry key="db.password">§</entry>'),
    ("a.xml", "<name>db.password</name>\n<value>§</value>"),
    ("a.sh", 'PASSWORD="${DB_PASSWORD:-§}"'),
    ("a.sh", "deploy --password § --host db"),
    ("a.sh", "mysql -uroot -p§ shop"),
    ("a.sh", "curl -u shop:§ https://shop.internal"),
    ("a.sh", 'curl -H "X-Api-Key: ¤" https://shop.internal'),
    ("Dockerfile", "ENV DB_PASSWORD §"),
    ("redis.conf", "requirepass §"),
    ("notes.txt", "password: §"),
    ("a.txt", "https://oapi.dingtalk.com/robot/" + "send?access_token=¤"),
    ("a.txt", "https://qyapi.weixin.qq.com/cgi-bin/webhook/" + "send?key=¤"),
    ("a.txt", "https://open.feishu.cn/open-apis/bot/v2/" + "hook/¤"),
]


def filled(template, password=PASSWORD, key=KEY):
    return template.replace("§", password).replace("¤", key)


LOWER, UPPER, DIGITS = string.ascii_lowercase, string.ascii_uppercase, string.digits
URL_SAFE_ALPHABETS = {
    "base62": LOWER + UPPER + DIGITS,
    "base64url": LOWER + UPPER + DIGITS + "-_",
    "base36": LOWER + DIGITS,
    "upper base36": UPPER + DIGITS,
    "base32": UPPER + "234567",
    "letters": LOWER + UPPER,
    "lower": LOWER,
    "upper": UPPER,
}
ALPHABETS = URL_SAFE_ALPHABETS | {
    "base64": LOWER + UPPER + DIGITS + "+/",
    "django": LOWER + DIGITS + "!@#$%^&*(-_=+)",
    "manager": LOWER + UPPER + DIGITS + "!@#$%^&*",
    "signs": LOWER + UPPER + DIGITS + "!#$%&()*+,-./:;=?@[]^_{}~",
}
HEX_ALPHABETS = {"hex": HEX, "upper hex": HEX.upper()}


def generated(choose, alphabet, shortest=24):
    return "".join(choose.choices(alphabet, k=choose.randint(shortest, 64)))


def chosen_password(choose):
    word = choose.choice(["Winter", "Lake", "Tiger", "Zhangsan", "Orange", "Falcon"])
    number, sign = choose.randint(1000, 99999), choose.choice("!@#$%&*")
    return choose.choice([f"{word}{sign}{number}", f"{word}{number}{sign}", f"{word}{number}{sign}x"])


def shows(value, text, length=10):
    """Whether `text` holds the value, or so long a part of it."""
    return any(value[start : start + length] in text for start in range(max(1, len(value) - length + 1)))
