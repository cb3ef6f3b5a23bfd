"""Batches of features, for a stock ``nn.Module`` and a training loop of your own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from aesbench.data.essays import Essays, ScoredEssays
from aesbench.errors import AesbenchError


class FeatureBatches:
    """Essays on a device, as a row of ``features`` each. Iterate over it once in each epoch.

    It takes the place of a ``DataLoader``, and cuts a batch in one operation.

    Args:
        shuffle: Draw a new order for each pass from torch's global generator, which the harness seeds. A last
            batch of one essay then joins the one before, since ``BatchNorm`` cannot train on it.
    """

    def __init__(
        self,
        features: np.ndarray,
        essays: Essays,
        batch_size: int = 64,
        *,
        shuffle: bool = False,
        device: str = "cpu",
    ) -> None:
        if len(features) != len(essays):
            raise AesbenchError(f"There are {len(features)} rows of features for {len(essays)} essays.")
        self.essays, self.batch_size, self.shuffle, self.device = essays, batch_size, shuffle, device
        scores = essays.scores if isinstance(essays, ScoredEssays) else np.empty((len(essays), 0))
        self.features = torch.tensor(np.ascontiguousarray(features, np.float32), device=device)
        self.scores = torch.tensor(scores, dtype=torch.float32, device=device)
        self._starts = list(range(0, len(essays), batch_size))
        if shuffle and len(self._starts) > 1 and len(essays) - self._starts[-1] == 1 < batch_size:
            self._starts.pop()

    def __len__(self) -> int:
        return len(self._starts)

    def __iter__(self) -> Iterator["FeatureBatch"]:
        return (FeatureBatch(self, rows) for rows in self._rows())

    def _rows(self) -> Sequence[Tensor]:
        order = (torch.randperm if self.shuffle else torch.arange)(len(self.essays)).to(self.device)
        return order.tensor_split(self._starts[1:])[: len(self)]

    @torch.no_grad()
    def predict(self, network: nn.Module) -> np.ndarray:
        """``network(batch)`` in evaluation mode, with a row for each essay in its order."""
        was_training = network.training
        network.eval()
        batches = [(batch.rows, network(batch)) for batch in self]
        network.train(was_training)
        if not batches:
            return np.empty((0, 0))
        rows, values = map(torch.cat, zip(*batches, strict=True))
        return values[rows.argsort()].cpu().numpy()


@dataclass(frozen=True)
class FeatureBatch:
    """The essays at some ``rows``. Each tensor is made when it is first used."""

    loader: FeatureBatches
    rows: Tensor

    @cached_property
    def features(self) -> Tensor:
        return self.loader.features.index_select(0, self.rows)

    @cached_property
    def scores(self) -> Tensor:
        """A column for each trait, with NaN where it is absent. Unscored essays have no columns."""
        return self.loader.scores.index_select(0, self.rows)

    @cached_property
    def scored(self) -> Tensor:
        """True where an essay has a score for a trait."""
        return ~self.scores.isnan()
