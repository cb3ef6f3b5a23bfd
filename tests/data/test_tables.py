import csv
import io
import json
import tempfile
import unicodedata
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aesbench import AesbenchError, Scale, read_table
from aesbench.data import archives
from aesbench.data.delimited import render_csv
from aesbench.data.table import MAX_CELL_CHARACTERS

HEADER = ["essay_id", "text", "overall"]
ROWS = [["007", 'A café, “quoted”; and\n"more".', 2.5], ["1.99E+11", "NA", None], ["3", "Short", 4]]


def delimited(rows=(HEADER, *ROWS), **dialect):
    content = io.StringIO()
    csv.writer(content, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return content.getvalue()


def workbook(path, *sheets):
    book = openpyxl.Workbook(write_only=True)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def assert_as_clean(source):
    table = read_table(source, ["essay_id", "text"])
    assert table.ids().tolist() == [row[0] for row in ROWS]
    assert table.text("text").tolist() == [row[1] for row in ROWS]
    np.testing.assert_array_equal(table.scores("overall", Scale(1, 5, 0.5)), [2.5, np.nan, 4])


SAVED = {
    "clean": delimited().encode(),
    "byte-order mark": delimited().encode("utf-8-sig"),
    "Windows": delimited().replace("\n", "\r\n").encode("cp1252"),
    "Unicode text": delimited(delimiter="\t").encode("utf-16"),
    "old Mac line ends": delimited().replace("\n", "\r").encode(),
    "decimal commas": delimited(delimiter=";").replace("2.5", "2,5").encode(),
    "separator line": ("sep=;\n" + delimited(delimiter=";")).encode(),
    "letter case": delimited([["Essay ID", " TEXT", "Overall "], *ROWS]).encode(),
    "title and blank rows": delimited(
        [["Marks, term 2"], [], HEADER, ROWS[0], [""] * 3, *ROWS[1:], []]
    ).encode(),
    "index column": delimited([["", *HEADER], *([n, *row] for n, row in enumerate(ROWS))]).encode(),
    "trailing separator": delimited([[*row, ""] for row in (HEADER, *ROWS)]).encode(),
    "pasted text": unicodedata.normalize("NFD", delimited()).replace("A c", "A\xa0c").encode(),
}


@pytest.mark.parametrize("how", SAVED)
def test_csv_as_people_save_it(tmp_path, how):
    (tmp_path / "t.csv").write_bytes(SAVED[how])
    assert_as_clean(tmp_path / "t.csv")


def test_other_formats(tmp_path):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    workbook(tmp_path / "t.XLSX", [["Notes"]], [["Marks"], [], HEADER, *ROWS])
    for source in (frame, *tmp_path.glob("t.*")):
        assert_as_clean(source)


def test_only_a_legacy_encoding_gets_a_notice(tmp_path, caplog):
    for content, noticed in ((b"essay_id\n1\n", False), (SAVED["clean"], False), (SAVED["Windows"], True)):
        (tmp_path / "t.csv").write_bytes(content)
        read_table(tmp_path / "t.csv")
        assert ("Windows-1252" in caplog.text) == noticed


def test_unquoted_tsv_keeps_stray_quotes(tmp_path):
    texts = ['"It opens', '"Hello," she said', 'and it closes"']
    (tmp_path / "t.tsv").write_text("essay_id\ttext\n" + "".join(f"{n}\t{t}\n" for n, t in enumerate(texts)))
    assert read_table(tmp_path / "t.tsv").text("text").tolist() == texts


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"essay_id,overall\n", "no rows"),
        ("t.csv", b"Title\nid,overall\n1,2\n", "no column named essay_id. Its columns are 'id', 'overall'"),
        ("t.csv", b"essay_id,overall,Overall\n1,2,3\n", "several columns with one name"),
        ("t.csv", b'essay_id,overall\n1,2\n"2,3\n4,5\n', "row 3: a quoted cell is not closed"),
        ("t.csv", b"essay_id,overall\n1,2,5\n", "row 2: 3 cells, but the header names 2"),
        ("t.csv", b"essay_id,overall\n1,2\nrest of a line\n", "row 3: 1 cells"),
        ("t.csv", b"essay_id,overall\n1,2\n\n1,3\n", "row 4, column essay_id: '1' repeats"),
        ("t.csv", b"essay_id,overall\n,2\n", "row 2, column essay_id: the cell must not be empty"),
        (
            "t.csv",
            b"essay_id,Overall\n1,2\n2,7\n",
            "row 3, column Overall: '7' is not a score in the range 1:5",
        ),
        ("t.csv", b"essay_id,overall\n1,2.5\n", "row 2, column overall: '2.5' is not a score"),
        ("t.csv", b"essay_id,overall\n1,good\n2,inf\n", "'good' is not a score .* Likewise: row 3"),
        ("t.csv", b"essay_id,overall\n1," + b"x" * (MAX_CELL_CHARACTERS + 1), "row 2, .* limit of 200,000"),
        ("t.doc", bytes(range(256)) * 9, "is not text"),
        ("t.xlsx", b"essay_id\n1\n", "cannot be read as a workbook"),
        ("t.parquet", b"essay_id\n1\n", "cannot be read as Parquet"),
        ("t.jsonl", b'{"essay_id": 1}\n[2]\n', "row 2: .* one object a line"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_name_the_place_and_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(AesbenchError, match=f"{name}.*{message}"):
        table = read_table(tmp_path / name)
        table.ids(), table.scores("overall", Scale(1, 5))


def test_workbooks_that_are_ambiguous_or_hold_errors(tmp_path):
    with pytest.raises(AesbenchError, match=r"Several sheets.*Sheet1"):
        read_table(workbook(tmp_path / "t.xlsx", [HEADER, *ROWS], [HEADER, *ROWS]))
    with pytest.raises(AesbenchError, match="'#DIV/0!' is not a number"):
        read_table(workbook(tmp_path / "t.xlsx", [HEADER, [1, "a", "#DIV/0!"]])).numbers("overall")


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])
def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch, name):
    monkeypatch.setattr(archives, "MAX_FILE_BYTES", 100_000)
    frame = pd.DataFrame({"essay_id": [f"{'a' * 9000}{n * (name != 't.parquet')}" for n in range(50)]})
    {"t.csv": frame.to_csv, "t.xlsx": frame.to_excel, "t.parquet": frame.to_parquet}[name](tmp_path / name)
    with pytest.raises(AesbenchError, match="the limit is"):
        read_table(tmp_path / name)


