"""From essays to a network's inputs: token ids and scaled features."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from aesbench.data.essays import Essays, ScoredEssays
from aesbench.nn.batches import EssayTensors
from aesbench.protocol.task import Task
from aesbench.text import Analysis, FeatureScaler, Tagger, analyse

RESERVED = ("<padding>", "<unknown>", "<number>")
_NUMBER = re.compile(r"[+-]?\d+\.?\d*")


@dataclass(frozen=True)
class Inputs:
    """What a model remembers in order to read essays. Without a ``vocabulary`` its tokens are tags."""

    tagger: Tagger
    scaler: FeatureScaler
    vocabulary: tuple[str, ...]

    @classmethod
    def fit(cls, task: Task, tagger: Tagger, vocabulary_size: int = 0) -> Self:
        """Scale by the source essays, and keep the commonest words of the training essays."""
        features = analyse(task.source.texts, tagger=tagger).features
        scaler = FeatureScaler.fit(task.source, features, strict=task.strict)
        if not vocabulary_size:
            return cls(tagger, scaler, ())
        train = analyse(task.train.texts, tagger=tagger)
        counts = np.bincount(train.words, minlength=len(train.vocabulary)).tolist()
        ranked = sorted((-count, word) for word, count in zip(train.vocabulary, counts, strict=True) if count)
        words = [str(word) for _, word in ranked if not _NUMBER.fullmatch(word)]
        return cls(tagger, scaler, (*RESERVED, *words)[:vocabulary_size])

    def tensors(self, essays: Essays, device: str) -> EssayTensors:
        analysis = analyse(essays.texts, tagger=self.tagger)
        return EssayTensors(
            self._word_ids(analysis) if self.vocabulary else analysis.tags,
            analysis.sentence_offsets,
            analysis.essay_offsets,
            self.scaler.transform(essays, analysis.features),
            essays.scores if isinstance(essays, ScoredEssays) else np.empty((len(essays), 0)),
            words=bool(self.vocabulary),
            device=device,
        )

    def _word_ids(self, analysis: Analysis) -> np.ndarray:
        known = {word: id_ for id_, word in enumerate(self.vocabulary)}
        ids = [known.get(word) or (2 if _NUMBER.fullmatch(word) else 1) for word in analysis.vocabulary]
        return np.array(ids, np.int32)[analysis.words]
