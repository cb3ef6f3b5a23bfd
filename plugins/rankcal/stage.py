"""Choosing a ranker and its calibration by their agreement on left-out source prompts."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeVar

import numpy as np

from aesbench import ScoredEssays, qwk
from aesbench_plugins.rankcal.calibration import Calibration
from aesbench_plugins.rankcal.cohort import self_trained
from aesbench_plugins.rankcal.features import Measured
from aesbench_plugins.rankcal.ranking import Ranker, Regression

T = TypeVar("T")

# The candidates. Ties go to the first.
PENALTIES = (0.3, 1.0, 0.1, 3.0, 0.03)
VECTOR_PENALTIES = (5.0, 1.0, 25.0)
BETWEEN = (0.0, 0.1, 0.3, 1.0)
OWN = (0.5, 0.0, 1.0)
SELF_TRAINING = (0.0, 0.15, 0.3)
STRETCHES = (1.0, 1.1, 0.9, 1.2, 0.8)


@dataclass(frozen=True)
class Stage:
    """A score is the prompt's mean plus ``stretch`` times its spread times the essay's z-score."""

    ranker: Ranker
    calibration: Calibration
    self_training: float
    stretch: float


def fit_stage(
    regression: Regression, source: ScoredEssays, measured: Measured, cohorts: Mapping[str, np.ndarray]
) -> tuple[Stage, np.ndarray, dict[str, Any]]:
    """The best stage, its scores for each source essay with that essay's prompt left out, and the choices.

    Without ``cohorts``, each prompt's level and dispersion, the stage reads every essay alone.
    """
    calibration, (mean, spread), support = Calibration.fit(source, cohorts)
    width, vectors = regression.design.shape[1], measured.vectors.shape[1]
    judge = Judge(source, regression.fold >= 0)
    contents = [(rows, measured.content[rows]) for rows in regression.prompts]

    def penalties(of_features: float, of_vectors: float) -> np.ndarray:
        return np.repeat([of_features, of_vectors], [width - vectors, vectors])

    def scores(z: np.ndarray, self_training: float = 0, stretch: float = 1) -> np.ndarray:
        if cohorts:
            z = z.copy()
            for rows, content in contents:
                z[rows] = self_trained(z[rows], content, self_training)
        return mean + stretch * spread * z

    def rankings() -> Iterator[tuple[float, float, float, float, np.ndarray]]:
        grid = product(PENALTIES, VECTOR_PENALTIES if vectors else [0.0], [0.0] if cohorts else BETWEEN)
        for penalty, vector_penalty, between in grid:
            found = regression.held_out(penalties(penalty, vector_penalty), between, OWN)
            for own, z in zip(OWN, found, strict=True):
                yield penalty, vector_penalty, between, own, z

    penalty, vector_penalty, between, own, z = judge.best(rankings(), lambda each: scores(each[-1]))
    self_training = judge.best(SELF_TRAINING if cohorts else [0.0], lambda weight: scores(z, weight))
    stretch = judge.best(STRETCHES, lambda each: scores(z, self_training, each), rounded=True)

    [ranker] = regression.fit(penalties(penalty, vector_penalty), between, [own])
    choices = {"penalty": penalty, "vector_penalty": vector_penalty, "between": between, "own": own}
    choices |= {"self_training": self_training, "stretch": stretch}
    stage = Stage(ranker, calibration, self_training, stretch)
    return stage, scores(z, self_training, stretch), choices | support


class Judge:
    """The mean QWK over source cells, on the ``judged`` essays. Tiny cells count less."""

    def __init__(self, source: ScoredEssays, judged: np.ndarray) -> None:
        self._cells, usable = [], source.mask & judged[:, None]
        for (prompt, rows), (column, trait) in product(source.by_prompt(), enumerate(source.traits)):
            rows = rows[usable[rows, column]]
            if len(np.unique(gold := source.scores[rows, column])) > 1:
                scale = prompt.scales[trait]
                self._cells.append((rows, column, scale, scale.denormalise(gold)))

    def agreement(self, scores: np.ndarray, rounded: bool = True) -> float:
        kappas, weights = [], []
        for rows, column, scale, gold in self._cells:
            predicted = scale.denormalise(scores[rows, column])
            kappas.append(qwk(gold, scale.round(predicted) if rounded else predicted))
            weights.append(len(rows) / (len(rows) + 20))
        return float(np.average(kappas, weights=weights)) if kappas else 0.0

    def best(self, candidates: Iterable[T], scores: Callable[[T], np.ndarray], rounded: bool = False) -> T:
        """The first of the best candidates. Unrounded scores tell close ones apart with less noise."""
        return max(candidates, key=lambda each: round(self.agreement(scores(each), rounded), 9))
