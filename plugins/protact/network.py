"""ProTACT's network, in the form that its released code is equivalent to.

That code has the prompt's vector attend to one key, the essay's vector. The softmax of one logit is 1, so the
prompt cannot affect a score, and neither its text nor its encoder is needed.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from aesbench.nn import Batch, Dense, HierarchicalEncoder, Network, Randomness, TraitScorer
from aesbench.text import FEATURE_NAMES, TAGS
from aesbench_plugins.classic.cts import trait_attention
from aesbench_plugins.protact import Settings

FEATURES = len(FEATURE_NAMES) + 1  # The last is the topic feature.


class SelfAttention(nn.Module):
    """Each trait's multi-head attention among an essay's sentences, without residual or normalisation."""

    def __init__(self, random: Randomness, width: int, heads: int, traits: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.output = (
            Dense(random, width, width, traits) for _ in range(4)
        )

    def forward(self, sentences: Tensor, offsets: Tensor) -> Tensor:
        """From (1, sentences, width) to (traits, sentences, width). Essays start at the offsets."""
        essay = torch.searchsorted(
            offsets, torch.arange(sentences.shape[1], device=offsets.device), right=True
        )
        q, k, v = (
            layer(sentences).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        attended = scaled_dot_product_attention(q, k, v, attn_mask=essay[:, None] == essay)
        return self.output(attended.transpose(1, 2).flatten(2))


class PromptAttention(nn.Module):
    """What is left of essay-prompt attention and the LSTM and pooling after it, on a sequence of one vector.

    That is the attention's value and output layers, and one LSTM step from a zero state.
    """

    def __init__(self, random: Randomness, width: int, traits: int) -> None:
        super().__init__()
        self.value, self.output = (Dense(random, width, width, traits) for _ in range(2))
        self.gates = Dense(random, width, 4 * width, traits)

    def forward(self, essays: Tensor) -> Tensor:
        input_gate, _, output_gate, cell = self.gates(self.output(self.value(essays))).chunk(4, dim=2)
        return output_gate.sigmoid() * (input_gate.sigmoid() * cell.tanh()).tanh()


class ProtactNetwork(Network):
    essays_at_once = 10  # Self-attention costs the square of a batch's sentences.
    encoder: HierarchicalEncoder

    def __init__(self, random: Randomness, config: Settings, traits: int) -> None:
        super().__init__()
        self.attends = traits > 1
        self.encoder = HierarchicalEncoder(random, config, len(TAGS), copies=traits)
        self.self_attention = SelfAttention(random, config.filters, config.heads, traits)
        self.prompt_attention = PromptAttention(random, config.lstm_units, traits)
        width = config.lstm_units + FEATURES
        self.scorer = TraitScorer(random, 2 * width if self.attends else width, traits)

    def trait_vectors(self, batch: Batch) -> Tensor:
        sentences = self.self_attention(self.encoder.sentence_vectors(batch), batch.sentences[1])
        return self.prompt_attention(self.encoder.essay_vectors(sentences, batch))

    def embed(self, batch: Batch) -> Tensor:
        return self.trait_vectors(batch).transpose(0, 1).flatten(1)

    def forward(self, batch: Batch) -> Tensor:
        essays = self.trait_vectors(batch)
        u = torch.cat([essays, batch.features.expand(len(essays), -1, -1)], dim=2)
        return self.scorer(u, trait_attention(u)) if self.attends else self.scorer(u)
