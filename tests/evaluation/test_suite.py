"""Several corpora, and the conditions under which stored rows are made and rescored."""

import csv
import io
import shlex
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from typer.testing import CliRunner

import aesbench
from aesbench import AesbenchError, Selection, compare
from aesbench.cli import app
from aesbench.corpora import storage
from aesbench.evaluation.significance import paired_t_test
from aesbench.metrics import oracle_qwk, spearman

DEMO, BOTH = Selection("demo"), Selection("demo,half")


def run(models, selection, **options):
    return aesbench.run(models, selection, jobs=0, progress=False, **options)


def qwk_of(predictions, dataset="demo", prompt="1"):
    corpus, own = aesbench.load_corpus(dataset), predictions[predictions.prompt == prompt]
    scale = corpus.prompts[prompt].scales["overall"]
    return aesbench.qwk(corpus.scores[corpus.locate(own.essay_id), 0], scale.round(own.overall))


@pytest.fixture
def half():
    """A second corpus: the demo's essays reworded, as eight prompts in four folds, with ``overall`` alone."""
    demo = aesbench.load_corpus("demo")
    prompt_ids = demo.prompt_ids + np.tile(["a", "b"], 240).astype(object)
    prompts = {
        id_: aesbench.Prompt(id_, {"overall": demo.prompts[id_[0]].scales["overall"]}) for id_ in prompt_ids
    }
    folds = tuple((f"{id_}a", f"{id_}b") for id_ in demo.prompts)
    texts = np.r_[demo.texts[:5], "Well. " + demo.texts[5:]]
    corpus = aesbench.Corpus(
        "half", prompts, ("overall",), demo.ids, prompt_ids, texts, demo.scores[:, :1], prompt_folds=folds
    )
    storage.save(corpus)
    return corpus


@pytest.mark.parametrize(
    ("spreads", "means"),
    [((1, 1, 1), (0, 0, 0)), ((4, 1, 0.3), (0, 0, 0)), ((0.3, 3, 1), (0, 0, 0)), ((1, 2, 1), (2, -3, 1))],
)
def test_the_test_over_corpora_keeps_its_error_rate(spreads, means):
    rng, sizes = np.random.default_rng(0), (8, 41, 15)
    draws = ([rng.normal(*each) for each in zip(means, spreads, sizes, strict=True)] for _ in range(3000))
    assert 0.035 < np.mean([paired_t_test(*corpora).p < 0.05 for corpora in draws]) < 0.062


def test_the_test_over_two_corpora_is_welchs():
    rng = np.random.default_rng(0)
    a, b = rng.normal(0.3, 1, 8), rng.normal(0.1, 3, 20)
    ours, welch = paired_t_test(a, b), stats.ttest_ind(a, -b, equal_var=False)
    assert (ours.t, ours.p, ours.difference) == pytest.approx(
        (welch.statistic, welch.pvalue, (a.mean() + b.mean()) / 2)
    )


@given(
    st.lists(st.tuples(st.integers(0, 6), st.integers(0, 20)), min_size=3).filter(
        lambda x: np.ptp(x, axis=0).all()
    )
)
def test_the_metrics_of_ranking_ignore_calibration(pairs):
    (gold, predicted), scale = np.array(pairs, float).T, aesbench.Scale(0, 6, 0.001)
    assert spearman(gold, predicted) == pytest.approx(stats.spearmanr(gold, predicted).statistic, abs=1e-9)
    assert oracle_qwk(gold, predicted, scale) == pytest.approx(
        oracle_qwk(gold, 3 + predicted / 7, scale), abs=1e-3
    )
    assert oracle_qwk(gold, gold / 3, scale) == pytest.approx(1)


def test_corpora_count_equally_in_the_headline_the_test_and_the_ranking(half):
    assert run(["length", "constant"], BOTH).new == 24
    whole = compare(["length", "constant"], BOTH, ttest=True)
    alone = [compare("length", BOTH.on(name)).rows[0].headline() for name in BOTH.datasets]
    assert (
        whole.rows[0].headline() == pytest.approx(np.mean(alone)) == pytest.approx(whole.tests[0].difference)
    )
    assert (whole.tests[0].n, whole.tests[0].better) == (12, "length") and "QWK by corpus" in str(whole)
    figures = list(csv.DictReader(io.StringIO(compare("length", BOTH).render("csv"))))
    assert {line["dataset"] for line in figures} == {"demo", "half", "all"}
    run("length[]", DEMO), run("constant[statistic=mode]", DEMO), run("ridge", DEMO)
    board = aesbench.leaderboard(BOTH).boards[0]
    assert board.ranks == {"length": 1, "constant": 2} and [row.name for row in board.rows][2:] == ["ridge"]
    assert all(compare("length", BOTH).render(format) for format in ("json", "latex"))


def test_targets_and_traits_apply_to_the_corpora_that_have_them(half):
    records = run("length", replace(BOTH, targets=("1", "2a"))).records
    assert [(record.dataset, record.target) for record in records] == [("demo", "1"), ("half", "2a")]
    assert list(compare("length", replace(BOTH, targets=("1", "2b"))).parts[1].grid) == [
        "2b"
    ]  # It shared 2a's fit.
    assert {record.dataset for record in run("length", replace(BOTH, traits=("content",))).records} == {
        "demo"
    }
    with pytest.raises(AesbenchError, match="Unknown target"):
        run("length", replace(BOTH, targets=("9",)))


