import csv
import io
from dataclasses import replace

import numpy as np
import pytest

import aesbench
from aesbench import AesbenchError, Selection, leaderboard
from aesbench.results import published
from aesbench.results.published import PublishedRow, PublishedTable
from aesbench.results.record import Declarations

DEMO = Selection("demo")


def lines(result):
    return list(csv.DictReader(io.StringIO(result.render("csv"))))


def line_of(text, start):
    return next(
        cells
        for line in text.splitlines()
        if (cells := [c.strip() for c in line.split("|")[1:-1]])[:2] == start
    )


def test_rows_are_ranked_marked_and_kept_apart_from_variants(put):
    for name, error in (("length", 0.3), ("ridge", 0.29), ("constant", 9), ("ridge[alpha=1]", 9)):
        put(name, error, dev_score=1 - error)
    put("paes", 0, replace(DEMO, targets=(1,)))
    result = leaderboard(DEMO)
    (board,) = result.boards
    assert [row.name for row in board.rows[3:]] == ["constant", "paes"]
    assert set(board.ranks) == {"length", "ridge", "ridge[alpha=*]", "constant"}
    assert [row.name for row in board.variants] == ["ridge[alpha=1.0]"]
    assert board.commands == ["aesbench run paes --dataset demo --targets 2,3,4 --seeds 12"]
    assert line_of(str(result), ["4", "constant"])[3].endswith("▼")
    assert {(test.second, test.first) for test in board.tests} == {
        (board.rows[0].name, row.name) for row in board.rows[1:4]
    }
    assert {test.second for test in board.baseline_tests} == {"length"} and "Beats length" in str(result)
    assert line_of(str(result), ["-", "paes"])[2] == "-"
    assert "(worse)" in str(result)


def test_the_csv_is_the_long_table_of_cells(put):
    runs = put("ridge", seeds=[12, 22])
    put("length", selection=replace(DEMO, traits=("overall",)))
    result = leaderboard(DEMO)
    assert result.render("csv").startswith("model,source,target,trait,qwk,seeds\n")
    assert len(lines(result)) == sum(map(len, runs[0].targets.values()))
    for line in lines(result):
        kappas = [run.cells[line["trait"]].metrics["qwk"] for run in runs if run.target == line["target"]]
        assert (line["model"], line["source"], line["seeds"]) == ("ridge", "run", "2")
        assert float(line["qwk"]) == pytest.approx(np.mean(kappas))
    assert [board.selection.traits for board in result.boards] == [(), ("overall",)]


def test_with_no_runs_it_has_the_papers_rows_and_their_commands():
    result = leaderboard()
    found = {
        (line["model"], line["source"], line["target"], line["trait"]): line["qwk"] for line in lines(result)
    }
    assert found["plaes", "paper", "1", "all"] == "0.648"
    assert found["moose", "paper", "all", "overall"] == "0.65"
    assert "aesbench run 'supcl[batch_size=64]'" in str(result)
    assert "aesbench run moose" not in str(result)


def test_a_measured_row_stands_beside_its_published_figure(put, monkeypatch):
    grid = put("ridge", 0)[0].targets
    row = PublishedRow("ridge", "A paper", by_target=[0.25] * 5)
    table = PublishedTable("demo", "cross-prompt", "standard", "A remark.", grid=grid, rows=[row])
    monkeypatch.setattr(published, "published_tables", lambda: [table])
    assert line_of(str(leaderboard(DEMO)), ["1", "ridge"])[2:4] == ["1.000", "0.250"]
    assert line_of(str(leaderboard(DEMO)), ["ridge", "1.000"])[-2:] == ["0.250", "+0.750"]


def test_shortened_runs_are_never_ranked(put):
    put("ridge", selection=replace(DEMO, quick=True))
    with pytest.raises(AesbenchError, match="Add --quick"):
        leaderboard(DEMO)
    put("plaes[epochs=1]", 0)
    put("length")
    assert {line["model"] for line in lines(leaderboard(DEMO))} == {"length"}
    quick = leaderboard(replace(DEMO, quick=True))
    assert not quick.boards[0].ranks
    assert "ridge (shortened)" in str(quick)


def test_inputs_and_reused_work_are_shown(put):
    notes = {"vector_coverage": 0.9, "step_one": {"seconds": 100, "reused": True}}
    put(
        "other",
        inputs={"vectors": "abc"},
        config={"vectors": "glove.txt"},
        notes=notes,
        format=1,
        declarations=Declarations(shown_notes={"vector_coverage": "{mean:.0%} of words covered"}),
        seconds=20,
        device="H100",
    )
    assert "vectors: glove.txt (abc); 90% of words covered" in str(leaderboard(DEMO))
    assert "2.0 min on H100" in str(leaderboard(DEMO))


def test_the_adherence_page_takes_each_metric_from_the_variant_tuned_for_it(put):
    selection = Selection("demo", protocol="within-prompt", traits=("prompt_adherence",))
    for name, metric, error in (
        ("svr-adherence", "s3", 0.5),
        ("svr-adherence[metric=s1]", "s1", 0),
        ("constant", "", 3),
    ):
        put(name, error, selection, config={"metric": metric})
    result = leaderboard(replace(selection, traits=()))
    text, best = str(result), result.boards[0].rows[0]
    assert text.startswith("# Prompt adherence")
    assert [row.name for row in result.boards[0].rows] == ["svr-adherence", "constant"]
    assert line_of(text.partition("Tuned for each")[2], ["Model", "S1"]) == ["Model", "S1", "S3"]
    tuned = next(line for line in text.partition("Tuned for each")[2].splitlines() if "svr-adherence" in line)
    assert "0.000" in tuned
    assert f"{best.headline('s3'):.3f}" in tuned
    assert "svr-adherence@paper" in text
    assert "not reproduced" in text
    assert aesbench.compare("svr-adherence", replace(selection, traits=())).metrics == [
        "qwk",
        "s1",
        "s2",
        "s3",
        "pc",
    ]
