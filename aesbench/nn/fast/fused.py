"""The kernels as torch operations with gradients."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from aesbench.nn import plain
from aesbench.nn.fast import kernels


def _launch(kernel: Callable[..., None], count: int, width: int, *tensors: Tensor) -> None:
    """Run a kernel of ``count`` blocks on vectors of ``width``. Tensors that it writes must be contiguous."""
    tensors = tuple(tensor.detach().contiguous() for tensor in tensors)
    if tensors[0].is_cuda:
        from aesbench.nn.fast import cuda

        cuda.launch(kernel, count, width, *tensors)
    else:
        kernel(*(tensor.numpy() for tensor in tensors))


def _product(a: Tensor, b: Tensor) -> Tensor:
    """On a CPU it is NumPy's product, since torch's runs at half speed on recent AMD processors."""
    return torch.from_numpy(a.detach().numpy() @ b.detach().numpy()) if a.is_cpu else a.bmm(b)


class _Affine(Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(values, weight)
        product = _product(values, weight)
        return product if bias is None else product.add_(bias)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (values, weight), d_out = ctx.saved_tensors, d_out.contiguous()
        d_bias = d_out.sum(1, keepdim=True) if ctx.needs_input_grad[2] else None
        return _product(d_out, weight.mT), _product(values.mT, d_out), d_bias


def affine(values: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return (_Affine.apply if values.is_cpu else plain.affine)(values, weight, bias)


class _Histogram(Function):
    @staticmethod
    def forward(ctx: Any, keys: Tensor, query: Tensor, tokens: Tensor, spans: Tensor, longest: int) -> Tensor:
        logits, histogram = keys.new_empty(len(spans), longest), keys.new_zeros(len(spans), len(keys))
        ctx.save_for_backward(*(saved := (keys, query, tokens, spans, logits, histogram)))
        _launch(kernels.histogram_forward, len(spans), len(query), *saved)
        return histogram

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_histogram: Tensor) -> tuple[Tensor | None, ...]:
        keys, query, _, spans, _, _ = saved = ctx.saved_tensors
        d_keys, (d_query, scratch) = keys.new_zeros(keys.shape), keys.new_zeros(2, len(spans), len(query))
        gradients = (d_histogram, d_keys, d_query, scratch)
        _launch(kernels.histogram_backward, len(spans), len(query), *saved, *gradients)
        return d_keys, d_query.sum(0), None, None, None


class _Pool(Function):
    @staticmethod
    def forward(ctx: Any, keys: Tensor, query: Tensor, values: Tensor, offsets: Tensor) -> Tensor:
        (copies, rows, width), count = values.shape, len(offsets) - 1
        logits, pooled = keys.new_empty(copies, rows), keys.new_zeros(copies, count, width)
        ctx.save_for_backward(*(saved := (keys, query, values, offsets, logits, pooled)))
        _launch(kernels.pool_forward, copies * count, width, *saved)
        return pooled

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_pooled: Tensor) -> tuple[Tensor | None, ...]:
        saved, (copies, count, width) = ctx.saved_tensors, d_pooled.shape
        d_keys, d_values = d_pooled.new_zeros(2, *saved[0].shape)
        d_query = d_pooled.new_zeros(d_pooled.shape)
        _launch(kernels.pool_backward, copies * count, width, *saved, d_pooled, d_keys, d_query, d_values)
        return d_keys, d_query.sum(1), d_values, None


class _Lstm(Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, recurrent: Tensor, offsets: Tensor) -> Tensor:
        copies, rows, width = inputs.shape
        gates = inputs.clone(memory_format=torch.contiguous_format)
        states = inputs.new_zeros(4, copies, rows, width // 4)
        ctx.save_for_backward(*(saved := (gates, recurrent, offsets, states)))
        _launch(kernels.lstm_forward, copies * (len(offsets) - 1), width, *saved)
        return states[0]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        gates, _, offsets, states = saved = ctx.saved_tensors
        (copies, _, width), count = gates.shape, len(offsets) - 1
        d_outputs = d_outputs.clone(memory_format=torch.contiguous_format)
        d_gates, d_cells = torch.zeros_like(gates), gates.new_zeros(copies, count, width // 4)
        _launch(kernels.lstm_backward, copies * count, width, *saved, d_outputs, d_gates, d_cells)
        return d_gates, _product(states[2].mT, d_gates), None


histogram, pool, lstm = _Histogram.apply, _Pool.apply, _Lstm.apply
