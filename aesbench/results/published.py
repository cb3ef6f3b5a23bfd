"""The figures that papers print, under this project's names."""

from functools import cache
from importlib.resources import files

import msgspec

from aesbench.protocol.selection import Selection

Grid = dict[str, list[str]]


class PublishedRow(msgspec.Struct, frozen=True):
    """One system's printed figures. Papers give means over cells, never the cells.

    Attributes:
        by_target, by_trait: QWK in the table's order, then the printed average.
        average: The mean over targets, if the targets' own figures are not known.
        targets: The targets of ``by_target``, if they are not all of the table's.
        pooled: Metrics over all prompts' essays together.
    """

    name: str
    citation: str
    target_access: str = "unknown"
    seeds: int | None = None
    targets: list[str] = []
    by_target: list[float] = []
    by_trait: list[float] = []
    average: float | None = None
    pooled: dict[str, float] = {}


class PublishedTable(msgspec.Struct, frozen=True):
    """What is published for a corpus, protocol and track.

    Attributes:
        grid: Each target's traits.
        topic: Names a task of its own. Boards with this protocol and these traits get it as their heading, on
            any corpus, and show this table for reference.
    """

    dataset: str
    protocol: str
    track: str
    topic: str = ""
    remark: str = ""
    traits: list[str] = []
    grid: Grid = {}
    rows: list[PublishedRow] = []


@cache
def published_tables() -> list[PublishedTable]:
    content = files("aesbench.results").joinpath("published.toml").read_bytes()
    return msgspec.toml.decode(content, type=dict[str, list[PublishedTable]])["tables"]


def published_table(selection: Selection) -> PublishedTable:
    """The figures that a selection's runs can be set beside; a table without rows if there are none."""
    place = (selection.dataset, selection.protocol, selection.track)
    for table in published_tables():
        same_traits = not selection.traits or set(selection.traits) == set(table.traits)
        if (table.dataset, table.protocol, table.track) == place and same_traits and not selection.conditions:
            return table
    return PublishedTable(*place)


def topic_table(protocol: str, traits: list[str]) -> PublishedTable | None:
    """The table of the published task that has this protocol and these traits, if there is one."""
    alike = (table for table in published_tables() if (table.protocol, table.traits) == (protocol, traits))
    return next((table for table in alike if table.topic), None)
