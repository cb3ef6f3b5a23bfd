"""What the harness offers a model while it trains."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from aesbench.cache import cached
from aesbench.data.essays import ScoredEssays
from aesbench.evaluation.metrics import qwk
from aesbench.protocol.task import Task

log = logging.getLogger(__name__)
T = TypeVar("T")


def dev_qwk(dev: ScoredEssays, predictions: np.ndarray) -> float:
    """The literature's selection score: per trait, QWK on 0..100 over all source prompts; then the mean.

    Traits whose dev scores do not vary are left out. With no other, it is the negative mean squared error.
    """
    gold, predicted, mask = np.rint(100 * dev.scores), np.rint(100 * np.clip(predictions, 0, 1)), dev.mask
    kappas = [qwk(gold[rows, k], predicted[rows, k]) for k, rows in enumerate(mask.T) if rows.any()]
    varies = [np.ptp(gold[rows, k]) > 0 for k, rows in enumerate(mask.T) if rows.any()]
    if any(varies):
        return float(np.mean(np.compress(varies, kappas)))
    return -float(np.sum((dev.scores - predictions)[mask] ** 2) / max(mask.sum(), 1))


@dataclass
class Context:
    """The services of one ``fit``.

    Attributes:
        device: A torch device name.
        code: Names the model's code, so that shared work is not reused after an edit.
        on_progress: Is told the share of the fit that is done.
        curves: The dev scores that the model has asked for, by stage.
        notes: Facts for the run record.
    """

    task: Task
    seed: int = 12
    device: str = "cpu"
    code: str = ""
    on_progress: Callable[[float], None] = lambda share: None
    curves: dict[str, list[float]] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)

    def dev_score(self, predictions: np.ndarray, trait: str | None = None) -> float:
        """Score predictions for ``task.dev`` (higher is better) and add the score to the run's dev curve.

        A model that trains each trait apart names the trait and passes that one column.
        """
        dev = self.task.dev
        if trait is not None:
            column = dev.scores[:, [dev.traits.index(trait)]]
            dev = ScoredEssays(dev.ids, dev.prompt_ids, dev.texts, dev.prompts, (trait,), column)
        score = dev_qwk(dev, np.reshape(predictions, dev.scores.shape))
        self.curves.setdefault(trait or "all", []).append(score)
        return score

    def progress(self, items: Sequence[T], start: float = 0, end: float = 1) -> Iterator[T]:
        """Yield the items while the run's progress bar moves from ``start`` to ``end``."""
        for done, item in enumerate(items, 1):
            yield item
            self.on_progress(start + (end - start) * done / len(items))

    def note(self, name: str, value: Any) -> None:
        """Keep a plain value in the run record, such as a setting chosen on dev."""
        self.notes[name] = value

    def shared(
        self, name: str, settings: object, compute: Callable[[], Mapping[str, np.ndarray]]
    ) -> dict[str, np.ndarray]:
        """Compute arrays once for all runs with this code, source data, seed and ``settings``."""
        kind = self.device.partition(":")[0]
        return cached("shared", (name, settings, self.code, self.task.fingerprint, self.seed, kind), compute)
