import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from safetensors.numpy import load, save
from sklearn.preprocessing import minmax_scale

from aesbench import Essays, Prompt
from aesbench.text import FeatureScaler


def essays(prompt_ids):
    ids = np.array(list(prompt_ids), object)
    return Essays(ids, ids, ids, {id_: Prompt(id_, {}) for id_ in prompt_ids})


def column(*values):
    return np.array(values, float)[:, None]


def fitted(strict):
    return FeatureScaler.fit(essays("aaéé"), column(0, 10, 20, 40), strict=strict)


@given(arrays(float, (8, 3), elements=st.integers(-50, 50)))
def test_each_prompt_is_scaled_as_scikit_learn_would(features):
    source = essays("abababab")
    scaled = FeatureScaler.fit(source, features, strict=False).transform(source, features)
    assert scaled[::2] == pytest.approx(minmax_scale(features[::2]))
    assert scaled[1::2] == pytest.approx(minmax_scale(features[1::2]))


def test_a_source_prompt_keeps_its_extremes_and_a_new_one_uses_its_cohort():
    scaled = fitted(strict=False).transform(essays("aénnn"), column(5, 25, 100, 150, 300))
    assert scaled.ravel().tolist() == [0.5, 0.25, 0, 0.25, 1]


def test_strict_scaling_uses_the_source_alone_and_clips():
    scaled = fitted(strict=True).transform(essays("annn"), column(10, 10, -5, 1e9))
    assert scaled.ravel().tolist() == [0.25, 0.25, 0, 1]


def test_a_column_that_was_constant_stays_zero():
    scaler = FeatureScaler.fit(essays("aa"), column(1, 1), strict=True)
    assert scaler.transform(essays("n"), column(5)) == 0


@pytest.mark.parametrize("strict", [True, False])
def test_the_state_restores_the_scaler(strict):
    restored = FeatureScaler.from_state(load(save(fitted(strict).state())))
    new = essays("aénn"), column(5, 25, 10, 30)
    assert np.array_equal(restored.transform(*new), fitted(strict).transform(*new))
