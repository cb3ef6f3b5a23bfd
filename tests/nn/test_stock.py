"""Stock PyTorch, in a loop of one's own and in a NeuralModel."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import aesbench
from aesbench import nn
from aesbench.models.fitting import fit_model
from aesbench.models.registry import unload_plugin
from aesbench.models.variant import Variant
from aesbench.nn import steps
from aesbench.protocol.splits import splits_of
from aesbench.protocol.targets import Target
from aesbench.text import TAGS, analyse

STOCK_MODELS = Path(__file__).with_name("stock_models.py").resolve()
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")),
]


@pytest.fixture(scope="module")
def split():
    return next(splits_of(aesbench.load_corpus("demo"), Target("3", ("3",))))


@pytest.fixture
def stock_models():
    aesbench.load_plugin(STOCK_MODELS)
    yield
    unload_plugin(STOCK_MODELS)


@pytest.mark.parametrize("by_sentence", [False, True])
def test_a_padded_batch_holds_each_essays_own_tokens_and_scores(by_sentence, split):
    essays, inputs = split.task.train.take(slice(None, None, 30)), nn.Inputs.fit(split.task)
    batches = list(nn.PaddedBatches(inputs, essays, 5, shuffle=True, by_sentence=by_sentence))
    assert [len(batch.rows) for batch in batches] == [5, 6]  # The eleventh essay is not left alone.
    assert sorted(torch.cat([batch.rows for batch in batches]).tolist()) == list(range(11))
    for batch in batches:
        assert batch.tags.shape == batch.words.shape and batch.mask.ndim == 2 + by_sentence
        assert not batch.words[~batch.mask].any()
        for at, row in enumerate(batch.rows.tolist()):
            alone, mask = analyse([essays.texts[row]]), batch.mask[at]
            assert batch.tags[at][mask].tolist() == alone.tags.tolist()
            words = [word.lower() for sentence in alone.sentences(0) for word in sentence]
            assert [inputs.vocabulary[id_] for id_ in batch.words[at][mask]] == words
            if by_sentence:
                assert [count for count in mask.sum(1).tolist() if count] == list(
                    map(len, alone.sentences(0))
                )
            assert inputs.prompt_ids[batch.prompts[at]] == essays.prompt_ids[row]
            assert batch.scored[at].tolist() == essays.mask[row].tolist()
            np.testing.assert_allclose(batch.scores[at], essays.scores[row], rtol=1e-6)
    assert set(next(iter(nn.PaddedBatches(inputs, split.test))).prompts.tolist()) == {3}


def test_the_best_epoch_keeps_its_buffers_too(split):
    network, dev = torch.nn.BatchNorm1d(1), split.task.dev
    best = nn.BestEpoch(network, aesbench.Context(split.task))
    for epoch, noise in enumerate([0.5, 0.1, 0.1, 0.3]):
        network.running_mean.fill_(epoch)
        best.update(np.nan_to_num(dev.scores) + noise)
    best.restore()
    assert network.running_mean.item() == 1


def test_stock_layers_in_a_neural_model_keep_the_contract(stock_models):
    assert {"same seed, same scores", "save and load"} <= set(aesbench.check_model("stock").passed)


def test_stock_layers_get_the_best_epochs_state_and_frozen_weights_stay(stock_models, split):
    task = replace(split.task, train=split.task.train.take(slice(289)))  # The last batch has one essay.
    fitted = fit_model(Variant.parse("stock[epochs=12,learning_rate=0.03]"), task, 12)
    curve = list(fitted.context.curves["all"])
    assert np.argmax(curve) < len(curve) - 1
    assert fitted.context.dev_score(fitted.predict(task.dev)) == max(curve)
    assert torch.equal(fitted.model.network.embedding.weight, torch.eye(len(TAGS)))


@pytest.mark.parametrize("device", DEVICES)
def test_a_loss_weight_that_changes_by_epoch_is_followed(device, stock_models, split, monkeypatch):
    if device == "cpu":  # As on a GPU, graphs could be recorded; a model that did not ask must get none.
        monkeypatch.setattr(steps, "replay_stream", lambda device: object())
    fitted = fit_model(Variant.parse("ramp[epochs=3]"), split.task, 12, device=device)
    assert fitted.context.notes["weights"] == [0, 1, 2]


def test_the_built_in_neural_models_ask_for_graphs_and_a_shared_gpu():
    specs = [spec for spec in aesbench.list_models() if isinstance(spec.config, nn.NeuralSettings)]
    assert specs and all(spec.thread_safe and Variant(spec, {}).factory().replay_graphs for spec in specs)


def test_compiled_kernels_are_kept_in_the_cache_and_not_beside_the_code():
    code = "from aesbench.nn.fast.kernels import pool_forward as kernel; print(kernel.stats.cache_path)"
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    path = subprocess.check_output([sys.executable, "-c", code], text=True, env=environment)
    assert path.startswith(os.environ["AESBENCH_CACHE"])
