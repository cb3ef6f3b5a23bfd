"""The stored result of one run."""

from typing import Any

import msgspec

from aesbench.protocol.names import ProtocolName, TargetAccess, Track

FORMAT = 1


class Cell(msgspec.Struct, frozen=True):
    """The result on one trait of one target. A metric is ``None`` where it is undefined."""

    essays: int
    metrics: dict[str, float | None]
    collapsed: bool = False


class Predictions(msgspec.Struct, frozen=True):
    """Unrounded scores on the prompts' own scales: for each trait, one value per essay id."""

    ids: list[str]
    scores: dict[str, list[float]]


class Record(msgspec.Struct, frozen=True, kw_only=True):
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
        curves: Dev score per epoch, by stage.
        essays: The number of train, dev and test essays.
        finished: An ISO 8601 time.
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
    track: Track
    targets: dict[str, list[str]]
    traits: list[str]
    target: str
    seed: int
    target_access: TargetAccess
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
    finished: str
