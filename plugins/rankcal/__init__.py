"""Rank essays within their prompt, then calibrate the ranking to the prompt's scale."""

from dataclasses import dataclass

from aesbench import ModelSpec, hookimpl
from aesbench.nn import Count


@dataclass(frozen=True)
class RankCalConfig:
    """``encoder`` is a Hugging Face encoder, by name or folder, whose embeddings join the features."""

    encoder: str = ""


@dataclass(frozen=True)
class DeepConfig:
    """The encoder is read up to ``layer``. Beyond ``max_essays``, the largest source prompts are sampled.

    ``transfer`` says that the essays to score are of another corpus. By default the task tells.
    """

    encoder: str = "FacebookAI/roberta-base"
    layer: Count = 6
    int8: bool = True
    max_essays: Count = 12_000
    transfer: bool | None = None


def _inputs(config: RankCalConfig | DeepConfig) -> dict[str, str]:
    if not config.encoder:
        return {}
    from aesbench.text import vectors_fingerprint

    return {"encoder": vectors_fingerprint(config.encoder)}


@hookimpl
def aesbench_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            "rankcal",
            "aesbench_plugins.rankcal.model:RankCal",
            "Ranks essays within their prompt, then predicts the prompt's mean and spread",
            RankCalConfig(),
            target_access="statistics",
            reads_prompts=True,
            inputs=_inputs,
            deterministic=True,
            display_name="RankCal",
        ),
        ModelSpec(
            "rankcal-deep",
            "aesbench_plugins.rankcal.deep:RankCalDeep",
            "rankcal with a pretrained encoder, which sees whether sentences are well formed",
            DeepConfig(),
            target_access="statistics",
            reads_prompts=True,
            inputs=_inputs,
            uses_gpu=True,
            deterministic=True,
            display_name="RankCal-deep",
        ),
    ]
