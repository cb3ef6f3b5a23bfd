"""Training and scoring whatever the store does not have yet."""

import logging
from collections import defaultdict
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

import msgspec

from aesbench.corpora.catalog import load_corpus
from aesbench.errors import AesbenchError, first_few, unknown
from aesbench.models.devices import check_device
from aesbench.protocol.selection import Selection
from aesbench.results.experiment import check_support
from aesbench.results.lookup import find_row
from aesbench.results.record import Record
from aesbench.results.row import Row
from aesbench.results.several import by_corpus, names_of
from aesbench.results.store import Store
from aesbench.results.sweeps import MARKS, ON_PROMPTS
from aesbench.runs.estimate import estimates
from aesbench.runs.job import Job
from aesbench.runs.local import gpus_for, in_this_process, in_workers
from aesbench.runs.messages import Done, Event, Failed, Notice, Progress
from aesbench.runs.objects import Models, model_names
from aesbench.runs.outcome import Outcome, RunsFailed
from aesbench.runs.plan import plan, variants_of
from aesbench.runs.progress import Display
from aesbench.runs.slurm import Slurm, on_slurm

log = logging.getLogger(__name__)


def run(
    models: Models,
    selection: Selection = Selection(),
    *,
    seeds: Iterable[int] | None = None,
    settings: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    choose_on: str = "dev",
    tag: str = "",
    device: str = "auto",
    jobs: int | None = None,
    slurm: Slurm | None = None,
    progress: bool = True,
    dry_run: bool = False,
) -> Outcome:
    """Run models on each target with each seed, and store the results. Runs already stored are not repeated.

    Args:
        models: Names, each ``NAME`` or ``NAME[key=value,...]``; or ``{name: object}`` for a model object, a
            scikit-learn regressor or a ``ModelSpec``.
        seeds: By default 12, 22, 32, 42 and 52, or for a deterministic model 12 alone.
        settings: Settings for all the models.
        sweep: For each setting, the values to try. Every combination is run.
        choose_on: What a sweep chooses by: ``dev`` essays, or source ``prompts`` left out in three groups.
        tag: A label for the runs, old and new, in ``list_runs``.
        device: ``auto``, ``cpu``, ``cuda`` for all visible GPUs, or ``cuda:N``.
        jobs: Runs at once: by default one for each core, and 16 on each GPU. With 0 they run one by one in
            this process, for a debugger.
        slurm: Submit the runs to Slurm with these resources, and wait for them.
        progress: Show progress on standard error.
        dry_run: Run nothing. The outcome lists what would be run, and what a costly model would use for it.

    Raises:
        RunsFailed: Some runs failed. It is raised after all the others have finished.
    """
    check_device(device)
    if jobs is not None and jobs < 0:
        raise AesbenchError("The number of jobs cannot be negative.")
    if choose_on not in MARKS:
        raise unknown("choice for --choose-on", choose_on, MARKS)
    left_out = MARKS[choose_on] == ON_PROMPTS
    if left_out and selection.protocol != "cross-prompt":
        raise AesbenchError("Within a prompt there is no source prompt to leave out. Choose on dev.")
    variants, chosen = variants_of(model_names(models), settings or {}, sweep or {}, MARKS[choose_on])
    for variant in variants:
        check_support(variant, selection)
    if base := selection.rules.recalibrates:
        log.info(
            "These are the %s track's runs; 'aesbench compare --track %s' calibrates them.",
            base,
            selection.track,
        )
        selection = selection.stored
    corpora = {name: load_corpus(name) for name in selection.datasets}
    parts = by_corpus(selection, {name: names_of(corpus) for name, corpus in corpora.items()})
    seeds = None if seeds is None else list(seeds)
    planned = [job for part in parts for job in plan(variants, corpora[part.dataset], part, seeds, left_out)]
    store, fits = Store.local(), {job.key: job for job in reversed(planned)}
    records = {key: stored for key, job in fits.items() if (stored := job.stored(store))}
    missing = [job for job in planned if job.key not in records and fits[job.key] is job]
    label = ", ".join(corpora[part.dataset].label for part in parts)
    new = [job for job in planned if job.key not in records]
    shared = f" They share {len(missing)} fits." if len(missing) < len(new) else ""
    log.info(
        "%s: %d to run, %d already in %s.%s", label, len(new), len(planned) - len(new), store.folder, shared
    )
    if dry_run:
        return Outcome([], 0, {}, [], {}, estimates(missing, new))

    failures: dict[str, str] = {}
    if missing:
        if slurm:
            events = on_slurm(missing, slurm, device)
        elif jobs == 0:
            events = in_this_process(missing, gpus_for(missing, device))
        else:
            events = in_workers(missing, gpus_for(missing, device), jobs)
        made, failures = _follow(missing, events, Display(missing, progress))
        records |= made

    finished = [records[job.key][job.targets.index(job.target)] for job in planned if job.key in records]
    finished = [_tagged(record, tag, store) for record in finished]
    _report_collapses(finished)
    targets = defaultdict(list)
    for dataset, target in dict.fromkeys((job.experiment.corpus.name, job.target.name) for job in planned):
        targets[dataset].append(target)
    made_now = sum(job.key in records for job in new)
    rows = [row for part in parts for row in _chosen_rows(chosen, part)]
    outcome = Outcome(finished, made_now, dict(targets), rows, failures)
    if lacking := len(planned) - len(finished):
        first, reason = next(iter(failures.items()))
        raise RunsFailed(
            f"{lacking} of {len(planned)} runs did not finish. The first was {first}: {reason}", outcome
        )
    return outcome


