"""The figures that need only predictions."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from aesbench import Corpus, Prompt, Scale
from aesbench.evaluation import fairness
from aesbench.evaluation.agreement import agreement, prmse
from aesbench.evaluation.diagnostics import Sample
from aesbench.evaluation.findings import agreement_findings, bias_findings, is_flagged

from .inputs import scores

RSMTOOL = json.loads(Path(__file__).with_name("rsmtool.json").read_text())
SEEDS = st.integers(0, 10_000)


def findings(gold, predicted, scale="1:6", ratings=None, group=None, words=None, prompts=None):
    """The findings on some scores, by part and subgroup. ``prompts`` has the scale of each equal share."""
    rows, scales = np.arange(len(gold)), prompts or [scale]
    corpus = Corpus(
        "own",
        {str(id_): Prompt(str(id_), {"overall": Scale.parse(each)}) for id_, each in enumerate(scales)},
        ("overall",),
        rows.astype(str).astype(object),
        (rows * len(scales) // len(rows)).astype(str).astype(object),
        np.array(["word " * count for count in (rows if words is None else words)], object),
        np.array(gold, float)[:, None],
        ratings={} if ratings is None else {"overall": np.column_stack(ratings).astype(float)},
        groups={} if group is None else {"group": np.array(group, object)},
    )
    predicted = np.atleast_2d(np.array(predicted, float))
    samples = [
        Sample.of(corpus, id_, "overall", corpus.rows(id_), predicted[:, corpus.rows(id_)])
        for id_ in corpus.prompts
    ]
    found = agreement_findings(samples, corpus) + bias_findings(samples, corpus)
    return {
        " ".join(filter(None, [each.part, prompts and each.target, each.name])): each.figures
        for each in found
    }


def values(figures):
    return {name: figure.value for name, figure in figures.items()}


@pytest.mark.parametrize("seed", RSMTOOL)
def test_every_figure_equals_rsmtools(seed):
    given = scores(int(seed))
    found = findings(
        given["first"], given["predicted"], ratings=(given["first"], given["second"]), group=given["group"]
    )
    assert found.keys() - {"length"} == RSMTOOL[seed].keys()
    for part, expected in RSMTOOL[seed].items():
        assert found[part].keys() == expected.keys()
        for name, numbers in expected.items():
            ours = found[part][name]
            assert [ours.value, ours.low, ours.high][: len(numbers)] == pytest.approx(numbers), (part, name)


@pytest.mark.parametrize(("scale", "share"), [("2:12", 1), ("1:6:0.5", 0.5)])
def test_with_a_sum_or_mean_of_two_ratings_the_model_is_set_against_one_rater(scale, share):
    given = scores(1)
    first, second = given["first"], np.nan_to_num(given["second"], nan=3)
    on_one = findings(first, given["predicted"], ratings=(first, second))
    on_both = findings((first + second) * share, given["predicted"] * 2 * share, scale, (first, second))
    assert values(on_both["raters"]) == pytest.approx(values(on_one["raters"]))


def test_raters_a_point_apart_are_adjacent_on_a_scale_of_their_means():
    first, second = np.array([[1, 2, 3, 5], [1, 3, 3, 4]])
    found = findings((first + second) / 2, [2, 4, 3, 4], "1:6:0.5", (first, second))
    assert (found["raters"]["raters_exact"].value, found["raters"]["raters_adjacent"].value) == (0.5, 1)
    assert found["agreement"]["adjacent"].value == 0.75


@pytest.mark.parametrize(("scale", "near", "far"), [("0:100:5", 5, 10), ("0:4:0.1", 1, 1.1)])
def test_adjacent_is_one_point_or_one_step_if_that_is_larger(scale, near, far):
    gold = Scale.parse(scale).round([1.2, 1.2])
    assert agreement(gold, gold + np.array([near, far]), Scale.parse(scale))["adjacent"] == 0.5


def test_predictions_that_are_only_too_narrow_favour_no_subgroup():
    gold = np.tile([2, 4, 16, 18], 10)
    found = findings(gold, gold / 2 + 5, "0:20", group=np.where(gold < 10, "low", "high"))
    assert [found[f"subgroups {name}"]["dsm"].value for name in ("low", "high")] == pytest.approx([0, 0])
    assert found["contrasts low"]["difference"].value == pytest.approx(7)
    assert np.isnan(found["contrasts low"]["conditional"].value)  # No true score is in both subgroups.


def test_on_a_scale_where_1_is_best_the_signs_mean_the_same():
    given = scores(1)
    rising = findings(given["first"], given["predicted"], "1:6", group=given["group"])
    falling = findings(7 - given["first"], 7 - given["predicted"], "6:1", group=given["group"])
    for part, figures in rising.items():
        assert values(falling[part]) == pytest.approx(values(figures)), part


def test_subgroups_pool_the_targets_on_one_scale_and_no_others():
    gold = np.tile([1, 2, 3, 3], 30)
    found = findings(gold, gold, group=["a", ""] * 60, prompts=["0:3", "0:60", "0:3"])
    assert {key for key in found if key.startswith("subgroups")} == {
        f"subgroups {targets} {name}" for targets in ("0, 2", "1") for name in ("a", "(blank)")
    }


def test_each_seed_is_scored_on_the_essays_that_it_tested():
    found = findings([1, 2, 3, 4], [[np.nan, 2, 3, 4], [1, 2, 6, np.nan]])
    assert found["agreement"]["exact"].value == pytest.approx((1 + 2 / 3) / 2)


def test_scores_that_do_not_vary_are_undefined_and_unflagged():
    found = findings([3] * 40, [3] * 40, ratings=([3] * 40, [3] * 40), group=["a", "b"] * 20)
    defined = {name for part in found.values() for name, value in values(part).items() if not np.isnan(value)}
    assert defined == {"exact", "adjacent", "raters_exact", "raters_adjacent"}
    assert not is_flagged("qwk", np.nan)


def test_a_figure_on_the_threshold_is_accepted():
    cases = [
        ("qwk", 0.7, 0.699),
        ("smd", -0.15, -0.151),
        ("smd", 0.15, 0.151),
        ("qwk_degradation", 0.7 - 0.8, -0.101),
    ]
    for measure, on, beyond in cases:
        assert (is_flagged(measure, on), is_flagged(measure, beyond)) == (False, True)


@given(SEEDS)
def test_agreement_and_length_bias_match_scikit_learn_and_scipy(seed):
    random = np.random.default_rng(seed)
    gold, predicted, words = random.integers(1, 7, 30), random.uniform(1, 6, 30), random.integers(0, 50, 30)
    found = findings(gold, predicted, words=words)
    kappa = cohen_kappa_score(gold, predicted.round().astype(int), labels=range(1, 7), weights="quadratic")
    assert found["agreement"]["qwk"].value == pytest.approx(kappa)
    model, true = (stats.pearsonr(np.log(words + 1), each).statistic for each in (predicted, gold))
    assert found["length"]["length_bias"].value == pytest.approx(model - true)


@given(SEEDS)
def test_the_overall_regressions_match_an_analysis_of_variance(seed):
    random = np.random.default_rng(seed)
    gold, predicted, groups = random.integers(1, 7, 40), random.uniform(1, 6, 40), random.integers(0, 2, 40)
    assume(1 < groups.sum() < 39)
    fits = fairness.regressions(Sample("1", "", Scale(1, 6), np.arange(40), gold, predicted[None]), groups)
    for kind, outcome in (("difference", predicted - gold), ("accuracy", (predicted - gold) ** 2)):
        test = stats.ttest_ind(outcome[groups == 1], outcome[groups == 0])
        assert fits[kind].p == pytest.approx(test.pvalue)
        assert fits[kind].contrasts[1, 1:] == pytest.approx(tuple(test.confidence_interval()))


def test_prmse_recovers_the_fit_to_scores_without_rater_error():
    random = np.random.default_rng(0)
    true = random.normal(0, 1, 20_000)
    ratings = true[:, None] + random.normal(0, 0.8, (20_000, 2))
    ratings[::2, 1] = np.nan
    assert prmse(ratings, true + random.normal(0, 0.5, 20_000)) == pytest.approx(0.75, abs=0.02)


def test_a_subgroups_interval_is_as_wide_as_its_figure_varies():
    def estimate(seed):
        given = scores(seed)
        gaps = stats.zscore(given["predicted"], ddof=1) - stats.zscore(given["first"], ddof=1)
        return gaps[given["group"] == "a"].mean()

    given = scores(1)
    dsm = findings(given["first"], given["predicted"], group=given["group"])["subgroups a"]["dsm"]
    assert dsm.low < estimate(1) < dsm.high
    assert dsm.high - dsm.low == pytest.approx(2 * 1.96 * np.std([estimate(n) for n in range(200)]), rel=0.25)
