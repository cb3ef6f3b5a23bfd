"""PLAES as a model: it runs the two steps of ``algorithm.py``, and shares Step I between variants."""

from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor

from aesbench import Essays
from aesbench.nn import (
    MultiTraitNetwork,
    NeuralModel,
    Randomness,
    Training,
    Weights,
)
from aesbench_plugins.plaes import Settings
from aesbench_plugins.plaes.algorithm import level_aware_learning, prompt_generalised_learning
from aesbench_plugins.plaes.maml import Learner

STEP_II_ONLY = {
    "epochs",
    "batch_size",
    "learning_rate",
    "rms_decay",
    "contrast",
    "contrast_weight",
    "temperature",
    "low",
    "high",
    "contrast_on",
    "level_training",
    "level_restart",
    "dev_top",
}


class Plaes(NeuralModel):
    config: Settings
    network: MultiTraitNetwork
    replay_graphs = True

    def build(self, random: Randomness, traits: int) -> MultiTraitNetwork:
        return MultiTraitNetwork(random, self.config, traits, self.config.trait_units)

    def learn(self, training: Training) -> None:
        general, progress = Learner(self.network, Weights(self.network)), 0.0
        self._stages = {"initial": general.weights.vector.clone()}

        def copy(learner: Learner) -> Learner:
            return self.learner_with(learner.weights.vector, training.random)

        def step_one() -> dict[str, np.ndarray]:
            prompt_generalised_learning(training, self.config, general, copy)
            return {"weights": general.weights.vector.cpu().numpy()}

        if self.config.prompt_generalised:
            progress = 0.45 if self.config.contrast == "level-aware" else 0.75  # Step I's share of the time.
            settings = {name: each for name, each in asdict(self.config).items() if name not in STEP_II_ONLY}
            with training.context.part(0, progress):
                result = training.context.shared("PLAES Step I", settings, step_one)
            general.weights.vector.copy_(torch.from_numpy(result["weights"]))
            self._stages["after Step I"] = general.weights.vector.clone()
        training.random.restart("Step II")
        with training.context.part(progress, 1):
            level_aware_learning(training, self.config, general, copy)

    def learner_with(self, vector: Tensor, random: Randomness) -> Learner:
        """A new network with these weights."""
        network = self.build(random, self.traits).to(self.device)
        weights = Weights(network)
        weights.vector.copy_(vector)
        return Learner(network, weights)

    def embed(self, essays: Essays, stage: str = "final") -> np.ndarray:
        """Essay vectors at one of the spec's ``embedding_stages``."""
        if stage == "final":
            return super().embed(essays)
        return self.apply(self.learner_with(self._stages[stage], Randomness(0)).network, "embed", essays)
