"""Running one function on batch after batch. On CUDA it is recorded as a graph and replayed.

A step of these small networks is about 150 short kernels. Launched one by one from Python they leave a card
idle; replayed as graphs, on one stream for each run, many runs fill it together.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor

from aesbench.nn import fused
from aesbench.nn.batches import Batch, EssayTensors
from aesbench.nn.ops import ops_for

# Torch's bookkeeping of graphs is not thread-safe, so they are made and dropped under this lock.
_graphs_lock = threading.Lock()
_STEPS_AHEAD = 16


@dataclass
class _Stream:
    """A CUDA stream with the graphs recorded on it. They run in turn, so they share one pool of memory."""

    stream: torch.cuda.Stream
    graphs: list[torch.cuda.CUDAGraph] = field(default_factory=list)
    _mark: torch.cuda.Event | None = None

    def pace(self) -> None:
        """Sleep until the card reaches the previous call. Waiting inside CUDA would keep a core spinning."""
        if self._mark:
            self._mark.synchronize()
        self._mark = self.stream.record_event(torch.cuda.Event(blocking=True))


_idle: defaultdict[torch.device, list[_Stream]] = defaultdict(list)
_current: ContextVar[_Stream | None] = ContextVar("stream", default=None)


@contextmanager
def own_stream(device: str) -> Iterator[None]:
    """Keep this thread's GPU work apart from other threads', so that they overlap. A CPU is left alone."""
    card = torch.device(device)
    if card.type != "cuda" or _current.get():
        yield
        return
    with _graphs_lock:
        own = _idle[card].pop() if _idle[card] else _Stream(torch.cuda.Stream(card))
    token = _current.set(own)
    try:
        own.stream.wait_stream(torch.cuda.current_stream(card))
        # Otherwise one autograd thread would serve, and so interleave, every run's backward pass.
        with (
            torch.cuda.device(card),
            torch.cuda.stream(own.stream),
            torch.autograd.set_multithreading_enabled(False),
        ):
            yield
    finally:
        _current.reset(token)
        own.stream.synchronize()
        with _graphs_lock:
            del own.graphs[:-1]  # The last keeps the pool alive for the next run.
            _idle[card].append(own)


class Step:
    """A function of a batch, such as one training step.

    To be replayed, the function must not read values from the device, must write its results in place, and
    must do the same for batches of the same shape. Tensors that it reads must be changed in place too.

    Args:
        noise: The generator that the function draws from, if any.
    """

    def __init__(
        self, function: Callable[..., object], data: EssayTensors, noise: torch.Generator | None = None
    ) -> None:
        self.function, self.data, self.noise = function, data, noise
        self._warm = False
        self._graphs: dict[Hashable, tuple[Tensor, int]] = {}

    def run(self, batches: Sequence[np.ndarray], *arguments: Sequence[Hashable]) -> None:
        """Call the function on each batch of row numbers, with that batch's item of each of ``arguments``."""
        for call in self.calls(batches, *arguments):
            call()

    def calls(
        self, batches: Sequence[np.ndarray], *arguments: Sequence[Hashable]
    ) -> Iterator[Callable[[], None]]:
        """The same calls, to be made one at a time. All the row numbers go to the device at once."""
        if not len(batches):
            return
        counts, rows = [len(batch) for batch in batches], np.concatenate(batches)
        rooms = np.add.reduceat(self.data.sizes[rows], np.cumsum([0, *counts[:-1]]))
        own = (
            _current.get() if ops_for(self.data.device) is fused and self.data.device.type == "cuda" else None
        )
        if own:  # Each new shape costs a graph.
            rooms = 2 ** np.ceil(np.log2(rooms.clip(min=128))).astype(int)
        else:
            rooms[:, 1] += -rooms[:, 1] % fused.ROW_BLOCK
        on_device = torch.from_numpy(rows).to(self.data.device).split(counts)
        steps = zip(on_device, rooms.tolist(), *arguments, strict=True)
        for number, (index, room, *extra) in enumerate(steps, 1):
            yield partial(self._call, own, index, room, extra)
            if own and number % _STEPS_AHEAD == 0:
                own.pace()
        if own:
            own.stream.record_event(torch.cuda.Event(blocking=True)).synchronize()

    def _call(self, own: _Stream | None, rows: Tensor, room: list[int], extra: list[Hashable]) -> None:
        if own is None or not self._warm:  # The first call compiles kernels, which a graph cannot record.
            self.function(Batch(self.data, rows, *room), *extra)
            self._warm = True
            return
        shape = (len(rows), *room, *extra)
        if shape not in self._graphs:
            self._graphs[shape] = self._record(own, Batch(self.data, rows.clone(), *room), extra)
        recorded_rows, graph = self._graphs[shape]
        recorded_rows.copy_(rows)
        own.graphs[graph].replay()

    def _record(self, own: _Stream, batch: Batch, extra: list[Hashable]) -> tuple[Tensor, int]:
        with _graphs_lock:
            graph = torch.cuda.CUDAGraph()
            if self.noise:
                graph.register_generator_state(self.noise)
            graph.capture_begin(
                own.graphs[-1].pool() if own.graphs else None, capture_error_mode="thread_local"
            )
            try:
                self.function(batch, *extra)
            finally:
                graph.capture_end()
            own.graphs.append(graph)
        return batch.rows, len(own.graphs) - 1
