"""Algorithm 1 of the PLAES paper."""

import time
from collections.abc import Callable
from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor

from aesbench import Essays
from aesbench.nn import (
    Batch,
    MultiTraitNetwork,
    NeuralModel,
    Predictor,
    Randomness,
    Training,
    Weights,
    masked_mse,
)
from aesbench_plugins.plaes import Settings
from aesbench_plugins.plaes.levels import level_aware_loss, levels_of, supervised_contrastive_loss
from aesbench_plugins.plaes.meta import meta_learn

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
}


class Plaes(NeuralModel):
    config: Settings
    network: MultiTraitNetwork
    embedding_stages: tuple[str, ...] = ()

    def build(self, random: Randomness, traits: int) -> MultiTraitNetwork:
        return MultiTraitNetwork(random, self.config, traits, self.config.trait_units)

    def learn(self, training: Training) -> None:
        weights, progress = Weights(self.network), 0.0
        self._stages = {"initial": weights.vector.clone()}
        if self.config.prompt_generalised:
            progress = 0.45 if self.config.contrast == "level-aware" else 0.75
            self.step_one(training, weights, progress)
            self._stages["after Step I"] = weights.vector.clone()
        training.random.restart("Step II")
        self.step_two(training, weights, progress)
        self._stages["final"] = weights.vector
        self.embedding_stages = tuple(self._stages)

    def step_one(self, training: Training, weights: Weights, progress: float) -> None:
        """Prompt-generalised learning. Variants that differ only in Step II share its result."""
        learnt_here = False

        def learn() -> dict[str, np.ndarray]:
            nonlocal learnt_here
            learnt_here, started = True, time.perf_counter()
            meta_learn(
                training,
                self.config,
                (self.network, weights),
                self.copy(training.random, weights.vector),
                progress,
            )
            return {
                "weights": weights.vector.cpu().numpy(),
                "seconds": np.array(time.perf_counter() - started),
            }

        settings = {name: value for name, value in asdict(self.config).items() if name not in STEP_II_ONLY}
        result = training.context.shared("PLAES Step I", settings, learn)
        weights.vector.copy_(torch.from_numpy(result["weights"]))
        training.context.note(
            "step_one", {"seconds": round(float(result["seconds"]), 1), "reused": not learnt_here}
        )

    def step_two(self, training: Training, weights: Weights, progress: float) -> None:
        """Level-aware learning: equations 11 to 15."""
        config, network, device = self.config, self.network, training.train.device
        level_of = levels_of(training.context.task.train, config.low, config.high)
        levels = torch.tensor(level_of, device=device)
        level_vectors = torch.zeros(len(levels), 3, config.lstm_units, device=device)
        level_models = [
            self.level_model(training, weights, np.flatnonzero(level_of == level))
            for level in range(3 if config.contrast == "level-aware" else 0)
        ]

        def loss(batch: Batch) -> Tensor:
            h = network.embed(batch)
            scoring = masked_mse(network.score(h, batch), batch.scores)
            if config.contrast == "none":
                return scoring
            if config.contrast == "supervised":
                contrast = supervised_contrastive_loss(h, levels[batch.rows], config.temperature)
            else:
                contrast = level_aware_loss(
                    h, level_vectors[batch.rows], levels[batch.rows], config.temperature
                )
            return scoring + config.contrast_weight * contrast

        one_pass = training.descent(network, weights, loss)
        for _ in training.epochs(network, weights, start=progress):
            # The level models stand still for the rest of the epoch, so each essay is encoded once.
            for level, train_and_encode in enumerate(level_models):
                level_vectors[:, level] = train_and_encode()
            one_pass()

    def level_model(self, training: Training, general: Weights, rows: np.ndarray) -> Callable[[], Tensor]:
        """A function that trains one level's model for an epoch, then encodes all training essays with it."""
        network, weights = self.copy(training.random, general.vector)
        one_pass = training.descent(network, weights, rows=rows)
        encode = Predictor(network, training.train, "embed")

        def train_and_encode() -> Tensor:
            one_pass()
            return encode()

        return train_and_encode

    def copy(self, random: Randomness, vector: Tensor) -> tuple[MultiTraitNetwork, Weights]:
        network = self.build(random, self.traits).to(self.device)
        weights = Weights(network)
        weights.vector.copy_(vector)
        return network, weights

    def embed(self, essays: Essays, stage: str = "final") -> np.ndarray:
        """Essay vectors at one of ``embedding_stages``."""
        network = self.network if stage == "final" else self.copy(Randomness(0), self._stages[stage])[0]
        return self.apply(network, "embed", essays)
