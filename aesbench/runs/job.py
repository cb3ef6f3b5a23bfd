"""One fit, from its experiment to the record of each target that it serves."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from aesbench.errors import AesbenchError, first_few
from aesbench.models.devices import hardware
from aesbench.models.fitting import FittedModel, fit_model
from aesbench.models.registry import plugin_code_of
from aesbench.protocol.context import dev_qwk
from aesbench.protocol.left_out import left_out_qwk
from aesbench.protocol.splits import Split
from aesbench.protocol.targets import Target, tested_rows
from aesbench.protocol.task import Task
from aesbench.results.cells import score_cells
from aesbench.results.experiment import Experiment
from aesbench.results.identity import library_versions, run_key
from aesbench.results.record import Declarations, Predictions, Record
from aesbench.results.store import Store
from aesbench.timing import clock

TRIAL_ESSAYS = 3

Run = tuple[Record, Predictions]


@dataclass(frozen=True)
class Job:
    """An experiment with one seed, on a target and on any others that share its fit.

    With ``left_out``, its records also get a score on left-out source prompts.
    """

    experiment: Experiment
    target: Target
    seed: int
    left_out: bool = False

    def __str__(self) -> str:
        more = len(self.targets) - 1
        name = f"{self.targets[0].name} and {more} more" if more else self.target.name
        return (
            f"{self.experiment.variant.name}, {self.experiment.corpus.name} target {name}, seed {self.seed}"
        )

    @property
    def targets(self) -> tuple[Target, ...]:
        return self.experiment.fits[self.target]

    @cached_property
    def addresses(self) -> list[tuple[str, str, str]]:
        """Where a store keeps each target's run: dataset, model and key."""
        experiment = self.experiment
        place = experiment.corpus.name, experiment.variant.spec.name
        return [(*place, run_key(experiment.key, target, self.seed)) for target in self.targets]

    @property
    def key(self) -> str:
        return self.addresses[0][2]

    def is_stopped_by(self, failed: "Job", fatal: bool) -> bool:
        """Whether to give up this job after another's failure.

        A model that does not train fails in the same way on every target, and each try may cost money.
        """
        return fatal or (failed.experiment is self.experiment and not self.experiment.variant.spec.trains)

    def stored(self, store: Store) -> list[Record]:
        """Its records if the store has them all, and otherwise none."""
        records = [record for address in self.addresses if (record := store.find(*address))]
        records = [record for record in records if not self.left_out or record.left_out_score is not None]
        return records if len(records) == len(self.addresses) else []

    def splits(self) -> list[Split]:
        return list(self.experiment.splits(self.target, self.seed))

    def batches(self, split: Split) -> list[slice]:
        """The essays for each call of ``predict``. A model that does not train is first tried on a few."""
        spec = self.experiment.variant.spec
        if spec.trains or len(split.test) <= TRIAL_ESSAYS:
            return [slice(None)]
        return [slice(TRIAL_ESSAYS), slice(None if self.experiment.uses_cohort else TRIAL_ESSAYS, None)]

    def execute(
        self, device: str = "cpu", on_progress: Callable[[float], None] = lambda share: None
    ) -> list[Run]:
        """Train, predict and score."""
        experiment, started, splits = self.experiment, clock(), self.splits()
        corpus, variant = experiment.corpus, experiment.variant
        traits = dict.fromkeys(trait for target in self.targets for trait in experiment.targets[target])
        normalised = np.full(corpus.scores.shape, np.nan)
        curves: dict[str, list[float]] = {}
        notes: dict[str, object] = {}
        dev_scores, reused = [], 0.0
        for fold, split in enumerate(splits):

            def report(share: float, fold: int = fold) -> None:
                on_progress((fold + share) / len(splits))

            if missing := [trait for trait in traits if trait not in split.task.traits]:
                raise AesbenchError(f"Too few source essays have a score for {first_few(missing)}.")
            fitted = self._fit(split.task, device, report)
            columns = [corpus.traits.index(trait) for trait in split.task.traits]
            normalised[split.rows[:, None], columns] = self._predict(fitted, split)
            context, prefix = fitted.context, f"fold {fold + 1}: " if len(splits) > 1 else ""
            dev_scores += [_dev_score(fitted)] if variant.spec.trains else []
            reused += context.reused_seconds
            curves |= {prefix + name: np.round(curve, 4).tolist() for name, curve in context.curves.items()}
            notes |= {prefix + name: value for name, value in context.notes.items()}
        copies = {"copies": experiment.transferred[1]} if experiment.other_corpora else {}
        fields: dict[str, Any] = {
            "dev_score": float(np.mean(dev_scores)) if dev_scores else None,
            "curves": curves,
            "notes": msgspec.to_builtins(notes, enc_hook=lambda array: array.tolist()),
            "essays": {"train": len(context.task.train), "dev": len(context.task.dev), **copies},
            "device": hardware(context.device),
            "seconds": round((clock() - started) / len(self.targets), 2),
            "reused_seconds": round(reused / len(self.targets), 2),
        }
        return [self._run(target, normalised, **fields) for target in self.targets]

    def complete(self, store: Store, device: str, on_progress: Callable[[float], None]) -> list[Run]:
        """Its runs with all that the store lacks of them."""
        if not self.left_out:
            return self.execute(device, on_progress)
        stored = dataclasses.replace(self, left_out=False).stored(store)
        runs = [(record, store.predictions(record)) for record in stored] or self.execute(device, on_progress)
        score = left_out_qwk(
            self.splits()[0].task, lambda task, essays: self._fit(task, device).predict(essays)
        )
        return [(msgspec.structs.replace(record, left_out_score=score), each) for record, each in runs]

    def _fit(
        self, task: Task, device: str, on_progress: Callable[[float], None] = lambda share: None
    ) -> FittedModel:
        experiment = self.experiment
        return fit_model(
            experiment.variant,
            task,
            self.seed,
            quick=experiment.selection.quick,
            device=device,
            work_key=experiment.work_key,
            on_progress=on_progress,
        )

    def _predict(self, fitted: FittedModel, split: Split) -> np.ndarray:
        spec, predicted = fitted.spec, np.empty((len(split.test), len(split.task.traits)))
        # The test suite holds built-in models to their declared target access.
        checked = not (self.experiment.uses_cohort or spec.noisy) and (
            self.experiment.strict or plugin_code_of(spec.name)
        )
        first, *rest = self.batches(split)
        with fitted.context.part(0, 0 if rest else 1):  # A trial does not move the progress bar.
            predicted[first] = fitted.predict(split.test.take(first))
            if checked:
                fitted.check_alone(split.test.take(first), predicted[first])
        for rows in rest:
            predicted[rows] = fitted.predict(split.test.take(rows))
        return predicted

    def _run(self, target: Target, normalised: np.ndarray, essays: dict[str, int], **fields: Any) -> Run:
        experiment, predictions = self.experiment, self._on_own_scales(target, normalised)
        variant, quick = experiment.variant, experiment.selection.quick
        record = Record(
            key=run_key(experiment.key, target, self.seed),
            experiment=experiment.key,
            model=variant.spec.name,
            variant=variant.name,
            settings=dict(variant.settings),
            config=dataclasses.asdict(variant.config(quick)),
            code=experiment.code,
            inputs=experiment.inputs,
            commit=experiment.commit,
            declarations=Declarations.of(variant.spec),
            target=target.name,
            seed=self.seed,
            target_access="none" if experiment.strict else variant.spec.target_access,
            shortened=quick or variant.shortened,
            cells=score_cells(experiment.corpus, predictions),
            essays=essays | {"test": len(predictions.ids)},
            versions=library_versions(),
            **experiment.record_fields(),
            **fields,
        )
        return record, predictions

    def _on_own_scales(self, target: Target, normalised: np.ndarray) -> Predictions:
        """The target's predictions, kept to a thousandth of a step. What is stored is what is scored."""
        experiment, corpus = self.experiment, self.experiment.corpus
        rows = tested_rows(corpus, [target], experiment.selection, self.seed)
        scales, scores = corpus.prompts[target.prompt_ids[0]].scales, {}
        for trait in experiment.targets[target]:
            column = normalised[rows, corpus.traits.index(trait)]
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
