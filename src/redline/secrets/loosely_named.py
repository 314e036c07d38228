"""Further ways in which a name gets a value, and the rest of a value of which named.py reads the start."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.secrets.knowledge import regex
from redline.secrets.looks import is_term, look_of
from redline.secrets.named import Value, quoted
from redline.secrets.names import Name
from redline.secrets.secret import Piece
from redline.secrets.source import Source

_ATTRIBUTES = r"""(?:\s{1,80}+[\w:]{1,30}+="[^"\n]{0,80}+"){0,3}"""
_LINK = rf"""(?mx)
    (?P<element> ["'] {_ATTRIBUTES} \s{{0,9}}+ > \s{{0,200}}+
        (?:<[\w:]{{0,20}}(?:value|Value|string)[^<>]{{0,80}}+> \s{{0,200}}+)? (?:<!\[CDATA\[)? )
        (?=[^<\n]{{1,4000}}+\s{{0,200}}+</)
  | (?P<attribute> ["'] {_ATTRIBUTES}? \s{{1,80}}+ (?:value|content)= ) (?=["'])
  | (?P<assignment>
        (?: ["'] | \[\w{{0,30}}\] | :[ ]?[\w.\[\]<>]{{1,40}}+ | (?i:[ ]as[ ]\w{{1,20}}+)
          | (?i:[ ](?:constant[ ])?(?:string|text|n?(?:var)?char2?|\[\]byte)(?:\(\w+\))?) )?
        [ \t]{{0,40}}+ (?::?=|<-|\+=|:) [ \t]{{0,40}}+ (?:(?:N|\$|r\#|u8)(?=["']))? )
  | (?P<item> ["']?,\s{{0,80}}+ | ["']?\n[ ]{{0,80}}+-[ ] )
  | (?P<cell> [`*]{{0,2}} [ ]{{0,40}}+ \| [ ]{{0,40}}+ `? ) (?=[^\s|`]{{1,200}}+`?[ ]{{0,80}}+\|[ ]*+$)
  | (?P<sentence> (?:[ ](?:for|of)[ ][^\n,;:]{{1,40}}?)? [ ](?:is|was|to|becomes)(?:[ ]now)?:?[ ] )
  | (?P<space> [ \t]{{1,80}}+ )
"""
_DEFAULT = r"""(?x)
    ["']? [ ]?[:,]? [ ]?\{? (?: [ ]string[ ]`[^`\n]{0,80}? | \s{0,200}+
        (?: ["']?(?i:type|description|help|sensitive|noecho|required|nullable)["']? [ ]*+[:=]
            [^\n]{0,200}+ \n\s{0,200}+ ){0,4} )
    ["']? (?i:default|(?:parameter|default)?value) ["']? [ ]{0,40}+ [:=] [ ]{0,9}+
  | (?:,[ ]set\w{1,40}+\])? [ ]=[ ] (?:ref|useState|signal)(?:<string>)? \(
  | [ ]=[ ][\w.]{1,60}+\([^()\n]{0,80}+\) [ ] (?:\?:|\?\?|\|\||or) [ ] (?=["'])
  | ["']\) [ ]\{[ ] (?=["'])"""
# A label that fills its line with one word, in a document, a comment or a string of several lines.
_DECORATED = r"(?m)(?:\*\*|</\w{1,9}>)?[ ]?[:=](?:\*\*|</\w{1,9}>)?[ ]([a-z\d][\w!@#$%^&*-]{3,200}+)[ ]*+$"
_BEFORE_LABEL = r"(?:[\s#/*>:-]|<\w{1,9}>)*+"
_LABEL_LINK = r"""(?x)
    (?: \\?["'][ ]?[:=] | [^\x00-\x7f，。；]{0,6}? (?:\*\*)? [ ]? (?:[是为為成][:：]?|[:：=]) (?:\*\*)? )
    [ \u3000]{0,9}+ [“「‘]?
  | [ ] (?=[a-z\d]{5,200}+[ ]*+(?:\n|\Z|[，。]))"""
_NO_PASSWORD = r"[{<\[]|[\w.]+\(|[A-Za-z]+\.[a-z]|[A-Z]+$|\d+[~-]\d+$"
_SETTER = r"(?i)(?:\bset(?:x|env)?|set_header|add_header|\w_param|\bconfig|--global) $"
_LONG_STRING = r"""(?sx)
    [rb]? (?P<quote>"{3}|'{3}|`(?=[^`]{0,8000}?\n)) (?P<body>.{1,8000}?) (?P=quote)
  | (?:"?\$\(cat[ ])? <<[-~<]? ["']?(?P<end>\w{1,20})["']? \n (?P<document>.{1,8000}?) \n\s*(?P=end)"""
