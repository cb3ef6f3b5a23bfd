import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import aesbench
from aesbench import AesbenchError, Scale, add_corpus, load_corpus
from aesbench.cli import app
from aesbench.corpora import own, storage

PLAIN = "essay_id,prompt,text,overall\n1,a,One,1\n2,a,Two,3\n3,b,Three,2\n"
RICH = """ID,Topic,Task,Essay,Holistic,Word Choice,Second,Gender,Off topic,Fold,Student
1,a,Do this,One,1.5,2,2,f,0,10,Student A
2,a,,Two,3,,3,m,1,9,Student B
3,b,Do that,Three,20,,,f,,9,Student C
"""
TOML = """
range = "1:4"
ranges = { overall = "1:5:0.5" }
columns = { essay_id = "ID", prompt = "Topic", prompt_text = "Task", text = "Essay", overall = "Holistic" }
raters = { overall = ["Second"] }
groups = ["Gender"]
labels = ["Off topic"]
prompts.b = { range = "0:30" }
"""
OPTIONS = [
    *("--range", "1:4", "--range", "overall=1:5:0.5", "--range", "b/0:30", "--raters", "overall=Second"),
    *("--column", "essay_id=ID", "--column", "prompt=Topic", "--column", "prompt_text=Task"),
    *(
        "--column",
        "text=Essay",
        "--column",
        "overall=Holistic",
        "--groups",
        "Gender",
        "--labels",
        "Off topic",
    ),
]


@pytest.fixture
def write(tmp_path):
    def write(content, name="essays.csv"):
        (tmp_path / name).write_text(content)
        return str(tmp_path / name)

    return write


@pytest.mark.parametrize("by", ["options", "toml"])
def test_columns_and_ranges_are_mapped_and_stored(write, by):
    options = OPTIONS if by == "options" else ["--config", write(TOML, "layout.toml")]
    CliRunner().invoke(app, ["data", "add", "mine", write(RICH), *options], catch_exceptions=False)
    corpus = load_corpus("mine")
    assert corpus.traits == ("overall", "word_choice")
    assert corpus.prompts == {
        "a": aesbench.Prompt("a", {"overall": Scale(1, 5, 0.5), "word_choice": Scale(1, 4)}, "Do this"),
        "b": aesbench.Prompt("b", {"overall": Scale(0, 30)}, "Do that"),
    }
    np.testing.assert_array_equal(corpus.scores, [[1.5, 2], [3, np.nan], [20, np.nan]])
    np.testing.assert_array_equal(corpus.ratings["overall"], [[1.5, 2], [3, 3], [20, np.nan]])
    np.testing.assert_array_equal(corpus.labels["off_topic"], [0, 1, np.nan])
    assert corpus.groups["gender"].tolist() == ["f", "m", "f"]
    assert corpus.folds.tolist() == [1, 0, 0]
    assert corpus.notes == (
        "Columns not imported: Student.",
        "Missing scores, left out of training and evaluation: 1 of word_choice.",
    )


@pytest.mark.parametrize(
    ("content", "layout", "message"),
    [
        (PLAIN, {"range": ""}, "No range is declared for overall on prompt a"),
        (PLAIN, {"range": "1:2"}, r"essays.csv, row 3, column overall: '3' is not a score in the range 1:2"),
        (PLAIN, {"range": "1:5:2"}, "row 4, column overall: '2' is not a score"),
        (PLAIN + "1,b,Four,1\n", {}, "row 5, column essay_id: '1' repeats"),
        (PLAIN + "4,B,Four,1\n", {}, "'B' looks like another spelling of the prompt 'b'"),
        (PLAIN + "4,b.,Four,1\n", {}, "another spelling"),
        (PLAIN + "Total,,,6\n", {}, "row 5, column prompt"),
        (PLAIN, {"ranges": {"overal": "1:9"}}, "Did you mean 'overall'"),
        (PLAIN, {"prompts": {"c": {"range": "1:9"}}}, "Unknown prompt 'c'"),
        (PLAIN, {"prompts": {"a": {"rnge": "1:9"}}}, "Did you mean 'range'"),
        (PLAIN, {"traits": "overall"}, "Expected `array`"),
        (PLAIN, {"traits": ["style"]}, "no column named style"),
        (PLAIN, {"traits": ["overall"], "labels": ["overall"]}, "cannot be a trait as well"),
        (PLAIN, {"columns": {"prompt_text": "Task"}}, "no column named Task"),
        (
            PLAIN,
            {"columns": {"prompt_text": "text", "text": "text"}},
            "differs from an earlier text of its prompt",
        ),
        ("essay_id,prompt,text,mark\n1,a,One,A+\n", {}, "no column of scores"),
    ],
)
def test_a_failed_import_says_why_and_keeps_the_earlier_corpus(write, content, layout, message):
    earlier = add_corpus("mine", write(PLAIN), range="0:9")
    with pytest.raises(AesbenchError, match=message):
        add_corpus("mine", write(content), replace=True, **{"range": "1:6", **layout})
    assert load_corpus("mine").fingerprint == earlier.fingerprint


