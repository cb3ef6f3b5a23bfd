"""The tables that comparisons, leaderboards and reports share."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from aesbench.evaluation.means import Mean, MetricSummary, by_trait
from aesbench.evaluation.row_summary import RowSummary
from aesbench.metrics import METRICS
from aesbench.reporting.document import TextTable
from aesbench.results.published import Grid

Columns = Mapping[str, Callable[[RowSummary], str]]
ABSENT = "-"
MAX_COLUMNS = 14


@dataclass(frozen=True)
class View:
    """A way to break a row's headline down."""

    unit: str
    means: Callable[[MetricSummary], Mapping[str, Mean]]
    average: Callable[[MetricSummary], Mean | None]
    total: str = "Avg"


BY_PROMPT = View("prompt", lambda each: each.by_target, lambda each: each.average)
BY_TRAIT = View("trait", lambda each: each.by_trait, lambda each: each.trait_average)
BY_CORPUS = View("corpus", lambda each: each.by_corpus, lambda each: each.average, "Mean")


def number(value: float | None, signed: bool = False, decimals: int = 3) -> str:
    return ABSENT if value is None else f"{value:{'+' if signed else ''}z.{decimals}f}"


def p_text(value: float | None) -> str:
    return f"{value:.0e}" if value is not None and 0 < value < 0.0001 else number(value, decimals=4)


def mean_text(figure: Mean | None) -> str:
    if figure is None:
        return ABSENT
    if figure.value is None:
        return "undefined"
    spread = "" if figure.spread is None else f" ±{number(figure.spread)}"
    return number(figure.value) + spread + ("†" if figure.partial else "")


def target_name(name: str) -> str:
    return f"P{name}" if name.isdigit() else name


def label(summary: RowSummary) -> str:
    marks = {" (shortened)": summary.shortened, " (self-declared)": summary.self_declared}
    return summary.label + "".join(mark for mark, applies in marks.items() if applies)


def seeds_text(summary: RowSummary) -> str:
    counts = sorted(set(summary.seeds.values()))
    return f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else str(counts[0]) if counts else ABSENT


def table_of(caption: str, summaries: Sequence[RowSummary], columns: Columns, labels: int = 1) -> TextTable:
    """One line for each summary, without the columns that would be empty."""
    cells = {name: [cell(summary) for summary in summaries] for name, cell in columns.items()}
    names = [name for name, column in cells.items() if set(column) - {ABSENT, ""}]
    left = sum(name in names for name in list(columns)[:labels])
    return TextTable(caption, names, list(zip(*(cells[name] for name in names), strict=True)), left)


def metric_columns(metrics: Sequence[str]) -> Columns:
    """Each metric's headline figure."""

    def column(metric: str) -> Callable[[RowSummary], str]:
        return lambda summary: mean_text(summary.scores[metric].average if metric in summary.scores else None)

    return {METRICS[metric].label: column(metric) for metric in metrics}


def margin_tables(
    summaries: Sequence[RowSummary],
    grid: Grid,
    metric: str,
    suffix: str = "",
    more: tuple[Columns, Columns] = ({}, {}),
) -> list[TextTable]:
    """The table by prompt and, if there are several traits, the one by trait; each with ``more`` columns."""
    views = [(BY_PROMPT, list(grid)), (BY_TRAIT, list(by_trait(grid)))]
    tables = [
        margin_table(summaries, view, names, metric, extra, suffix)
        for (view, names), extra in zip(views, more, strict=True)
        if view is BY_PROMPT or len(names) > 1
    ]
    return [turned(table) for table in tables if table.rows]


def margin_table(
    summaries: Sequence[RowSummary],
    view: View,
    names: Sequence[str],
    metric: str,
    more: Columns | None = None,
    suffix: str = "",
) -> TextTable:
    """A line for each row that has figures, and a column for each of the prompts, traits or corpora."""
    shown = [
        each
        for each in summaries
        if names and (view.means(each.scores[metric]) or view.average(each.scores[metric]))
    ]
    averages = [view.average(each.scores[metric]) for each in shown]
    total = (
        ["Pooled" if any(each.scores[metric].pooled for each in shown) else view.total]
        if any(averages)
        else []
    )
    tail = table_of("", shown, {"Model": label, **(more or {})})
    rows = [
        [
            line[0],
            *(mean_text(view.means(summary.scores[metric]).get(name)) for name in names),
            *(mean_text(average) for _ in total),
            *line[1:],
        ]
        for summary, average, line in zip(shown, averages, tail.rows, strict=True)
    ]
    header = ["Model", *map(target_name, names), *total, *tail.header[1:]]
    return TextTable(f"{METRICS[metric].label} by {view.unit}{suffix}", header, rows)


def turned(table: TextTable) -> TextTable:
    """The table with its columns as lines, if it would otherwise be too wide to read."""
    if len(table.header) <= max(MAX_COLUMNS, len(table.rows)):
        return table
    header, *rows = zip(table.header, *table.rows, strict=True)
    return TextTable(table.caption, ["", *header[1:]], rows)


def duration(seconds: float) -> str:
    if seconds >= 90:
        return f"{seconds / 60:.1f} min"
    return f"{seconds:.1f} s" if seconds >= 0.1 else "under 0.1 s"


def time_text(summary: RowSummary) -> str:
    return "; ".join(f"{duration(seconds)} on {device}" for device, seconds in summary.seconds.items())


def sources_table(caption: str, summaries: Sequence[RowSummary]) -> TextTable:
    """Where each row comes from. Variants of one model also get the source scores to choose by."""
    swept = {model for model, count in Counter(each.model for each in summaries).items() if count > 1}
    columns: Columns = {
        "Model": label,
        "Source": lambda summary: summary.citation or summary.source,
        "Experiment": lambda summary: ", ".join(id_[:6] for id_ in summary.experiments),
        "Seeds": seeds_text,
        "Target access": lambda summary: summary.target_access,
        "Dev score": lambda summary: number(summary.dev_score if summary.model in swept else None),
        "Left-out QWK": lambda summary: number(summary.left_out_score),
        "Time per run": time_text,
        "Inputs and notes": lambda summary: "; ".join(summary.uses),
    }
    return table_of(caption, summaries, columns, len(columns))
