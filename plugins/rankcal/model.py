"""The rankcal model: score = mean + stretch * spread * z, with z from a ranker and the rest calibrated."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from aesbench import Context, Essays, Prompt, ScoredEssays, Task
from aesbench.text import embed
from aesbench_plugins.rankcal import RankCalConfig
from aesbench_plugins.rankcal.cohort import cohort_features, self_trained
from aesbench_plugins.rankcal.features import Measured, measure
from aesbench_plugins.rankcal.projection import Projection
from aesbench_plugins.rankcal.ranking import Ranker, Regression
from aesbench_plugins.rankcal.stage import Search, Stage, Validation, fit_stage
from aesbench_plugins.rankcal.zscores import Standardiser, standardised

MIN_COHORT = 20  # The essays of a smaller prompt are read alone.
PRIOR_SHOTS = 5  # The predicted mean of a prompt counts as much as this many of its scored essays.


class Fitted(msgspec.Struct, frozen=True, rename={"level_ranker": "gauge"}):
    """All that is learnt, and with that the saved format.

    Attributes:
        alone: The stage that reads one essay at a time, through ``scaler``. It is the whole strict model.
        together: The stage that reads an essay within its cohort, and has ``share`` of the score.
        level_ranker: Gives a cohort's level and dispersion. It has learnt from differences within prompts.
        projection: What reduces the embeddings, if they are reduced.
    """

    traits: tuple[str, ...]
    scaler: Standardiser
    alone: Stage
    together: Stage | None = None
    level_ranker: Ranker | None = None
    share: float = 0
    projection: Projection | None = None


class RankCal:
    """Rank, then calibrate. Every choice is made in ``fit``, by leaving out one source prompt at a time."""

    search = Search()
    components = 0  # The principal components that embeddings are reduced to; 0 leaves them as they are.
    shots: ScoredEssays | None = None

    def __init__(self, config: RankCalConfig) -> None:
        self.encoder = config.encoder

    def measure(self, texts: Sequence[str], prompt: Prompt) -> Measured:
        """The features and embeddings of essays on one prompt."""
        measured = measure(texts)
        return (
            replace(measured, vectors=embed(texts, self.encoder).astype(float)) if self.encoder else measured
        )

    def measure_source(self, source: ScoredEssays) -> list[Measured]:
        return [self.measure(source.texts[rows].tolist(), prompt) for prompt, rows in source.by_prompt()]

    def fit(self, task: Task, context: Context) -> None:
        held_out = self.learn(task, task.source, np.arange(len(task.source)) >= len(task.train), context)
        context.dev_score(held_out[len(task.train) :])

    def learn(self, task: Task, source: ScoredEssays, is_dev: np.ndarray, context: Context) -> np.ndarray:
        """Fit both stages. Returns each source essay's scores as predicted without its prompt."""
        order = np.concatenate([rows for _, rows in source.by_prompt()])
        source, is_dev = source.take(order), is_dev[order]
        cohorts = self.measure_source(source)
        scaler = Standardiser.fit(np.vstack([_columns(each) for each in cohorts]))
        projection = None
        if self.components:
            vectors = [_split(scaler(_columns(each)), each)[1] for each in cohorts]
            projection = Projection.fit(vectors, [each.words for each in cohorts], self.components)
        width = projection.components.shape[1] if projection else cohorts[0].vectors.shape[1]

        pooled = Regression(
            np.vstack([_design_alone(each, scaler, projection) for each in cohorts]), source, is_dev
        )
        alone, held_out, choices = fit_stage(self.search, pooled, source, width, cohorts, {})
        context.note("alone", choices)
        self.fitted = Fitted(task.traits, scaler, alone, projection=projection)

        large = [(*each, cohort) for each, cohort in zip(source.by_prompt(), cohorts, strict=True)]
        large = [(prompt, rows, cohort) for prompt, rows, cohort in large if len(rows) >= MIN_COHORT]
        if large and not task.strict:
            penalties = np.full(pooled.design.shape[1], self.search.penalties[0])
            [level_ranker] = pooled.fit(penalties, between=0, own=[0])
            levels = {prompt.id: _level(level_ranker, pooled.design[rows]) for prompt, rows, _ in large}
            design = np.vstack([_design_together(cohort, prompt, projection) for prompt, _, cohort in large])
            rows = np.concatenate([rows for _, rows, _ in large])
            essays, cohorts = source.take(rows), [cohort for _, _, cohort in large]
            regression = Regression(design, essays, is_dev[rows])
            together, scores, choices = fit_stage(self.search, regression, essays, width, cohorts, levels)
            blends = {share: share * scores + (1 - share) * held_out[rows] for share in self.search.shares}
            share = Validation(essays, regression.fold >= 0).best(blends, blends.__getitem__, rounded=True)
            held_out[rows] = blends[share]
            context.note("together", choices | {"share": share})
            self.fitted = Fitted(task.traits, scaler, alone, together, level_ranker, share, projection)
        context.note(
            "left_out_source_qwk", round(Validation(source, pooled.fold >= 0).agreement(held_out), 4)
        )
        if task.protocol == "cross-prompt":
            self.shots = task.train.take(np.isin(task.train.prompt_ids, [each.id for each in task.targets]))
        return held_out[np.argsort(order)]

    def predict(self, essays: Essays) -> np.ndarray:
        predicted = np.zeros((len(essays), len(self.fitted.traits)))
        for prompt, rows in essays.by_prompt():
            predicted[rows] = self._predict_cohort(essays.texts[rows].tolist(), prompt)
        return np.clip(predicted, 0, 1)

    def _predict_cohort(self, texts: list[str], prompt: Prompt) -> np.ndarray:
        """On the few-shot track, the prompt's scored essays join the cohort and their error corrects it."""
        shots = self.shots.take(self.shots.prompt_ids == prompt.id) if self.shots else None
        measured = self.measure([*texts, *shots.texts] if shots else texts, prompt)
        size = len(measured.words)
        scores = self._scores(measured, prompt, size)
        # A giant essay shares words with everyone, so the others are scored as if it were not there.
        usual = np.flatnonzero(measured.words <= 2 * np.quantile(measured.words, 0.9))
        if self.fitted.together and len(usual) < size:
            scores[usual] = self._scores(measured.take(usual), prompt, size)
        if shots:
            errors = shots.scores - scores[len(texts) :]
            scores += np.nansum(errors, axis=0) / (shots.mask.sum(axis=0) + PRIOR_SHOTS)
        scores[measured.words == 0] = 0
        return scores[: len(texts)]

    def _scores(self, measured: Measured, prompt: Prompt, cohort_size: int) -> np.ndarray:
        fitted = self.fitted
        design = _design_alone(measured, fitted.scaler, fitted.projection)
        mean, spread = fitted.alone.calibration(prompt, fitted.traits)
        scores = mean + fitted.alone.stretch * spread * fitted.alone.ranker(design)
        if (stage := fitted.together) and fitted.level_ranker and cohort_size >= MIN_COHORT:
            mean, spread = stage.calibration(prompt, fitted.traits, _level(fitted.level_ranker, design))
            z = stage.ranker(_design_together(measured, prompt, fitted.projection))
            z = self_trained(z, measured.content, stage.self_training)
            scores += fitted.share * (mean + stage.stretch * spread * z - scores)
        return scores

    def save(self, folder: Path) -> None:
        (folder / "rankcal.json").write_bytes(msgspec.json.encode(self.fitted, enc_hook=np.ndarray.tolist))

    def load(self, folder: Path) -> None:
        content = (folder / "rankcal.json").read_bytes()
        self.fitted = msgspec.json.decode(content, type=Fitted, dec_hook=lambda _, values: np.array(values))


