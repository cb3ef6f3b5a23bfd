"""Agreement between gold scores and predictions."""

import numpy as np
from numpy.typing import ArrayLike

from aesbench.data.scale import Scale


def qwk(gold: ArrayLike, predicted: ArrayLike) -> float:
    """Quadratic weighted kappa, with unused score levels counted; NaN if the gold scores do not vary.

    QWK = 2 cov(g, p) / (var(g) + var(p) + (mean(g) - mean(p))²), which equals the confusion-matrix form.
    """
    g, p = np.asarray(gold, float), np.asarray(predicted, float)
    if len(g) == 0 or np.ptp(g) == 0:
        return np.nan
    if np.ptp(p) == 0:
        return 0.0
    covariance = np.mean((g - g.mean()) * (p - p.mean()))
    return float(2 * covariance / (g.var() + p.var() + (g.mean() - p.mean()) ** 2))


def pearson(gold: ArrayLike, predicted: ArrayLike) -> float:
    """Pearson's r; NaN if either side does not vary."""
    g, p = np.asarray(gold, float), np.asarray(predicted, float)
    if len(g) == 0 or np.ptp(g) == 0 or np.ptp(p) == 0:
        return np.nan
    return float(np.corrcoef(g, p)[0, 1])


def cell_metrics(gold: np.ndarray, predicted: np.ndarray, scale: Scale) -> dict[str, float]:
    """Every metric of one cell, from scores on its own scale.

    ``qwk`` and ``s1`` (share of wrong scores) round the predictions. ``s2`` (mean absolute error), ``s3``
    (mean squared error) and ``pc`` (Pearson's r) only clip them. The means and standard deviations let ``pc``
    be pooled over cells without the gold scores.
    """
    rounded, clipped = scale.round(predicted), np.clip(predicted, scale.low, scale.high)
    return {
        "qwk": qwk(gold, rounded),
        "s1": float(np.mean(np.abs(gold - rounded) > scale.step / 2)),
        "s2": float(np.mean(np.abs(gold - clipped))),
        "s3": float(np.mean((gold - clipped) ** 2)),
        "pc": pearson(gold, clipped),
        "gold_mean": float(gold.mean()),
        "gold_sd": float(gold.std()),
        "predicted_mean": float(clipped.mean()),
        "predicted_sd": float(clipped.std()),
    }
