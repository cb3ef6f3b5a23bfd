from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest
from typer.testing import CliRunner

import aesbench
from aesbench import AesbenchError, Selection, publish, verify
from aesbench.cli import app
from aesbench.corpora import storage
from aesbench.evaluation.anchored import Anchored, anchored_path
from aesbench.reporting.pages import render_pages
from aesbench.results.record import Predictions
from aesbench.results.store import Store

DEMO = Selection("demo")
FOLDER = Path("leaderboards")
PUBLISHED = Store(FOLDER / "runs")
PAGE = FOLDER / "demo-cross-prompt-standard.md"


def contents():
    return {path: path.read_bytes() for path in FOLDER.rglob("*") if path.is_file()}


def test_the_projects_own_pages_match_their_records():
    assert verify(Path(str(files("aesbench_leaderboards")))).pages >= 1


def test_only_full_current_runs_of_the_selection_are_published(put):
    runs = put("ridge") + put("<b>[red]", self_declared=True)
    put("ridge", selection=replace(DEMO, quick=True))
    put("plaes[epochs=1]")
    put("length", code="0")
    strict = put("ridge", selection=replace(DEMO, track="strict"))
    assert (
        {run.key for run in publish(DEMO)}
        == {run.key for run in PUBLISHED.records()}
        == {run.key for run in runs}
    )
    before = contents()
    assert (publish(DEMO), contents()) == ([], before)
    assert len(publish(replace(DEMO, track="strict"))) == len(strict)
    names = [f"demo-cross-prompt-{track}.md" for track in ("anchored", "standard", "strict")]
    assert sorted(path.name for path in FOLDER.glob("*.md")) == ["README.md", *names]
    assert all(f"]({name})" in (FOLDER / "README.md").read_text("utf-8") for name in names)
    assert "<b>[red]" in ElementTree.parse(PAGE.with_suffix(".svg")).getroot().itertext()
    assert verify().runs == 12
    with pytest.raises(AesbenchError, match="never published"):
        publish(replace(DEMO, quick=True))


def test_pages_and_anchored_rows_need_neither_corpus_nor_own_runs(put, shipped, tmp_path):
    storage.save(replace(aesbench.load_corpus("demo"), name="mine"))
    anchored, folder = Selection("mine", "anchored"), shipped.folder.parent
    for name in ("ridge", "length"):
        put(name, selection=Selection("mine"))
    expected = aesbench.compare(["ridge", "length"], anchored, ttest=True, anchors=20)
    publish(Selection("mine"), folder=folder)
    with aesbench.use_folders(data=tmp_path / "none", results=tmp_path / "none"):
        assert render_pages(folder) == {path.name: path.read_text("utf-8") for path in folder.glob("*.*")}
        assert (verify(folder).runs, verify(folder).skipped) == (0, ["mine"])
        assert aesbench.compare(["ridge", "length"], anchored, ttest=True, anchors=20).tests == expected.tests
        with pytest.raises(AesbenchError, match="mine"):
            aesbench.compare("ridge", anchored, anchors=5)


def test_other_results_are_only_replaced_when_asked(put):
    put("other", code="1+old")
    publish(DEMO)
    before = contents()
    with aesbench.use_folders(results="elsewhere"):
        for error in (0.5, 2):  # First new code, then the same runs with other predictions.
            new = put("other", error, code="1+new")
            with pytest.raises(AesbenchError, match=r"other results for other.*--replace"):
                publish(DEMO)
            assert contents() == before
            publish(DEMO, replace=True)
            assert sorted(PUBLISHED.records(), key=lambda run: run.target) == new
            before = contents()
    assert verify().runs == 4


def test_peoples_own_files_are_kept(put):
    put("ridge")
    FOLDER.mkdir()
    for name in ("README.md", "reproduction.md"):
        (FOLDER / name).write_text("Mine.")
    with pytest.raises(AesbenchError, match=r"README\.md.*--replace"):
        publish(DEMO)
    assert set(contents().values()) == {b"Mine."}
    publish(DEMO, replace=True)
    assert (FOLDER / "reproduction.md").read_text() == "Mine."
    assert "(reproduction.md)" in (FOLDER / "README.md").read_text("utf-8")


def edit_page(record):
    PAGE.write_text(PAGE.read_text("utf-8").replace("0.", "1.", 1), "utf-8")


def edit_predictions(record):
    stored = PUBLISHED.predictions(record)
    PUBLISHED.add(record, Predictions(stored.ids[::-1], stored.scores))


def drop_an_essay(record):
    stored = PUBLISHED.predictions(record)
    PUBLISHED.add(
        record, Predictions(stored.ids[1:], {trait: each[1:] for trait, each in stored.scores.items()})
    )


def edit_anchored(record):
    path = anchored_path(FOLDER, "demo", 10)
    summary = Anchored.read(path)
    next(iter(summary.kappas.values()))["overall"][12] = 0.999
    path.write_bytes(summary.encode())


def damage(record):
    PUBLISHED.path("demo", "ridge", record.key).write_bytes(b"cut off")


def outdate(record):
    for each in list(PUBLISHED.records()):
        PUBLISHED.add(msgspec.structs.replace(each, code="0"), PUBLISHED.predictions(each))


@pytest.mark.parametrize(
    ("tamper", "message"),
    [
        (edit_page, "standard.md does not match"),
        (edit_predictions, "its predictions do not give"),
        (drop_an_essay, "exactly that target's essays"),
        (edit_anchored, "anchored-10.json.gz does not follow"),
        (damage, "is damaged"),
        (outdate, "ridge is outdated"),
    ],
)
def test_verify_catches(put, tamper, message):
    record = put("ridge")[0]
    result = CliRunner().invoke(app, ["leaderboard", "--dataset", "demo", "--publish", "--verify"])
    assert "4 runs rescored" in result.stdout
    tamper(record)
    with pytest.raises(AesbenchError, match=message):
        verify()


def test_a_newer_anchored_summary_is_refused(tmp_path):
    (path := tmp_path / "anchored.json.gz").write_bytes(Anchored(format=99).encode())
    with pytest.raises(AesbenchError, match="newer aesbench"):
        Anchored.read(path)


def test_two_versions_of_an_absent_plugin_are_not_published(put):
    for code in ("1+a", "1+b"):
        put("gone", code=code)
    with pytest.raises(AesbenchError, match="several versions"):
        publish(DEMO)
