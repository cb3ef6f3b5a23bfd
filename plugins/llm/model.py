"""What the three models share: choosing the language model, going through the cells, and keeping notes."""

import logging
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
import numpy as np

from aesbench import AesbenchError, Context, Essays, Prompt, Task
from aesbench_plugins.llm.asking import Asker, Estimator, Progress
from aesbench_plugins.llm.chat import LanguageModel
from aesbench_plugins.llm.descriptions import origins
from aesbench_plugins.llm.settings import LlmConfig
from aesbench_plugins.llm.template import Template

log = logging.getLogger("aesbench.llm")
C = TypeVar("C", bound=LlmConfig)
MIDDLE = 0.5
FORMAT = 1


@dataclass(frozen=True)
class Cohort:
    """The essays on one prompt, to be scored on one trait."""

    prompt: Prompt
    trait: str
    texts: list[str]


class _State(msgspec.Struct):
    format: int
    traits: tuple[str, ...]
    strict: bool
    seed: int
    template: str


class LlmScorer(ABC, Generic[C]):
    """A subclass says what to ask about a cohort, and how the answers become scores."""

    def __init__(self, config: C) -> None:
        self.config, self.template = config, Template(config)
        self.context: Context | None = None
        self.counted: set[str] = set()

    @abstractmethod
    def ask(self, asker: Asker, cohort: Cohort, progress: Progress) -> np.ndarray:
        """The values of the answers, with NaN for unusable ones."""

    @abstractmethod
    def scores(self, cohort: Cohort, values: np.ndarray) -> np.ndarray:
        """Each essay's score in 0..1, or NaN if no answer about it was usable."""

    def fit(self, task: Task, context: Context) -> None:
        self.context = context
        self.state = _State(FORMAT, task.traits, task.strict, context.seed, self.template.hash)

    def predict(self, essays: Essays) -> np.ndarray:
        traits, context = self.state.traits, self.context
        predicted = np.full((len(essays), len(traits)), MIDDLE)
        cohorts = list(_cohorts(essays, traits))
        if not self.counted.isdisjoint(
            essays.ids
        ):  # The counts add up over calls, but no essay counts twice.
            self.counted.clear()
            self.asker.counts.clear()
        self.counted.update(essays.ids)
        for done, (cohort, rows) in enumerate(cohorts):

            def progress(share: float, done: int = done) -> None:
                if context:
                    context.on_progress((done + share) / len(cohorts))

            values = self.ask(self.asker, cohort, progress)
            scores = self.scores(cohort, values)
            if unscored := essays.ids[rows][np.isnan(scores)].tolist():
                named = textwrap.shorten(", ".join(unscored), 200, placeholder=" and more")
                log.warning(
                    "With no usable answer, these essays get the middle %s score: %s.", cohort.trait, named
                )
            predicted[rows, traits.index(cohort.trait)] = np.nan_to_num(scores, nan=MIDDLE)
        if context:
            given = context.notes.get("given", {}) | {
                prompt.id: origins(prompt, [t for t in traits if t in prompt.scales], self.template.variables)
                for prompt, _ in essays.by_prompt()
            }
            notes = {"llm": self.config.llm, "template": self.template.hash, "given": given, "unanswered": 0}
            for name, value in {**notes, **self.asker.usage(), **self.asker.counts}.items():
                context.note(name, value)
        return predicted

    def estimate(self, task: Task, essays: Essays) -> dict[str, int]:
        """What these essays would cost beyond the cache, and beyond the essays of earlier estimates."""
        self.estimator.counts.clear()
        for cohort, _ in _cohorts(essays, task.traits):
            self.ask(self.estimator, cohort, lambda share: None)
        return {name: self.estimator.counts[name] for name in ("calls", "prompt tokens", "answer tokens")}

    def save(self, folder: Path) -> None:
        Path(folder, "llm.json").write_bytes(msgspec.json.encode(self.state))

    def load(self, folder: Path) -> None:
        self.state = msgspec.json.decode(Path(folder, "llm.json").read_bytes(), type=_State)
        if self.state.format > FORMAT:
            raise AesbenchError(f"{folder} was written by a newer aesbench. Upgrade to read it.")
        if self.state.template != self.template.hash:
            raise AesbenchError(f"{self.template.name} has changed since this model was saved.")

    @cached_property
    def asker(self) -> Asker:
        device = self.context.device if self.context else None
        return Asker(self._language_model(self.state.seed, device), self.config)

    @cached_property
    def estimator(self) -> Estimator:
        return Estimator(self._language_model(seed=None, device="cpu"), self.config)

    def _language_model(self, seed: int | None, device: str | None) -> LanguageModel:
        if self.config.url:
            from aesbench_plugins.llm.server import Server

            return Server(self.config, seed)
        from aesbench_plugins.llm.local import Local

        return Local(self.config, device)


def stretched(values: np.ndarray) -> np.ndarray:
    """The lowest value becomes 0 and the highest 1. If all are equal, they get the middle score."""
    spread = np.ptp(values)
    return (values - values.min()) / spread if spread > 1e-9 else np.full(len(values), MIDDLE)


def _cohorts(essays: Essays, traits: tuple[str, ...]) -> Iterator[tuple[Cohort, np.ndarray]]:
    """Each cohort with its rows. A trait that a prompt is not scored on is not asked about."""
    for prompt, rows in essays.by_prompt():
        for trait in traits:
            if trait in prompt.scales:
                yield Cohort(prompt, trait, essays.texts[rows].tolist()), rows
