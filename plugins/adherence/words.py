"""Essays as lemmas."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import chain

import numpy as np
import simplemma
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from aesbench.text import tokenise

Words = Sequence[str]


def lemmatise(text: str) -> list[list[str]]:
    """The lower-cased lemmas of each sentence, punctuation included."""
    return [list(map(_lemma, sentence)) for sentence in tokenise(text)]


sentences_of = lru_cache(maxsize=1 << 15)(lemmatise)


def lemmas_of(text: str) -> list[str]:
    return list(chain.from_iterable(sentences_of(text)))


def content(lemmas: Iterable[str]) -> list[str]:
    """The lemmas that carry meaning: no function words, punctuation, numbers or @PLACEHOLDERS."""
    return list(filter(_is_content, lemmas))


def content_of(text: str) -> list[str]:
    return content(lemmas_of(text))


@cache
def word_hash(word: str) -> int:
    """64 bits that stand for a word on every machine."""
    return int.from_bytes(hashlib.blake2b(word.encode(), digest_size=8).digest())


def count_words(bags: Sequence[Words]) -> tuple[list[str], sparse.csr_array]:
    """The sorted distinct words, and how often each bag holds each."""
    words = list(chain.from_iterable(bags))
    places = {word: place for place, word in enumerate(sorted(set(words)))}
    rows = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])
    columns = np.array([places[word] for word in words], int)
    counts = sparse.csr_array((np.ones(len(words), np.float32), (rows, columns)), (len(bags), len(places)))
    return list(places), counts


@cache
def _lemma(token: str) -> str:
    return simplemma.lemmatize(token.lower(), "en").lower()


@cache
def _is_content(lemma: str) -> bool:
    return len(lemma) > 1 and all(map(str.isalpha, lemma.split("-"))) and lemma not in ENGLISH_STOP_WORDS
