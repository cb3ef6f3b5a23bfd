"""The baselines that any model should beat: a constant, essay length, and ridge regression."""

from dataclasses import dataclass
from typing import Literal

from aesbench import ModelSpec, hookimpl
from aesbench.nn import Positive
from aesbench.text import Tagger


@dataclass(frozen=True)
class ConstantConfig:
    """``statistic`` is the training scores' mean, or their commonest value."""

    statistic: Literal["mean", "mode"] = "mean"


@dataclass(frozen=True)
class RidgeConfig:
    """``alpha`` is the penalty. If it is not set, it is chosen by leaving source prompts out."""

    alpha: Positive | None = None
    tagger: Tagger = "lexicon"


@hookimpl
def aesbench_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            "constant",
            "aesbench_plugins.baselines.constant:Constant",
            "The same score for every essay",
            ConstantConfig(),
            display_name="Constant",
            thread_safe=True,
            deterministic=True,
        ),
        ModelSpec(
            "length",
            "aesbench_plugins.baselines.length:Length",
            "Log word count, mapped to the source scores' mean and spread",
            baseline=True,
            display_name="Length",
            target_access="statistics",
            thread_safe=True,
            deterministic=True,
        ),
        ModelSpec(
            "ridge",
            "aesbench_plugins.baselines.ridge:RidgeModel",
            "Ridge regression on the 86 features",
            RidgeConfig(),
            display_name="Ridge",
            target_access="statistics",
            thread_safe=True,
            deterministic=True,
        ),
    ]
