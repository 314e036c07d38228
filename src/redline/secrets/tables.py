"""The cells of a credential's column, in SQL, CSV and Markdown, and the entries of a Kubernetes Secret."""

from collections.abc import Iterator

from redline.secrets.knowledge import COPY, INSERTIONS, KUBERNETES_SECRET, labels, regex
from redline.secrets.looks import look_of
from redline.secrets.names import loose_role_of
from redline.secrets.secret import Piece
from redline.secrets.source import Source
from redline.secrets.values import Role

Cell = tuple[Role, Piece]

_TABLE = r"""([\w."`\[\]\\]{1,200}+)"""
_GAP = r"""(?:\s|"\s{0,80}+\+?\s{0,200}+"){0,200}+"""
_INSERT = rf"""(?ix) (?:insert|replace) (?:[ ]ignore|[ ]or[ ]replace)? [ ]into\s+ {_TABLE} {_GAP}
    (?:\(([^()]{{1,8000}}+)\){_GAP})? values?"""
_CREATE = rf"(?i)create table (?:if not exists )?{_TABLE}\s*\(((?:[^();']|'[^'\n]*+'|\([^()]*+\))*+)"
_ROW_START = rf"{_GAP},?{_GAP}\("
_SQL_CELL = r"""(?x) \s{0,200}+
    (?: [NE]?'((?:[^'\\]|\\.|'')*+)' | "([^"\n]*+)" | (\d++) (?=\s*[,)])
      | (?:[^,()']|'[^']{0,400}+'|\((?:[^()']|'[^']{0,400}+'|\([^()]{0,200}+\)){0,400}+\)){1,400}+ )
    (?:::\w+)? \s{0,200}+ (?:,|(?=\)))"""
_DEFINITION = r"(?:[^,(']|'[^']*+'|\([^()]*+\))++"
_SETTING_NAME = r"[\w-]+[._][\w.-]+|[a-z]+[A-Z]\w+"
_TITLE_ROWS = 5
_ROW = r"""(?:(?<![^\n,;\t])"(?:[^"]|""){0,4000}+"(?![^\n,;\t])|[^\n])*+"""
_TABLE_RULE = r"\n[ |:]*+-[-|: ]*+(?=\n)"
_SECRET_DATA = r"(?m)^([ ]*)(?:data|stringData):[ ]*\n"
_SECRET_ENTRY = r"""([ ]+)[\w.-]+:[ ]+(["']?)(?![|>])([^\n]+?)\2[ ]*(?: #[^\n]*)?(?:\n|\Z)|([ ]*)[^\n]*\n"""


def credential_cells(source: Source) -> Iterator[Cell]:
    if KUBERNETES_SECRET in source.cues:
        yield from _secret_entries(source.text)
    if not source.cues.keys().isdisjoint(INSERTIONS) and source.mentions:
        yield from _inserted(source)
    if COPY in source.cues:
        yield from _copied(source.text)
    if not source.is_program:
        yield from _delimited(source)


def _role_of_column(heading: str) -> Role | None:
    heading = heading.strip(" \t\n`\"'[]*\\+")
    if heading.endswith(tuple(labels())):
        return "password"
    is_name = regex(r"[\w.-]{1,40}(?: [A-Za-z]+)?").fullmatch(heading) and not heading.lower().startswith(
        "pass "
    )
    return loose_role_of(heading) if is_name else None


