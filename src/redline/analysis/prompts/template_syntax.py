"""The variables and the errors of a StringTemplate 4 template, which is what Spring AI renders."""

import re
from collections.abc import Callable

from msgspec import Struct

from redline.errors import AnalysisError
from redline.i18n import tr
from redline.regexes import lazy_regex
from redline.syntax.parsing import MAX_NESTING

_NAME = r"[A-Za-z0-9_-]++"
_TOKEN = lazy_regex(rf"""{_NAME}|"(?:[^"\\]|\\.?)*+"?|\.\.\.|&.?|\|.?|@end|[.,:;()\[\]=!/@{{]""", re.DOTALL)
_PARAMETERS = lazy_regex(rf"\s*+({_NAME}(?:\s*+,\s*+{_NAME})*+)\s*+\|")
_BARE_NAME = lazy_regex(r"\s*+([A-Za-z_][\w.-]*+)\s*+\}", re.ASCII)
_KEYWORDS = ("if", "elseif", "else", "endif", "super", "true", "false")
_ITERATION_VARIABLES = ("i", "i0")
_END_OF_TEXT = ""
_CLOSE = "the closing delimiter"


class Mention(Struct, frozen=True):
    name: str
    offset: int


class Template(Struct, frozen=True):
    variables: tuple[Mention, ...] = ()
    """The first use of each variable that must be supplied."""
    doubled: tuple[Mention, ...] = ()
    """Each `{{name}}`, which prints `name` and takes no value."""
    error_offset: int | None = None
    """Where the expression starts that cannot be read."""


class _InvalidError(Exception):
    pass


def parse_template(text: str, start: str = "{", end: str = "}") -> Template:
    """`start` and `end` are the delimiters. Raises AnalysisError past the limit of nesting."""
    parser = _Parser(text, start, end)
    try:
        if parser.elements() != _END_OF_TEXT:
            raise _InvalidError
    except _InvalidError:
        return Template(error_offset=parser.expression_start)
    return Template(tuple(parser.variables.values()), tuple(parser.doubled))


