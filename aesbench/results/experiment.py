"""An experiment: a variant with a selection on a corpus. Its stored runs are a row."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import msgspec

from aesbench.corpora.catalog import load_corpus
from aesbench.data.corpus import Corpus
from aesbench.errors import AesbenchError, first_few, unknown
from aesbench.models.variant import Variant
from aesbench.protocol.context import WorkKey
from aesbench.protocol.selection import DEFAULT_SEEDS, Selection, with_whole_names
from aesbench.protocol.splits import Split, Splitter
from aesbench.protocol.targets import MIN_AFTER_SHOTS, MIN_TARGET_ESSAYS, Target, can_spare_shots, targets_of
from aesbench.protocol.transfer import join_corpora
from aesbench.results.identity import code_of, experiment_key, work_key_for
from aesbench.results.provenance import commit_of

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Experiment:
    """What is run, apart from the target and the seed.

    Attributes:
        load: Gives the corpora of ``--train-on``.
        stored_code: The name under which stored runs know the model's code, if it is an earlier one.
    """

    variant: Variant
    corpus: Corpus
    selection: Selection
    load: Callable[[str], Corpus] = load_corpus
    stored_code: str = ""

    def __post_init__(self) -> None:
        for trait in self.selection.traits:
            if trait not in self.corpus.traits:
                raise unknown(f"trait of {self.corpus.name}", trait, self.corpus.traits)

    @property
    def strict(self) -> bool:
        return self.selection.rules.strict

    @property
    def uses_cohort(self) -> bool:
        """Whether an essay's score may depend on the other target essays."""
        return not self.strict and self.variant.spec.target_access != "none"

    @cached_property
    def traits(self) -> tuple[str, ...]:
        """The traits to train on; empty for all."""
        wanted = self.selection.traits or self.variant.spec.default_traits
        chosen = tuple(trait for trait in self.corpus.traits if trait in wanted)
        return () if chosen == self.corpus.traits else chosen

    @cached_property
    def other_corpora(self) -> list[Corpus]:
        return [self.load(name) for name in self.selection.train_on if name != self.corpus.name]

    @cached_property
    def transferred(self) -> tuple[Corpus | None, int]:
        """The other corpora as one, and the number of their essays that are left out as copies."""
        if not self.other_corpora:
            return None, 0
        theirs = [trait for corpus in self.other_corpora for trait in corpus.traits]
        for target, source in (mapped := self.selection.source_traits).items():
            if target not in self.corpus.traits or source not in theirs:
                raise AesbenchError(
                    f"--trait-map {target}={source} must name a trait of {self.corpus.name} "
                    f"({', '.join(self.corpus.traits)}), then one to learn it from "
                    f"({first_few(dict.fromkeys(theirs), 25)})."
                )
        traits = {trait: mapped.get(trait, trait) for trait in self.corpus.traits}
        return join_corpora(self.other_corpora, traits, without=self.corpus.texts.tolist())

    @cached_property
    def splitter(self) -> Splitter:
        return Splitter(
            self.corpus, self.selection, self.traits, self.transferred[0], self.variant.spec.trains
        )

    @cached_property
    def targets(self) -> dict[Target, list[str]]:
        """Each target with the traits that it is scored on: those that it has and that can be learnt."""
        corpus, selection, found = self.corpus, self.selection, {}
        others = self.transferred[0]
        in_all = corpus.scored.sum(axis=0) + (others.scored.sum(axis=0) if others else 0)
        for target in targets_of(corpus, selection.protocol):
            usable = corpus.scored[corpus.rows(*target.prompt_ids)].any(axis=0)
            if selection.protocol == "cross-prompt" and self.variant.spec.trains:
                held_out = corpus.rows(*self.splitter.held_out_with(target))
                usable &= in_all > corpus.scored[held_out].sum(axis=0)
            traits = [
                t for t, ok in zip(corpus.traits, usable, strict=True) if ok and t in (self.traits or [t])
            ]
            if traits and can_spare_shots(corpus, target, selection):
                found[target] = traits
        return found

    @cached_property
    def fits(self) -> dict[Target, tuple[Target, ...]]:
        """For each target, all those that its fit serves: the targets that have the same training essays.

        A corpus's own folds share a fit on the few-shot track too. A model that does not train shares none.
        """
        groups, folds = defaultdict(list), self.corpus.prompt_folds
        for target in self.targets:
            held_out = self.splitter.held_out_with(target)
            shares = self.variant.spec.trains and (not self.selection.shots or held_out in folds)
            groups[held_out if shares else target].append(target)
        return {target: tuple(group) for group in groups.values() for target in group}

    @cached_property
    def grid(self) -> dict[str, list[str]]:
        return {target.name: traits for target, traits in self.targets.items()}

    @cached_property
    def commit(self) -> str:
        return commit_of(self.variant.spec.name)

    def record_fields(self) -> dict[str, Any]:
        """What the records of all its runs say about the corpus and the selection."""
        corpus, selection, others = self.corpus, self.selection, self.transferred[0]
        return {
            "dataset": corpus.name,
            "corpus": corpus.fingerprint,
            "synthetic": corpus.synthetic,
            "caveat": "; ".join(filter(None, [corpus.caveat, others.caveat if others else ""])),
            "protocol": selection.protocol,
            "track": selection.track,
            "targets": self.grid,
            "traits": list(self.traits),
            "quick": selection.quick,
            "conditions": msgspec.to_builtins(selection.conditions),
            "other_corpora": {each.name: each.fingerprint for each in self.other_corpora},
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        }

    @property
    def one_seed(self) -> bool:
        """Whether one seed is enough. On the few-shot track, the seed also draws the shots."""
        spec = self.variant.spec
        return not spec.trains or (spec.deterministic and not self.selection.shots)

    @cached_property
    def inputs(self) -> dict[str, str]:
        return dict(self.variant.spec.inputs(self.variant.config(self.selection.quick)))

    @cached_property
    def code(self) -> str:
        return self.stored_code or code_of(self.variant.spec.name)

    @cached_property
    def key(self) -> str:
        return experiment_key(
            self.variant, self.code, self.inputs, self.corpus, self.traits, self.selection, self.other_corpora
        )

    @property
    def work_key(self) -> WorkKey:
        return work_key_for(self.variant, self.inputs)

    def splits(self, target: Target, seed: int = DEFAULT_SEEDS[0]) -> Iterator[Split]:
        """What the fit that serves a target trains and is tested on."""
        return self.splitter.splits(self.fits[target], seed)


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


