"""Cutting an essay into sentences and Penn Treebank tokens, with no data to download."""

import re
from functools import lru_cache
from itertools import pairwise

from nltk.tokenize import NLTKWordTokenizer

from aesbench.text.characters import straighten

MAX_SENTENCE_TOKENS = 50

_CLEANING = [
    (re.compile(r"\b(?:https?://)?(?:www\.)?[a-zA-Z0-9]++\.(?:com(?:\.cn)?|org)\b"), "<url>"),
    (re.compile(r"\.{4,}"), "..."),
    (re.compile(r"([?!])\1+"), r"\1"),
    (re.compile(r"(@[A-Z]+)\d\w*"), r"\1"),  # ASAP's placeholders lose their numbers.
    (re.compile(r"\.(?<!\b[A-Z]\.)(?=@?[A-Z](?!\.))"), ". "),  # A full stop glued to the next sentence.
]
_ABBREVIATION = re.compile(r"\W?(?:(?:[A-Za-z]\.){2,}|[A-Z][a-z]\.|Mrs\.)[),;:]*")
_STOPS = frozenset([".", "!", "?", "..", "..."])
_TRAILING = _STOPS | {")", "]", "'", "''"}
_CUT_BEFORE = frozenset("because but so You He She We It They Your His Her".split())  # noqa: SIM905
_TREEBANK = NLTKWordTokenizer()


def tokenise(text: str) -> list[list[str]]:
    """An essay's sentences as models read them: cased tokens, at most 50 to a sentence."""
    return [sentence[part] for sentence in whole_sentences(text) for part in pieces(sentence)]


def whole_sentences(text: str) -> list[list[str]]:
    """The sentences as the writer punctuated them, however long."""
    text = straighten(text).replace('"', "")
    for pattern, replacement in _CLEANING:
        text = pattern.sub(replacement, text)
    sentences: list[list[str]] = []
    ended = True
    for chunk in text.split():
        for token in _split(chunk):
            if ended and not (sentences and token in _TRAILING):
                sentences.append([])
                ended = False
            sentences[-1].append(token)
            ended = ended or token in _STOPS
    return sentences


def pieces(sentence: list[str]) -> list[slice]:
    """Where to cut a sentence that is too long: before words that tend to start a clause, then anywhere."""
    if len(sentence) <= MAX_SENTENCE_TOKENS:
        return [slice(0, len(sentence))]
    starts = [at for at, token in enumerate(sentence) if at == 0 or token in _CUT_BEFORE]
    return [
        slice(at, min(at + MAX_SENTENCE_TOKENS, end))
        for start, end in pairwise([*starts, len(sentence)])
        for at in range(start, end, MAX_SENTENCE_TOKENS)
    ]


@lru_cache(maxsize=1 << 17)
def _split(chunk: str) -> list[str]:
    """The tokens of a run of characters between spaces. Runs repeat, so NLTK sees each only once."""
    if _ABBREVIATION.fullmatch(chunk):
        return _TREEBANK.tokenize(chunk + " x")[:-1]  # NLTK leaves a full stop alone unless it comes last.
    return _TREEBANK.tokenize(chunk)
