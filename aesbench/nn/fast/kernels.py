"""The loops over packed sequences, written once and compiled by Numba for the CPU and for CUDA.

Sequence ``s`` is the rows ``offsets[s]`` up to ``offsets[s + 1]``. A leading dimension holds copies of a
layer with different weights. ``d_x`` is the gradient of ``x``. Results and gradients arrive zeroed.
"""

import math

from numpy import float32, int64, ndarray

from aesbench.nn.fast.cpu import (
    add,
    add_matrix_vector,
    add_vector_matrix,
    blocks,
    compiled,
    inlined,
    lanes,
    sync,
    tanh,
    total,
)

ZERO, HALF, ONE = float32(0), float32(0.5), float32(1)


@inlined
def _sigmoid(x: float32) -> float32:
    return HALF + HALF * tanh(HALF * x)


@inlined
def _log_sum_exp(logits: ndarray) -> float32:
    top, mass = float32(-1e30), ZERO
    for t in range(len(logits)):
        top = max(top, logits[t])
    for t in range(len(logits)):
        mass += float32(math.exp(logits[t] - top))
    return top + float32(math.log(max(mass, ONE)))


@inlined
def _dot(a: ndarray, b: ndarray) -> float32:
    part = ZERO
    for j in lanes(len(a)):
        part += a[j] * b[j]
    return total(part)


