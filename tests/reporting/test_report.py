import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

import aesbench
from aesbench import AesbenchError, Scale, Selection, report
from aesbench.cli import app
from aesbench.evaluation import diagnostics
from aesbench.evaluation.diagnostics import Sample
from aesbench.publishing import essay_maps
from aesbench.reporting import figures
from aesbench.reporting import report as sections

ONE = Selection("demo", targets=("1",))
GOLD = np.random.default_rng(0).normal(50, 10, 2000).round()


def sample(predicted, gold=GOLD):
    return Sample("1", "overall", Scale(0, 100), np.arange(len(gold)), gold, np.array([predicted], float))


@pytest.mark.parametrize(
    ("predicted", "expected"),
    [
        (GOLD + 10, [2 / 3, 1 / 3, 0, 0]),
        (GOLD / 2 + 25, [0.8, 0, 0.2, 0]),
        (np.roll(GOLD, 1), [0, 0, 0, 1]),
        (np.full(2000, 3), [0, 0, 0, 1]),
    ],
)
def test_each_fault_is_charged_to_its_own_loss(predicted, expected):
    losses = diagnostics.losses(sample(predicted))
    assert losses == pytest.approx(expected, abs=0.02)
    assert losses.sum() == pytest.approx(1)


def test_the_page_is_self_contained_and_keeps_text_as_text(put):
    name = r"<script>$\x$[red]"
    put(name, selection=ONE, self_declared=True, curves={r"$\x$": [0.1, 0.3, 0.2], "_b": [0.2, 0.1]})
    page = report(name, ONE)
    html = page.read_text("utf-8")
    assert "<script" not in html and "<tbody>\n</tbody>" not in html
    assert all(address.startswith(("data:", "#")) for address in re.findall(r'(?:src|href)="([^"]*)"', html))
    assert all(part in html for part in ("(synthetic)", "Where QWK is lost", "Raters&#39; QWK", "Subgroups"))
    names = ["qwk", "dev-curves", "confusion", "distributions", "losses"]
    assert html.count("<img") == len(names)
    assert {path.name for path in Path("report-figures").iterdir()} == {
        f"1-script_x_red-{figure}.{suffix}" for figure in names for suffix in ("svg", "pdf")
    }
    with pytest.raises(AesbenchError, match="--replace"):
        report(name, ONE)


def test_without_the_corpus_it_shows_what_the_records_hold(put, shipped):
    put("ridge", store=shipped, data=replace(aesbench.load_corpus("demo"), name="absent"))
    html = report("ridge", Selection("absent"), out="folder").read_text("utf-8")
    assert html.count("<img") == 1
    assert "needs the corpus" in html


def test_essay_vectors_are_mapped_at_each_stage(put, monkeypatch):
    monkeypatch.setattr(essay_maps, "POINTS", 40)
    corpus = aesbench.load_corpus("demo")
    record = put("plaes[epochs=1,meta_iterations=1]", selection=ONE)[0]
    (_, _, by_prompt), (_, _, by_level) = essay_maps.embedding_figures(record, corpus, "cpu")
    assert [axes.get_title() for axes in by_prompt.axes] == ["initial", "after Step I", "final"]
    assert [text.get_text() for text in by_prompt.legends[0].texts] == ["P2", "P3", "P4"]
    assert sum(len(dots.get_offsets()) for dots in by_level.axes[0].collections) == 40
    assert not list(essay_maps.embedding_figures(put("constant", selection=ONE)[0], corpus, "cpu"))


@pytest.fixture
def quick_figures(monkeypatch):
    """Skips the drawing, which is most of a report's time. Returns the figures as they are made."""
    made = []

    def saved(figure):
        made.append(figure)
        return {"svg": str(len(made)).encode()}

    monkeypatch.setattr(figures, "saved", saved)
    return made


def own_corpus(name, prompts):
    lines = [
        f"{at}-{n},{id_},Essay {at} {'word ' * n},{n % 4}"
        for at, id_ in enumerate(prompts)
        for n in range(20)
    ]
    Path("own.csv").write_text("\n".join(["essay_id,prompt,text,overall", *lines]))
    aesbench.add_corpus(name, "own.csv", range="0:3")
    return Selection(name)


