"""Any scikit-learn regressor as a model."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors.numpy import load_file, save_file
from sklearn.base import clone

from aesbench.evaluation.metrics import qwk
from aesbench.text import FeatureScaler, analyse

if TYPE_CHECKING:
    from aesbench.data.essays import Essays
    from aesbench.protocol.context import Context
    from aesbench.protocol.task import Task

_FILE = "estimator.safetensors"
_MAX_FOLDS = 8


class EstimatorModel:
    """A copy of a regressor for each trait, fitted on the scaled features of the essays that have the trait.

    Given several regressors, it uses the one that does best on source prompts left out in turn, or on dev if
    there is only one. A ``random_state`` that is left unset becomes the run's seed. On the standard track
    features are scaled within each prompt, so the model's spec should say ``target_access="statistics"``.
    Override ``features`` to use other columns than the 86.
    """

    def __init__(self, estimator: Any, *alternatives: Any) -> None:
        self.candidates = [estimator, *alternatives]

    def features(self, essays: Essays) -> np.ndarray:
        """Unscaled features: a row for each essay, which must depend on that essay alone."""
        return analyse(essays.texts).features

    def prepare(self, essays: Essays) -> None:
        """Fill the feature cache."""
        self.features(essays)

    def fit(self, task: Task, context: Context) -> None:
        """Fit the scaler on all source essays, and the regressors on the training essays."""
        self.seed = context.seed
        self.scaler = FeatureScaler.fit(task.source, self.features(task.source), strict=task.strict)
        self.inputs, self.scores = self.scaled(task.train), task.train.scores
        self.choice = 0
        if len(self.candidates) > 1:
            merits = [self._merit(each, task, context) for each in context.progress(self.candidates, end=0.9)]
            self.choice = int(np.argmax(merits))
            context.note("estimator", repr(self.candidates[self.choice]))
        self.regressors = self._fit_traits(self.candidates[self.choice])

    def scaled(self, essays: Essays) -> np.ndarray:
        """The features as the regressors get them."""
        return self.scaler.transform(essays, self.features(essays))

    def predict(self, essays: Essays) -> np.ndarray:
        """Normalised scores, a column for each trait."""
        return _predict(self.regressors, self.scaled(essays))

    def save(self, folder: Path) -> None:
        """Write linear regressors as their weights.

        Others have no form that is safe to load, so their training rows are written and ``load`` fits again.
        """
        state = {f"scaler.{name}": array for name, array in self.scaler.state().items()}
        weights = [each.weights for each in self.regressors if isinstance(each, _Linear)]
        if len(weights) == len(self.regressors):
            state["weights"] = np.array(weights)
        else:
            state |= {"inputs": self.inputs, "scores": self.scores, "run": np.array([self.choice, self.seed])}
        save_file({name: np.ascontiguousarray(array) for name, array in state.items()}, Path(folder, _FILE))

    def load(self, folder: Path) -> None:
        """Restore what ``save`` wrote."""
        state = load_file(Path(folder, _FILE))
        self.scaler = FeatureScaler.from_state({name.removeprefix("scaler."): state[name] for name in state})
        if "weights" in state:
            self.regressors = [_Linear(weights) for weights in state["weights"]]
        else:
            self.inputs, self.scores = state["inputs"], state["scores"]
            self.choice, self.seed = state["run"].tolist()
            self.regressors = self._fit_traits(self.candidates[self.choice])

    def _merit(self, candidate: Any, task: Task, context: Context) -> float:
        """QWK for an essay's mean score on unseen source prompts. Dev would reward learning the seen ones."""
        prompts = [rows for _, rows in task.train.by_prompt()]
        scores, kappas = np.nanmean(self.scores, axis=1), []
        folds = [prompts[first::_MAX_FOLDS] for first in range(min(len(prompts), _MAX_FOLDS))]
        for held_out in folds if len(folds) > 1 else []:
            seen = scores.copy()
            seen[np.concatenate(held_out)] = np.nan
            regressor = self._fit_column(candidate, seen)
            kappas += [
                qwk(scores[rows], regressor.predict(self.inputs[rows]).clip(0, 1)) for rows in held_out
            ]
        if not np.isnan(kappas).all():
            return float(np.nanmean(kappas))
        if len(task.dev):
            return context.dev_score(_predict(self._fit_traits(candidate), self.scaled(task.dev)))
        return 0.0

    def _fit_traits(self, candidate: Any) -> list[Any]:
        return [self._fit_column(candidate, scores) for scores in self.scores.T]

    def _fit_column(self, candidate: Any, scores: np.ndarray) -> Any:
        """A copy of the candidate, fitted on the training essays whose score is not NaN."""
        unset = [name for name, value in candidate.get_params().items() if value is None]
        seeds = {name: self.seed for name in unset if name.rpartition("__")[2] == "random_state"}
        rows = ~np.isnan(scores)
        regressor = clone(candidate).set_params(**seeds).fit(self.inputs[rows], scores[rows])
        return _Linear.like(regressor, self.inputs[:200]) or regressor


@dataclass(frozen=True, eq=False)
class _Linear:
    """A linear function: its intercept, then its coefficients."""

    weights: np.ndarray

    @classmethod
    def like(cls, regressor: Any, sample: np.ndarray) -> _Linear | None:
        """The function that a fitted regressor or pipeline computes, if it is linear on the sample."""
        width = sample.shape[1]
        corners = np.ravel(regressor.predict(np.eye(width + 1, width, k=-1))).astype(float)
        linear = cls(np.append(corners[0], corners[1:] - corners[0]))
        errors = linear.predict(sample) - np.ravel(regressor.predict(sample))
        return linear if linear.weights[1:].any() and np.abs(errors).max() < 1e-9 else None

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return self.weights[0] + (inputs * self.weights[1:]).sum(axis=1)  # The same bits in any batch.


def _predict(regressors: list[Any], inputs: np.ndarray) -> np.ndarray:
    return np.clip(np.column_stack([regressor.predict(inputs) for regressor in regressors]), 0, 1)