def test_only_replace_overwrites(write):
    add_corpus("mine", write(PLAIN), range="1:6")
    add_corpus("mine", write(PLAIN), range="1:6")
    with pytest.raises(AesbenchError, match="--replace"):
        add_corpus("mine", write(PLAIN), range="1:4")
    add_corpus("mine", write(PLAIN), range="1:4", replace=True)
    assert load_corpus("mine").prompts["a"].scales == {"overall": Scale(1, 4)}


def test_leaks_and_empty_essays_are_reported(write, caplog):
    assert len(add_corpus("mine", write(PLAIN + "4,b, ONE ,1\n5,a,Two,1\n6,a,,1\n"), range="1:6")) == 6
    assert "leaks across folds: essays 1 = 4." in caplog.text
    assert "counts more than once: essays 2 = 5." in caplog.text
    assert "no text: 6." in caplog.text


@pytest.mark.parametrize("name", ["demo", "asap++", "../up", ""])
def test_reserved_and_unsafe_names_are_refused(write, name):
    with pytest.raises(AesbenchError, match="name"):
        add_corpus(name, write(PLAIN), range="1:6")


FORMAT_1 = (
    '{"format":1,"essays":2,"prompts":[{"id":"a","scales":{"overall":{"low":1.0,"high":6.0,"step":1.0}},'
    '"task":"","grade":null,"genre":null}],"synthetic":false,"credit":"","notes":[]}\n'
    '{"ids":["1","2"],"prompt_ids":["a","a"],"texts":["One","Two"],"scores":{"overall":[1.0,null]},'
    '"ratings":{},"groups":{},"labels":{},"folds":null}\n'
)


def test_stored_formats():
    path = storage.path_of("old")
    path.parent.mkdir()
    path.write_text(FORMAT_1)
    np.testing.assert_array_equal(load_corpus("old").scores, [[1], [np.nan]])
    for content, message in (
        (FORMAT_1.replace('"format":1', '"format":99'), "newer"),
        (FORMAT_1[:-9], "damaged"),
    ):
        path.write_text(content)
        with pytest.raises(AesbenchError, match=message):
            load_corpus("old")


def test_names_stay_text_when_shown(write):
    add_corpus("mine", write(PLAIN.replace(",a,", ",=a|<script>[red],")), range="1:6")
    statistics = aesbench.describe_corpus("mine")
    assert r"| =a\|&lt;script&gt;[red] " in statistics.render()
    assert "\n'=a|<script>[red],,,2,1.0,overall,1:6,2,2.0,1.0,\n" in statistics.render("csv")
    assert "serve as sources only" in statistics.notes[-1]


def with_columns(**columns):
    lines = PLAIN.splitlines()
    for name, cells in columns.items():
        lines = [f"{line},{cell}" for line, cell in zip(lines, [name, *cells], strict=True)]
    return "\n".join(lines)


def test_a_column_of_numbers_is_a_trait_only_if_that_is_clear(write):
    path = write(with_columns(period=[1, 5, 2], Grammar_Score=[2, 2, 3], student_id=[7, 8, 9]))
    with pytest.raises(AesbenchError, match=r"hold scores: period\. .*--traits overall,grammar_score\.$"):
        add_corpus("mine", path, range="1:6")
    assert add_corpus("a", path, range="1:6", groups=["period"]).traits == ("overall", "grammar_score")
    assert "period" in add_corpus("b", path, range="1:6", ranges={"period": "1:5"}).traits


