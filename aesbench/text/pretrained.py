"""Naming vector files and pretrained encoders by what they hold."""

import hashlib
import re
from functools import cache
from pathlib import Path

from aesbench.errors import AesbenchError
from aesbench.files import digest

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_FILE_SUFFIXES = (".txt", ".vec", ".bin", ".csv", ".tsv", ".gz", ".zip")
_ENCODER_SUFFIXES = (".json", ".safetensors", ".txt", ".model")


def local_path(source: str | Path) -> Path | None:
    """The file or folder that ``source`` names, or None for a name on the Hugging Face hub."""
    path = Path(source).expanduser()
    if source and path.exists():
        return path
    if isinstance(source, str) and _HUB_NAME.fullmatch(source) and path.suffix.lower() not in _FILE_SUFFIXES:
        return None
    raise AesbenchError(f"There is no file or folder '{source}'.")


def vectors_fingerprint(source: str | Path) -> str:
    """What identifies a vector file or an encoder on any machine: its hub name, or a hash of its content."""
    path = local_path(source)
    if path is None:
        return str(source)
    if path.is_dir():
        return digest({file.name: _hash(file) for file in path.iterdir() if file.suffix in _ENCODER_SUFFIXES})
    return _hash(path)


def _hash(path: Path) -> str:
    status = path.stat()
    return _hash_once(path.resolve(), status.st_size, status.st_ctime_ns, status.st_mtime_ns)


@cache
def _hash_once(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
