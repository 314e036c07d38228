import gc
import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from redline.cli.app import run
from tests.support import services
from tests.support.basic_programs import link_basic_programs
from tests.support.repository import Repo

_CRASH_LOG = pytest.StashKey[Path]()


def pytest_configure(config):
    # Many container images set this, and each process that a test starts would compile all that it imports.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    # One log for the whole run, since some servers outlive a test.
    directory = tempfile.TemporaryDirectory()
    config.add_cleanup(directory.cleanup)
    log = config.stash[_CRASH_LOG] = Path(directory.name, "crashes")
    log.touch()
    os.environ["REDLINE_CRASH_LOG"] = str(log)


def pytest_collection_finish():
    # A full collection would walk every imported module and every test, for half a second each time.
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Redline survives its own crashes, as it does for users. One in any process still fails the test."""
    log = item.config.stash[_CRASH_LOG]
    try:
        result = yield
    finally:
        if crashes := log.read_text("utf-8"):
            log.write_text("")
            if not item.get_closest_marker("crashes"):
                pytest.fail(f"Redline crashed:\n{crashes}", pytrace=False)
    assert crashes or not item.get_closest_marker("crashes"), "nothing crashed"
    return result


@pytest.fixture(scope="session")
def basic_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("programs")
    link_basic_programs(directory)
    return f"{Path(sys.executable).parent}{os.pathsep}{directory}"


@pytest.fixture(autouse=True)
def programs(request, basic_path, monkeypatch):
    """Only a test marked `service` finds the optional programs, so the others do the same on any machine."""
    if not request.node.get_closest_marker("service"):
        monkeypatch.setenv("PATH", basic_path)
        monkeypatch.setattr(services, "may_skip", False)
        # Nor does it reach another machine, and each HTTP client would load these certificates.
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Redline's home. No test sees the developer's settings, skills, model or git configuration."""
    for name in list(os.environ):
        is_kept = name in ("GIT_SSL_CAINFO", "REDLINE_CRASH_LOG")
        if name.startswith(("REDLINE_", "OPENAI_", "ANTHROPIC_", "GIT_", "XDG_")) and not is_kept:
            monkeypatch.delenv(name)
    directory = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("REDLINE_HOME", str(directory))
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("user")))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    return directory


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """An empty git repository, which is also the current directory."""
    repository = Repo(tmp_path / "repo")
    monkeypatch.chdir(repository.root)
    return repository


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)

    @property
    def found(self):
        """(rule, path, line) of each finding of a JSON report."""
        return [(finding["rule"], finding["path"], finding["line"]) for finding in self.json["findings"]]

    @property
    def coverage(self):
        return {entry["path"]: entry for entry in self.json["coverage"]}


@pytest.fixture
def redline(capsys):
    """Runs the command in this process: `redline("review", "--format", "json").found`."""

    def run_command(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return run_command
