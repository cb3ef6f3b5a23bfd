"""Making and storing runs, in a process that lives only as long as the command that started it."""

import faulthandler
import logging
import os
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from queue import SimpleQueue
from typing import IO

import msgspec
from filelock import FileLock, Timeout

from aesbench.corpora.catalog import load_corpus
from aesbench.data.corpus import Corpus
from aesbench.errors import AesbenchError
from aesbench.files import digest
from aesbench.folders import cache_folder
from aesbench.models import registry
from aesbench.models.fitting import import_model
from aesbench.models.variant import Variant
from aesbench.results.experiment import Experiment
from aesbench.results.store import Store
from aesbench.runs.job import Job
from aesbench.runs.messages import Busy, Done, Ending, Event, Failed, Notice, Order, Progress


def failure(key: str, error: BaseException) -> Failed:
    trace = "" if isinstance(error, AesbenchError) else "".join(traceback.format_exception(error))
    return Failed(key, _plain(registry.describe(error)), _plain(trace))


def make(
    job: Job, device: str, on_progress: Callable[[float], None] = lambda share: None, wait: bool = True
) -> Ending:
    """Bring a run into the store, unless it is there already or another command is at it."""
    store = Store.local()
    spare = Store(cache_folder() / "unstored")  # Keeps a finished run that a full disk has refused.
    lock, advice = store.lock(*job.address), "Then run the same command again."
    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock, timeout=-1 if wait else 0):
            if not store.find(*job.address):
                try:
                    kept = spare.find(*job.address)
                    result = (kept, spare.predictions(kept)) if kept else job.execute(device, on_progress)
                except (Exception, SystemExit) as error:
                    return failure(job.key, error)
                try:
                    store.add(*result)
                except OSError:
                    with suppress(OSError):
                        spare.add(*result)
                    raise
                if kept:
                    spare.path(*job.address).unlink(missing_ok=True)
    except Timeout:
        return Busy(job.key)
    except OSError as error:
        reason = f"Cannot write to {store.folder}: {error.strerror}. Mend that, or choose another --results."
        return Failed(job.key, f"{reason} {advice}", fatal=True)
    with suppress(OSError):
        lock.unlink()  # Safe now: whoever takes the lock next finds the run.
    return Done(job.key)


class JobFinder:
    """Looks up orders. Their jobs share corpora and experiments."""

    def __init__(self) -> None:
        self._corpora: dict[str, Corpus] = {}
        self._experiments: dict[str, Experiment] = {}

    def job(self, order: Order) -> Job:
        name, dataset = digest(order.model, order.settings, order.selection), order.selection.dataset
        if dataset not in self._corpora:
            self._corpora[dataset] = load_corpus(dataset)
        if name not in self._experiments:
            variant = Variant.parse(order.model, order.settings)
            self._experiments[name] = Experiment(variant, self._corpora[dataset], order.selection)
        for target in self._experiments[name].targets:
            job = Job(self._experiments[name], target, order.seed)
            if target.name == order.target and job.key == order.key:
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
        reported = 0.0

        def report(share: float) -> None:
            nonlocal reported
            if abs(share - reported) >= 0.005:
                reported = float(share)
                self.send(Progress(job.key, reported))

        try:
            with stream:
                ending = make(job, self.device, report, order.wait)
        except BaseException as error:
            ending = failure(job.key, error)
        self.send(ending)


def _plain(text: str) -> str:
    """Without the undecodable bytes of a file name, which JSON cannot carry."""
    return text.encode(errors="replace").decode()


def serve() -> None:
    """A worker's main function. The arguments are its device, the model to import early and plugin files."""
    device, first_model, *plugins = sys.argv[1:]
    # The pipes move out of the way of models that print or read.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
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
