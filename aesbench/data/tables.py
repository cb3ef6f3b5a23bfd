"""The one reader for users' tables: it finds the table in a file, folder or archive, and its header."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, pairwise
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Union

from aesbench.data.archives import File, files_in
from aesbench.data.decoding import cell_text
from aesbench.data.formats import HEADER_ROWS, TABLES, Rows, frame_rows, sheets_of
from aesbench.data.table import Table, column_key, no_columns, tabulate, uneven_row
from aesbench.errors import AesbenchError, first_few

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)
TableInput = Union[Path, str, File, list[File], "pd.DataFrame"]


@dataclass(frozen=True)
class Header:
    """The columns that are looked for, each with the names that it may have.

    Attributes:
        columns: By the name that aesbench has for it.
        required: Those that a table is of no use without.
        has_text: A row that ends early may be the first half of one whose text has an unquoted line break.
    """

    columns: Mapping[str, Collection[str]]
    required: Collection[str]
    has_text: bool = True

    @cached_property
    def _role_of(self) -> dict[str, str]:
        return {column_key(name): role for role, names in self.columns.items() for name in names}

    def places(self, row: Sequence[object]) -> dict[str, int]:
        """Where this row names each of the columns."""
        roles = (self._role_of.get(column_key(cell_text(cell)[:1000])) for cell in row)
        return {role: index for index, role in enumerate(roles) if role}

    def fit(self, row: Sequence[object]) -> int:
        """Two points for each column that the row names, and two if it has several cells. A title has one."""
        return 2 * len(self.places(row)) + 2 * (sum(map(bool, row)) > 1)


def read_table(source: TableInput, columns: Sequence[str] = ("essay_id",)) -> Table:
    """Read CSV or TSV, a workbook, JSON, Parquet or a data frame. A file may be compressed or zipped.

    ``columns`` are those that the file must have: the first row that names them is the header. Rows above it
    and empty rows are skipped. Cells are trimmed, and get composed accents, plain spaces and plain line ends.
    """
    table = find_table(source, Header({column: [column] for column in columns}, columns))
    if missing := [column for column in columns if column not in table]:
        raise no_columns(table.name, missing, table.cells)
    return table


def find_table(source: TableInput, wanted: Header) -> Table:
    """The one table, among the source's files and sheets, that has the most of the wanted columns."""
    if isinstance(source, str | PathLike):
        source = files_in(Path(source))
    if isinstance(source, File | list):
        sheets = _sheets(source if isinstance(source, list) else [source], wanted)
    else:
        sheets = {"The data frame": frame_rows(source)}
    headed = {name: found for name, rows in sheets.items() if (found := _split_header(rows, wanted))}
    if not headed:
        raise AesbenchError(
            f"{first_few(sheets or (source if isinstance(source, list) else [source]))} is empty."
        )

    def merit(name: str) -> tuple[int, int]:
        places = wanted.places(headed[name][0])
        return len(places.keys() & wanted.required), len(places)

    name, *rivals = (each for each in headed if merit(each) == max(map(merit, headed)))
    if rivals:
        raise AesbenchError(
            f"Several sheets or files could be meant: {'; '.join([name, *rivals][:10])}. Give one of them "
            "as a file of its own, or put all their rows in one."
        )
    if others := [each for each in headed if each != name]:
        log.warning("Reading %s only, and not %s.", name, "; ".join(others[:10]))
    return _table(name, *headed[name], wanted)


def _sheets(files: list[File], wanted: Header) -> dict[str, Rows]:
    tables = files if len(files) == 1 else [file for file in files if file.suffix in TABLES]
    if not tables:
        raise AesbenchError(f"There is no table, such as a .csv or .xlsx file, among {first_few(files)}.")
    return {name: rows for file in tables for name, rows in sheets_of(file, wanted.fit).items()}


def _split_header(rows: Rows, wanted: Header) -> tuple[list[str], Rows] | None:
    """The header, and the rows below it."""
    top = [(number, row) for number, row in islice(rows, HEADER_ROWS) if any(map(cell_text, row))]
    if not top:
        return None
    at = max(range(len(top)), key=lambda index: wanted.fit(top[index][1]))
    return list(map(cell_text, top[at][1])), chain(top[at + 1 :], rows)


def _table(name: str, header: list[str], below: Rows, wanted: Header) -> Table:
    places = wanted.places(header)
    try:
        rows = [(number, list(map(cell_text, row))) for number, row in below]
        if not wanted.has_text:
            return tabulate(name, header, rows, least=1)
        _refuse_broken_rows(name, len(header), rows)
        last = max((places.get(role, len(header)) for role in wanted.required), default=0)
        return tabulate(name, header, rows, least=max(last + 1, 2))
    except AesbenchError:
        if not places and wanted.required:  # Then this may not be a header at all.
            raise no_columns(name, wanted.required, header) from None
        raise


def _refuse_broken_rows(name: str, width: int, rows: Iterable[tuple[int, list[str]]]) -> None:
    """Two short rows that add up to one whole row may be just that."""
    for (number, first), (_, second) in pairwise(row for row in rows if any(row[1])):
        if 1 < len(first) < width == len(first) + len(second) - 1:
            raise uneven_row(name, number, len(first), width)
