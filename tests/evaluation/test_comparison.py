import csv
import io
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import aesbench
from aesbench import AesbenchError, Selection, compare
from aesbench.corpora import storage
from aesbench.evaluation.means import by_trait
from aesbench.evaluation.significance import holm
from aesbench.models.variant import Variant
from aesbench.results.published import published_tables
from aesbench.results.store import Store

DEMO = Selection("demo")


def prompt_means(records):
    targets = dict.fromkeys(run.target for run in records)
    return [
        np.mean(
            [cell.metrics["qwk"] for run in records if run.target == target for cell in run.cells.values()]
        )
        for target in targets
    ]


def test_the_papers_rounded_tables_give_its_p_without_a_corpus_or_torch():
    code = (
        "import sys; from aesbench.cli import app\n"
        "app(['compare', 'plaes@paper', 'pmaes@paper', '--ttest'], standalone_mode=False)\n"
        "app(['leaderboard', '--dataset', 'icle', '--protocol', 'within-prompt'], standalone_mode=False)\n"
        "assert not {'torch', 'pandas', 'sklearn', 'matplotlib'} & set(sys.modules)"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert output.count("0.0262") == 2
    assert all(
        part in output
        for part in ("2.808", "2.720", "plaes@paper is better", "not independent", "not reproduced")
    )


def test_published_figures_agree_with_their_averages_and_each_other():
    table = published_tables()[0]
    weights = (
        [len(traits) for traits in table.grid.values()],
        [len(keys) for keys in by_trait(table.grid).values()],
    )
    assert (list(by_trait(table.grid)), sum(weights[0])) == (table.traits, 42)
    for row in table.rows:
        for figures in filter(None, (row.by_target, row.by_trait)):
            assert np.mean(figures[:-1]) == pytest.approx(figures[-1], abs=0.0011), row.name
        if "PLAES" in row.citation:
            assert Variant.parse(row.name).name == row.name
        if "Tables 2" in row.citation:
            means = (
                np.average(row.by_target[:-1], weights=weights[0]),
                np.average(row.by_trait[:-1], weights=weights[1]),
            )
            assert means[0] == pytest.approx(means[1], abs=0.001), row.name


def test_a_papers_figure_shows_only_for_the_cells_that_it_averages():
    names = ["plaes[low=0.4]@paper", "plaes[low=0.2]@paper", "plaes[high=0.6]@paper"]
    scores = [row.scores["qwk"] for row in compare(names, Selection(targets=(1, 3, 5, 6))).rows]
    assert [each.average.value for each in scores] == pytest.approx([0.61975, 0.607, 0.602])
    assert not any(each.by_trait for each in scores)
    assert all(row.headline() is None for row in compare(names).rows)


def test_icle_rows_have_pooled_figures_and_no_test():
    selection = Selection("icle", protocol="within-prompt")
    result = compare(["svr-adherence@paper", "svr-adherence-ri@paper"], selection, ttest=True)
    assert [result.rows[0].headline(metric) for metric in result.metrics] == [
        None,
        0.488,
        0.348,
        0.197,
        0.360,
    ]
    assert not result.tests
    assert "no t-test" in str(result)


def test_tests_pair_means_over_seeds_by_prompt_and_are_corrected(put):
    runs = {
        name: put(name, error, seeds=[1, 2])
        for name, error in (("ridge", 0.3), ("length", 2), ("other", 0.31))
    }
    result = compare(list(runs), DEMO, ttest=True)
    tests = [test for test in result.tests if test.paired_by == "prompt"]
    expected = [
        stats.ttest_rel(prompt_means(runs[test.first]), prompt_means(runs[test.second])).pvalue
        for test in tests
    ]
    assert [test.p for test in tests] == pytest.approx(expected)
    assert [test.p_holm for test in tests] == pytest.approx(holm(expected))
    assert [(test.better, test.n) for test in tests] == [("ridge", 4), (None, 4), ("other", 4)]
    assert (tests[0].wins, tests[2].losses) == (4, 4)
    assert [test.better for test in result.tests if test.paired_by == "trait"] == [None] * 3
    assert result.rows[0].headline() == pytest.approx(np.mean(prompt_means(runs["ridge"])))


def test_an_incomplete_grid_has_no_average_and_names_the_command(put):
    whole = put("ridge")
    put("length", selection=replace(DEMO, targets=(1, 3)), seeds=[12, 22])
    result = compare(["ridge", "length"], DEMO, ttest=True)
    assert list(result.grid) == ["1", "3"]
    assert [row.headline() for row in result.rows] == [None, None]
    assert result.tests[0].n == 2
    assert "Avg" not in str(result)
    assert "aesbench run length --dataset demo --targets 2,4 --seeds 12,22" in str(result)
    narrowed = compare(["ridge", "length"], replace(DEMO, targets=(1, 3)))
    assert narrowed.rows[0].headline() == pytest.approx(np.mean(prompt_means(whole)[::2]))


def test_rows_with_other_traits_meet_on_shared_cells(put):
    whole = put("ridge")
    put("outside", selection=replace(DEMO, traits=("overall",)), self_declared=True)
    result = compare(["ridge", "outside"], DEMO)
    assert result.rows[0].headline() == pytest.approx(
        np.mean([run.cells["overall"].metrics["qwk"] for run in whole])
    )
    assert "outside (self-declared)" in str(result)
    assert "traits that all of them have: overall" in str(result)


def test_an_undefined_cell_is_shown_and_left_out_of_means(put):
    corpus = aesbench.load_corpus("demo")
    scores, rows = corpus.scores.copy(), corpus.rows("1")
    scores[rows, 0] = scores[rows[0], 0]
    storage.save(replace(corpus, name="flat", scores=scores))
    first = put("ridge", selection=Selection("flat"))[0]
    put("length", selection=Selection("flat"))
    result = compare(["ridge", "length"], Selection("flat"), ttest=True)
    figure = result.rows[0].scores["qwk"].by_target["1"]
    assert figure.partial
    assert figure.value == pytest.approx(
        np.mean([cell.metrics["qwk"] for cell in list(first.cells.values())[1:]])
    )
    assert "†" in str(result)
    assert "QWK of overall on target 1" in str(result)
    assert (
        json.loads(result.render("json"))["rows"][0]["scores"]["qwk"]["cells"]["1"]["overall"]["value"]
        is None
    )
    assert all(0 <= test.p <= 1 for test in result.tests)


def test_a_collapsed_model_gets_zero_and_a_notice():
    aesbench.run("constant", DEMO, seeds=[12], jobs=0, progress=False)
    result = compare("constant", DEMO)
    assert result.rows[0].headline() == 0
    assert "constant collapsed" in str(result)
    assert "(synthetic)" in result.title


def test_within_a_prompt_errors_are_pooled_and_lower_wins(put):
    corpus, scales = aesbench.load_corpus("demo"), {"overall": aesbench.Scale(0, 12, 0.5)}
    prompts = {id_: replace(each, scales={**each.scales, **scales}) for id_, each in corpus.prompts.items()}
    storage.save(replace(corpus, name="alike", prompts=prompts))
    selection = Selection("alike", protocol="within-prompt", traits=("overall",))
    runs = put("ridge", 0.2, selection)
    put("length", 3, selection)
    result = compare(["ridge", "length"], selection, ttest=True)
    predicted = np.concatenate([Store.local().predictions(run).scores["overall"] for run in runs])
    gold = corpus.scores[np.concatenate([corpus.rows(run.target) for run in runs]), 0]
    assert result.rows[0].headline("pc") == pytest.approx(np.corrcoef(gold, predicted)[0, 1])
    assert result.rows[0].headline("s3") == pytest.approx(np.mean((gold - predicted) ** 2))
    assert [(test.metric, test.wins) for test in result.tests] == [(metric, 4) for metric in result.metrics]
    assert result.tests[1].better == "ridge"
    assert "Pooled" in str(result)


def test_sources_are_named_and_corpora_never_mixed(put, shipped):
    put("ridge")
    put("ridge", store=shipped)
    labels = [row.label for row in compare(["ridge@local", "ridge@shipped"], DEMO).rows]
    assert labels == ["ridge@local", "ridge@shipped"]
    corpus = aesbench.load_corpus("demo")
    put("length", store=shipped, data=replace(corpus, texts=corpus.texts + "!"))
    with pytest.raises(AesbenchError, match="different versions of demo"):
        compare(["ridge", "length@shipped"], DEMO)


def test_shipped_rows_need_no_corpus(put, shipped):
    corpus = replace(aesbench.load_corpus("demo"), name="absent")
    for name in ("ridge", "length"):
        put(name, store=shipped, data=corpus)
    result = compare(["ridge", "length"], Selection("absent"), ttest=True)
    assert ([row.source for row in result.rows], len(result.tests)) == (["shipped", "shipped"], 2)


def test_shortened_runs_are_marked_in_every_format(put):
    put("plaes[epochs=1]")
    result = compare("plaes[epochs=1]", DEMO)
    assert all("(shortened)" in result.render(format) for format in ("md", "latex"))
    assert {line["shortened"] for line in csv.DictReader(io.StringIO(result.render("csv")))} == {"True"}
    assert json.loads(result.render("json"))["rows"][0]["shortened"]


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["plaes@paper"], {"ttest": True}, "at least two"),
        (["plaes@paper", "plaes[low=0.4]@paper"], {}, "same row"),
        (["plaes@paper"], {"metrics": "qkw"}, "Did you mean 'qwk'"),
        (["plaes@paper"], {"metrics": "s3"}, "no published figure"),
        (["plaes@paper"], {"selection": Selection(targets=(9,))}, "Choose from: 1, 2"),
        (["plaes[low=0.2]@paper"], {"selection": Selection(targets=(2,))}, "No selected cell"),
    ],
)
def test_bad_requests_are_refused(names, options, message):
    with pytest.raises(AesbenchError, match=message):
        compare(names, **options)


def test_evaluated_predictions_tie_with_the_row_that_they_came_from(put):
    put("ridge")
    aesbench.evaluate(aesbench.export("ridge", DEMO), "copy@home [v2]", DEMO)
    for track in ("standard", "anchored"):
        test = compare(["ridge", "copy@home [v2]"], replace(DEMO, track=track), ttest=True).tests[0]
        assert (test.difference, test.wins, test.losses, test.p) == (0, 0, 0, 1)


def test_a_test_names_the_rows_with_fewer_than_three_seeds(put):
    put("ridge")  # It is deterministic.
    put("cts", 0.9, seeds=(12, 22))
    warning = "Fewer than three seeds: cts."
    assert warning in str(compare(["ridge", "cts"], DEMO, ttest=True))
    assert warning in str(aesbench.leaderboard(DEMO))
    assert warning not in str(compare(["ridge", "cts"], DEMO))
    put("cts", 0.9, seeds=(32,))
    assert "Fewer than three" not in str(compare(["ridge", "cts"], DEMO, ttest=True))
