"""MyBatis statements and result maps, from a mapper's XML or an annotation's text."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from xml.parsers import expat

from msgspec import Struct

from redline.program.facts import FileFacts, Inclusion, MapperStatement, Placeholder, ResultMapping
from redline.program.limits import MAX_INCLUSIONS, too_deep_at, too_many_inclusions
from redline.regexes import lazy_regex
from redline.syntax.parsing import MAX_NESTING

STATEMENT_KINDS = ("select", "insert", "update", "delete")

_XML_DECLARATION = lazy_regex(r"<\?xml[^<>\n]*\?>")
_MAPPER = lazy_regex(r"<mapper\s")
_PLACEHOLDER = lazy_regex(r"(?<!\\)([#$])\{([^{}]*)\}")
_PROPERTY = lazy_regex(r"\$\{(\w+)\}")
_OGNL_TOKEN = lazy_regex(
    r"""'[^']*'|"[^"]*"|[@#.][\w.@]*|\d[\w.]*|([^\W\d]\w*+(?:\.\w++(?!\s*\()|\[[^\[\]]*\])*+)(\s*\()?"""
)
_OGNL_WORD = lazy_regex("and|or|not|n?eq|[lg]te?|in|null|true|false|instanceof|new|band|bor|xor")
_CONJUNCTION = lazy_regex(r"\s+and\s+|\s*&&\s*")
_DISJUNCTION = lazy_regex(r"\s+or\s+|\s*\|\|\s*")
_BRACKETS = lazy_regex(r"\([^()]*\)")
_LITERAL = r"""(?:'[^']*'|"[^"]*")(?:\.toString\(\))?"""
_EQUALITY = lazy_regex(
    rf"[\s(]*(?:([\w.]+)\s*(?:==|\seq\s)\s*{_LITERAL}|{_LITERAL}(?:\s*==\s*|\.equals\w*\()([\w.]+))[\s)]*"
)
_ROOT = lazy_regex(r"\w*")
_SQL_WORD = lazy_regex(r"\w+|(?<![(/])\*(?![)/])|\$(?=\{)")


class Text(Struct):
    line: int
    pieces: list[str]


class Element(Struct):
    tag: str
    attributes: dict[str, str]
    line: int
    end_line: int
    content: "list[Element | Text]" = []

    def elements(self) -> "list[Element]":
        return [child for child in self.content if isinstance(child, Element)]


def read_xml(text: str) -> FileFacts:
    """XML that is not a mapper declares nothing."""
    if not _MAPPER.search(text):
        return FileFacts(language="xml")
    document, damage = parse_xml(text)
    mapper = next((root for root in document.elements() if root.tag == "mapper"), None)
    if mapper is None:
        return FileFacts(language="xml", damaged_lines=() if document.content else damage)
    namespace = mapper.attributes.get("namespace", "").strip()
    elements = mapper.elements()
    fragments = {each.attributes.get("id", ""): each for each in elements if each.tag == "sql"}
    return FileFacts(
        language="xml",
        package=namespace,
        statements=tuple(
            _statement(each, namespace, fragments) for each in elements if each.tag in STATEMENT_KINDS
        ),
        fragments=tuple(_statement(each, namespace, fragments) for each in fragments.values()),
        result_mappings=tuple(
            mapping
            for each in elements
            if each.tag == "resultMap"
            for mapping in _mappings(each, each.attributes.get("type", ""), each.attributes.get("id", ""))
        ),
        damaged_lines=damage,
    )


def read_annotated_sql(sql: str, kind: str, namespace: str, name: str, line: int) -> MapperStatement:
    """The statement of a `@Select` or its kin, which is XML only when it is a `<script>`."""
    element = Element(kind, {"id": name}, 1, 1, [Text(1, [sql])])
    if sql.lstrip().startswith("<script>"):
        document, damage = parse_xml(sql)
        element.content = element.content if damage else document.content
    element.line = element.end_line = line
    return _statement(element, namespace, {})


def traced(path: str, variables: Mapping[str, str]) -> list[str]:
    """The parameter paths behind `path`. A variable stands for any number of them, between commas."""
    root = root_of(path)
    if root not in variables:
        return [path]
    return [source + path[len(root) :] for source in variables[root].split(",") if source]


