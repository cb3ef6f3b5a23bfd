"""An experiment: a variant with a selection on a corpus. Its stored runs are a row."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aesbench.data.corpus import Corpus
from aesbench.errors import AesbenchError, first_few, unknown
from aesbench.models.variant import Variant
from aesbench.protocol.context import WorkKey
from aesbench.protocol.selection import Selection
from aesbench.protocol.splits import MIN_TARGET_ESSAYS, Split, Target, splits_of, targets_of
from aesbench.results.identity import code_of, experiment_key, work_key_for

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Experiment:
    """What is run, apart from the target and the seed."""

    variant: Variant
    corpus: Corpus
    selection: Selection

    def __post_init__(self) -> None:
        for trait in self.selection.traits:
            if trait not in self.corpus.traits:
                raise unknown(f"trait of {self.corpus.name}", trait, self.corpus.traits)

    @property
    def strict(self) -> bool:
        return self.selection.rules.strict

    @cached_property
    def traits(self) -> tuple[str, ...]:
        """The traits to train on; empty for all."""
        wanted = self.selection.traits or self.variant.spec.default_traits
        chosen = tuple(trait for trait in self.corpus.traits if trait in wanted)
        return () if chosen == self.corpus.traits else chosen

    @cached_property
    def targets(self) -> dict[Target, list[str]]:
        """Each target with the traits that it is scored on: those that it has and that can be learnt."""
        corpus, found = self.corpus, {}
        scored = ~np.isnan(corpus.scores)
        for target in targets_of(corpus, self.selection.protocol):
            rows = corpus.rows(*target.prompt_ids)
            usable = scored[rows].any(axis=0)
            if self.selection.protocol == "cross-prompt":
                usable &= np.delete(scored, rows, axis=0).any(axis=0)
            traits = [
                t for t, ok in zip(corpus.traits, usable, strict=True) if ok and t in (self.traits or [t])
            ]
            if traits:
                found[target] = traits
        return found

    @cached_property
    def inputs(self) -> dict[str, str]:
        return dict(self.variant.spec.inputs(self.variant.config(self.selection.quick)))

    @cached_property
    def code(self) -> str:
        return code_of(self.variant.spec.name)

    @cached_property
    def key(self) -> str:
        return experiment_key(self.variant, self.code, self.inputs, self.corpus, self.traits, self.selection)

    @property
    def work_key(self) -> WorkKey:
        return work_key_for(self.variant, self.inputs)

    def splits(self, target: Target) -> Iterator[Split]:
        """What one run trains and is tested on."""
        return splits_of(self.corpus, target, self.selection.protocol, traits=self.traits, strict=self.strict)


def check_support(variant: Variant, selection: Selection) -> None:
    """Refuse a protocol or track that a model has no form for."""
    spec = variant.spec
    if selection.protocol not in spec.protocols:
        raise AesbenchError(
            f"{spec.name} has no {selection.protocol} form. Use --protocol {first_few(spec.protocols)}."
        )
    if selection.rules.strict and spec.needs_target_essays:
        raise AesbenchError(
            f"{spec.name} cannot run on the {selection.track} track: it trains on the target prompt's "
            "unscored essays, which that track withholds. Use --track standard."
        )
    if selection.quick and (lost := [key for key in spec.quick if key in variant.at_default]):
        raise AesbenchError(
            f"--quick lowers {first_few(lost)} of {spec.name}. To keep the default, drop --quick."
        )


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
