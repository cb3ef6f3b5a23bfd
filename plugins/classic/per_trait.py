"""One network for each trait, each with its own training essays and its own best epoch."""

import numpy as np
import torch
from torch import Tensor, nn

from aesbench.nn import Batch, Network, NeuralModel, Randomness, Training, Weights


class SideBySide(Network):
    def __init__(self, networks: list[Network]) -> None:
        super().__init__()
        self.networks = networks
        self.traits = nn.ModuleList(networks)

    def forward(self, batch: Batch) -> Tensor:
        return torch.cat([network(batch) for network in self.networks], dim=1)

    def embed(self, batch: Batch) -> Tensor:
        return torch.cat([network.embed(batch) for network in self.networks], dim=1)


class PerTraitModel(NeuralModel):
    replay_graphs = True
    network: SideBySide

    def build_one(self, random: Randomness) -> Network:
        raise NotImplementedError

    def build(self, random: Randomness, traits: int) -> SideBySide:
        return SideBySide([self.build_one(random) for _ in range(traits)])

    def learn(self, training: Training) -> None:
        """Train the networks of the traits that a target has, or all of them if there is no target."""
        work = training.context.task.train.mask.sum(axis=0) * training.wanted
        ends = work.cumsum() / max(work.sum(), 1)
        for column in np.flatnonzero(work).tolist():
            self.learn_trait(training, column, ends[column] - work[column] / work.sum(), ends[column])

    def learn_trait(self, training: Training, column: int, start: float, end: float) -> None:
        task, network = training.context.task, self.network.networks[column]
        weights, rows = Weights(network), np.flatnonzero(task.train.mask[:, column])
        training.random.restart(task.traits[column])
        one_pass = training.descent(
            network,
            weights,
            lambda batch: training.scoring_loss(network(batch), batch.scores[:, column, None]),
            rows,
        )
        for _ in training.epochs(network, weights, task.traits[column], start, end):
            one_pass()
