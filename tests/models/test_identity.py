"""What outdates a run or shared work, and what does not."""

import dataclasses
from dataclasses import dataclass, replace

import numpy as np
import pytest

import aesbench
from aesbench import AesbenchError, Selection
from aesbench.corpora import storage
from aesbench.data import corpus as corpus_module
from aesbench.metrics import METRICS, Metric
from aesbench.models.variant import Variant
from aesbench.protocol.splits import splits_of
from aesbench.protocol.targets import Target
from aesbench.protocol.tracks import TRACKS, Track
from aesbench.results import identity
from aesbench.results.experiment import Experiment
from aesbench.text import analysis

FIRST = Selection("demo", targets=("1",))
KEYS = {
    ("rankcal", "standard"): "174642c4c74439b8",
    ("rankcal", "strict"): "7624ada6a566e45b",
    ("ridge[alpha=2]", "standard"): "2bc66991dea3ac1d",
}
READS_THE_TASK = """
def predict(self, essays):
    return super().predict(essays) * len(next(iter(essays.prompts.values())).task) / 200
"""


def run(model="mine", selection=FIRST, **options):
    return aesbench.run(model, selection, jobs=0, progress=False, **{"seeds": [12]} | options)


def reworded(corpus):
    return replace(
        corpus, prompts={id_: replace(each, task="Other.") for id_, each in corpus.prompts.items()}
    )


def test_swapping_the_names_of_two_modules_makes_new_runs(source, install):
    files = {
        "mine/__init__.py": source(name="mine", spec="'mine.model:Model'"),
        "mine/model.py": "from mine import Base as Model",
        "mine/new.py": "import mine\nclass Model(mine.Base): lengths = lambda s, e: -mine.Base.lengths(s, e)",
    }
    package = install("mine", files) / "mine"
    (before,) = run().records
    (package / "model.py").rename(package / "old.py")
    (package / "new.py").rename(package / "model.py")
    with pytest.raises(AesbenchError, match="another version of the model's code"):
        aesbench.compare("mine", FIRST)
    (after,) = run().records
    assert after.cells["overall"].metrics["pc"] == pytest.approx(
        -before.cells["overall"].metrics["pc"], abs=0.02
    )


def test_a_model_is_given_prompt_descriptions_only_if_it_declares_them(source, load):
    load(source(READS_THE_TASK))
    run()
    assert not aesbench.export("mine", FIRST)["content"].gt(1).any()  # It saw an empty task.
    with pytest.raises(aesbench.CheckFailed, match=r"declared prompt descriptions.*reads_prompts=True"):
        aesbench.check_model("mine")

    load(source(READS_THE_TASK, spec="Model, reads_prompts=True"))
    corpus, own = replace(aesbench.load_corpus("demo"), name="own"), replace(FIRST, dataset="own")
    storage.save(corpus)
    assert run(selection=own).new and aesbench.export("mine", own)["content"].gt(1).all()
    storage.save(reworded(corpus), replace=True)
    with pytest.raises(AesbenchError, match="prompt descriptions"):
        aesbench.compare("mine", own)


@pytest.mark.parametrize(("module", "name"), [(analysis, "PIPELINE_VERSION"), (identity, "NN_VERSION")])
def test_a_change_of_the_toolkit_outdates_outside_plugins(module, name, source, load, monkeypatch):
    load(source())
    (record,) = run().records
    assert set(analysis.LIBRARIES) | {"wordfreq"} <= set(record.versions)
    monkeypatch.setattr(module, name, getattr(module, name) + 1)
    with pytest.raises(AesbenchError, match="another version of the model's code"):
        aesbench.compare("mine", FIRST)
    assert run().new == 1


def test_shared_work_is_reused_only_for_the_same_task_code_libraries_seed_and_settings(tmp_path, monkeypatch):
    task = next(splits_of(aesbench.load_corpus("demo"), Target("1", ("1",)))).task
    variant, calls = Variant.parse("plaes"), []

    def is_computed(task=task, seed=12, settings=1, inputs=()):
        context, before = (
            aesbench.Context(task, seed, work_key=identity.work_key_for(variant, dict(inputs))),
            len(calls),
        )
        assert context.shared("step", settings, lambda: calls.append(1) or {"x": np.ones(1)}) == {"x": 1}
        assert (context.reused_seconds > 0) == (len(calls) == before)
        return len(calls) > before

    with aesbench.use_folders(cache=tmp_path):
        assert is_computed() and not is_computed()
        assert is_computed(seed=22) and is_computed(settings=2) and is_computed(inputs={"file": "other"})
        for change in (
            {"target_essays": task.target_essays.take(slice(50))},
            {"targets": (replace(task.targets[0], task="Other."),)},
            {"train": reworded(task.train)},
            {"dev": replace(task.dev, scores=1 - task.dev.scores)},
            {"strict": True},
        ):
            assert is_computed(replace(task, **change)), change
        monkeypatch.setattr(identity, "library_versions", lambda: {"textblob": "next"})
        assert is_computed()
        monkeypatch.setattr(identity, "_built_in_source", lambda: "edited")
        assert is_computed()


