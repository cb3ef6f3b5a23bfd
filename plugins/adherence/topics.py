"""LDA topic models: feature types 5 and 6."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from aesbench import digest
from aesbench_plugins.adherence.indexing import Space
from aesbench_plugins.adherence.keywords import Keywords, lemmas_in
from aesbench_plugins.adherence.sharing import Arrays, by_text, shared
from aesbench_plugins.adherence.words import content_of

RATED_TOPICS = 100
RATED_SWEEPS = 200
TOP_WORDS = 10
RATINGS = range(6)
_ALPHA_SUM, _ETA = 5.0, 0.01  # MALLET's priors.
_INFERENCE_STEPS = 15
_LEAST_SHARE = 0.002


@dataclass(frozen=True, eq=False)
class Topics:
    """A topic model. ``weights`` has each word's probability in each topic, a row for each of ``words``."""

    key: str
    words: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, texts: Iterable[str], count: int, sweeps: int, seed: int) -> Self:
        """The model of these texts, whatever their order."""
        pool = sorted(texts)
        key = digest("topics", pool, count, sweeps, seed)
        return cls(key, **shared(key, lambda: _sample(pool, count, sweeps, seed)))

    @classmethod
    def for_rating(cls, texts: Iterable[str]) -> Self:
        """The model whose topics are rated. No seed or setting changes it, so ratings serve every run."""
        return cls.fit(texts, RATED_TOPICS, RATED_SWEEPS, 0)

    def top_words(self) -> list[list[str]]:
        """Each topic's likeliest words, among those that were assigned to it."""
        return [
            [str(self.words[at]) for at in np.argsort(-topic, kind="stable")[:TOP_WORDS] if topic[at] > floor]
            for topic, floor in zip(self.weights.T, self.weights.min(axis=0, initial=1), strict=True)
        ]

    def proportions(self, texts: Sequence[str], pool: Sequence[str] = ()) -> np.ndarray:
        """The share of each text that each topic takes up. ``pool`` names texts to cache it for."""
        return by_text(self.key, pool, texts, self._infer)["proportions"]

    def _infer(self, texts: Sequence[str]) -> Arrays:
        """EM with the topics held fixed. Unlike sampling, it gives a text the same values in any batch."""
        rows = {word: row for row, word in enumerate(self.words.tolist())}
        proportions = np.zeros((len(texts), self.weights.shape[1]), np.float32)
        for shares, text in zip(proportions, texts, strict=True):
            if counts := Counter(rows[word] for word in content_of(text) if word in rows):
                weights = self.weights[list(counts)]
                usage = np.array(list(counts.values()), np.float32) / counts.total()
                shares += 1 / len(shares)
                for _ in range(_INFERENCE_STEPS):
                    shares *= usage / (weights @ shares) @ weights
                    np.maximum(shares, 1e-12, out=shares)  # Subnormal numbers are slow.
        return {"proportions": np.where(proportions < _LEAST_SHARE, 0, proportions)}


def _sample(texts: list[str], count: int, sweeps: int, seed: int) -> Arrays:
    import tomotopy

    essays = [content_of(text) for text in texts]
    spread = Counter(word for words in essays for word in set(words))
    model = tomotopy.LDAModel(k=count, alpha=_ALPHA_SUM / count, eta=_ETA, seed=seed % 2**31)
    model.optim_interval = 0
    for words in essays:
        if common := [word for word in words if spread[word] > 1]:
            model.add_doc(common)
    if not len(model.docs):
        return {"words": np.array([], str), "weights": np.zeros((0, count), np.float32)}
    model.train(sweeps, workers=1)  # With more workers, the result would not be repeatable.
    weights = np.column_stack([model.get_topic_word_dist(topic) for topic in range(count)])
    return {"words": np.array(list(model.used_vocabs), str), "weights": weights}


def automatic_ratings(topics: Topics, space: Space, keywords: Keywords) -> np.ndarray:
    """Rate topics by their top words' similarity to the nearest keyword set: a sixth get each rating."""

    def rate() -> Arrays:
        sets = space.embed([lemmas_in(words) for words in keywords.adherence])
        closeness = (space.embed(topics.top_words()) @ sets.T).max(axis=1, initial=-1)
        below = np.searchsorted(np.sort(closeness), closeness)
        return {"ratings": below * len(RATINGS) // len(closeness)}

    return shared(("ratings", topics.key, space.key, keywords), rate)["ratings"]


def rated_features(proportions: np.ndarray, ratings: np.ndarray) -> np.ndarray:
    """The topic mass rated exactly 0 to 4, then that rated at least 1 to 5."""
    exactly, at_least = ratings[:, None] == RATINGS[:-1], ratings[:, None] >= RATINGS[1:]
    return proportions @ np.c_[exactly, at_least].astype(float)
