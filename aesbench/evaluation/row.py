"""A row of a table: the runs of one experiment, over targets and seeds."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from aesbench.protocol.names import Track
from aesbench.runs.record import Predictions, Record
from aesbench.runs.selection import Selection
from aesbench.runs.store import Store

Source = Literal["local", "shipped", "paper"]


@dataclass(frozen=True, eq=False)
class Row:
    """The runs of one experiment in one store.

    Attributes:
        records: Every run of it, whichever targets were asked for.
        chosen: For a sweep's row, the variant that source dev scores chose for each target.
    """

    name: str
    source: Source
    records: Sequence[Record]
    store: Store
    chosen: Mapping[str, str] = field(default_factory=dict)
    shortened: bool = False

    @property
    def first(self) -> Record:
        """Any one run, for what all of them share."""
        return self.records[0]

    @cached_property
    def runs(self) -> dict[str, list[Record]]:
        """The runs of each target that has any, by rising seed."""
        runs: dict[str, list[Record]] = {target: [] for target in self.first.targets}
        for record in sorted(self.records, key=lambda record: record.seed):
            runs[record.target].append(record)
        return {target: records for target, records in runs.items() if records}

    def predictions(self, record: Record) -> Predictions:
        """The stored predictions of one of ``records``."""
        return self.store.predictions(record)

    def missing(self, targets: Iterable[str] = ()) -> list[str]:
        """Those of the targets, or of all, that it could have been run on and was not."""
        wanted = set(targets or self.first.targets)
        return [target for target in self.first.targets if target in wanted and target not in self.runs]

    def command(self, targets: Iterable[str]) -> str:
        """The command that runs these targets with the row's seeds."""
        record, seeds = self.first, sorted({record.seed for record in self.records})
        selection = Selection(
            record.dataset, record.track, record.protocol, tuple(targets), tuple(record.traits), record.quick
        )
        return run_command(record.variant, selection, "--seeds", ",".join(map(str, seeds)))


def stored_track(selection: Selection) -> Track:
    """The track of the runs behind a selection: the anchored track works on standard ones."""
    return "strict" if selection.track == "strict" else "standard"


def selector_options(selection: Selection) -> list[str]:
    """The command-line options that make this selection."""
    options = []
    for name in ("dataset", "protocol", "track", "traits", "targets"):
        if (value := getattr(selection, name)) != getattr(Selection, name):
            options += [f"--{name}", value if isinstance(value, str) else ",".join(value)]
    return options + ["--quick"] * selection.quick


def run_command(name: str, selection: Selection, *options: str) -> str:
    """The command that makes the runs behind a selection."""
    stored = replace(selection, track=stored_track(selection))
    return shlex.join(["aesbench", "run", name, *selector_options(stored), *options])
