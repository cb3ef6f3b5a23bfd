"""Cutting an essay into sentences and Penn Treebank tokens, with no data to download."""

import re
from functools import lru_cache
from itertools import chain, compress, count, pairwise

from nltk.tokenize import NLTKWordTokenizer

from aesbench.text.characters import straighten

MAX_SENTENCE_TOKENS = 50

_ADDRESS = re.compile(r"\b(?:https?://)?(?:www\.)?[a-zA-Z0-9]++\.(?:com(?:\.cn)?|org)\b")
_CLEANING = [
    (re.compile(r"\.{4,}"), "..."),
    (re.compile(r"([?!])\1+"), r"\1"),
    (re.compile(r"(@[A-Z]+)\d\w*"), r"\1"),  # ASAP's placeholders lose their numbers.
    (re.compile(r"\.(?<!\b[A-Z]\.)(?=@?[A-Z](?!\.))"), ". "),  # A full stop glued to the next sentence.
]
_ABBREVIATION = re.compile(r"\W?(?:(?:[A-Za-z]\.){2,}|[A-Z][a-z]\.|Mrs\.)[),;:]*")
# Letters and at most one mark, which the Treebank rules only cut apart.
_PLAIN = re.compile(r"(?!(?i:cannot|gimme|gonna|gotta|lemme|wanna))([A-Za-z]+)([.,;:!?]?)")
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
    if ".com" in text or ".org" in text:
        text = _ADDRESS.sub("<url>", text)
    for pattern, replacement in _CLEANING:
        text = pattern.sub(replacement, text)
    tokens, cuts = list(chain.from_iterable(map(_split, text.split()))), [0]
    for end in compress(count(), map(_STOPS.__contains__, tokens)):
        if end >= cuts[-1]:
            while end < len(tokens) and tokens[end] in _TRAILING:
                end += 1
            cuts.append(end)
    return [tokens[start:end] for start, end in pairwise([*cuts, len(tokens)]) if start < end]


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
    if plain := _PLAIN.fullmatch(chunk):
        return list(filter(None, plain.groups()))
    return _TREEBANK.tokenize(chunk)
