"""The operations of the encoders, defined in stock torch.

These are differentiable to any order and run on any device. ``fused.py`` computes the same values faster.
Sequence ``s`` is the rows ``offsets[s]`` up to ``offsets[s + 1]``; rows after the last are ignored.
"""

import torch
from torch import Tensor


def affine(values: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """``values @ weight + bias`` for each copy: (copies, rows, inputs) to (copies, rows, outputs)."""
    return values.bmm(weight) if bias is None else bias.baddbmm(values, weight)


def _softmax(logits: Tensor, owner: Tensor, count: int) -> Tensor:
    """Softmax along the last dimension, among the entries with the same owner."""
    zeros = logits.new_zeros(*logits.shape[:-1], count)
    top = zeros.scatter_reduce(-1, owner.expand_as(logits), logits.detach(), "amax", include_self=False)
    mass = (logits - top[..., owner]).exp()
    return mass / zeros.index_add(-1, owner, mass).index_select(-1, owner)


def histogram(keys: Tensor, query: Tensor, tokens: Tensor, spans: Tensor, longest: int) -> Tensor:
    """For each sentence, the attention on its five-tag windows, summed by offset and tag.

    ``keys`` stacks one table for each offset. A window's logit is ``query · tanh(sum of its five rows)``.
    """
    places = spans[:, :1] + torch.arange(longest, device=spans.device)
    owner, place = (places < spans[:, 1:]).nonzero(as_tuple=True)
    offsets = torch.arange(5, device=spans.device)
    windows = places[owner, place, None] + offsets
    tags = tokens[windows.clamp(max=len(tokens) - 1)] * (windows < spans[owner, 1:])
    rows = tags + offsets * (len(keys) // 5)
    counts = keys.new_zeros(len(rows), len(keys)).scatter(1, rows, 1)
    weights = _softmax((counts @ keys).tanh() @ query, owner, len(spans))
    return keys.new_zeros(len(spans), len(keys)).index_add(0, owner, weights[:, None] * counts)


def pool(keys: Tensor, query: Tensor, values: Tensor, offsets: Tensor) -> Tensor:
    """Each sequence's mean value, weighted by the softmax of ``query · tanh(key)``."""
    owner, count = torch.repeat_interleave(offsets.diff()), len(offsets) - 1
    keys, values = keys[:, : len(owner)], values[:, : len(owner)]
    weights = _softmax((keys.tanh() * query[:, None]).sum(2), owner, count)
    return values.new_zeros(len(values), count, values.shape[2]).index_add(
        1, owner, weights[..., None] * values
    )


def lstm(inputs: Tensor, recurrent: Tensor, offsets: Tensor) -> Tensor:
    """An LSTM's outputs, given the inputs' share of its input, forget, output and cell gates."""
    (copies, rows, _), units = inputs.shape, recurrent.shape[1]
    lengths, order = offsets.diff().sort(descending=True)
    times = torch.arange(max(int(lengths[0]), 1), device=offsets.device)[:, None]
    running = times < lengths
    places = (offsets[order] + times)[running]
    output = cell = inputs.new_zeros(copies, len(lengths), units)
    outputs = []
    for step in inputs.index_select(1, places).split(list(map(int, running.sum(1).cpu())), dim=1):
        count = step.shape[1]
        i, f, o, g = step.baddbmm(output[:, :count], recurrent).chunk(4, dim=2)
        cell = f.sigmoid() * cell[:, :count] + i.sigmoid() * g.tanh()
        output = o.sigmoid() * cell.tanh()
        outputs.append(output)
    return inputs.new_zeros(copies, rows, units).index_copy(1, places, torch.cat(outputs, dim=1))
