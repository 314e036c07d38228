"""Finding the real programs that tests use."""

import os
import shutil
import socket

import pytest

may_skip = not os.environ.get("CI")


def missing(reason):
    """Skips on a laptop, and fails in CI, where every service must be installed."""
    if not may_skip:
        pytest.fail(f"{reason}; the test must be marked `service`, and .ci/run must install what it needs")
    pytest.skip(reason)


def require_program(name):
    return shutil.which(name) or missing(f"{name} is not on PATH")


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]
