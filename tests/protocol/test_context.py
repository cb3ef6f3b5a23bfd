import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

import aesbench
from aesbench.protocol.splits import splits_of
from aesbench.protocol.targets import Target


def task_for(target):
    return next(splits_of(aesbench.load_corpus("demo"), Target(target, (target,)))).task


def test_the_dev_score_is_the_mean_qwk_on_0_to_100_of_the_essays_with_each_trait():
    task = task_for("1")
    predicted = (np.nan_to_num(task.dev.scores) + np.random.default_rng(0).random(task.dev.scores.shape)) / 2
    gold, rounded = np.rint(100 * task.dev.scores.T), np.rint(100 * predicted.T)
    kappas = [
        cohen_kappa_score(gold[k, rows], rounded[k, rows], labels=np.arange(101), weights="quadratic")
        for k, rows in enumerate(task.dev.mask.T)
    ]
    context = aesbench.Context(task)
    context.dev_score(predicted)
    context.dev_score(predicted[:, 1], task.traits[1])
    assert context.curves == {
        "all": [pytest.approx(np.mean(kappas))],
        task.traits[1]: [pytest.approx(kappas[1])],
    }
