"""The value that a name has in `password: x`, `setApiKey("x")`, `<token>x</token>` and their like.

Finding ids rest on this reading (see identifying.py), so further forms belong in loosely_named.py.
"""

import re

from msgspec import Struct
from msgspec.structs import replace

from redline.i18n import translatable
from redline.secrets.knowledge import regex, words
from redline.secrets.names import Name
from redline.secrets.secret import Certainty, Piece
from redline.secrets.source import Source
from redline.secrets.values import Role, is_placeholder, judge, looks_random, split_words

_MAX_BARE_VALUE = 160

_LINK = r"""(?x)
    (?P<element> (?:[ ][\w:]{1,30}="[^"\n]{0,80}"){0,3} > \s{0,80}+ (?:<!\[CDATA\[)? )
        (?=[^<\n]{1,4000}+\s{0,80}+</)
  | (?P<attribute> ["']? ,? \s{1,80}+ (?:type="\w+"[ ])?
        ["']?(?:value|defaultValue|default)["']? [ ]?[:=][ ]{0,9} )
  | (?P<entry> ["']> ) (?=[^<\n]{1,4000}+</(?:entry|prop|property|param|string)>)
  | (?P<property> </(?:name|param-name|key)> \s{0,80}+ <(?:value|param-value|string)> )
  | (?P<pair> ["'] [ ]?,\s{0,80}+ (?:default[ ]?=[ ]?)? ) (?=["'])
  | (?P<fallback> (?:["'][\])])? [ ]{0,9} (?:\|\||\?\?|\?:|or(?=[ ])) \s{0,80}+ ) (?=["'`])
  | (?P<call> \(\s{0,80}+ ) (?=["'`])
  | (?P<assignment>
        (?:\\{0,3}["'])? \]? (?:\[\])?
        (?: \??:[ ]?&?[A-Za-z][\w.\[\]| ]{0,40}?(?=[ ]?=[ ]?[a-zA-Z]{0,2}["'`]) | [ ]string(?=[ ]=) )?
        [ \t]{0,40}+ (?P<sign> ={1,3}(?!>) | !==? | := | \?= | \|\|= | => | :(?!:) ) [ \t]{0,40}+
        (?: \(?\n[ \t]{1,80}+(?=["'`][^"'`\n]{0,8000}+["'`](?!:)) )?
        (?: (?:SecretStr|\[\]byte|Buffer\.from|new[ ]String|Field)\((?:default=)?(?=["'`]) )? )
  | (?P<space> [ \t]{1,40}+ )
"""
_QUOTED = r"""(?x)
    (?:[bBrRuUL@]|rb|br)?
    (?: \"\"\"(?P<long>[^"\n]{1,8000}+)\"\"\" | "(?P<double>(?:[^"\\\n]|\\.){0,8000}+)"
      | '(?P<single>(?:[^'\\\n]|\\.|''){0,8000}+)' | `(?P<back>[^`\n]{0,8000}+)`
      | \\{1,3}["'](?P<escaped>[^"'\\\n]{0,8000}+)\\{1,3}["'] )"""
_CONTINUATION = r"""\s{0,80}+\+\s{0,80}+"([\w+/=-]{4,8000}+)\""""
_DEFAULT = r"\$\{[\w.-]{1,100}+:[-=]?([^{}\n]{1,4000}+)\}"
_VALUE_FILLS_LINE = r"\.(?:properties|ini|env(?:\.\w+)?)$"
_BLOCK_START = r"[|>][+-]?[ ]*\n"
_YAML_ONLY = rf"{_BLOCK_START}|&\w+ +\w"
_BLOCK_LINE = r"([ ]++)(?:-[ ])?+(\S++)(?<!:)[ ]*+(?:\n|\Z)"
_WORD_VALUE = r"""[^\s"'`\\<]++"""
_PARAMETER_VALUE = r"""[^\s"'`\\<&;,)]++"""
_SETTING_VALUE = r"(?:[^\s]|[ ](?![ #]|\\?$|\\?\n))++"
_OPENS_LINE = r"[\s#+>|-]*+(?:[\w./-]+:)?(?:\d+[:|\t ][ |+-]*)?\s*+(?:-[ ])?(?:export |set |ENV |ARG )?"
_TAKES_WORD = r"""(?x)
    (?: \#define[ ] | \bENV[ ] | (?:^|\s)(?=--) | ^\s*(?=requirepass|masterauth)
      | (?:WITH|LOGIN|ENCRYPTED)[ ](?=PASSWORD$) ) [\w.-]+ $"""
