"""Whole commands, each in a fresh process, with the peak memory of their largest process."""

import shlex
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import aesbench
from aesbench.corpora import storage

ANALYSE = "-c \"import aesbench.text; aesbench.text.analyse(aesbench.load_corpus('asap++').texts)\""
FOUR_RUNS = "run plaes-no-pg-la[epochs=10] --targets 3,4 --seeds 12,22 --device cpu"
ONE_RUN = "--targets 1 --seeds 12 --device cpu"
CPU = {
    "--help": "--help",
    "models": "models",
    "text preparation, cold": ANALYSE,
    "text preparation, cached": ANALYSE,
    "compare, shipped runs": "compare plaes pmaes --ttest",
    "leaderboard, shipped runs": "leaderboard",
    "four short runs, one job": f"{FOUR_RUNS} --jobs 1",
    "four short runs, default jobs": FOUR_RUNS,
    "ridge, all targets": "run ridge --seeds 12",
    "three epochs": f"run plaes-no-pg-la[epochs=3] {ONE_RUN}",
    "three epochs, corpus x10": f"run plaes-no-pg-la[epochs=3] {ONE_RUN} --dataset tenfold",
    "one full plaes run": f"run plaes {ONE_RUN}",
    "one full pmaes run": f"run pmaes {ONE_RUN}",
}
CUDA = {"all 40 plaes runs": "run plaes --device cuda"}


# A process inherits its parent's peak memory, so a small one stands in between.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def timed(command):
    """Wall seconds and peak megabytes, on Linux."""
    arguments = shlex.split(command if command.startswith("-c") else f"-m aesbench {command}")
    output = subprocess.check_output([sys.executable, "-c", MEASURE, sys.executable, *arguments])
    seconds, memory = map(float, output.split())
    return seconds, round(memory)


def tenfold(corpus):
    """A corpus with each essay ten times."""
    rows = np.tile(np.arange(len(corpus)), 10)
    columns = {name: getattr(corpus, name)[rows] for name in ("prompt_ids", "texts", "scores")}
    ids = np.arange(len(rows)).astype(str).astype(object)
    return replace(corpus, name="tenfold", ids=ids, ratings={}, **columns)


def measure(corpus, device, baseline):
    """One table row for each command. They start with an empty cache, and each with an empty store."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with aesbench.use_folders(data=folder / "data", cache=folder / "cache"):
            storage.save(corpus)
            storage.save(tenfold(corpus))
            for number, (name, command) in enumerate((CPU if device == "cpu" else CUDA).items()):
                with aesbench.use_folders(results=folder / f"results{number}"):
                    seconds, memory = timed(command)
                essays = round(seconds / baseline)
                yield {"command": name, "seconds": seconds, "in baseline essays": essays, "peak MB": memory}
