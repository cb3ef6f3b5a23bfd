"""Showing how far a command has come: bars on a terminal, plain lines elsewhere."""

import logging
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn

from aesbench.runs.job import Job

_MAX_BARS = 8
_SECONDS_BETWEEN_LINES = 60


class Display:
    """The progress of some jobs, on standard error."""

    def __init__(self, jobs: Sequence[Job], shown: bool) -> None:
        self._shown, self._total, self._ended = shown, len(jobs), 0
        self._shares: dict[str, float] = {}
        self._tasks: dict[str, TaskID] = {}
        self._timed: dict[str, tuple[float, float]] = {}  # Each job's share done, and the seconds for it.
        self._at_once, self._last_line = 1, time.monotonic()
        self._exits = ExitStack()
        console = Console(stderr=True, force_jupyter=False)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[left]}"),
            console=console,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
            disable=not (shown and console.is_interactive),
        )
        self._all = self._bars.add_task(f"0/{self._total} runs", total=self._total, left="")

    def __enter__(self) -> Self:
        if not self._bars.disable:
            terminal = sys.stderr
            self._exits.enter_context(self._bars)
            for handler in logging.getLogger("aesbench").handlers:  # Notices go above the bars.
                if isinstance(handler, logging.StreamHandler) and handler.stream is terminal:
                    self._exits.callback(handler.setStream, handler.setStream(sys.stderr))
        return self

    def __exit__(self, *error: object) -> None:
        self._exits.close()

    def advance(self, job: Job, share: float, seconds: float) -> None:
        self._shares[job.key] = share
        if job.key not in self._tasks and len(self._tasks) < _MAX_BARS:
            self._tasks[job.key] = self._bars.add_task(f"  {job}", total=1, left="")
        self._timed[job.key], self._at_once = (share, seconds), max(self._at_once, len(self._shares))
        if job.key in self._tasks:
            self._bars.update(self._tasks[job.key], completed=share, left=_left(seconds, share, 1 - share))
        self._update("running" if time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES else "")

    def end(self, job: Job, outcome: str, seconds: float = 0) -> None:
        self._ended += 1
        if seconds and job.key in self._timed:
            self._timed[job.key] = (1, seconds)
        self._shares.pop(job.key, None)
        if job.key in self._tasks:
            self._bars.remove_task(self._tasks.pop(job.key))
        self._update(f"{job}: {outcome}")

    def _update(self, line: str) -> None:
        done, count = self._ended + sum(self._shares.values()), f"{self._ended}/{self._total}"
        shares, seconds = (sum(each[at] for each in self._timed.values()) for at in (0, 1))
        left = _left(seconds / self._at_once, shares, self._total - done)
        self._bars.update(self._all, completed=done, description=f"{count} runs", left=left)
        if line and self._shown and self._bars.disable:
            self._last_line = time.monotonic()
            print(f"[{count}] {line}" + (f" ({left})" if left else ""), file=sys.stderr, flush=True)


def _left(seconds: float, done: float, remaining: float) -> str:
    if done <= 0 or remaining <= 0:
        return ""
    return f"{timedelta(seconds=round(seconds * remaining / done))} left"
