"""Secrets written into files."""

import base64
import re
import time
from collections.abc import Iterator

from msgspec.structs import replace

from redline.cache import digest
from redline.checks.program import Program
from redline.findings import SEVERITIES, Hit, Message, Note, Severity
from redline.program.index import Index
from redline.program.walking import last_name
from redline.regexes import lazy_regex
from redline.rules.rule import Rule
from redline.secrets import Secret
from redline.secrets.source import is_translation
from redline.secrets.values import split_words

_ILLUSTRATION = lazy_regex(
    r"\.(md|mdx|mdc|rst|adoc|http)$|[._-](example|sample|template|dist)(\.\w+)?$"
    r"|(^|/)(mocks?|fixtures?)/|[.-]test\.(ya?ml|properties)$|(^|/)\.env\.test$",
    re.IGNORECASE,
)
_PAGE = lazy_regex(r"(?i)\.(x?html?|mhtml?)$")
_TEST_DATA = lazy_regex(r"(?i)(^|/)(_*fixtures?_*|test[_-]?data)/")
_THIRD_PARTY = lazy_regex(r"(^|/)(node_modules/|(static|public)/(.*/)?(libs?|plugins)/.*\.js$)")
_PROVIDER_KEY = lazy_regex(r"(api|access|app|mch)[\w.-]{0,4}(key|secret)", re.IGNORECASE)
_FOR_TRYING_OUT = lazy_regex(
    r"(?<![a-z])(dev|local|tests?|testing|e2e|demos?|examples?|samples?|postman|tools|docs?|workflows)(?![a-z])"
    r"|(^|/)(docker[-.])?compose[^/]*$|(?<![a-z])docker(?![a-z])|(^|/)(Dockerfile|Makefile|Taskfile|justfile)"
    r"|generator[^/]*$|factories|(?<![a-z])seed",
    re.IGNORECASE,
)
# In Java these are packages, which say nothing about the code.
_PACKAGES = lazy_regex(r"(?<=src/main/java/).*")
_CALLED_A_SAMPLE = lazy_regex(
    r"示例|样例|案例|演示|\s(#|//|--) .*\b(example|sample|demo|dummy|fake)\b", re.IGNORECASE
)
_CALLED_MADE_UP = lazy_regex(r"(?i)\s*(#|//|--) .*\b(dummy|fake|not a real)\b")
_MADE_UP_WORDS = frozenset({"test", "testing", "demo", "dev", "development", "local", "insecure", "ci"})
_PARTLY_HIDDEN = lazy_regex(r"(?i)[\da-f]{16}x{2,}[\da-f]*$")
_TEST_SECTION = lazy_regex(r"\[(tool[.:])?(pytest|tox|testenv|hatch\.envs\.test)")
_DEVELOPMENT_COMPOSE = lazy_regex(
    r"(?i)(?=.*compose[^/]*$).*(?<![a-z])(dev|local|tests?|e2e|ci|override)(?![a-z])"
)
_EXPIRY = lazy_regex(rb'"exp": ?(\d{1,10})\b')
_EMBEDDED_DATABASE = lazy_regex(r"jdbc:(h2|hsqldb|derby|sqlite):")
_WELL_KNOWN = lazy_regex(r"(?i)[a-z]*[@_-]?1234?5?6?7?8?9?|(\d)\1+|p[a@]ssw[o0]rd\d?!?")
_FOR_BROWSERS = lazy_regex(
    r"(?i)^(VITE|VUE_APP|REACT_APP|NEXT_PUBLIC)_\w*(MAP|BAIDU|GAODE|FIREBASE)\w*KEY$|publishable"
    r"|^(?!.*(secret|personal|admin|private)).*(posthog|mixpanel|amplitude|bugsnag|sentry_?dsn|search_?(api_?)?key)"
)
_BUILT_INTO_PAGES = lazy_regex(r"(VITE|VUE_APP|REACT_APP|NEXT_PUBLIC)_")
_SET_UP_OF_A_PAGE = lazy_regex(
    r"authDomain|messagingSenderId|\"current_key\"|(?i:docsearch)|algolia\W*: *\{|data-cf-beacon"
    r"|maps\.googleapis\.com/maps/api/js"
)
_PUBLIC_VALUE = lazy_regex(r"phc_|pk_(live|test)_|pk\.eyJ|pub[\da-f]{32}$|MIGfMA0G|MIIBIjAN|MFwwDQYJ")
_PUBLIC_IN_ADDRESS = lazy_regex(r"(?i)@[\w.]*sentry\.io/|%2F\d{8}|/\d{8}/[\w-]+/s3/")
# A translation, a variable of Compose, an icon, or the template of a text message.
_REFERS = lazy_regex(r"\$t\(|\$\$[A-Z_]+$|(i-)?(mdi|ep|ion|carbon|lucide|ant-design)[:-][a-z-]+$|SMS_\d+$")
_SHOWN_AS_EXAMPLE = lazy_regex(r"""(?i)^\s*>>> |\b(examples?|placeholder)["']? *[:=]""")
_EXAMPLE_BLOCK = lazy_regex(r"""(?i)["']?examples?["']? *[:=] *[|>{\[(]*$""")
_PIPELINE = lazy_regex(r"^\.(github/workflows/|circleci/|travis|gitlab-ci|drone|woodpecker)")
_TEST_OF_MASKING = lazy_regex(r"(?i)redact|mask|scrub|saniti[sz]|secret|leak")
_KEY_FOR_TRYING_OUT = lazy_regex(r"(?i)localhost|self.?signed|snakeoil|dummy|\.(mdx?|rst|adoc)$")
_SIGNS = lazy_regex(r"(?i)jwt|token|sign|session|crypt|cookie|\b(app_)?secret_key\b")
_ADDRESS = lazy_regex(r"(?i)(?://(?:\S*@)?|\b(?:host|addr|path)\w*\W{1,5})([\w-]+(?:\.[\w-]+)*)(?![\w.@-])")
_COUNTING = lazy_regex(r"(?i)(?:0?123456789?0?|abcdef[g-z]*){2,}|(.)\1+")
_FIRST_PASSWORD = lazy_regex(r"(?i)init(ial)?[_.-]?pass")
_COMMENT_START = lazy_regex(r"^\s*(#|//|-- |/?\* )|[;,)] +(//|#) ")
_FALLBACK = lazy_regex(
    r"""(?i)(\$\{[\w.-]+:-?|(getenv|environ\.get|env)\(["']\w+["'], *(default=)?["']"""
    r"""|\benv\.\w+ *(\|\||\?\?) *["'`])$"""
)
_CALLED_A_DEFAULT = lazy_regex(
    r"(?i)\A\S*default_?(pass|secret|key|token)|default value|\bchanged?\b|默认|修改"
)
_FIELD_OF_SETTINGS = lazy_regex(r" {4}\w+: ")
_PRIVATE_HOST = lazy_regex(r"[^.]+$|(127|10|192\.168|172\.(1[6-9]|2\d|3[01]))\.\d|.*\bexample\.\w+$")
_FILE_OF_DEFAULTS = lazy_regex(r"(?i)(?<![a-z])defaults?(?![a-z])[^/]*\.(ya?ml|toml|ini|json|properties)$")
_PARTS_OF_A_REGEX = lazy_regex(r"A-Z|a-z|0-9|\\[dws][+*{\]]")
_LINES_OF_A_DATA_SOURCE = 3
_LONGEST_LINE = 1000
_MAX_SHOWN = 20


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    hits = list(_hits(program))
    if program.other:
        yield from hits
        return
    by_value: dict[str, list[Hit]] = {}
    for hit in hits:
        by_value.setdefault(hit.key, []).append(hit)
    for same in by_value.values():
        same.sort(
            key=lambda hit: (SEVERITIES.index(hit.severity or "critical"), program.index.is_test(hit.path))
        )
        first, *others = same
        # The others stay findings, with their ids, so that ignoring the first hides none of them.
        again = Message.of("again")
        yield replace(
            first, evidence=tuple(Note(each.path, each.line, again) for each in others[:_MAX_SHOWN])
        )
        for hit in others:
            yield replace(hit, severity="info", evidence=(Note(first.path, first.line, again),))


