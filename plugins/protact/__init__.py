"""ProTACT (Do et al., Findings of ACL 2023), which trains like CTS."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from aesbench import AesbenchError, ModelSpec, hookimpl
from aesbench.nn import Count, Weight, neural_spec
from aesbench_plugins import classic


@dataclass(frozen=True)
class Settings(classic.Settings):
    """The two topic models make ``source_topic_passes`` and ``target_topic_passes`` over their essays."""

    heads: Count = 2
    scoring_weight: Weight = 0.7
    similarity_weight: Weight = 0.3
    similar_from: Annotated[float, Meta(ge=-1, le=1)] = 0.7
    source_topic_passes: Count = 12
    target_topic_passes: Count = 15

    def __post_init__(self) -> None:
        if self.filters % self.heads:
            raise AesbenchError(f"{self.heads} heads cannot share {self.filters} filters evenly.")


@hookimpl
def aesbench_models() -> list[ModelSpec]:
    return [
        neural_spec(
            "protact",
            "aesbench_plugins.protact.model:Protact",
            Settings(),
            summary="CTS with self-attention, a topic feature and a trait similarity loss",
            display_name="ProTACT",
            paper="Do et al. 2023",
            target_access="training",
            quick={"epochs": 2, "source_topic_passes": 2, "target_topic_passes": 2},
            thread_safe=True,
        )
    ]
