"""The statements of a snapshot's files. What was read once is cached, so a warm run imports no parser."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from msgspec import msgpack

from redline.analysis.sql.model import Fault, MappedColumn, MapperFile, Statement
from redline.cache import code_version, digest
from redline.program.index import Index
from redline.program.java.mybatis import STATEMENT_KINDS, Element, Text, parse_xml
from redline.program.walking import last_name
from redline.regexes import lazy_regex
from redline.syntax.bundles import is_bundle
from redline.syntax.languages import language_of

if TYPE_CHECKING:
    from redline.analysis.sql.embedded import Embedded

_SELECT = r"(?:select|SELECT|Select)\s"
_CUE = lazy_regex(
    rf"""["'`]\s*+(?:{_SELECT}(?:(?!["'`]\s*+{_SELECT})[^;])*?(?:from|FROM|From)\b|<script>"""
    r"""|(?i:(?:insert|replace)\s+(?:or\s+\w+\s+|ignore\s+)?into\b|update\s[^;]{1,200}?\bset\b|delete\s+from\b"""
    r"""|with\s+\w+\s+as\s*\())"""
)


class Statements:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._cache = index.cache("sql")
        self._version = code_version("analysis/sql", "program/java")
        self._files: dict[str, MapperFile] = {}
        self._embedded: dict[str, list[tuple[Embedded, Statement]]] = {}
        self._documents: dict[str, Element] = {}

    def in_file(self, path: str) -> list[Statement]:
        if language_of(path) == "xml":
            return self.mapper_file(path).statements
        return [statement for _, statement in self.embedded(path)]

    def using(self, tables: Iterable[str], languages: Iterable[str]) -> list[str]:
        """The files that may have a statement about one of the tables."""
        spellings = {spelt for name in tables for spelt in (name, name.upper(), name.title())}
        paths = self._index.mentioning_any(spellings, tuple(languages)) if spellings else []
        # A table is often named by a common word, and reading code costs far more than searching it.
        names = "|".join(map(re.escape, spellings))
        used = re.compile(rf"""(?i:from|join|into|update|table|[,(=])[\s`"\\+]*(\w+\.)?({names})\b""")
        return [path for path in paths if used.search(self._index.text(path))]

    def mapper_file(self, path: str) -> MapperFile:
        if path not in self._files:
            facts = self._index.facts(path)
            if facts is None or not facts.statements or facts.damaged_lines:
                self._files[path] = MapperFile()
                return self._files[path]
            entries = self._index.snapshot.entries
            contents = (f"{each} {entries[each].content_id}" for each in self._included(path))
            key = digest(self._version, *self._index.snapshot.encodings, *contents)
            if stored := self._cache.get(key):
                self._files[path] = msgpack.decode(stored, type=MapperFile)
            else:
                self._files[path] = self._read_mapper(path, facts.package)
                self._cache.put(key, msgpack.encode(self._files[path]))
        return self._files[path]

    def embedded(self, path: str) -> "list[tuple[Embedded, Statement]]":
        if path not in self._embedded:
            self._embedded[path] = []
            text = self._index.text(path)
            if not is_bundle(path, text) and _CUE.search(text) and self._index.facts(path):
                from redline.analysis.sql.embedded import embedded_in

                self._embedded[path] = [(each, self._read(each)) for each in embedded_in(self._index, path)]
        return self._embedded[path]

    def _included(self, path: str) -> list[str]:
        """The file, and those whose fragments it may include."""
        resolver = self._index.resolver
        paths = [path]
        for each in paths:
            facts = resolver.file(each).facts
            names = {
                one.fragment for part in (*facts.statements, *facts.fragments) for one in part.inclusions
            }
            others = {other for name in names for other in resolver.mappers.files_of(name.rpartition(".")[0])}
            paths += sorted(others.difference(paths))
        return paths

    def mapper(self, path: str) -> Element:
        if path not in self._documents:
            roots = parse_xml(self._index.text(path))[0].elements()
            self._documents[path] = next(each for each in roots if each.tag == "mapper")
        return self._documents[path]

    def _fragment(self, name: str, path: str) -> tuple[Element, str] | None:
        resolver = self._index.resolver
        qualified = name if "." in name else f"{resolver.file(path).facts.package}.{name}"
        found = resolver.mappers.fragment(qualified, path)
        elements = self.mapper(found.path).elements() if found else []
        named = [
            each for each in elements if each.tag == "sql" and each.attributes.get("id") == last_name(name)
        ]
        # Several are for several databases.
        return (named[0], found.path) if found and len(named) == 1 else None

    def _read_mapper(self, path: str, namespace: str) -> MapperFile:
        from redline.analysis.sql.reading import read_statement
        from redline.analysis.sql.templates import Template

        found, seen = MapperFile(), set()
        for element in self.mapper(path).elements():
            name = element.attributes.get("id", "").strip()
            if element.tag in STATEMENT_KINDS and "lang" not in element.attributes:
                statement = Statement(f"{last_name(namespace)}.{name}", path, element.line, element.end_line)
                identity = (name, element.attributes.get("databaseId"))
                if identity in seen:
                    statement.faults.append(
                        Fault("syntax", "duplicate", path, element.line, {"word": name}, True)
                    )
                seen.add(identity)
                found.statements.append(read_statement(statement, Template(element, path, self._fragment)))
            elif element.tag == "resultMap":
                found.mapped.extend(_mapped(element, name, "", ""))
        return found

    def _read(self, sql: "Embedded") -> Statement:
        path, label = sql.function.path, sql.function.label
        key = digest(self._version, path, label, sql.text, repr((sql.lines, sql.glued)))
        if stored := self._cache.get(key):
            return msgpack.decode(stored, type=Statement)
        from redline.analysis.sql.reading import read_statement
        from redline.analysis.sql.templates import Template

        statement = Statement(label, path, min(sql.lines), max(sql.lines))
        element, damage = Element("", {}, 1, 1, [Text(1, [sql.text])]), None
        if sql.text.lstrip().startswith("<script>"):
            element, damage = parse_xml(sql.text)
        if not damage:
            read_statement(statement, Template(element, path, lambda *_: None, sql.lines))
        statement.faults += [
            Fault("syntax", "glued", path, line, {"word": word}, True) for line, word in sql.glued
        ]
        self._cache.put(key, msgpack.encode(statement))
        return statement


def _mapped(element: Element, result_map: str, prefix: str, way: str) -> Iterator[MappedColumn]:
    for each in element.elements():
        given = each.attributes
        if "property" not in given:
            continue
        if each.tag in ("id", "result") and "column" in given:
            yield MappedColumn(
                result_map, prefix + given["column"].strip(), way + given["property"], each.line
            )
        elif each.tag in ("association", "collection"):
            inner = prefix + given.get("columnPrefix", "")
            yield from _mapped(each, result_map, inner, f"{way}{given['property']}.")
            if inner != prefix:
                yield MappedColumn(result_map, f"{inner}*", way + given["property"], each.line)
