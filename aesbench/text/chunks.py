"""Cutting an essay into pieces that an encoder can read at once."""

import math

import numpy as np

from aesbench.text.characters import straighten

CHUNK_TOKENS = 256


def plain(text: str) -> str:
    """The text as an encoder reads it: on one line, with straight quotes, and never empty."""
    return " ".join(straighten(text).split()) or "."


def chunked(ids: list[int], is_special: list[int], limit: int) -> list[list[int]]:
    """As few equal chunks as have at most ``limit`` tokens, each between the text's special tokens."""
    ordinary = np.flatnonzero(np.equal(is_special, 0))
    start, end = (ordinary[0], ordinary[-1] + 1) if len(ordinary) else (0, len(ids))
    head, body, tail = ids[:start], ids[start:end], ids[end:]
    parts = np.array_split(body, math.ceil(len(body) / (limit - len(head) - len(tail))))
    return [[*head, *part.tolist(), *tail] for part in parts]
