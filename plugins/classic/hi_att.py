"""Hi att (Dong et al. 2017): the hierarchical encoder over words, and one output."""

from torch import Tensor

from aesbench.nn import Batch, HierarchicalEncoder, Network, Randomness, TraitScorer
from aesbench_plugins.classic import WordSettings
from aesbench_plugins.classic.per_trait import PerTraitModel
from aesbench_plugins.classic.words import WordModel


class HiAttNetwork(Network):
    def __init__(self, random: Randomness, config: WordSettings, vocabulary: int) -> None:
        super().__init__()
        self.encoder = HierarchicalEncoder(random, config, vocabulary)
        self.scorer = TraitScorer(random, config.lstm_units, traits=1)

    def forward(self, batch: Batch) -> Tensor:
        return self.scorer(self.encoder(batch))


class HiAtt(WordModel, PerTraitModel):
    def build_one(self, random: Randomness) -> Network:
        return HiAttNetwork(random, self.config, len(self.inputs.vocabulary))
