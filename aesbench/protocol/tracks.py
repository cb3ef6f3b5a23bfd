"""The tracks, which say what a model may use from the target prompt, and the protocols."""

from dataclasses import dataclass
from typing import Literal

ProtocolName = Literal["cross-prompt", "within-prompt"]
TargetAccess = Literal["none", "statistics", "training"]


@dataclass(frozen=True)
class Track:
    """One set of rules. To add a track, add an entry to ``TRACKS``.

    Attributes:
        strict: The model gets no target essay to train on, and must score each essay alone.
        shots: The model also trains on a few scored essays of the target, which are then not tested.
        recalibrates: It has no runs of its own, and recalibrates those of this track on a few scored essays.
    """

    name: str
    strict: bool = False
    shots: bool = False
    recalibrates: str = ""


STANDARD, STRICT = Track("standard"), Track("strict", strict=True)
TRACKS = {
    track.name: track
    for track in (
        STANDARD,
        STRICT,
        Track("few-shot", shots=True),
        Track("anchored", recalibrates=STANDARD.name),
    )
}
