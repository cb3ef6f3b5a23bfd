"""Numbers as people write them in a table."""

import math
import re
import unicodedata

DASHES = str.maketrans("\u2212\u2013\u2010\u2011", "----")
_POINTS = str.maketrans(",\uff0c\uff0e", "...")
_GAPS = {"", "-", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none"}
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?P<gap>[,. '\u202f])\d{3}(?:(?P=gap)\d{3})*(?P<decimals>[.,]\d+)?")
_FRACTION = re.compile(r"(\d*) ?([¼½¾])")


def is_gap(cell: str) -> bool:
    """Whether a cell is empty or says that there is no value."""
    return cell.lower().translate(DASHES) in _GAPS


def parse_number(cell: str) -> float | None:
    """A cell's number, with a decimal point or comma. NaN if it marks a gap, ``None`` if it is other text."""
    if is_gap(cell):
        return math.nan
    if fraction := _FRACTION.fullmatch(cell.replace(" 1/2", "½")):
        return float(fraction[1] or 0) + unicodedata.numeric(fraction[2])
    try:
        value = float(cell.translate(DASHES).translate(_POINTS))
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in cell else None


def readings_of(cell: str) -> set[float]:
    """Every number that a cell can mean: ``1,000`` is one or a thousand."""
    found = [parse_number(cell)]
    if grouped := _GROUPED.fullmatch(cell):
        decimals = grouped["decimals"] or ""
        found.append(parse_number(cell.removesuffix(decimals).replace(grouped["gap"], "") + decimals))
    return {value for value in found if value is not None and not math.isnan(value)}
