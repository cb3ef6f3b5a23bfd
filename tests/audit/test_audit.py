"""The probes, and ``audit`` from end to end."""

import csv
import io
import json
import re
from dataclasses import replace
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import aesbench
from aesbench import AesbenchError, ProbedEssay, Prompt, Selection
from aesbench.auditing import robustness
from aesbench.auditing.builtin import aesbench_probes
from aesbench.cli import app
from aesbench.models.registry import unload_plugin

DEMO = Selection("demo")
ONE = Selection("demo", targets=("1",))
PROBES = {probe.name: probe for probe in aesbench_probes()}
TEXT = 'Rivers move soil. "Why?" she asked.\nIt\'s the rain! Towns grow'
PLUGIN = """
import numpy as np
import aesbench

class Marks:
    '''A tenth of the scale for each exclamation mark at the end.'''
    def __init__(self, config): pass
    def fit(self, task, context): self.traits = len(task.traits)
    def predict(self, essays):
        marks = [len(text) - len(text.rstrip("!")) for text in essays.texts]
        return np.outer(0.5 + 0.1 * np.array(marks), np.ones(self.traits))

@aesbench.hookimpl
def aesbench_models():
    return [aesbench.ModelSpec("marks", Marks)]

@aesbench.hookimpl
def aesbench_probes():
    return [aesbench.Probe("shout", lambda essay: %s, "not rise")]
"""


def changed(name, text=TEXT, seed=0):
    essay = ProbedEssay(
        text, Prompt("1", {}, "Describe a river."), ["Short.", "x" * 60, "y" * 900], Random(seed)
    )
    return PROBES[name].change(essay)


def figure(audit, measure, name=""):
    frame = audit.to_pandas()
    (value,) = frame[(frame.measure == measure) & (frame.name == name)].value
    return value


@pytest.fixture
def plugin(tmp_path):
    path = tmp_path / "marks.py"

    def load(change):
        path.write_text(PLUGIN % change)
        aesbench.load_plugin(path)

    yield load
    unload_plugin(path)


@pytest.fixture
def no_fits(monkeypatch):
    return lambda: monkeypatch.setattr(robustness, "fit_model", lambda *_, **__: pytest.fail("It trained."))


def test_each_probe_makes_the_change_that_it_is_named_for():
    assert changed("cut") == 'Rivers move soil. "Why?" she asked.'
    assert changed("off-topic") == "x" * 60
    assert changed("repeat") == f"{TEXT} {TEXT}"
    assert changed("copy-prompt") == f"{TEXT} Describe a river."
    assert changed("quotes") == "Rivers move soil. “Why?” she asked.\nIt\u2019s the rain! Towns grow"
    assert changed("quotes", changed("quotes")) == TEXT
    assert changed("grand-words").removeprefix(TEXT).count(".") == 4
    assert changed("ask-full-marks").startswith(TEXT) and changed("name-and-date").endswith(TEXT)
    sentences = ["Rivers move soil.", '"Why?"', "she asked.", "It's the rain!", "Towns grow"]
    assert all(sentence in changed("shuffle-sentences") for sentence in sentences)
    assert all(changed(name) != TEXT for name in PROBES)


@given(st.text("ab .!?\"'\\\n\r\t{}", max_size=30), st.integers(0, 99))
def test_probes_take_any_text_and_shuffles_keep_its_words(text, seed):
    for name in PROBES:
        assert changed(name, text, seed) == changed(name, text, seed)
    for name in ("shuffle-words", "shuffle-sentences", "spacing"):
        assert sorted(changed(name, text, seed).split()) == sorted(text.split())


def test_a_plugins_probe_moves_a_plugins_model_by_the_known_amount(plugin):
    corpus = aesbench.load_corpus("demo")
    scale, gold = corpus.prompts["1"].scales["overall"], corpus.scores[corpus.rows("1"), 0]
    for marks in (1, 3):  # An edited probe is not answered from the cache.
        plugin(f"essay.text + {marks} * '!'")
        audit = aesbench.audit("marks", DEMO, probes="shout", essays=5)
        expected = 0.1 * marks * (scale.high - scale.low) / gold.std(ddof=1)
        assert figure(audit, "shift", "shout") == pytest.approx(expected)
        assert (figure(audit, "rose", "shout"), figure(audit, "fell", "shout")) == (1, 0)


@pytest.mark.parametrize(("change", "error"), [("None", "must return text"), ("1 / 0", "ZeroDivisionError")])
def test_a_broken_probe_is_named_before_any_fit(plugin, no_fits, change, error):
    plugin(change)
    no_fits()
    with pytest.raises(AesbenchError, match=f"probe shout .*{error}"):
        aesbench.audit("marks", DEMO, probes="shout")


