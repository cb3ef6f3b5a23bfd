import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import aesbench
from aesbench import AesbenchError, Context, Essays, Prompt, Scale, Selection
from aesbench.folders import cache_folder
from aesbench.models import variant
from aesbench.models.fitting import one_thread, seeded_model
from aesbench.models.registry import find_model
from aesbench.protocol.splits import Splitter
from aesbench.scoring.scorer import unused_id
from aesbench_plugins.rankcal import RankCalConfig
from aesbench_plugins.rankcal.model import RankCal


def train(out, model="rankcal", **options):
    return aesbench.train(model, out, **{"dataset": "demo", "traits": ["overall"], "device": "cpu"} | options)


def edit(folder, **changes):
    path = folder / "scorer.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def copy(saved, tmp_path):
    return shutil.copytree(saved / "strict", tmp_path / "copy")


@pytest.mark.parametrize("track", ["strict", "standard"])
@pytest.mark.parametrize("name", ["rankcal", "ridge", "constant"])
def test_a_saved_model_predicts_exactly_as_the_fitted_one(name, track, essays, tmp_path):
    task = Splitter(aesbench.load_corpus("demo"), aesbench.Selection("demo", track), ["overall"]).whole_task()
    new = Essays.of(essays.values(), Prompt("new", {"overall": Scale(1, 6)}))
    model = seeded_model(variant.Variant.parse(name), 12)
    train(tmp_path, name, track=track)
    with one_thread():
        model.fit(task, Context(task))
        assert np.array_equal(aesbench.load_scorer(tmp_path).model.predict(new), model.predict(new))


def test_format_1_loads_and_scores_as_it_did():
    """The folder is never to be made again: it stands for the models that users have saved."""
    texts = aesbench.load_corpus("demo").texts[:24].tolist()
    scores = aesbench.score(Path(__file__).with_name("format-1"), texts, "1:6")
    assert scores.unrounded["overall"][:6] == pytest.approx([3.87, 3.37, 3.64, 4.38, 2.46, 4.25], abs=0.025)


def test_later_defaults_do_not_reach_a_saved_model(saved, monkeypatch):
    later = replace(find_model("rankcal"), config=RankCalConfig("another/encoder"))
    monkeypatch.setattr(variant, "find_model", lambda name: later)
    assert aesbench.load_scorer(saved / "strict").model.encoder == ""


def test_the_default_is_strict_and_says_that_it_is_unmeasured(tmp_path):
    manifest = train(tmp_path).manifest
    assert (manifest.track, manifest.on_curve) == ("strict", False)
    assert "has not been measured" in manifest.summary()
    assert "synthetic" in manifest.summary()


def test_the_held_out_figure_needs_every_target_on_that_track(tmp_path):
    selection = Selection("demo", "strict", traits=("overall",))
    aesbench.run("length", replace(selection, targets=("1",)), seeds=[12], jobs=0, progress=False)
    assert train(tmp_path / "a", "length").manifest.held_out is None
    records = aesbench.run("length", selection, seeds=[12], jobs=0, progress=False).records
    expected = np.mean([record.cells["overall"].metrics["qwk"] for record in records])
    assert f"held-out QWK there is {expected:.3f}" in train(tmp_path / "b", "length").manifest.summary()
    assert train(tmp_path / "c", "length", track="standard").manifest.held_out is None


def test_replacing_must_be_asked_for_and_spares_other_files(copy):
    (copy / "notes.txt").write_text("mine")
    before = contents(copy)
    with pytest.raises(AesbenchError, match="--replace"):
        train(copy, "constant")
    assert contents(copy) == before
    assert train(copy, "constant", replace=True).manifest.model == "constant"
    assert (copy / "notes.txt").read_text() == "mine"
    assert len(list(copy.iterdir())) == 3


