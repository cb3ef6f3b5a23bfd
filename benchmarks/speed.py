"""Print the speed tables of docs/speed.md. Needs ASAP++ and an otherwise idle machine.

python benchmarks/speed.py [--device cuda] [--part steps|commands|all]
"""

import argparse
import os
import sys

import commands
import steps
from tabulate import tabulate

import aesbench
from aesbench.models.devices import hardware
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
    parser.add_argument("--part", default="all", choices=["steps", "commands", "all"])
    arguments = parser.parse_args()
    os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")  # As in a worker.
    corpus = aesbench.load_corpus("asap++")
    device = "cpu" if arguments.device == "cpu" else "cuda:0"
    print(hardware(device), end="\n\n")
    if arguments.part != "commands":
        show(steps.measure(corpus, device, RUNS_PER_GPU))
    if arguments.part != "steps":
        show(commands.measure(corpus, arguments.device, steps.baseline_seconds(corpus, device)))


if __name__ == "__main__":
    main()
