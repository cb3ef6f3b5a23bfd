"""Parts of losses that several models use."""

from torch import Tensor
from torch.nn.functional import mse_loss, normalize


def masked_mse(predictions: Tensor, scores: Tensor) -> Tensor:
    """The mean squared error, with a NaN score adding nothing but still counting in the denominator."""
    return mse_loss(predictions, predictions.detach().where(scores.isnan(), scores))


def cosine_logits(anchors: Tensor, others: Tensor, temperature: float) -> Tensor:
    """Each anchor's cosine with each of the others, over the temperature. Leading dimensions are batches."""
    units = normalize(anchors, dim=-1)
    return units @ (units if others is anchors else normalize(others, dim=-1)).mT / temperature
