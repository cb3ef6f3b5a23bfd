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
    own: those seen in ``fit``, or those of the cohort given to ``transform`` if ``fit`` saw fewer of its
    essays, as with a new prompt or a few shots.

    Attributes:
        extremes: A row of minima and a row of maxima for each of ``prompt_ids``, or one such pair if strict.
        sizes: The number of essays that each of those pairs comes from; empty if that is not known.
        z_scores: Standardise instead, without clipping. Each pair is then the mean, and that plus one
            deviation.
    """

    strict: bool
    prompt_ids: tuple[str, ...]
    extremes: np.ndarray
    sizes: tuple[int, ...] = ()
    z_scores: bool = False

    @classmethod
    def fit(cls, essays: Essays, features: np.ndarray, *, strict: bool, z_scores: bool = False) -> Self:
        """Remember the extremes of the source essays' features."""
        if strict:
            return cls(True, (), _extremes(features, z_scores)[None], (), z_scores)
        rows = {prompt.id: rows for prompt, rows in essays.by_prompt()}
        extremes = np.array([_extremes(features[each], z_scores) for each in rows.values()])
        return cls(False, tuple(rows), extremes, tuple(map(len, rows.values())), z_scores)

    def transform(self, essays: Essays, features: np.ndarray) -> np.ndarray:
        """The scaled features, a row for each essay."""
        if self.strict:
            return _scale(features, self.extremes[0], self.z_scores)
        known = dict(zip(self.prompt_ids, self.extremes, strict=True))
        sizes = dict(zip(self.prompt_ids, self.sizes, strict=False))
        scaled = np.zeros(features.shape)
        for prompt, rows in essays.by_prompt():
            cohort = features[rows]
            is_known = prompt.id in known and sizes.get(prompt.id, len(rows)) >= len(rows)
            extremes = known[prompt.id] if is_known else _extremes(cohort, self.z_scores)
            scaled[rows] = _scale(cohort, extremes, self.z_scores)
        return scaled

    def state(self) -> dict[str, np.ndarray]:
        """Numeric arrays for ``np.savez`` or safetensors."""
        ids = "".join(f"{id_}\0" for id_ in self.prompt_ids).encode()
        return {
            "strict": np.array([self.strict]),
            "prompt_ids": np.array(list(ids), np.uint8),
            "extremes": self.extremes,
            "z_scores": np.array([self.z_scores]),
            "sizes": np.array(self.sizes, np.int64),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray]) -> Self:
        """The scaler whose ``state`` this is."""
        ids = state["prompt_ids"].tobytes().decode().split("\0")[:-1]
        sizes, z_scores = tuple(map(int, state.get("sizes", ()))), bool(np.any(state.get("z_scores", False)))
        return cls(bool(state["strict"].item()), tuple(ids), state["extremes"], sizes, z_scores)


def _extremes(features: np.ndarray, z_scores: bool) -> np.ndarray:
    """The values that become 0 and 1."""
    if z_scores:
        mean, spread = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
        return np.array([mean, mean + spread * (spread > 1e-9)])
    return np.array([features.min(axis=0), features.max(axis=0)], float)


def _scale(features: np.ndarray, extremes: np.ndarray, z_scores: bool) -> np.ndarray:
    low, high = extremes
    scaled = (features - low) / np.where(high > low, high - low, np.inf)
    return scaled if z_scores else np.clip(scaled, 0, 1)
