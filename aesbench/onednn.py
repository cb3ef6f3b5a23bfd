"""Matrix products by oneDNN, which is up to twice as fast on AMD processors as torch's default, MKL."""

import torch
from torch import Tensor

AVAILABLE = hasattr(torch.ops.mkldnn, "_linear_pointwise")


def linear(values: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """``values @ weight.T + bias`` on a CPU, without a gradient."""
    return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")
