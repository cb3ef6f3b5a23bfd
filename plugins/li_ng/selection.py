"""Choosing features by their correlation with the score, and settings on a left-out source prompt."""

import numpy as np
from scipy.stats import rankdata

from aesbench import ScoredEssays, Task, qwk


def left_out_split(task: Task, seed: int) -> tuple[ScoredEssays, ScoredEssays]:
    """The training essays of all source prompts but one, which the seed draws, and all essays of that one.

    A target's own prompt, and one that alone has some trait, are not left out. If no prompt can be, as within
    a prompt, the task's own training and dev essays are returned.
    """
    train, targets = task.train, {prompt.id for prompt in task.targets}
    spare = [
        prompt.id
        for prompt, _ in train.by_prompt()
        if prompt.id not in targets and train.mask[train.prompt_ids != prompt.id].any(axis=0).all()
    ]
    if not spare:
        return train, task.dev
    chosen = spare[np.random.default_rng(seed).integers(len(spare))]
    return train.take(train.prompt_ids != chosen), task.source.take(task.source.prompt_ids == chosen)


def relevance(features: np.ndarray, scores: np.ndarray, least: float = 0) -> np.ndarray:
    """The smaller of each feature's absolute Pearson and Spearman correlations with the scores.

    Ranking is slow, so a feature whose Pearson correlation is under ``least`` just gets that.
    """
    found = _correlations(features, scores)
    ranked = found >= least
    spearman = _correlations(rankdata(features[:, ranked], axis=0), rankdata(scores))
    found[ranked] = np.minimum(found[ranked], spearman)
    return found


def mean_qwk(essays: ScoredEssays, predictions: np.ndarray) -> float:
    """QWK on the prompts' own scales, as a mean over prompts and traits; -inf if it is nowhere defined."""
    kappas = []
    for prompt, rows in essays.by_prompt():
        for column, trait in enumerate(essays.traits):
            if len(scored := rows[essays.mask[rows, column]]):
                scale = prompt.scales[trait]
                gold, predicted = scale.denormalise(
                    [essays.scores[scored, column], predictions[scored, column]]
                )
                kappas.append(qwk(gold, scale.round(predicted)))
    return -np.inf if np.isnan(kappas).all() else float(np.nanmean(kappas))


def _correlations(columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Absolute, and 0 where either side is constant."""
    columns, values = columns - columns.mean(axis=0), (values - values.mean()).astype(columns.dtype)
    norms = np.linalg.norm(columns, axis=0) * np.linalg.norm(values)
    return np.abs(values @ columns) / np.where(norms > 1e-9, norms, np.inf)
