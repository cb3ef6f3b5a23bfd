"""The training loop."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from aesbench.errors import AesbenchError
from aesbench.nn.batches import Batch, EssayTensors
from aesbench.nn.best_epoch import BestEpoch
from aesbench.nn.curves import LossCurves
from aesbench.nn.health import feature_r2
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
    not in ``rows`` stay zero. A network may set ``essays_at_once``, the size of its batches on a CPU.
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
        size = getattr(network, "essays_at_once", 16 if data.words else 64) * (
            1 if data.device.type == "cpu" else 8
        )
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

    @cached_property
    def losses(self) -> LossCurves:
        """Give it the terms of each batch's loss. ``epochs`` makes curves of them."""
        return LossCurves(self.context)

    @cached_property
    def wanted(self) -> np.ndarray:
        """True for each trait that a target has, and for all if there is no target."""
        task = self.context.task
        asked = {trait for prompt in task.targets for trait in prompt.scales} or set(task.traits)
        return np.array([trait in asked for trait in task.traits])

    def step(self, function: Callable[..., object]) -> Step:
        """A function of a training batch."""
        return Step(function, self.train, self.random.noise, self.replay)

    def batches(self, rows: Sequence[np.ndarray]) -> Iterator[Batch]:
        """The training batch for each array of row numbers."""
        return batches_of(self.train, rows, self.replay)

    def encoder(self, network: nn.Module, method: str = "embed") -> Predictor:
        """A function that gives the network's vector for every training essay."""
        return Predictor(network, self.train, method, replay=self.replay)

    def scoring_loss(self, predictions: Tensor, scores: Tensor, name: str = "scoring") -> Tensor:
        """The masked squared error, which is also counted in the curve of this name."""
        loss = masked_mse(predictions, scores)
        self.losses.add(**{name: loss})
        return loss

    def feature_r2(self, network: nn.Module, rows: np.ndarray) -> float | None:
        """How much of the network's scores for these essays is linear in the features; None for too few."""
        if not self.wanted.any():
            return None
        scores = Predictor(network, self.train, rows=rows)().cpu().numpy().reshape(len(self.train), -1)
        source_ids = self.context.task.train.prompt_ids
        prompt_ids = np.append(source_ids, "")[rows.clip(max=len(source_ids))]
        r2 = feature_r2(scores[rows][:, self.wanted], self.train.features.cpu().numpy()[rows], prompt_ids)
        return None if r2 is None else round(r2, 4)

    def descent(
        self,
        network: nn.Module,
        weights: Weights,
        loss: Callable[[Batch], Tensor] | None = None,
        rows: np.ndarray | None = None,
        optimiser: RMSprop | None = None,
        steps: int | None = None,
    ) -> Callable[[], None]:
        """A function that makes one shuffled pass of RMSprop over the training essays, or over ``rows``.

        The loss is the masked squared error unless another is given. The optimiser is new unless one is.
        A pass stops early after ``steps`` batches.
        """
        loss = loss or (lambda batch: self.scoring_loss(network(batch), batch.scores))
        rows = np.arange(len(self.context.task.train)) if rows is None else rows
        optimiser = optimiser or RMSprop(weights, self.settings)
        step = self.step(lambda batch: optimiser.minimise(loss(batch)))
        has_batch_norm = any(isinstance(layer, _BATCH_NORMS) for layer in network.modules())

        def one_pass() -> None:
            batches = self.random.batches(rows, self.settings.batch_size)
            if has_batch_norm and len(batches) > 1 and len(batches[-1]) == 1:  # It cannot train on one essay.
                batches[-2:] = [np.concatenate(batches[-2:])]
            step.run(batches[:steps])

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
        best = BestEpoch(network, self.context, trait, self.settings.dev_top)
        for epoch in self.context.progress(range(self.settings.epochs), start, end):
            yield epoch
            self.losses.end_epoch(trait)
            if not weights.vector.isfinite().all():
                raise AesbenchError(f"Training diverged in epoch {epoch + 1}. Try a lower learning rate.")
            if scored.any():
                best.update(predict().cpu().numpy())
        best.restore()
