"""PERSUADE 2.0 and ASAP 2.0, which share their prompts, subgroups and holistic scale."""

from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from aesbench.corpora.titled import descriptions, prompt_id, tell_apart
from aesbench.data.archives import File, FileSet
from aesbench.data.corpus import Corpus, Prompt
from aesbench.data.scale import Scale
from aesbench.data.tables import read_table

SCALE = Scale(1, 6)
_GROUPS = (
    *("gender", "grade_level", "ell_status", "race_ethnicity"),
    *("economically_disadvantaged", "student_disability_status"),
)
_PERSUADE_COLUMNS = ("essay_id_comp", "holistic_essay_score")


def read_15k(*paths: Path) -> Corpus:
    """The 1,000 essays on each prompt that Bexte, Ding and Horbach publish, in three files a prompt."""
    return _corpus(_files(FileSet(*paths), "train_800.csv", "validation.csv", "test.csv"), *_PERSUADE_COLUMNS)


def read_whole(*paths: Path) -> Corpus:
    """From the file with a row for each essay, or else from those with one for each discourse element."""
    found = FileSet(*paths, password="persuade_test")
    by_essay = found.get("persuade_2.0_human_scores_demo_id_github.csv")
    return _corpus([by_essay] if by_essay else _files(found, "persuade_corpus_2.0_*.csv"), *_PERSUADE_COLUMNS)


def read_asap2(*paths: Path) -> Corpus:
    return _corpus(
        _files(FileSet(*paths, password="asap2_test"), "ASAP_2_Final_github_*.csv"), "essay_id", "score"
    )


def _files(found: FileSet, *patterns: str) -> list[File]:
    def matches(file: File) -> bool:
        return any(fnmatch(Path(str(file)).name.lower(), pattern.lower()) for pattern in patterns)

    if files := list(filter(matches, found)):
        return files
    raise found.lacks(" or ".join(patterns))


def _corpus(files: Iterable[File], id_column: str, score_column: str) -> Corpus:
    """Each essay once, however many rows and files repeat it, in the order of prompts and ids."""
    essays, titles = {}, dict[str, str]()
    for file in files:
        table = read_table(file, [id_column, "full_text", score_column, "prompt_name"])
        names = table.text("prompt_name", required=True)
        groups = {name: table.text(name) for name in _GROUPS if name in table}
        ids, texts = table.text(id_column, required=True), table.text("full_text")
        scores = table.scores(score_column, SCALE)
        id_of = {title: prompt_id(title) for title in set(names)}
        titles |= {id_: title for title, id_ in id_of.items()}
        for row, title in enumerate(names):
            essays[id_of[title], ids[row], texts[row]] = (
                scores[row],
                {name: each[row] for name, each in groups.items()},
            )
    keys, described = sorted(essays), descriptions("persuade")
    prompt_ids, ids, texts = (np.array(column, object) for column in zip(*keys, strict=True))
    ids, notes = tell_apart(ids, texts)
    return Corpus(
        name="persuade",
        prompts={
            id_: Prompt(id_, {"overall": SCALE}, **described.get(id_, {"task": titles[id_]}))
            for id_ in sorted(titles)
        },
        traits=("overall",),
        ids=ids,
        prompt_ids=prompt_ids,
        texts=texts,
        scores=np.array([[essays[key][0]] for key in keys]),
        groups={
            name: np.array([essays[key][1].get(name, "") for key in keys], object)
            for name in _GROUPS
            if any(name in groups for _, groups in essays.values())
        },
        notes=notes,
    )
