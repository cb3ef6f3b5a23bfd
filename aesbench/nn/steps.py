"""Running one function on batch after batch."""

from collections.abc import Callable, Hashable, Iterator, Sequence

import numpy as np
import torch

from aesbench.nn.batches import Batch, EssayTensors
from aesbench.nn.fast.graphs import Replayer, replay_stream

_TOKEN_BLOCK = 128  # Dropout draws for the spare tokens too, so another size gives other results.


class Step:
    """A function of a batch, such as one training step.

    Args:
        noise: The generator that the function draws from, if any.
        replay: On a GPU, record the function as a CUDA graph and replay that. Python then runs once for each
            shape of batch, so a Python value that changes later, such as a loss weight, keeps its first
            value. The function must not read values from the device, and must change tensors in place.
    """

    def __init__(
        self,
        function: Callable[..., object],
        data: EssayTensors,
        noise: torch.Generator | None = None,
        replay: bool = False,
    ) -> None:
        self.function, self.data, self.noise, self.replay = function, data, noise, replay
        self._replayer: Replayer | None = None

    def __call__(self, batch: Batch, *arguments: Hashable) -> None:
        if self.replay and self._replayer is None and (stream := replay_stream(self.data.device)):
            self._replayer = Replayer(self.function, stream, self.noise)
        (self._replayer or self.function)(batch, *arguments)

    def run(self, batches: Sequence[np.ndarray], *arguments: Sequence[Hashable]) -> None:
        """Call the function on each batch of row numbers, with that batch's item of each of ``arguments``."""
        for batch, *own in zip(batches_of(self.data, batches, self.replay), *arguments, strict=True):
            self(batch, *own)
        if self._replayer:
            self._replayer.wait()


def batches_of(data: EssayTensors, batches: Sequence[np.ndarray], replay: bool = False) -> Iterator[Batch]:
    """The batch for each array of row numbers. All the row numbers go to the device at once."""
    if not len(batches):
        return
    counts, rows = [len(batch) for batch in batches], np.concatenate(batches)
    rooms = np.add.reduceat(data.sizes[rows], np.cumsum([0, *counts[:-1]]))
    if replay and replay_stream(data.device):  # Each new shape costs a graph.
        rooms = 2 ** np.ceil(np.log2(rooms.clip(min=128))).astype(int)
    else:
        rooms[:, 1] += -rooms[:, 1] % _TOKEN_BLOCK
    on_device = torch.from_numpy(rows).to(data.device).split(counts)
    for index, room in zip(on_device, rooms.tolist(), strict=True):
        yield Batch(data, index, *room)
