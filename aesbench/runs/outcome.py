"""What a call of ``run`` leaves, with a short table of it."""

from collections import defaultdict
from dataclasses import dataclass, field

from aesbench.errors import AesbenchError
from aesbench.evaluation.means import summarise
from aesbench.reporting.document import Block, TextTable, markdown
from aesbench.reporting.tables import mean_text, target_name
from aesbench.results.record import Record
from aesbench.results.row import Row
from aesbench.results.store import Store

_MAX_COLUMNS = 8


@dataclass(frozen=True)
class Outcome:
    """What ``run`` did. Print it for a table of QWK.

    Attributes:
        records: The finished runs among those asked for, old and new.
        new: How many of them were not in the store before.
        targets: The names of the targets asked for.
        chosen: For a sweep, the rows chosen on dev, as ``compare`` has them: the ones to report.
        failures: The reason for each run that failed.
    """

    records: list[Record] = field(repr=False)
    new: int
    targets: list[str]
    chosen: list[Row] = field(repr=False)
    failures: dict[str, str]

    def __str__(self) -> str:
        if not self.records:
            return "No run has finished.\n"
        first, columns = self.records[0], self.targets if 1 < len(self.targets) <= _MAX_COLUMNS else []
        lines = []
        for row in self._rows():
            grid = {target: traits for target, traits in row.first.targets.items() if target in self.targets}
            scores = summarise(row.cells(), grid, "qwk")
            figures = [*map(scores.by_target.get, columns), scores.average]
            name = f"{row.name} (shortened)" if row.shortened and not first.quick else row.name
            runs = sum(record.target in grid for record in row.records)
            lines.append([name, str(runs), *map(mean_text, figures)])
        last = "Average" if len(self.targets) > 1 else target_name(self.targets[0])
        labels = [
            first.protocol,
            f"{first.track} track",
            *(["synthetic"] if first.synthetic else []),
            *(["quick"] if first.quick else []),
        ]
        header = ["Model", "Runs", *map(target_name, columns), last]
        blocks: list[Block] = [TextTable(f"QWK on {first.dataset} ({', '.join(labels)})", header, lines)]
        blocks += [
            f"The row to report is {row.name}. Source dev essays choose its setting for each target."
            for row in self.chosen
        ]
        return markdown(blocks)

    _repr_markdown_ = __str__

    def _rows(self) -> list[Row]:
        experiments = defaultdict(list)
        for record in self.records:
            experiments[record.experiment].append(record)
        rows = [
            Row(runs[0].variant, "local", runs, Store.local(), shortened=runs[0].shortened)
            for runs in experiments.values()
        ]
        return rows + self.chosen


class RunsFailed(AesbenchError):
    """Some runs failed. The others are in the store, and in ``outcome``."""

    def __init__(self, message: str, outcome: Outcome) -> None:
        super().__init__(message)
        self.outcome = outcome
