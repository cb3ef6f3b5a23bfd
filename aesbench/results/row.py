"""A row: the stored runs of one experiment, over targets and seeds."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from aesbench.protocol.selection import Selection
from aesbench.results.record import Cell, Predictions, Record
from aesbench.results.store import Store

RowSource = Literal["local", "shipped", "paper"]
Key = tuple[str, str]  # A target and a trait.
Cells = Mapping[Key, Mapping[int, Cell]]  # Each cell's result by seed.


@dataclass(frozen=True, eq=False)
class Row:
    """The runs of one experiment in one store.

    Attributes:
        records: Every run of it, whichever targets were asked for.
        chosen: For a sweep's row, the variant that source dev scores chose for each target.
    """

    name: str
    source: RowSource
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

    def cells(self, of: Callable[[Record], Mapping[str, Cell]] = lambda run: run.cells) -> Cells:
        """The results of all its runs, as stored or as ``of`` gives them."""
        cells: dict[Key, dict[int, Cell]] = {}
        for target, runs in self.runs.items():
            for run in runs:
                for trait, cell in of(run).items():
                    cells.setdefault((target, trait), {})[run.seed] = cell
        return cells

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
        selection = replace(record.selection, targets=tuple(targets))
        return run_command(record.variant, selection, "--seeds", ",".join(map(str, seeds)))


def run_command(name: str, selection: Selection, *options: str) -> str:
    """The command that makes the runs behind a selection."""
    return shlex.join(["aesbench", "run", name, *selection.stored.options(), *options])
