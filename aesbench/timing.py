"""Timing a run, without the one-off work that fills caches and without waiting for a busy machine."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

_one_off_seconds = ContextVar("one-off seconds", default=0.0)


@contextmanager
def one_off_work() -> Iterator[None]:
    """This thread's ``clock`` stands still inside the block, as while new essays are analysed."""
    started, before = _own_time(), _one_off_seconds.get()
    try:
        yield
    finally:
        _one_off_seconds.set(before + _own_time() - started)


def clock() -> float:
    """Seconds of wall time, less this thread's one-off work and its waits for a free core."""
    return _own_time() - _one_off_seconds.get()


def _own_time() -> float:
    queued = 0
    with suppress(OSError):  # Only Linux says how long a thread has waited for a core.
        queued = int(Path("/proc/thread-self/schedstat").read_bytes().split()[1])
    return time.perf_counter() - queued / 1e9
