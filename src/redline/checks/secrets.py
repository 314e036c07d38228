"""Secrets written into files."""

import re
from collections.abc import Iterator

from redline.cache import digest
from redline.checks.program import Program
from redline.findings import Hit, Message
from redline.program.index import Index
from redline.rules.rule import Rule
from redline.secrets import Secret

_ILLUSTRATION = re.compile(
    r"\.(md|mdx|mdc|rst|adoc|http)$|[._-](example|sample|template|dist)(\.\w+)?$"
    r"|(^|/)(mocks?|fixtures?)/|[.-]test\.(ya?ml|properties)$|(^|/)\.env\.test$",
    re.IGNORECASE,
)
_PROVIDER_KEY = re.compile(r"(api|access|app|mch)[\w.-]{0,4}(key|secret)", re.IGNORECASE)


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for path in program.paths:
        text = program.index.text(path)
        line, position = 1, 0
        for secret in program.index.snapshot.secrets(path) if text else ():
            if not _is_reported(program.index, secret, path):
                continue
            line += text.count("\n", position, secret.start)
            position = secret.start
            yield Hit(
                path=path,
                line=line,
                message=Message.of(
                    "named" if secret.name else "", kind=secret.kind, name=secret.name.lstrip(".-")
                ),
                key=digest(secret.value(text)),
            )


def _is_reported(index: Index, secret: Secret, path: str) -> bool:
    """Tests and documents make up their passwords, but a key that a provider issued is real anywhere."""
    if secret.certainty == "possible":
        return False
    if index.is_test(path):
        if secret.certainty == "random":
            return _PROVIDER_KEY.search(secret.name) is not None
        return secret.certainty == "issued" and secret.kind != "private key"
    return secret.certainty == "issued" or not _ILLUSTRATION.search(path)
