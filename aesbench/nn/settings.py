"""The settings that the neural models share."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta

from aesbench.models.spec import ModelSpec
from aesbench.text import FeatureSet, Tagger

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0)]
Weight = Annotated[float, Meta(ge=0)]
Share = Annotated[float, Meta(ge=0, lt=1)]
MAX_KERNEL_SIZE = 5

NN_VERSION = 1
"""Raise it whenever a model built on this package would give other predictions, as with another default."""


@dataclass(frozen=True)
class NeuralSettings:
    """Sizes, RMSprop's settings, and the places where the released code can be followed more closely.

    Attributes:
        init: The library whose default initialisation is used.
        dropout_on: Where a model of tags has its dropout; ``sentences`` is several times faster. A model of
            words always has it on the embeddings.
        features: Whether the features keep the quirks of the released ones.
        dev_top: The best epoch is chosen by QWK on a scale from 0 to this.
    """

    epochs: Count = 30
    batch_size: Count = 32
    learning_rate: Positive = 0.001
    rms_decay: Share = 0.99
    rms_epsilon: Positive = 1e-8
    init: Literal["pytorch", "keras"] = "pytorch"
    dropout: Share = 0.2
    embedding_size: Count = 50
    kernel_size: Annotated[int, Meta(ge=1, le=MAX_KERNEL_SIZE)] = 5
    filters: Count = 100
    lstm_units: Count = 100
    attention_bias: bool = True
    tagger: Tagger = "lexicon"
    dropout_on: Literal["sentences", "embeddings", "both"] = "sentences"
    features: FeatureSet = "corrected"
    dev_top: Count = 100


def neural_spec(name: str, factory: Any, config: NeuralSettings, **fields: Any) -> ModelSpec:
    """The spec of a ``NeuralModel``: it scales features by cohort, and trains on a GPU if there is one."""
    usual: dict[str, Any] = {
        "target_access": "statistics",
        "quick": {"epochs": 2},
        "uses_gpu": True,
    }
    notes = {"collapsed_encoder": "runs with a collapsed encoder: {total}", **fields.pop("shown_notes", {})}
    return ModelSpec(name, factory, config=config, shown_notes=notes, **(usual | fields))
