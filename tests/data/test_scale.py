import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aesbench import AesbenchError, Scale

scales = st.builds(
    lambda low, steps, step: Scale(low / 2, round(low / 2 + steps * step, 6), step),
    st.integers(-20, 20),
    st.integers(1, 100),
    st.sampled_from([0.1, 0.25, 0.5, 1, 2, 5]),
)


def valid_scores(scale):
    return np.linspace(scale.low, scale.high, scale.points)


@given(scales)
def test_text_and_normalising_round_trip(scale):
    scores = valid_scores(scale)
    assert Scale.parse(str(scale)) == scale
    assert scale.contains(scores).all()
    np.testing.assert_allclose(scale.round(scale.denormalise(scale.normalise(scores))), scores, atol=1e-9)


@given(scales, st.floats(-600, 600))
def test_round_gives_the_nearest_valid_score(scale, value):
    rounded = scale.round(value)
    assert scale.contains(rounded)
    assert abs(rounded - value) == pytest.approx(np.abs(valid_scores(scale) - value).min(), abs=1e-8)


@given(scales)
def test_scores_between_steps_or_beyond_the_ends_are_not_contained(scale):
    others = [
        *(valid_scores(scale) + scale.step / 2),
        scale.low - scale.step,
        scale.high + scale.step,
        np.nan,
    ]
    assert not scale.contains(others).any()


def test_half_points_are_rounded_to_their_own_step():
    assert Scale(1, 5, 0.5).round([2.4, 2.6, 2.8, 0, 9]).tolist() == [2.5, 2.5, 3, 1, 5]


@pytest.mark.parametrize(
    "text",
    ["", "5", "1-5", "1,5", "A,a", "A,,B", "0:1,000", "1:1", "1:5:0", "1:5:3", "1:inf", "1:2:3:4", "nan:3"],
)
def test_bad_ranges_are_refused(text):
    with pytest.raises(AesbenchError, match="range"):
        Scale.parse(text)
