"""Turning a request into jobs, and refusing one that cannot work before anything has run."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from numbers import Integral
from typing import Any

from aesbench.data.corpus import Corpus
from aesbench.errors import AesbenchError, first_few, unknown
from aesbench.models.spec import ModelSpec
from aesbench.models.variant import Variant, format_name, parse_name
from aesbench.protocol.splits import MIN_TARGET_ESSAYS, Target, targets_of
from aesbench.runs.job import Experiment, Job
from aesbench.runs.selection import Selection

log = logging.getLogger(__name__)


def variants_of(
    models: Sequence[str], settings: Mapping[str, Any], sweep: Mapping[str, Sequence[Any]]
) -> tuple[list[Variant], list[str]]:
    """Each model at each point of the sweep's grid, and the names of the rows chosen on dev."""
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
            chosen.append(format_name(variant.spec.name, {**variant.settings, **dict.fromkeys(sweep, "*")}))
    return list(variants.values()), list(dict.fromkeys(chosen))


def check_support(variant: Variant, selection: Selection) -> None:
    """Refuse a protocol or track that a model has no form for."""
    spec = variant.spec
    if selection.protocol not in spec.protocols:
        raise AesbenchError(
            f"{spec.name} has no {selection.protocol} form. Use --protocol {first_few(spec.protocols)}."
        )
    if selection.track == "strict" and spec.needs_target_essays:
        raise AesbenchError(
            f"{spec.name} cannot run on the strict track: it trains on the target prompt's unscored essays, "
            "which that track withholds. Use --track standard."
        )
    if selection.quick and (lost := [key for key in spec.quick if key in variant.at_default]):
        raise AesbenchError(
            f"--quick lowers {first_few(lost)} of {spec.name}. To keep the default, drop --quick."
        )


def plan(
    variants: Sequence[Variant], corpus: Corpus, selection: Selection, seeds: Iterable[int]
) -> list[Job]:
    """The jobs, seed by seed, so that a command that is stopped early leaves whole rows."""
    seeds = list(seeds)
    if not seeds or not all(isinstance(seed, Integral) and 0 <= seed < 2**32 for seed in seeds):
        raise AesbenchError(f"Seeds are one or more whole numbers from 0 to {2**32 - 1}, such as 12,22.")
    targets = chosen_targets(corpus, selection)
    pairs = []
    for variant in variants:
        experiment = Experiment(variant, corpus, selection)
        pairs += [(experiment, target) for target in scored_targets(experiment, targets)]
    jobs: dict[str, Job] = {}
    for seed, (experiment, target) in product(seeds, pairs):
        job = Job(experiment, target, int(seed))
        jobs.setdefault(job.key, job)
    return list(jobs.values())


def chosen_targets(corpus: Corpus, selection: Selection) -> list[Target]:
    """The targets that a selection names. Says which prompts are grouped or left out."""
    if selection.protocol == "cross-prompt" and len(corpus.prompts) < 2:
        raise AesbenchError(
            f"{corpus.name} has one prompt, so there is no other to train on. Use --protocol within-prompt."
        )
    targets = targets_of(corpus, selection.protocol)
    if selection.protocol == "cross-prompt":
        targets = [target for target in targets if len(target.prompt_ids) < len(corpus.prompts)]
    too_small = f"fewer than {MIN_TARGET_ESSAYS} essays"
    if not targets:
        raise AesbenchError(f"{corpus.name} has no prompt to test on: they have {too_small}.")
    by_name = {name: target for target in targets for name in (target.name, *target.prompt_ids)}
    for name in selection.targets:
        if name in corpus.prompts and name not in by_name:
            raise AesbenchError(f"Prompt {name} cannot be a target: it has {too_small}.")
        if name not in by_name:
            raise unknown(f"target of {corpus.name}", name, [target.name for target in targets])
    if selection.targets:
        targets = list(dict.fromkeys(by_name[name] for name in selection.targets))
    elif rest := [id_ for id_ in corpus.prompts if id_ not in by_name]:
        fate = "serve as sources only" if selection.protocol == "cross-prompt" else "are left out"
        log.info("Prompts with %s %s: %s.", too_small, fate, first_few(rest))
    if groups := [target.name for target in targets if len(target.prompt_ids) > 1]:
        log.info("Prompts with %s are tested in groups that share a scale: %s.", too_small, first_few(groups))
    return targets


def scored_targets(experiment: Experiment, targets: list[Target]) -> list[Target]:
    """The targets that have a trait to be scored on."""
    name, traits = experiment.variant.name, first_few(experiment.traits) or "any trait"
    scored = [target for target in targets if target in experiment.targets]
    if left := [target.name for target in targets if target not in scored]:
        reason = f"target {first_few(left)}: the target and its sources do not both have scores for {traits}."
        if not scored:
            raise AesbenchError(f"{name} cannot run on {reason}")
        log.info("%s skips %s", name, reason)
    return scored


def outside_experiment(corpus: Corpus, selection: Selection) -> tuple[Experiment, list[Target]]:
    """The cells and the selected targets that a model inside the harness would be scored on."""
    experiment = Experiment(Variant(ModelSpec("outside-system", factory=""), {}), corpus, selection)
    return experiment, scored_targets(experiment, chosen_targets(corpus, selection))


def refuse_anchored(selection: Selection) -> None:
    """Refuse the anchored track where runs go in or out, since it has none of its own."""
    if selection.track == "anchored":
        raise AesbenchError(
            "Anchored results are worked out from standard ones. Use --track standard here, and then "
            "'aesbench compare --track anchored'."
        )
