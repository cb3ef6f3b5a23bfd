"""Scoring new essays with a saved model, on the user's own scale."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from aesbench.cache import read_only_cache
from aesbench.data.columns import Columns
from aesbench.data.corpus import Prompt
from aesbench.data.delimited import render_csv
from aesbench.data.essays import Essays
from aesbench.data.scale import Scale
from aesbench.errors import AesbenchError, first_few, unknown
from aesbench.evaluation.anchors import pick_anchors
from aesbench.models.contract import checked_predictions
from aesbench.models.fitting import declared_essays, one_thread
from aesbench.models.variant import Variant
from aesbench.protocol.selection import names_in
from aesbench.protocol.targets import MIN_TARGET_ESSAYS
from aesbench.scoring.calibration import COVERAGE, Agreement, calibrated, check_direction, left_out_agreement
from aesbench.scoring.flags import EMPTY
from aesbench.scoring.inputs import EssayInput, MarkInput, read_essays, read_marks
from aesbench.scoring.scorer import Scorer, unused_id

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)
# Some models guess a prompt's mean and spread from its number of points. They are always told this scale, so
# that the user's scale only relabels the result.
MODEL_SCALE = Scale(1, 6)
_STUB_WORDS = 10  # A flagged text with fewer words is a note such as "absent", not an essay.


@dataclass(frozen=True, eq=False)
class Scores:
    """Scored essays, in the order given. Each dict has an array for each trait, with a value for each essay.

    Attributes:
        scores: Valid scores on ``scale``; for named levels, their numbers. Marks are kept as given.
        flags: What is unusual about each essay; an empty string if nothing is.
        low, high: With marks, the ends of each score's 90% interval.
        marked: With marks, which scores are marks.
        agreement: With three marks or more, how well each was predicted from the others.
        picked: The ids of the essays worth marking, if they were asked for.
    """

    ids: list[str]
    scores: dict[str, np.ndarray]
    unrounded: dict[str, np.ndarray]
    flags: list[str]
    scale: Scale
    low: dict[str, np.ndarray] = field(default_factory=dict)
    high: dict[str, np.ndarray] = field(default_factory=dict)
    marked: dict[str, np.ndarray] = field(default_factory=dict)
    agreement: dict[str, Agreement] = field(default_factory=dict)
    picked: list[str] = field(default_factory=list)

    def csv(self) -> str:
        """The scores, or if essays were picked, a blank sheet for their marks."""
        if self.picked:
            return render_csv(
                ["essay_id", *self.scores], ([id_] + [""] * len(self.scores) for id_ in self.picked)
            )
        columns = self._columns(as_text=True)
        return render_csv(list(columns), zip(*columns.values(), strict=True))

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each essay, with the columns of the CSV."""
        import pandas as pd

        return pd.DataFrame(self._columns(as_text=bool(self.scale.levels)))

    def _columns(self, as_text: bool) -> dict[str, list]:
        columns: dict[str, list] = {"essay_id": self.ids}
        for trait in self.scores:
            for suffix, part in (("", self.scores), ("_low", self.low), ("_high", self.high)):
                if trait in part:
                    columns[trait + suffix] = list(map(self.scale.label if as_text else float, part[trait]))
        if self.marked:
            marked = zip(*self.marked.values(), strict=True)
            columns["marked"] = [" ".join(np.compress(row, list(self.marked))) for row in marked]
        return columns | {"flag": self.flags}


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
    columns: Mapping[str, str] | None = None,
) -> Scores:
    """Score essays on one new prompt. Nothing of them is written to disk.

    Args:
        scorer: What ``train`` returned, or the folder that it wrote.
        essays: A table or data frame, a folder or zip archive of documents, texts by id, or a list of texts.
        range: The scale from worst to best, as in ``"1:6"``, ``"6:1"``, ``"1:5:0.5"`` or ``"F,D,C,B,A"``.
        traits: The traits to score; empty for all that the model has.
        prompt, grade, genre: The task's wording, the school grade and the genre, for models that read them.
        pick: Name this many essays worth marking, in ``picked``.
        marks: A table with ``essay_id`` and a column for each marked trait, or by id a mark or marks by
            trait. The marked traits are calibrated on them, and the others left out.
        columns: The tables' own names for ``essay_id``, ``text``, ``prompt`` or a marked trait.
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
    names = Columns(columns)
    names.check(["essay_id", "text", "prompt", *manifest.traits])
    texts = read_essays(essays, manifest.on_curve or pick is not None or marks is not None, names)
    given = {} if marks is None else read_marks(marks, list(texts), wanted, scale, names)
    flags = manifest.limits.flags(list(texts.values()), prompt)
    written, serious, ordinary = _sorted_out(list(texts.values()), np.array(flags))
    if manifest.on_curve and serious.sum() < MIN_TARGET_ESSAYS:
        raise AesbenchError(
            f"This model grades on a curve, which needs at least {MIN_TARGET_ESSAYS} essays of more than a "
            f"few words, and there are {serious.sum()}. Train one with --track strict to score each alone."
        )

    log.info("%s", manifest.summary())
    spec = Variant.parse(manifest.model, manifest.config).spec
    scales = dict.fromkeys(manifest.traits, scale.rising if spec.reads_rubrics else MODEL_SCALE)
    description = Prompt(unused_id(manifest.prompts), scales, prompt, grade, genre, wording=prompt)
    cohort = declared_essays(spec, Essays.of(texts.values(), description, texts))
    predicted = _predicted(scorer, cohort, written, ordinary)
    if flagged := [id_ for id_, flag in zip(texts, flags, strict=True) if flag]:
        log.warning("Flagged, so read them yourself: %s.", first_few(flagged))

    chosen = {trait: predicted[:, manifest.traits.index(trait)] for trait in given or wanted}
    unrounded = {trait: scale.denormalise(each) for trait, each in chosen.items()}
    rounded = {trait: scale.round(each) for trait, each in unrounded.items()}
    result = Scores(list(texts), rounded, unrounded, flags, scale)
    if pick is not None:
        # Marks on other essays would not count. The sheet keeps the given order, which hints at no score.
        rows = np.flatnonzero(ordinary if ordinary.sum() >= pick else written)
        picked = rows[pick_anchors(np.column_stack(list(chosen.values()))[rows], pick)]
        result.picked.extend(result.ids[row] for row in sorted(picked))
    for trait, values in given.items():
        _apply_marks(result, trait, values, written, ordinary)
    if given:
        log.info(
            "Calibrated on your marks. _low to _high is a %.0f%% interval for your mark.", 100 * COVERAGE
        )
        for trait, agreement in result.agreement.items():
            log.info("%s: %s", trait, agreement)
        if unmarked := [trait for trait in wanted if trait not in given]:
            log.info("Left out, since they have no marks: %s.", first_few(unmarked, 25))
    elif pick is None:
        log.info("The model does not know your standards. To fit them, mark a few essays: see --pick.")
    return result


def _sorted_out(texts: Sequence[str], flags: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Three masks: the texts with words, those of them that are essays, and the ordinary essays.

    Only ordinary essays may move another's score. They are those without a flag, unless most have one, as
    in a class that is much younger than the training essays' writers.
    """
    written = flags != EMPTY
    serious = written & ((flags == "") | [len(text.split()) >= _STUB_WORDS for text in texts])
    serious = serious if serious.any() else written
    return written, serious, flags == "" if 2 * np.sum(flags == "") >= serious.sum() else serious