_EXPRESSION = r"[A-Za-z_$][\w$]*(?:[?!]?\.[A-Za-z_$][\w$]*)*+[!?]?"
_STARTS_AS_CODE = r"[\w.$?]*[(\[{<]|[!&*]|[\w.$]+(?:[,;][\w.$]+[:=(]|[)}][,;:.)}]|\|\||&&)"
KINDS: dict[Role, str] = {
    "password": translatable("password"),
    "secret": translatable("secret"),
    "token": translatable("key or token"),
    "key": translatable("key"),
}


class Value(Struct, frozen=True):
    pieces: tuple[Piece, ...]
    is_setting: bool
    """It is surely a value in use, where a string in code may be a label or the name of a field."""
    is_doubtful: bool = False

    def literal(self, source: Source) -> str:
        return "".join(source.text[piece.start : piece.end] for piece in self.pieces)


def value_of(source: Source, name: Name) -> Value | None:
    link = regex(_LINK).match(source.text, name.end)
    value = _linked_value(source, name, link) if link else None
    return value and _default_within(source.text, value)


def _linked_value(source: Source, name: Name, link: re.Match[str]) -> Value | None:
    text, start = source.text, link.end()
    if link["element"] or link["entry"] or link["property"]:
        if link["element"] and not name.before.endswith(("<", ":")):
            return None
        content = regex(r"[^<\n]*").match(text, start, start + 4000)
        length = len(content[0].rstrip().removesuffix("]]>")) if content else 0
        return Value((Piece(start, start + length),), is_setting=not link["entry"])
    if link["attribute"]:
        if not regex(r"""(?i)(?:name|key)["']? ?[:=] ?["']?$""").search(name.before):
            return None
        return quoted(source, name, start) or _bare(source, name, start, ":")
    if link["assignment"]:
        return _assigned(source, name, start, link["sign"])
    if link["space"]:
        if not regex(_TAKES_WORD).search(name.before[-20:] + name.text) or text.startswith("-", start):
            return None
        value = quoted(source, name, start) or _word(text, start, _WORD_VALUE, name.syntax == "settings")
        is_prose = name.syntax != "settings" and text[start : start + 1].isalpha()
        return (
            None if value and is_prose and text[start : value.pieces[0].end].rstrip(".,").isalpha() else value
        )
    if link["pair"]:
        called = regex(r"""(\w{1,30})\(\s*["']$""").search(name.before[-60:])
        if called is None or called[1].lower() not in words().pair_calls:
            return None
    if link["call"] and not _is_setter(name.text):
        return None
    return quoted(source, name, start)


def _is_setter(name: str) -> bool:
    """`setPassword`, a builder's `apiKey`, or `password.equals`; not `getToken` or `checkPassword`."""
    owner, _, method = name.rpartition(".")
    parts = split_words(method)
    if not parts or parts[0] in ("set", "with", "equals"):
        return bool(parts)
    return "." in name and (len(parts) == 1 or parts[0] in words().key_qualifiers) and owner != "this"


def _assigned(source: Source, name: Name, start: int, sign: str) -> Value | None:
    text = source.text
    if name.before.endswith("${") and sign == ":":
        default = regex(_DEFAULT).match(text, name.start - 2)
        is_message = default is not None and default[1].startswith(("?", "+"))
        return Value((Piece(*default.span(1)),), is_setting=True) if default and not is_message else None
    is_choice = sign == ":" and regex(r"""(?:\?|\bcase) ?["']?$""").search(name.before[-8:])
    is_directive = (
        regex(r"(?:^|\s)(?:(?:v-bind|v-model|th)?[:@]|\[\(?)$").search(name.before[-12:])
        and sign == "="
        and text[start : start + 1] == '"'
    )
    is_verdict = sign == ":" and name.text == "PASS" and name.syntax != "settings"
    if is_choice or is_verdict or (is_directive and name.syntax != "settings"):
        return None
    if sign in ("==", "===", "!=", "!=="):
        return quoted(source, name, start) if name.role != "key" else None
    if (
        text[start : start + 1] in ('"', "'", "`")
        and _open_quote(name.before + text[name.start : start]) == text[start]
    ):
        # The quote ends the string that the name is in: `"password=" + password`.
        return None
    return quoted(source, name, start) or _bare(source, name, start, sign)


