import logging
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

import aesbench
from aesbench import AesbenchError, Selection
from aesbench.models.variant import Variant
from aesbench.results.store import Store
from aesbench.runs.outcome import RunsFailed
from aesbench.runs.plan import plan

pytestmark = pytest.mark.usefixtures("stage")


def run(models="puppet", *, seeds=(12,), settings=None, sweep=None, device="cpu", **selectors):
    selection = Selection("demo", **selectors)
    return aesbench.run(models, selection, seeds=seeds, settings=settings, sweep=sweep, device=device, jobs=0)


def test_a_record_holds_the_qwk_of_its_predictions():
    (record,) = run(targets=("1",)).records
    corpus, predictions = aesbench.load_corpus("demo"), Store.local().predictions(record)
    rows, scale = corpus.rows("1"), corpus.prompts["1"].scales["overall"]
    assert predictions.ids == list(corpus.ids[rows])
    gold, labels = corpus.scores[rows, 0].astype(int), range(int(scale.low), int(scale.high) + 1)
    rounded = np.rint(predictions.scores["overall"]).astype(int)
    expected = cohen_kappa_score(gold, rounded, labels=list(labels), weights="quadratic")
    assert record.cells["overall"].metrics["qwk"] == pytest.approx(expected)
    assert record.essays == {"train": 306, "dev": 54, "test": 120}
    assert record.config["epochs"] == 10 and record.synthetic and record.versions["numpy"] == np.__version__


def test_names_given_as_text_are_not_split_into_letters():
    assert Selection(targets="12", traits="all") == Selection(targets=[12])
    (record,) = run(targets="2", traits="overall, content").records
    assert (record.target, list(record.cells)) == ("2", ["overall", "content"])


def test_only_missing_runs_are_made_seed_by_seed(stage):
    assert run(targets=("2",)).new == 1
    outcome = run(targets=("1", "2"), seeds=(12, 22, 22))
    assert (outcome.new, len(outcome.records)) == (3, 4)
    assert [fit[1:] for fit in stage.notes()] == [["2", "12"], ["1", "12"], ["1", "22"], ["2", "22"]]
    assert run(targets=("1", "2")).new == 0
    assert stage.notes("prepared") == [["480", "False"]] * 2  # Once for each command that had work.


def test_a_default_setting_and_the_anchored_track_reuse_runs():
    run(targets=("1",))
    assert run("puppet[slope=1]", targets=("1",)).new == 0
    assert run(targets=("1",), track="anchored").new == 0
    assert run(targets=("1",), traits=aesbench.load_corpus("demo").traits).new == 0


@pytest.mark.parametrize(
    "change",
    [{"track": "strict"}, {"quick": True}, {"traits": ("overall",)}, {"protocol": "within-prompt"}],
    ids=str,
)
def test_other_selectors_make_other_runs(change):
    run(targets=("1",))
    assert run(targets=("1",), **change).new == 1


def test_identity_follows_the_data_and_not_its_name_or_descriptions():
    corpus = aesbench.load_corpus("demo")

    def key(corpus):
        return plan([Variant.parse("puppet")], corpus, Selection("demo"), [12])[0].key

    reworded = {id_: replace(prompt, task="Other words") for id_, prompt in corpus.prompts.items()}
    assert key(replace(corpus, name="copy", prompts=reworded)) == key(corpus)
    assert key(replace(corpus, texts=corpus.texts + " ")) != key(corpus)
    assert key(replace(corpus, scores=corpus.scores[::-1])) != key(corpus)


def test_shortened_runs_are_marked():
    def flags(*arguments, **selectors):
        (record,) = run(*arguments, targets=("1",), **selectors).records
        return record.quick, record.shortened, record.config["epochs"]

    assert flags(quick=True) == (True, True, 1)
    assert flags("puppet[epochs=3]") == (False, True, 3)
    assert flags("puppet[epochs=30]") == (False, False, 30)


def test_traits_choose_the_cells_and_skip_targets_without_them(caplog):
    caplog.set_level(logging.INFO)
    records = run(traits=("prompt_adherence",)).records
    assert [(record.target, *record.cells) for record in records] == [(t, "prompt_adherence") for t in "34"]
    assert "skips target 1, 2" in caplog.text


def test_a_sweep_runs_the_grid_and_names_the_row_chosen_on_dev():
    outcome = run(targets=("1",), sweep={"slope": np.array([-1, 1]), "epochs": ["10", "20"]})
    names = {"puppet", "puppet[slope=-1.0]", "puppet[epochs=20]", "puppet[epochs=20,slope=-1.0]"}
    assert {record.variant for record in outcome.records} == names
    (row,) = outcome.chosen
    assert row.name == "puppet[epochs=*,slope=*]" and "The row to report" in str(outcome)
    assert row.chosen == {"1": "puppet"}


