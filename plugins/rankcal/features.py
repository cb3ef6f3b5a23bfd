"""What rankcal measures in an essay by itself."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import sparse
from wordfreq import get_frequency_dict

from aesbench.text import FEATURE_NAMES, TAGS, analyse

_PER_WORD = (
    *("prep_comma", "spelling_err", "long_words", "complex_words", "complex_words_dc", "tobeverb"),
    *("auxverb", "conjunction", "pronoun", "preposition", "nominalization"),
)
_PER_SENTENCE = [name for name in FEATURE_NAMES if name.endswith("_opener")]
# Some corpora have lost their line breaks, so paragraphs mean different things in different files.
_LOGGED = [name for name in FEATURE_NAMES if "paragraph" not in name and name not in _PER_SENTENCE]

_SLIPS = {
    "lower-case sentence start": r"(?:^|[.!?]\s+)[a-z]",
    "lower-case I": r" i[ ']",
    "no apostrophe": r" (?:(?:do|does|did|is|was|were|are|could|would|should|ca|wo)nt|[Ii]m|thats|theres)\b",
    "wrong article": r" (?:a [aeio]|an [b-df-gj-np-tv-z])[a-z]",
    "agreement": r" (?:(?:he|she|it) (?:have|are|do|don't)|(?:they|we|you|people) (?:is|was|has|does))\b",
    "no space after a mark": r"[,.;!?](?<=[a-z]{2}.)[A-Za-z]{2}",
    "space before a mark": r" [,.;!?]",
    "chat spelling": r" (?:u|ur|r|cuz|alot|gonna|wanna|kinda|ok|lol|ect)\b|&",
    "no closing stop": r"\w$",
}
_DEVICES = {
    "quotation": r'["\u201c\u201d]',
    "question": r"\?+",
    "exclamation": r"!+",
    "colon, dash or bracket": r"[;:(\u2013\u2014]| - ",
    "contraction": r"'(?:t|s|m|d|re|ve|ll)\b",
    "comma before a conjunction": r", (?:and|but|so|or|yet|which)\b",
    "introductory phrase": r"[.!?] [A-Z][a-z]+(?: [a-z]+){0,3},",
}
_WORD_CLASSES = {
    "contrast": "however although though despite whereas yet nevertheless instead unlike while",
    "cause": "because since therefore thus hence consequently due result",
    "addition": "also furthermore moreover additionally addition another besides",
    "sequence": "first firstly second secondly third next finally lastly conclusion overall",
    "example": "example instance such shows show states evidence according",
    "vague": "thing things stuff lot lots good bad really very get got nice",
    "writer": "i me my we our us",
    "reader": "you your",
}
_CLASSES = [set(words.split()) for words in _WORD_CLASSES.values()]
_ZIPF_EDGES = np.array([1.5, 2.5, 3.25, 4.0, 4.5, 5.0, 5.5, 6.25])  # Zipf 3 is once in a million words.
_BANDS = [*(f"Zipf up to {edge}" for edge in _ZIPF_EDGES), f"Zipf above {_ZIPF_EDGES[-1]}"]
_FUNCTION_ZIPF = 5.75

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Measured:
    """A row for each essay. Each row depends on its own essay alone.

    Attributes:
        features: A column for each of ``names``.
        content: Which of ``content_words`` the essay uses.
        word_pairs: Which pairs of neighbouring words it uses.
        vectors: Its embedding; no columns without an encoder.
        words: How many words it has.
    """

    features: np.ndarray
    content: sparse.csr_array
    word_pairs: sparse.csr_array
    vectors: np.ndarray
    words: np.ndarray
    content_words: np.ndarray
    names: tuple[str, ...]

    def take(self, rows: np.ndarray) -> "Measured":
        names = ("features", "content", "word_pairs", "vectors", "words")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})


def measure(texts: Sequence[str]) -> Measured:
    """Measure essays. Counts enter as logarithms and shares as square roots, to even out their noise."""
    return _measure(tuple(texts))


@lru_cache(maxsize=128)  # Runs on other targets ask for the same prompts.
def _measure(texts: tuple[str, ...]) -> Measured:
    analysis, n = analyse(texts), len(texts)
    vocabulary, sentences = np.array(analysis.vocabulary, object), np.diff(analysis.essay_offsets)
    sentence = np.repeat(np.arange(sentences.sum()), np.diff(analysis.sentence_offsets))
    essay = np.repeat(np.arange(n), sentences)[sentence]

    # A placeholder such as @PERSON is tagged as the name that it replaced, and is no word of the writer's.
    at_sign = (vocabulary == "@")[analysis.words]
    hidden = np.concatenate([[False], at_sign[:-1] & (essay[1:] == essay[:-1])])
    tag_pairs = _pairs(essay[~at_sign], analysis.tags[~at_sign].astype(int), len(TAGS), n)
    keep = np.array([word.isalpha() for word in vocabulary])[analysis.words] & ~hidden
    word, sentence, essay = analysis.words[keep].astype(int), sentence[keep], essay[keep]

    frequencies = get_frequency_dict("en")
    zipf = np.log10([frequencies.get(each, 1e-9) for each in vocabulary]) + 9
    is_content, is_known = zipf < _FUNCTION_ZIPF, zipf > _ZIPF_EDGES[0]
    bands = np.eye(len(_ZIPF_EDGES) + 1)[np.searchsorted(_ZIPF_EDGES, zipf)]
    classes = np.array([[each in group for group in _CLASSES] for each in vocabulary], float)
    difficulty = is_known[:, None] * np.column_stack([zipf, list(map(len, vocabulary))])

    counts, word_pairs = _counts(essay, word, (n, len(vocabulary))), _pairs(essay, word, len(vocabulary), n)
    first = np.flatnonzero(np.diff(sentence, prepend=-1))
    openers, types = _counts(essay[first], word[first], counts.shape), counts.sign()
    size, variety = np.maximum(counts.sum(axis=1), 1), np.maximum(_distinct(counts), 1)
    slips, devices = np.hsplit(np.array(list(map(_pattern_counts, texts)), float), [len(_SLIPS)])
    base = dict(zip(FEATURE_NAMES, analysis.features.T, strict=True))

    per_word = {
        **{name: base[name] for name in _PER_WORD},
        **_named(_SLIPS, slips),
        **_named(_DEVICES, devices),
        **_named((f"{name} words" for name in _WORD_CLASSES), counts @ classes),
        "distinct word pairs": _distinct(word_pairs),
        **_repeats(word, sentence, essay, is_content, n),
    }
    per_sentence = {
        **{name: base[name] for name in _PER_SENTENCE},
        "lower-case sentence start": slips[:, 0],
        "distinct openers": _distinct(openers),
    }
    types_by_band = _named((f"types of {band}" for band in _BANDS), types @ bands)
    logged = {
        **{name: base[name] for name in _LOGGED},
        **types_by_band,
        **_named((f"{name} types" for name in _WORD_CLASSES), types @ classes),
        "distinct tag pairs": _distinct(tag_pairs),
        "distinct devices": (devices > 0).sum(axis=1),
    }
    known_types = np.maximum(types @ is_known, 1)[:, None]
    columns = {
        **{f"log {name}": np.sign(each) * np.log1p(np.abs(each)) for name, each in logged.items()},
        **{f"{name} per word": np.sqrt(each / size) for name, each in per_word.items()},
        **{f"{name} per sentence": np.sqrt(each / sentences) for name, each in per_sentence.items()},
        **{f"share of {name}": np.sqrt(each / variety) for name, each in types_by_band.items()},
        **_named(("mean Zipf of types", "mean length of types"), types @ difficulty / known_types),
        "Guiraud's index": variety / np.sqrt(size),
        "root of words": np.sqrt(size),
        "root of types": np.sqrt(variety),
    }
    return Measured(
        features=np.column_stack(list(columns.values())),
        content=types[:, is_content],
        word_pairs=word_pairs.sign(),
        vectors=np.zeros((n, 0)),
        words=counts.sum(axis=1),
        content_words=vocabulary[is_content],
        names=tuple(columns),
    )


def _named(names: Iterable[str], matrix: np.ndarray) -> Columns:
    return dict(zip(names, matrix.T, strict=True))


def _repeats(
    word: np.ndarray, sentence: np.ndarray, essay: np.ndarray, is_content: np.ndarray, n: int
) -> Columns:
    """Repetition and cohesion: how often a word comes back within so many words or sentences."""
    order = np.argsort(word, kind="stable")
    again = (np.diff(word[order]) == 0) & (np.diff(essay[order]) == 0)
    later, earlier = order[1:][again], order[:-1][again]
    sentences_back = np.minimum(sentence[later] - sentence[earlier], 2)
    kinds = {f"repeats within {window} words": later - earlier <= window for window in (1, 5, 40)}
    for back, place in enumerate(("the same sentence", "the last sentence", "earlier sentences")):
        kinds[f"content words from {place}"] = is_content[word[later]] & (sentences_back == back)
    return {name: np.bincount(essay[later], kind, n) for name, kind in kinds.items()}


def _distinct(counts: sparse.csr_array) -> np.ndarray:
    return np.diff(counts.indptr)


def _counts(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)


def _pairs(essay: np.ndarray, item: np.ndarray, kinds: int, n: int) -> sparse.csr_array:
    """How often each essay has each of the pairs of neighbouring items that occur."""
    inside = essay[1:] == essay[:-1]
    pairs, columns = np.unique((item[:-1] * kinds + item[1:])[inside], return_inverse=True)
    return _counts(essay[1:][inside], columns, (n, len(pairs)))


@lru_cache(maxsize=1 << 16)
def _pattern_counts(text: str) -> list[int]:
    text = " ".join(re.sub("[\u2018\u2019\u02bc\u00b4`]", "'", text).split())
    return [len(re.findall(pattern, text)) for pattern in (*_SLIPS.values(), *_DEVICES.values())]
