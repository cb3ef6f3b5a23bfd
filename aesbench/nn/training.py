"""The training loop."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from aesbench.errors import AesbenchError
from aesbench.nn.batches import Batch, EssayTensors
from aesbench.nn.best_epoch import BestEpoch
from aesbench.nn.losses import masked_mse
from aesbench.nn.randomness import Randomness
from aesbench.nn.settings import NeuralSettings
from aesbench.nn.steps import Step, batches_of
from aesbench.nn.weights import RMSprop, Weights
from aesbench.protocol.context import Context

_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


class Predictor:
    """Applies a network, or one of its methods, to essays, without dropout or gradients.

    Each call refills and returns the same tensor, which has a row for every essay of ``data``. Rows that are
    not in ``rows`` stay zero.
    """

    def __init__(
        self,
        network: nn.Module,
        data: EssayTensors,
        method: str = "forward",
        rows: np.ndarray | None = None,
        replay: bool = False,
    ) -> None:
        self.network, self.function = network, getattr(network, method)
        rows = np.arange(len(data)) if rows is None else rows
        size = (16 if data.words else 64) * (1 if data.device.type == "cpu" else 8)
        self._batches = [rows[start : start + size] for start in range(0, len(rows), size)]
        self._step, self._values = Step(self._fill, data, replay=replay), torch.empty(0)

    def _fill(self, batch: Batch) -> None:
        values = self.function(batch)
        if not len(self._values):
            self._values = values.new_zeros(len(batch.data), *values.shape[1:])
        self._values.index_copy_(0, batch.rows, values)

    def __call__(self) -> Tensor:
        training = self.network.training
        self.network.eval()
        with torch.no_grad():
            self._step.run(self._batches)
        self.network.train(training)
        return self._values


@dataclass(frozen=True)
class Training:
    """What a model's ``learn`` works with. ``train`` and ``dev`` keep the order of the task's essays."""

    context: Context
    settings: NeuralSettings
    random: Randomness
    train: EssayTensors
    dev: EssayTensors
    replay: bool = False

    def step(self, function: Callable[..., object]) -> Step:
        """A function of a training batch."""
        return Step(function, self.train, self.random.noise, self.replay)

    def batches(self, rows: Sequence[np.ndarray]) -> Iterator[Batch]:
        """The training batch for each array of row numbers."""
        return batches_of(self.train, rows, self.replay)

    def encoder(self, network: nn.Module) -> Predictor:
        """A function that gives the network's vector for every training essay."""
        return Predictor(network, self.train, "embed", replay=self.replay)

    def descent(
        self,
        network: nn.Module,
        weights: Weights,
        loss: Callable[[Batch], Tensor] | None = None,
        rows: np.ndarray | None = None,
    ) -> Callable[[], None]:
        """A function that makes one shuffled pass of RMSprop over the training essays, or over ``rows``.

        The loss is the masked squared error unless another is given.
        """
        loss = loss or (lambda batch: masked_mse(network(batch), batch.scores))
        rows = np.arange(len(self.context.task.train)) if rows is None else rows
        optimiser = RMSprop(weights, self.settings)
        step = self.step(lambda batch: optimiser.minimise(loss(batch)))
        has_batch_norm = any(isinstance(layer, _BATCH_NORMS) for layer in network.modules())

        def one_pass() -> None:
            batches = self.random.batches(rows, self.settings.batch_size)
            if has_batch_norm and len(batches) > 1 and len(batches[-1]) == 1:  # It cannot train on one essay.
                batches[-2:] = [np.concatenate(batches[-2:])]
            step.run(batches)

        return one_pass

    def epochs(
        self, network: nn.Module, weights: Weights, trait: str | None = None, start: float = 0, end: float = 1
    ) -> Iterator[int]:
        """Yield each epoch's number and score dev after it. At the end the network has its best state.

        Ties go to the earliest epoch. A network for one ``trait`` is scored on that trait alone. ``start``
        and ``end`` say which part of the progress bar the loop covers.
        """
        dev = self.context.task.dev
        scored = dev.mask[:, dev.traits.index(trait)] if trait else dev.mask.any(axis=1)
        predict = Predictor(network, self.dev, rows=np.flatnonzero(scored), replay=self.replay)
        best = BestEpoch(network, self.context, trait)
        for epoch in self.context.progress(range(self.settings.epochs), start, end):
            yield epoch
            if not weights.vector.isfinite().all():
                raise AesbenchError(f"Training diverged in epoch {epoch + 1}. Try a lower learning rate.")
            if scored.any():
                best.update(predict().cpu().numpy())
        best.restore()
