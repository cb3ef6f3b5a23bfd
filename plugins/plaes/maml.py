"""The parts of MAML: its tasks, and its meta-gradient to the first or the second order."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call

from aesbench.nn import Batch, MultiTraitNetwork, RMSprop, Step, Training, Weights, masked_mse, plain_ops
from aesbench_plugins.plaes import Settings


class Learner(NamedTuple):
    """A network, with its parameters as one vector."""

    network: MultiTraitNetwork
    weights: Weights


def sample_tasks(training: Training, config: Settings) -> Iterator[list[tuple[Batch, Batch]]]:
    """For each iteration, a support set and a query set from each source prompt."""
    prompts = [rows for _, rows in training.context.task.train.by_prompt()]
    iterations = range(config.meta_iterations)
    draws = [_draw(training, rows, config.meta_batch_size) for _ in iterations for rows in prompts]
    supports, queries = zip(*draws, strict=True)
    tasks = zip(training.batches(supports), training.batches(queries), strict=True)
    for _ in training.context.progress(iterations):
        yield list(islice(tasks, len(prompts)))


def _draw(training: Training, rows: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """A support set and a query set, which shrink to stay disjoint unless the prompt has one essay."""
    size = max(1, min(size, len(rows) // 2))
    drawn = training.random.order.choice(rows, min(2 * size, len(rows)), replace=False)
    return drawn[:size], drawn[-size:]


def first_order(
    training: Training,
    general: Learner,
    adapted: Learner,
    alpha: float,
    meta_gradient: Tensor,
    inner: RMSprop | None = None,
) -> tuple[Step, Step]:
    """The steps on a task's support and query sets. The second adds the gradient at the adapted weights.

    The first is a plain gradient step, or one of ``inner``, an optimiser of the adapted weights.
    """

    def adapt(support: Batch) -> None:
        gradient = general.weights.gradient(masked_mse(general.network(support), support.scores))
        if inner:
            adapted.weights.vector.copy_(general.weights.vector)
            inner.apply(gradient)
        else:
            torch.add(general.weights.vector, gradient, alpha=-alpha, out=adapted.weights.vector)

    def test(query: Batch) -> None:
        meta_gradient.add_(adapted.weights.gradient(masked_mse(adapted.network(query), query.scores)))

    return training.step(adapt), training.step(test)


def second_order(
    training: Training, general: Learner, alpha: float, meta_gradient: Tensor
) -> tuple[Step, Step]:
    """The same steps, differentiated through the adaptation."""
    network, weights = general
    adapted: dict[str, Tensor] = {}

    @plain_ops()
    def adapt(support: Batch) -> None:
        loss = masked_mse(network(support), support.scores)
        gradients = torch.autograd.grad(loss, list(network.parameters()), create_graph=True)
        for (name, weight), gradient in zip(network.named_parameters(), gradients, strict=True):
            adapted[name] = weight - alpha * gradient

    @plain_ops()
    def test(query: Batch) -> None:
        loss = masked_mse(functional_call(network, adapted, (query,)), query.scores)
        meta_gradient.add_(weights.gradient(loss))

    return Step(adapt, training.train), Step(test, training.train)
