import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from aesbench import AesbenchError, Scale, add_corpus, describe_corpus, list_corpora, load_corpus
from aesbench.corpora import asap, builtin, ellipse
from aesbench.data.archives import File
from aesbench.protocol.splits import splits_of
from aesbench.protocol.targets import targets_of


def test_demo_is_the_same_everywhere_and_marked_as_synthetic():
    demo = load_corpus("demo")
    assert demo.fingerprint == "ed798134533004a2"
    assert demo.synthetic and not demo.notes
    assert describe_corpus(demo).render().startswith("# demo (synthetic)")


def test_demo_has_a_signal_and_agreement_matches_scikit_learn():
    demo = load_corpus("demo")
    for id_, prompt in describe_corpus(demo).prompts.items():
        rows = demo.rows(id_)
        assert np.corrcoef([len(text) for text in demo.texts[rows]], demo.scores[rows, 0])[0, 1] > 0.5
        first, second = (2 * demo.ratings["overall"][rows].T).astype(int)
        expected = cohen_kappa_score(first, second, labels=range(25), weights="quadratic")
        assert prompt.traits["overall"].agreement == pytest.approx(expected)


def test_a_missing_corpus_names_the_commands():
    with pytest.raises(AesbenchError, match=r"(?s)aesbench data fetch asap\+\+.*aesbench data add asap\+\+ "):
        load_corpus("asap++")
    with pytest.raises(AesbenchError, match=r"Did you mean 'asap\+\+'"):
        load_corpus("asap+")
    commands = {entry.name: entry.command for entry in list_corpora()}
    assert (commands["demo"], commands["icle"]) == ("", "aesbench data add icle FOLDER")


@pytest.fixture
def small_asap(tmp_path):
    """Made-up essays in Kaggle's layout, with its quirks."""
    ratings = [f"rater{rater}_trait{trait}" for rater in (1, 2, 3) for trait in range(1, 7)]
    header = ["essay_id", "essay_set", "essay", "rater1_domain1", "rater2_domain1", "domain1_score", *ratings]
    rows = [
        (1, 1, '"It\u2019s ""so"""', "cp1252", ""),
        (2, 2, '"Opens only', "cp1252", ""),
        (3, 2, "Twice", "cp1252", ""),
        (4, 2, "Never", "cp1252", ""),
        (5, 3, '"A "plain" \u201cquote\u201d"', "utf-8", ""),
        (7, 7, "Summed", "cp1252", "1230  2210"),
        (8, 8, "Resolved", "cp1252", "111111222222345665"),
    ]
    lines = ["\t".join(header).encode()]
    for id_, prompt, text, encoding, marks in rows:
        cells = [id_, prompt, text, 1, 1, 2, *(mark.strip() for mark in marks.ljust(18))]
        lines.append("\t".join(map(str, cells)).encode(encoding))
    (tmp_path / "training_set_rel3.tsv").write_bytes(b"\r\n".join(lines))
    for prompt, ids in enumerate([[1], [2, 3, 3], [5], [90], [91], [92]], 1):
        traits = [trait.replace("_", " ").title() for trait in list(asap.PROMPTS[str(prompt)].scales)[1:]]
        lines = [",".join(["Essay ID", *traits]), *(str(id_) + ",3" * len(traits) for id_ in ids)]
        (tmp_path / f"Prompt-{prompt}.csv").write_text("\n".join(lines))
    return tmp_path


def test_asap_quirks(small_asap):
    corpus = add_corpus("asap++", small_asap)
    texts = ['It\u2019s "so"', '"Opens only', 'A "plain" \u201cquote\u201d', "Summed", "Resolved"]
    assert corpus.texts.tolist() == texts
    np.testing.assert_array_equal(corpus.scores[-2:, 1:6], [[3, 4, np.nan, np.nan, 0], [6, 8, 12, 12, 10]])
    assert corpus.notes[:2] == (
        "Left out essay 4, with no row in Prompt-2.csv.",
        "Left out essay 3, with more than one row in Prompt-2.csv.",
    )


