"""Comparing rows on the cells that all of them have."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

from aesbench.errors import AesbenchError, first_few
from aesbench.evaluation.anchored import anchored_results
from aesbench.evaluation.bootstrap import BootstrapTest, bootstrap_tests, resampled_qwk
from aesbench.evaluation.means import by_trait
from aesbench.evaluation.notes import method_notes, row_notes, seed_notes
from aesbench.evaluation.pairs import PairedTest, Panel, TestList, paired_tests
from aesbench.evaluation.row_summary import (
    RowSummary,
    check_one_corpus,
    chosen_metrics,
    measured_summary,
    published_summary,
    selected_grid,
    summary_over_corpora,
)
from aesbench.protocol.selection import Selection, joined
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
        parts: For several corpora, the comparison on each. ``grid`` then has the traits of each corpus.
    """

    title: str
    selection: Selection
    metrics: list[str]
    grid: Grid
    rows: list[RowSummary]
    tests: TestList[PairedTest]
    notes: list[str]
    parts: list["ComparedRows"] = field(default_factory=list)
    bootstrap: TestList[BootstrapTest] = field(default_factory=TestList)


@dataclass(frozen=True)
class Tests:
    """Which pairs of rows to test: all, none, or each ``against`` the one at this place."""

    wanted: bool = False
    against: int | None = None

    def pairs(self, labels: Sequence[str]) -> list[tuple[str, str]]:
        if self.against is None:
            return list(combinations(labels, 2)) if self.wanted else []
        return [(label, labels[self.against]) for label in labels if label != labels[self.against]]

    def of(self, panels: Sequence[Panel], metrics: Sequence[str]) -> TestList[PairedTest]:
        pairs, tests = self.pairs(list(panels[0].summaries)), TestList[PairedTest]()
        for metric in metrics:
            tests += paired_tests(panels, pairs, metric)
            is_pooled = any(each.scores[metric].pooled for each in panels[0].summaries.values())
            if len(panels) == 1 and len(by_trait(panels[0].grid)) > 1 and not is_pooled:
                tests += paired_tests(panels, pairs, metric, "trait")
        return tests


def compare_corpora(
    found: Sequence[tuple[Sequence[Row | PublishedRow], Results]],
    selection: Selection,
    tests: Tests,
    metric_names: str | Sequence[str] | None,
    anchors: int,
) -> ComparedRows:
    """The comparison of the same models' rows on one corpus, or on several with one of ``parts`` for each."""
    metrics = chosen_metrics(metric_names, selection)
    parts, panels = zip(
        *(_on_one_corpus(rows, results, tests, metrics, anchors) for rows, results in found), strict=True
    )
    if len(parts) == 1:
        return parts[0]
    names = [part.selection.dataset for part in parts]
    summaries = [
        summary_over_corpora(dict(zip(names, each, strict=True)), len(parts))
        for each in zip(*(part.rows for part in parts), strict=True)
    ]
    labels = [results.label([row for row in rows if isinstance(row, Row)]) for rows, results in found]
    k, made = anchors if selection.rules.recalibrates else None, tests.of(panels, metrics)
    notes = method_notes(summaries, selection, metrics, k) + row_notes(summaries, metrics)
    notes += seed_notes(summaries if made else [])
    if incomplete := [
        part.selection.dataset for part in parts if not part.rows[0].scores[metrics[0]].average
    ]:
        notes.append(f"Not every row has every target of {first_few(incomplete)}, so there is no mean.")
    grid = {name: list(by_trait(part.grid)) for name, part in zip(names, parts, strict=True)}
    return ComparedRows(
        selection.describe(" + ".join(labels), k),
        selection,
        metrics,
        grid,
        summaries,
        made,
        notes,
        list(parts),
    )


def with_bootstrap(
    compared: ComparedRows, found: Sequence[tuple[Sequence[Row | PublishedRow], Results]], tests: Tests
) -> ComparedRows:
    """A comparison with the bootstrap of its pairs, or of all pairs if it has no tests."""
    headlines = {
        row.label: value
        for row in compared.rows
        if "qwk" in row.scores and (value := row.headline()) is not None
    }
    if (
        len(headlines) < len(compared.rows)
        or compared.selection.rules.recalibrates
        or "paper" in [row.source for row in compared.rows]
    ):
        raise AesbenchError(
            "The bootstrap is of mean QWK, from stored predictions. It takes no @paper row, no row with "
            "missing targets and no anchors."
        )
    draws = []
    for part, (rows, results) in zip(compared.parts or [compared], found, strict=True):
        measured = [row for row in rows if isinstance(row, Row)]
        draws.append(resampled_qwk(measured, results.corpus_of(measured[0]), part.grid))
    pairs = replace(tests, wanted=True).pairs(list(headlines))
    return replace(compared, bootstrap=TestList(bootstrap_tests(draws, headlines, pairs)))


def _on_one_corpus(
    rows: Sequence[Row | PublishedRow], results: Results, tests: Tests, metrics: list[str], anchors: int
) -> tuple[ComparedRows, Panel]:
    selection, table = results.selection, published_table(results.selection)
    measured = [row for row in rows if isinstance(row, Row)]
    check_one_corpus(measured)
    asked, grid = _grids(rows, table, selection)
    anchored = anchored_results(measured, results, anchors)
    summaries = []
    for row in rows:
        if isinstance(row, Row):
            summary = measured_summary(row, results, anchored, grid, metrics)
        elif not (summary := published_summary(row, table, grid, metrics)).has_figures:
            raise AesbenchError(f"{summary.label} has no published figure for these metrics and cells.")
        if grid != asked:
            scores = {
                name: replace(each, average=None, trait_average=None) for name, each in summary.scores.items()
            }
            summary = replace(summary, scores=scores)
        summaries.append(summary)
    panel = Panel(
        grid, {each.label: each for each in summaries}, {row.name: row for row in measured}, anchored
    )
    k, made = anchors if anchored else None, tests.of([panel], metrics)
    notes = method_notes(summaries, selection, metrics, k) + _grid_notes(measured, asked, grid)
    notes += row_notes(summaries, metrics) + seed_notes(summaries if made else [])
    notes += [
        f"To report a sweep, name {row.name}. Picking a variant by these figures would tune on the targets."
        for row in sweep_rows([row for row in measured if not row.chosen])
        if row.name not in [each.name for each in measured]
    ]
    if len(measured) < len(rows):
        notes.append("Rows marked @paper are figures as published, rounded, and were not measured here.")
        if tests != Tests() and not grid:
            notes.append("There is no t-test, since the paper gives no figures by prompt.")
    title = selection.describe(results.label(measured), k)
    return ComparedRows(title, selection, metrics, grid, summaries, made, notes), panel


def _grids(
    rows: Sequence[Row | PublishedRow], table: PublishedTable, selection: Selection
) -> tuple[Grid, Grid]:
    """The selected cells that all rows could have, and those that all do have."""
    grids = [row.first.targets if isinstance(row, Row) else table.grid for row in rows]
    if not all(grids) and selection.targets:
        raise AesbenchError("The published figures pool all prompts, so they cannot be shown for --targets.")
    if not (grids := [grid for grid in grids if grid]):
        return {}, {}
    grids += [{target: list(selection.traits) for target in grids[0]}] if selection.traits else []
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
            f"--targets {shlex.quote(joined(grid))}."
        )
    if any(
        set(row.first.targets[target]) != set(traits) for row in measured for target, traits in grid.items()
    ):
        notes.append(
            f"The rows are compared on the traits that all of them have: {first_few(by_trait(grid), 12)}."
        )
    return notes
