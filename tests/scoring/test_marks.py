"""A class and its teacher's marks: scales, sheets, what may move a score, and what stays on disk."""

import logging

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from typer.testing import CliRunner

import aesbench
from aesbench import AesbenchError, Scale
from aesbench.cli import app
from aesbench.evaluation.anchors import calibrate
from aesbench.scoring.calibration import calibrated


@pytest.fixture(scope="module")
def strict(saved):
    return aesbench.load_scorer(saved / "strict")


@pytest.fixture(scope="module")
def marks(strict, essays):
    """Ten marks from 1 to 6, in the model's order."""
    result = aesbench.score(strict, essays, "1:6", pick=10)
    ranked = sorted(result.picked, key=lambda id_: result.unrounded["overall"][result.ids.index(id_)])
    return dict(zip(ranked, [1, 2, 3, 2, 3, 4, 4, 5, 4, 6], strict=True))


def overall(*arguments, **options):
    return aesbench.score(*arguments, **options).unrounded["overall"]


@pytest.mark.parametrize("track", ["strict", "standard"])
def test_flagged_essays_and_their_marks_move_nobody(saved, essays, marks, track):
    scorer, odd = aesbench.load_scorer(saved / track), {"x": "absent", "y": "The team is good. " * 30}
    for given, more in ((None, None), (marks, marks | {"x": 1})):
        alone = aesbench.score(scorer, essays, "1:6", marks=given).to_pandas()
        assert aesbench.score(scorer, essays | odd, "1:6", marks=more).to_pandas()[:-2].equals(alone)
        together = overall(scorer, essays | odd, "1:6", marks=more)
        np.testing.assert_allclose(together[:-2], overall(scorer, essays, "1:6", marks=given), rtol=1e-12)


def test_a_class_in_which_every_essay_is_flagged_can_still_be_marked(strict, essays, marks):
    longer = {id_: f"{text} " * 25 for id_, text in list(essays.items())[:4]}
    alone = aesbench.score(strict, longer, "1:6", marks={"e0": 6})
    assert all(alone.flags)
    together = overall(strict, longer | {"x": "absent"}, "1:6", marks={"e0": 6})
    np.testing.assert_allclose(together[:-1], alone.unrounded["overall"])


def test_without_marks_a_class_has_the_same_place_on_any_scale(saved, essays):
    scales = map(Scale.parse, ["0:3", "0:100", "6:1", "F,D,C,B,A"])
    first, *others = (scale.normalise(overall(saved / "standard", essays, scale)) for scale in scales)
    np.testing.assert_allclose(others, [first] * 3, atol=1e-9)


def test_a_scale_on_which_one_is_best(strict, essays, marks):
    turned = {id_: 7 - mark for id_, mark in marks.items()}
    with pytest.raises(AesbenchError, match=r"against the model's order.*--range 6:1"):
        aesbench.score(strict, essays, "1:6", marks=turned)
    essays = essays | {"blank": ""}
    expected = 7 - overall(strict, essays, "1:6", marks=marks)
    np.testing.assert_allclose(overall(strict, essays, "6:1", marks=turned), expected)
    assert expected[-1] == 6


def test_named_levels_come_back_as_names(strict, essays, marks):
    names = ["F", "D", "C", "B", "B+", "A"]
    given = {id_: names[mark - 1].lower() for id_, mark in marks.items()}
    named = aesbench.score(strict, essays, ",".join(names), marks=given)
    numbers = aesbench.score(strict, essays, "1:6", marks=marks).to_pandas()
    for column in ("overall", "overall_low", "overall_high"):
        assert named.to_pandas()[column].tolist() == [names[int(each) - 1] for each in numbers[column]]
    assert ",B+," in named.csv()


@pytest.mark.parametrize(("scale", "mark", "least"), [("1:6", 4, 1), ("1:6", 6, 1), ("0:100", 70, 10)])
def test_equal_marks_do_not_give_certainty(scale, mark, least):
    scale = Scale.parse(scale)
    predicted, given = scale.denormalise(np.linspace(0.25, 0.75, 20)), np.tile([mark, np.nan], 10)
    _, low, high = calibrated(predicted, given, np.ones(20, bool), scale)
    assert (high - low >= least).all() and (low <= mark).all() and (mark <= high).all()


