"""Saved neural models of format 1. The folders stand for users' models, and are never to be made again."""

from pathlib import Path

import pytest

import aesbench

SCORES = {
    "plaes": [56.47, 47.32, 45.81, 63.28],
    "pmaes": [61.55, 43.24, 46.69, 70.45],
    "cts": [54.1, 41.76, 43.23, 63.83],
    "paes": [56.87, 45.14, 49.07, 64.42],
}


@pytest.mark.parametrize("name", SCORES)
def test_format_1_loads_and_scores_as_it_did(name):
    scorer = aesbench.load_scorer(Path(__file__).with_name("format-1") / name)
    scores = aesbench.score(scorer, aesbench.load_corpus("demo").texts[:24].tolist(), "0:100")
    assert scores.unrounded["overall"][:4] == pytest.approx(SCORES[name], abs=0.2)
