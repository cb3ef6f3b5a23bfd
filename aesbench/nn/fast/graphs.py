"""Replaying training steps as CUDA graphs, on one stream for each run.

A step of these small networks is about 150 short kernels. Launched one by one from Python they leave a GPU
idle; replayed as graphs, on one stream for each run, many runs fill it together.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from aesbench.nn.batches import Batch
from aesbench.nn.fast import fused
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
        """Sleep until the GPU reaches the previous call. Waiting inside CUDA would keep a core spinning."""
        if self._mark:
            self._mark.synchronize()
        self._mark = self.stream.record_event(torch.cuda.Event(blocking=True))


_idle: defaultdict[torch.device, list[_Stream]] = defaultdict(list)
_current: ContextVar[_Stream | None] = ContextVar("stream", default=None)


@contextmanager
def own_stream(device: str) -> Iterator[None]:
    """Keep this thread's GPU work apart from other threads', so that they overlap. A CPU is left alone."""
    gpu = torch.device(device)
    if gpu.type != "cuda" or _current.get():
        yield
        return
    with _graphs_lock:
        own = _idle[gpu].pop() if _idle[gpu] else _Stream(torch.cuda.Stream(gpu))
    token = _current.set(own)
    try:
        own.stream.wait_stream(torch.cuda.current_stream(gpu))
        # Otherwise one autograd thread would serve, and so interleave, every run's backward pass.
        with (
            torch.cuda.device(gpu),
            torch.cuda.stream(own.stream),
            torch.autograd.set_multithreading_enabled(False),
        ):
            yield
    finally:
        _current.reset(token)
        own.stream.synchronize()
        with _graphs_lock:
            del own.graphs[:-1]  # The last keeps the pool alive for the next run.
            _idle[gpu].append(own)


class Replayer:
    """Records a function of a batch as one CUDA graph for each shape of batch, and replays those."""

    def __init__(self, function: Callable[..., object], own: _Stream, noise: torch.Generator | None) -> None:
        self.function, self.own, self.noise = function, own, noise
        self._graphs: dict[Hashable, tuple[Tensor, int]] = {}
        self._calls = 0

    def __call__(self, batch: Batch, *extra: Hashable) -> None:
        self._calls += 1
        if self._calls == 1:  # The first call compiles kernels, which a graph cannot record.
            self.function(batch, *extra)
            return
        shape = (len(batch.rows), batch.sentence_room, batch.token_room, *extra)
        if shape not in self._graphs:
            self._graphs[shape] = self._record(replace(batch, rows=batch.rows.clone()), extra)
        recorded_rows, graph = self._graphs[shape]
        recorded_rows.copy_(batch.rows)
        self.own.graphs[graph].replay()
        if self._calls % _STEPS_AHEAD == 0:
            self.own.pace()

    def wait(self) -> None:
        """Sleep until the GPU has done all the calls so far."""
        self.own.stream.record_event(torch.cuda.Event(blocking=True)).synchronize()

    def _record(self, batch: Batch, extra: Sequence[Hashable]) -> tuple[Tensor, int]:
        own = self.own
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


def replay_stream(device: torch.device) -> _Stream | None:
    """This thread's stream, if graphs can be recorded on the device."""
    return _current.get() if device.type == "cuda" and ops_for(device) is fused else None