def root_of(path: str) -> str:
    found = _ROOT.match(path)
    return found[0] if found else ""


@lru_cache(maxsize=4096)
def paths_in(expression: str) -> tuple[str, ...]:
    """The property paths that an OGNL expression reads."""
    tokens = _OGNL_TOKEN.findall(expression)
    return tuple(path for path, call in tokens if path and not call and not _OGNL_WORD.fullmatch(path))


def parse_xml(text: str) -> tuple[Element, tuple[tuple[int, int], ...]]:
    last_line = text.count("\n") + 1
    open_elements = [Element("", {}, 1, last_line)]
    parser = expat.ParserCreate()

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(open_elements) > MAX_NESTING:
            raise too_deep_at(parser.CurrentLineNumber)
        element = Element(tag, attributes, parser.CurrentLineNumber, last_line)
        open_elements[-1].content.append(element)
        open_elements.append(element)

    def end(tag: str) -> None:
        open_elements.pop().end_line = parser.CurrentLineNumber

    def characters(piece: str) -> None:
        content = open_elements[-1].content
        if content and isinstance(content[-1], Text):
            content[-1].pieces.append(piece)
        else:
            content.append(Text(parser.CurrentLineNumber, [piece]))

    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = characters
    # A comment ends a run of text, so that the lines after it keep their numbers.
    parser.CommentHandler = lambda comment: open_elements[-1].content.append(
        Text(parser.CurrentLineNumber + comment.count("\n"), [])
    )
    try:
        # The text is decoded already, whatever encoding it declares.
        parser.Parse(_XML_DECLARATION.sub("", text, count=1), True)
    except expat.ExpatError as error:
        return open_elements[0], ((min(error.lineno, last_line), last_line),)
    return open_elements[0], ()


def _statement(element: Element, namespace: str, fragments: Mapping[str, Element]) -> MapperStatement:
    body = _Body(namespace, fragments)
    body.read(element, {}, {})
    words = _SQL_WORD.findall(" ".join(body.sql).lower().replace("_", "")) if element.tag == "select" else []
    return MapperStatement(
        namespace=namespace,
        id=element.attributes.get("id", "").strip(),
        kind=element.tag,
        line=element.line,
        end_line=element.end_line,
        parameter_type=element.attributes.get("parameterType"),
        result_type=element.attributes.get("resultType"),
        result_map=element.attributes.get("resultMap"),
        placeholders=tuple(body.placeholders),
        conditions=tuple(body.conditions),
        inclusions=tuple(body.inclusions),
        words=tuple(sorted({"*" if word == "$" else word for word in words})),
    )


