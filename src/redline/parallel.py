"""Spreading work on many files over the cores."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from operator import call
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Forked workers inherit the work, so that closures and large inputs need no pickling.
_inherited: list[Callable[[int], Any]] = []


def map_on_cores(
    function: Callable[[Item], Result], items: Sequence[Item], items_per_core: int = 40
) -> Iterator[Result]:
    """`map`, in order, with a process for each `items_per_core` items up to the number of cores."""
    workers = workers_for(len(items), items_per_core)
    if workers == 1:
        yield from map(function, items)
    else:
        with _mapping(function, items, workers) as results:
            yield from results


@contextmanager
def beside(function: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Runs it on another core while this process goes on. Gives what waits for its result."""
    if workers_for(2, items_per_core=1) == 1:
        yield function
    else:
        with _mapping(call, [function], workers=1) as results:
            yield partial(next, results)


@contextmanager
def _mapping(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Iterator[Result]]:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    _inherited.append(lambda position: function(items[position]))
    # A worker's collector would write to every inherited object, and so copy the whole heap.
    gc.freeze()
    pool = ProcessPoolExecutor(workers, mp_context=get_context("fork"), initializer=_set_up_worker)
    try:
        yield pool.map(_run, range(len(items)), chunksize=max(1, len(items) // (workers * 16)))
    finally:
        pool.shutdown(cancel_futures=True)
        _inherited.clear()
        gc.unfreeze()


def workers_for(items: int, items_per_core: int) -> int:
    """How many processes would share this work."""
    # A fork copies the locks that other threads hold, so a server does this work in its own process.
    if _inherited or threading.active_count() > 1 or sys.platform == "win32":
        return 1
    return max(1, min(_cores(), items // items_per_core))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _set_up_worker() -> None:
    """Only the parent reacts to Ctrl-C. If it is killed, its workers end too."""
    import signal
    from multiprocessing import parent_process

    def exit_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _run(position: int) -> Any:
    return _inherited[0](position)
