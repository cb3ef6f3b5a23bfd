"""The five models that Ridley et al. (AAAI 2021) compare, with the settings of their released Keras code."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta

from aesbench import ModelSpec, hookimpl, text
from aesbench.nn import Count, NeuralSettings, Positive, Share, neural_spec


@dataclass(frozen=True)
class Settings(NeuralSettings):
    epochs: Count = 50
    batch_size: Count = 10
    learning_rate: Positive = 0.001
    rms_decay: Share = 0.9
    rms_epsilon: Positive = 1e-7
    init: Literal["pytorch", "keras"] = "keras"
    dropout: Share = 0.5
    attention_bias: bool = False


@dataclass(frozen=True)
class WordSettings(Settings):
    """``vectors`` is a GloVe or word2vec text file, or a Hugging Face encoder to take them from."""

    vocabulary_size: Annotated[int, Meta(ge=3)] = 4000
    vectors: str = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class CtsSettings(Settings):
    trait_attention: bool = True


DISPLAY_NAMES = {
    "hi-att": "Hi att",
    "aes-aug": "AES aug",
    "paes": "PAES",
    "cts-no-att": "CTS no att",
    "cts": "CTS",
}


def _vectors(config: WordSettings) -> dict[str, str]:
    return {"vectors": text.vectors_fingerprint(config.vectors)}


def _spec(name: str, model: str, config: Settings, summary: str, paper: str) -> ModelSpec:
    fields: dict[str, Any] = {"summary": summary, "paper": paper, "thread_safe": True}
    if isinstance(config, WordSettings):
        coverage = {"vector_coverage": "{mean:.0%} of words covered"}
        fields |= {"target_access": "none", "inputs": _vectors, "shown_notes": coverage}
    return neural_spec(name, f"{__name__}.{model}", config, display_name=DISPLAY_NAMES[name], **fields)


@hookimpl
def aesbench_models() -> list[ModelSpec]:
    shared, ridley = CtsSettings(trait_attention=False), "Ridley et al. 2021"
    return [
        _spec(
            "hi-att", "hi_att:HiAtt", WordSettings(), "Hierarchical attention over words", "Dong et al. 2017"
        ),
        _spec("aes-aug", "aes_aug:AesAug", WordSettings(), "A flat LSTM over words", "Hussein et al. 2020"),
        _spec(
            "paes",
            "paes:Paes",
            Settings(),
            "Hierarchical attention over tags, with features",
            "Ridley et al. 2020",
        ),
        _spec("cts-no-att", "cts:Cts", shared, "Shared sentences, one essay encoder per trait", ridley),
        _spec("cts", "cts:Cts", CtsSettings(), "The same, with attention between traits", ridley),
    ]
