"""A row's predictions beside the true scores, and what its QWK loses to mean, spread and ranking."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from aesbench.data.corpus import Corpus
from aesbench.data.scale import Scale
from aesbench.errors import first_few, unknown
from aesbench.metrics import oracle_qwk, rounded_qwk
from aesbench.results.published import Grid
from aesbench.results.row import Row

LOSSES = ("Wrong mean", "Wrong spread", "Wrong ranking")


@dataclass(frozen=True, eq=False)
class Sample:
    """The scored essays of one cell, or of several cells on one scale.

    Attributes:
        rows: Their rows in the corpus.
        predicted: A line of unrounded scores for each seed. NaN where that seed did not test the essay, as
            with its shots on the few-shot track.
    """

    target: str
    trait: str
    scale: Scale
    rows: np.ndarray
    gold: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus, target: str, trait: str, rows: np.ndarray, predicted: np.ndarray) -> Self:
        """Those of the essays that have a true score, with the predictions clipped to the scale."""
        gold, scale = corpus.scores[rows, corpus.traits.index(trait)], corpus.scales_at(rows[0])[trait]
        scored = ~np.isnan(gold)
        clipped = np.clip(predicted[:, scored], scale.low, scale.high)
        return cls(target, trait, scale, rows[scored], gold[scored], clipped)

    @property
    def direction(self) -> int:
        """The sign that makes a difference of scores positive where the first is better."""
        return -1 if self.scale.descending else 1

    def seeds(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each seed, the places in this sample of the essays that it tested, and their predictions."""
        for values in self.predicted:
            if len(tested := np.flatnonzero(~np.isnan(values))):
                yield tested, values[tested]

    def over_seeds(self, measure: Callable[[np.ndarray, np.ndarray], ArrayLike]) -> np.ndarray:
        """The mean of a measure of each of ``seeds``."""
        return np.mean([np.asarray(measure(*seed)) for seed in self.seeds()], axis=0)


def samples_of(row: Row, corpus: Corpus, grid: Grid) -> list[Sample]:
    """A sample for each cell that has scored essays."""
    samples = []
    for target, traits in grid.items():
        runs = [row.predictions(record) for record in row.runs[target]]
        places = [corpus.locate(run.ids) for run in runs]
        rows = np.unique(np.concatenate(places))
        for trait in traits:
            predicted = np.full((len(runs), len(rows)), np.nan)
            for line, run, tested in zip(predicted, runs, places, strict=True):
                line[np.searchsorted(rows, tested)] = run.scores[trait]
            samples.append(Sample.of(corpus, target, trait, rows, predicted))
    return [sample for sample in samples if len(sample.rows)]


def pooled(samples: Sequence[Sample]) -> list[Sample]:
    """One sample for each trait and scale, named after its targets or ``all``. Scales are never mixed."""
    alike: dict[tuple[str, Scale], list[Sample]] = {}
    for sample in samples:
        alike.setdefault((sample.trait, sample.scale), []).append(sample)
    targets, found = {sample.target for sample in samples}, []
    for (trait, scale), parts in alike.items():
        name = "all" if 1 < len(parts) == len(targets) else first_few((part.target for part in parts), 3)
        seeds = np.arange(max(len(part.predicted) for part in parts))
        rows, gold = np.hstack([part.rows for part in parts]), np.hstack([part.gold for part in parts])
        # A target with fewer seeds than the others repeats its own.
        predicted = np.hstack([part.predicted[seeds % len(part.predicted)] for part in parts])
        found.append(Sample(name, trait, scale, rows, gold, predicted))
    return found


def chosen_trait(trait: str | None, traits: Sequence[str]) -> str:
    """The trait that was asked for; by default ``overall``, or else the first."""
    if trait is not None and trait not in traits:
        raise unknown("trait", trait, traits)
    return trait or ("overall" if "overall" in traits else traits[0])


def losses(sample: Sample) -> np.ndarray:
    """QWK, what the true mean would add, what the true spread would add after that, and the rest up to 1."""

    def measure(tested: np.ndarray, values: np.ndarray) -> np.ndarray:
        gold, scale = sample.gold[tested], sample.scale
        moved = values - values.mean() + gold.mean()
        steps = [rounded_qwk(gold, each, scale) for each in (values, moved)]
        return np.diff([0, *steps, oracle_qwk(gold, values, scale), 1])

    return sample.over_seeds(measure)


def losses_by_target(samples: Sequence[Sample]) -> dict[str, np.ndarray]:
    """The mean of ``losses`` over each target's traits whose QWK is defined."""
    found: dict[str, list[np.ndarray]] = {}
    for sample in samples:
        if not np.isnan(values := losses(sample)).any():
            found.setdefault(sample.target, []).append(values)
    return {target: np.mean(parts, axis=0) for target, parts in found.items()}
