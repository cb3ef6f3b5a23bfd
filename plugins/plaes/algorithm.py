"""Algorithm 1 of the PLAES paper (Chen and Li 2024). Equation numbers are the paper's."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from aesbench.nn import Batch, RMSprop, Training
from aesbench_plugins.plaes import Settings
from aesbench_plugins.plaes.levels import level_aware_loss, levels_of, supervised_contrastive_loss
from aesbench_plugins.plaes.maml import Learner, first_order, sample_tasks, second_order

LEVELS = ("low", "middle", "high")


def prompt_generalised_learning(
    training: Training, config: Settings, general: Learner, copy: Callable[[Learner], Learner]
) -> None:
    """Step I: MAML, with each source prompt as a task."""

    def rmsprop(learner: Learner, rate: float) -> RMSprop:
        return RMSprop(learner.weights, replace(config, learning_rate=rate, rms_decay=config.meta_rms_decay))

    optimiser, meta_gradient = rmsprop(general, config.beta), torch.zeros_like(general.weights.vector)
    if config.second_order:
        adapt, test = second_order(training, general, config.alpha, meta_gradient)
    else:
        adapted = copy(general)
        inner = rmsprop(adapted, config.alpha) if config.inner_optimiser == "rmsprop" else None
        adapt, test = first_order(training, general, adapted, config.alpha, meta_gradient, inner)

    for tasks in sample_tasks(training, config):
        meta_gradient.zero_()
        for support, query in tasks:
            adapt(support)  # Equation 9: one gradient step on the task's support set.
            test(query)  # The adapted model's gradient on the query set is added to the meta-gradient.
        optimiser.apply(meta_gradient)  # Equation 10


def level_aware_learning(
    training: Training, config: Settings, general: Learner, copy: Callable[[Learner], Learner]
) -> None:
    """Step II: scoring, while each essay's vector is drawn towards that of its own level's model."""
    network, device = general.network, training.train.device
    level_of = levels_of(training.context.task.train, config.low, config.high)
    levels = torch.tensor(level_of, device=device)
    on_traits = config.contrast_on == "traits"
    width = len(training.context.task.traits) * config.trait_units if on_traits else config.lstm_units
    level_vectors = torch.zeros(len(levels), len(LEVELS), width, device=device)
    level_models = [
        LevelModel(training, config, copy(general), name, rows=np.flatnonzero(level_of == level))
        for level, name in enumerate(LEVELS)
        if config.contrast == "level-aware"
    ]

    def loss(batch: Batch) -> Tensor:
        h = network.embed(batch)
        scoring = training.scoring_loss(network.score(h, batch), batch.scores)
        if config.contrast == "none":
            return scoring
        h = network.joined_trait_vectors(h) if on_traits else h
        if config.contrast == "supervised":
            contrast = supervised_contrastive_loss(h, levels[batch.rows], config.temperature)
        else:
            contrast = level_aware_loss(h, level_vectors[batch.rows], levels[batch.rows], config.temperature)
        training.losses.add(contrast=contrast)
        return scoring + config.contrast_weight * contrast

    train_general = training.descent(network, general.weights, loss)
    for _ in training.epochs(network, general.weights):
        for level, model in enumerate(level_models):
            if config.level_restart:
                model.weights.vector.copy_(general.weights.vector)
            model.train()  # Equation 11
            level_vectors[:, level] = model.encode()
        train_general()  # Equations 12 to 15


class LevelModel:
    """A copy of the general model that learns to score the essays at ``rows``.

    Attributes:
        train: Makes one pass over those essays, or one step.
        encode: Gives its vectors for all training essays. They hold until it trains again.
    """

    def __init__(
        self, training: Training, config: Settings, learner: Learner, name: str, rows: np.ndarray
    ) -> None:
        network, self.weights = learner

        def loss(batch: Batch) -> Tensor:
            return training.scoring_loss(network(batch), batch.scores, f"{name} level's scoring")

        steps = 1 if config.level_training == "step" else None
        self.train = training.descent(network, self.weights, loss, rows, steps=steps)
        self.encode = training.encoder(network, "embed_traits" if config.contrast_on == "traits" else "embed")
