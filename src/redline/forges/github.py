"""GitHub and GitHub Enterprise."""

import hmac
from collections.abc import Sequence
from typing import Any

from msgspec import structs

from redline.forges.client import ForgeError
from redline.forges.family import GitHubFamily, Note, event_of
from redline.forges.forge import Comment, Draft, Event, Headers, PullRequest, is_same_secret
from redline.forges.github_app import app_account, installation_token
from redline.forges.positions import Position

_COMMENT_EVENTS = ("issue_comment", "pull_request_review_comment")
_THREADS = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      nodes { id comments(first: 1) { nodes { databaseId } } }
      pageInfo { hasNextPage endCursor }
    }
  } }
}"""


class _Note(Note):
    reactions: dict[str, Any] | None = None


class GitHub(GitHubFamily):
    posts_batches = True
    _thread_ids: dict[int, str] | None = None

    def authorization(self, token: str) -> dict[str, str]:
        return super().authorization(token) | {"Accept": "application/vnd.github+json"}

    def find_token(self, refused: str | None) -> str | None:
        if self.address.site.settings.app_id:
            return installation_token(self.address.site, self.address.project, refused)
        return super().find_token(refused)

    def git_user(self) -> str:
        return "x-access-token"

    def pull_request(self) -> PullRequest:
        site = self.address.site
        try:
            return super().pull_request()
        except ForgeError as error:
            if error.status != 404 or self.client.root != f"{site.web_url}/api/v3":
                raise
            # An API root need not end in /api/v3: GitHub's own does not.
            self.client.root = site.web_url
            try:
                return super().pull_request()
            except ForgeError:
                self.client.root = site.api_url
                raise error from None

    def find_account(self) -> str:
        if self.address.site.settings.app_id:
            return app_account(self.address.site)
        try:
            return super().find_account()
        except ForgeError as error:
            if error.status != 403:
                raise
            # GraphQL tells an app or a job who it is.
            try:
                return str(self._graphql("query { viewer { login } }")["viewer"]["login"])
            except (ForgeError, KeyError, TypeError):
                raise error from None

    def comments(self) -> list[Comment]:
        general = self.client.get_all(f"{self.issue_path}/comments", _Note)
        inline = self.client.get_all(f"{self.pull_path}/comments", _Note)
        comments = [note.comment() for note in general]
        for note in inline:
            comment = note.comment(str(note.in_reply_to_id or note.id))
            may_have_reactions = (note.reactions or {}).get("total_count") != 0
            comments.append(structs.replace(comment, may_have_reactions=may_have_reactions))
        return comments

    def suggestion_language(self, first: Position, last: Position | None, line_count: int) -> str | None:
        return "suggestion" if last and last.hunk == first.hunk else None

    def add_inline(self, pull: PullRequest, drafts: Sequence[Draft]) -> None:
        comments = [_placed(draft) for draft in drafts]
        if len(comments) == 1:
            self.client.send("POST", f"{self.pull_path}/comments", comments[0] | {"commit_id": pull.head})
        else:
            review = {"commit_id": pull.head, "event": "COMMENT", "body": "<!-- -->", "comments": comments}
            self.client.send("POST", f"{self.pull_path}/reviews", review)

    def reply(self, pull: PullRequest, comment: Comment, body: str) -> None:
        if comment.is_inline:
            # Only the first comment of a thread takes replies.
            self.client.send("POST", f"{self.pull_path}/comments/{comment.thread}/replies", {"body": body})
        else:
            self.add_comment(body)

    def set_resolved(self, comment: Comment, is_resolved: bool) -> None:
        if self._thread_ids is None:
            self._thread_ids = {}
            self._thread_ids = self._find_thread_ids()
        if thread_id := self._thread_ids.get(comment.id):
            action = "resolveReviewThread" if is_resolved else "unresolveReviewThread"
            query = f"mutation($id: ID!) {{ {action}(input: {{threadId: $id}}) {{ clientMutationId }} }}"
            self._graphql(query, id=thread_id)

    def _find_thread_ids(self) -> dict[int, str]:
        owner, name = self.address.project.split("/")
        found: dict[int, str] = {}
        cursors: list[str | None] = [None]
        try:
            while cursors[-1] not in cursors[:-1]:
                data = self._graphql(
                    _THREADS, owner=owner, name=name, number=self.address.number, after=cursors[-1]
                )
                threads = data["repository"]["pullRequest"]["reviewThreads"]
                for thread in threads["nodes"]:
                    found |= {first["databaseId"]: thread["id"] for first in thread["comments"]["nodes"]}
                if not threads["pageInfo"]["hasNextPage"]:
                    break
                cursors.append(threads["pageInfo"]["endCursor"])
        except (KeyError, TypeError):
            raise ForgeError("GitHub's list of review threads is not what its API describes") from None
        return found

    def _graphql(self, query: str, **variables: object) -> Any:
        body = {"query": query, "variables": variables}
        response = self.client.send("POST", "/graphql", body, root=self.client.root.removesuffix("/v3"))
        answer = self.client.read(response, dict[str, Any])
        if answer.get("errors"):
            raise ForgeError("GitHub refused a GraphQL request; the token may lack `contents: write`")
        return answer.get("data")

    @staticmethod
    def is_authentic(headers: Headers, body: bytes, secret: str) -> bool:
        signature = hmac.digest(secret.encode(), body, "sha256").hex()
        return is_same_secret(headers.get("x-hub-signature-256", ""), f"sha256={signature}")

    @staticmethod
    def read_event(headers: Headers, payload: Any) -> Event | None:
        name, action = headers.get("x-github-event"), payload.get("action")
        if name == "pull_request":
            is_retargeted = action == "edited" and "base" in payload.get("changes", {})
            is_news = action in ("opened", "reopened", "synchronize", "ready_for_review")
            if is_news or is_retargeted or action == "closed":
                return event_of(payload, has_new_code=action != "closed")
        is_on_pull_request = "pull_request" in payload or "pull_request" in payload.get("issue", {})
        if name in _COMMENT_EVENTS and is_on_pull_request:
            text, is_reply = payload["comment"]["body"], bool(payload["comment"].get("in_reply_to_id"))
            return event_of(payload, text=text, is_new_text=action == "created", may_be_reply=is_reply)
        return None


def _placed(draft: Draft) -> dict[str, object]:
    position = draft.position
    comment: dict[str, object] = {"path": position.path, "body": draft.body}
    if position.new_line is None:
        return comment | {"side": "LEFT", "line": position.old_line}
    if draft.last and draft.last != position:
        comment |= {"start_side": "RIGHT", "start_line": position.new_line}
    return comment | {"side": "RIGHT", "line": (draft.last or position).new_line}
