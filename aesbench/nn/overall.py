"""One score for each essay."""

import numpy as np

from aesbench.data.essays import ScoredEssays


def overall_scores(essays: ScoredEssays) -> np.ndarray:
    """Each essay's normalised Overall, or without one the mean of its traits."""
    means = np.nanmean(essays.scores, axis=1)
    if "overall" not in essays.traits:
        return means
    overall = essays.scores[:, essays.traits.index("overall")]
    return np.where(np.isnan(overall), means, overall)
