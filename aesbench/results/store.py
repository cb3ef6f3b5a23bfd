"""A folder of runs: one gzipped file each, with the record on one JSON line and its predictions on the next.

A file's name is its run's identity, so stores merge by copying.
"""

import gzip
import logging
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec

from aesbench.files import check_format, write_atomically
from aesbench.folders import results_folder
from aesbench.results.record import FORMAT, Predictions, Record, migrated

log = logging.getLogger(__name__)
SUFFIX = ".jsonl.gz"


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

    def find(self, dataset: str, model: str, key: str) -> Record | None:
        """A finished run, if the store has it."""
        path = self.path(dataset, model, key)
        return _read(path) if path.exists() else None

    def records(self, dataset: str | None = None) -> Iterator[Record]:
        """Every readable run, or those of one corpus."""
        for path in sorted(self.folder.glob(f"{_safe(dataset) if dataset else '*'}/*/*{SUFFIX}")):
            if (record := _read(path)) and dataset in (None, record.dataset):
                yield record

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
