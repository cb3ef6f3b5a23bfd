"""Writing levels, and the two losses that contrast them."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from aesbench import ScoredEssays
from aesbench.nn import cosine_logits, overall_scores


def levels_of(essays: ScoredEssays, low: float, high: float) -> np.ndarray:
    """0 up to ``low``, 2 from ``high``, 1 between: by normalised Overall, or else the mean of the traits."""
    quality = overall_scores(essays).round(9)  # Many essays lie exactly on a boundary.
    return (quality > low).astype(np.int64) + (quality >= high)


def level_aware_loss(h: Tensor, level_vectors: Tensor, levels: Tensor, temperature: float) -> Tensor:
    """Equation 12: of the three level models' vectors for an essay, its own level's is the positive."""
    return cross_entropy(cosine_logits(h[:, None], level_vectors, temperature).squeeze(1), levels)


def supervised_contrastive_loss(h: Tensor, levels: Tensor, temperature: float) -> Tensor:
    """Khosla et al. 2020, equation 2, as a mean over the essays that share their level with another."""
    itself = torch.eye(len(h), dtype=torch.bool, device=h.device)
    log_shares = cosine_logits(h, h, temperature).masked_fill(itself, -1e9).log_softmax(dim=1)
    positives = (levels[:, None] == levels) & ~itself
    counts = positives.sum(dim=1)
    losses = -(log_shares * positives).sum(dim=1) / counts.clamp(min=1)
    return losses.sum() / (counts > 0).sum().clamp(min=1)
