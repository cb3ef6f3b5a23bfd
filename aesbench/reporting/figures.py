"""The report's figures."""

import io
import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.rcsetup import cycler
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from aesbench.evaluation.diagnostics import LOSSES, Sample
from aesbench.evaluation.means import MetricSummary, by_trait
from aesbench.reporting.document import plain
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
            "svg.fonttype": "none",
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


def _inches(text: str) -> float:
    """The width of a line of text."""
    return text_to_path.get_text_width_height_descent(text, FontProperties(), ismath=False)[0] / 72


def _name(text: str, inches: float = 2, lines: int = 1) -> str:
    """A name that fits its place. A long one loses its middle, since names often differ at their ends."""
    text = plain(text)
    if (needed := _inches(text)) <= inches:
        return text
    width = int(len(text) * inches / needed)
    if len(text) > (room := width * lines):
        text = f"{text[: room - room // 3 - 1]}…{text[len(text) - room // 3 :]}"
    return "\n".join(textwrap.wrap(text, max(width, 1)))


def _by_target(targets: Sequence[str], width: float, margin: float) -> tuple[Figure, Axes]:
    """A figure with a line for each target, from the top down."""
    names = [_name(target_name(target), 3.5) for target in targets]
    size = (width + max(map(_inches, names)), margin + 0.24 * len(names))
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.add_subplot(ylim=(len(names) - 0.5, -0.5))
    axes.set_yticks(range(len(names)), names)
    return figure, axes


def _panels(titles: Sequence[str], x: str, y: str, size: float = 2.4) -> tuple[Figure, Iterator[Axes]]:
    columns = min(4, len(titles))
    rows = math.ceil(len(titles) / columns)
    figure = Figure(figsize=(size * columns + 0.6, size * rows + 0.5), layout="constrained")
    figure.supxlabel(x, fontsize=10)
    figure.supylabel(y, fontsize=10)
    names = enumerate((_name(title, 0.72 * size, lines=2) for title in titles), 1)
    return figure, iter([figure.add_subplot(rows, columns, place, title=name) for place, name in names])


def _legend(figure: Figure, handles: Mapping[str, Any]) -> None:
    names = [_name(name) for name in handles]
    fitting = int(figure.get_figwidth() / (0.7 + max(map(_inches, names))))
    figure.legend(list(handles.values()), names, loc="outside upper center", ncols=max(1, fitting))


def qwk_heatmap(scores: MetricSummary, grid: Grid) -> Figure:
    traits = list(by_trait(grid))
    figure, axes = _by_target(list(grid), 1.2 + 0.7 * len(traits), 1.1 if len(traits) > 1 else 0.5)
    values = np.full((len(grid), len(traits)), np.nan)
    for y, target in enumerate(grid):
        for trait, cell in scores.cells[target].items():
            x = traits.index(trait)
            values[y, x] = np.nan if cell.value is None else cell.value
            text = "undefined" if cell.value is None else number(cell.value)
            colour = "white" if values[y, x] > 0.55 else "black"
            axes.text(x, y, text, ha="center", va="center", color=colour, in_layout=False)
    axes.pcolormesh(
        np.arange(len(traits) + 1) - 0.5, np.arange(len(grid) + 1) - 0.5, values, cmap="Blues", vmin=0, vmax=1
    )
    axes.xaxis.tick_top()
    axes.set_xticks(range(len(traits)), [_name(trait, 1.2) for trait in traits])
    for name in axes.get_xticklabels() if len(traits) > 1 else ():
        name.set(rotation=35, horizontalalignment="left", rotation_mode="anchor")
    axes.spines[:].set(visible=False)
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
    scale = sample.scale
    edges = np.linspace(
        scale.low - scale.step / 2, scale.high + scale.step / 2, min(scale.points, _MAX_BINS) + 1
    )

    def count(tested: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.histogram2d(sample.gold[tested], scale.round(values), (edges, edges))[0]

    return sample.over_seeds(count), edges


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
    """A bar for each target, which its QWK and its three losses fill from 0 to 1."""
    figure, axes = _by_target(list(losses), 6.5, 1)
    values = np.array(list(losses.values())).T
    starts, colours = np.cumsum(values, axis=0) - values, ["#c8ccd0", *COLOURS]
    bars = {
        name: axes.barh(range(len(losses)), widths, 0.7, start, color=colour)
        for name, widths, start, colour in zip(("QWK", *LOSSES), values, starts, colours, strict=False)
    }
    _legend(figure, bars)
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
