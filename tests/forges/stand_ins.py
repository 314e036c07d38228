"""GitHub, GitLab and Gitee, as far as Redline uses them. Each refuses what its service refuses."""

import re

from tests.forges.gitlab_pipelines import PROJECT, Pipeline, Pipelines
from tests.forges.stand_in import TOKEN, RefusedError, StandIn

_USERS = ["bot", "maintainer", "visitor", "developer", "deployer"]
_PULL_ID = 9007


class _Family(StandIn):
    def shared_routes(self):
        return {
            "GET /user": lambda request: {"login": self.bot},
            "GET /repos/shop/orders/pulls/7": self.pull,
            r"GET /repos/shop/orders/collaborators/([^/]+)/permission": self.permission,
        }

    def pull(self, request):
        return {
            "id": _PULL_ID,
            "title": "Take payments",
            "body": None,
            "state": "closed" if self.merged_from else "open",
            "head": {"ref": "feature", "sha": self.head, "repo": {"full_name": "visitor/orders"}},
            "base": {"ref": self.target, "sha": self.base},
        }

    def permission(self, request, user):
        return {"permission": "admin" if user in ("maintainer", "deployer") else "read"}

    def shown(self, note):
        user = {"login": note.author, "type": "Bot" if note.author == "deployer" else "User"}
        shown = {"id": note.id, "body": note.body, "user": user, "path": note.path}
        return shown | ({"in_reply_to_id": note.parent} if note.parent else {})

    def edit(self, request, note_id):
        self.own_note(note_id).body = request.json["body"]
        return {}

    def delete(self, request, note_id):
        self.notes.remove(self.own_note(note_id))
        return {}


class GitHub(_Family):
    kind = "github"
    api = "/api/v3"
    git_user = "x-access-token"
    verdicts = {"pending": "running", "success": "passed", "failure": "findings", "error": "incomplete"}

    @property
    def url(self):
        return f"{self.root}/shop/orders/pull/7"

    def routes(self):
        return self.shared_routes() | {
            "GET /repos/shop/orders/(issues|pulls)/7/comments": self.list_comments,
            "POST /repos/shop/orders/issues/7/comments": lambda request: self.shown(self.add(**request.json)),
            "POST /repos/shop/orders/pulls/7/comments": self.comment,
            r"POST /repos/shop/orders/pulls/7/comments/(\d+)/replies": self.answer_to,
            "POST /repos/shop/orders/pulls/7/reviews": self.review,
            r"(PATCH|DELETE) /repos/shop/orders/(issues|pulls)/comments/(\d+)": self.change,
            r"GET /repos/shop/orders/pulls/comments/(\d+)/reactions": self.reactions,
            r"POST /repos/shop/orders/statuses/(\w+)": self.set_status,
            "POST /api/graphql": self.graphql,
        }

    def paging_headers(self, number, pages):
        return {"Link": f'<{self.root}/elsewhere?page={number + 1}>; rel="next"'} if number < pages else {}

    def list_comments(self, request, group):
        notes = [note for note in self.notes if bool(note.path) == (group == "pulls")]
        shown = [
            self.shown(note)
            | {"author_association": "MEMBER", "reactions": {"total_count": len(note.thumbs)}}
            for note in notes
        ]
        return self.page(request, shown)

    def change(self, request, method, group, note_id):
        if bool(self.note(note_id).path) != (group == "pulls"):
            raise RefusedError(404, "Not Found")
        return self.edit(request, note_id) if method == "PATCH" else self.delete(request, note_id)

    def comment(self, request):
        self.git("cat-file", "-e", request.json["commit_id"])
        return self.shown(self.add(**self._placed(request.json)))

    def answer_to(self, request, note_id):
        note = self.note(note_id)
        if note.parent or not note.path:
            raise RefusedError(422, "Only the first comment of a thread takes replies")
        return self.shown(self.reply(note, self.bot, request.json["body"]))

    def review(self, request):
        if request.json["event"] != "COMMENT" or not request.json.get("body"):
            raise RefusedError(422, "A comment review needs a body")
        for fields in [self._placed(comment) for comment in request.json["comments"]]:
            self.add(**fields)
        return {"id": 1}

    def _placed(self, comment):
        side = "old_line" if comment["side"] == "LEFT" else "new_line"
        hunks = {getattr(line, side): line.hunk for line in self.diff(comment["path"])}
        line, start = comment["line"], comment.get("start_line")
        if line not in hunks:
            raise RefusedError(422, "pull_request_review_thread.line must be part of the diff")
        if start and (start >= line or hunks.get(start) != hunks[line]):
            raise RefusedError(422, "start_line must precede the line, in the same hunk")
        return {"body": comment["body"], "path": comment["path"], side: line, "start_line": start}

    def reactions(self, request, note_id):
        thumbs = self.note(note_id).thumbs.items()
        return self.page(
            request, [{"content": "+1" if up else "-1", "user": {"login": by}} for by, up in thumbs]
        )

    def set_status(self, request, commit):
        if request.json["state"] not in self.verdicts or len(request.json["description"]) > 140:
            raise RefusedError(422, "Validation Failed")
        self.statuses.append((commit, request.json["state"]))
        return {"creator": {"login": self.bot}}

    def graphql(self, request):
        query = request.json["query"]
        if "viewer" in query:
            return {"data": {"viewer": {"login": self.bot}}}
        if query.startswith("mutation"):
            self.note(request.json["variables"]["id"][1:]).is_resolved = "unresolve" not in query
            return {"data": {}}
        nodes = [
            {"id": f"T{note.id}", "comments": {"nodes": [{"databaseId": note.id}]}} for note in self.inline()
        ]
        threads = {"nodes": nodes, "pageInfo": {"hasNextPage": False, "endCursor": None}}
        return {"data": {"repository": {"pullRequest": {"reviewThreads": threads}}}}


