"""ASAP++: Kaggle's ASAP essays, with Mathias and Bhattacharyya's trait scores for prompts 1 to 6."""

import codecs
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from aesbench.data.archives import File, FileSet
from aesbench.data.corpus import Corpus, Prompt
from aesbench.data.scale import Scale
from aesbench.data.table import Table, tabulate
from aesbench.data.tables import read_table
from aesbench.errors import first_few

_WRITING = ("content", "organization", "word_choice", "sentence_fluency", "conventions")
_RESPONSE = ("content", "prompt_adherence", "language", "narrativity")
TRAITS = ("overall", *_WRITING, *_RESPONSE[1:])
_KAGGLE_NAMES = [f"training_set_rel3.{suffix}" for suffix in ("tsv", "tsv.gz", "xlsx", "xls", "csv")]
_KAGGLE_COLUMNS = ["essay_id", "essay_set", "essay"]
# Prompts 7 and 8 have their trait ratings in Kaggle's file, by number. Style and voice are not used.
_RATED = {
    "7": {"content": 1, "organization": 2, "conventions": 4},
    "8": {"content": 1, "organization": 2, "word_choice": 4, "sentence_fluency": 5, "conventions": 6},
}
_RUBRICS = {
    "1": (8, "argumentative", "2:12", "1:6", _WRITING),
    "2": (10, "argumentative", "1:6", "1:6", _WRITING),
    "3": (10, "response", "0:3", "0:3", _RESPONSE),
    "4": (10, "response", "0:3", "0:3", _RESPONSE),
    "5": (8, "response", "0:4", "0:4", _RESPONSE),
    "6": (10, "response", "0:4", "0:4", _RESPONSE),
    "7": (7, "narrative", "0:30", "0:6", tuple(_RATED["7"])),
    "8": (10, "narrative", "0:60", "2:12", tuple(_RATED["8"])),
}
_TASKS = {
    "1": (
        "In a letter to a newspaper, argue whether computers are good or bad for people. Weigh what "
        "technology offers, such as coordination, learning about distant places and talking online, against "
        "time lost for exercise, nature, family and friends."
    ),
    "2": (
        "Argue for a newspaper's readers whether libraries should censor books, music, films and magazines "
        "that some people find offensive by taking them off the shelves. Give reasons from what you have "
        "lived, seen or read."
    ),
    "3": (
        "After reading a cyclist's account of a lone ride through hot, dry and hilly country with little "
        "water, explain what effect the setting has on him. Back your answer with examples from the text."
    ),
    "4": (
        "After reading a story about Saeng, a girl from Vietnam who fails her driving test and buys a "
        "hibiscus, explain why the author ends on her promise to retake the test in spring, once the geese "
        "are back and the plant buds. Back your answer with details from the story."
    ),
    "5": (
        "After reading Narciso Rodriguez's memoir of the home that his Cuban parents made for family and "
        "friends in the United States, say what mood the author creates. Back your answer with details from "
        "the memoir."
    ),
    "6": (
        "After reading an excerpt about the mooring mast of the Empire State Building, explain which "
        "obstacles kept its builders from docking dirigibles at it. Back your answer with details from the "
        "excerpt."
    ),
    "7": (
        "Tell a story about patience, in which you or another person stays patient and puts up with a "
        "difficulty calmly."
    ),
    "8": (
        "Tell of a real event in which laughter played a part, such as a time when laughing brought people "
        "closer."
    ),
}
PROMPTS = {
    id_: Prompt(
        id_,
        {"overall": Scale.parse(overall)} | dict.fromkeys(traits, Scale.parse(others)),
        _TASKS[id_],
        grade,
        genre,
    )
    for id_, (grade, genre, overall, others, traits) in _RUBRICS.items()
}


