"""Gitee."""

import hmac
import time
from base64 import b64encode
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from msgspec import Struct

from redline.forges.client import ForgeError
from redline.forges.family import GitHubFamily, Note, event_of
from redline.forges.forge import (
    STATUS_NAME,
    Comment,
    Draft,
    Event,
    Headers,
    PullRequest,
    Status,
    Thumb,
    is_same_secret,
)

_CONCLUSIONS = {"passed": "success", "findings": "failure", "incomplete": "action_required"}
_SIGNATURE_SECONDS = 3600
_UPDATES = ("source_branch_changed", "target_branch_changed", None)


class _CheckRun(Struct):
    id: int
    name: str = ""


class _CheckRuns(Struct):
    check_runs: list[_CheckRun]


class Gitee(GitHubFamily):
    _check_run: int | None = None

    def comment_path(self, comment: Comment) -> str:
        return f"{self.repository_path}/pulls/comments/{comment.id}"

    def comments(self) -> list[Comment]:
        threads: dict[int | None, str] = {}
        comments = []
        for note in sorted(self.client.get_all(f"{self.pull_path}/comments", Note), key=lambda note: note.id):
            threads[note.id] = threads.get(note.in_reply_to_id) or (str(note.id) if note.path else "")
            comments.append(note.comment(threads[note.id]))
        return comments

    def thumbs(self, comment: Comment) -> list[Thumb]:
        """The API tells no reactions. A reply that is a thumb counts instead."""
        return []

    def replies_in_place(self, comment: Comment) -> bool:
        """The API cannot reply."""
        return False

    def add_comment(self, body: str) -> None:
        self.client.send("POST", f"{self.pull_path}/comments", {"body": body})

    def add_inline(self, pull: PullRequest, drafts: Sequence[Draft]) -> None:
        for draft in drafts:
            place = {"commit_id": pull.head, "path": draft.position.path, "position": draft.position.offset}
            self.client.send("POST", f"{self.pull_path}/comments", {"body": draft.body, **place})

    def set_status(self, pull: PullRequest, status: Status) -> None:
        """Gitee has check runs in place of statuses. Where it lacks those too, the summary must do."""
        run: dict[str, object] = {
            "name": STATUS_NAME,
            "output": {"title": status.description, "summary": status.description},
        }
        if pull.id:
            run["pull_request_id"] = pull.id
        if status.url:
            run["details_url"] = status.url
        if status.verdict == "running":
            run["status"] = "in_progress"
        else:
            run |= {"status": "completed", "conclusion": _CONCLUSIONS[status.verdict]}
        path = f"{self.repository_path}/check-runs"
        if existing := self._check_run or self._find_check_run(pull):
            self.client.send("PATCH", f"{path}/{existing}", run)
            return
        try:
            response = self.client.send("POST", path, run | {"head_sha": pull.head})
        except ForgeError as error:
            if error.status != 404:
                raise
        else:
            self._check_run = self.client.read(response, _CheckRun).id

    def _find_check_run(self, pull: PullRequest) -> int | None:
        path = f"{self.repository_path}/commits/{pull.head}/check-runs?check_name={STATUS_NAME}"
        try:
            runs = self.client.get(path, _CheckRuns).check_runs
        except ForgeError:
            # At worst the commit shows a second run.
            return None
        return max((run.id for run in runs if run.name == STATUS_NAME), default=None)

    @staticmethod
    def is_authentic(headers: Headers, body: bytes, secret: str) -> bool:
        """Gitee sends the password itself, or a signature of the time."""
        given, timestamp = headers.get("x-gitee-token", ""), headers.get("x-gitee-timestamp", "")
        if is_same_secret(given, secret):
            return True
        if not (timestamp.isascii() and timestamp.isdigit() and len(timestamp) < 16):
            return False
        signature = b64encode(hmac.digest(secret.encode(), f"{timestamp}\n{secret}".encode(), "sha256"))
        is_recent = abs(time.time() - int(timestamp) / 1000) <= _SIGNATURE_SECONDS
        return is_same_secret(unquote(given), signature.decode()) and is_recent

    @staticmethod
    def read_event(headers: Headers, payload: Any) -> Event | None:
        name, action = headers.get("x-gitee-event"), payload.get("action")
        if name == "Merge Request Hook":
            is_news = action in ("open", "reopen") or (
                action == "update" and payload.get("action_desc") in _UPDATES
            )
            if is_news or action in ("close", "merge"):
                return event_of(payload, has_new_code=is_news)
        if name == "Note Hook" and payload.get("noteable_type") == "PullRequest":
            return event_of(payload, text=payload["comment"]["body"], is_new_text=action == "comment")
        return None