def test_the_table_agrees_with_compare():
    outcome = run(seeds=(12, 22))
    average = aesbench.compare("puppet", Selection("demo")).rows[0].headline()
    assert f"{average:.3f}" in str(outcome).splitlines()[-1].split("|")[-2]
    assert "synthetic" in str(outcome)


def test_a_collapse_scores_zero_with_a_notice(caplog):
    (record,) = run("puppet[slope=0]", targets=("1",)).records
    assert record.cells["overall"].metrics["qwk"] == 0
    assert "puppet[slope=0.0] collapsed" in caplog.text


def test_scores_may_depend_on_the_cohort_only_if_the_track_and_the_spec_say_so():
    assert run("needy[act=use cohort]", targets=("1",)).new == 1
    with pytest.raises(RunsFailed, match=r"differently alone.*task.strict"):
        run("puppet[act=use cohort]", targets=("1",), track="strict")
    with pytest.raises(RunsFailed, match=r'differently alone.*target_access="statistics"'):
        run("puppet[act=use cohort]", targets=("1",))


def test_one_job_prepares_on_one_core(stage):
    aesbench.run("puppet", Selection("demo", targets=("1",)), seeds=[12], jobs=1)
    assert stage.notes("cores") == [["1"]]


def test_a_failed_prepare_stops_only_its_model():
    with pytest.raises(RunsFailed, match=r"4 of 8 runs.*not prepared") as raised:
        run(["puppet[act=raise in prepare]", "puppet"])
    assert {record.variant for record in raised.value.outcome.records} == {"puppet"}


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"models": "pupet"}, "Did you mean 'puppet'"),
        ({"models": []}, "at least one model"),
        ({"models": ["puppet", "needy"], "track": "strict"}, "trains on the target prompt's unscored essays"),
        ({"models": "narrow"}, "Use --protocol within-prompt"),
        ({"settings": {"slop": 2}}, "Did you mean 'slope'"),
        ({"settings": {"epochs": "many"}}, "cannot take epochs=many"),
        ({"settings": {"epochs": 10}, "quick": True}, "--quick lowers epochs"),
        ({"sweep": {"slope": [2]}}, "two or more values"),
        ({"sweep": {"slope": [2, 3]}, "models": "puppet[slope=4]"}, "both set and swept"),
        ({"targets": ("9",)}, "Choose from: 1, 2, 3, 4"),
        ({"traits": ("contnet",)}, "Did you mean 'content'"),
        ({"traits": ("prompt_adherence",), "targets": ("1",)}, "cannot run on target 1"),
        ({"seeds": ()}, "Seeds are"),
        ({"seeds": (-1,)}, "Seeds are"),
        ({"device": "gpu"}, "auto, cpu, cuda"),
        ({"device": "cuda:99", "models": "gpu-puppet"}, "no device cuda:99"),
    ],
)
def test_a_bad_request_is_refused_before_anything_runs(request_, message, stage):
    with pytest.raises(AesbenchError, match=message):
        run(**request_)
    assert not stage.notes()


def regrouped(sizes, odd_scale=()):
    """The demo's first prompt, shared out among prompts of these sizes."""
    corpus, count = aesbench.load_corpus("demo"), sum(sizes.values())
    rows, model = corpus.rows("1")[:count], corpus.prompts["1"]
    prompts = {id_: replace(model, id=id_) for id_ in sizes}
    for id_ in odd_scale:
        prompts[id_] = replace(prompts[id_], scales=dict.fromkeys(model.scales, aesbench.Scale(0, 99)))
    prompt_ids = np.repeat(list(sizes), list(sizes.values())).astype(object)
    return aesbench.Corpus(
        "few", prompts, corpus.traits, corpus.ids[rows], prompt_ids, corpus.texts[rows], corpus.scores[rows]
    )


def test_small_prompts_are_grouped_or_sources_only_and_the_user_is_told(caplog):
    caplog.set_level(logging.INFO)
    corpus, variants = regrouped({"big": 50, "a": 12, "b": 12, "odd": 5}, ["odd"]), [Variant.parse("puppet")]
    jobs = plan(variants, corpus, Selection(), [12])
    assert [job.target.name for job in jobs] == ["big", "a+b"]
    assert "sources only: odd" in caplog.text and "share a scale: a+b" in caplog.text
    assert jobs[1].execute()[0][0].essays["test"] == 24
    assert [job.key for job in plan(variants, corpus, Selection(targets=("b",)), [12])] == [jobs[1].key]
    with pytest.raises(AesbenchError, match="odd cannot be a target"):
        plan(variants, corpus, Selection(targets=("odd",)), [12])


def test_one_prompt_runs_within_itself_only():
    corpus, variants = regrouped({"only": 60}), [Variant.parse("puppet")]
    with pytest.raises(AesbenchError, match="--protocol within-prompt"):
        plan(variants, corpus, Selection(), [12])
    (job,) = plan(variants, corpus, Selection(protocol="within-prompt"), [12])
    assert job.execute()[0][0].essays == {"train": 36, "dev": 12, "test": 60}
