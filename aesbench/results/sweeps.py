"""A sweep's own row, ``NAME[key=*]``: for each target, the variant that did best on the source dev essays."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from aesbench.models.variant import format_name
from aesbench.results.row import Row

ANY = "*"


def sweep_name(model: str, settings: Mapping[str, Any], keys: Collection[str]) -> str:
    return format_name(model, {**settings, **dict.fromkeys(keys, ANY)})


def sweep_row(name: str, keys: Collection[str], rows: Iterable[Row]) -> Row | None:
    """The row of the sweep over ``keys``, on the targets where at least two of its variants have run."""
    variants = sorted(
        (
            row
            for row in rows
            if row.first.dev_score is not None
            and sweep_name(row.first.model, row.first.settings, keys) == name
        ),
        key=lambda row: (len(row.first.settings), row.name),  # The default wins a tie.
    )
    if len(full := [row for row in variants if not row.shortened]) > 1:
        variants = full
    winners = {}
    for target in variants[0].first.targets if variants else ():
        if len(rivals := [row for row in variants if target in row.runs]) > 1:
            winners[target] = _best(rivals, target)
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


def _best(rivals: Sequence[Row], target: str) -> Row:
    """The variant with the highest mean dev score, over the seeds that all have if there are any."""
    shared = set.intersection(*({record.seed for record in row.runs[target]} for row in rivals))
    return max(
        rivals,
        key=lambda row: fmean(
            run.dev_score or 0 for run in row.runs[target] if not shared or run.seed in shared
        ),
    )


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
