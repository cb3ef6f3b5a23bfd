"""What a call of ``run`` leaves, with a short table of it."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING

from aesbench.corpora.catalog import load_corpus
from aesbench.data.corpus import corpus_label
from aesbench.errors import AesbenchError
from aesbench.evaluation.means import summarise
from aesbench.reporting.document import Block, TextTable, markdown
from aesbench.reporting.tables import mean_text, number, target_name
from aesbench.results.catalog import grouped
from aesbench.results.record import Record
from aesbench.results.row import Row, rows_of
from aesbench.results.store import Store
from aesbench.results.sweeps import ON_DEV, ON_PROMPTS, source_score

if TYPE_CHECKING:
    import pandas as pd

_MAX_COLUMNS = 8


@dataclass(frozen=True)
class Outcome:
    """What ``run`` did. Print it for a table of QWK.

    Attributes:
        records: The finished runs among those asked for, old and new.
        new: How many of them were not in the store before.
        asked: The names of the targets asked for, by corpus.
        chosen: For a sweep, the rows chosen on dev, as ``compare`` has them: the ones to report.
        failures: The reason for each run that failed.
        planned: For a dry run, what each variant would do: its runs and, for a costly model, calls and
            tokens.
    """

    records: list[Record] = field(repr=False)
    new: int
    asked: dict[str, list[str]]
    chosen: list[Row] = field(repr=False)
    failures: dict[str, str]
    planned: dict[str, dict[str, float]] | None = None
    store: Store = field(default_factory=Store.local, repr=False)

    @property
    def targets(self) -> list[str]:
        return [target for targets in self.asked.values() for target in targets]

    def __str__(self) -> str:
        if self.planned is not None:
            return markdown([_planned_table(self.planned)]) if self.planned else "There is nothing to run.\n"
        if not self.records:
            return "No run has finished.\n"
        by_corpus = grouped(self._rows(), lambda row: (row.first.dataset,))
        blocks: list[Block] = [self._table(rows) for rows in by_corpus]
        blocks += [
            f"The row to report is {name}. Source scores choose its setting for each target."
            for name in dict.fromkeys(row.name for row in self.chosen)
        ]
        return markdown(blocks)

    _repr_markdown_ = __str__

    def to_pandas(self) -> "pd.DataFrame":
        """Each run's predictions beside the true scores, with a line for each essay and trait."""
        import pandas as pd

        load, frames = cache(load_corpus), []
        for record in self.records:
            predictions, corpus = self.store.predictions(record), load(record.dataset)
            rows = corpus.locate(predictions.ids)
            run = {
                "model": record.variant,
                "dataset": record.dataset,
                "seed": record.seed,
                "target": record.target,
            }
            for trait, predicted in predictions.scores.items():
                true = corpus.scores[rows, corpus.traits.index(trait)]
                essays = {"essay_id": predictions.ids, "trait": trait, "true": true, "predicted": predicted}
                frames.append(pd.DataFrame(run | essays))
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def _table(self, rows: list[Row]) -> TextTable:
        first = rows[0].first
        asked, lines = self.asked[first.dataset], []
        columns = asked if 1 < len(asked) <= _MAX_COLUMNS else []
        headings = {"Dev score": ON_DEV, "Left-out QWK": ON_PROMPTS} if self.chosen else {}
        marks = {
            name: mark for name, mark in headings.items() if source_score(rows[0].records, mark) is not None
        }
        for row in rows:
            grid = {target: row.first.targets[target] for target in asked if target in row.first.targets}
            scores = summarise(row.cells(), grid, "qwk")
            means = [*map(scores.by_target.get, columns), scores.average]
            name = f"{row.name} (shortened)" if row.shortened and not first.quick else row.name
            runs = sum(record.target in grid for record in row.records)
            sources = [number(source_score(row.records, mark)) for mark in marks.values()]
            lines.append([name, str(runs), *map(mean_text, means), *sources])
        last = "Average" if len(asked) > 1 else target_name(asked[0])
        label = corpus_label(first.dataset, first.synthetic, first.caveat)
        caption = f"QWK on {replace(first.selection, traits=()).describe(label)}"
        return TextTable(caption, ["Model", "Runs", *map(target_name, columns), last, *marks], lines)

    def _rows(self) -> list[Row]:
        return [*rows_of(self.records, "local", self.store), *self.chosen]


def _planned_table(planned: dict[str, dict[str, float]]) -> TextTable:
    columns = list(dict.fromkeys(name for each in planned.values() for name in each))
    lines = [
        [name, *(f"{each[key]:,.0f}" if key in each else "-" for key in columns)]
        for name, each in planned.items()
    ]
    return TextTable("What would be run", ["Model", *map(str.capitalize, columns)], lines)


class RunsFailed(AesbenchError):
    """Some runs failed. The others are in the store, and in ``outcome``."""

    def __init__(self, message: str, outcome: Outcome) -> None:
        super().__init__(message)
        self.outcome = outcome
