"""Writing files whole or not at all, checking their format, and naming things by their content."""

import hashlib
import os
import uuid
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

import msgspec

from aesbench.errors import AesbenchError


class _Versioned(msgspec.Struct):
    format: int


def check_format(path: Path, content: bytes, newest: int) -> None:
    """Refuse a JSON object whose ``format`` is above ``newest``, before its other fields are looked at."""
    if msgspec.json.decode(content, type=_Versioned).format > newest:
        raise AesbenchError(f"{path} was written by a newer aesbench. Upgrade to read it.")


def write_atomically(path: Path, content: bytes, *, private: bool = False) -> None:
    """Replace ``path`` in one step, so that a kill or a full disk leaves the earlier state.

    A ``private`` file, and its folder if that is new, can be read by the user alone.
    """
    path.parent.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
    prefix, mode = f".{digest(os.fsencode(path.name))}-", 0o600 if private else 0o666
    draft = path.with_name(f"{prefix}{uuid.uuid4().hex}.tmp")
    try:
        if not _write_unnamed(draft, content, mode):
            with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
                _write_through(file, content)
        with suppress(FileNotFoundError):  # Another writer has just finished, and its file stays.
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    for left_by_a_kill in path.parent.glob(f"{prefix}*.tmp"):
        with suppress(OSError):
            left_by_a_kill.unlink()


def _write_unnamed(draft: Path, content: bytes, mode: int) -> bool:
    """Write a file that gets its name only once it is whole, so that a kill leaves nothing behind.

    Linux can do that on most local disks. Elsewhere this returns ``False``.
    """
    with suppress(AttributeError, OSError), ExitStack() as stack:
        folder = os.open(draft.parent, os.O_RDONLY)
        stack.callback(os.close, folder)
        file = stack.enter_context(os.fdopen(os.open(draft.parent, os.O_TMPFILE | os.O_WRONLY, mode), "wb"))
        _write_through(file, content)
        os.link(f"/proc/self/fd/{file.fileno()}", draft.name, dst_dir_fd=folder)
        return True
    return False


def _write_through(file: BinaryIO, content: bytes) -> None:
    file.write(content)
    file.flush()
    os.fsync(file.fileno())


def digest(*parts: object) -> str:
    """A short hash of plain values, dataclasses and arrays that is the same on every machine."""
    encoded = msgspec.json.encode(parts, enc_hook=lambda array: array.tolist(), order="deterministic")
    return hashlib.sha256(encoded).hexdigest()[:16]
