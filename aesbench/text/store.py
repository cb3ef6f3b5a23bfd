"""A cache with one entry for each text, so that any subset of a corpus finds its earlier work."""

import hashlib
import logging
import sqlite3
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock

from aesbench.files import digest
from aesbench.folders import cache_folder

log = logging.getLogger(__name__)
T = TypeVar("T")
Compute = Callable[[list[str]], Iterable[Mapping[str, bytes]]]


class TextStore(Generic[T]):
    """Values by text, kept in memory and in one SQLite file for each key. Threads and processes share it."""

    def __init__(self, kind: str, decode: Callable[[bytes], T]) -> None:
        self._kind, self._decode = kind, decode
        self._memory: dict[Path, dict[str, T]] = {}
        self._lock = threading.Lock()

    def get(self, key: object, texts: Sequence[str], compute: Compute) -> list[T]:
        """The value of each text. ``key`` must hold everything else that the values depend on.

        ``compute`` is given the distinct texts that have no value yet, and yields their encoded values in
        batches. Each batch is saved as it comes. Whoever needs more while another is computing waits.
        """
        path = cache_folder() / self._kind / f"{digest(key)}.sqlite"
        known = self._memory.setdefault(path, {})
        if missing := [text for text in texts if text not in known]:
            with self._lock:
                if missing := self._recall(path, list(dict.fromkeys(missing))):
                    self._compute(path, missing, compute)
        return [known[text] for text in texts]

    def _compute(self, path: Path, texts: list[str], compute: Compute) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if missing := self._recall(path, texts):
                for batch in compute(missing):
                    self._memory[path].update({text: self._decode(value) for text, value in batch.items()})
                    _write(path, batch)

    def _recall(self, path: Path, texts: list[str]) -> list[str]:
        """Load what the file has of these texts, and return the rest."""
        known = self._memory[path]
        stored = _read(path, [text for text in texts if text not in known])
        known.update({text: self._decode(value) for text, value in stored.items()})
        return [text for text in texts if text not in known]


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]


def _read(path: Path, texts: list[str]) -> dict[str, bytes]:
    if not (texts and path.exists()):
        return {}
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.execute("BEGIN")  # One file lock for all the look-ups.
            query = "SELECT value FROM entries WHERE hash = ?"
            return {text: row[0] for text in texts for row in database.execute(query, [_hash(text)])}
    except sqlite3.OperationalError:  # Busy, or still without its table.
        return {}
    except sqlite3.DatabaseError:  # Damaged, so it is built again.
        path.unlink(missing_ok=True)
        return {}


def _write(path: Path, values: Mapping[str, bytes]) -> None:
    rows = [(_hash(text), value) for text, value in values.items()]
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS entries (hash BLOB PRIMARY KEY, value BLOB)")
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)
    except sqlite3.Error as error:
        log.warning("Could not write to the cache: %s", error)
