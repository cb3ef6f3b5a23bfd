"""PMAES (Chen and Li, ACL 2023), in its multi-trait form."""

from dataclasses import dataclass

from aesbench import ModelSpec, hookimpl
from aesbench.nn import Count, NeuralSettings, Positive, Weight, neural_spec


@dataclass(frozen=True)
class Settings(NeuralSettings):
    """``batch_size`` counts source essays; the target batch is sized to end the epoch with them."""

    epochs: Count = 50
    trait_units: Count = 100
    mapping_weight: Weight = 0.5
    mapping_temperature: Positive = 0.001
    correlation_weight: Weight = 0.1
    correlation_temperature: Positive = 0.1


@hookimpl
def aesbench_models() -> list[ModelSpec]:
    return [
        neural_spec(
            "pmaes",
            "aesbench_plugins.pmaes.model:Pmaes",
            Settings(),
            summary="Contrastive mapping between source and target essays",
            display_name="PMAES",
            paper="Chen and Li 2023",
            target_access="training",
            needs_target_essays=True,
            thread_safe=True,
        )
    ]
