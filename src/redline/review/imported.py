"""Other tools' findings, from SARIF files, as far as they concern the change."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from msgspec import structs

from redline.errors import AnalysisError
from redline.findings import SEVERITIES, Category, Coverage, Evidence, Finding, Severity
from redline.git.change import FileChange
from redline.i18n import tr, trn
from redline.llm.reading import well_formed
from redline.review.sarif_log import ArtifactLocation, Descriptor, Result, Run, read_runs
from redline.review.stages import Prepared
from redline.review.triage import EXCLUDED
from redline.secrets import mask
from redline.text import split_lines

_LEVELS: dict[str, Severity] = {"error": "critical", "warning": "warning", "note": "info", "none": "info"}
_CVSS_HIGH, _CVSS_MEDIUM = 7.0, 4.0
_ADVISORY = re.compile(r"(?:CVE|GHSA|OSV|PYSEC|RUSTSEC|GO|SNYK)-\w", re.IGNORECASE)
_CWE = re.compile(r"cwe[-_ ]?(\d{1,5})", re.IGNORECASE)
_PACKAGE = re.compile(r"package:?\s+['\"`]?(@?[\w./:-]{1,200})", re.IGNORECASE)
_VERSION = re.compile(r"(?<![\d.])\d{1,9}(?:\.\d{1,9}){1,5}")
_MAX_MESSAGE_LENGTH = 2000
_MAX_BASE_STEPS = 8
_ENTRY_LINES = 3


def add_imported(prepared: Prepared, files: Sequence[Path], root: Path) -> None:
    """A tool that says that it failed makes the review incomplete."""
    own = [*prepared.findings]
    imported: dict[tuple[str, str, int, str], Finding] = {}
    for file in files:
        for run in read_runs(file):
            reader = _RunReader(prepared, run, root)
            for finding in reader.findings():
                if not any(_is_covered_by(finding, other) for other in own):
                    imported.setdefault((finding.rule, finding.path, finding.line, finding.message), finding)
            prepared.notes.append(reader.account(file.name))
            if not run.is_complete:
                reason = tr("{tool} says that it did not run to its end", tool=reader.tool)
                prepared.coverage[file.name] = Coverage(file.name, "failed", reason)
    prepared.findings += imported.values()


def tools_that_ran(files: Sequence[Path]) -> set[str]:
    return {_tool_name(run) for file in files for run in read_runs(file) if run.is_complete}


def importing_tool(rule_id: str) -> str | None:
    """An imported rule's id is `tool:rule`."""
    tool, separator, _ = rule_id.partition(":")
    return tool if separator else None


