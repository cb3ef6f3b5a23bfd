"""Padded batches, for a stock ``nn.Module`` and a training loop of your own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from aesbench.data.essays import Essays
from aesbench.errors import AesbenchError
from aesbench.nn.batches import Batch, EssayTensors
from aesbench.nn.inputs import Inputs


class PaddedBatches:
    """Essays on a device. Iterate over it once in each epoch, as over a ``DataLoader``.

    Args:
        shuffle: Draw a new order for each pass from torch's global generator, which the harness seeds. A last
            batch of one essay then joins the one before, since ``BatchNorm`` cannot train on it.
        by_sentence: Tokens have the shape (essays, sentences, tokens), and not (essays, tokens).
    """

    def __init__(
        self,
        inputs: Inputs,
        essays: Essays,
        batch_size: int = 64,
        *,
        shuffle: bool = False,
        by_sentence: bool = False,
        device: str = "cpu",
    ) -> None:
        self.inputs, self.essays, self.device = inputs, essays, device
        self.batch_size, self.shuffle, self.by_sentence = batch_size, shuffle, by_sentence
        self.tags = replace(inputs, vocabulary=()).tensors(essays, device)
        numbers = {id_: number for number, id_ in enumerate(inputs.prompt_ids)}
        self.prompts = torch.tensor(
            [numbers.get(id_, len(numbers)) for id_ in essays.prompt_ids], device=device
        )
        self._starts = list(range(0, len(essays), batch_size))
        if shuffle and len(self._starts) > 1 and len(essays) - self._starts[-1] == 1 < batch_size:
            self._starts.pop()

    @cached_property
    def words(self) -> EssayTensors:
        if not self.inputs.vocabulary:
            raise AesbenchError("These inputs have no words. Give Inputs.fit a vocabulary_size.")
        return self.inputs.tensors(self.essays, self.device)

    def __len__(self) -> int:
        return len(self._starts)

    def __iter__(self) -> Iterator["PaddedBatch"]:
        order = (torch.randperm if self.shuffle else torch.arange)(len(self.essays)).to(self.device)
        for rows in order.tensor_split(self._starts[1:])[: len(self)]:
            yield PaddedBatch(self, rows)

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
class PaddedBatch:
    """The essays at some ``rows``. Each tensor is made when it is first used, and padded with 0."""

    loader: PaddedBatches
    rows: Tensor

    @cached_property
    def tags(self) -> Tensor:
        """Each token's index in ``aesbench.text.TAGS``."""
        return self._padded(self.loader.tags)

    @cached_property
    def words(self) -> Tensor:
        """Each token's index in ``inputs.vocabulary``."""
        return self._padded(self.loader.words)

    @cached_property
    def mask(self) -> Tensor:
        """True at tokens, and false at padding."""
        return self.tags > 0

    @cached_property
    def features(self) -> Tensor:
        """The 86 features, scaled as the track allows."""
        return self.loader.tags.features[self.rows]

    @cached_property
    def prompts(self) -> Tensor:
        """Each essay's index in ``inputs.prompt_ids``, or the length of that for an unseen prompt."""
        return self.loader.prompts[self.rows]

    @cached_property
    def scores(self) -> Tensor:
        """A column for each trait, with NaN where it is absent. Unscored essays have no columns."""
        return self.loader.tags.scores[self.rows]

    @cached_property
    def scored(self) -> Tensor:
        """True where an essay has a score for a trait."""
        return ~self.scores.isnan()

    def _padded(self, data: EssayTensors) -> Tensor:
        return Batch(data, self.rows, 0, 0).padded(self.loader.by_sentence)
