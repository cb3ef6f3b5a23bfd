"""From cells to the figures of a table: means over seeds, by target, by trait and in all."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean

from aesbench.metrics import METRICS
from aesbench.results.published import Grid, PublishedRow, PublishedTable
from aesbench.results.record import Cell
from aesbench.results.row import Cells, Key


@dataclass(frozen=True)
class Mean:
    """A mean over seeds.

    Attributes:
        value: ``None`` if it is undefined.
        spread: The sample standard deviation over the seeds that have all its cells, if there are two.
        partial: Some of its cells are undefined and left out.
    """

    value: float | None
    spread: float | None = None
    partial: bool = False


@dataclass(frozen=True)
class MetricSummary:
    """One row on one metric. A figure is absent if any of its cells has not been run.

    Attributes:
        cells: By target, then by trait.
        average: The headline: the mean of ``by_target``, or of ``by_trait`` for a pooled metric.
        trait_average: The mean of ``by_trait``.
        by_corpus: For several corpora, the headline of each. ``average`` is then their mean.
        pooled: The prompts' essays were pooled.
    """

    cells: dict[str, dict[str, Mean]] = field(default_factory=dict)
    by_target: dict[str, Mean] = field(default_factory=dict)
    by_trait: dict[str, Mean] = field(default_factory=dict)
    average: Mean | None = None
    trait_average: Mean | None = None
    by_corpus: dict[str, Mean] = field(default_factory=dict)
    pooled: bool = False


def better_sign(metric: str) -> int:
    """1 if higher is better, and -1 if lower is."""
    return 1 if METRICS[metric].higher_is_better else -1


def is_pooled(metric: str, protocol: str) -> bool:
    """Whether prompts that share a scale are combined by pooling their essays, as Persing and Ng do."""
    return protocol == "within-prompt" and METRICS[metric].pooling is not None


def by_target(grid: Grid) -> dict[str, list[Key]]:
    return {target: [(target, trait) for trait in traits] for target, traits in grid.items()}


def by_trait(grid: Grid) -> dict[str, list[Key]]:
    traits = dict.fromkeys(trait for traits in grid.values() for trait in traits)
    return {trait: [(target, trait) for target in grid if trait in grid[target]] for trait in traits}


def summarise(cells: Cells, grid: Grid, metric: str, pooled: bool = False) -> MetricSummary:
    """The figures of a row over a grid. They are ``pooled`` only if each trait has one scale throughout."""
    pooled = pooled and all(_share_a_scale(cells, keys) for keys in by_trait(grid).values())
    mean = partial(_figure, cells, metric, _mean)
    across_targets = partial(_figure, cells, metric, _pool) if pooled else mean
    targets, traits = by_target(grid), by_trait(grid)
    trait_average = across_targets(*traits.values())
    return MetricSummary(
        cells={
            target: {key[1]: figure for key in keys if (figure := mean([key]))}
            for target, keys in targets.items()
        },
        by_target={target: figure for target, keys in targets.items() if (figure := mean(keys))},
        by_trait={trait: figure for trait, keys in traits.items() if (figure := across_targets(keys))},
        average=trait_average if pooled else mean(*targets.values()),
        trait_average=trait_average,
        pooled=pooled,
    )


def _share_a_scale(cells: Cells, keys: list[Key]) -> bool:
    scales = {cell.scale for key in keys for cell in cells.get(key, {}).values()}
    return len(scales) <= 1 and "" not in scales


def over_corpora(summaries: Mapping[str, MetricSummary], corpora: int) -> MetricSummary:
    """Each corpus's headline and, if all of that many have one, their mean. Corpora count equally."""
    means = {name: each.average for name, each in summaries.items() if each.average}
    if len(means) < corpora:
        return MetricSummary(by_corpus=means)
    spreads = [each.spread for each in means.values() if each.spread is not None]
    # The corpora's runs are independent, so their variances add up.
    spread = math.hypot(*spreads) / corpora if len(spreads) == corpora else None
    partial = any(each.partial or each.value is None for each in means.values())
    return MetricSummary(
        average=Mean(_defined_mean(each.value for each in means.values()), spread, partial), by_corpus=means
    )


