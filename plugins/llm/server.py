"""A model on an OpenAI-compatible server. The official client waits and retries on rate limits and faults."""

import logging
import os
import re
import textwrap
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any
from urllib.parse import urlsplit

import msgspec
import openai

from aesbench import AesbenchError
from aesbench_plugins.llm.chat import TOO_LONG, Answer, Conversation
from aesbench_plugins.llm.completions import read_completion
from aesbench_plugins.llm.settings import KEY_VARIABLE, LlmConfig, api_key, without_key

log = logging.getLogger("aesbench.llm")
_RESUME = "The answers so far are kept, so the same command goes on from here."
_TOO_LONG = re.compile(r"context.(length|size|window)|too (long|large)|max(imum)?.model.len", re.IGNORECASE)
_FILTERED = re.compile(r"content.(filter|policy|management)|usage policy", re.IGNORECASE)


class Server:
    def __init__(self, config: LlmConfig, seed: int | None) -> None:
        self.config, self.url = config, config.server
        self.seed = seed if config.temperature else None  # At temperature 0, all seeds share their answers.
        self.unsupported: set[str] = set()
        self.announced = False

    def cache_key(self, prompt_id: str) -> object:
        """All prompts have one key, so their runs take turns, and the limit on calls holds for them all."""
        return self.url, self.config.llm, self.config.temperature, self.seed

    def answer(
        self, conversations: Mapping[str, Conversation], choices: tuple[str, ...], max_tokens: int
    ) -> Iterator[dict[str, Answer]]:
        names, stopped = list(conversations), threading.Event()
        with self._client() as client, ThreadPoolExecutor(_limit("CONCURRENCY", 8)) as pool:

            def call(name: str) -> dict[str, Answer]:
                if stopped.is_set():
                    return {}
                try:
                    return {name: self._call(client, conversations[name], bool(choices), max_tokens)}
                except Exception:
                    stopped.set()
                    raise

            if not self.announced:
                log.warning("Sending essays to %s, for the model %s.", self.url, self.config.llm)
                self.announced = True
                yield call(names.pop(0))  # It goes alone, so that a wrong key or name costs one call.
            try:
                calls = [pool.submit(call, name) for name in names]
                # After a failure, the calls that are under way still hand in their answers.
                yield from (each.result() for each in as_completed(calls) if not each.exception())
                for each in calls:
                    each.result()
            finally:
                stopped.set()

    def _client(self) -> openai.OpenAI:
        key = api_key() or "none"
        if not (key.isascii() and key.isprintable()):
            raise AesbenchError(f"{KEY_VARIABLE} holds a character that no key has. Copy the key again.")
        on_this_machine = urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1")
        return openai.OpenAI(
            base_url=self.url,
            api_key=key,
            timeout=_limit("TIMEOUT", 300),
            max_retries=_limit("ATTEMPTS", 6) - 1,
            # A redirect, or a proxy for a server on this machine, would take the essays somewhere else.
            http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=not on_this_machine),
        )

    def _call(self, client: openai.OpenAI, messages: Any, probabilities: bool, max_tokens: int) -> Answer:
        """One answer. If the server objects to an option, the call is made again without it."""
        options: dict[str, Any] = {}
        options["max_completion_tokens" if "max_tokens" in self.unsupported else "max_tokens"] = max_tokens
        if "temperature" not in self.unsupported:
            options["temperature"] = self.config.temperature
        if probabilities and "logprobs" not in self.unsupported:
            options |= {"logprobs": True, "top_logprobs": 20}
        try:
            create = client.chat.completions.with_raw_response.create
            return read_completion(create(model=self.config.llm, messages=messages, **options).text)
        except msgspec.DecodeError:
            return Answer("the server's reply is not a chat completion", "rejected")
        except openai.APIStatusError as error:
            status, said = error.status_code, without_key(error.response.text)
        except openai.APITimeoutError:
            raise AesbenchError(
                f"{self.url} did not answer in time. Raise AESBENCH_LLM_TIMEOUT, or lower "
                f"AESBENCH_LLM_CONCURRENCY. {_RESUME}"
            ) from None
        except openai.APIConnectionError as error:
            cause = without_key(str(error.__cause__ or error)).rstrip(".")
            raise AesbenchError(f"Could not reach {self.url}: {cause}. {_RESUME}") from None

        if status in (400, 403, 413, 422):
            if status == 413 or _TOO_LONG.search(said):
                return Answer(TOO_LONG, "rejected")
            if _FILTERED.search(said):
                return Answer("the server's content filter stopped the question", "rejected")
            for option in ("logprobs", "temperature", "max_tokens"):
                if option in options and option in said:
                    if option != "max_tokens" and option not in self.unsupported:
                        log.warning("The server does not take %s, so the calls go without it.", option)
                    self.unsupported.add(option)
                    return self._call(client, messages, probabilities, max_tokens)
        raise AesbenchError(self._explain(status, said))

    def _explain(self, status: int, said: str) -> str:
        if status in (401, 403):  # Its own words are left out, since servers quote parts of the key.
            advice = "Check" if api_key() else "Put your key in"
            return (
                f"{self.url} refused access to {self.config.llm} (HTTP {status}). {advice} the environment "
                f"variable {KEY_VARIABLE}."
            )
        if status < 400:
            return f"{self.url} redirects (HTTP {status}), and essays go only to the url that you give."
        quoted = f"{self.url} answered HTTP {status}: {textwrap.shorten(said, 300) or 'no text'}"
        if status == 429:
            return f"{quoted}\nWait, or lower AESBENCH_LLM_CONCURRENCY. {_RESUME}"
        if status < 500:
            return (
                f"{quoted}\nCheck that it serves '{self.config.llm}', and the url, which often ends in /v1."
            )
        return f"{quoted}\n{_RESUME}"


def _limit(name: str, default: int) -> int:
    """Limits change no answer, so they come from the environment and stay out of a run's name."""
    text = os.environ.get(f"AESBENCH_LLM_{name}", "").strip() or str(default)
    if not (text.isdecimal() and int(text) > 0):
        raise AesbenchError(f"AESBENCH_LLM_{name} must be a whole number from 1, such as {default}.")
    return int(text)