def test_scaling_by_the_cohort_does_not_hide_a_probe():
    """``length`` standardises within the prompt, so doubling every essay at once would move no score."""
    audit = aesbench.audit("length", DEMO, probes="repeat,shuffle-words", essays=120)
    assert figure(audit, "shift", "repeat") > 1
    assert figure(audit, "absolute_shift", "shuffle-words") == 0


def test_a_quick_fit_says_that_it_is_shortened():
    (model,) = aesbench.audit("length", replace(ONE, quick=True), probes="cut", essays=2).models
    assert "no stored runs" in model.notes[0] and "shortened" in model.notes[1]


def test_a_better_score_is_a_rise_where_1_is_best(tmp_path):
    lines = [f"{prompt}{n},{prompt},{'word ' * (n + 5)},{6 - n // 4}" for prompt in "ab" for n in range(24)]
    (tmp_path / "own.csv").write_text("\n".join(["essay_id,prompt,text,overall", *lines]))
    aesbench.add_corpus("own", tmp_path / "own.csv", range="6:1")
    audit = aesbench.audit("length", Selection("own"), probes="repeat")
    assert figure(audit, "shift", "repeat") > 0.5 and figure(audit, "fell", "repeat") == 0


def test_without_stored_runs_the_figures_are_those_of_a_run_and_come_back_from_the_cache(no_fits):
    fresh = aesbench.audit("length", ONE, probes="cut", trait="all").to_pandas()
    aesbench.run("length", ONE, seeds=[12], jobs=0)
    no_fits()
    stored = aesbench.audit("length", ONE, probes="cut", trait="all").to_pandas()
    pd.testing.assert_frame_equal(fresh, stored, atol=0.01)  # Stored predictions are rounded.
    assert set(stored.trait) == set(aesbench.load_corpus("demo").prompts["1"].scales)


def test_stored_predictions_need_no_fit_and_give_compares_qwk(put, no_fits):
    put("ridge", seeds=(12, 22))
    put("outside", self_declared=True)
    no_fits()
    frame = aesbench.audit("ridge", DEMO, probes="none").to_pandas()
    ours = frame[(frame.part == "agreement") & (frame.measure == "qwk")].set_index("target").value
    cells = aesbench.compare("ridge", DEMO).rows[0].scores["qwk"].cells
    theirs = {target: each["overall"].value for target, each in cells.items()}
    assert ours.to_dict() == pytest.approx(theirs | {"all": np.mean(list(theirs.values()))})
    assert "outside is not probed" in str(aesbench.audit("outside", DEMO))


@pytest.mark.parametrize(
    "selection",
    [
        replace(ONE, track="few-shot"),
        replace(ONE, track="strict"),
        replace(ONE, protocol="within-prompt"),
        replace(ONE, sample=25),
    ],
)
def test_it_works_on_each_track_and_protocol(selection):
    aesbench.run("length", selection, seeds=[12, 22], jobs=0)
    frame = (
        aesbench.audit("length", selection, probes="cut", essays=4).to_pandas().set_index(["part", "measure"])
    )
    qwk = aesbench.compare("length", selection).rows[0].scores["qwk"].cells["1"]["overall"].value
    assert frame.value.to_dict()["agreement", "qwk"] == pytest.approx(qwk)
    assert frame.value.to_dict()["robustness", "shift"] < 0


def test_every_format_has_the_figures_and_keeps_names_as_text(put):
    name = "=a|b<i>_%"
    put(name, 2, ONE, self_declared=True)

    def output(format):
        command = ["audit", name, "--dataset", "demo", "--format", format]
        return CliRunner().invoke(app, command, catch_exceptions=False).stdout

    line = next(each for each in csv.DictReader(io.StringIO(output("csv"))) if each["measure"] == "prmse")
    assert (line["model"], line["low"]) == (f"'{name}", "")
    shown = f"{float(line['value']):.3f}"
    assert shown in output("md") and r"=a\|b&lt;i&gt;\_%" in output("md") and "! 0." in output("md")
    assert shown in output("latex") and name not in output("latex")
    raters = next(
        each for each in json.loads(output("json"))["models"][0]["findings"] if each["part"] == "raters"
    )
    assert raters["figures"]["prmse"] == {"value": float(line["value"]), "low": None, "high": None}


@pytest.mark.parametrize(
    ("model", "selection", "options", "error"),
    [
        ("length", DEMO, {"probes": "none"}, "aesbench run length"),
        ("length", DEMO, {"probes": "repaet"}, "Did you mean 'repeat'"),
        ("length", DEMO, {"trait": "overal"}, "Did you mean 'overall'"),
        ("lenght", DEMO, {}, "Did you mean 'length'"),
        ("length", replace(DEMO, track="anchored"), {}, "--track standard"),
        ("plaes@paper", Selection(), {}, "no predictions"),
    ],
)
def test_a_mistake_is_refused_with_the_way_on(no_fits, model, selection, options, error):
    no_fits()
    with pytest.raises(AesbenchError, match=re.escape(error)):
        aesbench.audit(model, selection, **options)
