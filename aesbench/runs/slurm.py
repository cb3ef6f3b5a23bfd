"""Running jobs as Slurm arrays, one task for each run.

An array's list of runs is written to the store before it is submitted, in a folder named like the array. From
that and ``squeue``, any later command can tell which runs are on their way, so none is submitted twice.
"""

import logging
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import msgspec
from filelock import FileLock

from aesbench.errors import AesbenchError
from aesbench.files import write_atomically
from aesbench.folders import cache_folder, data_folder, environment, results_folder, use_folders
from aesbench.models import registry
from aesbench.models.devices import first_device
from aesbench.results.store import Store
from aesbench.runs.job import Job
from aesbench.runs.local import prepare
from aesbench.runs.messages import Done, Ending, Event, Failed, Order
from aesbench.runs.pool import worker_environment
from aesbench.runs.worker import JobFinder, failure, make

log = logging.getLogger(__name__)

_MANIFEST = "runs.json"
_LONGEST_PAUSE = 30

_Task = tuple[Path, int]  # An array's folder, and an index in the array.


@dataclass(frozen=True)
class Slurm:
    """What each run asks of Slurm. Whatever is left out is the cluster's default.

    Attributes:
        gpus: For models that use a GPU, ``1`` or a type and count such as ``a100:1``.
        time: The limit for one run: minutes, or Slurm's ``[DAYS-]HH:MM:SS``.
        options: Further ``sbatch`` options, such as ``{"account": "lab", "mem": "4G"}``.
        array_size: The most tasks in one array. The default is Slurm's own limit.
        array_throttle: The most tasks of an array that run at once; by default all.
    """

    partition: str | None = None
    gpus: int | str | None = None
    time: int | str | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    array_size: int = 1000
    array_throttle: int | None = None

    def __post_init__(self) -> None:
        if self.array_size < 1 or (self.array_throttle is not None and self.array_throttle < 1):
            raise AesbenchError("An array's size and throttle are at least 1.")


def on_slurm(jobs: Sequence[Job], slurm: Slurm, device: str) -> Generator[Event, None, None]:
    """Submit the jobs that are not in the queue already, and wait for all of them."""
    if not (shutil.which("sbatch") and shutil.which("squeue")):
        raise AesbenchError("There is no sbatch here. Use --slurm on a cluster's login node.")
    if not find_spec("submitit"):
        raise AesbenchError("Slurm needs submitit. Install aesbench with its 'slurm' extra.")
    store, by_key = Store.local(), {job.key: job for job in jobs}
    folder = store.folder.absolute() / ".slurm"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "submit.lock"):
        known = {
            (manifest.parent, index): key
            for manifest in folder.glob(f"*/{_MANIFEST}")
            for index, key in enumerate(msgspec.json.decode(manifest.read_bytes(), type=list[str]))
            if key in by_key
        }
        tasks = {known[task]: task for task in _queued({array for array, _ in known}) if task in known}
        # The store comes second: a task leaves the queue only after it has written there.
        stored = [job.key for job in jobs if job.key not in tasks and job.stored(store)]
        new = [job for job in jobs if job.key not in tasks and job.key not in stored]
        failed, earlier = prepare(new), len(tasks)
        for uses_gpu in (False, True):
            alike = [j for j in new if j.key not in failed and j.experiment.variant.spec.uses_gpu == uses_gpu]
            for start in range(0, len(alike), slurm.array_size):
                tasks |= _submit(
                    alike[start : start + slurm.array_size], folder, slurm, device if uses_gpu else "cpu"
                )
    log.info(
        "Submitted %d to Slurm; %d were in its queue already. They carry on if this command ends.",
        len(tasks) - earlier,
        earlier,
    )
    yield from map(Done, stored)
    yield from failed.values()

    pause, gone = 1.0, set[str]()
    while tasks:
        time.sleep(pause)
        queued = _queued({array for array, _ in tasks.values()})
        for key, task in list(tasks.items()):
            if by_key[key].stored(store):
                del tasks[key]
                yield Done(key)
            elif key in gone:  # One round late, since a network disk is slow to show new files.
                yield _failure_of(key, tasks.pop(key))
            elif task not in queued:
                gone.add(key)
        pause = min(pause * 1.2, _LONGEST_PAUSE)


