"""The harness's splits as files, for outside systems to train on."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import msgspec

from aesbench.corpora.catalog import load_corpus
from aesbench.data.corpus import Corpus
from aesbench.data.delimited import render_csv
from aesbench.errors import AesbenchError, unknown
from aesbench.files import digest, write_atomically
from aesbench.outside.cells import outside_experiment
from aesbench.protocol.selection import Selection
from aesbench.protocol.splits import Target

Sheet = tuple[list[str], list[list[object]]]
_WRITERS: dict[str, Callable[[Sequence[str], list[list[object]]], bytes]] = {
    "csv": lambda header, rows: render_csv(header, rows).encode(),
    "jsonl": lambda header, rows: msgspec.json.Encoder().encode_lines(
        [dict(zip(header, row, strict=True)) for row in rows]
    ),
}


def export_folds(
    out: Path | str, selection: Selection = Selection(), *, format: str = "csv", replace: bool = False
) -> list[Path]:
    """Write each target's ``train``, ``dev`` and unscored ``target`` essays, and the ``prompts``.

    These are the splits that models inside the harness get. ``format`` is ``csv`` or ``jsonl``.
    """
    if format not in _WRITERS:
        raise unknown("format", format, _WRITERS)
    out, corpus, protocol = Path(out), load_corpus(selection.dataset), selection.protocol
    experiment, targets = outside_experiment(corpus, selection)
    sheets = {out / f"prompts.{format}": partial(_prompts, corpus)}
    for target in targets:
        for fold, split in enumerate(experiment.splits(target), 1):
            folder = out / _folder_name(target) / (f"fold-{fold}" if protocol == "within-prompt" else "")
            task = split.task
            sheets[folder / f"train.{format}"] = partial(_essays, corpus, task.train.ids, task.traits)
            sheets[folder / f"dev.{format}"] = partial(_essays, corpus, task.dev.ids, task.traits)
            sheets[folder / f"target.{format}"] = partial(_essays, corpus, split.test.ids, ())
    if not replace and (taken := next(filter(Path.exists, sheets), None)):
        raise AesbenchError(f"{taken} already exists. Choose another folder, or add --replace.")
    for path, sheet in sheets.items():
        write_atomically(path, _WRITERS[format](*sheet()))
    return list(sheets)


def _folder_name(target: Target) -> str:
    """The target's name, with a hash if it had to be changed to name a folder."""
    safe = re.sub(r"[^\w+-]", "_", target.name)[:60]
    return safe if safe == target.name else f"{safe}-{digest(target.name)[:6]}"


def _essays(corpus: Corpus, ids: Iterable[str], traits: Sequence[str]) -> Sheet:
    rows = corpus.locate(ids)
    scores = corpus.scores[rows][:, [corpus.traits.index(trait) for trait in traits]].tolist()
    return ["essay_id", "prompt", "text", *traits], [
        [
            corpus.ids[row],
            corpus.prompt_ids[row],
            corpus.texts[row],
            *(None if math.isnan(x) else x for x in own),
        ]
        for row, own in zip(rows, scores, strict=True)
    ]


def _prompts(corpus: Corpus) -> Sheet:
    return ["prompt", "trait", "low", "high", "step", "grade", "genre", "task"], [
        [prompt.id, trait, scale.low, scale.high, scale.step, prompt.grade, prompt.genre, prompt.task]
        for prompt in corpus.prompts.values()
        for trait, scale in prompt.scales.items()
    ]
