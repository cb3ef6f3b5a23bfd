"""Model objects in place of plugins, here and in a real Jupyter kernel."""

import importlib
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from sklearn.linear_model import Ridge

import aesbench
from aesbench import AesbenchError, Selection
from aesbench.models import registry

FIRST = Selection("demo", targets=("1",))
HELPER = """
import numpy as np

LEVEL = {}

class Flat:
    def fit(self, task, context): self.width = len(task.traits)
    def predict(self, essays):
        import lab_offset
        return np.full((len(essays), self.width), LEVEL + lab_offset.OFFSET)
"""


@pytest.fixture(autouse=True)
def forget_objects():
    yield
    for path in registry.plugin_files():
        registry.unload_plugin(path)


def run(models, jobs=0):
    return aesbench.run(models, FIRST, seeds=[12], jobs=jobs, progress=False)


def test_a_regressor_gives_the_built_in_models_predictions_until_it_changes():
    regressor = Ridge(3)
    frame = run([{"mine": regressor}, "ridge[alpha=3]"]).to_pandas().set_index(["model", "essay_id", "trait"])
    assert frame.loc["mine"].equals(frame.loc["ridge[alpha=3.0]"])
    assert frame.true["mine", "demo-001", "overall"] == aesbench.load_corpus("demo").scores[0, 0]
    assert run({"mine": Ridge(3)}).new == 0 and not hasattr(regressor, "coef_")
    assert run({"mine": regressor.set_params(alpha=4)}).new == 1
    assert aesbench.check_model(regressor).model == "Ridge"


def test_an_object_follows_the_users_own_modules_into_the_workers(tmp_path, monkeypatch):
    def level(model, jobs):
        return run({"flat": model}, jobs).to_pandas().query("trait == 'overall'").predicted.iloc[0]

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "lab_flat.py").write_text(HELPER.format(0.2))
    (tmp_path / "lab_offset.py").write_text("OFFSET = 0")
    module = importlib.import_module("lab_flat")
    assert level(module.Flat(), 1) == 4
    (tmp_path / "lab_flat.py").write_text(HELPER.format(0.5))
    assert level(importlib.reload(module).Flat, 1) == 7
    (tmp_path / "lab_offset.py").write_text("OFFSET = 0.1")
    assert level(module.Flat, 1) == 8
    del sys.modules["lab_flat"]


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ({"ridge": Ridge()}, "has that name"),
        ([Ridge(1), Ridge(2)], "one name"),
        (3, "neither"),
        ({"a": 3}, "fit"),
    ],
)
def test_objects_that_cannot_be_run_are_refused(models, message):
    with pytest.raises(AesbenchError, match=message):
        run(models)


def test_a_corpus_survives_a_trip_through_a_data_frame(tmp_path):
    demo = aesbench.load_corpus("demo")
    frame = demo.to_pandas().query("prompt == '1'")[["essay_id", "prompt", "text", "overall"]]
    with aesbench.use_folders(data=tmp_path):
        aesbench.add_corpus("mine", frame, range=str(demo.prompts["1"].scales["overall"]))
        assert aesbench.load_corpus("mine").to_pandas().equals(frame)
        with pytest.raises(AesbenchError, match="Name the folder"):
            aesbench.add_corpus("asap++", frame)


def test_the_tutorial_runs_in_a_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(Path(__file__).parents[2] / "docs/tutorial.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert r"\textbf{" in notebook.cells[-1].outputs[0].text
