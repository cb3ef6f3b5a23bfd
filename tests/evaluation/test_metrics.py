import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from aesbench import Scale, qwk
from aesbench.evaluation.means import Mean, summarise
from aesbench.evaluation.significance import holm, paired_t_test
from aesbench.metrics import cell_metrics
from aesbench.results.record import Cell

WIDE = Scale(0, 60)


def cell(gold, predicted, scale=WIDE):
    metrics = cell_metrics(np.array(gold, float), np.array(predicted, float), scale)
    return Cell(
        len(gold), {name: None if np.isnan(value) else value for name, value in metrics.items()}, scale="0:9"
    )


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), min_size=2, max_size=60))
def test_qwk_equals_scikit_learns_with_all_labels(pairs):
    gold, predicted = np.array(pairs).T
    assume(np.ptp(gold) > 0)
    expected = cohen_kappa_score(gold, predicted, labels=range(13), weights="quadratic")
    assert qwk(gold, predicted) == pytest.approx(expected, abs=1e-9)
    assert cell(gold / 2, predicted / 2 + 0.2, Scale(0, 6, 0.5)).metrics["qwk"] == pytest.approx(
        expected, abs=1e-9
    )


def test_unused_score_levels_count():
    assert qwk([1, 2, 6, 6], [2, 1, 6, 2]) == pytest.approx(0.5443, abs=5e-5)


def test_qwk_is_averaged_over_prompts_and_never_pooled():
    cells = {
        ("A", "t"): {12: cell([2, 2, 3, 3], [2, 3, 2, 3])},
        ("B", "t"): {12: cell([30, 30, 40, 40], [30, 40, 30, 40])},
    }
    scores = summarise(cells, {"A": ["t"], "B": ["t"]}, "qwk")
    assert scores.by_target == {"A": Mean(0), "B": Mean(0)}
    assert scores.average == scores.trait_average == Mean(0)


def test_error_metrics_round_for_s1_and_only_clip_for_the_rest():
    metrics = cell([1, 2.5, 4, 4], [1.2, 2.8, 5, 3], Scale(1, 4, 0.5)).metrics
    assert [metrics[name] for name in ("s1", "s2", "s3")] == pytest.approx([0.5, 1.5 / 4, 1.13 / 4])
    assert metrics["pc"] == pytest.approx(stats.pearsonr([1, 2.5, 4, 4], [1.2, 2.8, 4, 3]).statistic)


@given(st.integers(0, 1000), st.lists(st.integers(3, 30), min_size=2, max_size=4))
def test_pooled_metrics_equal_those_of_all_essays_together(seed, sizes):
    rng = np.random.default_rng(seed)
    gold = [rng.integers(i, i + 5, size) for i, size in enumerate(sizes)]
    runs = {run: [np.full(sizes[0], 2.2), *(g + rng.random(len(g)) for g in gold[1:])] for run in (1, 2)}
    cells = {(str(i), "t"): {run: cell(g, runs[run][i]) for run in runs} for i, g in enumerate(gold)}
    whole = [cell(np.concatenate(gold), np.concatenate(parts)).metrics for parts in runs.values()]
    for metric in ("s1", "s2", "s3", "pc"):
        pooled = summarise(cells, {target: ["t"] for target, _ in cells}, metric, pooled=True).average
        values = [each[metric] for each in whole]
        assert (pooled.value, pooled.spread) == pytest.approx(
            (np.mean(values), np.std(values, ddof=1)), abs=1e-9
        )


def test_the_two_tables_weigh_cells_as_the_paper_does():
    values = {("1", "a"): 0.2, ("1", "b"): 0.4, ("2", "a"): 0.9}
    cells = {
        key: {1: Cell(9, {"qwk": value}), 2: Cell(9, {"qwk": value + 0.1})} for key, value in values.items()
    }
    scores = summarise(cells, {"1": ["a", "b"], "2": ["a"]}, "qwk")
    assert (scores.average.value, scores.trait_average.value) == pytest.approx((0.65, 0.525))
    assert scores.average.spread == pytest.approx(0.1 / 2**0.5)


def test_uneven_seeds_do_not_weigh_targets():
    cells = {
        ("1", "a"): {1: Cell(9, {"qwk": 0.2}), 2: Cell(9, {"qwk": 0.4})},
        ("2", "a"): {1: Cell(9, {"qwk": 0.9})},
    }
    average = summarise(cells, {"1": ["a"], "2": ["a"]}, "qwk").average
    assert (average.value, average.spread) == (pytest.approx(0.6), None)


@given(st.lists(st.integers(-500, 500), min_size=2, max_size=12))
def test_the_t_test_equals_scipys(thousandths):
    assume(len(set(thousandths)) > 1)
    differences = np.array(thousandths) / 1000
    expected, test = stats.ttest_rel(differences, np.zeros(len(differences))), paired_t_test(differences)
    assert (test.t, test.p, test.low, test.high) == pytest.approx(
        (expected.statistic, expected.pvalue, *expected.confidence_interval()), abs=1e-9
    )


def test_the_t_test_without_variance_or_pairs():
    assert paired_t_test([0, 0, 0]).p == 1
    assert paired_t_test([0.25, 0.25]).p == 0
    assert paired_t_test([0.25]).p is None


@given(st.lists(st.floats(0, 1), max_size=10), st.floats(0.001, 0.999))
def test_holm_rejects_what_the_step_down_procedure_rejects(p_values, alpha):
    rejected = set()
    for place, index in enumerate(np.argsort(p_values)):
        if p_values[index] * (len(p_values) - place) > alpha:
            break
        rejected.add(index)
    assert {index for index, p in enumerate(holm(p_values)) if p <= alpha} == rejected


def test_holm_on_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])