def test_asap_zipped_equals_loose_and_missing_files_are_named(small_asap):
    loose, kaggle = add_corpus("asap++", small_asap), small_asap / "training_set_rel3.tsv"
    with zipfile.ZipFile(small_asap / "asap-aes.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(kaggle, f"asap-aes/{kaggle.name}")
    kaggle.unlink()
    assert add_corpus("asap++", small_asap).fingerprint == loose.fingerprint
    with pytest.raises(AesbenchError, match=r"Cannot find Prompt-1\.csv"):
        add_corpus("asap++", small_asap / "asap-aes.zip")


def test_real_asap(real_data):
    add_corpus("asap++", real_data / "asap")
    corpus = load_corpus("asap++")
    prompts = describe_corpus(corpus).prompts.values()
    assert corpus.fingerprint == "578cd63e3363117c"
    assert [prompt.essays for prompt in prompts] == [1783, 1798, 1726, 1772, 1805, 1800, 1569, 723]
    assert sum(len(prompt.traits) for prompt in prompts) == 42
    agreement = [round(prompt.traits["overall"].agreement, 3) for prompt in prompts]
    assert agreement == [0.721, 0.814, 0.769, 0.851, 0.753, 0.776, 0.721, 0.629]
    assert corpus.scores[np.isin(corpus.ids, ["10534", "10535", "10536"]), 0].tolist() == [1, 0, 3]
    assert "4365, with no row" in corpus.notes[0] and "4355, with more than one row" in corpus.notes[1]
    text = "".join(corpus.texts)
    assert "\u2019" in text and "\u201d" in text and "â" not in text and "\ufffd" not in text
    overall = np.concatenate(
        [
            prompt.scales["overall"].normalise(corpus.scores[corpus.rows(id_), 0])
            for id_, prompt in corpus.prompts.items()
        ]
    )
    assert ((overall <= 0.4).sum(), (overall >= 0.8).sum()) == (3593, 1971)


def test_ellipse_joins_its_files_and_tells_rounded_ids_apart(tmp_path):
    for part, text in (("train", "One\n\nTwo"), ("test", "Three")):
        row = {"text_id_kaggle": "1.99E+11", "full_text": text, "prompt": "Made-up title"}
        frame = pd.DataFrame([row | dict.fromkeys(map(str.title, ellipse.TRAITS), 3.5)])
        frame.to_csv(tmp_path / f"ELLIPSE_Final_github_{part}.csv", index=False)
    corpus = add_corpus("ellipse", tmp_path)
    assert corpus.texts.tolist() == ["One\n\nTwo", "Three"]
    assert len(set(corpus.ids)) == 2 and list(corpus.prompts) == ["made-up-title"]
    assert "Not the whole corpus" in next(
        entry.summary for entry in list_corpora() if entry.name == "ellipse"
    )


def test_real_ellipse_sample(real_data):
    corpus = add_corpus("ellipse", real_data / "ellipse-sample")
    frame = pd.read_csv(next((real_data / "ellipse-sample").glob("*.csv")), dtype={"text_id_kaggle": str})
    assert corpus.ids.tolist() == frame.text_id_kaggle.tolist()
    np.testing.assert_array_equal(corpus.scores, frame[list(map(str.title, corpus.traits))])
    assert corpus.prompts["honesty"].scales["overall"] == Scale(1, 5, 0.5)
    assert set(corpus.groups) == {"gender", "grade", "race_ethnicity", "ses"}
    assert "This copy has 595 essays" in corpus.notes[0]


def icle_export(folder, ids, titles):
    folder.mkdir()
    for id_ in ids:
        (folder / f"{id_}.txt").write_text(
            f"\ufeff<ICLE-XX-YY-0001.1>\r\nGenerated text {id_}.", "utf-8", newline=""
        )
    rows = {"File name": ids, "Title": [titles[n % len(titles)] for n in range(len(ids))]}
    pd.DataFrame(rows).to_csv(folder / "metadata.csv", index=False)
    return folder


def test_icle_with_a_header_line_and_a_missing_essay(tmp_path):
    icle_export(tmp_path / "export", ["AA01", "AA02", "ZZ99"], ["On tests", "on tests."])
    (tmp_path / "PromptAdherenceScores.txt").write_text("Essay ID\tScore\nAA01\t3.5\nAA02\t4.0\nAA03\t2.0\n")
    (tmp_path / "PromptAdherenceFolds.txt").write_text("Fold 1:\nAA02\n\nFold 2:\nAA01\nAA03\n")
    corpus = add_corpus("icle", tmp_path)
    assert corpus.texts.tolist() == ["Generated text AA01.", "Generated text AA02."]
    assert (corpus.scores.tolist(), corpus.folds.tolist(), list(corpus.prompts)) == (
        [[3.5], [4]],
        [1, 0],
        ["1"],
    )
    assert "no text file: AA03" in corpus.notes[0]
    (tmp_path / "PromptAdherenceFolds.txt").write_text("Fold 1:\nAA02\n")
    with pytest.raises(AesbenchError, match="no fold for essay AA01"):
        add_corpus("icle", tmp_path)


@pytest.mark.parametrize(
    "scores",
    ["aa01,3.5\naa02,4", "AA01;3,5\r\n;\r\nAA02;4,0", '\nScores of 2014\nID\tScore\n"AA01"\t"3.5"\nAA02 4'],
)
def test_icle_scores_and_folds_as_people_save_them(scores, tmp_path):
    icle_export(tmp_path / "export", ["AA01", "AA02"], ["On tests"])
    (tmp_path / "PromptAdherenceScores.txt").write_text(scores, newline="")
    (tmp_path / "PromptAdherenceFolds.txt").write_text("fold 1: aa02, AA07\nFOLD 2\nAA01")
    corpus = add_corpus("icle", tmp_path)
    assert corpus.ids.tolist() == ["AA01", "AA02"]
    assert (corpus.scores.tolist(), corpus.folds.tolist()) == ([[3.5], [4]], [1, 0])
    (tmp_path / "PromptAdherenceFolds.txt").write_text("Fold 1:\nAA01\nAA02\nFold 2:\nAA01")
    with pytest.raises(AesbenchError, match="essay AA01 in two folds"):
        add_corpus("icle", tmp_path)


def test_icle_refuses_an_id_repeated_in_another_letter_case(tmp_path):
    icle_export(tmp_path / "export", ["AA01"], ["On tests"])
    (tmp_path / "PromptAdherenceScores.txt").write_text("AA01 3.5\naa01 2")
    (tmp_path / "PromptAdherenceFolds.txt").write_text("Fold 1:\nAA01")
    with pytest.raises(AesbenchError, match=r"row 2.*repeats an earlier id"):
        add_corpus("icle", tmp_path)


def test_real_icle_scores_and_folds(real_data, tmp_path):
    ids = (real_data / "icle" / "PromptAdherenceScores.txt").read_text().split()[::2]
    export = icle_export(tmp_path / "export", ids, [f"Title {n}" for n in range(13)])
    corpus = add_corpus("icle", shutil.make_archive(export, "zip", export), real_data / "icle")
    gold = corpus.scores[:, corpus.traits.index("prompt_adherence")]
    assert (len(corpus), len(corpus.prompts), len(corpus.traits)) == (builtin.ICLE.essays, 13, 11)
    assert np.bincount(corpus.folds).tolist() == [166] * 5
    assert np.round([np.mean(gold != 4), np.mean(4 - gold), gold.var()], 3).tolist() == [0.466, 0.364, 0.221]
    splits = splits_of(corpus, targets_of(corpus, "within-prompt")[0], "within-prompt")
    assert [set(corpus.folds[split.rows]) for split in splits] == [{fold} for fold in range(5)]


@pytest.mark.parametrize("how", ["latin-1", "sloppy-windows-1252", "xlsx"])
def test_asap_saved_again_gives_the_same_corpus(small_asap, how):
    import ftfy.bad_codecs  # noqa: F401

    original, kaggle = add_corpus("asap++", small_asap), small_asap / "training_set_rel3.tsv"
    if how == "xlsx":
        pd.DataFrame(asap._read_kaggle(File(kaggle)).cells).to_excel(kaggle.with_suffix(".xlsx"), index=False)
        kaggle.unlink()
    else:
        kaggle.write_bytes(kaggle.read_bytes().decode(how).encode())
    assert add_corpus("asap++", small_asap).fingerprint == original.fingerprint
