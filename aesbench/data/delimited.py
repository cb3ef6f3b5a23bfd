"""CSV and its relatives, as text. Light to import."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

SEPARATORS = (",", "\t", ";", "|")
_FORMULA = re.compile(r"(?!-[\d.]+\Z)'*[=+\-@\t\r]")
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')


def render_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no text can be taken for a formula.

    Such text gets a leading apostrophe, as in a spreadsheet, and ``read_table`` takes it off again.
    """
    content = io.StringIO()
    csv.writer(content, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in (header, *rows)
    )
    return content.getvalue()


def unescape(cell: str) -> str:
    """A cell without the apostrophe that kept it from being a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def split(text: str, separator: str, strict: bool = True) -> Iterator[list[str]]:
    """The rows of a text whose lines end in ``\\n``."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    if separator != "\t":
        return rows
    # Scripts often write TSV with no quoting. If every line is a whole row, or the quotes make no sense as
    # quoting, then they are just text.
    lines = text.split("\n")
    if len({line.count("\t") for line in lines if line.strip()}) > 1:
        with suppress(csv.Error):
            return iter(list(rows))
    return (list(map(_unquote, line.split("\t"))) for line in lines)


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell
