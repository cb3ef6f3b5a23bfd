"""Scoring one target's predictions against the corpus."""

import math

import numpy as np

from aesbench.data.corpus import Corpus
from aesbench.evaluation.metrics import cell_metrics
from aesbench.runs.record import Cell, Predictions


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
            )
    return cells
