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
_THIRD_PARTY = lazy_regex(r"(^|/)(node_modules/|(static|public)/(.*/)?(libs?|plugins)/.*\.js$)")
_PROVIDER_KEY = lazy_regex(r"(api|access|app|mch)[\w.-]{0,4}(key|secret)", re.IGNORECASE)
_FOR_TRYING_OUT = lazy_regex(
    r"(?<![a-z])(dev|local|tests?|testing|e2e|demos?|examples?|samples?|postman|tools|docs?|workflows)(?![a-z])"
    r"|(^|/)(docker[-.])?compose[^/]*$|(^|/)docker/",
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
_WELL_KNOWN = lazy_regex(r"(?i)[a-z]*[@_-]?1234?5?6?7?8?9?|(\d)\1+")
_FOR_BROWSERS = lazy_regex(r"^(VITE|VUE_APP|REACT_APP|NEXT_PUBLIC)_\w*MAP\w*KEY$|(?i:publishable)")
_PUBLIC_VALUE = lazy_regex(r"phc_|pk_(live|test)_|MIGfMA0G|MIIBIjAN|MFwwDQYJ")
_REFERS = lazy_regex(r"\$t\(|\$\$[A-Z_]+$")
_COMMENT_START = lazy_regex(r"^\s*(#|//|-- |/?\* )|[;,)] +(//|#) ")
_FALLBACK = lazy_regex(
    r"""(?i)(\$\{[\w.-]+:-?|(getenv|environ\.get|env)\(["']\w+["'], *(default=)?["']"""
    r"""|\benv\.\w+ *(\|\||\?\?) *["'`])$"""
)
_CALLED_A_DEFAULT = lazy_regex(
    r"(?i)\A\S*default_?(pass|secret|key|token)|default value|\bchanged?\b|默认|修改"
)
_FILE_OF_DEFAULTS = lazy_regex(r"(?i)(?<![a-z])defaults?(?![a-z])[^/]*\.(ya?ml|toml|ini|json|properties)$")
_PARTS_OF_A_REGEX = lazy_regex(r"A-Z|a-z|0-9|\\[dws][+*{\]]")
_LINES_OF_A_DATA_SOURCE = 3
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
            if not _is_reported(program.index, secret, path) or _is_name(secret, path, text):
                continue
            line += text.count("\n", position, secret.start)
            position = secret.start
            yield Hit(
                path=path,
                line=line,
                message=Message.of(
                    "named" if secret.name else "", kind=_kind(secret), name=secret.name.lstrip(".-")
                ),
                severity=_lower_severity(program.index, secret, path, text),
                key=digest(secret.value(text)),
            )


def _kind(secret: Secret) -> Message:
    plain = secret.kind.removesuffix(" in base64")
    kind = Message(text=plain)
    return kind if plain == secret.kind else Message.shared("$KIND in base64", kind=kind)


def _is_reported(index: Index, secret: Secret, path: str) -> bool:
    """Tests and documents make up their passwords, but a key that a provider issued is real anywhere."""
    if secret.certainty == "possible":
        return False
    if _THIRD_PARTY.search(path):
        return secret.certainty == "issued"
    if index.is_test(path):
        if secret.certainty == "random":
            return _PROVIDER_KEY.search(secret.name) is not None
        return secret.certainty == "issued" and secret.kind != "private key"
    return secret.certainty == "issued" or not _ILLUSTRATION.search(path)


def _is_name(secret: Secret, path: str, text: str) -> bool:
    """A message or its key, a regex, a variable of Compose, or the name in `setSecret("name", value)`."""
    value = secret.value(text)
    if secret.certainty != "issued" and is_translation(path) and not re.search(r"\d\S*\d", value):
        return True
    if secret.certainty != "issued" and len(_PARTS_OF_A_REGEX.findall(value)) > 1:
        return True
    is_first = value.isalpha() and re.match(r"""["'][ \w]*,""", text[secret.end : secret.end + 20])
    return bool(_REFERS.match(value) or (is_first and last_name(secret.name).startswith("set")))


def _lower_severity(index: Index, secret: Secret, path: str, text: str) -> Severity | None:
    """Only what is likely to open something real stops a merge."""
    value = secret.value(text)
    if _PUBLIC_VALUE.match(value) or _FOR_BROWSERS.search(secret.name):
        return "info"
    if _PARTLY_HIDDEN.search(value) or _has_expired(value):
        return "info"
    *above, before = text[max(0, secret.start - 1000) : secret.start].split("\n")
    after, *below = text[secret.end : secret.end + 1000].split("\n")
    if _CALLED_A_SAMPLE.search(f"{before} {after}"):
        return "info"
    is_local = index.is_test(path) or _FOR_TRYING_OUT.search(_PACKAGES.sub("", path))
    is_commented = _COMMENT_START.search(before) is not None
    if secret.certainty == "issued":
        return "warning" if is_commented and secret.kind == "private key" else None
    is_aside = is_local or is_commented
    is_default = _is_default(secret, path, text, before, above[-2:])
    if _CALLED_MADE_UP.match("".join(above[-1:])) or _is_setting_of_tests(path, text[: secret.start]):
        return "info"
    if secret.certainty == "random":
        return "warning" if is_aside or is_default else None
    if (index.is_auxiliary(path) and "deploy" not in path) or _DEVELOPMENT_COMPOSE.match(path):
        return "info"
    near = "\n".join(above[-_LINES_OF_A_DATA_SOURCE:] + below[:_LINES_OF_A_DATA_SOURCE])
    is_known = _WELL_KNOWN.fullmatch(value) or not _MADE_UP_WORDS.isdisjoint(split_words(value))
    if _EMBEDDED_DATABASE.search(near) or (is_known and is_aside):
        return "info"
    return "warning" if is_aside or is_known or is_default else None


def _is_default(secret: Secret, path: str, text: str, before: str, above: list[str]) -> bool:
    """It serves only until a setting replaces it."""
    is_property = "@ConfigurationProperties" in text and before.lstrip().startswith("private ")
    comments = " ".join(each for each in above if _COMMENT_START.match(each))
    is_called_so = _CALLED_A_DEFAULT.search(f"{secret.name} {comments}")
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
