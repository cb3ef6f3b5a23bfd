"""A network's weights as one vector, and the optimiser that moves it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from aesbench.nn.settings import NeuralSettings


class Weights:
    """Makes a module's trainable parameters views of ``vector``, so an update or a copy is one operation.

    Make one for a module, after moving it to its device.
    """

    def __init__(self, module: nn.Module) -> None:
        trainable = [parameter for parameter in module.parameters() if parameter.requires_grad]
        # Parameters that fill whole cache lines come first, so that each of them also starts on one.
        self.parameters = sorted(trainable, key=lambda parameter: parameter.numel() % 16 > 0)
        self.vector = parameters_to_vector(self.parameters).detach()
        vector_to_parameters(self.vector, self.parameters)

    def gradient(self, loss: Tensor) -> Tensor:
        """The loss's gradient, laid out like ``vector``."""
        return self.gradients(loss, [self])[0]

    @staticmethod
    def gradients(loss: Tensor, modules: Sequence["Weights"]) -> list[Tensor]:
        """The loss's gradient for each of several modules' weights, from one backward pass."""
        parameters = [parameter for weights in modules for parameter in weights.parameters]
        parts = iter(torch.autograd.grad(loss, parameters, materialize_grads=True))
        with torch.no_grad():  # Some releases of torch give an unused weight a zero that requires a gradient.
            return [torch.cat([next(parts).reshape(-1) for _ in weights.parameters]) for weights in modules]


class RMSprop:
    """``torch.optim.RMSprop``'s update, without its cost per parameter and per call."""

    def __init__(self, weights: Weights, settings: NeuralSettings) -> None:
        self.weights, self.decay, self.epsilon = weights, settings.rms_decay, settings.rms_epsilon
        self.learning_rate = settings.learning_rate
        self.mean_square, self._root = weights.vector.new_zeros(2, len(weights.vector))

    def apply(self, gradient: Tensor) -> None:
        self.mean_square.mul_(self.decay).addcmul_(gradient, gradient, value=1 - self.decay)
        torch.sqrt(self.mean_square, out=self._root).add_(self.epsilon)
        self.weights.vector.addcdiv_(gradient, self._root, value=-self.learning_rate)

    def minimise(self, loss: Tensor) -> None:
        self.apply(self.weights.gradient(loss))
