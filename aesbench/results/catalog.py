"""The stored runs of a corpus as rows, and which of those are selected and current."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.resources import files
from pathlib import Path

from aesbench.corpora.catalog import load_corpus
from aesbench.corpora.storage import stored_names
from aesbench.data.corpus import Corpus
from aesbench.errors import AesbenchError, first_few
from aesbench.protocol.selection import Selection
from aesbench.results.cells import score_cells
from aesbench.results.matching import other_code, other_inputs, other_selectors
from aesbench.results.record import Cell, Record
from aesbench.results.row import Cells, Row, RowSource
from aesbench.results.store import Store

log = logging.getLogger(__name__)
ID_LENGTH = 6


def shipped_folder() -> Path:
    """The published leaderboards that came with this installation."""
    return Path(str(files("aesbench_leaderboards")))


@dataclass(eq=False)
class Results:
    """The rows that there are for a selection.

    Attributes:
        folder: Read this folder of published leaderboards alone. What is current is then the same on every
            machine, whichever corpora and outside plugins it has.
    """

    selection: Selection
    folder: Path | None = None

    def __post_init__(self) -> None:
        """As in ``run``, a small prompt's id stands for the group of prompts that it is tested in."""
        if targets := self.selection.targets:
            same = [row.first for row in self.stored if row.first.protocol == self.selection.protocol]
            names = {name for record in same for name in record.targets}
            group_of = {id_: name for name in sorted(names) for id_ in name.split("+") if id_ not in names}
            resolved = tuple(group_of.get(target, target) for target in targets)
            self.selection = replace(self.selection, targets=resolved)

    @cached_property
    def corpus(self) -> Corpus | None:
        """The corpus, unless it has not been imported."""
        dataset = self.selection.dataset
        if not self.folder:
            with nullcontext() if dataset in stored_names() else suppress(AesbenchError):
                return load_corpus(dataset)
        return None

    @property
    def published(self) -> Path:
        return self.folder or shipped_folder()

    @cached_property
    def stored(self) -> list[Row]:
        """Every experiment on the corpus, whether or not it is selected and current."""
        stores: dict[RowSource, Store] = {} if self.folder else {"local": Store.local()}
        stores["shipped"] = Store(self.published / "runs")
        rows = []
        for source, store in stores.items():
            experiments = defaultdict(list)
            for record in store.records(self.selection.dataset):
                experiments[record.experiment].append(record)
            for records in experiments.values():
                shortened = any(record.shortened for record in records)
                rows.append(Row(records[0].variant, source, records, store, shortened=shortened))
        return sorted(rows, key=lambda row: (row.name, row.first.experiment))

    def cells(self, row: Row, metrics: Collection[str]) -> Cells:
        """A row's results. A metric that a run lacks is computed from its predictions."""

        def of(run: Record) -> Mapping[str, Cell]:
            if all(metric in cell.metrics for cell in run.cells.values() for metric in metrics):
                return run.cells
            corpus = self.corpus or load_corpus(run.dataset)  # Its error says how to get the corpus.
            if corpus.fingerprint != run.corpus:
                raise AesbenchError(
                    f"{row.name} was stored without some of these metrics, and on another version of "
                    f"{corpus.name}, so they cannot be computed here."
                )
            return score_cells(corpus, row.predictions(run))

        return row.cells(of)

    def selecting(self, selection: Selection) -> "Results":
        """The results for another selection on the same corpus, without reading anything again."""
        other = replace(self, selection=selection)
        vars(other).update(corpus=self.corpus, stored=self.stored)
        return other

    def is_selected(self, row: Row) -> bool:
        """Whether its name stands for it: a row on all traits goes before an absent model's on a few."""
        rivals = [other for other in self.stored if (other.name, other.source) == (row.name, row.source)]
        fitting = [
            each.first
            for each in (row, *rivals)
            if not other_selectors(each.first, self.selection, self.corpus)
        ]
        return row.first in fitting and (not row.first.traits or all(record.traits for record in fitting))

    def is_shown(self, row: Row) -> bool:
        """Whether a leaderboard takes it in. Unless traits are selected, it has a table for each set."""
        selection = replace(self.selection, traits=self.selection.traits or tuple(row.first.traits))
        return not other_selectors(row.first, selection, self.corpus)

    def rankable(self) -> list[Row]:
        """The current, unshortened rows on any protocol and track."""
        return [row for row in self.stored if not (row.shortened or self.outdated(row))]

    def outdated(self, row: Row, any_corpus: bool = False) -> str | None:
        """Why a row is not current, if it is not."""
        if other_code(row.first, built_in_only=self.folder is not None):
            return "another version of the model's code"
        if self.corpus and not any_corpus and row.first.corpus != self.corpus.fingerprint:
            return "another version of the corpus"
        if other_inputs(row.first, self.corpus, shipped=row.source == "shipped"):
            return "other input files, prompt descriptions or quick settings"
        return None

    def preferred(self, rows: Iterable[Row]) -> list[Row]:
        """Of the rows with one name, those from the source that a bare name stands for."""
        rows, targets = list(rows), set(self.selection.targets)
        local, shipped = ([row for row in rows if row.source == source] for source in ("local", "shipped"))
        if any(not row.missing(targets) for row in local):
            return local
        return [row for row in shipped if not targets or targets & set(row.runs)] or local

    def current(self) -> list[Row]:
        """Each current row that is shown, from the source that its bare name stands for."""
        selected = [row for row in self.stored if self.is_shown(row)]
        rows = [row for row in selected if not self.outdated(row)]
        if left_out := {row.name for row in selected} - {row.name for row in rows}:
            log.warning(
                "Left out, since their code, corpus or inputs have changed: %s.", first_few(sorted(left_out))
            )
        found: list[Row] = []
        for group in grouped(rows, lambda row: (row.name, *row.first.traits)):
            rivals = self.preferred(group)
            found += map(with_id, rivals) if len(rivals) > 1 else rivals
        return found


def with_id(row: Row) -> Row:
    """The row under a name that tells it from other experiments with its name."""
    return replace(row, name=f"{row.name}@{row.first.experiment[:ID_LENGTH]}")


def grouped(rows: Iterable[Row], key: Callable[[Row], tuple[str, ...]]) -> list[list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return list(groups.values())
