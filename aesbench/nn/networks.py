"""Whole networks, from a batch to its scores."""

from torch import Tensor, nn

from aesbench.nn.batches import Batch
from aesbench.nn.encoders import FlatEncoder, HierarchicalEncoder
from aesbench.nn.layers import Dense, TraitScorer
from aesbench.nn.randomness import Randomness
from aesbench.nn.settings import NeuralSettings
from aesbench.text import FEATURE_NAMES, TAGS


class Network(nn.Module):
    """``forward(batch)`` gives scores in 0..1 of the shape (essays, traits)."""

    encoder: nn.Module

    def embed(self, batch: Batch) -> Tensor:
        """One vector for each essay. By default it is what one of the toolkit's encoders gives."""
        if not isinstance(getattr(self, "encoder", None), HierarchicalEncoder | FlatEncoder):
            raise NotImplementedError("the network has no embed")
        return self.encoder(batch).transpose(0, 1).flatten(1)


class MultiTraitNetwork(Network):
    """The scorer of PMAES and PLAES: one essay vector, a ReLU layer for each trait, then the features."""

    def __init__(
        self, random: Randomness, settings: NeuralSettings, traits: int, trait_units: int = 100
    ) -> None:
        super().__init__()
        self.encoder = HierarchicalEncoder(random, settings, len(TAGS))
        self.trait_layers = Dense(random, settings.lstm_units, trait_units, traits)
        self.scorer = TraitScorer(random, trait_units + len(FEATURE_NAMES), traits)

    def trait_vectors(self, essay_vectors: Tensor) -> Tensor:
        return self.trait_layers(essay_vectors).relu()

    def joined_trait_vectors(self, essay_vectors: Tensor) -> Tensor:
        """Each essay's trait vectors, end to end."""
        return self.trait_vectors(essay_vectors).transpose(0, 1).flatten(1)

    def embed_traits(self, batch: Batch) -> Tensor:
        return self.joined_trait_vectors(self.embed(batch))

    def score(self, essay_vectors: Tensor, batch: Batch) -> Tensor:
        return self.scorer(self.trait_vectors(essay_vectors), batch.features)

    def forward(self, batch: Batch) -> Tensor:
        return self.score(self.embed(batch), batch)
