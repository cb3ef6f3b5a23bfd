"""PLAES (Chen and Li, LREC-COLING 2024), its ablations, and its supervised contrastive rivals."""

from dataclasses import dataclass
from typing import Any, Literal

from aesbench import AesbenchError, ModelSpec, hookimpl
from aesbench.nn import Count, NeuralSettings, Positive, Share, Weight, neural_spec


@dataclass(frozen=True)
class Settings(NeuralSettings):
    """``epochs``, ``batch_size`` and ``learning_rate`` are those of Step II."""

    trait_units: Count = 100

    # Step I: prompt-generalised learning
    prompt_generalised: bool = True
    meta_iterations: Count = 1000
    meta_batch_size: Count = 64
    alpha: Positive = 0.001
    beta: Positive = 0.01
    meta_rms_decay: Share = 0.9  # With 0.99, the first steps are ten times beta and can saturate the outputs.
    second_order: bool = False
    inner_optimiser: Literal["sgd", "rmsprop"] = "sgd"

    # Step II: level-aware learning
    contrast: Literal["level-aware", "supervised", "none"] = "level-aware"
    contrast_weight: Weight = 0.5
    temperature: Positive = 0.07
    low: float = 0.4
    high: float = 0.8
    contrast_on: Literal["essay", "traits"] = "essay"
    level_training: Literal["epoch", "step"] = "epoch"  # What a level model does at the start of an epoch.
    level_restart: bool = False  # Whether it first takes the general model's weights.

    def __post_init__(self) -> None:
        if not 0 <= self.low < self.high <= 1:
            raise AesbenchError(f"Levels need 0 <= low < high <= 1, not low={self.low} and high={self.high}.")
        if self.second_order and self.inner_optimiser != "sgd":
            raise AesbenchError(
                "second_order differentiates through a plain step, so it needs inner_optimiser=sgd."
            )


DISPLAY_NAMES = {
    "plaes": "PLAES",
    "plaes-no-pg": "PLAES w/o PG",
    "plaes-no-la": "PLAES w/o LA",
    "plaes-no-pg-la": "PLAES w/o PG and LA",
    "supcl": "SupCL",
    "pg-supcl": "PG-SupCL",
}


def _report_fields(config: Settings) -> dict[str, Any]:
    stages = ("initial", "after Step I", "final") if config.prompt_generalised else ("initial", "final")
    return {"embedding_stages": stages, "level_bounds": (config.low, config.high)}


def _spec(name: str, summary: str, **settings: Any) -> ModelSpec:
    return neural_spec(
        name,
        "aesbench_plugins.plaes.model:Plaes",
        Settings(**settings),
        summary=summary,
        display_name=DISPLAY_NAMES[name],
        paper="Chen and Li 2024",
        quick={"epochs": 2, "meta_iterations": 20},
        thread_safe=True,
        by_settings=_report_fields,
    )


@hookimpl
def aesbench_models() -> list[ModelSpec]:
    return [
        _spec("plaes", "Meta-learning over prompts, then level-aware contrast"),
        _spec("plaes-no-pg", "PLAES without meta-learning", prompt_generalised=False),
        _spec("plaes-no-la", "PLAES without the level-aware loss", contrast="none"),
        _spec("plaes-no-pg-la", "The plain multi-trait scorer", prompt_generalised=False, contrast="none"),
        _spec("supcl", "Supervised contrast of levels", prompt_generalised=False, contrast="supervised"),
        _spec("pg-supcl", "Meta-learning, then supervised contrast of levels", contrast="supervised"),
    ]
