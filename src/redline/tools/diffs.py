"""Changes as unified diffs that `git apply` takes."""

from redline.git.change import Change, FileChange
from redline.git.secret_values import secrets_of_change
from redline.report.diff import hunks_with_context
from redline.text import split_lines

_NO_LINE_END = "\\ No newline at end of file"


def diff_of(change: Change) -> str:
    """An agent's edits, masked. They are all to text files that it may read."""
    mask = secrets_of_change(change, with_settings=True).mask
    diffs = []
    for file in change.files:
        old_path = file.old_path or file.path
        old_text = mask(change.base.text(old_path) or "", old_path)
        text = mask(change.head.text(file.path) or "", file.path)
        diffs.append(unified_diff(file, old_text, text))
    return "".join(diffs)


def unified_diff(file: FileChange, old_text: str, text: str) -> str:
    """One file's diff in git's format. The texts may be masked, since masking keeps every line in place."""
    old_name = f"a/{file.old_path}" if file.old_path else "/dev/null"
    name = "/dev/null" if file.status == "deleted" else f"b/{file.path}"
    # Git marks the end of a name that holds a space with a tab.
    lines = [
        f"{sign} {side}\t" if " " in side else f"{sign} {side}"
        for sign, side in (("---", old_name), ("+++", name))
    ]
    old_lines, new_lines = split_lines(old_text), split_lines(text)
    unended_old = 0 if old_text.endswith("\n") else len(old_lines)
    unended_new = 0 if text.endswith("\n") else len(new_lines)
    for hunk in hunks_with_context(file, old_lines, new_lines):
        old_extent = _extent(hunk.old_start, sum(line.old is not None for line in hunk.lines))
        new_extent = _extent(hunk.new_start, sum(line.new is not None for line in hunk.lines))
        lines.append(f"@@ -{old_extent} +{new_extent} @@")
        for line in hunk.lines:
            lines.append(line.sign + line.text)
            is_unended = line.old == unended_old if line.new is None else line.new == unended_new
            if is_unended:
                lines.append(_NO_LINE_END)
    return "\n".join(lines) + "\n"


def _extent(start: int, count: int) -> str:
    return f"{start if count else start - 1},{count}"
