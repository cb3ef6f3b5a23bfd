"""One run, from its experiment to its record."""

import dataclasses
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import msgspec
import numpy as np

from aesbench.errors import AesbenchError, first_few
from aesbench.models.devices import hardware
from aesbench.models.fitting import FittedModel, fit_model
from aesbench.models.registry import plugin_code_of
from aesbench.protocol.context import dev_qwk
from aesbench.protocol.splits import Target
from aesbench.results.cells import score_cells
from aesbench.results.experiment import Experiment
from aesbench.results.identity import library_versions, run_key
from aesbench.results.record import Declarations, Predictions, Record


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
        return run_key(self.experiment.key, self.target, self.seed)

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
        splits = list(experiment.splits(self.target))
        normalised = np.full((len(corpus), len(traits)), np.nan)
        curves: dict[str, list[float]] = {}
        notes: dict[str, object] = {}
        dev_scores, reused = [], 0.0
        for fold, split in enumerate(splits):

            def report(share: float, fold: int = fold) -> None:
                on_progress((fold + share) / len(splits))

            task = split.task
            if missing := [trait for trait in traits if trait not in task.traits]:
                raise AesbenchError(f"Too few source essays have a score for {first_few(missing)}.")
            fitted = fit_model(
                variant,
                task,
                self.seed,
                quick=selection.quick,
                device=device,
                work_key=experiment.work_key,
                on_progress=report,
            )
            context, predicted = fitted.context, fitted.predict(split.test)
            if experiment.strict or (spec.target_access == "none" and plugin_code_of(spec.name)):
                fitted.check_alone(split.test, predicted)
            normalised[split.rows] = predicted[:, [task.traits.index(trait) for trait in traits]]
            dev_scores.append(_dev_score(fitted))
            reused += context.reused_seconds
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
            track=selection.track,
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
            versions=library_versions(),
            device=hardware(device),
            seconds=round(time.perf_counter() - started, 2),
            reused_seconds=round(reused, 2),
            declarations=Declarations.of(spec),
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


def _dev_score(fitted: FittedModel) -> float:
    """The best score on each of the model's dev curves, or that of the fitted model if it drew none."""
    context = fitted.context
    if context.curves:
        return float(np.mean([np.nanmax(curve) for curve in context.curves.values()]))
    dev = context.task.dev
    return dev_qwk(dev, np.asarray(fitted.model.predict(dev), float)) if len(dev) else 0.0
