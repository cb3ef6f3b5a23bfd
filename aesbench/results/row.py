"""A row: the stored runs of one experiment, over targets and seeds."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from aesbench.results.commands import run_command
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
        essays: For a row that was rescored on some of its essays, their ids by target and seed.
    """

    name: str
    source: RowSource
    records: Sequence[Record]
    store: Store
    chosen: Mapping[str, str] = field(default_factory=dict)
    shortened: bool = False
    essays: Mapping[tuple[str, int], Collection[str]] = field(default_factory=dict)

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
        stored = self.store.predictions(record)
        return stored.of(self.essays[record.target, record.seed]) if self.essays else stored

    def missing(self, targets: Iterable[str] = ()) -> list[str]:
        """Those of the targets, or of all, that it could have been run on and was not."""
        wanted = set(targets or self.first.targets)
        return [target for target in self.first.targets if target in wanted and target not in self.runs]

    def command(self, targets: Iterable[str], portable: bool = False) -> str:
        """The command that runs these targets with the row's seeds."""
        record, seeds = self.first, sorted({record.seed for record in self.records})
        selection = replace(record.selection, targets=tuple(targets))
        return run_command(record.variant, selection, "--seeds", ",".join(map(str, seeds)), portable=portable)


def rows_of(records: Iterable[Record], source: RowSource, store: Store) -> list[Row]:
    """A row for each experiment among some runs."""
    experiments = defaultdict(list)
    for record in records:
        experiments[record.experiment].append(record)
    return [
        Row(runs[0].variant, source, runs, store, shortened=any(run.shortened for run in runs))
        for runs in experiments.values()
    ]