class _Body:
    """What one statement reads, with the fragments of its own file put in place."""

    def __init__(self, namespace: str, fragments: Mapping[str, Element]) -> None:
        self.placeholders: list[Placeholder] = []
        self.conditions: list[Placeholder] = []
        self.inclusions: list[Inclusion] = []
        self.sql: list[str] = []
        self._namespace = namespace
        self._fragments = fragments
        self._bound: dict[str, str] = {}
        self._open_fragments: list[str] = []
        self._listed: set[str] = set()
        self._included = 0
        self._depth = 0

    def read(self, element: Element, variables: dict[str, str], properties: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise too_deep_at(element.line)
        for child in element.content:
            if isinstance(child, Text):
                self._text(substituted("".join(child.pieces), properties), child.line, variables)
            elif child.tag == "include":
                self._include(child, variables, properties)
            else:
                outer = self._listed
                self._listed = outer | _limited_by(child.attributes.get("test", ""))
                self.read(child, self._attributes(child, variables, properties), properties)
                self._listed = outer
        self._depth -= 1

    def _sources(self, expression: str, variables: dict[str, str]) -> Sequence[str]:
        if not variables and not self._bound:
            return paths_in(expression)
        known = self._bound | variables
        return list(dict.fromkeys(source for path in paths_in(expression) for source in traced(path, known)))

    def _text(self, text: str, line: int, variables: dict[str, str]) -> None:
        self.sql.append(text)
        position = 0
        for found in _PLACEHOLDER.finditer(text) if "{" in text else ():
            line += text.count("\n", position, found.start())
            position = found.start()
            is_spliced = found[1] == "$"
            expression = found[2] if is_spliced else found[2].partition(",")[0].partition(":")[0]
            self.placeholders += [
                Placeholder(
                    path, line, is_spliced, is_listed=is_spliced and expression.strip() in self._listed
                )
                for path in self._sources(expression, variables)
            ]

    def _attributes(
        self, element: Element, variables: dict[str, str], properties: dict[str, str]
    ) -> dict[str, str]:
        """Notes what the attributes read, and gives the variables that hold inside the element."""
        attributes = element.attributes
        if properties:
            attributes = {name: substituted(value, properties) for name, value in attributes.items()}
        expression = attributes.get("test") or attributes.get("collection") or attributes.get("value") or ""
        sources = self._sources(expression, variables)
        self.conditions += [Placeholder(path, element.line, False) for path in sources]
        for name in attributes:
            if name in ("prefix", "suffix", "open", "close", "separator"):
                self._text(attributes[name], element.line, variables)
        if element.tag == "bind":
            self._bound[attributes.get("name", "")] = ",".join(sources)
        elif element.tag == "selectKey" and attributes.get("order") == "BEFORE":
            self._bound |= dict.fromkeys(attributes.get("keyProperty", "").replace(" ", "").split(","), "")
        elif element.tag == "foreach":
            return variables | {
                attributes[role].strip(): ",".join(source + suffix for source in sources)
                for role, suffix in (("item", "[]"), ("index", "[key]"))
                if role in attributes
            }
        return variables

    def _include(self, element: Element, variables: dict[str, str], properties: dict[str, str]) -> None:
        name = substituted(element.attributes.get("refid", "").strip(), properties)
        name = name.removeprefix(f"{self._namespace}.")
        properties = properties | {
            each.attributes.get("name", ""): substituted(each.attributes.get("value", ""), properties)
            for each in element.elements()
        }
        self._included += 1
        if self._included > MAX_INCLUSIONS:
            raise too_many_inclusions(element.line)
        if name not in self._fragments:
            qualified = name if "." in name else f"{self._namespace}.{name}"
            self.inclusions.append(Inclusion(qualified, element.line, properties, self._bound | variables))
            self.sql.append("*")
        elif name not in self._open_fragments:
            self._open_fragments.append(name)
            self.read(self._fragments[name], variables, properties)
            self._open_fragments.pop()


def _limited_by(test: str) -> set[str]:
    """The paths that equal a literal wherever a test holds."""
    if "'" not in test and '"' not in test:
        return set()
    bracketed = [each for each in _CONJUNCTION.split(test) if each.startswith("(") and each.endswith(")")]
    groups = [test] if not bracketed or _DISJUNCTION.search(_BRACKETS.sub("", test)) else bracketed
    limited: set[str] = set()
    for group in groups:
        options = [
            {
                "".join(filter(None, found.groups()))
                for each in _CONJUNCTION.split(option)
                if (found := _EQUALITY.fullmatch(each))
            }
            for option in _DISJUNCTION.split(group)
        ]
        limited |= set.intersection(*options)
    return limited


def substituted(text: str, properties: Mapping[str, str]) -> str:
    return _PROPERTY.sub(lambda found: properties.get(found[1], found[0]), text) if properties else text


def _mappings(element: Element, filled: str, result_map: str) -> list[ResultMapping]:
    # The empty property stands for the map itself, which also fills whatever its columns are named after.
    found = [ResultMapping(filled, "", element.line, result_map)] if filled else []
    for child in element.elements():
        attributes = child.attributes
        name = attributes.get("property") or attributes.get("name")
        if filled and name:
            found.append(ResultMapping(filled, name.strip(), child.line, result_map))
        if child.tag in ("constructor", "discriminator", "case"):
            found += _mappings(child, attributes.get("resultType", filled), result_map)
        elif child.tag in ("association", "collection"):
            inner = attributes.get("ofType" if child.tag == "collection" else "javaType", "")
            found += _mappings(child, inner, result_map)
    return found
