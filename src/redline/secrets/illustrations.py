"""Telling a URL that shows how to write one from a URL that is, or was, in use."""

from redline.secrets.knowledge import regex
from redline.secrets.secret import Piece
from redline.secrets.source import Source

_DOCUMENTATION_COMMENT = r"^\s*(?:/\*\*|\*\s|///)"
_COMMENT = r"(?:^|\s)(?://|#|/\*|<!--)|^\s*--\s"
_SAYS_SO = r"(?i)\b(?:e\.g\.|example|format|such as)(?![\w.-])|例如|示例|格式"
_MADE_UP_HOST = r"""(?ix) @ (?:
    localhost | 127\.0\.0\.1 | (?:my-?|your-?|some-?)? (?:host(?:name)?|server)
  | (?:[\w-]+\.)* example(?:\.(?:com|org|net))? | (?:[\w-]+\.)+ invalid ) (?![\w-]|\.\w)"""
_STOCK_USER = r"(?i)://(?:(?:my_?|your_?)?user(?:name)?|scott|foo):$"


def is_in_example_url(source: Source, password: Piece) -> bool:
    """A comment may also be a real setting that was switched off, so it needs a further sign."""
    if not source.text.startswith("@", password.end):
        return False
    before = source.line_before(password.start)
    if source.is_in_docstring(password.start):
        return True
    if source.syntax_at(password.start) == "code" and regex(_DOCUMENTATION_COMMENT).match(before):
        return True
    if not regex(_COMMENT).search(before):
        return False
    has_made_up_host = regex(_MADE_UP_HOST).match(source.text, password.end)
    return bool(has_made_up_host or regex(_STOCK_USER).search(before) or regex(_SAYS_SO).search(before))
