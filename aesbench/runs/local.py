"""Running jobs on this machine."""

import logging
from collections.abc import Generator, Sequence

import numpy as np
from joblib import cpu_count

from aesbench.data.essays import Essays
from aesbench.folders import environment
from aesbench.models.devices import gpus_of
from aesbench.models.fitting import declared_essays, import_model, one_thread
from aesbench.runs.job import Job
from aesbench.runs.messages import Busy, Event, Failed
from aesbench.runs.pool import RUNS_PER_GPU, Pool
from aesbench.runs.worker import failure, make

log = logging.getLogger(__name__)


def prepare(jobs: Sequence[Job]) -> dict[str, Failed]:
    """Let each variant fill its caches, once. Returns the failures by job, of those that could not."""
    failed: dict[str, Failed] = {}
    for experiment in dict.fromkeys(job.experiment for job in jobs):
        variant = experiment.variant
        try:
            factory = variant.factory()
            if isinstance(factory, type) and not hasattr(factory, "prepare"):
                continue
            if method := getattr(variant.build(experiment.selection.quick), "prepare", None):
                for corpus in [experiment.corpus, *experiment.other_corpora]:
                    whole = Essays(corpus.ids, corpus.prompt_ids, corpus.texts, corpus.prompts)
                    method(declared_essays(variant.spec, whole.take(np.arange(len(whole)))))
        except (Exception, SystemExit) as error:
            failed |= {job.key: failure(job.key, error) for job in jobs if job.experiment is experiment}
    return failed


def gpus_for(jobs: Sequence[Job], device: str) -> list[str]:
    """The GPUs to use. Looking for them imports torch, so it waits for a model that can use one."""
    return gpus_of(device) if any(job.experiment.variant.spec.uses_gpu for job in jobs) else []


def in_workers(jobs: Sequence[Job], gpus: Sequence[str], count: int | None) -> Generator[Event, None, None]:
    with Pool(jobs, gpus, count or cpu_count(), count or RUNS_PER_GPU) as pool:
        with environment({"LOKY_MAX_CPU_COUNT": str(count)} if count else {}):  # It caps joblib's cpu_count.
            failed = prepare(jobs)
        pool.drop(failed.__contains__)
        yield from failed.values()
        yield from pool.events()


def in_this_process(jobs: Sequence[Job], gpus: Sequence[str]) -> Generator[Event, None, None]:
    """One job after another, where a debugger or a profiler can follow them."""
    failed = prepare(jobs)
    yield from failed.values()
    stopped = set(failed)
    for job in jobs:
        if job.key not in stopped:
            import_model(job.experiment.variant)
            with one_thread():
                device = gpus[0] if gpus else "cpu"
                if isinstance(ending := make(job, device, wait=False), Busy):
                    log.info("Waiting for %s, which is making %s.", ending.owner, job)
                    ending = make(job, device)
            yield ending
            if isinstance(ending, Failed):
                stopped |= {each.key for each in jobs if each.is_stopped_by(job, ending.fatal)}
