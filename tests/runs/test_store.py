import gzip
import shutil
from dataclasses import make_dataclass
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import aesbench
from aesbench.models.variant import Variant
from aesbench.protocol.targets import Target
from aesbench.results.experiment import Experiment
from aesbench.results.identity import run_key
from aesbench.results.record import FORMAT
from aesbench.results.store import Store

FORMAT_1 = Store(Path(__file__).with_name("format-1"))  # Never to be written again: users have such files.


@pytest.fixture
def old():
    (record,) = FORMAT_1.records()
    return record, FORMAT_1.predictions(record)


def test_format_1_opens(old):
    record, predictions = old
    assert (record.format, record.variant, record.target, record.seed) == (1, "length", "1", 12)
    assert record.cells["overall"].metrics["qwk"] == pytest.approx(0.791, abs=0.0005)
    assert len(predictions.ids) == len(predictions.scores["overall"]) == 120


def test_keys_stay_the_same_so_that_stored_runs_are_found():
    prompts = {id_: aesbench.Prompt(id_, {"overall": aesbench.Scale(0, 3)}) for id_ in "ab"}
    column = np.array(["a", "b"], object)
    corpus = aesbench.Corpus("two", prompts, ("overall",), column, column, column, np.array([[1.0], [2.0]]))
    variant = Variant(
        aesbench.ModelSpec("model", "no:Model", config=make_dataclass("Config", ["size"])(1)), {"size": 2}
    )
    experiment = Experiment(variant, corpus, aesbench.Selection("two"))
    vars(experiment)["code"] = "1"
    assert run_key(experiment.key, Target("a", ("a",)), 12) == "5bd132d8e55f3511"


def test_stores_merge_by_copying(old, tmp_path):
    record, predictions = old
    store = Store(tmp_path / "merged")
    store.add(replace(record, key="other", seed=22), predictions)
    shutil.copytree(FORMAT_1.folder, store.folder, dirs_exist_ok=True)
    assert sorted(each.seed for each in store.records("demo")) == [12, 22]


@pytest.mark.parametrize("keep", [0, 20, -4])
def test_a_cut_off_copy_counts_as_missing(keep, old, caplog):
    (record, _), store = old, Store.local()
    store.add(*old)
    path = store.path(record.dataset, record.model, record.key)
    path.write_bytes(path.read_bytes()[:keep])
    assert not list(store.records()) and "damaged" in caplog.text


def test_a_newer_format_is_refused(old):
    (record, _), store = old, Store.local()
    store.add(*old)
    path = store.path(record.dataset, record.model, record.key)
    path.write_bytes(gzip.compress(b'{"format": %d}\n' % (FORMAT + 1)))
    with pytest.raises(aesbench.AesbenchError, match="newer aesbench"):
        list(store.records())


def test_names_cannot_lead_out_of_the_store(old):
    store = Store.local()
    store.add(replace(old[0], dataset="..", model="../x"), old[1])
    assert [record.model for record in store.records("..")] == ["../x"]
    assert store.folder in store.path("..", "../x", "key").resolve().parents
