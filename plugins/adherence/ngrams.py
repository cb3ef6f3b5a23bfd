"""Lemmatised n-grams, chosen by information gain: feature type 2. An n-gram is known by a 64-bit hash."""

from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from aesbench_plugins.adherence.words import lemmas_of, word_hash

LONGEST = 3
MIN_ESSAYS = 3
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def select_ngrams(texts: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The ``count`` n-grams whose presence says most about the score, sorted."""
    found, rows = _occurrences(texts)
    ngrams, columns = np.unique(found, return_inverse=True)
    _, classes, sizes = np.unique(scores, return_inverse=True, return_counts=True)
    cells = np.bincount(columns * len(sizes) + classes[rows], minlength=len(ngrams) * len(sizes))
    present = cells.reshape(len(ngrams), len(sizes))
    common = present.sum(axis=1) >= MIN_ESSAYS
    best = np.argsort(-information_gain(present[common], sizes).round(12), kind="stable")[:count]
    return np.sort(ngrams[common][best])


def information_gain(present: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each n-gram's gain in nats, from its number of essays in each class and the classes' sizes."""

    def entropy_sum(counts: np.ndarray) -> np.ndarray:
        total = counts.sum(axis=-1)
        return xlogy(total, total) - xlogy(counts, counts).sum(axis=-1)

    return (entropy_sum(sizes) - entropy_sum(present) - entropy_sum(sizes - present)) / sizes.sum()


def ngram_features(texts: np.ndarray, ngrams: np.ndarray) -> sparse.csr_array:
    """Which of the n-grams each text has, as a vector of unit length."""
    found, rows = _occurrences(texts)
    columns = np.searchsorted(ngrams, found)
    chosen = np.append(ngrams, np.uint64(0))[columns] == found
    rows, columns = rows[chosen].astype(np.int32), columns[chosen].astype(np.int32)
    return sparse.csr_array((np.bincount(rows)[rows] ** -0.5, (rows, columns)), (len(texts), len(ngrams)))


def _occurrences(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct n-grams of each text, end to end, and the text that each belongs to."""
    each = [_ngrams_of(text) for text in texts]
    owners = np.repeat(np.arange(len(texts)), np.array([len(ngrams) for ngrams in each], int))
    return np.concatenate([np.zeros(0, np.uint64), *each]), owners


@lru_cache(maxsize=1 << 15)
def _ngrams_of(text: str) -> np.ndarray:
    words = np.array([word_hash(lemma) for lemma in lemmas_of(text)], np.uint64)
    orders = [words]
    for start in range(1, LONGEST):
        orders.append(orders[-1][:-1] * _MIXER + words[start:])
    return np.unique(np.concatenate(orders))
