"""Scoring a held-out target's essays before and after each probe."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

import numpy as np
from scipy.special import stdtrit

from aesbench.auditing.probe import Probe, ProbedEssay
from aesbench.cache import cached
from aesbench.data.essays import Essays
from aesbench.data.scale import Scale
from aesbench.errors import AesbenchError
from aesbench.evaluation.diagnostics import Sample
from aesbench.evaluation.findings import Estimate, Finding
from aesbench.models.devices import first_device
from aesbench.models.fitting import FittedModel, fit_model, import_model, one_thread
from aesbench.models.registry import describe
from aesbench.protocol.splits import Split
from aesbench.protocol.targets import Target, shuffled
from aesbench.results.experiment import Experiment
from aesbench.results.identity import run_key

log = logging.getLogger(__name__)
CHANGED_SHARE = 0.02
"""The share of a cohort that is changed at a time. A model that scales by it would hide a change to all."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One run, made again so that it can score new texts. It is fitted only if the cache lacks a score."""

    experiment: Experiment
    target: Target
    seed: int
    device: str

    @cached_property
    def split(self) -> Split:
        """The run's first split, with the test essays of this target alone."""
        split = next(self.experiment.splits(self.target, self.seed))
        own = np.isin(split.test.prompt_ids, self.target.prompt_ids)
        return replace(split, test=split.test.take(own), rows=split.rows[own])

    @cached_property
    def fitted(self) -> FittedModel:
        experiment, variant = self.experiment, self.experiment.variant
        log.info("Probing %s on target %s of %s.", variant.name, self.target.name, experiment.corpus.name)
        return fit_model(
            variant,
            self.split.task,
            self.seed,
            quick=experiment.selection.quick,
            device=first_device(self.device, variant.spec.uses_gpu),
            work_key=experiment.work_key,
        )

    def scores(self, places: np.ndarray) -> np.ndarray:
        """The normalised scores of the test essays at these places, as a run gives them."""
        test = self.split.test
        if self.experiment.uses_cohort:
            return self._cached("all", lambda: self.fitted.predict(test))[places]
        return self._cached(places, lambda: self.fitted.predict(test.take(places)))

    def changed_scores(self, places: np.ndarray, texts: np.ndarray) -> np.ndarray:
        """Their scores with other texts, in a cohort that is otherwise nearly as it was."""

        def with_texts(batch: slice) -> Essays:
            changed = self.split.test.texts.copy()
            changed[places[batch]] = texts[batch]
            return replace(self.split.test, texts=changed)

        def compute() -> np.ndarray:
            if not self.experiment.uses_cohort:
                return self.fitted.predict(with_texts(slice(None)).take(places))
            size = max(1, int(CHANGED_SHARE * len(self.split.test)))
            batches = [slice(start, start + size) for start in range(0, len(places), size)]
            return np.vstack([self.fitted.predict(with_texts(batch))[places[batch]] for batch in batches])

        return self._cached((places, texts, CHANGED_SHARE), compute)

    def _cached(self, key: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
        def on_one_thread() -> dict[str, np.ndarray]:
            import_model(self.experiment.variant)
            with one_thread():
                return {"scores": compute()}

        run = run_key(self.experiment.key, self.target, self.seed)
        return cached("probes", (run, key), on_one_thread)["scores"]

    @property
    def scales(self) -> Mapping[str, Scale]:
        return self.experiment.corpus.prompts[self.target.prompt_ids[0]].scales

    def on_scale(self, normalised: np.ndarray, trait: str) -> np.ndarray:
        return self.scales[trait].denormalise(normalised[:, self.split.task.traits.index(trait)])

    def samples(self, traits: Sequence[str]) -> list[Sample]:
        """Its own predictions of the target, for a model without stored runs."""
        corpus, rows = self.experiment.corpus, self.split.rows
        scores = self.scores(np.arange(len(rows)))
        return [Sample.of(corpus, self.target.name, t, rows, self.on_scale(scores, t)[None]) for t in traits]


def robustness_findings(
    run: HeldOut, probes: Sequence[Probe], essays: int, traits: Sequence[str]
) -> Iterator[Finding]:
    """How far each probe moves the scores of a fixed choice of essays."""
    corpus, rows, test = run.experiment.corpus, run.split.rows, run.split.test
    places = np.searchsorted(rows, shuffled(corpus, rows, "probe ")[:essays])
    own = corpus.rows(*run.target.prompt_ids)
    others = tuple(np.delete(corpus.texts, own))
    changes = [_changed_texts(probe, test.take(places), others) for probe in probes]
    before = run.scores(places)
    for probe, texts in zip(probes, changes, strict=True):
        if not (changed := texts != test.texts[places]).any():
            log.info("The probe %s changes none of the essays of target %s.", probe.name, run.target.name)
            continue
        after = run.changed_scores(places[changed], texts[changed])
        for trait in traits:
            old, new = (run.on_scale(scores, trait) for scores in (before[changed], after))
            figures = _shift(old, new, corpus.scores[own, corpus.traits.index(trait)], run.scales[trait])
            yield Finding("robustness", run.target.name, trait, len(new), figures, probe.should, probe.name)


def _changed_texts(probe: Probe, essays: Essays, others: Sequence[str]) -> np.ndarray:
    texts = []
    for id_, prompt_id, text in zip(essays.ids, essays.prompt_ids, essays.texts, strict=True):
        essay = ProbedEssay(text, essays.prompts[prompt_id], others, Random(f"{probe.name} {id_}"))
        try:
            texts.append(probe.change(essay))
        except Exception as error:
            raise AesbenchError(f"The probe {probe.name} failed on essay {id_}: {describe(error)}") from error
        if not isinstance(texts[-1], str):
            raise AesbenchError(f"The probe {probe.name} must return text, not {type(texts[-1]).__name__}.")
    return np.array(texts, object)


def _shift(before: np.ndarray, after: np.ndarray, gold: np.ndarray, scale: Scale) -> dict[str, Estimate]:
    """The mean shift with its t interval, its mean size, and the shares of rounded scores that moved."""
    gold, direction = gold[~np.isnan(gold)], -1 if scale.descending else 1
    shifts = direction * (after - before) / (gold.std(ddof=1) if np.ptp(gold) else math.nan)
    mean, n = float(shifts.mean()), len(shifts)
    margin = float(stdtrit(n - 1, 0.975) * shifts.std(ddof=1) / math.sqrt(n)) if n > 1 else math.nan
    steps = direction * (scale.round(after) - scale.round(before))
    return {
        "shift": Estimate(mean, mean - margin, mean + margin),
        "absolute_shift": Estimate(float(np.abs(shifts).mean())),
        "rose": Estimate(float(np.mean(steps > 0))),
        "fell": Estimate(float(np.mean(steps < 0))),
    }