def test_formulas_are_written_as_text_and_numbers_as_numbers():
    assert (
        render_csv(["=a"], [["=1+1"], ["@x"], ["-x"], [-0.5], ["-0.5"]])
        == "'=a\n'=1+1\n'@x\n'-x\n-0.5\n-0.5\n"
    )


cells = st.text("ab1é’ ,;|\t\n\"'=-@.\\\u2028").map(str.strip)  # noqa: RUF001


@given(
    st.lists(st.tuples(cells, cells), min_size=1, max_size=6),
    st.sampled_from([",", ";", "\t", "ours", "jsonl"]),
)
def test_any_text_survives(pairs, form):
    header, rows = ["essay_id", "a", "b"], [[str(n), *pair] for n, pair in enumerate(pairs)]
    if form == "jsonl":
        content = "\n".join(
            json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False) for row in rows
        )
    elif form == "ours":
        content = render_csv(header, rows)
    else:
        rows = [[cell.replace("'", "").strip() for cell in row] for row in rows]
        content = delimited([header, *rows], delimiter=form)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "t.jsonl" if form == "jsonl" else "t.csv")
        path.write_bytes(content.encode())
        assert [list(row) for row in zip(*read_table(path).cells.values(), strict=True)] == rows


@given(st.binary(max_size=60), st.sampled_from(["csv", "jsonl", "xlsx", "parquet"]))
def test_any_bytes_give_a_table_or_a_message(content, suffix):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"t.{suffix}")
        path.write_bytes(b"essay_id,text\n1," + content)
        try:
            assert read_table(path).text("essay_id")[0] == "1"
        except AesbenchError as error:
            assert path.name in str(error)
