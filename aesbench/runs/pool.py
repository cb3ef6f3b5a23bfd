"""Sharing jobs out among worker processes.

A CPU worker makes one run at a time. Each GPU has one worker, which makes many runs of thread-safe models at
once. Workers are fresh interpreters, so the calling script needs no ``__main__`` guard.
"""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Self

import msgspec
from msgspec.structs import replace

from aesbench.models.registry import plugin_files
from aesbench.runs.job import Job
from aesbench.runs.messages import Busy, Done, Event, Failed, Notice, Order, Progress

log = logging.getLogger(__name__)

RUNS_PER_GPU = 16
_MAIN = (  # Ctrl-C is the command's to handle.
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "from aesbench.runs.worker import serve; serve()"
)


def worker_environment() -> dict[str, str]:
    """The variables that libraries read as they load. They hold torch to one thread without importing it."""
    libraries = ("OMP", "MKL", "OPENBLAS", "BLIS", "NUMBA", "RAYON")
    return {
        **{f"{library}_NUM_THREADS": "1" for library in libraries},
        "VECLIB_MAXIMUM_THREADS": "1",
        "LOKY_MAX_CPU_COUNT": "1",
        "PYTHONHASHSEED": "0",  # Sets of words then keep their order.
        # With CUDA's default of eight queues, the runs on a GPU wait for each other.
        "CUDA_DEVICE_MAX_CONNECTIONS": os.environ.get("CUDA_DEVICE_MAX_CONNECTIONS", "32"),
    }


@dataclass
class _Died:
    process: subprocess.Popen[bytes]


class _Worker:
    """The command's side of one worker. Its process starts when it is needed, and again after a crash."""

    def __init__(self, device: str, room: int, queue: deque[Order], inbox: "_Inbox") -> None:
        self.device, self.room, self.queue, self.inbox = device, room, queue, inbox
        self.process: subprocess.Popen[bytes] | None = None
        self.orders: dict[str, Order] = {}
        self.suspect = False

    def start(self, model: str) -> subprocess.Popen[bytes]:
        path = os.pathsep.join(os.path.abspath(folder) for folder in sys.path)  # noqa: PTH100
        self.process = process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-c", _MAIN, self.device, model, *plugin_files()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **worker_environment(), "PYTHONPATH": path},
        )

        def read() -> None:
            assert process.stdout
            with process.stdout:
                for line in process.stdout:
                    with suppress(msgspec.DecodeError):  # Cut off by a kill, or printed during start-up.
                        self.inbox.put((self, msgspec.json.decode(line, type=Event)))

        def watch() -> None:
            process.wait()
            reader.join(timeout=2)  # A child of the model's may hold the pipe open.
            self.inbox.put((self, _Died(process)))

        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        threading.Thread(target=watch, daemon=True).start()
        return process

    def has_room(self) -> bool:
        """Whether it can take the next order of its queue."""
        if not (self.queue and self.orders):
            return bool(self.queue)
        all_shared = all(order.shared for order in (self.queue[0], *self.orders.values()))
        return all_shared and len(self.orders) < self.room and not self.suspect

    def take_next(self) -> None:
        if self.suspect:
            self.stop()
        order = self.queue.popleft()
        self.orders[order.key] = order
        pipe = (self.process or self.start(order.model)).stdin
        assert pipe
        with suppress(OSError):  # It has died, and the inbox will say so.
            pipe.write(msgspec.json.encode(order) + b"\n")
            pipe.flush()

    def stop(self) -> None:
        process, self.process, self.suspect = self.process, None, False
        if process and process.stdin:
            process.kill()
            process.wait()
            with suppress(OSError):
                process.stdin.close()


_Inbox = SimpleQueue[tuple[_Worker, Event | _Died]]


class Pool:
    """Workers for some jobs. Inside ``with``, they import their models while the caller prepares."""

    def __init__(self, jobs: Sequence[Job], gpus: Sequence[str], cpu_workers: int, runs_per_gpu: int) -> None:
        self._inbox: _Inbox = SimpleQueue()
        self._jobs = {job.key: job for job in jobs}
        on_cpu, shared, alone = deque[Order](), deque[Order](), deque[Order]()
        for job in jobs:
            spec = job.experiment.variant.spec
            if not (gpus and spec.uses_gpu):
                on_cpu.append(Order.of(job))
            elif spec.thread_safe and runs_per_gpu > 1:
                shared.append(replace(Order.of(job), shared=True))
            else:
                alone.append(Order.of(job))
        on_gpu = shared + alone  # Mixed, each run that needs the whole GPU would first have to empty it.
        self._queues = on_cpu, on_gpu
        self._workers = [_Worker(gpu, runs_per_gpu, on_gpu, self._inbox) for gpu in gpus[: len(on_gpu)]]
        self._workers += [
            _Worker("cpu", 1, on_cpu, self._inbox) for _ in range(min(cpu_workers, len(on_cpu)))
        ]

    def __enter__(self) -> Self:
        for worker in self._workers:
            worker.start(worker.queue[0].model)
        return self

    def __exit__(self, *error: object) -> None:
        for worker in self._workers:
            worker.stop()

    def drop(self, unwanted: Callable[[str], bool]) -> None:
        """Give up the waiting jobs with these keys."""
        for queue in self._queues:
            for order in [order for order in queue if unwanted(order.key)]:
                queue.remove(order)

    def events(self) -> Iterator[Progress | Notice | Done | Failed]:
        """Run the jobs. Each ends in ``Done`` or ``Failed``, unless another's failure stopped it."""
        while True:
            while free := [worker for worker in self._workers if worker.has_room()]:
                min(free, key=lambda worker: len(worker.orders)).take_next()
            if not any(worker.orders for worker in self._workers):
                return
            worker, event = self._inbox.get()
            if isinstance(event, Progress | Notice):
                yield event
            elif not isinstance(event, _Died):
                yield from self._end(worker, event)
            elif event.process is worker.process:
                worker.stop()
                for key in list(worker.orders):
                    yield from self._end(worker, Failed(key, _cause(event.process.returncode)), crashed=True)

    def _end(
        self, worker: _Worker, ending: Done | Busy | Failed, crashed: bool = False
    ) -> Iterator[Done | Failed]:
        if not (order := worker.orders.pop(ending.key, None)):
            return
        if isinstance(ending, Busy):
            log.info("%s is being made by %s. It will be waited for.", self._jobs[order.key], ending.owner)
            worker.queue.append(replace(order, wait=True))
            return
        if isinstance(ending, Failed):
            # An error on a GPU can spoil the whole process, and may have been another run's fault.
            worker.suspect |= bool(ending.trace) and (order.shared or worker.device != "cpu")
            if order.shared and (ending.trace or crashed):
                log.warning("%s will be tried again alone: %s", self._jobs[order.key], ending.reason)
                worker.queue.append(replace(order, shared=False))
                return
            self.drop(lambda key: self._jobs[key].is_stopped_by(self._jobs[order.key], ending.fatal))
        yield ending


def _cause(status: int) -> str:
    if status >= 0:
        return f"Its worker exited with status {status}."
    hint = " If memory ran out, lower --jobs." if -status == signal.SIGKILL else ""
    return f"Its worker was ended by a signal: {signal.strsignal(-status)}.{hint}"
