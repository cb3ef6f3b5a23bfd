"""Prompt mapping: each essay's partner on the other side, source or target."""

import numpy as np
from torch import Tensor, nn

from aesbench.nn import Dense, Network, Training
from aesbench_plugins.pmaes import Settings
from aesbench_plugins.pmaes.losses import printed_mapping_loss, released_mapping_loss

LOSSES = {"released": released_mapping_loss, "printed": printed_mapping_loss}


class PromptMapping(nn.Module):
    """A source essay's partner is A_s (I_t r), and a target essay's is A_t (I_s r).

    r is the essay's vector. The banks I_s and I_t hold the vectors of all source and all target essays, and
    A_s and A_t are linear layers.
    """

    def __init__(self, training: Training, config: Settings, network: Network) -> None:
        super().__init__()
        self.config, self.random, self.encode_all = config, training.random, training.encoder(network)
        self.sources, self.targets = np.split(
            np.arange(len(training.train)), [len(training.context.task.train)]
        )
        self.map_source = Dense(self.random, len(self.targets), config.lstm_units)
        self.map_target = Dense(self.random, len(self.sources), config.lstm_units)

    def refresh_banks(self) -> None:
        self.source_bank, self.target_bank = self.encode_all().tensor_split([len(self.sources)])

    def target_batches(self, count: int) -> list[np.ndarray]:
        """The target's rows in ``count`` batches. A target with fewer essays than that is repeated."""
        shuffled = self.random.order.permutation(self.targets)
        return np.array_split(np.resize(shuffled, max(len(shuffled), count)), count)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """L_pm of a batch of source vectors and a batch of target vectors."""
        loss, temperature = LOSSES[self.config.mapping_loss], self.config.mapping_temperature
        source_partners = self.map_source(source @ self.target_bank.T).squeeze(0)
        target_partners = self.map_target(target @ self.source_bank.T).squeeze(0)
        return loss(source, source_partners, temperature) + loss(target, target_partners, temperature)
