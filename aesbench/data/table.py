"""A table of text cells. Its errors name the file, row and column."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aesbench.data.numerals import is_gap, parse_number
from aesbench.data.scale import Scale
from aesbench.errors import AesbenchError, first_few

MAX_CELL_CHARACTERS = 200_000


def column_key(name: str) -> str:
    """What two spellings of a column's name share, such as ``Essay ID`` and ``essay_id``."""
    return re.sub(r"[\W_]", "", name.casefold()) or name


@dataclass(frozen=True, eq=False)
class Table:
    """Cells as text. A column's name matches whatever its letter case, spaces and punctuation.

    Attributes:
        name: The file, for messages.
        cells: Each column's cells, under its name as the file has it.
        rows: Each row's number in the file, as a spreadsheet shows it.
        repeated: The keys of the names that several columns share. Reading such a column is refused.
        ragged: Whether some row had more or fewer cells than the header.
    """

    name: str
    cells: Mapping[str, Sequence[str]]
    rows: Sequence[int]
    repeated: frozenset[str] = frozenset()
    ragged: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, column: str) -> bool:
        return column_key(column) in self._names

    @cached_property
    def _names(self) -> dict[str, str]:
        return {column_key(name): name for name in self.cells}

    def named(self, names: Iterable[str]) -> list[str]:
        """Those of these columns that the table has, in the order given and as the file spells them."""
        return list(dict.fromkeys(self._names[column_key(name)] for name in names if name in self))

    def text(self, column: str, required: bool = False) -> np.ndarray:
        """A column as an object array of ``str``. If ``required``, an empty cell is refused."""
        if column not in self:
            raise no_columns(self.name, [column], self.cells)
        if column_key(column) in self.repeated:
            raise AesbenchError(f"{self.name} has several columns with one name: {column}. Rename one.")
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

    def numbers(self, column: str, where: np.ndarray | bool = True) -> np.ndarray:
        """A column as floats, with NaN for empty cells, for marks such as ``n/a`` and outside ``where``."""
        cells = np.where(where, self.text(column), "")
        parsed = {cell: parse_number(cell) for cell in set(cells)}
        self.refuse([parsed[cell] is None for cell in cells], column, "is not a number")
        return np.array([parsed[cell] for cell in cells], float)

    def scores(self, column: str, scale: Scale, where: np.ndarray | bool = True) -> np.ndarray:
        """A column as scores, with NaN for missing ones. A cell that is not one clear score is refused.

        With the mask ``where``, the other rows are not read, and count as missing.
        """
        column_cells = self.text(column)
        rows = np.flatnonzero(np.broadcast_to(where, len(self)))
        cells = column_cells[rows]
        valid = {cell: [each for each in scale.readings(cell) if scale.contains(each)] for cell in set(cells)}
        if wrong := {cell for cell, found in valid.items() if not found and not is_gap(cell)}:
            faulty = np.logical_and(where, [cell in wrong for cell in column_cells])
            advice = _step_advice(column_cells[faulty][0], scale)
            self.refuse(faulty, column, f"is not a score in the range {scale}{advice}")
        if unclear := {cell for cell, found in valid.items() if len(found) > 1}:
            problem = "is ambiguous: that may be a decimal mark or a thousands separator. Write it without"
            self.refuse(np.logical_and(where, [cell in unclear for cell in column_cells]), column, problem)
        scores = np.full(len(self), math.nan)
        scores[rows] = [valid[cell][0] if valid[cell] else math.nan for cell in cells]
        return scores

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


def tabulate(
    name: str, header: Sequence[str], rows: Iterable[tuple[int, Sequence[str]]], least: int | None = None
) -> Table:
    """A table of the named columns and of the numbered rows that are not empty.

    A row with at least ``least`` cells may leave out its last ones, which then count as empty.
    """
    named = {index: column for index, column in enumerate(header) if column}
    width, kept = max(named, default=0) + 1, {number: row for number, row in rows if any(row)}
    if not kept:
        raise AesbenchError(f"{name} has no rows below its header.")
    # Some programs end every row with a separator. In only some rows, it shows that cells have shifted.
    shortest = min(map(len, kept.values()))
    for number, row in kept.items():
        if not min(least or width, width) <= len(row) <= max(len(header), shortest) or any(row[width:]):
            raise uneven_row(name, number, len(row), width)
    cells = {
        column: [row[index] if index < len(row) else "" for row in kept.values()]
        for index, column in named.items()
    }
    repeated = frozenset(key for key, count in Counter(map(column_key, named.values())).items() if count > 1)
    table = Table(name, cells, list(kept), repeated, any(len(row) != len(header) for row in kept.values()))
    for column, texts in cells.items():
        too_long = [len(text) > MAX_CELL_CHARACTERS for text in texts]
        table.refuse(too_long, column, f"is longer than the limit of {MAX_CELL_CHARACTERS:,} characters")
    return table


def uneven_row(name: str, number: int, cells: int, width: int) -> AesbenchError:
    return AesbenchError(
        f"{name}, row {number}: {cells} cells, but the header names {width} columns. Is a name or a cell "
        "missing, or does a cell with a separator, decimal comma or line break lack its quotes?"
    )


def no_columns(name: str, missing: Iterable[str], present: Iterable[str], advice: str = "") -> AesbenchError:
    found = first_few((repr(column[:40]) for column in present if column), 30)
    return AesbenchError(
        f"{name} has no column named {' or '.join(missing)}. Its columns are {found}.{advice}"
    )


def _step_advice(cell: str, scale: Scale) -> str:
    if not any(scale.low < value < scale.high for value in scale.readings(cell)):
        return ""
    finer = Scale(scale.worst, scale.best, scale.step / 2)
    return f", which goes in steps of {scale.step:g}. Give a finer step as in --range {finer}"
