"""What rankcal measures in an essay beside the other, unscored essays on its prompt."""

import re

import numpy as np
from scipy import sparse

from aesbench_plugins.rankcal.features import Columns, Measured
from aesbench_plugins.rankcal.zscores import standardised


def cohort_features(cohort: Measured, task: str) -> np.ndarray:
    """The ``cohort_columns`` as z-scores, shrunk in a small cohort."""
    columns = np.column_stack(list(cohort_columns(cohort, task).values()))
    return _reliability(len(columns)) * standardised(columns)


def cohort_columns(cohort: Measured, task: str) -> Columns:
    """How an essay's content words and word pairs compare with the other essays' and with the task."""
    n, used = len(cohort.features), cohort.content.sum(axis=1)
    richness = standardised(np.log1p(used))[:, None]
    columns: Columns = {}
    for items, uses in (("content words", cohort.content), ("word pairs", cohort.word_pairs)):
        users, size = np.maximum(uses.sum(axis=0), 1), np.maximum(uses.sum(axis=1), 1)
        frequency = (users - 1) / (n - 1)  # The share of the other essays that use an item.
        idf2 = np.log(n / users) ** 2
        neighbours = _neighbours_score(uses, richness)[:, 0]
        found = {
            "mean document frequency": uses @ frequency / size,
            "mean root document frequency": uses @ np.sqrt(frequency) / size,
            "share used by no other essay": np.sqrt(uses @ (users == 1) / size),
            "coverage of common items": np.sqrt(uses @ frequency),
            "coverage of divisive items": np.sqrt(uses @ (frequency * (1 - frequency))),
            "TF-IDF similarity": uses @ (frequency * idf2) / np.sqrt(np.maximum(uses @ idf2, 1e-9)),
            "neighbours' vocabulary": neighbours,
            "neighbours' mean vocabulary": neighbours / np.sqrt(size),
        }
        columns |= {f"{items}: {name}": column for name, column in found.items()}
    asked = set(re.findall(r"\w+", task.lower()))
    on_task = cohort.content @ np.array([word in asked for word in cohort.content_words], float)
    norms = np.maximum(np.linalg.norm(cohort.vectors, axis=1), 1e-9)
    return columns | {
        "task words": np.sqrt(on_task),
        "share of task words": on_task / np.maximum(used, 1),
        "similarity to the mean embedding": cohort.vectors @ cohort.vectors.mean(axis=0) / norms,
    }


def self_trained(z: np.ndarray, content: sparse.csr_array, weight: float) -> np.ndarray:
    """A cohort's z-scores, each moved by ``weight`` towards those of the essays that share its words."""
    z = standardised(z)
    if not weight:
        return z
    return standardised(z + weight * _reliability(len(z)) * standardised(_neighbours_score(content, z)))


def _reliability(essays: int) -> float:
    """A few essays say little about which words are common, so what they say counts less."""
    return essays / (essays + 30)


def _neighbours_score(uses: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """For each column of ``values``, how high it is among the other essays that use an essay's words.

    A word has the mean value of its other users and of three more with value 0. An essay has the sum over
    its words, divided by the root of their number.
    """
    weights = 1 / (uses.sum(axis=0) + 2)[:, None]
    total = uses @ (uses.T @ values * weights) - values * (uses @ weights)
    return total / np.sqrt(np.maximum(uses.sum(axis=1), 1))[:, None]
