from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from typer.testing import CliRunner

import aesbench
from aesbench import AesbenchError, Selection, evaluate, export, export_folds, load_corpus, read_table
from aesbench.cli import app
from aesbench.files import write_atomically
from aesbench.protocol.splits import splits_of
from aesbench.protocol.targets import targets_of
from aesbench.results.store import Store

DEMO = Selection("demo")


def run(selection, seeds=(12,)):
    return aesbench.run("length", selection, seeds=seeds, jobs=0, progress=False).records


def cells(records):
    return {record.target: record.cells for record in records}


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def second_rater():
    demo = load_corpus("demo")
    scores = {trait: pair[:, 1] for trait, pair in demo.ratings.items()}
    return pd.DataFrame({"essay_id": demo.ids, "prompt": demo.prompt_ids, **scores})


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"track": "strict", "targets": ("3",)},
        {"protocol": "within-prompt", "traits": ("prompt_adherence",)},
    ],
)
def test_export_then_evaluate_is_exact(changes):
    selection = replace(DEMO, **changes)
    inside = run(selection)
    assert cells(
        evaluate(export("length", selection).sample(frac=1, random_state=0), "again", selection)
    ) == cells(inside)
    first, second = aesbench.compare(["length", "again"], selection).rows
    assert first.scores["qwk"].average == second.scores["qwk"].average
    assert second.self_declared and not first.self_declared


def test_the_commands_round_trip_odd_ids_and_grouped_prompts(tmp_path):
    demo = load_corpus("demo")
    prompts = ["=big", "-a", "../b"] * 10 + ["=big"] * 30
    ids = [f"{'=@-'[n % 3] + chr(39) * (n % 2)}=e,{n}" for n in range(60)]
    frame = pd.DataFrame(
        {"essay_id": ids, "prompt": prompts, "text": demo.texts[:60], "mark": demo.scores[:60, 0] - 9}
    )
    frame.to_parquet(tmp_path / "odd.parquet")
    aesbench.add_corpus("odd", tmp_path / "odd.parquet", range="-7:3")
    inside = run(Selection("odd"))

    (tmp_path / "p.csv").write_text(command("export", "length", "--dataset", "odd"))
    written = pd.read_csv(tmp_path / "p.csv")
    assert written.essay_id.str.startswith("'").all() and set(written.prompt) == {"'=big", "'-a", "../b"}
    table = command(
        "evaluate", tmp_path / "p.csv", "--name", "=x|y", "--track", "standard", "--dataset", "odd"
    )
    assert r"=x\|y (self-declared)" in table
    assert cells(record for record in Store.local().records() if record.self_declared) == cells(inside)

    command("folds", "--dataset", "odd", "--out", tmp_path / "folds")
    targets = [read_table(path).ids() for path in tmp_path.glob("folds/*/target.csv")]
    assert sorted(np.concatenate(targets)) == sorted(ids)


def test_qwk_matches_scikit_learn(second_rater):
    demo = load_corpus("demo")
    (record,) = evaluate(second_rater, "rater", replace(DEMO, targets=("2",)))
    gold, predicted = (2 * demo.ratings["content"][demo.rows("2")].T).astype(int)
    expected = cohen_kappa_score(gold, predicted, labels=range(2, 11), weights="quadratic")
    assert record.cells["content"].metrics["qwk"] == pytest.approx(expected)


def normalised(frame):
    scores = frame.select_dtypes("number")
    return frame.assign(**(0.5 + scores / 30))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda f: f.assign(content=f.content.mask(f.index < 9)),
            "NaN content score for essay demo-001, .* 4 more",
        ),
        (lambda f: f.drop(index=[130, 131]), "no row for essay demo-131, demo-132. .* --targets 1,3,4"),
        (lambda f: pd.concat([f, f[2:4]]), "'demo-003' repeats .*'demo-004'"),
        (lambda f: f.replace("demo-005", "other"), "'other' is not an essay of demo"),
        (lambda f: f.assign(prompt="1"), "another prompt .* essay demo-121"),
        (
            lambda f: f.assign(overall=f.overall * 10),
            "overall scores outside the range 2:12 for essay demo-001",
        ),
        (lambda f: f.assign(overall=np.inf), "'inf' is not a number"),
        (normalised, "look normalised to 0..1 for essay demo-001"),
        (lambda f: f.mask(f.prompt.eq("4"), normalised(f), axis=0), "look normalised .* demo-361"),
        (lambda f: f[["essay_id", "prompt"]], "needs a column for one or more of the traits overall"),
    ],
)
def test_faulty_predictions_are_refused_and_nothing_is_stored(second_rater, damage, message):
    with pytest.raises(AesbenchError, match=message):
        evaluate(damage(second_rater), "rater", DEMO)
    assert not list(Store.local().records())


