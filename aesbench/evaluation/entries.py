"""A row as a table shows it: its figures, and what a reader needs to judge them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from aesbench.errors import AesbenchError, first_few, unknown
from aesbench.evaluation.currency import installed_spec
from aesbench.evaluation.published import Grid, PublishedRow, PublishedTable
from aesbench.evaluation.row import Row, Source
from aesbench.evaluation.summary import METRICS, Cells, Key, Scores, is_pooled, published_scores, summarise
from aesbench.runs.record import Cell, Record
from aesbench.runs.selection import Selection


@dataclass(frozen=True)
class Entry:
    """A row's figures, by metric, and where they come from.

    Attributes:
        seeds: The number of seeds on each target that has runs; a paper's under ``all``, if it says.
        experiments: The ids of the experiments behind it: one, unless it is a sweep's row.
        settings: Those that differ from the model's defaults.
        tuned_for: The metric that its ``metric`` setting names, if it has one.
        unchecked: Its plugin is not loaded, so its code may have changed since it was run.
        uses: The word vectors, encoders and other outside inputs that it read.
        seconds: The mean time of one run, by hardware.
        chosen: For a sweep's row, the variant that source dev scores chose for each target.
        collapsed: The targets on which a run gave all essays one score for some trait.
        command: What fills its missing cells.
    """

    name: str
    source: Source
    scores: dict[str, Scores]
    seeds: dict[str, int]
    target_access: str
    citation: str = ""
    experiments: list[str] = field(default_factory=list)
    model: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    tuned_for: str = ""
    shortened: bool = False
    self_declared: bool = False
    unchecked: bool = False
    uses: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    chosen: dict[str, str] = field(default_factory=dict)
    collapsed: list[str] = field(default_factory=list)
    command: str = ""

    @property
    def label(self) -> str:
        """The name in a table. A paper's figures never pass for measured ones."""
        return f"{self.name}@paper" if self.source == "paper" else self.name

    @property
    def has_figures(self) -> bool:
        return any(scores.by_target or scores.by_trait for scores in self.scores.values())

    def headline(self, metric: str = "qwk") -> float | None:
        """The average, unless cells are missing or all are undefined."""
        average = self.scores[metric].average
        return average.value if average else None


def chosen_metrics(metrics: str | Sequence[str] | None, selection: Selection) -> list[str]:
    """The metrics asked for; by default all within a prompt, and QWK across prompts."""
    listed = metrics.split(",") if isinstance(metrics, str) else metrics or []
    names = [name.strip().lower() for name in listed if name.strip()]
    if names == ["all"] or (not names and selection.protocol == "within-prompt"):
        names = list(METRICS)
    for name in names:
        if name not in METRICS:
            raise unknown("metric", name, METRICS)
    if selection.track == "anchored" and (selection.protocol != "cross-prompt" or set(names) - {"qwk"}):
        raise AesbenchError(
            "The anchored track is for the cross-prompt protocol, and is scored by QWK alone."
        )
    return list(dict.fromkeys(names)) or ["qwk"]


def selected_grid(grid: Grid, selection: Selection) -> Grid:
    """The part of a grid that ``--targets`` asks for."""
    for target in selection.targets:
        if target not in grid:
            raise AesbenchError(
                f"'{target}' is not a target of these rows. Choose from: {first_few(grid, 25)}."
            )
    return {target: traits for target, traits in grid.items() if target in (selection.targets or grid)}


def cells_of(row: Row) -> Cells:
    cells: dict[Key, dict[int, Cell]] = {}
    for target, runs in row.runs.items():
        for run in runs:
            for trait, cell in run.cells.items():
                cells.setdefault((target, trait), {})[run.seed] = cell
    return cells


def measured_entry(row: Row, cells: Cells, grid: Grid, metrics: Sequence[str], selection: Selection) -> Entry:
    runs, first = [run for target in grid for run in row.runs.get(target, ())], row.first
    timed: dict[str, list[float]] = {}
    for run in () if first.self_declared else runs:
        timed.setdefault(run.device, []).append(_seconds(run))
    missing = row.missing(selection.targets)
    return Entry(
        row.name,
        row.source,
        {metric: summarise(cells, grid, metric, is_pooled(metric, selection.protocol)) for metric in metrics},
        seeds={target: len(row.runs[target]) for target in grid if target in row.runs},
        target_access=first.target_access,
        experiments=sorted({run.experiment for run in runs}),
        model=first.model,
        settings={} if row.chosen else first.settings,
        tuned_for=str(first.config["metric"]) if first.config.get("metric") in METRICS else "",
        shortened=row.shortened,
        self_declared=first.self_declared,
        unchecked=row.source == "local" and not first.self_declared and installed_spec(first) is None,
        uses=_uses(runs),
        seconds={device: fmean(times) for device, times in sorted(timed.items())},
        chosen={target: name for target, name in row.chosen.items() if target in grid},
        collapsed=[
            target
            for target, traits in grid.items()
            if any(cell.collapsed for trait in traits for cell in cells.get((target, trait), {}).values())
        ],
        command=row.command(missing) if missing and not (row.chosen or first.self_declared) else "",
    )


def _uses(runs: Sequence[Record]) -> list[str]:
    """The outside inputs as their settings name them, and the mean of any note on their coverage."""
    uses = {
        f"{key}: {setting}" + f" ({fingerprint})" * (fingerprint != setting): None
        for run in runs
        for key, fingerprint in run.inputs.items()
        for setting in [run.config.get(key, fingerprint)]
    }
    coverage = [run.notes["vector_coverage"] for run in runs if "vector_coverage" in run.notes]
    return [*uses, f"{fmean(coverage):.0%} of words covered"] if coverage else list(uses)


def _seconds(run: Record) -> float:
    """A run's time, with that of any shared work that it notes as reused."""
    reused = [note for note in run.notes.values() if isinstance(note, dict) and note.get("reused")]
    return run.seconds + sum(note.get("seconds", 0) for note in reused)


def published_entry(row: PublishedRow, table: PublishedTable, grid: Grid, metrics: Sequence[str]) -> Entry:
    scores = {metric: published_scores(row, table, grid, metric) for metric in metrics}
    return Entry(
        row.name, "paper", scores, {"all": row.seeds} if row.seeds else {}, row.target_access, row.citation
    )


def check_one_corpus(rows: Sequence[Row]) -> None:
    if other := next((row for row in rows if row.first.corpus != rows[0].first.corpus), None):
        raise AesbenchError(
            f"{rows[0].name} ({rows[0].source}) and {other.name} ({other.source}) were run on different "
            f"versions of {other.first.dataset}, so they cannot share a table."
        )
