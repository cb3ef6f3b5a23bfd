"""The tables that comparisons, leaderboards and reports share."""

from collections.abc import Callable, Mapping, Sequence

from aesbench.evaluation.entries import Entry
from aesbench.evaluation.published import Grid
from aesbench.evaluation.summary import Figure, by_trait, is_pooled
from aesbench.reporting.document import Table

Columns = Mapping[str, Callable[[Entry], str]]
ABSENT = "-"


def number(value: float | None, signed: bool = False, decimals: int = 3) -> str:
    return ABSENT if value is None else f"{value:{'+' * signed}z.{decimals}f}"


def figure_text(figure: Figure | None) -> str:
    if figure is None:
        return ABSENT
    if figure.value is None:
        return "undefined"
    spread = "" if figure.spread is None else f" ±{number(figure.spread)}"
    return number(figure.value) + spread + "†" * figure.partial


def target_name(name: str) -> str:
    return f"P{name}" if name.isdigit() else name


def label(entry: Entry) -> str:
    return entry.label + " (shortened)" * entry.shortened + " (self-declared)" * entry.self_declared


def seeds_text(entry: Entry) -> str:
    counts = sorted(set(entry.seeds.values()))
    return f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else str(counts[0]) if counts else ABSENT


def table_of(caption: str, entries: Sequence[Entry], columns: Columns, labels: int = 1) -> Table:
    """One line for each entry, without the columns that would be empty."""
    cells = {name: [cell(entry) for entry in entries] for name, cell in columns.items()}
    names = [name for name, column in cells.items() if set(column) - {ABSENT, ""}]
    left = sum(name in names for name in list(columns)[:labels])
    return Table(caption, names, list(zip(*(cells[name] for name in names), strict=True)), left)


def metric_columns(metrics: Sequence[str]) -> Columns:
    """Each metric's headline figure."""

    def column(metric: str) -> Callable[[Entry], str]:
        return lambda entry: figure_text(entry.scores[metric].average)

    return {metric.upper(): column(metric) for metric in metrics}


def margin_tables(
    entries: Sequence[Entry],
    grid: Grid,
    metric: str,
    protocol: str,
    suffix: str = "",
    more: tuple[Columns, Columns] = ({}, {}),
) -> list[Table]:
    """The table by prompt and, if there are several traits, the one by trait; each with ``more`` columns."""
    total, traits, tables = "Pooled" if is_pooled(metric, protocol) else "Avg", list(by_trait(grid)), []
    views = [("prompt", list(grid), "by_target", "average"), ("trait", traits, "by_trait", "trait_average")]
    for (unit, names, margin, average), extra in zip(views[: 1 + (len(traits) > 1)], more, strict=False):
        shown = [entry for entry in entries if getattr(entry.scores[metric], margin)]
        if not (shown and names):
            continue
        averages = [getattr(entry.scores[metric], average) for entry in shown]
        tail = table_of("", shown, {"Model": label, **extra})
        rows = [
            [
                line[0],
                *(figure_text(getattr(entry.scores[metric], margin).get(name)) for name in names),
                *[figure_text(mean)] * any(averages),
                *line[1:],
            ]
            for entry, mean, line in zip(shown, averages, tail.rows, strict=True)
        ]
        header = [
            "Model",
            *(target_name(name) for name in names),
            *[total] * any(averages),
        ]
        tables.append(Table(f"{metric.upper()} by {unit}{suffix}", [*header, *tail.header[1:]], rows))
    return tables


def time_text(entry: Entry) -> str:
    def duration(seconds: float) -> str:
        if seconds >= 90:
            return f"{seconds / 60:.1f} min"
        return f"{seconds:.1f} s" if seconds >= 0.1 else "under 0.1 s"

    return "; ".join(f"{duration(seconds)} on {device}" for device, seconds in entry.seconds.items())


def sources_table(caption: str, entries: Sequence[Entry]) -> Table:
    """Where each row comes from."""
    columns: Columns = {
        "Model": label,
        "Source": lambda entry: entry.citation or entry.source,
        "Experiment": lambda entry: ", ".join(id_[:6] for id_ in entry.experiments),
        "Seeds": seeds_text,
        "Target access": lambda entry: entry.target_access,
        "Time per run": time_text,
        "Vectors, encoders, files": lambda entry: "; ".join(entry.uses),
    }
    return table_of(caption, entries, columns, len(columns))
