"""The primitives that kernels are written in, as one CPU thread runs them. ``cuda.py`` has their twins.

A kernel loops over independent ``blocks``. Within one, the ``lanes`` of a vector may run in parallel.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numpy import float32, ndarray, uint64

from aesbench.folders import cache_folder

# These kernels allocate nothing, so Numba's reference counting (_nrt) is off.
_OPTIONS = {"fastmath": True, "error_model": "numpy", "_nrt": False}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the result in aesbench's cache folder if that can be written.

    Numba's own choice is a folder beside this file, which would outlive ``pip uninstall``.
    """
    configured = numba.config.CACHE_DIR
    folder = Path(configured or cache_folder() / "numba")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return numba.njit(nogil=True, **_OPTIONS)(function)
    numba.config.CACHE_DIR = str(folder)
    try:
        return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = configured


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    return numba.njit(forceinline=True, **_OPTIONS)(function)


@inlined
def blocks(count: int) -> range:
    return range(count)


@inlined
def lanes(count: int) -> range:
    """The indices are unsigned: the check for negative ones would turn vector loads into gathers."""
    return range(uint64(count))


@inlined
def sync() -> None:
    """Wait until every lane of the block has got here."""


@inlined
def total(value: float32) -> float32:
    """The sum of every lane's value."""
    return value


@inlined
def add(vector: ndarray, index: int, value: float32) -> None:
    """Add to an element that other blocks add to as well."""
    vector[index] += value


@inlined
def tanh(x: float32) -> float32:
    """The usual 13/6 rational approximation, exact to float32 rounding. Unlike libm's, it vectorises."""
    x = min(max(x, float32(-7.9053111)), float32(7.9053111))
    y = x * x
    p = float32(2.00018790482477e-13) + y * float32(-2.76076847742355e-16)
    p = float32(-8.60467152213735e-11) + y * p
    p = float32(5.12229709037114e-08) + y * p
    p = float32(1.48572235717979e-05) + y * p
    p = float32(6.37261928875436e-04) + y * p
    p = float32(4.89352455891786e-03) + y * p
    q = float32(1.18534705686654e-04) + y * float32(1.19825839466702e-06)
    q = float32(2.26843463243900e-03) + y * q
    q = float32(4.89352518554385e-03) + y * q
    return x * p / q


@inlined
def add_vector_matrix(vector: ndarray, matrix: ndarray, out: ndarray) -> None:
    """``out += vector @ matrix``, four rows at a time to save on stores."""
    rest = len(vector) % 4
    for k in range(rest):
        for j in lanes(len(out)):
            out[j] += vector[k] * matrix[k, j]
    for k in range(rest, len(vector), 4):
        a, b, c, d = vector[k], vector[k + 1], vector[k + 2], vector[k + 3]
        for j in lanes(len(out)):
            out[j] += a * matrix[k, j] + b * matrix[k + 1, j] + c * matrix[k + 2, j] + d * matrix[k + 3, j]


@inlined
def add_matrix_vector(matrix: ndarray, vector: ndarray, out: ndarray) -> None:
    """``out += matrix @ vector``."""
    for k in range(len(out)):
        dot = float32(0)
        for j in lanes(len(vector)):
            dot += matrix[k, j] * vector[j]
        out[k] += dot
