"""An outside system's predictions, checked against the corpus."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from aesbench.data.columns import Columns
from aesbench.data.corpus import Corpus
from aesbench.data.scale import Scale
from aesbench.data.table import Table
from aesbench.data.tables import TableInput, find_table
from aesbench.errors import AesbenchError, first_few
from aesbench.protocol.targets import Target
from aesbench.results.record import Predictions

log = logging.getLogger(__name__)


def prediction_table(source: TableInput, corpus: Corpus, columns: Mapping[str, str] | None = None) -> Table:
    """A table of predictions, with its columns renamed to ``essay_id``, ``prompt`` and the corpus's traits.

    ``columns`` gives the table's own names for those. The usual ones, such as ``text_id``, need no entry.
    """
    names = Columns(columns)
    names.check(["essay_id", "prompt", *corpus.traits])
    table = find_table(source, names.header(["essay_id"], corpus.traits, has_text=False))
    found = {"essay_id": names.known_ids(table, set(corpus.ids)), **names.scores(table, corpus.traits)}
    if "prompt" in names.given or "prompt" in table:
        found |= {"prompt": column} if (column := names.find(table, "prompt")) else {}
    taken = table.named([*found, *found.values(), *names.given])
    others = {name: cells for name, cells in table.cells.items() if name not in taken}
    return replace(
        table, cells=others | {name: table.text(column).tolist() for name, column in found.items()}
    )


def read_predictions(
    table: Table,
    corpus: Corpus,
    cells: Mapping[Target, Sequence[str]],
    rows: Mapping[Target, np.ndarray] | None = None,
) -> dict[Target, Predictions]:
    """Each target's predictions for its traits, in the corpus's order. Nothing is filled in or rescaled.

    ``rows`` are the corpus's rows that each target must cover; by default, all of its essays.
    """
    ids, prompt_of = table.ids(), dict(zip(corpus.ids, corpus.prompt_ids, strict=True))
    table.refuse([id_ not in prompt_of for id_ in ids], "essay_id", f"is not an essay of {corpus.name}")
    if "prompt" in table:
        wrong = [
            prompt not in ("", prompt_of[id_]) for id_, prompt in zip(ids, table.text("prompt"), strict=True)
        ]
        _refuse(table, ids[wrong], f"gives another prompt than {corpus.name} does")

    rows = rows or {target: corpus.rows(*target.prompt_ids) for target in cells}
    essays = {target: corpus.ids[rows[target]] for target in cells}
    place = {id_: index for index, id_ in enumerate(ids)}
    missing = [id_ for members in essays.values() for id_ in members if id_ not in place]
    whole = ",".join(
        target.name for target, members in essays.items() if all(id_ in place for id_ in members)
    )
    _refuse(
        table,
        missing,
        "has no row",
        f" To score the complete targets only, add --targets {whole}." if whole else "",
    )
    if others := len(ids) - sum(map(len, essays.values())):
        log.info("Ignoring %d essays that are not among those to be tested.", others)

    found = {}
    for target, members in essays.items():
        scales, places = corpus.prompts[target.prompt_ids[0]].scales, [place[id_] for id_ in members]
        scores = {trait: _predicted(table, trait, scales[trait], places) for trait in cells[target]}
        if _look_normalised(scores, scales):
            advice = (
                " Map 0..1 to the prompt's ranges. If they are meant as they are, round them to valid scores."
            )
            _refuse(table, members, "has scores that look normalised to 0..1", advice)
        for trait, values in scores.items():
            scale = scales[trait]
            _refuse(table, members[np.isnan(values)], f"has an empty or NaN {trait} score")
            scores[trait] = np.clip(values, scale.low, scale.high)
            beyond = members[np.abs(values - scores[trait]) > scale.step / 2]
            advice = " Give scores on each prompt's own scale, clipped to it."
            _refuse(table, beyond, f"has {trait} scores outside the range {scale}", advice)
        found[target] = Predictions(
            members.tolist(), {trait: each.tolist() for trait, each in scores.items()}
        )
    return found


def _predicted(table: Table, trait: str, scale: Scale, places: list[int]) -> np.ndarray:
    """One target's predictions: unrounded numbers, or else marks such as ``B`` or ``1,250``."""
    where, cells = np.isin(np.arange(len(table)), places), set(table.text(trait)[places])
    are_levels = scale.levels and all(map(scale.readings, cells))
    has_thousands = scale.high >= 1000 and any(
        "," in cell and len(scale.readings(cell)) > 1 for cell in cells
    )
    values = table.scores(trait, scale, where) if are_levels or has_thousands else table.numbers(trait, where)
    return values[places]


def _look_normalised(scores: Mapping[str, np.ndarray], scales: Mapping[str, Scale]) -> bool:
    """Whether all of a target's scores are fractions in 0..1, although its scales go well beyond that."""
    return all(((values >= 0) & (values <= 1)).all() for values in scores.values()) and any(
        scales[trait].high >= 2 and np.ptp(values) > 0 and not scales[trait].contains(values).all()
        for trait, values in scores.items()
    )


def _refuse(table: Table, essays: Sequence[str] | np.ndarray, problem: str, advice: str = "") -> None:
    if len(essays):
        raise AesbenchError(f"{table.name} {problem} for essay {first_few(essays)}.{advice}")
