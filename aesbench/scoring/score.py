"""Scoring new essays with a saved model, on the user's own scale."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from aesbench.data.corpus import Prompt
from aesbench.data.delimited import render_csv
from aesbench.data.essays import Essays
from aesbench.data.scale import Scale
from aesbench.errors import AesbenchError, first_few, unknown
from aesbench.evaluation.anchors import calibrate, pick_anchors
from aesbench.models.contract import checked_predictions
from aesbench.models.fitting import declared_essays, one_thread
from aesbench.models.variant import Variant
from aesbench.protocol.selection import names_in
from aesbench.protocol.splits import MIN_TARGET_ESSAYS
from aesbench.scoring.flags import EMPTY
from aesbench.scoring.inputs import EssayInput, MarkInput, read_essays, read_marks
from aesbench.scoring.interval import COVERAGE, interval
from aesbench.scoring.scorer import Scorer, unused_id

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Scores:
    """Scored essays, in the order given. Each dict has an array for each trait, with a value for each essay.

    Attributes:
        scores: Valid scores on the scale. Marks are kept as given.
        flags: What is unusual about each essay; an empty string if nothing is.
        low, high: With marks, the ends of each score's 90% interval.
        marked: With marks, which scores are marks.
        picked: The ids of the essays worth marking, if they were asked for.
    """

    ids: list[str]
    scores: dict[str, np.ndarray]
    unrounded: dict[str, np.ndarray]
    flags: list[str]
    low: dict[str, np.ndarray] = field(default_factory=dict)
    high: dict[str, np.ndarray] = field(default_factory=dict)
    marked: dict[str, np.ndarray] = field(default_factory=dict)
    picked: list[str] = field(default_factory=list)

    def csv(self) -> str:
        """The scores, or if essays were picked, a blank sheet for their marks."""
        if self.picked:
            return render_csv(
                ["essay_id", *self.scores], ([id_] + [""] * len(self.scores) for id_ in self.picked)
            )
        columns = {"essay_id": self.ids}
        for trait in self.scores:
            for suffix, part in (("", self.scores), ("_low", self.low), ("_high", self.high)):
                if trait in part:
                    columns[trait + suffix] = [f"{value:.10g}" for value in part[trait]]
        if self.marked:
            marked = zip(*self.marked.values(), strict=True)
            columns["marked"] = [" ".join(np.compress(row, list(self.marked))) for row in marked]
        return render_csv([*columns, "flag"], zip(*columns.values(), self.flags, strict=True))


def score(
    scorer: Scorer | Path | str,
    essays: EssayInput,
    range: Scale | str,
    *,
    traits: str | Sequence[str] = (),
    prompt: str = "",
    grade: int | None = None,
    genre: str | None = None,
    pick: int | None = None,
    marks: MarkInput | None = None,
) -> Scores:
    """Score essays on one new prompt. An essay with no words gets the lowest score.

    Args:
        scorer: What ``train`` returned, or the folder that it wrote.
        essays: A table with ``essay_id`` and ``text``, a folder of ``.txt`` files, texts by id, or a list
            of texts.
        range: The scale to score on, as in ``"1:6"`` or ``"1:5:0.5"``.
        traits: The traits to score; empty for all that the model has.
        prompt, grade, genre: The task's wording, the school grade and the genre, for models that read them.
        pick: Name this many essays worth marking, in ``picked``.
        marks: A table with ``essay_id`` and a column for each marked trait, or by id a mark or marks by
            trait. The marked traits are calibrated on them, and the others left out.
    """
    if pick is not None and marks is not None:
        raise AesbenchError("Use --pick first, mark those essays, and then use --marks alone.")
    scale = Scale.parse(range) if isinstance(range, str) else range
    scorer = scorer if isinstance(scorer, Scorer) else Scorer.load(Path(scorer))
    manifest, traits = scorer.manifest, names_in(traits)
    for trait in traits:
        if trait not in manifest.traits:
            raise unknown("trait of this model", trait, manifest.traits)
    if genre and genre.casefold() not in map(str.casefold, manifest.genres):
        raise unknown(f"genre of {manifest.dataset}", genre, manifest.genres)
    wanted = list(dict.fromkeys(traits)) or manifest.traits
    texts = read_essays(essays, one_prompt=manifest.on_curve or pick is not None or marks is not None)
    given = {} if marks is None else read_marks(marks, list(texts), wanted, scale)
    flags = [manifest.limits.flag(text) for text in texts.values()]
    written = np.array(flags) != EMPTY
    if manifest.on_curve and written.sum() < MIN_TARGET_ESSAYS:
        raise AesbenchError(
            f"This model grades on a curve, which needs at least {MIN_TARGET_ESSAYS} essays that are not "
            f"empty, and there are {written.sum()}. Train one with --track strict to score each essay alone."
        )

    log.info("%s", manifest.summary())
    description = Prompt(
        unused_id(manifest.prompts), dict.fromkeys(manifest.traits, scale), prompt, grade, genre
    )
    predicted = np.full((len(texts), len(manifest.traits)), scale.low)
    if written.any():
        with one_thread():
            spec = Variant.parse(manifest.model, manifest.config).spec
            cohort = declared_essays(spec, Essays.of(texts.values(), description, texts).take(written))
            predicted[written] = scale.denormalise(
                checked_predictions(scorer.model, cohort, tuple(manifest.traits))
            )
    if flagged := [id_ for id_, flag in zip(texts, flags, strict=True) if flag]:
        log.warning("Empty or unlike the training essays, so read them yourself: %s.", first_few(flagged))

    unrounded = {trait: predicted[:, manifest.traits.index(trait)] for trait in given or wanted}
    result = Scores(
        list(texts), {trait: scale.round(each) for trait, each in unrounded.items()}, unrounded, flags
    )
    if pick is not None:
        result.picked.extend(_picked(result, pick))
    for trait, values in given.items():
        _apply_marks(result, trait, values, written, scale)
    if given:
        log.info(
            "Calibrated on your marks. _low to _high is a %.0f%% interval for your mark.", 100 * COVERAGE
        )
        if unmarked := [trait for trait in wanted if trait not in given]:
            log.info("Left out, since they have no marks: %s.", first_few(unmarked, 25))
    elif pick is None:
        log.info("The model does not know your standards. To fit them, mark a few essays: see --pick.")
    return result


def _picked(result: Scores, k: int) -> list[str]:
    """Essays spread over the predictions, in the order given, which does not hint at their scores.

    Flagged essays would mislead the calibration, so they are picked only if few others are left.
    """
    flags = np.array(result.flags)
    rows = np.flatnonzero(flags == "")
    if len(rows) < max(k, len(flags) / 2):
        rows = np.flatnonzero(flags != EMPTY)
    chosen = rows[pick_anchors(np.column_stack(list(result.unrounded.values()))[rows], k)]
    return [result.ids[row] for row in sorted(chosen)]


def _apply_marks(result: Scores, trait: str, marks: np.ndarray, written: np.ndarray, scale: Scale) -> None:
    """Calibrate one trait of ``result`` on its marks, and keep those as they are."""
    marked = ~np.isnan(marks)
    anchors = np.flatnonzero(marked[written])
    if not len(anchors):
        raise AesbenchError(f"Only empty essays have a mark for {trait}. Mark some others.")
    values, known = result.unrounded[trait], marks[written][anchors]
    values[written] = calibrate(values[written], anchors, known, scale)
    low, high = values.copy(), values.copy()
    low[written], high[written] = interval(values[written], anchors, known, scale)
    for column in (values, low, high):
        column[marked] = marks[marked]
    result.scores[trait], result.marked[trait] = scale.round(values), marked
    result.low[trait], result.high[trait] = low, high
