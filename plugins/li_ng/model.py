"""Li and Ng's "all features, filtered" model: holistic on one trait, and their joint model on several."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_model
from torch import Tensor, nn

from aesbench import Context, Essays, Task
from aesbench.nn import FeatureBatch, FeatureBatches, LossCurves, linear_schedule, masked_mse, overall_scores
from aesbench.text import FeatureScaler, analyse
from aesbench_plugins.li_ng import Settings
from aesbench_plugins.li_ng.features import WideFeatures
from aesbench_plugins.li_ng.selection import left_out_split, mean_qwk, relevance

WARM_UP_SHARE = 0.1
PREDICTION_BATCH = 4096


class Network(nn.Module):
    def __init__(self, features: int, traits: int, dropout: float) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Linear(features, 128), nn.ReLU(), nn.Dropout(dropout))
        self.second = nn.Sequential(nn.Linear(128, 64), nn.ReLU(), nn.Dropout(dropout))
        self.output = nn.Linear(64, traits)

    def forward(self, batch: FeatureBatch) -> Tensor:
        return self.output(self.second(self.first(batch.features))).sigmoid()


class LiNg:
    def __init__(self, config: Settings) -> None:
        self.config, self.device = config, "cpu"

    def prepare(self, essays: Essays) -> None:
        analyse(essays.texts)

    def fit(self, task: Task, context: Context) -> None:
        config, self.device = self.config, context.device
        train, left_out = left_out_split(task, context.seed)
        self.wide = WideFeatures.fit(train)
        ridley, wide = self.unscaled(task.source)
        self.min_max = FeatureScaler.fit(task.source, ridley, strict=task.strict)
        self.z_score = FeatureScaler.fit(task.source, wide, strict=task.strict, z_scores=True)
        train_features, left_out_features = self.features(train), self.features(left_out)

        # Thresholds that keep the same features count once. One that no feature reaches keeps the best.
        merits = relevance(train_features, overall_scores(train), min(config.thresholds))
        filters = {
            tuple(np.flatnonzero(merits >= min(each, merits.max()))): each for each in config.thresholds
        }
        grid = [(kept, rate) for kept in filters for rate in config.learning_rates]
        candidates = []
        for kept, rate in context.progress(grid):
            batches = FeatureBatches(
                train_features[:, kept], train, config.batch_size, shuffle=True, device=self.device
            )
            network, losses = self.train(batches, rate)
            predicted = self.apply(network, left_out_features[:, kept], left_out)
            candidates.append((mean_qwk(left_out, predicted), kept, rate, network, losses))
        score, kept, rate, self.network, losses = max(candidates, key=lambda candidate: candidate[0])
        self.kept = np.array(kept)

        context.note("threshold", filters[kept])
        context.note("learning_rate", rate)
        context.note("features_kept", len(kept))
        context.note("chosen_on", sorted(set(left_out.prompt_ids)))
        context.note("left_out_qwk", round(score, 4) if np.isfinite(score) else None)
        context.note("losses", losses.curves)

    def train(self, batches: FeatureBatches, learning_rate: float) -> tuple[Network, LossCurves]:
        """A new network after its last epoch."""
        config, losses = self.config, LossCurves()
        network = Network(batches.features.shape[1], batches.scores.shape[1], config.dropout).to(self.device)
        optimiser = torch.optim.AdamW(
            network.parameters(), learning_rate, weight_decay=config.weight_decay, fused=True
        )
        schedule = linear_schedule(optimiser, config.epochs * len(batches), WARM_UP_SHARE)
        for _ in range(config.epochs):
            for batch in batches:
                loss = masked_mse(network(batch), batch.scores)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                schedule.step()
                losses.add(scoring=loss)
            losses.end_epoch()
        return network, losses

    def unscaled(self, essays: Essays) -> tuple[np.ndarray, np.ndarray]:
        """The 86 features, and the others."""
        return analyse(essays.texts).features, self.wide(essays, self.config.encoder, self.device)

    def features(self, essays: Essays) -> np.ndarray:
        """All features, before the filter: the 86 from 0 to 1, and the others as z-scores."""
        ridley, wide = self.unscaled(essays)
        return np.hstack(
            [self.min_max.transform(essays, ridley), self.z_score.transform(essays, wide)], dtype=np.float32
        )

    def apply(self, network: Network, features: np.ndarray, essays: Essays) -> np.ndarray:
        return FeatureBatches(features, essays, PREDICTION_BATCH, device=self.device).predict(network)

    def predict(self, essays: Essays) -> np.ndarray:
        return self.apply(self.network, self.features(essays)[:, self.kept], essays)

    def save(self, folder: Path) -> None:
        np.savez(folder / "columns.npz", words=self.wide.words, bigrams=self.wide.bigrams, kept=self.kept)
        for name in ("min_max", "z_score"):
            np.savez(folder / f"{name}.npz", **getattr(self, name).state())
        save_model(self.network, str(folder / "network.safetensors"))

    def load(self, folder: Path) -> None:
        with np.load(folder / "columns.npz") as columns:
            self.wide, self.kept = WideFeatures(columns["words"], columns["bigrams"]), columns["kept"]
        for name in ("min_max", "z_score"):
            with np.load(folder / f"{name}.npz") as stored:
                setattr(self, name, FeatureScaler.from_state(dict(stored)))
        state = load_file(folder / "network.safetensors")
        self.network = Network(len(self.kept), len(state["output.bias"]), self.config.dropout)
        self.network.load_state_dict(state)