def read(*paths: Path) -> Corpus:
    """The essays that have all of their prompt's scores, in the order of Kaggle's file."""
    names = (f"Prompt-{id_}.csv" for id_ in PROMPTS if id_ not in _RATED)
    found = FileSet(*paths)
    kaggle_name = next(filter(found.get, _KAGGLE_NAMES), _KAGGLE_NAMES[0])
    kaggle, *trait_files = found.require(kaggle_name, *names)
    table = _read_kaggle(kaggle)
    ids, prompt_ids = table.ids(), table.text("essay_set")
    table.refuse([id_ not in PROMPTS for id_ in prompt_ids], "essay_set", "is not one of ASAP's sets, 1 to 8")
    scores = {trait: np.full(len(table), np.nan) for trait in TRAITS} | {
        "overall": table.numbers("domain1_score")
    }
    ratings = {trait: np.full((len(table), 2), np.nan) for trait in _WRITING}
    ratings = {"overall": np.column_stack([table.numbers(f"rater{n}_domain1") for n in (1, 2)]), **ratings}

    for id_, numbers in _RATED.items():
        rows = prompt_ids == id_
        for trait, number in numbers.items():
            first, second, third = (table.numbers(f"rater{n}_trait{number}")[rows] for n in (1, 2, 3))
            scores[trait][rows] = np.where(np.isnan(third), first + second, 2 * third)
            ratings[trait][rows] = np.column_stack([first, second])

    keep, notes = np.ones(len(table), bool), []
    for prompt, file in zip(PROMPTS.values(), trait_files, strict=False):
        traits = [trait for trait in prompt.scales if trait != "overall"]
        extra = read_table(file, ["essay_id", *traits])
        counts, rows = Counter(extra.text("essay_id")), np.flatnonzero(prompt_ids == prompt.id)
        for why, fits in (("no row", lambda n: n == 0), ("more than one row", lambda n: n > 1)):
            if left_out := [row for row in rows if fits(counts[ids[row]])]:
                keep[left_out] = False
                notes.append(
                    f"Left out essay {first_few(ids[left_out])}, with {why} in Prompt-{prompt.id}.csv."
                )
        for trait in traits:
            score_of = dict(
                zip(extra.text("essay_id"), extra.scores(trait, prompt.scales[trait]), strict=True)
            )
            scores[trait][rows] = [score_of.get(id_, np.nan) for id_ in ids[rows]]

    return Corpus(
        name="asap++",
        prompts=PROMPTS,
        traits=TRAITS,
        ids=ids[keep],
        prompt_ids=prompt_ids[keep],
        texts=np.array([_unquote(text) for text in table.text("essay")[keep]], object),
        scores=np.column_stack(list(scores.values()))[keep],
        ratings={trait: pair[keep] for trait, pair in ratings.items()},
        notes=tuple(notes),
    )


def _read_kaggle(file: File) -> Table:
    """Kaggle's TSV has one essay a line. Its quotes do not always close, so it is split without them."""
    content = file.read().removeprefix(codecs.BOM_UTF8)
    if not content.startswith("\t".join(_KAGGLE_COLUMNS).encode()):
        return read_table(file, _KAGGLE_COLUMNS)  # One of Kaggle's workbooks, or a copy in another form.
    with suppress(UnicodeError):  # Many copies were read in one of these encodings and saved as UTF-8.
        text = content.decode()
        import ftfy.bad_codecs  # noqa: F401

        content = text.encode("latin-1" if max(text) <= "\xff" else "sloppy-windows-1252")
    rows = []
    for line in content.splitlines():  # Some essays are in UTF-8, and the rest are not.
        try:
            rows.append(line.decode().split("\t"))
        except UnicodeDecodeError:
            rows.append(line.decode("cp1252", errors="replace").split("\t"))
    return tabulate(str(file), rows[0], enumerate(rows[1:], 2))


def _unquote(text: str) -> str:
    """Most essays are wrapped in quotes, and most of those double their inner quotes."""
    if len(text) < 2 or text[0] != '"' or text[-1] != '"':
        return text
    inner = text[1:-1]
    return inner if '"' in inner.replace('""', "") else inner.replace('""', '"')
