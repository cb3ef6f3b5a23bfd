"""Flagging essays that are far outside what a model was trained on. It works the same for every model."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Self

import msgspec
import numpy as np

EMPTY = "empty"
_COMMON_WORDS = 200
_MARGIN = 1.5
_WORD = re.compile(r"\w+")
_STOP = re.compile(r"[.!?]+")


class Limits(msgspec.Struct, frozen=True):
    """The 1st and 99th percentiles of the training essays, each moved outwards by a factor of 1.5.

    Attributes:
        familiar: The lowest share of an essay's words that are among the ``common`` ones of the corpus.
        varied: The lowest share of its pairs of neighbouring words that are distinct.
    """

    shortest: float
    longest: float
    sentence_length: float
    familiar: float
    varied: float
    common: frozenset[str]

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        counts = Counter(chain.from_iterable(map(_words, texts)))
        common = frozenset(word for word, _ in counts.most_common(_COMMON_WORDS))
        low, high = np.quantile([_measures(text, common) for text in texts], [0.01, 0.99], axis=0)
        shortest, _, familiar, varied = (low / _MARGIN).tolist()
        longest, sentence_length, _, _ = (high * _MARGIN).tolist()
        return cls(shortest, longest, sentence_length, familiar, varied, common)

    def flag(self, text: str) -> str:
        """What is unusual about an essay; an empty string if nothing is."""
        words, sentence_length, familiar, varied = _measures(text, self.common)
        if not words:
            return EMPTY
        found = {
            "very short": words < self.shortest,
            "very long": words > self.longest,
            "run-on": sentence_length > self.sentence_length,
            "unfamiliar words": familiar < self.familiar,
            "repetitive": varied < self.varied,
        }
        return "; ".join(name for name, holds in found.items() if holds)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _measures(text: str, common: frozenset[str]) -> tuple[float, float, float, float]:
    words = _words(text)
    sentences, size = len(_STOP.findall(text)) or 1, len(words) or 1
    familiar, pairs = sum(map(common.__contains__, words)), len(set(pairwise(words)))
    return len(words), len(words) / sentences, familiar / size, (pairs + 1) / size
