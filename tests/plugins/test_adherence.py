import csv
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVR
from typer.testing import CliRunner

import aesbench
from aesbench import AesbenchError, Context, Corpus, Essays, Prompt, Scale, Selection
from aesbench.corpora import storage
from aesbench.metrics import cell_metrics, pearson
from aesbench.models.variant import Variant
from aesbench.protocol.splits import Splitter, splits_of
from aesbench.protocol.targets import Target
from aesbench_plugins.adherence import model as adherence
from aesbench_plugins.adherence import regression
from aesbench_plugins.adherence.__main__ import app
from aesbench_plugins.adherence.ratings import export_topics
from aesbench_plugins.adherence.settings import FEATURE_TYPES

TRAIT, SCALE = "prompt_adherence", Scale(1, 4, 0.5)
SUBJECTS = {
    "1": "prison judge crime punishment guard inmate",
    "2": "army soldier war weapon battle uniform",
    "3": "television channel viewer programme screen news",
}
DIGRESSIONS = "banana holiday guitar puppy weather football garden bicycle"
PROTOCOLS = ["within-prompt", "cross-prompt"]
WITHIN = Selection("demo", protocol="within-prompt", targets=("3",), quick=True)


@pytest.fixture(scope="module")
def corpus():
    """Essays of six sentences. Each that is on the prompt's subject earns half a point."""
    random, texts = np.random.default_rng(0), []
    on_topic = random.integers(0, 7, 100 * len(SUBJECTS))
    prompt_ids = np.repeat(np.array(list(SUBJECTS), object), 100)
    for prompt, count in zip(prompt_ids, on_topic, strict=True):
        parts = [random.choice((SUBJECTS[prompt] if n < count else DIGRESSIONS).split(), 3) for n in range(6)]
        texts.append(" ".join("The {} {} is {}.".format(*words) for words in parts))
    prompts = {
        id_: Prompt(id_, {TRAIT: SCALE}, "Discuss the {} and the {}.".format(*words.split()))
        for id_, words in SUBJECTS.items()
    }
    ids = np.arange(len(texts)).astype(str).astype(object)
    return Corpus(
        "toy", prompts, (TRAIT,), ids, prompt_ids, np.array(texts, object), 1 + on_topic[:, None] / 2
    )


def fitted(corpus, protocol="within-prompt", strict=False, name="svr-adherence", **settings):
    target = Target("3", ("3",))
    split = next(splits_of(corpus, target, protocol, strict=strict))
    model, context = Variant.parse(name, settings).build(quick=True), Context(split.task)
    model.fit(split.task, context)
    return model, split, context.notes


def predictions(corpus, *args, **settings):
    model, split, _ = fitted(corpus, *args, **settings)
    return model.predict(split.test)[:, 0]


def correlation(corpus, *args, **settings):
    model, split, _ = fitted(corpus, *args, **settings)
    return pearson(model.predict(split.test)[:, 0], corpus.scores[split.rows, 0])


def only(*types):
    return {name: name in types for name in FEATURE_TYPES}


@pytest.mark.parametrize("kind", FEATURE_TYPES[:-1])
def test_each_type_learns_alone_and_can_be_switched_off(corpus, kind):
    assert correlation(corpus, **only(kind)) > 0.7
    assert not np.allclose(predictions(corpus, **{kind: False}), predictions(corpus))


def test_the_baseline_is_random_indexing_alone(corpus):
    assert np.array_equal(
        predictions(corpus, name="svr-adherence-ri"), predictions(corpus, **only("indexing"))
    )


def test_across_prompts_it_uses_the_types_that_carry_over(corpus):
    assert correlation(corpus, "cross-prompt") > 0.85
    assert set(fitted(corpus, "cross-prompt")[2]["left out"]) == {"ngrams", "topics", "errors"}
    with pytest.raises(AesbenchError, match="no feature type left"):
        fitted(corpus, "cross-prompt", **only("ngrams"))


