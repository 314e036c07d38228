"""The report as JSON, for programs."""

import re

import msgspec

from redline.findings import Report

# A line break is never part of a JSON string, so this matches no text of a finding.
_PASSED_RULE = re.compile(r'\{\n +("id": .*,)\n +("status": "passed")\n +\}')


def render(report: Report) -> str:
    """A built-in rule that passed takes one short line, since a small change meets over a hundred."""
    rules = [
        {"id": rule.id, "status": rule.status} if rule.is_only_counted else rule for rule in report.rules
    ]
    return _PASSED_RULE.sub(r"{\1 \2}", format_json(msgspec.structs.asdict(report) | {"rules": rules}))


def format_json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode() + "\n"
