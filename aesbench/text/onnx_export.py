"""Exporting an encoder as an ONNX graph, in 32-bit floats or with its matrix products in 8-bit integers."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from aesbench.text.encoder import PretrainedEncoder

SMOOTHING = 0.6
SAMPLE = (
    "Last spring our class planted a garden behind the library. At first, nobody wanted to dig; the ground "
    "was hard, and it rained for 12 days! Why did we keep going? I think its becuase Ms. Ortega said, "
    '"Things that grow slowly last longer." In conclusion, schools should give students real work to do.'
)
"""The graph is traced on this text. It also shows which channels are large, as they are in any text."""


@torch.no_grad()
def export(encoder: PretrainedEncoder, int8: bool) -> bytes:
    """A graph from one chunk's ``ids`` to its hidden states, with the tokeniser in its metadata.

    The encoder's layers may be replaced, so it is not to be used afterwards.
    """
    network, ids = _States(encoder).requires_grad_(False), encoder.chunks([SAMPLE])[0][0][None]
    if int8:
        _rescale_layers(network, ids)
    with _quiet():
        any_length = ({1: torch.export.Dim.DYNAMIC},)
        program = torch.onnx.export(
            network.eval(), (ids,), input_names=["ids"], dynamic_shapes=any_length, dynamo=True, verbose=False
        )
        assert program is not None
        graph = _quantised(program.model_proto) if int8 else program.model_proto
    tokeniser = encoder.tokenizer.backend_tokenizer.to_str()
    onnx.helper.set_model_props(graph, {"tokeniser": tokeniser, "chunk_tokens": str(encoder.chunk_tokens)})
    return graph.SerializeToString()


class _States(nn.Module):
    def __init__(self, encoder: PretrainedEncoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, ids: Tensor) -> Tensor:
        return self.encoder.states(ids)


class _Rescaled(nn.Module):
    """The same function as a linear layer, arranged so that rounding the product's input loses less.

    ONNX Runtime rounds a whole input on one scale, so a few large values would leave the others few levels.
    In a feed-forward block's second layer those belong to a few tokens: each token is divided by its peak,
    and its output multiplied back. Elsewhere they belong to a few channels, and part of each channel's size
    moves into the weights, as in SmoothQuant: x W = (x / s) (s W), with s = (peak / median peak) ^ SMOOTHING.
    """

    def __init__(self, layer: nn.Linear, sample: Tensor) -> None:
        super().__init__()
        peaks = sample.abs().flatten(0, -2).amax(dim=0)
        self.by_token = layer.in_features > layer.out_features
        self.scale = (peaks / peaks.median().clamp(min=1e-6)).clamp(min=1) ** SMOOTHING
        self.weight = (layer.weight if self.by_token else layer.weight * self.scale).T.contiguous()
        self.bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias

    def forward(self, inputs: Tensor) -> Tensor:
        if self.by_token:
            peak = inputs.amax(dim=-1, keepdim=True).clamp(min=0.1)
            return (inputs / peak) @ self.weight * peak + self.bias
        return (inputs / self.scale) @ self.weight + self.bias


def _rescale_layers(network: nn.Module, ids: Tensor) -> None:
    """Replace each linear layer by one that is rescaled for the input which it gets from these tokens."""
    rescaled: dict[str, nn.Module] = {}

    def record(name: str, layer: nn.Linear, inputs: tuple[Tensor]) -> None:
        rescaled[name] = _Rescaled(layer, inputs[0])

    for name, layer in network.named_modules():
        if isinstance(layer, nn.Linear):
            layer.register_forward_pre_hook(partial(record, name))
    network(ids)
    for name, layer in rescaled.items():
        network.set_submodule(name, layer)


def _quantised(graph: onnx.ModelProto) -> onnx.ModelProto:
    del graph.graph.value_info[:]  # The quantiser infers shapes again, and trips over the exporter's.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "int8.onnx")
        # Weights keep to seven bits, since full bytes overflow on x86 processors without VNNI.
        quantize_dynamic(graph, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)
        return onnx.load(path)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantiser give advice that is meant for a model's author."""
    before = logging.root.manager.disable
    handler = logging.NullHandler()  # The quantiser would otherwise configure the root logger.
    logging.disable(logging.WARNING)
    logging.root.addHandler(handler)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.root.removeHandler(handler)
        logging.disable(before)
