"""A Hugging Face encoder that reads essays of any length."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import torch
import transformers
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from aesbench.errors import AesbenchError
from aesbench.text.chunks import CHUNK_TOKENS, chunked, plain
from aesbench.text.pretrained import encoder_folder, loading_error

_BATCH_TOKENS = {"cpu": 1024, "cuda": 32768}
_loading = threading.Lock()  # Loading a model changes torch's global state for a moment.

Chunks = list[torch.Tensor]


class PretrainedEncoder(nn.Module):
    """Turns an essay into the mean of its tokens' hidden states. A long essay is read in equal chunks.

    ``source`` is a name on the Hugging Face hub or a folder. Only safetensors weights are read, and no code
    that comes with them is run. With ``layer``, counted from 1, the layers after that one are dropped. The
    module starts in evaluation mode.
    """

    def __init__(self, source: str | Path, layer: int | None = None) -> None:
        super().__init__()
        folder = encoder_folder(source)
        transformers.logging.disable_progress_bar()
        try:
            with _loading:
                self.model = _load(folder)
                self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        except (OSError, TypeError, ValueError) as error:
            raise loading_error(source, error) from None
        if self.tokenizer.vocab_size <= len(self.tokenizer.all_special_ids):  # It would know no word.
            raise AesbenchError(f"The encoder '{source}' has no tokeniser. Save its tokeniser beside it.")
        if layer is not None:
            depth = self.model.config.num_hidden_layers
            if not 1 <= layer <= depth:
                raise AesbenchError(f"The encoder '{source}' has layers 1 to {depth}, and no layer {layer}.")
            _keep_layers(self._reader, layer)
            self.model.config.num_hidden_layers = layer
        self.eval()

    @property
    def _reader(self) -> transformers.PreTrainedModel:
        return self.model.get_encoder() if self.model.config.is_encoder_decoder else self.model

    @property
    def chunk_tokens(self) -> int:
        """The most tokens that are read at once. An encoder without a limit may give its own as -1."""
        positions = getattr(self.model.config, "max_position_embeddings", None)
        return min(n for n in (CHUNK_TOKENS, self.tokenizer.model_max_length, positions) if n and n > 0)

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
        essays = []
        for text in texts:
            encoded = self.tokenizer(plain(text), return_special_tokens_mask=True, verbose=False)
            parts = chunked(encoded["input_ids"], encoded["special_tokens_mask"], self.chunk_tokens)
            essays.append([torch.tensor(part) for part in parts])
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
            states = self.states(ids, mask).float() * mask[..., None]
            totals = totals.index_add(0, torch.tensor(rows, device=device), states.sum(dim=1))
        return totals / torch.tensor([[sum(map(len, chunks))] for chunks in essays], device=device)

    def states(self, ids: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        """The hidden state of each token in a batch of chunks."""
        return self._reader(input_ids=ids, attention_mask=mask).last_hidden_state


def _load(folder: Path) -> transformers.PreTrainedModel:
    """Load weights without the report on unused heads, but refuse a model that would be partly random."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        model, report = transformers.AutoModel.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
    finally:
        transformers.logging.set_verbosity(verbosity)
    if missing := sorted(
        key for key in report["missing_keys"] if not key.startswith(("pooler.", "decoder."))
    ):
        raise ValueError(f"its weights lack {missing[0]}.")
    return model.float()


def _keep_layers(model: transformers.PreTrainedModel, count: int) -> None:
    """Cut the stack of layers short. Architectures name it differently, so it is found by its length."""
    config = model.config
    for module in model.modules():
        if isinstance(module, nn.ModuleList) and len(module) == config.num_hidden_layers:
            del module[count:]
            break
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[:count]


def _batches(lengths: list[int], tokens: int) -> Iterator[slice]:
    """Runs of falling lengths that hold about this many tokens once padded."""
    start = 0
    while start < len(lengths):
        end = start + max(1, tokens // lengths[start])
        yield slice(start, end)
        start = end