class _RunReader:
    def __init__(self, prepared: Prepared, run: Run, root: Path) -> None:
        self._prepared = prepared
        self._run = run
        self._root = root.as_posix()
        self._head = prepared.change.head
        self._changed = {
            file.path: file
            for file in prepared.change.files
            if file.status != "deleted" and prepared.coverage[file.path].reason != EXCLUDED
        }
        components = [run.tool.driver, *run.tool.extensions]
        self._rules = {rule.id: rule for component in components for rule in component.rules}
        self._texts: dict[str, list[str]] = {}
        self._added: dict[str, set[int]] = {}
        self._tally: Counter[str] = Counter()
        self.tool = _tool_name(run)

    def findings(self) -> Iterator[Finding]:
        for result in self._run.results or ():
            is_suppressed = any(each.status == "accepted" for each in result.suppressions)
            if result.kind != "fail" or result.baseline_state == "absent" or is_suppressed:
                continue
            self._tally["all"] += 1
            places = [location.physical_location for location in result.locations]
            paths = [self._path(place.artifact_location) for place in places]
            self._tally["nowhere"] += not any(paths)
            for place, path in zip(places, paths, strict=True):
                if path and path in self._changed:
                    finding = self._finding(result, path, place.region.start_line, place.region.end_line)
                    if placed := self._within_change(finding, self._changed[path], place.region.start_line):
                        self._tally["kept"] += 1
                        yield placed
                        break

    def account(self, file_name: str) -> str:
        tally = self._tally
        note = trn(
            "Imported {kept} of {count} result of {tool} from {file}, as concerning {scope}.",
            "Imported {kept} of {count} results of {tool} from {file}, as concerning {scope}.",
            tally["all"],
            kept=tally["kept"],
            tool=self.tool,
            file=file_name,
            scope=tr("these files") if self._prepared.change.is_scan else tr("this change"),
        )
        if tally["nowhere"]:
            note += tr(" Results that name no file of this repository: {count}.", count=tally["nowhere"])
        return note

    def _finding(self, result: Result, path: str, start: int, end: int) -> Finding:
        rule = self._rule(result)
        properties = rule.properties | result.properties
        labels = f"{properties.get('tags', '')} {properties.get('cwe', '')}"
        cwe = tuple(dict.fromkeys(int(number) for number in _CWE.findall(labels)))
        score = _number(properties.get("security-severity"))
        is_security = bool(cwe or score or _ADVISORY.match(rule.id)) or "security" in labels.lower()
        category: Category = "security" if is_security else "quality"
        last_line = max(len(self._lines(path)), 1)
        line = min(max(start, 1), last_line)
        evidence = tuple(self._flow(result))
        message = _message(result, rule)
        package = _PACKAGE.search(message) if _ADVISORY.match(rule.id) else None
        return Finding(
            rule=f"{self.tool}:{_name(rule.id) or 'finding'}",
            severity=_severity(score, result.level or rule.default_configuration.level),
            category=category,
            source="check",
            path=path,
            line=line,
            end_line=min(max(end, line), last_line),
            message=message,
            suggestion=tr("See {url}", url=rule.help_uri[:300])
            if rule.help_uri.startswith("https://")
            else "",
            cwe=cwe,
            evidence=evidence,
            is_flow=bool(evidence),
            subject=package[1] if package else "",
        )

    def _within_change(self, finding: Finding, file: FileChange, stated_line: int) -> Finding | None:
        if file.path not in self._added:
            self._added[file.path] = file.added_lines()
        added = self._added[file.path]
        if self._prepared.change.is_scan:
            return finding
        if stated_line <= 1 and _ADVISORY.match(finding.rule.partition(":")[2]):
            line = self._dependency_line(finding, sorted(added))
        elif stated_line < 1:
            line = min(added, default=None)
        elif stated_line > len(self._lines(file.path)):
            # The tool saw another version of the file.
            return None
        else:
            is_touched = not added.isdisjoint(range(finding.line, finding.end_line + 1))
            return finding if is_touched or any(map(self._is_added, finding.evidence)) else None
        return None if line is None else structs.replace(finding, line=line, end_line=line)

    def _dependency_line(self, finding: Finding, added: list[int]) -> int | None:
        """Dependency scanners name the manifest, but no line. The package and its version tell it."""
        lines = self._lines(finding.path)
        name = re.split("[:/]", finding.subject.rstrip(".:"))[-1]
        version = _VERSION.search(finding.message.partition(finding.subject or " ")[2])
        named, versioned = _lines_with(name, lines), _lines_with(version[0] if version else "", lines)
        # A lock file has many packages, and some share a version or a name.
        declaring: set[int] = set()
        for start in named:
            if below := versioned.intersection(range(start, start + _ENTRY_LINES)):
                declaring |= {start, min(below)}
        if touched := (declaring or named | versioned).intersection(added):
            return min(touched & named & versioned or touched)
        # One that the file does not name comes with another, perhaps with one that was just added.
        return None if versioned else min(added, default=None)

    def _is_added(self, step: Evidence) -> bool:
        file = self._changed.get(step.path)
        return file is not None and any(step.line in hunk.new_lines for hunk in file.hunks)

    def _rule(self, result: Result) -> Descriptor:
        if rule_id := result.rule_id or result.rule.id:
            return self._rules.get(rule_id) or Descriptor(id=rule_id)
        rules, index = self._run.tool.driver.rules, max(result.rule_index, result.rule.index)
        return rules[index] if 0 <= index < len(rules) else Descriptor()

    def _flow(self, result: Result) -> Iterator[Evidence]:
        threads = [thread for flow in result.code_flows[:1] for thread in flow.thread_flows]
        for step in threads[0].locations if threads else ():
            place = step.location.physical_location
            path = self._path(place.artifact_location)
            if path and 0 < place.region.start_line <= len(self._lines(path)):
                yield Evidence(path, place.region.start_line, well_formed(step.location.message.text))

    def _path(self, location: ArtifactLocation) -> str | None:
        if not location.uri and 0 <= location.index < len(self._run.artifacts):
            location = self._run.artifacts[location.index].location
        uri = location.uri
        for _ in range(_MAX_BASE_STEPS):
            location = self._run.original_uri_base_ids.get(location.uri_base_id, ArtifactLocation())
            if location.uri and not _is_absolute(uri):
                uri = f"{location.uri.rstrip('/')}/{uri}"
        spellings = (self._in_repository(spelling) for spelling in (unquote(uri), uri))
        return next(filter(None, spellings), None)

    def _in_repository(self, uri: str) -> str | None:
        path = posixpath.normpath(re.sub(r"^file:/*", "/", uri.replace("\\", "/")))
        if path.startswith(f"{self._root}/"):
            path = path.removeprefix(f"{self._root}/")
        if not _is_absolute(path):
            return path if path in self._head else None
        # It was written on another machine or in a container: the longest ending that is a file here.
        steps = path.split("/")
        endings = ("/".join(steps[start:]) for start in range(1, len(steps)))
        found = next((ending for ending in endings if ending in self._head), None)
        is_a_library = {"node_modules", "site-packages", "vendor"} & set(
            path.removesuffix(found or "").split("/")
        )
        return None if is_a_library else found

    def _lines(self, path: str) -> list[str]:
        if path not in self._texts:
            try:
                self._texts[path] = split_lines(self._head.text(path) or "")
            except AnalysisError:
                # Too large to show; its findings stand on the first line.
                self._texts[path] = []
        return self._texts[path]


