"""Longer essays get higher scores."""

import json
from pathlib import Path

import numpy as np

from aesbench import Context, Essays, Task


class Length:
    """Standardises the log word count, and gives it the source scores' mean and spread.

    On the standard track lengths are standardised within each prompt, and the scores' mean and spread are
    averages over the source prompts. On the strict track all source essays count as one group.
    """

    def __init__(self, config: object) -> None:
        self.strict = False
        self.lengths: dict[str, list[float]] = {}
        self.scores: list[list[float]] = []

    def fit(self, task: Task, context: Context) -> None:
        self.strict, source = task.strict, task.source
        groups, lengths = self._groups(source), _log_lengths(source)
        self.lengths = {name: _mean_and_spread(lengths[rows]) for name, rows in groups.items()}
        self.scores = []
        for scores, scored in zip(source.scores.T, source.mask.T, strict=True):
            each = [
                _mean_and_spread(scores[rows[scored[rows]]]) for rows in groups.values() if scored[rows].any()
            ]
            self.scores.append(np.mean(each, axis=0).tolist())

    def predict(self, essays: Essays) -> np.ndarray:
        lengths, standardised = _log_lengths(essays), np.zeros(len(essays))
        for name, rows in self._groups(essays).items():
            mean, spread = self.lengths.get(name) or _mean_and_spread(lengths[rows])
            if spread > 1e-9:
                standardised[rows] = (lengths[rows] - mean) / spread
        means, spreads = np.transpose(self.scores)
        return np.clip(means + np.outer(standardised, spreads), 0, 1)

    def save(self, folder: Path) -> None:
        Path(folder, "length.json").write_text(json.dumps([self.strict, self.lengths, self.scores]))

    def load(self, folder: Path) -> None:
        self.strict, self.lengths, self.scores = json.loads(Path(folder, "length.json").read_text())

    def _groups(self, essays: Essays) -> dict[str, np.ndarray]:
        if self.strict:
            return {"all": np.arange(len(essays))}
        return {prompt.id: rows for prompt, rows in essays.by_prompt()}


def _log_lengths(essays: Essays) -> np.ndarray:
    return np.log1p([len(text.split()) for text in essays.texts])


def _mean_and_spread(values: np.ndarray) -> list[float]:
    return [float(values.mean()), float(values.std())]
