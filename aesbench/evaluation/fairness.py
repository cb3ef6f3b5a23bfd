"""Subgroups' differences of standardised means and QWKs, and RSMTool's three regressions.

``groups`` numbers the subgroup of each essay of a sample, from 0 for the largest.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np
from scipy.special import fdtrc, stdtrit

from aesbench.evaluation.diagnostics import Sample
from aesbench.metrics import qwk

RESAMPLES = 500


def _standardised(scores: np.ndarray) -> np.ndarray:
    return (scores - scores.mean()) / scores.std(ddof=1) if np.ptp(scores) else np.full(len(scores), np.nan)


def dsm_and_qwk(sample: Sample, groups: np.ndarray, shown: Sequence[int]) -> np.ndarray:
    """For each shown subgroup, its DSM and its QWK, each as a value and the ends of a 95% interval.

    The interval is a percentile bootstrap over essays, whose resamples take the seeds in turn.
    """

    def measure(essays: np.ndarray, values: np.ndarray) -> np.ndarray:
        gold, rounded, own = sample.gold[essays], sample.scale.round(values), groups[essays]
        gaps, figures = _standardised(values) - _standardised(gold), np.full((len(shown), 2), np.nan)
        for line, group in zip(figures, shown, strict=True):
            if (members := own == group).any():
                line[:] = sample.direction * gaps[members].mean(), qwk(gold[members], rounded[members])
        return figures

    random, resampled = np.random.default_rng(0), []
    for essays, values in islice(cycle(sample.seeds()), RESAMPLES):
        drawn = random.integers(len(essays), size=len(essays))
        resampled.append(measure(essays[drawn], values[drawn]))
    return np.stack([sample.over_seeds(measure), *np.apply_along_axis(_middle, 0, resampled)], axis=-1)


def _middle(values: np.ndarray) -> np.ndarray:
    """The ends of the middle 95% of the values that are defined."""
    values = values[~np.isnan(values)]
    return np.quantile(values, [0.025, 0.975]) if len(values) else np.full(2, np.nan)


@dataclass(frozen=True)
class Regression:
    """What the subgroups explain of an error.

    Attributes:
        r2: The adjusted R² that they add, and ``p`` the F-test of that.
        contrasts: For each subgroup, its difference from the largest, with the ends of a 95% interval.
    """

    r2: float
    p: float
    contrasts: np.ndarray


def regressions(sample: Sample, groups: np.ndarray) -> dict[str, Regression]:
    """Overall score accuracy, overall score difference, and score difference given the true score.

    Each essay counts once, with its mean error or mean squared error over the seeds.
    """
    errors = sample.direction * (sample.predicted - sample.gold)
    error, squared = np.nanmean(errors, axis=0), np.nanmean(errors**2, axis=0)
    constant, levels = np.zeros(len(groups), int), np.unique(sample.gold, return_inverse=True)[1]
    return {
        "accuracy": _regress(squared, groups, constant),
        "difference": _regress(error, groups, constant),
        "conditional": _regress(error, groups, levels),
    }


def _regress(outcome: np.ndarray, groups: np.ndarray, levels: np.ndarray) -> Regression:
    """Least squares on the subgroups, beside an intercept for each level, against those intercepts alone."""
    essays, sizes = len(outcome), np.bincount(levels)

    def centred(column: np.ndarray) -> np.ndarray:  # Taking out each level's mean fits its intercept.
        return column - (np.bincount(levels, column) / sizes)[levels]

    design = np.column_stack([centred(1.0 * (groups == group)) for group in range(1, groups.max() + 1)])
    within, gram = centred(outcome), design.T @ design
    inverse = np.linalg.pinv(gram, 1e-10, hermitian=True)
    estimates, identified = inverse @ (design.T @ within), np.diag(inverse @ gram)
    added, null_freedom = round(identified.sum()), essays - len(sizes)
    freedom, contrasts = null_freedom - added, np.full((groups.max() + 1, 3), np.nan)
    if not (added and freedom > 0 and within @ within > 1e-12):
        return Regression(math.nan, math.nan, contrasts)
    null_error, error = within @ within, np.sum((within - design @ estimates) ** 2)
    variance = error / freedom
    margins = stdtrit(freedom, 0.975) * np.sqrt(variance * np.diag(inverse).clip(0))
    contrasts[1:] = np.column_stack([estimates, estimates - margins, estimates + margins])
    contrasts[1:][identified < 1 - 1e-6] = np.nan  # The subgroup cannot be told apart from the true score.
    f = max(null_error - error, 0) / added / variance if variance else math.inf
    r2 = (null_error / null_freedom - variance) / outcome.var(ddof=1)
    return Regression(float(r2), float(fdtrc(added, freedom, f)), contrasts)
