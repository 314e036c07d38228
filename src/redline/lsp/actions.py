"""The quick fixes of a finding: its rule's rewrite, and a comment that ignores it."""

import re
from collections.abc import Iterator, Sequence

from lsprotocol import types
from pygls.workspace import PositionCodec

from redline.errors import AnalysisError
from redline.i18n import tr, use_language
from redline.lsp.buffers import Buffer, syntax_errors_in
from redline.lsp.problems import Problem
from redline.review.ignores import find_ignores
from redline.rules.matching import apply_edits, without_overlaps
from redline.syntax.languages import language_of
from redline.syntax.patterns import Edit

_SLASHES, _MARKUP = "// {}", "<!-- {} -->"
# Where a language has several forms, the place decides.
_COMMENT_FORMS: dict[str | None, tuple[str, ...]] = {
    **dict.fromkeys(("python", "yaml", "properties", "toml", "bash", "ruby"), ("# {}",)),
    **dict.fromkeys(("xml", "html", "markdown"), (_MARKUP,)),
    **dict.fromkeys(("sql", "lua"), ("-- {}",)),
    **dict.fromkeys(("javascript", "tsx"), (_SLASHES, "{{/* {} */}}")),
    **dict.fromkeys(("json", None), ()),
    "vue": (_SLASHES, _MARKUP),
    "css": ("/* {} */",),
}

_OPEN_TAG = re.compile(r"""<\w(?:"[^"]*+"|'[^']*+'|[^<>])*+\Z""")


def actions_for(
    problem: Problem, diagnostic: types.Diagnostic, buffer: Buffer, codec: PositionCodec, has_versions: bool
) -> Iterator[types.CodeAction]:
    """None unless the buffer holds the very text that was reviewed."""
    text = problem.place.text
    if not problem.finding_id or text != buffer.text or text.count("\n") + 1 != len(buffer.lines):
        return

    def position(offset: int) -> types.Position:
        start = text.rfind("\n", 0, offset) + 1
        mark = "\ufeff" if start == 0 and buffer.source.startswith("\ufeff") else ""
        return types.Position(text.count("\n", 0, offset), codec.client_num_units(mark + text[start:offset]))

    def action(title: str, edits: Sequence[Edit], is_preferred: bool) -> types.CodeAction:
        changes = [
            types.TextEdit(
                types.Range(position(edit.start), position(edit.end)), edit.text.replace("\n", buffer.newline)
            )
            for edit in edits
        ]
        document = types.OptionalVersionedTextDocumentIdentifier(buffer.uri, buffer.version)
        return types.CodeAction(
            title=title,
            kind=types.CodeActionKind.QuickFix,
            diagnostics=[diagnostic],
            is_preferred=is_preferred,
            edit=types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, changes)])
            if has_versions
            else types.WorkspaceEdit(changes={buffer.uri: changes}),
        )

    with use_language(problem.language):
        fix_title = tr("Apply the fix of {rule}", rule=problem.rule)
        ignore_title = tr("Ignore {rule} on this line", rule=problem.rule)
    if (fix := without_overlaps(problem.fix)) and _still_parses(buffer, fix):
        yield action(fix_title, fix, is_preferred=True)
    if comment := _ignore_comment(problem, buffer):
        yield action(ignore_title, [comment], is_preferred=False)


def _ignore_comment(problem: Problem, buffer: Buffer) -> Edit | None:
    """A line to put above the finding. None where that would be no comment, as inside a string."""
    name, row, lines = buffer.file.name, problem.place.line - 1, buffer.text.split("\n")
    if lines[row].startswith(("#!", "<?xml")):
        return None
    start = sum(map(len, lines[:row])) + row
    indentation = lines[row][: len(lines[row]) - len(lines[row].lstrip())]
    for form in _COMMENT_FORMS.get(language_of(name), (_SLASHES,)):
        if form == _MARKUP and _OPEN_TAG.search(buffer.text, 0, start):
            continue
        edit = Edit(start, start, f"{indentation}{form.format(f'redline: ignore[{problem.rule}]')}\n")
        try:
            ignores = find_ignores(name, apply_edits(buffer.text, [edit]))
        except AnalysisError:
            return None
        if any(ignore.line == row + 1 for ignore in ignores) and _still_parses(buffer, [edit]):
            return edit
    return None


def _still_parses(buffer: Buffer, edits: Sequence[Edit]) -> bool:
    name = buffer.file.name
    return syntax_errors_in(name, apply_edits(buffer.text, edits)) <= syntax_errors_in(name, buffer.text)
