"""Training MOOSE's experts on the z-scored features, as its released code trains them."""

import math
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_model
from torch import Tensor

from aesbench import Context, Essays, Task
from aesbench.nn import BestEpoch, FeatureBatches, Inputs, LossCurves, linear_schedule
from aesbench.text import analyse
from aesbench_plugins.moose import Settings
from aesbench_plugins.moose.losses import ranking_loss, scoring_loss, similarity_loss
from aesbench_plugins.moose.network import Experts

MAX_GRADIENT_NORM = 1.0
PREDICTION_BATCH = 128


class MooseFeatures:
    def __init__(self, config: Settings) -> None:
        self.config, self.device = config, "cpu"

    def prepare(self, essays: Essays) -> None:
        analyse(essays.texts)

    def fit(self, task: Task, context: Context) -> None:
        config, self.device, self.traits = self.config, context.device, task.traits
        self.inputs = Inputs.fit(task, vocabulary_size=0, z_scores=True)
        self.network = network = Experts(len(self.traits), config.width, config.dropout).to(self.device)
        train = self.batches(task.train, config.batch_size * config.batches_per_update, shuffle=True)
        dev = self.batches(task.dev)
        optimiser = torch.optim.AdamW(
            network.parameters(), config.learning_rate, weight_decay=config.weight_decay, fused=True
        )
        schedule = linear_schedule(optimiser, config.epochs * len(train))
        best, losses = BestEpoch(network, context), LossCurves(context)
        checks = config.dev_checks_per_epoch
        checked_steps = {math.ceil(len(train) * check / checks) for check in range(1, checks + 1)}

        for _ in context.progress(range(config.epochs)):
            for step, essays in enumerate(train, 1):
                # One forward pass serves an update's batches. Each still has its own pairs and correlations.
                parts = (each.split(config.batch_size) for each in (*network.both(essays), essays.scores))
                batch_losses = [self.loss(s1, s2, y, losses) for s1, s2, y in zip(*parts, strict=True)]
                optimiser.zero_grad()
                torch.stack(batch_losses).mean().backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM, foreach=True)
                optimiser.step()
                schedule.step()
                if step in checked_steps:
                    best.update(dev.predict(network))
            losses.end_epoch()
        best.restore()

    def loss(self, first: Tensor, second: Tensor, scores: Tensor, curves: LossCurves) -> Tensor:
        """0.7 MSE(s1) + 0.3 TS(s1) + 0.5 MSE(s2) + 0.2 TS(s2) + 0.3 Rank(s2), for the two experts' scores."""
        terms = {"first_scoring": scoring_loss(first, scores), "scoring": scoring_loss(second, scores)}
        if self.config.absent_as_zero:
            present = scores.isfinite()
            first, second, scores = first * present, second * present, scores.nan_to_num()
        others = [column for column, trait in enumerate(self.traits) if trait != "overall"]
        terms["first_similarity"] = similarity_loss(first[:, others], scores[:, others])
        terms["similarity"] = similarity_loss(second[:, others], scores[:, others])
        terms["ranking"] = ranking_loss(second, scores)
        curves.add(**terms)
        return torch.stack(
            [getattr(self.config, f"{name}_weight") * term for name, term in terms.items()]
        ).sum()

    def batches(self, essays: Essays, size: int = PREDICTION_BATCH, shuffle: bool = False) -> FeatureBatches:
        present = np.zeros((len(essays), len(self.traits)))
        for prompt, rows in essays.by_prompt():
            present[rows] = [trait in prompt.scales for trait in self.traits]
        features = np.hstack([self.inputs.features(essays), present])
        return FeatureBatches(features, essays, size, shuffle=shuffle, device=self.device)

    def predict(self, essays: Essays) -> np.ndarray:
        return self.batches(essays).predict(self.network)

    def save(self, folder: Path) -> None:
        self.inputs.save(folder)
        np.save(folder / "traits.npy", np.array(self.traits, str))
        save_model(self.network, str(folder / "network.safetensors"))

    def load(self, folder: Path) -> None:
        self.inputs, self.traits = Inputs.load(folder), tuple(np.load(folder / "traits.npy").tolist())
        self.network = Experts(len(self.traits), self.config.width, self.config.dropout)
        self.network.load_state_dict(load_file(folder / "network.safetensors"))
