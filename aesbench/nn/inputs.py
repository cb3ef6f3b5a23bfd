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
from aesbench.text import Analysis, FeatureScaler, Tagger, analyse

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

    @classmethod
    def fit(cls, task: Task, tagger: Tagger = "lexicon", vocabulary_size: int = 4000) -> Self:
        """Scale by the source essays, and keep the commonest words of the training essays."""
        features = analyse(task.source.texts, tagger=tagger).features
        scaler = FeatureScaler.fit(task.source, features, strict=task.strict)
        if not vocabulary_size:
            return cls(tagger, scaler, (), tuple(task.train.prompts))
        train = analyse(task.train.texts, tagger=tagger)
        counts = np.bincount(train.words, minlength=len(train.vocabulary)).tolist()
        ranked = sorted((-count, word) for word, count in zip(train.vocabulary, counts, strict=True) if count)
        words = [str(word) for _, word in ranked if not _NUMBER.fullmatch(word)]
        return cls(tagger, scaler, (*RESERVED, *words)[:vocabulary_size], tuple(task.train.prompts))

    def tensors(self, essays: Essays, device: str) -> EssayTensors:
        """The essays as word ids, or without a vocabulary as tags."""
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

    def state(self) -> dict[str, np.ndarray]:
        """Arrays for ``np.savez``."""
        texts = {"tagger": self.tagger, "vocabulary": self.vocabulary, "prompt_ids": self.prompt_ids}
        scaler = {f"scaler.{name}": array for name, array in self.scaler.state().items()}
        return {name: np.array(value, str) for name, value in texts.items()} | scaler

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray]) -> Self:
        """The inputs whose ``state`` this is."""
        scaler = FeatureScaler.from_state({name.removeprefix("scaler."): state[name] for name in state})
        vocabulary, prompt_ids = (tuple(state[name].tolist()) for name in ("vocabulary", "prompt_ids"))
        return cls(state["tagger"].item(), scaler, vocabulary, prompt_ids)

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
