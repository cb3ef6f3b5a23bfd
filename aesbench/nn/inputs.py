"""From essays to a network's inputs: token ids and scaled features."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from aesbench.data.essays import Essays, ScoredEssays
from aesbench.nn.batches import EssayTensors
from aesbench.protocol.task import Task
from aesbench.text import Analysis, FeatureScaler, FeatureSet, Tagger, analyse

RESERVED = ("<padding>", "<unknown>", "<number>")
_NUMBER = re.compile(r"[+-]?\d+\.?\d*")


@dataclass(frozen=True)
class Inputs:
    """What a model remembers in order to read essays.

    Attributes:
        vocabulary: The words by id, starting with ``RESERVED``; empty for a model that reads no words.
        prompt_ids: Those of the training essays.
    """

    tagger: Tagger
    scaler: FeatureScaler
    vocabulary: tuple[str, ...]
    prompt_ids: tuple[str, ...] = ()
    feature_set: FeatureSet = "corrected"

    @classmethod
    def fit(
        cls,
        task: Task,
        tagger: Tagger = "lexicon",
        vocabulary_size: int = 4000,
        *,
        feature_set: FeatureSet = "corrected",
        z_scores: bool = False,
    ) -> Self:
        """Scale by the source essays, and keep the commonest words of the training essays."""
        features = analyse(task.source.texts, tagger, feature_set).features
        scaler = FeatureScaler.fit(task.source, features, strict=task.strict, z_scores=z_scores)
        vocabulary: tuple[str, ...] = ()
        if vocabulary_size:
            ranked = analyse(task.train.texts, tagger, feature_set).commonest_words()
            vocabulary = (*RESERVED, *(word for word in ranked if not _NUMBER.fullmatch(word)))
        return cls(tagger, scaler, vocabulary[:vocabulary_size], tuple(task.train.prompts), feature_set)

    def features(self, essays: Essays) -> np.ndarray:
        """The 86 features, scaled as the track allows."""
        return self.scaler.transform(essays, analyse(essays.texts, self.tagger, self.feature_set).features)

    def tensors(self, essays: Essays, device: str, unfolded: bool = False) -> EssayTensors:
        """The essays as word ids, or without a vocabulary as tags. ``unfolded`` tags are read like words."""
        analysis = analyse(essays.texts, self.tagger, self.feature_set)
        return EssayTensors(
            self._word_ids(analysis) if self.vocabulary else analysis.tags,
            analysis.sentence_offsets,
            analysis.essay_offsets,
            self.scaler.transform(essays, analysis.features),
            essays.scores if isinstance(essays, ScoredEssays) else np.empty((len(essays), 0)),
            words=unfolded or bool(self.vocabulary),
            device=device,
        )

    def state(self) -> dict[str, np.ndarray]:
        """Arrays for ``np.savez``."""
        texts = {name: getattr(self, name) for name in ("tagger", "vocabulary", "prompt_ids", "feature_set")}
        scaler = {f"scaler.{name}": array for name, array in self.scaler.state().items()}
        return {name: np.array(value, str) for name, value in texts.items()} | scaler

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray]) -> Self:
        """The inputs whose ``state`` this is."""
        scaler = FeatureScaler.from_state({name.removeprefix("scaler."): state[name] for name in state})
        vocabulary, prompt_ids = (tuple(state[name].tolist()) for name in ("vocabulary", "prompt_ids"))
        feature_set = state.get("feature_set", np.array("corrected"))
        return cls(state["tagger"].item(), scaler, vocabulary, prompt_ids, feature_set.item())

    def save(self, folder: Path) -> None:
        np.savez(folder / "inputs.npz", **self.state())  # type: ignore[arg-type]

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / "inputs.npz") as stored:
            return cls.from_state(dict(stored))

    def _word_ids(self, analysis: Analysis) -> np.ndarray:
        known = {word: id_ for id_, word in enumerate(self.vocabulary)}
        ids = [known.get(word) or (2 if _NUMBER.fullmatch(word) else 1) for word in analysis.vocabulary]
        return np.array(ids, np.int32)[analysis.words]
