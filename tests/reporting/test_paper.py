"""One table for a paper, and the bootstrap."""

import re
from dataclasses import replace

import numpy as np
import pytest

import aesbench
from aesbench import AesbenchError, Selection, compare
from aesbench.evaluation import bootstrap
from aesbench.models.registry import registered
from aesbench.reporting.references import reference_of
from aesbench.results.lookup import find_row

from .test_plain_text import compiles

DEMO = Selection("demo")


def test_a_table_has_bold_marks_short_names_and_citations(put, tmp_path):
    for name, error in (("plaes", 0.2), ("pmaes", 2), ("supcl[batch_size=64]", 0.5)):
        put(name, error)
    result = compare(["pmaes", "plaes", "supcl[batch_size=64]"], DEMO, table="traits")
    table = result.blocks()[0]
    assert list(table.header) == ["Model", "Overall", "Cont", "Org", "Conv", "PA", "Avg"]
    assert [row[0] for row in table.rows] == ["PMAES", "PLAES", "SupCL (batch_size=64)"]
    best = max(table.rows, key=lambda row: float(row[-1]))
    assert [row for row in table.rows if row[-1].bold] == [best] and table.rows[0][-1].marks == "▼"
    latex = result.render("latex")
    assert latex.count(r"\begin{table*}") == 1 and "resizebox" not in latex
    assert all(f"{{{key}," in result.render("bibtex") for key in re.findall(r"\\cite\{(.*?)\}", latex))
    assert r"\cite{chen-and-li-2023}" in latex and f"**{best[-1]}**" in str(result)
    compiles(latex, "pdflatex", tmp_path)
    compiles(aesbench.leaderboard(DEMO).render("latex"), "pdflatex", tmp_path)


def test_with_all_pairs_tested_letters_name_the_beaten_rows(put):
    for name, error in (("ridge", 0.1), ("length", 1), ("constant", 9)):
        put(name, error)
    rows = compare(["ridge", "length", "constant"], DEMO, table="prompts", ttest=True).blocks()[0].rows
    assert [(row[0][:3], row[-1].marks) for row in rows] == [("(a)", "bc"), ("(b)", "c"), ("(c)", "")]
    with pytest.raises(AesbenchError, match="by corpora for several"):
        compare("ridge", DEMO, table="corpora")


def test_many_prompts_become_lines(put):
    demo = aesbench.load_corpus("demo")
    prompt_ids = demo.prompt_ids + np.tile(list("abcde"), 96).astype(object)
    prompts = {id_: replace(demo.prompts[id_[0]], id=id_) for id_ in prompt_ids}
    put("ridge", data=replace(demo, name="many", prompts=prompts, prompt_ids=prompt_ids))
    table = compare("ridge", Selection("many"), table="prompts").blocks()[0]
    assert (len(table.header), len(table.rows)) == (2, 21)


@pytest.mark.parametrize("kind", ["models", "corpora"])
def test_every_built_in_paper_has_its_bibtex(kind):
    specs = [entry.spec for entry in registered(f"aesbench_{kind}").values() if entry.spec.paper]
    assert specs and all(reference_of(kind, spec.name).bibtex.count("@") == 1 for spec in specs)


def test_the_bootstrap_agrees_with_resampling_one_essay_at_a_time(put):
    first = replace(DEMO, targets=("1",), traits=("overall",))
    put("ridge", 0.5, first), put("length", 0.6, first)
    (test,) = compare(["ridge", "length"], first, bootstrap=True).bootstrap
    corpus, rng = aesbench.load_corpus("demo"), np.random.default_rng(1)
    gold, scale = corpus.scores[:120, 0], corpus.prompts["1"].scales["overall"]
    a, b = (scale.round(aesbench.export(name, first).overall) for name in ("ridge", "length"))
    gaps = [
        aesbench.qwk(gold[at], a[at]) - aesbench.qwk(gold[at], b[at])
        for at in rng.integers(120, size=(2000, 120))
    ]
    assert test.difference == pytest.approx(aesbench.qwk(gold, a) - aesbench.qwk(gold, b))
    assert (test.low, test.high) == pytest.approx(np.quantile(gaps, [0.025, 0.975]), abs=0.01)


def test_the_bootstrap_sees_the_noise_between_seeds(put):
    put("cts", 0.3, seeds=(12, 22))
    put("paes", 0, seeds=(12,)), put("paes", 1, seeds=(22,))
    rows, corpus = [find_row(name, DEMO) for name in ("cts", "paes")], aesbench.load_corpus("demo")
    draws = bootstrap.resampled_qwk(rows, corpus, rows[0].first.targets)
    assert draws["paes"].std() > 5 * draws["cts"].std()
