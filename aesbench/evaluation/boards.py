"""A board: all rows that were trained on the same traits, ranked and tested against each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from aesbench.evaluation.anchored import anchored_results
from aesbench.evaluation.entries import (
    Entry,
    cells_of,
    check_one_corpus,
    measured_entry,
    published_entry,
    selected_grid,
)
from aesbench.evaluation.notes import entry_notes, method_notes, seed_notes, title
from aesbench.evaluation.pairs import Pair, PairedTest, paired_tests
from aesbench.evaluation.published import Grid, published_table
from aesbench.evaluation.results import Results
from aesbench.evaluation.row import Row, run_command
from aesbench.evaluation.summary import better_sign
from aesbench.evaluation.sweeps import sweep_rows
from aesbench.models.registry import registered
from aesbench.models.variant import format_name
from aesbench.runs.selection import Selection


@dataclass(frozen=True)
class Board:
    """One leaderboard table with all that goes beside it.

    Attributes:
        rows: Models at their default settings and complete sweeps' rows, the best first.
        ranks: The place of each of ``rows`` that is complete and not shortened.
        tests: Of every pair of ranked rows, paired by prompt.
        variant_tests: Of each variant against its model's default, paired by prompt.
        commands: What would fill the missing cells, and measure the published rows that have no runs.
    """

    title: str
    selection: Selection
    anchors: int | None
    metrics: list[str]
    grid: Grid
    rows: list[Entry]
    ranks: dict[str, int]
    variants: list[Entry]
    published: list[Entry]
    tests: list[PairedTest]
    variant_tests: list[PairedTest]
    notes: list[str]
    commands: list[str]


def build_board(rows: Sequence[Row], results: Results, metrics: list[str], anchors: int) -> Board:
    """The board of rows that share their traits. Without rows it has the published figures alone."""
    check_one_corpus(rows)
    selection = replace(results.selection, traits=tuple(rows[0].first.traits)) if rows else results.selection
    table = published_table(selection)
    grids = [row.first.targets for row in rows] or [table.grid]
    grid = selected_grid(max(grids, key=lambda grid: sum(map(len, grid.values()))), selection)
    rows = [row for row in (*rows, *sweep_rows(rows)) if set(row.runs) & set(grid)]
    anchored = anchored_results(rows, results, anchors)
    row_of = {row.name: row for row in rows}
    entries = [
        measured_entry(row, anchored.cells(row) if anchored else cells_of(row), grid, metrics, selection)
        for row in rows
    ]

    def tests(pairs: Sequence[tuple[Entry, Entry]]) -> list[PairedTest]:
        full: list[Pair] = [
            (a, b, anchored.differences(row_of[a.name], row_of[b.name]) if anchored else None)
            for a, b in pairs
        ]
        return [test for metric in metrics for test in paired_tests(full, grid, metric, "prompt")]

    variants = [
        entry
        for entry in entries
        if entry.settings or (entry.chosen and not entry.scores[metrics[0]].average)
    ]
    main = [entry for entry in entries if entry not in variants]
    ranked = sorted(
        (entry for entry in main if entry.headline(metrics[0]) is not None and not entry.shortened),
        key=lambda entry: -better_sign(metrics[0]) * (entry.headline(metrics[0]) or 0),
    )
    defaults = {entry.name: entry for entry in entries if not entry.shortened}
    with_default = [
        (entry, defaults[name])
        for entry in variants
        if (name := _default_of(entry)) in defaults and not entry.shortened
    ]
    papers = [row for row in table.rows if not (selection.quick or (row.pooled and selection.targets))]
    published = [entry for row in papers if (entry := published_entry(row, table, grid, metrics)).has_figures]
    k = anchors if anchored else None
    notes = method_notes(selection, metrics, k) + entry_notes(entries) if rows else []
    return Board(
        title(selection, k, any(row.first.synthetic for row in rows)),
        selection,
        k,
        metrics,
        grid,
        ranked + [entry for entry in main if entry not in ranked],
        {entry.name: place for place, entry in enumerate(ranked, 1)},
        variants,
        published,
        tests(list(combinations(ranked, 2))),
        tests(with_default),
        notes + seed_notes(ranked if len(ranked) > 1 else []),
        [entry.command for entry in entries if entry.command] + _unmeasured(published, entries, selection),
    )


def _default_of(variant: Entry) -> str:
    """The row that a variant is tested against: the default, tuned for the same metric if it changes more."""
    keep = "metric" in variant.settings and len(variant.settings) > 1
    return format_name(variant.model, {"metric": variant.settings["metric"]} if keep else {})


def _unmeasured(published: Sequence[Entry], measured: Sequence[Entry], selection: Selection) -> list[str]:
    built_in = {name for name, entry in registered("aesbench_models").items() if entry.built_in}
    return [
        run_command(entry.name, selection)
        for entry in published
        if entry.name.partition("[")[0] in built_in and entry.name not in [each.name for each in measured]
    ]
