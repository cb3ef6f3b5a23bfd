"""Timing a run without the one-off work that fills caches for all runs, such as analysing new essays."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_one_off_seconds = ContextVar("one-off seconds", default=0.0)


@contextmanager
def one_off_work() -> Iterator[None]:
    """This thread's ``clock`` stands still inside the block."""
    started, before = time.perf_counter(), _one_off_seconds.get()
    try:
        yield
    finally:
        _one_off_seconds.set(before + time.perf_counter() - started)


def clock() -> float:
    """Seconds, as ``time.perf_counter`` gives them, less this thread's one-off work."""
    return time.perf_counter() - _one_off_seconds.get()
