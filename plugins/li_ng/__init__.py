"""The feature-based scorer of Li and Ng (ACL 2024)."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from aesbench import ModelSpec, hookimpl, text
from aesbench.nn import Count, Positive, Share, Weight


@dataclass(frozen=True)
class Settings:
    """Each threshold is tried with each learning rate, and a left-out source prompt chooses among them.

    ``encoder`` names the sentence encoder of the four prompt similarity features, which are left out without
    one. The paper's is sentence-transformers/all-mpnet-base-v2.
    """

    thresholds: Annotated[tuple[Share, ...], Meta(min_length=1)] = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.65)
    learning_rates: Annotated[tuple[Positive, ...], Meta(min_length=1)] = (0.001, 0.003, 0.01, 0.03, 0.1)
    epochs: Count = 15
    batch_size: Count = 128
    weight_decay: Weight = 0.01
    dropout: Share = 0.5
    encoder: str = ""


def _inputs(config: Settings) -> dict[str, str]:
    return {"encoder": text.vectors_fingerprint(config.encoder)} if config.encoder else {}


@hookimpl
def aesbench_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            "li-ng",
            "aesbench_plugins.li_ng.model:LiNg",
            "Wide features, filtered by correlation, under a small network",
            Settings(),
            display_name="Li and Ng",
            paper="Li and Ng 2024",
            target_access="statistics",
            quick={"epochs": 3, "thresholds": (0.3, 0.5), "learning_rates": (0.003, 0.01)},
            inputs=_inputs,
            uses_gpu=True,
            shown_notes={"features_kept": "{mean:.0f} features kept"},
            by_settings=lambda config: {"reads_prompts": bool(config.encoder)},
        )
    ]
