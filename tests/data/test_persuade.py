"""PERSUADE and ASAP 2.0 on made-up files in their layouts, and the suite's real corpora."""

import zipfile

import pytest

import aesbench
from aesbench.corpora import builtin
from aesbench.protocol.selection import SUITE
from aesbench.protocol.targets import targets_of
from aesbench.protocol.transfer import join_corpora

ESSAYS = [
    ["A1", "Cars drive, alone.", 3, "Driverless cars", "F", "Yes"],
    ["2.02E+11", "He rode\nthe waves.", 2, '"A Cowboy Who Rode the Waves"', "M", ""],
    ["2.02E+11", "Mars has a face.", 6, "The Face on Mars", "F", "No"],
]


def table(id_column, score_column, rows):
    return aesbench.render_csv(
        [id_column, "full_text", score_column, "prompt_name", "gender", "ell_status"], rows
    )


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("persuade", {"persuade_2.0_human_scores_demo_id_github.csv": ESSAYS}),
        (
            "persuade",
            {"persuade_corpus_2.0_train.csv": ESSAYS[:2] * 3, "persuade_corpus_2.0_test.csv": ESSAYS[2:] * 2},
        ),
        ("asap2", {"ASAP_2_Final_github_train.csv": ESSAYS[1:], "ASAP_2_Final_github_test.csv": ESSAYS[:1]}),
        ("persuade-15k", {f"data/{number}/test.csv": [essay] for number, essay in enumerate(ESSAYS)}),
    ],
)
def test_each_essay_is_read_once_with_its_subgroups(name, files, tmp_path):
    columns = ("essay_id", "score") if name == "asap2" else ("essay_id_comp", "holistic_essay_score")
    with zipfile.ZipFile(tmp_path / "files.zip", "w") as archive:
        for file, rows in files.items():
            archive.writestr(file, table(*columns, rows))
    corpus = aesbench.add_corpus(name, tmp_path / "files.zip")
    assert list(corpus.prompts) == ["a-cowboy-who-rode-the-waves", "driverless-cars", "the-face-on-mars"]
    assert corpus.scores.ravel().tolist() == [2, 3, 6] and len(set(corpus.ids)) == 3
    assert corpus.groups["ell_status"].tolist() == ["", "Yes", "No"]
    assert all(prompt.genre == "response" and prompt.task for prompt in corpus.prompts.values())


def test_a_partial_copy_says_so_wherever_its_name_shows(tmp_path):
    demo, titles = aesbench.load_corpus("demo"), ["Driverless cars", "The Face on Mars"]
    rows = [[row, text, 1 + row % 6, titles[row % 2], "", ""] for row, text in enumerate(demo.texts[:60])]
    (tmp_path / "test.csv").write_text(table("essay_id_comp", "holistic_essay_score", rows))
    aesbench.add_corpus("persuade-15k", tmp_path / "test.csv")
    selection = aesbench.Selection("persuade-15k")
    outcome = aesbench.run("length", selection, jobs=0)
    shown = [
        str(outcome),
        aesbench.compare("length", selection).render("latex"),
        str(aesbench.leaderboard(selection)),
        str(aesbench.describe_corpus("persuade-15k")),
        aesbench.report("length", selection, out=tmp_path).read_text("utf-8"),
        aesbench.train("length", tmp_path / "model", dataset="persuade-15k").manifest.summary(),
    ]
    assert all("persuade-15k (partial: 60 of 15,000 essays)" in text for text in shown)


def test_no_two_downloads_of_a_corpus_share_a_place():
    for spec in builtin.aesbench_corpora():
        places = {(each.folder, each.url.rpartition("/")[2]) for each in spec.downloads}
        assert len(places) == len(spec.downloads) and (
            spec.name not in SUITE or (places and spec.fingerprint)
        )


def test_the_real_corpora_of_the_suite(real_data):
    ellipse, persuade = (aesbench.add_corpus(name, real_data / name) for name in SUITE[1:])
    assert not any(aesbench.load_corpus(name).caveat for name in SUITE[1:])
    assert [len(fold) for fold in ellipse.prompt_folds] == [4] * 11
    targets = targets_of(ellipse)
    assert len(targets) == 41 and sorted(id_ for each in targets for id_ in each.prompt_ids) == sorted(
        ellipse.prompts
    )
    assert {len(persuade.rows(id_)) for id_ in persuade.prompts} == {1000}
    assert join_corpora([persuade], {"overall": "overall"}, without=ellipse.texts.tolist())[1] == 159
