"""A board: all rows that were trained on the same traits, ranked and tested against each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from aesbench.evaluation.anchored import anchored_results
from aesbench.evaluation.means import better_sign
from aesbench.evaluation.notes import method_notes, row_notes, seed_notes, title
from aesbench.evaluation.pairs import Pair, PairedTest, paired_tests
from aesbench.evaluation.row_summary import (
    RowSummary,
    check_one_corpus,
    measured_summary,
    published_summary,
    selected_grid,
)
from aesbench.models.registry import registered
from aesbench.models.variant import format_name
from aesbench.protocol.selection import Selection
from aesbench.results.catalog import Results
from aesbench.results.published import Grid, published_table
from aesbench.results.row import Row, run_command
from aesbench.results.sweeps import sweep_rows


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
    rows: list[RowSummary]
    ranks: dict[str, int]
    variants: list[RowSummary]
    published: list[RowSummary]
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
    summaries = [
        measured_summary(
            row, anchored.cells(row) if anchored else results.cells(row, metrics), grid, metrics, selection
        )
        for row in rows
    ]

    def tests(pairs: Sequence[tuple[RowSummary, RowSummary]]) -> list[PairedTest]:
        full: list[Pair] = [
            (a, b, anchored.differences(row_of[a.name], row_of[b.name]) if anchored else None)
            for a, b in pairs
        ]
        return [test for metric in metrics for test in paired_tests(full, grid, metric, "prompt")]

    variants = [
        summary
        for summary in summaries
        if summary.settings or (summary.chosen and not summary.scores[metrics[0]].average)
    ]
    main = [summary for summary in summaries if summary not in variants]
    ranked = sorted(
        (summary for summary in main if summary.headline(metrics[0]) is not None and not summary.shortened),
        key=lambda summary: -better_sign(metrics[0]) * (summary.headline(metrics[0]) or 0),
    )
    defaults = {summary.name: summary for summary in summaries if not summary.shortened}
    with_default = [
        (summary, defaults[name])
        for summary in variants
        if (name := _default_of(summary)) in defaults and not summary.shortened
    ]
    papers = [row for row in table.rows if not (selection.quick or (row.pooled and selection.targets))]
    published = [
        summary for row in papers if (summary := published_summary(row, table, grid, metrics)).has_figures
    ]
    k = anchors if anchored else None
    notes = method_notes(selection, metrics, k) + row_notes(summaries) if rows else []
    return Board(
        title(selection, k, any(row.first.synthetic for row in rows)),
        selection,
        k,
        metrics,
        grid,
        ranked + [summary for summary in main if summary not in ranked],
        {summary.name: place for place, summary in enumerate(ranked, 1)},
        variants,
        published,
        tests(list(combinations(ranked, 2))),
        tests(with_default),
        notes + seed_notes(ranked if len(ranked) > 1 else []),
        [summary.command for summary in summaries if summary.command]
        + _unmeasured(published, summaries, selection),
    )


def _default_of(variant: RowSummary) -> str:
    """The row that a variant is tested against: the default, tuned for the same metric if it changes more."""
    key = variant.metric_setting
    keep = key in variant.settings and len(variant.settings) > 1
    return format_name(variant.model, {key: variant.settings[key]} if keep else {})


def _unmeasured(
    published: Sequence[RowSummary], measured: Sequence[RowSummary], selection: Selection
) -> list[str]:
    built_in = {name for name, each in registered("aesbench_models").items() if each.built_in}
    return [
        run_command(summary.name, selection)
        for summary in published
        if summary.name.partition("[")[0] in built_in and summary.name not in [each.name for each in measured]
    ]
