"""Copying finished runs into a folder of leaderboards."""

import logging
from collections.abc import Sequence
from pathlib import Path

from aesbench.corpora.catalog import load_corpus
from aesbench.errors import AesbenchError, first_few
from aesbench.files import write_atomically
from aesbench.protocol.selection import Selection
from aesbench.publishing.verify import FOLDER, anchored_summaries, run_problems
from aesbench.reporting.pages import INDEX, generated_files, render_pages
from aesbench.results.catalog import Results, grouped
from aesbench.results.cells import same_cells
from aesbench.results.record import Record
from aesbench.results.row import Row
from aesbench.results.store import Store

log = logging.getLogger(__name__)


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
        and (record.key not in published or not same_cells(published[record.key].cells, record.cells))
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
        if problems := [problem for row, record in new for problem in run_problems(row, record, corpus)]:
            raise AesbenchError(f"Nothing was published. {first_few(problems)}")
    _keep_own_files(folder, [INDEX], replace)

    for row, record in new:
        store.add(record, row.predictions(record))
    for record in (record for row in superseded for record in row.records):
        store.path(record.dataset, record.model, record.key).unlink()
    if results.corpus:
        for path, summary in anchored_summaries(
            Results(Selection(selection.dataset), folder), results.corpus
        ):
            write_atomically(path, summary.encode())
    _write_pages(folder, replace)

    log.info("Published %d new runs in %s, and rewrote its pages.", len(new), folder)
    waiting = [
        row.first for row in own if row not in rows and any(run.key not in published for run in row.records)
    ]
    for place in dict.fromkeys(Selection(run.dataset, run.track, run.protocol) for run in waiting):
        log.info(
            "More of your runs are waiting: aesbench leaderboard --publish %s",
            " ".join(place.options()),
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
