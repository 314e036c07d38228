"""GitLab."""

import hmac
import re
from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from redline.forges.client import ForgeError
from redline.forges.forge import (
    Comment,
    Draft,
    Event,
    Forge,
    Headers,
    Person,
    PullRequest,
    Status,
    Thumb,
    is_same_secret,
    place_of,
)
from redline.forges.gitlab_statuses import PipelineFacts, Statuses
from redline.forges.positions import Position
from redline.forges.sites import Address

_DEVELOPER_LEVEL = 30
_MAINTAINER_LEVEL = 40
_MAX_SUGGESTED_LINES = 100
_SIGNING_TOKEN = re.compile(r"whsec_[A-Za-z0-9+/]{43}=")


class _User(Struct):
    username: str
    id: int | None = None
    bot: bool = False

    @property
    def person(self) -> Person:
        return Person(self.username, self.id)


class _DiffRefs(Struct):
    base_sha: str | None = None
    start_sha: str | None = None
    head_sha: str | None = None


class _MergeRequest(PipelineFacts):
    target_branch: str
    title: str = ""
    description: str | None = None
    state: str = "opened"
    diff_refs: _DiffRefs | None = None


class _Note(Struct):
    id: int
    author: _User
    body: str | None = None
    system: bool = False
    position: dict[str, Any] | None = None


class _Discussion(Struct):
    id: str | int
    notes: list[_Note]


class _Award(Struct):
    name: str
    user: _User


class _Member(Struct):
    access_level: int


