"""Padded batches, for a stock ``nn.Module`` and a training loop of your own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from aesbench.data.essays import Essays
from aesbench.errors import AesbenchError
from aesbench.nn.batches import Batch, EssayTensors
from aesbench.nn.feature_batches import FeatureBatch, FeatureBatches
from aesbench.nn.inputs import Inputs


class PaddedBatches(FeatureBatches):
    """Batches of the 86 scaled features, with the essays' tokens and prompts.

    Args:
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
        super().__init__(inputs.features(essays), essays, batch_size, shuffle=shuffle, device=device)
        self.inputs, self.by_sentence = inputs, by_sentence
        self.tags = replace(inputs, vocabulary=()).tensors(essays, device)
        numbers = {id_: number for number, id_ in enumerate(inputs.prompt_ids)}
        self.prompts = torch.tensor(
            [numbers.get(id_, len(numbers)) for id_ in essays.prompt_ids], device=device
        )

    @cached_property
    def words(self) -> EssayTensors:
        if not self.inputs.vocabulary:
            raise AesbenchError("These inputs have no words. Give Inputs.fit a vocabulary_size.")
        return self.inputs.tensors(self.essays, self.device)

    def __iter__(self) -> Iterator["PaddedBatch"]:
        return (PaddedBatch(self, rows) for rows in self._rows())


@dataclass(frozen=True)
class PaddedBatch(FeatureBatch):
    """A batch that also has tokens, padded with 0."""

    loader: PaddedBatches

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
    def prompts(self) -> Tensor:
        """Each essay's index in ``inputs.prompt_ids``, or the length of that for an unseen prompt."""
        return self.loader.prompts[self.rows]

    def _padded(self, data: EssayTensors) -> Tensor:
        return Batch(data, self.rows, 0, 0).padded(self.loader.by_sentence)
