"""Attaching wording, passages and rubrics to a corpus."""

import json

import pytest
from typer.testing import CliRunner

import aesbench
from aesbench import AesbenchError, Selection
from aesbench.cli import app
from aesbench.corpora.rubrics import path_of
from aesbench.models.variant import Variant
from aesbench.results.experiment import Experiment

RUBRICS = {"overall": "Top is good.", "content": "Say much."}
FILES = {
    "a.json": json.dumps(
        {"3": {"wording": "Describe\r\nthe café. ", "passage": "Once.", "rubrics": RUBRICS}}
    ),
    "b.json": json.dumps(
        {
            "3": {"prompt": "Describe\nthe café.", "source": "Once.", "grade": 3}
            | {"rubric": "Top is good.", "Content rubric": "Say much."},
            "4": {"source": None},
        }
    ),
    "c.toml": '[prompts.3]\nwording = "Describe\\nthe café."\npassage = "Once."\n'
    'rubrics = {overall = "Top is good.", content = "Say much."}',
    "d.csv": "Prompt;Wording;Passage;Rubric;Rubric content\n"
    '3,0;"Describe\nthe café.";Once.;Top is good.;Say much.',
    "e.csv": "prompt_name,task,assignment,source,rubric_overall,rubric_content\n"
    '3,Independent,"Describe\nthe café.",Once.,Top is good.,Say much.\nother,,Write.,,,',
}


@pytest.fixture
def attach(tmp_path):
    def attach(text, name="texts.json", **options):
        (tmp_path / name).write_text(text, "utf-8-sig", newline="\r\n")
        return aesbench.attach_rubrics("demo", tmp_path / name, **options)

    return attach


@pytest.mark.parametrize("name", FILES)
def test_every_layout_gives_the_same_prompt(name, attach):
    attach(FILES[name], name)
    prompts = aesbench.load_corpus("demo").prompts
    assert (prompts["3"].wording, prompts["3"].passage) == ("Describe\nthe café.", "Once.")
    assert (prompts["3"].rubrics, prompts["3"].grade, prompts["4"].wording) == (RUBRICS, 8, "")


def test_only_the_runs_of_models_that_read_rubrics_change(attach):
    def keys():
        names = ("ridge", "svr-adherence", "llm-direct[llm=a,url=http://127.0.0.1:1]")
        corpus = aesbench.load_corpus("demo")
        return [Experiment(Variant.parse(name), corpus, Selection("demo")).key for name in names]

    before = keys()
    attach(FILES["a.json"])
    assert [old == new for old, new in zip(before, keys(), strict=True)] == [True, True, False]
    aesbench.detach_rubrics("demo")
    assert keys() == before


def test_other_texts_are_overwritten_only_when_asked(attach):
    attach(FILES["a.json"])
    attach(FILES["b.json"])
    with pytest.raises(AesbenchError, match="--replace"):
        attach('{"1": {"wording": "New."}}')
    prompts = attach('{"1": {"wording": "New."}}', replace=True).prompts
    assert (prompts["1"].wording, prompts["3"].wording) == ("New.", "")


def test_what_is_left_out_is_named(attach, caplog):
    attach('{"1": {"wording": "Write.", "pasage": "Once."}, "9": {"wording": "Write."}}')
    assert all(part in caplog.text for part in ("does not have: 9.", "prompts: 2, 3, 4.", ": pasage."))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"9": {"wording": "Write."}}', "names no prompt of demo"),
        ('{"1": {"words": "Write."}}', "has no wording, passage or rubric. It has only words"),
        ('{"1": {"rubrics": {"contnet": "Much."}}}', "Did you mean 'content'"),
        ('{"1": {"rubric": ["Much."]}}', "rubric must be text"),
        ('{"1": {"rubric": "A.", "rubric_overall": "B."}}', "two rubrics for overall"),
        ('{"1": {"wording": "A."}, "1": {"wording": "B."}}', "key '1' twice"),
        ('{"1": "Write."}', "expected fields"),
        ("[]", "an entry for each prompt"),
        ("{", "is not valid"),
    ],
)
def test_a_faulty_file_attaches_nothing(text, problem, attach):
    with pytest.raises(AesbenchError, match=problem):
        attach(text)
    assert not path_of("demo").exists()


@pytest.mark.parametrize(("content", "problem"), [('{"format": 2}', "newer aesbench"), ("{", "damaged")])
def test_a_stored_file_that_cannot_be_read_is_named_and_can_be_removed(content, problem, attach):
    attach(FILES["a.json"])
    path_of("demo").write_text(content)
    with pytest.raises(AesbenchError, match=problem):
        aesbench.load_corpus("demo")
    assert CliRunner().invoke(app, ["data", "rubrics", "demo", "--remove"]).exit_code == 0
    assert aesbench.load_corpus("demo").prompts["3"].wording == ""


def test_your_own_corpus_keeps_its_texts_when_imported_again(tmp_path, caplog):
    essays, texts = tmp_path / "essays.csv", tmp_path / "texts.csv"
    essays.write_text("essay_id,prompt,text,style\n1,lunch-menus,Soup.,1\n2,lunch-menus,Bread.,2")
    texts.write_text("prompt,rubric\nLunch Menus,Be tasty.")
    aesbench.add_corpus("mine", essays, range="1:2")
    assert CliRunner().invoke(app, ["data", "rubrics", "mine", str(texts)]).exit_code == 0
    aesbench.add_corpus("mine", essays, range="1:3", replace=True)
    assert "keeps its attached" in caplog.text
    assert aesbench.load_corpus("mine").prompts["lunch-menus"].rubrics == {"style": "Be tasty."}


def test_the_descriptions_of_asap(real_data):
    aesbench.add_corpus("asap++", real_data / "asap")
    prompts = aesbench.attach_rubrics("asap++", real_data / "asap/prompts.json").prompts.values()
    assert all(prompt.wording and list(prompt.rubrics) == ["overall"] for prompt in prompts)
    assert [prompt.id for prompt in prompts if prompt.passage] == ["3", "4", "5", "6"]
