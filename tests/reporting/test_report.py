import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import aesbench
from aesbench import AesbenchError, Scale, Selection, report
from aesbench.evaluation import diagnostics
from aesbench.evaluation.diagnostics import Sample
from aesbench.publishing import essay_maps

ONE = Selection("demo", targets=("1",))
GOLD = np.random.default_rng(0).normal(50, 10, 2000).round()


def sample(predicted, gold=GOLD):
    return Sample("1", "overall", Scale(0, 100), np.arange(len(gold)), gold, np.array([predicted], float))


@pytest.mark.parametrize(
    ("predicted", "expected"),
    [
        (GOLD + 10, [2 / 3, 1 / 3, 0, 0]),
        (GOLD / 2 + 25, [0.8, 0, 0.2, 0]),
        (np.roll(GOLD, 1), [0, 0, 0, 1]),
        (np.full(2000, 3), [0, 0, 0, 1]),
    ],
)
def test_each_fault_is_charged_to_its_own_loss(predicted, expected):
    losses = diagnostics.losses(sample(predicted))
    assert losses == pytest.approx(expected, abs=0.02)
    assert losses.sum() == pytest.approx(1)


def test_agreement_on_a_worked_example():
    _, exact, adjacent, r, smd = diagnostics.model_agreement(sample([1.2, 2, 5, 3], np.array([1.0, 1, 3, 3])))
    assert (exact, adjacent, smd) == (0.5, 0.75, 0.75)
    assert r == pytest.approx(np.corrcoef([1.2, 2, 5, 3], [1, 1, 3, 3])[0, 1])


def test_a_favoured_subgroup_shows_whatever_the_common_error():
    groups = np.array(["a", "b"] * 998 + ["tiny"] * 4, object)
    found = diagnostics.subgroup_differences([sample(GOLD + 5 + 4 * (groups == "a"))], groups)
    assert {name: (size, round(means["overall"], 1)) for name, (size, means) in found.items()} == {
        "a": (998, 0.2),
        "b": (998, -0.2),
    }


def test_the_page_is_self_contained_and_keeps_text_as_text(put):
    name = r"<script>$\x$[red]"
    put(name, selection=ONE, self_declared=True, curves={r"$\x$": [0.1, 0.3, 0.2], "_b": [0.2, 0.1]})
    page = report(name, ONE)
    html = page.read_text("utf-8")
    assert "<script" not in html
    assert all(address.startswith(("data:", "#")) for address in re.findall(r'(?:src|href)="([^"]*)"', html))
    assert all(part in html for part in ("(synthetic)", "Where QWK is lost", "Raters&#39; QWK", "Subgroups"))
    figures = ["qwk", "dev-curves", "confusion", "distributions", "losses"]
    assert html.count("<img") == len(figures)
    assert {path.name for path in Path("report-figures").iterdir()} == {
        f"1-script_x_red-{figure}.{suffix}" for figure in figures for suffix in ("svg", "pdf")
    }
    with pytest.raises(AesbenchError, match="--replace"):
        report(name, ONE)


def test_without_the_corpus_it_shows_what_the_records_hold(put, shipped):
    put("ridge", store=shipped, data=replace(aesbench.load_corpus("demo"), name="absent"))
    html = report("ridge", Selection("absent"), out="folder").read_text("utf-8")
    assert html.count("<img") == 1
    assert "needs the corpus" in html


def test_essay_vectors_are_mapped_at_each_stage(put, monkeypatch):
    monkeypatch.setattr(essay_maps, "POINTS", 40)
    corpus = aesbench.load_corpus("demo")
    record = put("plaes[epochs=1,meta_iterations=1]", selection=ONE)[0]
    (_, _, by_prompt), (_, _, by_level) = essay_maps.embedding_figures(record, corpus, "cpu")
    assert [axes.get_title() for axes in by_prompt.axes] == ["initial", "after Step I", "final"]
    assert [text.get_text() for text in by_prompt.legends[0].texts] == ["P2", "P3", "P4"]
    assert sum(len(dots.get_offsets()) for dots in by_level.axes[0].collections) == 40
    assert not list(essay_maps.embedding_figures(put("constant", selection=ONE)[0], corpus, "cpu"))
