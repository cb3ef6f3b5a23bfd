"""The settings of the three models. They appear in names and records, so they may hold no credentials."""

import os
from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta

from aesbench import AesbenchError
from aesbench.nn import Count

KEY_VARIABLE = "OPENAI_API_KEY"
_SHORTEST_SECRET = 8  # A shorter key is a placeholder, such as vLLM's "EMPTY", and may be an ordinary word.


def api_key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


def without_key(text: str) -> str:
    key = api_key()
    return text.replace(key, "[key]") if len(key) >= _SHORTEST_SECRET else text


@dataclass(frozen=True)
class LlmConfig:
    """What the three models share.

    Attributes:
        llm: The model's name on the server or, without ``url``, on the Hugging Face hub; or its folder.
        url: The address of an OpenAI-compatible server, such as ``http://localhost:8000/v1``.
        template: A file with other wording.
        max_tokens: The longest answer. It doubles with each retry.
        retries: How often a refused, cut-off or unreadable answer is asked for again.
        temperature: For a server. A local model always takes the likeliest token.
        dtype: For a local model. ``auto`` is the type that its weights are stored in.
    """

    llm: str = ""
    url: str = ""
    template: str = ""
    max_tokens: Count = 512
    retries: Annotated[int, Meta(ge=0, le=5)] = 2
    temperature: Annotated[float, Meta(ge=0, le=2)] = 0.0
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"

    def __post_init__(self) -> None:
        # None of these errors repeats the value, which may be a secret.
        if "://" in self.llm:
            raise AesbenchError("The setting llm is a model's name. Give a server's address as url.")
        if set(self.url) & set("@?#") or without_key(self.url) != self.url:
            raise AesbenchError(
                "The url may hold no user name, password, key or query, since it is stored with the results. "
                f"Put the key in the environment variable {KEY_VARIABLE}."
            )
        if self.url and not _is_web_address(self.url):
            raise AesbenchError("The url must look like http://localhost:8000/v1 or https://HOST/v1.")
        if self.temperature and not self.url:
            raise AesbenchError("The setting temperature is for a server. A local model does not sample.")

    def fingerprint(self) -> str:
        """What identifies a local model: its hub name and revision, or a hash of its folder."""
        from aesbench.text import vectors_fingerprint

        try:
            return vectors_fingerprint(self.llm)
        except AesbenchError as error:
            reason = str(error).replace("the encoder", "the language model")
            raise AesbenchError(f"{reason}\nIf the model is on a server, add --set url=ADDRESS.") from None

    @property
    def server(self) -> str:
        """The one spelling of ``url``."""
        parts = urlsplit(self.url)
        host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
        return f"{parts.scheme}://{host}{parts.path.rstrip('/').removesuffix('/chat/completions')}"


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


@dataclass(frozen=True)
class DirectConfig(LlmConfig):
    """The settings of ``llm-direct``."""


@dataclass(frozen=True)
class TraitsConfig(LlmConfig):
    """The settings of ``llm-traits``."""


@dataclass(frozen=True)
class PairsConfig(LlmConfig):
    """The settings of ``llm-pairs``.

    Attributes:
        pairs_per_essay: The number of pairs, divided by the number of essays. A pair takes two calls.
        encoder: With one, RankNet on its essay vectors makes the scores. Without, a Bradley-Terry model does.
    """

    pairs_per_essay: Count = 5
    encoder: str = ""
