"""Reading the essays to score, and a teacher's marks for some of them."""

import logging
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from aesbench.data.archives import File
from aesbench.data.formats import decode
from aesbench.data.scale import Scale
from aesbench.data.tables import MAX_CELL_CHARACTERS, Table, column_key, read_table, tabulate
from aesbench.errors import AesbenchError, first_few

log = logging.getLogger(__name__)

EssayInput = Path | str | Mapping[str, str] | Iterable[str]
MarkInput = Path | str | Mapping[str, float | Mapping[str, float]]
_ANY_TRAIT = ("mark", "score")


def read_text(path: Path) -> str:
    """A plain text file, cleaned as a table's cell is."""
    return unicodedata.normalize("NFC", decode(path, File(path).read()).strip())


def read_essays(source: EssayInput, one_prompt: bool = False) -> dict[str, str]:
    """Texts by id, from a table, a folder of text files, a mapping, or texts to be numbered from 1.

    With ``one_prompt``, a table whose ``prompt`` column names several is refused.
    """
    if isinstance(source, Path | str):
        essays = _folder(Path(source)) if Path(source).is_dir() else _table(Path(source), one_prompt)
    else:
        pairs = source.items() if isinstance(source, Mapping) else enumerate(source, 1)
        essays = {str(id_): text for id_, text in pairs}
    if not essays:
        raise AesbenchError("There are no essays to score.")
    if bad := [id_ for id_, text in essays.items() if not isinstance(text, str)]:
        raise AesbenchError(f"These essays are not text: {first_few(bad)}.")
    if bad := [id_ for id_, text in essays.items() if len(text) > MAX_CELL_CHARACTERS]:
        raise AesbenchError(f"Longer than the limit of {MAX_CELL_CHARACTERS:,} characters: {first_few(bad)}.")
    return essays


def _table(path: Path, one_prompt: bool) -> dict[str, str]:
    table = read_table(path, ["essay_id", "text"])
    if one_prompt and "prompt" in table and len(prompts := sorted(set(table.text("prompt")) - {""})) > 1:
        raise AesbenchError(
            f"{path} has essays on several prompts ({first_few(repr(each[:40]) for each in prompts)}), "
            "and here essays are compared with each other. Give one prompt's essays at a time."
        )
    return dict(zip(table.ids(), table.text("text"), strict=True))


def _folder(folder: Path) -> dict[str, str]:
    entries = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    files = [path for path in entries if path.suffix.lower() == ".txt" and path.is_file()]
    if not files:
        raise AesbenchError(f"{folder} has no .txt files. Save each essay as plain text.")
    if skipped := sorted(set(entries) - set(files)):
        log.warning(
            "Not scored, since only .txt files are read: %s.", first_few(path.name for path in skipped)
        )
    essays: dict[str, str] = {}
    for path in files:
        if (id_ := unicodedata.normalize("NFC", path.stem.strip())) in essays:
            raise AesbenchError(f"{folder} has two files for the essay {id_}. Rename one.")
        essays[id_] = read_text(path)
    return essays


def read_marks(
    source: MarkInput, ids: Sequence[str], traits: Sequence[str], scale: Scale
) -> dict[str, np.ndarray]:
    """For each trait that has marks, one value for each of ``ids``; NaN where an essay has no mark."""
    table = read_table(source) if isinstance(source, Path | str) else _as_table(source)
    columns = {trait: trait for trait in traits if trait in table}
    unnamed = [name for name in _ANY_TRAIT if name in table]
    if len(unnamed) == 1 and (len(traits) == 1 or "overall" in traits):
        main = "overall" if "overall" in traits else traits[0]
        if main not in table or not any(table.text(main)):
            columns[main] = unnamed[0]
    given = {trait: table.scores(columns[trait], scale) for trait in traits if trait in columns}
    given = {trait: values for trait, values in given.items() if not np.isnan(values).all()}
    if not given:
        raise AesbenchError(f"{table.name} has no marks. Put them in a column named {' or '.join(traits)}.")
    read = set(map(column_key, ["essay_id", *traits, *columns.values()]))
    if others := [name for name in table.cells if column_key(name) not in read and any(table.cells[name])]:
        log.warning("Ignoring columns of %s that name no trait to score: %s.", table.name, first_few(others))

    row_of = {id_: row for row, id_ in enumerate(ids)}
    rows = np.array([row_of.get(id_, -1) for id_ in table.ids()])
    has_mark = ~np.isnan(list(given.values())).all(axis=0)
    table.refuse(has_mark & (rows < 0), "essay_id", "is not among the essays to score")
    marks = {trait: np.full(len(ids), np.nan) for trait in given}
    for trait, values in given.items():
        marks[trait][rows[has_mark]] = values[has_mark]
    return marks


def _as_table(marks: Mapping[str, float | Mapping[str, float]]) -> Table:
    if not marks:
        raise AesbenchError("There are no marks.")
    named = {id_: each if isinstance(each, Mapping) else {"mark": each} for id_, each in marks.items()}
    columns = list(dict.fromkeys(name for each in named.values() for name in each))
    rows = ([str(id_), *(str(each.get(name, "")) for name in columns)] for id_, each in named.items())
    return tabulate("marks", ["essay_id", *columns], enumerate(rows, 1))
