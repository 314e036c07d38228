"""Reading what test runners report: JUnit XML, and the output of go test, Jest, Vitest and unittest."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from xml.etree import ElementTree

from msgspec import Struct

from redline.secrets import KnownSecrets
from redline.secrets.masking import NONE_KNOWN
from redline.text import split_lines

_MAX_DETAIL_LINES = 60
_MAX_DETAIL_CHARACTERS = 4000
_MAX_LINE_CHARACTERS = 1000

_GO_RESULT = re.compile(r"\s*--- (PASS|FAIL|SKIP): (\S+) ")
_GO_START = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)")
_GO_PACKAGE = re.compile(r"(ok|FAIL) *\t(\S+)")
_COUNT = re.compile(r"\b(\d{1,9}) (passed|failed|skipped|todo)")
_SCRIPT_SUMMARY = re.compile(r" *Tests:? +\d+ (?:passed|failed|skipped|todo|total)")
_JEST_FILE = re.compile(r" ?FAIL +(\S+)")
_JEST_FAILURE = re.compile(r"  ● (?!Console$)(.+)")
_VITEST_FAILURE = re.compile(r" FAIL  (?:\|[^|]+\| )?(\S+)( > .+| \[ .+ \])")
_NODE_COUNT = re.compile(r"[#ℹ] (pass|fail|skipped|todo) (\d{1,9})")
_NODE_FAILURE = re.compile(r" *not ok \d+ - (.+)|✖ (.+) \([\d.]+ms\)")
_UNITTEST_TOTAL = re.compile(r"Ran (\d{1,9}) tests? in [\d.]+s")
_UNITTEST_FAILURE = re.compile(r"(?:FAIL|ERROR): (\S+) \(([^)]+)\)")


class Failure(Struct, frozen=True):
    name: str
    message: str
    details: str = ""
    """The traceback or log."""
    file: str = ""
    """The test's file, or its class, where the runner tells."""


class Tally(Struct):
    passed: int = 0
    skipped: int = 0
    failures: dict[str, Failure] = {}
    passed_names: set[str] = set()
    """Some runners only count the tests that pass."""
    secrets: KnownSecrets = NONE_KNOWN

    def add_passed(self, name: str) -> None:
        self.passed += 1
        self.passed_names.add(self.secrets.mask(name))

    def add_failure(self, name: str, details: str, message: str = "", file: str = "") -> None:
        mask = self.secrets.mask
        details = mask(details).strip()
        headline = (mask(message).strip() or details).partition("\n")[0][:300]
        if len(details) > _MAX_DETAIL_CHARACTERS:
            half = _MAX_DETAIL_CHARACTERS // 2
            details = f"{details[:half]}\n[...]\n{details[-half:]}"
        self.failures.setdefault(mask(name), Failure(mask(name), headline, details, file))


def read_results(reports: Sequence[bytes], output: str, secrets: KnownSecrets = NONE_KNOWN) -> Tally:
    """Raises ElementTree.ParseError for a report that is not XML."""
    tally = Tally(secrets=secrets)
    for report in reports:
        _read_junit(report, tally)
    if tally.passed or tally.failures or tally.skipped:
        return tally
    lines = [line[:_MAX_LINE_CHARACTERS] for line in _unwrap_go_events(split_lines(output))]
    for read in (_read_go, _read_jest_and_vitest, _read_node, _read_unittest):
        read(lines, tally)
    return tally


def _read_junit(report: bytes, tally: Tally) -> None:
    for case in ElementTree.fromstring(report).iter("testcase"):
        owner, file = case.get("classname", ""), case.get("file", "")
        name = _case_name(owner, case.get("name", ""), file)
        fault = next((child for child in case if child.tag in ("failure", "error")), None)
        if fault is not None:
            message = fault.get("message") or fault.get("type", "")
            tally.add_failure(name, fault.text or "", message, file or owner)
        elif case.find("skipped") is not None:
            tally.skipped += 1
        else:
            tally.add_passed(name)


def _case_name(owner: str, name: str, file: str) -> str:
    module = file.removesuffix(".py").replace("/", ".")
    if file.endswith(".py") and not owner:
        return file
    if file.endswith(".py") and f"{owner}.".startswith(f"{module}."):
        return "::".join([file, *owner.removeprefix(module).split(".")[1:], name])
    return f"{owner}.{name}" if owner and not name.startswith(owner) else name


