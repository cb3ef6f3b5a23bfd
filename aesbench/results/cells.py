"""Scoring one target's predictions against the corpus."""

import math
from collections.abc import Mapping

import numpy as np

from aesbench.data.corpus import Corpus
from aesbench.metrics import cell_metrics
from aesbench.results.record import Cell, Predictions


def score_cells(corpus: Corpus, predictions: Predictions) -> dict[str, Cell]:
    """Each trait's metrics over the essays that have a gold score. The essays' prompts share their scales."""
    rows = corpus.locate(predictions.ids)
    scales = corpus.scales_at(rows[0])
    cells = {}
    for trait, values in predictions.scores.items():
        gold = corpus.scores[rows, corpus.traits.index(trait)]
        scored = ~np.isnan(gold)
        if scored.any():
            gold, predicted = gold[scored], np.array(values)[scored]
            metrics = cell_metrics(gold, predicted, scales[trait])
            cells[trait] = Cell(
                essays=len(gold),
                metrics={name: None if math.isnan(value) else value for name, value in metrics.items()},
                collapsed=bool(np.ptp(gold) > 0 and np.ptp(scales[trait].round(predicted)) == 0),
                scale=str(scales[trait]),
            )
    return cells


def same_cells(ours: Mapping[str, Cell], theirs: Mapping[str, Cell], tolerance: float = 1e-9) -> bool:
    """Whether two runs agree in every metric that both have. A run lacks those that were added after it."""

    def agree(a: float | None, b: float | None) -> bool:
        return a == b if a is None or b is None else abs(a - b) <= tolerance

    return ours.keys() == theirs.keys() and all(
        (a.essays, a.collapsed) == (b.essays, b.collapsed)
        and all(agree(a.metrics[name], b.metrics[name]) for name in a.metrics.keys() & b.metrics.keys())
        for trait, a in ours.items()
        for b in [theirs[trait]]
    )