_ONE_LINE_BLOCK = r"[|>][+-]?[ ]*\n[ ]+([^\n:]++)(?:\n(?![ ]*\S)|\n(?=[ ]*[\w-]+:)|\Z)"
# It starts as a call or a type does, but its line ends before the bracket is closed.
_UNCLOSED = r"(?=\S{0,200}\d)\w{1,200}+[(\[{<][^\s)\]}>]{2,200}+(?<![(\[{,])(?=[ ]*(?:\n|\Z))"
_LIST = r"""(?x)
    (?: new[ ]\w{1,20}\[\][ ]? | \[\d*\]\w{1,20} | [\w.]{0,30}\((?=\[) | (?:List|Set)\.of | Arrays\.asList
      | \w{0,9}Of )? [\[{(]"""
_ITEM = r"""(?x) \s{0,80}+ (?:\(byte\)[ ]?)?
    (?: "([^"\n]{0,400}+)" | '([^'\n]{0,400}+)' | -?(0x[\da-fA-F]{1,2}|\d{1,3}) )
    \s{0,80}+ (?:,|(?=[\]})]))"""
_NEXT_STRING = r"""["'][\s+\\]{1,200}+[rb]?(?:"([^"\s]{1,4000}+)"|'([^'\s]{1,4000}+)')"""
_REST_OF_WORD = r"""(?x)
    (?: (?! [&;,](?:amp;)?[ ]?["']?[\w.-]{1,40}+["']?[=:] | </ | <br | \\[nrt"']
          | ["'`](?:[\s,;:.+)\]}>/]|$) ) [!-~] ){1,200}+"""


def further_values(source: Source, name: Name) -> Iterator[Value]:
    text = source.text
    if name.role == "password" or name.is_plain:
        yield from _default(source, name)
    if name.role == "password" and (word := regex(_DECORATED).match(text, name.end)):
        is_label = regex(_BEFORE_LABEL).fullmatch(name.before) and not source.is_code(*word.span(1))
        yield from [_value(word.span(1))] if is_label and word[1].lower() not in name.text.lower() else []
    link = regex(_LINK).match(text, name.end)
    if link is None:
        return
    start = link.end()
    if link["element"] or link["attribute"]:
        if regex(r"""(?:name|key|Name|Key|id)=["']$""").search(name.before[-8:]):
            content = regex(r"[^<\n]+?(?=(?:\]\]>)?\s*</)").match(text, start)
            value = quoted(source, name, start) if link["attribute"] else content and _value(content.span())
            yield from filter(None, [value])
    elif link["assignment"]:
        yield from _assigned(source, name, start, is_read=not regex(r"[\w$#<+-]").search(link[0]))
    elif link["item"] and name.text.startswith("--"):
        string = quoted(source, name, start)
        values = (
            [string] if string else _word(text, start, r"[^\s,\]]++") if name.syntax == "settings" else []
        )
        yield from (value for value in values if not value.literal(source).startswith("-"))
    elif (
        link["cell"]
        and name.role == "password"
        and name.is_plain
        and regex(r"\s*\|\s*[`*]{0,2}").fullmatch(name.before)
    ):
        yield from _word(text, start, r"[^\s|`]++")
    elif link["sentence"] and name.role == "password" and not source.is_code(name.start, start):
        string = quoted(source, name, start)
        yield from [string] if string else _word(text, start, r"(?=[\w-]*\d{2})[\w-]{4,200}+(?![^\s.,])")
    elif link["space"]:
        yield from _after_space(source, name, start)


def labelled_values(source: Source, label: Name) -> Iterator[Value]:
    link = regex(_LABEL_LINK).match(source.text, label.end)
    if link is None:
        return
    string = quoted(source, label, link.end())
    pattern = r"[!#-&(-_a-~]{3,200}(?<![,;.)\]}*])"
    for value in [string] if string else _word(source.text, link.end(), pattern):
        piece, literal = value.pieces[0], value.literal(source)
        is_syntax = not string and regex(_NO_PASSWORD).match(literal) and look_of(literal) is None
        if not (is_syntax or is_term(literal) or source.is_code(piece.start, piece.end)):
            yield value