def quoted(source: Source, name: Name, start: int) -> Value | None:
    text = source.text
    found = regex(_QUOTED).match(text, start)
    if found is None or found.lastgroup is None:
        return None
    content = found[found.lastgroup]
    # In `"password='" + password + "'"`, what seems quoted is the code between two strings.
    if regex(r"""["'`]\s*[+.,]|\s*[+,]\s|\+[\w.()]+\+$""").match(content):
        return None
    pieces = [Piece(*found.span(found.lastgroup))]
    position = found.end()
    while len(content) >= 16 and (more := regex(_CONTINUATION).match(text, position)):
        pieces.append(Piece(*more.span(1)))
        position = more.end()
    return Value(
        tuple(pieces), name.syntax == "settings" or source.path.endswith((".toml", ".tfvars", ".xml"))
    )


def _bare(source: Source, name: Name, start: int, sign: str) -> Value | None:
    text = source.text
    is_tight = sign == "=" and start == name.end + 1
    if is_tight and name.before.endswith(("?", "&", ";", "&amp;")):
        value = _word(text, start, _PARAMETER_VALUE, is_setting=True)
        is_signed_link = regex(r"(?i)[?&;](?:e|exp|expires?|deadline)=\d{9}").search(name.before)
        return replace(value, is_doubtful=True) if value and is_signed_link else value
    opens_line = regex(_OPENS_LINE).fullmatch(name.before) is not None
    if name.syntax == "free" and opens_line and sign == ":" and regex(_YAML_ONLY).match(text, start):
        return _setting(source, name, start, sign, opens_line)
    if name.syntax == "settings" and (opens_line or is_tight or name.before.endswith(("{", ", ", "{ "))):
        return _setting(source, name, start, sign, opens_line)
    is_quoted = _open_quote(name.before) is not None and text[name.end] not in "\"'\\"
    value = _word(text, start, _PARAMETER_VALUE if is_quoted else _WORD_VALUE, is_setting=False)
    if value is None:
        return None
    word = text[start : value.pieces[0].end].rstrip(",;)}]")
    piece = Piece(start, start + len(word))
    is_comment = regex(r"(?:^|\s)(?://|#|/?\*|<!--|--)").search(name.before) is not None
    if name.syntax == "code" and not is_quoted and not is_comment:
        return _bare_in_code(name, word, piece)
    if regex(_STARTS_AS_CODE).match(word):
        return None
    if word.isdigit() and text[name.end] == '"':
        return _bare_in_code(name, word, piece)
    if not regex(_EXPRESSION).fullmatch(word) or looks_random(word) or regex(r"[A-Za-z_]\d{2,}").search(word):
        return Value((piece,), is_setting=False, is_doubtful=name.before.endswith(":"))
    # What is left reads as a variable or a type, unless it fills its line the way a setting does.
    fills_line = opens_line and regex(r"[ \t]*(?:\r?\n|\Z| #)").match(text, piece.end) is not None
    if name.syntax == "code" or not fills_line or "." in word:
        return None
    is_variable_name = name.text.isupper() or "." in name.text
    if (is_tight and is_variable_name) or ((is_tight or sign == ":") and word.islower()):
        return Value((piece,), is_setting=is_tight and is_variable_name, is_doubtful=True)
    return Value((piece,), is_setting=False) if sign == ":" and regex(r"\d").search(word) else None


