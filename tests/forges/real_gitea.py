"""A pull request from a fork on a real Gitea, driven as the stand-ins are."""

import secrets

from tests.forges.stand_in import Note
from tests.support.server import wait_for

_VERDICTS = {"pending": "running", "success": "passed", "failure": "findings", "error": "incomplete"}


class GiteaPullRequest:
    kind = "gitea"
    bot = "bot"

    def __init__(self, gitea):
        self.gitea = gitea
        self.root = gitea.url
        self.token = gitea.tokens["bot"]
        self.name = f"orders-{secrets.token_hex(3)}"
        self.project = f"owner/{self.name}"
        self.url = f"{gitea.url}/{self.project}/pulls/1"
        self.head = None
        gitea.call(
            "owner", "POST", "/user/repos", {"name": self.name, "private": True, "default_branch": "main"}
        )
        for user, permission in {"bot": "write", "maintainer": "write", "visitor": "read"}.items():
            self.call("owner", "PUT", f"/collaborators/{user}", {"permission": permission})

    def call(self, user, method, path, body=None):
        return self.gitea.call(user, method, f"/repos/{self.project}{path}", body)

    def push_target(self, repo):
        repo.git("push", "-qf", self.gitea.clone_url("owner", self.project), "main")
        wait_for(lambda: not self.call("owner", "GET", "")["empty"])

    def push(self, repo):
        if self.head is None:
            self.call("visitor", "POST", "/forks", {})
        repo.git(
            "push", "-qf", self.gitea.clone_url("visitor", f"visitor/{self.name}"), "HEAD:refs/heads/feature"
        )
        if self.head is None:
            self.call(
                "visitor", "POST", "/pulls", {"base": "main", "head": "visitor:feature", "title": "Pay"}
            )
        self.head = repo.git("rev-parse", "HEAD")

    def inline(self):
        notes = [
            Note(
                note["id"],
                "bot",
                note["body"],
                note["path"],
                note["position"] or None,
                note["original_position"] or None,
            )
            for note in self._line_comments()
            if note["user"]["login"] == "bot"
        ]
        return sorted(notes, key=lambda note: note.id)

    def _line_comments(self):
        for review in self.call("owner", "GET", "/pulls/1/reviews"):
            yield from self.call("owner", "GET", f"/pulls/1/reviews/{review['id']}/comments")

    def summaries(self):
        notes = self.call("owner", "GET", "/issues/1/comments")
        return [Note(note["id"], "bot", note["body"]) for note in notes if note["user"]["login"] == "bot"]

    def answers(self):
        notes = sorted([*self.inline(), *self.summaries()], key=lambda note: note.id)
        return [note for note in notes if "is=answer" in note.body]

    def verdict(self):
        statuses = self.call("owner", "GET", f"/statuses/{self.head}")
        return _VERDICTS[max(statuses, key=lambda status: status["id"])["status"]] if statuses else None

    def say(self, user, text):
        self.call(user, "POST", "/issues/1/comments", {"body": text})

    def reply(self, note, user, text):
        """With the Reply button."""
        review = next(
            each["pull_request_review_id"] for each in self._line_comments() if each["id"] == note.id
        )
        form = {"origin": "timeline", "side": "proposed", "path": note.path, "line": note.new_line}
        form |= {"content": text, "reply": review, "single_review": "true"}
        self.gitea.submit(user, f"/{self.project}/pulls/1/files/reviews/comments", form)

    def review_line(self, note, user, text):
        """In a review of the user's own."""
        comment = {"path": note.path, "body": text, "new_position": note.new_line}
        self.call(user, "POST", "/pulls/1/reviews", {"event": "COMMENT", "comments": [comment]})

    def thumb(self, note, user, is_up):
        self.call(user, "POST", f"/issues/comments/{note.id}/reactions", {"content": "+1" if is_up else "-1"})
