"""The report's figures."""

import io
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

from aesbench.evaluation.diagnostics import LOSSES, Sample
from aesbench.evaluation.means import MetricSummary, by_trait
from aesbench.reporting.tables import number, target_name
from aesbench.results.published import Grid
from aesbench.results.record import Record

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#555555", "#b3a800", "#7b3294"]
_MAX_BINS = 61


def style() -> AbstractContextManager[None]:
    """Figures are made and saved inside this. Names are plain text, never formulas."""
    return matplotlib.rc_context(
        {
            "text.parse_math": False,
            "text.usetex": False,
            "font.size": 9,
            "axes.titlesize": 10,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.prop_cycle": cycler(color=COLOURS),
            "legend.frameon": False,
            "legend.markerscale": 2.5,
            "pdf.fonttype": 42,
            "svg.hashsalt": "aesbench",
        }
    )


def saved(figure: Figure) -> dict[str, bytes]:
    """A figure's SVG and PDF, by suffix."""
    files = {}
    for suffix, metadata in (("svg", {"Date": None}), ("pdf", {"CreationDate": None})):
        figure.savefig(content := io.BytesIO(), format=suffix, metadata=metadata)
        figure.set_layout_engine("none")  # Laid out once is enough.
        files[suffix] = content.getvalue()
    return files


def _panels(titles: Sequence[str], x: str, y: str, size: float = 2.4) -> tuple[Figure, Iterator[Axes]]:
    columns = min(4, len(titles))
    rows = math.ceil(len(titles) / columns)
    figure = Figure(figsize=(size * columns + 0.6, size * rows + 0.5), layout="constrained")
    figure.supxlabel(x, fontsize=10)
    figure.supylabel(y, fontsize=10)
    return figure, iter(
        [figure.add_subplot(rows, columns, place, title=title) for place, title in enumerate(titles, 1)]
    )


def _legend(figure: Figure, handles: Mapping[str, Any]) -> None:
    figure.legend(
        list(handles.values()), list(handles), loc="outside upper center", ncols=min(len(handles), 7)
    )


def qwk_heatmap(scores: MetricSummary, grid: Grid) -> Figure:
    traits = list(by_trait(grid))
    figure = Figure(figsize=(2.2 + 0.7 * len(grid), 0.7 + 0.36 * len(traits)), layout="constrained")
    axes, values = figure.add_subplot(), np.full((len(traits), len(grid)), np.nan)
    for x, target in enumerate(grid):
        for trait, cell in scores.cells[target].items():
            y = traits.index(trait)
            values[y, x] = np.nan if cell.value is None else cell.value
            text = "undefined" if cell.value is None else number(cell.value)
            axes.text(x, y, text, ha="center", va="center", color="white" if values[y, x] > 0.55 else "black")
    axes.pcolormesh(
        np.arange(len(grid) + 1) - 0.5, np.arange(len(traits) + 1) - 0.5, values, cmap="Blues", vmin=0, vmax=1
    )
    axes.set_xticks(range(len(grid)), [target_name(target) for target in grid])
    if max(map(len, grid)) > 8:
        figure.autofmt_xdate()
    axes.set_yticks(range(len(traits)), traits)
    axes.invert_yaxis()
    return figure


def dev_curves(runs: Mapping[str, Sequence[Record]]) -> Figure:
    figure, panels = _panels([target_name(target) for target in runs], "Epoch", "Dev score")
    stages = list(
        dict.fromkeys(stage for records in runs.values() for record in records for stage in record.curves)
    )
    lines = {}
    for axes, records in zip(panels, runs.values(), strict=True):
        for stage, curve in (item for record in records for item in record.curves.items()):
            colour = COLOURS[stages.index(stage) % len(COLOURS)]
            (lines[stage],) = axes.plot(range(1, len(curve) + 1), curve, color=colour, linewidth=1, alpha=0.8)
            axes.plot(np.argmax(curve) + 1, max(curve), "o", color=colour, markersize=4)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    if 1 < len(lines) <= len(COLOURS):
        _legend(figure, lines)
    return figure


def _counts(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The essays by gold score (rows) and predicted score, as a mean over seeds; and the bins' edges."""
    scale, seeds = sample.scale, len(sample.predicted)
    edges = np.linspace(
        scale.low - scale.step / 2, scale.high + scale.step / 2, min(scale.points, _MAX_BINS) + 1
    )
    counts, _, _ = np.histogram2d(np.tile(sample.gold, seeds), scale.round(sample.predicted).ravel(), edges)
    return counts / seeds, edges


def confusion_matrices(samples: Sequence[Sample]) -> Figure:
    figure, panels = _panels(
        [target_name(sample.target) for sample in samples], "Predicted score", "True score"
    )
    for axes, sample in zip(panels, samples, strict=True):
        counts, edges = _counts(sample)
        ends = (edges[0], edges[-1])
        axes.imshow(
            counts, cmap="Blues", origin="lower", extent=(*ends, *ends), interpolation="none", aspect="auto"
        )
        axes.plot(ends, ends, color=COLOURS[1], linewidth=0.5)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(6, integer=True))
        if len(counts) <= 7:
            centres = (edges[1:] + edges[:-1]) / 2
            axes.set(xticks=centres, yticks=centres)
            for y, x in np.argwhere(counts > 0.5):
                colour = "white" if counts[y, x] > 0.6 * counts.max() else "black"
                axes.text(
                    centres[x],
                    centres[y],
                    f"{counts[y, x]:.0f}",
                    ha="center",
                    va="center",
                    color=colour,
                    size=8,
                )
    return figure


def distributions(samples: Sequence[Sample]) -> Figure:
    figure, panels = _panels([target_name(sample.target) for sample in samples], "Score", "Essays")
    for axes, sample in zip(panels, samples, strict=True):
        counts, edges = _counts(sample)
        true = axes.stairs(counts.sum(axis=1), edges, fill=True, color="#c8ccd0")
        predicted = axes.stairs(counts.sum(axis=0), edges, color=COLOURS[0], linewidth=1.5)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    _legend(figure, {"True": true, "Predicted": predicted})
    return figure


def loss_bars(losses: Mapping[str, np.ndarray]) -> Figure:
    figure = Figure(figsize=(max(5, 1.5 + 0.8 * len(losses)), 3), layout="constrained")
    axes = figure.add_subplot(ylabel="QWK lost")
    places, values = np.arange(len(losses)), np.array(list(losses.values()))
    _legend(
        figure,
        {name: axes.bar(places + 0.27 * (i - 1), values[:, i + 1], 0.25) for i, name in enumerate(LOSSES)},
    )
    axes.set_xticks(places, [target_name(target) for target in losses])
    if max(map(len, losses)) > 8:
        figure.autofmt_xdate()
    return figure


def maps(points: Mapping[str, np.ndarray], classes: Mapping[str, np.ndarray]) -> Figure:
    """A panel for each set of two-dimensional points. ``classes`` has a mask over them for each colour."""
    figure, panels = _panels(list(points), "", "", size=3.2 if len(points) > 1 else 4.5)
    for axes, xy in zip(panels, points.values(), strict=True):
        handles = {
            name: axes.scatter(xy[mask, 0], xy[mask, 1], s=10, alpha=0.75, linewidths=0)
            for name, mask in classes.items()
        }
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color="#c8ccd0")
    if len(handles) <= len(COLOURS):
        _legend(figure, handles)
    return figure
