import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.tokenize import NLTKWordTokenizer

from aesbench.text import tokenise


def lines(text):
    return [" ".join(sentence) for sentence in tokenise(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Dear @CAPS1, I don't like it.It costs @MONEY2!!",
            ["Dear @ CAPS , I do n't like it .", "It costs @ MONEY !"],
        ),
        ("Mr. Li (of the U.S.) paid 3.50. Why?", ["Mr. Li ( of the U.S. ) paid 3.50 .", "Why ?"]),
        (
            'She said "go." (We went.) Really?! Yes.....',
            ["She said go .", "( We went . )", "Really ? !", "Yes ..."],
        ),
        ("See www.example.org now", ["See < url > now"]),
        ("A line\r\nbreaks\tnothing\u00a0here.", ["A line breaks nothing here ."]),
        (". . .", [". . ."]),
        (" \n", []),
    ],
)
def test_sentences_and_tokens(text, expected):
    assert lines(text) == expected


def test_long_sentences_are_cut_at_clauses_then_at_fifty():
    assert [len(piece) for piece in tokenise("word " * 60)] == [50, 10]
    assert [len(piece) for piece in tokenise("word " * 30 + "because " + "word " * 60)] == [30, 50, 11]
    assert len(tokenise("Short because it is.")) == 1


WORDS = [
    "the",
    "cat's",
    "don't",
    "cannot",
    "(really)",
    "well-known",
    "3,000",
    "$5",
    "dogs'",
    "so,",
    "yes;",
    "a--b",
]


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=12))
def test_tokens_are_those_of_nltk_on_the_whole_sentence(words):
    sentence = " ".join(words) + " ends."
    assert tokenise(sentence) == [NLTKWordTokenizer().tokenize(sentence)]


@given(st.text("ab ,.!?'\n-", max_size=300))
def test_no_letter_is_lost_and_no_sentence_is_empty_or_long(text):
    sentences = tokenise(text)
    assert all(1 <= len(sentence) <= 50 for sentence in sentences)
    joined = "".join(token for sentence in sentences for token in sentence)
    assert list(filter(str.isalpha, joined)) == list(filter(str.isalpha, text))
