"""A cache with one entry for each text, so that any subset of a corpus finds its earlier work."""

import hashlib
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Generic, TypeVar

from aesbench.cache import sealed, unsealed, warn_unwritable, writing
from aesbench.files import digest
from aesbench.folders import cache_folder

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
        path = cache_folder() / self._kind / f"{digest(key)}.db"
        known = self._memory.setdefault(path, {})
        if missing := [text for text in texts if text not in known]:
            with self._lock:
                if missing := self._recall(path, list(dict.fromkeys(missing))):
                    self._compute(path, missing, compute)
        return [known[text] for text in texts]

    def _compute(self, path: Path, texts: list[str], compute: Compute) -> None:
        with writing(path) as allowed:
            if missing := self._recall(path, texts):
                for batch in compute(missing):
                    self._memory[path].update({text: self._decode(value) for text, value in batch.items()})
                    if allowed:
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
    """The stored values. SQLite does not notice damage inside a value, so each has a checksum."""
    found = {}
    with suppress(sqlite3.Error), _opened(path) as database:  # It may be absent, busy or damaged.
        database.execute("BEGIN")  # One file lock for all the look-ups.
        for text in texts:
            key = _hash(text)
            row = database.execute("SELECT CAST(value AS BLOB) FROM entries WHERE hash = ?", [key]).fetchone()
            if row and row[0] and (value := unsealed(row[0], key)) is not None:
                found[text] = value
    return found


def _write(path: Path, values: Mapping[str, bytes]) -> None:
    rows = [(key := _hash(text), sealed(value, key)) for text, value in values.items()]
    try:
        if not path.exists():
            path.touch(0o600)
        with _opened(path) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS entries (hash BLOB PRIMARY KEY, value BLOB)")
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)
    except (sqlite3.Error, OSError) as error:
        warn_unwritable(str(error))


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection to a file that exists. One that turns out to be damaged is removed, to be built again."""
    try:
        with closing(
            sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", timeout=60, uri=True)
        ) as database:
            yield database
    except sqlite3.DatabaseError as error:
        if not isinstance(error, sqlite3.OperationalError):  # That one means absent, busy or read-only.
            with suppress(OSError):
                path.unlink()
        raise
