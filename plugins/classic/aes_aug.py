"""AES aug (Hussein et al. 2020): convolution, LSTM and mean over all words, and an output for each trait."""

from torch import Tensor

from aesbench.nn import Batch, Dense, FlatEncoder, Network, Randomness
from aesbench_plugins.classic import WordSettings
from aesbench_plugins.classic.words import WordModel


class AesAugNetwork(Network):
    def __init__(self, random: Randomness, config: WordSettings, vocabulary: int, traits: int) -> None:
        super().__init__()
        self.encoder = FlatEncoder(random, config, vocabulary)
        self.output = Dense(random, config.lstm_units, traits)

    def forward(self, batch: Batch) -> Tensor:
        return self.output(self.encoder(batch)).squeeze(0).sigmoid()


class AesAug(WordModel):
    def build(self, random: Randomness, traits: int) -> Network:
        return AesAugNetwork(random, self.config, len(self.inputs.vocabulary), traits)