class Gitee(_Family):
    kind = "gitee"
    api = "/api/v5"
    git_user = "oauth2"
    verdicts = {None: "running", "success": "passed", "failure": "findings", "action_required": "incomplete"}

    @property
    def url(self):
        return f"{self.root}/shop/orders/pulls/7"

    def routes(self):
        return self.shared_routes() | {
            "GET /repos/shop/orders/pulls/7/comments": self.list_comments,
            "POST /repos/shop/orders/pulls/7/comments": self.comment,
            r"PATCH /repos/shop/orders/pulls/comments/(\d+)": self.edit,
            r"DELETE /repos/shop/orders/pulls/comments/(\d+)": self.delete,
            r"GET /repos/shop/orders/commits/(\w+)/check-runs": self.check_runs,
            "POST /repos/shop/orders/check-runs": self.add_check_run,
            r"PATCH /repos/shop/orders/check-runs/(\d+)": self.edit_check_run,
        }

    def thumb(self, note, user, is_up):
        self.reply(note, user, "👍" if is_up else ":-1:")

    def paging_headers(self, number, pages):
        return {"total_page": pages}

    def list_comments(self, request):
        return self.page(request, [self.shown(note) for note in self.notes])

    def comment(self, request):
        given = request.json
        if "path" not in given:
            return self.shown(self.add(body=given["body"]))
        lines = [line for line in self.diff(given["path"]) if line.position == given.get("position")]
        if not lines or given.get("commit_id") != self.head:
            raise RefusedError(400, "position is invalid")
        place = {"path": given["path"], "new_line": lines[0].new_line, "old_line": lines[0].old_line}
        return self.shown(self.add(body=given["body"], **place))

    def check_runs(self, request, commit):
        runs = [
            {"id": number, "name": "redline"}
            for number, run in enumerate(self.statuses, 1)
            if run[0] == commit
        ]
        return {"total_count": len(runs), "check_runs": runs}

    def add_check_run(self, request):
        given = request.json
        if given.get("pull_request_id") != _PULL_ID or not {"title", "summary"} <= given["output"].keys():
            raise RefusedError(400, "pull_request_id or output is invalid")
        self.statuses.append((request.json["head_sha"], request.json.get("conclusion")))
        return {"id": len(self.statuses)}

    def edit_check_run(self, request, run_id):
        self.statuses[int(run_id) - 1] = (self.statuses[int(run_id) - 1][0], request.json.get("conclusion"))
        return {"id": int(run_id)}


