"""The primitives of ``cpu.py`` as a block of CUDA threads runs them, and the kernels built on them."""

import math
import warnings
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import torch
from numba import cuda
from numpy import float32, ndarray

from aesbench.nn import kernels

WARP = 32
device = cuda.jit(device=True)
# A batch fills a small part of a card on purpose: other runs use the rest.
warnings.filterwarnings("ignore", message=".*Grid size .* will likely result in GPU under-utilization")


@device
def blocks(count: int) -> range:
    return range(cuda.blockIdx.x, count, cuda.gridDim.x)


@device
def lanes(count: int) -> range:
    return range(cuda.threadIdx.x, count, cuda.blockDim.x)


@device
def sync() -> None:
    cuda.syncthreads()


@device
def _warp_total(value: float32) -> float32:
    for distance in (16, 8, 4, 2, 1):
        value += cuda.shfl_xor_sync(0xFFFFFFFF, value, distance)
    return value


@device
def total(value: float32) -> float32:
    parts = cuda.shared.array(WARP, float32)
    parts[cuda.threadIdx.x // WARP] = _warp_total(value)
    cuda.syncthreads()
    value = float32(0)
    for warp in range(cuda.blockDim.x // WARP):
        value += parts[warp]
    cuda.syncthreads()
    return value


@device
def add(vector: ndarray, index: int, value: float32) -> None:
    cuda.atomic.add(vector, index, value)


@device
def tanh(x: float32) -> float:
    return math.tanh(x)


@device
def add_vector_matrix(vector: ndarray, matrix: ndarray, out: ndarray) -> None:
    for j in lanes(len(out)):
        dot = float32(0)
        for k in range(len(vector)):
            dot += vector[k] * matrix[k, j]
        out[j] += dot


@device
def add_matrix_vector(matrix: ndarray, vector: ndarray, out: ndarray) -> None:
    lane = cuda.threadIdx.x % WARP
    for k in range(cuda.threadIdx.x // WARP, len(out), cuda.blockDim.x // WARP):
        dot = float32(0)
        for j in range(lane, len(vector), WARP):
            dot += matrix[k, j] * vector[j]
        dot = _warp_total(dot)
        if lane == 0:
            out[k] += dot


@cache
def _kernels() -> dict[str, Any]:
    """The functions of ``kernels.py``, bound to this module's primitives in place of the CPU's."""
    names = dict(vars(kernels))
    for name, value in vars(kernels).items():
        if source := getattr(value, "py_func", None):
            if source.__module__ == kernels.__name__:
                twin = FunctionType(source.__code__, names)
                names[name] = cuda.jit(twin, device=name.startswith("_"), fastmath=False)
            else:
                names[name] = globals()[name]
    return names


def launch(kernel: Callable[..., None], count: int, width: int, *tensors: torch.Tensor) -> None:
    """Queue a kernel on torch's current stream, with ``count`` blocks of about ``width`` lanes."""
    card = tensors[0].device
    threads = min(512, WARP * math.ceil(width / WARP))
    with cuda.gpus[card.index]:
        stream = cuda.external_stream(torch.cuda.current_stream(card).cuda_stream)
        arrays = [
            cuda.from_cuda_array_interface(each.__cuda_array_interface__, sync=False) for each in tensors
        ]
        _kernels()[kernel.__name__][max(count, 1), threads, stream](*arrays)
