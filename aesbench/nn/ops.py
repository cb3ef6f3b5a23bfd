"""Choosing between the fused operations and their plain definitions."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from types import ModuleType

import torch

from aesbench.nn import plain
from aesbench.nn.fast import fused

log = logging.getLogger(__name__)
_plain = ContextVar("plain", default=False)


@contextmanager
def plain_ops() -> Iterator[None]:
    """Use stock torch operations, which are slower but have second derivatives."""
    token = _plain.set(True)
    try:
        yield
    finally:
        _plain.reset(token)


def ops_for(device: torch.device) -> ModuleType:
    """The module whose ``affine``, ``histogram``, ``pool`` and ``lstm`` are to be used."""
    return fused if not _plain.get() and _has_kernels(device.type) else plain


@cache
def _has_kernels(device_type: str) -> bool:
    if device_type != "cuda":
        return device_type == "cpu"
    try:
        import numba_cuda  # noqa: F401

        from aesbench.nn.fast import cuda

        cuda.check()
    except Exception as error:
        extra = f"cuda{str(torch.version.cuda).partition('.')[0]}"
        log.warning("GPU training is many times faster with aesbench's '%s' extra (%s).", extra, error)
        return False
    return True
