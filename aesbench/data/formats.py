"""The formats of tables, each read into numbered rows of cells."""

import csv
import io
import zipfile
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import msgspec

from aesbench.data import delimited
from aesbench.data.archives import File, check_size
from aesbench.data.decoding import decode
from aesbench.errors import AesbenchError

if TYPE_CHECKING:
    import pandas as pd

Rows = Iterator[tuple[int, Sequence[object]]]
# Given a row, how well it fits as the header that is looked for.
Fit = Callable[[Sequence[object]], int]
HEADER_ROWS = 30
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_JSON = (".json", ".jsonl", ".jsonlines", ".ndjson", ".jl")
TABLES = (".csv", ".tsv", *_WORKBOOKS, *_PARQUET, *_JSON)


def sheets_of(file: File, fit: Fit) -> dict[str, Rows]:
    """A file's tables by name, in the format that its extension names; by default, CSV with any separator."""
    name, content = str(file), file.read()
    if file.suffix in _WORKBOOKS:
        return _workbook(name, content)
    if file.suffix in _PARQUET:
        return {name: _parquet(name, content)}
    text = decode(name, content)
    return {name: _json(name, text) if file.suffix in _JSON else _delimited(name, text, fit)}


def frame_rows(frame: "pd.DataFrame") -> Rows:
    """A data frame's rows. An index that has a name counts as a column."""
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])
    yield 0, list(frame.columns)
    yield from enumerate(frame.astype(object).where(frame.notna(), None).to_numpy().tolist(), 1)


def _delimited(name: str, text: str, fit: Fit) -> Rows:
    def merit(separator: str) -> tuple[int, int]:
        """The best header that it gives, and then the most cells in the first row."""
        rows = list(islice(delimited.split(text[:20_000], separator, strict=False), HEADER_ROWS))
        return max(map(fit, rows), default=0), len(next(filter(any, rows), ()))

    number = 0
    try:
        for number, row in enumerate(delimited.split(text, max(delimited.SEPARATORS, key=merit)), 1):
            yield number, list(map(delimited.unescape, row))
    except csv.Error as error:
        raise AesbenchError(
            f"{name}, row {number + 1}: a quoted cell is not closed properly ({error}). "
            'Inside a quoted cell, write each quote twice: "".'
        ) from None


def _json(name: str, text: str) -> Rows:
    objects = _json_objects(name, text)
    header = list(dict.fromkeys(key for each in objects.values() for key in each))
    yield 0, header
    yield from ((number, list(map(each.get, header))) for number, each in objects.items())


def _json_objects(name: str, text: str) -> dict[int, dict]:
    """The objects of an array, which may stand under one key, or else of JSON Lines."""
    objects, where = {}, name
    try:
        if text.lstrip().startswith("["):
            return dict(enumerate(msgspec.json.decode(text, type=list[dict]), 1))
        if text.lstrip().partition("\n")[0].rstrip().endswith("}"):
            for number, line in enumerate(text.split("\n"), 1):
                if line.strip():
                    where = f"{name}, row {number}"
                    objects[number] = msgspec.json.decode(line, type=dict)
        elif text.strip():
            objects[1] = msgspec.json.decode(text, type=dict)
        values = next(iter(objects.values())).values() if len(objects) == 1 else ()
        arrays = [each for each in values if each and isinstance(each, list) and isinstance(each[0], dict)]
        return dict(enumerate(msgspec.convert(arrays[0], list[dict]), 1)) if len(arrays) == 1 else objects
    except (msgspec.DecodeError, RecursionError) as error:
        raise AesbenchError(
            f"{where}: {error}. Give an array of objects or one object a line, with null for no value."
        ) from None


def _workbook(name: str, content: bytes) -> dict[str, Rows]:
    from aesbench.data.workbooks import read_workbook

    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                check_size(name, sum(member.file_size for member in archive.infolist()))
        sheets = {title: rows for title, rows in read_workbook(content).items() if rows}
    except (ValueError, zipfile.BadZipFile) as error:
        raise AesbenchError(f"{name} cannot be read as a workbook: {error}.") from None
    return {f"{name}, sheet {title}" if len(sheets) > 1 else name: iter(sheets[title]) for title in sheets}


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
