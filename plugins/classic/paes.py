"""PAES (Ridley et al. 2020): the hierarchical encoder over tags, the 86 features, and one output."""

from torch import Tensor

from aesbench.nn import Batch, HierarchicalEncoder, Network, Randomness, TraitScorer
from aesbench.text import FEATURE_NAMES, TAGS
from aesbench_plugins.classic import Settings
from aesbench_plugins.classic.per_trait import PerTraitModel


class PaesNetwork(Network):
    def __init__(self, random: Randomness, config: Settings) -> None:
        super().__init__()
        self.encoder = HierarchicalEncoder(random, config, len(TAGS))
        self.scorer = TraitScorer(random, config.lstm_units + len(FEATURE_NAMES), traits=1)

    def forward(self, batch: Batch) -> Tensor:
        return self.scorer(self.encoder(batch), batch.features)


class Paes(PerTraitModel):
    def build_one(self, random: Randomness) -> Network:
        return PaesNetwork(random, self.config)
