"""A learning rate schedule for stock optimisers."""

import math

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR


def linear_schedule(optimiser: Optimizer, steps: int, warm_up_share: float = 0) -> LambdaLR:
    """The rate rises in a line over that share of the steps, then falls in one. No step has the rate 0."""
    warm_up = max(math.ceil(warm_up_share * steps), 1)
    return LambdaLR(optimiser, lambda step: min((step + 1) / warm_up, (steps - step) / (steps - warm_up + 1)))
