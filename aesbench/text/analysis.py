"""The tokens, tags and features of many essays, computed once for each text."""

import logging
import multiprocessing
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, partial
from importlib.metadata import version
from itertools import count
from typing import get_args

import msgspec
import numpy as np

from aesbench.errors import unknown
from aesbench.text.names import FEATURE_NAMES, FeatureSet, Tagger
from aesbench.text.store import TextStore
from aesbench.timing import one_off_work

log = logging.getLogger(__name__)

PIPELINE_VERSION = 1
"""Raise it, and the built-in models' versions, whenever a text would get other tokens, tags or features."""
LIBRARIES = ("nltk", "readability", "simplemma", "textblob", "vaderSentiment")
_BATCH_ESSAYS = 250
_CHARACTERS_PER_WORKER = 1_500_000  # With less to do, a worker is not worth its start-up.


class Analysed(msgspec.Struct, array_like=True, gc=False):
    """One essay: float64 features, a byte for each token's tag and each sentence's length, and its tokens.

    ``lines`` has a line for each sentence, with spaces between the tokens.
    """

    features: bytes
    tags: bytes
    lengths: bytes
    lines: str


class Analysis:
    """Essays as flat arrays. Every essay has at least one sentence, and every sentence 1 to 50 tokens.

    Attributes:
        features: A row for each essay and a column for each of ``FEATURE_NAMES``, unscaled.
        tags: For each token, an index into ``TAGS``. 0 is padding and never occurs.
        sentence_offsets: The token at which each sentence starts, then the number of tokens.
        essay_offsets: The sentence at which each essay starts, then the number of sentences.
    """

    def __init__(self, essays: list[Analysed]) -> None:
        self._essays = essays
        self.features = _joined((essay.features for essay in essays), float).reshape(-1, len(FEATURE_NAMES))
        self.tags = _joined((essay.tags for essay in essays), np.uint8)
        self.sentence_offsets = _offsets(_joined((essay.lengths for essay in essays), np.uint8))
        self.essay_offsets = _offsets(np.array([len(essay.lengths) for essay in essays], np.int64))

    def __len__(self) -> int:
        return len(self._essays)

    def sentences(self, essay: int) -> list[list[str]]:
        """The cased tokens of the essay in this row, sentence by sentence."""
        return [line.split(" ") for line in self._essays[essay].lines.split("\n")]

    @property
    def words(self) -> np.ndarray:
        """For each token, an index into ``vocabulary``."""
        return self._indexed[0]

    @property
    def vocabulary(self) -> list[str]:
        """The distinct lower-cased tokens of these essays, sorted."""
        return self._indexed[1]

    def commonest_words(self) -> list[str]:
        """The vocabulary from its commonest word down. Ties are in alphabetical order."""
        return [self.vocabulary[at] for at in np.argsort(-np.bincount(self.words), kind="stable")]

    @cached_property
    def _indexed(self) -> tuple[np.ndarray, list[str]]:
        with _numbering:
            numbers = _joined((_numbered(essay.lines) for essay in self._essays), np.int32)
            seen = list(_word_numbers)
        used = sorted(np.flatnonzero(np.bincount(numbers)).tolist(), key=seen.__getitem__)
        places = np.zeros(len(seen), np.int32)
        places[used] = np.arange(len(used))
        return places.take(numbers), [seen[number] for number in used]


_store = TextStore("text", msgspec.msgpack.Decoder(Analysed).decode)
_word_numbers: defaultdict[str, int] = defaultdict(count().__next__)
_numbering = threading.Lock()


def analyse(texts: Iterable[str], tagger: Tagger = "lexicon", features: FeatureSet = "corrected") -> Analysis:
    """Tokenise, tag and measure essays.

    Each text is cached on its own, in memory and on disk, so asking again for any subset is cheap. A large
    batch of new texts uses all cores. NLTK's taggers are slower, and need its tagger data.
    ``features="released"`` keeps the quirks of the released features that need no further data.
    """
    if isinstance(texts, str):
        raise TypeError("analyse takes a list of texts, not one text.")
    if tagger not in get_args(Tagger):
        raise unknown("tagger", tagger, get_args(Tagger))
    if features not in get_args(FeatureSet):
        raise unknown("feature set", features, get_args(FeatureSet))
    key = (PIPELINE_VERSION, _library_versions(), tagger, *([features] if features == "released" else []))
    with one_off_work():
        return Analysis(_store.get(key, list(texts), partial(_analyse_new, tagger=tagger, features=features)))


@cache
def _library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def _analyse_new(texts: list[str], tagger: Tagger, features: FeatureSet) -> Iterator[dict[str, bytes]]:
    from joblib import Parallel, cpu_count, delayed

    workers = max(1, min(cpu_count(), sum(map(len, texts)) // _CHARACTERS_PER_WORKER))
    if workers > 1:
        log.info("Analysing %s new essays. The results are cached.", f"{len(texts):,}")
    if multiprocessing.current_process().daemon:  # It may not have children.
        workers = 1
    batches = [texts[start : start + _BATCH_ESSAYS] for start in range(0, len(texts), _BATCH_ESSAYS)]
    parallel = Parallel(workers, return_as="generator", idle_worker_timeout=2)
    return parallel(delayed(_analyse_batch)(batch, tagger, features) for batch in batches)


def _analyse_batch(texts: list[str], tagger: Tagger, features: FeatureSet) -> dict[str, bytes]:
    from aesbench.text.features import analyse_essay  # Loads NLTK, which a cached text does not need.

    return {text: msgspec.msgpack.encode(analyse_essay(text, tagger, features)) for text in texts}


@cache
def _numbered(lines: str) -> bytes:
    """An essay's words as numbers that hold within this process."""
    return np.array([_word_numbers[word] for word in lines.lower().split()], np.int32).tobytes()


def _joined(parts: Iterable[bytes], dtype: type) -> np.ndarray:
    return np.frombuffer(bytearray().join(parts), dtype)


def _offsets(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
