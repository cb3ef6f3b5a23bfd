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


def paired_t_test(differences: Sequence[float]) -> TTest:
    """t = mean(d) / (sd(d) / √n), on n - 1 degrees of freedom. Differences that are all zero give p = 1."""
    n, mean = len(differences), float(np.mean(differences))
    if n < 2:
        return TTest(n, mean)
    error = float(np.std(differences, ddof=1)) / math.sqrt(n)
    t = mean / error if error else math.copysign(math.inf, mean) if mean else 0.0
    margin = float(stdtrit(n - 1, 1 - ALPHA / 2)) * error
    return TTest(n, mean, mean - margin, mean + margin, t, float(2 * stdtr(n - 1, -abs(t))))


def holm(p_values: Sequence[float]) -> list[float]:
    """The i-th smallest of m values is multiplied by m - i + 1, raised to the one before, and capped at 1."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()
