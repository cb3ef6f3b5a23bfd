"""Layers that hold several copies of their weights. Their values have the shape (copies, rows, width)."""

import torch
from torch import Tensor, nn

from aesbench.nn.ops import ops_for
from aesbench.nn.randomness import Randomness


def _project(values: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return ops_for(values.device).affine(values.expand(len(weight), -1, -1), weight, bias)


class Dense(nn.Module):
    """A linear layer. An input without the leading dimension goes to every copy."""

    def __init__(self, random: Randomness, inputs: int, outputs: int, copies: int = 1) -> None:
        super().__init__()
        self.weight = random.weight(inputs, outputs, copies, inputs, outputs)
        self.bias = random.bias(inputs, copies, 1, outputs)

    def forward(self, values: Tensor) -> Tensor:
        return _project(values, self.weight, self.bias)


class TraitScorer(nn.Module):
    """A sigmoid unit on each trait's own vector: (traits, essays, width) to (essays, traits)."""

    def __init__(self, random: Randomness, inputs: int, traits: int) -> None:
        super().__init__()
        self.dense = Dense(random, inputs, 1, traits)

    def forward(self, *parts: Tensor) -> Tensor:
        """The parts are joined. One without the leading dimension goes to every trait."""
        joined = torch.cat([part.expand(len(self.dense.weight), -1, -1) for part in parts], dim=2)
        return self.dense(joined).squeeze(2).T.sigmoid()


class AttentionPooling(nn.Module):
    """The mean of a sequence's vectors x, weighted by the softmax of ``query · tanh(x weight + bias)``."""

    def __init__(self, random: Randomness, width: int, bias: bool, copies: int = 1) -> None:
        super().__init__()
        self.weight = random.attention(width, copies, width, width)
        self.bias = random.bias(width, copies, 1, width) if bias else None
        self.query = random.attention(width, copies, width)

    def forward(self, values: Tensor, offsets: Tensor) -> Tensor:
        keys = _project(values, self.weight, self.bias)
        return ops_for(values.device).pool(keys, self.query, values, offsets)


class Lstm(nn.Module):
    """A one-layer, one-direction LSTM over packed sequences."""

    def __init__(self, random: Randomness, inputs: int, units: int, copies: int = 1) -> None:
        super().__init__()
        self.weight, self.recurrent, self.bias = random.lstm(copies, inputs, units)

    def forward(self, values: Tensor, offsets: Tensor) -> Tensor:
        return ops_for(values.device).lstm(_project(values, self.weight, self.bias), self.recurrent, offsets)