def test_seeds_add_to_a_row_and_only_replace_overwrites(second_rater):
    other = second_rater.assign(overall=3)
    first = evaluate(second_rater, "rater", DEMO)
    evaluate(second_rater, "rater", DEMO)
    with pytest.raises(AesbenchError, match="--replace"):
        evaluate(other, "rater", DEMO)
    assert cells(Store.local().records()) == cells(first)
    evaluate(other, "rater", DEMO, seed=22)
    assert [export("rater", DEMO, seed=seed).overall.nunique() > 1 for seed in (None, 22)] == [True, False]
    evaluate(other, "rater", DEMO, replace=True)
    assert export("rater", DEMO).overall.eq(3).all()
    with pytest.raises(AesbenchError, match=r"no run with seed 5 .* 12, 22"):
        export("rater", DEMO, seed=5)


def test_some_traits_make_a_row_of_their_own(second_rater):
    evaluate(second_rater, "rater", DEMO)
    adherence = second_rater.query("prompt > '2'")[["essay_id", "prompt_adherence"]]
    with pytest.raises(AesbenchError, match="other traits"):
        evaluate(adherence, "rater", DEMO)
    evaluate(adherence, "rater", DEMO, replace=True)
    stored = {record.target: (record.traits, list(record.cells)) for record in Store.local().records()}
    assert stored == dict.fromkeys("34", (["prompt_adherence"], ["prompt_adherence"]))


@pytest.mark.parametrize("name", ["length", "length[a=1]", "mine@paper", "", "two\nlines"])
def test_names_that_would_pass_for_another_row_are_refused(second_rater, name):
    with pytest.raises(AesbenchError, match="name"):
        evaluate(second_rater, name, DEMO)


@pytest.mark.parametrize(("protocol", "format"), [("cross-prompt", "csv"), ("within-prompt", "jsonl")])
def test_folds_are_the_harnesss_splits_with_unscored_targets(tmp_path, protocol, format):
    demo, selection = load_corpus("demo"), Selection("demo", protocol=protocol, targets=("2",))
    export_folds(tmp_path, selection, format=format)
    folders = sorted(path.parent for path in tmp_path.rglob(f"target.{format}"))
    for folder, split in zip(folders, splits_of(demo, targets_of(demo)[1], protocol), strict=True):
        train, dev, target = (read_table(folder / f"{part}.{format}") for part in ("train", "dev", "target"))
        assert list(target.cells) == ["essay_id", "prompt", "text"]
        for table, essays in ((train, split.task.train), (dev, split.task.dev), (target, split.test)):
            assert table.text("text").tolist() == essays.texts.tolist()
        assert train.numbers("overall").tolist() == demo.scores[np.isin(demo.ids, train.ids()), 0].tolist()
    assert len(read_table(tmp_path / f"prompts.{format}", ["prompt", "low", "high"])) == 15
    with pytest.raises(AesbenchError, match="--replace"):
        export_folds(tmp_path, selection, format=format)


def test_an_export_of_folds_that_fails_keeps_the_earlier_one(tmp_path, monkeypatch):
    def contents():
        return {path: path.read_bytes() for path in (tmp_path / "folds").rglob("*") if path.is_file()}

    export_folds(tmp_path / "folds", DEMO)
    before, written = contents(), []

    def until_the_disk_is_full(path, content):
        written.append(path)
        if len(written) == 5:
            raise OSError("No space left on device")
        write_atomically(path, content)

    monkeypatch.setattr("aesbench.outside.folds.write_atomically", until_the_disk_is_full)
    with pytest.raises(OSError, match="No space"):
        export_folds(tmp_path / "folds", replace(DEMO, train_share=0.5), replace=True)
    assert contents() == before
