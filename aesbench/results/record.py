"""The stored result of one run."""

import re
from collections.abc import Collection
from functools import cached_property
from itertools import compress
from typing import Any, Literal, Self

import msgspec

from aesbench.models.spec import ModelSpec
from aesbench.protocol.selection import Selection
from aesbench.protocol.tracks import ProtocolName, TargetAccess

FORMAT = 2


class Cell(msgspec.Struct, frozen=True):
    """The result on one trait of one target. A metric is ``None`` where it is undefined.

    Format 1 has no ``scale``.
    """

    essays: int
    metrics: dict[str, float | None]
    collapsed: bool = False
    scale: str = ""


class Predictions(msgspec.Struct, frozen=True):
    """Unrounded scores on the prompts' own scales: for each trait, one value per essay id."""

    ids: list[str]
    scores: dict[str, list[float]]

    def of(self, ids: Collection[str]) -> "Predictions":
        """Those of some essays."""
        kept = [id_ in ids for id_ in self.ids]
        scores = {trait: list(compress(values, kept)) for trait, values in self.scores.items()}
        return Predictions(list(compress(self.ids, kept)), scores)


class Declarations(msgspec.Struct, frozen=True, omit_defaults=True):
    """The fields of a model's spec that tables need, kept so that a row shows without its plugin."""

    deterministic: bool = False
    metric_setting: str = ""
    shown_notes: dict[str, str] = {}
    baseline: bool = False

    @classmethod
    def of(cls, spec: ModelSpec) -> Self:
        return cls(spec.deterministic, spec.metric_setting, dict(spec.shown_notes), spec.baseline)


class Record(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """One model on one target with one seed.

    Attributes:
        key: A hash of everything that can change the result.
        experiment: The same without target and seed. Runs with one ``experiment`` form a row.
        model: The model's name; ``variant`` adds the ``settings`` that differ from its defaults.
        code: The model's declared version, and for outside plugins a hash of their source.
        inputs: Fingerprints of the files and outside models that it read.
        corpus: The corpus's fingerprint.
        targets: All targets of the corpus with their traits, so that a row's gaps show without the corpus.
        traits: The traits that were asked for; empty for all.
        target_access: What the model did with unscored target essays.
        self_declared: The predictions came from outside, so the track is their author's word.
        shortened: Quick or cut short by a setting; never ranked.
        dev_score: The best dev score, by which a sweep chooses.
        left_out_score: The mean QWK on source prompts left out in turn, if a sweep asked for it.
        commit: The git commit of an outside plugin, if it has one.
        curves: Dev score per epoch, by stage.
        essays: The number of train, dev and test essays, and of source essays left out as ``copies``.
        seconds: The run's own time. ``reused_seconds`` is that of work which it took from other runs.
        finished: An ISO 8601 time.
        conditions: The selectors in use among ``train_on``, ``trait_map``, ``shots``, ``train_share`` and
            ``sample``.
        other_corpora: The fingerprint of each corpus that it was trained on besides its own.
        caveat: How its corpora differed from those that their names stand for.
    """

    format: int = FORMAT
    key: str
    experiment: str
    model: str
    variant: str
    settings: dict[str, Any]
    config: dict[str, Any]
    code: str
    inputs: dict[str, str]
    dataset: str
    corpus: str
    synthetic: bool
    protocol: ProtocolName
    track: str
    targets: dict[str, list[str]]
    traits: list[str]
    target: str
    seed: int
    target_access: TargetAccess | Literal["undeclared"]
    self_declared: bool = False
    quick: bool
    shortened: bool
    cells: dict[str, Cell]
    dev_score: float | None
    curves: dict[str, list[float]]
    notes: dict[str, Any]
    essays: dict[str, int]
    versions: dict[str, str]
    device: str
    seconds: float
    reused_seconds: float = 0
    declarations: Declarations = Declarations()
    finished: str
    conditions: dict[str, Any] = {}
    other_corpora: dict[str, str] = {}
    caveat: str = ""
    commit: str = ""
    tags: list[str] = []
    left_out_score: float | None = None

    def noted(self, name: str) -> list[Any]:
        """The values of a note: one for each fit that made it."""
        return [value for key, value in self.notes.items() if re.sub(r"^fold \d+: ", "", key) == name]

    @cached_property
    def selection(self) -> Selection:
        """The selection that makes this run, on all targets."""
        return Selection(
            self.dataset, self.track, self.protocol, (), tuple(self.traits), self.quick, **self.conditions
        )


def migrated(record: Record) -> Record:
    """A record with today's fields filled in.

    Format 1 kept the time of reused work in a note, and gave outside systems the most access that their track
    allows.
    """
    if record.format > 1:
        return record
    reused = [note for note in record.notes.values() if isinstance(note, dict) and note.get("reused")]
    seconds = sum(note.get("seconds", 0) for note in reused)
    access = "undeclared" if record.self_declared and record.target_access != "none" else record.target_access
    return msgspec.structs.replace(record, reused_seconds=seconds, target_access=access)
