"""A sweep's own row: for each target, the variant that did best on the source data.

``NAME[key=*]`` chooses on the dev essays, and ``NAME[key=**]`` on left-out source prompts.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from aesbench.models.variant import format_name
from aesbench.results.record import Record
from aesbench.results.row import Row

ON_DEV, ON_PROMPTS = "*", "**"
MARKS = {"dev": ON_DEV, "prompts": ON_PROMPTS}


def sweep_name(model: str, settings: Mapping[str, Any], keys: Collection[str], mark: str = ON_DEV) -> str:
    return format_name(model, {**settings, **dict.fromkeys(keys, mark)})


def source_score(runs: Iterable[Record], mark: str) -> float | None:
    """The mean of the score that a sweep chooses by, over the runs that have it."""
    scores = [run.dev_score if mark == ON_DEV else run.left_out_score for run in runs]
    return fmean(known) if (known := [score for score in scores if score is not None]) else None


def sweep_row(name: str, keys: Collection[str], rows: Iterable[Row], mark: str = ON_DEV) -> Row | None:
    """The row of the sweep over ``keys``, on the targets where at least two of its variants have run."""
    variants = sorted(
        (
            row
            for row in rows
            if source_score(row.records, mark) is not None
            and sweep_name(row.first.model, row.first.settings, keys, mark) == name
        ),
        key=lambda row: (len(row.first.settings), row.name),  # The default wins a tie.
    )
    if len(full := [row for row in variants if not row.shortened]) > 1:
        variants = full
    winners = {}
    for target in variants[0].first.targets if variants else ():
        rivals = [row for row in variants if source_score(row.runs.get(target, ()), mark) is not None]
        if len(rivals) > 1:
            winners[target] = _best(rivals, target, mark)
    if not winners:
        return None
    return Row(
        name,
        variants[0].source,
        [record for target, row in winners.items() for record in row.runs[target]],
        variants[0].store,
        chosen={target: row.name for target, row in winners.items()},
        shortened=any(row.shortened for row in variants),
    )


def _best(rivals: Sequence[Row], target: str, mark: str) -> Row:
    """The variant with the highest mean score, over the seeds that all have if there are any."""
    scores = [
        {run.seed: score for run in row.runs[target] if (score := source_score([run], mark)) is not None}
        for row in rivals
    ]
    shared = set.intersection(*map(set, scores))
    means = [fmean(each[seed] for seed in shared or each) for each in scores]
    return rivals[means.index(max(means))]


def sweep_rows(rows: Sequence[Row]) -> list[Row]:
    """The rows of the sweeps over numeric settings that these rows amount to, without their sub-grids."""
    found: dict[str, tuple[tuple[str, str], set[str]]] = {}
    for row in rows:
        settings = row.first.settings
        if keys := {key for key, value in settings.items() if type(value) in (int, float)}:
            fixed = {key: value for key, value in settings.items() if key not in keys}
            family = (row.source, format_name(row.first.model, fixed))
            found[sweep_name(row.first.model, settings, keys)] = (family, keys)
    sweeps = [
        sweep_row(name, keys, [row for row in rows if row.source == family[0]])
        for name, (family, keys) in sorted(found.items())
        if not any(family == other and keys < more for other, more in found.values())
    ]
    return [row for row in sweeps if row]
