"""The columns and cells of an outside system's predictions."""

import pandas as pd
import pytest

from aesbench import AesbenchError, add_corpus, load_corpus
from aesbench.outside.predictions import prediction_table, read_predictions
from aesbench.protocol.targets import Target


@pytest.mark.parametrize(
    ("names", "columns"),
    [
        (["text_id", "score"], {}),
        (["Essay ID", "predicted_score"], {}),
        (["k", "y"], {"essay_id": "k", "overall": "y"}),
    ],
)
def test_columns_are_found_by_usual_or_given_names(names, columns):
    frame = pd.DataFrame([["demo-001", 3.5]], columns=names).assign(id=1, content=2)
    table = prediction_table(frame, load_corpus("demo"), columns)
    assert table.cells == {"id": ["1"], "essay_id": ["demo-001"], "overall": ["3.5"], "content": ["2"]}


@pytest.mark.parametrize(
    ("cells", "columns", "message"),
    [
        (
            {"essay_id": 1, "score": 1, "prediction": 2},
            {},
            "score, prediction. Name one with --column overall=",
        ),
        ({"score": 1}, {}, "--column essay_id=COLUMN"),
        ({"essay_id": 1, "y": 1}, {"overal": "y"}, "Did you mean 'overall'"),
    ],
)
def test_doubtful_columns_are_refused(cells, columns, message):
    with pytest.raises(AesbenchError, match=message):
        prediction_table(pd.DataFrame([cells]), load_corpus("demo"), columns)


@pytest.mark.parametrize(
    ("scale", "gold", "given", "expected"),
    [
        ("C,B,A", "B", ["a", "C"], [2, 0]),
        ("C,B,A", "B", [1.5, 0], [1.5, 0]),
        ("0:2000", 9, ["1,250", 7], [1250, 7]),
    ],
)
def test_predictions_in_the_scale_s_own_terms(tmp_path, scale, gold, given, expected):
    frame = pd.DataFrame({"essay_id": [1, 2], "prompt": "p", "text": ["One", "Two"], "overall": gold})
    frame.to_csv(tmp_path / "t.csv")
    corpus, target = add_corpus("mine", tmp_path / "t.csv", range=scale), Target("p", ("p",))
    table = prediction_table(frame.assign(overall=given), corpus)
    assert read_predictions(table, corpus, {target: ["overall"]})[target].scores == {"overall": expected}
