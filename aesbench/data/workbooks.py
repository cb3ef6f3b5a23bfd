"""Reading spreadsheets. Light to import.

A small workbook can unfold into gigabytes of cells, and the library that reads it ends the whole process when
memory runs out. So this file also runs as a child process, with a cap on its memory.
"""

import io
import json
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

MAX_MEMORY_BYTES = 2 * 2**30


def read_workbook(content: bytes) -> dict[str, list[tuple[int, list[object]]]]:
    """Each sheet's numbered rows that are not empty. Raises ``ValueError`` with the cause."""
    child = subprocess.run([sys.executable, "-P", __file__], input=content, capture_output=True)
    if child.returncode:
        too_large = "it has too many cells. Clear any that lie far from the table"
        raise ValueError(child.stdout.decode(errors="replace") if child.returncode == 2 else too_large)
    return json.loads(child.stdout)


def _sheets(content: bytes) -> dict[str, list]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(content)), {}
    for each in book.sheets_metadata:
        if each.typ == SheetTypeEnum.WorkSheet:
            sheet = book.get_sheet_by_name(each.name, load_merged_cells=False)
            if sheet.start:
                rows: Iterable[Any] = sheet.iter_rows(preserve_errors=True)
                sheets[each.name] = [(n, row) for n, row in enumerate(rows, 1) if row.count("") < len(row)]
    return sheets


if __name__ == "__main__":
    with suppress(ImportError, ValueError):  # Not every system has such a cap.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    try:
        # An error cell becomes its value, such as #DIV/0!, and a date its ISO form.
        print(
            json.dumps(
                _sheets(sys.stdin.buffer.read()), default=lambda cell: str(getattr(cell, "value", cell))
            )
        )
    except MemoryError:
        raise
    except Exception as error:
        print(error, end="")
        sys.exit(2)
