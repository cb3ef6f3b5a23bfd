"""Score scales."""

import math
import re
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from aesbench.data.numerals import DASHES, readings_of
from aesbench.errors import AesbenchError

_TOLERANCE = 1e-6
_OUT_OF = re.compile(r"(?!\d+ 1/2$)(?P<part>[^/]+?) ?(?:%|(?:/|out of) ?(?P<whole>[\d.,]+))")


@dataclass(frozen=True)
class Scale:
    """The declared scores of one trait: ``low``, ``low + step``, ... ``high``.

    Attributes:
        descending: ``low`` is the best score. ``Scale(6, 1)`` is short for ``Scale(1, 6, descending=True)``.
        levels: The scores' names from worst to best, if they have names. Their numbers are 0, 1, 2 and so on.
    """

    low: float
    high: float
    step: float = 1.0
    descending: bool = False
    levels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.low > self.high:
            object.__setattr__(self, "descending", True)
        for name, value in zip(
            ("low", "high", "step"), (*sorted([self.low, self.high]), self.step), strict=True
        ):
            object.__setattr__(self, name, float(value))
        if not (self.step > 0 and 1 - _TOLERANCE < (self.high - self.low) / self.step < math.inf):
            raise AesbenchError(f"The range {self} needs two scores or more, and a step that fits in it.")
        if not self.contains(self.high):
            raise AesbenchError(f"The range {self} does not reach {self.best:g} in steps of {self.step:g}.")
        if self.levels and len(set(map(_level_key, self.levels)) - {""}) != self.points:
            raise AesbenchError(f"The range {self} needs a different name for each level.")

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read ``WORST:BEST``, ``WORST:BEST:STEP``, or the names of the levels, as in ``F,D,C,B,A``."""
        levels = tuple(level.strip() for level in text.split(","))
        if ":" not in text and len(levels) > 1 and not (len(levels) == 2 and all(map(str.isdecimal, levels))):
            return cls(0, len(levels) - 1, levels=levels)
        try:
            worst, best, step = map(
                float, [*text.split(":"), "1"] if text.count(":") == 1 else text.split(":")
            )
        except ValueError:
            raise AesbenchError(
                f"'{text}' is not a range. Write it from worst to best, as in 1:6, 6:1, 1:5:0.5 or F,D,C,B,A."
            ) from None
        return cls(worst, best, step)

    def __str__(self) -> str:
        numbers = f"{self.worst:g}:{self.best:g}" + ("" if self.step == 1 else f":{self.step:g}")
        return ",".join(self.levels) or numbers

    @property
    def worst(self) -> float:
        return self.high if self.descending else self.low

    @property
    def best(self) -> float:
        return self.low if self.descending else self.high

    @property
    def rising(self) -> "Scale":
        """The same numbers with the highest as the best, and no names. Models are given this."""
        return Scale(self.low, self.high, self.step)

    @property
    def points(self) -> int:
        """The number of valid scores."""
        return round((self.high - self.low) / self.step) + 1

    def label(self, score: float) -> str:
        """A valid score as the user writes it."""
        return self.levels[round(score)] if self.levels else f"{score:.10g}"

    def readings(self, text: str) -> set[float]:
        """The numbers that a mark can mean here: ``B+``, ``3,5``, ``3½``, ``4/6`` or ``85%``.

        They need not be valid scores. There are two if the text is ambiguous, as ``1,000`` is.
        """
        if self.levels:
            return {float(n) for n, level in enumerate(self.levels) if _level_key(level) == _level_key(text)}
        if (out_of := _OUT_OF.fullmatch(text)) and not self.descending:
            parts, whole = readings_of(out_of["part"]), readings_of(out_of["whole"] or "100")
            if self.high in whole:
                return parts
            # A percentage of 1:6 could count from 0 or from 1.
            return {part * self.high / 100 for part in parts if self.low == 0 and not out_of["whole"]}
        return readings_of(text)

    def normalise(self, scores: ArrayLike) -> np.ndarray:
        """Map this scale to 0..1, from worst to best."""
        return (np.asarray(scores, float) - self.worst) / (self.best - self.worst) + 0.0

    def denormalise(self, values: ArrayLike) -> np.ndarray:
        """Map 0..1 to this scale, clipped and unrounded."""
        return np.clip(np.asarray(values, float), 0, 1) * (self.best - self.worst) + self.worst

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


def _level_key(name: str) -> object:
    """What two spellings of a level share, such as ``b -`` and ``B-``, or ``02`` and ``2.0``."""
    key = "".join(name.casefold().translate(DASHES).split())
    return min(readings_of(key), default=key)
