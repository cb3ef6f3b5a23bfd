import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aesbench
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


@given(scales)
def test_a_descending_scale_mirrors_the_rising_one(scale):
    turned = Scale.parse(f"{scale.high}:{scale.low}:{scale.step}")
    scores = valid_scores(scale)
    assert Scale.parse(str(turned)) == turned != scale == turned.rising
    np.testing.assert_allclose(turned.normalise(scores), np.linspace(1, 0, scale.points), atol=1e-9)
    np.testing.assert_allclose(turned.denormalise(np.linspace(1, 0, scale.points)), scores, atol=1e-9)


@given(st.lists(st.sampled_from(["F", "B-", "B", "B+", "Très bien", "None", "7"]), min_size=2, unique=True))
def test_named_levels_are_numbered_in_the_order_given(names):
    scale = Scale.parse(" , ".join(names))
    assert Scale.parse(str(scale)) == scale
    assert [scale.label(number) for number in valid_scores(scale)] == names
    assert read([name.upper().replace("-", " \u2212") for name in names], scale) == list(range(len(names)))


def read(cells, scale):
    return aesbench.Table("marks", {"mark": cells}, range(len(cells))).scores("mark", scale).tolist()


@given(scales, st.data())
def test_any_valid_score_is_read_with_a_point_or_a_comma(scale, data):
    value = data.draw(st.sampled_from(valid_scores(scale).tolist()))
    assert read([f"{value:.2f}", f"{value:.2f}".replace(".", ",")], scale) == pytest.approx([value] * 2)


@pytest.mark.parametrize(
    ("cell", "scale", "expected"),
    [
        ("4/6", "1:6", 4),
        ("3,5 / 6,00", "1:6:0.5", 3.5),
        ("4 out of 6", "0:6", 4),
        ("85%", "0:100", 85),
        ("85 %", "0:20", 17),
        ("3½", "1:6:0.5", 3.5),
        ("3 1/2", "1:6:0.5", 3.5),
        ("1,250", "0:2000", 1250),
        ("1 000", "0:1000", 1000),
        ("4,000", "1:6", 4),
        ("2", "-3,00,02,4,7,10,12", 2),
        ("1,000", "0:1000", "ambiguous"),
        ("1.000", "0:1000", "ambiguous"),
        ("4/5", "1:6", "not a score"),
        ("50%", "1:6", "not a score"),
        ("B+", "F,D,C,B,A", "not a score in the range F,D,C,B,A"),
        ("3", "F,D,C,B,A", "not a score"),
        ("3.5", "1:6", "in steps of 1. .*--range 1:6:0.5"),
    ],
)
def test_a_mark_is_read_only_where_the_scale_makes_it_clear(cell, scale, expected):
    if isinstance(expected, str):
        with pytest.raises(AesbenchError, match=expected):
            read([cell], Scale.parse(scale))
    else:
        assert read([cell], Scale.parse(scale)) == [expected]
