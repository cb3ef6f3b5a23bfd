"""What rankcal measures in an essay by itself."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import sparse
from wordfreq import get_frequency_dict

from aesbench.text import FEATURE_NAMES, TAGS, analyse, embed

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
_FUNCTION_ZIPF = 5.75


@dataclass(frozen=True)
class Measured:
    """A row for each essay. Each row depends on its own essay alone.

    Attributes:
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

    def take(self, rows: np.ndarray) -> "Measured":
        names = ("features", "content", "word_pairs", "vectors", "words")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})


def measure(texts: Sequence[str], encoder: str = "") -> Measured:
    """Measure essays. Counts enter as logarithms and shares as square roots, to even out their noise."""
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

    per_word = [*(base[name] for name in _PER_WORD), slips, devices, counts @ classes, _distinct(word_pairs)]
    per_word += _repeats(word, sentence, essay, is_content, n)
    per_sentence = [*(base[name] for name in _PER_SENTENCE), slips[:, 0], _distinct(openers)]
    logged = [*(base[name] for name in _LOGGED), types @ bands, types @ classes, _distinct(tag_pairs)]
    signed = np.column_stack([*logged, (devices > 0).sum(axis=1)])
    features = [
        np.sign(signed) * np.log1p(np.abs(signed)),
        np.sqrt(np.column_stack(per_word) / size[:, None]),
        np.sqrt(np.column_stack(per_sentence) / sentences[:, None]),
        np.sqrt(types @ bands / variety[:, None]),
        types @ difficulty / np.maximum(types @ is_known, 1)[:, None],
        variety / np.sqrt(size),
        np.sqrt(size),
        np.sqrt(variety),
    ]
    vectors = embed(texts, encoder).astype(float) if encoder else np.zeros((n, 0))
    content, words = types[:, is_content], counts.sum(axis=1)
    return Measured(
        np.column_stack(features), content, word_pairs.sign(), vectors, words, vocabulary[is_content]
    )


def _repeats(
    word: np.ndarray, sentence: np.ndarray, essay: np.ndarray, is_content: np.ndarray, n: int
) -> list[np.ndarray]:
    """Repetition and cohesion: how often a word comes back within so many words or sentences."""
    order = np.argsort(word, kind="stable")
    again = (np.diff(word[order]) == 0) & (np.diff(essay[order]) == 0)
    later, earlier = order[1:][again], order[:-1][again]
    sentences_back = np.minimum(sentence[later] - sentence[earlier], 2)
    kinds = [later - earlier <= window for window in (1, 5, 40)]
    kinds += [is_content[word[later]] & (sentences_back == back) for back in range(3)]
    return [np.bincount(essay[later], kind, n) for kind in kinds]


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
