"""A folder of runs: one gzipped file each, with the record on one JSON line and its predictions on the next.

A file's name is its run's identity, so stores merge by copying.
"""

import gzip
import logging
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
from filelock import FileLock

from aesbench.files import check_format, write_atomically
from aesbench.folders import results_folder
from aesbench.results.record import FORMAT, Predictions, Record, migrated

log = logging.getLogger(__name__)
SUFFIX = ".jsonl.gz"
_LOCK, _DRAFT, _CHANGE, _REMOVED = ".change.lock", ".draft", ".change", "removed.json"


def _safe(name: str) -> str:
    return re.sub(r"[^\w+-]", "_", name)[:60]


@dataclass(frozen=True)
class Store:
    folder: Path

    @classmethod
    def local(cls) -> Self:
        """The user's own runs."""
        return cls(results_folder())

    def path(self, dataset: str, model: str, key: str) -> Path:
        return self.folder / _safe(dataset) / _safe(model) / f"{key}{SUFFIX}"

    def lock(self, dataset: str, model: str, key: str) -> Path:
        """The lock file of whoever is making this run."""
        return self.path(dataset, model, key).with_name(f".{key}.lock")

    def add(self, record: Record, predictions: Predictions) -> None:
        content = gzip.compress(msgspec.json.Encoder().encode_lines([record, predictions]), mtime=0)
        write_atomically(self.path(record.dataset, record.model, record.key), content)

    def remove(self, record: Record) -> None:
        self.path(record.dataset, record.model, record.key).unlink(missing_ok=True)

    def replace(self, runs: Iterable[tuple[Record, Predictions]], removed: Iterable[Record]) -> None:
        """Add some runs and remove others, in one step.

        The change is written to a draft folder, which one rename makes binding. If the command is stopped
        after that, whoever reads the store next carries out the rest.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / _LOCK):
            self._finish_change()
            shutil.rmtree(draft := self.folder / _DRAFT, ignore_errors=True)
            try:
                for run in runs:
                    Store(draft).add(*run)
                paths = [
                    Store(Path()).path(each.dataset, each.model, each.key).as_posix() for each in removed
                ]
                write_atomically(draft / _REMOVED, msgspec.json.encode(paths))
                draft.rename(self.folder / _CHANGE)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
            self._finish_change()
        (self.folder / _LOCK).unlink(missing_ok=True)

    def _finish_change(self) -> None:
        if not (change := self.folder / _CHANGE).exists():
            return
        if (removals := change / _REMOVED).exists():
            for path in msgspec.json.decode(removals.read_bytes()):
                (self.folder / path).unlink(missing_ok=True)
            removals.unlink()
        for path in change.glob(f"*/*/*{SUFFIX}"):
            (place := self.folder / path.relative_to(change)).parent.mkdir(parents=True, exist_ok=True)
            path.replace(place)
        shutil.rmtree(change)

    def _settle(self) -> None:
        if (self.folder / _CHANGE).exists():
            with FileLock(self.folder / _LOCK):
                self._finish_change()

    def find(self, dataset: str, model: str, key: str) -> Record | None:
        """A finished run, if the store has it."""
        self._settle()
        path = self.path(dataset, model, key)
        return _read(path) if path.exists() else None

    def records(self, dataset: str | None = None, model: str | None = None) -> Iterator[Record]:
        """Every readable run, or those of one corpus and model. A copy under another name is passed over."""
        self._settle()
        folders = "/".join(_safe(name) if name else "*" for name in (dataset, model))
        for path in sorted(self.folder.glob(f"{folders}/*{SUFFIX}")):
            if (record := _read(path)) and dataset in (None, record.dataset):
                if path == (own := self.path(record.dataset, record.model, record.key)):
                    yield record
                elif not own.exists():
                    log.warning("Ignoring %s. To use this run, rename it to %s.", path, own)

    def predictions(self, record: Record) -> Predictions:
        content = gzip.decompress(self.path(record.dataset, record.model, record.key).read_bytes())
        return msgspec.json.decode(content.splitlines()[1], type=Predictions)


def _read(path: Path) -> Record | None:
    """A file's record. The whole file is unpacked, so that its checksum shows a cut-off copy."""
    try:
        line = gzip.decompress(path.read_bytes()).partition(b"\n")[0]
        check_format(path, line, FORMAT)
        return migrated(msgspec.json.decode(line, type=Record))
    except (gzip.BadGzipFile, EOFError, zlib.error, msgspec.DecodeError) as error:
        log.warning("Ignoring the damaged run %s: %s", path, error)
        return None
