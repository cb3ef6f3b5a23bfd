"""A Hugging Face chat model in this process, in stock torch."""

import copy
import math
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from inspect import signature
from itertools import takewhile
from pathlib import Path
from typing import Any

import jinja2
import torch
import transformers
from transformers.cache_utils import DynamicCache, DynamicLayer

from aesbench import AesbenchError
from aesbench_plugins.llm.chat import TOO_LONG, Answer, Conversation, Token
from aesbench_plugins.llm.settings import LlmConfig

BATCH_TOKENS = {"cpu": 2048, "cuda": 16384}
_loading = threading.Lock()


@lru_cache(maxsize=1)
def _load(llm: str, fingerprint: str, dtype: str, device: str) -> tuple[Any, Any]:
    """The model and its tokeniser, which the runs of a process share."""
    folder = Path(llm).expanduser()
    source, _, revision = (str(folder), "", "") if folder.is_dir() else fingerprint.partition("@")
    options: dict[str, Any] = {"revision": revision or "main", "trust_remote_code": False}
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
        if not tokenizer.chat_template:
            raise AesbenchError(f"'{llm}' has no chat template. Choose an instruction-tuned model.")
        model: Any = transformers.AutoModelForCausalLM.from_pretrained(
            source, dtype=dtype, use_safetensors=True, **options
        )
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise AesbenchError(f"Could not load the language model '{llm}': {cause}") from None
    # Of its own decoding settings only the end tokens are kept, so that every model is decoded alike.
    ends = model.generation_config.eos_token_id
    ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}
    model.generation_config = transformers.GenerationConfig(eos_token_id=sorted(ends), pad_token_id=min(ends))
    return model.to(device).eval(), tokenizer