@pytest.mark.parametrize(
    ("scale", "raters", "refused"),
    [
        ("1:6", {"b": [1, 99, 2]}, "row 3, column b: '99' is not a rating from 1 to 6"),
        ("1:6", {"a": [1, 3, 2], "b": [0, 3, 2]}, "row 2, column b: '0'"),
        ("1:6", {"a": [0.5, 1, 1], "b": [0.5, 2, 1]}, ""),  # Each rater gives half of the score.
        ("1:6", {"b": [1, "", 2]}, ""),
    ],
)
def test_a_code_is_never_taken_for_a_rating(write, scale, raters, refused):
    path, layout = write(with_columns(**raters)), {"range": scale, "raters": {"overall": list(raters)}}
    if refused:
        with pytest.raises(AesbenchError, match=refused):
            add_corpus("mine", path, **layout)
    else:
        second = add_corpus("mine", path, **layout).ratings["overall"][:, 1]
        np.testing.assert_array_equal(second, [cell or np.nan for cell in raters["b"]])


def test_without_a_column_of_prompts(write):
    rows = [f"x{n},Essay {n},{n}" for n in range(1, 5)]
    corpus = add_corpus("a", write("\n".join(["text_id,full_text,score", *rows])), range="1:6")
    assert (corpus.ids[0], list(corpus.prompts), corpus.traits) == ("x1", ["1"], ("score",))
    assert "within-prompt" in corpus.notes[0]
    rows = [f"{row},{topic}" for row, topic in zip(rows, "aabb", strict=True)]
    path = write("\n".join(["text_id,full_text,score,Topic", *rows]))
    with pytest.raises(AesbenchError, match="If Topic holds the prompts"):
        add_corpus("b", path, range="1:6")
    assert list(add_corpus("b", path, range="1:6", columns={"prompt": "Topic"}).prompts) == ["a", "b"]
    assert list(add_corpus("c", path, range="1:6", columns={"prompt": ""}).prompts) == ["1"]


def test_documents_with_a_table_of_named_levels(write, tmp_path, caplog):
    for name in ("ann", "ben", "cy"):
        write(f"By {name}.", f"{name}.txt")
    write("File name,prompt,overall\nben.txt,a,b\nann,b,F\n", "scores.csv")
    packed = shutil.make_archive(tmp_path.with_name(f"{tmp_path.name}-packed"), "zip", tmp_path)
    add_corpus("mine", packed, range="F,C,B,A")
    corpus = load_corpus("mine")
    assert (corpus.ids.tolist(), corpus.texts.tolist()) == (["ben", "ann"], ["By ben.", "By ann."])
    assert corpus.scores.tolist() == [[2], [0]]
    assert corpus.prompts["a"].scales["overall"] == Scale.parse("F,C,B,A")
    assert "no row in" in caplog.text and ": cy." in caplog.text


def test_the_direction_of_a_scale_is_stored_and_changes_the_fingerprint(write):
    rising, _ = (add_corpus(name, write(PLAIN), range=text) for name, text in (("a", "1:3"), ("b", "3:1")))
    turned = load_corpus("b")
    assert turned.prompts["a"].scales["overall"].normalise(turned.scores[:, 0]).tolist() == [1, 0, 0.5]
    assert turned.fingerprint != rising.fingerprint


def test_an_imported_corpus_is_private(write):
    add_corpus("mine", write(PLAIN), range="1:6")
    path = storage.path_of("mine")
    assert path.stat().st_mode & 0o077 == path.parent.stat().st_mode & 0o077 == 0


def test_folds_of_prompts(write):
    path = write(PLAIN + "4,c,Four,1\n")
    options = ["--range", "1:6", "--prompt-fold", "a,c", "--prompt-fold", "b"]
    CliRunner().invoke(app, ["data", "add", "mine", path, *options], catch_exceptions=False)
    assert load_corpus("mine").prompt_folds == (("a", "c"), ("b",))
    for folds, message in (("ad", "no prompt d"), ("aa", "a twice"), ("abc", "no prompt to train on")):
        with pytest.raises(AesbenchError, match=message):
            add_corpus("other", path, range="1:6", prompt_folds=[list(folds)])


def test_a_data_frame_is_read_as_its_file_is(write):
    path, layout = write(PLAIN), {"range": "1:6"}
    from_frame = own.read("mine", [pd.read_csv(path, index_col="essay_id")], layout)
    assert from_frame.fingerprint == add_corpus("mine", path, **layout).fingerprint
