"""CTS (Ridley et al. 2021): shared sentence vectors, an essay encoder for each trait, and trait attention."""

import torch
from torch import Tensor

from aesbench.nn import Batch, HierarchicalEncoder, Network, NeuralModel, Randomness, TraitScorer
from aesbench.text import FEATURE_NAMES, TAGS
from aesbench_plugins.classic import CtsSettings


def trait_attention(u: Tensor) -> Tensor:
    """For each trait k of (traits, essays, width), the others' vectors weighted by softmax(u_k · u_j)."""
    by_essay = u.transpose(0, 1)
    logits = by_essay @ by_essay.mT
    logits.diagonal(dim1=1, dim2=2).fill_(-torch.inf)
    return (logits.softmax(dim=2) @ by_essay).transpose(0, 1)


class CtsNetwork(Network):
    def __init__(self, random: Randomness, config: CtsSettings, traits: int) -> None:
        super().__init__()
        self.attends = config.trait_attention and traits > 1
        self.encoder = HierarchicalEncoder(random, config, len(TAGS), copies=traits)
        width = config.lstm_units + len(FEATURE_NAMES)
        self.scorer = TraitScorer(random, 2 * width if self.attends else width, traits)

    def forward(self, batch: Batch) -> Tensor:
        essays = self.encoder(batch)
        u = torch.cat([essays, batch.features.expand(len(essays), -1, -1)], dim=2)
        return self.scorer(u, trait_attention(u)) if self.attends else self.scorer(u)


class Cts(NeuralModel):
    replay_graphs = True

    def build(self, random: Randomness, traits: int) -> Network:
        return CtsNetwork(random, self.config, traits)
