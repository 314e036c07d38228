"""Keeping `zh.po` in step with the source: `python -m redline.i18n.catalogue`."""

import re
import sys
import tomllib
from collections.abc import Iterator
from io import BytesIO
from typing import Any

from babel.messages.catalog import Catalog
from babel.messages.extract import extract
from babel.messages.pofile import read_po, write_po

from redline.i18n import CATALOGUE

Text = str | tuple[str, ...]
"""An English text, or its singular and plural."""

_PACKAGE = CATALOGUE.parent.parent
_KEYWORDS: dict[str, Any] = {"tr": None, "trn": (1, 2), "translatable": None, "shared": None}
_CALL = re.compile(rb"\b(trn?|translatable|Message\.shared)\(")
_EXTRACTORS = {".py": "python", ".html": "jinja2.ext:babel_extract"}
# For the data files that hold phrases, the key under which they stand.
_PHRASES = {
    "analysis/taint/libraries/*.toml": "phrase",
    "secrets/formats.toml": "name",
    "secrets/places.toml": "name",
}
_PLACEHOLDER = re.compile(r"\$[A-Z_][A-Z_0-9]*|\{\w+(?::[^{}]*)?\}")
_HEADER = b"""# Simplified Chinese for Redline. `python -m redline.i18n.catalogue` adds and removes entries.
msgid ""
msgstr ""
"Language: zh\\n"
"Content-Type: text/plain; charset=utf-8\\n"
"Plural-Forms: nplurals=1; plural=0;\\n"

"""


def texts_in_source() -> set[Text]:
    texts: set[Text] = set()
    for suffix, method in _EXTRACTORS.items():
        for file in _PACKAGE.rglob(f"*{suffix}"):
            if _CALL.search(source := file.read_bytes()):
                found = extract(method, BytesIO(source), _KEYWORDS, options={"silent": "false"})
                texts.update(text for _, text, _, _ in found)
    for pattern, key in _PHRASES.items():
        for file in _PACKAGE.glob(pattern):
            texts.update(_values_of(key, tomllib.loads(file.read_text("utf-8"))))
    return texts


def translations() -> dict[Text, str]:
    with CATALOGUE.open("rb") as file:
        entries = [entry for entry in read_po(file) if entry.id]
    return {
        entry.id if isinstance(entry.id, str) else tuple(entry.id): "".join(entry.string or "")
        for entry in entries
    }


def problems(texts: set[Text], known: dict[Text, str]) -> Iterator[str]:
    for text in sorted(texts, key=str):
        english = text if isinstance(text, str) else text[-1]
        wanted = set(_PLACEHOLDER.findall(english))
        if not known.get(text):
            yield f"no Chinese for {english!r}"
        elif set(_PLACEHOLDER.findall(known[text])) != wanted:
            yield f"the Chinese for {english!r} must have the placeholders {sorted(wanted)}"


def write(entries: dict[Text, str]) -> None:
    """Sorted, and without dates or line numbers, so that two people's additions seldom conflict."""
    catalogue = Catalog(locale="zh")
    for text, chinese in entries.items():
        catalogue.add(text, chinese if isinstance(text, str) else (chinese,)).flags.clear()
    body = BytesIO()
    write_po(body, catalogue, width=0, omit_header=True, sort_output=True)
    CATALOGUE.write_bytes(_HEADER + body.getvalue().rstrip() + b"\n")


def main() -> int:
    texts, known = texts_in_source(), translations()
    write({text: known.get(text, "") for text in texts})
    found = list(problems(texts, known))
    print("\n".join([*found, f"{CATALOGUE}: {len(texts)} entries, {len(found)} to translate"]))
    return 1 if found else 0


def _values_of(key: str, data: object) -> Iterator[str]:
    if isinstance(data, dict):
        if isinstance(data.get(key), str):
            yield data[key]
        data = list(data.values())
    for each in data if isinstance(data, list) else ():
        yield from _values_of(key, each)


if __name__ == "__main__":
    sys.exit(main())