def _lines_with(word: str, lines: Sequence[str]) -> set[int]:
    pattern = re.compile(rf"(?<![\w.-])v?{re.escape(word)}(?![\w-]|\.\d)", re.IGNORECASE)
    return {number for number, line in enumerate(lines, 1) if word and pattern.search(line)}


def _message(result: Result, rule: Descriptor) -> str:
    given = result.message
    template = given if given.text or given.markdown else rule.message_strings.get(given.id, given)
    text = template.text or template.markdown or rule.short_description.text or rule.id
    for number, argument in enumerate(given.arguments[:10]):
        text = text[: 10 * _MAX_MESSAGE_LENGTH].replace(f"{{{number}}}", argument)
    return " ".join(mask(well_formed(text)).split())[:_MAX_MESSAGE_LENGTH]


def _severity(score: float, level: str) -> Severity:
    if score <= 0:
        return _LEVELS.get(level.lower(), "warning")
    if score >= _CVSS_HIGH:
        return "critical"
    return "warning" if score >= _CVSS_MEDIUM else "info"


def _is_covered_by(finding: Finding, own: Finding) -> bool:
    is_same_fault = (finding.path, finding.line) == (own.path, own.line) and set(finding.cwe) & set(own.cwe)
    return bool(is_same_fault) and SEVERITIES.index(own.severity) <= SEVERITIES.index(finding.severity)


def _is_absolute(uri: str) -> bool:
    return bool(re.match(r"/|file:|[A-Za-z]:[/\\]", uri))


def _tool_name(run: Run) -> str:
    return _name(run.tool.driver.name.lower().replace(":", " ")) or "imported"


def _name(text: str) -> str:
    return re.sub(r"[^\w./@:+-]+", "-", well_formed(text)[:200]).strip("-")


def _number(value: Any) -> float:
    return float(value) if re.fullmatch(r"\d{1,2}(\.\d+)?", str(value), re.ASCII) else 0.0
