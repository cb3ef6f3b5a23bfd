"""Stored runs stay current while a model's version does, so its defaults and predictions are pinned to that.

After raising a version, adding a model or publishing it on a new track, run this file with AESBENCH_PIN=1.
"""

import json
import os
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import aesbench
from aesbench.models.fitting import fit_model, one_thread
from aesbench.models.registry import registered
from aesbench.models.variant import Variant
from aesbench.nn import NeuralSettings
from aesbench.nn.settings import NN_VERSION
from aesbench.results.catalog import shipped_folder
from aesbench.results.experiment import Experiment
from aesbench.results.store import Store
from aesbench.text import analyse
from aesbench.text.analysis import PIPELINE_VERSION

PINS = Path(__file__).with_name("pins")
TOLERANCE = 2e-4
BUILT_IN = [name for name, entry in registered("aesbench_models").items() if entry.built_in]
SHIPPED = {(run.model, run.protocol, run.track) for run in Store(shipped_folder() / "runs").records()}
CASES = sorted(
    {(name, "cross-prompt", "standard") for name in BUILT_IN} | {c for c in SHIPPED if c[0] in BUILT_IN}
)


def pinned(name, version, defaults, case, values):
    """The pinned values of a case. Pinning adds what is missing, and starts afresh only for a new version."""
    path = PINS / f"{name}.json"
    pin = json.loads(path.read_text()) if path.exists() else {}
    defaults = json.loads(json.dumps(defaults))
    if os.environ.get("AESBENCH_PIN"):
        pin = pin if pin.get("version") == version else {"version": version, "defaults": {}}
        pin["defaults"] = defaults | pin["defaults"]
        pin.setdefault(case, np.round(values, 5).tolist())
        lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in pin.items()]
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    assert pin["version"] == version
    assert pin["defaults"].items() <= defaults.items()
    return pin[case]


@pytest.fixture
def predictions(offline_settings):
    def predictions(name, protocol="cross-prompt", track="standard", **settings):
        # A large epsilon keeps RMSprop from magnifying the rounding differences between CPUs.
        # It also mutes small gradients, so PMAES's extra losses get their full weight.
        config = Variant.parse(name).spec.config
        steady = {
            key: x for key, x in {"rms_epsilon": 0.001, "auxiliary_scale": 1}.items() if hasattr(config, key)
        }
        variant = Variant.parse(name, offline_settings(name) | steady | settings)
        experiment = Experiment(
            variant, aesbench.load_corpus("demo"), aesbench.Selection("demo", track, protocol)
        )
        split = next(experiment.splits(next(each for each in experiment.targets if each.name == "3")))
        with one_thread():
            return fit_model(variant, split.task, 12, quick=True).predict(split.test)[:16, 0]

    return predictions


@pytest.mark.parametrize(("name", "protocol", "track"), CASES)
def test_a_change_of_results_comes_with_a_new_version(name, protocol, track, predictions):
    spec, found = Variant.parse(name).spec, predictions(name, protocol, track)
    expected = pinned(name, spec.version, asdict(spec.config), f"{protocol} {track}", found)
    np.testing.assert_allclose(found, expected, atol=TOLERANCE, rtol=0)


@pytest.mark.parametrize(
    ("name", "loss"),
    [
        *((name, "contrast_weight") for name in ("supcl", "pg-supcl", "plaes", "plaes-no-pg")),
        ("pmaes", "mapping_weight"),
        ("pmaes", "correlation_weight"),
        ("moose-features", "ranking_weight"),
    ],
)
def test_removing_a_loss_fails_the_pin(name, loss, predictions):
    expected = json.loads((PINS / f"{name}.json").read_text())["cross-prompt standard"]
    assert np.abs(predictions(name, **{loss: 0}) - expected).max() > 2 * TOLERANCE


def test_a_change_of_the_features_comes_with_a_new_version():
    found = analyse(aesbench.load_corpus("demo").texts[::40]).features.mean(axis=0)
    assert found == pytest.approx(pinned("toolkit-text", PIPELINE_VERSION, {}, "features", found), abs=1e-5)


def test_a_change_of_the_neural_toolkit_comes_with_a_new_version(predictions):
    found = predictions("plaes-no-pg-la")  # It is the toolkit's network and loop, and nothing else.
    expected = pinned("toolkit-nn", NN_VERSION, asdict(NeuralSettings()), "plain scorer", found)
    np.testing.assert_allclose(found, expected, atol=TOLERANCE, rtol=0)
