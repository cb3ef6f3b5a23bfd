"""Agreement with the true scores and with two raters, as RSMTool defines it. See docs/audit.md."""

import math

import numpy as np

from aesbench.data.scale import Scale
from aesbench.metrics import pearson, qwk


def agreement(first: np.ndarray, second: np.ndarray, scale: Scale) -> dict[str, float]:
    """QWK, exact and adjacent agreement of rounded scores, and Pearson's r of unrounded ones.

    Adjacent means within one point, or within one step if that is larger.
    """
    rounded = scale.round(second)
    gaps = np.abs(first - rounded).round(9)
    return {
        "qwk": qwk(first, rounded),
        "exact": float(np.mean(gaps == 0)),
        "adjacent": float(np.mean(gaps <= max(1, scale.step))),
        "r": pearson(first, second),
    }


def smd(gold: np.ndarray, predicted: np.ndarray) -> float:
    """The standardised mean difference, in standard deviations of the true scores."""
    return float((predicted.mean() - gold.mean()) / gold.std(ddof=1)) if np.ptp(gold) else math.nan


def prmse(ratings: np.ndarray, predicted: np.ndarray) -> float:
    """The share of the variance of error-free scores that the predictions account for.

    ``ratings`` has two columns. Every essay has one rating at least, and some have both.
    """
    counts, means = (~np.isnan(ratings)).sum(axis=1), np.nanmean(ratings, axis=1)
    essays, total = len(counts), counts.sum()
    rater_error = np.nanmean((ratings[:, 0] - ratings[:, 1]) ** 2) / 2
    spread = counts @ (means - np.nanmean(ratings)) ** 2 - (essays - 1) * rater_error
    if spread <= 0:  # The raters differ as much as the essays do.
        return math.nan
    variance = spread / (total - counts @ counts / total)
    squared_error = (counts @ (means - predicted) ** 2 - essays * rater_error) / total
    return float(1 - squared_error / variance)


def raters_scale(ratings: np.ndarray, gold: np.ndarray, scale: Scale) -> tuple[Scale, int]:
    """One rater's scale, and how many ratings a true score adds up: 2 for their sum, and otherwise 1.

    Where a true score is the mean of two ratings, a rater's steps are twice as large as the scale's.
    """
    both = ~np.isnan(ratings).any(axis=1)
    sums = ratings[both].sum(axis=1)
    added = 2 if np.abs(gold[both] - sums).mean() < np.abs(gold[both] - sums / 2).mean() else 1

    def in_steps_of(step: float) -> Scale:
        low, steps = scale.low / added, math.ceil(round((scale.high - scale.low) / added / step, 9))
        return Scale(low, low + steps * step, step)

    coarse, given = in_steps_of(2 * scale.step), ratings[~np.isnan(ratings)]
    averaged = added == 1 and coarse.contains(given).all() and not coarse.contains(gold).all()
    return coarse if averaged else in_steps_of(scale.step), added


def against_raters(ratings: np.ndarray, predicted: np.ndarray, scale: Scale) -> dict[str, float]:
    """The raters' agreement, and the model's with the first of them. All is on one rater's ``scale``.

    The model is set against one rater because a sum or mean of two is easier to predict than either.
    """
    has = ~np.isnan(ratings)
    first, both, rated = has[:, 0], has.all(axis=1), has.any(axis=1)
    raters = agreement(ratings[both, 0], ratings[both, 1], scale)
    model = agreement(ratings[first, 0], predicted[first], scale)
    return {
        **{f"raters_{name}": value for name, value in raters.items()},
        "qwk_degradation": model["qwk"] - raters["qwk"],
        "r_degradation": model["r"] - raters["r"],
        "disattenuated_r": model["r"] / math.sqrt(raters["r"]) if raters["r"] > 0 else math.nan,
        "prmse": prmse(ratings[rated], predicted[rated]),
    }
