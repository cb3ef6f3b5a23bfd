"""Any scikit-learn regressor as a model."""

from __future__ import annotations

import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors.numpy import load_file, save_file
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from aesbench.errors import AesbenchError, first_few
from aesbench.metrics import qwk
from aesbench.text.analysis import analyse
from aesbench.text.scaling import FeatureScaler

if TYPE_CHECKING:
    from aesbench.data.essays import Essays
    from aesbench.protocol.context import Context
    from aesbench.protocol.task import Task

_ARRAYS, _REGRESSORS = "estimator.safetensors", "regressors.skops"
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
        """Write the scaler's arrays, and the regressors in skops's format, which holds no code."""
        import skops.io  # It takes seconds to import, and a run does without it.

        arrays = {f"scaler.{name}": np.ascontiguousarray(each) for name, each in self.scaler.state().items()}
        save_file(arrays, Path(folder, _ARRAYS))
        skops.io.dump(self.regressors, Path(folder, _REGRESSORS))

    def load(self, folder: Path) -> None:
        """Restore what ``save`` wrote."""
        state = load_file(Path(folder, _ARRAYS))
        self.scaler = FeatureScaler.from_state({name.removeprefix("scaler."): state[name] for name in state})
        if "weights" in state:  # Release 0.1 saved a linear regressor as its intercept and coefficients,
            self.regressors = [_linear_regression(weights) for weights in state["weights"]]
        elif "inputs" in state:  # and any other as its training rows.
            self.inputs, self.scores = state["inputs"], state["scores"]
            self.choice, self.seed = state["run"].tolist()
            self.regressors = self._fit_traits(self.candidates[self.choice])
        else:
            self.regressors = _load_regressors(Path(folder, _REGRESSORS), self.candidates)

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
        return clone(candidate).set_params(**seeds).fit(self.inputs[rows], scores[rows])


def _load_regressors(path: Path, candidates: list[Any]) -> list[Any]:
    """Beyond what skops trusts, a file may hold the candidates' own parts, and classes of their libraries."""
    import skops.io

    own = skops.io.get_untrusted_types(data=skops.io.dumps(candidates))
    libraries = {"sklearn", *(name.partition(".")[0] for name in own)}

    def is_trusted(name: str) -> bool:
        in_library = name.partition(".")[0] in libraries
        return name in own or (in_library and isinstance(pkgutil.resolve_name(name), type))

    names = skops.io.get_untrusted_types(file=path)
    if foreign := [name for name in names if not is_trusted(name)]:
        raise AesbenchError(f"{path} holds what is no part of this model: {first_few(foreign)}.")
    return skops.io.load(path, trusted=names)


def _linear_regression(weights: np.ndarray) -> LinearRegression:
    regressor = LinearRegression()
    regressor.intercept_, regressor.coef_ = weights[0], weights[1:]
    return regressor


def _predict(regressors: list[Any], inputs: np.ndarray) -> np.ndarray:
    return np.clip(np.column_stack([regressor.predict(inputs) for regressor in regressors]), 0, 1)
