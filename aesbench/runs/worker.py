"""Making and storing runs, in a process that lives only as long as the command that started it."""

import ctypes
import faulthandler
import logging
import os
import platform
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import IO

import msgspec
from filelock import FileLock, Timeout

from aesbench.corpora.catalog import load_corpus
from aesbench.errors import AesbenchError
from aesbench.files import digest
from aesbench.folders import cache_folder
from aesbench.models import registry
from aesbench.models.fitting import import_model
from aesbench.models.variant import Variant
from aesbench.results.experiment import Experiment
from aesbench.results.identity import codes_of
from aesbench.results.provenance import keep_source
from aesbench.results.store import Store
from aesbench.runs.job import Job, Run
from aesbench.runs.messages import Busy, Done, Ending, Event, Failed, Notice, Order, Progress
from aesbench.timing import clock


def failure(key: str, error: BaseException) -> Failed:
    trace = "" if isinstance(error, AesbenchError) else "".join(traceback.format_exception(error))
    return Failed(key, _plain(registry.describe(error)), _plain(trace))


def make(
    job: Job, device: str, on_progress: Callable[[float], None] = lambda share: None, wait: bool = True
) -> Ending:
    """Bring a run into the store, unless it is there already or another command is at it."""
    store = Store.local()
    spare = Store(cache_folder() / "unstored")  # Keeps a finished run that a full disk has refused.
    lock, advice = store.lock(*job.addresses[0]), "Then run the same command again."
    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock, timeout=-1 if wait else 0):
            if not job.stored(store):
                owner_file(lock).write_text(f"process {os.getpid()} on {platform.node()}")
                try:
                    kept = [(record, spare.predictions(record)) for record in job.stored(spare)]
                    runs = kept or job.complete(store, device, on_progress)
                except (Exception, SystemExit) as error:
                    return failure(job.key, error)
                finally:
                    owner_file(lock).unlink(missing_ok=True)
                _add(runs, store, spare)
                keep_source(store, runs[0][0])
    except Timeout:
        with suppress(OSError):
            return Busy(job.key, owner_file(lock).read_text())
        return Busy(job.key)
    except OSError as error:
        reason = f"Cannot write to {store.folder}: {error.strerror}. Mend that, or choose another --results."
        return Failed(job.key, f"{reason} {advice}", fatal=True)
    with suppress(OSError):
        lock.unlink()  # Safe now: whoever takes the lock next finds the run.
    return Done(job.key)


def owner_file(lock: Path) -> Path:
    """Says who holds a lock, for whoever has to wait."""
    return lock.with_suffix(".owner")


def _add(runs: list[Run], store: Store, spare: Store) -> None:
    try:
        for run in runs:
            store.add(*run)
    except OSError:
        with suppress(OSError):
            for run in runs:
                spare.add(*run)
        raise
    for record, _ in runs:
        with suppress(OSError):
            spare.remove(record)


class JobFinder:
    """Looks up orders. Their jobs share corpora and experiments."""

    def __init__(self) -> None:
        self._load = cache(load_corpus)
        self._experiments: dict[str, Experiment] = {}

    def job(self, order: Order) -> Job:
        name = digest(order.model, order.settings, order.selection, order.code)
        if name not in self._experiments:
            variant, corpus = Variant.parse(order.model, order.settings), self._load(order.selection.dataset)
            self._experiments[name] = Experiment(
                variant,
                corpus,
                order.selection,
                self._load,
                order.code if order.code in codes_of(order.model) else "",
            )
        experiment = self._experiments[name]
        for target in experiment.targets:
            if (
                target.name == order.target
                and (job := Job(experiment, target, order.seed, order.left_out)).key == order.key
            ):
                return job
        raise AesbenchError("The model's code or the data changed after the command started. Run it again.")


class _Worker(logging.Handler):
    """Carries out orders, and passes notices on to the command."""

    def __init__(self, device: str, events: IO[bytes]) -> None:
        super().__init__()
        self.device, self.events = device, events
        self.finder, self.sending = JobFinder(), threading.Lock()

    def emit(self, record: logging.LogRecord) -> None:
        self.send(Notice(record.levelno, _plain(record.getMessage())))

    def send(self, event: Event) -> None:
        with self.sending, suppress(OSError):  # With the command gone, this process is about to end.
            self.events.write(msgspec.json.encode(event) + b"\n")
            self.events.flush()

    def take(self, order: Order) -> None:
        """Start an order. Looking up and importing happen here, one order at a time."""
        try:
            job = self.finder.job(order)
            import_model(job.experiment.variant)
            stream = self._stream(order)
        except (Exception, SystemExit) as error:
            return self.send(failure(order.key, error))
        if order.shared:
            threading.Thread(target=self._make, args=(job, order, stream), daemon=True).start()
        else:
            self._make(job, order, stream)

    def _stream(self, order: Order) -> AbstractContextManager[None]:
        if not order.shared:
            return nullcontext()
        from aesbench.nn import own_stream

        return own_stream(self.device)

    def _make(self, job: Job, order: Order, stream: AbstractContextManager[None]) -> None:
        reported, started = 0.0, clock()
        self.send(Progress(job.key, 0, 0))

        def report(share: float) -> None:
            nonlocal reported
            if abs(share - reported) >= 0.005:
                reported = float(share)
                self.send(Progress(job.key, reported, clock() - started))

        try:
            with stream:
                ending = make(job, self.device, report, order.wait)
        except BaseException as error:
            ending = failure(job.key, error)
        self.send(ending)


def _plain(text: str) -> str:
    """Without the undecodable bytes of a file name, which JSON cannot carry."""
    return text.encode(errors="replace").decode()


def _end_with_the_command() -> None:
    """Have Linux kill this process when its parent ends. A thread cannot, if native code holds the GIL."""
    if sys.platform == "linux":
        pr_set_pdeathsig = 1
        ctypes.CDLL(None).prctl(pr_set_pdeathsig, signal.SIGKILL)


def serve() -> None:
    """A worker's main function. The arguments are its device, the model to import early and plugin files."""
    device, first_model, *plugins = sys.argv[1:]
    # The pipes move out of the way of models that print or read.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    _end_with_the_command()
    orders: SimpleQueue[Order] = SimpleQueue()

    def listen() -> None:
        try:
            for line in incoming:
                orders.put(msgspec.json.decode(line, type=Order))
        finally:
            os._exit(0)  # The pipe closes however the command ends, even if it is killed.

    threading.Thread(target=listen, daemon=True).start()
    worker = _Worker(device, outgoing)
    notices = logging.getLogger("aesbench")
    notices.addHandler(worker)
    notices.setLevel(logging.INFO)
    notices.propagate = False
    logging.getLogger(registry.__name__).disabled = True  # The command has reported broken plugins.
    for plugin in plugins:
        try:
            registry.load_plugin(plugin)
        except AesbenchError as error:
            notices.warning("%s", error)
    registry.freeze()
    with suppress(Exception, SystemExit):  # The first order will meet the same error, and report it.
        import_model(Variant.parse(first_model))
    while True:
        worker.take(orders.get())
