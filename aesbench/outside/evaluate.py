"""Scoring the predictions of a system outside the harness, and storing them as runs."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace as changed
from importlib.metadata import version
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from aesbench.corpora.catalog import load_corpus
from aesbench.data.table import column_key
from aesbench.errors import AesbenchError, first_few
from aesbench.models.registry import registered
from aesbench.outside.cells import outside_experiment
from aesbench.outside.predictions import prediction_table, read_predictions
from aesbench.protocol.selection import DEFAULT_SEEDS, Selection
from aesbench.protocol.targets import Target, tested_rows
from aesbench.results.cells import score_cells
from aesbench.results.experiment import Experiment
from aesbench.results.identity import outside_key, run_key
from aesbench.results.record import Predictions, Record
from aesbench.results.store import Store

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


def evaluate(
    predictions: "Path | str | pd.DataFrame",
    name: str,
    selection: Selection = Selection(),
    *,
    seed: int = DEFAULT_SEEDS[0],
    replace: bool = False,
    columns: Mapping[str, str] | None = None,
) -> list[Record]:
    """Score an outside system's predictions and store them as the row ``name``, one run for each target.

    The table has the form that ``export`` gives, and must cover every essay of the selected targets. The
    selection's track is taken on trust, and the row says so. Another ``seed`` adds to the row. ``columns``
    gives the table's own names for ``essay_id``, ``prompt`` or a trait.
    """
    selection.require_own_runs()
    _check_name(name)
    corpus = load_corpus(selection.dataset)
    table = prediction_table(predictions, corpus, columns)
    experiment, targets = outside_experiment(corpus, selection)
    traits = [trait for trait in corpus.traits if any(trait in experiment.targets[each] for each in targets)]
    given = [trait for trait in traits if trait in table or selection.traits]
    if not given:
        raise AesbenchError(f"{table.name} needs a column for one or more of the traits {', '.join(traits)}.")
    known = set(map(column_key, ("essay_id", "prompt", *corpus.traits)))
    if unused := [column for column in table.cells if column_key(column) not in known]:
        log.warning("Ignoring columns that name no trait of %s: %s.", corpus.name, first_few(unused))
    if given != traits:
        log.warning("Scoring %s only: %s has no other trait.", ", ".join(given), table.name)
        experiment, targets = outside_experiment(corpus, changed(selection, traits=tuple(given)))

    rows = {target: tested_rows(corpus, [target], selection, seed) for target in targets}
    found = read_predictions(table, corpus, {target: experiment.targets[target] for target in targets}, rows)
    runs = [(_record(name, experiment, target, seed, each), each) for target, each in found.items()]
    _store(runs, replace)
    return [record for record, _ in runs]


def _check_name(name: str) -> None:
    if not name.isprintable() or re.search("^ |^$| $|@(local|shipped|paper)$", name):
        raise AesbenchError(f"{name!r} cannot name a row.")
    if (model := re.split(r"[\[@]", name)[0]) in registered("aesbench_models"):
        raise AesbenchError(f"{model} is an installed model. Give outside predictions a name of their own.")


def _record(name: str, experiment: Experiment, target: Target, seed: int, predictions: Predictions) -> Record:
    corpus, selection = experiment.corpus, experiment.selection
    key = outside_key(name, corpus, experiment.traits, selection, experiment.other_corpora)
    return Record(
        key=run_key(key, target, seed),
        experiment=key,
        model=name,
        variant=name,
        settings={},
        config={},
        code="outside",
        inputs={},
        target=target.name,
        seed=seed,
        target_access="none" if experiment.strict else "undeclared",
        self_declared=True,
        shortened=selection.quick,
        cells=score_cells(corpus, predictions),
        dev_score=None,
        curves={},
        notes={},
        essays={"test": len(predictions.ids)},
        versions={"aesbench": version("aesbench")},
        device="",
        seconds=0,
        **experiment.record_fields(),
    )


def _store(runs: Sequence[tuple[Record, Predictions]], replace: bool) -> None:
    """Add the runs, unless that would overwrite other predictions or give two rows one name."""
    store, first = Store.local(), runs[0][0]
    named = [record for record in store.records(first.dataset, first.model) if record.model == first.model]
    if not all(record.self_declared for record in named):
        raise AesbenchError(f"You have runs of a model named {first.model}. Choose another name.")
    place = attrgetter("corpus", "protocol", "track", "quick", "selection.conditions")
    new = {record.key: predictions for record, predictions in runs}
    rivals = [
        record for record in named if place(record) == place(first) and record.experiment != first.experiment
    ]
    if rivals and not replace:
        raise AesbenchError(
            f"{first.model} is already stored with other traits. Choose another name, or add --replace to "
            "drop all of its earlier runs."
        )
    changes = [
        record for record in named if record.key in new and store.predictions(record) != new[record.key]
    ]
    if changes and not replace:
        raise AesbenchError(
            f"{first.model} already has other predictions for seed {first.seed}. Add --replace to overwrite "
            "them, or --seed N to add these as another run."
        )
    store.replace(runs, rivals)
