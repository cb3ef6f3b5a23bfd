"""One run: what identifies it, and how it becomes a record."""

import dataclasses
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import msgspec
import numpy as np

from aesbench.data.corpus import Corpus
from aesbench.errors import AesbenchError, first_few, unknown
from aesbench.evaluation.cells import score_cells
from aesbench.files import digest
from aesbench.models.contract import check_alone, checked_predictions, seeded_model
from aesbench.models.registry import code_of, source_of
from aesbench.models.spec import Model
from aesbench.models.variant import Variant
from aesbench.protocol.context import Context, dev_qwk
from aesbench.protocol.splits import Target, splits_of, targets_of
from aesbench.runs.machine import hardware, versions
from aesbench.runs.record import Predictions, Record
from aesbench.runs.selection import Selection


@dataclass(frozen=True, eq=False)
class Experiment:
    """A variant on a corpus, protocol and track: one row of a table."""

    variant: Variant
    corpus: Corpus
    selection: Selection

    def __post_init__(self) -> None:
        for trait in self.selection.traits:
            if trait not in self.corpus.traits:
                raise unknown(f"trait of {self.corpus.name}", trait, self.corpus.traits)

    @property
    def strict(self) -> bool:
        return self.selection.track == "strict"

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
        """A hash of what can change the results. A setting at its default is no part of it."""
        spec, selection = self.variant.spec, self.selection
        settings = {**(spec.quick if selection.quick else {}), **self.variant.settings, **self.inputs}
        prompts = list(self.corpus.prompts.values()) if spec.reads_prompts else None
        data = (self.corpus.fingerprint, prompts, self.traits)
        return digest(spec.name, self.code, settings, data, selection.protocol, self.strict, selection.quick)


@dataclass(frozen=True)
class Job:
    """An experiment on one target with one seed."""

    experiment: Experiment
    target: Target
    seed: int

    def __str__(self) -> str:
        return f"{self.experiment.variant.name}, target {self.target.name}, seed {self.seed}"

    @cached_property
    def key(self) -> str:
        return digest(self.experiment.key, self.target.prompt_ids, self.seed)

    @property
    def address(self) -> tuple[str, str, str]:
        """Where a store keeps this run: dataset, model and key."""
        return self.experiment.corpus.name, self.experiment.variant.spec.name, self.key

    def execute(
        self, device: str = "cpu", on_progress: Callable[[float], None] = lambda share: None
    ) -> tuple[Record, Predictions]:
        """Train, predict and score."""
        experiment, started = self.experiment, time.perf_counter()
        corpus, variant, selection = experiment.corpus, experiment.variant, experiment.selection
        spec, traits = variant.spec, experiment.targets[self.target]
        device = device if spec.uses_gpu else "cpu"
        splits = list(
            splits_of(
                corpus,
                self.target,
                selection.protocol,
                traits=experiment.traits,
                strict=experiment.strict,
                with_target_essays=spec.target_access == "training",
            )
        )
        normalised = np.full((len(corpus), len(traits)), np.nan)
        curves: dict[str, list[float]] = {}
        notes: dict[str, object] = {}
        dev_scores = []
        for fold, split in enumerate(splits):

            def report(share: float, fold: int = fold) -> None:
                on_progress((fold + share) / len(splits))

            task, model = split.task, seeded_model(variant, self.seed, selection.quick)
            if missing := [trait for trait in traits if trait not in task.traits]:
                raise AesbenchError(f"Too few source essays have a score for {first_few(missing)}.")
            context = Context(task, self.seed, device, experiment.code, report)
            model.fit(task, context)
            predicted = checked_predictions(model, split.test, task.traits)
            if experiment.strict or (spec.target_access == "none" and source_of(spec.name)):
                check_alone(model, split.test, predicted, experiment.strict)
            normalised[split.rows] = predicted[:, [task.traits.index(trait) for trait in traits]]
            dev_scores.append(_dev_score(model, context))
            prefix = f"fold {fold + 1}: " if len(splits) > 1 else ""
            curves |= {prefix + name: np.round(curve, 4).tolist() for name, curve in context.curves.items()}
            notes |= {prefix + name: value for name, value in context.notes.items()}

        predictions = self._on_own_scales(normalised, traits)
        record = Record(
            key=self.key,
            experiment=experiment.key,
            model=spec.name,
            variant=variant.name,
            settings=dict(variant.settings),
            config=dataclasses.asdict(variant.config(selection.quick)),
            code=experiment.code,
            inputs=experiment.inputs,
            dataset=corpus.name,
            corpus=corpus.fingerprint,
            synthetic=corpus.synthetic,
            protocol=selection.protocol,
            track="strict" if experiment.strict else "standard",
            targets={target.name: names for target, names in experiment.targets.items()},
            traits=list(experiment.traits),
            target=self.target.name,
            seed=self.seed,
            target_access="none" if experiment.strict else spec.target_access,
            quick=selection.quick,
            shortened=selection.quick or variant.shortened,
            cells=score_cells(corpus, predictions),
            dev_score=float(np.mean(dev_scores)),
            curves=curves,
            notes=msgspec.to_builtins(notes, enc_hook=lambda array: array.tolist()),
            essays={"train": len(task.train), "dev": len(task.dev), "test": len(predictions.ids)},
            versions=versions(),
            device=hardware(device),
            seconds=round(time.perf_counter() - started, 2),
            finished=datetime.now(UTC).isoformat(timespec="seconds"),
        )
        return record, predictions

    def _on_own_scales(self, normalised: np.ndarray, traits: list[str]) -> Predictions:
        """The target's predictions, kept to a thousandth of a step. What is stored is what is scored."""
        corpus = self.experiment.corpus
        rows, scales = corpus.rows(*self.target.prompt_ids), corpus.prompts[self.target.prompt_ids[0]].scales
        scores = {}
        for trait, column in zip(traits, normalised[rows].T, strict=True):
            decimals = 3 - math.floor(math.log10(scales[trait].step))
            scores[trait] = scales[trait].denormalise(column).round(decimals).tolist()
        return Predictions(corpus.ids[rows].tolist(), scores)


def _dev_score(model: Model, context: Context) -> float:
    """The best score on each of the model's dev curves, or that of the fitted model if it drew none."""
    if context.curves:
        return float(np.mean([np.nanmax(curve) for curve in context.curves.values()]))
    dev = context.task.dev
    return dev_qwk(dev, np.asarray(model.predict(dev), float)) if len(dev) else 0.0
