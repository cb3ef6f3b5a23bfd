"""The harness's splits as files, for outside systems to train on."""

import re
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from aesbench.corpora.catalog import load_corpus
from aesbench.data.corpus import Corpus
from aesbench.data.delimited import render_csv
from aesbench.data.essays import Essays, ScoredEssays
from aesbench.errors import AesbenchError, unknown
from aesbench.files import digest, write_atomically
from aesbench.outside.cells import outside_experiment
from aesbench.protocol.selection import DEFAULT_SEEDS, Selection
from aesbench.protocol.targets import Target
from aesbench.reporting.document import Sheet

_WRITERS: dict[str, Callable[[Sequence[str], list[list[object]]], bytes]] = {
    "csv": lambda header, rows: render_csv(header, rows).encode(),
    "jsonl": lambda header, rows: msgspec.json.Encoder().encode_lines(
        [dict(zip(header, row, strict=True)) for row in rows]
    ),
}


def export_folds(
    out: Path | str,
    selection: Selection = Selection(),
    *,
    format: str = "csv",
    seed: int = DEFAULT_SEEDS[0],
    replace: bool = False,
) -> list[Path]:
    """Write each target's ``train``, ``dev`` and unscored ``target`` essays, and the ``prompts``.

    These are the splits that models inside the harness get. Targets that share a fit share a folder.
    ``format`` is ``csv`` or ``jsonl``. On the few-shot track, ``seed`` draws the shots.
    """
    selection.require_own_runs()
    if format not in _WRITERS:
        raise unknown("format", format, _WRITERS)
    out, corpus, protocol = Path(out), load_corpus(selection.dataset), selection.protocol
    experiment, targets = outside_experiment(corpus, selection)
    others = experiment.transferred[0]
    sheets = {out / f"prompts.{format}": partial(_prompts, [corpus, *([others] if others else [])])}
    fits = list(dict.fromkeys(experiment.fits.values()))
    for served in dict.fromkeys(experiment.fits[target] for target in targets):
        name = _folder_name(served[0]) if len(served) == 1 else f"fold-{fits.index(served) + 1}"
        for fold, split in enumerate(experiment.splits(served[0], seed), 1):
            folder = out / name / (f"fold-{fold}" if protocol == "within-prompt" else "")
            for part, essays in (
                ("train", split.task.train),
                ("dev", split.task.dev),
                ("target", split.test),
            ):
                sheets[folder / f"{part}.{format}"] = partial(_essays, essays)
    if not replace and (taken := next(filter(Path.exists, sheets), None)):
        raise AesbenchError(f"{taken} already exists. Choose another folder, or add --replace.")
    drafts = out / ".folds.tmp"
    try:  # The earlier files stay until all the new ones are written.
        for number, sheet in enumerate(sheets.values()):
            write_atomically(drafts / str(number), _WRITERS[format](*sheet()))
        for path in sheets:  # Even a kill must not leave old and new splits side by side.
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
        for number, path in reversed(list(enumerate(sheets))):  # The prompts, last, show that it is whole.
            (drafts / str(number)).replace(path)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
    return list(sheets)


def _folder_name(target: Target) -> str:
    """The target's name, with a hash if it had to be changed to name a folder."""
    safe = re.sub(r"[^\w+-]", "_", target.name)[:60]
    return safe if safe == target.name else f"{safe}-{digest(target.name)[:6]}"


def _essays(essays: Essays) -> Sheet:
    """The essays, with any scores on their prompts' own scales."""
    traits = essays.traits if isinstance(essays, ScoredEssays) else ()
    scores = np.full((len(essays), len(traits)), None)
    for prompt, rows in essays.by_prompt():
        for column, trait in enumerate(traits):
            if isinstance(essays, ScoredEssays) and (scale := prompt.scales.get(trait)):
                scored = rows[essays.mask[rows, column]]
                scores[scored, column] = scale.round(scale.denormalise(essays.scores[scored, column]))
    lines = np.column_stack([essays.ids, essays.prompt_ids, essays.texts, scores])
    return ["essay_id", "prompt", "text", *traits], lines.tolist()


def _prompts(corpora: Sequence[Corpus]) -> Sheet:
    return ["prompt", "trait", "low", "high", "step", "grade", "genre", "task", "range"], [
        [
            prompt.id,
            trait,
            scale.low,
            scale.high,
            scale.step,
            prompt.grade,
            prompt.genre,
            prompt.task,
            str(scale),
        ]
        for corpus in corpora
        for prompt in corpus.prompts.values()
        for trait, scale in prompt.scales.items()
    ]