def chosen_targets(corpus: Corpus, selection: Selection, needs_sources: bool = True) -> list[Target]:
    """The targets that a selection names. Says which prompts are grouped or left out."""
    targets = targets_of(corpus, selection.protocol)
    if selection.protocol == "cross-prompt" and needs_sources and not selection.train_on:
        if len(corpus.prompts) < 2:
            raise AesbenchError(
                f"{corpus.name} has one prompt, so there is no other to train on. Use --protocol "
                "within-prompt, or --train-on another corpus."
            )
        targets = [target for target in targets if len(target.prompt_ids) < len(corpus.prompts)]
    too_small = f"fewer than {MIN_TARGET_ESSAYS} essays"
    if not targets:
        raise AesbenchError(f"{corpus.name} has no prompt to test on: they have {too_small}.")
    by_name = {name: target for target in targets for name in (target.name, *target.prompt_ids)}
    selection = with_whole_names(selection, by_name)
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
    selection, scored = experiment.selection, [target for target in targets if target in experiment.targets]
    advice = " Traits match by name, or by --trait-map." if selection.train_on else ""
    reasons = defaultdict(list)
    for target in targets:
        if not can_spare_shots(experiment.corpus, target, selection):
            reason = f"{selection.shots} shots would leave fewer than {MIN_AFTER_SHOTS} essays to test."
            reasons[reason].append(target.name)
        elif target not in experiment.targets:
            reason = f"the target and its sources do not both have scores for {traits}.{advice}"
            reasons[reason].append(target.name)
    for reason, names in reasons.items():
        if not scored:
            raise AesbenchError(f"{name} cannot run on target {first_few(names)}: {reason}")
        log.info("%s skips target %s: %s", name, first_few(names), reason)
    return scored
