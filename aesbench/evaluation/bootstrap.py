"""Whether a gap in QWK on these very prompts is more than the noise of their essays and of the seeds.

The t-test asks another question: whether the gap would hold on other prompts.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aesbench.data.corpus import Corpus
from aesbench.evaluation.significance import ALPHA, holm
from aesbench.metrics import qwk_of_sums
from aesbench.results.published import Grid
from aesbench.results.record import Predictions
from aesbench.results.row import Row

DRAWS = 1000


@dataclass(frozen=True)
class BootstrapTest:
    """The first row's mean QWK minus the second's, with its 95% percentile interval and two-sided p."""

    first: str
    second: str
    difference: float
    low: float
    high: float
    p: float
    p_holm: float


def resampled_qwk(rows: Sequence[Row], corpus: Corpus, grid: Grid) -> dict[str, np.ndarray]:
    """Each row's mean QWK over targets, in each draw.

    A draw takes each target's essays with replacement, the same for all rows, and each row's seeds likewise.
    """
    by_target: dict[str, list[np.ndarray]] = {row.name: [] for row in rows}
    for target, traits in grid.items():
        runs = {row.name: [row.predictions(run) for run in row.runs[target]] for row in rows}
        essays = np.unique(np.concatenate([corpus.locate(run.ids) for each in runs.values() for run in each]))
        draws = _generator(corpus.name, target).integers(len(essays), size=(DRAWS, len(essays)))
        counts = np.array([np.bincount(draw, minlength=len(essays)) for draw in draws], float)
        for name, seeds in runs.items():
            kappas = np.array([_kappas(run, corpus, traits, essays, counts) for run in seeds])
            drawn = _generator(corpus.name, target, name).integers(len(seeds), size=(len(seeds), DRAWS))
            by_target[name].append(kappas[drawn, np.arange(DRAWS)].mean(axis=0))
    return {name: _defined_mean(each) for name, each in by_target.items()}


def _generator(*names: str) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(name.encode()) for name in names])


def _kappas(
    run: Predictions, corpus: Corpus, traits: list[str], essays: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """A run's mean QWK over traits, with each of the ``essays`` counted as often as each draw says."""
    rows, kappas = corpus.locate(run.ids), []
    for trait in traits:
        gold = corpus.scores[rows, corpus.traits.index(trait)]
        scored = ~np.isnan(gold)
        g, p = gold[scored], corpus.scales_at(rows[0])[trait].round(run.scores[trait])[scored]
        terms = np.zeros((6, len(essays)))
        terms[:, np.searchsorted(essays, rows[scored])] = np.ones(len(g)), g, p, g * g, p * p, g * p
        kappas.append(qwk_of_sums(terms @ counts.T))
    return _defined_mean(kappas)


def _defined_mean(values: Sequence[np.ndarray]) -> np.ndarray:
    return np.ma.masked_invalid(values).mean(axis=0).filled(np.nan)


def bootstrap_tests(
    draws: Sequence[dict[str, np.ndarray]], headlines: dict[str, float], pairs: Sequence[tuple[str, str]]
) -> list[BootstrapTest]:
    """The tests of some pairs of rows, from their draws on each corpus. Corpora count equally."""
    gaps = [np.mean([each[first] - each[second] for each in draws], axis=0) for first, second in pairs]
    p = [min(1.0, 2 * (min(np.sum(gap <= 0), np.sum(gap >= 0)) + 1) / (DRAWS + 1)) for gap in gaps]
    intervals = [np.nanquantile(gap, [ALPHA / 2, 1 - ALPHA / 2]).tolist() for gap in gaps]
    return [
        BootstrapTest(first, second, headlines[first] - headlines[second], low, high, float(own), corrected)
        for (first, second), (low, high), own, corrected in zip(pairs, intervals, p, holm(p), strict=True)
    ]
