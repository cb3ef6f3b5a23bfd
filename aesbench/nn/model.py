"""The base of the neural models: everything but the network and how it learns."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from aesbench.data.essays import Essays
from aesbench.nn.batches import EssayTensors
from aesbench.nn.fast.graphs import own_stream
from aesbench.nn.health import COLLAPSED_FROM
from aesbench.nn.inputs import Inputs
from aesbench.nn.networks import Network
from aesbench.nn.randomness import Randomness
from aesbench.nn.training import Predictor, Training
from aesbench.nn.weights import Weights
from aesbench.protocol.context import Context
from aesbench.protocol.task import Task
from aesbench.text import analyse

log = logging.getLogger(__name__)
_CHECKED_ESSAYS = 2000
_TRAINED_FROM = 2000  # An encoder that has seen fewer essays has not collapsed: it has hardly started.


class NeuralModel:
    """A subclass writes ``build``, and ``learn`` if it does more than minimise the masked squared error.

    Its config is a ``NeuralSettings``. With a ``vocabulary_size`` setting it reads words, otherwise tags.

    Attributes:
        replay_graphs: On a GPU, replay its steps as CUDA graphs, which is many times faster for a small
            network. ``Step`` says what they must then keep to.
    """

    replay_graphs = False

    def __init__(self, config: Any) -> None:
        self.config, self.device = config, "cpu"

    def build(self, random: Randomness, traits: int) -> Network:
        """A new network for this many traits."""
        raise NotImplementedError

    def learn(self, training: Training) -> None:
        """Train ``self.network``."""
        weights = Weights(self.network)
        one_pass = training.descent(self.network, weights)
        for _ in training.epochs(self.network, weights):
            one_pass()

    def training_essays(self, task: Task) -> Essays:
        """The essays of ``training.train``. They start with ``task.train``."""
        return task.train

    def tensors(self, essays: Essays) -> EssayTensors:
        """What the network reads of these essays."""
        return self.inputs.tensors(essays, self.device, unfolded=self.config.dropout_on != "sentences")

    def prepare(self, essays: Essays) -> None:
        analyse(essays.texts, self.config.tagger, self.config.features)

    def fit(self, task: Task, context: Context) -> None:
        with self.start(task, context) as training:
            self.learn(training)
            self._check_encoder(training)

    def _check_encoder(self, training: Training) -> None:
        """Note how far the features alone explain the scores, and warn if the encoder adds nothing."""
        context = training.context
        rows = np.arange(0, len(context.task.train), math.ceil(len(context.task.train) / _CHECKED_ESSAYS))
        if (r2 := training.feature_r2(self.network, rows)) is None:
            return
        context.note("feature_r2", r2)
        if r2 >= COLLAPSED_FROM and self.config.epochs * len(context.task.train) >= _TRAINED_FROM:
            context.note("collapsed_encoder", 1)
            log.warning(
                "The encoder has collapsed: the scores are linear in the features (R² %.3f).",
                r2,
            )

    @contextmanager
    def start(self, task: Task, context: Context) -> Iterator[Training]:
        """Put the essays and a new network on the device."""
        self.device, self.traits = context.device, len(task.traits)
        words = getattr(self.config, "vocabulary_size", 0)
        self.inputs = Inputs.fit(task, self.config.tagger, words, feature_set=self.config.features)
        with own_stream(self.device), _without_denormals():
            random = Randomness(context.seed, self.config.init, self.device)
            self.network = self.build(random, self.traits).to(self.device)
            train = self.tensors(self.training_essays(task))
            yield Training(context, self.config, random, train, self.tensors(task.dev), self.replay_graphs)

    def predict(self, essays: Essays) -> np.ndarray:
        return self.apply(self.network, "forward", essays).reshape(len(essays), self.traits)

    def embed(self, essays: Essays) -> np.ndarray:
        if not hasattr(self.network, "embed"):
            raise NotImplementedError("the network has no embed")
        return self.apply(self.network, "embed", essays)

    def apply(self, network: Network, method: str, essays: Essays) -> np.ndarray:
        """A network's method on essays."""
        with own_stream(self.device):
            data = self.tensors(essays)
            return Predictor(network, data, method, replay=self.replay_graphs)().cpu().numpy()

    def save(self, folder: Path) -> None:
        state: dict[str, Any] = {"traits": self.traits, **self.inputs.state()}
        state |= {f"network.{name}": each.cpu().numpy() for name, each in self.network.state_dict().items()}
        np.savez(folder / "network.npz", **state)

    def load(self, folder: Path) -> None:
        with np.load(folder / "network.npz") as stored:
            # Release 0.1 did not save these two.
            state = {"tagger": np.array(self.config.tagger), "prompt_ids": np.array([], str), **stored}
        self.inputs, self.traits = Inputs.from_state(state), int(state["traits"])
        self.network = self.build(Randomness(0), self.traits)
        self.network.load_state_dict(
            {name: torch.from_numpy(state[f"network.{name}"]) for name in self.network.state_dict()}
        )


@contextmanager
def _without_denormals() -> Iterator[None]:
    """RMSprop's averages decay towards zero, and a CPU is very slow on the numbers just above it."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
