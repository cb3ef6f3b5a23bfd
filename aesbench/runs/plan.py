"""Turning a request into jobs, and refusing one that cannot work before anything has run."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from numbers import Integral
from typing import Any

from aesbench.corpora.catalog import load_corpus
from aesbench.data.corpus import Corpus
from aesbench.errors import AesbenchError
from aesbench.models.variant import Variant, format_name, parse_name
from aesbench.protocol.selection import DEFAULT_SEEDS, Selection
from aesbench.results.experiment import Experiment, chosen_targets, scored_targets
from aesbench.results.identity import codes_of
from aesbench.results.store import Store
from aesbench.results.sweeps import ON_DEV
from aesbench.runs.job import Job

log = logging.getLogger(__name__)


def variants_of(
    models: Sequence[str], settings: Mapping[str, Any], sweep: Mapping[str, Sequence[Any]], mark: str = ON_DEV
) -> tuple[list[Variant], list[str]]:
    """Each model at each point of the sweep's grid, and the names of the rows that choose among them."""
    if not models:
        raise AesbenchError("Name at least one model; 'aesbench models' lists them.")
    for key, values in sweep.items():
        if isinstance(values, str) or not isinstance(values, Iterable) or len(values) < 2:
            raise AesbenchError(f"A sweep needs two or more values of {key}.")
        if key in settings or any(key in parse_name(model)[1] for model in models):
            raise AesbenchError(f"{key} is both set and swept. Choose one.")
    grid = [dict(zip(sweep, point, strict=True)) for point in product(*sweep.values())]
    variants, chosen = {}, []
    for model in models:
        for point in grid:
            variant = Variant.parse(model, {**settings, **point})
            variants[variant.name] = variant
        if sweep:
            chosen.append(format_name(variant.spec.name, {**variant.settings, **dict.fromkeys(sweep, mark)}))
    return list(variants.values()), list(dict.fromkeys(chosen))


def plan(
    variants: Sequence[Variant],
    corpus: Corpus,
    selection: Selection,
    seeds: Iterable[int] | None = None,
    left_out: bool = False,
) -> list[Job]:
    """A job for each variant, target and seed. Jobs whose targets share a fit have the same key.

    They come seed by seed, so that a command that is stopped early leaves whole rows. Unless ``seeds`` are
    given, an experiment that needs only one gets the first of the default ones.
    """
    by_default, seeds = seeds is None, list(DEFAULT_SEEDS if seeds is None else seeds)
    if not seeds or not all(isinstance(seed, Integral) and 0 <= seed < 2**32 for seed in seeds):
        raise AesbenchError(f"Seeds are one or more whole numbers from 0 to {2**32 - 1}, such as 12,22.")
    targets = chosen_targets(corpus, selection, any(variant.spec.trains for variant in variants))
    load, experiments = cache(load_corpus), dict[str, Experiment]()
    for variant in variants:
        experiment = Experiment(variant, corpus, selection, load)
        for code in codes_of(variant.spec.name)[1:]:
            earlier = replace(experiment, stored_code=code)
            if any(
                run.experiment == earlier.key for run in Store.local().records(corpus.name, variant.spec.name)
            ):
                experiment = earlier
        experiments.setdefault(experiment.key, experiment)
    pairs = [(each, target) for each in experiments.values() for target in scored_targets(each, targets)]
    if copies := experiment.transferred[1]:
        log.info(
            "Left out of training: %d source essays that %s or an earlier source has too.",
            copies,
            corpus.name,
        )
    return [
        Job(experiment, target, int(seed), left_out)
        for seed, (experiment, target) in product(dict.fromkeys(seeds), pairs)
        if seed == seeds[0] or not (by_default and experiment.one_seed)
    ]
