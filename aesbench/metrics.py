"""Agreement between gold scores and predictions. To add a metric, add an entry to ``METRICS``."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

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


def qwk_of_sums(sums: np.ndarray) -> np.ndarray:
    """Many QWKs at once, from the sums of 1, g, p, g², p² and gp along the first axis."""
    with np.errstate(divide="ignore", invalid="ignore"):
        g, p, gg, pp, gp = sums[1:] / sums[0]
        return np.where((sums[0] > 0) & (gg - g * g > 1e-9), 2 * (gp - g * p) / (gg + pp - 2 * g * p), np.nan)


def pearson(gold: ArrayLike, predicted: ArrayLike) -> float:
    """Pearson's r; NaN if either side does not vary."""
    g, p = np.asarray(gold, float), np.asarray(predicted, float)
    if len(g) == 0 or np.ptp(g) == 0 or np.ptp(p) == 0:
        return np.nan
    return float(np.corrcoef(g, p)[0, 1])


def spearman(gold: ArrayLike, predicted: ArrayLike) -> float:
    """Pearson's r of the ranks, with tied scores sharing their mean rank."""

    def ranks(values: ArrayLike) -> np.ndarray:
        _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
        return (np.cumsum(counts) - (counts - 1) / 2)[level]

    return pearson(ranks(gold), ranks(predicted))


def oracle_qwk(gold: np.ndarray, predicted: np.ndarray, scale: Scale) -> float:
    """QWK after the predictions are given the true mean and spread, which no model may know."""
    z = (predicted - predicted.mean()) / predicted.std() if np.ptp(predicted) else np.zeros(len(gold))
    return rounded_qwk(gold, gold.mean() + gold.std() * z, scale)


def rounded_qwk(gold: np.ndarray, predicted: np.ndarray, scale: Scale) -> float:
    return qwk(gold, scale.round(predicted))


def error_rate(gold: np.ndarray, predicted: np.ndarray, scale: Scale) -> float:
    return float(np.mean(np.abs(gold - scale.round(predicted)) > scale.step / 2))


def mean_absolute_error(gold: np.ndarray, predicted: np.ndarray, scale: Scale) -> float:
    return float(np.mean(np.abs(gold - predicted)))


def mean_squared_error(gold: np.ndarray, predicted: np.ndarray, scale: Scale) -> float:
    return float(np.mean((gold - predicted) ** 2))


@dataclass(frozen=True)
class Metric:
    """One way to score a cell.

    Attributes:
        measure: Takes the gold scores, the unrounded predictions clipped to the scale, and the scale. It
            returns NaN where the metric is undefined.
        pooling: How the within-prompt protocol gets one figure for the essays of several prompts: as a
            ``mean`` over essays, or as their ``correlation``. Without it, the prompts' figures are averaged.
        within_prompt: The within-prompt protocol shows it by default.
        of_ranking: It judges the order of the essays apart from their calibration. Leaderboards show it
            beside QWK.
        heading: Its name in tables, if that is not its name in capitals.
    """

    name: str
    meaning: str
    measure: Callable[[np.ndarray, np.ndarray, Scale], float]
    higher_is_better: bool = True
    pooling: Literal["mean", "correlation"] | None = None
    within_prompt: bool = False
    of_ranking: bool = False
    heading: str = ""

    @property
    def label(self) -> str:
        return self.heading or self.name.upper()


METRICS = {
    metric.name: metric
    for metric in (
        Metric("qwk", "quadratic weighted kappa", rounded_qwk, within_prompt=True),
        Metric("s1", "the share of wrong scores", error_rate, False, "mean", within_prompt=True),
        Metric("s2", "the mean absolute error", mean_absolute_error, False, "mean", within_prompt=True),
        Metric("s3", "the mean squared error", mean_squared_error, False, "mean", within_prompt=True),
        Metric("pc", "Pearson's r", lambda g, p, _: pearson(g, p), True, "correlation", within_prompt=True),
        Metric(
            "spearman",
            "the correlation of ranks",
            lambda g, p, _: spearman(g, p),
            of_ranking=True,
            heading="Spearman",
        ),
        Metric(
            "oracle",
            "QWK given the target's true mean and spread, which no model may use",
            oracle_qwk,
            of_ranking=True,
            heading="Oracle QWK",
        ),
    )
}


def cell_metrics(gold: np.ndarray, predicted: np.ndarray, scale: Scale) -> dict[str, float]:
    """Every metric of one cell, from scores on its own scale.

    With the means and standard deviations, a correlation can be pooled over cells without the gold scores.
    """
    clipped = np.clip(predicted, scale.low, scale.high)
    return {
        **{name: metric.measure(gold, clipped, scale) for name, metric in METRICS.items()},
        "gold_mean": float(gold.mean()),
        "gold_sd": float(gold.std()),
        "predicted_mean": float(clipped.mean()),
        "predicted_sd": float(clipped.std()),
    }
