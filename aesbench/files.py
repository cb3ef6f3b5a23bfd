"""Writing files whole or not at all, checking their format, and naming things by their content."""

import hashlib
import os
import uuid
from pathlib import Path

import msgspec

from aesbench.errors import AesbenchError


class _Versioned(msgspec.Struct):
    format: int


def check_format(path: Path, content: bytes, newest: int) -> None:
    """Refuse a JSON object whose ``format`` is above ``newest``, before its other fields are looked at."""
    if msgspec.json.decode(content, type=_Versioned).format > newest:
        raise AesbenchError(f"{path} was written by a newer aesbench. Upgrade to read it.")


def write_atomically(path: Path, content: bytes) -> None:
    """Replace ``path`` in one step, so that a kill or a full disk leaves the earlier state."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def digest(*parts: object) -> str:
    """A short hash of plain values, dataclasses and arrays that is the same on every machine."""
    encoded = msgspec.json.encode(parts, enc_hook=lambda array: array.tolist(), order="deterministic")
    return hashlib.sha256(encoded).hexdigest()[:16]