def _hits(program: Program) -> Iterator[Hit]:
    for path in program.paths:
        text = program.index.text(path)
        line, position = 1, 0
        for secret in program.index.snapshot.secrets(path) if text else ():
            if not _is_reported(program.index, secret, path, text) or _is_name(secret, path, text):
                continue
            line += text.count("\n", position, secret.start)
            position = secret.start
            yield Hit(
                path=path,
                line=line,
                message=Message.of(
                    "named" if secret.name else "", kind=_kind(secret), name=secret.name.lstrip(".-")
                ),
                severity=_lower_severity(program.index, secret, path, text, is_new=bool(program.other)),
                key=digest(secret.value(text)),
            )


def _kind(secret: Secret) -> Message:
    plain = secret.kind.removesuffix(" in base64")
    kind = Message(text=plain)
    return kind if plain == secret.kind else Message.shared("$KIND in base64", kind=kind)


def _is_reported(index: Index, secret: Secret, path: str, text: str) -> bool:
    """Tests and documents make up their passwords, but a key that a provider issued is real anywhere."""
    if secret.certainty == "possible":
        return False
    if _THIRD_PARTY.search(path) or _is_minified(secret, path, text):
        return secret.certainty == "issued"
    if index.is_test(path):
        if secret.certainty == "random":
            return _PROVIDER_KEY.search(secret.name) is not None
        return secret.certainty == "issued" and secret.kind != "private key"
    return secret.certainty == "issued" or not _ILLUSTRATION.search(path)