def completed(source: Source, value: Value) -> Value:
    """With the strings that are joined to it, the lines that continue it, or the rest of its word."""
    text, pieces = source.text, list(value.pieces)
    last = pieces[-1]
    if last.needs_quotes:
        return value
    if text[last.start - 1] in "\"'`":
        while source.is_program and (more := regex(_NEXT_STRING).match(text, pieces[-1].end)):
            pieces.append(Piece(*more.span(more.lastindex or 0)))
    elif text.startswith("\\\n", last.end - 1) or text.startswith("\\\n", last.end):
        while more := regex(r"(?:(?<=\\)|\\)\n[ \t]*+(\S++)").match(text, pieces[-1].end):
            pieces.append(Piece(*more.span(1)))
    elif text[last.start - 1] != ">" and "${" not in source.line_before(last.start, 120):
        more = regex(_REST_OF_WORD).match(text, last.end)
        end = last.end + len(more[0].rstrip(",;.:)]}\"'`>\\")) if more else last.end
        if end > last.end and not source.is_code(last.start, end):
            pieces[-1] = Piece(last.start, end)
    return replace(value, pieces=tuple(pieces))


def _default(source: Source, name: Name) -> Iterator[Value]:
    """The default of a setting that is declared, and the first value of a variable that a call wraps."""
    if link := regex(_DEFAULT).match(source.text, name.end):
        if string := quoted(source, name, link.end()):
            yield string
        elif name.syntax == "settings":
            yield from _word(source.text, link.end(), r"[^\s,}]++")


def _assigned(source: Source, name: Name, start: int, is_read: bool) -> Iterator[Value]:
    """`is_read`: the link is one that named.py knows, so a string after it was left out on purpose."""
    text = source.text
    if block := regex(_ONE_LINE_BLOCK).match(text, start):
        yield _value(block.span(1), is_setting=True)
    elif string := regex(_LONG_STRING).match(text, start):
        body = string.span("body" if string["quote"] else "document")
        lines = list(regex(r"\S(?:[^\n]*\S)?").finditer(text, *body))
        if len(lines) == 1 or (lines and not any(" " in line[0] for line in lines)):
            yield _value(*(line.span() for line in lines))
    elif opening := regex(_LIST).match(text, start):
        yield from _items(text, opening.end())
    elif not is_read and (value := quoted(source, name, start)):
        yield value
    elif name.syntax == "free" and (word := regex(_UNCLOSED).match(text, start)):
        yield _value(word.span())


def _items(text: str, position: int) -> Iterator[Value]:
    """Each string of a list, or the characters or bytes of an array as one value."""
    spans, is_text = [], True
    while item := regex(_ITEM).match(text, position):
        spans.append(item.span(item.lastindex or 0))
        position, is_text = item.end(), item.lastindex != 3
    if all(end - start == 1 for start, end in spans) if is_text else len(spans) >= 8:
        yield from [_value(*spans)] if len(spans) >= 4 else []
    elif is_text:
        yield from (replace(_value(span), is_doubtful=True) for span in spans)


def _after_space(source: Source, name: Name, start: int) -> Iterator[Value]:
    """`db.password value`, `setx TOKEN "value"` and `-storepass value`."""
    is_option = name.text.startswith("-") and name.before.endswith(" ")
    opens_line = not name.before.strip()
    if not (is_option or opens_line or regex(_SETTER).search(name.before[-40:])):
        return
    if string := quoted(source, name, start):
        yield from [string] if not source.is_code(string.pieces[0].start, string.pieces[0].end) else []
        return
    is_setting = name.syntax == "settings" or regex(r"\w[._]\w|^[A-Z]{2}").search(name.text) is not None
    pattern = (
        r"(?![-=:|&<>])\S{1,400}?(?=;?[ \t]*(?:\n|\Z| #))" if opens_line else r"""(?![-=|&<>])[^\s"'`;]++"""
    )
    for value in _word(source.text, start, pattern):
        piece = value.pieces[0]
        is_prose = (
            not (is_setting and (opens_line or name.syntax == "settings"))
            and value.literal(source).rstrip(".,:)").isalpha()
        )
        is_program = source.is_code(piece.start, piece.end) or (
            name.syntax == "code" and not source.is_program
        )
        if not is_prose and not is_program:
            yield replace(value, is_setting=name.syntax == "settings")


def _word(text: str, start: int, pattern: str) -> Iterator[Value]:
    if found := regex(pattern).match(text, start):
        yield _value(found.span())


def _value(*spans: tuple[int, int], is_setting: bool = False) -> Value:
    return Value(tuple(Piece(*span) for span in spans), is_setting)
