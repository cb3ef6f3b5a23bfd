"""MOOSE's trait layer, two experts and gate, with features in place of the essay's encodings."""

import torch
from torch import Tensor, nn

from aesbench.nn import FeatureBatch
from aesbench.text import FEATURE_NAMES

PROMPT_VECTORS = 5


class Experts(nn.Module):
    """A batch's features are the 86, then a 1 or a 0 for each trait: whether the essay's prompt has it.

    MOOSE encodes the prompt's text into five vectors P. Here they are learned, and the same for all prompts.
    """

    def __init__(self, traits: int, width: int, dropout: float) -> None:
        super().__init__()
        self.traits = traits
        self.trait_layers = nn.Sequential(
            nn.Linear(len(FEATURE_NAMES), traits * width),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Unflatten(1, (traits, width)),
        )
        self.prompt = nn.Parameter(torch.randn(PROMPT_VECTORS, width) * width**-0.5)
        self.first, self.gate, self.second = (Attention(width) for _ in range(3))
        self.first_score, self.gate_share, self.second_score = (nn.Linear(width, 1) for _ in range(3))

    def both(self, batch: FeatureBatch) -> tuple[Tensor, Tensor]:
        """The scores of the first expert and of the second."""
        features, present = batch.features.split([len(FEATURE_NAMES), self.traits], dim=1)
        x, p, present = self.trait_layers(features), self.prompt, present[..., None]
        a = self.first(x.detach(), x, x) * present
        g = self.gate_share(self.gate(a.detach(), p, p.detach()) * present).sigmoid()
        mixed = torch.cat([g * a + (1 - g) * x, p.expand(len(x), -1, -1)], dim=1)
        b = self.second(a.detach(), mixed, mixed) * present
        return self.first_score(a).squeeze(2).sigmoid(), self.second_score(b).squeeze(2).sigmoid()

    def forward(self, batch: FeatureBatch) -> Tensor:
        return self.both(batch)[1]


class Attention(nn.Module):
    """One head of scaled dot-product attention with its four projections.

    Keys and values without a batch dimension serve all essays, and are projected once.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        logits = self.query(queries) @ self.key(keys).mT * queries.shape[-1] ** -0.5
        return self.output(logits.softmax(dim=-1) @ self.value(values))
