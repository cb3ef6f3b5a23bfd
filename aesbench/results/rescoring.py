"""Scoring a stored row again on some of its essays, without training."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from aesbench.data.corpus import Corpus
from aesbench.protocol.selection import Selection
from aesbench.protocol.targets import can_spare_shots, targets_of, tested_rows
from aesbench.results.cells import score_cells
from aesbench.results.row import Row


def rescored(row: Row, corpus: Corpus, selection: Selection, seeds: Sequence[int] = ()) -> Row:
    """The row on the essays that a selection tests: its sample, without its shots.

    Shots depend on the seed. With ``seeds``, each gets the row's run with that seed, or else another in turn.
    """
    targets = [
        each for each in targets_of(corpus, selection.protocol) if can_spare_shots(corpus, each, selection)
    ]
    grid = {each.name: row.first.targets[each.name] for each in targets if each.name in row.first.targets}
    records, essays = [], {}
    for target in targets:
        runs = {run.seed: run for run in row.runs.get(target.name, ())}
        for number, seed in enumerate(seeds or runs) if runs else ():
            run = runs.get(seed) or list(runs.values())[number % len(runs)]
            ids = essays[target.name, seed] = set(corpus.ids[tested_rows(corpus, [target], selection, seed)])
            cells = score_cells(corpus, row.predictions(run).of(ids))
            records.append(msgspec.structs.replace(run, seed=seed, cells=cells, targets=grid))
    return replace(row, records=records, essays=essays)
