"""The one way in for users' essays: a table, or a folder or zip archive of documents."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from os.path import commonpath
from pathlib import Path

import numpy as np

from aesbench.data.archives import File, files_in
from aesbench.data.columns import Columns
from aesbench.data.decoding import cell_text, repaired
from aesbench.data.documents import DOCUMENTS, plain_essay, read_document
from aesbench.data.formats import TABLES
from aesbench.data.table import MAX_CELL_CHARACTERS, Table
from aesbench.data.tables import TableInput, find_table
from aesbench.errors import AesbenchError, first_few

log = logging.getLogger(__name__)
_NOT_ESSAYS = ("readme", "license", "licence")


@dataclass(frozen=True, eq=False)
class EssayTable:
    """Essays as plain text, with the ``table`` that has a row for each. Their own columns are ``used``."""

    table: Table
    ids: np.ndarray
    texts: np.ndarray
    used: Sequence[str]


def read_essay_table(source: TableInput, columns: Columns, with_scores: bool = False) -> EssayTable:
    """Read essays. Documents that come ``with_scores`` need a table beside them that names each one."""
    if isinstance(source, str | PathLike):
        # Excel saves tables as .txt too, so a text file that is named on its own is a table.
        is_text = Path(source).suffix.lower() == ".txt" and not Path(source).is_dir()
        source = File(Path(source)) if is_text else files_in(Path(source))
    if not isinstance(source, list):
        return _from_table(source, columns)
    if len(source) == 1 and (
        with_scores or source[0].suffix not in DOCUMENTS or _has_essays(source, columns)
    ):
        return _from_table(source, columns)
    documents = _documents(source)
    tables = [file for file in source if file.suffix in TABLES]
    if not (documents or tables):
        raise AesbenchError(
            f"There are no essays among {first_few(source)}. Give a table, or documents in one of the "
            f"formats {', '.join(DOCUMENTS)}."
        )
    if not documents or _has_essays(tables, columns):
        _name_unread(source, tables, "the essays are in a table")
        return _from_table(tables, columns)
    why = f"the essays are the {', '.join(DOCUMENTS)} files"
    _name_unread(source, [*documents.values(), *(tables if with_scores else ())], why)
    if with_scores:
        return _with_table(documents, tables, columns)
    table = Table("The documents", {"essay_id": list(documents)}, range(1, len(documents) + 1))
    return EssayTable(table, table.ids(), _texts(list(documents.values())), ["essay_id"])


def _has_essays(tables: list[File], columns: Columns) -> bool:
    """Whether these files have a table of texts, rather than of documents' marks or file names."""
    with suppress(AesbenchError):
        table = find_table(tables, columns.header(["text"], ["essay_id", "prompt"]))
        cells = table.text(columns.find(table, "text") or "text")
        return (
            len(table.cells) > 1
            and any(cells)
            and not any(cell.lower().endswith(tuple(DOCUMENTS)) for cell in cells)
        )
    return False


def _name_unread(files: Sequence[File], read: Sequence[File], why: str) -> None:
    if unread := set(files) - set(read):
        log.warning("Not read, since %s: %s.", why, first_few(sorted(map(str, unread)), 50))


def _from_table(source: TableInput, columns: Columns) -> EssayTable:
    table = find_table(source, columns.header(["text"], ["essay_id", "prompt"]))
    text, id_column = columns.text(table), columns.new_ids(table)
    if id_column:
        ids = table.ids(id_column)
    else:
        log.warning("No column of %s tells its essays apart, so they are numbered from 1.", table.name)
        ids = np.array([str(number) for number in range(1, len(table) + 1)], object)
    texts = np.array([plain_essay(cell) for cell in table.text(text)], object)
    return EssayTable(table, ids, texts, [text, id_column or text])


def _documents(files: Sequence[File]) -> dict[str, File]:
    """Documents by id: the file's path without its extension, or its folder's if it is alone in one."""
    paths = {file: Path(str(file)).absolute() for file in files if file.suffix in DOCUMENTS}
    paths = {file: path for file, path in paths.items() if path.stem.lower() not in _NOT_ESSAYS}
    if not paths:
        return {}
    root = commonpath([path.parent for path in paths.values()])
    sizes, documents = Counter(path.parent for path in paths.values()), dict[str, File]()
    for file, path in paths.items():
        alone = sizes[path.parent] == 1 and path.parent != Path(root)
        name = (path.parent if alone else path.with_suffix("")).relative_to(root).as_posix()
        if (other := documents.setdefault(cell_text(repaired(name)), file)) != file:
            raise AesbenchError(f"{other} and {file} would have the same id. Rename or remove one.")
    return documents


def _with_table(documents: dict[str, File], tables: list[File], columns: Columns) -> EssayTable:
    """The documents that a table names, by id or by file name."""
    if not tables:
        raise AesbenchError(
            "Documents have no scores. Put a table beside them, or name it after them, with the columns "
            "essay_id (a file's name), prompt and one for each trait."
        )
    table = find_table(tables, replace(columns.header(["essay_id"], ["prompt"]), has_text=False))
    id_of = {id_ + Path(str(file)).suffix: id_ for id_, file in documents.items()}
    id_of |= {id_: id_ for id_ in documents}
    column = columns.known_ids(table, id_of)
    names = table.ids(column)
    table.refuse(
        [name not in id_of for name in names], column, f"is none of the documents {first_few(documents)}"
    )
    ids = np.array([id_of[name] for name in names], object)
    if left_out := sorted(set(documents) - set(ids)):
        log.warning("Left out documents that have no row in %s: %s.", table.name, first_few(left_out))
    return EssayTable(table, ids, _texts([documents[id_] for id_ in ids]), [column])


def _texts(files: Sequence[File]) -> np.ndarray:
    texts = []
    for file in files:
        texts.append(read_document(file))
        if len(texts[-1]) > MAX_CELL_CHARACTERS:
            raise AesbenchError(f"{file} is longer than the limit of {MAX_CELL_CHARACTERS:,} characters.")
    return np.array(texts, object)
