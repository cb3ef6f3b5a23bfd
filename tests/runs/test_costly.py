"""A model that does not train and answers noisily, as a language model does."""

from dataclasses import replace

import pytest

import aesbench
from aesbench import Selection
from aesbench.corpora import storage
from aesbench.models.registry import unload_plugin

PLUGIN = """
import dataclasses, pathlib
import numpy as np
import aesbench

class Asks:
    def __init__(self, config): self.scale = config.scale
    def fit(self, task, context): self.traits, self.context = len(task.traits), context
    def estimate(self, task, essays): return {"calls": len(essays), "tokens": 100 * len(essays)}
    def predict(self, essays):
        with pathlib.Path(__file__).with_name("asked").open("a") as file:
            file.writelines(f"{id_}\\n" for id_ in self.context.progress(essays.ids))
        return self.scale * np.random.default_rng().uniform(0.3, 0.7, (len(essays), self.traits))

@aesbench.hookimpl
def aesbench_models():
    config = dataclasses.make_dataclass("Config", [("scale", float, 1.0)], frozen=True)()
    return [aesbench.ModelSpec("asks", Asks, config=config, trains=False, noisy=True)]
"""
FIRST = Selection("demo", targets=("1",))


@pytest.fixture
def asked(tmp_path):
    (path := tmp_path.resolve() / "asks.py").write_text(PLUGIN)
    (log := tmp_path / "asked").touch()
    aesbench.load_plugin(path)
    yield lambda: log.read_text().split()
    unload_plugin(path)


@pytest.mark.parametrize("track", ["standard", "strict"])
def test_it_is_asked_once_for_each_test_essay_as_the_dry_run_says(track, asked):
    selection = replace(FIRST, track=track, sample=50)
    outcome = aesbench.run("asks", selection, dry_run=True)
    assert outcome.planned == {"asks": {"runs": 1, "fits": 1, "test essays": 50, "calls": 50, "tokens": 5000}}
    assert "5,000" in str(outcome) and not asked()
    (record,) = aesbench.run("asks", selection, jobs=0).records
    assert sorted(asked()) == aesbench.export("asks", selection).essay_id.tolist()
    assert (record.dev_score, record.essays) == (None, {"train": 0, "dev": 0, "test": 50})


@pytest.mark.parametrize("jobs", [0, 1])
def test_it_is_checked_before_the_costly_part_and_one_failure_stops_its_other_targets(jobs, asked):
    with pytest.raises(aesbench.RunsFailed, match="normalised") as failed:
        aesbench.run(["asks[scale=10]", "length"], Selection("demo"), jobs=jobs)
    assert len(asked()) == 3
    assert len(failed.value.outcome.records) == len(aesbench.load_corpus("demo").prompts)


def test_an_error_does_not_repeat_a_password():
    with pytest.raises(aesbench.AesbenchError) as error:
        aesbench.run("llm-direct[url=http://me:secret@127.0.0.1:9/v1", FIRST)
    assert "secret" not in str(error.value) and "127.0.0.1" in str(error.value)


def test_it_needs_no_source_prompt_and_passes_the_check(asked):
    demo = aesbench.load_corpus("demo")
    columns = {name: getattr(demo, name)[:120] for name in ("ids", "prompt_ids", "texts", "scores")}
    storage.save(aesbench.Corpus("one", {"1": demo.prompts["1"]}, demo.traits, **columns))
    assert aesbench.run("asks", Selection("one"), jobs=0).new == 1
    assert "noisy" in aesbench.check_model("asks").skipped["same seed, same scores"]