@pytest.mark.parametrize("settings", [only("errors"), {"topic_count": 0}, {"metric": "qwk"}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(AesbenchError, match="svr-adherence"):
        Variant.parse("svr-adherence", settings)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_strict_scores_owe_nothing_to_other_test_essays(corpus, protocol):
    model, split, _ = fitted(corpus, protocol, strict=True)
    together = model.predict(split.test)
    assert model.predict(split.test.take(slice(None, None, -1)))[::-1] == pytest.approx(together, abs=1e-5)
    texts = corpus.texts.copy()
    texts[split.rows[1:]] = "Zebra prison banana."
    assert predictions(replace(corpus, texts=texts), protocol, True)[0] == pytest.approx(
        together[0, 0], abs=1e-5
    )


def test_ngrams_come_from_the_training_folds(corpus):
    model, split, _ = fitted(corpus)
    held_out, scores = ~np.isin(corpus.ids, split.task.train.ids), corpus.scores.copy()
    scores[held_out] = 5 - scores[held_out]
    few, other = (fitted(each, ngram_count=20)[0] for each in (corpus, replace(corpus, scores=scores)))
    assert len(model._fitted.heads[0].ngrams) > len(few._fitted.heads[0].ngrams) == 20
    assert np.array_equal(few._fitted.heads[0].ngrams, other._fitted.heads[0].ngrams)


def test_the_regressor_agrees_with_libsvm():
    random = np.random.default_rng(0)
    features = random.normal(0, 0.1, (200, 5))
    scores = 0.5 + features @ np.arange(5) / 3 + random.normal(0, 0.1, 200)
    path = dict(regression.svr_path(sparse.csr_array(features), scores, 1))
    oracle = SVR(kernel="linear", C=1, epsilon=regression.EPSILON).fit(features, scores)
    assert path[1.0](features) == pytest.approx(oracle.predict(features), abs=0.01)


@pytest.mark.parametrize("metric", ["s1", "s2", "s3", "pc"])
def test_c_is_the_best_for_the_named_metric_on_dev(corpus, metric, monkeypatch):
    def dev_result(chosen):
        model, split, _ = fitted(corpus, metric=chosen, **only("ngrams"))
        dev = split.task.dev
        found = cell_metrics(
            SCALE.denormalise(dev.scores[:, 0]), SCALE.denormalise(model.predict(dev)[:, 0]), SCALE
        )
        return -found[metric] if metric == "pc" else found[metric]

    tuned, each = dev_result(metric), []
    for c in regression.C_VALUES[:10]:
        monkeypatch.setattr(regression, "C_VALUES", [c])
        each.append(dev_result("s3"))
    assert tuned == pytest.approx(min(each))
    assert tuned < max(each)


def test_error_labels_are_predicted_and_help(corpus):
    """Certain words mark an error that costs points. Labels show it better than the noisy scores do."""
    random = np.random.default_rng(1)
    flawed = random.random(len(corpus)) < 0.4
    markers = random.choice(["muddle", "jumble", "tangle", "garble"], len(corpus)).astype(object)
    labels = {"confusing_phrasing": flawed.astype(float), "writer_position": np.zeros(len(corpus))}
    labels["confusing_phrasing"][::10] = np.nan
    labelled = replace(
        corpus,
        texts=np.where(flawed, corpus.texts + " A " + markers + ".", corpus.texts),
        scores=(np.where(flawed, 2.0, 3.0) + random.choice([-1, -0.5, 0, 0.5, 1], len(corpus)))[:, None],
        labels=labels | {"age": np.full(len(corpus), 17.0)},
    )
    model, split, notes = fitted(labelled)
    (head,) = model._fitted.heads
    assert "left out" not in notes
    assert list(head.errors) == ["confusing_phrasing", "writer_position"]
    assert head.svr.weights[-2] < 0
    with_errors, without = model.predict(split.test)[:, 0], predictions(labelled, errors=False)
    assert pearson(~flawed[split.rows], with_errors) > pearson(~flawed[split.rows], without) > 0

    labels["confusing_phrasing"][split.rows] = 1 - flawed[split.rows]
    assert np.array_equal(predictions(labelled), with_errors)
    with pytest.raises(AesbenchError, match="missing_details must be 0 or 1"):
        fitted(replace(corpus, labels={"missing_details": corpus.scores[:, 0]}))


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_odd_essays_and_a_prompt_without_text_get_scores(corpus, protocol, strict):
    odd = ["", ". . .", "#", "NO IMAGE", "word", "prison and " * 1000, "the judge's", "the judge\u2019s"]
    model, *_ = fitted(
        replace(corpus, prompts={id_: Prompt(id_, {TRAIT: SCALE}) for id_ in SUBJECTS}), protocol, strict
    )
    scores = model.predict(Essays.of(odd, Prompt("3", {TRAIT: SCALE})))
    assert ((scores >= 0) & (scores <= 1)).all()
    assert scores[-1] == pytest.approx(scores[-2])


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_wordless_essays_can_be_trained_on(corpus, protocol):
    assert np.ptp(predictions(replace(corpus, texts=np.full(len(corpus), "", object)), protocol)) == 0


@pytest.mark.parametrize("strict", [False, True])
def test_a_saved_model_scores_a_new_prompt_without_its_files(corpus, tmp_path, strict):
    (tmp_path / "news.txt").write_text("\n".join(corpus.texts))
    variant = Variant.parse("svr-adherence", {"collection": str(tmp_path / "news.txt")})
    model, loaded = variant.build(), variant.build()
    task = Splitter(corpus, aesbench.Selection(track="strict" if strict else "standard")).whole_task()
    model.fit(task, Context(task))
    model.save(tmp_path)
    (tmp_path / "news.txt").unlink()
    loaded.load(tmp_path)
    essays = Essays.of(corpus.texts[:40], Prompt("new", {TRAIT: SCALE}, "Does prison stop crime?"))
    assert np.array_equal(loaded.predict(essays), model.predict(essays))
    assert pearson(loaded.predict(essays)[:, 0], corpus.scores[:40, 0]) > 0.7


def test_a_within_prompt_model_is_saved_and_a_newer_one_refused(corpus, tmp_path):
    model, split, _ = fitted(corpus)
    model.save(tmp_path)
    loaded = Variant.parse("svr-adherence").build()
    loaded.load(tmp_path)
    assert loaded.predict(split.test) == pytest.approx(model.predict(split.test), abs=1e-5)
    next(tmp_path.glob("*.msgpack")).write_bytes(msgspec.msgpack.encode({"format": 2}))
    with pytest.raises(AesbenchError, match="newer"):
        loaded.load(tmp_path)


def test_files_identify_a_run_by_content(tmp_path):
    def inputs(name, content):
        (tmp_path / name).write_text(content)
        variant = Variant.parse(
            "svr-adherence", dict.fromkeys(["keywords", "ratings", "collection"], str(tmp_path / name))
        )
        return variant.spec.inputs(variant.config())

    first, changed = inputs("a", "one"), inputs("a", "two")
    assert first == inputs("b", "one")
    assert [name for name in first if first[name] == changed[name]] == ["shipped_keywords"]


def run(selection=WITHIN, **settings):
    return aesbench.run("svr-adherence", selection, seeds=[12], settings=settings, jobs=0).records


def test_a_run_takes_the_prompts_with_the_trait_and_says_what_it_leaves_out(caplog):
    adherence._notice.cache_clear()
    records = run(replace(WITHIN, targets=()))
    assert [record.target for record in records] == ["3", "4"]
    assert caplog.text.count("leaves out predicted thesis clarity errors") == 1
    assert "no thesis clarity error labels" in records[0].notes["fold 1: left out"]["errors"]


def test_a_corpus_without_the_trait_runs_on_its_own_traits(corpus):
    traits = ("overall", "content")
    prompts = {id_: replace(p, scales=dict.fromkeys(traits, SCALE)) for id_, p in corpus.prompts.items()}
    scores = np.c_[corpus.scores, 5 - corpus.scores]
    scores[::7, 1] = np.nan
    storage.save(replace(corpus, traits=traits, prompts=prompts, scores=scores))
    (record,) = run(replace(WITHIN, dataset="toy"))
    assert {trait: cell.metrics["pc"] > 0.9 for trait, cell in record.cells.items()} == dict.fromkeys(
        traits, True
    )


@pytest.fixture
def rated(tmp_path):
    """Writes the demo's exported topics back with ratings, after an edit to the rows."""
    path = tmp_path / "topics.csv"
    result = CliRunner().invoke(app, ["topics", str(path), "--dataset", "demo", "--targets", "3"])
    assert result.exit_code == 0
    header, *rows = csv.reader(path.read_text().splitlines())

    def write(edit=lambda rows: rows, separator=","):
        edited = edit([[*row[:-1], int(row[2]) % 6] for row in rows])
        path.write_text("\n".join(separator.join(map(str, row)) for row in [header, *edited]))
        return str(path)

    return write


def test_own_ratings_are_used_however_they_are_saved(rated):
    demo = aesbench.load_corpus("demo")
    own = predictions(demo, ratings=rated())
    assert not np.allclose(own, predictions(demo))
    assert np.array_equal(own, predictions(demo, ratings=rated(lambda rows: rows[::-1], ";")))
    assert run(ratings=rated())[0].notes["fold 5: topic ratings"] == "own file"


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda rows: rows[1:], "topics 1 to 100"),
        (lambda rows: [*rows, rows[0]], "each once"),
        (lambda rows: [*rows[:-1], [*rows[-1][:-1], ""]], "row 101, column rating"),
        (lambda rows: [*rows[:-1], [*rows[-1][:-1], 6]], "range 0:5"),
        (lambda rows: [["4", *row[1:]] for row in rows], "prompt '3', only of '4'"),
    ],
)
def test_faulty_ratings_are_refused(rated, edit, message):
    with pytest.raises(AesbenchError, match=message):
        fitted(aesbench.load_corpus("demo"), ratings=rated(edit))


def test_ratings_of_another_topic_model_are_refused(rated, corpus):
    with pytest.raises(AesbenchError, match="another topic model"):
        fitted(corpus, ratings=rated())
    with pytest.raises(AesbenchError, match="strict track"):
        fitted(aesbench.load_corpus("demo"), strict=True, ratings=rated())


def test_an_export_keeps_earlier_ratings(rated, tmp_path):
    rated()
    before = (tmp_path / "topics.csv").read_text()
    with pytest.raises(AesbenchError, match="--replace"):
        export_topics(tmp_path / "topics.csv", "demo")
    with pytest.raises(AesbenchError, match="no prompt '9'"):
        export_topics(tmp_path / "topics.csv", "demo", ["9"], replace=True)
    assert (tmp_path / "topics.csv").read_text() == before


def test_constant_answers_on_the_icle_scores(real_data):
    gold = np.loadtxt(real_data / "icle" / "PromptAdherenceScores.txt", usecols=1)
    top, mean = (cell_metrics(gold, np.full(830, answer), SCALE) for answer in (4.0, gold.mean()))
    assert [top["s1"], top["s2"], mean["s3"]] == pytest.approx([0.466, 0.364, 0.221], abs=5e-4)
