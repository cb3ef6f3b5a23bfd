"""The error that users are meant to read."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice


class AesbenchError(Exception):
    """A problem that the user can fix. The command line prints its message without a traceback."""

    def __str__(self) -> str:
        return re.sub(r"//[^/\s]*@", "//***@", super().__str__())  # It may quote a URL with a password.


def unknown(kind: str, name: str, valid: Iterable[str]) -> AesbenchError:
    """An error for a mistyped name, with the nearest valid one or else the valid ones."""
    names = list(valid)
    if nearest := get_close_matches(name.lower(), names, n=1):
        return AesbenchError(f"Unknown {kind} '{name}'. Did you mean '{nearest[0]}'?")
    choices = f"Choose from: {first_few(names, 25)}." if names else "There are none."
    return AesbenchError(f"Unknown {kind} '{name}'. {choices}")


def first_few(items: Iterable[object], limit: int = 5) -> str:
    """The first items, comma-separated, and a count of the rest."""
    rest = iter(items)
    shown = ", ".join(str(item) for item in islice(rest, limit))
    more = sum(1 for _ in rest)
    return f"{shown} and {more} more" if more else shown
