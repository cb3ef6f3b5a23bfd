"""Training ProTACT: the masked error and the trait similarity loss, on 87 features."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor

from aesbench import Context, Essays, Task
from aesbench.nn import (
    Batch,
    EssayTensors,
    Network,
    NeuralModel,
    Randomness,
    Training,
    Weights,
    masked_mse,
    similar_trait_distances,
)
from aesbench_plugins.protact import Settings
from aesbench_plugins.protact.network import ProtactNetwork
from aesbench_plugins.protact.topics import TopicFeature


def similarity_loss(predictions: Tensor, scores: Tensor, threshold: float) -> Tensor:
    """L_ts: 1 - the cosine of two traits' predictions, as a mean over the pairs whose scores correlate.

    As released, a lowest possible score does not count towards the correlation.
    """
    distances, pairs = similar_trait_distances(predictions, scores, threshold, counted=scores > 0)
    return distances / pairs.clamp(min=1)


class Protact(NeuralModel):
    replay_graphs = True
    config: Settings

    def build(self, random: Randomness, traits: int) -> Network:
        return ProtactNetwork(random, self.config, traits)

    @contextmanager
    def start(self, task: Task, context: Context) -> Iterator[Training]:
        self.topic = TopicFeature.fit(task, self.config, context.seed)
        with super().start(task, context) as training:
            yield training

    def tensors(self, essays: Essays) -> EssayTensors:
        data = super().tensors(essays)
        data.features = torch.cat([data.features, data.features.new_tensor(self.topic(essays))], dim=1)
        return data

    def learn(self, training: Training) -> None:
        config, network, weights = self.config, self.network, Weights(self.network)
        columns = [column for column, trait in enumerate(training.context.task.traits) if trait != "overall"]
        others = torch.tensor(columns, dtype=torch.int64, device=self.device)

        def loss(batch: Batch) -> Tensor:
            predictions = network(batch)
            scoring = masked_mse(predictions, batch.scores)
            similarity = similarity_loss(
                predictions.index_select(1, others), batch.scores.index_select(1, others), config.similar_from
            )
            training.losses.add(scoring=scoring, similarity=similarity)
            return config.scoring_weight * scoring + config.similarity_weight * similarity

        one_pass = training.descent(network, weights, loss)
        for _ in training.epochs(network, weights):
            one_pass()

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.topic.save(folder)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.topic = TopicFeature.load(folder)
