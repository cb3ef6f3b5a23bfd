"""PMAES (Chen and Li, ACL 2023) in its multi-trait form, and its ablations."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta

from aesbench import ModelSpec, hookimpl
from aesbench.nn import Count, NeuralSettings, Positive, Weight, neural_spec


@dataclass(frozen=True)
class Settings(NeuralSettings):
    """The loss is MSE + ``auxiliary_scale`` (``mapping_weight`` L_pm + ``correlation_weight`` L_cor).

    The paper has no ``auxiliary_scale``. At 1, the two losses' gradients drown that of the MSE, and the
    encoder learns nothing about scores. ``batch_size`` counts source essays; the target batch is sized to end
    the epoch with them.
    """

    epochs: Count = 20  # The paper has 50, but the source dev score peaks well before 20.
    batch_size: Count = 64
    warm_up_epochs: Annotated[int, Meta(ge=0)] = 1
    steps: Literal["one", "released"] = "one"
    trait_units: Count = 100
    auxiliary_scale: Positive = 0.001
    mapping_loss: Literal["released", "printed"] = "released"
    mapping_weight: Weight = 0.5
    mapping_temperature: Positive = 0.1
    mapping_learning_rate: Positive = 0.001
    correlation_weight: Weight = 0.1
    correlation_temperature: Positive = 0.1


def _target_access(config: Settings) -> dict[str, Any]:
    """Only the mapping loss reads the target's essays."""
    maps = config.mapping_weight > 0
    return {"target_access": "training" if maps else "statistics", "needs_target_essays": maps}


def _spec(name: str, display_name: str, summary: str, config: Settings) -> ModelSpec:
    return neural_spec(
        name,
        "aesbench_plugins.pmaes.model:Pmaes",
        config,
        summary=summary,
        display_name=display_name,
        paper="Chen and Li 2023",
        version=2,
        thread_safe=True,
        shown_notes={
            "target_feature_r2": "R² on the features {mean:.3f}",
            "mapping_over_chance": "mapping loss {mean:.0%} of chance",
        },
        by_settings=_target_access,
        **_target_access(config),
    )


@hookimpl
def aesbench_models() -> list[ModelSpec]:
    return [
        _spec("pmaes", "PMAES", "Contrastive mapping between source and target essays", Settings()),
        _spec(
            "pmaes-no-pm",
            "PMAES w/o PM",
            "PMAES without the prompt mapping loss",
            Settings(mapping_weight=0.0),
        ),
        _spec(
            "pmaes-no-cor",
            "PMAES w/o Cor",
            "PMAES without the trait correlation loss",
            Settings(correlation_weight=0.0),
        ),
    ]
