"""What is sent to a language model and what comes back, whether it is local or on a server."""

from collections.abc import Iterator, Mapping
from typing import Literal, Protocol

from msgspec import Struct

Conversation = list[dict[str, str]]
TOO_LONG = "the question is too long for the model's context"


def message(role: Literal["system", "user", "assistant"], content: str) -> dict[str, str]:
    return {"role": role, "content": content}


class Token(Struct):
    """A token of an answer, with the probability of each likely token in its place, itself included."""

    text: str
    probabilities: dict[str, float]


class Answer(Struct, omit_defaults=True):
    """One reply.

    Attributes:
        ending: ``rejected`` means that the model wrote nothing, and ``text`` then says why.
        tokens: Empty unless the model gave probabilities.
        served_by: The server's own name for the model that answered.
    """

    text: str
    ending: Literal["complete", "cut off", "refused", "rejected"] = "complete"
    tokens: tuple[Token, ...] = ()
    prompt_tokens: int = 0
    answer_tokens: int = 0
    served_by: str = ""


class LanguageModel(Protocol):
    def cache_key(self, prompt_id: str) -> object:
        """What the answers depend on, besides the questions. Runs with the same key take turns to ask."""

    def answer(
        self, conversations: Mapping[str, Conversation], choices: tuple[str, ...], max_tokens: int
    ) -> Iterator[dict[str, Answer]]:
        """Yield the answers as they arrive, under their conversations' names.

        ``choices`` are the valid answers, or empty if free text is wanted.
        """
