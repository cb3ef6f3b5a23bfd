"""A row as a table shows it: its figures, and what a reader needs to judge them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

from aesbench.errors import AesbenchError, first_few, unknown
from aesbench.evaluation.anchored import Anchored
from aesbench.evaluation.means import (
    MetricSummary,
    is_pooled,
    over_corpora,
    published_scores,
    summarise,
)
from aesbench.metrics import METRICS
from aesbench.protocol.selection import Selection
from aesbench.results.catalog import Results
from aesbench.results.matching import declarations_of, installed_spec
from aesbench.results.published import Grid, PublishedRow, PublishedTable
from aesbench.results.record import Record
from aesbench.results.row import Row, RowSource
from aesbench.results.sweeps import ON_DEV, ON_PROMPTS, source_score


@dataclass(frozen=True)
class RowSummary:
    """A row's figures, by metric, and where they come from.

    Attributes:
        seeds: The number of seeds on each target that has runs; a paper's under ``all``, if it says.
        experiments: The ids of the experiments behind it: one, unless it is a sweep's row.
        settings: Those that differ from the model's defaults.
        metric_setting: The setting that names the metric which it was tuned for, ``tuned_for``.
        deterministic: The seed changes nothing.
        baseline: Leaderboards test every row against it.
        rescored: It was run on more essays, and scored again on the selected ones.
        traits: Those that it was trained on; empty for all.
        dev_score, left_out_score: The means of the source scores that a sweep chooses by.
        copies: The source essays that were left out of its training, as copies of others.
        unchecked: Its plugin is not loaded, so its code may have changed since it was run.
        uses: The word vectors, encoders and other outside inputs that it read.
        seconds: The mean time of one run, by hardware.
        chosen: For a sweep's row, the variant that source dev scores chose for each target.
        collapsed: The targets on which a run gave all essays one score for some trait.
        command: What fills its missing cells.
    """

    name: str
    source: RowSource
    scores: dict[str, MetricSummary]
    seeds: dict[str, int]
    target_access: str
    citation: str = ""
    experiments: list[str] = field(default_factory=list)
    model: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    metric_setting: str = ""
    tuned_for: str = ""
    deterministic: bool = False
    baseline: bool = False
    rescored: bool = False
    traits: list[str] = field(default_factory=list)
    copies: int = 0
    dev_score: float | None = None
    left_out_score: float | None = None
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
        return any(
            each.by_target or each.by_trait or each.by_corpus or each.average for each in self.scores.values()
        )

    def headline(self, metric: str = "qwk") -> float | None:
        """The average, unless cells are missing or all are undefined."""
        average = self.scores[metric].average
        return average.value if average else None


def chosen_metrics(metrics: str | Sequence[str] | None, selection: Selection) -> list[str]:
    """The metrics asked for; by default several within a prompt, and QWK across prompts."""
    listed = metrics.split(",") if isinstance(metrics, str) else metrics or []
    names = [name.strip().lower() for name in listed if name.strip()]
    if names == ["all"]:
        names = list(METRICS)
    elif not names and selection.protocol == "within-prompt":
        names = [name for name, metric in METRICS.items() if metric.within_prompt]
    for name in names:
        if name not in METRICS:
            raise unknown("metric", name, METRICS)
    if selection.rules.recalibrates and (selection.protocol != "cross-prompt" or set(names) - {"qwk"}):
        raise AesbenchError(
            f"The {selection.track} track is for the cross-prompt protocol, and is scored by QWK alone."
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


def measured_summary(
    row: Row, results: Results, anchored: Anchored | None, grid: Grid, metrics: Sequence[str]
) -> RowSummary:
    selection, cells = results.selection, anchored.cells(row) if anchored else results.cells(row, metrics)
    runs, first = [run for target in grid for run in row.runs.get(target, ())], row.first
    timed: dict[str, list[float]] = {}
    for run in () if first.self_declared else runs:
        timed.setdefault(run.device, []).append(run.seconds + run.reused_seconds)
    missing, declared = row.missing(selection.targets), declarations_of(first)
    return RowSummary(
        row.name,
        row.source,
        {metric: summarise(cells, grid, metric, is_pooled(metric, selection.protocol)) for metric in metrics},
        seeds={target: len(row.runs[target]) for target in grid if target in row.runs},
        target_access=first.target_access,
        experiments=sorted({run.experiment for run in runs}),
        model=first.model,
        settings={} if row.chosen else first.settings,
        metric_setting=declared.metric_setting,
        tuned_for=str(first.config.get(declared.metric_setting, "")),
        deterministic=declared.deterministic and not selection.shots,
        baseline=declared.baseline,
        rescored=bool(row.essays),
        traits=first.traits,
        dev_score=source_score(runs, ON_DEV),
        left_out_score=source_score(runs, ON_PROMPTS),
        copies=first.essays.get("copies", 0),
        shortened=row.shortened,
        self_declared=first.self_declared,
        unchecked=row.source == "local" and not first.self_declared and installed_spec(first) is None,
        uses=_uses(runs, declared.shown_notes),
        seconds={device: fmean(times) for device, times in sorted(timed.items())},
        chosen={target: name for target, name in row.chosen.items() if target in grid},
        collapsed=[
            target
            for target, traits in grid.items()
            if any(cell.collapsed for trait in traits for cell in cells.get((target, trait), {}).values())
        ],
        command=row.command(missing, portable=results.folder is not None)
        if missing and not (row.chosen or first.self_declared)
        else "",
    )


def _uses(runs: Sequence[Record], shown_notes: Mapping[str, str]) -> list[str]:
    """The outside inputs as their settings name them, and the notes that the model wants shown."""
    uses = []
    for run in runs:
        for key, fingerprint in run.inputs.items():
            setting = run.config.get(key) or fingerprint
            uses.append(f"{key}: {setting}" + ("" if fingerprint == setting else f" ({fingerprint})"))
    for name, wording in shown_notes.items():
        if values := [value for run in runs for value in run.noted(name)]:
            uses.append(wording.format(mean=fmean(values), total=sum(values)))
    return list(dict.fromkeys(uses))


def published_summary(
    row: PublishedRow, table: PublishedTable, grid: Grid, metrics: Sequence[str]
) -> RowSummary:
    scores = {metric: published_scores(row, table, grid, metric) for metric in metrics}
    return RowSummary(
        row.name, "paper", scores, {"all": row.seeds} if row.seeds else {}, row.target_access, row.citation
    )


def summary_over_corpora(summaries: Mapping[str, RowSummary], corpora: int) -> RowSummary:
    """One row's summary from those that it has on some of that many corpora."""
    parts = list(summaries.values())
    first, devices = parts[0], sorted({device for each in parts for device in each.seconds})
    metrics = [metric for metric in first.scores if all(metric in each.scores for each in parts)]
    return replace(
        first,
        source="local" if any(each.source == "local" for each in parts) else first.source,
        scores={
            metric: over_corpora({name: each.scores[metric] for name, each in summaries.items()}, corpora)
            for metric in metrics
        },
        seeds={
            f"{name}/{target}": count
            for name, each in summaries.items()
            for target, count in each.seeds.items()
        },
        experiments=[id_ for each in parts for id_ in each.experiments],
        uses=list(dict.fromkeys(use for each in parts for use in each.uses)),
        seconds={
            device: fmean(each.seconds[device] for each in parts if device in each.seconds)
            for device in devices
        },
        chosen={
            f"{name}/{target}": chosen
            for name, each in summaries.items()
            for target, chosen in each.chosen.items()
        },
        collapsed=[f"{name}/{target}" for name, each in summaries.items() for target in each.collapsed],
        rescored=any(each.rescored for each in parts),
        copies=sum(each.copies for each in parts),
        command="",
        dev_score=None,
        left_out_score=None,
    )


def check_one_corpus(rows: Sequence[Row]) -> None:
    if other := next((row for row in rows if row.first.corpus != rows[0].first.corpus), None):
        raise AesbenchError(
            f"{rows[0].name} ({rows[0].source}) and {other.name} ({other.source}) were run on different "
            f"versions of {other.first.dataset}, so they cannot share a table."
        )
