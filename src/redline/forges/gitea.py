"""Gitea."""

import hmac
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from redline.forges.client import ForgeError
from redline.forges.family import GitHubFamily, Note, User, event_of
from redline.forges.forge import Comment, Draft, Event, Headers, Person, PullRequest, is_same_secret
from redline.forges.markers import FindingMarker, read_marker
from redline.forges.sites import Address


class _Review(Struct):
    id: int
    state: str = ""
    user: User | None = None
    comments_count: int | None = None


class _LineNote(Note):
    position: int | None = None
    original_position: int | None = None


class Gitea(GitHubFamily):
    posts_batches = True
    file_page = "src/commit"

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._line_notes: dict[int, _LineNote] = {}

    def authorization(self, token: str) -> dict[str, str]:
        return {"Authorization": f"token {token}"}

    def comment_path(self, comment: Comment) -> str:
        return f"{self.repository_path}/issues/comments/{comment.id}"

    def is_maintainer(self, person: Person) -> bool:
        try:
            return super().is_maintainer(person)
        except ForgeError as error:
            # Only a repository's administrator may ask. Those who can be assigned are the writers,
            # except in an organisation, where teams that only read are among them.
            if error.status != 403 or self._is_in_organisation():
                raise
        return User(person.login) in self.client.get(f"{self.repository_path}/assignees", list[User])

    def comments(self) -> list[Comment]:
        comments = [
            note.comment() for note in self.client.get_all(f"{self.issue_path}/comments", Note, "limit")
        ]
        # Gitea has no threads. A reply joins the review that it answers, at the same line number, which
        # later pushes do not move. One in a review of its own answers our latest comment at that number.
        our_threads: dict[str, str] = {}
        for review in sorted(self._reviews(), key=lambda review: review.id):
            for note in self._notes(review) if review.state != "PENDING" else []:
                line = f"{note.path}:{note.position}:{note.original_position}"
                self._line_notes[note.id], note.line = note, note.position
                is_finding = isinstance(read_marker(note.body or ""), FindingMarker)
                if is_finding and note.author.login.lower() == self.account().lower():
                    our_threads[line] = f"{review.id}:{line}"
                comments.append(note.comment(our_threads.get(line, line)))
        return comments

    def set_resolved(self, comment: Comment, is_resolved: bool) -> None:
        """Gitea 1.25 and older lack this call."""
        action = "resolve" if is_resolved else "unresolve"
        self.client.send("POST", f"{self.repository_path}/pulls/comments/{comment.id}/{action}")

    def add_inline(self, pull: PullRequest, drafts: Sequence[Draft]) -> None:
        comments: list[dict[str, object]] = [
            {
                "path": draft.position.path,
                "body": draft.body,
                "new_position": draft.position.new_line or 0,
                "old_position": 0 if draft.position.new_line else draft.position.old_line,
            }
            for draft in drafts
        ]
        self._send_review(pull, comments)

    def reply(self, pull: PullRequest, comment: Comment, body: str) -> None:
        """The API cannot reply, but the comments on one line are shown together."""
        if note := self._line_notes.get(comment.id):
            place = {"new_position": note.position or 0, "old_position": note.original_position or 0}
            self._send_review(pull, [{"path": note.path, "body": body, **place}])
        else:
            self.add_comment(body)

    def _send_review(self, pull: PullRequest, comments: list[dict[str, object]]) -> None:
        self._discard_unsent_review()
        review = {"commit_id": pull.head, "event": "COMMENT", "body": "", "comments": comments}
        self.client.send("POST", f"{self.pull_path}/reviews", review)

    def _discard_unsent_review(self) -> None:
        """A batch that failed halfway is left as a draft, which the next one would publish with it."""
        for review in self._reviews():
            if review.state == "PENDING" and review.user == User(self.account()):
                if not all(read_marker(note.body or "") for note in self._notes(review)):
                    raise ForgeError(
                        f"{self.account()} has an unsent review here, which a comment would publish. "
                        "Send or discard it, or give Redline an account of its own.",
                        status=403,
                    )
                self.client.send("DELETE", f"{self.pull_path}/reviews/{review.id}")

    def _reviews(self) -> list[_Review]:
        return self.client.get_all(f"{self.pull_path}/reviews", _Review, "limit")

    def _notes(self, review: _Review) -> list[_LineNote]:
        if review.comments_count == 0:
            return []
        notes = self.client.get(f"{self.pull_path}/reviews/{review.id}/comments", list[_LineNote])
        return sorted(notes, key=lambda note: note.id)

    def _is_in_organisation(self) -> bool:
        try:
            self.client.send("GET", f"{self.repository_path}/teams")
        except ForgeError as error:
            # The answer for a repository that a person owns.
            return error.status != 405
        return True

    @staticmethod
    def is_authentic(headers: Headers, body: bytes, secret: str) -> bool:
        signature = hmac.digest(secret.encode(), body, "sha256").hex()
        return is_same_secret(headers.get("x-gitea-signature", ""), signature)

    @staticmethod
    def read_event(headers: Headers, payload: Any) -> Event | None:
        name, action = headers.get("x-gitea-event"), payload.get("action")
        if action == "reviewed":
            # The review's comments on lines are not in the payload, and may hold feedback.
            text = (payload.get("review") or {}).get("content", "")
            return event_of(payload, text=text if text.startswith("/redline") else "", is_new_text=True)
        if name == "pull_request":
            is_retargeted = action == "edited" and (payload.get("changes") or {}).get("ref")
            is_news = action in ("opened", "reopened", "synchronized")
            if is_news or is_retargeted or action == "closed":
                return event_of(payload, has_new_code=action != "closed")
        if name == "issue_comment" and (payload.get("is_pull") or payload["issue"].get("pull_request")):
            return event_of(payload, text=payload["comment"]["body"], is_new_text=action == "created")
        return None
