"""The callback through which long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Given the stage, the steps done and the steps in all. It may raise to cancel the work."""


def no_progress(stage: str, done: int, total: int) -> None:
    pass
