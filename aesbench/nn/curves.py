"""Keeping each loss term's curve in the run's record."""

import torch
from torch import Tensor

from aesbench.protocol.context import Context


class LossCurves:
    """``curves`` has each named term's mean over the batches of each epoch.

    Given a context, it keeps them in the run's record as the note ``losses``.
    """

    def __init__(self, context: Context | None = None) -> None:
        self.context = context
        self._sums: dict[tuple[str, ...], Tensor] = {}
        self.curves: dict[str, list[float]] = {}

    def add(self, **terms: Tensor) -> None:
        """Count one batch's terms. Nothing is read from the device, so a replayed step may call this."""
        values, names = torch.stack(list(terms.values())).detach(), tuple(terms)
        if names not in self._sums:
            self._sums[names] = values.new_zeros(len(names) + 1)
        self._sums[names][:-1].add_(values)
        self._sums[names][-1].add_(1)

    def end_epoch(self, stage: str | None = None) -> None:
        """Add a point to the curve of each term that was counted. ``stage`` goes before the terms' names."""
        for names, sums in self._sums.items():
            *totals, batches = sums.tolist()
            for name, total in zip(names, totals, strict=True):
                if batches:
                    curve = self.curves.setdefault(f"{stage}: {name}" if stage else name, [])
                    curve.append(float(f"{total / batches:.4g}"))
            sums.zero_()
        if self.context and self.curves:
            self.context.note("losses", self.curves)
