"""Looking inside a row's QWK: agreement, what is lost to mean, spread and ranking, and subgroups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from aesbench.data.corpus import Corpus
from aesbench.data.scale import Scale
from aesbench.metrics import pearson, qwk
from aesbench.results.published import Grid
from aesbench.results.row import Row

LOSSES = ("Wrong mean", "Wrong spread", "Wrong ranking")
MIN_GROUP = 10


@dataclass(frozen=True, eq=False)
class Sample:
    """One cell's scored essays: their ``rows`` in the corpus, and a line of ``predicted`` for each seed."""

    target: str
    trait: str
    scale: Scale
    rows: np.ndarray
    gold: np.ndarray
    predicted: np.ndarray

    def over_seeds(self, measure: Callable[[np.ndarray], Sequence[float]]) -> np.ndarray:
        return np.mean([measure(values) for values in self.predicted], axis=0)


def samples_of(row: Row, corpus: Corpus, grid: Grid) -> list[Sample]:
    samples = []
    for target, traits in grid.items():
        runs = [row.predictions(record) for record in row.runs[target]]
        places = [corpus.locate(run.ids) for run in runs]
        rows = np.sort(places[0])
        for trait in traits:
            gold = corpus.scores[rows, corpus.traits.index(trait)]
            predicted = np.array(
                [np.array(run.scores[trait])[np.argsort(at)] for run, at in zip(runs, places, strict=True)]
            )
            scale, scored = corpus.scales_at(rows[0])[trait], ~np.isnan(gold)
            samples.append(Sample(target, trait, scale, rows[scored], gold[scored], predicted[:, scored]))
    return samples


def agreement(first: np.ndarray, second: np.ndarray, step: float) -> tuple[float, float, float]:
    """QWK, the share of equal scores, and the share at most one step apart."""
    steps = np.abs(first - second) / step
    return qwk(first, second), float(np.mean(steps < 0.5)), float(np.mean(steps < 1.5))


def model_agreement(sample: Sample) -> np.ndarray:
    """``agreement``, Pearson's r, and the standardised mean difference (mean(p) - mean(g)) / sd(g)."""
    gold, scale = sample.gold, sample.scale

    def measure(values: np.ndarray) -> list[float]:
        rounded = scale.round(values)
        difference = (rounded.mean() - gold.mean()) / gold.std() if np.ptp(gold) else np.nan
        return [*agreement(gold, rounded, scale.step), pearson(gold, values), difference]

    return sample.over_seeds(measure)


def human_agreement(sample: Sample, corpus: Corpus) -> tuple[float, float, float] | None:
    """The ``agreement`` of the two raters, if the cell has two."""
    pairs = corpus.ratings[sample.trait][sample.rows] if sample.trait in corpus.ratings else np.empty((0, 2))
    pairs = pairs[~np.isnan(pairs).any(axis=1)]
    return agreement(pairs[:, 0], pairs[:, 1], sample.scale.step) if len(pairs) else None


def losses(sample: Sample) -> np.ndarray:
    """QWK, what the true mean would add, what the true spread would add after that, and the rest up to 1."""
    gold = sample.gold

    def measure(values: np.ndarray) -> list[float]:
        centred = values - values.mean()
        stretched = centred * gold.std() / values.std() if np.ptp(values) else centred
        steps = (values, centred + gold.mean(), stretched + gold.mean())
        return list(np.diff([0, *(qwk(gold, sample.scale.round(step)) for step in steps), 1]))

    return sample.over_seeds(measure)


def losses_by_target(samples: Sequence[Sample]) -> dict[str, np.ndarray]:
    """The mean of ``losses`` over each target's traits whose QWK is defined."""
    found: dict[str, list[np.ndarray]] = {}
    for sample in samples:
        if np.ptp(sample.gold):
            found.setdefault(sample.target, []).append(losses(sample))
    return {target: np.mean(parts, axis=0) for target, parts in found.items()}


def subgroup_differences(
    samples: Sequence[Sample], groups: np.ndarray
) -> dict[str, tuple[int, dict[str, float]]]:
    """For each subgroup: its size, and by trait how far the model favours it over the others on its prompt.

    That is its mean error, less the mean error of all essays in the cell, in standard deviations of the gold.
    """
    errors: dict[str, np.ndarray] = {}
    for sample in samples:
        if np.ptp(sample.gold):
            error = (sample.scale.round(sample.predicted).mean(axis=0) - sample.gold) / sample.gold.std()
            errors.setdefault(sample.trait, np.full(len(groups), np.nan))[sample.rows] = error - error.mean()
    found = {}
    for name in sorted(set(groups) - {""}):
        own = {trait: ~np.isnan(column) & (groups == name) for trait, column in errors.items()}
        if means := {
            trait: float(errors[trait][at].mean()) for trait, at in own.items() if at.sum() >= MIN_GROUP
        }:
            found[name] = (int(np.any(list(own.values()), axis=0).sum()), means)
    return found
