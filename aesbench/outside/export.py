"""A row's stored predictions as a table."""

import logging
from typing import TYPE_CHECKING

from aesbench.corpora.catalog import load_corpus
from aesbench.data.corpus import corpus_label
from aesbench.errors import AesbenchError, first_few, unknown
from aesbench.protocol.selection import DEFAULT_SEEDS, Selection
from aesbench.reporting.document import Sheet
from aesbench.results.catalog import Results
from aesbench.results.lookup import find_row

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


def export(
    model: str, selection: Selection = Selection(), *, seed: int | None = None, true_scores: bool = False
) -> "pd.DataFrame":
    """One seed's unrounded predictions on the prompts' own scales: ``essay_id``, ``prompt`` and each trait.

    The seed is by default the lowest of those that cover the most targets. With ``true_scores``, each trait
    also has a column ``TRAIT_true``.
    """
    import pandas as pd

    header, rows = exported(model, selection, seed)
    frame = pd.DataFrame(rows, columns=header)
    if true_scores:
        corpus = Results(selection).corpus_of(find_row(model, selection))
        scores = corpus.scores[corpus.locate(frame["essay_id"])]
        frame = frame.assign(
            **{f"{trait}_true": scores[:, corpus.traits.index(trait)] for trait in header[2:]}
        )
    return frame


def exported(model: str, selection: Selection, seed: int | None) -> Sheet:
    """The header and rows of ``export``, which the command prints without loading pandas."""
    selection.require_own_runs()
    row = find_row(model, selection)
    for name in selection.targets:
        if name not in row.first.targets:
            raise unknown(f"target of {row.name}", name, row.first.targets)
    wanted = [name for name in row.first.targets if name in (selection.targets or [name])]
    runs = [record for name in wanted for record in row.runs.get(name, [])]
    seeds = sorted(record.seed for record in runs)
    seed = max(seeds, key=seeds.count, default=DEFAULT_SEEDS[0]) if seed is None else seed
    records = {record.target: record for record in runs if record.seed == seed}
    missing = first_few(name for name in wanted if name not in records)
    if missing and (selection.targets or not records):
        raise AesbenchError(
            f"{row.name} has no run with seed {seed} on target {missing}. "
            f"Its seeds on these targets: {first_few(dict.fromkeys(seeds)) or 'none'}."
        )
    label = corpus_label(row.first.dataset, row.first.synthetic, row.first.caveat)
    log.info("Predictions of %s@%s with seed %d on %s.", row.name, row.source, seed, label)
    if missing:
        log.warning("Left out, with no run for that seed: target %s.", missing)

    prompt_of = {}
    if any("+" in name for name in records):  # Only the corpus knows the prompts within a grouped target.
        corpus = load_corpus(selection.dataset)
        prompt_of = dict(zip(corpus.ids, corpus.prompt_ids, strict=True))
    traits = list(dict.fromkeys(trait for name in records for trait in row.first.targets[name]))
    rows: list[list[object]] = []
    for name, record in records.items():
        predictions = row.predictions(record)
        columns = [predictions.scores.get(trait, [None] * len(predictions.ids)) for trait in traits]
        rows += [
            [id_, prompt_of.get(id_, name), *scores]
            for id_, *scores in zip(predictions.ids, *columns, strict=True)
        ]
    return ["essay_id", "prompt", *traits], rows
