"""Weighting standardised embeddings by essay length, and reducing them to principal components."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh

_LONGEST = 3  # Beyond this many times the median length, more words add no weight.


@dataclass(frozen=True)
class Projection:
    """Maps an essay's standardised embedding e to  sqrt(words / median words) * e / rms(e) @ components.

    The mean over a short essay's tokens lies far out by chance alone. So only its direction is kept, and a
    long essay's direction, which is better known, counts more.
    """

    components: np.ndarray
    median_words: float

    @classmethod
    def fit(cls, vectors: Sequence[np.ndarray], words: Sequence[np.ndarray], count: int) -> Self:
        """The ``count`` directions in which essays differ most within a prompt. Each prompt is one item."""
        median = float(np.median(np.concatenate(words)))
        weighted = [
            _weighted(*prompt, median).astype(np.float32) for prompt in zip(vectors, words, strict=True)
        ]
        centred = np.vstack([each - each.mean(axis=0) for each in weighted])
        width = centred.shape[1]
        _, directions = eigh(
            (centred.T @ centred).astype(float), subset_by_index=(max(width - count, 0), width - 1)
        )
        return cls(np.ascontiguousarray(directions / max(float(centred.std()), 1e-9)), median)

    def __call__(self, vectors: np.ndarray, words: np.ndarray) -> np.ndarray:
        return _weighted(vectors, words, self.median_words) @ self.components


def _weighted(vectors: np.ndarray, words: np.ndarray, median_words: float) -> np.ndarray:
    size = np.maximum(np.sqrt(np.mean(vectors**2, axis=1)), 1e-9)
    return vectors * (np.sqrt(np.minimum(words / max(median_words, 1), _LONGEST)) / size)[:, None]
