"""The selectors that every command shares."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from aesbench.errors import unknown
from aesbench.protocol.names import ProtocolName, Track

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
    track: Track = "standard"
    protocol: ProtocolName = "cross-prompt"
    targets: tuple[str, ...] = ()
    traits: tuple[str, ...] = ()
    quick: bool = False

    def __post_init__(self) -> None:
        for kind, value, names in (("track", self.track, Track), ("protocol", self.protocol, ProtocolName)):
            if value not in get_args(names):
                raise unknown(kind, value, get_args(names))
        object.__setattr__(self, "targets", tuple(dict.fromkeys(names_in(self.targets))))
        object.__setattr__(self, "traits", tuple(sorted(set(names_in(self.traits)))))
