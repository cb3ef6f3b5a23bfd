"""Reading the essays to score, and a teacher's marks for some of them."""

import logging
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

import numpy as np

from aesbench.data.columns import SCORE_NAMES, Columns
from aesbench.data.decoding import cell_text
from aesbench.data.documents import plain_essay
from aesbench.data.essay_tables import read_essay_table
from aesbench.data.scale import Scale
from aesbench.data.table import MAX_CELL_CHARACTERS, Table, tabulate
from aesbench.data.tables import Header, find_table
from aesbench.errors import AesbenchError, first_few

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

EssayInput = Union[Path, str, "pd.DataFrame", Mapping[str, str], Iterable[str]]
MarkInput = Union[Path, str, "pd.DataFrame", Mapping[str, float | str | Mapping[str, float | str]]]


def read_essays(
    source: EssayInput, one_prompt: bool = False, columns: Columns | None = None
) -> dict[str, str]:
    """Plain texts by id, from a table, documents, a mapping, or texts to be numbered from 1.

    With ``one_prompt``, a table whose column of prompts names several is refused.
    """
    if _is_table(source):
        return _from_table(source, one_prompt, columns or Columns())
    texts: Any = source
    pairs = texts.items() if isinstance(source, Mapping) else enumerate(texts, 1)
    essays = {str(id_): text for id_, text in pairs}
    if not essays:
        raise AesbenchError("There are no essays to score.")
    if bad := [id_ for id_, text in essays.items() if not isinstance(text, str)]:
        raise AesbenchError(f"These essays are not text: {first_few(bad)}.")
    if bad := [id_ for id_, text in essays.items() if len(text) > MAX_CELL_CHARACTERS]:
        raise AesbenchError(f"Longer than the limit of {MAX_CELL_CHARACTERS:,} characters: {first_few(bad)}.")
    return {id_: plain_essay(text) for id_, text in essays.items()}


def _is_table(source: object) -> bool:
    return isinstance(source, str | PathLike) or hasattr(source, "columns")


def _from_table(source: Any, one_prompt: bool, columns: Columns) -> dict[str, str]:
    essays = read_essay_table(source, columns)
    table, column = essays.table, columns.find(essays.table, "prompt")
    if one_prompt and column and len(prompts := sorted(set(table.text(column)) - {""})) > 1:
        raise AesbenchError(
            f"{table.name} has essays on several prompts ({first_few(repr(each[:40]) for each in prompts)}), "
            "and here essays are compared with each other. Give one prompt's essays at a time."
        )
    return dict(zip(essays.ids, essays.texts, strict=True))


def read_marks(
    source: MarkInput, ids: Sequence[str], traits: Sequence[str], scale: Scale, columns: Columns
) -> dict[str, np.ndarray]:
    """For each trait that has marks, one value for each of ``ids``; NaN where an essay has no mark."""
    table = _marks_table(source, traits, columns)
    if own := table.named(["flag", *(f"{trait}_low" for trait in traits)]):
        raise AesbenchError(
            f"{table.name} has the column {own[0]}, so it holds the model's own scores, and not marks. "
            "Give the sheet from --pick, or another with your own marks only."
        )
    # The sheet from --pick has essay_id, whatever the essays' table calls it.
    id_column = "essay_id" if "essay_id" in table else columns.known_ids(table, ids)
    found = columns.scores(table, traits)
    _refuse_split_decimals(table, found.values(), scale)
    given = {trait: table.scores(column, scale) for trait, column in found.items()}
    given = {trait: values for trait, values in given.items() if not np.isnan(values).all()}
    if not given:
        raise AesbenchError(
            f"{table.name} has no marks. Put them in a column named {' or '.join(traits)}, or name yours "
            f"as in --column {traits[0]}=COLUMN."
        )
    read = [*table.named([id_column]), *found.values()]
    if others := [name for name in table.cells if name not in read and any(table.cells[name])]:
        log.warning("Ignoring columns of %s that name no trait to score: %s.", table.name, first_few(others))

    has_mark, row_of = ~np.isnan(list(given.values())).all(axis=0), {id_: row for row, id_ in enumerate(ids)}
    has_mark &= np.array(next(iter(table.cells.values()))) != "Points Possible"  # Canvas adds this row.
    marked = Table(
        table.name, {id_column: table.text(id_column)[has_mark]}, np.compress(has_mark, table.rows).tolist()
    )
    rows = np.array([row_of.get(id_, -1) for id_ in marked.ids(id_column)], int)
    marked.refuse(rows < 0, id_column, f"is not among the essays to score, which are {first_few(ids, 3)}")
    marks = {trait: np.full(len(ids), np.nan) for trait in given}
    for trait, values in given.items():
        marks[trait][rows] = values[has_mark]
    return marks


def _marks_table(source: Any, traits: Sequence[str], columns: Columns) -> Table:
    if _is_table(source):
        names = {"mark": [*SCORE_NAMES, "grade"], **{trait: columns.names(trait) for trait in traits}}
        names["essay_id"] = ["essay_id", *columns.names("essay_id")]
        return find_table(source, Header(names, ["essay_id"], has_text=False))
    if not len(source):
        raise AesbenchError("There are no marks.")
    named = {id_: each if isinstance(each, Mapping) else {"mark": each} for id_, each in source.items()}
    given = list(dict.fromkeys(name for each in named.values() for name in each))
    rows = ([str(id_), *(cell_text(each.get(name)) for name in given)] for id_, each in named.items())
    return tabulate("marks", ["essay_id", *given], enumerate(rows, 1))


def _refuse_split_decimals(table: Table, marked: Collection[str], scale: Scale) -> None:
    """In a sheet that was typed by hand, ``3,5`` may be one mark or two."""
    for first, second in pairwise(table.cells) if table.ragged else ():
        joined = (f"{a}.{b}" for a, b in zip(table.cells[first], table.cells[second], strict=True))
        split = [
            bool(re.fullmatch(r"\d+\.\d*[1-9]\d*", mark) and scale.contains(float(mark))) for mark in joined
        ]
        problem = "and the next cell may be one mark. Write 3.5 for 3,5, or give every row all its cells"
        table.refuse(np.logical_and(split, first in marked), first, problem)