def _queued(arrays: set[Path]) -> set[_Task]:
    """The tasks of these arrays that are waiting or running."""
    if not arrays:
        return set()
    named = {array.name: array for array in arrays}
    command = ["squeue", "--all", "--noheader", "--array", "--format=%j %K", f"--name={','.join(named)}"]
    # Defaults such as SQUEUE_STATES would hide tasks.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    answer = subprocess.run(command, capture_output=True, text=True, env=variables)
    if answer.returncode:
        raise AesbenchError(
            f"Slurm does not answer: {answer.stderr.strip()}\n"
            "Submitted runs carry on. Run the command again later."
        )
    lines = map(str.split, answer.stdout.splitlines())  # An array of one job has no index.
    return {(named[name], int(index) if index.isdigit() else 0) for name, index in lines}


def _submit(jobs: Sequence[Job], folder: Path, slurm: Slurm, device: str) -> dict[str, _Task]:
    import submitit

    array = folder / f"aesbench-{uuid.uuid4().hex[:10]}"
    write_atomically(array / _MANIFEST, msgspec.json.encode([job.key for job in jobs]))
    gpus = str(int(device.startswith("cuda")) if slurm.gpus is None or device == "cpu" else slurm.gpus)
    wanted = {"partition": slurm.partition, "time": slurm.time}
    options = {name: value for name, value in wanted.items() if value is not None}
    if gpus != "0":
        options["gres"], device = f"gpu:{gpus}", "cuda"
    options |= {name.strip("-").replace("-", "_"): value or True for name, value in slurm.options.items()}
    executor = submitit.SlurmExecutor(array)
    executor.update_parameters(
        time=None,  # Not submitit's five minutes.
        wckey=None,
        use_srun=False,
        stderr_to_stdout=True,
        setup=[f"export {name}={shlex.quote(value)}" for name, value in worker_environment().items()],
        additional_parameters=options | {"job_name": array.name},
        array_parallelism=slurm.array_throttle or len(jobs),
    )
    folders = {"data": data_folder(), "cache": cache_folder(), "results": results_folder()}
    setting = _Setting(array, device, registry.plugin_files(), {k: v.absolute() for k, v in folders.items()})
    try:
        with environment(dict.fromkeys(_rival_variables(options, asks_for_gpus=slurm.gpus is not None))):
            submitted = executor.map_array(setting.run, [Order.of(job) for job in jobs])
    except submitit.core.utils.FailedJobError as error:
        raise AesbenchError(f"Slurm refused the runs. {str(error).strip()}") from None
    log.info("Slurm job %s has its logs in %s.", submitted[0].job_id.partition("_")[0], array)
    return {job.key: (array, index) for index, job in enumerate(jobs)}


def _rival_variables(options: Mapping[str, object], asks_for_gpus: bool) -> list[str]:
    """The SBATCH_ variables that would win over the script's options, as SBATCH_TIMELIMIT does over time."""
    names = [*options, "job_name", "array", "output", *(("gres", "gpus") if asks_for_gpus else ())]
    return [name for name in os.environ if name.startswith(tuple(f"SBATCH_{each.upper()}" for each in names))]


@dataclass(frozen=True)
class _Setting:
    """What a task needs from the command that submitted it."""

    array: Path
    device: str
    plugins: list[Path]
    folders: dict[str, Path]

    def run(self, order: Order) -> None:
        """A task's main function."""
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit would sit out scancel and the time limit.
        logging.basicConfig(level=logging.WARNING)
        logging.getLogger("aesbench").setLevel(logging.INFO)
        with use_folders(**self.folders):
            try:
                for plugin in self.plugins:
                    registry.load_plugin(plugin)
                registry.freeze()
                job = JobFinder().job(order)
                ending: Ending = make(job, first_device(self.device, job.experiment.variant.spec.uses_gpu))
            except Exception as error:
                ending = failure(order.key, error)
        if isinstance(ending, Failed):
            write_atomically(self.array / f"{order.key}.failed", msgspec.json.encode(ending))
            sys.exit(ending.trace or ending.reason)


def _failure_of(key: str, task: _Task) -> Failed:
    array, index = task
    if (note := array / f"{key}.failed").exists():
        return msgspec.json.decode(note.read_bytes(), type=Failed)
    logs = [*array.glob(f"*_{index}_0_log.out"), array]
    return Failed(key, f"Its Slurm task was cancelled, crashed, or ran out of time or memory. See {logs[0]}.")
