"""Reading a server's chat completion. Servers leave out many fields, so only the choices are required."""

import math
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from aesbench_plugins.llm.chat import Answer, Token
from aesbench_plugins.llm.settings import without_key

_MOST_TOKENS = 32  # The probabilities of a longer answer are not worth their room in the cache.


class _Token(Struct):
    token: str
    logprob: float | None = None
    top_logprobs: "list[_Token] | None" = None


class _Logprobs(Struct):
    content: list[_Token] | None = None


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    usage: _Usage | None = None
    model: str | None = None


def read_completion(body: str) -> Answer:
    """Raises ``msgspec.DecodeError`` if the body is anything else."""
    completion = msgspec.json.decode(without_key(body), type=_Completion)
    choice, usage = completion.choices[0], completion.usage or _Usage()
    text = choice.message.content or choice.message.refusal or ""
    ending: Literal["complete", "cut off", "refused"] = "complete"
    if choice.message.refusal or choice.finish_reason == "content_filter":
        ending = "refused"
    elif choice.finish_reason == "length":
        ending = "cut off"
    tokens = (choice.logprobs.content if choice.logprobs else None) or []
    spelt = "".join(token.token for token in tokens)
    kept = len(tokens) <= _MOST_TOKENS and without_key(spelt) == spelt
    return Answer(
        text,
        ending,
        tuple(map(_with_probabilities, tokens)) if kept else (),
        usage.prompt_tokens or 0,
        usage.completion_tokens or 0,
        completion.model or "",
    )


def _with_probabilities(token: _Token) -> Token:
    candidates = [each for each in [*(token.top_logprobs or []), token] if each.logprob is not None]
    return Token(token.token, {each.token: math.exp(min(each.logprob or 0, 0)) for each in candidates})
