"""Score scales."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from aesbench.errors import AesbenchError

_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Scale:
    """The declared scores of one trait: ``low``, ``low + step``, ... ``high``."""

    low: float
    high: float
    step: float = 1.0

    def __post_init__(self) -> None:
        for name in ("low", "high", "step"):
            object.__setattr__(self, name, float(getattr(self, name)))
        if not (self.step > 0 and 1 - _TOLERANCE < (self.high - self.low) / self.step < math.inf):
            raise AesbenchError(f"The range {self} must run from low to high, with a step that fits in it.")
        if not self.contains(self.high):
            raise AesbenchError(f"The range {self} does not reach {self.high:g} in steps of {self.step:g}.")

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read ``LO:HI`` or ``LO:HI:STEP``."""
        try:
            return cls(*map(float, text.split(":")))
        except (TypeError, ValueError):
            raise AesbenchError(
                f"'{text}' is not a range. Write LO:HI or LO:HI:STEP, as in 1:5:0.5."
            ) from None

    def __str__(self) -> str:
        return f"{self.low:g}:{self.high:g}" + ("" if self.step == 1 else f":{self.step:g}")

    @property
    def points(self) -> int:
        """The number of valid scores."""
        return round((self.high - self.low) / self.step) + 1

    def normalise(self, scores: ArrayLike) -> np.ndarray:
        """Map this scale to 0..1."""
        return (np.asarray(scores, float) - self.low) / (self.high - self.low)

    def denormalise(self, values: ArrayLike) -> np.ndarray:
        """Map 0..1 to this scale, clipped and unrounded."""
        return np.clip(np.asarray(values, float), 0, 1) * (self.high - self.low) + self.low

    def round(self, scores: ArrayLike) -> np.ndarray:
        """The nearest valid scores. Halves go to the even multiple of the step."""
        offset = math.remainder(self.low, self.step)
        nearest = np.rint((np.asarray(scores, float) - offset) / self.step) * self.step + offset
        return np.clip(nearest.round(10), self.low, self.high) + 0.0  # Adding zero turns -0 into 0.

    def contains(self, scores: ArrayLike) -> np.ndarray:
        """Which of the scores are valid ones."""
        steps = (np.asarray(scores, float) - self.low) / self.step
        nearest = np.rint(steps)
        return (np.abs(steps - nearest) < _TOLERANCE) & (nearest >= 0) & (nearest < self.points)
