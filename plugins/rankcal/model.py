"""The rankcal model."""

from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from aesbench import Context, Essays, Prompt, Task
from aesbench_plugins.rankcal import RankCalConfig
from aesbench_plugins.rankcal.cohort import cohort_features, self_trained
from aesbench_plugins.rankcal.features import Measured, measure
from aesbench_plugins.rankcal.ranking import Ranker, Regression
from aesbench_plugins.rankcal.stage import PENALTIES, Judge, Stage, fit_stage
from aesbench_plugins.rankcal.zscores import Standardiser, standardised

MIN_COHORT = 20  # The essays of a smaller prompt are read alone.
COHORT_SHARES = (1.0, 0.5, 0.0)


@dataclass(frozen=True)
class Fitted:
    """All that is learnt, and with that the saved format.

    Attributes:
        alone: The stage that reads one essay at a time, through ``scaler``. It is the whole strict model.
        together: The stage that reads an essay within its cohort, and has ``share`` of the score.
        gauge: Tells how good and how varied a cohort is. It has learnt from differences within prompts only.
    """

    traits: tuple[str, ...]
    scaler: Standardiser
    alone: Stage
    together: Stage | None = None
    gauge: Ranker | None = None
    share: float = 0


class RankCal:
    """Rank, then calibrate. Every choice is made in ``fit``, by leaving out one source prompt at a time."""

    def __init__(self, config: RankCalConfig) -> None:
        self.encoder = config.encoder

    def fit(self, task: Task, context: Context) -> None:
        source, is_dev = task.source, np.arange(len(task.source)) >= len(task.train)
        measured = measure(source.texts.tolist(), self.encoder)
        scaler = Standardiser.fit(np.hstack([measured.features, measured.vectors]))
        pooled = Regression(_design_alone(measured, scaler), source, is_dev)
        alone, held_out, choices = fit_stage(pooled, source, measured, {})
        context.note("alone", choices)
        self.fitted = Fitted(task.traits, scaler, alone)

        cohorts = [(prompt, rows) for prompt, rows in source.by_prompt() if len(rows) >= MIN_COHORT]
        if cohorts and not task.strict:
            [gauge] = pooled.fit(np.full(pooled.design.shape[1], PENALTIES[0]), between=0, own=[0])
            gauged = {prompt.id: _gauged(gauge, pooled.design[rows]) for prompt, rows in cohorts}
            design = np.vstack([_design_together(measured.take(rows), prompt) for prompt, rows in cohorts])
            rows = np.concatenate([rows for _, rows in cohorts])
            large = source.take(rows)
            regression = Regression(design, large, is_dev[rows])
            together, scores, choices = fit_stage(regression, large, measured.take(rows), gauged)
            blends = {share: share * scores + (1 - share) * held_out[rows] for share in COHORT_SHARES}
            share = Judge(large, regression.fold >= 0).best(blends, blends.__getitem__, rounded=True)
            held_out[rows] = blends[share]
            context.note("together", choices | {"share": share})
            self.fitted = replace(self.fitted, together=together, gauge=gauge, share=share)
        context.note("left_out_source_qwk", round(Judge(source, pooled.fold >= 0).agreement(held_out), 4))
        context.dev_score(held_out[is_dev])

    def predict(self, essays: Essays) -> np.ndarray:
        predicted = np.zeros((len(essays), len(self.fitted.traits)))
        for prompt, rows in essays.by_prompt():
            measured = measure(essays.texts[rows].tolist(), self.encoder)
            predicted[rows] = self._scores(measured, prompt, len(rows))
            # A giant essay shares words with everyone, so the others are scored as if it were not there.
            usual = np.flatnonzero(measured.words <= 2 * np.quantile(measured.words, 0.9))
            if self.fitted.together and len(usual) < len(rows):
                predicted[rows[usual]] = self._scores(measured.take(usual), prompt, len(rows))
            predicted[rows[measured.words == 0]] = 0
        return np.clip(predicted, 0, 1)

    def _scores(self, measured: Measured, prompt: Prompt, cohort_size: int) -> np.ndarray:
        fitted = self.fitted
        design = _design_alone(measured, fitted.scaler)
        mean, spread = fitted.alone.calibration(prompt, fitted.traits)
        scores = mean + fitted.alone.stretch * spread * fitted.alone.ranker(design)
        if (stage := fitted.together) and fitted.gauge and cohort_size >= MIN_COHORT:
            mean, spread = stage.calibration(prompt, fitted.traits, _gauged(fitted.gauge, design))
            z = stage.ranker(_design_together(measured, prompt))
            z = self_trained(z, measured.content, stage.self_training)
            scores += fitted.share * (mean + stage.stretch * spread * z - scores)
        return scores

    def save(self, folder: Path) -> None:
        (folder / "rankcal.json").write_bytes(msgspec.json.encode(self.fitted, enc_hook=np.ndarray.tolist))

    def load(self, folder: Path) -> None:
        content = (folder / "rankcal.json").read_bytes()
        self.fitted = msgspec.json.decode(content, type=Fitted, dec_hook=lambda _, values: np.array(values))


def _design_alone(measured: Measured, scaler: Standardiser) -> np.ndarray:
    return _bent(scaler(np.hstack([measured.features, measured.vectors])), measured)


def _design_together(cohort: Measured, prompt: Prompt) -> np.ndarray:
    columns = [
        standardised(cohort.features),
        cohort_features(cohort, prompt.task),
        standardised(cohort.vectors),
    ]
    return _bent(np.hstack(columns), cohort)


def _bent(z: np.ndarray, measured: Measured) -> np.ndarray:
    """Put the features' absolute values in front, to give each its own slope on either side of its mean."""
    return np.hstack([np.abs(z[:, : z.shape[1] - measured.vectors.shape[1]]), z])


def _gauged(gauge: Ranker, design: np.ndarray) -> np.ndarray:
    """A cohort's level, and the logarithm of its dispersion."""
    cohort = Standardiser.fit(gauge(design)[:, 0])
    return np.array([cohort.centre, -np.log(cohort.factor) if cohort.factor else np.nan])