class _Parser:
    def __init__(self, text: str, start: str, end: str) -> None:
        self.variables: dict[str, Mention] = {}
        self.doubled: list[Mention] = []
        self.expression_start = 0
        self._text = text
        self._start = start
        self._end = end
        self._special = re.compile(rf"\\[\\}}{re.escape(start)}]|[}}{re.escape(start)}]")
        self._position = 0
        self._token = ""
        self._scopes: list[tuple[str, ...]] = []
        """The parameters of each anonymous template that is open."""
        self._depth = 0

    def elements(self) -> str:
        """Reads text and expressions, and returns what ended them: a keyword, `}`, or the end of the text."""
        while found := self._special.search(self._text, self._position):
            self._position = found.end()
            if found[0] == "}" and self._scopes:
                return "}"
            if found[0] != self._start or self._skip_comment_or_escape():
                continue
            if not self._scopes:
                self.expression_start = found.start()
            self._advance()
            if self._token in ("elseif", "else", "endif"):
                return self._token
            self._nested(self._if if self._token == "if" else self._tag)
        return _END_OF_TEXT

    def _skip_comment_or_escape(self) -> bool:
        if self._text.startswith("!", self._position):
            end = self._text.find(f"!{self._end}", self._position + 1)
            self._position = len(self._text) if end < 0 else end + 2
            return True
        if self._text.startswith("\\", self._position):
            self._position += 7 if self._text.startswith("\\u", self._position) else 3
            return True
        return False

    def _advance(self) -> None:
        """The library skips characters that have no meaning in an expression, such as `$` or Chinese."""
        while self._position < len(self._text):
            if found := _TOKEN.match(self._text, self._position):
                self._position = found.end()
                self._token = {"&": "&&", "|": "||"}.get(found[0][0], found[0])
                return
            self._position += 1
            if self._text[self._position - 1] == self._end:
                self._token = _CLOSE
                return
        self._token = _END_OF_TEXT

    def _accept(self, token: str) -> bool:
        is_next = self._token == token
        if is_next:
            self._advance()
        return is_next

    def _expect(self, token: str) -> None:
        if self._token != token:
            raise _InvalidError
        # After the closing delimiter comes text, not another token.
        if token != _CLOSE:
            self._advance()

    def _nested(self, read: Callable[[], None]) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING // 4:
            raise AnalysisError(
                tr("a template is nested deeper than the limit of {limit}", limit=MAX_NESTING // 4)
            )
        read()
        self._depth -= 1

    def _is_name(self) -> bool:
        return self._token not in _KEYWORDS and re.fullmatch(_NAME, self._token) is not None

    def _name(self) -> None:
        if not self._is_name():
            raise _InvalidError
        self._advance()

    def _tag(self) -> None:
        self._expression()
        if self._accept(";"):
            self._separated(self._option)
        self._expect(_CLOSE)

    def _if(self) -> None:
        opened_at = self.expression_start
        keyword = "if"
        while keyword in ("if", "elseif"):
            self._advance()
            self._expect("(")
            self._condition()
            self._expect(")")
            self._expect(_CLOSE)
            keyword = self.elements()
        if keyword == "else":
            self._advance()
            self._expect(_CLOSE)
            keyword = self.elements()
        if keyword != "endif":
            self.expression_start = opened_at
            raise _InvalidError
        self._advance()
        self._expect(_CLOSE)

    def _condition(self) -> None:
        while True:
            while self._accept("!"):
                pass
            if self._accept("("):
                self._nested(self._condition)
                self._expect(")")
            else:
                self._member()
            if not self._accept("&&") and not self._accept("||"):
                return

    def _separated(self, read: Callable[[], None]) -> None:
        read()
        while self._accept(","):
            read()

    def _option(self) -> None:
        self._name()
        if self._accept("="):
            self._single()

    def _expression(self) -> None:
        self._member()
        if self._accept(","):
            self._separated(self._member)
            self._expect(":")
            self._applied_template()
        while self._accept(":"):
            self._separated(self._applied_template)

    def _single(self) -> None:
        self._member()
        if self._accept(":"):
            self._applied_template()

    def _applied_template(self) -> None:
        if self._token == "{":
            self._nested(self._anonymous_template)
            return
        if self._accept("("):
            self._nested(self._expression)
            self._expect(")")
        else:
            self._accept("/")
            self._name()
        self._nested(self._arguments)

    def _arguments(self) -> None:
        self._expect("(")
        if self._token != ")" and not self._accept("..."):
            self._separated(self._argument)
        self._expect(")")

    def _argument(self) -> None:
        if self._is_name() and re.compile(r"\s*+=").match(self._text, self._position):
            self._advance()
            self._advance()
        self._single()

    def _member(self) -> None:
        self._primary()
        while self._accept("."):
            if self._accept("("):
                self._nested(self._expression)
                self._expect(")")
            else:
                self._name()

    def _primary(self) -> None:
        if self._is_name():
            mention = Mention(self._token, self._position - len(self._token))
            self._advance()
            if self._token == "(":
                self._nested(self._arguments)
            elif not any(mention.name in scope for scope in self._scopes):
                self.variables.setdefault(mention.name, mention)
        elif self._token == "{":
            self._nested(self._anonymous_template)
        elif self._accept("["):
            self._nested(self._list)
        elif self._accept("("):
            self._nested(self._expression)
            self._expect(")")
            if self._token == "(":
                self._nested(self._arguments)
        elif self._token.startswith('"') or self._token in ("true", "false"):
            self._advance()
        else:
            raise _InvalidError

    def _list(self) -> None:
        while not self._accept("]"):
            if not self._accept(","):
                self._single()
                if self._token not in (",", "]"):
                    raise _InvalidError

    def _anonymous_template(self) -> None:
        names: tuple[str, ...] = ()
        if parameters := _PARAMETERS.match(self._text, self._position):
            names = (*re.findall(_NAME, parameters[1]), *_ITERATION_VARIABLES)
            self._position = parameters.end()
        elif self._text[self._position - 2] == "{" and (bare := _BARE_NAME.match(self._text, self._position)):
            self.doubled.append(Mention(bare[1], bare.start(1)))
        self._scopes.append(names)
        if self.elements() != "}":
            raise _InvalidError
        self._scopes.pop()
        self._advance()
