"""From a language model's answer to a number."""

import math

import numpy as np
import pytest

from aesbench import Scale
from aesbench_plugins.llm.chat import Answer, Token
from aesbench_plugins.llm.pairs import choose_pairs
from aesbench_plugins.llm.ranking import bradley_terry, ranknet
from aesbench_plugins.llm.reading import read_score, read_verdict


@pytest.mark.parametrize(
    ("text", "score"),
    [
        *((text, 4) for text in ("4", " 4.\n", "4.0", "**4**", "[[4]]", "4/12", "4 out of 12", "4 points")),
        ("10", 10),
        ("4.5", 4.5),
        ("Score: 4", 4),
        ('{"score": 4, "errors": 7}', 4),
        ("<score>4</score>", 4),
        ("The essay's overall score is 12.", 12),
        ("I would give this essay a 4 out of 12.", 4),
        ("It has 3 paragraphs and 2 errors.\n\n4", 4),
        ("<think>Score: 9? No.</think>\n4", 4),
        *((text, None) for text in ("", "I cannot score 3 essays.", "13", "1", "-4", "4/5", "4-5", "4,5")),
        *((text, None) for text in ("Score: 4 or 5", "Score: 10-12", "Score: 4,5", "Score: 4\nScore: 5")),
        ("Score: 4 out of 5", None),
        ("The writer is in grade 8.", None),
        ("<think>Score: 9", None),
    ],
)
def test_a_score_is_read_only_where_it_is_beyond_doubt(text, score):
    assert read_score(Answer(text), Scale(2, 12)) == score


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        *((text, 1) for text in ("A", "a.", "Essay A", "**A**\nIt is clearer than B.", "Answer: A")),
        *((text, 0) for text in ("B", "Essay B is better than essay A.", "The better essay is Essay B.")),
        *((text, 0.5) for text in ("tie", "Tie.", "It's a tie.", "The answer is a tie")),
        *((text, None) for text in ("", "A good question.", "A\nB", "The answer is a hard one.", "A or B")),
    ],
)
def test_a_verdict_is_read_only_where_it_is_beyond_doubt(text, verdict):
    assert read_verdict(Answer(text)) == verdict


@pytest.mark.parametrize(
    ("scale", "steps", "expected"),
    [
        ("1:6", [{"4": 0.5, "3": 0.25, " 5": 0.05, "The": 0.1, "9": 0.1}], (2 + 0.75 + 0.25) / 0.8),
        ("1:6", [{"Score": 1}, {":": 1}, {" 4": 0.5, " 2": 0.5}, {"/": 0.5, ".": 0.5}, {"6": 1}], 3),
        ("2:12", [{"10": 0.5, "12": 0.25, "8": 0.25}], 10),
        ("2:12", [{"1": 0.8, "9": 0.2}, {"0": 0.5, "2": 0.5}], 0.2 * 9 + 0.4 * 10 + 0.4 * 12),
        ("0:10", [{"9": 0.5, "1": 0.5}], 9.5),  # The 1 is the start of 10.
        ("0:10", [{"1": 1}, {"0": 0.5, "\n": 0.5}], 5.5),
        ("1:5:0.5", [{"3": 1}, {"\n": 0.6, ".": 0.4}], 3.2),
        ("1:5:0.5", [{"3": 1}, {".": 1}, {"5": 0.6, "0": 0.4}], 3.3),
        ("1:6", [{"2": 0.5, "1": 0.5}, {" errors.\nScore: ": 1}, {"4": 0.5, "5": 0.5}], 4),
    ],
)
def test_the_expected_score_weighs_the_valid_alternatives(scale, steps, expected):
    tokens = tuple(Token(next(iter(step)), step) for step in steps)
    answer = Answer("".join(token.text for token in tokens), tokens=tokens)
    assert read_score(answer, Scale.parse(scale)) == pytest.approx(expected)


def test_pairs_are_balanced_and_follow_the_texts_not_their_order():
    texts = [f"essay {number}" for number in range(200)]

    def chosen(texts, per_essay):
        return {frozenset((texts[a], texts[b])) for a, b in choose_pairs(texts, per_essay)}

    assert set(np.bincount(choose_pairs(texts, 3).ravel())) <= {4, 5, 6}
    assert chosen(texts, 3) == chosen(texts[::-1], 3)
    assert chosen(texts, 3) < chosen(texts, 4)
    assert [len(choose_pairs(texts[:size], 5)) for size in (1, 2, 11)] == [0, 1, 55]


def test_bradley_terry_finds_the_log_odds():
    strengths = bradley_terry(2, np.array([[0, 1]] * 4000), np.array([1, 1, 1, 0] * 1000))
    assert strengths[0] - strengths[1] == pytest.approx(math.log(3), abs=0.001)


def test_ranknet_ranks_essays_that_were_never_judged():
    vectors = np.random.default_rng(0).normal(size=(80, 4))
    pairs = choose_pairs(list(map(str, range(60))), 3)
    wins = np.greater(*vectors[pairs, 0].T).astype(float)
    assert np.corrcoef(ranknet(vectors, pairs, wins, 12)[60:], vectors[60:, 0])[0, 1] > 0.9
