"""Essay vectors from a frozen pretrained encoder, computed once for each text."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from aesbench.text.pretrained import vectors_fingerprint
from aesbench.text.store import TextStore
from aesbench.timing import one_off_work

log = logging.getLogger(__name__)

EMBEDDING_VERSION = 1
"""Raise it whenever a text would get another vector, and with it the version of every model that embeds."""
_SAVE_EVERY = 128
_REPORT_SECONDS = 20
_WORTH_EXPORTING = 2_000_000  # With fewer characters, torch is done before the export has paid for itself.
_store = TextStore("embeddings", partial(np.frombuffer, dtype=np.float32))

Reader = Callable[[Sequence[str]], np.ndarray]


def embed(
    texts: Iterable[str],
    encoder: str | Path,
    device: str = "cpu",
    *,
    layer: int | None = None,
    int8: bool = False,
) -> np.ndarray:
    """A float32 row for each essay: the mean over all its tokens of one of the encoder's hidden states.

    Each text is cached on its own, so interrupted work resumes, and cached texts need neither the encoder
    nor torch.

    Args:
        encoder: A folder, or a name on the Hugging Face hub with an optional ``@REVISION``.
        layer: The layer, counted from 1, at which the encoder stops. By default it is the last.
        int8: On a CPU, multiply in 8-bit integers, which is much faster and a little less exact.
    """
    if isinstance(texts, str):
        raise TypeError("embed takes a list of texts, not one text.")
    column, int8 = list(texts), int8 and device == "cpu"
    key = (EMBEDDING_VERSION, vectors_fingerprint(encoder), *((layer, int8) if layer or int8 else ()))
    compute = partial(_embed_new, source=encoder, device=device, layer=layer, int8=int8)
    with one_off_work():
        vectors = _store.get(key, column or [""], compute)
    return np.array(vectors)[: len(column)]  # Even no essays have a width.


def _embed_new(
    texts: list[str], source: str | Path, device: str, layer: int | None, int8: bool
) -> Iterator[dict[str, bytes]]:
    characters = np.cumsum([len(text) + 1 for text in texts])
    read = _reader(source, device, layer, int8, characters[-1])
    if len(texts) > _SAVE_EVERY:
        log.info("Embedding %s new essays. If you stop, what is done is kept.", f"{len(texts):,}")
    started = reported = time.monotonic()
    for start in range(0, len(texts), _SAVE_EVERY):
        batch = texts[start : start + _SAVE_EVERY]
        yield {text: vector.tobytes() for text, vector in zip(batch, read(batch), strict=True)}
        done, now = start + len(batch), time.monotonic()
        if done < len(texts) and now - reported >= _REPORT_SECONDS:
            reported, left = now, (now - started) * (characters[-1] / characters[done - 1] - 1)
            log.info("Embedded %s; about %d min left.", f"{done:,} of {len(texts):,}", math.ceil(left / 60))


def _reader(source: str | Path, device: str, layer: int | None, int8: bool, characters: int) -> Reader:
    """ONNX Runtime on a CPU where it can and should be used, and otherwise torch."""
    if device == "cpu" and (int8 or characters >= _WORTH_EXPORTING):
        from aesbench.text.onnx_encoder import ExportError, OnnxEncoder

        try:
            return OnnxEncoder(source, layer, int8)
        except ExportError:
            if int8:
                raise

    import torch

    from aesbench.text.encoder import PretrainedEncoder

    encoder = PretrainedEncoder(source, layer).to(device)
    return torch.inference_mode()(lambda texts: encoder(encoder.chunks(texts)).cpu().numpy())