def test_keys_are_those_of_the_first_release():
    corpus = aesbench.load_corpus("demo")
    keys = [Experiment(Variant.parse(name), corpus, Selection("demo", track)).key for name, track in KEYS]
    assert keys == list(KEYS.values())


def test_a_new_empty_field_outdates_nothing(monkeypatch):
    @dataclass(frozen=True)
    class LaterPrompt(corpus_module.Prompt):
        audience: str = ""

    @dataclass(frozen=True)
    class LaterScale(aesbench.Scale):
        unit: str = ""

    def key(**changes):
        prompts = {}
        for id_, prompt in corpus.prompts.items():
            scales = {trait: LaterScale(*dataclasses.astuple(each)) for trait, each in prompt.scales.items()}
            prompts[id_] = LaterPrompt(**vars(prompt) | {"scales": scales} | changes)
        return Experiment(Variant.parse("rankcal"), replace(corpus, prompts=prompts), Selection("demo")).key

    corpus = aesbench.load_corpus("demo")
    monkeypatch.setattr(identity, "declared_prompt", lambda spec, prompt: prompt)
    assert key() == KEYS["rankcal", "standard"] != key(audience="peers")


def test_a_new_metric_comes_from_stored_predictions(monkeypatch):
    run("length")
    bias = Metric("bias", "the mean error", lambda gold, predicted, scale: float(np.mean(predicted - gold)))
    monkeypatch.setitem(METRICS, "bias", bias)
    found = (
        aesbench.compare("length", FIRST, metrics="bias").rows[0].scores["bias"].cells["1"]["overall"].value
    )
    expected = (
        aesbench.export("length", FIRST)["overall"].mean()
        - aesbench.load_corpus("demo").scores[:120, 0].mean()
    )
    assert found == pytest.approx(expected)
    assert run("length").new == 0 and "BIAS" in str(aesbench.compare("length", FIRST, metrics="all"))


def test_a_new_track_has_its_own_runs(monkeypatch):
    monkeypatch.setitem(TRACKS, "open", Track("open"))
    other = replace(FIRST, track="open")
    run("length")
    with pytest.raises(AesbenchError, match="No current runs"):
        aesbench.compare("length", other)
    assert run("length", other).new == 1 and "open track" in aesbench.compare("length", other).title


def test_a_plugins_setting_and_note_names_mean_nothing_to_the_core(source, load, tmp_path):
    body = """
    def fit(self, task, context):
        super().fit(task, context)
        context.note("vector_coverage", "most")
        context.note("cache", {"reused": True, "seconds": 1000})
    def embed(self, essays):
        return np.column_stack([self.lengths(essays), np.arange(len(essays))])
    """
    config = "import dataclasses\nConfig = dataclasses.make_dataclass('Config', FIELDS, frozen=True)\n"
    fields = "FIELDS = [('metric', str, 's1'), ('low', str, 'cold'), ('high', str, 'hot')]\n"
    load(fields + config + source(body, spec="Model, config=Config()"))
    run(["mine", "mine[metric=s2]"])
    row = aesbench.compare("mine", FIRST).rows[0]
    assert (row.tuned_for, row.uses) == ("", []) and max(row.seconds.values()) < 1000
    assert "Tuned for" not in str(aesbench.leaderboard(FIRST, metrics="all"))
    assert "low up to 0.4" in aesbench.report("mine", FIRST, out=tmp_path, tsne="1").read_text()


def test_a_deterministic_model_runs_one_seed_and_gets_no_warning(source, load):
    load(source(spec="Model, deterministic=True"))
    selection = replace(FIRST, targets=("1", "2"))
    records = run(["mine", "length"], selection, seeds=None).records
    assert {record.seed for record in records} == {12}
    assert "three seeds" not in str(aesbench.compare(["mine", "length"], selection, ttest=True))
    assert run(seeds=[22]).new == 1

    load(
        source(
            "def fit(self, task, context): self.means = np.random.random(5)", spec="Model, deterministic=True"
        )
    )
    with pytest.raises(aesbench.CheckFailed, match="must not say deterministic"):
        aesbench.check_model("mine")


def test_a_fine_tuned_transformer_is_neither_shortened_nor_a_user_of_target_essays():
    variant = Variant.parse("transformer[fine_tune=true,epochs=3]")
    assert (variant.shortened, variant.spec.target_access, variant.spec.deterministic) == (
        False,
        "none",
        False,
    )
    assert Variant.parse("transformer[fine_tune=true,epochs=1]").shortened
