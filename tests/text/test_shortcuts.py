"""The analysis skips most of its libraries' work. What it finds must still be what they find."""

import pytest
import readability
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.tokenize import NLTKWordTokenizer
from vaderSentiment import vaderSentiment as vader

from aesbench.text.grades import measures
from aesbench.text.sentiment import compound
from aesbench.text.tokens import _split

VADER = vader.SentimentIntensityAnalyzer()
MOODY = [
    *("good", "GOOD", "bad", "love,", ":)", ":D", "\N{GRINNING FACE}", "table", "THE", "of", "or", "!", "??"),
    *("very", "VERY", "kind", "kind of", "sort of", "just enough", "but", "no", "not", "n't", "x-isn't"),
    *("least", "at", "never", "so", "this", "without", "doubt", *vader.SPECIAL_CASES),
]
USAGE = [
    *("out", "Out of", "x-out of", "in front of", "because of", "need to", "ought to", "can't", "of", "is"),
    *(
        "\N{LATIN SMALL LETTER DOTLESS I}n front of",
        "It",
        "and/or",
        "nation",
        "payment",
        "The",
        "as if",
        ",",
        "--",
        "42",
    ),
]


def lines_of(parts):
    return st.lists(st.sampled_from(parts), min_size=1, max_size=10).map(" ".join)


@settings(max_examples=1000)
@given(lines_of(MOODY))
def test_sentiment_is_vaders(line):
    assert compound(line) == VADER.polarity_scores(line)["compound"]


@given(st.lists(lines_of(USAGE), max_size=4))
def test_grades_and_counts_are_readabilitys(lines):
    lines = ["A word", *lines]
    theirs, ours = readability.getmeasures(lines), measures(lines, 1, "released")
    expected = theirs["readability grades"] | theirs["sentence info"] | theirs["word usage"]
    expected |= {f"{name}_opener": times for name, times in theirs["sentence beginnings"].items()}
    del ours["DaleChallIndex"]
    assert ours.items() <= expected.items()


@pytest.mark.parametrize("mark", ["", *".,;:!?"])
def test_plain_words_are_cut_as_nltk_cuts_them(mark):
    for word in ("a", "dog", "THE", "Cannot", "gimme", "gonna", "GOTTA", "lemme", "wanna", "wannabe", "tis"):
        assert _split(word + mark) == NLTKWordTokenizer().tokenize(word + mark)