def _columns(measured: Measured) -> np.ndarray:
    return np.hstack([measured.features, measured.vectors])


def _split(columns: np.ndarray, measured: Measured) -> list[np.ndarray]:
    """The features and the embeddings again."""
    return np.hsplit(columns, [len(measured.names)])


def _design_alone(measured: Measured, scaler: Standardiser, projection: Projection | None) -> np.ndarray:
    features, vectors = _split(scaler(_columns(measured)), measured)
    return _design(features, projection(vectors, measured.words) if projection else vectors)


def _design_together(cohort: Measured, prompt: Prompt, projection: Projection | None) -> np.ndarray:
    features = np.hstack([standardised(cohort.features), cohort_features(cohort, prompt.task)])
    vectors = standardised(cohort.vectors)
    if projection:
        vectors = replace(projection, median_words=float(np.median(cohort.words)))(vectors, cohort.words)
    return _design(features, vectors)


def _design(features: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The absolute values give each feature its own slope on either side of its mean."""
    return np.hstack([np.abs(features), features, vectors])


def _level(ranker: Ranker, design: np.ndarray) -> np.ndarray:
    """A cohort's level and dispersion: the mean of its z-scores, and the log of their standard deviation."""
    cohort = Standardiser.fit(ranker(design)[:, 0])
    return np.array([cohort.centre, -np.log(cohort.factor) if cohort.factor else np.nan])
