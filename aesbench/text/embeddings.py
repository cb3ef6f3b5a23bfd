"""Essay vectors from a frozen pretrained encoder, computed once for each text."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from aesbench.text.pretrained import vectors_fingerprint
from aesbench.text.store import TextStore

log = logging.getLogger(__name__)

EMBEDDING_VERSION = 1
"""Raise it whenever a text would get another vector, and with it the version of every model that embeds."""
_SAVE_EVERY = 256
_store = TextStore("embeddings", partial(np.frombuffer, dtype=np.float32))


def embed(texts: Iterable[str], encoder: str | Path, device: str = "cpu") -> np.ndarray:
    """A float32 row for each essay: the mean over all its tokens of the encoder's last hidden state.

    ``encoder`` is a name on the Hugging Face hub or a folder. Each text is cached on its own, so interrupted
    work resumes, and cached texts need neither the encoder nor torch.
    """
    if isinstance(texts, str):
        raise TypeError("embed takes a list of texts, not one text.")
    key, column = (EMBEDDING_VERSION, vectors_fingerprint(encoder)), list(texts)
    vectors = _store.get(key, column or [""], partial(_embed_new, source=encoder, device=device))
    return np.array(vectors)[: len(column)]  # Even no essays have a width.


def _embed_new(texts: list[str], source: str | Path, device: str) -> Iterator[dict[str, bytes]]:
    import torch

    from aesbench.text.encoder import PretrainedEncoder

    encoder = PretrainedEncoder(source).to(device)
    for start in range(0, len(texts), _SAVE_EVERY):
        if start % (4 * _SAVE_EVERY) == 0 and len(texts) > _SAVE_EVERY:
            log.info("Embedding new essays with %s: %d of %d done.", source, start, len(texts))
        batch = texts[start : start + _SAVE_EVERY]
        with torch.inference_mode():
            vectors = encoder(encoder.chunks(batch)).cpu().numpy()
        yield {text: vector.tobytes() for text, vector in zip(batch, vectors, strict=True)}