def _unwrap_go_events(lines: list[str]) -> Iterator[str]:
    """`go test -json` wraps each line of the plain output."""
    for line in lines:
        if line.startswith('{"Time":'):
            with suppress(ValueError, RecursionError):
                line = str(json.loads(line).get("Output", "")).rstrip("\n")
        yield line


def _read_go(lines: list[str], tally: Tally) -> None:
    verdicts: dict[str, str] = {}
    logs: dict[str, list[str]] = {}
    current = ""
    for line in lines:
        if started := _GO_START.match(line):
            current = started[1]
        elif result := _GO_RESULT.match(line):
            current = result[2]
            verdicts[current] = result[1]
        elif package := _GO_PACKAGE.match(line):
            parents = {test.rpartition("/")[0] for test, verdict in verdicts.items() if verdict == "FAIL"}
            for test, verdict in verdicts.items():
                name = f"{package[2]}.{test}"
                if verdict == "PASS":
                    tally.add_passed(name)
                elif verdict == "SKIP":
                    tally.skipped += 1
                elif test not in parents:
                    tally.add_failure(name, "\n".join(logs.get(test, [])))
            if package[1] == "FAIL" and "FAIL" not in verdicts.values():
                tally.add_failure(package[2], "\n".join([*logs.get(current, []), line]))
            verdicts, logs, current = {}, {}, ""
        elif not line.startswith(("FAIL", "# ")):
            logs.setdefault(current, []).append(line)


def _read_jest_and_vitest(lines: list[str], tally: Tally) -> None:
    summaries = [line for line in lines if _SCRIPT_SUMMARY.match(line)]
    if not summaries and not any(line.startswith(" Test Files ") for line in lines):
        return
    for count, verdict in _COUNT.findall("\n".join(summaries)):
        if verdict == "passed":
            tally.passed += int(count)
        elif verdict != "failed":
            tally.skipped += int(count)
    file = ""
    for index, line in enumerate(lines):
        if failure := _VITEST_FAILURE.fullmatch(line):
            name = failure[1] + (failure[2] if failure[2].startswith(" > ") else "")
            tally.add_failure(name, _section_after(lines, index, ("⎯",)), file=failure[1])
        elif heading := _JEST_FILE.match(line):
            file = heading[1].removeprefix("./")
        elif file and (failure := _JEST_FAILURE.fullmatch(line)):
            details = _section_after(lines, index, ("  ● ", "FAIL", "PASS", "Test Suites:"))
            tally.add_failure(f"{file} > {failure[1].replace(' › ', ' > ')}", details, file=file)


def _read_node(lines: list[str], tally: Tally) -> None:
    for index, line in enumerate(lines):
        if count := _NODE_COUNT.fullmatch(line):
            if count[1] == "pass":
                tally.passed += int(count[2])
            elif count[1] != "fail":
                tally.skipped += int(count[2])
        elif (failure := _NODE_FAILURE.fullmatch(line)) and "# TODO" not in line:
            details = _section_after(lines, index, ("# ", "ok ", "not ok ", "✖", "✔", "ℹ"))
            tally.add_failure(failure[1] or failure[2], details, "failed")


def _read_unittest(lines: list[str], tally: Tally) -> None:
    totals = [int(total[1]) for line in lines if (total := _UNITTEST_TOTAL.fullmatch(line))]
    if not totals:
        return
    failed_before = len(tally.failures)
    skipped = 0
    for index, line in enumerate(lines):
        if failure := _UNITTEST_FAILURE.match(line):
            method, owner = failure.groups()
            details = _section_after(lines, index + 1, ("=====", "-----")).strip()
            name = owner if owner.endswith(f".{method}") else f"{owner}.{method}"
            tally.add_failure(name, details, details.rpartition("\n")[2])
        elif line.startswith(("OK (", "FAILED (")):
            skipped += sum(map(int, re.findall(r"(?:skipped|expected failures)=(\d{1,9})", line)))
    tally.skipped += skipped
    tally.passed += max(0, sum(totals) - skipped - (len(tally.failures) - failed_before))


def _section_after(lines: list[str], index: int, ends: tuple[str, ...]) -> str:
    following = lines[index + 1 : index + 1 + _MAX_DETAIL_LINES]
    return "\n".join(takewhile(lambda line: not line.startswith(ends), following))