@inlined
def _row(tags: ndarray, t: int, offset: int, rows: int) -> int:
    """The row, in five stacked tables, of the tag at ``t + offset``. Tag 0 pads the sentence's end."""
    return offset * (rows // 5) + (tags[t + offset] if t + offset < len(tags) else 0)


@inlined
def _window(tags: ndarray, t: int, rows: int) -> tuple[int, int, int, int, int]:
    a, b, c = _row(tags, t, 0, rows), _row(tags, t, 1, rows), _row(tags, t, 2, rows)
    return a, b, c, _row(tags, t, 3, rows), _row(tags, t, 4, rows)


@compiled
def histogram_forward(
    keys: ndarray, query: ndarray, tokens: ndarray, spans: ndarray, logits: ndarray, histogram: ndarray
) -> None:
    for s in blocks(len(spans)):
        tags = tokens[spans[s, 0] : spans[s, 1]]
        for t in range(len(tags)):
            a, b, c, d, e = _window(tags, t, len(keys))
            part = ZERO
            for j in lanes(len(query)):
                part += query[j] * tanh(keys[a, j] + keys[b, j] + keys[c, j] + keys[d, j] + keys[e, j])
            logits[s, t] = total(part)
        norm = _log_sum_exp(logits[s, : len(tags)])
        for t in range(len(tags)):
            weight = float32(math.exp(logits[s, t] - norm))
            for offset in lanes(5):
                histogram[s, _row(tags, t, int64(offset), len(keys))] += weight


@compiled
def histogram_backward(
    keys: ndarray,
    query: ndarray,
    tokens: ndarray,
    spans: ndarray,
    logits: ndarray,
    histogram: ndarray,
    d_histogram: ndarray,
    d_keys: ndarray,
    d_query: ndarray,
    scratch: ndarray,
) -> None:
    for s in blocks(len(spans)):
        tags, d_counts, d_key = tokens[spans[s, 0] : spans[s, 1]], d_histogram[s], scratch[s]
        norm, mean = _log_sum_exp(logits[s, : len(tags)]), _dot(histogram[s], d_counts)
        for t in range(len(tags)):
            a, b, c, d, e = window = _window(tags, t, len(keys))
            d_weight = d_counts[a] + d_counts[b] + d_counts[c] + d_counts[d] + d_counts[e]
            d_logit = float32(math.exp(logits[s, t] - norm)) * (d_weight - mean)
            for j in lanes(len(query)):
                d_key[j] = tanh(keys[a, j] + keys[b, j] + keys[c, j] + keys[d, j] + keys[e, j])
            for j in lanes(len(query)):
                d_query[s, j] += d_logit * d_key[j]
                d_key[j] = d_logit * query[j] * (ONE - d_key[j] * d_key[j])
            for row in window:
                for j in lanes(len(query)):
                    add(d_keys[row], j, d_key[j])


@compiled
def pool_forward(
    keys: ndarray, query: ndarray, values: ndarray, offsets: ndarray, logits: ndarray, pooled: ndarray
) -> None:
    copies, count, width = pooled.shape
    for block in blocks(copies * count):
        r, s = block // count, block % count
        start, stop = offsets[s], offsets[s + 1]
        for t in range(start, stop):
            part = ZERO
            for j in lanes(width):
                part += query[r, j] * tanh(keys[r, t, j])
            logits[r, t] = total(part)
        norm = _log_sum_exp(logits[r, start:stop])
        for t in range(start, stop):
            weight = float32(math.exp(logits[r, t] - norm))
            for j in lanes(width):
                pooled[r, s, j] += weight * values[r, t, j]


@compiled
def pool_backward(
    keys: ndarray,
    query: ndarray,
    values: ndarray,
    offsets: ndarray,
    logits: ndarray,
    pooled: ndarray,
    d_pooled: ndarray,
    d_keys: ndarray,
    d_query: ndarray,
    d_values: ndarray,
) -> None:
    copies, count, width = pooled.shape
    for block in blocks(copies * count):
        r, s = block // count, block % count
        start, stop = offsets[s], offsets[s + 1]
        norm, mean = _log_sum_exp(logits[r, start:stop]), _dot(pooled[r, s], d_pooled[r, s])
        for t in range(start, stop):
            weight = float32(math.exp(logits[r, t] - norm))
            d_logit = weight * (_dot(values[r, t], d_pooled[r, s]) - mean)
            for j in lanes(width):
                key = tanh(keys[r, t, j])
                d_query[r, s, j] += d_logit * key
                d_keys[r, t, j] = d_logit * query[r, j] * (ONE - key * key)
            for j in lanes(width):
                d_values[r, t, j] = weight * d_pooled[r, s, j]


@compiled
def lstm_forward(gates: ndarray, recurrent: ndarray, offsets: ndarray, states: ndarray) -> None:
    """``gates`` starts as the inputs' share of the input, forget, output and cell gates.

    ``states`` gets each step's output and cell, then the output and cell that came before it.
    """
    count, units = len(offsets) - 1, recurrent.shape[1]
    for block in blocks(len(gates) * count):
        r, s = block // count, block % count
        outputs, cells, last_outputs, last_cells = states[0, r], states[1, r], states[2, r], states[3, r]
        for t in range(offsets[s], offsets[s + 1]):
            step = gates[r, t]
            if t > offsets[s]:
                add_vector_matrix(outputs[t - 1], recurrent[r], step)
                for j in lanes(units):
                    last_outputs[t, j], last_cells[t, j] = outputs[t - 1, j], cells[t - 1, j]
            for j in lanes(3 * units):
                step[j] = _sigmoid(step[j])
            sync()
            i, f, o, g = step, step[units:], step[2 * units :], step[3 * units :]
            for j in lanes(units):
                g[j] = tanh(g[j])
            for j in lanes(units):
                cells[t, j] = f[j] * last_cells[t, j] + i[j] * g[j]
            for j in lanes(units):
                outputs[t, j] = o[j] * tanh(cells[t, j])
            sync()


@compiled
def lstm_backward(
    gates: ndarray,
    recurrent: ndarray,
    offsets: ndarray,
    states: ndarray,
    d_outputs: ndarray,
    d_gates: ndarray,
    d_cells: ndarray,
) -> None:
    """``d_outputs`` also collects what flows back through the recurrence."""
    count, units = len(offsets) - 1, recurrent.shape[1]
    for block in blocks(len(gates) * count):
        r, s = block // count, block % count
        cells, last_cells, d_cell = states[1, r], states[3, r], d_cells[r, s]
        for t in range(offsets[s + 1] - 1, offsets[s] - 1, -1):
            step, d_step, d_output = gates[r, t], d_gates[r, t], d_outputs[r, t]
            i, f, o, g = step, step[units:], step[2 * units :], step[3 * units :]
            d_i, d_f, d_o, d_g = d_step, d_step[units:], d_step[2 * units :], d_step[3 * units :]
            for j in lanes(units):
                squashed = tanh(cells[t, j])
                d_o[j] = d_output[j] * squashed * o[j] * (ONE - o[j])
                d_cell[j] += d_output[j] * o[j] * (ONE - squashed * squashed)
            for j in lanes(units):
                d_i[j] = d_cell[j] * g[j] * i[j] * (ONE - i[j])
            for j in lanes(units):
                d_g[j] = d_cell[j] * i[j] * (ONE - g[j] * g[j])
            for j in lanes(units):
                d_cell[j] *= f[j]
                d_f[j] = d_cell[j] * last_cells[t, j] * (ONE - f[j])
            sync()
            if t > offsets[s]:
                add_matrix_vector(recurrent[r], d_step, d_outputs[r, t - 1])
                sync()
