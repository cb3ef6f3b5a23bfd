"""Scoring by asking a language model, with no training essays."""

from typing import Any

from aesbench import AesbenchError, ModelSpec, hookimpl
from aesbench_plugins.llm.settings import DirectConfig, LlmConfig, PairsConfig, TraitsConfig


def _inputs(config: LlmConfig) -> dict[str, str]:
    from aesbench.text import vectors_fingerprint
    from aesbench_plugins.llm.template import Template

    if not config.llm:
        raise AesbenchError(
            "Name a language model. Add --set llm=NAME for one on the Hugging Face hub or in a folder, and "
            "also --set url=http://HOST:PORT/v1 for one on a server."
        )
    inputs = {"template": Template(config).hash}
    inputs |= {"url": config.server} if config.url else {"llm": config.fingerprint()}
    if isinstance(config, PairsConfig) and config.encoder:
        inputs["encoder"] = vectors_fingerprint(config.encoder)
    return inputs


def _by_settings(config: LlmConfig) -> dict[str, Any]:
    trains_ranknet = isinstance(config, PairsConfig) and bool(config.encoder)
    return {
        "uses_gpu": not config.url,
        "thread_safe": not trains_ranknet,  # Runs on one GPU then share one copy of the language model.
        "deterministic": config.temperature == 0 and not trains_ranknet,
    }


def _spec(name: str, factory: str, summary: str, config: LlmConfig, fate: str, **fields: Any) -> ModelSpec:
    return ModelSpec(
        name,
        f"aesbench_plugins.llm.{factory}",
        summary,
        config,
        reads_prompts=True,
        reads_rubrics=True,
        trains=False,
        noisy=True,
        uses_gpu=True,
        inputs=_inputs,
        by_settings=_by_settings,
        shown_notes={
            "unanswered": "{total:,.0f} unusable answers " + fate,
            "cut_reviews": "{total:,.0f} reviews cut off",
            "shortened_prompts": "{total:,.0f} prompts probably shortened by the server",
        },
        **fields,
    )


@hookimpl
def aesbench_models() -> list[ModelSpec]:
    return [
        _spec(
            "llm-direct",
            "direct:Direct",
            "A language model, asked for each trait's score",
            DirectConfig(),
            "given the middle score",
            display_name="LLM, direct",
        ),
        _spec(
            "llm-traits",
            "traits:Traits",
            "MTS: a language model rates four aspects, and their mean is scaled over the cohort",
            TraitsConfig(),
            "left out of their essays' means",
            display_name="MTS-style",
            paper="Lee et al. 2024",
            target_access="statistics",
            default_traits=("overall",),
        ),
        _spec(
            "llm-pairs",
            "pairs:Pairs",
            "LCES: a language model compares pairs of essays, and its judgements become scores",
            PairsConfig(),
            "counted as ties",
            display_name="LCES-style",
            paper="Shibata and Miyamura 2025",
            target_access="training",
            needs_target_essays=True,
            default_traits=("overall",),
        ),
    ]
