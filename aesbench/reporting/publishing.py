"""Copying finished runs into a folder of leaderboards, and checking such a folder."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from aesbench.data.catalog import load_corpus
from aesbench.data.corpus import Corpus
from aesbench.errors import AesbenchError, first_few
from aesbench.evaluation.anchored import PUBLISHED_ANCHORS, Anchored, anchor, anchored_path
from aesbench.evaluation.cells import score_cells
from aesbench.evaluation.row import Row, selector_options
from aesbench.evaluation.rows import Results, grouped, shipped_folder
from aesbench.files import write_atomically
from aesbench.protocol.splits import targets_of
from aesbench.reporting.pages import INDEX, generated_files, published_datasets, render_pages
from aesbench.runs.record import Record
from aesbench.runs.selection import Selection
from aesbench.runs.store import SUFFIX, Store

log = logging.getLogger(__name__)
FOLDER = Path("leaderboards")


def publish(
    selection: Selection = Selection(), *, folder: Path | str = FOLDER, replace: bool = False
) -> list[Record]:
    """Copy your current, full runs of a selection into ``folder`` and rewrite its pages.

    Published runs that yours would supersede, and files of yours where a page goes, are only replaced with
    ``replace``. Returns the runs that were copied.
    """
    if selection.quick:
        raise AesbenchError("Quick runs are never published.")
    folder, results = Path(folder), Results(selection)
    own = [row for row in results.rankable() if row.source == "local"]
    rows = [row for row in own if results.is_shown(row)]
    if twins := [
        group[0].name for group in grouped(rows, lambda row: (row.name, *row.first.traits)) if group[1:]
    ]:
        raise AesbenchError(
            f"{first_few(twins)} was run with several versions of its code or inputs. Load its plugin with "
            "--plugin, so that the current one can be told."
        )
    store, there = Store(folder / "runs"), Results(selection, folder).stored
    published = {record.key: record for row in there for record in row.records}
    new = [
        (row, record)
        for row in rows
        for record in row.records
        if record.target in (results.selection.targets or [record.target])
        and (record.key not in published or published[record.key].cells != record.cells)
    ]
    superseded = [row for row in there if any(_supersedes(ours, row) for ours, _ in new)]
    clashes = [row.name for row in superseded] + [
        record.variant for _, record in new if record.key in published
    ]
    if clashes and not replace:
        raise AesbenchError(
            f"{folder} has other results for {first_few(dict.fromkeys(clashes))}: from other code, inputs or "
            "machines, or another version of the corpus. Add --replace to drop them for yours."
        )
    if new or superseded:
        corpus = results.corpus or load_corpus(selection.dataset)  # Its error says how to get the corpus.
        if problems := [problem for row, record in new for problem in _rescored(row, record, corpus)]:
            raise AesbenchError(f"Nothing was published. {first_few(problems)}")
    _keep_own_files(folder, [INDEX], replace)

    for row, record in new:
        store.add(record, row.predictions(record))
    for record in (record for row in superseded for record in row.records):
        store.path(record.dataset, record.model, record.key).unlink()
    if results.corpus:
        for path, summary in _anchored(Results(Selection(selection.dataset), folder), results.corpus):
            write_atomically(path, summary.encode())
    _write_pages(folder, replace)

    log.info("Published %d new runs in %s, and rewrote its pages.", len(new), folder)
    waiting = [
        row.first for row in own if row not in rows and any(run.key not in published for run in row.records)
    ]
    for place in dict.fromkeys(Selection(run.dataset, run.track, run.protocol) for run in waiting):
        log.info(
            "More of your runs are waiting: aesbench leaderboard --publish %s",
            " ".join(selector_options(place)),
        )
    return [record for _, record in new]


def _supersedes(ours: Row, theirs: Row) -> bool:
    a, b = ours.first, theirs.first
    same_row = (a.variant, a.protocol, a.track, a.traits) == (b.variant, b.protocol, b.track, b.traits)
    return a.corpus != b.corpus or (same_row and a.experiment != b.experiment)


def _keep_own_files(folder: Path, names: Sequence[str], replace: bool) -> None:
    generated = generated_files(folder)
    if not replace and (
        own := [name for name in names if (folder / name).exists() and folder / name not in generated]
    ):
        raise AesbenchError(
            f"{first_few(own)} in {folder} was not written by aesbench. Add --replace to overwrite it."
        )


def _write_pages(folder: Path, replace: bool) -> None:
    pages = render_pages(folder)
    _keep_own_files(folder, list(pages), replace)
    for name, text in pages.items():
        write_atomically(folder / name, text.encode())
    for path in generated_files(folder):
        if path.name not in pages:
            path.unlink()


def _anchored(published: Results, corpus: Corpus) -> Iterator[tuple[Path, Anchored]]:
    """The anchored summaries that a folder should have for a corpus."""
    rows = [row for row in published.rankable() if published.is_shown(row)]
    if published.folder and rows and all(row.first.corpus == corpus.fingerprint for row in rows):
        for k in PUBLISHED_ANCHORS:
            yield anchored_path(published.folder, corpus.name, k), anchor(rows, corpus, k)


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
            problems += [problem for record in row.records for problem in _rescored(row, record, corpus)]
            runs += len(row.records)
        for path, summary in _anchored(published, corpus) if not problems else ():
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


def _rescored(row: Row, record: Record, corpus: Corpus) -> list[str]:
    """What is wrong with a run, judged by its predictions and the corpus."""
    if record.corpus != corpus.fingerprint:
        return [f"{row.name} was run on another version of {corpus.name}."]
    run = f"{row.name} on {record.target}, seed {record.seed}"
    try:
        predictions = row.predictions(record)
        cells = score_cells(corpus, predictions)
    except (msgspec.DecodeError, LookupError, ValueError):
        return [f"{run}, has predictions that do not fit the corpus."]
    prompts = next((t.prompt_ids for t in targets_of(corpus, record.protocol) if t.name == record.target), ())
    if sorted(predictions.ids) != sorted(corpus.ids[corpus.rows(*prompts)]):
        return [f"{run}, does not predict exactly that target's essays."]
    if not _agree(msgspec.to_builtins(cells), msgspec.to_builtins(record.cells), 1e-9):
        return [f"{run}, has scores that its predictions do not give."]
    return []


def _agree(ours: object, theirs: object, tolerance: float) -> bool:
    if isinstance(ours, Mapping) and isinstance(theirs, Mapping):
        return ours.keys() == theirs.keys() and all(_agree(ours[key], theirs[key], tolerance) for key in ours)
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, abs_tol=tolerance)
    return ours == theirs