def _is_minified(secret: Secret, path: str, text: str) -> bool:
    """A bundle holds libraries, and the project's own secrets are reported in its sources."""
    near = text[max(0, secret.start - _LONGEST_LINE) : secret.end + _LONGEST_LINE].split("\n")
    is_long = len(near) < 3 and max(map(len, near)) > _LONGEST_LINE + secret.end - secret.start
    return is_long and path.endswith((".js", ".mjs", ".map"))


def _is_name(secret: Secret, path: str, text: str) -> bool:
    """A message or its key, a regex, a variable of Compose, or the name in `setSecret("name", value)`."""
    value = secret.value(text)
    if secret.certainty != "issued" and is_translation(path) and not re.search(r"\d\S*\d", value):
        return True
    if secret.certainty != "issued" and len(_PARTS_OF_A_REGEX.findall(value)) > 1:
        return True
    is_first = re.fullmatch(r"[A-Za-z:._-]+", value) and re.match(
        r"""["'][ \w]*,""", text[secret.end : secret.end + 20]
    )
    return bool(_REFERS.match(value) or (is_first and last_name(secret.name).startswith("set")))


def _lower_severity(index: Index, secret: Secret, path: str, text: str, is_new: bool) -> Severity | None:
    """Only what is likely to open something real stops a merge."""
    value = secret.value(text)
    if _PUBLIC_VALUE.match(value) or _FOR_BROWSERS.search(secret.name):
        return "info"
    # A page that was saved for a test holds what its site gave to every visitor.
    if _PAGE.search(path) and (index.is_test(path) or _TEST_DATA.search(path)):
        return "info"
    if _PARTLY_HIDDEN.search(value) or _has_expired(value) or _COUNTING.fullmatch(value):
        return "info"
    *above, before = text[max(0, secret.start - 1000) : secret.start].split("\n")
    after, *below = text[secret.end : secret.end + 1000].split("\n")
    near = "\n".join([*above[-_LINES_OF_A_DATA_SOURCE:], before + after, *below[:_LINES_OF_A_DATA_SOURCE]])
    if _CALLED_A_SAMPLE.search(f"{before} {after}") or _PUBLIC_IN_ADDRESS.match(after):
        return "info"
    if _SET_UP_OF_A_PAGE.search(near) and (secret.certainty != "issued" or value.startswith("AIza")):
        return "info"
    is_example = _SHOWN_AS_EXAMPLE.search(before) or any(map(_EXAMPLE_BLOCK.search, _parents(above, before)))
    if is_example or (path.endswith(".py") and _is_in_docstring(text[: secret.start])):
        return "warning" if secret.certainty == "issued" and is_new else "info"
    is_local = index.is_test(path) or _FOR_TRYING_OUT.search(_PACKAGES.sub("", path))
    is_commented = _COMMENT_START.search(before) is not None
    if secret.kind == "private key":
        if _KEY_FOR_TRYING_OUT.search(path) or index.is_auxiliary(path):
            return "warning" if is_new else "info"
        return "warning" if is_commented or is_local else None
    if index.is_test(path) and _TEST_OF_MASKING.search(path.rpartition("/")[2]):
        return "info"
    if secret.certainty == "issued":
        return None
    is_aside = is_local or is_commented or _is_in_main(above, before)
    is_default = _is_default(secret, path, text, before, above[-2:])
    if _CALLED_MADE_UP.match("".join(above[-1:])) or _is_setting_of_tests(path, text[: secret.start]):
        return "info"
    if _PIPELINE.match(path) and not _PROVIDER_KEY.search(secret.name) and "token" not in secret.name.lower():
        return "info"
    if secret.certainty == "random":
        is_open = value.startswith("django-insecure-") or _BUILT_INTO_PAGES.match(secret.name)
        return "warning" if is_aside or is_default or is_open else None
    if (index.is_auxiliary(path) and "deploy" not in path) or _DEVELOPMENT_COMPOSE.match(path):
        return "info"
    is_known = _WELL_KNOWN.fullmatch(value) or not _MADE_UP_WORDS.isdisjoint(split_words(value))
    # A password that only repeats the name of its user is a default.
    is_known = is_known or bool(re.search(rf"(?i)user(name)?\W+(str\W+)?{re.escape(value)}(?![\w@])", near))
    if _EMBEDDED_DATABASE.search(near) or (is_known and is_aside):
        return "info"
    # Whoever knows a key that signs or encrypts needs no access to any server.
    if _SIGNS.search(" ".join([secret.name, *_parents(above, before)[:1]])):
        return "warning" if is_aside or is_known or is_default else None
    is_simple = re.fullmatch(r"[a-z_-]+\d*|s3cre?3?t", value) is not None
    # A neighbouring block of settings may be about another server.
    hosts = _ADDRESS.findall("\n".join([*above[-_LINES_OF_A_DATA_SOURCE:], before + after]))
    hosts = hosts[-1:] or _ADDRESS.findall(near)
    is_private = bool(hosts) and all(map(_PRIVATE_HOST.match, hosts))
    if not is_new and (is_simple or is_known) and (is_aside or is_private or is_default):
        return "info"
    is_doubtful = is_aside or is_known or is_default or (is_simple and (is_private or not hosts))
    return "warning" if is_doubtful or (is_private and not is_new) else None


