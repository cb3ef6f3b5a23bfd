"""How far a calibrated score may be from the mark that the same marker would give."""

import math

import numpy as np
from scipy.special import stdtrit

from aesbench.data.scale import Scale
from aesbench.evaluation.anchors import EXPLAINED

COVERAGE = 0.9


def interval(
    calibrated: np.ndarray, anchors: np.ndarray, marks: np.ndarray, scale: Scale
) -> tuple[np.ndarray, np.ndarray]:
    """Each essay's lowest and highest valid score within a 90% prediction interval. No mark may be NaN.

    It is Student's interval from the errors on the anchors. Calibrating used up two degrees of freedom, and
    two more errors, of the size that a typical model makes, stand in for them.
    """
    k = len(anchors)
    typical = 2 * (1 - math.sqrt(EXPLAINED)) * calibrated.var() + scale.step**2 / 12
    variance = (np.sum((marks - calibrated[anchors]) ** 2) + 2 * typical) / k
    half_width = stdtrit(k, (1 + COVERAGE) / 2) * math.sqrt(variance * (1 + 1 / k))
    # Rounding these ends gives the valid scores inside the interval.
    inwards = max(half_width - scale.step / 2, 0)
    return scale.round(calibrated - inwards), scale.round(calibrated + inwards)
