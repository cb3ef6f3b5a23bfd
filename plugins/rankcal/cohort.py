"""What rankcal measures in an essay beside the other, unscored essays on its prompt."""

import re

import numpy as np
from scipy import sparse

from aesbench_plugins.rankcal.features import Measured
from aesbench_plugins.rankcal.zscores import standardised


def cohort_features(cohort: Measured, task: str) -> np.ndarray:
    """Z-scores of how an essay's content words and word pairs compare with the others' and with the task."""
    n, used = len(cohort.features), cohort.content.sum(axis=1)
    richness = standardised(np.log1p(used))[:, None]
    columns = []
    for uses in (cohort.content, cohort.word_pairs):
        users, size = np.maximum(uses.sum(axis=0), 1), np.maximum(uses.sum(axis=1), 1)
        others, rarity = (users - 1) / (n - 1), np.log(n / users) ** 2
        kept = _company(uses, richness)[:, 0]
        columns += [
            uses @ others / size,  # How common its words are,
            uses @ np.sqrt(others) / size,
            np.sqrt(uses @ (users == 1) / size),
            np.sqrt(uses @ others),  # how much of the common ground it covers,
            np.sqrt(uses @ (others * (1 - others))),
            uses @ (others * rarity) / np.sqrt(np.maximum(uses @ rarity, 1e-9)),  # its TF-IDF likeness,
            kept,  # and whether essays with a rich vocabulary use them.
            kept / np.sqrt(size),
        ]
    asked = set(re.findall(r"\w+", task.lower()))
    on_task = cohort.content @ np.array([word in asked for word in cohort.content_words], float)
    likeness = cohort.vectors @ cohort.vectors.mean(axis=0)
    norms = np.maximum(np.linalg.norm(cohort.vectors, axis=1), 1e-9)
    columns += [np.sqrt(on_task), on_task / np.maximum(used, 1), likeness / norms]
    return _trust(n) * standardised(np.column_stack(columns))


def self_trained(z: np.ndarray, content: sparse.csr_array, weight: float) -> np.ndarray:
    """A cohort's z-scores, each moved by ``weight`` towards those of the essays that share its words."""
    z = standardised(z)
    return standardised(z + weight * _trust(len(z)) * standardised(_company(content, z))) if weight else z


def _trust(essays: int) -> float:
    """A few essays say little about which words are common, so what they say counts less."""
    return essays / (essays + 30)


def _company(uses: sparse.csr_array, standing: np.ndarray) -> np.ndarray:
    """For each column of ``standing``, that of the other essays that use an essay's words."""
    weights = 1 / (uses.sum(axis=0) + 2)[:, None]  # A word's mean counts three more users, who are average.
    total = uses @ (uses.T @ standing * weights) - standing * (uses @ weights)
    return total / np.sqrt(np.maximum(uses.sum(axis=1), 1))[:, None]
