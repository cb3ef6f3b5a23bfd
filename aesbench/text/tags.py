"""Part-of-speech tagging."""

from functools import cache, lru_cache

from nltk.tag import PerceptronTagger
from textblob.en import lexicon, parser

from aesbench.errors import AesbenchError
from aesbench.text.names import TAGS, Tagger

_PENN = frozenset(TAGS[1:])
_PUNCTUATION = {"'": "''", "[": "(", "]": ")", "@": "SYM", "..": ":", "\u2013": ":", "\u2014": ":"}
_VERBS = ("VB", "VBD", "VBG", "VBN", "VBP", "VBZ")
# The lexicon has one tag for each word. These mend its commonest slips: (tag before, word or tag) -> tag.
_AFTER = {
    **{(verb, particle): "RP" for verb in _VERBS for particle in ("up", "down", "out", "off")},
    **{(subject, "'s"): "VBZ" for subject in ("PRP", "EX", "WP", "WRB", "IN", "DT", "RB")},
    **{(determiner, verb): "NN" for determiner in ("DT", "PRP$") for verb in ("VB", "VBP")},
    ("TO", "VBP"): "VB",
    ("MD", "VBP"): "VB",
    ("MD", "NN"): "VB",
    ("PRP", "VBN"): "VBD",
}
_MENDED = frozenset(word_or_tag for _, word_or_tag in _AFTER)


def tag(sentence: list[str], tagger: Tagger) -> list[str]:
    """A Penn Treebank tag for each token.

    The name in a placeholder such as @CAPS is a proper noun, except for ``nltk-lower``, which sees no case.
    """
    if tagger == "nltk-lower":
        return _by_perceptron([token.lower() for token in sentence])
    if tagger == "nltk":
        tags = _by_perceptron(sentence)
    else:
        tags = [_look_up(sentence[0], True), *map(_look_up, sentence[1:])]
        for at in range(1, len(tags)):
            if sentence[at] in _MENDED or tags[at] in _MENDED:
                before = tags[at - 1]
                tags[at] = _AFTER.get((before, sentence[at])) or _AFTER.get((before, tags[at]), tags[at])
    if "@" in sentence:
        for at in range(len(sentence) - 1):
            if sentence[at] == "@" and sentence[at + 1].isupper():
                tags[at : at + 2] = "SYM", "NNP"
    return tags


@lru_cache(maxsize=1 << 17)
def _look_up(token: str, first: bool = False) -> str:
    """A word's commonest tag, or a guess from its shape. A capital that opens a sentence says nothing."""
    if token in _PUNCTUATION:
        return _PUNCTUATION[token]
    if token == "i":
        return "PRP"
    if (first or token.isupper()) and token != "I" and token.lower() in lexicon:
        token = token.lower()
    if token not in lexicon and not any(character.isalnum() for character in token):
        return "SYM"
    name = parser.find_tags([token])[0][1].partition("|")[0]
    return name if name in _PENN else "SYM"


def _by_perceptron(sentence: list[str]) -> list[str]:
    return [name if name in _PENN else "SYM" for _, name in _perceptron().tag(sentence)]


@cache
def _perceptron() -> PerceptronTagger:
    try:
        return PerceptronTagger()
    except LookupError:
        raise AesbenchError(
            "tagger=nltk needs NLTK's tagger data. Get it with: "
            "python -m nltk.downloader averaged_perceptron_tagger_eng"
        ) from None
