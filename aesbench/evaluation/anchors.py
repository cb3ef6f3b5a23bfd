"""Choosing a few essays to mark, and moving a model's predictions to agree with those marks.

The three constants are round prior beliefs about any cross-prompt scorer. None was fitted to a corpus.
"""

import math

import numpy as np

from aesbench.data.scale import Scale
from aesbench.errors import AesbenchError

EXPLAINED = 0.5  # The share of the marks' variance that a model's ranking explains.
MEAN_PRIOR_SD = 0.5  # How far its mean on a new prompt is typically off, in standard deviations.
SPREAD_PRIOR_SD = 0.25  # The same for the logarithm of its spread.


def pick_anchors(predictions: np.ndarray, k: int, rng: np.random.Generator | None = None) -> np.ndarray:
    """The row numbers of ``k`` essays, from the weakest prediction to the strongest.

    ``predictions`` has a column for each trait. The essays are ranked by the mean of the standardised columns
    and cut into ``k`` equal bands. Each band gives its middle essay, or with ``rng`` a random one.
    """
    n = len(predictions)
    if not 1 <= k <= n:
        raise AesbenchError(f"Cannot pick {k} of {n} essays.")
    columns = np.asarray(predictions, float).reshape(n, -1).T
    z = np.sum([_standardised(column) for column in columns], axis=0)
    edges = np.arange(k + 1) * n // k
    if rng is None:
        return np.argsort(z, kind="stable")[(edges[:-1] + edges[1:]) // 2]
    return np.lexsort((rng.random(n), z))[rng.integers(edges[:-1], edges[1:])]


def calibrate(predictions: np.ndarray, anchors: np.ndarray, marks: np.ndarray, scale: Scale) -> np.ndarray:
    """One trait's predictions in the same order, with the mean and spread that the anchors' marks imply.

    Everything is on ``scale``. The result is clipped to it and unrounded. NaN marks are ignored, and with no
    others the predictions stay as they are.
    """
    predictions, marks = np.asarray(predictions, float), np.asarray(marks, float)
    marked = ~np.isnan(marks)
    if not marked.any():
        return np.clip(predictions, scale.low, scale.high)
    mean, spread = mean_and_spread(predictions, np.asarray(anchors, int)[marked], marks[marked], scale)
    return np.clip(mean + spread * _standardised(predictions), scale.low, scale.high)


def mean_and_spread(
    predictions: np.ndarray, anchors: np.ndarray, marks: np.ndarray, scale: Scale
) -> tuple[float, float]:
    """The mean and standard deviation of the whole cohort's marks, estimated from one anchor or more."""
    z, k = _standardised(predictions), len(anchors)
    if not z.any():
        return marks.mean(), 0

    spread = float(predictions.std())
    if k > 1:
        # The anchors may be more or less spread out than their cohort. Rounding hides step² / 12 of variance.
        variance_ratio = EXPLAINED * z[anchors].var(ddof=1) + 1 - EXPLAINED
        estimate = math.sqrt(marks.var(ddof=1) / variance_ratio + scale.step**2 / 12)
        error = math.sqrt((1 - EXPLAINED**2) / (2 * (k - 1)))
        spread = math.exp(_blend(math.log(estimate), error, math.log(spread), SPREAD_PRIOR_SD))
    estimate = marks.mean() - math.sqrt(EXPLAINED) * spread * z[anchors].mean()
    error = spread * math.sqrt((1 - EXPLAINED) / k)
    return _blend(estimate, error, predictions.mean(), MEAN_PRIOR_SD * spread), spread


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std() if np.ptp(values) > 0 else np.zeros(len(values))


def _blend(estimate: float, error: float, prior: float, prior_sd: float) -> float:
    """Shrink an estimate towards a prior with Cauchy tails, which counts less the further off it is."""
    variance = (prior_sd**2 + (estimate - prior) ** 2) / 2
    return estimate + (prior - estimate) * error**2 / (error**2 + variance)
