"""Telling whether a network's encoder contributes to its scores."""

import numpy as np
from scipy.special import logit

COLLAPSED_FROM = 0.99
"""From this R² on, the encoder accounts for under a hundredth of the variance of the scores."""


def feature_r2(scores: np.ndarray, features: np.ndarray, prompt_ids: np.ndarray) -> float | None:
    """The adjusted R² of the scores' logits on the features, within prompts, as a mean over the traits.

    The papers' networks end in a sigmoid on the essay vector and the features, so this is 1 if that vector
    is the same for all essays or is ignored. It is None with under two essays for each coefficient.
    """
    prompts = prompt_ids[:, None] == np.unique(prompt_ids)
    if len(scores) < 2 * (features.shape[1] + prompts.shape[1]):
        return None
    logits = logit(scores.astype(float).clip(1e-6, 1 - 1e-6))
    total = _residual_variance(logits, prompts.astype(float))
    left = _residual_variance(logits, np.hstack([prompts, features]).astype(float))
    return float(np.mean(1 - left / np.where(total > 1e-12, total, np.inf)))


def _residual_variance(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    coefficients, _, rank, _ = np.linalg.lstsq(columns, values)
    return np.square(values - columns @ coefficients).sum(axis=0) / (len(values) - rank)
