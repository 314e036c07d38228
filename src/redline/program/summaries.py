"""The fixpoint across functions: answers that depend on each other, each computed on demand."""

from collections import deque
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Summary = TypeVar("Summary")

# Bounds Python's stack and not the answers: a deeper question waits in the queue.
_MAX_NESTING = 48


class Summaries(Generic[Key, Summary]):
    """`compute(key)` may `get` any other summary, its own too, and is run again when one of those grows.

    `widen(known, new)` merges two results for one key, and returns `known` itself if `new` adds nothing.
    It must stop growing. Until the outermost `get` returns, a summary may still be too small.
    """

    def __init__(
        self,
        compute: Callable[[Key], Summary],
        bottom: Summary,
        widen: Callable[[Summary, Summary], Summary],
    ) -> None:
        self._compute = compute
        self._bottom = bottom
        self._widen = widen
        self._known: dict[Key, Summary] = {}
        self._readers: dict[Key, dict[Key, None]] = {}
        """For each summary that may still grow, those that have read it."""
        self._running: list[Key] = []
        self._queue: deque[Key] = deque()
        self._queued: set[Key] = set()

    def get(self, key: Key) -> Summary:
        if key not in self._known:
            self._known[key], self._readers[key] = self._bottom, {}
            if not self._running:
                self._solve(key)
            elif len(self._running) < _MAX_NESTING:
                self._settle(key)
            else:
                self._enqueue(key, is_urgent=True)
        if key in self._readers:
            self._readers[key][self._running[-1]] = None
        return self._known[key]

    def __contains__(self, key: Key) -> bool:
        return key in self._known

    def _solve(self, key: Key) -> None:
        try:
            self._settle(key)
        except BaseException:
            # A summary that is too small must not pass for a finished one.
            for unfinished in self._readers:
                del self._known[unfinished]
            raise
        finally:
            for collection in (self._readers, self._running, self._queue, self._queued):
                collection.clear()

    def _settle(self, key: Key) -> None:
        """Finishes what does not wait for a reader of `key`, to spare its readers a run for each round."""
        outer, self._queue = self._queue, deque([key])
        self._queued.add(key)
        while self._queue:
            waiting = self._queue.popleft()
            if waiting in self._running:
                outer.append(waiting)
            else:
                self._queued.remove(waiting)
                self._run(waiting)
        self._queue = outer

    def _run(self, key: Key) -> None:
        self._running.append(key)
        new = self._compute(key)
        self._running.pop()
        known = self._known[key]
        self._known[key] = self._widen(known, new)
        if self._known[key] is not known:
            readers, self._readers[key] = self._readers[key], {}
            for reader in readers:
                self._enqueue(reader, is_urgent=False)

    def _enqueue(self, key: Key, is_urgent: bool) -> None:
        if key not in self._queued:
            self._queued.add(key)
            (self._queue.appendleft if is_urgent else self._queue.append)(key)


class OpenSummaries(Summaries[Key, Summary]):
    """Summaries that also read state which others add to, such as a heap, so that none is ever final.

    Whoever adds to that state calls `invalidate` for its readers.
    """

    def get(self, key: Key) -> Summary:
        if key not in self._known:
            self._known[key], self._readers[key] = self._bottom, {}
            self._enqueue(key, is_urgent=True)
        if key in self._queued and len(self._running) < _MAX_NESTING and key not in self._running:
            self._queued.remove(key)
            self._run(key)
        if self._running:
            self._readers[key][self._running[-1]] = None
        return self._known[key]

    def invalidate(self, key: Key) -> None:
        if key in self._known:
            self._enqueue(key, is_urgent=False)

    def settle(self, is_needed: Callable[[Key], bool]) -> None:
        """Runs the needed summaries that are out of date. The others wait until somebody gets them."""
        while self._queue:
            if (key := self._queue.popleft()) in self._queued and is_needed(key):
                self._queued.remove(key)
                self._run(key)