def _follow(
    jobs: Sequence[Job], events: Generator[Event, None, None], display: Display
) -> tuple[dict[str, list[Record]], dict[str, str]]:
    """Show events as they come, each notice once. Returns the new records and the failures."""
    store, by_key = Store.local(), {job.key: job for job in jobs}
    records, failures, said = {}, {}, set()
    with display, closing(events):
        for event in events:
            if isinstance(event, Notice):
                if event.text not in said:
                    log.log(event.level, "%s", event.text)
                said.add(event.text)
            elif isinstance(event, Progress):
                display.advance(by_key[event.key], event.share, event.seconds)
            elif isinstance(event, Done | Failed):
                job = by_key[event.key]
                if stored := job.stored(store):
                    records[job.key], seconds = stored, sum(record.seconds for record in stored)
                    display.end(job, f"done in {seconds:.1f} s", seconds)
                    continue
                failed = event if isinstance(event, Failed) else Failed(job.key, "Its file has disappeared.")
                failures[str(job)] = failed.reason
                if failed.reason not in said:
                    log.error("%s failed: %s", job, f"\n{failed.trace}" if failed.trace else failed.reason)
                said.add(failed.reason)
                display.end(job, "failed")
    return records, failures


def _tagged(record: Record, tag: str, store: Store) -> Record:
    if tag and tag not in record.tags:
        record = msgspec.structs.replace(record, tags=[*record.tags, tag])
        store.add(record, store.predictions(record))
    return record


def _chosen_rows(names: Sequence[str], selection: Selection) -> list[Row]:
    rows = []
    for name in names:
        with suppress(AesbenchError):  # Failures have left fewer than two variants to choose from.
            rows.append(find_row(f"{name}@local", selection))
    return rows


def _report_collapses(records: Sequence[Record]) -> None:
    collapsed: dict[str, dict[str, None]] = defaultdict(dict)
    for record in records:
        for trait, cell in record.cells.items():
            if cell.collapsed:
                collapsed[record.variant][f"{trait} of target {record.target}"] = None
    for name, cells in collapsed.items():
        log.warning(
            "%s collapsed to one score for every essay, so QWK is 0, on %s.", name, first_few(cells, 3)
        )
