"""The text and the position of an inline comment."""

import posixpath
import re

from msgspec import Struct, structs

from redline.findings import Finding
from redline.forges.conversation import Thread
from redline.forges.forge import Draft, Forge
from redline.forges.markers import FindingMarker, State, marked, without_marker
from redline.forges.positions import Position, ShownDiff
from redline.git.change import Change
from redline.git.snapshot import Snapshot
from redline.i18n import tr, translated
from redline.report.markdown import code_block, describe, escape, place
from redline.syntax.languages import language_of
from redline.text import printable

# GitLab takes a line that starts so for a command; some versions do even inside a long fence.
_QUICK_ACTION = re.compile(r"^/(?=\w)", re.MULTILINE)
_SUGGESTION_FENCE = re.compile(r"^(`{3,})suggestion\S*", re.MULTILINE)
_MAX_MESSAGE_LENGTH = 1500
_MAX_REPLACEMENT_LENGTH = 6000
_MAX_STEPS = 12


class LineLinks(Struct, frozen=True):
    """Places as links to their lines. One in another repository, or in a deleted file, stays plain."""

    forge: Forge
    commit: str
    files: Snapshot

    def by_path(self, path: str, line: int) -> str:
        return self._link(path, path, line)

    def by_name(self, path: str, line: int) -> str:
        return self._link(posixpath.basename(path), path, line)

    def _link(self, label: str, path: str, line: int) -> str:
        if path not in self.files:
            return place(path, line)
        return f"[{place(label, line)}]({self.forge.line_url(self.commit, path, line)})"


def draft_comment(
    forge: Forge, diff: ShownDiff, change: Change, finding: Finding, marker: FindingMarker, links: LineLinks
) -> Draft | None:
    """None for a finding that has no place in the diff."""
    position = _position(diff, finding)
    if position is None:
        return None
    last = diff.new_line(finding.path, finding.end_line)
    language = None
    if position.new_line == finding.line and _can_be_applied(finding, change):
        language = forge.suggestion_language(position, last, finding.end_line - finding.line + 1)
    text = explain(finding, links, language)
    return Draft(marked(marker, text), position, last if language else None)


def explain(finding: Finding, links: LineLinks, suggestion_language: str | None = None) -> str:
    blocks = list(describe(_shortened(finding), links.by_name))
    blocks[0] = tr("**{level}:** {text}", level=translated(finding.severity).capitalize(), text=blocks[0])
    if finding.suggestion:
        blocks.append(escape(finding.suggestion[:_MAX_MESSAGE_LENGTH]))
    if suggestion_language and finding.replacement == "":
        blocks.append(f"```{suggestion_language}\n```")
    elif finding.replacement and len(finding.replacement) <= _MAX_REPLACEMENT_LENGTH:
        language = suggestion_language or language_of(finding.path) or ""
        blocks += [tr("Suggested fix:"), code_block(finding.replacement.removesuffix("\n"), language)]
    return without_commands("\n\n".join(blocks))


def without_commands(text: str) -> str:
    return _QUICK_ACTION.sub("\u200b/", text)


def restated(thread: Thread, state: State, banner: str) -> str:
    """The thread's first comment under another banner. Its lines may have changed, so it suggests no more."""
    text = without_marker(thread.comment.body)
    if thread.marker.state != "open":
        text = text.replace("\r\n", "\n").partition("\n\n")[2]
    text = _SUGGESTION_FENCE.sub(r"\1", text)
    return marked(structs.replace(thread.marker, state=state), f"{banner}\n\n{text}".lstrip())


def _position(diff: ShownDiff, finding: Finding) -> Position | None:
    if finding.removed_line:
        return diff.removed_line(finding.path, finding.removed_line)
    shown = (diff.new_line(finding.path, line) for line in range(finding.line, finding.end_line + 1))
    return next(filter(None, shown), None)


def _can_be_applied(finding: Finding, change: Change) -> bool:
    """Whether a click would write exactly the replacement, and that is right."""
    replacement = finding.replacement
    document = change.head.document(finding.path) if replacement is not None else None
    if replacement is None or document is None or finding.removed_line:
        return False
    # To a forge, a file whose lines end in a bare CR is one line, and a click would replace it all.
    if document.newline == "\r":
        return False
    # A masked line is one whose real text the replacement's author never saw.
    is_masked = "[masked" in replacement or "[masked" in finding.code
    is_shown_as_it_is = printable(replacement) == replacement and not _QUICK_ACTION.search(replacement)
    keeps_encoding = document.encoding == "utf_8" or replacement.isascii()
    is_new = replacement.strip("\n") != finding.code
    fits = len(replacement) <= _MAX_REPLACEMENT_LENGTH
    return is_shown_as_it_is and keeps_encoding and is_new and fits and not is_masked


def _shortened(finding: Finding) -> Finding:
    steps = finding.evidence
    if len(steps) > _MAX_STEPS:
        steps = steps[: _MAX_STEPS // 2] + steps[-_MAX_STEPS // 2 :]
    steps = tuple(structs.replace(step, note=step.note[: _MAX_MESSAGE_LENGTH // 5]) for step in steps)
    return structs.replace(finding, message=finding.message[:_MAX_MESSAGE_LENGTH], evidence=steps)
