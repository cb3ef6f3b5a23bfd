"""Rank essays within their prompt, then calibrate the ranking to the prompt's scale."""

from dataclasses import dataclass

from aesbench import ModelSpec, hookimpl


@dataclass(frozen=True)
class RankCalConfig:
    """``encoder`` is a Hugging Face encoder, by name or folder, whose embeddings join the features."""

    encoder: str = ""


def _inputs(config: RankCalConfig) -> dict[str, str]:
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
        )
    ]
