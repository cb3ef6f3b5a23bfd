"""Random indexing: a word's vector is the sum of fixed random vectors of the words around it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, islice
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from aesbench import AesbenchError, digest
from aesbench_plugins.adherence.settings import files_of, fingerprint
from aesbench_plugins.adherence.sharing import Arrays, shared
from aesbench_plugins.adherence.words import Words, content, count_words, lemmatise, sentences_of, word_hash

DIMENSIONS = 4_000
WINDOW = 2
SIGNS = (0.5, 0.5, -0.5, -0.5)  # The non-zero entries of an index vector, which has unit length.
MAX_WORDS = 20_000
_BATCH_SENTENCES = 100_000


@dataclass(frozen=True, eq=False)
class Space:
    """Unit context vectors of ``words``, as the arrays of a sparse matrix, and their mean."""

    key: str
    words: np.ndarray
    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    mean: np.ndarray

    @classmethod
    def of_essays(cls, texts: Iterable[str], seed: int) -> Self:
        """The space of these texts, whatever their order."""
        pool = sorted(texts)
        return cls._learnt(pool, lambda: map(sentences_of, pool), seed)

    @classmethod
    def of_collection(cls, name: str, seed: int) -> Self:
        """The space of a text file or a folder of them."""
        files = files_of("collection", name)
        space = cls._learnt(fingerprint(files), lambda: map(lemmatise, _lines(files)), seed)
        if not len(space.words):
            raise AesbenchError(f"The collection '{name}' has no sentences to learn from.")
        return space

    @classmethod
    def _learnt(cls, source: object, read: Callable[[], Iterable[Sequence[Words]]], seed: int) -> Self:
        key = digest("space", source, seed)
        return cls(key, **shared(key, lambda: _learn(chain.from_iterable(read()), seed)))

    def embed(self, bags: Sequence[Words]) -> np.ndarray:
        """A unit vector for each bag of words; zero for an empty one.

        Word vectors are centred first, or all long texts would look alike. A word that the space lacks has
        an index vector in place of a context vector, so it still matches itself.
        """
        words, counts = count_words(bags)
        rows = np.array([self._rows.get(word, -1) for word in words], int)
        known = rows >= 0
        vectors = _index_vectors(words, 0).toarray()
        vectors[known] = self._contexts[rows[known]].toarray() - self.mean
        sums = counts @ vectors
        return sums / np.maximum(np.sqrt(np.einsum("ij,ij->i", sums, sums)), 1e-6)[:, None]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words.tolist())}

    @cached_property
    def _contexts(self) -> sparse.csr_array:
        return sparse.csr_array((self.data, self.indices, self.indptr), (len(self.words), DIMENSIONS))


def _lines(files: list[Path]) -> Iterator[str]:
    for file in files:
        try:
            with file.open(encoding="utf-8-sig") as lines:
                yield from lines
        except UnicodeDecodeError:
            raise AesbenchError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def _learn(sentences: Iterator[Words], seed: int) -> Arrays:
    words, neighbours = _neighbours(sentences)
    frequency = dict(zip(words, neighbours.sum(axis=1).tolist(), strict=True))
    commonest = sorted(filter(frequency.get, content(words)), key=lambda word: (-frequency[word], word))
    places = {word: place for place, word in enumerate(words)}
    kept = commonest[:MAX_WORDS]
    contexts = neighbours[[places[word] for word in kept]] @ _index_vectors(words, seed)
    contexts = normalize(contexts) if kept else contexts
    weights = np.array([frequency[word] for word in kept], np.float32)
    return {
        "words": np.array(kept, str),
        "data": contexts.data,
        "indices": contexts.indices,
        "indptr": contexts.indptr,
        "mean": weights / weights.sum() @ contexts,
    }


def _neighbours(sentences: Iterator[Words]) -> tuple[list[str], sparse.csr_array]:
    """The distinct words, and how often each two stand within ``WINDOW`` places in a sentence."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    pairs = sparse.csr_array((0, 0), dtype=np.float32)
    while batch := list(islice(sentences, _BATCH_SENTENCES)):
        tokens = np.array([numbers[word] for sentence in batch for word in sentence], np.int32)
        owners = np.repeat(np.arange(len(batch)), [len(sentence) for sentence in batch])
        pairs.resize(len(numbers), len(numbers))
        for gap in range(1, WINDOW + 1):
            at = np.flatnonzero(owners[gap:] == owners[:-gap])
            pairs += sparse.csr_array(
                (np.ones(len(at), np.float32), (tokens[at], tokens[at + gap])), pairs.shape
            )
    return list(numbers), pairs + pairs.T


def _index_vectors(words: Words, seed: int) -> sparse.csr_array:
    """For each word, a sparse random vector that depends on the word and the seed alone."""
    hashes = np.array([word_hash(f"{seed} {word}") for word in words], "<u8")
    columns = hashes.view("<u2").astype(np.int32) % DIMENSIONS
    rows = np.repeat(np.arange(len(words), dtype=np.int32), len(SIGNS))
    return sparse.csr_array(
        (np.tile(np.array(SIGNS, np.float32), len(words)), (rows, columns)), (len(words), DIMENSIONS)
    )
