"""The selectors that every command shares."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self, get_args

from aesbench.errors import unknown
from aesbench.protocol.tracks import STANDARD, TRACKS, ProtocolName, Track

DEFAULT_SEEDS = (12, 22, 32, 42, 52)


def names_in(names: str | Iterable[object]) -> tuple[str, ...]:
    """The items of a list, or of comma-separated text. The text ``all`` gives none."""
    if not isinstance(names, str):
        return tuple(map(str, names))
    items = tuple(item.strip() for item in names.split(",") if item.strip())
    return () if items == ("all",) else items


@dataclass(frozen=True)
class Selection:
    """Which results to make or read.

    Attributes:
        targets: Target names; empty for all.
        traits: The traits that models train on; empty for each model's default.
        quick: Shortened runs, which are kept apart from full ones.
    """

    dataset: str = "asap++"
    track: str = STANDARD.name
    protocol: ProtocolName = "cross-prompt"
    targets: tuple[str, ...] = ()
    traits: tuple[str, ...] = ()
    quick: bool = False

    def __post_init__(self) -> None:
        if self.track not in TRACKS:
            raise unknown("track", self.track, TRACKS)
        if self.protocol not in get_args(ProtocolName):
            raise unknown("protocol", self.protocol, get_args(ProtocolName))
        object.__setattr__(self, "targets", tuple(dict.fromkeys(names_in(self.targets))))
        object.__setattr__(self, "traits", tuple(sorted(set(names_in(self.traits)))))

    @property
    def rules(self) -> Track:
        """What the selected track allows."""
        return TRACKS[self.track]

    @property
    def stored(self) -> Self:
        """The selection that the runs behind this one were made with."""
        return replace(self, track=self.rules.recalibrates or self.track)

    def options(self) -> list[str]:
        """The command-line options that make this selection."""
        options = []
        for name in ("dataset", "protocol", "track", "traits", "targets"):
            if (value := getattr(self, name)) != getattr(Selection, name):
                options += [f"--{name}", value if isinstance(value, str) else ",".join(value)]
        return [*options, "--quick"] if self.quick else options
