"""Comparing rows on the cells that all of them have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from aesbench.errors import AesbenchError, first_few
from aesbench.evaluation.anchored import anchored_results
from aesbench.evaluation.means import by_trait, is_pooled
from aesbench.evaluation.notes import method_notes, row_notes, seed_notes, title
from aesbench.evaluation.pairs import Pair, PairedTest, paired_tests
from aesbench.evaluation.row_summary import (
    RowSummary,
    check_one_corpus,
    chosen_metrics,
    measured_summary,
    published_summary,
    selected_grid,
)
from aesbench.protocol.selection import Selection
from aesbench.results.catalog import Results
from aesbench.results.published import Grid, PublishedRow, PublishedTable, published_table
from aesbench.results.row import Row
from aesbench.results.sweeps import sweep_rows


@dataclass(frozen=True)
class ComparedRows:
    """Rows side by side, with their tests.

    Attributes:
        grid: The traits of each target on which the rows are compared.
        rows: One summary for each name, in the order given.
    """

    title: str
    selection: Selection
    metrics: list[str]
    grid: Grid
    rows: list[RowSummary]
    tests: list[PairedTest]
    notes: list[str]


def compare_rows(
    rows: Sequence[Row | PublishedRow],
    results: Results,
    ttest: bool,
    metric_names: str | Sequence[str] | None,
    anchors: int,
) -> ComparedRows:
    selection, table = results.selection, published_table(results.selection)
    metrics = chosen_metrics(metric_names, selection)
    measured = [row for row in rows if isinstance(row, Row)]
    check_one_corpus(measured)
    asked, grid = _grids(rows, table, selection)
    anchored = anchored_results(measured, results, anchors)

    summaries = []
    for row in rows:
        if isinstance(row, Row):
            summary = measured_summary(
                row,
                anchored.cells(row) if anchored else results.cells(row, metrics),
                grid,
                metrics,
                selection,
            )
        else:
            summary = published_summary(row, table, grid, metrics)
            if not summary.has_figures:
                raise AesbenchError(f"{summary.label} has no published figure for these metrics and cells.")
        if grid != asked:
            scores = {
                name: replace(each, average=None, trait_average=None) for name, each in summary.scores.items()
            }
            summary = replace(summary, scores=scores)
        summaries.append(summary)

    pairs: list[Pair] = [
        (
            first,
            second,
            anchored.differences(a, b) if anchored and isinstance(a, Row) and isinstance(b, Row) else None,
        )
        for (a, first), (b, second) in combinations(zip(rows, summaries, strict=True), 2)
    ]
    tests = []
    for metric in metrics if ttest else ():
        tests += paired_tests(pairs, grid, metric, "prompt")
        if len(by_trait(grid)) > 1 and not is_pooled(metric, selection.protocol):
            tests += paired_tests(pairs, grid, metric, "trait")

    k = anchors if anchored else None
    notes = method_notes(selection, metrics, k) if measured else []
    notes += (
        _grid_notes(measured, asked, grid) + row_notes(summaries) + seed_notes(summaries if tests else [])
    )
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
    return ComparedRows(title(selection, k, synthetic), selection, metrics, grid, summaries, tests, notes)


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
