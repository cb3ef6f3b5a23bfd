"""MOOSE's three losses. Each takes (essays, traits) predictions, and scores that are NaN where absent."""

import math

from torch import Tensor
from torch.nn.functional import softplus

from aesbench.nn import masked_mse, similar_trait_distances

SIMILAR_FROM = 0.7


def scoring_loss(predictions: Tensor, scores: Tensor) -> Tensor:
    """The mean squared error over the cells that have a score."""
    return masked_mse(predictions, scores) / scores.isfinite().float().mean()


def similarity_loss(predictions: Tensor, scores: Tensor) -> Tensor:
    """1 - the cosine of two traits' predictions if their scores correlate, as a mean over all pairs."""
    distances, _ = similar_trait_distances(predictions, scores, SIMILAR_FROM)
    return distances / max(math.comb(scores.shape[1], 2), 1)


def ranking_loss(predictions: Tensor, scores: Tensor) -> Tensor:
    """The mean of log(1 + exp(-(p_a - p_b))) over the traits and pairs of essays where a scores above b."""
    above = scores[:, None] > scores
    return (softplus(predictions - predictions[:, None]) * above).sum() / above.sum().clamp(min=1)