def test_transfer_is_one_fit_counts_copies_and_follows_its_source(half, tmp_path):
    selection = Selection("half", train_on="demo")
    assert run("length", selection, dry_run=True).planned["length"] == {
        "runs": 8,
        "fits": 1,
        "test essays": 480,
    }
    assert {record.essays["copies"] for record in run("length", selection).records} == {5}
    assert "transfer from demo" in str(compare("length", selection)) and "5 source essays" in str(
        compare("length", selection)
    )
    with pytest.raises(AesbenchError, match="No current runs"):
        compare("length", Selection("half"))

    back = Selection("demo", train_on="half")
    run("length", back)
    scorer = aesbench.train("length", tmp_path / "model", dataset="demo,half", track="standard")
    figures = [compare("length", each).rows[0].headline() for each in (back, selection)]
    assert (
        scorer.manifest.held_out.qwk == pytest.approx(np.mean(figures)) and len(scorer.manifest.prompts) == 12
    )
    storage.save(replace(half, texts=half.texts + "!?x"), replace=True)
    with pytest.raises(AesbenchError, match="another version of half"):
        compare("length", back)


def test_a_standard_row_is_compared_on_the_essays_that_each_seeds_shots_leave():
    few = Selection("demo", "few-shot", shots=30, targets=("1", "2"))
    assert run("length", few).new == 10  # The seed draws the shots, so five are run.
    with pytest.raises(AesbenchError, match="No current runs"):
        compare(["length", "length@standard"], few)
    run("length", DEMO)
    result, whole = compare(["length", "length@standard"], few, ttest=True), aesbench.export("length", DEMO)
    left = [aesbench.export("length", few, seed=seed).essay_id for seed in (12, 22, 32, 42, 52)]
    expected = np.mean([qwk_of(whole[whole.essay_id.isin(ids)]) for ids in left])
    assert result.rows[1].scores["qwk"].cells["1"]["overall"].value == pytest.approx(expected)
    assert result.tests and len(left[0]) == 180 and set(left[0]) != set(left[1])


def test_full_rows_are_rescored_on_a_sample_and_never_ranked_with_sample_rows(tmp_path):
    sample = replace(DEMO, sample=30)
    run("ridge", DEMO), run("length", replace(sample, sample=40, traits=("overall",)))
    result = compare(["length", "ridge"], replace(sample, traits=("overall",)), ttest=True)
    ids, whole = aesbench.export("ridge", sample).essay_id, aesbench.export("ridge", DEMO)
    assert len(ids) == 120 and result.grid["1"] == ["overall"] and result.tests
    assert result.rows[1].scores["qwk"].by_target["1"].value == pytest.approx(
        qwk_of(whole[whole.essay_id.isin(ids)])
    )
    assert [list(board.ranks) for board in aesbench.leaderboard(DEMO).boards] == [["ridge"]]
    with pytest.raises(AesbenchError, match="No current runs"):
        compare("length", replace(sample, sample=50))

    aesbench.export_folds(tmp_path / "folds", sample)
    assert aesbench.read_table(tmp_path / "folds/1/target.csv").ids().tolist() == ids[:30].tolist()
    records = aesbench.evaluate(aesbench.export("ridge", sample), "theirs", sample)
    assert [record.essays["test"] for record in records] == [30] * 4
    assert compare(["theirs", "ridge"], sample, ttest=True).tests[0].difference == 0


def test_rows_under_every_condition_are_published_and_verified(half, tmp_path):
    conditions = [
        BOTH,
        replace(DEMO, sample=30),
        replace(DEMO, train_share=0.2),
        replace(DEMO, track="few-shot"),
    ]
    for selection in (*conditions, Selection("half", train_on="demo")):
        records = run("length", selection, seeds=[12]).records
        assert len(aesbench.publish(selection, folder=tmp_path / "boards")) == len(records)
    assert aesbench.verify(tmp_path / "boards").runs == 32
    assert "20% of the training essays" in (tmp_path / "boards/demo-cross-prompt-standard.md").read_text(
        "utf-8"
    )


def test_against_corrects_for_its_own_tests_only(put):
    for name, error in (("ridge", 0.3), ("length", 0.5), ("constant", 0.7), ("rankcal", 0.9)):
        put(name, error)
    tests = compare(["length", "constant", "rankcal"], DEMO, against="ridge").tests
    tests = [test for test in tests if test.paired_by == "prompt"]
    assert [test.second for test in tests] == ["ridge"] * 3
    assert min(test.p_holm for test in tests) == pytest.approx(3 * min(test.p for test in tests))


def test_prompts_on_different_scales_are_never_pooled(half):
    within = Selection("half", protocol="within-prompt")
    run("length", within)
    mixed = compare("length", within, metrics="pc").rows[0].scores["pc"]
    assert not mixed.pooled and mixed.average.value == pytest.approx(
        np.mean([each.value for each in mixed.by_target.values()])
    )
    assert compare("length", replace(within, targets=("1a", "1b")), metrics="pc").rows[0].scores["pc"].pooled


def test_a_target_with_a_comma_in_its_name_can_be_named(half):
    name = "Dogs, or cats?"
    prompts = {
        name if id_ == "1a" else id_: replace(each, id=name if id_ == "1a" else id_)
        for id_, each in half.prompts.items()
    }
    storage.save(
        replace(
            half,
            name="odd",
            prompts=prompts,
            prompt_folds=(),
            prompt_ids=np.where(half.prompt_ids == "1a", name, half.prompt_ids),
        )
    )
    assert [record.target for record in run("length", Selection("odd", targets=f"{name},2a")).records] == [
        "2a",
        name,
    ]
    assert set(compare("length", Selection("odd", targets=f"{name},2a")).grid) == {name, "2a"}
    command = compare("length", Selection("odd")).rows[0].command
    assert CliRunner().invoke(app, [*shlex.split(command)[1:], "--jobs", "0"]).exit_code == 0
