"""The packed, folded encoders against a padded and masked reference made of stock layers."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import conv1d, pad

from aesbench.nn import (
    Batch,
    EssayTensors,
    FlatEncoder,
    HierarchicalEncoder,
    NeuralSettings,
    Randomness,
    plain_ops,
)

VOCABULARY = 30
CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA"))
SMALL = NeuralSettings(embedding_size=7, kernel_size=3, filters=9, lstm_units=6, attention_bias=False)


def random_essays(seed):
    """Essays as lists of sentences, among them an empty essay, a one-token essay and a long one."""
    rng = np.random.default_rng(seed)
    counts = [*rng.integers(1, 8, 5), 40]
    essays = [[rng.integers(1, VOCABULARY, rng.integers(1, 51)) for _ in range(count)] for count in counts]
    return [[], [np.array([3])], *essays]


def tensors(essays, words, device):
    sentences = [sentence for essay in essays for sentence in essay]
    offsets = [np.cumsum([0, *map(len, parts)]) for parts in (sentences, essays)]
    nothing = np.zeros((len(essays), 0))
    return EssayTensors(np.concatenate(sentences), *offsets, nothing, nothing, words=words, device=device)


def padded(sequences):
    values = nn.utils.rnn.pad_sequence(sequences, batch_first=True)
    return values, torch.arange(values.shape[1]) < torch.tensor([len(each) for each in sequences])[:, None]


def attend(weights, layer, copy, values, mask):
    keys = values @ weights[f"{layer}.weight"][copy]
    if f"{layer}.bias" in weights:
        keys = keys + weights[f"{layer}.bias"][copy]
    logits = (keys.tanh() @ weights[f"{layer}.query"][copy]).masked_fill(~mask, -1e30)
    return ((logits.softmax(dim=1) * mask)[..., None] * values).sum(dim=1)


def stock_lstm(weights, copy, values):
    def reordered(gates):  # Torch's order is input, forget, cell, output.
        return torch.cat([gates.chunk(4, dim=-1)[k] for k in (0, 1, 3, 2)], dim=-1)

    weight, recurrent, bias = (
        reordered(weights[f"lstm.{name}"][copy]) for name in ("weight", "recurrent", "bias")
    )
    state = {
        "weight_ih_l0": weight.T,
        "weight_hh_l0": recurrent.T,
        "bias_ih_l0": bias[0],
        "bias_hh_l0": 0 * bias[0],
    }
    lstm = nn.LSTM(len(weight), len(recurrent), batch_first=True).double()
    return torch.func.functional_call(lstm, state, values)[0]


def reference(weights, essays, flat):
    if flat:
        sequences = [np.concatenate([np.zeros(0, int), *essay]) for essay in essays]
    else:
        sequences = [sentence for essay in essays for sentence in essay]
    tokens, mask = padded([torch.tensor(sequence) for sequence in sequences])
    embedded = pad((weights["embedding"][tokens] * mask[..., None]).mT, (0, len(weights["kernel"]) - 1))
    windows = conv1d(embedded, weights["kernel"].permute(2, 1, 0), weights["bias"]).mT
    if flat:
        return (stock_lstm(weights, 0, windows) * mask[..., None]).sum(1)[None] / mask.sum(1).clamp(min=1)[
            :, None
        ]
    sentences, mask = padded(
        attend(weights, "over_tokens", 0, windows, mask).split([len(each) for each in essays])
    )
    copies = range(len(weights["lstm.weight"]))
    return torch.stack(
        [attend(weights, "over_sentences", k, stock_lstm(weights, k, sentences), mask) for k in copies]
    )


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("operations", [nullcontext, plain_ops])
@pytest.mark.parametrize(("settings", "room"), [(NeuralSettings(), 0), (SMALL, 0), (NeuralSettings(), 4096)])
@pytest.mark.parametrize(("kind", "copies"), [("tags", 1), ("tags", 6), ("words", 1), ("flat", 1)])
def test_outputs_and_gradients_equal_the_reference(kind, copies, settings, room, operations, device):
    essays, rows = random_essays(copies), np.array([7, 2, 0, 5, 1, 2, 4])
    encoder_class = FlatEncoder if kind == "flat" else HierarchicalEncoder
    encoder = encoder_class(Randomness(1), replace(settings, dropout=0), VOCABULARY, copies)
    weights = {
        name: (3 * each).detach().double().requires_grad_() for name, each in encoder.named_parameters()
    }
    encoder.load_state_dict(weights)
    encoder.to(device)
    exact = tensors(essays, kind != "tags", device).batch(rows)
    batch = Batch(exact.data, exact.rows, room, room) if room else exact

    expected = reference(weights, [essays[row] for row in rows], kind == "flat")
    direction = torch.tensor(np.random.default_rng(0).normal(size=expected.shape))
    with operations():
        actual = encoder(batch)
    actual.backward(direction.to(actual))
    expected.backward(direction)

    def error(value, truth):
        return float((value.detach().cpu() - truth.detach()).norm() / truth.detach().norm())

    assert error(actual, expected) < 1e-4
    errors = {name: error(each.grad, weights[name].grad) for name, each in encoder.named_parameters()}
    assert max(errors.values()) < 1e-3, errors


def test_a_batch_of_empty_essays_gives_zeros():
    for encoder_class, words in (
        (HierarchicalEncoder, False),
        (HierarchicalEncoder, True),
        (FlatEncoder, True),
    ):
        batch = tensors(random_essays(0), words, "cpu").batch(np.array([0, 0]))
        assert not encoder_class(Randomness(1), SMALL, VOCABULARY)(batch).any()
