"""The one reader for users' tables. Its errors name the file, row and column."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from aesbench.data.archives import File
from aesbench.data.formats import HEADER_ROWS, frame_rows, rows_of
from aesbench.data.scale import Scale
from aesbench.errors import AesbenchError, first_few

if TYPE_CHECKING:
    import pandas as pd

MAX_CELL_CHARACTERS = 200_000
_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}


def column_key(name: str) -> str:
    """What two spellings of a column's name share, such as ``Essay ID`` and ``essay_id``."""
    return re.sub(r"[\W_]", "", name.casefold()) or name


def parse_number(cell: str) -> float | None:
    """A cell's number, with a decimal point or comma. NaN if it marks a gap, ``None`` if it is other text."""
    if cell.lower() in _MISSING:
        return math.nan
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in cell else None


@dataclass(frozen=True, eq=False)
class Table:
    """Cells as text. A column's name matches whatever its letter case, spaces and punctuation.

    Attributes:
        name: The file, for messages.
        cells: Each column's cells, under its name as the file has it.
        rows: Each row's number in the file, as a spreadsheet shows it.
    """

    name: str
    cells: Mapping[str, Sequence[str]]
    rows: Sequence[int]

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, column: str) -> bool:
        return column_key(column) in self._names

    @cached_property
    def _names(self) -> dict[str, str]:
        return {column_key(name): name for name in self.cells}

    def text(self, column: str, required: bool = False) -> np.ndarray:
        """A column as an object array of ``str``. If ``required``, an empty cell is refused."""
        if column not in self:
            raise _no_columns(self.name, [column], self.cells)
        cells = np.array(self.cells[self._names[column_key(column)]], object)
        if required:
            self.refuse(cells == "", column, "must not be empty")
        return cells

    def ids(self, column: str = "essay_id") -> np.ndarray:
        """A column of ids. An empty or repeated one is refused."""
        ids, first = self.text(column, required=True), dict[str, int]()
        repeated = [first.setdefault(id_, index) != index for index, id_ in enumerate(ids)]
        self.refuse(repeated, column, "repeats an earlier id")
        return ids

    def numbers(self, column: str) -> np.ndarray:
        """A column as floats, with NaN for empty cells and for marks such as ``n/a``."""
        cells = self.text(column)
        parsed = {cell: parse_number(cell) for cell in set(cells)}
        self.refuse([parsed[cell] is None for cell in cells], column, "is not a number")
        return np.array([parsed[cell] for cell in cells], float)

    def scores(self, column: str, scale: Scale) -> np.ndarray:
        """A column as scores, with NaN for missing ones. A number that is not on the scale is refused."""
        values = self.numbers(column)
        self.refuse(
            ~np.isnan(values) & ~scale.contains(values), column, f"is not a score in the range {scale}"
        )
        return values

    def refuse(self, faulty: np.ndarray | Sequence[bool], column: str, problem: str) -> None:
        """If any row is faulty, raise an error that quotes the first such cell, then ``problem``."""
        if len(found := np.flatnonzero(faulty)):
            name = self._names[column_key(column)]
            cell = self.cells[name][found[0]]
            subject = repr(cell[:40] + ("..." if len(cell) > 40 else "")) if cell else "the cell"
            others = first_few(f"row {self.rows[i]}{self._quote(name, i)}" for i in found[1:])
            likewise = f" Likewise: {others}." if others else ""
            raise AesbenchError(
                f"{self.name}, row {self.rows[found[0]]}, column {name}: {subject} {problem}.{likewise}"
            )

    def _quote(self, name: str, index: int) -> str:
        cell = self.cells[name][index]
        return f" ({cell!r})" if 0 < len(cell) <= 40 else ""


def read_table(source: "Path | str | File | pd.DataFrame", columns: Sequence[str] = ("essay_id",)) -> Table:
    """Read CSV or TSV with any common separator and encoding, JSON Lines, Excel, Parquet or a data frame.

    ``columns`` are those that the file must have: the first row that names them is the header. Rows above it
    and empty rows are skipped. Cells are trimmed, and get composed accents, plain spaces and plain line ends.
    """
    file = File(Path(source)) if isinstance(source, str | PathLike) else source
    name = str(file) if isinstance(file, File) else "The data frame"
    wanted = set(map(column_key, columns))

    def match(rows: Iterable[Sequence[object]]) -> int:
        return max((len(wanted & {column_key(_text(cell)) for cell in row}) for row in rows), default=0)

    rows = rows_of(name, file.read(), match) if isinstance(file, File) else frame_rows(file)
    top = list(islice(rows, HEADER_ROWS))
    if not any(_text(cell) for _, row in top for cell in row):
        raise AesbenchError(f"{name} is empty.")
    at = max(range(len(top)), key=lambda index: (match([top[index][1]]), sum(map(bool, top[index][1])) > 1))
    header = list(map(_text, top[at][1]))
    if missing := [each for each in columns if column_key(each) not in map(column_key, header)]:
        raise _no_columns(name, missing, filter(None, header))
    return tabulate(name, header, ((n, list(map(_text, row))) for n, row in chain(top[at + 1 :], rows)))


def tabulate(name: str, header: Sequence[str], rows: Iterable[tuple[int, Sequence[str]]]) -> Table:
    """A table of the named columns and of the numbered rows that are not empty."""
    named = {index: column for index, column in enumerate(header) if column}
    keys = list(map(column_key, named.values()))
    if repeated := [column for column in named.values() if keys.count(column_key(column)) > 1]:
        raise AesbenchError(f"{name} has several columns with one name: {first_few(repeated)}.")
    width, kept = max(named, default=0) + 1, {}
    for number, row in rows:
        if any(row):
            if len(row) < width or any(row[width:]):
                raise AesbenchError(
                    f"{name}, row {number}: {len(row)} cells, but the header names {width} columns. Is a "
                    "name or a cell missing, or does a cell with a separator or line break lack its quotes?"
                )
            kept[number] = row
    if not kept:
        raise AesbenchError(f"{name} has no rows below its header.")
    table = Table(
        name, {column: [row[index] for row in kept.values()] for index, column in named.items()}, list(kept)
    )
    for column, cells in table.cells.items():
        too_long = [len(cell) > MAX_CELL_CHARACTERS for cell in cells]
        table.refuse(too_long, column, f"is longer than the limit of {MAX_CELL_CHARACTERS:,} characters")
    return table


def _text(cell: object) -> str:
    if isinstance(cell, str):
        plain = cell.strip().replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
        return unicodedata.normalize("NFC", plain)
    if isinstance(cell, bytes):
        return _text(cell.decode(errors="replace"))
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _no_columns(name: str, missing: Iterable[str], present: Iterable[str]) -> AesbenchError:
    found = first_few((repr(column[:40]) for column in present), 30)
    return AesbenchError(f"{name} has no column named {' or '.join(missing)}. Its columns are {found}.")
