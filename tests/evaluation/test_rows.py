import re
import shlex
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import aesbench
from aesbench import AesbenchError, Selection
from aesbench.cli import app
from aesbench.models.registry import unload_plugin
from aesbench.results.lookup import find_row

DEMO = Selection("demo")
FIRST = replace(DEMO, targets=("1",))


def changed_corpus():
    corpus = aesbench.load_corpus("demo")
    return replace(corpus, texts=corpus.texts + " More.")


def test_a_row_holds_the_records_and_predictions_of_a_real_run():
    outcome = aesbench.run("constant", DEMO, seeds=[12, 22], jobs=0, progress=False)
    row = find_row("constant", DEMO)
    assert (row.source, {run.key for run in row.records}) == ("local", {run.key for run in outcome.records})
    assert len(row.predictions(row.first).ids) == row.first.essays["test"]


def test_a_bare_name_prefers_complete_own_runs_then_shipped_then_partial(put, shipped):
    put("ridge", selection=FIRST)
    assert find_row("ridge", DEMO).source == "local"
    put("ridge", store=shipped)
    assert [find_row("ridge", each).source for each in (DEMO, FIRST)] == ["shipped", "local"]
    assert len(find_row("ridge@local", DEMO).records) == 1
    assert len(find_row("ridge@shipped", FIRST).records) == 4
    put("ridge")
    assert find_row("ridge", DEMO).source == "local"


def test_any_spelling_of_a_variant_finds_it(put):
    put("ridge[alpha=10]")
    put("ridge")
    assert find_row("ridge[tagger=lexicon, alpha=1e1]@local", DEMO).name == "ridge[alpha=10.0]"
    assert find_row("ridge[tagger=lexicon]", DEMO).first.settings == {}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"code": "0"}, "model's code"),
        ({"inputs": {"vectors": "old"}}, "input files"),
        ({"data": changed_corpus}, "corpus"),
    ],
)
def test_outdated_runs_are_never_current(put, change, reason):
    change = {key: value() if callable(value) else value for key, value in change.items()}
    old = put("ridge", **change)[0].experiment[:6]
    with pytest.raises(
        AesbenchError, match=f"(?s)ridge@{old} was run with .*{reason}.*aesbench run ridge --dataset demo"
    ):
        find_row("ridge", DEMO)
    new = put("ridge", selection=FIRST)
    assert list(find_row("ridge", DEMO).records) == new
    assert len(find_row(f"ridge@{old}", DEMO).records) == 4
    assert aesbench.leaderboard(DEMO).boards[0].rows[0].experiments == [new[0].experiment]


@pytest.mark.parametrize(
    ("change", "hint"),
    [
        ({"track": "strict"}, "--track strict"),
        ({"protocol": "within-prompt"}, "--protocol within-prompt"),
        ({"quick": True}, "--quick"),
        ({"traits": ("overall",)}, "--traits overall"),
    ],
)
def test_runs_of_another_selection_are_named_but_not_used(put, change, hint):
    put("ridge", selection=replace(DEMO, **change))
    with pytest.raises(AesbenchError, match=f"local runs for: .*{hint}") as raised:
        find_row("ridge", DEMO)
    suggested = re.search("local runs for: aesbench (.*)", str(raised.value))[1]
    assert CliRunner().invoke(app, shlex.split(suggested)).exit_code == 0
    assert find_row("ridge", replace(DEMO, **change)).name == "ridge"


def test_naming_every_trait_is_the_same_as_naming_none(put):
    put("ridge")
    assert find_row("ridge", replace(DEMO, traits=aesbench.load_corpus("demo").traits)).first.traits == []


def test_rows_of_an_absent_plugin_work_and_are_never_guessed_between(put):
    first = put("gone[depth=2]")[0]
    assert find_row("gone[depth=2]", DEMO).first.code == first.code
    assert "plugin is not loaded" in str(aesbench.compare("gone[depth=2]", DEMO))
    put("gone[depth=2]", code="1+def")
    with pytest.raises(AesbenchError, match=f"several versions.*@{first.experiment[:6]}"):
        find_row("gone[depth=2]", DEMO)


PLUGIN = """
import numpy as np
from dataclasses import dataclass
from pathlib import Path
from aesbench import ModelSpec, hookimpl

@dataclass(frozen=True)
class Config:
    file: str = ""

class Half:
    def __init__(self, config): pass
    def fit(self, task, context): self.width = len(task.traits)
    def predict(self, essays): return np.full((len(essays), self.width), 0.5)

@hookimpl
def aesbench_models():
    inputs = lambda config: {"file": Path(config.file).read_text()}
    return [ModelSpec("half", Half, config=Config(), inputs=inputs)]
"""


