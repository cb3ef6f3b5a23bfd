"""Fitting one trait's scores to a marker's marks, and saying how far they can be trusted.

Predictions and marks are on the marker's scale, with a value for each essay. An unmarked essay's mark is NaN.
"""

import logging
import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from aesbench.data.scale import Scale
from aesbench.errors import AesbenchError
from aesbench.evaluation.anchors import EXPLAINED, calibrate, mean_and_spread
from aesbench.metrics import pearson, qwk

log = logging.getLogger(__name__)
COVERAGE = 0.9
_CHANCE = (
    0.1  # Marks are refused if unrelated ones would run against the model so clearly less often than this.
)


@dataclass(frozen=True)
class Agreement:
    """How well the marks were predicted, each by a calibration on all the others.

    Attributes:
        exact: How many were hit.
        adjacent: How many were within one point, or one step if that is larger.
        error: The mean absolute error.
        qwk: NaN if the marks are all equal.
    """

    marks: int
    exact: int
    adjacent: int
    error: float
    qwk: float

    def __str__(self) -> str:
        kappa = "" if math.isnan(self.qwk) else f", and QWK {self.qwk:.2f}"
        return (
            f"with each of your {self.marks} marks left out in turn, the model hit {self.exact} and was "
            f"within one point of {self.adjacent}. Its mean error was {self.error:.2f}{kappa}."
        )


def calibrated(
    predicted: np.ndarray, marks: np.ndarray, cohort: np.ndarray, scale: Scale
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every essay's unrounded score, and the lowest and highest valid score in its 90% interval.

    Only the essays and marks in the mask ``cohort`` decide the calibration. The interval is Student's,
    from the errors on the marks. Calibrating used up two degrees of freedom, and two more errors, of the size
    that a typical model makes, stand in for them.
    """
    members, anchors = predicted[cohort], cohort & ~np.isnan(marks)
    known, k = marks[anchors], anchors.sum()
    mean, spread = mean_and_spread(members, np.flatnonzero(anchors[cohort]), known, scale)
    z = (predicted - members.mean()) / members.std() if spread else np.zeros(len(predicted))
    scores = np.clip(mean + spread * z, scale.low, scale.high)

    # Equal marks say nothing about the size of a difference, so the model's own spread stands in.
    variance = scores[cohort].var() if np.ptp(known) else max(scores[cohort].var(), members.var())
    typical = 2 * (1 - math.sqrt(EXPLAINED)) * variance + scale.step**2 / 12
    error = (np.sum((known - scores[anchors]) ** 2) + 2 * typical) / k
    half_width = stdtrit(k, (1 + COVERAGE) / 2) * math.sqrt(error * (1 + 1 / k))
    # Rounding these ends gives the valid scores inside the interval.
    inwards = max(half_width - scale.step / 2, 0)
    # A few marks cannot show that one score is right nine times in ten, so the two nearest are included.
    below = np.minimum(scale.round(scores - scale.step / 2), scale.round(scale.high - scale.step))
    low = np.minimum(scale.round(scores - inwards), below)
    return scores, low, np.maximum(scale.round(scores + inwards), scale.round(below + scale.step))


def check_direction(trait: str, predicted: np.ndarray, marks: np.ndarray, scale: Scale) -> None:
    """Given the marked essays only, refuse marks that clearly run against the model's order."""
    r, freedom = pearson(marks, predicted), len(marks) - 2
    if freedom < 1:
        return
    if r < 0 and stdtr(freedom, r * math.sqrt(freedom / max(1 - r**2, 1e-12))) < _CHANCE:
        turned = ",".join(scale.levels[::-1]) or Scale(scale.best, scale.worst, scale.step)
        raise AesbenchError(
            f"Your marks for {trait} run against the model's order (r = {r:.2f}). If "
            f"{scale.label(scale.worst)} is your best mark, give the scale from worst to best: "
            f"--range {turned}. Otherwise check that each mark is in its essay's row. If it is, this model "
            "cannot score the trait as you do."
        )
    if not r > 0:
        log.warning("Your marks for %s do not follow the model's order, so its scores say little.", trait)


def left_out_agreement(predicted: np.ndarray, marks: np.ndarray, scale: Scale) -> Agreement:
    """Leave-one-out agreement with two marks or more."""
    anchors, guesses = np.flatnonzero(~np.isnan(marks)), []
    for left_out in anchors:
        others = anchors[anchors != left_out]
        guesses.append(calibrate(predicted, others, marks[others], scale)[left_out])
    scores = scale.round(guesses)
    errors = np.abs(scores - marks[anchors]).round(9)
    exact, adjacent = (int(np.sum(errors <= limit)) for limit in (0, max(1, scale.step)))
    return Agreement(len(anchors), exact, adjacent, float(errors.mean()), qwk(marks[anchors], scores))
