"""A Hugging Face encoder that reads essays of any length."""

import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from aesbench import onednn
from aesbench.errors import AesbenchError
from aesbench.text.characters import straighten
from aesbench.text.pretrained import local_path

CHUNK_TOKENS = 256
_BATCH_TOKENS = {"cpu": 1024, "cuda": 32768}
_loading = threading.Lock()  # Loading a model changes torch's global state for a moment.

Chunks = list[torch.Tensor]


class PretrainedEncoder(nn.Module):
    """Turns an essay into the mean of its tokens' last hidden states. A long essay is read in equal chunks.

    ``source`` is a name on the Hugging Face hub or a folder. Only safetensors weights are read, and no code
    that comes with them is run. The module starts in evaluation mode.
    """

    def __init__(self, source: str | Path) -> None:
        super().__init__()
        name = local_path(source) or source
        transformers.logging.disable_progress_bar()
        try:
            with _loading:
                self.model = transformers.AutoModel.from_pretrained(
                    name, use_safetensors=True, trust_remote_code=False
                ).float()
                self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise AesbenchError(f"Could not load the encoder '{source}': {cause}") from None
        if self.tokenizer.vocab_size <= len(self.tokenizer.all_special_ids):  # It would know no word.
            raise AesbenchError(f"The encoder '{source}' has no tokeniser. Save its tokeniser beside it.")
        if onednn.AVAILABLE:
            for layer in self.model.modules():
                if type(layer) is nn.Linear:
                    layer.__class__ = _OneDnnLinear
        self.eval()

    @property
    def width(self) -> int:
        """The size of an essay's vector."""
        return self.model.config.hidden_size

    def save(self, folder: Path) -> None:
        """Write a folder that can serve as ``source``."""
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def chunks(self, texts: Iterable[str]) -> list[Chunks]:
        """Each essay's token ids, in as few chunks as fit the encoder, each with the special tokens."""
        positions = getattr(self.model.config, "max_position_embeddings", CHUNK_TOKENS)
        limit = min(CHUNK_TOKENS, self.tokenizer.model_max_length, positions)
        essays = []
        for text in texts:
            plain = " ".join(straighten(text).split()) or "."
            encoded = self.tokenizer(plain, return_special_tokens_mask=True, verbose=False)
            ids, ordinary = encoded["input_ids"], np.flatnonzero(np.equal(encoded["special_tokens_mask"], 0))
            start, end = (ordinary[0], ordinary[-1] + 1) if len(ordinary) else (0, len(ids))
            head, body, tail = ids[:start], ids[start:end], ids[end:]
            parts = np.array_split(body, math.ceil(len(body) / (limit - len(head) - len(tail))))
            essays.append([torch.tensor([*head, *part.tolist(), *tail]) for part in parts])
        return essays

    def forward(self, essays: Sequence[Chunks]) -> torch.Tensor:
        """A vector for each of the essays that ``chunks`` gave."""
        device = self.model.device
        owned = [(row, chunk) for row, chunks in enumerate(essays) for chunk in chunks]
        owned.sort(key=lambda pair: -len(pair[1]))
        totals = torch.zeros(len(essays), self.width, device=device)
        for batch in _batches([len(chunk) for _, chunk in owned], _BATCH_TOKENS.get(device.type, 4096)):
            rows, chunks = zip(*owned[batch], strict=True)
            ids = pad_sequence(list(chunks), True, self.tokenizer.pad_token_id or 0).to(device)
            mask = pad_sequence([torch.ones_like(chunk) for chunk in chunks], True).to(device)
            states = self._states(ids, mask).float() * mask[..., None]
            totals = totals.index_add(0, torch.tensor(rows, device=device), states.sum(dim=1))
        return totals / torch.tensor([[sum(map(len, chunks))] for chunks in essays], device=device)

    def _states(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        model = self.model.get_encoder() if self.model.config.is_encoder_decoder else self.model
        return model(input_ids=ids, attention_mask=mask).last_hidden_state


class _OneDnnLinear(nn.Linear):
    """Does CPU inference with oneDNN."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if input.is_cpu and not torch.is_grad_enabled():
            return onednn.linear(input, self.weight, self.bias)
        return super().forward(input)


def _batches(lengths: list[int], tokens: int) -> Iterator[slice]:
    """Runs of falling lengths that hold about this many tokens once padded."""
    start = 0
    while start < len(lengths):
        end = start + max(1, tokens // lengths[start])
        yield slice(start, end)
        start = end
