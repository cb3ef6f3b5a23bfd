"""Prompts and corpora."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from aesbench.data.scale import Scale
from aesbench.files import digest

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Range:
    """The numbers that define a scale. Fingerprints hold these, so this class never gains a field."""

    low: float
    high: float
    step: float


@dataclass(frozen=True)
class Prompt:
    """A writing task.

    Attributes:
        scales: One for each scored trait.
        task, grade, genre: Its description, for models that say ``reads_prompts``.
        wording, passage, rubrics: The task as the writers saw it, the text that they wrote about, and each
            trait's rubric, for models that say ``reads_rubrics``.
    """

    id: str
    scales: Mapping[str, Scale]
    task: str = ""
    grade: int | None = None
    genre: str | None = None
    wording: str = ""
    passage: str = ""
    rubrics: Mapping[str, str] = field(default_factory=dict)

    @property
    def ranges(self) -> dict[str, Range]:
        """Each trait's scale, reduced to what can change a result."""
        return {trait: Range(scale.worst, scale.best, scale.step) for trait, scale in self.scales.items()}


@dataclass(frozen=True, eq=False)
class Corpus:
    """Scored essays on their prompts' own scales. Every array has one row for each essay.

    Attributes:
        ids, prompt_ids, texts: Object arrays of ``str``.
        scores: One column for each of ``traits``; NaN where an essay has no such score.
        ratings: For a trait, two columns with two raters' independent scores; NaN where missing.
        groups: Subgroup columns, such as gender, as object arrays of ``str``. Only reports read them.
        labels: Further numeric annotations that models may train on, such as error flags; NaN where missing.
        folds: The within-prompt fold of each essay, from 0, if the corpus brings its own.
        prompt_folds: Groups of prompts that are held out together across prompts, with one fit for each.
        caveat: How this copy differs from the corpus that its name stands for, such as ``partial``.
        credit: Who made the data, and on what terms.
        notes: What the import left out or noticed.
    """

    name: str
    prompts: Mapping[str, Prompt]
    traits: tuple[str, ...]
    ids: np.ndarray
    prompt_ids: np.ndarray
    texts: np.ndarray
    scores: np.ndarray
    ratings: Mapping[str, np.ndarray] = field(default_factory=dict)
    groups: Mapping[str, np.ndarray] = field(default_factory=dict)
    labels: Mapping[str, np.ndarray] = field(default_factory=dict)
    folds: np.ndarray | None = None
    synthetic: bool = False
    credit: str = ""
    notes: tuple[str, ...] = ()
    prompt_folds: tuple[tuple[str, ...], ...] = ()
    caveat: str = ""

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of what can change any model's result: essays, scores, ranges, labels and folds."""
        scales = {id_: prompt.ranges for id_, prompt in self.prompts.items()}
        essays = (self.ids, self.prompt_ids, self.texts, self.scores)
        return digest(self.traits, scales, essays, dict(self.labels), self.folds, *self.prompt_folds)

    @property
    def label(self) -> str:
        return corpus_label(self.name, self.synthetic, self.caveat)

    @cached_property
    def scored(self) -> np.ndarray:
        """True where an essay has a score for a trait."""
        return ~np.isnan(self.scores)

    def to_pandas(self) -> "pd.DataFrame":
        """A line for each essay, with its id, prompt, text, scores, subgroups, labels and ratings."""
        import pandas as pd

        essays = {"essay_id": self.ids, "prompt": self.prompt_ids, "text": self.texts}
        scores = dict(zip(self.traits, self.scores.T, strict=True))
        raters = {
            f"{trait}_rater_{n + 1}": pair[:, n] for trait, pair in self.ratings.items() for n in (0, 1)
        }
        return pd.DataFrame({**essays, **scores, **self.groups, **self.labels, **raters})

    def rows(self, *prompt_ids: str) -> np.ndarray:
        """The row numbers of the essays on these prompts."""
        parts = [self._rows_by_prompt[id_] for id_ in set(prompt_ids) if id_ in self._rows_by_prompt]
        return np.sort(np.concatenate([np.empty(0, np.intp), *parts]))

    def locate(self, ids: Iterable[str]) -> np.ndarray:
        """The row numbers of the essays with these ids."""
        return np.array([self._row_by_id[id_] for id_ in ids], np.intp)

    def scales_at(self, row: int) -> Mapping[str, Scale]:
        """The scales of the essay in this row."""
        return self.prompts[self.prompt_ids[row]].scales

    @cached_property
    def _rows_by_prompt(self) -> dict[str, np.ndarray]:
        rows = defaultdict(list)
        for row, id_ in enumerate(self.prompt_ids):
            rows[id_].append(row)
        return {id_: np.array(each, np.intp) for id_, each in rows.items()}

    @cached_property
    def _row_by_id(self) -> dict[str, int]:
        return {id_: row for row, id_ in enumerate(self.ids)}


def corpus_label(name: str, synthetic: bool, caveat: str) -> str:
    """A corpus's name as it is shown, with what a reader must know about this copy."""
    remarks = "; ".join(filter(None, ["synthetic" if synthetic else "", caveat]))
    return f"{name} ({remarks})" if remarks else name
