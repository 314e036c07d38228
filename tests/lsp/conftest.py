from contextlib import ExitStack

import pytest

from redline.lsp import server
from tests.support.editor import editor_on

NO_ALERT = "---\nseverity: critical\nglobs: '*.js'\nmatch: alert($A)\nfix: notify($A)\n---\nUse `notify`.\n"


@pytest.fixture
def start(monkeypatch):
    """Starts an editor on some folders, with a server that hardly waits."""
    monkeypatch.setattr(server, "SECONDS_AFTER_EDIT", 0)
    monkeypatch.setattr(server, "SECONDS_AFTER_UNFINISHED_EDIT", 0)
    monkeypatch.setattr(server, "SECONDS_BETWEEN_READINGS", 0.1)
    monkeypatch.setattr(server, "IDLE_SECONDS_PER_READING_SECOND", 0)
    with ExitStack() as stack:
        yield lambda *folders, **options: stack.enter_context(editor_on(*folders, **options))


@pytest.fixture
def page(repo):
    """A committed script, under a rule that has a fix."""
    repo.commit({".redline/rules/no-alert.md": NO_ALERT, "page.js": "alert('old')\n"})
    return repo.root / "page.js"