def test_agreement_leaves_each_mark_out(strict, essays, marks, caplog):
    caplog.set_level(logging.INFO, "aesbench")
    plain, scale, gold = overall(strict, essays, "1:6"), Scale(1, 6), np.array(list(marks.values()))
    rows = np.array([list(essays).index(id_) for id_ in marks])
    guesses = np.rint(
        [calibrate(plain, np.delete(rows, n), np.delete(gold, n), scale)[rows[n]] for n in range(10)]
    )
    found = aesbench.score(strict, essays, scale, marks=marks).agreement["overall"]
    assert found.qwk == pytest.approx(
        cohen_kappa_score(gold, guesses, labels=range(1, 7), weights="quadratic")
    )
    assert (found.marks, found.exact, found.adjacent) == (
        10,
        sum(gold == guesses),
        sum(abs(gold - guesses) <= 1),
    )
    assert f"QWK {found.qwk:.2f}" in caplog.text


@pytest.mark.parametrize(
    ("sheet", "columns"),
    [
        ("Student,ID,Essay\n  Points Possible,,6\ne0,1,3.5\ne1,2,4\n", {"overall": "Essay"}),
        ("essay_id,Grade\ne0,3½\ne1,4/6\n", {}),
        ("essay_id,overall,content\ne0,3.5\ne1,4\ne2\n", {}),
        ('Identifier,Name,Grade,Maximum Grade\n9,e0,"3,50",6\n8,e1,"4,00",6\n7,,,6\n', {}),
        (
            "Term 2\nwho;Essay 1 (77);grade\ne0;3,5;8\ne1;4;8\n",
            {"essay_id": "who", "overall": "Essay 1 (77)"},
        ),
    ],
)
def test_sheets_as_teachers_fill_them(strict, essays, tmp_path, sheet, columns):
    (tmp_path / "marks.csv").write_text(sheet, "utf-8")
    expected = aesbench.score(strict, essays, "1:6:0.5", marks={"e0": 3.5, "e1": 4}).csv()
    assert (
        aesbench.score(strict, essays, "1:6:0.5", marks=tmp_path / "marks.csv", columns=columns).csv()
        == expected
    )


@pytest.mark.parametrize("rows", ["e0,3,5,\ne1,4,\n", "e0,3,5\ne1,4\n", "e0,3,5,\ne1,2,5,\n"])
def test_an_unquoted_decimal_comma_is_never_two_marks(strict, essays, tmp_path, rows):
    (tmp_path / "marks.csv").write_text(f"essay_id,overall,content\n{rows}")
    with pytest.raises(AesbenchError, match=r"row 2.*(decimal comma|one mark)"):
        aesbench.score(strict, essays, "1:6:0.5", marks=tmp_path / "marks.csv")


def test_the_model_s_scores_are_refused_as_marks(strict, essays, marks, tmp_path):
    for given in (None, marks):
        (tmp_path / "scores.csv").write_text(aesbench.score(strict, essays, "1:6", marks=given).csv())
        with pytest.raises(AesbenchError, match="the model's own scores"):
            aesbench.score(strict, essays, "1:6", marks=tmp_path / "scores.csv")


def test_out_overwrites_nothing(saved, essays, tmp_path):
    pd.DataFrame({"who": list(essays), "work": essays.values()}).to_csv(tmp_path / "class.csv")
    sheet = tmp_path / "marks.csv"
    command = [
        "score",
        saved / "strict",
        tmp_path / "class.csv",
        "--range",
        "1:6",
        "--pick",
        3,
        "--out",
        sheet,
    ]
    command = [*map(str, command), "--column", "essay_id=who", "--column", "text=work"]
    assert CliRunner().invoke(app, command, catch_exceptions=False).stdout == ""
    sheet.write_text(filled := sheet.read_text().replace(",,", ",4,"))
    with pytest.raises(AesbenchError, match=r"marks\.csv exists"):
        CliRunner().invoke(app, command, catch_exceptions=False)
    assert sheet.read_text() == filled and filled.count(",4,") == 3


def test_scoring_leaves_nothing_in_the_cache_whatever_the_model_caches(saved, essays, tmp_path, monkeypatch):
    scorer = aesbench.load_scorer(saved / "strict")
    real = scorer.model.predict

    def predict(new):
        return aesbench.cached("plugin", new.texts, lambda: {"texts": new.texts.astype(str), "y": real(new)})[
            "y"
        ]

    monkeypatch.setattr(scorer.model, "predict", predict)
    with aesbench.use_folders(cache=tmp_path / "cache"):
        assert np.ptp(overall(scorer, essays, "1:6")) > 0
    assert not list(tmp_path.iterdir())
