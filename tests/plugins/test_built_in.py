"""What every built-in model must do."""

import numpy as np
import pytest

import aesbench
from aesbench.models.registry import registered
from aesbench.models.variant import Variant, format_name

MODELS = [name for name, entry in registered("aesbench_models").items() if entry.built_in]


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