def _inserted(source: Source) -> Iterator[Cell]:
    text = source.text
    created: dict[str, str] | None = None
    roles_by_columns: dict[str, list[Role | None]] = {}
    position = 0
    for offset in sorted(offset for cue in INSERTIONS for offset in source.cues.get(cue, ())):
        statement = regex(_INSERT).match(text, offset) if offset >= position else None
        if statement is None:
            continue
        if statement[2] is None and created is None:
            created = {_plain(table): body for table, body in regex(_CREATE).findall(text)}
        columns = statement[2] or (created or {}).get(_plain(statement[1]), "")
        if columns not in roles_by_columns:
            headings = (regex(r"\w+").search(each) for each in regex(_DEFINITION).findall(columns))
            roles_by_columns[columns] = [heading and _role_of_column(heading[0]) for heading in headings]
        roles, position = roles_by_columns[columns], statement.end()
        holds_settings = regex(r"(?i)conf|setting|propert|option|param").search(statement[1]) is not None
        while (holds_settings or any(roles)) and (row := regex(_ROW_START).match(text, position)):
            position, number, named = row.end(), 0, None
            while cell := regex(_SQL_CELL).match(text, position):
                role = named or (roles[number] if number < len(roles) else None)
                content = cell[cell.lastindex] if cell.lastindex else ""
                if (
                    role
                    and cell.lastindex
                    and "\n" not in content
                    and (cell.lastindex < 3 or role == "password")
                ):
                    yield role, Piece(*cell.span(cell.lastindex))
                is_name = holds_settings and regex(_SETTING_NAME).fullmatch(content[:80])
                position, number, named = cell.end(), number + 1, loose_role_of(content) if is_name else None
            position += 1


def _copied(text: str) -> Iterator[Cell]:
    """The rows that pg_dump writes."""
    for statement in regex(r"(?m)^COPY \S+ \(([^()\n]+)\) FROM stdin;\n(?:[^\n\t]*+\t[^\n]*+\n)*+").finditer(
        text
    ):
        roles = list(map(_role_of_column, statement[1].split(",")))
        for row in regex(r"\n([^\n]+)").finditer(text, *statement.span()) if any(roles) else ():
            cells = zip(roles, _cells(text, *row.span(1), "\t"), strict=False)
            yield from ((role, Piece(*span)) for role, span in cells if role)


def _plain(table: str) -> str:
    return regex(r"\W").sub("", table.rpartition(".")[2]).lower()


def _delimited(source: Source) -> Iterator[Cell]:
    """The rows below a heading: in a table's own file all of them, and elsewhere while they are as wide."""
    text = source.text
    is_table_file = source.path.lower().endswith((".csv", ".tsv"))
    position = 0
    for start, end in source.lines_at(source.mentions):
        heading = text[start:end]
        delimiter = max("|,;\t", key=heading.count)
        is_bare_list = source.syntax_at(start) == "free" and " " not in heading
        if (
            start < position
            or delimiter not in heading
            or not (delimiter == "|" or is_table_file or is_bare_list)
        ):
            continue
        roles = [_role_of_column(text[first:last]) for first, last in _cells(text, start, end, delimiter)]
        rule = regex(_TABLE_RULE).match(text, end)
        is_first = source.line_before(max(0, start - 1)).count(delimiter) != heading.count(delimiter)
        is_near_the_top = is_table_file and start < 4000 and text.count("\n", 0, start) < _TITLE_ROWS
        if not any(roles) or not (rule or is_first or is_near_the_top):
            continue
        position = rule.end() if rule else end
        while position < len(text) and (row := regex(_ROW).match(text, position + 1)):
            cells = _cells(text, *row.span(), delimiter)
            if len(cells) != len(roles) and not is_table_file:
                break
            for role, cell in zip(roles, cells, strict=False):
                content = regex(r"""[ "`]*+(\S{1,4000}?)[ "`]*$""").match(text, *cell) if role else None
                if role and content and (role == "password" or look_of(content[1])):
                    yield role, Piece(*content.span(1))
            position = row.end()


def _cells(text: str, start: int, end: int, delimiter: str) -> list[tuple[int, int]]:
    pattern = regex(rf'(?:"(?:[^"]|""){{0,4000}}+"(?![^{delimiter}])|[^{delimiter}]*+)')
    spans = []
    while start <= end and (cell := pattern.match(text, start, end)):
        spans.append(cell.span())
        start = cell.end() + 1
    return spans


def _secret_entries(text: str) -> Iterator[Cell]:
    for document in regex(r"(?m)(?:^(?!---)[^\n]*+\n?)+").finditer(text):
        if not regex(r"(?m)kind: Secret *$").search(document[0]):
            continue
        position = document.start()
        while data := regex(_SECRET_DATA).search(text, position, document.end()):
            position = data.end()
            while (line := regex(_SECRET_ENTRY).match(text, position)) and len(line[1] or line[4]) > len(
                data[1]
            ):
                if line[3]:
                    yield "password", Piece(*line.span(3))
                position = line.end()
