"""What Redline needs from a forge. An instance serves one pull request."""

import hmac
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self
from urllib.parse import quote

from msgspec import Struct

from redline.findings import FailOn, Report
from redline.forges.client import Client, ForgeError
from redline.forges.positions import Position
from redline.forges.sites import Address

Verdict = Literal["running", "passed", "findings", "incomplete"]
Headers = Mapping[str, str]
"""By names in lower case."""

STATUS_NAME = "redline"


class Person(Struct, frozen=True):
    login: str
    id: int | None = None


class PullRequest(Struct, frozen=True, kw_only=True):
    title: str
    description: str
    is_open: bool
    head: str
    target_branch: str
    base: str = ""
    """A commit of the target branch from before any merge."""
    id: int | None = None
    """The forge's own, which is not its number."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[0-9a-f]{40,64}", self.head) or not re.fullmatch(r"[0-9a-f]*", self.base):
            raise ForgeError("the forge names no commit for this pull request; it may still be preparing it")
        if not re.fullmatch(r"[^\x00-\x20*:?^~\[\\]+", self.target_branch):
            raise ForgeError("the forge names no target branch for this pull request")


class Comment(Struct, frozen=True, kw_only=True):
    id: int
    author: Person
    body: str
    thread: str = ""
    """Equal for the comments of one discussion; empty for one that stands alone."""
    is_inline: bool = False
    may_have_reactions: bool = True
    parent: int | None = None
    """What it replies to, on a forge that tells this of a comment outside any discussion."""
    is_by_bot: bool = False
    place: str = ""
    """Of an inline comment: its file, and its line where that is told."""

    @property
    def key(self) -> str:
        """GitHub numbers inline comments apart from the others."""
        return f"{'inline' if self.is_inline else 'general'}-{self.id}"


class Thumb(Struct, frozen=True):
    person: Person
    is_up: bool


class Draft(Struct, frozen=True):
    body: str
    position: Position
    last: Position | None = None
    """The end of the lines that a suggestion replaces."""


class Status(Struct, frozen=True):
    verdict: Verdict
    description: str
    url: str = ""
    """Of the full report."""


class Event(Struct, frozen=True, kw_only=True):
    """What a webhook says. It is only a cue: the facts are read from the forge."""

    project: str
    number: int
    head: str | None = None
    """Set when there is new code to review. Otherwise there may be new feedback."""
    text: str = ""
    writer: Person | None = None
    """Set when `text` has just been written, rather than edited or deleted."""
    comment: int | None = None
    """The id of the comment that has `text`. None for a review, whose comments are not told."""
    may_be_reply: bool = False


class Forge(ABC):
    pull_ref: ClassVar[str] = "refs/pull/{number}/head"
    file_page: ClassVar[str] = "blob"
    """What stands between the project and the commit in a file's URL."""
    posts_batches: ClassVar[bool] = False
    """Several inline comments can be one review, and so one notification."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._token = address.site.token()
        self.client = Client(address.site.api_url, self.authorization, self.find_token)
        self._account = address.site.settings.account

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()

    @property
    def token(self) -> str | None:
        return self.find_token(None)

    def find_token(self, refused: str | None) -> str | None:
        return self._token

    def authorization(self, token: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {token}"}

    def git_user(self) -> str:
        """The name that goes with the token when git fetches."""
        return "oauth2"

    def account(self) -> str:
        """The user name that our comments carry."""
        if self._account is None:
            try:
                self._account = self.find_account()
            except ForgeError as error:
                if not error.is_denial:
                    raise
                advice = (
                    "Let it read its own user, or name its account in REDLINE_FORGE_ACCOUNT or `account`."
                )
                raise ForgeError(f"{error} {advice}", error.status) from None
        return self._account

    def line_url(self, commit: str, path: str, line: int) -> str:
        project = f"{self.address.site.web_url}/{self.address.project}"
        return f"{project}/{self.file_page}/{commit}/{quote(path)}#L{line}"

    def suggestion_language(self, first: Position, last: Position | None, line_count: int) -> str | None:
        """What makes a code block a one-click suggestion for these lines, if anything does."""
        return None

    def thumbs(self, comment: Comment) -> list[Thumb]:
        return []

    def set_resolved(self, comment: Comment, is_resolved: bool) -> None:  # noqa: B027
        """Folds or unfolds a discussion, where the API can."""

    def is_member(self, person: Person) -> bool:
        """Whether it is a person who may push to the project."""
        return self.is_maintainer(person)

    def reply(self, pull: PullRequest, comment: Comment, body: str) -> None:
        """In the comment's discussion, where the API can."""
        self.add_comment(body)

    def replies_in_place(self, comment: Comment) -> bool:
        """Whether a reply to it is shown below it."""
        return comment.is_inline

    @abstractmethod
    def find_account(self) -> str: ...

    @abstractmethod
    def pull_request(self) -> PullRequest: ...

    @abstractmethod
    def is_maintainer(self, person: Person) -> bool: ...

    @abstractmethod
    def comments(self) -> list[Comment]:
        """Every published comment, inline or not."""

    @abstractmethod
    def add_comment(self, body: str) -> None: ...

    @abstractmethod
    def add_inline(self, pull: PullRequest, drafts: Sequence[Draft]) -> None: ...

    @abstractmethod
    def edit(self, comment: Comment, body: str) -> None: ...

    @abstractmethod
    def delete(self, comment: Comment) -> None: ...

    @abstractmethod
    def set_status(self, pull: PullRequest, status: Status) -> None: ...

    @staticmethod
    @abstractmethod
    def is_authentic(headers: Headers, body: bytes, secret: str) -> bool:
        """Whether a webhook comes from someone who knows the secret."""

    @staticmethod
    @abstractmethod
    def read_event(headers: Headers, payload: Any) -> Event | None:
        """None for a webhook that asks for nothing. A malformed one may raise any lookup error."""


def verdict_of(report: Report, fail_on: FailOn) -> Verdict:
    if report.status == "incomplete":
        return "incomplete"
    return "findings" if report.blocking(fail_on) else "passed"


def is_same_secret(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode(errors="replace"))


def place_of(path: str | None, line: int | None) -> str:
    return f"{path}:{line}" if path and line else path or ""
