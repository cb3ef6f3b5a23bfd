"""Comparing rows on the cells that all of them have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from aesbench.errors import AesbenchError, first_few
from aesbench.evaluation.anchored import DEFAULT_ANCHORS, anchored_results
from aesbench.evaluation.entries import (
    Entry,
    cells_of,
    check_one_corpus,
    chosen_metrics,
    measured_entry,
    published_entry,
    selected_grid,
)
from aesbench.evaluation.lookup import find_all
from aesbench.evaluation.notes import entry_notes, method_notes, seed_notes, title
from aesbench.evaluation.pairs import Pair, PairedTest, paired_tests
from aesbench.evaluation.published import Grid, PublishedRow, PublishedTable, published_table
from aesbench.evaluation.results import Results
from aesbench.evaluation.row import Row
from aesbench.evaluation.summary import by_trait, is_pooled
from aesbench.evaluation.sweeps import sweep_rows
from aesbench.reporting.comparison import comparison_blocks, comparison_csv
from aesbench.reporting.document import Block, Rendered
from aesbench.runs.selection import Selection


@dataclass(frozen=True)
class Comparison(Rendered):
    """The result of ``compare``. Print it, or ``render`` it as ``md``, ``latex``, ``csv`` or ``json``.

    Attributes:
        grid: The traits of each target on which the rows are compared.
        rows: One entry for each name, in the order given.
    """

    title: str
    selection: Selection
    metrics: list[str]
    grid: Grid
    rows: list[Entry]
    tests: list[PairedTest]
    notes: list[str]

    def blocks(self) -> list[Block]:
        return comparison_blocks(self)

    def csv(self) -> str:
        return comparison_csv(self)


def compare(
    models: str | Sequence[str],
    selection: Selection = Selection(),
    *,
    ttest: bool = False,
    metrics: str | Sequence[str] | None = None,
    anchors: int = DEFAULT_ANCHORS,
) -> Comparison:
    """Set rows side by side, by prompt and by trait.

    Args:
        models: Names such as ``plaes``, ``supcl[batch_size=64]``, ``supcl[batch_size=*]`` or ``pmaes@paper``.
        ttest: Also test every pair of rows.
        metrics: Of ``qwk``, ``s1``, ``s2``, ``s3`` and ``pc``, or ``all``. By default all within a prompt,
            and QWK across prompts.
        anchors: The number of scored essays on the anchored track.
    """
    results = Results(selection)
    rows = find_all(models, results)
    if ttest and len(rows) < 2:
        raise AesbenchError("A t-test needs at least two rows.")
    return compare_rows(rows, results, ttest, metrics, anchors)


def compare_rows(
    rows: Sequence[Row | PublishedRow],
    results: Results,
    ttest: bool,
    metric_names: str | Sequence[str] | None,
    anchors: int,
) -> Comparison:
    selection, table = results.selection, published_table(results.selection)
    metrics = chosen_metrics(metric_names, selection)
    measured = [row for row in rows if isinstance(row, Row)]
    check_one_corpus(measured)
    asked, grid = _grids(rows, table, selection)
    anchored = anchored_results(measured, results, anchors)

    entries = []
    for row in rows:
        if isinstance(row, Row):
            entry = measured_entry(
                row, anchored.cells(row) if anchored else cells_of(row), grid, metrics, selection
            )
        else:
            entry = published_entry(row, table, grid, metrics)
            if not entry.has_figures:
                raise AesbenchError(f"{entry.label} has no published figure for these metrics and cells.")
        if grid != asked:
            scores = {
                name: replace(each, average=None, trait_average=None) for name, each in entry.scores.items()
            }
            entry = replace(entry, scores=scores)
        entries.append(entry)

    pairs: list[Pair] = [
        (
            first,
            second,
            anchored.differences(a, b) if anchored and isinstance(a, Row) and isinstance(b, Row) else None,
        )
        for (a, first), (b, second) in combinations(zip(rows, entries, strict=True), 2)
    ]
    tests = []
    for metric in metrics if ttest else ():
        tests += paired_tests(pairs, grid, metric, "prompt")
        if len(by_trait(grid)) > 1 and not is_pooled(metric, selection.protocol):
            tests += paired_tests(pairs, grid, metric, "trait")

    k = anchors if anchored else None
    notes = method_notes(selection, metrics, k) if measured else []
    notes += _grid_notes(measured, asked, grid) + entry_notes(entries) + seed_notes(entries if tests else [])
    notes += [
        f"To report a sweep, name {row.name}. Picking a variant by these figures would tune on the targets."
        for row in sweep_rows([row for row in measured if not row.chosen])
        if row.name not in [each.name for each in measured]
    ]
    if len(measured) < len(rows):
        notes.append("Rows marked @paper are figures as published, rounded, and were not measured here.")
        if ttest and not grid:
            notes.append("There is no t-test, since the paper gives no figures by prompt.")
    synthetic = any(row.first.synthetic for row in measured)
    return Comparison(title(selection, k, synthetic), selection, metrics, grid, entries, tests, notes)


def _grids(
    rows: Sequence[Row | PublishedRow], table: PublishedTable, selection: Selection
) -> tuple[Grid, Grid]:
    """The selected cells that all rows could have, and those that all do have."""
    grids = [row.first.targets if isinstance(row, Row) else table.grid for row in rows]
    if not all(grids) and selection.targets:
        raise AesbenchError("The published figures pool all prompts, so they cannot be shown for --targets.")
    if not (grids := [grid for grid in grids if grid]):
        return {}, {}
    shared = {
        target: common
        for target, traits in grids[0].items()
        if (common := [trait for trait in traits if all(trait in grid.get(target, ()) for grid in grids)])
    }
    asked = selected_grid(shared, selection)
    present = [row.runs if isinstance(row, Row) else row.targets or asked for row in rows]
    grid = {target: traits for target, traits in asked.items() if all(target in each for each in present)}
    if not grid:
        has = "; ".join(f"{row.name} has {first_few(each)}" for row, each in zip(rows, present, strict=True))
        raise AesbenchError(f"No selected cell is in every row. Of the targets, {has}.")
    return asked, grid


def _grid_notes(measured: Sequence[Row], asked: Grid, grid: Grid) -> list[str]:
    notes = []
    if grid != asked:
        notes.append(
            f"Not every row has target {first_few(target for target in asked if target not in grid)}, so the "
            "rows are compared on the rest and have no average. For one over those, add "
            f"--targets {','.join(grid)}."
        )
    if any(
        set(row.first.targets[target]) != set(traits) for row in measured for target, traits in grid.items()
    ):
        notes.append(
            f"The rows are compared on the traits that all of them have: {first_few(by_trait(grid), 12)}."
        )
    return notes
