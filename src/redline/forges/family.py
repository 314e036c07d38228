"""What GitHub shares with Gitea and Gitee, whose APIs are modelled on it."""

from typing import Any
from urllib.parse import quote

from msgspec import Struct

from redline.forges.client import ForgeError
from redline.forges.forge import (
    STATUS_NAME,
    Comment,
    Event,
    Forge,
    Person,
    PullRequest,
    Status,
    Thumb,
    place_of,
)

_STATES = {"running": "pending", "passed": "success", "findings": "failure", "incomplete": "error"}
_WRITERS = {"owner", "admin", "maintain", "write", "push"}


class User(Struct):
    login: str


class _Author(User):
    type: str | None = None


class Note(Struct):
    id: int
    body: str | None = None
    user: _Author | None = None
    path: str | None = None
    in_reply_to_id: int | None = None
    line: int | None = None

    @property
    def author(self) -> Person:
        return Person(self.user.login if self.user else "")

    def comment(self, thread: str = "") -> Comment:
        return Comment(
            id=self.id,
            author=self.author,
            body=self.body or "",
            thread=thread,
            is_inline=bool(thread),
            place=place_of(self.path, self.line),
            parent=self.in_reply_to_id,
            is_by_bot=self.user is not None and self.user.type == "Bot",
        )


class _Branch(Struct):
    ref: str | None = None
    sha: str | None = None


class _Pull(Struct):
    head: _Branch
    base: _Branch
    id: int | None = None
    title: str = ""
    body: str | None = None
    state: str = "open"
    merge_base: str | None = None


class _Reaction(Struct):
    content: str
    user: User | None = None


class _Permission(Struct):
    permission: str


class _Status(Struct):
    creator: User | None = None


class GitHubFamily(Forge):
    _status_author: str | None = None

    @property
    def repository_path(self) -> str:
        return f"/repos/{self.address.project}"

    @property
    def pull_path(self) -> str:
        return f"{self.repository_path}/pulls/{self.address.number}"

    @property
    def issue_path(self) -> str:
        return f"{self.repository_path}/issues/{self.address.number}"

    def comment_path(self, comment: Comment) -> str:
        return f"{self.repository_path}/{'pulls' if comment.is_inline else 'issues'}/comments/{comment.id}"

    def find_account(self) -> str:
        try:
            return self.client.get("/user", User).login
        except ForgeError as error:
            # An app's or a job's token may not ask who it is.
            if error.is_denial and self._status_author:
                return self._status_author
            raise

    def pull_request(self) -> PullRequest:
        pull = self.client.get(self.pull_path, _Pull)
        return PullRequest(
            title=pull.title,
            description=pull.body or "",
            is_open=pull.state == "open",
            head=pull.head.sha or "",
            target_branch=pull.base.ref or "",
            base=pull.merge_base or pull.base.sha or "",
            id=pull.id,
        )

    def is_maintainer(self, person: Person) -> bool:
        path = f"{self.repository_path}/collaborators/{quote(person.login, safe='')}/permission"
        try:
            return self.client.get(path, _Permission).permission in _WRITERS
        except ForgeError as error:
            if error.status == 404:
                return False
            raise

    def add_comment(self, body: str) -> None:
        self.client.send("POST", f"{self.issue_path}/comments", {"body": body})

    def edit(self, comment: Comment, body: str) -> None:
        self.client.send("PATCH", self.comment_path(comment), {"body": body})

    def delete(self, comment: Comment) -> None:
        self.client.send("DELETE", self.comment_path(comment))

    def thumbs(self, comment: Comment) -> list[Thumb]:
        return [
            Thumb(Person(reaction.user.login), reaction.content == "+1")
            for reaction in self.client.get_all(f"{self.comment_path(comment)}/reactions", _Reaction)
            if reaction.user and reaction.content in ("+1", "-1")
        ]

    def set_status(self, pull: PullRequest, status: Status) -> None:
        body = {"state": _STATES[status.verdict], "context": STATUS_NAME, "description": status.description}
        if status.url:
            body["target_url"] = status.url
        response = self.client.send("POST", f"{self.repository_path}/statuses/{pull.head}", body)
        if creator := self.client.read(response, _Status).creator:
            self._status_author = creator.login


def event_of(
    payload: Any,
    *,
    has_new_code: bool = False,
    text: str = "",
    is_new_text: bool = False,
    may_be_reply: bool = True,
) -> Event:
    pull = payload.get("pull_request") or payload["issue"]
    writer = (payload.get("comment") or {}).get("user") or payload.get("sender")
    return Event(
        project=payload["repository"]["full_name"],
        number=pull["number"],
        head=pull["head"]["sha"] if has_new_code else None,
        text=text,
        writer=Person(writer["login"]) if is_new_text else None,
        comment=(payload.get("comment") or {}).get("id"),
        may_be_reply=may_be_reply and is_new_text,
    )
