"""Where corpora, caches and results live. Worker processes inherit the choice through the environment."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    """The folder of imported corpora."""
    return Path(os.environ.get("AESBENCH_DATA") or platformdirs.user_data_dir("aesbench"))


def cache_folder() -> Path:
    """The folder of everything that can be computed again."""
    return Path(os.environ.get("AESBENCH_CACHE") or platformdirs.user_cache_dir("aesbench"))


def results_folder() -> Path:
    """The folder of the user's own runs."""
    return Path(os.environ.get("AESBENCH_RESULTS") or "results")


@contextmanager
def use_folders(
    *, data: Path | str | None = None, cache: Path | str | None = None, results: Path | str | None = None
) -> Iterator[None]:
    """Use other folders inside a ``with`` block."""
    chosen = {"AESBENCH_DATA": data, "AESBENCH_CACHE": cache, "AESBENCH_RESULTS": results}
    with environment({name: str(Path(path).absolute()) for name, path in chosen.items() if path is not None}):
        yield


@contextmanager
def environment(changes: Mapping[str, str | None]) -> Iterator[None]:
    """Set environment variables inside a ``with`` block. ``None`` unsets one."""

    def apply(values: Mapping[str, str | None]) -> None:
        for name, value in values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    before = {name: os.environ.get(name) for name in changes}
    apply(changes)
    try:
        yield
    finally:
        apply(before)
