"""One score for each trait, whatever the essay says."""

from pathlib import Path

import numpy as np

from aesbench import Context, Essays, Task
from aesbench_plugins.baselines import ConstantConfig


class Constant:
    """Predicts the training essays' mean or commonest normalised score."""

    def __init__(self, config: ConstantConfig) -> None:
        self.statistic = np.mean if config.statistic == "mean" else _mode

    def fit(self, task: Task, context: Context) -> None:
        self.scores = np.array([self.statistic(column[~np.isnan(column)]) for column in task.train.scores.T])

    def predict(self, essays: Essays) -> np.ndarray:
        return np.tile(self.scores, (len(essays), 1))

    def save(self, folder: Path) -> None:
        np.save(Path(folder, "scores.npy"), self.scores, allow_pickle=False)

    def load(self, folder: Path) -> None:
        self.scores = np.load(Path(folder, "scores.npy"), allow_pickle=False)


def _mode(scores: np.ndarray) -> float:
    """The commonest score; of several, the lowest."""
    values, counts = np.unique(scores.round(9), return_counts=True)
    return values[counts.argmax()]
