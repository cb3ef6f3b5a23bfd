"""Standardising columns so that one extreme essay does not move the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_TRIM = 0.01
_LIMIT = 4


@dataclass(frozen=True)
class Standardiser:
    """Maps columns to z-scores of at most ±4. A constant column becomes 0."""

    centre: np.ndarray
    factor: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, trim: float = _TRIM) -> Self:
        """The share ``trim`` at each end, rounded up to whole rows, counts as the nearest other value."""
        cut = min(int(np.ceil(trim * len(values))), max(len(values) - 3, 0) // 2)
        ordered = np.sort(values, axis=0)
        kept = np.clip(ordered, ordered[cut], ordered[-1 - cut])
        spread = kept.std(axis=0)
        return cls(kept.mean(axis=0), 1 / np.where(spread > 1e-9, spread, np.inf))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.clip((values - self.centre) * self.factor, -_LIMIT, _LIMIT)


def standardised(values: np.ndarray) -> np.ndarray:
    """Columns as z-scores among these rows."""
    return Standardiser.fit(values)(values)
