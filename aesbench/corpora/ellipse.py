"""ELLIPSE: English learners' essays on many prompts, with seven scores in half points."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from aesbench.corpora.builtin import ELLIPSE_PASSWORD
from aesbench.data.archives import File, FileSet
from aesbench.data.corpus import Corpus, Prompt
from aesbench.data.scale import Scale
from aesbench.data.tables import read_table
from aesbench.errors import first_few
from aesbench.files import digest

TRAITS = ("overall", "cohesion", "syntax", "vocabulary", "phraseology", "grammar", "conventions")
SCALE = Scale(1, 5, 0.5)
_GROUPS = ("gender", "grade", "race_ethnicity", "ses")
_FILES = ("ELLIPSE_Final_github_train.csv", "ELLIPSE_Final_github_test.csv")


def read(*paths: Path) -> Corpus:
    """The training and test essays as one corpus. A prompt's id is its title, as in ``lunch-menus``."""
    found = FileSet(*paths, password=ELLIPSE_PASSWORD)
    files = [file for name in _FILES if (file := found.get(name))]
    files += [File(path) for path in paths if path.is_file() and all(path != file.path for file in files)]
    if not files:
        raise found.lacks(" or ".join(_FILES))
    tables = [read_table(file, ["text_id_kaggle", "full_text", "prompt", *TRAITS]) for file in files]

    def column(name: str, required: bool = False) -> np.ndarray:
        return np.concatenate([table.text(name, required) for table in tables])

    ids, texts, titles = column("text_id_kaggle", True), column("full_text"), column("prompt", True)
    # A spreadsheet has rounded some ids, as in 1.99E+11, so different essays may share one.
    counts = Counter(ids)
    clashes = [row for row, id_ in enumerate(ids) if counts[id_] > 1 and "E+" in id_]
    ids[clashes] = [f"{ids[row]}-{digest(texts[row])[:6]}" for row in clashes]
    id_of = {title: "-".join(re.findall(r"\w+", title.lower())) for title in sorted(set(titles))}
    return Corpus(
        name="ellipse",
        prompts={id_: Prompt(id_, dict.fromkeys(TRAITS, SCALE), title) for title, id_ in id_of.items()},
        traits=TRAITS,
        ids=ids,
        prompt_ids=np.array([id_of[title] for title in titles], object),
        texts=texts,
        scores=np.vstack([np.column_stack([table.scores(t, SCALE) for t in TRAITS]) for table in tables]),
        groups={name: column(name) for name in _GROUPS if all(name in table for table in tables)},
        notes=(f"Told apart essays that shared a rounded id: {first_few(ids[clashes])}.",) if clashes else (),
    )
