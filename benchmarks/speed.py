"""Print the speed tables of docs/speed.md. Needs ASAP++ and an otherwise idle machine.

python benchmarks/speed.py [--device cuda] [--part steps|commands|calls|all]
"""

import argparse
import os
import sys

import calls
import commands
import steps
from tabulate import tabulate

import aesbench
from aesbench.models.devices import hardware
from aesbench.models.fitting import one_thread
from aesbench.runs.pool import RUNS_PER_GPU


def show(rows):
    table = []
    for row in rows:
        table.append({name: float(f"{x:.3g}") if isinstance(x, float) else x for name, x in row.items()})
        print(*table[-1].values(), file=sys.stderr)
    print(tabulate(table, headers="keys", tablefmt="github"), end="\n\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--part", default="all", choices=["steps", "commands", "calls", "all"])
    arguments = parser.parse_args()
    os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")  # As in a worker.
    corpus = aesbench.load_corpus("asap++")
    device = "cpu" if arguments.device == "cpu" else "cuda:0"
    print(hardware(device), end="\n\n")
    if arguments.part in ("steps", "all"):
        with one_thread():
            show(steps.measure(corpus, device, RUNS_PER_GPU))
    if arguments.part in ("commands", "all"):
        with one_thread():
            baseline = steps.baseline_seconds(corpus, device)
        show(commands.measure(corpus, arguments.device, baseline))
    if arguments.part == "calls" or (arguments.part == "all" and device == "cpu"):
        show(calls.measure(corpus))


if __name__ == "__main__":
    main()
