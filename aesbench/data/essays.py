"""Essays as a model sees them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from aesbench.data.corpus import Prompt


@dataclass(frozen=True, eq=False)
class Essays:
    """Essays without scores. ``ids``, ``prompt_ids`` and ``texts`` are object arrays of ``str``."""

    ids: np.ndarray
    prompt_ids: np.ndarray
    texts: np.ndarray
    prompts: Mapping[str, Prompt]

    @staticmethod
    def of(texts: Iterable[str], prompt: Prompt, ids: Iterable[str] | None = None) -> "Essays":
        """Essays on one prompt, numbered from 1 unless ``ids`` are given."""
        column = np.array(list(texts), object)
        names = np.array(list(map(str, range(1, len(column) + 1)) if ids is None else ids), object)
        return Essays(names, np.full(len(column), prompt.id, object), column, {prompt.id: prompt})

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: np.ndarray | slice) -> Self:
        """The essays at these row numbers, or where this mask is true."""
        return replace(self, ids=self.ids[rows], prompt_ids=self.prompt_ids[rows], texts=self.texts[rows])

    def by_prompt(self) -> Iterator[tuple[Prompt, np.ndarray]]:
        """Each prompt that has essays here, with their row numbers."""
        rows = defaultdict(list)
        for row, id_ in enumerate(self.prompt_ids):
            rows[id_].append(row)
        return ((prompt, np.array(rows[prompt.id])) for prompt in self.prompts.values() if prompt.id in rows)


@dataclass(frozen=True, eq=False)
class ScoredEssays(Essays):
    """Source essays with their scores.

    Attributes:
        scores: Normalised to 0..1, one column for each of ``traits``; NaN where a trait is absent.
        labels: The corpus's further annotations, if it has any.
    """

    traits: tuple[str, ...]
    scores: np.ndarray
    labels: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def mask(self) -> np.ndarray:
        """True where an essay has a score for a trait."""
        return ~np.isnan(self.scores)

    def take(self, rows: np.ndarray | slice) -> Self:
        labels = {name: values[rows] for name, values in self.labels.items()}
        return replace(super().take(rows), scores=self.scores[rows], labels=labels)

    def __add__(self, other: Self) -> Self:
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)])
            for name in ("ids", "prompt_ids", "texts", "scores")
        }
        labels = {name: np.concatenate([values, other.labels[name]]) for name, values in self.labels.items()}
        return replace(self, prompts={**self.prompts, **other.prompts}, labels=labels, **columns)