class GitLab(Forge):
    pull_ref = "refs/merge-requests/{number}/head"
    file_page = "-/blob"
    _latest: _MergeRequest

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._statuses = Statuses(self.client, self._project_path, self._path, self._read_request)

    @property
    def _project_path(self) -> str:
        return f"/projects/{quote(self.address.project, safe='')}"

    @property
    def _path(self) -> str:
        return f"{self._project_path}/merge_requests/{self.address.number}"

    def authorization(self, token: str) -> dict[str, str]:
        return {"PRIVATE-TOKEN": token}

    def find_account(self) -> str:
        return self.client.get("/user", _User).username

    def _read_request(self) -> _MergeRequest:
        return self.client.get(self._path, _MergeRequest)

    def pull_request(self) -> PullRequest:
        request = self._latest = self._read_request()
        refs = request.diff_refs or _DiffRefs()
        return PullRequest(
            title=request.title,
            description=request.description or "",
            is_open=request.state == "opened",
            head=request.sha or refs.head_sha or "",
            target_branch=request.target_branch,
            base=refs.base_sha or "",
        )

    def is_maintainer(self, person: Person) -> bool:
        return self._access_level(person) >= _MAINTAINER_LEVEL

    def is_member(self, person: Person) -> bool:
        if self._access_level(person) < _DEVELOPER_LEVEL:
            return False
        return not self.client.get(f"/users/{person.id}", _User).bot

    def _access_level(self, person: Person) -> int:
        try:
            return self.client.get(f"{self._project_path}/members/all/{person.id}", _Member).access_level
        except ForgeError as error:
            if error.status == 404:
                return 0
            raise

    def comments(self) -> list[Comment]:
        return [
            Comment(
                id=note.id,
                author=note.author.person,
                body=note.body or "",
                thread=str(discussion.id),
                is_inline=bool(note.position),
                place=place_of(note.position.get("new_path"), note.position.get("new_line"))
                if note.position
                else "",
            )
            for discussion in self.client.get_all(f"{self._path}/discussions", _Discussion)
            for note in discussion.notes
            if not note.system
        ]

    def thumbs(self, comment: Comment) -> list[Thumb]:
        return [
            Thumb(award.user.person, award.name.startswith("thumbsup"))
            for award in self.client.get_all(f"{self._path}/notes/{comment.id}/award_emoji", _Award)
            if award.name.startswith(("thumbsup", "thumbsdown"))
        ]

    def suggestion_language(self, first: Position, last: Position | None, line_count: int) -> str | None:
        return f"suggestion:-0+{line_count - 1}" if line_count <= _MAX_SUGGESTED_LINES else None

    def add_comment(self, body: str) -> None:
        self.client.send("POST", f"{self._path}/notes", {"body": body})

    def add_inline(self, pull: PullRequest, drafts: Sequence[Draft]) -> None:
        # GitLab works out a push's diff in the background.
        if (self._latest.diff_refs or _DiffRefs()).head_sha != pull.head:
            self.pull_request()
        refs = self._latest.diff_refs
        if refs is None or refs.head_sha != pull.head:
            raise ForgeError("GitLab has not yet worked out the diff of this push")
        for draft in drafts:
            # Both paths are always needed, and an unchanged line needs both of its numbers.
            position = {
                "position_type": "text",
                "base_sha": refs.base_sha,
                "start_sha": refs.start_sha,
                "head_sha": refs.head_sha,
                "old_path": draft.position.old_path,
                "new_path": draft.position.path,
                "old_line": draft.position.old_line,
                "new_line": draft.position.new_line,
            }
            given = {name: value for name, value in position.items() if value is not None}
            self.client.send("POST", f"{self._path}/discussions", {"body": draft.body, "position": given})

    def reply(self, pull: PullRequest, comment: Comment, body: str) -> None:
        """This also makes a discussion of a note that stood alone."""
        self.client.send("POST", f"{self._path}/discussions/{comment.thread}/notes", {"body": body})

    def replies_in_place(self, comment: Comment) -> bool:
        return True

    def edit(self, comment: Comment, body: str) -> None:
        thread = f"/discussions/{comment.thread}" if comment.is_inline else ""
        self.client.send("PUT", f"{self._path}{thread}/notes/{comment.id}", {"body": body})

    def delete(self, comment: Comment) -> None:
        self.client.send("DELETE", f"{self._path}/notes/{comment.id}")

    def set_resolved(self, comment: Comment, is_resolved: bool) -> None:
        self.client.send("PUT", f"{self._path}/discussions/{comment.thread}", {"resolved": is_resolved})

    def set_status(self, pull: PullRequest, status: Status) -> None:
        self._statuses.set(pull.head, status)

    @staticmethod
    def is_authentic(headers: Headers, body: bytes, secret: str) -> bool:
        """GitLab sends a secret token as it is, and signs with a signing token."""
        if is_same_secret(headers.get("x-gitlab-token", ""), secret):
            return True
        if not _SIGNING_TOKEN.fullmatch(secret):
            return False
        signed = f"{headers.get('webhook-id')}.{headers.get('webhook-timestamp')}.".encode() + body
        signature = b64encode(hmac.digest(b64decode(secret.removeprefix("whsec_")), signed, "sha256"))
        given = headers.get("webhook-signature", "").split()
        return any(is_same_secret(each, f"v1,{signature.decode()}") for each in given)

    @staticmethod
    def read_event(headers: Headers, payload: Any) -> Event | None:
        kind, details = payload.get("object_kind"), payload.get("object_attributes", {})
        action = details.get("action")
        project = payload.get("project", {}).get("path_with_namespace")
        if kind == "merge_request":
            is_retargeted = "target_branch" in payload.get("changes", {})
            if action in ("open", "reopen") or details.get("oldrev") or is_retargeted:
                head = (details.get("last_commit") or {}).get("id", "")
                return Event(project=project, number=details["iid"], head=head)
            if action in ("close", "merge"):
                return Event(project=project, number=details["iid"])
        elif kind in ("note", "emoji") and payload.get("merge_request"):
            writer = Person(payload["user"]["username"], payload["user"]["id"])
            return Event(
                project=project,
                number=payload["merge_request"]["iid"],
                text=details.get("note", ""),
                writer=writer if action in ("create", None) else None,
                comment=details.get("id") if kind == "note" else None,
                may_be_reply=details.get("type") in ("DiffNote", "DiscussionNote"),
            )
        return None