class Local:
    """Decodes greedily. Where there are ``choices``, the model can write nothing else."""

    def __init__(self, config: LlmConfig, device: str | None) -> None:
        self.config, self.device = config, device or ("cuda" if torch.cuda.is_available() else "cpu")
        self.fingerprint = config.fingerprint()

    def cache_key(self, prompt_id: str) -> object:
        """Each prompt has its own key, so that their runs can use several cores or GPUs at once."""
        return self.fingerprint, self.config.dtype, prompt_id

    def answer(
        self, conversations: Mapping[str, Conversation], choices: tuple[str, ...], max_tokens: int
    ) -> Iterator[dict[str, Answer]]:
        with _loading:
            self.model, self.tokenizer = _load(
                self.config.llm, self.fingerprint, self.config.dtype, self.device
            )
        self.ends = self.model.generation_config.eos_token_id
        spelt = [self.tokenizer.encode(choice, add_special_tokens=False) for choice in choices]
        allowed = _continuations(spelt, self.ends)
        max_tokens = max(map(len, spelt)) + 1 if choices else max_tokens
        room = getattr(self.model.config.get_text_config(), "max_position_embeddings", math.inf) - max_tokens

        prompts = {name: self._encode(conversation) for name, conversation in conversations.items()}
        yield {name: Answer(TOO_LONG, "rejected") for name, ids in prompts.items() if len(ids) > room}
        # The longest go first, so that a lack of memory shows at once.
        waiting = sorted(
            (n for n, ids in prompts.items() if len(ids) <= room), key=lambda n: -len(prompts[n])
        )
        shared, states = self._shared_start([prompts[name] for name in waiting])
        while waiting:
            size = max(1, BATCH_TOKENS[self.model.device.type] // (len(prompts[waiting[0]]) + max_tokens))
            batch, waiting = waiting[:size], waiting[size:]
            answers = self._generate([prompts[name] for name in batch], shared, states, allowed, max_tokens)
            yield dict(zip(batch, answers, strict=True))

    def _encode(self, conversation: Conversation) -> list[int]:
        try:
            text = self.tokenizer.apply_chat_template(
                conversation, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        except jinja2.TemplateError as error:
            raise AesbenchError(
                f"The chat template of '{self.config.llm}' refuses the conversation: {error}. If it takes no "
                'system message, use a template file with the line system = "".'
            ) from None
        return self.tokenizer.encode(text, add_special_tokens=False, verbose=False)

    @torch.inference_mode()
    def _shared_start(self, prompts: list[list[int]]) -> tuple[int, DynamicCache | None]:
        """Read once what all the prompts begin with: the instructions, the passage and the rubric.

        Padding then stands between that and the rest, which only full attention can ignore.
        """
        states = DynamicCache(config=self.model.config)
        if len(prompts) < 2 or {type(layer) for layer in states.layers} != {DynamicLayer}:
            return 0, None
        columns = zip(*(ids[:-1] for ids in prompts), strict=False)
        if not (start := [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]):
            return 0, None
        self.model.base_model(
            torch.tensor([start], device=self.device), use_cache=True, **self._given(states)
        )
        return len(start), states

    def _given(self, states: DynamicCache | None) -> dict[str, Any]:
        """The argument that passes stored attention states. Its name depends on the library's version."""
        name = "cache" if "cache" in signature(self.model.forward).parameters else "past_key_values"
        return {} if states is None else {name: states}

    @torch.inference_mode()
    def _generate(
        self,
        prompts: list[list[int]],
        shared: int,
        states: DynamicCache | None,
        allowed: Mapping[tuple[int, ...], list[int]],
        max_tokens: int,
    ) -> list[Answer]:
        width = max(map(len, prompts))

        def padded(rows: list[list[int]], padding: int) -> torch.Tensor:
            filled = [row[:shared] + [padding] * (width - len(row)) + row[shared:] for row in rows]
            return torch.tensor(filled, device=self.device)

        def next_tokens(row: int, ids: torch.Tensor) -> list[int]:
            return allowed.get(tuple(ids[width:].tolist()), self.ends)

        if states is not None:
            states = copy.deepcopy(states)
            states.batch_repeat_interleave(len(prompts))
        output = self.model.generate(
            padded(prompts, self.ends[0]),
            attention_mask=padded([[1] * len(ids) for ids in prompts], 0),
            max_new_tokens=max_tokens,
            prefix_allowed_tokens_fn=next_tokens if allowed else None,
            output_scores=bool(allowed),
            return_dict_in_generate=True,
            **self._given(states),
        )
        answers = []
        for row, written in enumerate(output.sequences[:, width:].tolist()):
            end = next((place for place, token in enumerate(written) if token in self.ends), len(written))
            steps = output.scores[: end + 1] if allowed else ()
            answers.append(
                Answer(
                    self.tokenizer.decode(written[:end], skip_special_tokens=True),
                    "complete" if end < len(written) else "cut off",
                    tuple(self._token(written[place], step[row]) for place, step in enumerate(steps)),
                    prompt_tokens=len(prompts[row]),
                    answer_tokens=len(written[: end + 1]),
                )
            )
        return answers

    def _token(self, chosen: int, scores: torch.Tensor) -> Token:
        def spell(token: int) -> str:
            return "\n" if token in self.ends else self.tokenizer.decode([token])

        probabilities = scores.float().softmax(dim=0).cpu()
        if probabilities.isnan().any():
            raise AesbenchError(f"'{self.config.llm}' computed NaN. Try --set dtype=float32.")
        by_text: dict[str, float] = defaultdict(float)
        for token in probabilities.nonzero().ravel().tolist():
            by_text[spell(token)] += probabilities[token].item()
        return Token(spell(chosen), dict(by_text))


def _continuations(choices: list[list[int]], ends: list[int]) -> dict[tuple[int, ...], list[int]]:
    """For each start of a valid answer, the tokens that may follow it."""
    following = defaultdict(set)
    for tokens in choices:
        for place, token in enumerate(tokens):
            following[tuple(tokens[:place])].add(token)
        following[tuple(tokens)].update(ends)
    return {start: sorted(tokens) for start, tokens in following.items()}
