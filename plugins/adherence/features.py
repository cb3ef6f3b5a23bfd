"""The feature types that are learnt without scores: all but n-grams and errors."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np
from scipy import sparse

from aesbench import AesbenchError, Essays, Prompt, Task
from aesbench_plugins.adherence.indexing import Space
from aesbench_plugins.adherence.keywords import KeywordFile, Keywords, keywords_for, read_keywords
from aesbench_plugins.adherence.ratings import read_ratings
from aesbench_plugins.adherence.settings import Settings, files_of
from aesbench_plugins.adherence.sharing import by_text
from aesbench_plugins.adherence.similarity import similarity_features
from aesbench_plugins.adherence.topics import Topics, automatic_ratings, rated_features

DENSE_TYPES = ("indexing", "thesis_keywords", "adherence_keywords", "rated_topics")
DENSE_SPREAD = 0.1
"""The standard deviation of each dense feature, beside an n-gram vector of length 1."""

Pools = Mapping[str, list[str]]
"""By prompt, the texts that may be learnt from."""


def pools_in(essays: Essays) -> dict[str, list[str]]:
    return {prompt.id: sorted(essays.texts[rows]) for prompt, rows in essays.by_prompt()}


def pools_of(task: Task) -> Pools:
    """The training essays on the strict track; otherwise every essay that the task shows."""
    if task.strict:
        return pools_in(task.train)
    return pools_in(task.source) | (pools_in(task.target_essays) if task.target_essays else {})


@dataclass(frozen=True, eq=False)
class Profile:
    """A prompt's text, its keywords, and the topic model that is rated."""

    task: str
    keywords: Keywords
    rated: Topics | None


@dataclass(eq=False)
class Features:
    """Turns essays into rows of features.

    Attributes:
        types: Those of ``DENSE_TYPES`` that are in use.
        own: The user's keyword file.
        ratings: The user's ratings, by the key of their topic model.
        profile, topics: Within a prompt, those of that prompt. Across prompts there are none.
        scaling: The training essays' means and standard deviations; None if each cohort has its own.
    """

    types: tuple[str, ...]
    space: Space
    own: KeywordFile | None
    ratings: dict[str, np.ndarray] = field(default_factory=dict)
    profile: Profile | None = None
    topics: Topics | None = None
    scaling: np.ndarray | None = None

    @classmethod
    def fit(cls, task: Task, pools: Pools, types: Collection[str], settings: Settings, seed: int) -> Self:
        own = read_keywords(*files_of("keywords", settings.keywords)) if settings.keywords else None
        ratings = _own_ratings(task, pools, settings)
        if settings.collection:
            space = Space.of_collection(settings.collection, seed)
        else:
            space = Space.of_essays((text for pool in pools.values() for text in pool), seed)
        features = cls(tuple(name for name in DENSE_TYPES if name in types), space, own, ratings)
        if task.protocol == "within-prompt":
            (prompt,) = task.train.prompts.values()
            pool = pools[prompt.id]
            features.profile = features._profile(prompt, pool)
            if "topics" in types:
                features.topics = Topics.fit(pool, settings.topic_count, settings.topic_sweeps, seed)
        if task.strict or features.profile:
            parts = [features._dense(p, task.train.texts[rows], pools) for p, rows in task.train.by_prompt()]
            features.scaling = _scaling(np.vstack(parts))
        return features

    def transform(self, essays: Essays, pools: Pools) -> sparse.csr_array:
        """A row for each essay."""
        parts, order = [], []
        for prompt, rows in essays.by_prompt():
            texts = essays.texts[rows]
            values = self._dense(prompt, texts, pools)
            mean, spread = _scaling(values) if self.scaling is None else self.scaling
            values = np.nan_to_num((values - mean) / spread) * DENSE_SPREAD
            if self.topics:
                values = np.c_[values, self.topics.proportions(texts.tolist(), pools.get(prompt.id, []))]
            parts.append(sparse.csr_array(values))
            order.append(rows)
        return sparse.vstack(parts, format="csr")[np.argsort(np.concatenate(order))]

    def _profile(self, prompt: Prompt, pool: list[str]) -> Profile:
        rated = Topics.for_rating(pool) if "rated_topics" in self.types else None
        return Profile(prompt.task, keywords_for(prompt, self.own, pool)[0], rated)

    def _dense(self, prompt: Prompt, essays: np.ndarray, pools: Pools) -> np.ndarray:
        texts, pool = essays.tolist(), pools.get(prompt.id, [])
        profile = self.profile or self._profile(prompt, pool)
        compute = partial(similarity_features, space=self.space, task=profile.task, keywords=profile.keywords)
        found = dict(by_text((self.space.key, profile.task, profile.keywords), pool, texts, compute))
        if not self.profile:  # Prompts differ in their keyword sets, so only summaries of them compare.
            halves = np.hsplit(found["adherence_keywords"], 2)
            found["adherence_keywords"] = np.column_stack(
                [summary(half, axis=1) for half in halves for summary in (np.min, np.mean, np.max)]
            )
        if rated := profile.rated:
            ratings = self.ratings.get(rated.key)
            if ratings is None:
                ratings = automatic_ratings(rated, self.space, profile.keywords)
            found["rated_topics"] = rated_features(rated.proportions(texts, pool), ratings)
        return np.hstack([np.zeros((len(texts), 0)), *(found[name] for name in self.types)])


def _own_ratings(task: Task, pools: Pools, settings: Settings) -> dict[str, np.ndarray]:
    if not (settings.ratings and settings.rated_topics):
        return {}
    if task.strict:
        raise AesbenchError(
            "Topic ratings belong to a model of all of a prompt's essays, which the strict track may not "
            "use. Leave out the ratings, or use the standard track."
        )
    models = {prompt: Topics.for_rating(pool) for prompt, pool in pools.items()}
    (path,) = files_of("ratings", settings.ratings)
    return read_ratings(path, models)


def _scaling(values: np.ndarray) -> np.ndarray:
    """Each column's mean and standard deviation. A column that does not vary is scaled to nothing."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # A column may be all NaN.
        mean, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    return np.array([mean, np.where(spread > 1e-6, spread, np.inf)])
