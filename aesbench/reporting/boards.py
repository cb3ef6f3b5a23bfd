"""A board as a document."""

from collections import Counter
from collections.abc import Callable

from aesbench.errors import first_few
from aesbench.evaluation.boards import RANKING_METRICS, Board
from aesbench.evaluation.means import by_trait
from aesbench.evaluation.row_summary import RowSummary, published_summary
from aesbench.evaluation.significance import ALPHA
from aesbench.metrics import METRICS
from aesbench.models.variant import format_name
from aesbench.reporting.document import Block, Bullets, Commands, Heading, TextTable
from aesbench.reporting.tables import (
    ABSENT,
    Columns,
    duration,
    label,
    margin_tables,
    mean_text,
    metric_columns,
    number,
    seeds_text,
    sources_table,
    table_of,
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
    first, corpora = board.metrics[0], board.selection.datasets[1:] and list(board.grid)

    def on(corpus: str) -> Callable[[RowSummary], str]:
        return lambda summary: number(getattr(summary.scores[first].by_corpus.get(corpus), "value", None))

    times = {
        each.name: duration(each.seconds[device])
        for device, rows in rows_by_device(board).items()
        for each in rows
    }
    headline = metric_columns(board.metrics)
    columns: dict[str, Callable[[RowSummary], str]] = {
        "Rank": lambda summary: str(board.ranks.get(summary.name, ABSENT)),
        "Model": label,
        **{corpus: on(corpus) for corpus in corpora},
        **({"Mean": headline[METRICS[first].label]} if corpora and len(headline) == 1 else headline),
    }
    if len(board.metrics) == 1:
        columns |= {"Published": _beside_published(board, "average")["Published"], **_gaps(board, first)}
        columns |= {METRICS[name].label: _plain_mean(name) for name in RANKING_METRICS if name != first}
    columns |= {
        "Seeds": seeds_text,
        "Time": lambda summary: times.get(summary.name, ABSENT),
    }
    ranked = f"ranked by {METRICS[first].label}" if board.ranks else "not ranked"
    return table_of(f"All prompts, {ranked}", board.rows, columns, labels=2)


def ranking_notes(board: Board) -> list[str]:
    """What the columns of the ranking mean."""
    notes = []
    if board.tests:
        baseline = (
            f", and yes a significant lead over {board.baseline_tests[0].second}"
            if board.baseline_tests
            else ""
        )
        notes.append(
            f"The gap to the best row has its 95% interval. ▼ marks a significant gap{baseline}: a two-sided "
            f"t-test paired by prompt, at {ALPHA} after Holm's correction within the column."
        )
    if shown := [name for name in RANKING_METRICS if any(name in each.scores for each in board.rows)]:
        meanings = "; ".join(f"{METRICS[name].label} is {METRICS[name].meaning}" for name in shown)
        notes.append(f"Ranking apart from calibration: {meanings}.")
    if devices := rows_by_device(board):
        usual, *rest = devices
        others = [f"; for {first_few((each.name for each in devices[name]), 25)} on {name}" for name in rest]
        notes.append(f"Time is wall time for one target, on {usual}{''.join(others)}.")
    return notes


def rows_by_device(board: Board) -> dict[str, list[RowSummary]]:
    """The rows by the hardware whose time is shown: the board's commonest among those that they ran on."""
    devices = Counter(device for each in board.rows for device in each.seconds)
    found, left = {}, board.rows
    for device, _ in devices.most_common():
        if rows := [each for each in left if device in each.seconds]:
            found[device], left = rows, [each for each in left if device not in each.seconds]
    return found


def _plain_mean(metric: str) -> Callable[[RowSummary], str]:
    return lambda summary: number(summary.headline(metric) if metric in summary.scores else None)


def _models(board: Board) -> list[Block]:
    if not board.rows:
        return []
    blocks: list[Block] = [ranking_table(board), Bullets(ranking_notes(board))]
    for metric in board.metrics if len(board.selection.datasets) == 1 else ():
        single = len(board.metrics) == 1
        more = (
            (_beside_published(board, "average"), _beside_published(board, "trait_average"))
            if single
            else (_gaps(board, metric), {})
        )
        blocks += margin_tables(board.rows, board.grid, metric, more=more)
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


def _gaps(board: Board, metric: str) -> dict[str, Callable[[RowSummary], str]]:
    """The columns of the tests against the best row and against the baseline."""
    to_best, to_baseline = (
        {test.first: test for test in tests if test.metric == metric}
        for tests in (board.tests, board.baseline_tests)
    )

    def gap(summary: RowSummary) -> str:
        if not (test := to_best.get(summary.name)):
            return ABSENT
        margin = "" if test.high is None else f" ±{number(test.high - test.difference)}"
        mark = {None: "", test.first: " ▲", test.second: " ▼"}[test.better]
        return number(test.difference, signed=True) + margin + mark

    def beats_baseline(summary: RowSummary) -> str:
        test = to_baseline.get(summary.name)
        return ABSENT if not test or test.p is None else "yes" if test.better == summary.name else "no"

    baseline = board.baseline_tests[0].second if board.baseline_tests else "baseline"
    return {"Gap to best": gap, f"Beats {baseline}": beats_baseline}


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
        ["Model", *(METRICS[metric].label for metric in metrics)],
        rows,
    )
    return [Heading("Tuned for each metric", 2), table]


def _variants(board: Board) -> list[Block]:
    def column(metric: str) -> Callable[[RowSummary], str]:
        return lambda summary: _marked(board, summary, metric)

    single = len(board.metrics) == 1
    columns: Columns = {
        "Model": label,
        **{METRICS[metric].label: column(metric) for metric in board.metrics},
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
        blocks += margin_tables(board.variants, board.grid, board.metrics[0], ", variants", more)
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
        blocks += margin_tables(summaries, grid, "qwk", ", as published") if summaries else []
    else:
        blocks.append(table_of("As published", summaries, {"Model": label, **metric_columns(board.metrics)}))
    return [*blocks, sources_table("Sources", summaries)]