def _figure(
    cells: Cells, metric: str, combine: Callable[[list[list[Cell]], str], float | None], *groups: list[Key]
) -> Mean | None:
    """The mean over groups of cells, each group combined into one number first."""
    keys = [key for group in groups for key in group]
    if not keys or any(key not in cells for key in keys):
        return None

    def value(seed: int | None = None) -> float | None:
        runs = {key: list(cells[key].values()) if seed is None else [cells[key][seed]] for key in keys}
        return _defined_mean(combine([runs[key] for key in group], metric) for group in groups)

    seeds = set.intersection(*(set(cells[key]) for key in keys))
    per_seed = [each for seed in sorted(seeds) if (each := value(seed)) is not None]
    even = all(len(cells[key]) == len(seeds) for key in keys)
    left_out = combine is _mean and any(_mean([list(cells[key].values())], metric) is None for key in keys)
    return Mean(_defined_mean(per_seed) if even else value(), _deviation(per_seed), left_out)


def _defined_mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None


def _deviation(values: Sequence[float]) -> float | None:
    if len(values) < 2:
        return None
    mean = fmean(values)
    return math.sqrt(math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1))


def _mean(cells: list[list[Cell]], metric: str) -> float | None:
    """The mean over cells of the mean over each one's runs."""
    return _defined_mean(_defined_mean(run.metrics[metric] for run in runs) for runs in cells)


def _pool(cells: list[list[Cell]], metric: str) -> float | None:
    """The metric over the essays of all the cells together. A cell's runs share its weight."""
    weights = [run.essays / len(runs) for runs in cells for run in runs]

    def column(name: str) -> list[float]:
        return [run.metrics[name] or 0.0 for runs in cells for run in runs]

    if METRICS[metric].pooling == "mean":
        return fmean(column(metric), weights)

    def covariance(x: str, y: str, correlations: Iterable[float]) -> float:
        """Within the cells plus between them."""
        x_means, y_means = column(f"{x}_mean"), column(f"{y}_mean")
        x_mean, y_mean = fmean(x_means, weights), fmean(y_means, weights)
        parts = zip(correlations, column(f"{x}_sd"), column(f"{y}_sd"), x_means, y_means, strict=True)
        return fmean([r * sx * sy + (mx - x_mean) * (my - y_mean) for r, sx, sy, mx, my in parts], weights)

    variances = [covariance(side, side, [1.0] * len(weights)) for side in ("gold", "predicted")]
    if min(variances) < 1e-18:
        return None
    return covariance("gold", "predicted", column(metric)) / math.sqrt(math.prod(variances))


def published_scores(row: PublishedRow, table: PublishedTable, grid: Grid, metric: str) -> MetricSummary:
    """Those of a paper's figures that are means over the very cells of the grid."""
    if metric in row.pooled and set(by_trait(grid)) <= set(table.traits):
        whole = Mean(row.pooled[metric])
        return MetricSummary(
            by_trait=dict.fromkeys(table.traits, whole), average=whole, trait_average=whole, pooled=True
        )
    if metric != "qwk":
        return MetricSummary()

    def margin(
        names: list[str], printed: list[float], group: Callable[[Grid], dict[str, list[Key]]]
    ) -> tuple[dict[str, Mean], Mean | None]:
        theirs, ours = group(table.grid), group(grid)
        values = {
            name: value
            for name, value in zip(names, printed, strict=False)
            if set(theirs[name]) == set(ours.get(name, ()))
        }
        average = printed[-1] if values and len(values) == len(names) else _defined_mean(values.values())
        complete = values and len(values) == len(ours)
        return {name: Mean(value) for name, value in values.items()}, Mean(average) if complete else None

    if row.average is not None:
        same_cells = {name: set(traits) for name, traits in grid.items()} == {
            name: set(traits) for name, traits in table.grid.items()
        }
        return MetricSummary(average=Mean(row.average) if same_cells else None)
    if not (row.by_target or row.by_trait):
        return MetricSummary()
    targets, average = margin(row.targets or list(table.grid), row.by_target, by_target)
    traits, trait_average = margin(table.traits, row.by_trait, by_trait)
    return MetricSummary({}, targets, traits, average, trait_average)
