"""The topic feature: the largest share that one LDA topic has of an essay.

The authors released its values and not its code, so this is a reconstruction.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer

from aesbench import Essays, Task
from aesbench.text import FeatureScaler
from aesbench_plugins.protact import Settings

VOCABULARY_SIZE = 10_000
_FITTED = ("components_", "exp_dirichlet_component_")


@dataclass(frozen=True)
class TopicModel:
    words: list[str]
    lda: LatentDirichletAllocation

    @classmethod
    def fit(cls, texts: np.ndarray, topics: int, passes: int, seed: int) -> Self:
        bags = CountVectorizer(stop_words="english", max_features=VOCABULARY_SIZE)
        lda = LatentDirichletAllocation(topics, max_iter=passes, random_state=seed).fit(
            bags.fit_transform(texts)
        )
        return cls(bags.get_feature_names_out().tolist(), lda)

    def highest_share(self, texts: np.ndarray) -> np.ndarray:
        return self.lda.transform(CountVectorizer(vocabulary=self.words).transform(texts)).max(axis=1)

    def save(self, path: Path) -> None:
        np.savez(path, words=np.array(self.words, str), **{name: getattr(self.lda, name) for name in _FITTED})

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            words, lda = stored["words"].tolist(), LatentDirichletAllocation(len(stored["components_"]))
            for name in _FITTED:
                setattr(lda, name, stored[name])
        lda.doc_topic_prior_, lda.n_features_in_ = 1 / lda.n_components, len(words)
        return cls(words, lda)


@dataclass
class TopicFeature:
    """The feature, scaled like the 86. Each topic model has as many topics as its essays have prompts.

    Attributes:
        sources: Fitted on the source essays, and used for their prompts.
        others: Used for all other prompts. It is fitted on the target's essays too, if the task has them.
    """

    sources: TopicModel
    others: TopicModel
    source_prompts: list[str]
    scaler: FeatureScaler

    @classmethod
    def fit(cls, task: Task, config: Settings, seed: int) -> Self:
        source, target, prompts = task.source, task.target_essays, set(task.source.prompt_ids)
        sources = others = TopicModel.fit(source.texts, len(prompts), config.source_topic_passes, seed)
        if target is not None and not prompts >= set(target.prompt_ids):
            texts, topics = np.r_[source.texts, target.texts], len(prompts | set(target.prompt_ids))
            others = TopicModel.fit(texts, topics, config.target_topic_passes, seed)
        scaler = FeatureScaler.fit(source, sources.highest_share(source.texts)[:, None], strict=task.strict)
        return cls(sources, others, sorted(prompts), scaler)

    def __call__(self, essays: Essays) -> np.ndarray:
        """One column."""
        shares = np.zeros((len(essays), 1))
        for prompt, rows in essays.by_prompt():
            model = self.sources if prompt.id in self.source_prompts else self.others
            shares[rows, 0] = model.highest_share(essays.texts[rows])
        return self.scaler.transform(essays, shares)

    def save(self, folder: Path) -> None:
        self.sources.save(folder / "source-topics.npz")
        self.others.save(folder / "other-topics.npz")
        state: dict[str, Any] = {"sources": np.array(self.source_prompts, str), **self.scaler.state()}
        np.savez(folder / "topic-scaler.npz", **state)

    @classmethod
    def load(cls, folder: Path) -> Self:
        models = TopicModel.load(folder / "source-topics.npz"), TopicModel.load(folder / "other-topics.npz")
        with np.load(folder / "topic-scaler.npz") as stored:
            return cls(*models, stored["sources"].tolist(), FeatureScaler.from_state(dict(stored)))
