"""A short notice of a review, to the robots of group chats."""

import hmac
import os
import re
import time
from base64 import b64encode
from fnmatch import fnmatchcase
from typing import Any, get_args
from urllib.parse import urlencode

import httpx2
import msgspec
from msgspec import Struct

from redline.config.forges import RobotKind, RobotSettings
from redline.config.operator import OperatorSettings
from redline.config.values import check_url
from redline.errors import RedlineError
from redline.findings import Report
from redline.forges.client import http_client
from redline.forges.forge import Verdict
from redline.forges.sites import read_secret
from redline.forges.summary import HEADLINES
from redline.i18n import tr, translated, use_language
from redline.report.words import (
    clauses,
    labelled,
)
from redline.secrets import MASK, mask
from redline.text import printable

_SHOWN_FINDINGS = 5
# With five findings, this stays under WeCom's 2,048 bytes.
_MAX_LINE_BYTES = 230
_CHAT_MAGIC = re.compile(r"@|:(?=//)|(?<=www)(?=\.)|](?=\()")


class _Message(Struct, frozen=True):
    url: str
    body: dict[str, Any]


def configured_robots(operator: OperatorSettings) -> dict[str, RobotSettings]:
    kind = os.environ.get("REDLINE_ROBOT", "").strip().lower()
    if not kind:
        return operator.robots
    if kind not in get_args(RobotKind):
        raise RedlineError(f"REDLINE_ROBOT must be one of {', '.join(get_args(RobotKind))}")
    secret_env = "REDLINE_ROBOT_SECRET" if os.environ.get("REDLINE_ROBOT_SECRET") else None
    table = {"kind": kind, "url_env": "REDLINE_ROBOT_URL", "secret_env": secret_env}
    try:
        return operator.robots | {kind: msgspec.convert(table, RobotSettings)}
    except msgspec.ValidationError as error:
        raise RedlineError(f"REDLINE_ROBOT_SECRET: {error}") from None


def notify(
    robots: dict[str, RobotSettings], report: Report, verdict: Verdict, project: str, link: str = ""
) -> list[str]:
    """Returns what went wrong, since a chat's failure should not fail a review."""
    with use_language(report.language):
        text = _notice(report, verdict, link)
    problems = []
    for name, robot in robots.items():
        is_its_project = any(fnmatchcase(project.lower(), glob.lower()) for glob in robot.projects or ["*"])
        if is_its_project and (robot.when == "always" or verdict != "passed"):
            try:
                _send(robot, text)
            except RedlineError as error:
                problems.append(f"The robot `{name}` was not told: {error}")
    return problems


def _notice(report: Report, verdict: Verdict, link: str) -> str:
    lines = [labelled("Redline", clauses([translated(HEADLINES[verdict]), report.title])), report.summary]
    lines += [
        f"{translated(finding.severity)} {finding.path}:{finding.line} {finding.message}"
        for finding in report.findings[:_SHOWN_FINDINGS]
    ]
    if len(report.findings) > _SHOWN_FINDINGS:
        lines.append(tr("and {count} more", count=len(report.findings) - _SHOWN_FINDINGS))
    return "\n".join([*map(_inert, lines), link]).strip()


def _inert(line: str) -> str:
    """Feishu, WeCom and Slack all write mentions between angle brackets, even in plain text."""
    line = " ".join(printable(mask(line)).split()).replace("<", "‹").replace(">", "›")
    encoded = _CHAT_MAGIC.sub("\\g<0>\u200b", line).encode(errors="replace")
    return encoded[:_MAX_LINE_BYTES].decode(errors="ignore") + "…" * (len(encoded) > _MAX_LINE_BYTES)


def _send(robot: RobotSettings, text: str) -> None:
    url = read_secret(robot.url_env, "the robot's URL") or ""
    try:
        check_url(url, robot.url_env)
    except ValueError as error:
        raise RedlineError(str(error)) from None
    message = _message(robot.kind, url, read_secret(robot.secret_env, "the robot's secret"), text)
    try:
        with http_client(url, {}) as http:
            response = http.post(message.url, json=message.body, timeout=15)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        # The error's own text may repeat the URL.
        raise RedlineError(f"no answer ({type(error).__name__})") from None
    if not response.is_success or (robot.kind != "slack" and _error_code(response) != 0):
        detail = response.text[:2000]
        for part in re.findall(r"[\w-]{12,}", url):
            detail = detail.replace(part, MASK)
        raise RedlineError(f"HTTP {response.status_code}: {' '.join(mask(detail).split())[:200]}")


def _message(kind: RobotKind, url: str, secret: str | None, text: str) -> _Message:
    if kind == "slack":
        return _Message(url, {"text": text.replace("&", "&amp;"), "mrkdwn": False, "unfurl_links": False})
    if kind == "feishu":
        body: dict[str, Any] = {"msg_type": "text", "content": {"text": text}}
        if secret:
            seconds = str(int(time.time()))
            body |= {"timestamp": seconds, "sign": _signature(key=f"{seconds}\n{secret}", text="")}
        return _Message(url, body)
    if secret:
        milliseconds = str(int(time.time() * 1000))
        sign = _signature(key=secret, text=f"{milliseconds}\n{secret}")
        url += ("&" if "?" in url else "?") + urlencode({"timestamp": milliseconds, "sign": sign})
    return _Message(url, {"msgtype": "text", "text": {"content": text}})


def _signature(*, key: str, text: str) -> str:
    return b64encode(hmac.digest(key.encode(), text.encode(), "sha256")).decode()


def _error_code(response: httpx2.Response) -> object:
    """These services answer 200 to a message that they refuse."""
    try:
        answer = response.json()
        return answer.get("errcode", answer.get("code", answer.get("StatusCode")))
    except (ValueError, AttributeError):
        return None
