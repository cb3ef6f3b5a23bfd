"""Judging a model on source prompts that it was not trained on, which dev essays cannot do."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from aesbench.data.essays import Essays, ScoredEssays
from aesbench.errors import AesbenchError
from aesbench.metrics import rounded_qwk
from aesbench.protocol.splits import with_traits
from aesbench.protocol.task import Task

GROUPS = 3


def left_out_qwk(task: Task, fit_and_predict: Callable[[Task, Essays], np.ndarray]) -> float:
    """The mean QWK over source prompts, which are left out in three groups."""
    targets = {prompt.id for prompt in task.targets}
    prompts = [id_ for id_ in task.train.prompts if id_ not in targets]
    if len(prompts) < 2:
        raise AesbenchError("Leaving source prompts out needs two or more of them. Choose on dev instead.")
    by_prompt = []
    for group in filter(None, (set(prompts[first::GROUPS]) for first in range(GROUPS))):
        others = set(task.source.prompts) - group
        learnable = _part(task.train, others, task.traits).mask.sum(axis=0)
        traits = [trait for trait, has in zip(task.traits, learnable, strict=True) if has]
        train, dev = _part(task.train, others, traits), _part(task.dev, others, traits)
        held_out = _part(task.source, group, traits)
        cohort = Essays(held_out.ids, held_out.prompt_ids, held_out.texts, held_out.prompts)
        unscored = None if task.strict else cohort
        inner = replace(
            task, train=train, dev=dev, targets=tuple(cohort.prompts.values()), target_essays=unscored
        )
        by_prompt += _kappas(held_out, fit_and_predict(inner, cohort))
    return float(np.mean(by_prompt)) if by_prompt else 0.0


def _part(essays: ScoredEssays, prompt_ids: set[str], traits: Sequence[str]) -> ScoredEssays:
    return with_traits(essays.take(np.flatnonzero([id_ in prompt_ids for id_ in essays.prompt_ids])), traits)


def _kappas(essays: ScoredEssays, predicted: np.ndarray) -> list[float]:
    """Each prompt's mean QWK over the traits on which it is defined."""
    means = []
    for prompt, rows in essays.by_prompt():
        kappas = []
        for column, trait in enumerate(essays.traits):
            if len(scored := rows[essays.mask[rows, column]]):
                scale = prompt.scales[trait]
                gold, ours = (scale.denormalise(each[scored, column]) for each in (essays.scores, predicted))
                kappas.append(rounded_qwk(scale.round(gold), ours, scale))
        means += [] if np.isnan(kappas).all() else [float(np.nanmean(kappas))]
    return means
