"""Splitting a corpus into the tasks of one run."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from aesbench.data.corpus import Corpus, Prompt
from aesbench.data.essays import Essays, ScoredEssays
from aesbench.errors import AesbenchError
from aesbench.protocol.task import Task
from aesbench.protocol.tracks import ProtocolName

DEV_SHARE = 0.15
WITHIN_PROMPT_FOLDS = 5
MIN_TARGET_ESSAYS = 20


@dataclass(frozen=True)
class Target:
    """What one run is tested on: a prompt, or several small prompts that share their scales."""

    name: str
    prompt_ids: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Split:
    """A task, and the unscored essays to predict after fitting it with their rows in the corpus."""

    task: Task
    test: Essays
    rows: np.ndarray


def targets_of(corpus: Corpus, protocol: ProtocolName = "cross-prompt") -> list[Target]:
    """The targets of a corpus. A prompt that is in none of them serves as a source only.

    Across prompts, those too small for their own QWK are grouped with others on the same scales.
    """
    sizes = {id_: len(corpus.rows(id_)) for id_ in corpus.prompts}
    groups = [[id_] for id_, size in sizes.items() if size >= MIN_TARGET_ESSAYS]
    if protocol == "cross-prompt":
        small = defaultdict(list)
        for id_, size in sizes.items():
            if 0 < size < MIN_TARGET_ESSAYS:
                small[frozenset(corpus.prompts[id_].scales.items())].append(id_)
        for alike in small.values():
            groups += _group(alike, sizes)
    return [Target("+".join(group), tuple(group)) for group in groups]


def _group(prompt_ids: list[str], sizes: dict[str, int]) -> list[list[str]]:
    groups, pending = [], []
    for id_ in prompt_ids:
        pending.append(id_)
        if sum(sizes[member] for member in pending) >= MIN_TARGET_ESSAYS:
            groups.append(pending)
            pending = []
    if groups:
        groups[-1] += pending
    return groups


def splits_of(
    corpus: Corpus,
    target: Target,
    protocol: ProtocolName = "cross-prompt",
    *,
    traits: Sequence[str] = (),
    strict: bool = False,
) -> Iterator[Split]:
    """The splits of one run: one across prompts, or one for each fold within a prompt."""
    rows = corpus.rows(*target.prompt_ids)
    if protocol == "cross-prompt":
        parts = [(*_train_and_dev(corpus, set(corpus.prompts) - set(target.prompt_ids)), rows)]
    else:
        parts = _rotations(corpus, rows)
    cohort = _unscored(corpus, rows)
    for train, dev, test in parts:
        task = replace(
            _task(corpus, train, dev, traits, strict),
            targets=tuple(cohort.prompts.values()),
            target_essays=None if strict else cohort,
            protocol=protocol,
        )
        yield Split(task, _unscored(corpus, test), test)


def whole_corpus_task(corpus: Corpus, *, traits: Sequence[str] = (), strict: bool = True) -> Task:
    """A task with every prompt as a source, for a model that will score new essays."""
    return _task(corpus, *_train_and_dev(corpus, set(corpus.prompts)), traits, strict)


def _shuffled(corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    """The rows in an order that depends on the essay ids alone."""
    return rows[np.argsort([hashlib.sha256(id_.encode()).hexdigest() for id_ in corpus.ids[rows]])]


def _train_and_dev(corpus: Corpus, prompt_ids: set[str]) -> tuple[np.ndarray, np.ndarray]:
    is_dev = np.zeros(len(corpus), bool)
    for id_ in prompt_ids:
        rows = _shuffled(corpus, corpus.rows(id_))
        is_dev[rows[: min(len(rows) - 1, max(1, round(DEV_SHARE * len(rows))))]] = True
    source = corpus.rows(*prompt_ids)
    return source[~is_dev[source]], source[is_dev[source]]


def _rotations(corpus: Corpus, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each fold as the test set, with the next as dev and the rest as training essays."""
    folds = corpus.folds
    if folds is None:
        folds = np.zeros(len(corpus), int)
        folds[_shuffled(corpus, rows)] = np.arange(len(rows)) % WITHIN_PROMPT_FOLDS
    names, fold = np.unique(folds[rows], return_inverse=True)
    if len(names) < 3:
        raise AesbenchError(f"Prompt {corpus.prompt_ids[rows[0]]} has essays in fewer than three folds.")
    places = [(fold - test) % len(names) for test in range(len(names))]
    return [(rows[place > 1], rows[place == 1], rows[place == 0]) for place in places]


def _task(corpus: Corpus, train: np.ndarray, dev: np.ndarray, traits: Sequence[str], strict: bool) -> Task:
    has_scores = ~np.isnan(corpus.scores[train]).all(axis=0)
    learnable = tuple(
        trait
        for trait, has in zip(corpus.traits, has_scores, strict=True)
        if has and trait in (traits or [trait])
    )
    if not learnable:
        raise AesbenchError(f"No source essay of {corpus.name} has a score to learn from.")
    return Task(_scored(corpus, train, learnable), _scored(corpus, dev, learnable), strict=strict)


def _prompts(corpus: Corpus, rows: np.ndarray) -> dict[str, Prompt]:
    present = set(corpus.prompt_ids[rows])
    return {id_: prompt for id_, prompt in corpus.prompts.items() if id_ in present}


def _unscored(corpus: Corpus, rows: np.ndarray) -> Essays:
    return Essays(corpus.ids[rows], corpus.prompt_ids[rows], corpus.texts[rows], _prompts(corpus, rows))


def _scored(corpus: Corpus, rows: np.ndarray, traits: tuple[str, ...]) -> ScoredEssays:
    """The essays that have one of the traits, with normalised scores."""
    scores = corpus.scores[rows].take([corpus.traits.index(trait) for trait in traits], axis=1)
    keep = ~np.isnan(scores).all(axis=1)
    essays, scores = _unscored(corpus, rows[keep]), scores[keep]
    for prompt, members in essays.by_prompt():
        for column, trait in enumerate(traits):
            if trait in prompt.scales:
                scores[members, column] = prompt.scales[trait].normalise(scores[members, column])
    labels = {name: values[rows[keep]] for name, values in corpus.labels.items()}
    return ScoredEssays(essays.ids, essays.prompt_ids, essays.texts, essays.prompts, traits, scores, labels)