@pytest.mark.filterwarnings("error:constrained_layout")
def test_long_names_leave_room_for_the_plots_and_stay_distinct(put, quick_figures):
    stem = "whether-schools-should-start-later-in-the-morning-and-end-later-in-the-afternoon-"
    selection = own_corpus("long", [f"{stem}north", f"{stem}south", "W" * 200])
    put("ridge", selection=selection, curves={stem: [0.1, 0.2], "b": [0.2, 0.1]})
    report("ridge", selection)
    assert len(quick_figures) == 5
    for figure in quick_figures:
        with figures.style():
            figure.draw_without_rendering()
        assert all(min(axes.bbox.size) / figure.dpi > 0.5 for axes in figure.axes)
        names = (
            [axes.title for axes in figure.axes] if len(figure.axes) > 1 else figure.axes[0].get_yticklabels()
        )
        assert len({name.get_text() for name in names}) == 3
        boxes = [name.get_window_extent() for name in names[:2]]
        assert not boxes[0].overlaps(boxes[1])
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_a_control_character_in_a_name_leaves_a_figure_valid():
    with figures.style():
        svg = figures.saved(figures.loss_bars({"a\x1b[31m<b>": np.full(4, 0.25)}))["svg"]
    assert "a [31m<b>" in ElementTree.fromstring(svg).itertext()


def test_of_many_targets_the_figures_show_the_worst_and_the_best(put, quick_figures, monkeypatch):
    monkeypatch.setattr(sections, "MAX_PANELS", 2)
    put("ridge")
    html = report("ridge", Selection("demo")).read_text("utf-8")
    means = aesbench.compare("ridge", Selection("demo")).rows[0].scores["qwk"].by_target
    worst, *_, best = sorted(means, key=lambda target: means[target].value)
    assert [axes.get_title() for axes in quick_figures[1].axes] == [f"P{worst}", f"P{best}"]
    assert "Of 4 targets, the 1 worst and the 1 best" in html


def test_several_corpora_get_a_section_each_and_probes_go_to_their_own(put, quick_figures):
    for selection in (Selection("demo"), own_corpus("own", ["a", "b"])):
        put("length", selection=selection)
    command = ["report", "length", "--dataset", "demo,own", "--probe", "b"]
    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    _, comparison, demo, own = Path("report.html").read_text("utf-8").split("<h2")
    assert "QWK by corpus" in comparison and comparison.count("QWK by prompt") == 2
    assert "length on demo" in demo and "Length bias" in demo and "shuffle-words" not in demo
    assert "length on own" in own and "shuffle-words" in own


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_dir() or path.read_bytes() for path in folder.rglob("*")
    }


def test_replacing_is_whole_or_not_at_all(put, quick_figures, monkeypatch):
    for name in ("ridge", "length"):
        put(name, selection=ONE)
    out = report("ridge", ONE, out="out").parent
    (out / "report-figures" / "1-mine.svg").write_text("my own drawing")
    before, moves = contents(out), []

    def interrupting(move):
        def call(source, target):
            if source.suffix != ".tmp" or not moves:  # One figure's write stands for all.
                moves.append(target)
                if len(moves) == stop:
                    raise KeyboardInterrupt
            return move(source, target)

        return call

    for name in ("rename", "replace"):
        monkeypatch.setattr(Path, name, interrupting(getattr(Path, name)))
    for stop in (1, 2, 3, 4):
        with pytest.raises(KeyboardInterrupt):
            report("length", ONE, out="out", replace=True)
        assert contents(out) == before, stop
        moves.clear()
    stop = None
    report("length", ONE, out="out", replace=True)
    drawn = [f"1-length-{name}.svg" for name in ("qwk", "confusion", "distributions", "losses")]
    files = [f"report-figures/{name}" for name in (*drawn, "1-mine.svg")]
    assert contents(out).keys() == {"report.html", "report-figures", *files}
