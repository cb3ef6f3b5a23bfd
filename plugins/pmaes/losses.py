"""The prompt mapping loss L_pm, in two forms, and the trait correlation loss L_cor."""

import math

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from aesbench.nn import cosine_logits


def released_mapping_loss(vectors: Tensor, partners: Tensor, temperature: float) -> Tensor:
    """One side's L_pm as the authors' code has it: each vector and each partner must pick out the other.

    With e(i, j) = exp(cos(i, j) / temperature), it is the mean over all of them of
    -log(e(i, the other of i) / (1 + the sum of e(i, j) over j other than i)).
    """
    both = torch.cat([vectors, partners])
    logits = cosine_logits(both, both, temperature)
    logits.diagonal().zero_()
    return cross_entropy(logits, torch.arange(len(both), device=both.device).roll(len(vectors)))


def printed_mapping_loss(vectors: Tensor, partners: Tensor, temperature: float) -> Tensor:
    """As the paper prints it: an essay's partner against all the partners and essays, itself included."""
    logits = cosine_logits(vectors, torch.cat([partners, vectors]), temperature)
    return -logits.log_softmax(dim=1).diagonal().mean()


def mapping_loss_at_chance(essays: int) -> float:
    """One side's L_pm if a partner is guessed among the batch's other vectors."""
    return math.log(2 * essays - 1)


def correlation_loss(trait_vectors: Tensor, temperature: float) -> Tensor:
    """L_cor, which draws each of an essay's (traits, essays, width) vectors towards its others."""
    by_essay = trait_vectors.transpose(0, 1)
    logits = cosine_logits(by_essay, by_essay, temperature)
    logits.diagonal(dim1=1, dim2=2).fill_(-torch.inf)
    return -logits.logsumexp(dim=2).mean()
