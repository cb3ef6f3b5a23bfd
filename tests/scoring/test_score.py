import csv
import io
import logging

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import aesbench
from aesbench import AesbenchError, Scale
from aesbench.cli import app
from aesbench.evaluation.anchors import pick_anchors
from aesbench.scoring.calibration import calibrated


@pytest.fixture(scope="module")
def strict(saved):
    return aesbench.load_scorer(saved / "strict")


def table(essays, **more):
    return pd.DataFrame({"essay_id": list(essays), "text": list(essays.values()), **more})


def cli(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_a_teacher_s_route(essays, tmp_path):
    model, file, sheet = tmp_path / "model", tmp_path / "class.csv", tmp_path / "marks.csv"
    table(essays).to_csv(file, index=False)
    cli("train", "rankcal", "--out", model, "--dataset", "demo")
    command = ["score", model, file, "--range", "0:20:0.5"]
    plain = {row["essay_id"]: float(row["overall"]) for row in cli(*command)}

    picked = cli(*command, "--pick", 10)
    assert len(picked) == 10
    assert {row["overall"] for row in picked} == {""}
    for row in picked:  # A marker who uses the top of the scale only.
        row["overall"] = 15 + round(plain[row["essay_id"]] / 2) / 2
    pd.DataFrame(picked).to_csv(sheet, index=False)

    scored = {row["essay_id"]: row for row in cli(*command, "--marks", sheet)}
    assert list(scored) == list(essays)
    assert list(scored["e0"]) == ["essay_id", "overall", "overall_low", "overall_high", "marked", "flag"]
    marks = {row["essay_id"]: row["overall"] for row in picked}
    for id_, row in scored.items():
        low, value, high = (float(row[name]) for name in ("overall_low", "overall", "overall_high"))
        assert row["marked"] == "overall" * (id_ in marks)
        if id_ in marks:
            assert low == value == high == marks[id_]
        assert low <= value <= high
        assert value == pytest.approx(15 + plain[id_] / 4, abs=1)


def test_every_kind_of_input_gives_the_same_scores(strict, essays, tmp_path):
    essays = dict(sorted(essays.items())) | {"z": "The café isn\u2019t open.\n\nIt was naïve to go."}
    table(essays).to_csv(tmp_path / "a.csv", sep=";", index=False)
    table(essays).to_excel(tmp_path / "a.xlsx", index=False)
    (folder := tmp_path / "texts").mkdir()
    for id_, text in essays.items():
        (folder / f"{id_}.TXT").write_text(text, "utf-16", newline="\r\n")
    (folder / ".DS_Store").write_bytes(b"\0")
    expected = aesbench.score(strict, essays, "0:1000").csv()
    for source in (tmp_path / "a.csv", tmp_path / "a.xlsx", folder):
        assert aesbench.score(strict, source, "0:1000").csv() == expected


def test_one_trait_can_be_named_as_text(strict, essays):
    assert list(aesbench.score(strict, essays, "1:6", traits="content").scores) == ["content"]


def test_a_folder_names_what_it_cannot_read(strict, tmp_path, caplog):
    (tmp_path / "ben.pages").write_bytes(b"PK")
    (tmp_path / "cy.pdf").write_bytes(b"%PDF")
    with pytest.raises(AesbenchError, match=r"no essays among .*ben.pages.*formats .txt"):
        aesbench.score(strict, tmp_path, "1:6")
    (tmp_path / "ann.txt").write_text("")
    assert aesbench.score(strict, tmp_path, "1:6").flags == ["empty"]
    assert "ben.pages" in caplog.text


def test_a_strict_score_depends_on_its_essay_alone(strict, essays):
    together = aesbench.score(strict, essays, "0:100").unrounded["overall"]
    assert aesbench.score(strict, [essays["e5"]], "0:100").unrounded["overall"] == pytest.approx(
        [together[5]]
    )


def test_a_curve_says_so_and_needs_a_cohort_on_one_prompt(saved, essays, tmp_path, caplog):
    caplog.set_level(logging.INFO, "aesbench")
    aesbench.score(saved / "standard", essays, "1:6")
    assert "grades on a curve" in caplog.text
    with pytest.raises(AesbenchError, match=r"at least 20 .* there are 19"):
        aesbench.score(saved / "standard", [*list(essays.values())[:19], ""], "1:6")
    table(essays, prompt=["a", "b"] * 14).to_csv(tmp_path / "two.csv", index=False)
    with pytest.raises(AesbenchError, match="several prompts"):
        aesbench.score(saved / "standard", tmp_path / "two.csv", "1:6")


@pytest.mark.parametrize("track", ["strict", "standard"])
def test_odd_essays_are_flagged_and_stay_on_the_scale(saved, essays, track):
    odd = {
        "": "empty",
        ". . .": "empty",
        "#": "empty",
        "NO IMAGE": "very short",
        "Yes": "very short",
        " ".join(essays.values()).replace(".", "").replace("!", "").replace("?", ""): "very long; run-on",
        "Dieser Aufsatz handelt von unserer Schule. Sie steht mitten im Dorf.": "unfamiliar",
        "The team is good. " * 20: "repetitive",
    }
    result = aesbench.score(saved / track, [*odd, *essays.values()], "1:5:0.5", pick=10)
    assert all(expected in flag for expected, flag in zip(odd.values(), result.flags, strict=False))
    assert not any(result.flags[len(odd) :])
    assert Scale(1, 5, 0.5).contains(result.scores["overall"]).all()
    assert result.scores["overall"][:3].tolist() == [1, 1, 1]
    assert min(map(int, result.picked)) > len(odd)


def test_an_id_like_a_formula_stays_text_and_can_be_marked(strict, essays, tmp_path):
    named = {"=1+1": essays["e0"], "b|c": essays["e1"]}
    sheet = aesbench.score(strict, named, "1:6", traits=["overall"], pick=2).csv()
    assert sheet == "essay_id,overall\n'=1+1,\nb|c,\n"
    (tmp_path / "marks.csv").write_text(sheet.replace(",\n", ",4\n"))
    assert aesbench.score(strict, named, "1:6", marks=tmp_path / "marks.csv").marked["overall"].all()


def test_each_trait_has_its_own_marks(strict, essays):
    marks = {"e0": {"overall": 6, "content": 1}, "e1": {"content": 2}}
    result = aesbench.score(strict, essays, "1:6", marks=marks)
    assert (result.scores["overall"][0], *result.scores["content"][:2]) == (6, 1, 2)
    assert result.marked["overall"].sum() == 1
    assert result.scores["content"].mean() < result.scores["overall"].mean()


def test_a_mark_for_an_empty_essay_is_kept_and_moves_no_other(strict, essays):
    marks = {"e0": 3, "e1": 5, "e2": 4}
    without = aesbench.score(strict, essays, "1:6", marks=marks).unrounded["overall"]
    result = aesbench.score(strict, essays | {"blank": ""}, "1:6", marks=marks | {"blank": 2})
    assert result.unrounded["overall"].tolist() == [*without, 2]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("essay_id,overall\ne0,3\ne1,7\n", "row 3, column overall: '7' is not a score in the range 1:6"),
        ("essay_id,overall\ne0,3.5\n", "not a score"),
        ("essay_id,overall\ne0,B+\n", "not a score"),
        ("essay_id,overall\nnobody,3\n", "'nobody' is not among the essays"),
        ("essay_id,overall\ne0,3\ne0,4\n", "repeats"),
        ("essay_id,overall\ne0,\n", "has no marks"),
        ("essay_id,voice\ne0,3\n", "column named overall or content"),
    ],
)
def test_bad_marks_are_refused(strict, essays, tmp_path, sheet, message):
    (tmp_path / "marks.csv").write_text(sheet)
    with pytest.raises(AesbenchError, match=message):
        aesbench.score(strict, essays, "1:6", marks=tmp_path / "marks.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pick": 29}, "Cannot pick 29 of 28"),
        ({"pick": 0}, "Cannot pick 0"),
        ({"pick": 3, "marks": {"e0": 1}}, "--pick first"),
        ({"traits": ["overal"]}, "Did you mean 'overall'"),
        ({"genre": "argument"}, "Did you mean 'argumentative'"),
        ({"essays": []}, "no essays"),
        ({"essays": [None]}, "not text"),
    ],
)
def test_bad_requests_are_refused(strict, essays, options, message):
    with pytest.raises(AesbenchError, match=message):
        aesbench.score(strict, **{"essays": essays, "range": "1:6"} | options)


@pytest.mark.parametrize("correlation", [0.5, 0.9])
def test_the_interval_holds_nine_in_ten_simulated_marks(correlation):
    rng, scale, covered = np.random.default_rng(0), Scale(0, 40), []
    for _ in range(300):
        signal, noise = rng.normal(size=(2, 28))
        gold = scale.round(22 + 4 * (correlation * signal + np.sqrt(1 - correlation**2) * noise))
        anchors = pick_anchors(signal[:, None], 10)
        marks = np.where(np.isin(np.arange(28), anchors), gold, np.nan)
        _, low, high = calibrated(20 + 4 * signal, marks, np.ones(28, bool), scale)
        covered.append(np.delete((low <= gold) & (gold <= high), anchors))
    assert 0.87 < np.mean(covered) < 0.96
