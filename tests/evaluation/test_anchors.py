import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aesbench import AesbenchError, Scale, qwk
from aesbench.evaluation.anchors import calibrate, pick_anchors

SCALE = Scale(0, 20)


def test_anchors_are_the_middles_of_equal_bands():
    predictions = np.random.default_rng(0).permutation(100).astype(float)
    assert predictions[pick_anchors(predictions[:, None], 5)].tolist() == [10, 30, 50, 70, 90]


def test_a_wide_scale_does_not_outvote_the_other_traits():
    rising = np.arange(9.0)
    assert pick_anchors(np.column_stack([-100 * rising, rising, rising]), 3).tolist() == [1, 4, 7]


@given(st.lists(st.integers(0, 3), min_size=1, max_size=40), st.data())
def test_anchors_are_distinct_and_ordered_despite_ties(values, data):
    predictions = np.array(values, float)[:, None]
    k = data.draw(st.integers(1, len(values)))
    for rng in (None, np.random.default_rng(0)):
        rows = pick_anchors(predictions, k, rng)
        assert len(set(rows)) == k
        assert (np.diff(predictions[rows, 0]) >= 0).all()


def test_draws_take_one_essay_from_each_band():
    draws = np.array([pick_anchors(np.arange(40.0)[:, None], 4, np.random.default_rng(s)) for s in range(20)])
    assert (draws // 10 == np.arange(4)).all()
    assert len(np.unique(draws, axis=0)) > 10


@pytest.mark.parametrize("k", [0, 6])
def test_impossible_counts_are_refused(k):
    with pytest.raises(AesbenchError, match=f"Cannot pick {k} of 5"):
        pick_anchors(np.zeros((5, 1)), k)


def test_marks_mend_a_wrong_mean_and_spread():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=2000)
    gold = SCALE.round(13 + 2.5 * (0.7 * signal + 0.71 * rng.normal(size=2000)))
    predictions = 6 + 0.8 * signal
    anchors = pick_anchors(predictions[:, None], 200)
    calibrated = calibrate(predictions, anchors, gold[anchors], SCALE)
    assert calibrated.mean() == pytest.approx(gold.mean(), abs=0.3)
    assert calibrated.std() == pytest.approx(gold.std(), rel=0.1)
    assert qwk(gold, SCALE.round(predictions)) < 0.1 < 0.66 < qwk(gold, SCALE.round(calibrated))


def test_a_generous_marker_overrules_the_model():
    predictions = np.linspace(20, 80, 28)
    anchors = pick_anchors(predictions[:, None], 10)
    calibrated = calibrate(predictions, anchors, np.linspace(76, 94, 10), Scale(0, 100))
    assert calibrated.mean() == pytest.approx(85, abs=0.5)
    assert 72 < calibrated.min() < calibrated.max() < 98


def test_tied_predictions_get_the_mean_mark():
    assert calibrate(np.full(4, 0.1), [0, 1], [3, 6], SCALE).tolist() == [4.5] * 4


def test_equal_marks_give_that_mark():
    predictions = np.linspace(5, 15, 30)
    calibrated = calibrate(predictions, pick_anchors(predictions[:, None], 10), np.full(10, 17), SCALE)
    assert np.mean(SCALE.round(calibrated) == 17) > 0.9


def test_missing_marks_are_ignored():
    predictions = np.linspace(5, 15, 6)
    with_gap = calibrate(predictions, [0, 2, 5], [4, np.nan, 12], SCALE)
    assert np.array_equal(with_gap, calibrate(predictions, [0, 5], [4, 12], SCALE))
    assert np.array_equal(calibrate(predictions, [1], [np.nan], SCALE), predictions)


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 20)), min_size=1, max_size=30), st.data())
def test_calibration_keeps_the_order_and_the_scale(pairs, data):
    predictions, gold = (np.array(pairs) / [10, 1]).T
    anchors = pick_anchors(predictions[:, None], data.draw(st.integers(1, len(pairs))))
    calibrated = calibrate(predictions, anchors, gold[anchors], SCALE)
    assert ((calibrated >= 0) & (calibrated <= 20)).all()
    assert (np.diff(calibrated[np.argsort(predictions)]) >= 0).all()
