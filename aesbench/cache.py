"""The disk cache, shared between runs, threads and processes.

Its files are private to the user and carry checksums. Where it cannot or may not be written, work goes on
without it.
"""

import io
import logging
import os
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock

from aesbench.files import digest, write_atomically
from aesbench.folders import cache_folder

log = logging.getLogger(__name__)
# The number of open ``read_only_cache`` blocks. It is in the environment so that child processes inherit it.
_READ_ONLY = "AESBENCH_CACHE_READ_ONLY"
_counting = threading.Lock()


def cached(kind: str, key: object, compute: Callable[[], Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The arrays that ``compute`` returns, computed once for each ``key``.

    ``key`` must hold everything that the result depends on. Whoever asks while another is computing waits.
    """
    path = cache_folder() / kind / f"{digest(key)}.npz"
    with writing(path) as allowed:
        with suppress(OSError):
            if content := unsealed(path.read_bytes()):
                return dict(np.load(io.BytesIO(content), allow_pickle=False))
        arrays = dict(compute())
        if allowed:
            try:
                write_atomically(path, sealed(_npz(arrays)), private=True)
            except OSError as error:
                warn_unwritable(error.strerror)
        return arrays


@contextmanager
def read_only_cache() -> Iterator[None]:
    """Inside this block, no thread or child process adds to the cache. Use it around private essays."""
    _count_read_only(1)
    try:
        yield
    finally:
        _count_read_only(-1)


@contextmanager
def writing(path: Path) -> Iterator[bool]:
    """Hold the lock of a cache file, and say whether the file may be written. Every writer asks here."""
    with ExitStack() as stack:
        allowed = _READ_ONLY not in os.environ
        if allowed:
            try:
                private_folder(path.parent)
                stack.enter_context(FileLock(path.with_suffix(".lock"), mode=0o600))
            except OSError as error:
                allowed = False
                warn_unwritable(error.strerror)
        yield allowed


def private_folder(folder: Path) -> Path:
    """Make a subfolder of the cache, which only the user can open."""
    cache_folder().mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with suppress(OSError):  # Some disks have no permissions.
        if folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
    return folder


def sealed(content: bytes, key: bytes = b"") -> bytes:
    """The content, followed by a checksum of it and of the key that it is stored under."""
    return content + zlib.crc32(content, zlib.crc32(b"aesbench" + key)).to_bytes(4)


def unsealed(stored: bytes, key: bytes = b"") -> bytes | None:
    """What was ``sealed``, or ``None`` if it is damaged."""
    content = stored[:-4]
    return content if sealed(content, key) == stored else None


@cache
def warn_unwritable(cause: str) -> None:
    """Say so once for each cause."""
    log.warning("Cannot write to the cache in %s (%s), so work is not kept.", cache_folder(), cause)


def _count_read_only(change: int) -> None:
    with _counting:
        if blocks := int(os.environ.get(_READ_ONLY, 0)) + change:
            os.environ[_READ_ONLY] = str(blocks)
        else:
            del os.environ[_READ_ONLY]


def _npz(arrays: Mapping[str, np.ndarray]) -> bytes:
    """``np.savez`` without pickles, which it can refuse only from NumPy 2.2 on."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
    return content.getvalue()