class GitLab(StandIn):
    kind = "gitlab"
    api = "/api/v4"
    git_user = "oauth2"
    project = "shop/back/orders"
    pull_ref = "refs/merge-requests/7/head"
    verdicts = {"running": "running", "success": "passed", "failed": "findings", "canceled": "incomplete"}
    jobs = ()
    has_other_requests = False
    """Whether other merge requests of the project have had pipelines."""

    def __init__(self, directory):
        super().__init__(directory)
        self.pipelines = Pipelines()

    def run_ci(self, kind, state, **fields):
        """Starts a `branch`, `detached`, `merge` (merged results) or `train` pipeline with one job."""
        fields |= {
            "sha": self.head,
            "source": "merge_request_event",
            "jobs": {"test": state} if state else {},
        }
        if kind == "branch":
            fields |= {"ref": "feature", "source": "push"}
        elif kind == "detached":
            fields |= {"ref": self.pull_ref}
        else:
            merge = self.git(
                "commit-tree", "-p", "main", "-p", self.head, "-m", "Merge", f"{self.head}^{{tree}}"
            )
            fields |= {"ref": f"refs/merge-requests/7/{kind}", "sha": merge, "source_sha": self.head}
        return self.pipelines.create(self.head, **fields)

    def may_merge(self):
        return self.pipelines.allow_merging(self.head)

    def add(self, **fields):
        if fields.get("author", self.bot) == self.bot and re.search(
            r"(?m)^/(merge|close|approve)", fields["body"]
        ):
            raise RefusedError(418, "GitLab would have run a quick action")
        return super().add(**fields)

    @property
    def url(self):
        return f"{self.root}/{self.project}/-/merge_requests/7"

    def is_authorised(self, headers):
        return headers.get("private-token") == TOKEN

    def routes(self):
        project = "/projects/shop%2Fback%2Forders"
        request = f"{project}/merge_requests/7"
        return {
            "GET /user": lambda _: _user(self.bot),
            f"GET {request}": self.merge_request,
            rf"GET {project}/members/all/(\d+)": self.member,
            f"GET {request}/discussions": self.discussions,
            f"POST {request}/discussions": self.discuss,
            rf"POST {request}/discussions/d(\d+)/notes": self.answer_to,
            r"GET /users/(\d+)": lambda _, number: {"username": "", "bot": _USERS[int(number)] == "deployer"},
            f"POST {request}/notes": lambda request: {"id": self.add(**request.json).id},
            rf"PUT {request}(?:/discussions/d\d+)?/notes/(\d+)": self.edit,
            rf"DELETE {request}/notes/(\d+)": lambda _, note_id: self.notes.remove(self.own_note(note_id)),
            rf"PUT {request}/discussions/d(\d+)": self.resolve,
            rf"GET {request}/notes/(\d+)/award_emoji": self.awards,
            rf"POST {project}/statuses/(\w+)": self.set_status,
            rf"GET {project}/repository/commits/(\w+)": self.commit,
            f"GET {project}/pipelines": self.project_pipelines,
            f"GET {request}/pipelines": self.request_pipelines,
        }

    def paging_headers(self, number, pages):
        return {"X-Next-Page": number + 1 if number < pages else ""}

    def diff_refs(self):
        return {"base_sha": self.base, "start_sha": self.git("rev-parse", "main"), "head_sha": self.head}

    def merge_request(self, request):
        branches = {"source_branch": "feature", "target_branch": "main", "diff_refs": self.diff_refs()}
        head_pipeline = self.pipelines.head and self.pipelines.head.detailed()
        branches |= {"project_id": PROJECT, "head_pipeline": head_pipeline}
        state = "merged" if self.merged_from else "opened"
        return {"title": "Take payments", "description": None, "state": state, "sha": self.head} | branches

    def member(self, request, user_id):
        if level := {"maintainer": 40, "developer": 30, "deployer": 40}.get(_USERS[int(user_id)]):
            return {"access_level": level}
        raise RefusedError(404, "404 Not found")

    def discussions(self, request):
        threads = {}
        for note in self.notes:
            position = {"new_path": note.path} if note.path else None
            shown = {"id": note.id, "body": note.body, "author": _user(note.author), "position": position}
            threads.setdefault(f"d{note.parent or note.id}", []).append(shown)
        return self.page(request, [{"id": name, "notes": notes} for name, notes in threads.items()])

    def answer_to(self, request, note_id):
        return {"id": self.reply(self.note(note_id), self.bot, request.json["body"]).id}

    def discuss(self, request):
        position = request.json["position"]
        if not self.diff_refs().items() <= position.items() or position["position_type"] != "text":
            raise RefusedError(400, "position is incomplete")
        wanted = (position.get("old_path"), position.get("old_line"), position.get("new_line"))
        if wanted not in [
            (line.old_path, line.old_line, line.new_line) for line in self.diff(position["new_path"])
        ]:
            raise RefusedError(400, 'Note {:line_code=>["must be a valid line code"]}')
        place = {"path": position["new_path"], "old_line": wanted[1], "new_line": wanted[2]}
        return {"id": f"d{self.add(body=request.json['body'], **place).id}"}

    def edit(self, request, note_id):
        self.own_note(note_id).body = request.json["body"]
        return {}

    def resolve(self, request, note_id):
        self.note(note_id).is_resolved = request.json["resolved"]
        return {}

    def awards(self, request, note_id):
        thumbs = self.note(note_id).thumbs.items()
        return self.page(
            request, [{"name": "thumbsup" if up else "thumbsdown", "user": _user(by)} for by, up in thumbs]
        )

    def set_status(self, request, commit):
        state = request.json["state"]
        if state not in self.verdicts:
            raise RefusedError(400, "state does not have a valid value")
        if request.json["name"] in self.jobs:
            raise RefusedError(400, {"name": ["has already been taken"]})
        pipeline = self.pipelines.add_status(self.head, commit, request.json)
        self.statuses.append((commit, state))
        return {"pipeline_id": pipeline.id}

    def commit(self, request, commit):
        return {"id": commit, "parent_ids": self.git("rev-parse", f"{commit}^@").split()}

    def project_pipelines(self, request):
        other = Pipeline(0, self.base, "refs/merge-requests/6/merge", "merge_request_event")
        pipelines = [*reversed(self.pipelines.all), *[other] * self.has_other_requests]
        source = request.query.get("source")
        wanted = [each for each in pipelines if each.project_id == PROJECT and source in (None, each.source)]
        return self.page(request, [each.listed() for each in wanted])

    def request_pipelines(self, request):
        return self.page(request, [each.listed() for each in self.pipelines.of_request()])


def _user(name):
    return {"username": name, "id": _USERS.index(name)}
