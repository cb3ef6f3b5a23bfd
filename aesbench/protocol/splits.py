"""Splitting a corpus into what a model trains on and what it is tested on."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from aesbench.data.corpus import Corpus
from aesbench.data.essays import Essays, ScoredEssays
from aesbench.errors import AesbenchError
from aesbench.protocol.selection import DEFAULT_SEEDS, Selection
from aesbench.protocol.targets import Target, shot_rows, shuffled, tested_rows
from aesbench.protocol.task import Task
from aesbench.protocol.tracks import STANDARD, STRICT, ProtocolName

E = TypeVar("E", bound=Essays)

DEV_SHARE = 0.15
WITHIN_PROMPT_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Split:
    """A task, and the unscored essays to predict after fitting it with their rows in the corpus."""

    task: Task
    test: Essays
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class Splitter:
    """Makes the splits of a corpus. What they share is worked out once, so a target costs little.

    Attributes:
        traits: The traits to learn; empty for all.
        others: For transfer, the other corpora as one, with this corpus's traits.
        needs_sources: If false, the tasks have the targets' traits, whether or not any source has them.
    """

    corpus: Corpus
    selection: Selection
    traits: Sequence[str] = ()
    others: Corpus | None = None
    needs_sources: bool = True

    def splits(self, targets: Sequence[Target], seed: int = DEFAULT_SEEDS[0]) -> Iterator[Split]:
        """The splits for targets that share a fit: one across prompts, or one for each fold within one."""
        corpus, selection = self.corpus, self.selection
        tested = tested_rows(corpus, targets, selection, seed)
        if selection.protocol == "cross-prompt":
            train, dev = self._sources_of(targets)
            shots = [shot_rows(corpus, target, selection.shots, seed) for target in targets]
            parts = [(np.concatenate([train, *shots]), dev, tested)]
        else:
            parts = self._rotations(corpus.rows(*targets[0].prompt_ids), tested)
        cohort = self._unscored(tested)
        for train, dev, test in parts:
            task = replace(
                self._task(train, dev, tested),
                targets=tuple(cohort.prompts.values()),
                target_essays=None if selection.rules.strict else cohort,
            )
            yield Split(task, self._unscored(test), test)

    def whole_task(self) -> Task:
        """A task with every prompt as a source, for a model that will score new essays."""
        is_train, is_dev = self._parts
        return self._task(np.flatnonzero(is_train), np.flatnonzero(is_dev), np.arange(len(self.corpus)))

    def held_out_with(self, target: Target) -> tuple[str, ...]:
        """The prompts of the corpus that are no sources for this target."""
        selection = self.selection
        if selection.train_on and self.corpus.name not in selection.train_on:
            return tuple(self.corpus.prompts)
        folds = self.corpus.prompt_folds if selection.protocol == "cross-prompt" else ()
        return next((fold for fold in folds if target.prompt_ids[0] in fold), target.prompt_ids)

    def _sources_of(self, targets: Sequence[Target]) -> tuple[np.ndarray, np.ndarray]:
        is_source = np.ones(len(self.corpus), bool)
        is_source[self.corpus.rows(*self.held_out_with(targets[0]))] = False
        is_train, is_dev = self._parts
        return np.flatnonzero(is_train & is_source), np.flatnonzero(is_dev & is_source)

    @cached_property
    def _parts(self) -> np.ndarray:
        """Two masks: the training essays and the dev essays, whenever their prompt is a source."""
        parts = np.zeros((2, len(self.corpus)), bool)
        for id_ in self.corpus.prompts:
            rows = shuffled(self.corpus, self.corpus.rows(id_))
            dev = min(len(rows) - 1, max(1, round(DEV_SHARE * len(rows))))
            parts[0, self._share_of(rows[dev:])] = parts[1, rows[:dev]] = True
        return parts

    def _share_of(self, rows: np.ndarray) -> np.ndarray:
        """The first of some shuffled rows, so that a smaller share is a subset of a larger one."""
        return rows[: math.ceil(round(self.selection.train_share * len(rows), 9))]

    def _rotations(
        self, rows: np.ndarray, tested: np.ndarray
    ) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Each fold as the test set, with the next as dev and the rest as training essays."""
        corpus, folds = self.corpus, self.corpus.folds
        if folds is None:
            folds = np.zeros(len(corpus), int)
            folds[shuffled(corpus, rows)] = np.arange(len(rows)) % WITHIN_PROMPT_FOLDS
        names, fold = np.unique(folds[rows], return_inverse=True)
        if len(names) < 3:
            raise AesbenchError(f"Prompt {corpus.prompt_ids[rows[0]]} has essays in fewer than three folds.")
        parts = []
        for number in range(len(names)):
            place = (fold - number) % len(names)
            if len(test := np.intersect1d(rows[place == 0], tested)):
                parts.append(
                    (np.sort(self._share_of(shuffled(corpus, rows[place > 1]))), rows[place == 1], test)
                )
        return parts

    def _task(self, train: np.ndarray, dev: np.ndarray, tested: np.ndarray) -> Task:
        corpus, others = self.corpus, self._other_sources
        if self.needs_sources:
            has_scores = corpus.scored[train].any(axis=0) | (others[0].mask.any(axis=0) if others else False)
        else:
            prompts = self._unscored(tested).prompts.values()
            has_scores = [any(trait in prompt.scales for prompt in prompts) for trait in corpus.traits]
        traits = [
            t for t, has in zip(corpus.traits, has_scores, strict=True) if has and t in (self.traits or [t])
        ]
        if not traits:
            raise AesbenchError(f"No source essay has a score for {corpus.name}'s traits to learn from.")
        parts = [self._all_scored.take(rows) for rows in (train, dev)]
        if others:
            parts = [theirs + ours for theirs, ours in zip(others, parts, strict=True)]
        train_essays, dev_essays = (with_traits(part, traits) for part in parts)
        return Task(
            train_essays, dev_essays, strict=self.selection.rules.strict, protocol=self.selection.protocol
        )

    @cached_property
    def _other_sources(self) -> tuple[ScoredEssays, ScoredEssays] | None:
        """The other corpora's training and dev essays."""
        if self.others is None:
            return None
        splitter = Splitter(self.others, self.selection)
        is_train, is_dev = splitter._parts
        return splitter._all_scored.take(is_train), splitter._all_scored.take(is_dev)

    @cached_property
    def _all_scored(self) -> ScoredEssays:
        """Every essay with its normalised scores. Models only get copies of parts of it."""
        corpus, scores = self.corpus, self.corpus.scores.copy()
        for prompt in corpus.prompts.values():
            rows = corpus.rows(prompt.id)
            for column, trait in enumerate(corpus.traits):
                if trait in prompt.scales:
                    scores[rows, column] = prompt.scales[trait].normalise(scores[rows, column])
        essays = (corpus.ids, corpus.prompt_ids, corpus.texts, corpus.prompts)
        return ScoredEssays(*essays, corpus.traits, scores, corpus.labels)

    def _unscored(self, rows: np.ndarray) -> Essays:
        corpus = self.corpus
        return _with_own_prompts(
            Essays(corpus.ids, corpus.prompt_ids, corpus.texts, corpus.prompts).take(rows)
        )


def splits_of(
    corpus: Corpus,
    target: Target,
    protocol: ProtocolName = "cross-prompt",
    *,
    traits: Sequence[str] = (),
    strict: bool = False,
) -> Iterator[Split]:
    """The splits for one target, with all the corpus's other prompts as sources."""
    return Splitter(
        corpus, Selection(track=(STRICT if strict else STANDARD).name, protocol=protocol), traits
    ).splits([target])


def with_traits(essays: ScoredEssays, traits: Sequence[str]) -> ScoredEssays:
    """The essays that have one of the traits, with those columns alone."""
    scores = essays.scores.take([essays.traits.index(trait) for trait in traits], axis=1)
    narrowed = replace(essays, traits=tuple(traits), scores=scores)
    return _with_own_prompts(narrowed.take(np.flatnonzero(narrowed.mask.any(axis=1))))


def _with_own_prompts(essays: E) -> E:
    present = set(essays.prompt_ids)
    return replace(essays, prompts={id_: prompt for id_, prompt in essays.prompts.items() if id_ in present})
