"""Choosing a ranker and its calibration by their agreement on left-out source prompts."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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


@dataclass(frozen=True)
class Search:
    """The candidates for each choice, and the form of the calibration. Ties go to the first candidate.

    Attributes:
        offsets: Whether the calibration allows for how high a prompt's essays rank when each is read alone.
        median_points: See ``Calibration``.
        shrink_within_prompt: With one source prompt, the stretch is not searched but is the root of the
            agreement r. That lies between r, which minimises the squared error, and 1, which maximises QWK.
    """

    penalties: tuple[float, ...] = (0.3, 1.0, 0.1, 3.0, 0.03)
    vector_penalties: tuple[float, ...] = (5.0, 1.0, 25.0)
    between: tuple[float, ...] = (0.0, 0.1, 0.3, 1.0)
    own: tuple[float, ...] = (0.5, 0.0, 1.0)
    self_training: tuple[float, ...] = (0.0, 0.15, 0.3)
    stretches: tuple[float, ...] = (1.0, 1.1, 0.9, 1.2, 0.8)
    shares: tuple[float, ...] = (1.0, 0.5, 0.0)
    offsets: bool = False
    median_points: bool = False
    shrink_within_prompt: bool = False


@dataclass(frozen=True)
class Stage:
    """A score is the prompt's mean plus ``stretch`` times its spread times the essay's z-score."""

    ranker: Ranker
    calibration: Calibration
    self_training: float
    stretch: float


def fit_stage(
    search: Search,
    regression: Regression,
    source: ScoredEssays,
    vectors: int,
    cohorts: Sequence[Measured],
    levels: Mapping[str, np.ndarray],
) -> tuple[Stage, np.ndarray, dict[str, Any]]:
    """The best stage, its scores for each source essay with that essay's prompt left out, and the choices.

    The design's last ``vectors`` columns come from embeddings. ``cohorts`` has each prompt's essays, and
    ``levels`` its level and dispersion. Without those, the stage reads every essay alone.
    """
    calibration, expected, support = Calibration.fit(source, levels, search.median_points)
    validation = Validation(source, regression.fold >= 0)

    def penalties(of_features: float, of_vectors: float) -> np.ndarray:
        return np.repeat([of_features, of_vectors], [regression.design.shape[1] - vectors, vectors])

    def scores(
        z: np.ndarray, expected: np.ndarray, self_training: float = 0, stretch: float = 1
    ) -> np.ndarray:
        if levels:
            z = z.copy()
            for rows, cohort in zip(regression.prompts, cohorts, strict=True):
                z[rows] = self_trained(z[rows], cohort.content, self_training)
        mean, spread = expected
        return mean + stretch * spread * z

    def rankings() -> Iterator[tuple[float, float, float, float, np.ndarray]]:
        for penalty, vector_penalty, between in product(
            search.penalties,
            search.vector_penalties if vectors else [0.0],
            [0.0] if levels else search.between,
        ):
            found = regression.held_out(penalties(penalty, vector_penalty), between, search.own)
            for own, z in zip(search.own, found, strict=True):
                yield penalty, vector_penalty, between, own, z

    penalty, vector_penalty, between, own, z = validation.best(
        rankings(), lambda each: scores(each[-1], expected)
    )
    chosen = penalties(penalty, vector_penalty)
    choices = {"penalty": penalty, "vector_penalty": vector_penalty, "between": between, "own": own}

    if search.offsets and not levels:
        [common] = regression.held_out(chosen, between, [own], common_origin=True)
        offset = Calibration.fit(source, levels, search.median_points, common)
        candidates = {False: scores(z, expected), True: scores(common, offset[1])}
        choices["offsets"] = validation.best(candidates, candidates.__getitem__)
        if choices["offsets"]:
            z, (calibration, expected, support) = common, offset

    self_training = validation.best(
        search.self_training if levels else [0.0], lambda each: scores(z, expected, each)
    )
    if search.shrink_within_prompt and len(regression.prompts) == 1:
        agreement = validation.agreement(scores(z, expected, self_training), rounded=False)
        stretch = round(max(agreement, 0.25) ** 0.5, 2)
    else:
        stretch = validation.best(
            search.stretches, lambda each: scores(z, expected, self_training, each), rounded=True
        )

    [ranker] = regression.fit(chosen, between, [own])
    choices |= {"self_training": self_training, "stretch": stretch}
    stage = Stage(ranker, calibration, self_training, stretch)
    return stage, scores(z, expected, self_training, stretch), choices | support


class Validation:
    """The mean QWK over source cells, on the ``held_out`` essays. Tiny cells count less."""

    def __init__(self, source: ScoredEssays, held_out: np.ndarray) -> None:
        self._cells, usable = [], source.mask & held_out[:, None]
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
