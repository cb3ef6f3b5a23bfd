"""A board: all rows that were trained on the same traits, ranked and tested."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from aesbench.errors import AesbenchError
from aesbench.evaluation.anchored import anchored_results
from aesbench.evaluation.means import better_sign, by_trait
from aesbench.evaluation.notes import method_notes, row_notes, seed_notes
from aesbench.evaluation.pairs import PairedTest, Panel, TestList, paired_tests
from aesbench.evaluation.row_summary import (
    RowSummary,
    check_one_corpus,
    measured_summary,
    published_summary,
    selected_grid,
    summary_over_corpora,
)
from aesbench.metrics import METRICS
from aesbench.models.registry import registered
from aesbench.models.variant import format_name
from aesbench.protocol.selection import Selection
from aesbench.results.catalog import Results
from aesbench.results.commands import run_command
from aesbench.results.published import Grid, published_table
from aesbench.results.row import Row
from aesbench.results.sweeps import sweep_rows

RANKING_METRICS = [name for name, metric in METRICS.items() if metric.of_ranking]


@dataclass(frozen=True)
class Board:
    """One leaderboard table with all that goes beside it.

    Attributes:
        rows: Models at their default settings and complete sweeps' rows, the best first.
        ranks: The place of each of ``rows`` that is complete and not shortened.
        tests: Of each ranked row against the best one, paired by prompt.
        baseline_tests: Likewise against the baseline, if it is ranked.
        label: The name of its corpus, with any caveat.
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
    baseline_tests: list[PairedTest]
    label: str


def build_board(
    rows: Sequence[Row], results: Results, metrics: list[str], anchors: int
) -> tuple[Board, Panel]:
    """The board of rows that share their traits. Without rows it has the published figures alone."""
    check_one_corpus(rows)
    selection = replace(results.selection, traits=tuple(rows[0].first.traits)) if rows else results.selection
    table = published_table(selection)
    grids = [row.first.targets for row in rows] or [table.grid]
    grid = selected_grid(max(grids, key=lambda grid: sum(map(len, grid.values()))), selection)
    rows = [row for row in (*rows, *sweep_rows(rows)) if set(row.runs) & set(grid)]
    anchored = anchored_results(rows, results, anchors)

    def summary_of(row: Row) -> RowSummary:
        if metrics == ["qwk"] and not anchored:
            with suppress(AesbenchError):  # An old run has these only where its corpus is.
                return measured_summary(row, results, None, grid, [*metrics, *RANKING_METRICS])
        return measured_summary(row, results, anchored, grid, metrics)

    summaries = list(map(summary_of, rows))
    panel = Panel(grid, {each.name: each for each in summaries}, {row.name: row for row in rows}, anchored)
    variants = [
        each for each in summaries if each.settings or (each.chosen and not each.scores[metrics[0]].average)
    ]
    full = {each.name for each in summaries if not each.shortened}
    with_default = [
        (each.name, _default_of(each)) for each in variants if {each.name, _default_of(each)} <= full
    ]
    papers = [row for row in table.rows if not (selection.quick or (row.pooled and selection.targets))]
    published = [each for row in papers if (each := published_summary(row, table, grid, metrics)).has_figures]
    k, main = anchors if anchored else None, [each for each in summaries if each not in variants]
    board = _ranked(main, [panel], selection, results.label(rows), metrics, k, others=variants)
    commands = [each.command for each in summaries if each.command]
    return replace(
        board,
        grid=grid,
        variants=variants,
        published=published,
        variant_tests=[test for metric in metrics for test in paired_tests([panel], with_default, metric)],
        commands=commands + _unmeasured(published, summaries, selection, portable=results.folder is not None),
    ), panel


def board_over_corpora(parts: Sequence[tuple[Board, Panel]], selection: Selection) -> Board:
    """The models on several corpora's boards, ranked by their mean. One that lacks a corpus has no rank."""
    boards, panels = zip(*parts, strict=True)
    by_name: dict[str, dict[str, RowSummary]] = defaultdict(dict)
    for board in boards:
        for summary in board.rows:
            by_name[summary.name][board.selection.dataset] = summary
    summaries = [summary_over_corpora(each, len(boards)) for each in by_name.values()]
    label = " + ".join(board.label for board in boards)
    whole = _ranked(summaries, panels, selection, label, boards[0].metrics, boards[0].anchors)
    return replace(whole, grid={board.selection.dataset: list(by_trait(board.grid)) for board in boards})


def _ranked(
    summaries: Sequence[RowSummary],
    panels: Sequence[Panel],
    selection: Selection,
    label: str,
    metrics: list[str],
    anchors: int | None,
    others: Sequence[RowSummary] = (),
) -> Board:
    """A board with the ranks, tests and notes of some rows. The notes also cover the ``others``."""
    ranked = sorted(
        (each for each in summaries if each.headline(metrics[0]) is not None and not each.shortened),
        key=lambda each: -better_sign(metrics[0]) * (each.headline(metrics[0]) or 0),
    )

    def against(rivals: Sequence[RowSummary]) -> list[PairedTest]:
        pairs = [(each.name, rival.name) for rival in rivals[:1] for each in ranked if each is not rival]
        return TestList(test for metric in metrics for test in paired_tests(panels, pairs, metric))

    noted = [*summaries, *others]
    notes = method_notes(noted, selection, metrics, anchors) + row_notes(noted, metrics)
    return Board(
        title=selection.describe(label, anchors),
        label=label,
        selection=selection,
        anchors=anchors,
        metrics=metrics,
        grid={},
        rows=ranked + [each for each in summaries if each not in ranked],
        ranks={each.name: place for place, each in enumerate(ranked, 1)},
        variants=[],
        published=[],
        tests=against(ranked),
        baseline_tests=against([each for each in ranked if each.baseline]),
        variant_tests=[],
        notes=notes + seed_notes(ranked if len(ranked) > 1 else []),
        commands=[],
    )


def _default_of(variant: RowSummary) -> str:
    """The row that a variant is tested against: the default, tuned for the same metric if it changes more."""
    key = variant.metric_setting
    keep = key in variant.settings and len(variant.settings) > 1
    return format_name(variant.model, {key: variant.settings[key]} if keep else {})


def _unmeasured(
    published: Sequence[RowSummary], measured: Sequence[RowSummary], selection: Selection, portable: bool
) -> list[str]:
    built_in = {name for name, each in registered("aesbench_models").items() if each.built_in}
    return [
        run_command(summary.name, selection, portable=portable)
        for summary in published
        if summary.name.partition("[")[0] in built_in and summary.name not in [each.name for each in measured]
    ]
