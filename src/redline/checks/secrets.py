"""Secrets written into files."""

import re
from collections.abc import Iterator

from redline.cache import digest
from redline.checks.program import Program
from redline.findings import Hit, Message, Severity
from redline.program.index import Index
from redline.program.walking import last_name
from redline.rules.rule import Rule
from redline.secrets import Secret

_ILLUSTRATION = re.compile(
    r"\.(md|mdx|mdc|rst|adoc|http)$|[._-](example|sample|template|dist)(\.\w+)?$"
    r"|(^|/)(mocks?|fixtures?)/|[.-]test\.(ya?ml|properties)$|(^|/)\.env\.test$",
    re.IGNORECASE,
)
_THIRD_PARTY = re.compile(r"(^|/)(node_modules/|(static|public)/(.*/)?(libs?|plugins)/.*\.js$)")
_PROVIDER_KEY = re.compile(r"(api|access|app|mch)[\w.-]{0,4}(key|secret)", re.IGNORECASE)
_FOR_TRYING_OUT = re.compile(
    r"(?<![a-z])(dev|local|tests?|testing|e2e|demos?|examples?|samples?|postman|tools|docs?|workflows)(?![a-z])"
    r"|(^|/)(docker[-.])?compose[^/]*$|(^|/)docker/",
    re.IGNORECASE,
)
# In Java these are packages, which say nothing about the code.
_PACKAGES = re.compile(r"(?<=src/main/java/).*")
_CALLED_A_SAMPLE = re.compile(r"示例|样例|演示|\s(#|//|--) .*\b(example|sample|demo)\b", re.IGNORECASE)
_EMBEDDED_DATABASE = re.compile(r"jdbc:(h2|hsqldb|derby|sqlite):")
_WELL_KNOWN = re.compile(r"(?i)[a-z]*[@_-]?1234?5?6?7?8?9?|(\d)\1+")
_FOR_BROWSERS = re.compile(r"^(VITE|VUE_APP|REACT_APP|NEXT_PUBLIC)_\w*MAP\w*KEY$|(?i:publishable)")
_PUBLIC_VALUE = re.compile(r"phc_|pk_(live|test)_|MIGfMA0G|MIIBIjAN|MFwwDQYJ")
_REFERS = re.compile(r"\$t\(|\$\$[A-Z_]+$")
_LINES_OF_A_DATA_SOURCE = 3


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for path in program.paths:
        text = program.index.text(path)
        line, position = 1, 0
        for secret in program.index.snapshot.secrets(path) if text else ():
            if not _is_reported(program.index, secret, path) or _is_name(secret, text):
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


def _is_name(secret: Secret, text: str) -> bool:
    """A message's key, a variable of Compose, or the first argument of `setSecret("name", value)`."""
    value = secret.value(text)
    is_first = value.isalpha() and re.match(r"""["'][ \w]*,""", text[secret.end : secret.end + 20])
    return bool(_REFERS.match(value) or (is_first and last_name(secret.name).startswith("set")))


def _lower_severity(index: Index, secret: Secret, path: str, text: str) -> Severity | None:
    """Only what is likely to open something real stops a merge."""
    value = secret.value(text)
    if _PUBLIC_VALUE.match(value) or _FOR_BROWSERS.search(secret.name):
        return "info"
    *above, before = text[max(0, secret.start - 1000) : secret.start].split("\n")
    after, *below = text[secret.end : secret.end + 1000].split("\n")
    if _CALLED_A_SAMPLE.search(f"{before} {after}"):
        return "info"
    is_local = index.is_test(path) or _FOR_TRYING_OUT.search(_PACKAGES.sub("", path))
    if secret.certainty == "issued":
        return None
    if secret.certainty == "random":
        return "warning" if is_local else None
    near = "\n".join(above[-_LINES_OF_A_DATA_SOURCE:] + below[:_LINES_OF_A_DATA_SOURCE])
    is_aside = is_local or before.lstrip().startswith(("#", "//", "-- "))
    is_known = _WELL_KNOWN.fullmatch(value)
    if _EMBEDDED_DATABASE.search(near) or (is_known and is_aside):
        return "info"
    return "warning" if is_aside or is_known else None
