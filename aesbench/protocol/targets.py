"""The targets of a corpus, and which of their essays are tested."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from aesbench.data.corpus import Corpus
from aesbench.protocol.selection import Selection
from aesbench.protocol.tracks import ProtocolName

MIN_TARGET_ESSAYS = 20
MIN_AFTER_SHOTS = 10


@dataclass(frozen=True)
class Target:
    """What one run is tested on: a prompt, or several small prompts that share their scales."""

    name: str
    prompt_ids: tuple[str, ...]


def targets_of(corpus: Corpus, protocol: ProtocolName = "cross-prompt") -> list[Target]:
    """The targets of a corpus. A prompt that is in none of them serves as a source only.

    Across prompts, those too small for their own QWK are pooled with others on the same scales, in one fold.
    """
    sizes = {id_: len(corpus.rows(id_)) for id_ in corpus.prompts}
    groups = [[id_] for id_, size in sizes.items() if size >= MIN_TARGET_ESSAYS]
    if protocol == "cross-prompt":
        fold_of = {id_: fold for fold in corpus.prompt_folds for id_ in fold}
        kind = {
            id_: (fold_of.get(id_), frozenset(each.scales.items())) for id_, each in corpus.prompts.items()
        }
        small = defaultdict(list)
        for id_, size in sizes.items():
            if 0 < size < MIN_TARGET_ESSAYS:
                small[kind[id_]].append(id_)
        for alike in small.values():
            if pooled := _pool(alike, sizes):
                groups += pooled
            elif alike[0] in fold_of and (
                hosts := [each for each in groups if kind[each[0]] == kind[alike[0]]]
            ):
                # They are held out with their fold anyway, so they join its smallest target.
                min(hosts, key=lambda group: sizes[group[0]]).extend(alike)
    return [Target("+".join(group), tuple(group)) for group in groups]


def _pool(prompt_ids: list[str], sizes: dict[str, int]) -> list[list[str]]:
    groups, pending = [], []
    for id_ in prompt_ids:
        pending.append(id_)
        if sum(sizes[member] for member in pending) >= MIN_TARGET_ESSAYS:
            groups.append(pending)
            pending = []
    if groups:
        groups[-1] += pending
    return groups


def shuffled(corpus: Corpus, rows: np.ndarray, salt: str = "") -> np.ndarray:
    """The rows in an order that depends on the essay ids and the salt alone."""
    return rows[np.argsort([hashlib.sha256(f"{salt}{id_}".encode()).hexdigest() for id_ in corpus.ids[rows]])]


def shot_rows(corpus: Corpus, target: Target, shots: int, seed: int) -> np.ndarray:
    """The target's scored essays that a few-shot model trains on. Fewer shots are a subset of more."""
    rows = corpus.rows(*target.prompt_ids)
    return shuffled(corpus, rows[corpus.scored[rows].any(axis=1)] if shots else rows[:0], f"shots {seed} ")[
        :shots
    ]


def tested_rows(corpus: Corpus, targets: Iterable[Target], selection: Selection, seed: int) -> np.ndarray:
    """The essays that are predicted and tested: each target's sample, or all of it, without the shots."""
    parts = []
    for target in targets:
        rows = corpus.rows(*target.prompt_ids)
        rows = shuffled(corpus, rows, "sample ")[: selection.sample] if selection.sample else rows
        parts.append(np.setdiff1d(rows, shot_rows(corpus, target, selection.shots, seed)))
    return np.sort(np.concatenate(parts))


def can_spare_shots(corpus: Corpus, target: Target, selection: Selection) -> bool:
    """Whether enough essays are left to test on, whichever are drawn as shots."""
    size, shots = len(corpus.rows(*target.prompt_ids)), selection.shots
    return not shots or (size >= shots + MIN_AFTER_SHOTS)
