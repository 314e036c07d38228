"""The report as one page that needs no script and no network. The server's pages share its templates."""

from base64 import b64encode
from collections import defaultdict
from functools import cache
from hashlib import sha256

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from msgspec import Struct

from redline.findings import Finding, Report
from redline.i18n import current_language, listed, tr, translated, trn, use_language
from redline.report import words
from redline.report.diff import Diff, DiffLine, FileDiff
from redline.report.overview import overview_lines
from redline.report.words import CODE_SPAN
from redline.text import counted, printable


class Row(Struct):
    line: DiffLine
    anchor: str = ""
    flag: str = ""
    """The severity of the gravest finding that covers the line."""
    findings: list[Finding] = []
    """Those that are shown below the line."""


class FileSection(Struct):
    file: FileDiff
    hunks: list[list[Row]]
    unplaced: list[Finding] = []
    """Findings on lines that the diff lacks. They show their own code."""


class ReviewLayout(Struct, frozen=True):
    report: Report
    diff: Diff
    sections: list[FileSection]
    anchors: dict[tuple[str, int], str]
    """By path and line, the rows that a step of evidence can link to."""


def render(report: Report, diff: Diff) -> str:
    template = template_environment().get_template("review.html")
    with use_language(report.language):
        return template.render(frame="base.html", layout=lay_out(report, diff), policy=content_policy())


def lay_out(report: Report, diff: Diff) -> ReviewLayout:
    sections = {
        file.path: FileSection(file, [[Row(line) for line in hunk.lines] for hunk in file.hunks])
        for file in diff.files
    }
    new_rows: dict[str, dict[int | None, Row]] = defaultdict(dict)
    old_rows: dict[str, dict[int | None, Row]] = defaultdict(dict)
    for path, section in sections.items():
        for hunk in section.hunks:
            new_rows[path] |= {row.line.new: row for row in hunk}
            old_rows[path] |= {row.line.old: row for row in hunk}
    anchors: dict[tuple[str, int], str] = {}
    for finding in report.findings:
        if rows := _rows_of(finding, old_rows[finding.path], new_rows[finding.path]):
            rows[-1].findings.append(finding)
            for row in rows:
                row.flag = row.flag or finding.severity
        else:
            absent = FileSection(FileDiff(path=finding.path, status="unchanged"), [])
            sections.setdefault(finding.path, absent).unplaced.append(finding)
        for step in finding.evidence:
            if target := new_rows[step.path].get(step.line):
                target.anchor = anchors.setdefault((step.path, step.line), f"line-{len(anchors)}")
    return ReviewLayout(report, diff, list(sections.values()), anchors)


@cache
def template_environment(*packages: str) -> Environment:
    """The templates of this package and of `packages`. Every value is escaped."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, "redline.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters |= {"prose": _prose, "counted": counted, "grouped": "{:,}".format}
    environment.filters |= {"translated": translated, "listed": listed}
    environment.globals |= {"tr": tr, "trn": trn, "current_language": current_language, "words": words}
    environment.globals["overview_lines"] = overview_lines
    return environment


@cache
def content_policy(form_action: str = "'none'") -> str:
    """Allows the page's own style sheet, and no script or request."""
    style = template_environment().get_template("style.css").render()
    style_hash = b64encode(sha256(style.encode()).digest()).decode()
    allowed = f"style-src 'sha256-{style_hash}'; img-src data:; form-action {form_action}"
    return f"default-src 'none'; base-uri 'none'; {allowed}"


def _rows_of(finding: Finding, old_rows: dict[int | None, Row], new_rows: dict[int | None, Row]) -> list[Row]:
    """The unbroken run of shown rows from the finding's first line on."""
    if finding.removed_line:
        return [old_rows[finding.removed_line]] if finding.removed_line in old_rows else []
    rows = []
    for number in range(finding.line, finding.end_line + 1):
        if number not in new_rows:
            break
        rows.append(new_rows[number])
    return rows


def _prose(text: str) -> Markup:
    """Names in backticks become code, and nothing else in the text has a meaning."""
    parts = enumerate(CODE_SPAN.split(printable(text)))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if place % 2 else part for place, part in parts
    )


def _visible(value: object) -> object:
    """Characters that reorder a line would make code read otherwise than it runs."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
