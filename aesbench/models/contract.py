"""Holding a model's predictions to the contract."""

import numpy as np

from aesbench.data.essays import Essays
from aesbench.errors import AesbenchError, first_few
from aesbench.models.spec import Model

TOLERANCE = 1e-4
"""Normalised scores that differ by less are the same: sums round differently in batches of other shapes."""


def checked_predictions(model: Model, essays: Essays, traits: tuple[str, ...]) -> np.ndarray:
    """A model's predictions, refused if they break the contract."""
    predicted = np.array(model.predict(essays), float)
    if predicted.shape != (len(essays), len(traits)):
        raise AesbenchError(
            f"predict returned shape {predicted.shape} for {len(essays)} essays and {len(traits)} traits. "
            "Return a row for each essay and a column for each of task.traits."
        )
    if (bad := ~np.isfinite(predicted).all(axis=1)).any():
        raise AesbenchError(f"predict returned NaN or infinity for essays {first_few(essays.ids[bad])}.")
    if np.median(np.abs(predicted - 0.5).max(axis=1)) > 1:
        bad = (np.abs(predicted - 0.5) > 1).any(axis=1)
        raise AesbenchError(
            f"predict must return scores normalised to 0..1, but is far outside that for essays "
            f"{first_few(essays.ids[bad])}."
        )
    return predicted


def check_alone(model: Model, essays: Essays, predicted: np.ndarray, strict: bool, sample: int = 3) -> None:
    """Refuse predictions that change when an essay is scored alone. Tries essays from short to long."""
    by_length = np.argsort([len(text) for text in essays.texts], kind="stable")
    for row in np.unique(by_length[np.linspace(0, len(essays) - 1, sample).astype(int)]):
        alone = np.asarray(model.predict(essays.take(np.array([row]))), float)
        gap = np.abs(alone.ravel() - predicted[row]).max()
        if not gap <= TOLERANCE:
            advice = (
                "When task.strict is true, predict may not use statistics of the essays that it is given."
                if strict
                else 'If that is intended, the spec must say target_access="statistics".'
            )
            raise AesbenchError(
                f"Essay {essays.ids[row]} scores differently alone than with its cohort (by {gap:.2g}). "
                + advice
            )
