"""Whole fits on a GPU, where steps are replayed as graphs."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import aesbench
from aesbench.models.variant import Variant
from aesbench.nn import NeuralSettings, ops, own_stream
from aesbench.protocol.splits import splits_of
from aesbench.protocol.targets import targets_of

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
NEURAL = [spec.name for spec in aesbench.list_models() if isinstance(spec.config, NeuralSettings)]
# A large epsilon keeps RMSprop from blowing rounding errors in tiny gradients up to full-sized steps.
REPEATABLE = {"dropout": 0, "rms_epsilon": 0.01, "epochs": 3}


@pytest.fixture(scope="module")
def split():
    corpus = aesbench.load_corpus("demo")
    return next(splits_of(corpus, targets_of(corpus)[0]))


def predictions(name, split, device, settings=REPEATABLE):
    model = Variant.parse(name, settings).build(quick=True)
    model.fit(split.task, aesbench.Context(split.task, device=device))
    return model.predict(split.test)


@pytest.mark.parametrize("name", [*NEURAL, "plaes[second_order=true,meta_iterations=3]"])
def test_a_fit_agrees_with_the_cpu(name, split, offline_settings):
    settings = REPEATABLE | offline_settings(name) | ({"mapping_temperature": 0.1} if name == "pmaes" else {})
    np.testing.assert_allclose(
        *(predictions(name, split, device, settings) for device in ("cuda", "cpu")), atol=2e-3
    )


def test_a_fit_without_the_kernels_agrees(split, monkeypatch):
    expected = predictions("cts", split, "cuda")
    monkeypatch.setattr(ops, "_has_kernels", lambda device_type: False)
    np.testing.assert_allclose(predictions("cts", split, "cuda"), expected, atol=2e-3)


def test_runs_that_share_a_card_do_not_disturb_each_other(split):
    names, settings = ["plaes-no-pg", "cts", "paes", "supcl"], REPEATABLE | {"dropout": 0.2}
    alone = [predictions(name, split, "cuda", settings) for name in names]
    with ThreadPoolExecutor(12) as pool:
        together = list(pool.map(lambda name: predictions(name, split, "cuda", settings), names * 6))
    np.testing.assert_allclose(together, alone * 6, atol=2e-3)


def test_replays_draw_new_dropout_and_never_wait_for_the_card(split):
    model, batches = Variant.parse("cts").build(), [np.array([row]) for row in range(7)]
    with own_stream("cuda"), model.start(split.task, aesbench.Context(split.task, device="cuda")) as training:
        kept, ones = torch.zeros(7, 64, device="cuda"), torch.ones(1, 64, device="cuda")
        step = training.step(
            lambda batch: kept.index_copy_(0, batch.rows, training.random.dropout(ones, 0.5))
        )
        step.run(batches)
        first, *rest = training.batches(batches)
        step(first)
        torch.cuda.set_sync_debug_mode("error")
        try:
            for batch in rest:
                step(batch)
        finally:
            torch.cuda.set_sync_debug_mode("default")
        assert len(kept.unique(dim=0)) == 7
