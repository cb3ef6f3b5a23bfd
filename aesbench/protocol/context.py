"""What the harness offers a model while it trains."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from aesbench.cache import cached
from aesbench.data.essays import ScoredEssays
from aesbench.metrics import qwk
from aesbench.protocol.task import Task
from aesbench.timing import clock

T = TypeVar("T")
WorkKey = Callable[["Context", str, object], str]
_SECONDS = "aesbench.seconds"


def dev_qwk(dev: ScoredEssays, predictions: np.ndarray, top: int = 100) -> float:
    """The literature's selection score: per trait, QWK on 0..top over all source prompts; then the mean.

    Traits whose dev scores do not vary are left out. With no other, it is the negative mean squared error.
    """
    gold, predicted, mask = np.rint(top * dev.scores), np.rint(top * np.clip(predictions, 0, 1)), dev.mask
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
        work_key: Identifies a piece of ``shared`` work by its name and settings. Without it, none is reused.
        on_progress: Is told the share of the fit that is done.
        curves: The dev scores that the model has asked for, by stage.
        notes: Facts for the run record.
        reused_seconds: The time that other runs spent on the ``shared`` work that this one reused.
    """

    task: Task
    seed: int = 12
    device: str = "cpu"
    work_key: WorkKey | None = None
    on_progress: Callable[[float], None] = lambda share: None
    curves: dict[str, list[float]] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)
    reused_seconds: float = 0

    def dev_score(self, predictions: np.ndarray, trait: str | None = None, top: int = 100) -> float:
        """Score predictions for ``task.dev`` (higher is better) and add the score to the run's dev curve.

        A model that trains each trait apart names the trait and passes that one column. Scores are rounded
        to a scale from 0 to ``top``.
        """
        dev = self.task.dev
        if trait is not None:
            column = dev.scores[:, [dev.traits.index(trait)]]
            dev = ScoredEssays(dev.ids, dev.prompt_ids, dev.texts, dev.prompts, (trait,), column)
        score = dev_qwk(dev, np.reshape(predictions, dev.scores.shape), top)
        self.curves.setdefault(trait or "all", []).append(score)
        return score

    def progress(self, items: Sequence[T], start: float = 0, end: float = 1) -> Iterator[T]:
        """Yield the items while the run's progress bar moves from ``start`` to ``end``."""
        for done, item in enumerate(items, 1):
            yield item
            self.on_progress(start + (end - start) * done / len(items))

    @contextmanager
    def part(self, start: float, end: float) -> Iterator[None]:
        """Inside this block, ``progress`` moves the bar from ``start`` to ``end`` only."""
        whole = self.on_progress
        self.on_progress = lambda share: whole(start + (end - start) * share)
        try:
            yield
        finally:
            self.on_progress = whole

    def note(self, name: str, value: Any) -> None:
        """Keep a plain value in the run record, such as a setting chosen on dev."""
        self.notes[name] = value

    def shared(
        self, name: str, settings: object, compute: Callable[[], Mapping[str, np.ndarray]]
    ) -> dict[str, np.ndarray]:
        """Compute arrays once for all runs with this code, task, seed and ``settings``."""
        if self.work_key is None:
            return dict(compute())
        computed_here = False

        def timed() -> dict[str, np.ndarray]:
            nonlocal computed_here
            computed_here, started = True, clock()
            return {**compute(), _SECONDS: np.array(clock() - started)}

        arrays = cached("shared", self.work_key(self, name, settings), timed)
        seconds = float(arrays.pop(_SECONDS))
        if not computed_here:
            self.reused_seconds += seconds
        return arrays
