"""ASAP++: Kaggle's ASAP essays, with Mathias and Bhattacharyya's trait scores for prompts 1 to 6."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from aesbench.data.corpus import Corpus, Prompt
from aesbench.data.scale import Scale
from aesbench.data.sources import File, Sources

_WRITING = ("content", "organization", "word_choice", "sentence_fluency", "conventions")
_RESPONSE = ("content", "prompt_adherence", "language", "narrativity")
TRAITS = ("overall", *_WRITING, *_RESPONSE[1:])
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
    "1": "In a letter to a newspaper, argue whether computers are good or bad for people. Weigh what technology "
    "offers, such as coordination, learning about distant places and talking online, against time lost for "
    "exercise, nature, family and friends.",
    "2": "Argue for a newspaper's readers whether libraries should censor books, music, films and magazines that "
    "some people find offensive by taking them off the shelves. Give reasons from what you have lived, seen or read.",
    "3": "After reading a cyclist's account of a lone ride through hot, dry and hilly country with little water, "
    "explain what effect the setting has on him. Back your answer with examples from the text.",
    "4": "After reading a story about Saeng, a girl from Vietnam who fails her driving test and buys a hibiscus, "
    "explain why the author ends on her promise to retake the test in spring, once the geese are back and the "
    "plant buds. Back your answer with details from the story.",
    "5": "After reading Narciso Rodriguez's memoir of the home that his Cuban parents made for family and friends "
    "in the United States, say what mood the author creates. Back your answer with details from the memoir.",
    "6": "After reading an excerpt about the mooring mast of the Empire State Building, explain which obstacles kept "
    "its builders from docking dirigibles at it. Back your answer with details from the excerpt.",
    "7": "Tell a story about patience, in which you or another person stays patient and puts up with a difficulty "
    "calmly.",
    "8": "Tell of a real event in which laughter played a part, such as a time when laughing brought people closer.",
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


def _decode(line: bytes) -> str:
    """Kaggle's file is in Windows-1252, except for some essays that are in UTF-8."""
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252")


def _unquote(text: str) -> str:
    """Most essays are wrapped in quotes, and most of those double their inner quotes."""
    if len(text) < 2 or text[0] != '"' or text[-1] != '"':
        return text
    inner = text[1:-1]
    return inner if '"' in inner.replace('""', "") else inner.replace('""', '"')


def read(*paths: Path) -> Corpus:
    kaggle, *trait_files = Sources(*paths).require(
        "training_set_rel3.tsv", *(f"Prompt-{n}.csv" for n in range(1, 7))
    )
    header, *rows = (_decode(line).split("\t") for line in kaggle.read().splitlines() if line.strip())
    d = pd.DataFrame(rows, columns=header).set_index("essay_id")
    num = d.drop(columns=["essay", "essay_set"]).apply(pd.to_numeric).astype(float)
    scores = pd.DataFrame(np.nan, d.index, list(TRAITS))
    scores["overall"] = num.domain1_score
    ratings = {t: np.full((len(d), 2), np.nan) for t in TRAITS[:6]}
    ratings["overall"] = num[["rater1_domain1", "rater2_domain1"]].to_numpy()
    for p, ts in _RATED.items():
        m = (d.essay_set == p).to_numpy()
        for t, n in ts.items():
            a, b, c = (num[f"rater{r}_trait{n}"][m] for r in (1, 2, 3))
            scores.loc[m, t] = (2 * c).fillna(a + b)
            ratings[t][m] = np.c_[a, b]
    keep = d.essay_set.isin(_RATED)
    for f in trait_files:
        t = pd.read_csv(io.BytesIO(f.read()), index_col=0)
        t.index = t.index.astype(str)
        t = t[~t.index.duplicated(keep=False)].rename(columns=lambda c: c.lower().replace(" ", "_"))
        scores.loc[t.index, t.columns] = t
        keep[t.index] = True
    k = keep.to_numpy()
    return Corpus(
        "asap++",
        PROMPTS,
        TRAITS,
        d.index.to_numpy(object)[k],
        d.essay_set.to_numpy(object)[k],
        np.array([_unquote(t) for t in d.essay], object)[k],
        scores.to_numpy()[k],
        {t: r[k] for t, r in ratings.items()},
    )
