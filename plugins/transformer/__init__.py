"""Scoring with any Hugging Face encoder, frozen or fine-tuned."""

from dataclasses import dataclass

from aesbench import Model, ModelSpec, hookimpl
from aesbench.nn import Count, Positive


@dataclass(frozen=True)
class TransformerConfig:
    """``encoder`` is a hub name or a folder, and is read up to ``layer``; by default, to its end.

    ``int8`` speeds up a frozen encoder on a CPU. The settings after ``fine_tune`` apply only when that is on.
    """

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    layer: Count | None = None
    int8: bool = False
    fine_tune: bool = False
    epochs: Count = 4
    batch_size: Count = 16
    learning_rate: Positive = 3e-5
    head_learning_rate: Positive = 1e-3
    mixed_precision: bool = False

    def __post_init__(self) -> None:
        if self.int8 and self.fine_tune:
            raise ValueError("int8 is for a frozen encoder. To fine-tune faster, set mixed_precision.")


def _build(config: TransformerConfig) -> Model:
    if config.fine_tune:
        from aesbench_plugins.transformer.fine_tuned import FineTuned

        return FineTuned(config)
    from aesbench_plugins.transformer.frozen import Frozen

    return Frozen(config)


def _inputs(config: TransformerConfig) -> dict[str, str]:
    from aesbench.text import vectors_fingerprint

    return {"encoder": vectors_fingerprint(config.encoder)}


@hookimpl
def aesbench_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            "transformer",
            _build,
            "A pretrained encoder, frozen under a linear head or fine-tuned",
            TransformerConfig(),
            target_access="statistics",
            quick={"epochs": 1},
            inputs=_inputs,
            uses_gpu=True,
            display_name="Transformer",
            full_from={"epochs": 2},
            by_settings=lambda config: (
                {"target_access": "none"} if config.fine_tune else {"deterministic": True}
            ),
        )
    ]
