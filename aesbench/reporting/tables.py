"""The tables that comparisons, leaderboards and reports share."""

from collections.abc import Callable, Mapping, Sequence

from aesbench.evaluation.means import Mean, by_trait, is_pooled
from aesbench.evaluation.row_summary import RowSummary
from aesbench.reporting.document import TextTable
from aesbench.results.published import Grid

Columns = Mapping[str, Callable[[RowSummary], str]]
ABSENT = "-"


def number(value: float | None, signed: bool = False, decimals: int = 3) -> str:
    return ABSENT if value is None else f"{value:{'+' if signed else ''}z.{decimals}f}"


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
        return lambda summary: mean_text(summary.scores[metric].average)

    return {metric.upper(): column(metric) for metric in metrics}


def margin_tables(
    summaries: Sequence[RowSummary],
    grid: Grid,
    metric: str,
    protocol: str,
    suffix: str = "",
    more: tuple[Columns, Columns] = ({}, {}),
) -> list[TextTable]:
    """The table by prompt and, if there are several traits, the one by trait; each with ``more`` columns."""
    total, traits, tables = "Pooled" if is_pooled(metric, protocol) else "Avg", list(by_trait(grid)), []
    views = [("prompt", list(grid), "by_target", "average"), ("trait", traits, "by_trait", "trait_average")]
    for (unit, names, margin, average), extra in zip(views[: 1 + (len(traits) > 1)], more, strict=False):
        shown = [summary for summary in summaries if getattr(summary.scores[metric], margin)]
        if not (shown and names):
            continue
        averages = [getattr(summary.scores[metric], average) for summary in shown]
        tail = table_of("", shown, {"Model": label, **extra})
        rows = [
            [
                line[0],
                *(mean_text(getattr(summary.scores[metric], margin).get(name)) for name in names),
                *([mean_text(mean)] if any(averages) else []),
                *line[1:],
            ]
            for summary, mean, line in zip(shown, averages, tail.rows, strict=True)
        ]
        header = [
            "Model",
            *(target_name(name) for name in names),
            *([total] if any(averages) else []),
        ]
        tables.append(TextTable(f"{metric.upper()} by {unit}{suffix}", [*header, *tail.header[1:]], rows))
    return tables


def time_text(summary: RowSummary) -> str:
    def duration(seconds: float) -> str:
        if seconds >= 90:
            return f"{seconds / 60:.1f} min"
        return f"{seconds:.1f} s" if seconds >= 0.1 else "under 0.1 s"

    return "; ".join(f"{duration(seconds)} on {device}" for device, seconds in summary.seconds.items())


def sources_table(caption: str, summaries: Sequence[RowSummary]) -> TextTable:
    """Where each row comes from."""
    columns: Columns = {
        "Model": label,
        "Source": lambda summary: summary.citation or summary.source,
        "Experiment": lambda summary: ", ".join(id_[:6] for id_ in summary.experiments),
        "Seeds": seeds_text,
        "Target access": lambda summary: summary.target_access,
        "Time per run": time_text,
        "Vectors, encoders, files": lambda summary: "; ".join(summary.uses),
    }
    return table_of(caption, summaries, columns, len(columns))
