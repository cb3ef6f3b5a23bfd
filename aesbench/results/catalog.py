"""The stored runs of a corpus as rows, and which of those are selected and current."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path

from aesbench.corpora.catalog import load_corpus
from aesbench.corpora.storage import stored_names
from aesbench.data.corpus import Corpus, corpus_label
from aesbench.errors import AesbenchError, first_few
from aesbench.protocol.selection import Selection, with_whole_names
from aesbench.results.cells import score_cells
from aesbench.results.matching import is_made_with, other_code, other_inputs
from aesbench.results.record import Cell, Record
from aesbench.results.rescoring import rescored
from aesbench.results.row import Cells, Row, rows_of
from aesbench.results.several import Names, by_corpus, names_of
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

    _corpora: dict[str, Corpus | None] = field(default_factory=dict, repr=False)
    _rows: dict[tuple[str, str | None], list[Row]] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        """As in ``run``, a small prompt's id stands for the group of prompts that it is tested in."""
        if len(self.selection.datasets) > 1:
            raise AesbenchError(f"This takes one corpus at a time: {', '.join(self.selection.datasets)}.")
        if self.selection.targets:
            same = [row.first for row in self.stored if row.first.protocol == self.selection.protocol]
            names = {name for record in same for name in record.targets}
            group_of = {id_: name for name in sorted(names) for id_ in name.split("+") if id_ not in names}
            targets = with_whole_names(self.selection, [*names, *group_of]).targets
            self.selection = replace(
                self.selection, targets=tuple(group_of.get(each, each) for each in targets)
            )

    @property
    def corpus(self) -> Corpus | None:
        """The corpus, unless it has not been imported."""
        return self.imported(self.selection.dataset)

    def imported(self, name: str) -> Corpus | None:
        if name not in self._corpora:
            self._corpora[name] = None
            if not self.folder:
                with nullcontext() if name in stored_names() else suppress(AesbenchError):
                    self._corpora[name] = load_corpus(name)
        return self._corpora[name]

    def load(self, name: str) -> Corpus:
        """A corpus that is needed. The error for one that is missing says how to get it."""
        if self.folder:
            raise AesbenchError(
                f"The runs in {self.folder} lack figures that its pages need. Publish them again."
            )
        return self.imported(name) or load_corpus(name)

    def corpus_of(self, row: Row) -> Corpus:
        """The corpus that a row was run on, to score its predictions again."""
        corpus = self.load(row.first.dataset)
        if corpus.fingerprint != row.first.corpus:
            raise AesbenchError(
                f"{row.name} was run on another version of {corpus.name}, so it cannot be scored again here."
            )
        return corpus

    def label(self, rows: Sequence[Row]) -> str:
        """The name of the rows' corpus, with any caveat on that copy of it."""
        caveats = [row.first.caveat for row in rows]
        if any(row.first.format == 1 for row in rows) and self.corpus:  # Format 1 has no caveat.
            caveats += [self.corpus.caveat] if self.corpus.fingerprint == rows[0].first.corpus else []
        caveat = "; ".join(dict.fromkeys(filter(None, caveats)))
        return corpus_label(self.selection.dataset, any(row.first.synthetic for row in rows), caveat)

    @property
    def published(self) -> Path:
        return self.folder or shipped_folder()

    @property
    def stored(self) -> list[Row]:
        """Every experiment on the corpus, whether or not it is selected and current."""
        return self.stored_of(None)

    def stored_of(self, model: str | None) -> list[Row]:
        """Those of one model, without reading the others."""
        dataset = self.selection.dataset
        if (dataset, model) not in self._rows and (dataset, None) in self._rows:
            self._rows[dataset, model] = [row for row in self.stored if row.first.model == model]
        if (dataset, model) not in self._rows:
            rows = (
                [] if self.folder else rows_of(Store.local().records(dataset, model), "local", Store.local())
            )
            shipped = Store(self.published / "runs")
            rows += rows_of(shipped.records(dataset, model), "shipped", shipped)
            self._rows[dataset, model] = sorted(rows, key=lambda row: (row.name, row.first.experiment))
        return self._rows[dataset, model]

    def on_tested_essays(self, row: Row) -> Row:
        """The row itself or, if it was run on more essays than the selected sample, the row on those."""
        if row.first.selection.sample == self.selection.sample:
            return row
        return rescored(row, self.corpus_of(row), self.selection)

    def cells(self, row: Row, metrics: Collection[str]) -> Cells:
        """A row's results. A metric that a run lacks is computed from its predictions."""

        def of(run: Record) -> Mapping[str, Cell]:
            cells = run.cells.values()
            if all(metric in cell.metrics for cell in cells for metric in metrics):
                return run.cells
            return score_cells(self.corpus_of(row), row.predictions(run))

        def with_scales(run: Record) -> Mapping[str, Cell]:
            lacks_scales = not all(cell.scale for cell in run.cells.values())
            if run.protocol == "within-prompt" and lacks_scales and self.corpus:  # Pooling needs them.
                with suppress(AesbenchError):
                    return score_cells(self.corpus_of(row), row.predictions(run))
            return of(run)

        return row.cells(with_scales)

    def selecting(self, selection: Selection) -> "Results":
        """The results for another selection, without reading anything again."""
        return replace(self, selection=selection)

    def is_selected(self, row: Row) -> bool:
        """Whether its name stands for it: a row on all traits goes before an absent model's on a few."""
        rivals = [
            each
            for each in self.stored_of(row.first.model)
            if (each.name, each.source) == (row.name, row.source)
        ]
        fitting = [each.first for each in (row, *rivals) if self._fits(each, self.selection)]
        return row.first in fitting and (not row.first.traits or all(record.traits for record in fitting))

    def is_shown(self, row: Row) -> bool:
        """Whether a leaderboard takes it in. Unless traits are selected, it has a table for each set."""
        return self._fits(
            row, replace(self.selection, traits=self.selection.traits or tuple(row.first.traits))
        )

    def _fits(self, row: Row, selection: Selection) -> bool:
        return is_made_with(row.first, selection, self.corpus, or_larger=self.folder is None)

    def rankable(self) -> list[Row]:
        """The current, unshortened rows on any protocol and track."""
        return [row for row in self.stored if not (row.shortened or self.outdated(row))]

    def outdated(self, row: Row, any_corpus: bool = False) -> str | None:
        """Why a row is not current, if it is not."""
        if other_code(row.first, built_in_only=self.folder is not None):
            return "another version of the model's code"
        if self.corpus and not any_corpus and row.first.corpus != self.corpus.fingerprint:
            return "another version of the corpus"
        for name, fingerprint in row.first.other_corpora.items():
            if (source := self.imported(name)) and not any_corpus and source.fingerprint != fingerprint:
                return f"another version of {name}"
        if other_inputs(row.first, self.corpus, row.source == "shipped", self.load):
            return "other input files, prompt descriptions or quick settings"
        return None

    def preferred(self, rows: Iterable[Row]) -> list[Row]:
        """Of the rows with one name, those from the source that a bare name stands for."""
        rows, targets = list(rows), set(self.selection.targets)
        local, shipped = ([row for row in rows if row.source == source] for source in ("local", "shipped"))
        if all(row.missing(targets) for row in local):
            local = [row for row in shipped if not targets or targets & set(row.runs)] or local
        if not self.selection.sample:
            return local
        # A complete row goes first, and then the one that was run on the fewest further essays.
        fit = {row: (bool(row.missing(targets)), row.first.selection.sample or math.inf) for row in local}
        return [row for row in local if fit[row] == min(fit.values())]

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
        return list(map(self.on_tested_essays, found))


def results_by_corpus(selection: Selection, folder: Path | None = None) -> list[Results]:
    """The results of each selected corpus that has some of the selected targets and traits."""
    if len(selection.datasets) == 1:
        return [Results(selection, folder)]
    first, names = Results(Selection(selection.datasets[0]), folder), dict[str, Names]()
    for dataset in selection.datasets:
        results = first.selecting(Selection(dataset))
        if results.corpus:
            names[dataset] = names_of(results.corpus)
        else:
            needed = selection.targets or selection.traits or selection.trait_map
            grids = [row.first.targets for row in results.stored] if needed else []
            targets = {id_ for grid in grids for name in grid for id_ in (name, *name.split("+"))}
            names[dataset] = (
                targets,
                {trait for grid in grids for traits in grid.values() for trait in traits},
            )
    return [first.selecting(part) for part in by_corpus(selection, names)]


def with_id(row: Row) -> Row:
    """The row under a name that tells it from other experiments with its name."""
    return replace(row, name=f"{row.name}@{row.first.experiment[:ID_LENGTH]}")


def grouped(rows: Iterable[Row], key: Callable[[Row], tuple[str, ...]]) -> list[list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return list(groups.values())
