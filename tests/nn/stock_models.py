"""A plugin whose NeuralModels are written with no thought of the toolkit's machinery."""

import torch

import aesbench
from aesbench import nn
from aesbench.text import FEATURE_NAMES, TAGS


class Network(nn.Network):
    def __init__(self, traits):
        super().__init__()
        self.embedding = torch.nn.Embedding.from_pretrained(torch.eye(len(TAGS)), freeze=True)
        width = len(TAGS) + len(FEATURE_NAMES)
        self.layers = torch.nn.Sequential(
            torch.nn.BatchNorm1d(width), torch.nn.Dropout(0.1), torch.nn.Linear(width, traits)
        )

    def forward(self, batch):
        tags = batch.padded()
        counts = (self.embedding(tags) * (tags > 0)[..., None]).sum(dim=1)
        return self.layers(torch.cat([counts.log1p(), batch.features], dim=1)).sigmoid()


class Stock(nn.NeuralModel):
    def build(self, random, traits):
        return Network(traits)


class Ramp(Stock):
    """Notes the loss weight that the device saw last in each epoch."""

    def learn(self, training):
        seen, weights, noted = torch.zeros((), device=self.device), nn.Weights(self.network), []

        def loss(batch):
            seen.fill_(epoch)
            return seen * nn.masked_mse(self.network(batch), batch.scores)

        one_pass = training.descent(self.network, weights, loss)
        for epoch in training.epochs(self.network, weights):  # noqa: B007
            one_pass()
            noted.append(seen.item())
        training.context.note("weights", noted)


@aesbench.hookimpl
def aesbench_models():
    return [
        nn.neural_spec(name, model, nn.NeuralSettings()) for name, model in (("stock", Stock), ("ramp", Ramp))
    ]
