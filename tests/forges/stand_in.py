"""What the stand-ins share: real git over HTTP, one pull request from a fork, and scripted faults."""

import base64
import codecs
import json
import os
import re
import subprocess
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

TOKEN = "-".join(["forge", "token", "8d41c7"])
PAGE_SIZE = 2


class RefusedError(Exception):
    def __init__(self, status, message, headers=None):
        self.status, self.message, self.headers = status, message, headers or {}


@dataclass
class Note:
    id: int
    author: str
    body: str
    path: str | None = None
    new_line: int | None = None
    old_line: int | None = None
    start_line: int | None = None
    parent: int | None = None
    is_resolved: bool = False
    thumbs: dict = field(default_factory=dict)


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    data: bytes

    @property
    def json(self):
        return json.loads(self.data)


@dataclass
class Fault:
    """Answers the requests that match. With `after`, the request has taken effect all the same."""

    pattern: str
    status: int
    times: int = 1000
    after: bool = False
    headers: dict = field(default_factory=dict)
    message: str = "scripted fault"


@dataclass
class DiffLine:
    old_path: str
    old_line: int | None
    new_line: int | None
    position: int
    hunk: int


class Recorder:
    """An HTTP server that keeps its requests, and gives each the same answer."""

    def __init__(self, status=404, answer=None):
        self.requests = []
        self.status, self.answer = status, answer or {}
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.root = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def respond(self, request):
        return self.status, {}, self.answer


class StandIn(Recorder):
    project = "shop/orders"
    pull_ref = "refs/pull/7/head"
    token = TOKEN
    bot = "bot"
    target = "main"

    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.bare = directory / f"{self.project}.git"
        self.bare.mkdir(parents=True)
        self.git("init", "-q", "--bare")
        self.notes, self.statuses, self.faults = [], [], []
        self.merged_from = None
        self.is_public = False
        self._last_id = 100
        self._lock = threading.Lock()

    def git(self, *arguments):
        return subprocess.check_output(["git", "-C", self.bare, *arguments]).decode(errors="replace").strip()

    def push_target(self, repo):
        repo.git("push", "-qf", self.bare, "main")

    def push(self, repo):
        repo.git("push", "-qf", self.bare, f"HEAD:{self.pull_ref}")

    def inline(self):
        return [note for note in self.notes if note.path and note.author == self.bot and not note.parent]

    def summaries(self):
        return [note for note in self.notes if not note.path and note.author == self.bot]

    def answers(self):
        return [note for note in self.notes if note.author == self.bot and "is=answer" in note.body]

    def verdict(self):
        return self.verdicts[[state for commit, state in self.statuses if commit == self.head][-1]]

    def say(self, user, text):
        return self.add(author=user, body=text)

    def reply(self, note, user, text):
        return self.add(author=user, body=text, path=note.path, parent=note.id)

    def thumb(self, note, user, is_up):
        note.thumbs[user] = is_up

    @property
    def head(self):
        return self.git("rev-parse", self.pull_ref)

    @property
    def base(self):
        return self.merged_from or self.git("merge-base", "main", self.pull_ref)

    def add(self, **fields):
        if len(fields["body"].encode()) > 65535:
            raise RefusedError(422, "Body is too long")
        self._last_id += 1
        self.notes.append(Note(self._last_id, **{"author": self.bot} | fields))
        return self.notes[-1]

    def own_note(self, note_id):
        note = self.note(note_id)
        if note.author != self.bot:
            raise RefusedError(403, "Not your comment")
        return note

    def note(self, note_id):
        for note in self.notes:
            if note.id == int(note_id):
                return note
        raise RefusedError(404, "Not Found")

    def page(self, request, items):
        number = int(request.query.get("page", 1))
        pages = -(-len(items) // PAGE_SIZE)
        return 200, self.paging_headers(number, pages), items[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]

    def diff(self, path):
        patch = self.git("-c", "core.quotePath=false", "diff", "-M", self.base, self.head)
        for section in re.split(r"(?m)^diff --git .*\n", patch):
            names = re.search(r"(?m)^--- (.*?)\t?\n\+\+\+ (.*?)\t?\n", section)
            old_path, new_path = (_unquoted(name) for name in names.groups()) if names else (None, None)
            if names and (new_path or old_path) == path:
                return list(_diff_lines(old_path or path, section[names.end() :]))
        return []

    def respond(self, request):
        with self._lock:
            name = f"{request.method} {request.path}"
            fault = next((each for each in self.faults if each.times and re.search(each.pattern, name)), None)
            try:
                answer = None if fault and not fault.after else self._route(request)
            except RefusedError as refusal:
                return refusal.status, refusal.headers, {"message": refusal.message}
            if fault:
                fault.times -= 1
                return fault.status, fault.headers, {"message": fault.message}
            return (
                answer
                if isinstance(answer, tuple)
                else (201 if request.method == "POST" else 200, {}, answer)
            )

    def _route(self, request):
        if ".git/" in request.path:
            return self._serve_git(request)
        if not (self.is_authorised(request.headers) or (self.is_public and request.method == "GET")):
            raise RefusedError(401, "Bad credentials")
        for pattern, handler in self.routes().items():
            if found := re.fullmatch(pattern, f"{request.method} {request.path.removeprefix(self.api)}"):
                return handler(request, *found.groups())
        raise RefusedError(404, "Not Found")

    def is_authorised(self, headers):
        return headers.get("authorization") == f"Bearer {self.token}"

    def _serve_git(self, request):
        credential = base64.b64decode(request.headers.get("authorization", "").removeprefix("Basic "))
        if credential.decode() != f"{self.git_user}:{self.token}" and not self.is_public:
            raise RefusedError(401, "Authentication needed", {"WWW-Authenticate": 'Basic realm="git"'})
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.directory),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": request.path,
            "REQUEST_METHOD": request.method,
            "QUERY_STRING": "&".join(map("=".join, request.query.items())),
            "CONTENT_TYPE": request.headers.get("content-type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
            "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
        }
        output = subprocess.run(
            ["git", "http-backend"], input=request.data, env=environment, capture_output=True
        )
        head, _, body = output.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(headers.pop("Status", "200")[:3]), headers, body


def _unquoted(name):
    if name.startswith('"'):
        name = codecs.escape_decode(name[1:-1].encode())[0].decode()
    return None if name == "/dev/null" else name[2:]


def _diff_lines(old_path, hunks):
    hunk = 0
    for position, line in enumerate(hunks.rstrip("\n").split("\n")):
        if header := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            old, new, hunk = int(header[1]), int(header[2]), hunk + 1
        elif line.startswith("+"):
            yield DiffLine(old_path, None, new, position, hunk)
            new += 1
        elif line.startswith("-"):
            yield DiffLine(old_path, old, None, position, hunk)
            old += 1
        elif line.startswith(" "):
            yield DiffLine(old_path, old, new, position, hunk)
            old, new = old + 1, new + 1


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        path, _, query = self.path.partition("?")
        headers = {name.lower(): value for name, value in self.headers.items()}
        data = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.command, path, dict(parse_qsl(query)), headers, data)
        self.server.owner.requests.append(request)
        status, headers, answer = self.server.owner.respond(request)
        body = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            **headers,
            "Content-Length": len(body),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _handle  # noqa: N815

    def log_message(self, *_):
        pass
