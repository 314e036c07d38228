"""The overview in a few lines, for every format. Names stand in backticks; each format escapes the rest."""

from collections.abc import Iterable, Sequence

from redline.findings import Alteration, Overview, Touched
from redline.i18n import listed, sentences, tr, translatable, translated, trn
from redline.text import shortened, some_of

_MOST_LINES = 6
_NAMED = 3
_LONGEST_NAME = 80
# The riskiest first: what breaks its users, then what changes under them, then what is new.
_GROUPS: tuple[tuple[str, Alteration, str], ...] = (
    ("tables", "removed", translatable("Tables removed")),
    ("columns", "removed", translatable("Columns removed")),
    ("routes", "removed", translatable("Routes removed")),
    ("fields", "removed", translatable("Response fields removed")),
    ("fields", "retyped", translatable("Response fields of another type")),
    ("routes", "stricter", translatable("Routes that require more")),
    ("settings", "removed", translatable("Settings removed")),
    ("settings", "changed", translatable("Settings changed")),
    ("routes", "changed", translatable("Routes changed")),
    ("routes", "reached", translatable("Routes that run changed code")),
    ("tables", "reached", translatable("Tables in changed SQL")),
    ("functions", "changed", translatable("Functions changed")),
    ("functions", "removed", translatable("Functions removed")),
    ("components", "changed", translatable("Components changed")),
    ("tables", "added", translatable("Tables added")),
    ("columns", "added", translatable("Columns added")),
    ("routes", "added", translatable("Routes added")),
    ("fields", "added", translatable("Response fields added")),
    ("settings", "added", translatable("Settings added")),
    ("functions", "added", translatable("Functions added")),
)


def overview_lines(overview: Overview | None) -> list[str]:
    if overview is None:
        return []
    groups = [
        (translated(title), items)
        for kind, change, title in _GROUPS
        if (items := [each for each in getattr(overview, kind) if each.change == change])
    ]
    shown = _MOST_LINES if len(groups) <= _MOST_LINES else _MOST_LINES - 1
    lines = [tr("In the model's words: {text}", text=overview.description)] if overview.description else []
    lines += [_line(title, items) for title, items in groups[:shown]]
    if rest := [tr("{text} ({remark})", text=title, remark=len(items)) for title, items in groups[shown:]]:
        lines.append(tr("Also: {kinds}.", kinds=listed(each.lower() for each in rest)))
    if closing := sentences(
        [_tests(overview), tr("More may depend on this.") if overview.is_partial else ""]
    ):
        lines.append(closing)
    return lines


def _line(title: str, items: Sequence[Touched]) -> str:
    parts = [tr("{title}: {names}.", title=title, names=_names(_label(each) for each in items))]
    if routes := _names((route for each in items for route in each.routes), 2):
        parts.append(tr("Sent by {routes}.", routes=routes))
    if pages := _names((_short_path(page) for each in items for page in each.pages), 2):
        parts.append(tr("Pages: {pages}.", pages=pages))
    if callers := _names((_short_path(caller) for each in items for caller in each.callers), 2):
        parts.append(tr("Used by {callers}.", callers=callers))
    return sentences(parts)


def _tests(overview: Overview) -> str:
    if overview.tests:
        return trn("{count} test file changed.", "{count} test files changed.", len(overview.tests))
    return tr("No test changed.") if overview.has_code else ""


def _label(item: Touched) -> str:
    return _short_path(item.name) if item.name == item.path else item.name


def _short_path(path: str) -> str:
    """Many pages are called `index.vue`."""
    return "/".join(path.split("/")[-2:])


def _names(names: Iterable[str], most: int = _NAMED) -> str:
    plain = (shortened(name, _LONGEST_NAME).replace("`", "'") for name in dict.fromkeys(names))
    return some_of([f"`{name}`" for name in plain], most)
