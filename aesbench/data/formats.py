"""File formats, each read into numbered rows of cells."""

import csv
import io
import logging
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import PurePath
from typing import TYPE_CHECKING

import msgspec

from aesbench.data import delimited
from aesbench.data.archives import check_size
from aesbench.errors import AesbenchError

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)
Rows = Iterator[tuple[int, Sequence[object]]]
# Given the first rows of a table, how many of the wanted columns its best row names.
Match = Callable[[Iterable[Sequence[object]]], int]
HEADER_ROWS = 30
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")


def rows_of(name: str, content: bytes, match: Match) -> Rows:
    """The rows of a file in the format that its extension names; by default, CSV with any separator."""
    suffix = PurePath(name).suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        return _excel(name, content, match)
    if suffix in (".parquet", ".pq"):
        return _parquet(name, content)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _json_lines(name, decode(name, content))
    return _delimited(name, decode(name, content), match)


def frame_rows(frame: "pd.DataFrame") -> Rows:
    yield 0, list(frame.columns)
    yield from enumerate(frame.astype(object).where(frame.notna(), None).to_numpy().tolist(), 1)


def decode(name: object, content: bytes) -> str:
    """A text file's content, with every line ending in ``\\n``."""
    import chardet

    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    encoding = found["encoding"] or "utf-8"
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except UnicodeError:
        raise AesbenchError(
            f"{name} is not text in one known encoding. Save it as UTF-8, or a table as .xlsx or .parquet."
        ) from None
    if not encoding.lower().startswith(("ascii", "utf")):
        log.warning("Reading %s as %s. If letters come out wrong, save it as UTF-8.", name, encoding)
    return text


def _delimited(name: str, text: str, match: Match) -> Rows:
    start = text[:20_000]
    separator = max(
        delimited.SEPARATORS,
        key=lambda each: match(islice(delimited.split(start, each, strict=False), HEADER_ROWS)),
    )
    number = 0
    try:
        for number, row in enumerate(delimited.split(text, separator), 1):
            yield number, list(map(delimited.unescape, row))
    except csv.Error as error:
        raise AesbenchError(
            f"{name}, row {number + 1}: a quoted cell is not closed properly ({error}). "
            'Inside a quoted cell, write each quote twice: "".'
        ) from None


def _json_lines(name: str, text: str) -> Rows:
    objects, decoder = {}, msgspec.json.Decoder(dict)
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                objects[number] = decoder.decode(line)
        except (msgspec.DecodeError, RecursionError) as error:
            raise AesbenchError(
                f"{name}, row {number}: {error}. JSON Lines has one object a line, and null for no value."
            ) from None
    header = list(dict.fromkeys(key for each in objects.values() for key in each))
    yield 0, header
    yield from ((number, list(map(each.get, header))) for number, each in objects.items())


def _excel(name: str, content: bytes, match: Match) -> Rows:
    import openpyxl
    from openpyxl.utils.escape import unescape

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(name, sum(member.file_size for member in archive.infolist()))
        sheets = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
        matches = [match(islice(sheet.values, HEADER_ROWS)) for sheet in sheets]
        best = [sheet for sheet, count in zip(sheets, matches, strict=True) if count == max(matches)]
        if len(best) > 1 and max(matches):
            titles = ", ".join(sheet.title for sheet in best)
            raise AesbenchError(
                f"{name} has several sheets that could be meant ({titles}). Keep one in the file."
            )
        width = max(map(len, islice(best[0].values, HEADER_ROWS)), default=0)
        for number, row in enumerate(best[0].values, 1):
            cells = [unescape(cell) if isinstance(cell, str) else cell for cell in row]
            yield number, cells + [None] * (width - len(cells))
    except AesbenchError:
        raise
    except Exception as error:  # A damaged workbook raises anything from KeyError to zlib.error.
        raise AesbenchError(f"{name} cannot be read as an Excel workbook: {error}") from None


def _parquet(name: str, content: bytes) -> Rows:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        check_size(name, sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)))
        yield 0, file.schema_arrow.names
        number = size = 0
        for batch in file.iter_batches(1024):
            size += batch.nbytes  # Repeated values are stored once, so the stated size can be far too low.
            check_size(name, size)
            yield from enumerate(zip(*(column.to_pylist() for column in batch), strict=True), number + 1)
            number += len(batch)
    except (pyarrow.ArrowException, OSError) as error:
        raise AesbenchError(f"{name} cannot be read as Parquet: {error}") from None
