"""A board as a document."""

from collections.abc import Callable, Sequence
from itertools import groupby

from aesbench.evaluation.boards import Board
from aesbench.evaluation.means import by_trait
from aesbench.evaluation.row_summary import RowSummary, published_summary
from aesbench.evaluation.significance import ALPHA
from aesbench.models.variant import format_name
from aesbench.reporting.document import Block, Bullets, Commands, Heading, TextTable
from aesbench.reporting.tables import (
    ABSENT,
    Columns,
    label,
    margin_tables,
    mean_text,
    metric_columns,
    number,
    seeds_text,
    sources_table,
    table_of,
    time_text,
)
from aesbench.results.published import PublishedTable, published_table, topic_table


def topic_of(board: Board) -> PublishedTable | None:
    return topic_table(board.selection.protocol, list(by_trait(board.grid)))


def heading_of(board: Board) -> str:
    return f"{table.topic}: {board.title}" if (table := topic_of(board)) else board.title


def board_blocks(board: Board) -> list[Block]:
    blocks: list[Block] = [Heading(heading_of(board)), *_models(board), *_tuned(board)]
    if board.variants:
        blocks += [Heading("Variants", 2), *_variants(board)]
    blocks += _published(board)
    if measured := board.rows + board.variants:
        blocks += [
            Heading("Runs", 2),
            sources_table("Where each row comes from", measured),
            Bullets(board.notes),
        ]
    if board.commands:
        blocks += [Heading("Missing cells", 2), "These commands fill them:", Commands(board.commands)]
    return blocks


def ranking_table(board: Board) -> TextTable:
    columns: Columns = {
        "Rank": lambda summary: str(board.ranks.get(summary.name, ABSENT)),
        "Model": label,
        **metric_columns(board.metrics),
        **(
            _beside_published(board, "average") | _beats(board, board.metrics[0])
            if len(board.metrics) == 1
            else {}
        ),
        "Seeds": seeds_text,
        "Target access": lambda summary: summary.target_access,
        "Time per run": time_text,
    }
    caption = (
        f"All prompts, ranked by {board.metrics[0].upper()}" if board.ranks else "All prompts, not ranked"
    )
    return table_of(caption, board.rows, columns, labels=2)


def _models(board: Board) -> list[Block]:
    if not board.rows:
        return []
    blocks: list[Block] = [ranking_table(board)]
    if board.tests:
        blocks.append(
            "Beats gives the ranks of the rows that a row is significantly better than: a two-sided t-test "
            f"paired by prompt, at {ALPHA} after Holm's correction over all pairs. Two rows alone, in "
            "aesbench compare, need no correction, so that test can find more."
        )
    for metric in board.metrics:
        single = len(board.metrics) == 1
        more = ({}, _beside_published(board, "trait_average")) if single else (_beats(board, metric), {})
        blocks += margin_tables(board.rows, board.grid, metric, board.selection.protocol, more=more)
    return blocks


def _beside_published(board: Board, average: str) -> dict[str, Callable[[RowSummary], str]]:
    def value(summary: RowSummary | None) -> float | None:
        figure = summary and getattr(summary.scores[board.metrics[0]], average)
        return figure.value if figure else None

    def difference(summary: RowSummary) -> str:
        ours, theirs = value(summary), value(papers.get(summary.name))
        return ABSENT if ours is None or theirs is None else number(ours - theirs, signed=True)

    papers = {summary.name: summary for summary in board.published}
    return {"Published": lambda summary: number(value(papers.get(summary.name))), "Difference": difference}


def _beats(board: Board, metric: str) -> dict[str, Callable[[RowSummary], str]]:
    def beaten(summary: RowSummary) -> str:
        tests = [test for test in board.tests if test.metric == metric and test.better == summary.name]
        return _ranges(
            sorted(board.ranks[test.second if test.first == summary.name else test.first] for test in tests)
        )

    return {"Beats": beaten}


def _ranges(numbers: Sequence[int]) -> str:
    """1, 2, 3, 5 as ``1-3, 5``."""
    runs = [
        [number for _, number in run]
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    ]
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _marked(board: Board, summary: RowSummary, metric: str) -> str:
    """A variant's headline figure, marked if it differs significantly from its default's."""
    mark = ""
    for test in board.variant_tests:
        if (test.first, test.metric) == (summary.name, metric) and test.better:
            mark = " (better)" if test.better == summary.name else " (worse)"
    return mean_text(summary.scores[metric].average) + mark


def _tuned(board: Board) -> list[Block]:
    """For models that are tuned for a metric: each figure from the variant that was tuned for it."""
    families: dict[str, dict[str, RowSummary]] = {}
    for summary in board.rows + board.variants:
        if summary.tuned_for in board.metrics and not (summary.chosen or summary.shortened):
            rest = {key: value for key, value in summary.settings.items() if key != summary.metric_setting}
            families.setdefault(format_name(summary.model, rest), {})[summary.tuned_for] = summary
    metrics = [metric for metric in board.metrics if any(metric in family for family in families.values())]
    if len(metrics) < 2:
        return []
    rows = [
        [
            name,
            *(_marked(board, family[metric], metric) if metric in family else ABSENT for metric in metrics),
        ]
        for name, family in families.items()
    ]
    table = TextTable(
        "Each figure is that of the variant with metric set to its column",
        ["Model", *map(str.upper, metrics)],
        rows,
    )
    return [Heading("Tuned for each metric", 2), table]


def _variants(board: Board) -> list[Block]:
    def column(metric: str) -> Callable[[RowSummary], str]:
        return lambda summary: _marked(board, summary, metric)

    single = len(board.metrics) == 1
    columns: Columns = {
        "Model": label,
        **{metric.upper(): column(metric) for metric in board.metrics},
        **(_beside_published(board, "average") if single else {}),
        "Seeds": seeds_text,
    }
    blocks: list[Block] = [
        "Variants are not ranked, since picking one by these figures would tune on the targets. Better and "
        f"worse mark a significant difference from the model's default: paired by prompt, at {ALPHA} after "
        "Holm's correction over the variants.",
        table_of("Variants, all prompts", board.variants, columns),
    ]
    if single:
        more: tuple[Columns, Columns] = ({}, _beside_published(board, "trait_average"))
        blocks += margin_tables(
            board.variants, board.grid, board.metrics[0], board.selection.protocol, ", variants", more
        )
    return blocks


def _published(board: Board) -> list[Block]:
    table, summaries, grid = published_table(board.selection), board.published, board.grid
    if (topic := topic_of(board)) and not summaries:  # The paper's own corpus, for reference.
        table, grid = topic, {}
        summaries = [
            summary
            for row in table.rows
            if (summary := published_summary(row, table, {}, board.metrics)).has_figures
        ]
    if board.selection.quick or not table.remark:
        return []
    blocks: list[Block] = [Heading(f"Published figures on {table.dataset}", 2), table.remark]
    if table.grid:
        blocks += margin_tables(summaries, grid, "qwk", table.protocol, ", as published") if summaries else []
    else:
        blocks.append(table_of("As published", summaries, {"Model": label, **metric_columns(board.metrics)}))
    return [*blocks, sources_table("Sources", summaries)]