def test_a_failed_save_leaves_the_earlier_model(copy, monkeypatch):
    def fail(self, folder):
        (folder / "half").write_text("half")
        raise OSError("No space left on device")

    before = contents(copy)
    monkeypatch.setattr(RankCal, "save", fail)
    with pytest.raises(OSError, match="No space"):
        train(copy, replace=True)
    assert contents(copy) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 2, "traits": 7}, "newer aesbench"),
        ({"code": "99"}, "newer version of rankcal"),
        ({"model": "aesbench_plugins.rankcal.model:RankCal"}, "Unknown model"),
        ({"state": "../elsewhere"}, "damaged"),
        ({"traits": None}, "damaged"),
        (
            {"config": {"encoder": "another/encoder@" + "a" * 40}, "inputs": {"encoder": "x"}},
            "encoder of rankcal has changed",
        ),
    ],
)
def test_what_cannot_be_loaded_faithfully_is_refused(copy, changes, message):
    edit(copy, **changes)
    with pytest.raises(AesbenchError, match=message):
        aesbench.load_scorer(copy)


def test_a_cut_off_copy_is_refused(copy, tmp_path):
    [state] = copy.glob("state-*/*")
    state.write_bytes(state.read_bytes()[:-1])
    with pytest.raises(AesbenchError, match=r"damaged: rankcal\.json"):
        aesbench.load_scorer(copy)
    with pytest.raises(AesbenchError, match="holds no saved model"):
        aesbench.load_scorer(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "pmaes"}, "cannot run on the strict track"),
        ({"model": "pmaes", "track": "standard"}, "--essays"),
        ({"essays": ["An essay."]}, "does not train on unscored essays"),
        ({"track": "anchored"}, "give marks"),
        ({"traits": ["contnet"]}, "Did you mean 'content'"),
        ({"seed": -1}, "seed"),
    ],
)
def test_impossible_training_is_refused_and_writes_nothing(tmp_path, options, message):
    with pytest.raises(AesbenchError, match=message):
        train(tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_model_that_cannot_be_saved_is_refused_before_it_trains(tmp_path, monkeypatch):
    monkeypatch.delattr(RankCal, "save")
    monkeypatch.delattr(RankCal, "fit")
    with pytest.raises(AesbenchError, match="cannot be saved"):
        train(tmp_path)


def test_a_network_that_trains_on_the_new_essays(essays, tmp_path):
    essays = {id_: f"{text} Signed, Quillfeather." for id_, text in essays.items()}
    scorer = train(tmp_path, "pmaes[epochs=1]", track="standard", essays=essays)
    stored = contents(cache_folder()) | contents(tmp_path)
    assert not [path for path, content in stored.items() if b"uillfeather" in content]
    assert np.ptp(aesbench.score(scorer, essays, "0:100").unrounded["overall"]) > 0


def test_a_new_prompt_never_has_a_source_prompt_s_id(saved, essays, monkeypatch):
    assert unused_id(["new-1", "new-2"]) == "new-3"
    scorer, seen = aesbench.load_scorer(saved / "strict"), []
    scorer.manifest.prompts.append("new-1")
    monkeypatch.setattr(
        scorer.model, "predict", lambda new: seen.extend(new.prompts) or np.zeros((len(new), 2))
    )
    aesbench.score(scorer, essays, "1:6")
    assert seen == ["new-2"]


@pytest.mark.parametrize(("renamed", "model"), [(False, "rankcal"), (True, "constant")])
def test_ctrl_c_at_the_swap_leaves_one_whole_model_and_no_debris(copy, monkeypatch, renamed, model):
    def interrupted(draft, path):
        if renamed:
            draft.rename(path)
        raise KeyboardInterrupt

    scorer = train(copy.with_name("other"), "constant")
    (copy / "state-0123abcd").mkdir()  # As a killed save leaves it.
    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        scorer.save(copy)
    manifest = aesbench.load_scorer(copy).manifest
    assert manifest.model == model
    assert {path.name for path in copy.iterdir()} == {"scorer.json", manifest.state}


def test_a_hub_encoder_that_was_saved_without_its_revision_loads(copy, monkeypatch):
    monkeypatch.setattr("aesbench.text.pretrained._hub_revision", lambda name: (name, "a" * 40))
    edit(copy, config={"encoder": "lab/tiny"}, inputs={"encoder": "lab/tiny"})
    assert aesbench.load_scorer(copy).model.encoder == "lab/tiny"
