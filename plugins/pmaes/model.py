"""Prompt-mapping contrastive learning."""

from dataclasses import replace
from statistics import fmean

import numpy as np
from torch import Tensor

from aesbench import AesbenchError, ScoredEssays, Task
from aesbench.nn import (
    Batch,
    MultiTraitNetwork,
    NeuralModel,
    Randomness,
    RMSprop,
    Training,
    Weights,
    masked_mse,
)
from aesbench_plugins.pmaes import Settings
from aesbench_plugins.pmaes.losses import correlation_loss, mapping_loss_at_chance
from aesbench_plugins.pmaes.mapping import PromptMapping

ALL = ("scoring", "mapping", "correlation")
STEPS: dict[str, list[tuple[str, ...]]] = {
    "one": [ALL],
    "released": [("mapping",), ALL, ("scoring", "correlation")],
}
"""The terms of each optimiser step on a batch. A step also applies the gradients of those before it."""


class Pmaes(NeuralModel):
    replay_graphs = True
    config: Settings
    network: MultiTraitNetwork

    def build(self, random: Randomness, traits: int) -> MultiTraitNetwork:
        return MultiTraitNetwork(random, self.config, traits, self.config.trait_units)

    def training_essays(self, task: Task) -> ScoredEssays:
        """The source essays, then for the mapping loss the target's, with every trait masked."""
        if not self.config.mapping_weight:
            return task.train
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
        config, network, weights = self.config, self.network, Weights(self.network)
        optimisers = [RMSprop(weights, config)]
        mapping = PromptMapping(training, config, network).to(self.device) if config.mapping_weight else None
        if mapping:
            optimisers.append(
                RMSprop(Weights(mapping), replace(config, learning_rate=config.mapping_learning_rate))
            )
        factors = {
            "scoring": 1,
            "mapping": config.auxiliary_scale * config.mapping_weight,
            "correlation": config.auxiliary_scale * config.correlation_weight,
        }

        def loss_terms(batch: Batch, sources: int) -> dict[str, Tensor]:
            """The batch starts with this many source essays; the rest are the target's."""
            source, target = network.embed(batch).tensor_split([sources])
            z = network.trait_vectors(source)
            scores = network.scorer(z, batch.features[:sources])
            terms = {"scoring": masked_mse(scores, batch.scores[:sources])}
            if mapping:
                terms["mapping"] = mapping(source, target)
            if config.correlation_weight and self.traits > 1:
                terms["correlation"] = correlation_loss(z, config.correlation_temperature)
            training.losses.add(**terms)
            return terms

        def update(batch: Batch, sources: int) -> None:
            earlier: list[Tensor] = []
            for names in STEPS[config.steps]:
                terms = loss_terms(batch, sources)
                if parts := [factors[name] * terms[name] for name in names if name in terms]:
                    gradients = Weights.gradients(
                        sum(parts[1:], parts[0]), [each.weights for each in optimisers]
                    )
                    for gradient, before in zip(gradients, earlier, strict=False):
                        gradient += before
                    for optimiser, gradient in zip(optimisers, gradients, strict=True):
                        optimiser.apply(gradient)
                    earlier = gradients

        # Started on an untrained encoder, the mapping loss makes all vectors alike and stays at chance.
        warm_up, step = training.descent(network, weights, optimiser=optimisers[0]), training.step(update)
        source_rows, chance = np.arange(len(training.context.task.train)), 0.0
        for epoch in training.epochs(network, weights):
            if epoch < config.warm_up_epochs:
                warm_up()
                continue
            batches = training.random.batches(source_rows, config.batch_size)
            sizes = [len(batch) for batch in batches]
            if mapping:
                mapping.refresh_banks()
                pairs = list(zip(batches, mapping.target_batches(len(batches)), strict=True))
                chance = fmean(sum(mapping_loss_at_chance(len(side)) for side in pair) for pair in pairs)
                batches = [np.concatenate(pair) for pair in pairs]
            step.run(batches, sizes)

        if mapping and chance:
            training.context.note(
                "mapping_over_chance", round(training.losses.curves["mapping"][-1] / chance, 4)
            )
        if mapping and (r2 := training.feature_r2(network, mapping.targets)) is not None:
            training.context.note("target_feature_r2", r2)
