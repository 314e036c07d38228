import sys
from contextlib import closing

import pytest

from redline.git.snapshot import Snapshot, memory_entry
from redline.tools.language_server import LanguageServer, Location
from redline.tools.language_session import LanguageServerError
from tests.support.services import require_program

PYTHON = {
    "pyproject.toml": '[project]\nname = "shop"\n',
    "价格 list/__init__.py": "",
    "prices.py": "# 价格\r\ndef total(items):\r\n    return len(items)\r\n".encode("gbk"),
    "other.py": "def total():\n    return 0\n",
    "cart.py": 'from prices import total\n\nlabel = "😀😀"; amount = total([1])\n',
}
GO = {
    "go.mod": "module shop\n\ngo 1.21\n",
    "prices/prices.go": "package prices\n\nfunc Total() int { return 1 }\n",
    "main.go": 'package main\n\nimport "shop/prices"\n\nfunc Total() {}\n\n'
    "func main() { _ = prices.Total() }\n",
}


@pytest.mark.service
def test_ty_tells_namesakes_apart_and_follows_edits():
    snapshot = Snapshot.of(PYTHON)
    with closing(LanguageServer([require_program("ty"), "server"], snapshot)) as server:
        assert server.definitions("cart.py", 3, 23) == [Location("prices.py", 2, 4)]
        assert Location("cart.py", 3, 23) in server.references("prices.py", 2, 4)
        assert server.references("other.py", 1, 4) == []
        assert server.definitions("prices.py", 3, 12) == [], (
            "a library's definition is no place in the repository"
        )

        server.update(snapshot.updated({"prices.py": memory_entry("\n\n\ndef total(items): ...\n")}))
        assert server.definitions("cart.py", 3, 23) == [Location("prices.py", 4, 4)]


@pytest.mark.service
def test_gopls_finds_definitions_and_references_across_packages(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".config/go/telemetry").mkdir(parents=True)
    (tmp_path / ".config/go/telemetry/mode").write_text("off")
    with closing(LanguageServer([require_program("gopls")], Snapshot.of(GO))) as server:
        assert server.definitions("main.go", 7, 26) == [Location("prices/prices.go", 3, 5)]
        assert server.references("prices/prices.go", 3, 5) == [Location("main.go", 7, 25)]


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        (["no-such-language-server"], "is not installed"),
        ([sys.executable, "-c", "raise SystemExit('bad flag')"], "stopped during initialize. bad flag"),
        (
            [sys.executable, "-c", "import sys; sys.stdin.read()"],
            "did not answer initialize within 3 seconds",
        ),
    ],
)
@pytest.mark.slow
def test_a_broken_server_is_an_error_and_never_an_empty_answer(command, complaint):
    with (
        closing(LanguageServer(command, Snapshot.of(PYTHON), timeout_seconds=3)) as server,
        pytest.raises(LanguageServerError, match=complaint),
    ):
        server.definitions("cart.py", 3, 23)
