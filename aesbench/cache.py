"""A disk cache of arrays, shared between runs, threads and processes."""

import io
import logging
import zipfile
from collections.abc import Callable, Mapping

import numpy as np
from filelock import FileLock

from aesbench.files import digest, write_atomically
from aesbench.folders import cache_folder

log = logging.getLogger(__name__)


def cached(kind: str, key: object, compute: Callable[[], Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The arrays that ``compute`` returns, computed once for each ``key``.

    ``key`` must hold everything that the result depends on. Whoever asks while another is computing waits.
    """
    path = cache_folder() / kind / f"{digest(key)}.npz"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        try:
            with np.load(path, allow_pickle=False) as stored:
                return dict(stored)
        except (OSError, EOFError, ValueError, zipfile.BadZipFile):
            pass  # Missing or damaged: either way it is computed again.
        arrays = dict(compute())
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, **arrays)
        try:
            write_atomically(path, content.getvalue())
        except OSError as error:
            log.warning("Could not write to the cache: %s", error)
        return arrays
