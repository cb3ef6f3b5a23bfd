"""Essays as platforms export them and as pupils hand them in. Each form must give the same plain texts."""

import bz2
import gzip
import html
import io
import json
import shutil
import subprocess
import sys
import zipfile

import docx
import odfdo
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aesbench import AesbenchError, read_table
from aesbench.data import archives
from aesbench.data.columns import Columns
from aesbench.data.documents import plain_essay
from aesbench.scoring.inputs import read_essays

FILLER = (
    "The bus was late again and so we all walked to school along the river, which took us nearly an hour."
)
ESSAYS = {
    "ann": f"The café isn\u2019t open, and 2 < 3 & so on.\n\n{FILLER}",
    "ben": f"“Go,” she said.\nWe went.\n\n{FILLER}",
    "zoë": f"{FILLER} It rained.",
}
IDS, TEXTS = list(ESSAYS), list(ESSAYS.values())
FRAME = pd.DataFrame({"essay_id": IDS, "text": TEXTS})


def as_html(text):
    paragraphs = (html.escape(each).replace("\n", "<br>") for each in text.split("\n\n"))
    return "".join(f'<p dir="ltr"><span>{each}</span></p>' for each in paragraphs)


def write_document(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".docx":
        document = docx.Document()
        document.sections[0].header.paragraphs[0].text = "Class 7A"
        for paragraph in text.split("\n\n"):
            document.add_paragraph(paragraph)
        document.save(path)
    elif path.suffix == ".odt":
        document = odfdo.Document("text")
        document.body.extend([odfdo.Paragraph(each) for each in text.split("\n\n")])
        document.save(path)
    elif path.suffix == ".rtf":
        body = "".join(c if c.isascii() else f"\\u{ord(c)}?" for c in text).replace("\n", "\\par ")
        path.write_text(f"{{\\rtf1\\ansi {body}}}")
    else:
        page = f"<html><head><title>Work</title></head><body>{as_html(text)}</body></html>"
        path.write_text(page if path.suffix == ".html" else text, "utf-8")


@pytest.mark.parametrize(
    "columns",
    [
        {"text_id": IDS, "full_text": TEXTS, "score": 3},
        {"Id": IDS, "EssaySet": 1, "EssayText": TEXTS},
        {"Timestamp": "9:00", "Email Address": "", "Name": IDS, "What did you do?": TEXTS, "Task": FILLER},
        {"Identifier": IDS, "Full name": "Same", "Grade": "", "Online text": list(map(as_html, TEXTS))},
        {"name": "Same", "id": IDS, "7: Your name?": IDS, "1.0": 1, "8: Describe it.": TEXTS, "1.0 ": 1},
        {"essay_id": IDS, "text": [text.encode().decode("latin-1") for text in TEXTS]},
        {"essay_id": IDS, "text": [text.encode("cp1252").decode("latin-1") for text in TEXTS]},
    ],
    ids=["kaggle", "short answers", "form", "moodle", "canvas", "UTF-8 as Latin-1", "Windows as Latin-1"],
)
def test_exports_need_no_options(tmp_path, columns):
    pd.DataFrame(columns).to_csv(tmp_path / "export.csv", index=False, sep=";")
    assert read_essays(tmp_path / "export.csv") == read_essays(pd.DataFrame(columns)) == ESSAYS


def test_rows_without_ids_are_numbered_and_doubt_about_the_text_is_refused():
    frame = pd.DataFrame({"Timestamp": "9:00", "Draft": TEXTS[::-1], "Final": TEXTS})
    with pytest.raises(AesbenchError, match=r"'Draft', 'Final'. Name one with --column text="):
        read_essays(frame)
    assert read_essays(frame, columns=Columns({"text": "final"})) == dict(zip("123", TEXTS, strict=True))


def test_a_first_essay_is_never_taken_for_a_header(tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", index=False, header=False)
    with pytest.raises(AesbenchError, match="no column named text"):
        read_essays(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "name",
    ["t.csv.zip", "t.csv.gz", "t.json.bz2", "t.json", "t.jsonlines", "t.ods", "t.txt", "t.txt.zip", "d"],
)
def test_packed_tables_and_other_formats(tmp_path, name):
    path, records = tmp_path / name, FRAME.to_dict("records")
    if name == "d":
        write_document(path / "README.txt", "About these files")
        write_document(path / "rubric.docx", "Six is best")
        FRAME.to_csv(path / "essays.csv")
        pd.DataFrame({"essay_id": IDS, "score": 3}).to_csv(path / "sample_submission.csv")
    elif name == "t.ods":
        book, sheet = odfdo.Document("spreadsheet"), odfdo.Table("Essays")
        sheet.set_values([["essay_id", "text"], *ESSAYS.items()])
        book.body.append(sheet)
        book.save(path)
    elif name == "t.json.bz2":
        path.write_bytes(bz2.compress(json.dumps({"version": 1, "data": records}, indent=1).encode()))
    elif ".json" in name:
        FRAME.to_json(path, orient="records", lines=name == "t.jsonlines")
    else:
        FRAME.to_csv(path)
    assert read_essays(path) == ESSAYS


@pytest.mark.parametrize(
    "pattern", ["{}.docx", "{}.odt", "{}.rtf", "7A/{}.txt", "{}/essay.md", "7A/{}/onlinetext.html"]
)
def test_documents_loose_and_zipped(tmp_path, pattern):
    folder = tmp_path / "class"
    for id_, text in ESSAYS.items():
        write_document(folder / pattern.format(id_), text)
    for litter in ("~$ann.docx", ".DS_Store", "__MACOSX/._ann.docx"):
        (folder / litter).parent.mkdir(exist_ok=True)
        (folder / litter).write_bytes(b"\0\1")
    FRAME.assign(text=[f"{id_}.docx" for id_ in IDS]).to_csv(folder / "index.csv")
    assert read_essays(folder) == read_essays(shutil.make_archive(folder, "zip", folder)) == ESSAYS


def test_no_document_hides_another(tmp_path):
    for name in ("ann/draft.txt", "ann/final.txt", "ben/essay.txt"):
        write_document(tmp_path / name, name)
    assert list(read_essays(tmp_path)) == ["ann/draft", "ann/final", "ben"]
    write_document(tmp_path / "ann/final.md", "Again")
    with pytest.raises(AesbenchError, match="same id"):
        read_essays(tmp_path)


@pytest.mark.parametrize("text", ["a < b and c > d", "if x<y and z>w", "Dear <NAME>,\n\nI <3 R&D."])
def test_angle_brackets_in_plain_text_stay(text):
    assert plain_essay(text) == text


words = st.lists(st.sampled_from(["a", "<", "b>", "&", "é", '"x"', "1."]), min_size=1).map(" ".join)


@given(st.lists(words, min_size=1, max_size=4).map("\n\n".join))
def test_any_text_comes_back_from_html(text):
    assert plain_essay(as_html(text)) == text


def test_utf_8_within_a_windows_file(tmp_path):
    lines = ["essay_id\ttext\n1\tIt\u2019s so.\n".encode("cp1252"), "zoë\t“Go” now.\n".encode()]
    (tmp_path / "t.tsv").write_bytes(b"".join(lines))
    assert read_essays(tmp_path / "t.tsv") == {"1": "It\u2019s so.", "zoë": "“Go” now."}


def test_short_rows_are_read_unless_they_may_be_one_broken_row(tmp_path):
    path = tmp_path / "t.tsv"
    path.write_text('essay_id\ttext\tnote\n1\t"A "b" c\t\n2\tDone.\n')
    assert read_essays(path) == {"1": '"A "b" c', "2": "Done."}
    path.write_text("essay_id\ttext\tnote\n1\tWhole.\t\n2\tFirst half\nsecond half.\tlate\n")
    with pytest.raises(AesbenchError, match="row 3: 2 cells"):
        read_essays(path)


def test_every_sheet_that_is_not_read_is_named(tmp_path, caplog):
    for other, name in (("essay", "same.xlsx"), ("Aufsatz", "other.xlsx")):
        with pd.ExcelWriter(tmp_path / name) as book:
            FRAME.to_excel(book, sheet_name="8A")
            FRAME.rename(columns={"text": other}).to_excel(book, sheet_name="8B")
    with pytest.raises(AesbenchError, match=r"sheet 8A; .*sheet 8B"):
        read_essays(tmp_path / "same.xlsx")
    assert read_essays(tmp_path / "other.xlsx") == ESSAYS
    assert "sheet 8B" in caplog.text


def test_far_cells_in_a_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    for column, cell in zip("BC", ["essay_id", "text"], strict=True):
        book.active[f"{column}3"], book.active[f"{column}5"] = cell, "a_x000D_\nb"
    book.active["XFD1048576"].number_format = "0.0"
    book.save(path)
    table = read_table(path)
    assert (table.rows, table.cells["text"]) == ([5], ["a\nb"])
    book.active["CA1000000"] = 1  # The cells up to here would take 2.5 GB.
    book.save(path)
    with pytest.raises(AesbenchError, match="too many cells"):
        read_table(path)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.zip", "t.docx", "t.odt"])
def test_size_limits_hold_inside_archives_and_documents(tmp_path, monkeypatch, name):
    if name.endswith((".gz", ".zip")):
        monkeypatch.setattr(archives, "MAX_FILE_BYTES", 2**20)
    content, packed = b" " * 9 * 2**20, io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv" if name == "t.zip" else "content.xml", content)
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else packed.getvalue())
    with pytest.raises(AesbenchError, match=f"{name} is too large"):
        read_essays(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("t.zip", "not a whole zip"),
        ("t.csv.gz", "Cannot unpack"),
        ("t.docx", "as a .docx"),
        ("t.pdf", "format"),
    ],
)
def test_damaged_and_unknown_files_do_not_blame_the_encoding(tmp_path, name, message):
    (tmp_path / name).write_bytes(bytes(range(256)) * 9)
    with pytest.raises(AesbenchError, match=f"{name}.* {message}|{message}.*{name}"):
        read_essays(tmp_path / name)


def test_a_plain_table_loads_no_library_of_another_format(tmp_path):
    (tmp_path / "t.csv").write_text("essay_id,text\n1,Plain.\n")
    script = (
        "import sys; from aesbench.scoring.inputs import read_essays; read_essays(sys.argv[1]); "
        "print({'ftfy', 'inscriptis', 'mammoth', 'odfdo', 'pandas', 'python_calamine'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "t.csv"], text=True) == "set()\n"
