"""Checking that a folder of leaderboards follows from its predictions."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from aesbench.data.corpus import Corpus
from aesbench.errors import AesbenchError
from aesbench.evaluation.anchored import PUBLISHED_ANCHORS, Anchored, anchor, anchored_path
from aesbench.protocol.selection import Selection
from aesbench.protocol.targets import targets_of, tested_rows
from aesbench.reporting.pages import generated_files, published_datasets, render_pages
from aesbench.results.catalog import Results, shipped_folder
from aesbench.results.cells import same_cells, score_cells
from aesbench.results.record import Record
from aesbench.results.row import Row
from aesbench.results.store import SUFFIX

FOLDER = Path("leaderboards")


@dataclass(frozen=True)
class Verified:
    """What ``verify`` checked.

    Attributes:
        runs: How many runs were scored again.
        skipped: The corpora that are not on this machine, whose runs were not.
    """

    folder: Path
    pages: int
    runs: int
    skipped: list[str]

    def __str__(self) -> str:
        skipped = (
            f" Not rescored, since the corpus is not here: {', '.join(self.skipped)}." if self.skipped else ""
        )
        return f"{self.folder}: {self.pages} pages match their records; {self.runs} runs rescored.{skipped}"


def verify(folder: Path | str | None = None) -> Verified:
    """Check that a folder's pages match its records, and that its predictions give the recorded scores.

    The folder defaults to ``./leaderboards`` if there is one, or else the shipped one. Any mismatch is an
    ``AesbenchError``. Runs on a corpus that is not here cannot be rescored, and the result says so.
    """
    folder = Path(folder or (FOLDER if FOLDER.is_dir() else shipped_folder()))
    if not folder.is_dir():
        raise AesbenchError(f"There is no folder {folder}.")
    problems, runs, skipped, read = [], 0, [], set()
    for dataset in published_datasets(folder):
        published, corpus = Results(Selection(dataset), folder), Results(Selection(dataset)).corpus
        read |= {
            row.store.path(dataset, run.model, run.key) for row in published.stored for run in row.records
        }
        current = published.rankable()
        problems += [
            f"{row.name} is outdated or shortened. Publish new runs with --replace, or delete these."
            for row in published.stored
            if row not in current
        ]
        if corpus is None:
            skipped.append(dataset)
            continue
        for row in published.stored:
            problems += [problem for record in row.records for problem in run_problems(row, record, corpus)]
            runs += len(row.records)
        for path, summary in anchored_summaries(published, corpus) if not problems else ():
            if not _agree(msgspec.to_builtins(summary), msgspec.to_builtins(Anchored.read(path)), 1e-4):
                problems.append(f"{path.name} does not follow from the predictions.")
    problems += [
        f"{path} is damaged or misplaced." for path in folder.glob(f"runs/*/*/*{SUFFIX}") if path not in read
    ]
    pages = {} if problems else render_pages(folder)
    if not problems:
        found = {path.name: path.read_text("utf-8") for path in generated_files(folder)}
        problems = [
            f"{name} does not match its records."
            for name in pages | found
            if pages.get(name) != found.get(name)
        ]
    if problems:
        lines = list(dict.fromkeys(problems))
        more = f"\n  and {len(lines) - 20} more" if len(lines) > 20 else ""
        raise AesbenchError("\n  ".join([f"{folder} does not verify:", *lines[:20]]) + more)
    return Verified(folder, len(pages), runs, skipped)


def anchored_summaries(published: Results, corpus: Corpus) -> Iterator[tuple[Path, Anchored]]:
    """The anchored summaries that a folder should have for a corpus."""
    rows = [row for row in published.rankable() if published.is_shown(row)]
    if published.folder and rows and all(row.first.corpus == corpus.fingerprint for row in rows):
        for k in PUBLISHED_ANCHORS:
            yield anchored_path(published.folder, corpus.name, k), anchor(rows, corpus, k)


def run_problems(row: Row, record: Record, corpus: Corpus) -> list[str]:
    """What is wrong with a run, judged by its predictions and the corpus."""
    if record.corpus != corpus.fingerprint:
        return [f"{row.name} was run on another version of {corpus.name}."]
    run = f"{row.name} on {record.target}, seed {record.seed}"
    try:
        predictions = row.predictions(record)
        cells = score_cells(corpus, predictions)
    except (msgspec.DecodeError, LookupError, ValueError):
        return [f"{run}, has predictions that do not fit the corpus."]
    targets = [each for each in targets_of(corpus, record.protocol) if each.name == record.target]
    expected = corpus.ids[tested_rows(corpus, targets, record.selection, record.seed)] if targets else []
    if sorted(predictions.ids) != sorted(expected):
        return [f"{run}, does not predict exactly that target's essays."]
    if not same_cells(cells, record.cells):
        return [f"{run}, has scores that its predictions do not give."]
    return []


def _agree(ours: object, theirs: object, tolerance: float) -> bool:
    if isinstance(ours, Mapping) and isinstance(theirs, Mapping):
        return ours.keys() == theirs.keys() and all(_agree(ours[key], theirs[key], tolerance) for key in ours)
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, abs_tol=tolerance)
    return ours == theirs