def test_a_row_follows_its_input_files_content_and_its_plugins_source(tmp_path):
    plugin = tmp_path / "half.py"
    plugin.write_text(PLUGIN)
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text("same")
    aesbench.load_plugin(plugin)
    try:
        aesbench.run("half[file=a.txt]", FIRST, seeds=[12], jobs=0, progress=False)
        assert find_row("half[file=b.txt]", FIRST).first.variant == "half[file=a.txt]"
        (tmp_path / "a.txt").write_text("other")
        with pytest.raises(AesbenchError, match="other input files"):
            find_row("half[file=a.txt]", FIRST)
        (tmp_path / "a.txt").write_text("same")
        plugin.write_text(PLUGIN.replace("0.5", "0.75"))
        with pytest.raises(AesbenchError, match="model's code"):
            find_row("half[file=a.txt]", FIRST)
    finally:
        unload_plugin(plugin.resolve())


@pytest.mark.parametrize(
    ("name", "selection", "message"),
    [
        ("rigde", DEMO, "Did you mean 'ridge'"),
        ("ridge@locl", DEMO, "Did you mean 'local'"),
        ("ridge[alhpa=*]", DEMO, "Did you mean 'alpha'"),
        ("ridge[alpha=*]", DEMO, "--sweep alpha=A,B"),
        ("ridge", Selection("dmeo"), "Did you mean 'demo'"),
        ("moose", Selection(), "moose@paper"),
        ("plaes@paper", Selection(), "no runs or predictions"),
        ("plaes@paper", Selection(track="strict"), "--track standard"),
        ("plaes@paper", Selection(traits=("content",)), "on all traits"),
    ],
)
def test_a_name_that_finds_nothing_says_why(name, selection, message):
    with pytest.raises(AesbenchError, match=message):
        find_row(name, selection)


def test_a_sweep_chooses_for_each_target_by_dev_score_and_not_by_qwk(put):
    put("ridge", error=0, dev_score=0.1)
    put("ridge[alpha=1]", error=2, dev_score=0.5)
    put("ridge[alpha=2]", error=1, selection=FIRST, dev_score=0.6)
    put("ridge[alpha=3,tagger=nltk]", dev_score=0.9)
    row = find_row("ridge[alpha=*]", DEMO)
    assert row.chosen == {"1": "ridge[alpha=2.0]"} | dict.fromkeys("234", "ridge[alpha=1.0]")
    assert [run.variant for run in row.records] == list(row.chosen.values())
    assert "ridge[alpha=*] is the row to report" in str(aesbench.compare("ridge[alpha=*]", DEMO))
    assert "name ridge[alpha=*]" in str(aesbench.compare(["ridge", "ridge[alpha=1]"], DEMO))


def test_a_sweep_compares_dev_scores_on_shared_seeds_and_keeps_to_one_source(put, shipped):
    put("ridge[alpha=1]", dev_score=0.5)
    put("ridge[alpha=2]", dev_score=0.4)
    put("ridge[alpha=2]", seeds=[22], dev_score=0.9)
    put("ridge[alpha=3]", store=shipped, dev_score=1.0)
    assert set(find_row("ridge[alpha=*]", DEMO).chosen.values()) == {"ridge[alpha=1.0]"}


def test_an_absent_models_name_stands_for_its_row_on_all_traits(put):
    put("gone", selection=replace(DEMO, traits=("overall",)))
    assert find_row("gone", DEMO).first.traits == ["overall"]
    put("gone")
    assert find_row("gone", DEMO).first.traits == []


def test_a_small_prompt_stands_for_its_group(put):
    corpus = aesbench.load_corpus("demo")
    prompt_ids = corpus.prompt_ids.copy()
    prompt_ids[corpus.rows("1")[:24]] = ["a", "b"] * 12
    prompts = {**corpus.prompts, **{id_: replace(corpus.prompts["1"], id=id_) for id_ in "ab"}}
    put("ridge", data=replace(corpus, name="small", prompts=prompts, prompt_ids=prompt_ids))
    assert list(aesbench.compare("ridge", Selection("small", targets=("b",))).grid) == ["a+b"]


def test_shipped_runs_are_checked_against_built_in_inputs_only(put, shipped):
    put("transformer", store=shipped, inputs={"encoder": "an older default"})
    put("transformer[encoder=FacebookAI/roberta-base]", store=shipped, inputs={"encoder": "its content"})
    assert [row.name for row in aesbench.leaderboard(DEMO).boards[0].variants] == [
        "transformer[encoder=FacebookAI/roberta-base]"
    ]
    with pytest.raises(AesbenchError, match="other input files"):
        find_row("transformer", DEMO)
