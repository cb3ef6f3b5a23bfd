"""Scaling features to 0..1, as each track allows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

if TYPE_CHECKING:
    from aesbench.data.essays import Essays


@dataclass(frozen=True, eq=False)
class FeatureScaler:
    """Min-max scaling of any feature columns. Results are clipped to 0..1, and a constant column becomes 0.

    A strict scaler uses the extremes of all the essays that it was fitted on. Otherwise each prompt has its
    own: those seen in ``fit`` or, for a new prompt id, those of the cohort given to ``transform``.

    Attributes:
        extremes: A row of minima and a row of maxima for each of ``prompt_ids``, or one such pair if strict.
    """

    strict: bool
    prompt_ids: tuple[str, ...]
    extremes: np.ndarray

    @classmethod
    def fit(cls, essays: Essays, features: np.ndarray, *, strict: bool) -> Self:
        """Remember the extremes of the source essays' features."""
        if strict:
            return cls(True, (), _extremes(features)[None])
        found = {prompt.id: _extremes(features[rows]) for prompt, rows in essays.by_prompt()}
        return cls(False, tuple(found), np.array(list(found.values())))

    def transform(self, essays: Essays, features: np.ndarray) -> np.ndarray:
        """The scaled features, a row for each essay."""
        if self.strict:
            return _scale(features, self.extremes[0])
        known = dict(zip(self.prompt_ids, self.extremes, strict=True))
        scaled = np.zeros(features.shape)
        for prompt, rows in essays.by_prompt():
            cohort = features[rows]
            scaled[rows] = _scale(cohort, known[prompt.id] if prompt.id in known else _extremes(cohort))
        return scaled

    def state(self) -> dict[str, np.ndarray]:
        """Numeric arrays for ``np.savez`` or safetensors."""
        ids = "".join(f"{id_}\0" for id_ in self.prompt_ids).encode()
        return {
            "strict": np.array([self.strict]),
            "prompt_ids": np.array(list(ids), np.uint8),
            "extremes": self.extremes,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray]) -> Self:
        """The scaler whose ``state`` this is."""
        ids = state["prompt_ids"].tobytes().decode().split("\0")[:-1]
        return cls(bool(state["strict"].item()), tuple(ids), state["extremes"])


def _extremes(features: np.ndarray) -> np.ndarray:
    return np.array([features.min(axis=0), features.max(axis=0)], float)


def _scale(features: np.ndarray, extremes: np.ndarray) -> np.ndarray:
    low, high = extremes
    return np.clip((features - low) / np.where(high > low, high - low, np.inf), 0, 1)
