"""What a run records about its training, and the small helpers of a stock loop."""

import numpy as np
import pytest
import torch
from scipy.special import expit

import aesbench
from aesbench.nn import FeatureBatches, LossCurves, linear_schedule
from aesbench.nn.health import feature_r2


def test_feature_r2_is_the_features_share_of_the_variance_within_prompts():
    random = np.random.default_rng(0)
    features, prompts = random.normal(size=(4000, 20)), np.repeat(["a", "b"], 2000)
    linear = features[:, :1] + 3 * (prompts == "a")[:, None]
    assert feature_r2(expit(linear), features, prompts) == pytest.approx(1)
    noisy = expit(linear + 0.5 * random.normal(size=(4000, 1)))
    assert feature_r2(noisy, features, prompts) == pytest.approx(1 / 1.25, abs=0.02)
    assert feature_r2(np.full((4000, 1), 0.3), features, prompts) == 1
    assert feature_r2(noisy[:40], features[:40], prompts[:40]) is None


def test_a_loss_curve_has_each_epochs_mean():
    losses = LossCurves()
    for value in (1.0, 3.0):
        losses.add(a=torch.tensor(value), b=torch.tensor(-value))
    losses.end_epoch()
    losses.add(a=torch.tensor(5.0))
    losses.end_epoch()
    assert losses.curves == {"a": [2, 5], "b": [-2]}


@pytest.mark.parametrize(
    ("steps", "share", "expected"),
    [(4, 0, [1, 0.75, 0.5, 0.25]), (5, 0.4, [0.5, 1, 0.75, 0.5, 0.25]), (1, 0.1, [1])],
)
def test_linear_schedule(steps, share, expected):
    schedule = linear_schedule(torch.optim.SGD([torch.zeros(1)], 1.0), steps, share)
    assert [schedule.lr_lambdas[0](step) for step in range(steps)] == expected


def test_feature_batches_keep_rows_together_and_refuse_other_lengths():
    essays = aesbench.Essays.of("abcdefg", aesbench.Prompt("p", {}))
    batches = FeatureBatches(np.arange(7)[:, None], essays, 3, shuffle=True)
    assert [len(batch.rows) for batch in batches] == [3, 4]
    assert all(batch.features[:, 0].tolist() == batch.rows.tolist() for batch in batches)
    with pytest.raises(aesbench.AesbenchError, match="6 rows of features for 7 essays"):
        FeatureBatches(np.zeros((6, 1)), essays)