def _bare_in_code(name: Name, word: str, piece: Piece) -> Value | None:
    if word.isdigit() and name.role == "password" and len(word) >= 4:
        return Value((Piece(piece.start, piece.end, needs_quotes=True),), is_setting=False, is_doubtful=True)
    # No expression looks like this, so it is within a string of several lines.
    is_text = looks_random(word) and len(word) >= 20 and regex(r"(?!0[xX])[\w+/-]+=*").fullmatch(word)
    is_password = name.role == "password" and regex(r"\w+[@#$!]\w*\d\w*!?|\w*\d\w*[@#$!]\w*").fullmatch(word)
    return Value((piece,), is_setting=False) if is_text or is_password else None


def _setting(source: Source, name: Name, start: int, sign: str, opens_line: bool) -> Value | None:
    text = source.text
    if block := regex(_BLOCK_START).match(text, start):
        return _block(text, block.end(), len(name.before))
    if sign == ":":
        if text.startswith("\n", start):
            return _block(text, start + 1, len(name.before))
        if anchor := regex(r"&\w+ +|!!str +").match(text, start):
            start = anchor.end()
            if string := quoted(source, name, start):
                return string
        if regex(r"\*\w+\s|![A-Za-z]+ |[{\[#]").match(text, start):
            return None
    if start > name.end + 1 and (text.startswith("#", start) or name.before.endswith("$")):
        return None
    is_shell = sign == "=" and start == name.end + 1 and not regex(_VALUE_FILLS_LINE).search(source.path)
    if opens_line and not is_shell:
        return _word(text, start, _SETTING_VALUE, is_setting=True)
    if _open_quote(name.before):
        return _word(text, start, _WORD_VALUE, is_setting=True)
    return _word(text, start, r"[^\s,}]++" if sign == ":" else r"[^\s`]++(?<!;)|[^\s;]+", True)


def _block(text: str, position: int, indentation: int) -> Value | None:
    """The lines of a YAML value that starts on the line after its key."""
    pieces = []
    while (line := regex(_BLOCK_LINE).match(text, position)) and len(line[1]) > indentation:
        pieces.append(Piece(*line.span(2)))
        position = line.end()
    return Value(tuple(pieces), is_setting=True) if pieces else None


def _word(text: str, start: int, pattern: str, is_setting: bool) -> Value | None:
    found = regex(pattern).match(text, start, start + _MAX_BARE_VALUE)
    if found is None:
        return None
    # Only encoded data goes on past the limit, so that a line full of names is not read once for each.
    rest = regex(r"[\w+/.~-]++=*").match(text, found.end()) if len(found[0]) == _MAX_BARE_VALUE else None
    return Value((Piece(start, (rest or found).end()),), is_setting)


def _open_quote(line: str) -> str | None:
    """The quote of the string that is still open at the end of `line`."""
    rest = regex(
        r"""\\.|"(?:[^"\\]|\\.)*+"|(?<![A-Za-z]{2})(?<!\])'(?:[^'\\]|\\.)*+'|`[^`]*+`|(["`]|(?<![\w\]])').*"""
    )
    return next((found[1] for found in rest.finditer(line) if found[1]), None)


def _default_within(text: str, value: Value) -> Value:
    """In `${NAME:default}`, the default is the secret."""
    default = regex(_DEFAULT).match(text, value.pieces[0].start)
    if default is None or default[1].startswith(("?", "+")):
        return value
    return Value((Piece(*default.span(1)),), is_setting=True)


def named_certainty(source: Source, name: Name, value: Value) -> Certainty | None:
    literal = value.literal(source)
    nearby = source.lowered[max(0, name.start - 160) : name.end]
    signs = name.role == "secret" and any(word in nearby for word in words().signing_words)
    certainty = judge(literal, name.role, value.is_setting, signs)
    if certainty is None or (source.holds_labels and certainty != "random"):
        return None
    if name.role == "key" and name.syntax == "settings" and regex(r"[A-Z_]+_KEY").fullmatch(name.text):
        return "possible" if is_placeholder(literal) else "random"
    is_illustration = regex(r"""example\s?[=:]\s?["'][^"']*$""").search(name.before) is not None
    return "possible" if value.is_doubtful or is_illustration else certainty