def _predicted(scorer: Scorer, essays: Essays, written: np.ndarray, ordinary: np.ndarray) -> np.ndarray:
    """Scores from 0 to 1. On a curve, the ordinary essays are scored again without the others."""
    traits = tuple(scorer.manifest.traits)
    predicted = np.zeros((len(essays), len(traits)))
    cohorts = [written, ordinary] if scorer.manifest.on_curve and (written != ordinary).any() else [written]
    with one_thread(), read_only_cache():
        for rows in filter(np.any, cohorts):
            predicted[rows] = checked_predictions(scorer.model, essays.take(rows), traits)
    return predicted


def _apply_marks(
    result: Scores, trait: str, marks: np.ndarray, written: np.ndarray, ordinary: np.ndarray
) -> None:
    """Calibrate one trait of ``result`` on its marks, and keep those as they are."""
    marked, predicted, scale = ~np.isnan(marks), result.unrounded[trait], result.scale
    if not (anchors := marked & ordinary).any():
        raise AesbenchError(f"Only empty or flagged essays have a mark for {trait}. Mark some others.")
    if ignored := np.compress(marked & ~ordinary, result.ids).tolist():
        log.info("Marks for %s on flagged essays are kept, and move no other: %s.", trait, first_few(ignored))
    check_direction(trait, predicted[anchors], marks[anchors], scale)
    values, low, high = calibrated(predicted, marks, ordinary, scale)
    for column in (values, low, high):
        column[~written], column[marked] = scale.worst, marks[marked]
    result.unrounded[trait], result.scores[trait], result.marked[trait] = values, scale.round(values), marked
    result.low[trait], result.high[trait] = low, high
    if anchors.sum() >= 3:
        result.agreement[trait] = left_out_agreement(predicted[ordinary], marks[ordinary], scale)
