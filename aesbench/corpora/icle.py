"""ICLE: the essays that Persing and Ng scored for prompt adherence, from an owner's copy of the corpus."""

import re
from itertools import dropwhile
from pathlib import Path

import numpy as np

from aesbench.data.archives import File, FileSet
from aesbench.data.corpus import Corpus, Prompt
from aesbench.data.decoding import decode
from aesbench.data.scale import Scale
from aesbench.data.table import Table, column_key, tabulate
from aesbench.data.tables import read_table
from aesbench.errors import AesbenchError, first_few

SCALE = Scale(1, 4, 0.5)
PUBLISHED_PROMPTS = 13
# ICLE++ also scores adherence and thesis clarity. Those two come from the files that go with the folds.
_FURTHER_TRAITS = (
    *("overall", "strength_of_argument", "development", "organization", "coherence", "cohesion"),
    *("sentence_structure", "vocabulary", "technical_quality"),
)
_FIELD = re.compile(r'\d+,\d+|[^\s,;|"]+')  # A comma separates fields, except inside a number.


def read(*paths: Path) -> Corpus:
    """The scored essays that the copy holds. Prompts are numbered in the order of their titles."""
    found = FileSet(*paths)
    adherence, fold_file, metadata = found.require(
        "PromptAdherenceScores.txt", "PromptAdherenceFolds.txt", "metadata.csv"
    )
    scores = {"prompt_adherence": _by_id(_score_table(adherence), "score")}
    if clarity := found.get("ThesisClarityScores.txt"):
        scores["thesis_clarity"] = _by_id(_score_table(clarity), "score")
    if further := found.get("ICLE++.csv"):
        table = read_table(further, ["essay_id", *_FURTHER_TRAITS])
        scores |= {trait: _by_id(table, trait) for trait in _FURTHER_TRAITS}

    files = {id_: file for id_ in sorted(scores["prompt_adherence"]) if (file := found.get(f"{id_}.txt"))}
    if not files:
        raise found.lacks(f"any scored essay, such as {min(scores['prompt_adherence'])}.txt,")
    titles, folds, notes = _titles(metadata), _folds(fold_file), []
    for file, what, known in ((metadata, "title", titles), (fold_file, "fold", folds)):
        if missing := [id_ for id_ in files if id_ not in known]:
            raise AesbenchError(f"{file} has no {what} for essay {first_few(missing)}.")
    if absent := sorted(set(scores["prompt_adherence"]) - set(files)):
        notes.append(f"Left out scored essays that have no text file: {first_few(absent)}.")

    tasks = {column_key(titles[id_]): titles[id_] for id_ in files}
    scales = dict.fromkeys(scores, SCALE)
    prompts = {key: Prompt(str(n), scales, tasks[key]) for n, key in enumerate(sorted(tasks), 1)}
    if len(prompts) > PUBLISHED_PROMPTS:
        notes.append(
            f"The titles name {len(prompts)} prompts, where Persing and Ng count {PUBLISHED_PROMPTS}. "
            "To merge prompts, give their essays one title in metadata.csv."
        )
    texts = [re.sub(r"\A\s*<ICLE[^>]*>", "", decode(file, file.read())).strip() for file in files.values()]
    return Corpus(
        name="icle",
        prompts={prompt.id: prompt for prompt in prompts.values()},
        traits=tuple(scores),
        ids=np.array(list(files), object),
        prompt_ids=np.array([prompts[column_key(titles[id_])].id for id_ in files], object),
        texts=np.array(texts, object),
        scores=np.array([[column.get(id_, np.nan) for column in scores.values()] for id_ in files]),
        folds=np.array([folds[id_] for id_ in files]),
        notes=tuple(notes),
    )


def _score_table(file: File) -> Table:
    """Lines of an id and a score. Ids have digits, so any title or header before the first is passed over."""
    lines = enumerate(map(_FIELD.findall, decode(file, file.read()).split("\n")), 1)
    rows = dropwhile(lambda line: not re.search(r"\d", "".join(line[1][:1])), lines)
    return tabulate(str(file), ["essay_id", "score"], rows)


def _by_id(table: Table, column: str) -> dict[str, float]:
    upper = Table(table.name, {"essay_id": [id_.upper() for id_ in table.text("essay_id")]}, table.rows)
    return dict(zip(upper.ids(), table.scores(column, SCALE), strict=True))


def _titles(file: File) -> dict[str, str]:
    table = read_table(file, ["File name", "Title"])
    pairs = zip(table.text("File name"), table.text("Title"), strict=True)
    return {name.upper().removesuffix(".TXT"): title for name, title in pairs if title}


def _folds(file: File) -> dict[str, int]:
    """Lists of ids, each under a line such as ``Fold 1:``."""
    folds: dict[str, int] = {}
    for fold, ids in enumerate(re.split(r"FOLD *\d+:?", decode(file, file.read()).upper())[1:]):
        if twice := [id_ for id_ in _FIELD.findall(ids) if folds.setdefault(id_, fold) != fold]:
            raise AesbenchError(f"{file} has essay {first_few(twice)} in two folds.")
    return folds
