"""Choosing the epoch on the source dev essays."""

from typing import Any

import numpy as np
from torch import nn

from aesbench.protocol.context import Context


class BestEpoch:
    """Keeps a network's ``state_dict`` from the epoch with the best dev score. Ties go to the earliest.

    A network for one ``trait`` is scored on that trait alone. The score is QWK from 0 to ``top``.
    """

    def __init__(
        self, network: nn.Module, context: Context, trait: str | None = None, top: int = 100
    ) -> None:
        self.network, self.context, self.trait, self.top = network, context, trait, top
        self.score = -np.inf
        self._state: dict[str, Any] | None = None

    def update(self, dev_predictions: np.ndarray) -> None:
        """Call it after each epoch, with predictions for ``task.dev``. Their scores are the dev curve."""
        if (
            len(dev_predictions)
            and (score := self.context.dev_score(dev_predictions, self.trait, self.top)) > self.score
        ):
            self.score, self._state = (
                score,
                {name: each.clone() for name, each in self.network.state_dict().items()},
            )

    def restore(self) -> None:
        """Load the best state into the network. With no dev essay to choose by, the last epoch stands."""
        if self._state is not None:
            self.network.load_state_dict(self._state)