def _parents(above: list[str], before: str) -> list[str]:
    """The lines that open the blocks around a place, from the innermost on."""
    found = [before + "."]
    for line in filter(str.strip, reversed(above)):
        if len(line) - len(line.lstrip()) < len(found[-1]) - len(found[-1].lstrip()):
            found.append(line.rstrip())
    return found[1:]


def _is_in_docstring(before: str) -> bool:
    head, quotes, _ = before.rpartition('"""')
    return bool(quotes) and head.count(quotes) % 2 == 0 and not head.rpartition("\n")[2].strip()


def _is_in_main(above: list[str], before: str) -> bool:
    """A helper's own `main` is where its author tries it out."""
    return any("static void main(" in each or "__main__" in each for each in _parents(above, before))


def _is_default(secret: Secret, path: str, text: str, before: str, above: list[str]) -> bool:
    """It serves only until a setting replaces it."""
    is_property = "@ConfigurationProperties" in text and before.lstrip().startswith("private ")
    is_property = is_property or ("BaseSettings)" in text and _FIELD_OF_SETTINGS.match(before) is not None)
    comments = " ".join(each for each in above if _COMMENT_START.match(each))
    is_called_so = _CALLED_A_DEFAULT.search(f"{secret.name} {comments}") or _FIRST_PASSWORD.search(
        secret.name
    )
    return bool(is_called_so or is_property or _FALLBACK.search(before) or _FILE_OF_DEFAULTS.search(path))


def _is_setting_of_tests(path: str, before: str) -> bool:
    sections = re.findall(r"(?m)^\[.*", before) if path.endswith((".toml", ".ini", ".cfg")) else []
    return bool(sections and _TEST_SECTION.match(sections[-1]))


def _has_expired(value: str) -> bool:
    """For a JSON Web Token."""
    token = re.fullmatch(r"eyJ[\w-]+\.(eyJ[\w-]+)\.[\w-]*", value, re.ASCII)
    if token is None or len(token[1]) % 4 == 1:
        return False
    expiry = _EXPIRY.search(base64.urlsafe_b64decode(token[1] + "=="))
    return expiry is not None and int(expiry[1]) < time.time()
