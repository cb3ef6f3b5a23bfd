"""The supervised steps: the regressor, its C, and predicted thesis clarity errors (feature type 7)."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVR

from aesbench import AesbenchError, ScoredEssays
from aesbench_plugins.adherence.settings import Metric

ERRORS = (
    "confusing_phrasing",
    "incomplete_prompt_response",
    "relevance_to_prompt",
    "missing_details",
    "writer_position",
)
C_VALUES = 10 ** (np.arange(-6, 19) / 3)
EPSILON = 0.05
_USUAL_C = 0.1
_MAX_PASSES = 1_000
_ERROR_WEIGHT = 0.2  # It gives an even split of 0 and 1 the spread of the other dense features.


@dataclass(frozen=True, eq=False)
class Linear:
    weights: np.ndarray
    bias: float

    def __call__(self, features: sparse.csr_array) -> np.ndarray:
        return features @ self.weights + self.bias


def tuned_svr(
    features: sparse.csr_array,
    scores: np.ndarray,
    dev_features: sparse.csr_array,
    dev: ScoredEssays,
    trait: str,
    metric: Metric,
    seed: int,
) -> tuple[float, Linear]:
    """The C that does best on the dev essays, and its regressor. Ties go to the C nearest the usual one."""

    def rank(candidate: tuple[float, Linear]) -> tuple[float, float]:
        c, svr = candidate
        return dev_loss(dev, trait, svr(dev_features), metric), abs(np.log(c / _USUAL_C))

    return min(svr_path(features, scores, seed), key=rank)


def svr_path(features: sparse.csr_array, scores: np.ndarray, seed: int) -> Iterator[tuple[float, Linear]]:
    """Regressors for rising C, until a larger C changes nothing or the solver no longer converges."""
    previous, mean = None, scores.mean()
    for c in C_VALUES:
        svr = LinearSVR(C=c, epsilon=EPSILON, tol=3e-3, max_iter=_MAX_PASSES, random_state=seed % 2**32)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svr.fit(features, scores - mean)  # liblinear penalises the bias, so it should be small.
        if previous is not None and (svr.n_iter_ >= _MAX_PASSES or np.array_equal(svr.coef_, previous)):
            return
        previous = svr.coef_
        yield float(c), Linear(svr.coef_, float(svr.intercept_[0] + mean))


def dev_loss(dev: ScoredEssays, trait: str, predicted: np.ndarray, metric: Metric) -> float:
    """A metric on normalised scores, signed so that lower is better; 0 where it is undefined."""
    gold, predicted = dev.scores[:, dev.traits.index(trait)], np.clip(predicted, 0, 1)
    if not len(gold):
        return 0.0
    if metric == "pc":
        return -float(np.corrcoef(gold, predicted)[0, 1]) if np.ptp(gold) and np.ptp(predicted) else 0.0
    if metric == "s1":
        wrong = 0
        for prompt, rows in dev.by_prompt():
            scale = prompt.scales[trait]
            marks = scale.round(scale.denormalise([gold[rows], predicted[rows]]))
            wrong += np.sum(marks[0] != marks[1])
        return wrong / len(gold)
    return float(np.mean(np.abs(gold - predicted) ** (1 if metric == "s2" else 2)))


def error_labels(essays: ScoredEssays) -> dict[str, np.ndarray]:
    """The thesis clarity errors that some of these essays are labelled for."""
    labels = {name: essays.labels[name] for name in ERRORS if name in essays.labels}
    for name, values in labels.items():
        if (bad := ~np.isnan(values) & (values != 0) & (values != 1)).any():
            raise AesbenchError(f"The label {name} must be 0 or 1; essay {essays.ids[bad][0]} has neither.")
    return {name: values for name, values in labels.items() if not np.isnan(values).all()}


def error_classifier(features: sparse.csr_array, labels: np.ndarray) -> Linear:
    """The log-odds of one error, by maximum entropy on the essays that are labelled for it."""
    known = ~np.isnan(labels)
    if np.ptp(labels[known]) == 0:
        return Linear(np.zeros(features.shape[1]), float(logit(labels[known][0])))
    fitted = LogisticRegression(C=10, max_iter=_MAX_PASSES).fit(features[known], labels[known])
    return Linear(fitted.coef_[0], float(fitted.intercept_[0]))


def with_errors(
    features: sparse.csr_array,
    classifiers: Mapping[str, Linear],
    gold: Mapping[str, np.ndarray] | None = None,
) -> sparse.csr_array:
    """The features and a column for each error: its gold label where one is given, else its probability."""
    if not classifiers:
        return features
    errors = np.column_stack([expit(classifier(features)) for classifier in classifiers.values()])
    if gold:
        labels = np.column_stack([gold[name] for name in classifiers])
        errors = np.where(np.isnan(labels), errors, labels)
    return sparse.hstack([features, sparse.csr_array(errors * _ERROR_WEIGHT)], format="csr")
