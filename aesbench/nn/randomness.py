"""A run's own random generators: initial weights, dropout and the order of essays."""

import math
import zlib

import numpy as np
import torch
from torch import Tensor, nn


class Randomness:
    """No global generator is used, so runs can share a process.

    Initial weights follow the defaults of PyTorch or of Keras, and are the same on every device.

    Attributes:
        order: For shuffling and sampling essays.
        noise: For dropout, on the device.
    """

    def __init__(self, seed: int, init: str = "pytorch", device: str = "cpu") -> None:
        self.seed, self.keras = seed, init == "keras"
        self.noise = torch.Generator(device)
        self.restart("start")

    def restart(self, stage: str) -> None:
        """Make what follows depend on the seed and ``stage`` alone, whatever has run or been skipped."""
        self.order, self._weights = np.random.default_rng([self.seed, zlib.crc32(stage.encode())]).spawn(2)
        self.noise.manual_seed(int(self.order.integers(2**62)))

    def uniform(self, bound: float, *shape: int) -> nn.Parameter:
        return _parameter(self._weights.uniform(-bound, bound, shape))

    def embedding(self, count: int, width: int) -> nn.Parameter:
        if self.keras:
            return self.uniform(0.05, count, width)
        return _parameter(self._weights.normal(size=(count, width)))

    def weight(self, fan_in: int, fan_out: int, *shape: int) -> nn.Parameter:
        return self.uniform(math.sqrt(6 / (fan_in + fan_out) if self.keras else 1 / fan_in), *shape)

    def bias(self, fan_in: int, *shape: int) -> nn.Parameter:
        return self.uniform(0 if self.keras else fan_in**-0.5, *shape)

    def attention(self, width: int, *shape: int) -> nn.Parameter:
        if self.keras:
            return _parameter(self._weights.normal(0, 0.01, shape))
        return self.uniform(width**-0.5, *shape)

    def lstm(self, copies: int, inputs: int, units: int) -> tuple[nn.Parameter, nn.Parameter, nn.Parameter]:
        """Input weights, recurrent weights and bias, for the input, forget, output and cell gates."""
        width, bound = 4 * units, units**-0.5
        if not self.keras:
            bias = self._weights.uniform(-bound, bound, (2, copies, 1, width)).sum(axis=0)
            weights = self.uniform(bound, copies, inputs, width), self.uniform(bound, copies, units, width)
            return *weights, _parameter(bias)
        q, r = np.linalg.qr(self._weights.normal(size=(copies, width, units)))
        orthogonal = (q * np.sign(np.diagonal(r, axis1=1, axis2=2))[:, None]).transpose(0, 2, 1)
        bias = np.tile(np.repeat([0, 1, 0, 0], units), (copies, 1, 1))
        return self.weight(inputs, width, copies, inputs, width), _parameter(orthogonal), _parameter(bias)

    def dropout(self, values: Tensor, rate: float) -> Tensor:
        draws = torch.rand(values.shape, generator=self.noise, device=values.device)
        return values * draws.ge_(rate).div_(1 - rate)

    def batches(self, rows: np.ndarray, size: int) -> list[np.ndarray]:
        """The rows shuffled and cut into batches, the last of which may be short."""
        shuffled = self.order.permutation(rows)
        return [shuffled[start : start + size] for start in range(0, len(rows), size)]


def _parameter(values: np.ndarray) -> nn.Parameter:
    return nn.Parameter(torch.from_numpy(np.ascontiguousarray(values, np.float32)))
