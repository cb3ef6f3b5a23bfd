"""What every built-in model must do. ``transformer`` has its own tests, which build a tiny encoder."""

import json
import os
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import aesbench
from aesbench.models.registry import registered
from aesbench.models.variant import Variant, format_name
from aesbench.protocol.splits import Target, splits_of

MODELS = [
    name for name, entry in registered("aesbench_models").items() if entry.built_in and name != "transformer"
]
PINS = Path(__file__).with_name("pinned.json")


@pytest.fixture
def named(offline_settings):
    return lambda name, **settings: format_name(name, offline_settings(name) | settings)


def mean_qwk(records):
    return np.mean([cell.metrics["qwk"] for record in records for cell in record.cells.values()])


@pytest.mark.parametrize("name", MODELS)
def test_keeps_the_contract(name, named):
    assert aesbench.check_model(named(name)).passed


@pytest.mark.parametrize("name", [name for name in MODELS if name != "constant"])
def test_learns_the_demo_corpus(name, named):
    quick = Variant.parse(name).spec.quick
    budget = {key: value for key, value in {"epochs": 12, "meta_iterations": 40}.items() if key in quick}
    selection = aesbench.Selection("demo", targets=("3",))
    assert (
        mean_qwk(aesbench.run(named(name, **budget), selection, seeds=[12], device="cpu", jobs=0).records)
        > 0.3
    )


@pytest.mark.parametrize("name", MODELS)
def test_runs_on_two_small_prompts_with_one_trait(name, named, small_corpus):
    records = aesbench.run(named(name), small_corpus, seeds=[12], jobs=0).records
    assert [list(record.cells) for record in records] == [["style"], ["style"]]


@pytest.mark.parametrize("name", MODELS)
def test_a_change_of_results_comes_with_a_new_version(name, named):
    """Stored runs stay valid while a model's version does, so its defaults and predictions are pinned.

    After raising a version, or adding a model, run this with AESBENCH_PIN=1.
    """
    spec = Variant.parse(name).spec
    # A large epsilon keeps RMSprop from magnifying the rounding differences between CPUs.
    steady = {"rms_epsilon": 0.001} if hasattr(spec.config, "rms_epsilon") else {}
    split = next(splits_of(aesbench.load_corpus("demo"), Target("3", ("3",)), with_target_essays=True))
    model = Variant.parse(named(name, **steady)).build(quick=True)
    model.fit(split.task, aesbench.Context(split.task, code=str(spec.version)))
    predictions = model.predict(split.test)[:8, 0].astype(float)

    pins, defaults = json.loads(PINS.read_text()), asdict(spec.config)
    if os.environ.get("AESBENCH_PIN") and pins.get(name, {}).get("version") != spec.version:
        pins[name] = {
            "version": spec.version,
            "defaults": defaults,
            "predictions": predictions.round(4).tolist(),
        }
        lines = [f"{json.dumps(model)}: {json.dumps(pin)}" for model, pin in sorted(pins.items())]
        PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    assert pins[name]["version"] == spec.version
    assert pins[name]["defaults"].items() <= defaults.items()
    np.testing.assert_allclose(predictions, pins[name]["predictions"], atol=0.002)
