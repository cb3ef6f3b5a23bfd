"""Prompt-mapping contrastive learning."""

import numpy as np
import torch
from torch import Tensor, nn

from aesbench import AesbenchError, ScoredEssays, Task
from aesbench.nn import (
    Batch,
    Dense,
    MultiTraitNetwork,
    NeuralModel,
    Randomness,
    RMSprop,
    Training,
    Weights,
    cosine_logits,
    masked_mse,
)
from aesbench_plugins.pmaes import Settings


def mapping_loss(vectors: Tensor, partners: Tensor, temperature: float) -> Tensor:
    """One side's L_pm: an essay's partner against all the batch's partners and essays, itself included."""
    logits = cosine_logits(vectors, torch.cat([partners, vectors]), temperature)
    return -logits.log_softmax(dim=1).diagonal().mean()


def correlation_loss(trait_vectors: Tensor, temperature: float) -> Tensor:
    """L_cor, which draws each of an essay's (traits, essays, width) vectors towards its others."""
    by_essay = trait_vectors.transpose(0, 1)
    logits = cosine_logits(by_essay, by_essay, temperature)
    logits.diagonal(dim1=1, dim2=2).fill_(-torch.inf)
    return -logits.logsumexp(dim=2).mean()


class Pmaes(NeuralModel):
    replay_graphs = True
    config: Settings
    network: MultiTraitNetwork

    def build(self, random: Randomness, traits: int) -> MultiTraitNetwork:
        return MultiTraitNetwork(random, self.config, traits, self.config.trait_units)

    def training_essays(self, task: Task) -> ScoredEssays:
        """The source essays, then the target's with every trait masked."""
        if (target := task.target_essays) is None:
            raise AesbenchError(
                "pmaes trains on the unscored essays that it will score, and none were given."
            )
        masked = np.full((len(target), len(task.traits)), np.nan)
        labels = dict.fromkeys(task.train.labels, masked[:, 0])
        return task.train + ScoredEssays(
            target.ids, target.prompt_ids, target.texts, target.prompts, task.traits, masked, labels
        )

    def learn(self, training: Training) -> None:
        config, network, random = self.config, self.network, training.random
        sources = len(training.context.task.train)
        source_rows, target_rows = np.split(np.arange(len(training.train)), [sources])
        map_source = Dense(random, len(target_rows), config.lstm_units).to(self.device)
        map_target = Dense(random, sources, config.lstm_units).to(self.device)
        weights = Weights(nn.ModuleList([network, map_source, map_target]))
        optimiser = RMSprop(weights, config)
        encode_all = training.encoder(network)

        def contrast(vectors: Tensor, other_bank: Tensor, mapping: Dense) -> Tensor:
            partners = mapping(vectors @ other_bank.T).squeeze(0)
            return mapping_loss(vectors, partners, config.mapping_temperature)

        def update(batch: Batch, split: int) -> None:
            source, target = network.embed(batch).tensor_split([split])
            z = network.trait_vectors(source)
            loss = masked_mse(network.scorer(z, batch.features[:split]), batch.scores[:split])
            if config.mapping_weight:
                mapping = contrast(source, banks[sources:], map_source) + contrast(
                    target, banks[:sources], map_target
                )
                loss = loss + config.mapping_weight * mapping
            if config.correlation_weight and self.traits > 1:
                loss = loss + config.correlation_weight * correlation_loss(z, config.correlation_temperature)
            optimiser.minimise(loss)

        step = training.step(update)
        for _ in training.epochs(network, weights):
            banks = encode_all()
            source_batches = random.batches(source_rows, config.batch_size)
            # A target with fewer essays than there are batches is repeated.
            shuffled = np.resize(
                random.order.permutation(target_rows), max(len(target_rows), len(source_batches))
            )
            pairs = zip(source_batches, np.array_split(shuffled, len(source_batches)), strict=True)
            step.run([np.concatenate(pair) for pair in pairs], [len(batch) for batch in source_batches])
