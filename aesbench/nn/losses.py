"""Parts of losses that several models use."""

import torch
from torch import Tensor
from torch.nn.functional import mse_loss, normalize


def masked_mse(predictions: Tensor, scores: Tensor) -> Tensor:
    """The mean squared error, with a NaN score adding nothing but still counting in the denominator."""
    return mse_loss(predictions, predictions.detach().where(scores.isnan(), scores))


def cosine_logits(anchors: Tensor, others: Tensor, temperature: float) -> Tensor:
    """Each anchor's cosine with each of the others, over the temperature. Leading dimensions are batches."""
    units = normalize(anchors, dim=-1)
    return units @ (units if others is anchors else normalize(others, dim=-1)).mT / temperature


def similar_trait_distances(
    predictions: Tensor, scores: Tensor, threshold: float, counted: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The parts of the trait similarity loss (Do et al. 2023), for columns of traits with NaN where absent.

    A pair of traits is similar if Pearson's r of their scores in the batch reaches the threshold. It is taken
    over the essays where both are ``counted``, or by default present.

    Returns:
        The sum over similar pairs of 1 - the cosine of their predictions, on the essays that have both; and
        the number of those pairs.
    """
    present = ~scores.isnan()
    mask = (present if counted is None else present & counted).double()
    y = scores.nan_to_num() * mask
    # At [j, k], each product sums trait j's values over the essays that count for both j and k.
    essays, sums = mask.T @ mask, y.T @ mask
    covariance, variance = essays * (y.T @ y) - sums * sums.T, essays * (y.square().T @ mask) - sums.square()
    varies = torch.minimum(variance, variance.T) > 1e-9
    similar = (varies & (covariance >= threshold * (variance * variance.T).sqrt())).triu(diagonal=1)

    p = predictions * present
    squares = p.square().T @ present.to(p.dtype)
    cosines = p.T @ p * (squares * squares.T).clamp(min=1e-12).rsqrt()
    return ((1 - cosines) * similar).sum(), similar.sum()
