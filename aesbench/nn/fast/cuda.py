"""The primitives of ``cpu.py`` as a block of CUDA threads runs them, and the kernels built on them."""

import math
import warnings
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import torch
from numba import cuda
from numpy import float32, ndarray, uint64

from aesbench.nn.fast import kernels

WARP, MAX_THREADS, REGISTERS = 32, 512, 65536
device = cuda.jit(device=True)
# A batch fills a small part of a GPU on purpose: other runs use the rest.
warnings.filterwarnings("ignore", message=".*Grid size .* will likely result in GPU under-utilization")


@device
def blocks(count: int) -> range:
    return range(cuda.blockIdx.x, count, cuda.gridDim.x)


@device
def lanes(count: int) -> range:
    return range(uint64(cuda.threadIdx.x), uint64(count), uint64(cuda.blockDim.x))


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
def _dot(a: ndarray, b: ndarray, start: int, step: int) -> float32:
    """A ``while`` loop, because it compiles to a third of the instructions that ``range`` takes."""
    dot, k = float32(0), uint64(start)
    while k < uint64(len(a)):
        dot += a[k] * b[k]
        k += uint64(step)
    return dot


@device
def add_vector_matrix(vector: ndarray, matrix: ndarray, out: ndarray) -> None:
    for j in lanes(len(out)):
        out[j] += _dot(vector, matrix[:, j], 0, 1)


@device
def add_matrix_vector(matrix: ndarray, vector: ndarray, out: ndarray) -> None:
    lane = cuda.threadIdx.x % WARP
    for k in range(cuda.threadIdx.x // WARP, len(out), cuda.blockDim.x // WARP):
        dot = _warp_total(_dot(vector, matrix[k], lane, WARP))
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
                kernel = cuda.jit(max_registers=REGISTERS // MAX_THREADS)
                names[name] = device(twin) if name.startswith("_") else kernel(twin)
            else:
                names[name] = globals()[name]
    return names


def launch(kernel: Callable[..., None], count: int, width: int, *tensors: torch.Tensor) -> None:
    """Queue a kernel on torch's current stream, with ``count`` blocks of about ``width`` lanes."""
    gpu = tensors[0].device
    threads = min(MAX_THREADS, WARP * math.ceil(width / WARP))
    with torch.cuda.device(gpu):
        cuda.current_context(gpu.index)
        stream = cuda.external_stream(torch.cuda.current_stream().cuda_stream)
        arrays = [
            cuda.from_cuda_array_interface(each.__cuda_array_interface__, sync=False) for each in tensors
        ]
        _kernels()[kernel.__name__][count, threads, stream](*arrays)


def check() -> None:
    """Raise an error if kernels cannot be compiled here."""
    cuda.compile_ptx_for_current_device(lambda: None, ())
