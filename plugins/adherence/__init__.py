"""Prompt adherence by support vector regression (Persing and Ng 2014)."""

from functools import partial

from aesbench import ModelSpec, hookimpl
from aesbench_plugins.adherence.settings import VERSION, BaselineSettings, Settings, file_fingerprints

_spec = partial(
    ModelSpec,
    factory="aesbench_plugins.adherence.model:AdherenceModel",
    version=VERSION,
    paper="Persing and Ng 2014",
    target_access="training",
    reads_prompts=True,
    metric_setting="metric",
    inputs=file_fingerprints,
    default_traits=("prompt_adherence",),
)


@hookimpl
def aesbench_models() -> list[ModelSpec]:
    return [
        _spec(
            name="svr-adherence",
            summary="Linear SVR on similarity to the prompt, n-grams, keywords and topics",
            config=Settings(),
            quick={"topic_count": 100, "topic_sweeps": 20},
        ),
        _spec(
            name="svr-adherence-ri",
            summary="Linear SVR on random-indexing similarity to the prompt alone",
            config=BaselineSettings(),
        ),
    ]
