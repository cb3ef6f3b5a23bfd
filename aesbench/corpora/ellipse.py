"""ELLIPSE: English learners' essays on many prompts, with seven scores in half points."""

from pathlib import Path

import numpy as np

from aesbench.corpora.builtin import ELLIPSE_PASSWORD
from aesbench.corpora.titled import descriptions, prompt_id, tell_apart
from aesbench.data.archives import File, FileSet
from aesbench.data.corpus import Corpus, Prompt
from aesbench.data.scale import Scale
from aesbench.data.tables import read_table

TRAITS = ("overall", "cohesion", "syntax", "vocabulary", "phraseology", "grammar", "conventions")
SCALE = Scale(1, 5, 0.5)
FOLD_SIZE = 4
_TASKS = {id_: each["task"] for id_, each in descriptions("ellipse").items()}
_GROUPS = ("gender", "grade", "race_ethnicity", "ses")
_FILES = ("ELLIPSE_Final_github_train.csv", "ELLIPSE_Final_github_test.csv")


def read(*paths: Path) -> Corpus:
    """The training and test essays as one corpus. A prompt's id is its title, as in ``lunch-menus``."""
    found = FileSet(*paths, password=ELLIPSE_PASSWORD)
    files = [file for name in _FILES if (file := found.get(name))]
    files += [File(path) for path in paths if path.is_file() and all(path != file.path for file in files)]
    if not files:
        raise found.lacks(" or ".join(_FILES))
    return _corpus(files)


def read_test(*paths: Path) -> Corpus:
    """The official test file alone."""
    return _corpus(FileSet(*paths, password=ELLIPSE_PASSWORD).require(_FILES[1]))


def _corpus(files: list[File]) -> Corpus:
    tables = [read_table(file, ["text_id_kaggle", "full_text", "prompt", *TRAITS]) for file in files]

    def column(name: str, required: bool = False) -> np.ndarray:
        return np.concatenate([table.text(name, required) for table in tables])

    ids, texts, titles = column("text_id_kaggle", True), column("full_text"), column("prompt", True)
    ids, notes = tell_apart(ids, texts)
    id_of = {title: prompt_id(title) for title in sorted(set(titles))}
    # A part of the corpus, with other prompts, is tested one prompt at a time.
    in_order = sorted(_TASKS) if set(id_of.values()) == set(_TASKS) else []
    folds = tuple(tuple(in_order[at : at + FOLD_SIZE]) for at in range(0, len(in_order), FOLD_SIZE))
    tasks = {id_: _TASKS[id_] if folds else title for title, id_ in id_of.items()}
    return Corpus(
        name="ellipse",
        prompts={id_: Prompt(id_, dict.fromkeys(TRAITS, SCALE), task) for id_, task in tasks.items()},
        traits=TRAITS,
        ids=ids,
        prompt_ids=np.array([id_of[title] for title in titles], object),
        texts=texts,
        scores=np.vstack([np.column_stack([table.scores(t, SCALE) for t in TRAITS]) for table in tables]),
        groups={name: column(name) for name in _GROUPS if all(name in table for table in tables)},
        notes=notes,
        prompt_folds=folds,
    )
