"""The scorer and losses of MOOSE (Chen et al., ACL 2025) without its four BERT encoders. It is not MOOSE."""

from dataclasses import dataclass

from aesbench import ModelSpec, hookimpl
from aesbench.nn import Count, Positive, Share, Weight


@dataclass(frozen=True)
class Settings:
    """The defaults are those of the released code.

    With ``absent_as_zero``, as released, the similarity and ranking losses read a trait that an essay lacks
    as scored and predicted 0. Without it they leave such traits out.
    """

    epochs: Count = 14
    batch_size: Count = 8
    batches_per_update: Count = 2
    dev_checks_per_epoch: Count = 4
    learning_rate: Positive = 1e-4
    weight_decay: Weight = 0.001
    width: Count = 256
    dropout: Share = 0.1
    first_scoring_weight: Weight = 0.7
    first_similarity_weight: Weight = 0.3
    scoring_weight: Weight = 0.5
    similarity_weight: Weight = 0.2
    ranking_weight: Weight = 0.3
    absent_as_zero: bool = True


@hookimpl
def aesbench_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            "moose-features",
            "aesbench_plugins.moose.model:MooseFeatures",
            "MOOSE's experts and losses on z-scored features, without its encoders",
            Settings(),
            display_name="MOOSE, features only",
            paper="after Chen et al. 2025",
            target_access="statistics",
            quick={"epochs": 2},
            uses_gpu=True,
        )
    ]
