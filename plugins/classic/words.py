"""Models whose word embeddings start from pretrained vectors."""

import logging
import math

import numpy as np
import torch

from aesbench import Essays
from aesbench.nn import NeuralModel, Training
from aesbench.text import analyse, word_vectors
from aesbench_plugins.classic import WordSettings

log = logging.getLogger("aesbench.classic")


class WordModel(NeuralModel):
    replay_graphs = True
    config: WordSettings

    def prepare(self, essays: Essays) -> None:
        words = analyse(essays.texts, self.config.tagger, self.config.features).vocabulary
        word_vectors(self.config.vectors, words, self.config.embedding_size)

    def learn(self, training: Training) -> None:
        config, words = self.config, self.inputs.vocabulary
        vectors, found = word_vectors(config.vectors, words, config.embedding_size)
        training.context.note("vector_coverage", round(float(found.mean()), 4))
        log.info("The word vectors cover %d of the %d commonest words.", found.sum(), len(words))
        bound = math.sqrt(3 / config.embedding_size)
        start = np.where(found[:, None], vectors, training.random.order.uniform(-bound, bound, vectors.shape))
        for name, weight in self.network.state_dict().items():
            if name.endswith("embedding"):
                weight.copy_(torch.from_numpy(start))
        super().learn(training)
