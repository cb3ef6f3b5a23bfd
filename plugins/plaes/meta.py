"""Step I of PLAES: MAML, with each source prompt as a task."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call

from aesbench.nn import Batch, Network, RMSprop, Training, Weights, masked_mse, plain_ops
from aesbench_plugins.plaes import Settings

Learner = tuple[Network, Weights]
Passes = tuple[Callable[[Batch], None], Callable[[Batch], None]]


def meta_learn(
    training: Training, config: Settings, general: Learner, spare: Learner, progress: float
) -> None:
    """Move the general model's weights by equations 9 and 10, with RMSprop for the outer step."""
    tasks = [rows for _, rows in training.context.task.train.by_prompt()]
    draws = [
        _draw(training, rows, config.meta_batch_size) for _ in range(config.meta_iterations) for rows in tasks
    ]
    optimiser = RMSprop(
        general[1], replace(config, learning_rate=config.beta, rms_decay=config.meta_rms_decay)
    )
    gradient = torch.zeros_like(general[1].vector)
    if config.second_order:
        adapt, test = second_order(general, config.alpha, gradient)
    else:
        adapt, test = first_order(general, spare, config.alpha, gradient)

    with plain_ops() if config.second_order else nullcontext():
        on_support = training.step(adapt).calls([support for support, _ in draws])
        on_query = training.step(test).calls([query for _, query in draws])
        for _ in training.context.progress(range(config.meta_iterations), end=progress):
            gradient.zero_()
            for _ in tasks:
                next(on_support)()
                next(on_query)()
            optimiser.apply(gradient)


def _draw(training: Training, rows: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """A support set and a query set, which shrink to stay disjoint unless the prompt has one essay."""
    size = max(1, min(size, len(rows) // 2))
    drawn = training.random.order.choice(rows, min(2 * size, len(rows)), replace=False)
    return drawn[:size], drawn[-size:]


def first_order(general: Learner, spare: Learner, alpha: float, total: Tensor) -> Passes:
    """The passes over one task's support and query sets. They add the gradient at the adapted weights."""
    (network, weights), (adapted_network, adapted) = general, spare

    def adapt(support: Batch) -> None:
        gradient = weights.gradient(masked_mse(network(support), support.scores))
        torch.add(weights.vector, gradient, alpha=-alpha, out=adapted.vector)

    def test(query: Batch) -> None:
        total.add_(adapted.gradient(masked_mse(adapted_network(query), query.scores)))

    return adapt, test


def second_order(general: Learner, alpha: float, total: Tensor) -> Passes:
    """The same passes, differentiated through the inner step."""
    network, weights = general
    adapted: dict[str, Tensor] = {}

    def adapt(support: Batch) -> None:
        loss = masked_mse(network(support), support.scores)
        gradients = torch.autograd.grad(loss, list(network.parameters()), create_graph=True)
        for (name, weight), gradient in zip(network.named_parameters(), gradients, strict=True):
            adapted[name] = weight - alpha * gradient

    def test(query: Batch) -> None:
        total.add_(weights.gradient(masked_mse(functional_call(network, adapted, (query,)), query.scores)))

    return adapt, test
