"""The paired t-test, and Holm's correction for making several."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

ALPHA = 0.05


@dataclass(frozen=True)
class TTest:
    """A two-sided paired t-test, with the mean difference's 95% interval. One pair gives no test."""

    n: int
    difference: float
    low: float | None = None
    high: float | None = None
    t: float | None = None
    p: float | None = None


def paired_t_test(*corpora: Sequence[float]) -> TTest:
    """The test of the differences on each corpus's prompts, with the C corpora counting equally.

    The estimate is the mean over corpora of their mean differences, and its variance is the sum of
    v = var(d) / (n C²) over them. The degrees of freedom are Welch and Satterthwaite's, (Σ v)² / Σ (v² / (n -
    1)). For one corpus this is the usual paired test. Differences that are all zero give p = 1.
    """
    sizes = np.array([len(each) for each in corpora])
    n, mean = int(sizes.sum()), float(np.mean([np.mean(each) for each in corpora]))
    if sizes.min() < 2:
        return TTest(n, mean)
    variances = np.array([np.var(each, ddof=1) for each in corpora]) / sizes / len(corpora) ** 2
    if not (error := math.sqrt(variances.sum())):
        return TTest(
            n, mean, mean, mean, math.copysign(math.inf, mean) if mean else 0.0, 0.0 if mean else 1.0
        )
    freedom = 1 / np.sum((variances / variances.sum()) ** 2 / (sizes - 1))
    t, margin = mean / error, float(stdtrit(freedom, 1 - ALPHA / 2)) * error
    return TTest(n, mean, mean - margin, mean + margin, t, float(2 * stdtr(freedom, -abs(t))))


def holm(p_values: Sequence[float]) -> list[float]:
    """The i-th smallest of m values is multiplied by m - i + 1, raised to the one before, and capped at 1."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()
